"""Survival by violations that are put on one scale, and of which the smaller may be forgiven."""

import math

import numpy as np

from heritable.native import Floats, Ints, Struct, compiled
from heritable.operators.fronts.sorting import Sorter
from heritable.operators.survival import Replacement
from heritable.pool import VIOLATION, Batch, Pool
from heritable.rng import Rng

_ROUNDING = 1e-9  # of a summed violation
_LEAST_VIOLATION = 1e-300


class RelaxedSurvival(Struct):
    """Applies a replacement while the candidates' violations are exchanged for relaxed ones.

    Each constraint's excess counts as a share of the largest among the candidates, so its units
    do not matter. Then the least violating `forgiven` share of the candidates pass as feasible.
    """

    pool: Pool
    replacement: Replacement
    forgiven: float
    rng: Rng

    count: int
    rows: Ints  # of the candidates
    violations: Floats  # their own
    relaxed: Floats
    excesses: Floats  # of one constraint
    unexplained: Floats  # the part of a violation whose constraints have no known values
    order: Ints
    sorter: Sorter

    transient = ("count", "rows", "violations", "relaxed", "excesses", "unexplained", "order")

    def __init__(self, replacement: Replacement, forgiven: float, rng: Rng) -> None:
        size = len(replacement.population.rows)
        capacity = size + max(size, replacement.offspring)
        self.pool = replacement.population.pool
        self.replacement = replacement
        self.forgiven = forgiven
        self.rng = rng
        self.rows, self.order = np.zeros((2, capacity), np.int64)
        self.violations, self.relaxed, self.excesses, self.unexplained = np.zeros((4, capacity))
        self.sorter = Sorter(capacity)

    @compiled
    def apply(self, batch: Batch, is_founding: bool) -> None:
        scores = self.pool.scores
        self.count = 0
        self._enter(batch.rows[: batch.count])
        if not is_founding:
            self._enter(self.replacement.population.rows)
        self._scale()
        tolerance = self._tolerance()
        for i in range(self.count):
            is_forgiven = self.relaxed[i] <= tolerance and self.pool.cost(self.rows[i]) < math.inf
            scores[self.rows[i], VIOLATION] = 0.0 if is_forgiven else self.relaxed[i]
        if is_founding:
            self.replacement.found(batch)
        else:
            self.replacement.apply(batch, self.rng)
        for i in range(self.count):
            scores[self.rows[i], VIOLATION] = self.violations[i]

    @compiled
    def _enter(self, rows: Ints) -> None:
        for row in rows:
            self.rows[self.count] = row
            self.violations[self.count] = self.pool.scores[row, VIOLATION]
            self.count += 1

    @compiled
    def _scale(self) -> None:
        """Fill `relaxed`, which is 0 or infinite exactly where the violation is."""
        table = self.pool.constraints
        for i in range(self.count):
            violation = self.violations[i]
            is_measured = 0 < violation < math.inf
            self.unexplained[i] = violation if is_measured else 0.0
            self.relaxed[i] = _LEAST_VIOLATION if is_measured else violation
        for column in range(table.count if self.forgiven < 1 else 0):
            for i in range(self.count):
                excess = table.excess(self.rows[i], column)
                is_measured = 0 < self.violations[i] < math.inf and 0 < excess < math.inf
                self.excesses[i] = excess if is_measured else 0.0
                self.unexplained[i] -= self.excesses[i]
            self._add_shares(self.excesses)
        for i in range(self.count):
            if self.unexplained[i] < _ROUNDING * self.violations[i]:
                self.unexplained[i] = 0.0
        self._add_shares(self.unexplained)

    @compiled
    def _add_shares(self, excesses: Floats) -> None:
        largest = 0.0
        for i in range(self.count):
            largest = max(largest, excesses[i])
        if largest > 0:
            for i in range(self.count):
                self.relaxed[i] += excesses[i] / largest

    @compiled
    def _tolerance(self) -> float:
        if self.forgiven == 0:
            return 0.0
        if self.forgiven == 1:
            return math.inf
        self.sorter.sort(self.relaxed[: self.count], self.order)
        return self.relaxed[self.order[int(self.forgiven * (self.count - 1))]]
