"""When runs begin. One population always runs, and beside it at most one local search."""

import math

import numpy as np

from heritable.native import Struct, Word, python
from heritable.strategies.numeric.local_restarts import LocalRestarts
from heritable.strategies.numeric.population_restarts import PopulationRestarts
from heritable.strategies.numeric.searcher import Searcher
from heritable.strategies.portfolio import NOBODY

POPULATION = 0  # its place among the searchers; the local ones follow
_OPENING, _FIRST_SWEEP = 4, 50  # evaluations per gene before the first descent and sweep
_LEAST_HORIZON = 600  # per gene
_REAL_GAIN = 1e-6  # as a fraction of the cost; less is the same optimum, better polished


class Restarts(Struct):
    """`plan` is due when a run has ended, or `told` has reached `alarm`."""

    searchers: list[Searcher]
    population_restarts: PopulationRestarts
    local_restarts: LocalRestarts
    local: int  # the place in `searchers` of the one that is running
    holder: int  # who found the champion
    told: int
    paid: int  # of those, the ones that count against the budget
    alarm: int
    is_due: bool
    key: Word
    epoch: int  # what `told` was when the fitness last changed
    given: int  # points to be scored before the search proper
    opening: bool
    next_projection: int  # against constraints, the champion gets one whenever `told` has doubled
    next_sweep: int
    population_bar: float  # the champion's cost when each began its run
    local_bar: float

    def __init__(
        self,
        population_restarts: PopulationRestarts,
        local_restarts: LocalRestarts,
        budget: int | None,
        key: int,
    ) -> None:
        self.population_restarts = population_restarts
        self.local_restarts = local_restarts
        self.budget = budget or 0
        self.key = key
        self.population = population_restarts.population
        self.searchers = [self.population, *local_restarts.local_searchers]
        self.genes = self.population.genes

    def start_over(self, given: int) -> None:
        for searcher in self.searchers:
            searcher.running = False
            searcher.spent = 0
        self.population.size = 0
        self.population_restarts.start_over()
        self.local_restarts.start_over()
        self.local = self.holder = NOBODY
        self.is_due = self.opening = True
        self.epoch = self.told
        self.given = given
        self.next_projection = 0
        self.alarm = self.told + (given or _OPENING * self.genes.count)
        self.next_sweep = self.told + _FIRST_SWEEP * self.genes.count

    @python
    def plan(self) -> None:
        self.is_due = False
        rng = np.random.default_rng([self.key, self.told])
        if self.opening and self.told >= self.alarm:
            self.opening = False
            self.local_restarts.wants_descent = True
            if self.given:
                self.population_restarts.start_over()
                self._begin_population(rng, warm=True)
        elif not self.population.running:
            self.population_restarts.note_end()
            if self._has_won(POPULATION, self.population_bar):
                self.local_restarts.note_population_won()
            self._begin_population(rng, warm=False)
        if not self.opening:
            self._plan_local(rng)

    def _has_won(self, who: int, bar: float) -> bool:
        cost = self.searchers[who].champion_cost
        return self.holder == who and not abs(bar - cost) <= _REAL_GAIN * abs(cost) < math.inf

    def _begin_population(self, rng: np.random.Generator, warm: bool) -> None:
        # With no budget, or past it, expect the run to go on for a few times as long again.
        horizon = self.budget - self.paid
        if horizon <= 0:
            horizon = max(_LEAST_HORIZON * self.genes.count, 3 * (self.told - self.epoch))
        self.population_restarts.begin(horizon, rng, warm)
        self.population_bar = self.population.champion_cost

    def _plan_local(self, rng: np.random.Generator) -> None:
        local_restarts = self.local_restarts
        if self.told >= self.next_sweep:
            local_restarts.wants_sweep = True
            self.next_sweep = self.told + 3 * (self.told - self.epoch)
        self.alarm = self.next_sweep
        if self.local != NOBODY:
            ended = self.searchers[self.local]
            if ended.running and not local_restarts.interrupts(ended):
                return
            ended.running = False
            local_restarts.note(ended, self._has_won(self.local, self.local_bar))
        constrained = self.population_restarts.constrained or self.population.constrained
        if constrained and self.told >= self.next_projection:
            local_restarts.wants_descent = True
            self.next_projection = 2 * self.told - self.epoch
        self.local = NOBODY
        if local := local_restarts.begin(rng, constrained):
            self.local = self.searchers.index(local)
            self.local_bar = local.champion_cost
