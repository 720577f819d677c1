"""Operators for subsets, which keep the size within its bounds."""

import numpy as np
from numba import uint64

from heritable.native import Words, compiled
from heritable.native.machine import count_ones
from heritable.operators.stage import Block
from heritable.operators.variation import Crossover, Mutation
from heritable.rates import RateSetting
from heritable.spaces.base import Space
from heritable.spaces.bits import flip_bit
from heritable.spaces.subset import Subset

__all__ = ["Deal", "Exchange"]

_ADD, _DROP, _BOTH = range(3)


class Exchange(Mutation):
    """With probability `rate`, add an item, drop one, or do both, each equally often.

    Where one alone would break the bounds, it does both. With a rate per item, the lower applies.
    """

    space: Subset

    def suits(self, space: Space) -> bool:
        return isinstance(space, Subset)

    @compiled(inline=True)
    def mutate(self, genome: Words, block: Block) -> None:
        space, rng = self.space, block.rng
        count = space.count(genome)
        kind = rng.below(3)
        if count == (space.most if kind == _ADD else space.least):
            kind = _BOTH
        if count in (0, space.length):  # there is nothing to exchange with
            if space.least == space.most:
                return
            kind = _DROP if count else _ADD
        one = space.pick(genome, kind != _ADD, count, rng)
        other = space.pick(genome, False, count, rng) if kind == _BOTH else one
        if self.accepts(one, other, rng):
            flip_bit(genome, one)
            if kind == _BOTH:
                flip_bit(genome, other)


class Deal(Crossover):
    """Both children get the items that the parents share, and the rest are dealt out at random.

    Each child's size lies between its parents' sizes.
    """

    space: Subset

    def __init__(self, rate: RateSetting | None = None) -> None:
        super().__init__(rate)
        if isinstance(self.rate, np.ndarray):
            raise TypeError("Deal takes one rate, not a rate per item")

    def suits(self, space: Space) -> bool:
        return isinstance(space, Subset)

    @compiled(inline=True)
    def cross(self, a: Words, b: Words, c: Words, d: Words, block: Block) -> bool:
        only_a = only_b = 0
        for i in range(len(a)):
            only_a += count_ones(a[i] & ~b[i])
            only_b += count_ones(b[i] & ~a[i])
        left = only_a + only_b
        owed = min(only_a, only_b) + block.rng.below(abs(only_a - only_b) + 1)  # to the first child
        for i in range(len(a)):
            shared = a[i] & b[i]
            disputed = a[i] ^ b[i]
            won = uint64(0)
            rest = disputed
            while rest:
                later = rest & (rest - uint64(1))
                if block.rng.below(left) < owed:
                    won = won | (rest ^ later)
                    owed = owed - 1
                rest = later
                left = left - 1
            c[i] = shared | won
            d[i] = shared | (disputed ^ won)
        return True
