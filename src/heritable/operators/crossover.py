"""Crossovers for strings of bits or numbers."""

from typing import ClassVar

from numba import uint64

from heritable.checks import number
from heritable.native import Word, Words, compiled
from heritable.native.machine import choose
from heritable.operators.stage import Block
from heritable.operators.variation import NOT_CROSSED, Crossover, RateSource
from heritable.rates import RateSetting
from heritable.rng import Rng
from heritable.spaces.base import Space
from heritable.spaces.bits import ALL_ONES, Bits
from heritable.spaces.box import Box

__all__ = ["Blend", "Flat", "Midpoint", "OnePoint", "TwoPoint", "Uniform"]


@compiled(inline=True)
def swap_masked(a: Words, b: Words, c: Words, d: Words, word: int, mask: Word) -> None:
    """One word of `c` and `d`: that of `a` and `b`, with the bits of `mask` exchanged."""
    i = uint64(word)
    first, second = a[i], b[i]
    differing = (first ^ second) & mask
    c[i] = first ^ differing
    d[i] = second ^ differing


@compiled(inline=True)
def swap_tails(a: Words, b: Words, c: Words, d: Words, bit: int) -> None:
    """Make `c` and `d` as `a` and `b` exchanged from `bit` on. They may be `a` and `b`."""
    word = bit >> 6
    partial = ALL_ONES << uint64(bit & 63)
    for i in range(len(a)):
        swap_masked(a, b, c, d, i, choose(i == word, partial, ALL_ONES * uint64(i > word)))


class StringCrossover(Crossover):
    def suits(self, space: Space) -> bool:
        return isinstance(space, Bits | Box)


class OnePoint(StringCrossover):
    """Exchange the parents' genes after one random cut.

    With one rate per cut, the cut is drawn first and then used at its own rate. On bits, `Coded`
    rate genes follow the point on one chromosome, and the cut may fall among them unless
    `trait_only`.
    """

    linked: bool
    cut_count: int

    site: ClassVar[str] = "cut"

    def __init__(self, rate: RateSetting | None = None, trait_only: bool = False) -> None:
        super().__init__(rate)
        self.trait_only = trait_only

    def prepare(self, rates: RateSource) -> None:
        self.linked = isinstance(self.space, Bits)
        tail = rates.coded_bits if self.linked and not self.trait_only else 0
        self.cut_count = self.space.length + tail - 1

    def site_count(self) -> int:
        return self.cut_count

    @compiled(inline=True)
    def cross(self, a: Words, b: Words, c: Words, d: Words, block: Block) -> bool:
        site = block.rng.below(self.cut_count)
        if self.cut_count == 0 or not self.accepts(site, site, block.rng):
            block.cut = NOT_CROSSED
            return False
        swap_tails(a, b, c, d, (site + 1) * self.space.gene_bits)
        if self.linked:
            block.cut = max(site + 1 - self.space.length, 0)
        return True


class TwoPoint(StringCrossover):
    """Exchange the parents' genes between two different cuts (after the only cut, for two genes).

    With one rate per cut, the two cuts are used at the lower of their rates.
    """

    site: ClassVar[str] = "cut"

    def site_count(self) -> int:
        return self.space.length - 1

    @compiled(inline=True)
    def cross(self, a: Words, b: Words, c: Words, d: Words, block: Block) -> bool:
        cut_count = self.space.length - 1
        bits = self.space.gene_bits
        one = block.rng.below(cut_count)
        two = block.rng.other_than(one, cut_count) if cut_count > 1 else one
        if cut_count == 0 or not self.accepts(one, two, block.rng):
            block.cut = NOT_CROSSED
            return False
        swap_tails(a, b, c, d, (one + 1) * bits)
        if two != one:
            swap_tails(c, d, c, d, (two + 1) * bits)
        return True


class GeneCrossover(StringCrossover):
    """Crosses genes one by one, each taking part with probability `per_gene`."""

    per_gene: float

    def __init__(self, rate: RateSetting | None = None, per_gene: float = 1.0) -> None:
        super().__init__(rate)
        self.per_gene = number("per_gene", per_gene, 0, 1)

    @compiled(inline=True)
    def taking_part(self, first: int, rng: Rng) -> Word:
        """A bit for each of the 64 genes from `first` on."""
        if self.per_gene == 1 and len(self.weights) == 0:
            return ALL_ONES
        mask = uint64(0)
        for i in range(min(64, self.space.length - first)):
            if rng.uniform() < self.per_gene and self.accepts(first + i, first + i, rng):
                mask |= uint64(1) << uint64(i)
        return mask


class Uniform(GeneCrossover):
    """Exchange each gene with probability one half."""

    @compiled(inline=True)
    def cross(self, a: Words, b: Words, c: Words, d: Words, block: Block) -> bool:
        length = self.space.length
        for first in range(0, length, 64):
            mask = block.rng.word() & self.taking_part(first, block.rng)
            if self.space.gene_bits == 1:
                swap_masked(a, b, c, d, first >> 6, mask)
            else:
                for i in range(min(64, length - first)):
                    whole_gene = ALL_ONES * ((mask >> uint64(i)) & uint64(1))
                    swap_masked(a, b, c, d, first + i, whole_gene)
        return True


class _Between(GeneCrossover):
    """Draws each child's gene within `reach` times the parents' distance of their midpoint."""

    space: Box
    reach: float

    def suits(self, space: Space) -> bool:
        return isinstance(space, Box) and space.ordered

    @compiled(inline=True)
    def cross(self, a: Words, b: Words, c: Words, d: Words, block: Block) -> bool:
        space = self.space
        rng = block.rng
        mask = uint64(0)
        x = space.genes(a)
        y = space.genes(b)
        u = space.genes(c)
        v = space.genes(d)
        for i in range(len(x)):
            mask = self.taking_part(i, rng) if i & 63 == 0 else mask >> uint64(1)
            if mask & uint64(1):
                middle = (x[i] + y[i]) / 2
                spread = 2 * self.reach * (x[i] - y[i])
                u[i] = space.settle(i, middle + self._stray(spread, rng), rng)
                v[i] = space.settle(i, middle + self._stray(spread, rng), rng)
            else:
                u[i] = x[i]
                v[i] = y[i]
        return True

    @compiled(inline=True)
    def _stray(self, spread: float, rng: Rng) -> float:
        return spread * (rng.uniform() - 0.5)


class Midpoint(_Between):
    """Give both children the mean of the parents' genes."""

    @compiled(inline=True)
    def _stray(self, spread: float, rng: Rng) -> float:
        return 0.0  # without the draw, which is most of a gene's cost


class Blend(_Between):
    """BLX-alpha (Eshelman and Schaffer, 1993): draw each gene uniformly from the parents'
    interval, widened at both ends by `alpha` times its length."""

    def __init__(
        self, alpha: float = 0.5, rate: RateSetting | None = None, per_gene: float = 1.0
    ) -> None:
        super().__init__(rate, per_gene)
        self.alpha = number("alpha", alpha, 0, 1000)
        self.reach = 0.5 + self.alpha


class Flat(Blend):
    """Draw each gene uniformly between the parents': `Blend` with alpha 0."""

    def __init__(self, rate: RateSetting | None = None, per_gene: float = 1.0) -> None:
        super().__init__(0, rate, per_gene)
