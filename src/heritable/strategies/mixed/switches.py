"""Moves on a choice."""

from typing import cast

import numpy as np

from heritable.native import Ints, Words, compiled
from heritable.operators.stage import Rate
from heritable.pool import Pool
from heritable.rng import Rng
from heritable.spaces.base import Part
from heritable.spaces.box import Choice
from heritable.strategies.discrete.moves import Moves


class Switches(Moves):
    """Offers the values in turn, in a random order, so none comes twice before all have come."""

    space: Choice
    order: Ints
    offered: int

    def __init__(self, pool: Pool, rng: Rng, part: Part) -> None:
        super().__init__(pool, rng, ["switch"], {"switch": 1.0}, 1, part)
        self.space = cast(Choice, part.space)
        self.order = np.random.default_rng(rng.key).permutation(len(self.space.values))
        self.rates = {"mutation_rate": Rate(1.0)}

    @compiled
    def mutate(self, row: int, idle: int) -> int:
        genome, order = self.genome(row), self.order
        self.offered = (self.offered + 1) % len(order)
        if order[self.offered] == self.space.genes(genome)[0]:
            self.offered = (self.offered + 1) % len(order)
        self.apply(genome, order[self.offered])
        return order[self.offered]

    @compiled(inline=True)
    def apply(self, genome: Words, move: int) -> None:
        self.space.genes(genome)[0] = move
