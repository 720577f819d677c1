"""Mutations that change genes one by one, in strings of bits or numbers."""

import math

import numpy as np

from heritable.native import Floats, Words, compiled
from heritable.operators.rate_genes import STEP_SIZE, OperatorRate
from heritable.operators.stage import Block
from heritable.operators.variation import GeneMutation, RateSource
from heritable.rates import Coded, Evolving, RateSetting, read_rate
from heritable.spaces.base import Space
from heritable.spaces.bits import Bits, flip_bit
from heritable.spaces.box import Box

__all__ = ["BitFlip", "Gaussian", "Reset"]


class BitFlip(GeneMutation):
    """Flip each bit with probability `rate`."""

    def suits(self, space: Space) -> bool:
        return isinstance(space, Bits)

    @compiled(inline=True)
    def change(self, genome: Words, gene: int, row: int, block: Block) -> None:
        flip_bit(genome, gene)


class Gaussian(GeneMutation):
    """Add `sigma` times N(0, 1) to each gene with probability `rate`, then clip to the bounds.

    A given `sigma` (a number, one per gene, or a schedule) is in the gene's own units, or natural
    logarithms with `log=True`. Left out or `Evolving`, it is a gene: a share of each range.
    Integers, and numbers with a `step`, move by at least one step.
    """

    space: Box
    step: OperatorRate
    scale: Floats
    is_relative: bool  # whether `sigma` is a share of the range

    def __init__(self, sigma: RateSetting | None = None, rate: RateSetting | None = None) -> None:
        super().__init__(rate)
        if isinstance(sigma, Coded):
            raise TypeError("sigma cannot be Coded; use Evolving() for a heritable step")
        self.sigma = read_rate("sigma", sigma, math.inf)

    def suits(self, space: Space) -> bool:
        return isinstance(space, Box) and space.ordered

    def prepare(self, rates: RateSource) -> None:
        length, sigma = self.space.length, self.sigma
        self.scale = np.ones(length)
        self.is_relative = isinstance(sigma, Evolving)
        if isinstance(sigma, np.ndarray):
            if len(sigma) != length:
                raise ValueError(f"sigma has {len(sigma)} values for {length} genes")
            self.scale = sigma / (sigma.max() or 1)
        if self.space.whole and not self.is_relative:
            self.scale /= getattr(self.space, "step", 1)
        self.step = rates.bind("sigma", sigma, (1e-12, 0.1, 0.5), STEP_SIZE)

    @compiled(inline=True)
    def begin(self, row: int, block: Block) -> None:
        self.step.varied(block.pool, row, block.rng)

    @compiled(inline=True)
    def change(self, genome: Words, gene: int, row: int, block: Block) -> None:
        genes = self.space.genes(genome)
        step = block.rng.normal() * self.step.of(block.pool, row)
        if self.is_relative:
            value = genes[gene]
            step = self.space.shortened(gene, value, step * self.space.reach(gene, value))
        else:
            step *= self.scale[gene]
        if self.space.whole and 0 < abs(step) < 1:
            step = math.copysign(1, step)
        genes[gene] = self.space.settle(gene, genes[gene] + step, block.rng)


class Reset(GeneMutation):
    """Draw each gene afresh from its whole range with probability `rate`."""

    space: Box

    def suits(self, space: Space) -> bool:
        return isinstance(space, Box)

    @compiled(inline=True)
    def change(self, genome: Words, gene: int, row: int, block: Block) -> None:
        self.space.genes(genome)[gene] = self.space.draw(gene, block.rng)
