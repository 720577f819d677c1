"""Which refiner runs next, and from where. It is asked between runs only."""

import numpy as np

from heritable.native import Floats, Struct
from heritable.strategies.numeric.descent import Descent
from heritable.strategies.numeric.lattice import Lattice
from heritable.strategies.numeric.projection import Projection
from heritable.strategies.numeric.refiner import Refiner
from heritable.strategies.numeric.searcher import Searcher
from heritable.strategies.numeric.sweep import Sweep

_REFINING_SHARE, _RESTART_SHARE, _PAYING_RESTART_SHARE = 0.5, 0.1, 0.3
_SIDESTEPS = 0.5  # the share of restarts that begin one whole value away from the champion


class Refining(Struct):
    """The champion gets a descent, a sweep and a model when they are wanted.

    Between times the refiner is a *restart*: a descent from another point.
    """

    share: float  # of the evaluations, for a refiner that is behind the champion
    wants_descent: bool
    wants_sweep: bool
    wants_lattice: bool
    restarting: bool
    restarts_pay: bool
    sidesteps: int

    def __init__(
        self,
        descent: Descent | None,
        sweep: Sweep | None,
        projection: Projection | None,
        lattice: Lattice | None,
    ) -> None:
        self.descent, self.sweep, self.projection = descent, sweep, projection
        self.lattice = lattice

    @property
    def refiners(self) -> list[Refiner]:
        return [part for part in (self.descent, self.sweep, self.projection, self.lattice) if part]

    def start_over(self) -> None:
        self.wants_descent = self.wants_sweep = self.wants_lattice = False
        self.restarting = self.restarts_pay = False

    def note_explorer_won(self) -> None:
        self.wants_descent = self.wants_sweep = True
        self.restarts_pay = False

    def interrupts(self, refiner: Searcher) -> bool:
        """Whether a running refiner should give way."""
        is_wanted = self.wants_descent or self.wants_sweep
        return self.restarting and is_wanted and refiner.best_cost > refiner.champion_cost

    def note(self, ended: Searcher, won: bool) -> None:
        if self.restarting and won:
            self.restarts_pay = self.wants_lattice = True
        if self.sweep is ended:
            self.wants_descent |= self.sweep.leaps > 0
            self.wants_lattice = True
        if self.lattice is ended:
            self.wants_descent |= won

    def begin(self, rng: np.random.Generator, pressed: bool) -> Refiner | None:
        """Start the next run. If `pressed` by constraints, descents are projections."""
        descent = self.projection if pressed else self.descent
        self.restarting, self.share = False, _REFINING_SHARE
        refiner: Refiner
        if descent and self.wants_descent and descent.has_champion:
            refiner, self.wants_descent = descent, False
        elif self.sweep and self.wants_sweep and self.sweep.has_champion:
            refiner, self.wants_sweep = self.sweep, False
        elif self.lattice and self.wants_lattice and self.lattice.has_champion:
            refiner, self.wants_lattice = self.lattice, False
        elif descent:
            self.restarting, self.wants_descent, self.wants_sweep = True, False, False
            pays = self.restarts_pay or len(descent.genes.wholes)
            self.share = _PAYING_RESTART_SHARE if pays else _RESTART_SHARE
            descent.begin_at(self._elsewhere(descent, rng))
            return descent
        else:
            return None
        refiner.begin()
        return refiner

    def _elsewhere(self, descent: Refiner, rng: np.random.Generator) -> Floats:
        """Other whole values may be better than the champion's only once the reals suit them."""
        genes = descent.genes
        if self.lattice and self.lattice.listed:
            return self.lattice.take_listed()
        if len(genes.wholes) and descent.has_champion and rng.random() < _SIDESTEPS:
            self.sidesteps += 1
            return genes.beside(descent.champion, self.sidesteps)
        return genes.floor + 0.1 + 0.8 * rng.random(genes.count)
