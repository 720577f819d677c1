"""Moves on a genome of several parts, each of which has moves of its own."""

import numpy as np

from heritable.native import Ints, Words, compiled
from heritable.pool import Pool
from heritable.rng import Rng
from heritable.spaces.base import Part
from heritable.spaces.gates import Gates
from heritable.strategies.discrete.moves import COMPOUND, Moves

_EVENLY = 0.2
_RATE = 0.06  # This is the chance that a change is followed by one more.
_STALLED_RATE = 0.5  # This takes its place once single changes are exhausted.
_LARGEST_MOVE = 2**53  # A move's number is stored in a float, which must hold it exactly.


class PartMoves(Moves):
    """Picks a part that the fitness sees, and makes one of that part's own moves.

    A part's chance of being picked grows with its size.
    """

    parts: list[Moves]
    gates: Gates
    first_slots: Ints  # where each part's remembered losses begin in `losses`
    sizes: Ints  # each part's number of neighbours
    size: int  # their sum

    def __init__(self, pool: Pool, rng: Rng, layout: list[Part], parts: list[Moves]) -> None:
        self.gates = Gates(pool.space)
        names = [str(part.name) for part in layout]
        self.sizes = np.array([part.space.neighbour_count for part in layout])
        self.size = int(self.sizes.sum())
        weights = np.sqrt(self.sizes * [part.space.length for part in layout], dtype=float)
        self.first_slots = np.cumsum([0, *(len(moves.losses) for moves in parts)])
        shares = dict(zip(names, weights, strict=True))
        super().__init__(pool, rng, names, shares, self.first_slots[-1])
        self.parts = parts
        for i, moves in enumerate(parts):
            moves.losses = self.losses[self.first_slots[i] : self.first_slots[i + 1]]

    @compiled
    def mutate(self, row: int, idle: int) -> int:
        rng = self.rng
        rate = _STALLED_RATE if idle > self.size else _RATE
        move = self._change_one(row, idle)
        while self.length > 1 and rng.uniform() < rate:
            self._change_one(row, idle)
            move = COMPOUND
        return move

    @compiled
    def _change_one(self, row: int, idle: int) -> int:
        i = self.choose_kind(row, _EVENLY)
        count = len(self.parts)
        while not self.gates.is_active(self.pool.genome(row), self.parts[i].offset):
            i = self.choose_kind(row, _EVENLY)
        part = self.parts[i]
        move = part.mutate(row, int(idle * (self.sizes[i] / self.size)))
        self.slot = self.first_slots[i] + part.slot
        return move * count + i if 0 <= move < _LARGEST_MOVE // count else COMPOUND

    @compiled
    def apply(self, genome: Words, move: int) -> None:
        own, i = divmod(move, len(self.parts))
        part = self.parts[i]
        part.apply(genome[part.offset : part.offset + part.width], own)

    @compiled
    def learn(self, move: int, slot: int, effect: float, accepted: bool) -> None:
        own, i = divmod(move, len(self.parts))
        self.parts[i].learn(own, slot - self.first_slots[i], effect, accepted)

    @compiled
    def reset(self, row: int) -> None:
        for i in range(len(self.parts)):
            self.parts[i].reset(row)
