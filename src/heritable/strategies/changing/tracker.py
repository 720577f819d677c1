"""The default for reals that change: known peaks are climbed again, and more are looked for."""

import math
from dataclasses import replace

import numpy as np

from heritable.native import Ints, Word, compiled, python
from heritable.pool import COST, Batch, Pool
from heritable.strategies.base import Algorithm, CompiledStrategy, Streaming, Task
from heritable.strategies.changing.peaks import Peaks
from heritable.strategies.numeric.algorithms import NumericSearch
from heritable.strategies.numeric.genes import Genes
from heritable.strategies.numeric.lbfgs import FIRST_STEP, Lbfgs
from heritable.strategies.portfolio import PASS, Portfolio, Searcher

_FROM_RANDOM, _RECOVERING, _POLISHING = range(3)  # the kinds of climb
_MOST_LINES = (8, 2, 12)  # line searches in a climb of each kind
_MOST_CLIMBERS = 16
_GLOBAL_SHARE, _LEADING_SHARE = 0.2, 0.8


class Tracking(Algorithm):
    def start(self, task: Task) -> CompiledStrategy:
        return Tracker(task)


class _GlobalSearch(Searcher):
    """The default for reals that do not change, which copes with landscapes too rugged to climb."""

    strategy: CompiledStrategy
    genes: Genes
    single: Batch  # through which it is asked and told
    best: int  # a row

    def __init__(self, task: Task, genes: Genes) -> None:
        super().__init__(task.pool, task.rng(8))
        self.strategy = NumericSearch().start(replace(task, batch_size=1, budget=None))
        self.genes = genes
        self.single = Batch(task.pool, 1)
        self.running = True
        self.best = int(task.pool.claim_rows(1)[0])

    @compiled
    def propose(self, row: int) -> int:
        self.single.rows[0] = row
        self.strategy.ask(self.single)
        self.genes.locate(row)
        return 0

    @compiled
    def receive(self, row: int, slot: int) -> None:
        if self.pool.better(row, self.best):
            self.pool.copy(row, self.best)
        self.single.rows[0] = row
        self.single.count = 1
        self.strategy.tell(self.single)


class _Rescoring(Searcher):
    """Asks for every peak after a change, and runs until all have their scores."""

    peaks: Peaks
    sent: int

    def __init__(self, task: Task, peaks: Peaks) -> None:
        super().__init__(task.pool, task.rng(8))
        self.peaks = peaks

    @compiled
    def propose(self, row: int) -> int:
        if self.sent == self.peaks.count:
            return PASS
        self.pool.copy(self.peaks.rows[self.sent], row)
        self.sent += 1
        return self.sent - 1

    @compiled
    def receive(self, row: int, slot: int) -> None:
        self.pool.copy(row, self.peaks.rows[slot])
        self.running = self.spent < self.peaks.count


