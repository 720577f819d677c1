"""What every exact model can do once it knows one generation: runs and steady states."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import count, islice, pairwise

import numpy as np
from numpy.typing import ArrayLike

from heritable.theory import checks, selection
from heritable.theory.checks import Floats, Indices

# One fitness per trait, or a function from (generation, trait frequencies) to that.
Landscape = ArrayLike | Callable[[int, Floats], ArrayLike]


@dataclass(frozen=True, eq=False)
class Generation:
    """A population, before selection, and the landscape that it faces."""

    frequencies: Floats
    traits: Floats
    fitness: Floats

    @property
    def mean_fitness(self) -> float:
        return float(self.traits @ self.fitness)


@dataclass(frozen=True, eq=False)
class Trajectory:
    """A run, with one row per generation and the start in row 0."""

    traits: Floats  # The frequency of each trait, one per column.
    mean_fitness: Floats
    mutation_rate: Floats  # The population's mean.
    crossover_rate: Floats
    final: Floats  # The last frequency of every genotype, from which a run can go on.


def growth_as_fitness(mean_fitness: float | Floats, before: Floats, after: Floats) -> Floats:
    """Equation 14: the fitness with which selection alone would turn `before` into `after`."""
    return np.divide(
        mean_fitness * after, before, out=np.full(before.shape, np.nan), where=before > 0
    )


class Dynamics(ABC):
    """An infinite population of genotypes, each showing one trait, on which fitness depends.

    Every method takes `frequencies` per genotype, or per trait to share each trait equally among
    its synonyms, and `fitness` per trait.
    """

    def __init__(self, genotype_count: int, trait_count: int, tournament: int | None) -> None:
        self.genotype_count = genotype_count
        self.trait_count = trait_count
        self.tournament = (
            None if tournament is None else checks.whole_number(tournament, "tournament", 1)
        )

    @property
    @abstractmethod
    def trait_of(self) -> Indices:
        """The trait that each genotype shows."""

    @abstractmethod
    def mean_rates(self, frequencies: Floats) -> tuple[float, float]:
        """The mean rates of mutation and crossover, given the frequency of every genotype."""

    @abstractmethod
    def _breed(self, parents: Floats) -> Floats:
        """The frequencies of the children of selected parents."""

    def _total_by_trait(self, frequencies: Floats) -> Floats:
        return np.bincount(self.trait_of, frequencies, self.trait_count).astype(np.float64)

    def _scale_by_trait(self, frequencies: Floats, factors: Floats) -> Floats:
        return frequencies * factors[self.trait_of]

    def population(self, frequencies: ArrayLike | None = None) -> Floats:
        """The frequency of every genotype; all are equal if `frequencies` is None."""
        if frequencies is None:
            return np.full(self.genotype_count, 1 / self.genotype_count)
        given = checks.numbers(frequencies, "frequencies")
        if given.size == self.genotype_count or given.size != self.trait_count:
            return checks.distribution(given, "frequencies", self.genotype_count)
        traits = checks.distribution(given, "frequencies", self.trait_count)
        each = np.ones(self.genotype_count)
        return self._scale_by_trait(each, traits / self._total_by_trait(each))

    def evolve(self, frequencies: ArrayLike | None, fitness: Landscape) -> Iterator[Generation]:
        """Yield the start and then each generation, without end, keeping none of them."""
        current = self.population(frequencies)
        for generation in count():
            traits = self._total_by_trait(current)
            table = fitness(generation, traits.copy()) if callable(fitness) else fitness
            state = Generation(current, traits, checks.vector(table, "fitness", self.trait_count))
            yield state
            current = self._breed(self._select(state))

    def _select(self, state: Generation) -> Floats:
        if self.tournament is None:
            growth = selection.proportional(state.traits, state.fitness)
        else:
            growth = selection.tournament(state.traits, state.fitness, self.tournament)
        return self._scale_by_trait(state.frequencies, growth)

    def select(self, frequencies: ArrayLike | None, fitness: ArrayLike) -> Floats:
        """The frequency of every genotype among the parents."""
        return self._select(next(self.evolve(frequencies, fitness)))

    def step(self, frequencies: ArrayLike | None, fitness: ArrayLike) -> Floats:
        """The frequency of every genotype one generation later."""
        return self._breed(self.select(frequencies, fitness))

    def effective_fitness(self, frequencies: ArrayLike | None, fitness: ArrayLike) -> Floats:
        """mean(f) P(t + 1) / P(t) for every genotype; NaN for those that are absent."""
        now, later = islice(self.evolve(frequencies, fitness), 2)
        return growth_as_fitness(now.mean_fitness, now.frequencies, later.frequencies)

    def trajectory(
        self, frequencies: ArrayLike | None, fitness: Landscape, generations: int
    ) -> Trajectory:
        """Run for `generations`, recording trait frequencies, mean fitness and mean rates."""
        rows = checks.record_length(generations, self.trait_count + 3)
        traits = np.empty((rows, self.trait_count))
        mean_fitness, mutation, crossover = np.empty((3, rows))
        for row, state in enumerate(islice(self.evolve(frequencies, fitness), rows)):
            traits[row] = state.traits
            mean_fitness[row] = state.mean_fitness
            mutation[row], crossover[row] = self.mean_rates(state.frequencies)
        return Trajectory(traits, mean_fitness, mutation, crossover, state.frequencies)

    def steady_state(
        self,
        frequencies: ArrayLike | None,
        fitness: ArrayLike,
        *,
        tolerance: float = 1e-12,
        max_generations: int = 100_000,
    ) -> Floats:
        """The genotype frequencies at which a run from `frequencies` comes to rest.

        At rest no frequency falls by more than `tolerance` in a generation, and none grows by more
        than that fraction of itself: a rare type that is still invading keeps the run going.
        """
        if callable(fitness):
            raise ValueError("a steady state needs a fixed table of fitness, not a function")
        tolerance = checks.probability(tolerance, "tolerance")
        limit = checks.whole_number(max_generations, "max_generations", 1)
        for now, later in islice(pairwise(self.evolve(frequencies, fitness)), limit):
            change = later.frequencies - now.frequencies
            if change.min() >= -tolerance and (change <= tolerance * now.frequencies).all():
                return later.frequencies
        raise RuntimeError(
            f"no steady state within {limit} generations: frequencies still move by "
            f"{np.abs(change).max():.1e}; raise max_generations or tolerance, or look for a cycle"
        )
