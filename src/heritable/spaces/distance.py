"""How far apart two points are, from 0 for clones to at most 1."""

import numpy as np
from numba import uint64

from heritable.native import FloatRows, Floats, Int32s, Struct, Words, compiled, virtual
from heritable.native.machine import address_of, count_ones, view
from heritable.spaces import Arrangement, Box, Permutation, Shares, Space, Tree
from heritable.spaces.gates import Gates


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
        x = view(a, 0, self.length, np.float64)
        y = view(b, 0, self.length, np.float64)
        total, scale = 0.0, self.scale
        for i in range(len(x)):
            total += min(abs(x[i] - y[i]) * scale[i], 1.0)
        return total / self.length


class _BrokenNeighbours(_Measure):
    """The share of neighbours in one order, read as a ring, that are apart in the other."""

    following: Int32s

    @compiled
    def between(self, a: Words, b: Words) -> float:
        x = view(a, 0, self.length, np.int32)
        y = view(b, 0, self.length, np.int32)
        following = self.following
        broken = 0
        one = x[-1]
        for two in x:
            following[uint64(one)] = two
            one = two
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
        x = view(a, 0, self.length, np.uint32)
        y = view(b, 0, self.length, np.uint32)
        labels, differing = self.labels, 0
        for i in range(len(x)):
            differing += labels[x[i]] != labels[y[i]]
        return differing / self.length


class _MovedWeight(_Measure):
    """The share of the total that must be moved to turn one set of weights into the other."""

    space: Shares
    weights: FloatRows

    transient = ("weights",)

    @compiled
    def between(self, a: Words, b: Words) -> float:
        x = self.weights[0]
        y = self.weights[1]
        low = self.space.low
        self.space.unpack(a, address_of(x))
        self.space.unpack(b, address_of(y))
        moved = movable = 0.0
        for i in range(len(x)):
            moved = moved + abs(x[i] - y[i])
            movable = movable + (x[i] - low[i]) + (y[i] - low[i])
        return moved and moved / movable


class _UnsharedNodes(_Measure):
    """The share of two trees' nodes that do not match when one is laid over the other."""

    space: Tree

    @compiled
    def between(self, a: Words, b: Words) -> float:
        space, i, j, shared = self.space, 0, 0, 0
        while i < space.size(a):
            one, other = space.symbols(a)[i], space.symbols(b)[j]
            shared += space.node_key(a, i) == space.node_key(b, j)
            if space.arities[one] == space.arities[other]:
                i = i + 1
                j = j + 1
            else:
                i = space.end(a, i)
                j = space.end(b, j)
        return 1 - 2 * shared / (space.size(a) + space.size(b))


def _measure(space: Space, offset: int) -> _Measure:
    measure: _Measure = _DifferingBits()
    if isinstance(space, Arrangement) and space.labels[-1] < space.length - 1:
        measure = differing = _DifferingItems()
        differing.labels = space.labels
    elif isinstance(space, Permutation):
        measure = neighbours = _BrokenNeighbours()
        neighbours.following = np.zeros(space.length, np.int32)
    elif isinstance(space, Shares):
        measure = moved = _MovedWeight()
        moved.space = space
        moved.weights = np.zeros((2, space.length))
    elif isinstance(space, Tree):
        measure = unshared = _UnsharedNodes()
        unshared.space = space
    elif isinstance(space, Box):
        measure = shares = _ShareOfRange()
        ranges = space.high - space.low if space.ordered else np.ones(space.length)
        shares.scale = 1 / np.maximum(ranges, 1e-300)
    measure.offset = offset
    measure.width = space.width
    measure.length = space.length
    return measure


class Distance(Struct):
    gates: Gates
    measures: list[_Measure]

    def __init__(self, space: Space) -> None:
        self.gates = Gates(space)
        self.measures = [_measure(leaf.space, leaf.offset) for leaf in space.variables]

    @compiled
    def between(self, a: Words, b: Words) -> float:
        """The mean over the variables that either genome has. One that the other lacks counts 1."""
        total, count = 0.0, 0
        for measure in self.measures:
            start = measure.offset
            stop = measure.offset + measure.width
            in_a = self.gates.is_active(a, start)
            in_b = self.gates.is_active(b, start)
            total += measure.between(a[start:stop], b[start:stop]) if in_a & in_b else in_a ^ in_b
            count += in_a | in_b
        return total / count
