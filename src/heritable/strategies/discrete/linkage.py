"""Which bits interact, as far as is known."""

import numpy as np

from heritable.native import Int32s, Ints, Struct, compiled
from heritable.native.machine import view
from heritable.rng import Rng

MOST_PARTNERS = 8


class Links(Struct):
    """A graph on the bits. A bit with too many partners forgets one at random."""

    partners: Int32s  # MOST_PARTNERS places for each bit
    counts: Int32s

    def __init__(self, length: int) -> None:
        self.partners = np.zeros(length * MOST_PARTNERS, np.int32)
        self.counts = np.zeros(length, np.int32)

    @compiled(inline=True)
    def of(self, bit: int) -> Int32s:
        return view(self.partners, bit * MOST_PARTNERS, self.counts[bit], np.int32)

    @compiled
    def add(self, bit: int, partner: int, rng: Rng) -> None:
        for known in self.of(bit):
            if known == partner:
                return
        count = self.counts[bit]
        place = count if count < MOST_PARTNERS else rng.below(MOST_PARTNERS)
        self.partners[bit * MOST_PARTNERS + place] = partner
        self.counts[bit] = min(count + 1, MOST_PARTNERS)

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
