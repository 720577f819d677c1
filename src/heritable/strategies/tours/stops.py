"""The stops of a tour, where a stop is one city or all the cities that share a place."""

import numpy as np
from numba import uint64

from heritable.distances import Distances
from heritable.native import Int32s, Ints, Struct, compiled, virtual
from heritable.native.machine import view
from heritable.pool import Pool

_CROWD = 4  # cities in one place; so many would fill one another's lists of neighbours


class Stops(Struct):
    """The search works on stops and calls them cities.

    Unless a place is crowded they are the same, and the genome is the tour. Otherwise a row has
    columns for its tour of the stops as well.
    """

    pool: Pool
    count: int
    column: int
    stop_of: Ints
    cities: Ints  # those of stop s are `cities[bounds[s] : bounds[s + 1]]`
    bounds: Ints
    seen: Ints

    def __init__(self, pool: Pool, distances: Distances) -> None:
        self.pool, self.distances, self.count = pool, distances, distances.count
        self.cities = np.lexsort(distances.points.T)
        is_first = np.diff(distances.points[self.cities], axis=0, prepend=np.inf).any(axis=1)
        self.bounds = np.flatnonzero(np.append(is_first, True))
        if np.diff(self.bounds).max(initial=0) >= _CROWD:
            self.distances = distances.among(self.cities[is_first])
            self.count = self.distances.count
            self.column = pool.claim_columns((self.count + 1) // 2)
            self.stop_of = (is_first.cumsum() - 1)[self.cities.argsort()]
            self.seen = np.zeros(self.count, np.int64)

    @compiled(inline=True)
    def tour(self, row: int) -> Int32s:
        return view(self.pool.columns(row, self.column, 1), 0, self.count, np.int32)

    @virtual
    def to_genome(self, row: int) -> None:
        if self.column:
            order, filled = view(self.pool.genome(row), 0, len(self.cities), np.int32), 0
            for stop in self.tour(row):
                for i in range(self.bounds[stop], self.bounds[stop + 1]):
                    order[uint64(filled)], filled = self.cities[uint64(i)], filled + 1

    @virtual
    def from_genome(self, row: int) -> None:
        """Each stop comes where its first city does."""
        if self.column:
            tour, filled = self.tour(row), 0
            for city in view(self.pool.genome(row), 0, len(self.cities), np.int32):
                stop = self.stop_of[city]
                if not self.seen[stop]:
                    tour[filled], self.seen[stop], filled = stop, 1, filled + 1
            for stop in tour:
                self.seen[stop] = 0
