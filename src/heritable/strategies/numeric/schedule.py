"""Who has the evaluations. One explorer always runs, and beside it at most one refiner."""

from typing import cast

import numpy as np

from heritable.native import Struct, Word, python
from heritable.strategies.numeric.explorer import Explorer
from heritable.strategies.numeric.exploring import Exploring
from heritable.strategies.numeric.genes import Genes
from heritable.strategies.numeric.refining import Refining
from heritable.strategies.numeric.searcher import Searcher

NOBODY = -1
_OPENING, _FIRST_SWEEP = 4, 50  # evaluations per gene before the first descent and sweep
_LEAST_HORIZON = 600  # per gene
_REAL_GAIN = 1e-6  # as a fraction of the cost; less is the same optimum, better polished


class Schedule(Struct):
    """`plan` is due when a run has ended, or `told` has reached `alarm`."""

    searchers: list[Searcher]
    exploring: Exploring
    refining: Refining
    explorer: int  # places in `searchers`
    refiner: int
    holder: int  # who found the champion
    told: int
    alarm: int
    is_due: bool
    key: Word
    epoch: int  # what `told` was when the fitness last changed
    given: int  # points to be scored before the search proper
    opening: bool
    next_sweep: int
    explorer_bar: float  # the champion's cost when each began its run
    refiner_bar: float

    def __init__(
        self, exploring: Exploring, refining: Refining, budget: int | None, key: int
    ) -> None:
        self.exploring, self.refining, self.budget, self.key = exploring, refining, budget or 0, key
        explorers = [part for part in (exploring.cma, exploring.differential) if part]
        self.searchers = [*explorers, *refining.refiners]
        self.genes: Genes = explorers[0].genes

    def start_over(self, given: int) -> None:
        for searcher in self.searchers:
            searcher.running, searcher.size, searcher.spent = False, 0, 0
        self.exploring.start_over()
        self.refining.start_over()
        self.refiner = self.holder = NOBODY
        self.is_due = self.opening = True
        self.epoch, self.given = self.told, given
        self.alarm = self.told + (given or _OPENING * self.genes.count)
        self.next_sweep = self.told + _FIRST_SWEEP * self.genes.count

    @python
    def plan(self) -> None:
        self.is_due, rng = False, np.random.default_rng([self.key, self.told])
        explorer = self.searchers[self.explorer]
        if self.opening and self.told >= self.alarm:
            self.opening, self.refining.wants_descent = False, True
            if self.given:
                self.exploring.start_over()
                self._begin_explorer(rng, warm=True)
        elif not explorer.running:
            self.exploring.note(explorer)
            if self._has_won(self.explorer, self.explorer_bar):
                self.refining.note_explorer_won()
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
        refining = self.refining
        if self.told >= self.next_sweep:
            refining.wants_sweep, self.next_sweep = True, self.told + 3 * (self.told - self.epoch)
        self.alarm = self.next_sweep
        if self.refiner != NOBODY:
            ended = self.searchers[self.refiner]
            if ended.running and not refining.interrupts(ended):
                return
            ended.running = False
            refining.note(ended, self._has_won(self.refiner, self.refiner_bar))
        pressed = self.exploring.pressed or cast(Explorer, self.searchers[self.explorer]).pressed
        self.refiner = NOBODY
        if refiner := refining.begin(rng, pressed):
            self.refiner, self.refiner_bar = self.searchers.index(refiner), refiner.champion_cost
