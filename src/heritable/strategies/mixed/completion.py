"""The discrete parts of the candidates that the search for numbers proposes."""

import numpy as np

from heritable.native import Ints, Struct, compiled
from heritable.operators.stage import Rate, evolved
from heritable.pool import Pool, copy_words
from heritable.rng import Rng
from heritable.spaces import Reals, Space
from heritable.strategies.discrete.moves import Moves
from heritable.strategies.mixed.parts import PartMoves
from heritable.strategies.numeric.genes import is_ordered
from heritable.strategies.numeric.searcher import Searcher

_MOST_GENES = 6  # of a part that is small enough for a population to explore
_RESETS, _RATE_STEP = 0.3, 0.4  # small parts that a founder's child draws afresh, on average
_RIVALS = 2
_MIXING = 0.5  # the chance that a part comes from another member than the parent
_TICKETS = 8


class Completion(Struct):
    """The best numbers often depend on a choice, so populations carry choices of their own.

    A child takes each small part from a good member, or draws it afresh at that part's rate, which
    is a gene. Larger parts are beyond a population this small, and stay as the champion has them.
    """

    pool: Pool
    rng: Rng
    spaces: list[Space]  # the parts that are not numbers
    offsets: Ints
    kicks: list[Moves]  # each part's, once for each of its neighbours up to _TICKETS
    columns: Ints  # of each part's rate, or 0 for a large part
    first_rate: float
    rate_step: float

    def __init__(self, pool: Pool, rng: Rng, moves: PartMoves, evolving: bool) -> None:
        places = [i for i, part in enumerate(pool.space.parts) if not isinstance(part.space, Reals)]
        parts = [part for part in pool.space.parts if not is_ordered(part.space)]
        self.kicks = [moves.parts[i] for i in places for _ in range(min(moves.sizes[i], _TICKETS))]
        small = [part.space.length <= _MOST_GENES for part in parts]
        self.pool, self.rng, self.spaces = pool, rng, [part.space for part in parts]
        self.offsets = np.array([part.offset for part in parts], np.int64)
        self.columns = np.array([pool.claim_columns(1) if one else 0 for one in small], np.int64)
        self.first_rate, self.rate_step = _RESETS / max(sum(small), 1), _RATE_STEP * evolving
        self.rates = {
            f"{part.name}.reset_rate": Rate(0, column)
            for part, column in zip(parts, self.columns.tolist(), strict=True)
            if column
        }

    @compiled
    def reset(self, row: int) -> None:
        for column in self.columns:
            if column:
                self.pool.floats(row)[column] = self.first_rate

    @compiled
    def copy(self, source: int, row: int) -> None:
        for i in range(len(self.spaces)):
            self._copy_part(i, source, row)

    @compiled
    def scatter(self, row: int) -> None:
        """Draw the small parts at random."""
        for i in range(len(self.spaces)):
            if self.columns[i]:
                self._draw_part(i, row)

    @compiled
    def kick(self, row: int) -> None:
        """Make one small change to one part that a descent cannot move."""
        if len(self.kicks):
            self.kicks[self.rng.below(len(self.kicks))].mutate(row, 0)

    @compiled
    def breed(self, population: Searcher, row: int) -> None:
        rng, pool, first = self.rng, self.pool, self.first_rate
        parent = self._select(population)
        for i in range(len(self.spaces)):
            column = self.columns[i]
            if column:
                donor = self._select(population) if rng.uniform() < _MIXING else parent
                inherited = pool.floats(donor)[column]
                rate = evolved(inherited, self.rate_step, first / 4, 2 * first, rng)
                pool.floats(row)[column] = rate
                if rng.uniform() < rate:
                    self._draw_part(i, row)
                else:
                    self._copy_part(i, donor, row)

    @compiled
    def differs(self, row: int, other: int) -> bool:
        words = self.pool.words
        for i in range(len(self.spaces)):
            for column in range(self.offsets[i], self.offsets[i] + self.spaces[i].width):
                if words[row, column] != words[other, column]:
                    return True
        return False

    @compiled
    def _select(self, population: Searcher) -> int:
        winner = population.rows[self.rng.below(population.size)]
        for _ in range(_RIVALS):
            rival = population.rows[self.rng.below(population.size)]
            winner = rival if self.pool.better(rival, winner) else winner
        return winner

    @compiled
    def _copy_part(self, i: int, source: int, row: int) -> None:
        pool, offset, width = self.pool, self.offsets[i], self.spaces[i].width
        copy_words(pool.columns(source, offset, width), pool.columns(row, offset, width))

    @compiled
    def _draw_part(self, i: int, row: int) -> None:
        space = self.spaces[i]
        space.sample(self.pool.columns(row, self.offsets[i], space.width), self.rng)
