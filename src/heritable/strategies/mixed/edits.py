"""Moves on lists."""

from typing import cast

from heritable.native import Words, compiled
from heritable.pool import Pool
from heritable.rng import Rng
from heritable.spaces.base import Part
from heritable.spaces.lists import List
from heritable.strategies.discrete.moves import COMPOUND, Moves

_SHARES = {"change": 0.5, "insertion": 0.2, "deletion": 0.2, "move": 0.1}
_CHANGE, _INSERTION, _DELETION, _MOVE = range(4)
_EVENLY = 0.3


class Edits(Moves):
    """Changes, inserts, deletes or moves one item."""

    space: List
    item_moves: Moves  # they work on the first slot, so an item goes there to be changed

    def __init__(self, pool: Pool, rng: Rng, part: Part, item_moves: Moves) -> None:
        super().__init__(pool, rng, list(_SHARES), _SHARES, 1, part)
        self.space = cast(List, part.space)
        self.item_moves = item_moves

    @compiled
    def mutate(self, row: int, idle: int) -> int:
        space = self.space
        rng = self.rng
        genome = self.genome(row)
        count = space.count(genome)
        kind = self.choose_kind(row, _EVENLY)
        slot = rng.below(count)
        if count == 0 or (kind == _INSERTION and count < space.most):
            space.insert(genome, rng)
        elif kind == _DELETION and count > space.least:
            space.delete(genome, rng)
        elif kind == _MOVE and count > 1:
            space.move(genome, slot, rng.other_than(slot, count))
        else:
            space.swap(genome, 0, slot)
            self.item_moves.mutate(row, idle // count)
            space.swap(genome, 0, slot)
        return COMPOUND

    @compiled
    def apply(self, genome: Words, move: int) -> None:
        """An edit shifts the items after it, so none is made again."""

    @compiled
    def reset(self, row: int) -> None:
        self.item_moves.reset(row)
