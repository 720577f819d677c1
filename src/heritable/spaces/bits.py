"""Bit strings, packed 64 to a word with gene 0 in the lowest bit, and numbers coded in them."""

import math
from typing import Any

import numpy as np
from numba import uint64

from heritable.checks import whole
from heritable.native import Floats, Word, Words, compiled
from heritable.native.machine import array_at, count_ones, reverse_bits, spread_bits
from heritable.rng import Rng
from heritable.spaces.base import CLIPPED, INSIDE, INVALID, Intervals, Measure, Space
from heritable.spaces.bounds import Size, describe_bounds, describe_shape, read_bounds, read_shape
from heritable.words import counted

ALL_ONES = np.uint64(2**64 - 1)


@compiled(inline=True)
def get_bit(words: Words, index: int) -> Word:
    return (words[uint64(index >> 6)] >> uint64(index & 63)) & uint64(1)


@compiled(inline=True)
def flip_bit(words: Words, index: int) -> None:
    words[uint64(index >> 6)] ^= uint64(1) << uint64(index & 63)


@compiled(inline=True)
def _window(words: Words, start: int, count: int) -> Word:
    """`count` bits from `start` on in the low bits of a word; the higher bits are arbitrary."""
    first = uint64(start >> 6)
    last = uint64((start + count - 1) >> 6)
    shift = uint64(start & 63)
    return (words[first] >> shift) | (words[last] << (uint64(63) - shift) << uint64(1))


@compiled(inline=True)
def read_number(words: Words, start: int, count: int) -> Word:
    """The number that 1 to 64 bits spell, the first being the most significant."""
    return reverse_bits(_window(words, start, count)) >> uint64(64 - count)


@compiled(inline=True)
def interpolate(number: Word, bits: int, low: float, high: float) -> float:
    """Map the numbers of `bits` bits linearly onto [low, high], hitting both ends exactly."""
    share = number / (ALL_ONES >> uint64(64 - bits))
    return high if share == 1 else min(low + (high - low) * share, high)


def _power_of_two(exponent: int) -> float:
    return 2.0**exponent if exponent < 1024 else math.inf


class _DifferingBits(Measure):
    @compiled
    def between(self, a: Words, b: Words) -> float:
        differing = 0
        for i in range(len(a)):
            differing += count_ones(a[i] ^ b[i])
        return differing / self.length


class Bits(Space):
    """Strings of `n` bits, or arrays of the shape `n`. The fitness receives a bool array.

    `size` is another name for `n`.
    """

    def __init__(self, n: Size | None = None, *, size: Size | None = None) -> None:
        if n is not None and size is not None:
            raise TypeError("give n or size, not both")
        shape = read_shape("n", n) if size is None else read_shape("size", size)
        self._lay_out(math.prod(shape), 1, np.dtype((np.bool_, shape)))

    def __repr__(self) -> str:
        return f"Bits({describe_shape(self.dtype.shape)})"

    @property
    def point_count(self) -> float:
        return _power_of_two(self.length)

    @property
    def is_itemwise(self) -> bool:
        return True

    @property
    def neighbour_count(self) -> int:
        return self.length

    def new_measure(self) -> Measure:
        return _DifferingBits(self)

    def describe(self, point: Any) -> tuple[Any, str]:
        return point, counted(self.length, "bit")

    @compiled
    def sample(self, genome: Words, rng: Rng) -> None:
        for i in range(self.width):
            genome[i] = rng.word()
        genome[self.width - 1] &= ALL_ONES >> uint64(-self.length & 63)  # unused bits stay zero

    @compiled
    def unpack(self, genome: Words, flat: int) -> None:
        n = self.length
        if n < 64:
            flags = array_at(flat, n, np.uint8)
            for i in range(n):
                flags[i] = (genome[0] >> uint64(i)) & uint64(1)
            return
        for i in range(n >> 6):
            spread_bits(genome[i], flat + 64 * i)
        spread_bits(_window(genome, n - 64, 64), flat + n - 64)  # overlap rather than overrun

    @compiled
    def pack(self, flat: int, genome: Words) -> int:
        flags = array_at(flat, self.length, np.uint8)
        for i in range(self.width):
            word = uint64(0)
            for j in range(min(64, len(flags) - 64 * i)):
                word |= uint64(flags[uint64(64 * i + j)] != 0) << uint64(j)
            genome[i] = word
        return INSIDE


class BinaryCoded(Bits):
    """Real numbers coded in `bits` bits each, plainly or in Gray code.

    Operators work on the bits; the fitness receives the decoded float64 values.
    """

    low: Floats
    high: Floats
    bits: int
    gray: bool
    free_bits: Words  # those of the variables that are not fixed

    def __init__(
        self, low: Any, high: Any, bits: int, size: Size | None = None, gray: bool = False
    ) -> None:
        self.low, self.high, shape = read_bounds(low, high, size, "BinaryCoded")
        self.bits = whole("bits", bits, 1, 64)
        self.gray = bool(gray)
        self._lay_out(self.bits * len(self.low), 1, np.dtype((np.float64, shape)))
        free = np.packbits(np.repeat(self.low < self.high, self.bits), bitorder="little")
        self.free_bits = np.pad(free, (0, -len(free) % 8)).view(np.uint64)

    def __repr__(self) -> str:
        bounds = describe_bounds(self.low, self.high, self.dtype.shape)
        return f"BinaryCoded({bounds}, bits={self.bits}{', gray=True' * self.gray})"

    @property
    def bounds(self) -> tuple[Floats, ...]:
        return self.low, self.high

    @property
    def intervals(self) -> Intervals:
        return Intervals(self.low, self.high)

    @property
    def point_count(self) -> float:
        return _power_of_two(self.bits * int(np.count_nonzero(self.low < self.high)))

    @compiled(inline=True)
    def _word_to_hash(self, genome: Words, i: int) -> Word:
        return genome[uint64(i)] & self.free_bits[uint64(i)]

    @compiled
    def unpack(self, genome: Words, flat: int) -> None:
        low, high, bits = self.low, self.high, self.bits
        values = array_at(flat, len(low), np.float64)
        for i in range(len(values)):
            number = read_number(genome, i * bits, bits)
            if self.gray:
                for power in range(6):
                    number ^= number >> uint64(1 << power)
            values[i] = interpolate(number, bits, low[i], high[i])

    @compiled
    def pack(self, flat: int, genome: Words) -> int:
        values = array_at(flat, len(self.low), np.float64)
        bits = self.bits
        found = INSIDE
        top = ALL_ONES >> uint64(64 - bits)
        for i in range(self.width):
            genome[i] = 0
        for i in range(len(values)):
            value = values[i]
            low = self.low[i]
            high = self.high[i]
            if not low <= value <= high:
                found = max(found, INVALID if value != value else CLIPPED)
            number = top if value >= high else uint64(0)
            if low < value < high:
                nearest = (value - low) / (high - low) * top + 0.5
                number = uint64(nearest) if nearest < top else top
            if self.gray:
                number ^= number >> uint64(1)
            for j in range(bits):
                if (number >> uint64(bits - 1 - j)) & uint64(1):
                    flip_bit(genome, i * bits + j)
        return found
