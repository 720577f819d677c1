"""Moves on arrays of labels."""

import math
from collections.abc import Sequence
from typing import cast

import numpy as np
from numba import uint64

from heritable.native import Floats, Ints, Words, compiled
from heritable.pool import Pool
from heritable.rng import Rng
from heritable.spaces.base import Part
from heritable.spaces.box import Box, Integers
from heritable.strategies.discrete.moves import COMPOUND, Moves

RELABELLINGS = ("change", "swap", "stride")
_CHANGE, _SWAP, _STRIDE = range(3)
MOST_LABELS = 2**27  # of an item; with the item and the kind, a label must fit a float

_SHIFT, _EVENLY = 0.03, 0.3
_CHANGE_RIVALS, _SWAP_RIVALS = 4, 12
_BLINDLY = 0.05  # the chance of a move without rivals, which renews the memory
_CHANGE_FADING, _SWAP_FADING = 0.985, 0.98  # of a remembered loss, each time that it is drawn
_STRIDES = 24
_SPARE_DRAWS = 8  # beyond the rivals, to find two items whose labels differ
_MOST_SLOTS = 2**19  # for changes, and again for swaps
_ITEM_BITS = 24  # enough for the longest array
_ITEM_MASK = 2**_ITEM_BITS - 1


def as_labels(parts: Sequence[Part]) -> Part | None:
    """One part for the genes of several that follow one another, if they can all be labels."""
    boxes = [part.space for part in parts if isinstance(part.space, Box) and part.space.whole]
    if len(boxes) < len(parts) or any((box.high - box.low).max() >= MOST_LABELS for box in boxes):
        return None
    if len(parts) == 1:
        return parts[0]
    low, high = np.hstack([(box.low, box.high) for box in boxes])
    return Part(parts[0].name, Integers(low, high), parts[0].offset)


