"""Moves on numbers, and on weights that sum to a total."""

import math
from typing import cast

import numpy as np

from heritable.native import Words, compiled
from heritable.operators.stage import Rate, evolved
from heritable.pool import Pool
from heritable.rng import Rng
from heritable.spaces.base import Part
from heritable.spaces.box import Box
from heritable.spaces.shares import Shares
from heritable.strategies.discrete.moves import COMPOUND, Moves

# Step sizes are shares of a variable's range. Finer steps are left to the numeric search.
_LEAST_SIGMA, _FIRST_SIGMA, _MOST_SIGMA = 0.01, 0.2, 0.5
_SIGMA_STEP = 0.3
_REDRAWS = 0.15  # This share of moves draws the number afresh.


class Nudges(Moves):
    """Moves one number by a Gaussian step whose size is a gene, or now and then draws it afresh."""

    space: Box
    sigma_column: int
    sigma_step: float

    def __init__(self, pool: Pool, rng: Rng, part: Part, evolving: bool) -> None:
        super().__init__(pool, rng, ["nudge"], {"nudge": 1.0}, 1, part)
        self.space, self.sigma_step = cast(Box, part.space), _SIGMA_STEP * evolving
        # The step size lies right after the genes of `Moves`, so `reset` restores it with them.
        self.sigma_column = pool.claim_columns(1)
        self.first_genes = np.append(self.first_genes, _FIRST_SIGMA)
        self.rates = {"sigma": Rate(0, self.sigma_column)}

    @compiled(inline=True)
    def evolve_sigma(self, row: int) -> float:
        columns, column = self.pool.floats(row), self.sigma_column
        sigma = evolved(columns[column], self.sigma_step, _LEAST_SIGMA, _MOST_SIGMA, self.rng)
        columns[column] = sigma
        return sigma

    @compiled
    def mutate(self, row: int, idle: int) -> int:
        space, rng = self.space, self.rng
        genes, i = space.genes(self.genome(row)), rng.below(self.length)
        if rng.uniform() < _REDRAWS:
            genes[i] = space.draw(i, rng)
            return COMPOUND
        step = self.evolve_sigma(row) * (space.high[i] - space.low[i]) * rng.normal()
        if space.whole and abs(step) < 1:
            step = math.copysign(1, step)
        genes[i] = space.settle(i, genes[i] + step, rng)
        return COMPOUND

    @compiled
    def apply(self, genome: Words, move: int) -> None:
        """A step of random size cannot be replayed, so `mutate` numbers none."""


class Transfers(Nudges):
    """Moves an amount, whose size is a gene, from one weight to another."""

    space: Shares

    @compiled
    def mutate(self, row: int, idle: int) -> int:
        self.space.transfer(self.genome(row), self.evolve_sigma(row) / _MOST_SIGMA, self.rng)
        return COMPOUND
