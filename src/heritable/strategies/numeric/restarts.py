"""When runs begin. One population always runs, and beside it at most one local search."""

import math
from dataclasses import dataclass

import numpy as np

from heritable.native import Struct
from heritable.strategies.numeric.local_restarts import LocalRestarts
from heritable.strategies.numeric.population_restarts import PopulationRestarts
from heritable.strategies.numeric.searcher import NumericSearcher
from heritable.strategies.portfolio import NOBODY

POPULATION = 0  # its place among the searchers; the local ones follow
_OPENING, _FIRST_SWEEP = 4, 50  # evaluations per gene before the first descent and sweep
_LEAST_HORIZON = 600  # per gene
_REAL_GAIN = 1e-6  # as a fraction of the cost; less is the same optimum, better polished


class Runs(Struct):
    """What compiled code needs to know of the runs under way, and what it notes for `Restarts`."""

    # `Restarts` decides these.
    is_opening: bool  # no local search has begun yet
    population_is_near: bool  # it began near the champion
    local: int  # the local searcher that is running, by its place among the searchers
    local_is_restart: bool  # it began at another point than the champion
    local_share: float  # of the evaluations, while it is behind the champion
    alarm: int  # `Restarts.plan` is due when `told` reaches this, or when a run ends

    # Compiled code keeps these up.
    told: int
    paid: int  # of those, the ones that count against the budget
    holder: int  # the searcher that found the champion
    wants_descent: bool  # something other than the champion's numbers has changed
    is_due: bool


@dataclass
class Restarts:
    runs: Runs
    population_restarts: PopulationRestarts
    local_restarts: LocalRestarts
    budget: int | None
    key: int  # of its random streams
    epoch: int = 0  # what `runs.told` was when the fitness last changed
    given: int = 0  # points to be scored before the search proper
    next_sweep: int = 0
    population_bar: float = 0.0  # the champion's cost when each began its run
    local_bar: float = 0.0

    @property
    def searchers(self) -> list[NumericSearcher]:
        return [self.population_restarts.population, *self.local_restarts.local_searchers]

    @property
    def _gene_count(self) -> int:
        return self.population_restarts.population.genes.count

    def start_over(self, given: int) -> None:
        runs = self.runs
        for searcher in self.searchers:
            searcher.running = False
            searcher.spent = 0
        self.population_restarts.population.size = 0
        self.population_restarts.start_over()
        self.local_restarts.start_over()
        runs.local = runs.holder = NOBODY
        runs.is_due = runs.is_opening = True
        runs.wants_descent = False
        runs.alarm = runs.told + (given or _OPENING * self._gene_count)
        self.epoch = runs.told
        self.given = given
        self.next_sweep = runs.told + _FIRST_SWEEP * self._gene_count

    def plan(self) -> None:
        runs = self.runs
        runs.is_due = False
        if runs.wants_descent:
            runs.wants_descent = False
            self.local_restarts.wants_descent = True
        rng = np.random.default_rng([self.key, runs.told])
        is_cold = runs.is_opening and not self.given and self.local_restarts.leads
        if runs.is_opening and (runs.told >= runs.alarm or (is_cold and runs.told > self.epoch)):
            runs.is_opening = False
            self.local_restarts.wants_descent = True
            if self.given:
                self.population_restarts.start_over()
                self._begin_population(rng, warm=True)
        elif not self.population_restarts.population.running:
            self.population_restarts.note_end()
            if self._has_won(POPULATION, self.population_bar):
                self.local_restarts.note_population_won()
            self._begin_population(rng, warm=False)
        if not runs.is_opening:
            self._plan_local(rng, is_cold)

    def _has_won(self, who: int, bar: float) -> bool:
        cost = self.searchers[who].champion_cost
        return self.runs.holder == who and not abs(bar - cost) <= _REAL_GAIN * abs(cost) < math.inf

    def _begin_population(self, rng: np.random.Generator, warm: bool) -> None:
        runs, population_restarts = self.runs, self.population_restarts
        # With no budget, or past it, expect the run to go on for a few times as long again.
        horizon = (self.budget or 0) - runs.paid
        if horizon <= 0:
            horizon = max(_LEAST_HORIZON * self._gene_count, 3 * (runs.told - self.epoch))
        population_restarts.begin(horizon, rng, warm)
        runs.population_is_near = population_restarts.is_near
        self.population_bar = population_restarts.population.champion_cost

    def _plan_local(self, rng: np.random.Generator, is_cold: bool) -> None:
        runs, local_restarts = self.runs, self.local_restarts
        if runs.told >= self.next_sweep:
            local_restarts.ask_for_sweep()
            self.next_sweep = runs.told + 3 * (runs.told - self.epoch)
        runs.alarm = self.next_sweep
        if runs.local != NOBODY:
            ended = self.searchers[runs.local]
            if ended.running and not local_restarts.interrupts(ended):
                return
            ended.running = False
            local_restarts.note(ended, self._has_won(runs.local, self.local_bar))
        runs.local = NOBODY
        if local_restarts.sqp:
            left = (self.budget or 0) - runs.paid
            local_restarts.sqp.calls_left = left if left > 0 else math.inf
        if local := local_restarts.begin(rng, is_cold):
            runs.local = self.searchers.index(local)
            runs.local_is_restart = local_restarts.restarting
            runs.local_share = local_restarts.share_for(local)
            self.local_bar = local.champion_cost
