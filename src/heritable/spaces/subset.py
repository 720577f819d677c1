"""Sets of a fixed or bounded number of items, stored as bit strings."""

import math
from typing import Any

import numpy as np
from numba import uint64
from numpy.typing import NDArray

from heritable.checks import whole
from heritable.native import Ints, Words, compiled
from heritable.native.machine import count_ones, trailing_zeros
from heritable.rng import Rng
from heritable.spaces.base import INSIDE, INVALID, Measure, Space
from heritable.spaces.bits import ALL_ONES, Bits, flip_bit, get_bit
from heritable.spaces.bounds import read_range


class Subset(Space):
    """Sets of `size` items out of `n`, where `size` is a number or a pair (least, most).

    The fitness receives a bool array of length `n`, true for the items in the set.
    """

    # It holds a `Bits` without being one, so whatever flips bits freely refuses it.
    bits: Bits
    least: int
    most: int

    def __init__(self, n: int, size: int | tuple[int, int]) -> None:
        self.bits = bits = Bits(whole("n", n, 1))
        self.least, self.most = read_range("size", size, bits.length)
        self._lay_out(bits.length, 1, bits.dtype)

    def __repr__(self) -> str:
        size = self.least if self.least == self.most else (self.least, self.most)
        return f"Subset({self.length}, size={size})"

    @property
    def point_count(self) -> float:
        n = self.length
        sizes = range(self.least, self.most + 1)
        commonest = min(max(n // 2, self.least), self.most)
        if min(commonest, n - commonest) > 32:  # that size alone has over 2**53 sets
            return math.inf
        return float(sum(math.comb(n, size) for size in sizes))

    @property
    def neighbour_count(self) -> int:
        n = self.length
        return max(min(self.most, n - self.least, n // 2) * n // 2, n)

    def new_measure(self) -> Measure:
        return self.bits.new_measure()

    def describe(self, point: Any) -> tuple[Any, str]:
        chosen = np.flatnonzero(point)
        return chosen, f"{len(chosen):,} of the items 0 to {self.length - 1}"

    @compiled
    def count(self, genome: Words) -> int:
        total = 0
        for i in range(self.width):
            total += count_ones(genome[i])
        return total

    @compiled
    def pick(self, genome: Words, inside: bool, count: int, rng: Rng) -> int:
        """A random item inside, or else outside, a set of `count`. There must be one."""
        for _ in range(self.width):  # guessing is quicker than counting unless such items are rare
            item = rng.below(self.length)
            if (get_bit(genome, item) != 0) == inside:
                return item
        rank = rng.below(count if inside else self.length - count)
        i = 0
        other_side = uint64(0) if inside else ALL_ONES
        while rank >= count_ones(genome[i] ^ other_side):
            rank = rank - count_ones(genome[i] ^ other_side)
            i = i + 1
        word = genome[i] ^ other_side
        for _ in range(rank):
            word &= word - uint64(1)
        return 64 * i + trailing_zeros(word)

    @compiled
    def sample(self, genome: Words, rng: Rng) -> None:
        """Every size is as likely as any other, though some have far more sets."""
        n = self.length
        size = self.least + rng.below(self.most - self.least + 1)
        for i in range(self.width):
            genome[i] = 0
        for last in range(n - size, n):  # Floyd's method
            item = rng.below(last + 1)
            flip_bit(genome, last if get_bit(genome, item) else item)

    @compiled
    def unpack(self, genome: Words, flat: int) -> None:
        self.bits.unpack(genome, flat)

    @compiled
    def pack(self, flat: int, genome: Words) -> int:
        self.bits.pack(flat, genome)
        return INSIDE if self.least <= self.count(genome) <= self.most else INVALID

    def adopt(self, flats: NDArray[Any], old: Space, rng: np.random.Generator) -> NDArray[Any]:
        """Items that are gone drop out, and random ones join or leave to meet the bounds."""
        adopted = np.zeros(len(flats), self.dtype)
        adopted[:, : old.length] = flats[:, : self.length]
        for mask in adopted:
            missing = np.clip(mask.sum(), self.least, self.most) - mask.sum()
            candidates = np.flatnonzero(mask == (missing < 0))
            mask[rng.choice(candidates, abs(missing), replace=False)] = missing > 0
        return adopted

    def select(self, flats: NDArray[Any], indices: Ints) -> tuple[NDArray[Any], Space]:
        return flats[:, indices], Bits(len(indices))
