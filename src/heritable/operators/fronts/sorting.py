"""A merge sort that allocates nothing, and whose ties a subclass may break."""

from typing import ClassVar

import numpy as np
from numba import uint64

from heritable.native import FloatRows, Floats, IntRows, Ints, Struct, compiled
from heritable.native.machine import choose


class Sorter(Struct):
    keys: FloatRows  # the caller fills row 0; each pass merges one row into the other
    items: IntRows

    transient: ClassVar[tuple[str, ...]] = ("keys", "items")

    def __init__(self, capacity: int) -> None:
        self.keys, self.items = np.zeros((2, capacity)), np.zeros((2, capacity), np.int64)

    @compiled(inline=True)
    def wins_tie(self, later: int, earlier: int) -> bool:
        return False

    @compiled
    def order(self, count: int) -> int:
        """Sort the first `count` of `keys[0]`; returns the row of `items` with their positions."""
        for i in range(count):
            self.items[0, i] = i
        side, run = 0, 1
        while run < count:
            self._merge_runs(self.keys[side], self.items[side], 1 - side, run, count)
            side, run = 1 - side, 2 * run
        return side

    @compiled(inline=True)
    def _merge_runs(self, keys: Floats, items: Ints, side: int, run: int, count: int) -> None:
        new_keys, new_items, one = self.keys[side], self.items[side], uint64(1)
        for start in range(0, count, 2 * run):
            middle, stop = uint64(min(start + run, count)), uint64(min(start + 2 * run, count))
            left, right, to = uint64(start), middle, uint64(start)
            while (left < middle) & (right < stop):
                overtakes = keys[right] < keys[left]
                if keys[right] == keys[left]:
                    overtakes = self.wins_tie(items[right], items[left])
                taken = choose(overtakes, right, left)
                new_keys[to], new_items[to] = keys[taken], items[taken]
                left, right, to = (
                    left + one - uint64(overtakes),
                    right + uint64(overtakes),
                    to + one,
                )
            rest = left if left < middle else right
            while to < stop:
                new_keys[to], new_items[to] = keys[rest], items[rest]
                rest, to = rest + one, to + one
