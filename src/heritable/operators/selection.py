"""Choosing parents. None of these sorts or scans the population after a small change."""

import copy
import math
from typing import ClassVar, Self

import numpy as np
from numba import uint64

from heritable.checks import number, one_of, whole
from heritable.native import FloatRows, compiled, virtual
from heritable.native.machine import choose, view
from heritable.operators.population import Population
from heritable.operators.stage import Block, BreedingStage, Settings
from heritable.pool import COST, VIOLATION

__all__ = ["LinearRank", "Roulette", "Tournament"]


class Selection(Settings, BreedingStage):
    """Fills a block's parents with independent draws."""

    population: Population

    single_threaded: ClassVar[bool] = False

    def bind(self, population: Population, maximizing: bool) -> Self:
        bound = copy.copy(self)
        bound.population = population
        return bound

    @virtual
    def prepare(self, count: int) -> None:
        """Catch up with the population before `count` parents are drawn."""


@compiled(inline=True)
def _hold_tournaments(population: Population, size: int, block: Block) -> None:
    rng, rows, winners = block.rng, population.rows, block.parents
    count = block.parent_count()
    for i in range(count):
        winners[i] = rng.below(len(rows))
    for _ in range(size - 1):  # round by round, so that cache misses overlap
        for i in range(count):
            rival = rng.below(len(rows))
            winners[i] = choose(population.better(rival, winners[i]), rival, winners[i])
    for i in range(count):
        winners[i] = rows[uint64(winners[i])]


class Tournament(Selection):
    """The best of `size` members, drawn with replacement."""

    size: int

    def __init__(self, size: int = 2) -> None:
        self.size = whole("size", size, 1, 1_000_000)

    @compiled
    def apply(self, block: Block) -> None:
        _hold_tournaments(self.population, self.size, block)


class LinearRank(Selection):
    """Weights that fall linearly with rank, from `max` for the best to `min` for the worst.

    Members that tie share their ranks' weights. `min` defaults to 2 - `max`.
    """

    favour: float

    def __init__(self, max: float = 2.0, min: float | None = None) -> None:
        self.max = number("max", max, 0) if min is not None else number("max", max, 1, 2)
        self.min = 2 - self.max if min is None else number("min", min, 0, self.max)
        if self.max == 0:
            raise ValueError("max must be above 0")
        self.favour = self.max / (self.max + self.min)

    @compiled
    def apply(self, block: Block) -> None:
        # Taking the better of two different members with probability max / (max + min) gives
        # exactly these weights, with no ranks to keep.
        population, rng, size = self.population, block.rng, len(self.population.rows)
        for i in range(block.parent_count()):
            one = rng.below(size)
            two = rng.other_than(one, size) if size > 1 else one
            take_two = population.better(two, one) == (rng.uniform() < self.favour)
            block.parents[i] = population.rows[uint64(choose(take_two, two, one))]


# A node of the roulette's tree describes the scored members below it.
_COUNT, _WORST, _SUM, _BEST = range(4)  # _SUM adds up their distances from _WORST
_MOST_TRIES = 4  # per parent, on average, beyond which the tree is quicker than rejection


