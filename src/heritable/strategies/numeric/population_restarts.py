"""Where a population's next run begins, and how large it is. It is asked between runs only."""

import math
from dataclasses import dataclass, field

import numpy as np

from heritable.strategies.numeric.cmaes import CmaesSearcher, usual_offspring
from heritable.strategies.numeric.differential_evolution import DifferentialSearcher
from heritable.strategies.numeric.population import PopulationSearcher

_WIDE_SIGMA, _NEAR_SIGMA = 0.15, 0.1  # the second is the most, and a tenth of it the least
_GENERATIONS_PER_GENE = 20  # that the horizon must leave for a run of CMA-ES
_MOST_OFFSPRING = 80  # in its first run; the limit then doubles
_FOUNDERS, _TRIALS_PER_FOUNDER = 22, 90  # each times the square root of the number of genes
# Constraints make local optima, so against them runs are shorter, grow later, and are mostly wide.
_CONSTRAINED_TRIALS_PER_FOUNDER, _RUNS_PER_CONSTRAINED_GROWTH = 50, 3
_CONSTRAINED_NEAR_PRICE = 3  # of an evaluation in a run near the champion
_POLISHING_DELAY = 0.2  # of the horizon, charged in advance to those runs
_WIDE_EPSILON_QUANTILE = 0.5


@dataclass
class _Tally:
    runs: int = 0
    spent: float = 0.0  # evaluations, each at its price


@dataclass
class PopulationRestarts:
    """A run is either wide, over the whole box, or near the champion."""

    population: PopulationSearcher
    batch_size: int
    is_near: bool = False
    wide: _Tally = field(default_factory=_Tally)
    near: _Tally = field(default_factory=_Tally)
    constrained: bool = False  # whether a run has ended against a constraint

    @property
    def _tally(self) -> _Tally:
        return self.near if self.is_near else self.wide

    def start_over(self) -> None:
        self.wide = _Tally()
        self.near = _Tally()
        self.constrained = False

    def note_end(self) -> None:
        self.constrained |= self.population.constrained
        price = _CONSTRAINED_NEAR_PRICE if self.constrained and self.is_near else 1
        self._tally.spent += price * self.population.spent

    def count_run(self) -> int:
        """Returns how many times a run of this kind should have grown by now."""
        self._tally.runs += 1
        pace = _RUNS_PER_CONSTRAINED_GROWTH if self.constrained else 1
        return min((self._tally.runs - 1) // pace, 20)

    def begin(self, horizon: int, rng: np.random.Generator, warm: bool) -> None:
        """Start a run that suits `horizon` evaluations; if `warm`, at the champion."""
        raise NotImplementedError


class CmaesRestarts(PopulationRestarts):
    """Takes the kind of run that has had fewer evaluations, much as BIPOP does (Hansen, 2009)."""

    population: CmaesSearcher

    def begin(self, horizon: int, rng: np.random.Generator, warm: bool) -> None:
        cma, genes = self.population, self.population.genes
        if self.constrained and not self.near.spent:
            self.near.spent = _POLISHING_DELAY * horizon
        self.is_near = warm or self.near.spent < self.wide.spent
        earlier = self.count_run()
        usual = usual_offspring(genes.count)
        growth = 2 ** (earlier // 2 if self.is_near else earlier)
        first = self.wide.runs + self.near.runs == 1
        # Integers need no long approach to the optimum, but one that settles early stays wrong.
        integers = genes.integer_share
        affordable = int(horizon * (1 + 2 * integers) / (_GENERATIONS_PER_GENE * genes.count))
        offspring = max(min(affordable, _MOST_OFFSPRING * growth), usual)
        cma.constrained_offspring = 2 * usual * growth
        cma.epsilon.quantile = 0 if self.is_near else _WIDE_EPSILON_QUANTILE
        if self.is_near and cma.has_champion:
            mean = genes.positions()[cma.champion]
            sigma = _NEAR_SIGMA * 10 ** -rng.random()
            keeps_covariance = not first and not earlier % 2
            cma.begin_at(mean, sigma, offspring, keeps_covariance, genes.scales_at(mean))
        else:
            mean = genes.floor + 0.5 + (rng.random(genes.count) - 0.5) * (0.1 if first else 0.6)
            cma.begin_at(mean, _WIDE_SIGMA + integers / 10, offspring, keeps_covariance=False)


class DifferentialRestarts(PopulationRestarts):
    """Every run is wide, with half as many members again as the last."""

    population: DifferentialSearcher

    def begin(self, horizon: int, rng: np.random.Generator, warm: bool) -> None:
        population, root = self.population, math.sqrt(self.population.genes.count)
        trials = root * (
            _CONSTRAINED_TRIALS_PER_FOUNDER if self.constrained else _TRIALS_PER_FOUNDER
        )
        founders = max(min(_FOUNDERS * root * 1.5 ** self.count_run(), horizon / trials), 10)
        allowance = int(min(founders, population.capacity) * trials)
        population.begin_with(int(founders), max(5, self.batch_size // 2), allowance, warm)
