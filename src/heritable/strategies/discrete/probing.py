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
from heritable.spaces.bits import ALL_ONES, flip_bit, get_bit
from heritable.strategies.discrete.linkage import Links
from heritable.strategies.discrete.phase import Phase

_ROUNDING = 1e-11  # effects that differ by less than this share of the costs are the same
_MOST_INQUIRIES = 64
_LONGEST_WAIT = 100  # chances to propose, before an inquiry gives up on its scores


class _Inquiry(Struct):
    """The search for one partner of one bit."""

    bit: int
    has_effect: bool
    near: Words  # a string in which the bit has `effect`
    suspects: Words  # flipping all of these changes the effect
    trial: Words  # the suspects that are flipped in the two candidates now out
    effect: float
    asked: int
    told: int
    waited: int
    difference: float
    size: float  # of the largest cost met

    def __init__(self, width: int) -> None:
        self.near, self.suspects, self.trial = np.zeros((3, width), np.uint64)


class Probing(Phase):
    """Runs several inquiries side by side, so that it can fill a batch."""

    links: Links
    inquiries: list[_Inquiry]
    column: int  # a candidate's inquiry, times two, plus whether the bit is flipped
    champion: int
    started: int
    turn: int
    length: int

    def __init__(self, pool: Pool, rng: Rng, links: Links, count: int, length: int) -> None:
        super().__init__(pool, rng)
        self.links, self.length = links, length
        self.inquiries = [_Inquiry(pool.space.width) for _ in range(min(count, _MOST_INQUIRIES))]
        self.column = pool.claim_columns(1)

    @compiled
    def begin(self, champion: int, lap: int, budget_left: int) -> None:
        self.champion, self.left = champion, self.length
        for i in range(len(self.inquiries)):
            self._open(self.inquiries[i])

    @compiled
    def breed(self, row: int) -> bool:
        if self.inquiries[self.turn].asked == 2:
            self.turn = (self.turn + 1) % len(self.inquiries)
        inquiry, genome = self.inquiries[self.turn], self.pool.genome(row)
        if inquiry.asked == 2:
            inquiry.waited += 1
            if inquiry.waited == _LONGEST_WAIT:
                self._open(inquiry)
            return False
        for i in range(len(genome)):
            genome[i] = inquiry.near[i] ^ inquiry.trial[i]
        if inquiry.asked:
            flip_bit(genome, inquiry.bit)
        self.pool.floats(row)[self.column] = 2 * self.turn + inquiry.asked
        inquiry.asked, inquiry.waited = inquiry.asked + 1, 0
        return True

    @compiled
    def receive(self, row: int, slot: int) -> None:
        ticket, cost = int(self.pool.floats(row)[self.column]), self.pool.cost(row)
        inquiry = self.inquiries[ticket >> 1]
        inquiry.difference += cost if ticket & 1 else -cost
        inquiry.size = max(inquiry.size, abs(cost))
        inquiry.told += 1
        if inquiry.told == 2 and not (inquiry.size < math.inf and self._advance(inquiry)):
            self._open(inquiry)

    @compiled
    def _open(self, inquiry: _Inquiry) -> None:
        """Begin with the next bit, between the champion and its opposite or a random string."""
        n, suspects = self.pool.space.length, inquiry.suspects
        inquiry.bit, self.started = self.started % n, self.started + 1
        copy_words(self.pool.genome(self.champion), inquiry.near)
        opposite = len(self.links.of(inquiry.bit)) == 0 or self.rng.below(2) == 0
        for i in range(len(suspects)):
            suspects[i], inquiry.trial[i] = ALL_ONES if opposite else self.rng.word(), 0
        suspects[-1] &= ALL_ONES >> uint64(-n & 63)
        if get_bit(suspects, inquiry.bit):
            flip_bit(suspects, inquiry.bit)
        inquiry.has_effect = False
        inquiry.asked = inquiry.told = 0
        inquiry.difference = inquiry.size = 0.0

    @compiled
    def _advance(self, inquiry: _Inquiry) -> bool:
        """Draw the conclusion from a pair of scores; returns whether there is more to ask."""
        near, suspects, trial = inquiry.near, inquiry.suspects, inquiry.trial
        changed = abs(inquiry.difference - inquiry.effect) > _ROUNDING * inquiry.size
        if not inquiry.has_effect:
            inquiry.effect, inquiry.has_effect = inquiry.difference, True
            copy_words(suspects, trial)
        else:
            count = partner = 0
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
            if count <= 1:
                return False
            taken = 0
            while taken == 0 or taken == count:
                taken = 0
                for i in range(len(near)):
                    trial[i] = suspects[i] & self.rng.word()
                    taken += count_ones(trial[i])
        inquiry.asked = inquiry.told = 0
        inquiry.difference = 0.0
        return True
