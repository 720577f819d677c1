"""Moves on numbers, and on weights that sum to a total."""

import math
from typing import cast

from heritable.native import Words, compiled
from heritable.pool import Pool
from heritable.rng import Rng
from heritable.spaces.base import Part
from heritable.spaces.box import Box
from heritable.spaces.shares import Shares
from heritable.strategies.discrete.moves import COMPOUND, Moves

_SIGMA = 0.2  # of a variable's range; finer steps are left to the numeric search
_TRANSFER = 0.4  # of an even share
_REDRAWS = 0.15  # This share of moves draws the number afresh.


class Nudges(Moves):
    """Moves one number by a Gaussian step, or now and then draws it afresh."""

    space: Box

    def __init__(self, pool: Pool, rng: Rng, part: Part) -> None:
        super().__init__(pool, rng, ["nudge"], {"nudge": 1.0}, 1, part)
        self.space = cast(Box, part.space)

    @compiled
    def mutate(self, row: int, idle: int) -> int:
        space, rng = self.space, self.rng
        genes = space.genes(self.genome(row))
        i = rng.below(self.length)
        if rng.uniform() < _REDRAWS:
            genes[i] = space.draw(i, rng)
            return COMPOUND
        step = _SIGMA * space.reach(i, genes[i]) * rng.normal()
        step = space.shortened(i, genes[i], step)
        if space.whole and abs(step) < 1:
            step = math.copysign(1, step)
        genes[i] = space.settle(i, genes[i] + step, rng)
        return COMPOUND

    @compiled
    def apply(self, genome: Words, move: int) -> None:
        """A step of random size cannot be replayed, so `mutate` numbers none."""


class Transfers(Nudges):
    """Moves an amount from one weight to another."""

    space: Shares

    @compiled
    def mutate(self, row: int, idle: int) -> int:
        self.space.transfer(self.genome(row), _TRANSFER, self.rng)
        return COMPOUND
