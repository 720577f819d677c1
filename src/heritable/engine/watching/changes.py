"""Checking now and then that scores repeat, and telling a change from noise when one does not."""

import math

import numpy as np

from heritable.engine.watching.base import CHANGE, NOISE, Watch, repeats
from heritable.native import Floats
from heritable.pool import COST, Batch
from heritable.strategies.base import Strategy, Task

_FIRST_CHECK = 20  # evaluations, besides the initial points and three batches
_TIGHTEST_BUDGET = 200  # from here on checks stay under 1%, which leaves this one only its closing
_LEAST_GAP = 300
_SHORTEST_CHANGING_GAP = 8
_AGREEING, _DISAGREEING = 3, 2  # scores in a row that prove a change; upsets that prove noise
_MOST_FAILURES = 8


class ChangeWatch(Watch):
    """Scores a *sentinel* again: by turns the best point and an ordinary candidate.

    A change may spare either. Each sentinel is chosen before the check ahead of its own, as a
    point that was first scored after a change would repeat.
    """

    sentinel: int  # rows
    successor: int
    checks: int
    fresh: Floats  # the suspect's costs
    heard: int  # -1 unless a check has failed
    agreeing: int
    disagreeing: int
    failures: int
    flaky: bool  # whether the check failed by giving no score
    scale: float
    last_change: int
    period: int  # between the last two changes

    def __init__(
        self, task: Task, strategy: Strategy, batch: Batch, changing: bool, may_be_noisy: bool
    ) -> None:
        super().__init__(task, strategy, batch)
        self.attend()
        self.changing, self.may_be_noisy = changing, may_be_noisy
        self.sentinel, self.successor = self.pool.claim_rows(2).tolist()
        self.fresh, self.heard = np.zeros(_AGREEING * _DISAGREEING), -1
        self.due = _FIRST_CHECK + len(task.initial) + 3 * (task.batch_size or 0)
        if changing:
            self.due = 1
        elif task.budget == _TIGHTEST_BUDGET:
            self.due = max(self.due, _LEAST_GAP)

    def _gap(self) -> int:
        """Checks cost 1/gap, and a stale start gap/period: the square root balances them."""
        size = max(self.wanted, 1)
        if not self.changing:
            return max(int(10 * math.sqrt(self.clock * size)), _LEAST_GAP)
        period = max(self.period, self.clock - self.last_change)
        return max(int(math.sqrt(period * size) / 4), _SHORTEST_CHANGING_GAP)

    def interject(self) -> int:
        best = self.pool.best
        if self.noticed or not self.is_usable(best):
            self.due = self.clock + _SHORTEST_CHANGING_GAP
            return 0
        self.ticket += 1
        self.due = self.lost_at()
        if self.heard >= 0:
            return self.send([self.suspect])
        self.checks += 1
        self.scale = self.scale or float(self.pool.scores[best, COST])
        if not self.is_usable(self.sentinel):
            self.copy(best, self.sentinel)
        ordinary = self.checks % 2 and self.is_usable(self.recent)
        self.copy(self.recent if ordinary else best, self.successor)
        return self.send([self.sentinel])

    def hear(self, row: int) -> None:
        if self.heard >= 0:
            self._hear_suspect(row)
        elif repeats(self.scores_of(row), self.scores_of(self.sentinel), self.scale):
            self._pass()
        else:
            self.copy(self.pool.best, self.suspect)
            self.heard = self.agreeing = self.disagreeing = self.failures = self.due = 0
            self.flaky = not self.is_usable(row)

    def _pass(self) -> None:
        self.copy(self.successor, self.sentinel)
        self.heard, self.passed, self.due = -1, True, self.clock + self._gap()

    def _hear_suspect(self, row: int) -> None:
        scores, self.due = self.scores_of(row), 0
        if not self.is_usable(row):  # a failure is not a score, unless it keeps coming
            self.failures += 1
            if self.failures == _MOST_FAILURES:
                self.scores_of(self.suspect)[:] = math.inf
                self._conclude(CHANGE)
            return
        same = repeats(scores, self.scores_of(self.suspect), self.scale)
        if same and self.flaky:
            self._pass()
            return
        self.disagreeing += self.heard > 0 and not same
        self.agreeing = self.agreeing + 1 if same else 1
        self.scores_of(self.suspect)[:], self.fresh[self.heard] = scores, scores[COST]
        self.heard, self.flaky = self.heard + 1, False
        if self.disagreeing == _DISAGREEING:
            costs = self.fresh[: self.heard]
            self.pool.scores[self.suspect, COST], self.samples = costs.mean(), len(costs)
            self.error = costs.std(ddof=1) / math.sqrt(len(costs))
            self._conclude(NOISE)
        elif self.agreeing == (_AGREEING if self.may_be_noisy else 1):
            self._conclude(CHANGE)

    def _conclude(self, finding: int) -> None:
        if finding == CHANGE and self.changing:
            self.saw_change = True
        else:
            self.noticed = finding

    def forget(self) -> None:
        super().forget()
        self.pool.scores[self.sentinel] = math.inf
        if self.saw_change:
            self.copy(self.suspect, self.sentinel)
        self.period, self.last_change = self.clock - self.last_change, self.clock
        self.heard, self.noticed, self.due = -1, 0, self.clock + self._gap()
