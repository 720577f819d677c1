"""Moves on permutations."""

import math
from collections.abc import Sequence
from typing import cast

import numpy as np
from numba import uint64

from heritable.native import Int32s, WordRows, Words, compiled
from heritable.operators.permutation import reverse
from heritable.pool import Pool
from heritable.rng import Rng
from heritable.spaces.base import Part, Space
from heritable.spaces.permutation import Arrangement, Permutation
from heritable.strategies.discrete.moves import COMPOUND, Moves

REORDERINGS = ("swap", "insertion", "inversion", "block")
ALL_REORDERINGS = (*REORDERINGS, "shift")
FOR_REPEATS = ("swap", "insertion", "shift")  # inversions and blocks bunch up an item's copies
_SWAP, _INSERTION, _INVERSION, _BLOCK, _SHIFTING = range(5)

_SHIFT, _EVENLY = 0.05, 0.1
_RIVALS, _RIVALS_WITH_REPEATS = 8, 2
_FIRST_SHARES = {"insertion": 20, "shift": 20}  # among repeated items; the others have 1
_BLINDLY = 0.1  # the chance of a move without rivals, which renews the memory
_FADING = 0.97  # of a remembered loss, each time that its move is drawn
_LONGEST_BLOCK = 9
_REACH = 0.3  # the mean distance of a move among repeated items, as a share of their number
_SHIFT_REACH = 2.5  # that of a shift, in mean distances between equal items
_MOST_SHIFTED = 8
_MOST_DRAWS = 16  # to find an item that differs from another
_MOST_SLOTS = 2**20
_POSITION_BITS = 24  # enough for the longest permutation; a move's number must fit a float
_POSITION_MASK = 2**_POSITION_BITS - 1


def has_repeats(space: Space) -> bool:
    return isinstance(space, Arrangement) and len(space.starts) <= space.length


def evenly_spread(space: Arrangement, rng: Rng) -> WordRows:
    """A random order in which the k-th of an item's m copies lies in the k-th of m stretches."""
    labels = space.labels
    draws = np.random.default_rng(rng.key).random(space.length)
    places = (np.arange(space.length) - space.starts[labels] + draws) / np.diff(space.starts)[
        labels
    ]
    genome = np.zeros((1, space.width), np.uint64)
    genome.view(np.int32)[0, : space.length] = np.argsort(places)
    return genome


class Reorderings(Moves):
    """A move is a kind and two positions, and its loss is remembered by the two items there.

    Most moves are hopeless and stay so while others are made. So several rivals are drawn, and
    only the one that lost least when last tried costs an evaluation.
    """

    space: Permutation
    rivals: int
    labels: Int32s  # the same for equal items; empty if all differ
    copies: Int32s  # of each label

    def __init__(
        self,
        pool: Pool,
        rng: Rng,
        kinds: Sequence[str],
        memory: bool,
        evolving: bool,
        part: Part | None = None,
    ) -> None:
        self.space = cast(Permutation, (part or pool).space)
        slots = min(1 << (len(REORDERINGS) * self.space.length**2).bit_length(), _MOST_SLOTS)
        repeats = has_repeats(self.space)
        shares = {kind: _FIRST_SHARES.get(kind, 1) if repeats and evolving else 1 for kind in kinds}
        shift = _SHIFT if evolving else 0.0
        super().__init__(pool, rng, ALL_REORDERINGS, shares, slots, part, shift)
        self.rivals = (_RIVALS_WITH_REPEATS if repeats else _RIVALS) if memory else 1
        if repeats:
            self.labels = cast(Arrangement, self.space).labels
            self.copies = np.bincount(self.labels).astype(np.int32)

    @compiled
    def mutate(self, row: int, idle: int) -> int:
        n = self.length
        rng = self.rng
        losses = self.losses
        genome = self.genome(row)
        kind = self.choose_kind(row, _EVENLY)
        order = self.space.order(genome)
        if kind == _SHIFTING:
            self._shift(order)
            return COMPOUND
        move, least = 0, math.inf
        for i in range(1 if rng.uniform() < _BLINDLY else self.rivals):
            source = rng.below(n)
            target = self._target(order, source)
            item, other = order[uint64(source)], order[uint64(target)]
            if kind == _SWAP:
                item, other = min(item, other), max(item, other)
            slot = ((kind * n + item) * n + other) & (len(losses) - 1)
            loss = losses[uint64(slot)]
            losses[uint64(slot)] = loss * _FADING
            if loss < least or i == 0:
                move = (kind << _POSITION_BITS | source) << _POSITION_BITS | target
                self.slot = slot
                least = loss
        self.apply(genome, move)
        return move

    @compiled(inline=True)
    def _target(self, order: Int32s, source: int) -> int:
        """Any other place; or among repeated items, a place nearby that holds a different one."""
        n, rng, labels = self.length, self.rng, self.labels
        for _ in range(_MOST_DRAWS if len(labels) else 0):
            target = source + (2 * rng.below(2) - 1) * (1 + int(_REACH * n * rng.exponential()))
            if 0 <= target < n and labels[order[target]] != labels[order[source]]:
                return target
        return min(rng.other_than(source, n), n - 1)

    @compiled
    def _shift(self, order: Int32s) -> None:
        """Move a few successive copies of an item by one distance, as if to delay part of a job."""
        n, rng, labels = self.length, self.rng, self.labels
        place = rng.below(n)
        way = 2 * rng.below(2) - 1
        label = labels[order[place]]
        left = 1 + rng.below(min(1 + self.copies[label] // 3, _MOST_SHIFTED))
        distance = 1 + int(_SHIFT_REACH * n / self.copies[label] * rng.exponential())
        distance = min(distance, n - 1 - place if way > 0 else place)
        while left and 0 <= place < n:  # the leading copy goes first
            if labels[order[place]] == label:
                left -= 1
                for at in range(place, place + way * distance, way):
                    order[at], order[at + way] = order[at + way], order[at]
            place -= way

    @compiled
    def apply(self, genome: Words, move: int) -> None:
        order = self.space.order(genome)
        kind = move >> 2 * _POSITION_BITS
        source = move >> _POSITION_BITS & _POSITION_MASK
        target = move & _POSITION_MASK
        low = min(source, target)
        high = max(source, target)
        if kind == _SWAP or high - low <= 1:
            order[low], order[high] = order[high], order[low]
        elif kind == _INVERSION:  # brings the source's item next to the target's
            reverse(order, low + (low == target), high + (low == target))
        else:  # carries the source's item, alone or with those after it, past the target's
            size = 1
            if kind == _BLOCK:
                size = 2 + self.rng.below(1 + self.rng.below(min(high - low, _LONGEST_BLOCK) - 1))
            middle = low + size if low == source else high + 1 - size
            for start, stop in ((low, middle), (middle, high + 1), (low, high + 1)):
                reverse(order, start, stop)
