"""Checking now and then that scores repeat, and telling a change from noise when one does not."""

import math
from fractions import Fraction

import numpy as np

from heritable.engine.ledger import Ledger
from heritable.engine.rechecks.base import (
    CHANGE,
    FAINT_NOISE,
    NOISE,
    Watch,
    are_pass_or_fail,
    repeats,
)
from heritable.native import Floats
from heritable.pool import COST, VIOLATION
from heritable.strategies.base import Strategy, Task

_FIRST_CHECK = 20  # evaluations, besides the initial points and three batches
_LEAST_GAP = 300
_SHORTEST_GAP = 8
_PASS_FAIL_CHECKS = 40  # made at the shortest gap, as such scores often repeat by chance
_AGREEING, _DISAGREEING = 3, 2  # scores in a row that prove a change; upsets that prove noise
_MOST_WITNESSED, _BUDGET_PER_WITNESSED = 40, 25
_MOST_FAILURES = 8
_RESPITE_PER_GENE, _LONGEST_RESPITE = 40, 1000
_FAINT = 1e-3  # of the differences between points


def _is_coarse(cost: float) -> bool:
    """Whether it is a count, a share of trials or a rounded reading, which chance may repeat."""
    return math.isfinite(cost) and float(Fraction(cost).limit_denominator(10_000)) == cost


