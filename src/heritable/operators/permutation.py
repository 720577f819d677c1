"""Operators for orders. With a rate per position, the lower of two positions' rates applies."""

import numpy as np
from numba import uint64

from heritable.native import Int32s, Words, compiled
from heritable.native.machine import view
from heritable.operators.stage import Block
from heritable.operators.variation import NOT_CROSSED, Crossover, Mutation, one_rate
from heritable.pool import copy_words
from heritable.rates import RateSetting
from heritable.rng import Rng
from heritable.spaces.base import Space
from heritable.spaces.permutation import Permutation

__all__ = ["Cycle", "Inversion", "Order", "PartiallyMatched", "Swap"]


@compiled(inline=True)
def two_positions(length: int, rng: Rng) -> tuple[int, int]:
    """Different positions (if there are two), the lower first."""
    one = rng.below(length)
    two = rng.other_than(one, length) if length > 1 else one
    return min(one, two), max(one, two)


@compiled(inline=True)
def reverse(order: Int32s, start: int, stop: int) -> None:
    """Reverse `order[start:stop]`: 134520 from 2 to 5 becomes 132540."""
    half = (stop - start) >> 1
    # As separate views, the halves can be seen not to overlap, and are swapped many at a time.
    left = view(order, start, half, np.int32)
    right = view(order, stop - half, half, np.int32)
    for i in range(half):
        mirror = uint64(half - 1 - i)
        left[i], right[mirror] = right[mirror], left[i]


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
        self._fill(space.order(a), space.order(b), space.order(c), first, last + 1, block.marks)
        self._fill(space.order(b), space.order(a), space.order(d), first, last + 1, block.marks)
        return True

    @compiled(inline=True)
    def _fill(
        self, kept: Int32s, other: Int32s, child: Int32s, start: int, stop: int, scratch: Int32s
    ) -> None:
        _keep_slice(kept, other, child, start, stop, scratch)


class PartiallyMatched(Order):
    """Partially matched crossover, or PMX (Goldberg and Lingle, 1985).

    A child keeps a slice of one parent in place, and elsewhere has the other parent's items. Each
    item that the slice displaces goes to where the other parent had the item that displaced it.
    """

    @compiled
    def _fill(
        self, kept: Int32s, other: Int32s, child: Int32s, start: int, stop: int, scratch: Int32s
    ) -> None:
        places = scratch
        for i in range(len(child)):
            child[i] = other[i]
            places[other[i]] = i
        for i in range(start, stop):
            vacated, displaced = places[kept[i]], child[i]
            child[vacated] = displaced
            places[displaced] = vacated
            child[i] = kept[i]


class Cycle(Crossover):
    """Cycle crossover (Oliver, Smith and Holland, 1987): every item keeps a parent's position.

    The positions fall into cycles, each of which holds the same items in both parents. From the
    left, the children take the cycles from one parent and the other in turn.
    """

    space: Permutation

    def __init__(self, rate: RateSetting | None = None) -> None:
        super().__init__(one_rate("the rate of Cycle", rate))

    def suits(self, space: Space) -> bool:
        return isinstance(space, Permutation)

    @compiled(inline=True)
    def cross(self, a: Words, b: Words, c: Words, d: Words, block: Block) -> bool:
        space, places, exchanges = self.space, block.marks, False
        x = space.order(a)
        y = space.order(b)
        u = space.order(c)
        v = space.order(d)
        copy_words(a, c)
        copy_words(b, d)
        for i in range(len(x)):
            places[x[i]] = i
        for first in range(len(x)):
            i = places[x[first]]  # -1 once the position's cycle has been dealt
            exchanges, is_exchanged = exchanges ^ (i >= 0), exchanges
            while i >= 0:
                if is_exchanged:
                    u[i] = y[i]
                    v[i] = x[i]
                places[x[i]] = -1
                i = places[y[i]]
        return True


@compiled
def _keep_slice(
    kept: Int32s, other: Int32s, child: Int32s, start: int, stop: int, scratch: Int32s
) -> None:
    n = len(child)
    is_free = view(scratch, 0, n, np.uint8)
    rest = view(scratch, n, n + 1, np.int32)
    for i in range(n):
        is_free[i] = 1
    for i in range(uint64(start), uint64(stop)):
        is_free[np.uint32(kept[i])] = 0
    count = uint64(0)
    for begin, end in ((stop, n), (0, stop)):
        fours = end - ((end - begin) & 3)
        # Always write, then advance, so nothing branches. Four are read before any is written, as a
        # read may have to wait until the place of every earlier write is known.
        for i in range(begin, fours, 4):
            four = view(other, i, 4, np.uint32)
            w = four[0]
            x = four[1]
            y = four[2]
            z = four[3]
            for item, free in ((w, is_free[w]), (x, is_free[x]), (y, is_free[y]), (z, is_free[z])):
                rest[count] = item
                count = count + free
        for i in range(uint64(fours), uint64(end)):
            rest[count] = other[i]
            count = count + is_free[np.uint32(other[i])]
    for i in range(uint64(start), uint64(stop)):
        child[i] = kept[i]
    for i in range(n - stop):
        child[uint64(stop + i)] = rest[i]
    for i in range(start):
        child[i] = rest[uint64(n - stop + i)]
