"""The model of a cost that is a sum of squares: Gauss-Newton, with Levenberg's damping."""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from heritable.native import FloatRows, Floats
from heritable.strategies.numeric.sqp.model import Model
from heritable.strategies.numeric.sqp.quadratic_program import QuadraticProgram, Solution

_AT_BOUND = 1e-6  # of the radius
_MOST_DAMPINGS = 3
_LEAST_DAMPING = 1e-13  # of the largest curvature


@dataclass
class GaussNewton(Model):
    """Each residual is linear, as each constraint is. `hessian` is of the constraints alone."""

    squares: FloatRows  # the Hessian of the cost

    bends_cost: ClassVar[bool] = False

    @classmethod
    def of(
        cls, model: Model, residuals: Floats, jacobian: FloatRows, units: Floats
    ) -> "GaussNewton":
        model.jacobian[0] = 2 * residuals @ jacobian * units
        model.slopes[0] = np.linalg.norm(model.jacobian[0])
        return cls(**vars(model), squares=2 * jacobian.T @ jacobian * np.outer(units, units))

    def predict(self, step: Floats) -> Floats:
        outputs = super().predict(step)
        outputs[0] = self.values[0] + step @ (self.jacobian[0] + self.squares @ step / 2)
        return outputs

    def learn(self, step: Floats, outputs: Floats, multipliers: Floats) -> None:
        self._bend_along(step, step / (step @ step), outputs)

    def length(self, step: Floats) -> float:
        """A box would send the parameters that hardly matter into its corners, so it is a ball."""
        return float(np.linalg.norm(step))

    def _solve(self, program: QuadraticProgram, room: Floats) -> Solution:
        identity = np.eye(len(self.squares))
        hessian = self.squares + self.hessian
        hessian += _LEAST_DAMPING * hessian.max() * identity
        solution = replace(program, hessian=hessian).solve(room)
        radius = max(program.high.max(), -program.low.min())
        if self.length(solution.step) < 0.99 * radius:
            return solution
        # What a bound or a constraint holds back takes up none of the radius.
        pull = program.gradient + solution.multipliers @ program.normals
        is_held = np.where(pull > 0, -program.low, program.high) < _AT_BOUND * radius
        held = np.zeros(len(pull))
        for _ in range(_MOST_DAMPINGS):
            free = np.flatnonzero(~is_held)
            damping = _damping((pull + hessian @ held)[free], hessian[np.ix_(free, free)], radius)
            solution = replace(program, hessian=hessian + damping * identity).solve(room)
            room_left = np.minimum(solution.step - program.low, program.high - solution.step)
            was_held = is_held
            is_held = room_left < _AT_BOUND * radius
            held = solution.step * is_held
            if (is_held == was_held).all() or self.length(solution.step) > radius / 2:
                break
        return solution


def _damping(gradient: Floats, hessian: FloatRows, radius: float) -> float:
    """That at which Newton's step is about as long as the radius (Moré, 1978)."""
    if not (len(gradient) and np.isfinite(hessian).all()):
        return 0.0
    curvatures, axes = np.linalg.eigh(hessian)
    curvatures = np.maximum(curvatures, _LEAST_DAMPING * curvatures[-1])
    slopes = gradient @ axes
    damping = 0.0
    for _ in range(20):
        step = slopes / (curvatures + damping)
        length = np.linalg.norm(step)
        if not length > 1.05 * radius:
            break
        damping += (length / radius - 1) * length**2 / (step @ (step / (curvatures + damping)))
    return damping
