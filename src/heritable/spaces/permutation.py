"""Orders of n things."""

from typing import Any

import numpy as np
from numba import uint64
from numpy.typing import NDArray

from heritable.checks import whole
from heritable.native import Int32s, IntRows, Words, compiled
from heritable.native.machine import array_at, view
from heritable.rng import Rng
from heritable.spaces.base import INSIDE, INVALID, MOST_GENES, Space


class Permutation(Space):
    """Orders of the numbers 0 to n - 1. The fitness receives an int64 array."""

    def __init__(self, n: int) -> None:
        n = whole("n", n, 1, MOST_GENES)
        self._lay_out(n, 32, np.dtype((np.int64, (n,))))

    def __repr__(self) -> str:
        return f"Permutation({self.length})"

    @compiled(inline=True)
    def order(self, genome: Words) -> Int32s:
        return view(genome, 0, self.length, np.int32)

    @compiled
    def sample(self, genome: Words, rng: Rng) -> None:
        order = self.order(genome)
        for i in range(len(order)):
            order[i] = i
        rng.shuffle(order)

    @compiled
    def unpack(self, genome: Words, flat: int) -> None:
        order, items = self.order(genome), array_at(flat, self.length, np.int64)
        for i in range(len(order)):
            items[i] = order[i]

    @compiled
    def pack(self, flat: int, genome: Words) -> int:
        order, items = self.order(genome), array_at(flat, self.length, np.int64)
        for i in range(len(order)):  # first use the genome to mark the items seen
            order[i] = 0
        for item in items:
            if not 0 <= item < len(order) or order[uint64(item)]:
                return INVALID
            order[uint64(item)] = 1
        for i in range(len(order)):
            order[i] = items[i]
        return INSIDE

    def adopt(self, flats: NDArray[Any], old: Space, rng: np.random.Generator) -> NDArray[Any]:
        """Items that are gone drop out, and new ones enter each order at random places."""
        kept = min(self.length, old.length)
        adopted = np.full((len(flats), self.length), -1)
        _scatter_new_items(adopted, kept, Rng(int(rng.integers(2**63))))
        adopted[adopted < 0] = flats[flats < kept]
        return adopted


@compiled
def _scatter_new_items(orders: IntRows, first: int, rng: Rng) -> None:
    """The last steps of a shuffle, as the places of the items before `first` do not matter."""
    for row in range(len(orders)):
        for item in range(first, orders.shape[1]):
            place = rng.below(item + 1)
            orders[row, item], orders[row, place] = orders[row, place], item
