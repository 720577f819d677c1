"""Which bits interact, as far as is known."""

import numpy as np
from numba import uint64

from heritable.native import Int32s, Ints, Struct, Word, Words, compiled
from heritable.native.machine import view
from heritable.rng import Rng, mix
from heritable.spaces.bits import flip_bit, get_bit

MOST_PARTNERS = 16
_MOST_PLACES = 2**24  # Very long strings keep fewer partners a bit.


@compiled(inline=True)
def put_bit(words: Words, bit: int, value: int) -> None:
    if get_bit(words, bit) != value:
        flip_bit(words, bit)


class Links(Struct):
    """A graph on the bits. A bit with too many partners forgets one at random."""

    partners: Int32s
    places: int  # in `partners`, for each bit
    counts: Int32s

    def __init__(self, length: int) -> None:
        self.places = min(1 + _MOST_PLACES // (length + 1), MOST_PARTNERS)
        self.partners = np.zeros(length * self.places, np.int32)
        self.counts = np.zeros(length, np.int32)

    @compiled(inline=True)
    def of(self, bit: int) -> Int32s:
        return view(self.partners, bit * self.places, self.counts[bit], np.int32)

    @compiled
    def add(self, bit: int, partner: int, rng: Rng) -> None:
        for known in self.of(bit):
            if known == partner:
                return
        count = self.counts[bit]
        place = count if count < self.places else rng.below(self.places)
        self.partners[bit * self.places + place] = partner
        self.counts[bit] = min(count + 1, self.places)

    @compiled(inline=True)
    def context(self, bit: int, genome: Words) -> Word:
        """A hash of all that is known to decide the effect of flipping a bit."""
        values = uint64(2) | get_bit(genome, bit)
        for partner in self.of(bit):
            values = values << uint64(1) | get_bit(genome, partner)
        return mix(values << uint64(32) | uint64(bit))

    @compiled(inline=True)
    def connect(self, group: Ints, mask: Words) -> int:
        """Extend `group[0]` to its component in `mask`, clearing those bits; returns its size."""
        size, done = 1, 0
        while done < size:
            for partner in self.of(group[done]):
                if size < len(group) and get_bit(mask, partner):
                    flip_bit(mask, partner)
                    group[size] = partner
                    size = size + 1
            done += 1
        return size

    @compiled
    def grow(self, group: Ints, size: int, rng: Rng) -> int:
        """Extend `group[0]` to a connected group of at most `size` bits; returns its size."""
        count = 1
        for _ in range(4 * size):
            partners = self.of(group[rng.below(count)])
            if count == size or len(partners) == 0:
                break
            group[count] = bit = partners[rng.below(len(partners))]
            place = 0
            while group[place] != bit:
                place += 1
            count += place == count
        return count
