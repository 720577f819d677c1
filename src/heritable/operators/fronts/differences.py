"""Differential variation between members that are near one another on a front."""

import math

from heritable.native import Floats, Struct, compiled
from heritable.operators.fronts.genes import RealGenes
from heritable.operators.population import Population
from heritable.pool import OBJECTIVES, copy_words
from heritable.rng import Rng

_RIVALS = 4  # in the tournament for a parent
_MOST_DRAWS = 8  # of which the nearest is a neighbour
_LEAST_FACTOR = 0.25


class DifferentialVariation(Struct):
    """Adds a difference of two neighbours to a member's real genes (Storn and Price, 1997).

    Where a front runs along constraints, a step that keeps to them moves several genes together,
    which crossover gene by gene seldom does.
    """

    population: Population
    genes: RealGenes
    spans: Floats  # of the objectives among the members; their owner keeps them up to date
    rng: Rng

    def __init__(self, population: Population, genes: RealGenes, spans: Floats, rng: Rng) -> None:
        self.population = population
        self.genes = genes
        self.spans = spans
        self.rng = rng

    @compiled
    def rewrite(self, row: int) -> None:
        pool = self.population.pool
        parent = self._parent()
        plus = pool.floats(self._neighbour(parent))
        minus = pool.floats(self._neighbour(parent))
        factor = _LEAST_FACTOR ** self.rng.uniform()
        copy_words(pool.genome(parent), pool.genome(row))
        child = pool.floats(row)
        for gene in range(len(self.genes.words)):
            word = self.genes.words[gene]
            child[word] = self.genes.clipped(
                gene, child[word] + factor * (plus[word] - minus[word])
            )

    @compiled
    def _parent(self) -> int:
        size = len(self.population.rows)
        winner = self.rng.below(size)
        for _ in range(_RIVALS - 1):
            rival = self.rng.below(size)
            if self.population.better(rival, winner):
                winner = rival
        return self.population.rows[winner]

    @compiled
    def _neighbour(self, row: int) -> int:
        members = self.population.rows
        scores = self.population.pool.scores
        nearest = row
        least = math.inf
        for _ in range(1 + self.rng.below(_MOST_DRAWS)):
            other = members[self.rng.below(len(members))]
            distance = 0.0
            for k in range(len(self.spans)):
                gap = scores[other, OBJECTIVES + k] - scores[row, OBJECTIVES + k]
                distance += (gap / self.spans[k]) ** 2
            if nearest == row or (other != row and distance < least):
                nearest = other
                least = distance
        return nearest
