"""Optimal mixing in a pyramid of populations, after P3 (Goldman and Punch, 2014).

P3 clusters the bits of each population into a linkage tree, which takes a table of all pairs.
Here a mask is made when it is needed, from the bits in which several donors all differ from the
receiver. Bits that vary together stay in that intersection and the others drop out, so more donors
give a lower branch of the tree. A few donors prove little, so their mask is cut down to the part
that the interaction graph connects, as in partition crossover (Tinós, Whitley and Chicano, 2015).
"""

import math

import numpy as np
from numba import uint64

from heritable.native import Ints, Struct, Word, WordRows, Words, compiled
from heritable.native.machine import count_ones, trailing_zeros
from heritable.pool import COST, VIOLATION, Pool, copy_words
from heritable.rng import Rng
from heritable.spaces.bits import ALL_ONES, flip_bit, get_bit
from heritable.strategies.discrete.linkage import Links, put_bit
from heritable.strategies.discrete.phase import MOST_DOUBLINGS, Parallel

_LEVELS, _MOST_MEMBERS = 12, 32  # A full level replaces its oldest member.
_MOST_WORDS = 2**21  # Long strings get smaller levels, so that the pyramid fits in 16 MiB.
_MOST_DONORS, _FEW_DONORS = 12, 5
_MOST_FLIPS = 4096
_LOSERS = np.uint64(2**16)
_RETRIAL = 1 / 32  # A known loser gets another chance, since the graph may be incomplete.
_FINISHED, _CLIMBING = range(2)  # The states that follow are the levels of the pyramid.


class _Receiver(Struct):
    """A string on its way from a random start, through a hill climb, up the pyramid."""

    row: int
    state: int
    has_gained: bool  # in this state
    pending: Words  # the bits from which a move is still to be tried
    flips: Ints  # The latest move is the first `size` of these.
    size: int
    key: Word  # the hash of that move and of the bits that it interacts with

    def __init__(self, pool: Pool) -> None:
        self.row = int(pool.claim_rows(1)[0])
        self.pending = np.zeros(pool.space.width, np.uint64)
        self.flips = np.zeros(min(pool.space.length, _MOST_FLIPS), np.int64)