class ChangeWatch(Watch):
    """Scores a *sentinel* again: by turns the best point and an ordinary candidate.

    A change may spare either. Each sentinel is chosen before the check ahead of its own, as a
    point that was first scored after a change would repeat.

    When a check fails, an *inquiry* follows. The best point, now the *suspect*, is scored until it
    repeats or clearly does not. If scores are coarse, the sentinel must first stick to its new one.
    """

    sentinel: int  # rows
    successor: int
    checks: int
    graded: bool  # whether any cost has been other than -1, 0 or 1
    spread: float  # the widest difference between costs that a check has met
    scale: float
    to_witness: int  # scores that the sentinel has yet to repeat in this inquiry
    inquiries: int  # that had it do so
    wavered: bool  # whether it failed to
    fresh: Floats  # the suspect's costs
    heard: int
    agreeing: int
    disagreeing: int
    failures: int
    flaky: bool  # whether the check failed by giving no score
    streak: int  # of changes with no passed check between them
    last_change: int
    period: int  # between the last two changes

    def __init__(
        self, task: Task, strategy: Strategy, ledger: Ledger, changing: bool, may_be_noisy: bool
    ) -> None:
        super().__init__(task, strategy, ledger)
        self.changing, self.may_be_noisy = changing, may_be_noisy
        self.sentinel, self.successor = self.pool.claim_rows(2).tolist()
        self.fresh = np.zeros(_AGREEING * _DISAGREEING)
        affordable = task.budget // _BUDGET_PER_WITNESSED if task.budget else _MOST_WITNESSED
        self.most_witnessed = min(affordable, _MOST_WITNESSED) * may_be_noisy
        self.longest_respite = min(_RESPITE_PER_GENE * task.space.length, _LONGEST_RESPITE)
        self.due = _FIRST_CHECK + len(task.initial) + 3 * (task.batch_size or 0)
        if changing:
            self.due = 1

    def _gap(self) -> int:
        """Checks cost 1/gap, and a stale start gap/period: the square root balances them."""
        size = max(self.wanted, 1)
        if not self.graded and self.spread and self.checks < _PASS_FAIL_CHECKS:
            return _SHORTEST_GAP
        if not self.changing:
            return max(int(10 * math.sqrt(self.clock * size)), _LEAST_GAP)
        period = max(self.period, self.clock - self.last_change)
        return max(int(math.sqrt(period * size) / 4), _SHORTEST_GAP)

    def interject(self) -> int:
        best = self.pool.best
        if self.noticed or not self.is_usable(best):
            self.due = self.clock + _SHORTEST_GAP
            return 0
        self.ticket += 1
        self.due = self.lost_at()
        if self.inquiring:
            return self.send([self.sentinel if self.to_witness else self.suspect])
        self.checks += 1
        if self.checks <= _PASS_FAIL_CHECKS:
            self._survey()
        if not self.is_usable(self.sentinel):
            self.copy(best, self.sentinel)
        ordinary = self.checks % 2 and self.is_usable(self.recent)
        self.copy(self.recent if ordinary else best, self.successor)
        return self.send_routine(self.sentinel)

    def _survey(self) -> None:
        costs = self.finite_costs()
        self.scale = self.scale or float(self.pool.scores[self.pool.best, COST])
        if costs.size:
            self.graded |= not are_pass_or_fail(costs)
            self.spread = max(self.spread, float(costs.max()) - float(costs.min()))

    def hear(self, row: int) -> None:
        if self.inquiring and self.to_witness:
            self._hear_witness(row)
        elif self.inquiring:
            self._hear_suspect(row)
        elif repeats(self.scores_of(row), self.scores_of(self.sentinel), self.scale):
            self._pass()
        else:
            self._inquire(self.scores_of(row))

    def doubt_best(self, fresh: Floats) -> None:
        if not (self.inquiring or self.noticed):
            self._survey()
            self.copy(self.pool.best, self.sentinel)
            self.ticket += 1
            self._inquire(fresh)

    def _pass(self) -> None:
        self.copy(self.successor, self.sentinel)
        self.inquiring, self.passed, self.streak = False, True, 0
        self.due = self.clock + self._gap()

    def _inquire(self, fresh: Floats) -> None:
        """The sentinel has just given these scores in place of its own."""
        self.distrust_scores()
        self.copy(self.pool.best, self.suspect)
        self.heard = self.agreeing = self.disagreeing = self.failures = self.due = 0
        self.inquiring, self.wavered, self.flaky = True, False, fresh[COST] == math.inf
        own, self.to_witness = self.scores_of(self.sentinel), 0
        crossed = not self.flaky and fresh[VIOLATION] != own[VIOLATION]  # 0 repeats by chance
        own[:] = fresh
        if crossed or _is_coarse(float(fresh[COST])):  # each inquiry makes noise less likely
            self.to_witness = self.most_witnessed >> self.inquiries // 2
            self.inquiries += 1

    def _hear_witness(self, row: int) -> None:
        self.to_witness, self.due = self.to_witness - 1, 0
        own = self.scores_of(self.sentinel)
        if self.is_usable(row) and not repeats(self.scores_of(row), own, self.scale):
            own[:] = self.scores_of(row)
            self.disagreeing += 1
            self.to_witness = max(self.to_witness, self.most_witnessed // 2)
            if self.disagreeing == _DISAGREEING:  # once may have been a second change
                self.wavered, self.to_witness = True, 0
        if not self.to_witness:
            self.disagreeing = 0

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
        if self.disagreeing == _DISAGREEING or (self.wavered and self.heard == _AGREEING):
            self._conclude_noise(self.fresh[: self.heard])
        elif self.agreeing == (_AGREEING if self.may_be_noisy else 1):
            self._conclude(CHANGE)

    def _conclude_noise(self, costs: Floats) -> None:
        mean = sum(cost / len(costs) for cost in costs.tolist())  # none of this may overflow
        deviation = math.dist(costs, [mean] * len(costs)) / math.sqrt(len(costs) - 1)
        self.pool.scores[self.suspect, COST], self.samples = mean, len(costs)
        self.error = deviation / math.sqrt(len(costs)) or math.nan
        varies = costs.min() < costs.max()  # or else the noise is in the constraints
        is_faint = varies and deviation < _FAINT * min(self.spread, abs(self.scale) or math.inf)
        self._conclude(FAINT_NOISE if is_faint else NOISE)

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
        self.inquiring, self.noticed, self.streak = False, 0, self.streak + self.saw_change
        # Under drift every check fails, and each recovery needs time to get anywhere.
        respite = min(_SHORTEST_GAP << min(self.streak, 20) >> 2, self.longest_respite)
        self.due = self.clock + max(self._gap(), respite)
