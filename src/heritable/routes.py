"""Tours that have a first or a last city, or edges that they must use."""

import math
from typing import Any

import numpy as np
from numba import uint64

from heritable.checks import one_of, whole
from heritable.distances import Distances
from heritable.native import Int32s, IntRows, Word, Words, compiled, virtual
from heritable.native.machine import array_at
from heritable.rng import mix
from heritable.spaces.base import CLIPPED, INSIDE, INVALID
from heritable.spaces.permutation import Permutation

NO_CITY = -1


class Route(Permutation):
    """Any order is read as a route: from `start` round to the city before it, and `end` last.

    Every operator and search on orders therefore makes routes that have the right ends.
    """

    orders: Permutation
    start: int
    end: int  # NO_CITY on a round trip
    closed: bool
    fixed: IntRows
    partners: IntRows  # the cities that fixed edges lead to from each, or NO_CITY

    def __new__(cls, *arguments: Any) -> Any:
        return super().__new__(cls)

    def __init__(
        self, n: int, start: Any, end: Any, closed: bool | None, fixed: Any, symmetric: bool
    ) -> None:
        super().__init__(n)
        self.orders = Permutation(n)
        self.start = NO_CITY if start is None else whole("start", start, 0, n - 1)
        self.end = NO_CITY if end is None else whole("end", end, 0, n - 1)
        returns = end is not None and self.end == self.start
        if one_of("closed", closed, (None, True, False)) is None:
            closed = end is None or returns
        if end is not None and closed != returns and n > 1:
            raise ValueError(
                f"a {'round' if closed else 'one-way'} trip cannot have start={start} and end={end}"
            )
        self.closed = bool(closed)
        self.end = NO_CITY if returns else self.end
        self.fixed = _edges(fixed, n, symmetric)
        _require_paths(self.bonds(), n if closed else n + 1, symmetric)
        self.partners = partners_of(self.fixed, n, symmetric)

    def __repr__(self) -> str:
        ends = {"start": self.start, "end": self.end}
        given = "".join(f", {name}={city}" for name, city in ends.items() if city != NO_CITY)
        given += "" if self.closed else ", closed=False"
        given += f", fixed={self.fixed.tolist()}" if len(self.fixed) else ""
        return f"Route({self.length}{given})"

    def bonds(self) -> IntRows:
        """The fixed edges of the closed tour. An extra city, the hub, closes a one-way trip."""
        ends = np.array([[self.length, self.start], [self.end, self.length]])
        return np.vstack([self.fixed, ends[(ends != NO_CITY).all(axis=1) & (not self.closed)]])

    @property
    def point_count(self) -> float:
        free = self.length - sum(city != NO_CITY for city in (self.start, self.end))
        return Permutation(max(free, 1)).point_count

    @compiled
    def _landmarks(self, order: Int32s) -> tuple[int, int]:
        """The first city's place in the order, and how many places after it the last one's is."""
        first, last = 0, -1
        for place in range(len(order)):
            first = place if order[place] == self.start else first
            last = place if order[place] == self.end else last
        return first, len(order) - 1 if last < 0 else (last - first) % len(order)

    @compiled(inline=True)
    def _city(self, order: Int32s, landmarks: tuple[int, int], step: int) -> int:
        first, last = landmarks
        place = first + (last if step == len(order) - 1 else step + (step >= last))
        return order[uint64(place - len(order) * (place >= len(order)))]

    @compiled
    def unpack(self, genome: Words, flat: int) -> None:
        order = self.order(genome)
        cities = array_at(flat, self.length, np.int64)
        landmarks = self._landmarks(order)
        for step in range(len(order)):
            cities[step] = self._city(order, landmarks, step)

    @compiled
    def pack(self, flat: int, genome: Words) -> int:
        """A round trip may be listed from any city."""
        order = self.order(genome)
        if self.orders.pack(flat, genome) == INVALID:
            return INVALID
        first, last = self._landmarks(order)
        return INSIDE if self.closed or (first == 0 and last == len(order) - 1) else CLIPPED

    @compiled
    def key(self, genome: Words) -> Word:
        order = self.order(genome)
        total = uint64(0)
        landmarks = self._landmarks(order)
        for step in range(len(order)):
            total = mix(total + uint64(self._city(order, landmarks, step) + 1))
        return total

    @virtual  # so that only those who have a route wait for it to compile
    def measure(self, genome: Words, distances: Distances) -> float:
        """The route's length, which is infinite if it leaves out a fixed edge."""
        order = self.order(genome)
        partners = self.partners
        landmarks = self._landmarks(order)
        total = 0.0
        missed = len(self.fixed)
        city = self._city(order, landmarks, 0)
        for step in range(1, len(order) + self.closed):
            following = self._city(order, landmarks, step * (step < len(order)))
            total += distances.between(city, following)
            missed -= partners[city, 0] == following or partners[city, 1] == following
            city = following
        return math.inf if missed > 0 else total


def partners_of(edges: IntRows, count: int, symmetric: bool) -> IntRows:
    tails, heads = (np.vstack([edges, edges[:, ::-1]]) if symmetric else edges).T
    partners = np.full((count, 2), NO_CITY)
    partners[tails, 0] = heads
    is_other = partners[tails, 0] != heads
    partners[tails[is_other], 1] = heads[is_other]
    return partners


def _edges(given: Any, count: int, symmetric: bool) -> IntRows:
    edges = np.zeros((0, 2), int) if given is None or not len(given) else np.asarray(given)
    if edges.dtype.kind not in "iu" or edges.shape[1:] != (2,):
        raise TypeError(f"fixed must list pairs of cities, not {given!r}")
    wrong = ((edges < 0) | (edges >= count)).any(axis=1) | (edges[:, 0] == edges[:, 1])
    if wrong.any():
        pair = edges[wrong][0].tolist()
        raise ValueError(f"fixed holds {pair}, which is not two cities from 0 to {count - 1}")
    edges = np.unique(np.sort(edges) if symmetric else edges, axis=0)
    return np.ascontiguousarray(edges, np.int64)


def _require_paths(bonds: IntRows, count: int, symmetric: bool) -> None:
    """Some tour uses all the bonds exactly if they form separate paths, or that tour itself."""
    if not len(bonds):
        return
    from scipy.sparse import coo_array, csgraph

    sides, most = ([bonds.ravel()], 2) if symmetric else (list(bonds.T), 1)
    if max(np.bincount(side).max() for side in sides) > most:
        raise ValueError("too many fixed edges meet at one city, or at an end of the trip")
    graph = coo_array((np.ones(len(bonds)), tuple(bonds.T)), (count, count))
    pieces = csgraph.connected_components(graph, directed=False, return_labels=False)
    if pieces > max(count - len(bonds), 1):
        raise ValueError("the fixed edges would end the trip before it has visited every city")
