"""Finding out which bits interact, by bisection.

If flipping a bit has one effect in string A and another in string B, it interacts with a bit in
which they differ. A string halfway between has an effect unlike that in A or unlike that in B, so
two evaluations halve the suspects, and about 2 log2(n) name a partner.
"""

import math

import numpy as np
from numba import uint64

from heritable.native import Struct, Words, compiled
from heritable.native.machine import count_ones, trailing_zeros
from heritable.pool import Pool, copy_words
from heritable.rng import Rng
from heritable.spaces.bits import ALL_ONES, flip_bit
from heritable.strategies.discrete.linkage import Links, put_bit
from heritable.strategies.discrete.phase import Parallel

_ROUNDING = 1e-11  # effects that differ by less than this share of the costs are the same
_INQUIRIES_PER_BISECTION = 6  # One that finds a partner lasts as long as so many that do not.


class _Inquiry(Struct):
    """The search for one partner of one bit."""

    bit: int
    near: Words  # a string in which the bit has `effect`
    suspects: Words  # flipping all of these changes the effect
    trial: Words  # the suspects that are flipped in the present pair of candidates
    effect: float  # NaN until it is known, as is the next
    first_cost: float  # of that pair
    size: float  # of the largest cost met
    is_under_way: bool  # false while a score is awaited, so an inquiry that loses it starts anew

    def __init__(self, width: int) -> None:
        self.near, self.suspects, self.trial = np.zeros((3, width), np.uint64)


class Probing(Parallel):
    """A turn ends early once every bit has been tried in vain."""

    links: Links
    inquiries: list[_Inquiry]
    champion: int
    started: int
    last_found: int  # `started`, when the latest partner was found
    length: int

    def __init__(self, pool: Pool, rng: Rng, links: Links, batch_size: int, length: int) -> None:
        super().__init__(pool, rng, batch_size)
        self.links = links
        self.length = length
        self.inquiries = [_Inquiry(pool.space.width) for _ in self.due]

    @compiled
    def begin(self, champion: int, lap: int, budget_left: int) -> None:
        self.champion = champion
        self.left = self.length
        self.last_found = self.started
        for i in range(len(self.inquiries)):
            self.inquiries[i].is_under_way = False

    @compiled
    def breed(self, row: int) -> bool:
        if not self.take_lane():
            return False
        inquiry = self.inquiries[self.lane]
        genome = self.pool.genome(row)
        if not inquiry.is_under_way:
            self._open(inquiry)
        for i in range(len(genome)):
            genome[i] = inquiry.near[i] ^ inquiry.trial[i]
        if not math.isnan(inquiry.first_cost):
            flip_bit(genome, inquiry.bit)
        inquiry.is_under_way = False
        return True

    @compiled
    def receive(self, row: int, slot: int) -> None:
        inquiry = self.inquiries[slot]
        cost = self.pool.cost(row)
        self.due[slot] = 0
        inquiry.size = max(inquiry.size, abs(cost))
        effect = cost - inquiry.first_cost
        is_first = math.isnan(inquiry.first_cost)
        inquiry.first_cost = cost if is_first else math.nan
        if inquiry.size < math.inf:
            inquiry.is_under_way = is_first or self._advance(inquiry, effect)

    @compiled(inline=True)
    def _open(self, inquiry: _Inquiry) -> None:
        """Begin with the next bit, between the champion and its opposite or a random string."""
        n, suspects = self.pool.space.length, inquiry.suspects
        inquiry.bit = self.started % n
        self.started = self.started + 1
        if self.started - self.last_found > n + _INQUIRIES_PER_BISECTION * len(self.due):
            self.left = 0
        copy_words(self.pool.genome(self.champion), inquiry.near)
        opposite = len(self.links.of(inquiry.bit)) == 0 or self.rng.below(2) == 0
        for i in range(len(suspects)):
            suspects[i] = ALL_ONES if opposite else self.rng.word()
            inquiry.trial[i] = 0
        suspects[-1] &= ALL_ONES >> uint64(-n & 63)
        put_bit(suspects, inquiry.bit, 0)
        for known in self.links.of(inquiry.bit):
            put_bit(suspects, known, 0)
        inquiry.effect = math.nan
        inquiry.first_cost = math.nan
        inquiry.size = 0.0

    @compiled(inline=True)
    def _advance(self, inquiry: _Inquiry, effect: float) -> bool:
        """Draw the conclusion from a pair of scores; returns whether there is more to ask."""
        near, suspects, trial = inquiry.near, inquiry.suspects, inquiry.trial
        if math.isnan(inquiry.effect):
            inquiry.effect = effect
            copy_words(suspects, trial)
            return True
        changed = abs(effect - inquiry.effect) > _ROUNDING * inquiry.size
        count = 0
        partner = 0
        for i in range(len(near)):
            if not changed:
                near[i] ^= trial[i]
            suspects[i] = trial[i] if changed else suspects[i] ^ trial[i]
            if suspects[i]:
                count += count_ones(suspects[i])
                partner = 64 * i + trailing_zeros(suspects[i])
        if count == 1:
            self.links.add(inquiry.bit, partner, self.rng)
            self.links.add(partner, inquiry.bit, self.rng)
            self.last_found = self.started
        taken = 0
        while count > 1 and taken in (0, count):
            taken = 0
            for i in range(len(near)):
                trial[i] = suspects[i] & self.rng.word()
                taken += count_ones(trial[i])
        return count > 1