class Crossing(Parallel):
    """Turns double in length, and a turn starts over whenever it beats the champion.

    A move that has lost will lose again wherever the bits that it interacts with are the same, in
    this string or another, so it is seldom evaluated twice.
    """

    links: Links
    receivers: list[_Receiver]
    pyramid: WordRows  # `capacity` rows for each level
    capacity: int
    admitted: Ints  # to each level so far
    losers: Words
    mask: Words
    champion: int
    first_length: int
    length: int

    def __init__(self, pool: Pool, rng: Rng, links: Links, batch_size: int, length: int) -> None:
        super().__init__(pool, rng, batch_size)
        self.links = links
        self.first_length = length
        self.crosses = True
        self.receivers = [_Receiver(pool) for _ in self.due]
        width = pool.space.width
        self.capacity = min(max(_MOST_WORDS // (_LEVELS * width), 1), _MOST_MEMBERS)
        self.pyramid = np.zeros((_LEVELS * self.capacity, width), np.uint64)
        self.admitted = np.zeros(_LEVELS, np.int64)
        self.losers = np.zeros(_LOSERS, np.uint64)
        self.mask = np.zeros(width, np.uint64)

    @compiled
    def begin(self, champion: int, lap: int, budget_left: int) -> None:
        self.champion = champion
        self.left = self.length = self.first_length << min(lap, MOST_DOUBLINGS)
        if lap == 0:
            self.admitted[:] = 0
            self.losers[:] = 0
            for i in range(len(self.receivers)):
                self.receivers[i].state = _FINISHED

    @compiled
    def breed(self, row: int) -> bool:
        if not self.take_lane():
            return False
        pool, receiver = self.pool, self.receivers[self.lane]
        point = pool.genome(receiver.row)
        child = pool.genome(row)
        if not self._find_move(receiver, point):
            pool.space.sample(point, self.rng)
            pool.scores[receiver.row, VIOLATION] = pool.scores[receiver.row, COST] = math.inf
            receiver.pending[:] = ALL_ONES
            receiver.pending[-1] >>= uint64(-pool.space.length & 63)
            receiver.state = _CLIMBING
            receiver.size = 0
        copy_words(point, child)
        for i in range(receiver.size):
            flip_bit(child, receiver.flips[i])
        return True

    @compiled
    def receive(self, row: int, slot: int) -> None:
        pool, receiver = self.pool, self.receivers[slot]
        self.due[slot] = 0
        has_lost = pool.better(receiver.row, row)
        # The graph is that of the cost, and says nothing of how a violation arises.
        is_loser = has_lost and pool.scores[row, VIOLATION] == pool.scores[receiver.row, VIOLATION]
        self.losers[receiver.key % _LOSERS] = receiver.key if is_loser else uint64(0)
        if pool.better(row, self.champion):
            self.left = self.length
        if pool.better(row, receiver.row):
            receiver.has_gained = True
            for i in range(receiver.size):
                for partner in self.links.of(receiver.flips[i]):
                    put_bit(receiver.pending, partner, 1)
        if not has_lost:
            pool.copy(row, receiver.row)

    @compiled(inline=True)
    def _find_move(self, receiver: _Receiver, point: Words) -> bool:
        """Returns False when the receiver has been through the whole pyramid."""
        flips = receiver.flips
        while receiver.state != _FINISHED:
            flips[0] = _take_bit(receiver.pending, self.rng)
            if flips[0] < 0:
                self._promote(receiver, point)
                continue
            receiver.size = 1 if receiver.state == _CLIMBING else self._mix(receiver, point)
            receiver.key = key = uint64(0)
            for i in range(receiver.size):
                put_bit(receiver.pending, flips[i], 0)
                receiver.key = key = key + self.links.context(flips[i], point)
            if key and (self.losers[key % _LOSERS] != key or self.rng.uniform() < _RETRIAL):
                return True
        return False

    @compiled(inline=True)
    def _promote(self, receiver: _Receiver, point: Words) -> None:
        """Move on to the next level, and join it if the last one brought a gain."""
        level = receiver.state - _CLIMBING
        joins = receiver.has_gained
        receiver.state = receiver.state + 1
        receiver.has_gained = False
        if level == _LEVELS or not (joins or self.admitted[level]):
            receiver.state = _FINISHED
            return
        first = level * self.capacity
        pending = receiver.pending
        for k in range(min(self.admitted[level], self.capacity)):
            member, differs = self.pyramid[first + k], False
            for i in range(len(point)):
                pending[i] |= member[i] ^ point[i]
                differs |= member[i] != point[i]
            joins &= differs
        if joins:
            copy_words(point, self.pyramid[first + self.admitted[level] % self.capacity])
            self.admitted[level] += 1

    @compiled(inline=True)
    def _mix(self, receiver: _Receiver, point: Words) -> int:
        """Extend the move's first bit to a mask, and return its size: 0 if no donor has the bit."""
        rng = self.rng
        mask = self.mask
        flips = receiver.flips
        level = receiver.state - _CLIMBING - 1
        count = min(self.admitted[level], self.capacity)
        donors = 0
        wanted = 1 + rng.below(_MOST_DONORS)
        start = rng.below(count)
        mask[:] = ALL_ONES
        for k in range(start, start + count):
            donor = self.pyramid[level * self.capacity + k - count * (k >= count)]
            if donors < wanted and get_bit(donor, flips[0]) != get_bit(point, flips[0]):
                shared = 0
                donors = donors + 1
                for i in range(len(mask)):
                    shared += count_ones(mask[i] & (donor[i] ^ point[i]))
                if shared > 1 or donors == 1:  # single flips are the hill climb's job
                    for i in range(len(mask)):
                        mask[i] &= donor[i] ^ point[i]
        flip_bit(mask, flips[0])
        if donors <= _FEW_DONORS:
            return self.links.connect(flips, mask) if donors else 0
        for size in range(1, len(flips)):
            flips[size] = _take_bit(mask, rng)
            if flips[size] < 0:
                return size
        return len(flips)


@compiled
def _take_bit(words: Words, rng: Rng) -> int:
    """Clear the next set bit from a random place on, and return it; or -1 if there is none."""
    start = rng.below(64 * len(words))
    for i in range((start >> 6) - len(words), start >> 6):  # negative indices wrap around
        if words[i]:
            later = words[i] & ALL_ONES << uint64(start & 63)
            bit = 64 * (i + len(words) * (i < 0)) + trailing_zeros(later if later else words[i])
            flip_bit(words, bit)
            return bit
    return -1
