"""Varied, locally optimal tours to start a population with."""

import numpy as np
from numba import uint64

from heritable.native import Int32s, Struct, virtual
from heritable.rng import Rng
from heritable.strategies.tours.local_search import LinKernighan

_SKIPPING = 0.5  # the chance that the walk passes over a free neighbour
_ONE_WAY_LINKS = 5  # with no reversals allowed, single moves achieve too little
_MOST_WORK_PER_CITY = 200


class Founders(Struct):
    search: LinKernighan
    rng: Rng
    guide: Int32s  # any fair tour
    unvisited: Int32s  # one more than each city's place in the guide, or 0

    def __init__(self, search: LinKernighan, guide: Int32s, rng: Rng) -> None:
        self.search = search
        self.guide = guide
        self.rng = rng
        self.unvisited = np.zeros_like(guide)

    @virtual
    def make(self, tour: Int32s) -> None:
        """Walk from a random city to near ones, following the guide out of dead ends; descend."""
        cities, guide, unvisited = self.search.neighbours.cities, self.guide, self.unvisited
        for place in range(len(guide)):
            unvisited[uint64(guide[place])] = place + 1
        city = self.rng.below(len(guide))
        for i in range(len(guide) - 1):
            tour[i], place, unvisited[city] = city, unvisited[city], 0
            for k in range(cities.shape[1]):
                if unvisited[uint64(cities[tour[i], k])]:
                    city = cities[tour[i], k]
                    if self.rng.uniform() >= _SKIPPING:
                        break
            while not unvisited[uint64(city)]:
                place = place if place < len(guide) else 0
                city = guide[uint64(place)]
                place = place + 1
        tour[len(guide) - 1] = city
        self.search.load(tour)
        links = 1 if self.search.neighbours.symmetric else _ONE_WAY_LINKS
        self.search.descend(links, _MOST_WORK_PER_CITY * len(guide), 0.0)
        self.search.ring.store(tour)
