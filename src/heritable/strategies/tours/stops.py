"""The closed tour that the search works on, and the route that it stands for."""

import math

import numpy as np
from numba import uint64

from heritable.distances import Distances
from heritable.native import Int32s, Ints, Struct, compiled, virtual
from heritable.native.machine import view
from heritable.pool import Pool
from heritable.routes import NO_CITY, Route
from heritable.strategies.tours.penalties import Penalised

_CROWD = 4  # cities in one place; so many would fill one another's lists of neighbours


class Stops(Struct):
    """A stop is one city, all the cities of a crowded place, or the hub of a one-way trip.

    The search calls them cities. Usually they are, and the genome is the tour. Otherwise a row has
    columns for its tour of the stops as well.
    """

    pool: Pool
    distances: Distances
    count: int
    column: int
    stop_of: Ints
    cities: Ints  # those of stop s are `cities[bounds[s] : bounds[s + 1]]`
    bounds: Ints
    first: int  # the stops that should follow and precede the hub, or NO_CITY
    last: int
    seen: Ints

    def __init__(self, pool: Pool, distances: Distances) -> None:
        space, n = pool.space, distances.count
        bonds = space.bonds() if isinstance(space, Route) else np.zeros((0, 2), np.int64)
        has_hub = isinstance(space, Route) and not space.closed
        self.pool = pool
        self.cities = np.arange(n)
        is_first = np.ones(n, bool)
        if len(distances.points):
            own = np.where(np.isin(self.cities, bonds), self.cities, -1)  # these share no stop
            places = np.column_stack([own, distances.points])
            by_place = np.lexsort(places.T)
            is_new = np.count_nonzero(np.diff(places[by_place], axis=0, prepend=np.inf), axis=1) > 0
            if np.bincount(is_new.cumsum()).max() >= _CROWD:
                self.cities = by_place
                is_first = is_new
                distances = distances.among(by_place[is_new])
        self.bounds = np.append(np.flatnonzero(is_first), [n, n])
        self.stop_of = np.append((is_first.cumsum() - 1)[self.cities.argsort()], distances.count)
        if has_hub or len(bonds) or distances.has_gaps:
            distances = Penalised(distances, self.stop_of[bonds], has_hub)
        self.distances = distances
        self.count = distances.count
        if has_hub or self.count < n:
            self.column = pool.claim_columns((self.count + 1) // 2)
            self.seen = np.zeros(self.count, np.int64)
        ends = (space.start, space.end) if isinstance(space, Route) else (NO_CITY, NO_CITY)
        self.first, self.last = (NO_CITY if c == NO_CITY else int(self.stop_of[c]) for c in ends)

    @compiled(inline=True)
    def tour(self, row: int) -> Int32s:
        return view(self.pool.columns(row, self.column, 1), 0, self.count, np.int32)

    @virtual
    def better(self, row: int, other: int) -> bool:
        """Tours that lack a road or a fixed edge have no score, and go by their penalties."""
        pool, distances = self.pool, self.distances
        if min(pool.cost(row), pool.cost(other)) < math.inf:
            return pool.better(row, other)
        return distances.tour_length(self.tour(row)) < distances.tour_length(self.tour(other))

    @virtual
    def to_genome(self, row: int) -> None:
        """A one-way trip begins at the hub, and goes the way that its ends show."""
        if not self.column:
            return
        tour = self.tour(row)
        count = self.count
        place = 0
        way = 1
        for i in range(count):
            if tour[i] == self.distances.hub:
                is_backward = tour[(i + 1) % count] == self.last or tour[i - 1] == self.first
                place = i
                way = -1 if is_backward else 1
        order = view(self.pool.genome(row), 0, len(self.cities), np.int32)
        filled = 0
        for _ in range(count):
            for i in range(self.bounds[tour[place]], self.bounds[tour[place] + 1]):
                order[uint64(filled)] = self.cities[uint64(i)]
                filled = filled + 1
            place += way
            place += count * ((place < 0) - (place == count))

    @virtual
    def from_genome(self, row: int) -> None:
        """Each stop comes where its first city does."""
        if self.column:
            tour = self.tour(row)
            filled = 0
            tour[self.count - 1] = self.distances.hub  # overwritten if there is none
            for city in view(self.pool.genome(row), 0, len(self.cities), np.int32):
                stop = self.stop_of[city]
                if not self.seen[stop]:
                    tour[filled] = stop
                    self.seen[stop] = 1
                    filled = filled + 1
            for stop in tour:
                self.seen[stop] = 0
