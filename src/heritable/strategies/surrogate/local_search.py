"""The models of one descent into a basin, fitted to the points nearest its centre."""

import numpy as np
from numpy.typing import NDArray

from heritable.native import FloatRows, Floats, Ints
from heritable.strategies.surrogate.coordinates import Coordinates
from heritable.strategies.surrogate.gaussian_process import Hyperparameters, Posterior, Warps
from heritable.strategies.surrogate.observations import Observations

_POINTS_PER_VARIABLE, _FEWEST_POINTS, _MOST_POINTS = 8, 40, 110  # that a model is fitted to
_MOST_STEPS = 3  # of the hyperparameters in one fit; there is one for each new score


class LocalSearch:
    def __init__(self, coordinates: Coordinates, origin: Floats, objectives: int) -> None:
        self.coordinates = coordinates
        self.origin = origin
        *self.cost_kernels, self.violation_kernel, self.guard_kernel, self.failure_kernel = (
            Hyperparameters(coordinates.groups, len(coordinates.numbers))
            for _ in range(objectives + 3)
        )
        self.asked = self.steps = 0
        self.fitted_at: int | None = None  # the count of scores

    def begin_fitting(self, told: int) -> None:
        fresh = _MOST_STEPS if self.fitted_at is None else told - self.fitted_at
        self.steps = min(fresh, _MOST_STEPS)
        self.fitted_at = told

    def nearest(self, kernel: Hyperparameters, features: FloatRows, rows: Ints) -> Ints:
        """Of some rows, as many as a model takes. The limit bounds the time of each proposal."""
        size = min(max(_POINTS_PER_VARIABLE * self.coordinates.size, _FEWEST_POINTS), _MOST_POINTS)
        squares = ((features[rows] @ kernel.factor) ** 2).sum(axis=1)
        return rows[np.argsort(squares, kind="stable")[:size]]

    def fit(
        self, kernel: Hyperparameters, features: FloatRows, values: Floats, rows: Ints
    ) -> tuple[Posterior, Ints]:
        """A model of the values, and the rows that it was given."""
        near = self.nearest(kernel, features, rows[values[rows] < np.inf])
        return kernel.fit(features[near], Warps.of(values[near]), self.steps), near

    def failure_model(self, features: FloatRows, failed: NDArray[np.bool_]) -> list[Posterior]:
        """Above zero where a point is likely to fail. There is none unless some nearby did."""
        near = self.nearest(self.failure_kernel, features, np.arange(len(failed)))
        if not failed[near].any():
            return []
        signs = Warps.none(np.where(failed[near], 1.0, -1.0))
        return [self.failure_kernel.fit(features[near], signs, self.steps)]

    def violation_models(self, features: FloatRows, known: Observations) -> list[Posterior]:
        """Violations, continued below zero inside. Those that kept a point from being scored, as
        a guard's do, are on a scale of their own, and so have a model of their own."""
        violations = known.violations
        scored = known.costs[:, 0] < np.inf
        models = []
        for kernel, is_outside, is_inside in [
            (self.violation_kernel, scored & (violations > 0), violations == 0),
            (self.guard_kernel, ~scored & (violations < np.inf), scored),
        ]:
            if is_outside.any():
                near = self.nearest(kernel, features, np.flatnonzero(is_outside))
                models.append(kernel.fit(features[near], Warps.none(violations[near]), self.steps))
                inside = self.nearest(kernel, features, np.flatnonzero(is_inside))
                models[-1].observe_below_zero(features[inside])
        return models

    def distances(self, points: FloatRows, origin: Floats) -> Floats:
        """Root mean squares over the numbers, in which those that hardly matter hardly count."""
        count = len(self.coordinates.numbers)
        squares = self.coordinates.features(points, origin) ** 2
        if not count:
            return np.sqrt(squares.mean(axis=1))
        relevance = self.cost_kernels[0].relevance[:count]
        weights = np.minimum(relevance / np.sort(relevance)[-min(3, count)], 1)
        return np.sqrt(squares[:, :count] @ weights / weights.sum())
