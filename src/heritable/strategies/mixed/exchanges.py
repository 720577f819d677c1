"""Moves on subsets."""

import math
from typing import cast

from heritable.native import Words, compiled
from heritable.pool import Pool
from heritable.rng import Rng
from heritable.spaces.base import Part
from heritable.spaces.bits import flip_bit
from heritable.spaces.subset import Subset
from heritable.strategies.discrete.moves import COMPOUND, Moves

_KINDS = ("exchange", "resize", "leap")
_EXCHANGE, _RESIZE, _LEAP = range(3)
_LONGEST_LEAP = 128  # A limit keeps the time of a move from growing with the set.
_EVENLY = 0.3
_MOST_RIVALS = 12
_FADING = 0.97  # A remembered loss shrinks whenever its item is drawn, so every item gets a turn.


class Exchanges(Moves):
    """Exchanges an item of the set for one outside it, adds or drops one, or leaps by several.

    A move is numbered by its two items, or by its one item twice. Each item remembers how much
    worse its last move made the point. Of a few random items, the one that lost least, or has not
    been tried, is moved.
    """

    space: Subset
    rivals: int

    def __init__(self, pool: Pool, rng: Rng, part: Part, memory: bool) -> None:
        self.space = space = cast(Subset, part.space)
        kinds = _KINDS if space.least < space.most else _KINDS[:1]
        super().__init__(pool, rng, _KINDS, dict.fromkeys(kinds, 1.0), space.length, part)
        self.rivals = _MOST_RIVALS if memory else 1

    @compiled
    def mutate(self, row: int, idle: int) -> int:
        space = self.space
        genome = self.genome(row)
        n = self.length
        count = space.count(genome)
        inside = self.rng.below(2) == 0
        kind = self.choose_kind(row, _EVENLY)
        resizes = kind != _EXCHANGE or count in (0, n)
        if resizes and count == (space.least if inside else space.most):
            inside = not inside
        if resizes and space.least == space.most:  # the only set is empty or full
            return COMPOUND
        if kind == _LEAP:
            self._leap(genome, inside, count)
            return COMPOUND
        self.slot = other = one = self._promising(genome, inside, count)
        if not resizes:
            other = self._promising(genome, not inside, count)
            flip_bit(genome, other)
        flip_bit(genome, one)
        return one * n + other

    @compiled
    def _leap(self, genome: Words, inside: bool, count: int) -> None:
        """Drop, or else add, several items. Their number is log-uniform."""
        space = self.space
        room = min(count - space.least if inside else space.most - count, _LONGEST_LEAP)
        for _ in range(min(1 + int(room ** self.rng.uniform()), room)):
            flip_bit(genome, space.pick(genome, inside, count, self.rng))
            count += -1 if inside else 1

    @compiled
    def _promising(self, genome: Words, inside: bool, count: int) -> int:
        losses, chosen, least = self.losses, 0, math.inf
        for i in range(1 + self.rng.below(self.rivals)):
            item = self.space.pick(genome, inside, count, self.rng)
            if losses[item] < least or i == 0:
                chosen, least = item, losses[item]
            losses[item] *= _FADING
        return chosen

    @compiled
    def apply(self, genome: Words, move: int) -> None:
        """On another set than it was made for, a move may break the bounds; then it is undone."""
        space = self.space
        one, other = divmod(move, self.length)
        for _ in range(2):
            flip_bit(genome, one)
            if other != one:
                flip_bit(genome, other)
            if space.least <= space.count(genome) <= space.most:
                return
