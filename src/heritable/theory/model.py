"""The exact model of a genetic algorithm on bit strings, with fixed or coded rates."""

from collections.abc import Callable
from typing import Protocol, TypedDict, Unpack, runtime_checkable

import numpy as np
from numpy.typing import ArrayLike

from heritable.theory import checks
from heritable.theory.checks import Floats, Indices
from heritable.theory.crossover import cross, cross_coded
from heritable.theory.dynamics import Dynamics
from heritable.theory.mutation import CodedMutation, FixedMutation

MAX_MUTATION_GENE_BITS = 12  # The gene mutates through a full matrix, of 4**bits entries.


@runtime_checkable
class RateGene(Protocol):
    """A rate written in `bits` bits of the chromosome, such as `heritable.Coded`."""

    @property
    def bits(self) -> int: ...
    @property
    def low(self) -> float: ...
    @property
    def high(self) -> float: ...
    @property
    def mutates(self) -> bool: ...


Rate = ArrayLike | RateGene


def _gene_bits(rate: Rate, name: str) -> int:
    return checks.whole_number(rate.bits, f"{name} bits", 1) if isinstance(rate, RateGene) else 0


def _decode(gene: RateGene, name: str) -> Floats:
    """The rate that each value of the gene stands for."""
    low = checks.probability(gene.low, f"{name} low")
    high = checks.probability(gene.high, f"{name} high")
    if low > high:
        raise ValueError(f"{name} low ({low}) is above high ({high})")
    return np.linspace(low, high, 2**gene.bits)


class Model(Dynamics):
    """Selection, one-point crossover and bit flips in an infinite population (equations 1-4).

    A chromosome is [trait of `bits` bits | mutation gene | crossover gene], where only a coded
    rate has a gene. Genotypes are numbered with bit 0 leftmost and most significant.

    Args:
        bits: The length of the trait, which is all that fitness reads.
        mutation: The chance that a bit flips: one number, one per bit of the chromosome, or a gene.
        crossover: The chance that a pair uses the cut that it drew: one number, one per cut, or a
            gene.
        tournament: Select the best of this many draws. None selects in proportion to fitness.
        trait_only: Cut only inside the trait; the rate genes go with the right-hand piece.
    """

    def __init__(
        self,
        bits: int,
        *,
        mutation: Rate = 0.0,
        crossover: Rate = 0.0,
        tournament: int | None = None,
        trait_only: bool = False,
    ) -> None:
        self.bits = checks.whole_number(bits, "bits", 1)
        lengths = (self.bits, _gene_bits(mutation, "mutation"), _gene_bits(crossover, "crossover"))
        length = checks.within_bit_limit(sum(lengths))
        if lengths[1] > MAX_MUTATION_GENE_BITS:
            raise ValueError(
                f"the mutation gene has {lengths[1]} bits; the limit is {MAX_MUTATION_GENE_BITS}"
            )
        super().__init__(2**length, 2**self.bits, tournament)
        # Frequencies reshaped to this are indexed [trait, mutation gene, crossover gene].
        self.shape = tuple(2**part for part in lengths)
        self.cuts = (self.bits if trait_only else length) - 1

        flips = [
            not isinstance(rate, RateGene) or rate.mutates for rate in (0, mutation, crossover)
        ]
        mutable = np.repeat(flips, lengths).astype(np.float64)
        self.mutate: Callable[[Floats], Floats]
        if isinstance(mutation, RateGene):
            self._mutation_rates = _decode(mutation, "mutation")
            self.mutate = CodedMutation(self._mutation_rates, mutable, self.bits)
        else:
            self._mutation_rates = checks.rates(mutation, "mutation", length, "bit")
            self.mutate = FixedMutation(self._mutation_rates * mutable)

        if isinstance(crossover, RateGene):
            self._crossover_rates = _decode(crossover, "crossover")
        else:
            self._crossover_rates = checks.rates(crossover, "crossover", self.cuts, "cut")

    @property
    def trait_of(self) -> Indices:
        return np.arange(self.genotype_count) // (self.shape[1] * self.shape[2])

    @property
    def mutation_gene_of(self) -> Indices:
        """The value of each genotype's mutation gene."""
        return np.arange(self.genotype_count) // self.shape[2] % self.shape[1]

    @property
    def crossover_gene_of(self) -> Indices:
        """The value of each genotype's crossover gene."""
        return np.arange(self.genotype_count) % self.shape[2]

    def cross(self, parents: Floats) -> Floats:
        """The frequencies after crossover alone, given those of every genotype before it."""
        if self.shape[2] > 1:
            return cross_coded(parents, self._crossover_rates, self.cuts)
        return cross(parents, self._crossover_rates / self.cuts)

    def mean_rates(self, frequencies: Floats) -> tuple[float, float]:
        genes = frequencies.reshape(self.shape).sum(axis=0)
        return (
            _mean_rate(self._mutation_rates, genes.sum(axis=1)),
            _mean_rate(self._crossover_rates, genes.sum(axis=0)),
        )

    def _breed(self, parents: Floats) -> Floats:
        return self.mutate(self.cross(parents))

    # Synonyms lie side by side here, so these two need no table of traits.

    def _total_by_trait(self, frequencies: Floats) -> Floats:
        return frequencies.reshape(self.trait_count, -1).sum(axis=1)

    def _scale_by_trait(self, frequencies: Floats, factors: Floats) -> Floats:
        return (frequencies.reshape(self.trait_count, -1) * factors[:, None]).ravel()


def _mean_rate(rates: Floats, gene_frequencies: Floats) -> float:
    """Average a coded rate over the population, and a fixed one over its bits or cuts."""
    if len(gene_frequencies) > 1:
        return float(rates @ gene_frequencies)
    return float(rates.mean()) if len(rates) else 0.0


class _Options(TypedDict, total=False):
    tournament: int | None
    trait_only: bool


def step(
    frequencies: ArrayLike,
    fitness: ArrayLike,
    mutation: Rate = 0.0,
    crossover: Rate = 0.0,
    **options: Unpack[_Options],
) -> Floats:
    """The next generation's frequencies, from 2**n frequencies and fitnesses.

    The rates, and the options `tournament` and `trait_only`, are those of `Model`.
    """
    model = Model(checks.bits_of(fitness), mutation=mutation, crossover=crossover, **options)
    return model.step(frequencies, fitness)


def effective_fitness(
    frequencies: ArrayLike,
    fitness: ArrayLike,
    mutation: Rate = 0.0,
    crossover: Rate = 0.0,
    **options: Unpack[_Options],
) -> Floats:
    """The fitness with which selection alone would do what `step` does; NaN where P is 0."""
    model = Model(checks.bits_of(fitness), mutation=mutation, crossover=crossover, **options)
    return model.effective_fitness(frequencies, fitness)
