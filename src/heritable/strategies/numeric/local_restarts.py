"""Which local searcher runs next, and from where. It is asked between runs only."""

from dataclasses import dataclass
from typing import cast

import numpy as np

from heritable.native import Floats
from heritable.strategies.numeric.coordinate_search import CoordinateSearch
from heritable.strategies.numeric.integer_newton import IntegerNewton
from heritable.strategies.numeric.lbfgs import Lbfgs
from heritable.strategies.numeric.local import LocalSearcher
from heritable.strategies.numeric.projection import GradientProjection
from heritable.strategies.numeric.searcher import NumericSearcher

_LOCAL_SHARE, _RESTART_SHARE, _PAYING_RESTART_SHARE = 0.5, 0.1, 0.3
_SIDESTEPS = 0.5  # the share of restarts that begin one integer step away from the champion


@dataclass
class LocalRestarts:
    """The champion gets a descent, a sweep and a model when they are wanted.

    Between times the local searcher is a *restart*: a descent from another point.
    """

    descent: Lbfgs | None
    sweep: CoordinateSearch | None
    projection: GradientProjection | None
    lattice: IntegerNewton | None
    wants_descent: bool = False
    wants_sweep: bool = False
    wants_lattice: bool = False
    restarting: bool = False
    restarts_pay: bool = False
    sidesteps: int = 0

    @property
    def local_searchers(self) -> list[LocalSearcher]:
        return [part for part in (self.descent, self.sweep, self.projection, self.lattice) if part]

    def start_over(self) -> None:
        self.wants_descent = self.wants_sweep = self.wants_lattice = False
        self.restarting = self.restarts_pay = False

    def note_population_won(self) -> None:
        self.wants_descent = self.wants_sweep = True
        self.restarts_pay = False

    def interrupts(self, local: NumericSearcher) -> bool:
        """Whether a running local searcher should give way."""
        is_wanted = self.wants_descent or self.wants_sweep
        return self.restarting and is_wanted and local.best_cost > local.champion_cost

    def note(self, ended: NumericSearcher, won: bool) -> None:
        self.wants_descent |= won and cast(LocalSearcher, ended).has_outgrown_scales
        if self.restarting and won:
            self.restarts_pay = self.wants_lattice = True
        if self.sweep is ended:
            self.wants_descent |= self.sweep.leaps > 0
            self.wants_lattice = True
        if self.lattice is ended:
            self.wants_descent |= won

    def begin(self, rng: np.random.Generator, constrained: bool) -> LocalSearcher | None:
        """Start the next run. Against constraints, gradient projection replaces L-BFGS."""
        descent = self.projection if constrained else self.descent
        self.restarting = False
        local: LocalSearcher
        if descent and self.wants_descent and descent.has_champion:
            local = descent
            self.wants_descent = False
        elif self.sweep and self.wants_sweep and self.sweep.has_champion:
            local = self.sweep
            self.wants_sweep = False
        elif self.lattice and self.wants_lattice and self.lattice.has_champion:
            local = self.lattice
            self.wants_lattice = False
        elif descent:
            self.restarting = True
            self.wants_descent = False
            self.wants_sweep = False
            descent.begin_at(self._elsewhere(descent, rng))
            return descent
        else:
            return None
        local.begin()
        return local

    def share_for(self, local: LocalSearcher) -> float:
        """The share of the evaluations for the run just begun, while it is behind the champion."""
        if not self.restarting:
            return _LOCAL_SHARE
        if self.restarts_pay or len(local.genes.integers):
            return _PAYING_RESTART_SHARE
        return _RESTART_SHARE

    def _elsewhere(self, descent: LocalSearcher, rng: np.random.Generator) -> Floats:
        """Other integer values may be better than the champion's only once the reals suit them."""
        genes = descent.genes
        if self.lattice and self.lattice.listed:
            return self.lattice.take_listed()
        if len(genes.integers) and descent.has_champion and rng.random() < _SIDESTEPS:
            self.sidesteps += 1
            return genes.beside(descent.champion, self.sidesteps)
        start = genes.floor + 0.1 + 0.8 * rng.random(genes.count)
        # Within huge bounds, nearly all random points are far from any value that was meant.
        return start * genes.scales_at(0 * start) if rng.random() < 0.5 else start
