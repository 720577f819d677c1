"""Operators for orders. Each picks two positions; with a rate per position, the lower applies."""

import numpy as np
from numba import uint64

from heritable.native import Int32s, Words, compiled
from heritable.native.machine import view
from heritable.operators.stage import Block
from heritable.operators.variation import NOT_CROSSED, Crossover, Mutation
from heritable.rng import Rng
from heritable.spaces.base import Space
from heritable.spaces.permutation import Permutation

__all__ = ["Inversion", "Order", "Swap"]


@compiled(inline=True)
def two_positions(length: int, rng: Rng) -> tuple[int, int]:
    """Different positions (if there are two), the lower first."""
    one = rng.below(length)
    two = rng.other_than(one, length) if length > 1 else one
    return min(one, two), max(one, two)


@compiled(inline=True)
def reverse(order: Int32s, start: int, stop: int) -> None:
    """Reverse `order[start:stop]`: 134520 from 2 to 5 becomes 132540."""
    for i in range((stop - start) >> 1):
        left, right = uint64(start + i), uint64(stop - 1 - i)
        order[left], order[right] = order[right], order[left]


class Swap(Mutation):
    """With probability `rate`, exchange the items at two positions."""

    space: Permutation

    def suits(self, space: Space) -> bool:
        return isinstance(space, Permutation)

    @compiled(inline=True)
    def mutate(self, genome: Words, block: Block) -> None:
        order = self.space.order(genome)
        first, last = two_positions(len(order), block.rng)
        if self.accepts(first, last, block.rng):
            order[first], order[last] = order[last], order[first]


class Inversion(Swap):
    """With probability `rate`, reverse a slice of two or more items."""

    @compiled(inline=True)
    def mutate(self, genome: Words, block: Block) -> None:
        first, last = two_positions(self.space.length, block.rng)
        if self.accepts(first, last, block.rng):
            reverse(self.space.order(genome), first, last + 1)


class Order(Crossover):
    """Order crossover (Davis, 1985).

    A child keeps a slice of one parent in place. The other items follow it, wrapping around, in
    the order that the other parent has them from the slice's end on.
    """

    space: Permutation

    def suits(self, space: Space) -> bool:
        return isinstance(space, Permutation)

    @compiled(inline=True)
    def cross(self, a: Words, b: Words, c: Words, d: Words, block: Block) -> bool:
        space = self.space
        first, last = two_positions(space.length, block.rng)
        if not self.accepts(first, last, block.rng):
            block.cut = NOT_CROSSED
            return False
        _keep_slice(space.order(a), space.order(b), space.order(c), first, last + 1, block.marks)
        _keep_slice(space.order(b), space.order(a), space.order(d), first, last + 1, block.marks)
        return True


@compiled
def _keep_slice(
    kept: Int32s, other: Int32s, child: Int32s, start: int, stop: int, scratch: Int32s
) -> None:
    n = len(child)
    is_free, rest = view(scratch, 0, n, np.uint8), view(scratch, n, n + 1, np.int32)
    for i in range(n):
        is_free[i] = 1
    for i in range(uint64(start), uint64(stop)):
        is_free[np.uint32(kept[i])] = 0
    count = uint64(0)
    for begin, end in ((stop, n), (0, stop)):
        for i in range(uint64(begin), uint64(end)):  # always write, then advance: no branch
            rest[count] = item = other[i]
            count += is_free[np.uint32(item)]
    for i in range(uint64(start), uint64(stop)):
        child[i] = kept[i]
    for i in range(n - stop):
        child[uint64(stop + i)] = rest[i]
    for i in range(start):
        child[i] = rest[uint64(n - stop + i)]