class Tracker(Streaming):
    """After a change the peaks are scored, those that may lead are climbed, and the best polished.

    Then climbs from random points alternate with the other peaks. The global search runs beside
    them, and has most of the evaluations while it leads.
    """

    pool: Pool
    genes: Genes
    peaks: Peaks
    portfolio: Portfolio  # of the global search, the climbers and the rescoring, in that order
    global_search: _GlobalSearch
    rescoring: _Rescoring
    climbers: list[Lbfgs]
    kinds: Ints  # of each one's climb
    targets: Ints  # the peak that each climbs, or -1
    lines: Ints
    given: int  # initial points, which the global search asks for before any climb begins
    polished: bool
    climbs: int
    key: Word

    def __init__(self, task: Task) -> None:
        self.pool = task.pool
        self.largest_batch = task.batch_size or 1
        self.genes = genes = Genes(task.pool)
        self.global_search = _GlobalSearch(task, genes)
        self.peaks = Peaks(genes)
        self.rescoring = _Rescoring(task, self.peaks)
        self.rates = self.global_search.strategy.rates
        count = min(1 + self.largest_batch // (genes.count + 1), _MOST_CLIMBERS)
        starts = task.pool.claim_rows(count).tolist()
        self.climbers = [Lbfgs(genes, row, task.rng(9), self.largest_batch) for row in starts]
        searchers = [self.global_search, *self.climbers, self.rescoring]
        self.portfolio = Portfolio(task.pool, searchers, self.largest_batch)
        self.kinds, self.targets, self.lines = np.zeros((3, count), np.int64)
        self.given = len(task.initial)
        self.key = task.rng(10).key

    @compiled
    def ask(self, batch: Batch) -> None:
        batch.count = self.largest_batch
        for i in range(batch.count):
            if self.given:
                self.given -= not self.rescoring.running
            elif not self.rescoring.running:
                for k in range(len(self.climbers)):
                    if not self.climbers[k].running:
                        self._begin_climb(k)
            self.pool.copy(self.global_search.best, batch.rows[i])  # for its rate genes
            if 0 < self.portfolio.deal(batch.rows[i]) <= len(self.climbers):
                self.genes.express(batch.rows[i])

    @compiled
    def tell(self, batch: Batch) -> None:
        for i in range(batch.count):
            self.portfolio.deliver(batch.rows[i])
        for k in range(len(self.climbers)):
            climber = self.climbers[k]
            if climber.running:
                was_on_line = climber.on_line
                climber.digest()
                if not climber.running or (was_on_line and not climber.on_line):
                    self._review(k)
        self.count_told(batch.count)

    @python
    def _begin_climb(self, k: int) -> None:
        peaks = self.peaks
        climber = self.climbers[k]
        pool = self.pool
        self.climbs += 1
        peak, may_lead = peaks.most_promising()
        kind, urgent = _RECOVERING, may_lead
        if not may_lead and not self.polished and peaks.count:
            peak = int(peaks.ranking()[0])
            kind = _POLISHING
            urgent = True
            self.polished = True
        elif not may_lead and self.climbs % 2:
            peak = -1
        if peak >= 0:
            peaks.stale[peak] = 0
        if peak >= 0 and pool.scores[peaks.rows[peak], COST] < math.inf:
            pool.copy(peaks.rows[peak], climber.champion)
            climber.begin()
            climber.first_step = peaks.shift if kind == _RECOVERING else peaks.shift / 10
        else:
            peak = -1
            kind = _FROM_RANDOM
            pool.scores[climber.champion] = math.inf
            start = np.random.default_rng([self.key, self.climbs]).random(self.genes.count)
            climber.begin_at(self.genes.corner + start)
            climber.first_step = 3 * FIRST_STEP
        self.kinds[k] = kind
        self.targets[k] = peak
        self.lines[k] = 0
        # Each climber takes its share of what the later ones leave.
        climber.share = 1 if urgent else 1 - self._global_share() ** (1 / len(self.climbers))
        climber.credit = max(climber.credit, 0) if urgent else climber.credit

    def _global_share(self) -> float:
        peaks, best = self.peaks, self.global_search.best
        leads = peaks.count and self.pool.better(best, peaks.rows[peaks.ranking()[0]])
        return _LEADING_SHARE if leads and peaks.near(best) < 0 else _GLOBAL_SHARE

    @python
    def _review(self, k: int) -> None:
        """A climber has finished a line search. End its climb if that has gone far enough."""
        peaks = self.peaks
        climber = self.climbers[k]
        kind = self.kinds[k]
        peak = self.targets[k]
        self.lines[k] += 1
        known = kind == _FROM_RANDOM and peaks.near(climber.best) >= 0
        if climber.running and self.lines[k] < _MOST_LINES[kind] and not known:
            return
        climber.running = False
        if kind == _RECOVERING:
            peaks.note_climb(peak, climber.best)
        if not peaks.count or self.pool.better(climber.best, peaks.rows[peaks.ranking()[0]]):
            self.polished = self.polished and (kind == _POLISHING or known)
        peaks.offer(climber.best, peak)

    @compiled
    def forget_scores(self) -> None:
        self._start_over()
        self.global_search.strategy.forget_scores()

    @python
    def _start_over(self) -> None:
        peaks, scores, rescoring = self.peaks, self.pool.scores, self.rescoring
        if not rescoring.running:  # otherwise some peaks are still without a score
            for climber, peak in zip(self.climbers, self.targets.tolist(), strict=True):
                if climber.running:
                    peaks.offer(climber.best, peak)
            peaks.offer(self.global_search.best)
            peaks.drop_vacant()
        for climber in self.climbers:
            climber.running = False
        scores[peaks.rows] = scores[self.global_search.best] = math.inf
        peaks.stale[:] = 1
        self.polished = False
        rescoring.running = peaks.count > 0
        rescoring.stamp = rescoring.stamp + 1
        rescoring.sent = rescoring.spent = rescoring.passes = 0

    @compiled
    def members(self, rows: Ints) -> int:
        count = self.global_search.strategy.members(rows)
        for i in range(self.peaks.count):
            if self.pool.cost(self.peaks.rows[i]) < math.inf:
                rows[count] = self.peaks.rows[i]
                count = count + 1
        return count
