"""Deb's operators for numbers, whose steps have polynomial densities with an index `eta`.

Both need u ** (1 / (eta + 1)) for a uniform u. That is exp(-E / (eta + 1)) for an exponential E,
which is quicker to draw. Values beyond a bound are clipped to it.
"""

import math

from numba import uint64

from heritable.checks import number
from heritable.native import Word, Words, compiled
from heritable.native.machine import trailing_zeros
from heritable.operators.crossover import GeneCrossover
from heritable.operators.stage import Block
from heritable.operators.variation import GeneMutation
from heritable.pool import copy_words
from heritable.rates import RateSetting
from heritable.spaces.base import Space
from heritable.spaces.bits import ALL_ONES
from heritable.spaces.box import Box

__all__ = ["Polynomial", "SimulatedBinary"]


class SimulatedBinary(GeneCrossover):
    """SBX (Deb and Agrawal, 1995): the children's genes keep the parents' midpoint, and their
    distance times a factor that is nearer 1 the larger `eta` is. Either child may get either."""

    space: Box
    eta: float

    def __init__(
        self, eta: float = 15, rate: RateSetting | None = None, per_gene: float = 0.5
    ) -> None:
        super().__init__(rate, per_gene)
        self.eta = number("eta", eta, 0)

    def suits(self, space: Space) -> bool:
        return isinstance(space, Box) and space.ordered

    @compiled(inline=True)
    def cross(self, a: Words, b: Words, c: Words, d: Words, block: Block) -> bool:
        space = self.space
        rng = block.rng
        power = 1 / (self.eta + 1)
        x = space.genes(a)
        y = space.genes(b)
        u = space.genes(c)
        v = space.genes(d)
        by_coin = self.per_gene == 0.5 and len(self.weights) == 0
        copy_words(a, c)
        copy_words(b, d)
        for first in range(0, len(x), 64):
            mask = rng.word() if by_coin else self.taking_part(first, rng)
            mask &= ALL_ONES >> uint64(max(first + 64 - len(x), 0))
            widens = rng.word()
            swaps = rng.word()
            while mask:
                bit = trailing_zeros(mask)
                mask &= mask - uint64(1)
                i = uint64(first + bit)
                if x[i] != y[i]:
                    spread = math.exp(_sign(widens, bit) * power * rng.exponential())
                    middle = (x[i] + y[i]) / 2
                    reach = _sign(swaps, bit) * (x[i] - y[i]) / 2
                    u[i] = space.settle(i, middle + spread * reach, rng)
                    v[i] = space.settle(i, middle - spread * reach, rng)
        return True


@compiled(inline=True)
def _sign(word: Word, bit: int) -> float:
    return 1.0 - 2.0 * float((word >> uint64(bit)) & uint64(1))


class Polynomial(GeneMutation):
    """Move each gene with probability `rate`, on average by 1 / (`eta` + 2) of its range (Deb and
    Goyal, 1996). Integers move by at least 1."""

    space: Box
    eta: float

    def __init__(self, eta: float = 20, rate: RateSetting | None = None) -> None:
        super().__init__(rate)
        self.eta = number("eta", eta, 0)

    def suits(self, space: Space) -> bool:
        return isinstance(space, Box) and space.ordered

    @compiled(inline=True)
    def change(self, genome: Words, gene: int, row: int, block: Block) -> None:
        space, rng, genes = self.space, block.rng, self.space.genes(genome)
        share = 1 - math.exp(-rng.exponential() / (self.eta + 1))
        step = space.shortened(gene, genes[gene], share * space.reach(gene, genes[gene]))
        step = max(step, 1.0) if space.whole else step
        genes[gene] = space.settle(gene, genes[gene] + _sign(rng.word(), 0) * step, rng)
