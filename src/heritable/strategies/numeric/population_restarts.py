"""Where a population's next run begins, and how large it is. It is asked between runs only."""

import math
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from heritable.native import Floats
from heritable.spaces.window import SCALES_PER_WINDOW
from heritable.strategies.numeric import parts
from heritable.strategies.numeric.cmaes import CmaesSearcher, usual_offspring
from heritable.strategies.numeric.differential_evolution import DifferentialSearcher
from heritable.strategies.numeric.population import PopulationSearcher

_WIDE_SIGMA, _NEAR_SIGMA = 0.15, 0.1  # the second is the most, and a tenth of it the least
_GENERATIONS = 80  # times the square root of the genes, that the horizon must leave for CMA-ES
_MOST_OFFSPRING = 80  # in its first run; the limit then doubles
_FOUNDERS = 0.08  # times the square root of the genes times the horizon
_LEAST_TRIALS = 400  # per gene, for differential evolution
_RUNS_PER_CONSTRAINED_GROWTH = 3  # constraints make local optima, so more runs are better
_WIDE_EPSILON_QUANTILE = 0.5
_WIDENING, _WIDENINGS = 4.0, 8  # of a window, by each wide run; after so many it starts again


@dataclass
class PopulationRestarts:
    """A run is either wide, over the whole box, or near the champion."""

    population: PopulationSearcher
    batch_size: int
    is_near: bool = False
    wide_runs: int = 0
    near_runs: int = 0
    constrained: bool = False  # whether a run has ended against a constraint

    parts: ClassVar[tuple[str, ...]]  # the last is that of a warm start

    def start_over(self) -> None:
        self.wide_runs = 0
        self.near_runs = 0
        self.constrained = False

    def note_end(self) -> None:
        self.constrained |= self.population.constrained

    def count_run(self) -> int:
        """Returns how many times a run of this kind should have grown by now."""
        self.near_runs += self.is_near
        self.wide_runs += not self.is_near
        pace = _RUNS_PER_CONSTRAINED_GROWTH if self.constrained else 1
        return min(((self.near_runs if self.is_near else self.wide_runs) - 1) // pace, 20)

    def fits(self, horizon: int) -> bool:
        """Whether a run could get anywhere in so many evaluations."""
        return True

    def begin(self, part: str, horizon: int, rng: np.random.Generator, warm: bool) -> None:
        """Start a run that suits `horizon` evaluations; if `warm`, at the champion."""
        raise NotImplementedError

    def wide_box(self) -> tuple[Floats, Floats]:
        """The corner and the sides of the box for a wide run, which has been counted.

        Open genes get a window that holds the champion, and that each run widens.
        """
        population, genes = self.population, self.population.genes
        if not genes.is_open.any():
            return genes.corner, genes.room
        sides = np.full(genes.count, _WIDENING ** ((self.wide_runs - 1) % _WIDENINGS - 1))
        if population.has_champion:
            sides *= genes.scales_at(genes.positions()[population.champion])
        sides = sides.clip(1, genes.room)
        corner = np.maximum(genes.corner - (sides - 1) / 2, genes.floor)
        return np.where(genes.is_open, np.minimum(corner, genes.ceiling - sides), corner), sides


class CmaesRestarts(PopulationRestarts):
    """Wide runs and near ones take turns, much as in BIPOP-CMA-ES (Hansen, 2009)."""

    population: CmaesSearcher

    parts = parts.CMAES, parts.CMAES_NEAR

    def begin(self, part: str, horizon: int, rng: np.random.Generator, warm: bool) -> None:
        cma, genes = self.population, self.population.genes
        self.is_near = part == self.parts[-1]
        earlier = self.count_run()
        usual = usual_offspring(genes.count)
        growth = 2 ** (earlier // 2 if self.is_near else earlier)
        first = self.wide_runs + self.near_runs == 1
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
    """Every run is wide, and shrinks to a few members by the end of its horizon."""

    population: DifferentialSearcher

    parts = (parts.DIFFERENTIAL,)

    def fits(self, horizon: int) -> bool:
        return horizon >= _LEAST_TRIALS * self.population.genes.count

    def begin(self, part: str, horizon: int, rng: np.random.Generator, warm: bool) -> None:
        population = self.population
        self.count_run()
        founders = max(_FOUNDERS * math.sqrt(population.genes.count * horizon), 10)
        population.corner[:], population.sides[:] = self.wide_box()
        population.begin_with(int(founders), max(4, self.batch_size // 2), horizon, warm)
