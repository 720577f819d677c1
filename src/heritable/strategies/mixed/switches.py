"""Moves on a choice."""

from typing import cast

import numpy as np

from heritable.native import Ints, Words, compiled
from heritable.operators.stage import Rate
from heritable.pool import Pool
from heritable.rng import Rng
from heritable.spaces.base import Part
from heritable.spaces.choice import Choice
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
        gene = self.rng.below(self.length)
        self.offered = (self.offered + 1) % len(order)
        if order[self.offered] == self.space.genes(genome)[gene]:
            self.offered = (self.offered + 1) % len(order)
        move = gene * len(order) + order[self.offered]
        self.apply(genome, move)
        return move

    @compiled(inline=True)
    def apply(self, genome: Words, move: int) -> None:
        gene, label = divmod(move, len(self.order))
        self.space.genes(genome)[gene] = label
