"""A population of tours in which each child competes only with its first parent."""

import numpy as np

from heritable.native import Int32s, Ints, Struct, virtual
from heritable.pool import Batch
from heritable.rng import Rng
from heritable.strategies.tours.crossover import EdgeAssembly
from heritable.strategies.tours.founders import Founders
from heritable.strategies.tours.frequencies import EdgeFrequencies
from heritable.strategies.tours.stops import Stops

# What a candidate is, if not the child of the member in some place.
FOUNDER, OUTSIDER, NOTHING = -1, -2, -3


class TourPopulation(Struct):
    """When no member has improved for a whole round, it starts afresh with twice as many.

    The champion stands outside. It takes edges from the members and gives none, since they would
    all soon copy it.
    """

    stops: Stops
    founders: Founders
    crossover: EdgeAssembly
    frequencies: EdgeFrequencies
    rng: Rng
    rows: Ints
    size: int
    first_size: int
    wanted: int
    era: int  # counts the fresh starts
    turns: Ints  # the members' places in the order of mating, each with the next
    turn: int
    barren: int  # matings since a child last replaced its parent

    def __init__(
        self, stops: Stops, founders: Founders, crossover: EdgeAssembly, sizes: tuple[int, int]
    ) -> None:
        """`sizes` are the first and the largest."""
        self.stops = stops
        self.founders = founders
        self.crossover = crossover
        self.frequencies = crossover.frequencies
        self.rng = crossover.rng
        self.rows = stops.pool.claim_rows(sizes[1])
        self.turns = np.zeros(sizes[1], np.int64)
        self.first_size = self.wanted = min(sizes)

    @virtual
    def breed(self, champion: int, tour: Int32s) -> int:
        """Make a founder or try one mating, and return what is now in `tour`."""
        rows, turns, turn = self.rows, self.turns, self.turn
        if self.size == self.wanted and self.barren >= self.size:
            self.disband(min(2 * self.wanted, len(rows)))
        if self.size < self.wanted:
            self.founders.make(tour)
            return FOUNDER
        self.turn = (turn + 1) % (self.size + 1)
        if turn == self.size:
            self.rng.shuffle(turns[: self.size])
            role = OUTSIDER
            parent = champion
            mate = turns[0]
        else:
            role = turns[turn]
            parent = rows[turns[turn]]
            mate = turns[(turn + 1) % self.size]
            self.barren += 1
        born = self.crossover.mate(
            self.stops.tour(parent), self.stops.tour(rows[mate]), tour, role != OUTSIDER
        )
        return role if born else NOTHING

    @virtual
    def admit(self, batch: Batch, index: int, role: int) -> None:
        """Consider a scored candidate of this era."""
        rows, row, place = self.rows, batch.rows[index], role
        if role == FOUNDER and self.size < self.wanted:
            place = self.turns[self.size] = self.size
            self.size += 1
        elif role >= 0 and self.stops.better(row, rows[place]):
            self.frequencies.count(self.stops.tour(rows[place]), -1)
            self.barren = 0
        else:
            return
        self.frequencies.count(self.stops.tour(row), 1)
        rows[place] = batch.exchange(index, rows[place])

    @virtual
    def disband(self, wanted: int) -> None:
        for place in range(self.size):
            self.frequencies.count(self.stops.tour(self.rows[place]), -1)
        self.size = self.barren = self.turn = 0
        self.wanted = wanted
        self.era = self.era + 1
