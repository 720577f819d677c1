"""Which population runs next, from where and how large. It is asked between runs only."""

import math
from typing import cast

import numpy as np

from heritable.native import Floats, Ints, Struct, compiled
from heritable.pool import VIOLATION
from heritable.strategies.numeric.cmaes import CmaesSearcher, usual_offspring
from heritable.strategies.numeric.differential_evolution import DifferentialSearcher
from heritable.strategies.numeric.population import PopulationSearcher
from heritable.strategies.numeric.searcher import Searcher

# CMA-ES over the whole box, CMA-ES around the champion, and differential evolution.
_WIDE, _NEAR, _DIFFERENTIAL = range(3)
_WIDE_SIGMA, _NEAR_SIGMA = 0.15, 0.1  # the second is the most, and a tenth of it the least
_GENERATIONS_PER_GENE = 20  # that the horizon must leave for a run of CMA-ES
_MOST_OFFSPRING = 80  # in its first run; the limit then doubles
_FOUNDERS, _TRIALS_PER_FOUNDER = 22, 90  # each times the square root of the number of genes
# Constraints make local optima, so there runs are shorter, and most are differential evolution's.
_CONSTRAINED_TRIALS_PER_FOUNDER = 50
# Of an evaluation, for each kind of run. CMA-ES settles integer variables too early there.
_CONSTRAINED_PRICES, _CONSTRAINED_INTEGER_PRICES = (1, 3, 0.5), (3, 3, 0.3)
_INFEASIBLE_PRICE = 10  # for differential evolution that ends so: it cannot follow equalities
_POLISHING_DELAY = 0.2  # of the horizon, charged in advance to the runs near the champion
_RUNS_PER_CONSTRAINED_GROWTH = 3
_WIDE_EPSILON_QUANTILE = 0.5


class PopulationRestarts(Struct):
    """Takes the kind of run that has had the fewest evaluations so far."""

    kind: int
    runs: Ints
    spent: Floats
    constrained: bool  # whether a run has ended against a constraint

    def __init__(
        self, cma: CmaesSearcher | None, differential: DifferentialSearcher | None, batch_size: int
    ) -> None:
        self.cma, self.differential, self.batch_size = cma, differential, batch_size
        self.runs, self.spent = np.zeros(3, np.int64), np.zeros(3)

    def start_over(self) -> None:
        self.runs[:], self.constrained = 0, False
        self.spent[:] = [
            0 if part else math.inf for part in (self.cma, self.cma, self.differential)
        ]

    @compiled(inline=True)
    def is_near(self) -> bool:
        """Whether the present run began around the champion."""
        return self.kind == _NEAR

    def note(self, ended: Searcher) -> None:
        self.constrained |= cast(PopulationSearcher, ended).constrained
        prices = _CONSTRAINED_INTEGER_PRICES if ended.genes.integer_share else _CONSTRAINED_PRICES
        price = prices[self.kind] if self.constrained else 1
        if self.kind == _DIFFERENTIAL and ended.pool.scores[ended.best, VIOLATION]:
            price = _INFEASIBLE_PRICE
        self.spent[self.kind] += ended.spent * price

    def begin(self, horizon: int, rng: np.random.Generator, warm: bool) -> Searcher:
        """Start a run that suits `horizon` evaluations; if `warm`, at the champion."""
        if self.constrained and not self.spent[_NEAR]:
            self.spent[_NEAR] = _POLISHING_DELAY * horizon
        self.kind = _NEAR if warm and self.cma else int(np.argmin(self.spent))
        pace = _RUNS_PER_CONSTRAINED_GROWTH if self.constrained else 1
        earlier = min(int(self.runs[self.kind]) // pace, 20)
        self.runs[self.kind] += 1
        if self.kind == _DIFFERENTIAL:
            return self._begin_differential(horizon, earlier, warm)
        return self._begin_cma(horizon, earlier, rng)

    def _begin_cma(self, horizon: int, earlier: int, rng: np.random.Generator) -> Searcher:
        cma = cast(CmaesSearcher, self.cma)
        genes, first = cma.genes, self.runs.sum() == 1
        usual = usual_offspring(genes.count)
        growth = 2 ** (earlier if self.kind == _WIDE else earlier // 2)
        # Integers need no long approach to the optimum, but one that settles early stays wrong.
        integer = genes.integer_share
        affordable = int(horizon * (1 + 2 * integer) / (_GENERATIONS_PER_GENE * genes.count))
        offspring = max(min(affordable, _MOST_OFFSPRING * growth), usual)
        cma.constrained_offspring = 2 * usual * growth
        cma.epsilon_quantile = _WIDE_EPSILON_QUANTILE * (self.kind == _WIDE)
        if self.kind == _NEAR and cma.has_champion:
            sigma = _NEAR_SIGMA * 10 ** -rng.random()
            mean, keeps_covariance = genes.positions()[cma.champion], not first and not earlier % 2
            cma.begin_at(mean, sigma, offspring, keeps_covariance, genes.scales_at(mean))
        else:
            offset = (rng.random(genes.count) - 0.5) * (0.1 if first else 0.6)
            cma.begin_at(
                genes.floor + 0.5 + offset,
                _WIDE_SIGMA + integer / 10,
                offspring,
                keeps_covariance=False,
            )
        return cma

    def _begin_differential(self, horizon: int, earlier: int, warm: bool) -> Searcher:
        differential = cast(DifferentialSearcher, self.differential)
        root = math.sqrt(differential.genes.count)
        per_member = (
            _CONSTRAINED_TRIALS_PER_FOUNDER if self.constrained else _TRIALS_PER_FOUNDER
        ) * root
        founders = max(min(_FOUNDERS * root * 1.5**earlier, horizon / per_member), 10)
        allowance = int(min(founders, differential.capacity) * per_member)
        differential.begin_with(int(founders), max(5, self.batch_size // 2), allowance, warm)
        return differential
