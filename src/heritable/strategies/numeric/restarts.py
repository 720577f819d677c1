"""When runs begin. One population always runs, and beside it at most one local search.

The allocator decides which, and how they share the evaluations.
"""

import math
from dataclasses import dataclass, field

import numpy as np

from heritable.native import Struct
from heritable.strategies.allocator import Allocator
from heritable.strategies.numeric import parts
from heritable.strategies.numeric.local_restarts import LocalRestarts
from heritable.strategies.numeric.population_restarts import PopulationRestarts
from heritable.strategies.numeric.searcher import NumericSearcher
from heritable.strategies.portfolio import NOBODY

_OPENING, _FIRST_SWEEP = 4, 50  # evaluations per gene before the first descent and sweep
_USUAL_BUDGET, _LEAST_PER_GENE, _MOST_PER_GENE = 20_000, 600, 2000  # to expect, if none is given
_OVERBOOKING = 1.25  # of a population's share, as most runs end early
_LEADING_SHARE, _LEAST_SHARE = 0.9, 0.15  # for a local search that holds the champion
# These count gradients, each of an evaluation per gene.
_DESCENT_GRACE, _GRACE_PER_GENE, _SWEEP_GRACE, _BETWEEN_REVIEWS = 200, 5, 100, 10
_REAL_GAIN = 1e-6  # as a fraction of the cost; less is the same optimum, better polished


class Runs(Struct):
    """What compiled code needs to know of the runs under way, and what it notes for `Restarts`."""

    # `Restarts` decides these.
    is_opening: bool  # no local search has begun yet
    population: int  # the one that is running, by its place among the searchers
    population_is_near: bool  # it began near the champion
    local: int  # the local searcher that is running, by its place among the searchers
    local_is_restart: bool  # it began at another point than the champion
    local_share: float  # of the evaluations, while it is behind the champion
    leading_share: float  # and while it holds the champion
    alarm: int  # `Restarts.plan` is due when `told` reaches this, or when a run ends

    # Compiled code keeps these up.
    told: int
    paid: int  # of those, the ones that count against the budget
    holder: int  # the searcher that found the champion
    wants_descent: bool  # something other than the champion's numbers has changed
    is_due: bool


@dataclass
class PartRun:
    part: str
    searcher: int  # by its place
    bar: float  # the champion's cost when it began
    review: float = math.inf  # the count of its own evaluations at which it must have gained
    mark: float = math.inf  # its best cost when it was last reviewed


