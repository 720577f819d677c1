"""Random numbers: SplitMix64 (Steele, Lea and Flood, 2014), in streams named by a key.

A stream depends only on its key, so a run is the same however its work is divided among threads.
"""

import math
from typing import Any

import numpy as np
from numba import uint64

from heritable.native import Struct, Word, compiled
from heritable.native.machine import high_product

_GAMMA = np.uint64(0x9E3779B97F4A7C15)
_MIX_1, _MIX_2 = np.uint64(0xBF58476D1CE4E5B9), np.uint64(0x94D049BB133111EB)


@compiled(inline=True)
def mix(word: Word) -> Word:
    """A bijection in which each input bit affects every output bit; also a good hash step."""
    word = (word ^ (word >> uint64(30))) * _MIX_1
    word = (word ^ (word >> uint64(27))) * _MIX_2
    return word ^ (word >> uint64(31))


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
        return float(np.int64(self.word() >> uint64(11))) * 2.0**-53

    @compiled(inline=True)
    def exponential(self) -> float:
        """With mean 1, and always below 37."""
        return -math.log(1.0 - self.uniform())

    @compiled
    def normal(self) -> float:
        while True:  # Marsaglia's polar method
            x, y = 2 * self.uniform() - 1, 2 * self.uniform() - 1
            square = x * x + y * y
            if 0 < square < 1:
                return x * math.sqrt(-2 * math.log(square) / square)

    @compiled
    def shuffle(self, items: Any) -> None:
        for i in range(1, len(items)):
            j = uint64(self.below(i + 1))
            items[i], items[j] = items[j], items[i]
