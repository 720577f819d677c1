"""Choosing the point to report under noise, and then measuring it with fresh evaluations."""

import math

import numpy as np

from heritable.engine.ledger import Ledger
from heritable.engine.rechecks.base import FEWEST_TO_TRUST, NEVER, Watch, are_pass_or_fail
from heritable.native import FloatRows, Floats, Ints
from heritable.pool import COST, VIOLATION
from heritable.strategies.base import Strategy, Task
from heritable.strategies.migration import ranked

_MOST_CONTENDERS = 32
_FIRST_CONTEST, _LEAST_GAP, _GAP_SHARE = 30, 150, 0.2
_LEAST_ALLOWANCE, _MOST_ALLOWANCE = 12, 3000
# Shares of the evaluations. The mean of a population needs less of a race than its members do.
_SHARE, _SHARE_WITH_CENTRE, _SHARE_IF_FAINT = 0.1, 0.04, 0.01
_HEAD_START = 2.5  # standard errors, for the strategy's own choice
_WATCH_GAP, _SURPRISE, _SURPRISES, _FEWEST_SAMPLES = 40, 4.0, 2, 5

_RESTING, _RACING, _MEASURING = range(3)
_COUNT, _MEAN, _SQUARES, _VIOLATION, _HELD = range(5)  # the columns of a contender's tally


def _violations(tallies: FloatRows) -> Floats:
    """Constraints may be noisy too, so they hold if they did in most evaluations."""
    return np.where(2 * tallies[:, _HELD] > tallies[:, _COUNT], 0.0, tallies[:, _VIOLATION])


