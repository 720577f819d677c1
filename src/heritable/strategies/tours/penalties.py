"""Distances under which the shortest closed tour is the best route that the problem allows."""

import numpy as np

from heritable.distances import PENALISED, Distances
from heritable.native import IntRows, Ints, compiled
from heritable.routes import NO_CITY, partners_of

_WIDEST = 1e90  # keeps the penalties within what `Distances` takes
_HUB_RANK, _HUB_SAMPLE = 4, 200


class Penalised(Distances):
    """A missing road costs more than any tour, and a bond gains more than making room for it costs.

    The hub is an extra city, equally far from all, whose two neighbours end a one-way trip.
    """

    roads: Distances
    partners: IntRows
    missing: float
    bonded: float
    to_hub: float

    def __init__(self, roads: Distances, bonds: IntRows, has_hub: bool) -> None:
        super().__init__(np.zeros((0, 0)), "EXPLICIT")
        self.roads = roads
        self.count = roads.count + 1 if has_hub else roads.count
        self.formula = PENALISED
        self.hub = roads.count if has_hub else NO_CITY
        self.symmetric = roads.symmetric
        self.partners = partners_of(bonds, self.count, self.symmetric)
        cities = np.arange(roads.count)
        if len(roads.matrix):
            low = roads.matrix.min()
            high = roads.matrix.max(where=roads.matrix < np.inf, initial=0)
        else:  # by the triangle inequality
            low = 0.0
            high = 2 * roads.from_each(cities[:1], cities[None]).max()
        spread = min(high - low, _WIDEST) or 1.0
        self.missing = high + self.count * spread
        # Any bond can be taken into a tour by exchanging three edges.
        self.bonded = low - 4 * (self.count + 1 if roads.has_gaps else 1) * spread
        # Any length would do, but at that of a fair edge, moves of an end are found as others are.
        sample = cities[:: len(cities) // _HUB_SAMPLE + 1].copy()
        near = roads.from_each(sample, roads.nearest(sample, cities, _HUB_RANK))
        self.to_hub = np.median(near.max(axis=1, where=near < np.inf, initial=low))
        if len(roads.matrix):
            self.matrix = self.table()

    @compiled
    def _unusual(self, start: int, end: int) -> float:
        if self.partners[start, 0] == end or self.partners[start, 1] == end:
            return self.bonded
        if start == self.hub or end == self.hub:
            return self.to_hub
        return min(self.roads.between(start, end), self.missing)

    def _search_tree(self, starts: Ints, among: Ints, count: int) -> IntRows:
        """The nearest by road compete with the partners and the hub."""
        cities = among[among != self.hub]
        stand_ins = np.where(starts == self.hub, cities[0], starts)
        by_road = self.roads._search_tree(stand_ins, cities, min(count, len(cities)))
        others = np.column_stack([self.partners[starts], np.full(len(starts), self.hub)])
        found = np.sort(np.column_stack([by_road, others]))
        is_unfit = ~np.isin(found, among) | (np.diff(found, prepend=NO_CITY) == 0)
        lengths = np.where(is_unfit, np.inf, self.from_each(starts, found.clip(0)))
        return np.take_along_axis(found, lengths.argsort(kind="stable")[:, :count], axis=1)
