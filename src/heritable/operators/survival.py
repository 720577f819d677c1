"""Choosing who lives on.

Every scheme is a number of children per generation and a number of best members that are safe.
"""

import math
from numbers import Integral

import numpy as np
from numba import uint64

from heritable.checks import number, whole
from heritable.native import FloatRows, Ints, Struct, compiled, virtual
from heritable.native.machine import choose
from heritable.operators.population import Population
from heritable.operators.stage import Settings
from heritable.pool import COST, VIOLATION, Batch, ahead
from heritable.rng import Rng

MOST_MEMBERS = 100_000_000
_BRANCHES = 4  # of the heap: shallower than a binary one, and siblings lie side by side


class Replacement(Struct):
    """A survival scheme bound to a population."""

    population: Population
    offspring: int

    @virtual
    def found(self, batch: Batch) -> None:
        """Fill the population from a batch that is at least as large."""
        raise NotImplementedError

    @virtual
    def apply(self, batch: Batch, rng: Rng) -> None:
        raise NotImplementedError


class Survival(Settings):
    def bind(self, population: Population) -> Replacement:
        raise NotImplementedError


class _Elitist(Replacement):
    """Children replace random members outside the elite. If all are elite, they compete."""

    elite: Ints  # places, as a heap with the worst on top
    elite_keys: FloatRows
    others: Ints
    forgets_parents: bool

    def __init__(self, population: Population, offspring: int, elite: int) -> None:
        self.population, self.offspring = population, offspring
        self.elite = np.zeros(elite, np.int64)
        self.elite_keys = np.zeros((elite, 2))
        self.others = np.zeros(len(population.rows) - elite, np.int64)

    @compiled
    def _sink(self, node: int, place: int) -> None:
        """Put a member into the heap at `node`, and move it down below all worse ones."""
        places, keys = self.elite, self.elite_keys
        violation, cost = self.population.keys[place, VIOLATION], self.population.keys[place, COST]
        at, last = uint64(node), uint64(len(places) - 1)
        while at * uint64(_BRANCHES) < last:
            first = at * uint64(_BRANCHES) + uint64(1)
            worst, most_violation, most_cost = first, keys[first, VIOLATION], keys[first, COST]
            for branch in range(1, _BRANCHES):
                child = min(first + uint64(branch), last)
                worse = ahead(most_violation, most_cost, keys[child, VIOLATION], keys[child, COST])
                worst = choose(worse, child, worst)
                most_violation = choose(worse, keys[child, VIOLATION], most_violation)
                most_cost = choose(worse, keys[child, COST], most_cost)
            if not ahead(violation, cost, most_violation, most_cost):
                break
            places[at], keys[at, VIOLATION], keys[at, COST] = (
                places[worst],
                most_violation,
                most_cost,
            )
            at = worst
        places[at], keys[at, VIOLATION], keys[at, COST] = place, violation, cost

    @compiled(inline=True)
    def _promote(self, count: int) -> None:
        """Let the first `count` of the others displace elite members that are no better."""
        if len(self.elite):
            for i in range(count):
                place, last = self.others[i], self.elite[0]
                if not self.population.better(last, place):
                    self._sink(0, place)
                    self.others[i] = last

    @compiled(inline=True)
    def _compete(self, batch: Batch, first: int) -> None:
        population = self.population
        for index in range(first, batch.count):
            last = self.elite[0]
            if not population.pool.better(population.rows[last], batch.rows[index]):
                population.admit(last, batch, index)
                self._sink(0, last)

    @compiled
    def found(self, batch: Batch) -> None:
        size, elite = len(self.population.rows), len(self.elite)
        for place in range(size):
            self.population.admit(place, batch, place)
        for node in range(elite - 1, -1, -1):
            self._sink(node, node)
        for i in range(size - elite):
            self.others[i] = elite + i
        self._promote(size - elite)
        self._compete(batch, size)

    @compiled
    def apply(self, batch: Batch, rng: Rng) -> None:
        others = self.others
        if self.forgets_parents:
            self.found(batch)
        elif len(others) == 0:
            self._compete(batch, 0)
        else:
            for first in range(0, batch.count, len(others)):
                count = min(batch.count - first, len(others))
                for i in range(count):
                    if count < len(others):
                        j = i + rng.below(len(others) - i)
                        others[i], others[j] = others[j], others[i]
                    self.population.admit(others[i], batch, first + i)
                self._promote(count)


class Generational(Survival):
    """Children replace a fraction `gap` of the population, picked at random outside the elite.

    `elitism` is how many of the best are sure to survive: an int counts members, and a float is
    a fraction of the population. If that is everyone, one child at a time competes for a place.
    """

    def __init__(self, elitism: float = 0, gap: float = 1.0) -> None:
        is_count = isinstance(elitism, Integral)
        self.elitism = whole("elitism", elitism) if is_count else number("elitism", elitism, 0, 1)
        self.gap = number("gap", gap, 0, 1)
        if self.gap == 0:
            raise ValueError("gap must be above 0")

    def bind(self, population: Population) -> Replacement:
        size, elite = len(population.rows), self.elitism
        if isinstance(elite, float):
            elite = math.ceil(round(elite * size, 6))  # 0.07 * 100 is a hair above 7
        if elite > size:
            raise ValueError(f"elitism ({elite}) is larger than the population ({size})")
        return _Elitist(population, max(1, min(round(self.gap * size), size - elite)), elite)


class SteadyState(Survival):
    """Each generation, `offspring` children replace the worst members, even if they are worse."""

    def __init__(self, offspring: int = 2) -> None:
        self.offspring = whole("offspring", offspring, 1)

    def bind(self, population: Population) -> Replacement:
        offspring = min(self.offspring, len(population.rows))
        return _Elitist(population, offspring, len(population.rows) - offspring)


class Plus(Survival):
    """(mu + lambda): the best of parents and `offspring` children survive, children winning ties.

    `offspring` defaults to the size of the population.
    """

    def __init__(self, offspring: int | None = None) -> None:
        self.offspring = (
            None if offspring is None else whole("offspring", offspring, 1, MOST_MEMBERS)
        )

    def bind(self, population: Population) -> Replacement:
        size = len(population.rows)
        return _Elitist(population, self.offspring or size, size)


class Comma(Plus):
    """(mu, lambda): the best of `offspring` children survive, and no parent.

    `offspring` defaults to four times the size of the population.
    """

    def bind(self, population: Population) -> Replacement:
        size = len(population.rows)
        offspring = self.offspring or 4 * size
        if offspring < size:
            raise ValueError(f"offspring ({offspring}) must be at least the population ({size})")
        replacement = _Elitist(population, offspring, size)
        replacement.forgets_parents = True
        return replacement
