"""Choosing who lives on.

Every scheme is a number of children per generation and a number of best members that are safe.
"""

import math
from numbers import Integral

import numpy as np
from numba import uint64

from heritable.checks import number, whole
from heritable.native import FloatRows, IntRows, Ints, Struct, compiled, virtual
from heritable.native.machine import choose, view
from heritable.operators.population import Population
from heritable.operators.stage import Settings
from heritable.pool import COST, VIOLATION, Batch, ahead
from heritable.rng import Rng

__all__ = ["Comma", "Generational", "Plus", "SteadyState"]

MOST_MEMBERS = 100_000_000
_LEAF = 2


@compiled(inline=True)
def _key(scores: FloatRows, row: int, column: int) -> int:
    """A score as an integer in the same order. Choosing between floats would cost a branch."""
    bits = view(scores, row * scores.shape[1] + column, 1, np.int64)[0]
    return choose(bits < 0, -(bits & (2**63 - 1)), bits)


class Replacement(Struct):
    """A survival scheme bound to a population."""

    population: Population
    offspring: int

    elitist = True  # whether most parents stay until a child beats them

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

    # A knock-out tree finds the worst of the elite. Node k holds the worse of nodes 2k and 2k + 1,
    # and the last half are the elite. Unlike a heap's, an update's path is known in advance, so
    # its cache misses overlap.
    tree: IntRows  # violation and cost, as `_key` gives them, and the leaf that they come from
    elite: Ints  # the leaves' places in the population
    others: Ints
    forgets_parents: bool

    def __init__(self, population: Population, offspring: int, elite: int) -> None:
        self.population = population
        self.offspring = offspring
        self.tree = np.zeros((2 * elite, 3), np.int64)
        self.elite = np.zeros(elite, np.int64)
        self.others = np.zeros(len(population.rows) - elite, np.int64)
        self.elitist = 2 * elite >= len(population.rows)

    @compiled
    def _seat(self, leaf: int, place: int) -> None:
        """Put a member on a leaf and update the nodes above it. Of two that tie, it stays."""
        tree = self.tree
        keys = self.population.keys
        node = uint64(len(self.elite) + leaf)
        violation = _key(keys, place, VIOLATION)
        cost = _key(keys, place, COST)
        source = leaf
        self.elite[leaf] = place
        while True:
            tree[node, VIOLATION] = violation
            tree[node, COST] = cost
            tree[node, _LEAF] = source
            if node == uint64(1):
                return
            rival = node ^ uint64(1)
            stays = ahead(tree[rival, VIOLATION], tree[rival, COST], violation, cost)
            violation = choose(stays, violation, tree[rival, VIOLATION])
            cost = choose(stays, cost, tree[rival, COST])
            source = choose(stays, source, tree[rival, _LEAF])
            node >>= uint64(1)

    @compiled(inline=True)
    def _is_elite(self, scores: FloatRows, row: int) -> bool:
        violation = _key(scores, row, VIOLATION)
        cost = _key(scores, row, COST)
        return not ahead(self.tree[1, VIOLATION], self.tree[1, COST], violation, cost)

    @compiled(inline=True)
    def _promote(self, count: int) -> None:
        """Let the first `count` of the others displace elite members that are no better."""
        keys = self.population.keys
        for i in range(count if len(self.elite) else 0):
            place = self.others[i]
            if self._is_elite(keys, place):
                leaf = self.tree[1, _LEAF]
                self.others[i] = self.elite[leaf]
                self._seat(leaf, place)

    @compiled
    def _compete(self, batch: Batch, first: int) -> None:
        scores = self.population.pool.scores
        for index in range(first, batch.count):
            if self._is_elite(scores, batch.rows[index]):
                leaf = self.tree[1, _LEAF]
                self.population.admit(self.elite[leaf], batch, index)
                self._seat(leaf, self.elite[leaf])

    @compiled
    def found(self, batch: Batch) -> None:
        size = len(self.population.rows)
        elite = len(self.elite)
        for place in range(size):
            self.population.admit(place, batch, place)
            if place < elite:  # each node is right once the last leaf below it is seated
                self._seat(place, place)
            else:
                self.others[place - elite] = place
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
        size = len(population.rows)
        elite = self.elitism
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
        replacement.elitist = False
        return replacement
