"""Moves on permutations."""

import math
from collections.abc import Sequence
from typing import cast

from numba import uint64

from heritable.native import Words, compiled
from heritable.operators.permutation import reverse
from heritable.operators.stage import Rate
from heritable.pool import Pool
from heritable.rng import Rng
from heritable.spaces.base import Part
from heritable.spaces.permutation import Permutation
from heritable.strategies.discrete.moves import Moves

REORDERINGS = ("swap", "insertion", "inversion", "block")
_SWAP, _INSERTION, _INVERSION, _BLOCK = range(4)

_SHIFT, _EVENLY = 0.05, 0.1
_RIVALS = 8
_BLINDLY = 0.1  # the chance of a move without rivals, which renews the memory
_FADING = 0.97  # of a remembered loss, each time that its move is drawn
_LONGEST_BLOCK = 9
_MOST_SLOTS = 2**20
_POSITION_BITS = 24  # enough for the longest permutation; a move's number must fit a float
_POSITION_MASK = 2**_POSITION_BITS - 1


class Reorderings(Moves):
    """A move is a kind and two positions, and its loss is remembered by the two items there.

    Most moves are hopeless and stay so while others are made. So several rivals are drawn, and
    only the one that lost least when last tried costs an evaluation.
    """

    space: Permutation
    rivals: int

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
        super().__init__(pool, rng, REORDERINGS, dict.fromkeys(kinds, 1.0), slots, part)
        self.rivals, self.shift = _RIVALS if memory else 1, _SHIFT if evolving else 0
        self.rates["mutation_rate"] = Rate(1.0)

    @compiled
    def mutate(self, row: int, idle: int) -> int:
        n, rng, losses, genome = self.length, self.rng, self.losses, self.genome(row)
        kind, order = self.choose_kind(row, _EVENLY), self.space.order(genome)
        move, least = 0, math.inf
        for i in range(1 if rng.uniform() < _BLINDLY else self.rivals):
            source = rng.below(n)
            target = min(rng.other_than(source, n), n - 1)
            item, other = order[uint64(source)], order[uint64(target)]
            if kind == _SWAP:
                item, other = min(item, other), max(item, other)
            slot = ((kind * n + item) * n + other) & (len(losses) - 1)
            loss = losses[uint64(slot)]
            losses[uint64(slot)] = loss * _FADING
            if loss < least or i == 0:
                move = (kind << _POSITION_BITS | source) << _POSITION_BITS | target
                self.slot, least = slot, loss
        self.apply(genome, move)
        return move

    @compiled
    def apply(self, genome: Words, move: int) -> None:
        order, kind = self.space.order(genome), move >> 2 * _POSITION_BITS
        source, target = move >> _POSITION_BITS & _POSITION_MASK, move & _POSITION_MASK
        low, high = min(source, target), max(source, target)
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
