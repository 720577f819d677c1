"""How far apart a population's members are, from 0 for clones to at most 1."""

import numpy as np
from numba import uint64

from heritable.native import Floats, Int32s, Ints, Struct, Words, compiled, virtual
from heritable.native.machine import count_ones, view
from heritable.pool import Pool
from heritable.spaces import Arrangement, Box, Permutation, Space

_MOST_PAIRS, _MEMBERS_PER_PAIR = 32, 25  # a sample, so that it costs little beside breeding


class _Measure(Struct):
    """The distance between two genomes of one part."""

    offset: int
    width: int
    length: int

    @virtual
    def between(self, a: Words, b: Words) -> float:
        raise NotImplementedError


class _DifferingBits(_Measure):
    @compiled
    def between(self, a: Words, b: Words) -> float:
        differing = 0
        for i in range(len(a)):
            differing += count_ones(a[i] ^ b[i])
        return differing / self.length


class _ShareOfRange(_Measure):
    scale: Floats

    @compiled(reorder=True)
    def between(self, a: Words, b: Words) -> float:
        x, y = view(a, 0, self.length, np.float64), view(b, 0, self.length, np.float64)
        total, scale = 0.0, self.scale
        for i in range(len(x)):
            total += min(abs(x[i] - y[i]) * scale[i], 1.0)
        return total / self.length


class _BrokenNeighbours(_Measure):
    """The share of neighbours in one order, read as a ring, that are apart in the other."""

    following: Int32s

    @compiled
    def between(self, a: Words, b: Words) -> float:
        x, y = view(a, 0, self.length, np.int32), view(b, 0, self.length, np.int32)
        following, broken, one = self.following, 0, x[-1]
        for two in x:
            following[uint64(one)], one = two, two
        one = y[-1]
        for two in y:
            broken += (following[uint64(one)] != two) & (following[uint64(two)] != one)
            one = two
        return broken / self.length


class _DifferingItems(_Measure):
    """The share of places where two orders of repeating items differ."""

    labels: Int32s

    transient = ("labels",)

    @compiled
    def between(self, a: Words, b: Words) -> float:
        x, y = view(a, 0, self.length, np.uint32), view(b, 0, self.length, np.uint32)
        labels, differing = self.labels, 0
        for i in range(len(x)):
            differing += labels[x[i]] != labels[y[i]]
        return differing / self.length


def _measure(space: Space, offset: int) -> _Measure:
    measure: _Measure = _DifferingBits()
    if isinstance(space, Arrangement) and space.labels[-1] < space.length - 1:
        measure = differing = _DifferingItems()
        differing.labels = space.labels
    elif isinstance(space, Permutation):
        measure = neighbours = _BrokenNeighbours()
        neighbours.following = np.zeros(space.length, np.int32)
    elif isinstance(space, Box):
        measure = shares = _ShareOfRange()
        ranges = space.high - space.low if space.ordered else np.ones(space.length)
        shares.scale = 1 / np.maximum(ranges, 1e-300)
    measure.offset, measure.width, measure.length = offset, space.width, space.length
    return measure


class Diversity(Struct):
    pool: Pool
    measures: list[_Measure]

    def __init__(self, pool: Pool) -> None:
        self.pool = pool
        self.measures = [_measure(part.space, part.offset) for part in pool.space.parts]

    @compiled
    def of(self, members: Ints, size: int) -> float:
        """The mean over the parts, and over pairs spread evenly through the population."""
        half, total = size // 2, 0.0
        pairs = min(half, _MOST_PAIRS, 2 + size // _MEMBERS_PER_PAIR)
        for measure in self.measures:
            for pair in range(pairs):
                one = pair * half // pairs
                a = self.pool.columns(members[one], measure.offset, measure.width)
                b = self.pool.columns(members[one + half], measure.offset, measure.width)
                total += measure.between(a, b)
        return total / max(pairs * len(self.measures), 1)
