"""An adaptive penalty, whose weight for each constraint grows while it is broken (Morris, 1993)."""

import math

import numpy as np
from numba import uint64

from heritable.native import Floats, Struct, compiled, python
from heritable.pool import VIOLATION, Pool

INTERVAL = 8  # children between updates, each of which passes over every constraint

_SUM = 0  # the place of the summed violation, which those of the constraints follow
_FIRST_CHILDREN = 200  # that are all measured, as the scales are not yet known
_MOST_SAMPLES = 100  # in a running mean
_LEAST_WEIGHT, _MOST_WEIGHT = 0.1, 100.0


class Penalty(Struct):
    """Prices each constraint's excess in units of cost.

    A price is a weight times the ratio of how much a move changes the cost to how much it changes
    that constraint, so units do not matter. The summed violation is priced likewise, for points
    whose separate values are unknown.
    """

    pool: Pool
    children: int
    cost_step: float  # the recent mean change from parent to child, where there was one
    cost_samples: int
    steps: Floats  # the same for each constraint
    samples: Floats
    ratios: Floats
    weights: Floats

    # They grow as constraints appear, and so are saved as plain data.
    transient = plain = ("steps", "samples", "ratios", "weights")

    def __init__(self, pool: Pool) -> None:
        self.pool = pool
        self.steps = np.zeros(1)
        self.samples = np.zeros(1)
        self.ratios = np.zeros(1)
        self.weights = np.ones(1)

    @compiled(inline=True)
    def _make_room(self) -> None:
        if len(self.weights) <= self.pool.constraints.count:
            self._grow()

    @python
    def _grow(self) -> None:
        more = (0, self.pool.constraints.count + 1 - len(self.weights))
        self.steps = np.pad(self.steps, more)
        self.samples = np.pad(self.samples, more)
        self.ratios = np.pad(self.ratios, more)
        self.weights = np.pad(self.weights, more, constant_values=1.0)

    @compiled(inline=True)
    def is_needed(self) -> bool:
        """Whether any move was seen to change the violation."""
        return self.samples[_SUM] > 0

    @compiled(inline=True)
    def of(self, row: int) -> float:
        return self._of_infeasible(row) if self.pool.scores[uint64(row), VIOLATION] else 0.0

    @compiled
    def _of_infeasible(self, row: int) -> float:
        self._make_room()
        table = self.pool.constraints
        weights = self.weights
        ratios = self.ratios
        total = 0.0
        for column in range(table.count):
            excess = table.excess(row, column)
            price = weights[uint64(column + 1)] * ratios[uint64(column + 1)]
            total += price * excess if excess > 0 else 0.0
        return total or weights[_SUM] * ratios[_SUM] * self.pool.scores[row, VIOLATION]

    @compiled(inline=True)
    def observe(self, row: int, parent: int) -> None:
        """Learn the scales from a newly evaluated child."""
        pool = self.pool
        if pool.constraints.count or pool.scores[uint64(row), VIOLATION] or self.is_needed():
            self.children += 1
            if self.children < _FIRST_CHILDREN or self.children % INTERVAL == 0:
                self._measure(row, parent)

    @compiled
    def _measure(self, row: int, parent: int) -> None:
        self._make_room()
        pool = self.pool
        values = pool.constraints.values
        step = abs(pool.cost(row) - pool.cost(parent))
        if step == math.inf:  # no price buys an infinite cost
            return
        if step > 0:
            self.cost_samples = min(self.cost_samples + 1, _MOST_SAMPLES)
            self.cost_step += (step - self.cost_step) / self.cost_samples
        self._add_step(_SUM, abs(pool.scores[row, VIOLATION] - pool.scores[parent, VIOLATION]))
        for column in range(pool.constraints.count):
            self._add_step(column + 1, abs(values[row, column] - values[parent, column]))

    @compiled(inline=True)
    def _add_step(self, place: int, step: float) -> None:
        steps = self.steps
        if 0 < step < math.inf:
            self.samples[place] = min(self.samples[place] + 1, _MOST_SAMPLES)
            steps[place] += (step - steps[place]) / self.samples[place]
        self.ratios[place] = (self.cost_step or 1.0) / (steps[place] or steps[_SUM] or 1.0)

    @compiled
    def reset(self, weight: float) -> None:
        self._make_room()
        self.weights[:] = weight

    @compiled
    def adapt(self, row: int, rate: float) -> None:
        """Raise the weights of the constraints that a row breaks, or lower all if it breaks none.

        `rate` is the relative change for each of the INTERVAL children since the last call.
        """
        self._make_room()
        table = self.pool.constraints
        weights = self.weights
        factor = 1 + INTERVAL * rate
        if self.pool.scores[row, VIOLATION] == 0:
            for place in range(len(weights)):
                weights[place] = max(weights[place] / factor, _LEAST_WEIGHT)
            return
        for column in range(table.count):
            if table.excess(row, column) > 0:
                weights[column + 1] = min(weights[column + 1] * factor, _MOST_WEIGHT)
        weights[_SUM] = min(weights[_SUM] * factor, _MOST_WEIGHT)