class NoiseWatch(Watch):
    """Holds a *contest* each time the run has grown by a fifth, and at the end of the budget.

    The contenders are the strategy's `centre` if it has one, its best members and the last winner.
    They race by successive halving. The winner's race scores are thrown away, since they helped it
    win, and the mean of the evaluations that follow is what the result reports.
    """

    stage: int
    contenders: Ints  # rows; the first `alive` are still in the race
    tallies: FloatRows
    alive: int
    favourite: int  # the row of the strategy's own choice, or -1
    slot_column: int
    allowance: int  # evaluations left to this contest
    per_round: int
    planned: int  # of this round
    sent: int
    heard: int
    next_contest: int
    record: float  # the lowest mean so far
    variance: float  # of recent winners' scores
    surprises: int
    since: int  # the time of the last change

    def __init__(
        self, task: Task, strategy: Strategy, ledger: Ledger, changing: bool, faint: bool
    ) -> None:
        super().__init__(task, strategy, ledger)
        self.noisy, self.changing, self.budget = True, changing, task.budget or NEVER
        self.centre = getattr(strategy, "centre", None)
        self.share = _SHARE_IF_FAINT if faint else _SHARE_WITH_CENTRE if self.centre else _SHARE
        self.members = np.zeros(self.pool.row_count, np.int64)
        self.contenders = self.pool.claim_rows(_MOST_CONTENDERS)
        self.tallies, self.slot_column = np.zeros((_MOST_CONTENDERS, 5)), self.pool.claim_columns(1)
        if task.budget:
            kept_back = min(self._allowance_for(task.budget), (task.budget + 2) // 4)
            self.deadline = task.budget - kept_back
        self.record = math.inf
        self._rest(_FIRST_CONTEST + len(task.initial))

    def _allowance_for(self, evaluations: int) -> int:
        return min(max(int(self.share * evaluations), _LEAST_ALLOWANCE), _MOST_ALLOWANCE)

    def _gap(self) -> int:
        return max(int(_GAP_SHARE * (self.clock - self.since)), _LEAST_GAP, 4 * self.wanted)

    def _rest(self, gap: int) -> None:
        self.stage, self.next_contest = _RESTING, self.clock + gap
        if self.clock < self.budget and self.next_contest + gap // 2 > self.deadline:
            self.next_contest = self.deadline
        self.due = self.next_contest
        if self.changing and self.samples >= _FEWEST_SAMPLES:
            self.due = min(self.due, self.clock + max(_WATCH_GAP, self.wanted))

    def interject(self) -> int:
        if self.stage == _RESTING and self.clock < self.next_contest:
            self.ticket += 1
            self.due = min(self.next_contest, self.clock + max(_WATCH_GAP, self.wanted))
            return self.send([self.pool.best])
        if self.stage == _RESTING or self.sent >= self.planned:  # or the round has been lost
            self._open()
        if self.stage == _RESTING:
            return 0
        count = min(self.planned - self.sent, max(self.wanted, 1))
        slots = (self.sent + np.arange(count)) % self.alive
        self.pool.words[self.contenders[slots], self.slot_column] = slots
        self.send(self.contenders[slots])
        self.sent += count
        self.due = self.lost_at() if self.sent == self.planned else 0
        return count

    def _open(self) -> None:
        pool, final = self.pool, self.deadline <= self.clock < self.budget
        self.allowance = self.budget - self.clock if final else self._allowance_for(self._gap())
        if self.clock < self.budget:
            self.allowance = min(self.allowance, self.budget - self.clock)
        racing = self.allowance // 3 if self.centre else 2 * self.allowance // 3
        if self.allowance >= _LEAST_ALLOWANCE:
            racing = min(racing, self.allowance - FEWEST_TO_TRUST)
        members = ranked(pool, self.members[: self.strategy.members(self.members)])
        self.alive, self.favourite = 0, -1
        if self.centre and self.centre(self.contenders[0]):
            self.alive, self.favourite = 1, self.contenders[0]
        most = 3 if self.centre else min(max(int(racing**0.6), 2), _MOST_CONTENDERS)
        most = min(most, max(racing // 2, 1))
        for row in [pool.best, *members[: 4 * most].tolist()]:
            entered = pool.words[self.contenders[: self.alive], : pool.space.width]
            known = (entered == pool.words[row, : pool.space.width]).all(axis=1).any()
            if self.alive < most and self.is_usable(row) and not known:
                self.copy(row, self.contenders[self.alive])
                self.alive += 1
        if not self.alive:
            self.stage = _RESTING
            self.next_contest = self.due = self.clock + _FIRST_CONTEST
            return
        self.tallies[:] = 0
        self.per_round = racing // max((self.alive - 1).bit_length(), 1)
        self._begin_round()

    def _begin_round(self) -> None:
        self.planned = self.alive * max(self.per_round // self.alive, 1)
        if self.alive == 1 or self.planned >= self.allowance:
            self.alive, self.planned, self.tallies[0] = 1, self.allowance, 0
        self.stage = _MEASURING if self.alive == 1 else _RACING
        self.allowance -= self.planned
        self.sent = self.heard = self.due = 0
        self.ticket += 1

    def hear(self, row: int) -> None:
        violation, cost = self.scores_of(row).tolist()
        if self.stage == _RESTING:
            self._check(row)
            return
        self.heard += 1
        if abs(cost) < math.inf:
            tally = self.tallies[self.pool.words[row, self.slot_column]]
            count, mean, squares, mean_violation, held = tally.tolist()
            count, surprise = count + 1, cost - mean
            mean += surprise / count
            mean_violation += (violation - mean_violation) / count
            squares += surprise * (cost - mean)
            tally[:] = count, mean, squares, mean_violation, held + (violation == 0)
        if self.stage == _MEASURING:
            self._measure()
        elif self.heard == self.planned:
            self._halve()

    def _halve(self) -> None:
        tallies, rows = self.tallies[: self.alive], self.contenders[: self.alive]
        counts, means = tallies[:, _COUNT], tallies[:, _MEAN].copy()
        variance = tallies[:, _SQUARES].sum() / max(np.maximum(counts - 1, 0).sum(), 1)
        lead = _HEAD_START * math.sqrt(2 * variance / max(counts.max(), 1))
        means[rows == self.favourite] -= lead if counts.max() > 1 else math.inf
        order = np.lexsort((means, _violations(tallies), counts == 0))
        tallies[:], rows[:] = tallies[order], rows[order]
        self.alive = (self.alive + 1) // 2
        self._begin_round()

    def _measure(self) -> None:
        """The winner is reported once it is measured as well as the last one, or fully."""
        count, mean, squares, *_ = self.tallies[0].tolist()
        done, pool, violation = self.heard == self.planned, self.pool, _violations(self.tallies)[0]
        is_ready = done or count >= self.samples
        if violation:  # it does not displace a feasible winner that still stands
            stands = self.samples >= FEWEST_TO_TRUST and not self.changing
            is_ready = done and not (stands and pool.scores[pool.best, VIOLATION] == 0)
        if count and is_ready:
            pool.words[pool.best] = pool.words[self.contenders[0]]
            pool.scores[pool.best] = violation, mean, count
            self.owns_best, self.samples = True, int(count)
            squares = squares or self._unseen_variance()
            self.error = math.sqrt(squares / (count - 1) / count) if count > 1 else math.nan
        if done and count > 1:
            self.variance = max(self.variance / 2, self.tallies[0, _SQUARES] / (count - 1))
        if done:
            self.gaining = count > 0 and mean < self.record
            self.record, self.surprises = mean if self.gaining else self.record, 0
            self._rest(self._gap())

    def _unseen_variance(self) -> float:
        """Scores that all agree may do so by chance; the error then allows for one that differs."""
        costs = self.finite_costs()
        return float(np.ptp(costs)) ** 2 if are_pass_or_fail(costs) else self.variance

    def _check(self, row: int) -> None:
        """Scores far outside the winner's own spread, in a row, mean that the fitness changed."""
        if not (self.is_usable(row) and self.samples):
            return
        miss = abs(self.pool.scores[row, COST] - self.pool.scores[self.pool.best, COST])
        # A spread from few samples is itself uncertain.
        limit = _SURPRISE * (1 + 4 / self.samples) * self.error * math.sqrt(self.samples + 1)
        self.surprises = self.surprises + 1 if miss > limit > 0 else 0
        if self.surprises:
            self.due, self.saw_change = 0, self.surprises == _SURPRISES
            self.copy(row, self.suspect)

    def forget(self) -> None:
        super().forget()
        self.record, self.surprises, self.since = math.inf, 0, self.clock
        self._rest(_FIRST_CONTEST)
