"""Who has the evaluations. One explorer always runs, and beside it at most one refiner."""

import numpy as np

from heritable.native import Struct, Word, python
from heritable.strategies.numeric.descent import Descent
from heritable.strategies.numeric.exploring import Exploring
from heritable.strategies.numeric.genes import Genes
from heritable.strategies.numeric.searcher import Searcher
from heritable.strategies.numeric.sweep import Sweep

NOBODY = -1
_OPENING, _FIRST_SWEEP = 4, 50  # evaluations per gene before the first descent and sweep
_LEAST_HORIZON = 600  # per gene
_REFINING_SHARE, _RESTART_SHARE, _PAYING_RESTART_SHARE = 0.5, 0.1, 0.3
_REAL_GAIN = 1e-6  # as a fraction of the cost; less is the same optimum, better polished


class Schedule(Struct):
    """`plan` is due when a run has ended, or `told` has reached `alarm`."""

    searchers: list[Searcher]
    exploring: Exploring
    explorer: int  # places in `searchers`
    refiner: int
    share: float  # of the evaluations, for a refiner that is behind the champion
    holder: int  # who found the champion
    told: int
    alarm: int
    is_due: bool
    key: Word
    epoch: int  # what `told` was when the fitness last changed
    given: int  # points to be scored before the search proper
    opening: bool
    next_sweep: int
    wants_descent: bool
    wants_sweep: bool
    restarting: bool  # whether the refiner is a descent from a random point
    restarts_pay: bool
    explorer_bar: float  # the champion's cost when each began its run
    refiner_bar: float

    def __init__(
        self,
        searchers: list[Searcher],
        exploring: Exploring,
        descent: Descent | None,
        sweep: Sweep | None,
        budget: int | None,
        key: int,
    ) -> None:
        self.searchers, self.exploring = searchers, exploring
        self.descent, self.sweep, self.budget, self.key = descent, sweep, budget or 0, key
        self.genes: Genes = searchers[0].genes

    def start_over(self, given: int) -> None:
        for searcher in self.searchers:
            searcher.running, searcher.size, searcher.spent = False, 0, 0
        self.exploring.start_over()
        self.refiner = self.holder = NOBODY
        self.is_due = self.opening = True
        self.wants_descent = self.wants_sweep = self.restarts_pay = False
        self.epoch, self.given = self.told, given
        self.alarm = self.told + (given or _OPENING * self.genes.count)
        self.next_sweep = self.told + _FIRST_SWEEP * self.genes.count

    @python
    def plan(self) -> None:
        self.is_due, rng = False, np.random.default_rng([self.key, self.told])
        explorer = self.searchers[self.explorer]
        if self.opening and self.told >= self.alarm:
            self.opening, self.wants_descent = False, True
            if self.given:
                self.exploring.start_over()
                self._begin_explorer(rng, warm=True)
        elif not explorer.running:
            self.exploring.note(explorer)
            if self._has_won(self.explorer, self.explorer_bar):
                self.wants_descent = self.wants_sweep = True
                self.restarts_pay = False
            self._begin_explorer(rng, warm=False)
        if not self.opening:
            self._plan_refiner(rng)

    def _has_won(self, who: int, bar: float) -> bool:
        cost = self.searchers[who].champion_cost
        return self.holder == who and abs(bar - cost) > _REAL_GAIN * abs(cost)

    def _begin_explorer(self, rng: np.random.Generator, warm: bool) -> None:
        # With no budget, or past it, expect the run to go on for a few times as long again.
        horizon = self.budget - self.told
        if horizon <= 0:
            horizon = max(_LEAST_HORIZON * self.genes.count, 3 * (self.told - self.epoch))
        self.searchers[self.explorer].running = False
        explorer = self.exploring.begin(horizon, rng, warm)
        self.explorer, self.explorer_bar = self.searchers.index(explorer), explorer.champion_cost

    def _plan_refiner(self, rng: np.random.Generator) -> None:
        if self.told >= self.next_sweep:
            self.wants_sweep, self.next_sweep = True, self.told + 3 * (self.told - self.epoch)
        self.alarm = self.next_sweep
        if self.refiner != NOBODY:
            refiner = self.searchers[self.refiner]
            gives_way = self.restarting and (self.wants_descent or self.wants_sweep)
            if refiner.running and not (gives_way and refiner.best_cost > refiner.champion_cost):
                return
            refiner.running = False
            if self.restarting and self._has_won(self.refiner, self.refiner_bar):
                self.restarts_pay = True
            if self.sweep is refiner and self.sweep.leaps:
                self.wants_descent = True
        self._begin_refiner(rng)

    def _begin_refiner(self, rng: np.random.Generator) -> None:
        descent, sweep, genes = self.descent, self.sweep, self.genes
        self.refiner, self.restarting, self.share = NOBODY, False, _REFINING_SHARE
        refiner: Searcher
        if descent and self.wants_descent and descent.has_champion:
            refiner, self.wants_descent = descent, False
            descent.begin()
        elif sweep and self.wants_sweep and sweep.has_champion:
            refiner, self.wants_sweep = sweep, False
            sweep.begin()
        elif descent:
            refiner, self.restarting = descent, True
            self.wants_descent = self.wants_sweep = False
            self.share = _PAYING_RESTART_SHARE if self.restarts_pay else _RESTART_SHARE
            descent.begin_at(genes.floor + 0.1 + 0.8 * rng.random(genes.count))
        else:
            return
        self.refiner, self.refiner_bar = self.searchers.index(refiner), refiner.champion_cost
