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
from heritable.operators.rate_genes import CHANCE, PER_GENE, Kind, Limits, OperatorRate
from heritable.operators.stage import Block, BreedingStage, Settings
from heritable.pool import copy_words
from heritable.rates import Evolving, RateSetting, read_rate
from heritable.rng import Rng
from heritable.spaces.base import Part, Space
from heritable.spaces.box import Box

NOT_CROSSED, ANY_CUT = -1, -2  # values of `Block.cuts` besides a cut within the rate genes

_CERTAIN_HAZARD = 64.0  # above any exponential draw, so it stands for a rate of 1


class RateSource(Protocol):
    """Turns a rate as the user gave it into one that compiled code can read."""

    coded_bits: int
    elitist: bool  # whether parents stay until they are beaten, so that a copy is of no use
    part_count: int  # of the point; each part has operators of its own

    def bind(self, name: str, rate: Any, limits: Limits, kind: Kind = CHANCE) -> OperatorRate: ...


def one_rate(name: str, rate: Any) -> Any:
    if np.ndim(rate):
        raise TypeError(f"{name} cannot be a sequence")
    return rate


class Variation(Settings, BreedingStage):
    space: Space
    offset: int
    chance: OperatorRate
    weights: Floats  # each site's rate over the highest; empty if there is one rate

    site: ClassVar[str] = "gene"  # what a sequence of rates has one value for
    single_threaded = False
    kind = CHANCE
    elitist = False  # as its `RateSource` says, once it is bound

    def __init__(self, rate: RateSetting | None = None) -> None:
        self.rate = read_rate("rate", rate)

    def suits(self, space: Space) -> bool:
        raise NotImplementedError

    def site_count(self) -> int:
        return self.space.length

    def limits(self) -> Limits:
        return 0.05, 0.9 if self.elitist else 0.5, 1.0

    def prepare(self, rates: RateSource) -> None:
        """Set up whatever else a bound copy needs."""

    def bind(self, part: Part, slot: str, rates: RateSource) -> Self:
        """A copy that works on `part`, as the `slot` ("crossover" or "mutation") of a GA."""
        if not self.suits(part.space):
            text = f"{slot}={type(self).__name__} does not work on {part.space!r}"
            if part.name is not None:
                text += f", the space of {part.name!r}; {slot} may be a dict of operators by name"
            raise ValueError(text)
        bound = copy.copy(self)
        bound.space = part.space
        bound.offset = part.offset
        bound.elitist = rates.elitist
        bound.prepare(rates)
        setting = self.rate
        if isinstance(setting, np.ndarray):
            if len(setting) != bound.site_count():
                raise ValueError(
                    f"the rate of {slot}={type(self).__name__} has {len(setting)} values; "
                    f"one per {self.site} makes {bound.site_count()}"
                )
            bound.weights = setting / (setting.max() or 1)
        low, initial, high = bound.limits()
        if slot == "mutation":  # Parts share it: a child that changed in all could refine none.
            low = low / rates.part_count
            initial = initial / rates.part_count
        bound.chance = rates.bind(f"{slot}_rate", setting, (low, initial, high), bound.kind)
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
        chance, rng = self.chance, block.rng
        for pair in range(block.parent_count() >> 1):
            one = uint64(2 * pair)
            two = uint64(2 * pair + 1)
            a = self.genome(block, parents[one])
            b = self.genome(block, parents[two])
            c = self.genome(block, children[one])
            d = self.genome(block, children[two])
            rate = chance.varied(pool, children[one], rng) + chance.varied(pool, children[two], rng)
            crossing = rng.uniform() < rate / 2
            chance.note(pool, children[one], crossing)
            chance.note(pool, children[two], crossing)
            block.cut = ANY_CUT if crossing else NOT_CROSSED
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
            if self.chance.happens(block.pool, row, block.rng):
                self.mutate(self.genome(block, row), block)


def gene_limits(length: int, fewest: float = 0.5) -> Limits:
    """From `fewest` changes per child up to half of all genes, starting at one change."""
    return min(fewest / length, 0.25), min(1 / length, 0.5), 0.5


class GeneMutation(Mutation):
    """Changes each gene with the probability of the child's rate."""

    sure: bool  # whether a child's first change is drawn outright, which leaves the fewest copies

    kind = PER_GENE

    def bind(self, part: Part, slot: str, rates: RateSource) -> Self:
        bound = super().bind(part, slot, rates)
        bound.sure = rates.elitist and isinstance(self.rate, Evolving)
        return bound

    def limits(self) -> Limits:
        # Crossover makes new reals by itself, but soon has no new bits or labels to offer.
        is_discrete = not isinstance(self.space, Box) or self.space.whole
        return gene_limits(self.space.length, 1 if self.elitist and is_discrete else 0.5)

    def change(self, genome: Words, gene: int, row: int, block: Block) -> None:
        raise NotImplementedError

    @compiled(inline=True)
    def begin(self, row: int, block: Block) -> None:
        """Called before the first change to a child."""

    @compiled
    def apply(self, block: Block) -> None:
        # Each gene carries a hazard of -log(1 - rate), and a change falls where the running total
        # passes an exponential draw. That takes one draw per change, not one per gene or child.
        rng, length, begun = block.rng, self.space.length, -1
        run = 1 if self.chance.column else block.count  # children that are sure to share a rate
        distance = rng.exponential()
        genes = run * length
        for first in range(0, block.count, run):
            row, taken = block.children[first], -1
            rate = self.chance.varied(block.pool, row, rng)
            if self.sure:
                # The other genes make up the rest, so each still changes with the child's rate.
                changes = rate * length
                rate = max(changes - 1, 0) / max(length - 1, 1)
                if changes >= 1 or rng.uniform() < changes:
                    begun = row
                    taken = rng.below(length)
                    self.begin(row, block)
                    self.change(self.genome(block, row), taken, row, block)
                if rate == 0:
                    continue
            if rate != block.rate:
                block.rate = rate
                block.hazard = min(-math.log1p(-rate), _CERTAIN_HAZARD)
            hazard, spacing, passed = block.hazard, 1 / block.hazard, 0
            while distance < (genes - passed) * hazard:
                passed = min(passed + int(distance * spacing) + 1, genes)
                distance = rng.exponential()
                child, gene = divmod(uint64(passed - 1), uint64(length))
                if np.int64(gene) != taken and self.accepts(gene, gene, rng):
                    row = block.children[uint64(first) + child]
                    if row != begun:
                        begun = row
                        self.begin(row, block)
                    self.change(self.genome(block, row), gene, row, block)
            distance -= (genes - passed) * hazard
