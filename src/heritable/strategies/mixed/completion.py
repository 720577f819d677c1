"""Fills in the discrete variables of the candidates that the numeric search proposes."""

import numpy as np

from heritable.native import Ints, Struct, compiled
from heritable.pool import Pool, copy_words
from heritable.rng import Rng
from heritable.spaces import List, Reals, Space
from heritable.spaces.gates import Gates
from heritable.strategies.discrete.moves import Moves
from heritable.strategies.mixed.parts import PartMoves
from heritable.strategies.numeric.genes import is_ordered
from heritable.strategies.numeric.population import PopulationSearcher

_MOST_GENES = 6  # A population explores a discrete variable only if it has no more genes than this.
_RESETS = 0.3  # A child draws this many small variables afresh, on average.
_RIVALS = 2  # A parent must beat this many others in its tournament.
_MIXING = 0.5  # With this chance, a variable comes from another member than the parent.
_MOST_WEIGHT = 8  # A part is kicked in proportion to its neighbours, counting at most so many.


class Completion(Struct):
    """The best numbers often depend on a choice, so populations carry choices of their own.

    A child takes each small discrete variable from a good member, or now and then draws it afresh.
    Large variables and those in a list are too much for so small a population to explore, and stay
    as they are in the best point.
    """

    pool: Pool
    rng: Rng
    gates: Gates
    spaces: list[Space]  # the discrete variables
    offsets: Ints
    kicks: list[Moves]  # each part's moves, repeated according to its weight
    small: Ints  # those of them that populations explore
    reset_rate: float

    def __init__(self, pool: Pool, rng: Rng, moves: PartMoves) -> None:
        self.pool = pool
        self.rng = rng
        self.gates = moves.gates
        parts = pool.space.parts
        reals = {part.offset for part in parts if isinstance(part.space, Reals)}
        self.kicks = [
            own
            for own, size in zip(moves.parts, moves.sizes, strict=True)
            for _ in range(0 if own.offset in reals else min(size, _MOST_WEIGHT))
        ]
        discrete = [leaf for leaf in pool.space.variables if not is_ordered(leaf.space)]
        unlisted = {part.offset for part in parts if not isinstance(part.space, List)}
        small = [leaf.space.length <= _MOST_GENES and leaf.offset in unlisted for leaf in discrete]
        self.spaces = [leaf.space for leaf in discrete]
        self.offsets = np.array([leaf.offset for leaf in discrete], np.int64)
        self.small = np.flatnonzero(small)
        self.reset_rate = _RESETS / max(sum(small), 1)

    @compiled
    def copy(self, source: int, row: int) -> None:
        for i in range(len(self.spaces)):
            self._copy_part(i, source, row)

    @compiled
    def scatter(self, row: int) -> None:
        """Draw the small variables at random."""
        for i in self.small:
            self._draw_part(i, row)

    @compiled
    def kick(self, row: int) -> None:
        """Make one small change to an active part that a gradient step cannot move."""
        while len(self.kicks):
            moves = self.kicks[self.rng.below(len(self.kicks))]
            if self.gates.is_active(self.pool.genome(row), moves.offset):
                moves.mutate(row, 0)
                return

    @compiled
    def breed(self, population: PopulationSearcher, row: int) -> None:
        rng = self.rng
        parent = self._select(population)
        for i in self.small:
            donor = self._select(population) if rng.uniform() < _MIXING else parent
            if rng.uniform() < self.reset_rate:
                self._draw_part(i, row)
            else:
                self._copy_part(i, donor, row)

    @compiled
    def differs(self, row: int, other: int) -> bool:
        """Whether two rows differ in a discrete variable that the fitness sees."""
        words = self.pool.words
        for i in range(len(self.spaces)):
            if not self.gates.is_active(self.pool.genome(row), self.offsets[i]):
                continue
            for column in range(self.offsets[i], self.offsets[i] + self.spaces[i].width):
                if words[row, column] != words[other, column]:
                    return True
        return False

    @compiled
    def _select(self, population: PopulationSearcher) -> int:
        winner = population.rows[self.rng.below(population.size)]
        for _ in range(_RIVALS):
            rival = population.rows[self.rng.below(population.size)]
            winner = rival if self.pool.better(rival, winner) else winner
        return winner

    @compiled
    def _copy_part(self, i: int, source: int, row: int) -> None:
        pool = self.pool
        offset = self.offsets[i]
        width = self.spaces[i].width
        copy_words(pool.columns(source, offset, width), pool.columns(row, offset, width))

    @compiled
    def _draw_part(self, i: int, row: int) -> None:
        space = self.spaces[i]
        space.sample(self.pool.columns(row, self.offsets[i], space.width), self.rng)
