"""A stable sort that allocates nothing, and whose ties a subclass may break."""

import math

import numpy as np
from numba import uint64

from heritable.native import Floats, IntRows, Ints, Struct, compiled, virtual
from heritable.native.machine import choose

_DIGITS, _BASE = 3, 256  # of the rough code by which keys are dealt
_ITEM = 2**32 - 1  # an item lies in the low half of a word, and its code in the high half


class Sorter(Struct):
    """Deals the keys by a rough code, in linear time, and then merges those that share a code."""

    spare: Ints
    places: IntRows  # for each digit of the codes, where the next item of each value goes

    def __init__(self, capacity: int) -> None:
        self.spare = np.zeros(capacity, np.int64)
        self.places = np.zeros((_DIGITS, _BASE), np.int64)

    @virtual
    def wins_tie(self, later: int, earlier: int) -> bool:
        return False

    @compiled
    def sort(self, keys: Floats, items: Ints) -> None:
        """Fill `items` with the positions of the keys, least key first. No key may be NaN."""
        self._deal(keys, items)
        count = len(keys)
        start = 0
        for stop in range(1, count + 1):
            i = uint64(stop - 1)
            ends_run = stop == count or items[uint64(stop)] >> 32 != items[i] >> 32
            items[i] &= _ITEM
            if ends_run:
                if stop > start + 1:
                    self._merge_sort(keys, items, start, stop)
                start = stop

    @compiled(inline=True)
    def _deal(self, keys: Floats, items: Ints) -> None:
        """A radix sort by the leading bits of each key's distance from the least."""
        count = len(keys)
        places = self.places
        source = self.spare
        target = items
        least = math.inf
        for i in range(uint64(count)):
            least = min(least, keys[i])
        for digit in range(_DIGITS):
            for value in range(_BASE):
                places[digit, value] = 0
        for i in range(uint64(count)):
            distance = keys[i] - least if keys[i] > least else 0.0
            code = np.int64(np.float32(distance).view(np.int32)) >> 7  # floats order as their bits
            source[i] = code << 32 | np.int64(i)
            for digit in range(_DIGITS):
                places[digit, uint64(code >> 8 * digit & 255)] += 1
        for digit in range(_DIGITS):  # an odd number, so the last pass writes to `items`
            nexts, total = places[digit], 0
            for value in range(_BASE):
                nexts[value], total = total, total + nexts[value]
            for i in range(uint64(count)):
                value = uint64(source[i] >> 32 + 8 * digit & 255)
                target[uint64(nexts[value])] = source[i]
                nexts[value] += 1
            source, target = target, source

    @compiled
    def _merge_sort(self, keys: Floats, items: Ints, first: int, last: int) -> None:
        spare, run = self.spare, 1
        while run < last - first:
            for middle in range(first + run, last, 2 * run):
                for i in range(uint64(middle - run), uint64(middle)):
                    spare[i] = items[i]
                left = middle - run
                right = middle
                stop = min(middle + run, last)
                while left < middle:
                    earlier, later = spare[uint64(left)], items[uint64(min(right, stop - 1))]
                    overtakes = keys[uint64(later)] < keys[uint64(earlier)]
                    if keys[uint64(later)] == keys[uint64(earlier)]:
                        overtakes = self.wins_tie(later, earlier)
                    overtakes &= right < stop
                    items[uint64(left + right - middle)] = choose(overtakes, later, earlier)
                    left = left + 1 - overtakes
                    right = right + overtakes
            run *= 2
