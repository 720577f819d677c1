"""Moves on bit strings."""

import math
from collections.abc import Sequence

import numpy as np
from numba import uint64

from heritable.native import Floats, Int32s, Ints, Words, compiled
from heritable.pool import Pool
from heritable.rng import Rng
from heritable.spaces.base import Part
from heritable.spaces.bits import ALL_ONES, flip_bit, get_bit
from heritable.strategies.discrete.linkage import Links
from heritable.strategies.discrete.moves import COMPOUND, Moves

FLIPS = ("single", "scatter", "window", "linked", "cheap")
ALL_FLIPS = ("single", "trade", *FLIPS[1:])  # for changing problems, where early gains count most
_SINGLE, _TRADE, _SCATTER, _WINDOW, _LINKED, _CHEAP = range(6)

_SHIFT = 0.1
_EVENLY_WHEN_STALLED = 0.9
_LARGEST_GROUP = 8
_QUICK_SWEEPS = 5
_MOST_FLIPS = 128  # of one move, so that its time does not grow with the string


class Flips(Moves):
    """The simple move flips one bit; a founder makes no other kind until a run of those fails."""

    links: Links
    sweep: Int32s  # every bit once, in a random order
    swept: int
    tried_from: Int32s  # each bit's value when it was last flipped alone
    losses_back: Floats  # what flipping each bit cost when it had its other value, if known
    simple_run: int  # children in vain before kinds are drawn by lot
    after_trade: int  # kinds that wait until trades too have failed for some sweeps
    group: Ints

    def __init__(
        self,
        pool: Pool,
        rng: Rng,
        kinds: Sequence[str],
        links: Links,
        evolving: bool,
        part: Part | None = None,
    ) -> None:
        shares = {kind: float(kind == kinds[0]) for kind in kinds}
        shift = _SHIFT if evolving else 0.0
        super().__init__(pool, rng, ALL_FLIPS, shares, (part or pool).space.length, part, shift)
        self.sweep = np.random.default_rng(rng.key).permutation(self.length).astype(np.int32)
        self.links = links
        self.group = np.zeros(_LARGEST_GROUP, np.int64)
        self.tried_from = np.zeros(self.length, np.int32)
        self.losses_back = np.full(self.length, math.inf)
        self.simple_run = self.length // 4 if "trade" in kinds else self.length
        self.after_trade = len(kinds) - 1 - kinds.index("trade") if "trade" in kinds else 0

    @compiled(inline=True)
    def apply(self, genome: Words, move: int) -> None:
        flip_bit(genome, move)

    @compiled
    def mutate(self, row: int, idle: int) -> int:
        genome = self.genome(row)
        self.withheld = self.after_trade if idle < _QUICK_SWEEPS * self.length else 0
        kind = self.choose_kind(row, 0.0 if idle < self.simple_run else _EVENLY_WHEN_STALLED)
        if kind == _SINGLE:
            self.swept = (self.swept + 1) % self.length
            return self._flip_one(genome, self.sweep[self.swept])
        if kind == _TRADE:
            return self._trade(genome)
        if kind == _SCATTER:
            for _ in range(2 + int(self.rng.exponential())):
                flip_bit(genome, self.rng.below(self.length))
        elif kind == _CHEAP:
            self._flip_cheap(genome)
        else:
            self._flip_group(genome, kind == _LINKED)
        return COMPOUND

    @compiled(inline=True)
    def _flip_one(self, genome: Words, bit: int) -> int:
        if self.tried_from[bit] != get_bit(genome, bit):
            self.losses_back[bit] = self.losses[bit] if self.losses[bit] >= 0 else math.inf
        self.slot = bit
        self.tried_from[bit] = get_bit(genome, bit)
        flip_bit(genome, bit)
        return bit

    @compiled
    def _trade(self, genome: Words) -> int:
        """Flip a bit that is cheap alone together with one that is dear alone.

        Against a limit, such as a knapsack's, the first makes room for the second.
        """
        cheap = self._extreme(2 + self.rng.below(5), -1)
        dear = self._extreme(4, 1)
        for _ in range(self.rng.below(3)):  # the less dear of the dear ones are likelier to fit
            other = self._extreme(4, 1)
            dear = other if self.losses[other] < self.losses[dear] else dear
        for _ in range(4):  # pass over those known to gain less than the cheap one loses
            if self.losses_back[dear] <= self.losses[cheap]:
                dear = self._extreme(4, 1)
        for bit in cheap, dear:
            if self.tried_from[bit] != get_bit(genome, bit):  # its loss is out of date
                return self._flip_one(genome, bit)
        flip_bit(genome, cheap)
        flip_bit(genome, dear)
        if self.rng.below(3) == 0:  # which makes more room
            flip_bit(genome, self._extreme(8, -1))
        return COMPOUND

    @compiled
    def _extreme(self, draws: int, sign: int) -> int:
        """Of so many random bits, the one whose loss times `sign` is highest."""
        chosen = self.rng.below(self.length)
        for _ in range(draws - 1):
            other = self.rng.below(self.length)
            chosen = other if sign * self.losses[other] > sign * self.losses[chosen] else chosen
        return chosen

    @compiled(inline=True)
    def _flip_cheap(self, genome: Words) -> None:
        """Flip half of the bits that were neutral, or that lost no more than the least loss."""
        n, rng, sweep, losses = self.length, self.rng, self.sweep, self.losses
        count = min(n, _MOST_FLIPS)
        limit = math.inf
        first = rng.below(n) - n  # negative indices wrap around
        # The least of a part is sometimes higher, which lets dearer bits in.
        for i in range(count if rng.below(2) else 1 + rng.below(count)):
            loss = losses[sweep[first + i]]
            limit = loss if 0 < loss < limit else limit
        for i in range(count):
            bit = sweep[first + i]
            if 0 <= losses[bit] <= limit and rng.below(2):
                flip_bit(genome, bit)

    @compiled(inline=True)
    def _flip_group(self, genome: Words, linked: bool) -> None:
        """Flip all or some of a few bits that interact, or else that lie side by side."""
        n, rng, group = self.length, self.rng, self.group
        group[0] = first = rng.below(n)
        size = min(2 + rng.below(1 + rng.below(_LARGEST_GROUP - 1)), n)
        if linked:
            size = self.links.grow(group, size, rng)
        flipped = rng.word() if rng.below(2) else ALL_ONES
        for i in range(size):
            if i == 0 or i == size - 1 or flipped >> uint64(i) & uint64(1):
                flip_bit(genome, group[i] if linked else (first + i) % n)
