"""The models of one descent into a basin, fitted to the points nearest its centre."""

import numpy as np
from numpy.typing import NDArray

from heritable.native import FloatRows, Floats, Ints
from heritable.strategies.surrogate.constraint_models import ConstraintModel
from heritable.strategies.surrogate.constraint_values import Breaches, ConstraintValues
from heritable.strategies.surrogate.coordinates import Coordinates
from heritable.strategies.surrogate.gaussian_process import Hyperparameters, Posterior, Warps

_POINTS_PER_VARIABLE, _FEWEST_POINTS, _MOST_POINTS = 8, 40, 110  # that a model is fitted to
_MOST_STEPS = 3  # of the hyperparameters in one fit
_DESIGNS_PER_AGE = 8
_LONGEST_PERIOD = 4  # new scores for each step
_MOST_MISSED_STEPS = 20
_LATEST_CALLS, _LATEST_FAILURES = 6, 20
_SPARE_CONSTRAINTS = 10  # that are modelled, beyond two for each variable
_MOST_REFITTED = 8  # constraints' kernels in one proposal; they take turns


class LocalSearch:
    missed_steps = 0  # of the hyperparameters, as it has inherited points and no fit

    def __init__(self, coordinates: Coordinates, origin: Floats, objectives: int) -> None:
        self.coordinates = coordinates
        self.origin = origin
        *self.cost_kernels, self.violation_kernel, self.guard_kernel, self.failure_kernel = (
            self._new_kernel() for _ in range(objectives + 3)
        )
        self.constraint_kernels: dict[int, Hyperparameters] = {}  # the least lately fitted first
        self.asked = self.steps = 0
        self.fitted_at: int | None = None  # the count of scores

    def age(self, points: int) -> int:
        """It is 0 throughout a short run, in which no effort on the models is too much."""
        return points // (_DESIGNS_PER_AGE * (self.coordinates.size + 2))

    def begin_fitting(self, told: int) -> None:
        """The more points a search has, the less a new one says of the hyperparameters."""
        period = min(1 + self.age(self.asked), _LONGEST_PERIOD)
        fresh = _MOST_STEPS if self.fitted_at is None else told // period - self.fitted_at // period
        self.steps = min(fresh, _MOST_STEPS) + min(self.missed_steps, _MOST_MISSED_STEPS)
        self.missed_steps = 0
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

    def failure_model(
        self, features: FloatRows, failed: NDArray[np.bool_]
    ) -> ConstraintModel | None:
        """It is 1 where a call failed and -1 elsewhere. There is none unless some did.

        Its limit falls with the share of the latest calls that failed.
        """
        if not failed.any():
            return None
        near = self.nearest(self.failure_kernel, features, np.arange(len(failed)))
        # A long step may go beyond the nearest points, and must not fail there again and again.
        near = np.union1d(near, np.flatnonzero(failed)[-_LATEST_FAILURES:])
        signs = Warps.none(np.where(failed[near], 1.0, -1.0))
        posterior = self.failure_kernel.fit(features[near], signs, self.steps)
        return ConstraintModel(posterior, high=-failed[-_LATEST_CALLS:].mean())

    def constraint_models(
        self, features: FloatRows, constraints: ConstraintValues, breaches: Breaches, best: int
    ) -> list[ConstraintModel]:
        """One for each constraint, or for the most pressing, which bounds the time."""
        most = 2 * self.coordinates.size + _SPARE_CONSTRAINTS
        latest = np.arange(len(features))[::-1][: most // 2]
        columns = breaches.most_pressing(np.append(best, latest), most).tolist()
        kernels = {key: one for key, one in self.constraint_kernels.items() if key in columns}
        steps = dict.fromkeys(list(kernels)[:_MOST_REFITTED], self.steps)
        steps |= {column: _MOST_STEPS for column in columns if column not in kernels}
        for column in steps:  # to the back of the queue
            kernels[column] = kernels.pop(column) if column in kernels else self._new_kernel()
        self.constraint_kernels = kernels
        return [
            self._constraint_model(features, constraints, column, steps.get(column, 0))
            for column in columns
        ]

    def _new_kernel(self) -> Hyperparameters:
        return Hyperparameters(self.coordinates.groups, len(self.coordinates.numbers))

    def _constraint_model(
        self, features: FloatRows, constraints: ConstraintValues, column: int, steps: int
    ) -> ConstraintModel:
        kernel = self.constraint_kernels[column]
        values = constraints.of_first(len(features))[:, column]
        limits = np.array([constraints.low[column], constraints.high[column]])
        near = self.nearest(kernel, features, np.flatnonzero(~np.isnan(values)))
        posterior = kernel.fit(features[near], Warps.either_way(values[near], limits), steps)
        low, high = np.sort(posterior.warp(limits))
        return ConstraintModel(posterior, low, high, constraints.is_equality[column])

    def violation_models(self, features: FloatRows, breaches: Breaches) -> list[Posterior]:
        """The summed violations that no modelled constraint explains, continued below zero inside.

        Those that kept a point from being scored, as a guard's do, are on a scale of their own,
        and so have a model of their own.
        """
        violations = breaches.scaled
        scored = breaches.is_scored
        models = []
        for kernel, is_outside, is_inside in [
            (self.violation_kernel, scored & (violations > 0), violations == 0),
            (self.guard_kernel, ~scored & (violations < np.inf), scored),
        ]:
            is_outside &= ~breaches.is_explained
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
