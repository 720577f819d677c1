"""Random numbers: SplitMix64 (Steele, Lea and Flood, 2014), in streams named by a key.

A stream depends only on its key, so a run is the same however its work is divided among threads.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numba import uint64

from heritable.native import Floats, Struct, Word, compiled
from heritable.native.machine import high_product

_GAMMA = np.uint64(0x9E3779B97F4A7C15)
_MIX_1, _MIX_2 = np.uint64(0xBF58476D1CE4E5B9), np.uint64(0x94D049BB133111EB)


@compiled(inline=True)
def mix(word: Word) -> Word:
    """A bijection in which each input bit affects every output bit; also a good hash step."""
    word = (word ^ (word >> uint64(30))) * _MIX_1
    word = (word ^ (word >> uint64(27))) * _MIX_2
    return word ^ (word >> uint64(31))


@compiled(inline=True)
def _fraction(word: Word) -> float:
    return float(np.int64(word >> uint64(11))) * 2.0**-53


def _ziggurat(
    density: Callable[[float], float], inverse: Callable[[float], float], edge: float, area: float
) -> Floats:
    """The widths of 256 stacked boxes of equal area that cover a falling density.

    Nearly every point of a box lies under the curve, so a draw seldom needs a logarithm. The
    bottom box stands for the tail beyond `edge` too (Marsaglia and Tsang, 2000).
    """
    widths = [area / density(edge), edge]
    while len(widths) < 256:
        widths.append(inverse(density(widths[-1]) + area / widths[-1]))
    return np.array([*widths, 0.0])


_EXPONENTIAL = _ziggurat(
    lambda x: math.exp(-x), lambda y: -math.log(y), 7.69711747013105, 3.94965982258156e-3
)
_NORMAL = _ziggurat(
    lambda x: math.exp(-x * x / 2),
    lambda y: math.sqrt(-2 * math.log(y)),
    3.65415288536101,
    4.92867323399e-3,
)


class Rng(Struct):
    key: Word
    state: Word

    def __init__(self, seed: int, *purpose: int) -> None:
        """The stream for a seed of any size; other `purpose` numbers give unrelated streams."""
        sequence = np.random.SeedSequence(seed, spawn_key=purpose)
        self.key = self.state = int(sequence.generate_state(1, np.uint64)[0])

    @compiled(inline=True)
    def jump(self, step: int, slot: int) -> None:
        """Go to the start of the stream for (key, step, slot)."""
        self.state = mix(mix(self.key + uint64(step) * _GAMMA) + uint64(slot) * _GAMMA)

    @compiled(inline=True)
    def word(self) -> Word:
        self.state += _GAMMA
        return mix(self.state)

    @compiled(inline=True)
    def below(self, bound: int) -> int:
        """A whole number from 0 to bound - 1. The bias, bound / 2**64, is beyond detection."""
        return high_product(self.word(), bound)

    @compiled(inline=True)
    def other_than(self, taken: int, bound: int) -> int:
        """As `below`, but never `taken`."""
        drawn = self.below(bound - 1)
        return drawn + (drawn >= taken)

    @compiled(inline=True)
    def uniform(self) -> float:
        """In [0, 1)."""
        return _fraction(self.word())

    @compiled(inline=True)
    def exponential(self) -> float:
        """With mean 1, and always below 45."""
        while True:
            word = self.word()
            layer = word & uint64(255)
            x = _fraction(word) * _EXPONENTIAL[layer]
            if x < _EXPONENTIAL[layer + uint64(1)]:
                return x
            x = self._exponential_edge(layer, x)
            if x >= 0:
                return x

    @compiled
    def _exponential_edge(self, layer: int, x: float) -> float:
        """A draw from the tail, or `x` if it lies under the curve, or else -1."""
        if layer == 0:
            return _EXPONENTIAL[1] - math.log(1.0 - self.uniform())
        low = math.exp(-_EXPONENTIAL[layer])
        high = math.exp(-_EXPONENTIAL[layer + 1])
        return x if low + (high - low) * self.uniform() < math.exp(-x) else -1.0

    @compiled
    def normal(self) -> float:
        while True:
            word = self.word()
            layer = np.int64(word & uint64(255))
            sign = 1.0 - float((word >> uint64(7)) & uint64(2))
            outer, inner = _NORMAL[layer], _NORMAL[layer + 1]
            x = _fraction(word) * outer
            if x < inner:
                return sign * x
            while layer == 0:  # Marsaglia's method for the tail
                x = -math.log(1.0 - self.uniform()) / inner
                if x * x < -2 * math.log(1.0 - self.uniform()):
                    return sign * (inner + x)
            low = math.exp(-outer * outer / 2)
            high = math.exp(-inner * inner / 2)
            if low + (high - low) * self.uniform() < math.exp(-x * x / 2):
                return sign * x

    @compiled
    def shuffle(self, items: Any) -> None:
        for i in range(1, len(items)):
            j = uint64(self.below(i + 1))
            items[i], items[j] = items[j], items[i]
