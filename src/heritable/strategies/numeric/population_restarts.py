"""Where a population's next run begins, and how large it is. It is asked between runs only."""

import math
from dataclasses import dataclass, field

import numpy as np

from heritable.native import Floats
from heritable.spaces.window import SCALES_PER_WINDOW
from heritable.strategies.numeric.cmaes import CmaesSearcher, usual_offspring
from heritable.strategies.numeric.differential_evolution import DifferentialSearcher
from heritable.strategies.numeric.population import PopulationSearcher

_WIDE_SIGMA, _NEAR_SIGMA = 0.15, 0.1  # the second is the most, and a tenth of it the least
_GENERATIONS = 80  # times the square root of the genes, that the horizon must leave for CMA-ES
_MOST_OFFSPRING = 80  # in its first run; the limit then doubles
_FOUNDERS, _TRIALS_PER_FOUNDER = 22, 90  # each times the square root of the number of genes
# Constraints make local optima, so against them runs are shorter, grow later, and are mostly wide.
_CONSTRAINED_TRIALS_PER_FOUNDER, _RUNS_PER_CONSTRAINED_GROWTH = 50, 3
_CONSTRAINED_NEAR_PRICE = 3  # of an evaluation in a run near the champion
_POLISHING_DELAY = 0.2  # of the horizon, charged in advance to those runs
_WIDE_EPSILON_QUANTILE = 0.5
_WIDENING, _WIDENINGS = 4.0, 8  # of a window, by each wide run; after so many it starts again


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

    def wide_box(self) -> tuple[Floats, Floats]:
        """The corner and the sides of the box for a wide run, which has been counted.

        Open genes get a window that holds the champion, and that each run widens.
        """
        population, genes = self.population, self.population.genes
        if not genes.is_open.any():
            return genes.corner, genes.room
        sides = np.full(genes.count, _WIDENING ** ((self.wide.runs - 1) % _WIDENINGS - 1))
        if population.has_champion:
            sides *= genes.scales_at(genes.positions()[population.champion])
        sides = sides.clip(1, genes.room)
        corner = np.maximum(genes.corner - (sides - 1) / 2, genes.floor)
        return np.where(genes.is_open, np.minimum(corner, genes.ceiling - sides), corner), sides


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
        affordable = int(horizon * (1 + 2 * integers) / (_GENERATIONS * math.sqrt(genes.count)))
        offspring = max(min(affordable, _MOST_OFFSPRING * growth), usual)
        cma.constrained_offspring = 2 * usual * growth
        cma.epsilon.quantile = 0 if self.is_near else _WIDE_EPSILON_QUANTILE
        if self.is_near and cma.has_champion:
            mean = genes.positions()[cma.champion]
            sigma = _NEAR_SIGMA * 10 ** -rng.random()
            keeps_covariance = not first and not earlier % 2
            scales = genes.scales_at(mean)
        else:
            corner, scales = self.wide_box()
            offsets = (rng.random(genes.count) - 0.5) * (0.1 if first else 0.6)
            mean = corner + scales / 2 + scales * offsets
            sigma = _WIDE_SIGMA + integers / 10
            keeps_covariance = False
        if first:  # the user's scale is the size of its steps
            scales = np.where(genes.is_open, 1 / (SCALES_PER_WINDOW * sigma), scales)
        cma.begin_at(mean, sigma, offspring, keeps_covariance, scales)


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
        population.corner[:], population.sides[:] = self.wide_box()
        population.begin_with(int(founders), max(5, self.batch_size // 2), allowance, warm)
