"""The best step within a ball by the means of the models, found by SLSQP."""

from typing import NamedTuple

import numpy as np

from heritable.native import FloatRows, Floats
from heritable.strategies.surrogate.acquisition import Goal
from heritable.strategies.surrogate.constraint_models import ConstraintModels
from heritable.strategies.surrogate.gaussian_process import Means

_ELASTICITY = 100.0  # the price of the slack
_OPTIONS = {"maxiter": 30, "ftol": 1e-6}
_TOUCHING, _OUT_OF_REACH = 1e-5, 1e3  # distances, in radii of the ball


class StepLimits(NamedTuple):
    """A step s must have down <= s @ axes <= up, and |offset + s @ to_ball|^2 <= reach."""

    axes: FloatRows
    down: Floats
    up: Floats
    offset: Floats
    to_ball: FloatRows
    reach: float


class Subproblem:
    """The unknowns are a step along the axes and a slack, by which every constraint may be broken,
    so that there is always a solution. Each function is divided by its slope at the origin."""

    def __init__(
        self, goal: Goal, constraints: ConstraintModels, origin: Floats, limits: StepLimits
    ) -> None:
        self._means = Means([*goal.posteriors, *constraints.posteriors])
        self._weights = goal.weights
        self._low, self._high = constraints.aims(0.0)
        self._origin = origin
        self._limits = limits
        self._step = np.full(len(limits.axes), np.nan)  # the last that was modelled
        self._first, gradients = self._modelled(np.zeros(len(limits.axes)))
        self._scales = np.linalg.norm(gradients, axis=1) + 1e-12
        self._scales[1:] += np.maximum(self._first[1:], 0)
        self._rows = 1 + np.flatnonzero(self._first[1:] > -_OUT_OF_REACH * self._scales[1:])
        walls = np.concatenate([limits.axes.T, -limits.axes.T])
        gaps = np.append(-limits.down, limits.up)
        lengths = np.linalg.norm(walls, axis=1)
        is_near = gaps < 3 * limits.reach * lengths
        self._walls = walls[is_near] / lengths[is_near, None]
        self._gaps = gaps[is_near] / lengths[is_near]

    def solve(self) -> tuple[Floats, float]:
        """The change in the numbers' features, and the share of the violation that it leaves."""
        from scipy.optimize import minimize

        violation = (self._first / self._scales)[self._rows].max(initial=0)
        guess = np.append(np.zeros(len(self._step)), violation)
        margins = {"type": "ineq", "fun": self._margins, "jac": self._margin_gradients}
        found = minimize(
            self._cost, guess, jac=True, method="SLSQP", constraints=margins, options=_OPTIONS
        ).x
        if not np.isfinite(found).all():
            found = guess
        left = found[-1] / max(violation, _TOUCHING) if found[-1] > _TOUCHING else 0.0
        return found[:-1] @ self._limits.axes, left

    def _modelled(self, step: Floats) -> tuple[Floats, FloatRows]:
        """The cost and then the excess over each limit, with their gradients."""
        if (step != self._step).any():
            axes, goals = self._limits.axes, len(self._weights)
            features = self._origin.copy()
            features[: axes.shape[1]] += step @ axes
            means, slopes = self._means.at(features)
            slopes = slopes @ axes.T
            cost = self._weights @ means[:goals]
            cost_slopes = self._weights @ slopes[:goals]
            self._values = np.hstack([cost, self._low - means[goals:], means[goals:] - self._high])
            self._gradients = np.vstack([cost_slopes, -slopes[goals:], slopes[goals:]])
            self._step = step.copy()
        return self._values, self._gradients

    def _cost(self, unknowns: Floats) -> tuple[float, Floats]:
        values, gradients = self._modelled(unknowns[:-1])
        cost = (values[0] - self._first[0]) / self._scales[0] + _ELASTICITY * unknowns[-1]
        return cost, np.append(gradients[0] / self._scales[0], _ELASTICITY)

    def _margins(self, unknowns: Floats) -> Floats:
        """From the constraints, the bounds, the edge of the ball and a slack of zero."""
        step, slack, limits = unknowns[:-1], unknowns[-1], self._limits
        own = slack - (self._modelled(step)[0] / self._scales)[self._rows]
        offset = limits.offset + step @ limits.to_ball
        in_ball = limits.reach - offset @ offset
        return np.concatenate([own, self._walls @ step + self._gaps, [in_ball, slack]])

    def _margin_gradients(self, unknowns: Floats) -> FloatRows:
        step, rows, limits = unknowns[:-1], self._rows, self._limits
        gradients = np.zeros((len(rows) + len(self._walls) + 2, len(unknowns)))
        gradients[: len(rows), :-1] = -self._modelled(step)[1][rows] / self._scales[rows, None]
        gradients[: len(rows), -1] = 1
        gradients[len(rows) : -2, :-1] = self._walls
        gradients[-2, :-1] = -2 * limits.to_ball @ (limits.offset + step @ limits.to_ball)
        gradients[-1, -1] = 1
        return gradients