@dataclass
class Restarts:
    runs: Runs
    populations: list[PopulationRestarts]
    local_restarts: LocalRestarts
    budget: int | None
    key: int  # of its random streams
    epoch: int = 0  # what `runs.told` was when the fitness last changed
    given: int = 0  # points to be scored before the search proper
    next_sweep: int = 0
    allocator: Allocator = field(default_factory=lambda: Allocator.of(parts.PRIORS))
    population_run: PartRun | None = None
    local_run: PartRun | None = None
    spent: dict[str, int] = field(default_factory=dict)  # by the runs of each part that have ended
    polishing: dict[int, int] = field(default_factory=dict)  # of those, by each searcher
    finder: str | None = None  # the part whose run last ended with a better champion

    @property
    def searchers(self) -> list[NumericSearcher]:
        populations = [restarts.population for restarts in self.populations]
        return [*populations, *self.local_restarts.local_searchers]

    @property
    def _gene_count(self) -> int:
        return self.populations[0].population.genes.count

    @property
    def _population_parts(self) -> dict[str, int]:
        """Each with the place of its searcher."""
        places = enumerate(self.populations)
        return {part: place for place, restarts in places for part in restarts.parts}

    def spent_by_part(self) -> dict[str, int]:
        spent = dict(self.spent)
        for run in filter(None, (self.population_run, self.local_run)):
            spent[run.part] = spent.get(run.part, 0) + self.searchers[run.searcher].spent
        return spent

    def part_that_found(self) -> str | None:
        """The one that last improved the champion by more than rounding."""
        runs = filter(None, (self.population_run, self.local_run))
        return next((run.part for run in runs if self._has_won(run)), self.finder)

    def start_over(self, given: int) -> None:
        runs = self.runs
        self.spent = self.spent_by_part()
        self.population_run = None
        self.local_run = None
        self.finder = None
        self.polishing = {}
        self.allocator = Allocator.of(parts.PRIORS)
        for searcher in self.searchers:
            searcher.running = False
            searcher.spent = 0
        for restarts in self.populations:
            restarts.population.size = 0
            restarts.start_over()
        self.local_restarts.start_over()
        runs.population = 0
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
                self.populations[0].start_over()
                self._begin_population(rng, warm=True)
        elif not self.searchers[runs.population].running:
            if self.population_run:
                self.populations[runs.population].note_end()
                if self._settle(self.population_run):
                    self.local_restarts.note_population_won()
            self._begin_population(rng, warm=False)
        if not runs.is_opening:
            self._plan_local(rng, is_cold)

    def _has_won(self, run: PartRun) -> bool:
        cost = self.searchers[run.searcher].champion_cost
        is_rounding = abs(run.bar - cost) <= _REAL_GAIN * abs(cost) < math.inf
        return self.runs.holder == run.searcher and not is_rounding

    def _settle(self, run: PartRun, novelty: float = 0.0) -> bool:
        """Credit a run that has ended. Returns whether it holds a better champion.

        Another optimum that is as good counts too, as users ask for alternatives.
        """
        allocator, searcher = self.allocator, self.searchers[run.searcher]
        has_won = self._has_won(run)
        self.spent[run.part] = self.spent.get(run.part, 0) + searcher.spent
        if run.part == parts.POLISH:
            self.polishing[run.searcher] = self.polishing.get(run.searcher, 0) + searcher.spent
        success = 0.0
        if has_won:
            self.finder = run.part
            is_cheaper = searcher.champion_cost < run.bar  # or else it is nearer to feasible
            success = allocator.success_of(run.bar, searcher.champion_cost) if is_cheaper else 1.0
        if run.part not in parts.AFRESH:
            allocator.reward_origin(success)
        elif has_won:
            allocator.origin = run.part
        if run.part in parts.AFRESH and run.part != parts.RESTARTS:  # those end where they give up
            allocator.note_end(searcher.best_cost)
        if run.part in allocator.accounts:
            total = self.runs.told - self.epoch
            allocator.settle(run.part, searcher.spent, max(success, novelty), total)
        return has_won

    def _begin_population(self, rng: np.random.Generator, warm: bool) -> None:
        runs, allocator, places = self.runs, self.allocator, self._population_parts
        # With no budget, or past it, expect the run to go on for a few times as long again.
        horizon = (self.budget or 0) - runs.paid
        if horizon <= 0:
            count = self._gene_count
            usual = min(max(_USUAL_BUDGET, _LEAST_PER_GENE * count), _MOST_PER_GENE * count)
            horizon = max(usual, 3 * (runs.told - self.epoch))
        choices = [part for part, place in places.items() if self.populations[place].fits(horizon)]
        choices = choices or list(places)
        part = self.populations[0].parts[-1] if warm else self._next_population(choices)
        restarts = self.populations[places[part]]
        if not warm:
            own = allocator.weight(one for one in choices if places[one] == places[part])
            horizon = int(horizon * min(_OVERBOOKING * own / allocator.weight(choices), 1))
        restarts.begin(part, horizon, rng, warm)
        runs.population = places[part]
        runs.population_is_near = restarts.is_near
        self.population_run = PartRun(part, runs.population, restarts.population.champion_cost)

    def _next_population(self, choices: list[str]) -> str:
        """Until a run has ended, there is no basin to search near."""
        if not (self.allocator.ends or self.given):
            choices = [part for part in choices if part in parts.AFRESH]
        return self.allocator.next_of(choices)

    def _plan_local(self, rng: np.random.Generator, is_cold: bool) -> None:
        runs, local_restarts, allocator = self.runs, self.local_restarts, self.allocator
        if runs.told >= self.next_sweep:
            local_restarts.ask_for_sweep()
            self.next_sweep = runs.told + 3 * (runs.told - self.epoch)
        runs.alarm = self.next_sweep
        if self.local_run:
            ended = self.searchers[runs.local]
            if ended.running and not local_restarts.interrupts(ended):
                self._review(self.local_run, ended)
                return
            ended.running = False
            local_restarts.note(ended, self._has_won(self.local_run))
            self._settle(self.local_run, local_restarts.novelty)
        runs.local = NOBODY
        self.local_run = None
        if local_restarts.sqp:
            left = (self.budget or 0) - runs.paid
            local_restarts.sqp.calls_left = left if left > 0 else math.inf
        spare = local_restarts.spare_parts
        local = local_restarts.begin(rng, is_cold, allocator.next_of(spare) if spare else None)
        if local is None:
            return
        weight = allocator.weight(spare)
        share = weight / (weight + allocator.weight(self._population_parts))
        runs.local = self.searchers.index(local)
        runs.local_is_restart = local_restarts.restarting
        runs.local_share = local_restarts.share_for(local, share)
        runs.leading_share = max(runs.local_share, _LEADING_SHARE)
        self.local_run = run = PartRun(
            local_restarts.part_of(local), runs.local, local.champion_cost
        )
        if run.part != parts.EXCHANGE and not local_restarts.leads:
            self._schedule_review(run, is_descent=local is local_restarts.descent)
            self._review(run, local)

    def _schedule_review(self, run: PartRun, is_descent: bool) -> None:
        """The champion's searchers have one period of grace each, over all their runs."""
        count = self._gene_count
        gradients = _DESCENT_GRACE + _GRACE_PER_GENE * count if is_descent else _SWEEP_GRACE
        grace = gradients * (count + 1)
        if run.part == parts.POLISH:
            grace -= self.polishing.get(run.searcher, 0)
        run.review = max(grace, _BETWEEN_REVIEWS * (count + 1))
        if grace < 0:
            run.mark = run.bar

    def _review(self, run: PartRun, local: NumericSearcher) -> None:
        """A descent that has had time to converge, and has not, keeps only the share that it earns.

        It may be creeping along a crease, while a population would find a better basin.
        """
        runs = self.runs
        if local.spent >= run.review:
            if run.mark < math.inf:
                success = self.allocator.success_of(run.mark, local.best_cost, abs(local.best_cost))
                runs.leading_share = _LEAST_SHARE + (_LEADING_SHARE - _LEAST_SHARE) * success
                runs.local_share = min(runs.local_share, runs.leading_share)
            run.mark = local.best_cost
            run.review = local.spent + _BETWEEN_REVIEWS * (self._gene_count + 1)
        runs.alarm = int(min(runs.alarm, runs.told + run.review - local.spent))
