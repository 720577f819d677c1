"""What one generation adds to mean fitness, and which operator adds it (equations 5-12).

Selection is proportional and the landscape holds still.
"""

from dataclasses import dataclass

import numpy as np
from numpy.polynomial import Polynomial
from numpy.typing import ArrayLike

from heritable.theory import checks
from heritable.theory.checks import Floats
from heritable.theory.crossover import cross_between, marginals, uncrossed
from heritable.theory.model import Model
from heritable.theory.mutation import walsh_transform


@dataclass(frozen=True)
class Gain:
    """The change in mean fitness made by each stage of a generation, in the order they run."""

    selection: float  # Var(f) / mean(f), so never negative.
    crossover: float
    mutation: float

    @property
    def total(self) -> float:
        return self.selection + self.crossover + self.mutation


def plain_model(
    fitness: ArrayLike, mutation: ArrayLike = 0.0, crossover: ArrayLike = 0.0
) -> tuple[Model, Floats]:
    """The model with these fixed rates, and the checked table of fitness."""
    model = Model(
        checks.bits_of(fitness),
        mutation=checks.numbers(mutation, "mutation"),
        crossover=checks.numbers(crossover, "crossover"),
    )
    return model, checks.numbers(fitness, "fitness")


def fitness_gain(
    frequencies: ArrayLike,
    fitness: ArrayLike,
    mutation: ArrayLike = 0.0,
    crossover: ArrayLike = 0.0,
) -> Gain:
    """The change in mean fitness over one generation, by stage (equations 5, 7 and 11)."""
    model, table = plain_model(fitness, mutation, crossover)
    parents = model.select(frequencies, table)
    crossed = model.cross(parents)
    stages = (model.population(frequencies), parents, crossed, model.mutate(crossed))
    return Gain(*np.diff([table @ stage for stage in stages]).tolist())


def crossover_gain_by_cut(
    frequencies: ArrayLike, fitness: ArrayLike, mutation: ArrayLike = 0.0
) -> Floats:
    """What crossing every pair at cut 1, 2, ... would add to the next mean fitness (equation 7).

    Crossover helps at the cuts with a positive entry. With rates p_c(k), it adds the mean over
    cuts of p_c(k) times the entry.
    """
    model, table = plain_model(fitness, mutation)
    parents = model.select(frequencies, table)
    # The mutation matrix is symmetric, so this is the expected fitness of each string's mutant.
    worth = model.mutate(table)
    crossed = [
        left @ worth.reshape(len(left), -1) @ right for left, right in marginals(parents, parents)
    ]
    return np.array(crossed) - worth @ parents


def mutant_fitness(children: Floats, table: Floats) -> Polynomial:
    """The mean fitness of `children` once mutated, as a polynomial in the mutation rate."""
    terms = walsh_transform(children) * walsh_transform(table) / len(table)
    by_order = np.bincount(np.bitwise_count(np.arange(len(table))), terms)
    # The window makes these the coefficients of powers of 1 - 2p, which are well conditioned.
    return Polynomial(by_order, domain=[0, 1], window=[1, -1])


def mutation_derivative(
    frequencies: ArrayLike, fitness: ArrayLike, mutation: float, crossover: ArrayLike = 0.0
) -> float:
    """The slope of the fitness gain against the mutation rate, at 0 and 1 too (equation 12)."""
    model, table = plain_model(fitness, crossover=crossover)
    children = model.step(frequencies, table)
    return float(mutant_fitness(children, table).deriv()(checks.probability(mutation, "mutation")))


def success_probability(
    frequencies: ArrayLike,
    fitness: ArrayLike,
    genotype: int,
    mutation: ArrayLike = 0.0,
    crossover: ArrayLike = 0.0,
) -> float:
    """The chance that a child of `genotype` is strictly fitter than it (equation 6).

    The mate is selected from the population. The child of an uncrossed pair is the copy of
    `genotype`; that of a crossed pair is either of the two.
    """
    model, table = plain_model(fitness, mutation)
    if checks.whole_number(genotype, "genotype", 0) >= len(table):
        raise ValueError(f"genotype must be below {len(table)}, not {genotype}")
    weights = checks.rates(crossover, "crossover", model.cuts, "cut") / model.cuts
    parent = np.zeros(len(table))
    parent[genotype] = 1
    children = cross_between(parent, model.select(frequencies, table), weights)
    children[genotype] += uncrossed(weights)
    return float(model.mutate(children)[table > table[genotype]].sum())