class Relabellings(Moves):
    """Changes one item's label, or swaps two items' labels.

    Losses are remembered by item and label for changes, and by the two items for swaps. Of a few
    rivals, the one that lost least is evaluated. `strides` holds the distances of recent swaps
    that were accepted: in a flattened table, multiples of the row length soon prevail.
    """

    space: Box
    counts: Ints  # of each item's labels
    most_labels: int
    sweep_step: int
    position: int
    swept: int  # changes made by the sweep, which tries each once before any is drawn at random
    change_slots: int  # the slots of swaps follow, and both numbers are powers of two
    swap_slots: int
    shape: Ints
    strides: Ints
    memory: bool

    def __init__(
        self, pool: Pool, rng: Rng, part: Part, kinds: Sequence[str], memory: bool, evolving: bool
    ) -> None:
        self.space = space = cast(Box, part.space)
        self.counts = (space.high - space.low + 1).astype(np.int64)
        n = space.length
        self.most_labels = int(self.counts.max())
        changes = n * self.most_labels
        self.change_slots, self.swap_slots = (
            min(1 << (count - 1).bit_length(), _MOST_SLOTS) for count in (changes, n * n)
        )
        shares = {kind: float(kind == "change" or not evolving) for kind in kinds}
        shares = shares if n > 1 else {"change": 1.0}
        slots = self.change_slots + self.swap_slots
        shift = _SHIFT if evolving else 0.0
        super().__init__(pool, rng, RELABELLINGS, shares, slots, part, shift)
        self.memory = memory
        self.shape = np.array([side for side in space.dtype.shape if side > 1], np.int64)
        draws = np.random.default_rng(rng.key)
        self.strides = draws.integers(1, max(n, 2), _STRIDES)
        self.sweep_step = int(changes * draws.uniform(0.2, 0.4)) + 1
        while math.gcd(self.sweep_step, changes) > 1:
            self.sweep_step += 1

    @compiled
    def reset(self, row: int) -> None:
        self.forget(row)
        self.swept = 0

    @compiled
    def mutate(self, row: int, idle: int) -> int:
        genome = self.genome(row)
        kind = self.choose_kind(row, _EVENLY)
        labels = self.space.genes(genome)
        rivals = self.memory and self.rng.uniform() > _BLINDLY
        move = COMPOUND
        if kind != _CHANGE:
            move = self._draw_swap(labels, kind, _SWAP_RIVALS if rivals else 1)
        if move == COMPOUND:
            move = self._draw_change(labels, _CHANGE_RIVALS if rivals else 1)
        self.apply(genome, move)
        return move

    @compiled
    def apply(self, genome: Words, move: int) -> None:
        labels = self.space.genes(genome)
        item = move >> 2 & _ITEM_MASK
        rest = move >> 2 + _ITEM_BITS
        if move & 3 == _CHANGE:
            labels[item] = self.space.low[item] + rest
        elif self._can_swap(labels, item, rest):
            labels[item], labels[rest] = labels[rest], labels[item]

    @compiled
    def learn(self, move: int, slot: int, effect: float, accepted: bool) -> None:
        self.losses[slot] = abs(effect)
        # A stride that is merely reused counts half, so that new ones have a chance.
        if accepted and (move & 3 == _SWAP or (move & 3 == _STRIDE and self.rng.below(2))):
            distance = (move >> 2 + _ITEM_BITS) - (move >> 2 & _ITEM_MASK)
            self.strides[self.rng.below(_STRIDES)] = abs(distance)

    @compiled(inline=True)
    def _draw_change(self, labels: Floats, rivals: int) -> int:
        rng, losses, low, counts = self.rng, self.losses, self.space.low, self.counts
        most = self.most_labels
        mask = self.change_slots - 1
        changes = len(labels) * self.most_labels
        chosen, new, least = -1, 0, math.inf
        while chosen < 0 and self.swept < changes:
            self.position = (self.position + self.sweep_step) % changes
            item, new = divmod(self.position, most)
            self.swept += 1
            chosen = item if new < counts[item] and low[item] + new != labels[item] else -1
        for i in range(rivals if chosen < 0 else 0):
            item = rng.below(len(labels))
            count = counts[uint64(item)]
            label = min(rng.other_than(int(labels[item] - low[item]), count), count - 1)
            slot = uint64((item * most + label) & mask)
            loss = losses[slot]
            losses[slot] = loss * _CHANGE_FADING
            if loss < least or i == 0:
                chosen, new, least = item, label, loss
        # If the change is accepted at a loss, the way back should stay open.
        losses[(chosen * most + int(labels[chosen] - low[chosen])) & mask] = 0.0
        self.slot = (chosen * most + new) & mask
        return (new << _ITEM_BITS | chosen) << 2 | _CHANGE

    @compiled(inline=True)
    def _draw_swap(self, labels: Floats, kind: int, rivals: int) -> int:
        """Returns COMPOUND if it finds no two labels to swap."""
        losses = self.losses
        n = len(labels)
        move = COMPOUND
        least = math.inf
        for _ in range(_SPARE_DRAWS + rivals):
            item = self.rng.below(n)
            other = self._partner(item) if kind == _SWAP else self._stride_from(item)
            if self._can_swap(labels, item, other):
                pair = min(item, other) * n + max(item, other)
                slot = self.change_slots + (pair & self.swap_slots - 1)
                loss = losses[uint64(slot)]
                losses[uint64(slot)] = loss * _SWAP_FADING
                if loss < least or move == COMPOUND:
                    move = (other << _ITEM_BITS | item) << 2 | kind
                    least = loss
                    self.slot = slot
                rivals -= 1
                if rivals == 0:
                    break
        return move

    @compiled(inline=True)
    def _partner(self, item: int) -> int:
        """Any item; but in a table, mostly one that differs from `item` along a single axis."""
        rng, shape = self.rng, self.shape
        if len(shape) < 2 or rng.below(8) == 0:
            return rng.below(self.length)
        axis = rng.below(len(shape))
        stride = 1
        for later in range(axis + 1, len(shape)):
            stride *= shape[later]
        return item + (rng.below(shape[axis]) - item // stride % shape[axis]) * stride

    @compiled(inline=True)
    def _stride_from(self, item: int) -> int:
        other = item + self.strides[uint64(self.rng.below(_STRIDES))]
        return other if other < self.length else other - self.length

    @compiled(inline=True)
    def _can_swap(self, labels: Floats, item: int, other: int) -> bool:
        low = self.space.low
        high = self.space.high
        a = uint64(item)
        b = uint64(other)
        fits = (low[a] <= labels[b] <= high[a]) & (low[b] <= labels[a] <= high[b])
        return fits & (labels[a] != labels[b])
