"""How many members use each edge, and so how diverse the population is."""

import numpy as np
from numba import uint64

from heritable.native import Floats, Int32s, Struct, compiled, virtual

_SLOT_BITS = 7
_SCRAMBLE = np.uint64(0x9E3779B97F4A7C15)


class EdgeFrequencies(Struct):
    """A city's edges are hashed into 128 counters. The rare clash only blurs a heuristic."""

    symmetric: bool
    counts: Int32s
    steps: Floats  # the change of entropy, up to a factor and a constant, as a count rises

    def __init__(self, cities: int, members: int, symmetric: bool) -> None:
        self.symmetric = symmetric
        self.counts = np.zeros(cities << _SLOT_BITS, np.int32)
        counts = np.arange(2 * members + 2)
        self.steps = -np.diff(counts * np.log(np.maximum(counts, 1)))

    @compiled(inline=True)
    def _slot(self, start: int, end: int) -> int:
        if self.symmetric:
            start, end = min(start, end), max(start, end)
        return uint64(start << _SLOT_BITS) + (uint64(end) * _SCRAMBLE >> uint64(64 - _SLOT_BITS))

    @virtual
    def count(self, tour: Int32s, change: int) -> None:
        counts, previous = self.counts, tour[len(tour) - 1]
        for city in tour:
            counts[uint64(self._slot(previous, city))] += change
            previous = city

    @compiled(inline=True)
    def entropy_change(self, start: int, end: int, change: int) -> float:
        """If one member more (1) or fewer (-1) used this edge."""
        count = self.counts[uint64(self._slot(start, end))] - (change < 0)
        return change * self.steps[uint64(min(max(count, 0), len(self.steps) - 1))]
