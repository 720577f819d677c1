"""The default for reals that change: known peaks are climbed again, and scouts look for more."""

import math
from dataclasses import replace

import numpy as np

from heritable.native import Ints, Word, compiled, python
from heritable.pool import COST, Batch, Pool
from heritable.strategies.base import Strategy, Streaming, Task
from heritable.strategies.changing.peaks import Peaks
from heritable.strategies.numeric.algorithms import NumericSearch
from heritable.strategies.numeric.genes import Genes
from heritable.strategies.numeric.lbfgs import FIRST_STEP, Lbfgs

_GENERAL, _RESCORED = -1, -2  # owners of a candidate, besides the number of a climber
_OWNER, _STAMP, _SLOT = range(3)  # the columns of its label
_SCOUTING, _RECOVERING, _POLISHING = range(3)
_MOST_LINES = (8, 2, 12)  # of a climb of each kind
_MOST_CLIMBERS = 16
_GENERAL_SHARE, _LEADING_SHARE = 0.2, 0.8
_LOST_AFTER = 1000  # evaluations, beyond ten batches, that a climber may wait for a score


class Tracker(Streaming):
    """After a change the peaks are scored, those that may lead are climbed, and the best polished.

    Then climbs from random points alternate with the other peaks. The usual search for numbers
    runs beside them for landscapes too rugged to climb, and has most evaluations while it leads.
    """

    pool: Pool
    genes: Genes
    peaks: Peaks
    general: Strategy
    single: Batch  # how the general search is asked and told
    general_best: int  # a row
    share: float  # of the evaluations, for the general search
    credit: float
    climbers: list[Lbfgs]
    kinds: Ints  # of each one's climb
    targets: Ints  # the peak that each climbs, or -1
    lines: Ints
    last_heard: Ints
    label: int
    to_rescore: int  # peaks yet to be asked for, of the `rescoring`
    rescored: int
    rescoring: int
    given: int  # initial points, which the general search asks for first
    polished: bool
    climbs: int
    evaluations: int
    key: Word

    def __init__(self, task: Task) -> None:
        self.pool, self.largest_batch = task.pool, task.batch_size or 1
        self.general = NumericSearch().start(replace(task, batch_size=1, budget=None))
        self.rates, self.single = self.general.rates, Batch(task.pool, 1)
        self.genes = genes = Genes(task.pool)
        self.peaks, self.label = Peaks(genes), task.pool.claim_columns(3)
        self.general_best = int(task.pool.claim_rows(1)[0])
        count = min(1 + self.largest_batch // (genes.count + 1), _MOST_CLIMBERS)
        starts = task.pool.claim_rows(count).tolist()
        self.climbers = [Lbfgs(genes, row, task.rng(9), self.largest_batch) for row in starts]
        self.kinds, self.targets, self.lines, self.last_heard = np.zeros((4, count), np.int64)
        self.given, self.key, self.share = len(task.initial), task.rng(10).key, _GENERAL_SHARE

    @compiled
    def ask(self, batch: Batch) -> None:
        pool, batch.count = self.pool, self.largest_batch
        for i in range(batch.count):
            row, owner, stamp, slot = batch.rows[i], _GENERAL, 0, -1
            pool.copy(self.general_best, row)  # for its rate genes
            if self.to_rescore:
                owner, slot = _RESCORED, self.rescoring - self.to_rescore
                pool.copy(self.peaks.rows[slot], row)
                self.to_rescore -= 1
            elif self.given:
                self.given -= 1
            elif self.credit < 1 and self.rescored >= self.rescoring:
                for k in range(len(self.climbers)):
                    climber = self.climbers[k]
                    if not climber.running:
                        self._begin_climb(k)
                    slot = climber.propose(row)
                    if slot >= 0:
                        owner, stamp = k, climber.stamp
                        self.genes.express(row)
                        break
            if owner == _GENERAL:
                self.general.ask(self.single)
                pool.copy(self.single.rows[0], row)
                self.genes.locate(row)
            self.credit = max(self.credit + self.share - (owner == _GENERAL), 0.0)
            label = pool.floats(row)[self.label :]
            label[_OWNER], label[_STAMP], label[_SLOT] = owner, stamp, slot

    @compiled
    def tell(self, batch: Batch) -> None:
        pool = self.pool
        self.evaluations += batch.count
        for i in range(batch.count):
            row = batch.rows[i]
            label = pool.floats(row)[self.label :]
            owner, slot = int(label[_OWNER]), int(label[_SLOT])
            if owner == _RESCORED:
                if self.rescored < self.rescoring:
                    pool.copy(row, self.peaks.rows[slot])
                    self.rescored += 1
            elif owner == _GENERAL:
                if pool.better(row, self.general_best):
                    pool.copy(row, self.general_best)
                pool.copy(row, self.single.rows[0])
                self.single.count = 1
                self.general.tell(self.single)
            elif self.climbers[owner].running and self.climbers[owner].stamp == label[_STAMP]:
                self.climbers[owner].receive(row, slot)
                self.last_heard[owner] = self.evaluations
        patience = _LOST_AFTER + 10 * self.largest_batch
        for k in range(len(self.climbers)):
            climber = self.climbers[k]
            if climber.running:
                on_line = climber.on_line
                climber.digest()
                climber.running &= self.evaluations - self.last_heard[k] < patience
                if not climber.running or (on_line and not climber.on_line):
                    self._review(k)
            elif self.evaluations - self.last_heard[k] > patience and not self.to_rescore:
                self.rescored = self.rescoring
        self.count_told(batch.count)

    @python
    def _begin_climb(self, k: int) -> None:
        peaks, climber, pool = self.peaks, self.climbers[k], self.pool
        self.climbs += 1
        peak, may_lead = peaks.most_promising()
        kind, urgent = _RECOVERING, may_lead
        if not may_lead and not self.polished and peaks.count:
            peak, kind, urgent, self.polished = int(peaks.ranking()[0]), _POLISHING, True, True
        elif not may_lead and self.climbs % 2:
            peak = -1
        if peak >= 0:
            peaks.loose[peak] = 0
        if peak >= 0 and pool.scores[peaks.rows[peak], COST] < math.inf:
            pool.copy(peaks.rows[peak], climber.champion)
            climber.begin()
            climber.first_step = peaks.shift if kind == _RECOVERING else peaks.shift / 10
        else:
            peak, kind, pool.scores[climber.champion] = -1, _SCOUTING, math.inf
            start = np.random.default_rng([self.key, self.climbs]).random(self.genes.count)
            climber.begin_at(self.genes.floor + start)
            climber.first_step = 3 * FIRST_STEP
        self.kinds[k], self.targets[k], self.lines[k] = kind, peak, 0
        self.last_heard[k] = self.evaluations
        self.share = 0 if urgent else self._general_share()

    def _general_share(self) -> float:
        peaks, best = self.peaks, self.general_best
        leads = peaks.count and self.pool.better(best, peaks.rows[peaks.ranking()[0]])
        return _LEADING_SHARE if leads and peaks.near(best) < 0 else _GENERAL_SHARE

    @python
    def _review(self, k: int) -> None:
        """A climber has finished a line. End its climb if that has gone far enough."""
        peaks, climber, kind, peak = self.peaks, self.climbers[k], self.kinds[k], self.targets[k]
        self.lines[k] += 1
        known = kind == _SCOUTING and peaks.near(climber.best) >= 0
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
        self.general.forget_scores()

    @python
    def _start_over(self) -> None:
        peaks, scores = self.peaks, self.pool.scores
        if self.rescored >= self.rescoring:  # otherwise some are still without a score
            for climber, peak in zip(self.climbers, self.targets.tolist(), strict=True):
                if climber.running:
                    peaks.offer(climber.best, peak)
            peaks.offer(self.general_best)
            peaks.drop_vacant()
        for climber in self.climbers:
            climber.running = False
        scores[peaks.rows] = scores[self.general_best] = math.inf
        peaks.loose[:], self.last_heard[:] = 1, self.evaluations
        self.to_rescore = self.rescoring = peaks.count
        self.rescored = self.share = self.credit = 0
        self.polished = False

    @compiled
    def members(self, rows: Ints) -> int:
        count = self.general.members(rows)
        for i in range(self.peaks.count):
            if self.pool.cost(self.peaks.rows[i]) < math.inf:
                rows[count], count = self.peaks.rows[i], count + 1
        return count
