"""What is believed of the cost and the constraints around one point."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from heritable.native import FloatRows, Floats
from heritable.strategies.numeric.sqp.quadratic_program import QuadraticProgram, Solution
from heritable.strategies.numeric.sqp.region import OutputLimits

_LEAST_BEND, _MOST_BEND = 0.1, 100  # the factors by which one trial can change a curvature
_MOST_SOLUTIONS = 3  # for one step


@dataclass
class Model:
    """Each output is linear, but for its bend along the latest trial. The cost is output 0.

    Steps are in the trust region's units. An output that has no value at the point is 0 throughout.
    """

    values: Floats
    jacobian: FloatRows
    slopes: Floats  # the lengths of its rows
    hessian: FloatRows  # of the Lagrangian
    limits: OutputLimits
    trial: Floats
    bends: Floats  # by how much the trial's outputs differed from linear ones
    along: Floats  # a step times this is how far it goes along the trial

    bends_cost: ClassVar[bool] = True  # whether a trial improves its model of the cost

    @classmethod
    def linear(
        cls, values: Floats, jacobian: FloatRows, hessian: FloatRows, limits: OutputLimits
    ) -> "Model":
        slopes = np.linalg.norm(jacobian, axis=1)
        nowhere = np.zeros(len(hessian))
        return cls(values, jacobian, slopes, hessian, limits, nowhere, 0 * values, nowhere)

    def predict(self, step: Floats) -> Floats:
        share = step @ self.along
        aside = step - share * self.trial
        outputs = self.values + self.jacobian @ step + self.bends * share**2
        outputs[0] += aside @ self.hessian @ aside / 2
        return outputs

    def learn(self, step: Floats, outputs: Floats, multipliers: Floats) -> None:
        """From a trial, some of whose outputs may be unknown.

        The next step is then both that of a line search and a second-order correction.
        """
        pull = self.hessian @ step
        expected = step @ pull
        self._bend_along(step, pull / expected, outputs)
        if np.isnan(outputs[0]):
            self.bends[0] = expected / 2
            return
        seen = np.clip(2 * multipliers @ self.bends, _LEAST_BEND * expected, _MOST_BEND * expected)
        self.hessian = self.hessian + (seen - expected) * np.outer(self.along, self.along)

    def length(self, step: Floats) -> float:
        """In the trust region's norm."""
        return float(abs(step).max())

    def _bend_along(self, step: Floats, along: Floats, outputs: Floats) -> None:
        bends = outputs[: len(self.values)] - self.values - self.jacobian @ step
        self.trial = step
        self.along = along
        self.bends = np.where(np.isfinite(bends), bends, 0.0)

    def _solve(self, program: QuadraticProgram, room: Floats) -> Solution:
        return program.solve(room)

    def best_step(self, least: Floats, most: Floats, margins: Floats) -> Solution:
        """Within a box, and inside each limit by its margin. The cost's multiplier is 1."""
        slopes, low, high = self.slopes, self.limits.low, self.limits.high
        margins = np.minimum(margins, 0.499 * (high - low))  # a line would be lost to rounding
        upper = np.flatnonzero((high < np.inf) & (slopes > 0))
        lower = np.flatnonzero((low > -np.inf) & (slopes > 0))
        outputs = np.concatenate([upper, lower])
        scales = np.concatenate([1 / slopes[upper], -1 / slopes[lower]])
        aims = np.concatenate([(high - margins)[upper], (low + margins)[lower]])
        normals = self.jacobian[outputs] * scales[:, None]
        program = QuadraticProgram(self.jacobian[0], self.hessian, normals, least, most)
        share = 1.0
        for _ in range(_MOST_SOLUTIONS):  # the bends count by how far it goes along the trial
            bent = self.values + self.bends * share**2
            solution = self._solve(program, (aims - bent[outputs]) * scales)
            assumed = share
            share = float(solution.step @ self.along)
            if not self.bends[1:].any() or abs(share - assumed) < 0.02:
                break
        multipliers = np.zeros(len(slopes))
        np.add.at(multipliers, outputs, solution.multipliers * scales)
        multipliers[0] = 1.0
        return Solution(solution.step, multipliers, solution.is_relaxed)
