"""A small GA from fresh strings, which sees a trend through ruggedness that stops a lineage."""

from heritable.native import Ints, compiled
from heritable.pool import Pool
from heritable.rng import Rng
from heritable.spaces.bits import flip_bit
from heritable.strategies.discrete.phase import Phase

_MOST_DOUBLINGS = 2
_MOST_FLIPS = 8


class Crossing(Phase):
    """Steady state, with binary tournaments and uniform crossover; a child replaces the worst.

    Only a child that has been seen before is mutated. Later turns have a larger population.
    """

    rows: Ints  # best first
    size: int
    first_size: int
    count: int
    champion: int
    patience: int

    def __init__(self, pool: Pool, rng: Rng, size: int, patience: int) -> None:
        super().__init__(pool, rng)
        self.crosses = True
        self.rows = pool.claim_rows(size << _MOST_DOUBLINGS)
        self.first_size, self.patience = size, patience

    @compiled
    def begin(self, champion: int, lap: int, budget_left: int) -> None:
        self.size, self.count = self.first_size << min(lap, _MOST_DOUBLINGS), 0
        self.champion, self.left = champion, self.patience + self.size

    @compiled
    def breed(self, row: int) -> bool:
        pool, rng, size = self.pool, self.rng, self.size
        pool.copy(self.champion, row)  # for its rate genes, which the history averages
        child = pool.genome(row)
        if self.count < size:
            pool.space.sample(child, rng)
            return True
        mother = pool.genome(self.rows[min(rng.below(size), rng.below(size))])
        father = pool.genome(self.rows[min(rng.below(size), rng.below(size))])
        for i in range(len(child)):
            child[i] = mother[i] ^ ((mother[i] ^ father[i]) & rng.word())
        for _ in range(_MOST_FLIPS):
            if not self.seen.holds(row):
                break
            flip_bit(child, rng.below(pool.space.length))
        return True

    @compiled
    def receive(self, row: int, slot: int) -> None:
        pool, rows = self.pool, self.rows
        if self.count < self.size:
            self.count += 1
        elif pool.better(rows[self.count - 1], row):
            return
        place = self.count - 1
        vacated = rows[place]
        while place and not pool.better(rows[place - 1], row):
            rows[place] = rows[place - 1]
            place -= 1
        rows[place] = vacated
        pool.copy(row, vacated)
        if place == 0 and pool.better(row, rows[1]):
            self.left = max(self.left, self.patience)

    @compiled
    def members(self, rows: Ints) -> int:
        for i in range(self.count):
            rows[i] = self.rows[i]
        return self.count