class Roulette(Selection):
    """Draw members in proportion to their weights.

    weights: "fitness" is f, for maximising scores of zero or more. "inverse" is 1/f, for
    minimising such scores. "distance" is the distance from the worst score, equal if all tie.
    "auto" is "fitness" whenever that applies, and otherwise "distance".
    """

    tree: FloatRows  # node k has children 2k and 2k + 1; the members are the last half
    base: float  # the cost that has weight zero
    inverse: bool
    from_zero: bool
    strict: bool

    def __init__(self, weights: str = "auto") -> None:
        self.weights = one_of("weights", weights, ("auto", "fitness", "inverse", "distance"))

    def bind(self, population: Population, maximizing: bool) -> Self:
        if self.weights == ("inverse" if maximizing else "fitness"):
            goal = "maximising" if maximizing else "minimising"
            raise ValueError(f"Roulette(weights={self.weights!r}) favours the worst when {goal}")
        bound = super().bind(population, maximizing)
        bound.tree = np.zeros((2 * len(population.rows), 4))
        bound.inverse = self.weights == "inverse"
        bound.strict = self.weights in ("fitness", "inverse")
        bound.from_zero = bound.strict or (maximizing and self.weights == "auto")
        return bound

    @compiled(inline=True)
    def _weight(self, node: int, base: float) -> float:
        tree = self.tree
        k = uint64(node)
        weight = tree[k, _SUM] + tree[k, _COUNT] * (base - tree[k, _WORST])
        return choose(tree[k, _COUNT] > 0, weight, 0.0)

    @compiled(inline=True)
    def _set_leaf(self, place: int) -> None:
        keys = self.population.keys
        node = uint64(len(self.population.rows) + place)
        scored = keys[place, VIOLATION] == 0
        cost = keys[place, COST]
        self.tree[node, _COUNT] = scored
        self.tree[node, _WORST] = (-1 / cost if self.inverse else cost) if scored else -math.inf
        self.tree[node, _BEST] = self.tree[node, _WORST] if scored else math.inf

    @compiled(inline=True)
    def _merge(self, node: int) -> None:
        tree = self.tree
        k = uint64(node)
        left = uint64(2 * node)
        right = uint64(2 * node + 1)
        tree[k, _WORST] = worst = max(tree[left, _WORST], tree[right, _WORST])
        tree[k, _BEST] = min(tree[left, _BEST], tree[right, _BEST])
        tree[k, _COUNT] = tree[left, _COUNT] + tree[right, _COUNT]
        tree[k, _SUM] = self._weight(left, worst) + self._weight(right, worst)

    @compiled
    def prepare(self, count: int) -> None:
        population, size = self.population, len(self.population.rows)
        if population.changed_count > len(population.changed):
            for place in range(size):
                self._set_leaf(place)
            for node in range(size - 1, 0, -1):
                self._merge(node)
        else:
            for i in range(population.changed_count):
                self._set_leaf(population.changed[i])
                node = size + population.changed[i]
                while node > 1:
                    node >>= 1
                    self._merge(node)
        worst = self.tree[1, _WORST]
        if self.strict and worst > 0:
            raise ValueError("Roulette's weights met a negative fitness; use weights='distance'")
        self.base = 0.0 if self.from_zero and worst <= 0 else worst
        if self._weight(1, self.base) == 0:  # all tie
            self.base += max(1.0, abs(self.base))

    @compiled
    def apply(self, block: Block) -> None:
        rows = self.population.rows
        base = self.base
        count = block.parent_count()
        total = self._weight(1, base)
        if not 0 < total < math.inf:  # nothing has scored, or a weight is infinite
            _hold_tournaments(self.population, 2, block)
            return
        heaviest = base - self.tree[1, _BEST]
        if heaviest * len(rows) <= _MOST_TRIES * total:
            # Weights are even enough to accept a random member with chance weight / heaviest.
            rng, parents, accepted = block.rng, block.parents, 0
            while accepted < count:
                place = rng.below(len(rows))
                parents[uint64(accepted)] = rows[uint64(place)]
                accepted += rng.uniform() * heaviest < self._weight(len(rows) + place, base)
            return
        # The children's cuts are not drawn yet, so their memory holds the spins.
        nodes = block.parents
        spins = view(block.cuts, 0, count, np.float64)
        for i in range(count):
            nodes[i] = 1
            spins[i] = block.rng.uniform() * total
        reach = 1
        while reach < len(rows):  # level by level, so that the descents overlap
            reach *= 2
            for i in range(count):
                inner = nodes[i] < len(rows)
                left = choose(inner, 2 * nodes[i], nodes[i])
                weight = self._weight(left, base)
                right = inner & (spins[i] >= weight)
                nodes[i] = left + right
                spins[i] -= choose(right, weight, 0.0)
        for i in range(count):
            nodes[i] = rows[uint64(nodes[i] - len(rows))]
