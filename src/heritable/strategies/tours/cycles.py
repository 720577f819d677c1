"""The edges in which two tours differ, sorted into cycles that alternate between the tours.

Everything is told by places in the first tour. Place p has two ports: 2p faces the place before it,
and 2p + 1 the place after it. An edge joins two ports.
"""

from typing import Annotated

import numpy as np
from numba import types, uint64
from numpy.typing import NDArray

from heritable.native import Int32s, Struct, compiled, virtual
from heritable.rng import Rng

_Table = Annotated[NDArray[np.int32], types.int32[:, :, ::1]]

# What is noted of each place in each tour: up to two places that unused edges lead to, how many
# there are, and where on the walk the place was left by an edge of that tour.
_UNUSED, _LEFT_AT = 2, 3


class Cycles(Struct):
    """Nagata and Kobayashi's AB-cycles.

    Cycle k is `ports[bounds[k] : bounds[k + 1]]`. Its first two ports are an edge of the first
    tour, the second and third an edge of the second tour, and so on round.
    """

    symmetric: bool
    rng: Rng
    places: Int32s  # of each city in the first tour
    ports: Int32s
    bounds: Int32s
    count: int
    notes: _Table
    walk: Int32s
    starts: Int32s

    def __init__(self, cities: int, symmetric: bool, rng: Rng) -> None:
        self.symmetric = symmetric
        self.rng = rng
        self.places, self.bounds, self.starts = np.zeros((3, cities), np.int32)
        self.ports, self.walk = np.zeros((2, 2 * cities + 1), np.int32)
        self.notes = np.zeros((cities, 2, 4), np.int32)
        self.notes[:, :, _LEFT_AT] = -1

    @virtual
    def find(self, first: Int32s, second: Int32s) -> None:
        places = self.places
        notes = self.notes
        n = len(first)
        differing = 0
        for place in range(n):
            places[uint64(first[place])] = place
        before, here = places[second[n - 2]], places[second[n - 1]]
        for city in second:
            after = places[uint64(city)]
            if after - here != 1 or here - before != 1:
                differing += self._compare(before, here, after, differing)
            before, here = here, after
        self.count = 0
        for left in range(differing, 0, -1):
            drawn = self.rng.below(left)
            start, self.starts[drawn] = self.starts[drawn], self.starts[left - 1]
            if notes[start, 0, _UNUSED]:
                self._walk_from(start)

    @compiled(inline=True)
    def _compare(self, before: int, here: int, after: int, differing: int) -> int:
        """Note the edges at a place that only one tour has; returns 1 if there are any.

        If direction matters, the walk follows the first tour forwards and the second backwards.
        """
        n = len(self.places)
        symmetric = self.symmetric
        behind = here - 1 if here else n - 1
        ahead = here + 1 if here + 1 < n else 0
        if symmetric and (before == ahead or after == behind):
            before, after = after, before
        if after != ahead:
            self._note(here, 0, ahead)
            if symmetric:
                self._note(here, 1, after)
        if before != behind:
            self._note(here, 1, before)
            if symmetric:
                self._note(here, 0, behind)
        self.starts[differing] = here
        return int(after != ahead or before != behind)

    @compiled(inline=True)
    def _note(self, place: int, tour: int, other: int) -> None:
        notes = self.notes
        at = uint64(place)
        notes[at, tour, uint64(notes[at, tour, _UNUSED])] = other
        notes[at, tour, _UNUSED] += 1

    @compiled(inline=True)
    def _use(self, place: int, tour: int, other: int) -> None:
        notes = self.notes
        at = uint64(place)
        by = uint64(tour)
        notes[at, by, 0] = notes[at, by, uint64(notes[at, by, 0] == other)]
        notes[at, by, _UNUSED] -= 1

    @compiled(inline=True)
    def _walk_from(self, place: int) -> None:
        """Take edges of each tour in turn, cutting off a cycle whenever the walk closes one."""
        notes, walk, length = self.notes, self.walk, 0
        while length or notes[uint64(place), 0, _UNUSED]:
            at = uint64(place)
            tour = length & 1
            walk[uint64(length)] = place
            notes[at, tour, _LEFT_AT] = length
            other = notes[at, tour, uint64(self.rng.below(notes[at, tour, _UNUSED]))]
            self._use(place, tour, other)
            if self.symmetric:
                self._use(other, tour, place)
            place = other
            length = length + 1
            closed = notes[uint64(place), length & 1, _LEFT_AT]
            if closed >= 0:
                walk[uint64(length)] = place
                self._record(closed, length)
                length = closed

    @compiled(inline=True)
    def _record(self, start: int, stop: int) -> None:
        walk = self.walk
        ports = self.ports
        size = self.bounds[self.count]
        for i in range(start, stop):
            here, there = walk[uint64(i)], walk[uint64(i + 1)]
            self.notes[uint64(here), i & 1, _LEFT_AT] = -1
            if not i & 1:
                forwards = there - here == 1 or here - there > 1
                ports[uint64(size)] = 2 * here + forwards
                ports[uint64(size + 1)] = 2 * there + 1 - forwards
                size += 2
        self.count += 1
        self.bounds[self.count] = size
