"""A tour that is changed by reversing stretches of it, and can take the changes back."""

import numpy as np
from numba import uint64

from heritable.native import Int32s, IntRows, Struct, compiled, virtual

MOST_FLIPS = 1024  # that can be taken back
_SWAPS_PER_WORK = 16


class Ring(Struct):
    """A `way` is 1 along the tour and -1 against it."""

    order: Int32s
    places: Int32s  # of each city in `order`
    sense: int  # -1 while `order` holds the tour backwards
    journal: IntRows
    flips: int  # in the journal
    work: int  # a clock that is the same on every machine; a unit is one move looked at

    def __init__(self, count: int) -> None:
        self.order, self.places = np.zeros((2, count), np.int32)
        self.journal = np.zeros((MOST_FLIPS, 3), np.int64)

    @virtual
    def load(self, tour: Int32s) -> None:
        order, places = self.order, self.places
        for i in range(len(order)):
            order[i] = tour[i]
            places[uint64(tour[i])] = i
        self.sense = 1
        self.flips = 0

    @virtual
    def store(self, tour: Int32s) -> None:
        order = self.order
        last = len(tour) - 1
        for i in range(len(order)):
            tour[i] = order[uint64(i if self.sense > 0 else last - i)]

    @compiled(inline=True)
    def after(self, city: int, steps: int) -> int:
        """The city that is fewer than a lap of `steps` on, or back if they are negative."""
        place = self.places[uint64(city)] + steps * self.sense
        count = len(self.order)
        return self.order[uint64(place + count * ((place < 0) - (place >= count)))]

    @compiled(inline=True)
    def steps(self, start: int, end: int, way: int) -> int:
        steps = (self.places[uint64(end)] - self.places[uint64(start)]) * way * self.sense
        return steps + len(self.order) * (steps < 0)

    @virtual
    def flip(self, first: int, last: int, way: int) -> None:
        """Reverse the stretch that leads from `first` to `last` in this way."""
        entry = self.journal[self.flips]
        entry[0] = first
        entry[1] = last
        entry[2] = way
        self.flips += 1
        order, places, count = self.order, self.places, len(self.order)
        length = self.steps(first, last, way) + 1
        low, high = places[first], places[last]
        if way != self.sense:
            low, high = high, low
        if 2 * length > count:  # reversing all the rest is the same, read backwards
            low, high = high + 1, low - 1
            length = count - length
            self.sense = -self.sense
        self.work += 2 + length // _SWAPS_PER_WORK
        for _ in range(length >> 1):
            low = 0 if low == count else low
            high = count - 1 if high < 0 else high
            a, b = order[uint64(low)], order[uint64(high)]
            order[uint64(low)] = b
            order[uint64(high)] = a
            places[uint64(b)] = low
            places[uint64(a)] = high
            low = low + 1
            high = high - 1

    @virtual
    def swap(self, first: int, last: int, next_first: int, next_last: int, way: int) -> None:
        """Let two stretches that follow one another change places, reversing neither."""
        self.flip(first, next_last, way)
        self.flip(next_last, next_first, way)
        self.flip(last, first, way)

    @virtual
    def undo(self, kept: int) -> None:
        """Take back all but the first `kept` flips of the journal."""
        for i in range(self.flips - 1, kept - 1, -1):
            self.flips = i
            self.flip(self.journal[i, 1], self.journal[i, 0], self.journal[i, 2])
        self.flips = kept
