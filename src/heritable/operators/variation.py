"""What crossovers and mutations share.

An operator that a user makes is only a description. A run copies it and binds the copy to a part
of the genome, so one operator serves any number of runs. To add an operator, subclass one of
`Crossover`, `Mutation` or `GeneMutation` and write its one compiled method.
"""

import copy
import math
from typing import Any, ClassVar, Protocol, Self

import numpy as np
from numba import uint64

from heritable.native import Floats, Words, compiled
from heritable.operators.stage import Block, Rate, Settings, Stage
from heritable.pool import copy_words
from heritable.rates import RateSetting, read_rate
from heritable.rng import Rng
from heritable.spaces.base import Part, Space

NOT_CROSSED, ANY_CUT = -1, -2  # values of `Block.cuts` besides a cut within the rate genes

_CERTAIN_HAZARD = 64.0  # above any exponential draw, so it stands for a rate of 1

Limits = tuple[float, float, float]  # an evolving rate's default low, initial and high


class RateSource(Protocol):
    """Turns a rate as the user gave it into one that compiled code can read."""

    coded_bits: int

    def bind(self, name: str, setting: Any, limits: Limits, most: float = 1.0) -> Rate: ...


def one_rate(name: str, rate: Any) -> Any:
    if np.ndim(rate):
        raise TypeError(f"{name} cannot be a sequence")
    return rate


class Variation(Settings, Stage):
    space: Space
    offset: int
    chance: Rate
    weights: Floats  # each site's rate over the highest; empty if there is one rate

    site: ClassVar[str] = "gene"  # what a sequence of rates has one value for
    single_threaded = False

    def __init__(self, rate: RateSetting | None = None) -> None:
        self.rate = read_rate("rate", rate)

    def suits(self, space: Space) -> bool:
        raise NotImplementedError

    def site_count(self) -> int:
        return self.space.length

    def limits(self) -> Limits:
        return 0.05, 0.5, 1.0

    def prepare(self, rates: RateSource) -> None:
        """Set up whatever else a bound copy needs."""

    def bind(self, part: Part, slot: str, rates: RateSource) -> Self:
        """A copy that works on `part`, as the `slot` ("crossover" or "mutation") of a GA."""
        if not self.suits(part.space):
            raise ValueError(f"{slot}={type(self).__name__} does not work on {part.space!r}")
        bound = copy.copy(self)
        bound.space, bound.offset = part.space, part.offset
        bound.prepare(rates)
        setting = self.rate
        if isinstance(setting, np.ndarray):
            if len(setting) != bound.site_count():
                raise ValueError(
                    f"the rate of {slot}={type(self).__name__} has {len(setting)} values; "
                    f"one per {self.site} makes {bound.site_count()}"
                )
            bound.weights = setting / (setting.max() or 1)
        bound.chance = rates.bind(f"{slot}_rate", setting, bound.limits())
        return bound

    @compiled(inline=True)
    def genome(self, block: Block, row: int) -> Words:
        return block.pool.columns(row, self.offset, self.space.width)

    @compiled(inline=True)
    def accepts(self, site: int, other_site: int, rng: Rng) -> bool:
        """Thin events at the highest rate down to the lower of these two sites' own rates."""
        weights = self.weights
        return len(weights) == 0 or rng.uniform() < min(weights[site], weights[other_site])


class Crossover(Variation):
    """Two children from two parents, who cross at the mean of their rates."""

    def cross(self, a: Words, b: Words, c: Words, d: Words, block: Block) -> bool:
        """Write children `c` and `d` of parents `a` and `b`, or return False to have copies."""
        raise NotImplementedError

    @compiled
    def apply(self, block: Block) -> None:
        pool, parents, children = block.pool, block.parents, block.children
        for pair in range(block.parent_count() >> 1):
            one, two = uint64(2 * pair), uint64(2 * pair + 1)
            a, b = self.genome(block, parents[one]), self.genome(block, parents[two])
            c, d = self.genome(block, children[one]), self.genome(block, children[two])
            rate = (self.chance.of(pool, children[one]) + self.chance.of(pool, children[two])) / 2
            block.cut = ANY_CUT if block.rng.uniform() < rate else NOT_CROSSED
            if block.cut == NOT_CROSSED or not self.cross(a, b, c, d, block):
                copy_words(a, c)
                copy_words(b, d)
            block.cuts[pair] = block.cut


class Cloning(Crossover):
    """Copies the parents, ahead of a one-parent operator that stands in the crossover slot."""

    @compiled(inline=True)
    def cross(self, a: Words, b: Words, c: Words, d: Words, block: Block) -> bool:
        return False


class Mutation(Variation):
    """Changes a child once, with the probability of its rate."""

    def mutate(self, genome: Words, block: Block) -> None:
        raise NotImplementedError

    @compiled
    def apply(self, block: Block) -> None:
        for i in range(block.count):
            row = block.children[i]
            if block.rng.uniform() < self.chance.of(block.pool, row):
                self.mutate(self.genome(block, row), block)


def gene_limits(length: int) -> Limits:
    """From half a change per child up to half of all genes, starting at one change."""
    return min(0.5 / length, 0.25), min(1 / length, 0.5), 0.5


class GeneMutation(Mutation):
    """Changes each gene with the probability of the child's rate."""

    def limits(self) -> Limits:
        return gene_limits(self.space.length)

    def change(self, genome: Words, gene: int, row: int, block: Block) -> None:
        raise NotImplementedError

    @compiled
    def apply(self, block: Block) -> None:
        # Each gene carries a hazard of -log(1 - rate), and a change falls where the running total
        # passes an exponential draw. That takes one draw per change, not one per gene or child.
        rng, length = block.rng, self.space.length
        run = 1 if self.chance.column else block.count  # children that are sure to share a rate
        distance, genes = rng.exponential(), run * length
        for first in range(0, block.count, run):
            rate = self.chance.of(block.pool, block.children[first])
            if rate != block.rate:
                block.rate, block.hazard = rate, min(-math.log1p(-rate), _CERTAIN_HAZARD)
            hazard, spacing, passed = block.hazard, 1 / block.hazard, 0
            while distance < (genes - passed) * hazard:
                passed = min(passed + int(distance * spacing) + 1, genes)
                distance = rng.exponential()
                child, gene = divmod(uint64(passed - 1), uint64(length))
                if self.accepts(gene, gene, rng):
                    row = block.children[uint64(first) + child]
                    self.change(self.genome(block, row), gene, row, block)
            distance -= (genes - passed) * hazard
