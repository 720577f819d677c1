"""Binds a part's operators to their rates, and passes on the rates that are coded in bits."""

from typing import Any

import numpy as np

from heritable.checks import number
from heritable.native import Floats, Ints, Words, compiled, python
from heritable.operators.crossover import swap_tails
from heritable.operators.mutation import BitFlip
from heritable.operators.rate_genes import CHANCE, Kind, Limits, OperatorRate, RateGenes
from heritable.operators.stage import Block, BreedingStage, Rate
from heritable.operators.variation import (
    ANY_CUT,
    NOT_CROSSED,
    Cloning,
    Crossover,
    Variation,
)
from heritable.pool import copy_words
from heritable.rates import Coded, Evolving, Schedule
from heritable.spaces.base import Part, Space
from heritable.spaces.bits import Bits, interpolate, read_number


class Sampling(BreedingStage):
    """Draws one part of each child at random."""

    space: Space
    offset: int

    def __init__(self, space: Space, offset: int) -> None:
        self.space = space
        self.offset = offset

    @compiled
    def apply(self, block: Block) -> None:
        for i in range(block.count):
            genome = block.pool.columns(block.children[i], self.offset, self.space.width)
            self.space.sample(genome, block.rng)


class ScheduledRate(OperatorRate):
    def __init__(self, name: str, schedule: Schedule, most: float) -> None:
        self.name = name
        self.schedule = schedule
        self.most = most
        self.generation = -1
        self.update(0)

    @python
    def update(self, generation: int) -> None:
        if generation != self.generation:
            value = self.schedule(generation)
            if type(value) is not float or not 0 <= value < self.most:
                value = number(f"{self.name} at generation {generation}", value, 0, self.most)
            self.value = value
            self.generation = generation


class _CodedStage(BreedingStage):
    """Works on a part's string of rate bits: [mutation gene | crossover gene]."""

    offset: int
    length: int
    width: int

    def __init__(self, string: Part) -> None:
        self.offset = string.offset
        self.length = string.space.length
        self.width = string.space.width

    @compiled(inline=True)
    def string(self, block: Block, row: int) -> Words:
        return block.pool.columns(row, self.offset, self.width)


class _CodedInheritance(_CodedStage):
    """Copies the parent's string, with the decoded rates that follow it."""

    @compiled
    def apply(self, block: Block) -> None:
        for i in range(block.parent_count()):
            copy_words(self.string(block, block.parents[i]), self.string(block, block.children[i]))


class _CodedCrossing(_CodedStage):
    @compiled
    def apply(self, block: Block) -> None:
        for pair in range(block.parent_count() >> 1):
            cut = block.cuts[pair]
            if cut != NOT_CROSSED:
                if cut == ANY_CUT:
                    cut = 1 + block.rng.below(self.length - 1)
                c = self.string(block, block.children[2 * pair])
                d = self.string(block, block.children[2 * pair + 1])
                swap_tails(c, d, c, d, cut)


class _Decoding(_CodedStage):
    """Writes each gene's rate into the columns after the string."""

    bits: Ints
    low: Floats
    high: Floats

    def __init__(self, string: Part, genes: list[Coded]) -> None:
        super().__init__(string)
        self.bits = np.array([gene.bits for gene in genes])
        self.low = np.array([gene.low for gene in genes], float)
        self.high = np.array([gene.high for gene in genes], float)

    @compiled
    def apply(self, block: Block) -> None:
        start = 0
        for gene in range(len(self.bits)):
            bits = self.bits[gene]
            low = self.low[gene]
            high = self.high[gene]
            for i in range(block.count):
                row = block.children[i]
                rate = interpolate(
                    read_number(self.string(block, row), start, bits), bits, low, high
                )
                block.pool.floats(row)[self.offset + self.width + gene] = rate
            start += bits


class Heredity:
    """Binds one part's operators and their rates, and lines up the stages that breed the part."""

    def __init__(
        self, genes: RateGenes, part: Part, crossover: Variation, mutation: Variation
    ) -> None:
        self._genes = genes
        self.elitist = genes.elitist
        pool = genes.pool
        self.part_count = genes.part_count
        self.rates: dict[str, Rate] = {}  # a rate per gene stands here as its mean
        self.founding: list[BreedingStage] = [Sampling(part.space, part.offset)]
        self.breeding: list[BreedingStage] = []

        settings = {"mutation_rate": mutation.rate, "crossover_rate": crossover.rate}
        self._coded = {name: rate for name, rate in settings.items() if isinstance(rate, Coded)}
        self.coded_bits = sum(gene.bits for gene in self._coded.values())
        if self._coded:
            bits = Bits(self.coded_bits)
            self._string = Part(None, bits, pool.claim_columns(bits.width + len(self._coded)))

        mutation = mutation.bind(part, "mutation", self)
        crossover = crossover.bind(part, "crossover", self)
        self._flip_rate = mutation.chance
        pairing: Variation = crossover
        changes: list[Variation] = [mutation]
        if not isinstance(crossover, Crossover):
            pairing = Cloning()
            pairing.space = part.space
            pairing.offset = part.offset
            pairing.chance = crossover.chance
            changes.insert(0, crossover)
        self.breeding += (
            self._with_coded_genes(pairing, changes) if self._coded else [pairing, *changes]
        )

    def bind(self, name: str, rate: Any, limits: Limits, kind: Kind = CHANCE) -> OperatorRate:
        if isinstance(rate, Coded):
            after_string = self._string.offset + self._string.space.width
            bound = OperatorRate(column=after_string + list(self._coded).index(name))
        elif isinstance(rate, Evolving):
            bound = self._genes.add(rate, limits, kind)
        elif callable(rate):
            bound = ScheduledRate(name, rate, kind.most)
        else:
            bound = OperatorRate(float(np.max(rate)))
        self.rates[name] = Rate(rate.mean()) if isinstance(rate, np.ndarray) else bound
        return bound

    def _with_coded_genes(
        self, pairing: Variation, changes: list[Variation]
    ) -> list[BreedingStage]:
        """The 1997 order: cross, read the child's rates, mutate, and flip the rate bits too."""
        string = self._string
        genes = list(self._coded.values())
        decoding = _Decoding(string, genes)
        self.founding += [Sampling(string.space, string.offset), decoding]
        inheritance = _CodedInheritance(string)
        inheritance.width += len(genes)
        flips = BitFlip()
        flips.space = string.space
        flips.offset = string.offset
        flips.chance = self._flip_rate
        if not all(gene.mutates for gene in genes):
            flips.weights = np.concatenate([np.full(g.bits, float(g.mutates)) for g in genes])
        return [inheritance, pairing, _CodedCrossing(string), decoding, *changes, flips, decoding]
