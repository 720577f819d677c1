"""Checking now and then that scores repeat, and finding out why when one does not."""

import math

import numpy as np

from heritable.engine.ledger import Ledger
from heritable.engine.rechecks.base import CHANGE, LUCK, Watch, are_pass_or_fail, is_coarse, repeats
from heritable.engine.rechecks.noise import kind_of_noise
from heritable.engine.rechecks.outliers import OutlierWatch
from heritable.native import FloatRows, Floats
from heritable.pool import COST, VIOLATION
from heritable.strategies.base import Strategy, Task

_FIRST_CHECK = 20  # evaluations, besides the initial points and three batches
_USUAL_GAP, _SHORT_GAP, _SHORTEST_GAP = 300, 30, 8
_PASS_FAIL_CHECKS = 40  # made at the shortest gap, as such scores often repeat by chance
_AGREEING = 3  # equal scores in a row that prove a change
_DISTINCT, _SWITCHES = 3, 4  # new scores, or moves from one score to another, that prove noise
_LONGEST_RUN, _BUDGET_PER_RUN = 40, 25  # more equal scores, if they are coarse
_PROVING_PASSES = 5  # checks after which even coarse scores are known to repeat
_FAR = 4  # times the spread of costs
_MOST_OUTLIERS = 0.3  # as a share of the checks, beyond which they are noise
_MOST_FAILURES = 8
_DRIFT = 3  # changes with no passed check between them
_RESPITE_PER_GENE, _LONGEST_RESPITE = 40, 1000


class ChangeWatch(OutlierWatch):
    """Re-evaluates a *detector*: by turns the best point and an ordinary candidate.

    A change may spare either. A point that was first scored after it would repeat, so each
    ordinary candidate is chosen when the last one is checked.

    A detector whose score differs is evaluated until the cause is plain. Scores that keep varying
    are noise, a return to the old score shows an outlier, and a steady new score is a change.
    """

    detector: int  # this and the next three are rows
    successor: int
    ordinary: int
    confirmed: int  # the best point that has repeated its score
    checks: int
    passes: int
    graded: bool  # whether any cost has been other than -1, 0 or 1
    scale: float  # an early cost, which suggests what rounding may do
    trail: FloatRows  # the detector's stored scores, and then each that differed from the last
    switches: int
    run: int  # of equal scores
    needed: int  # for that run to settle the matter
    failures: int
    coarse_changes: int
    outliers: int
    shortfall: float  # of a stored cost that may be false, while a second point is checked
    finding: int  # to be acted on once the best point has a fresh score
    streak: int  # of changes with no passed check between them
    last_change: int
    period: int  # between the last two changes

    def __init__(
        self,
        task: Task,
        strategy: Strategy,
        ledger: Ledger,
        adapts: bool,
        changing: bool,
        may_be_noisy: bool,
    ) -> None:
        super().__init__(task, strategy, ledger, adapts, changing)
        rows = self.pool.claim_rows(4).tolist()
        self.detector, self.successor, self.ordinary, self.confirmed = rows
        self.may_be_noisy = may_be_noisy
        self.trail = np.zeros((_SWITCHES + 1, 2))
        first = _FIRST_CHECK + min(len(task.initial), _USUAL_GAP) + 3 * (task.batch_size or 0)
        self.due = _SHORTEST_GAP if changing else first

    def take_over(self, old: Watch) -> None:
        self.copy(self.pool.best, self.record)
        super().take_over(old)
        if not old.noticed:
            self.passed = old.passed
            self.due = min(old.due, self.clock + self._gap())

    def note_luck(self, shortfall: float) -> None:
        """A score then makes the best point only once it has been screened."""
        super().note_luck(shortfall)
        self.copy(self.record, self.pool.best)
        self.owns_best = True

    def forget(self) -> None:
        super().forget()
        self.pool.scores[[self.detector, self.ordinary, self.confirmed]] = math.inf
        if self.saw_change:
            for row in self.detector, self.confirmed, self.record:
                self.copy(self.anchor, row)
        self.period = self.clock - self.last_change
        self.last_change = self.clock
        self.is_diagnosing = False
        self.noticed = 0
        self.streak = self.streak + self.saw_change
        self.shortfall = 0
        self.finding = 0
        self.owns_best = self.luck > 0
        # Under drift every check fails, and each recovery needs time to get anywhere.
        longest = min(_RESPITE_PER_GENE * self.pool.space.length, _LONGEST_RESPITE)
        respite = min(_SHORTEST_GAP << min(self.streak, 20) >> 2, longest)
        self.due = self.clock + max(self._gap(), respite)

    def _gap(self) -> int:
        """Checks cost 1/gap, and a stale start gap/period: the square root balances them."""
        size = max(self.wanted, 1)
        if not self.graded and self.spread and self.checks < _PASS_FAIL_CHECKS:
            return _SHORTEST_GAP
        if self.changing:
            period = max(self.period, self.clock - self.last_change)
            return max(int(math.sqrt(period * size) / 4), _SHORTEST_GAP)
        gap = max(int(10 * math.sqrt(self.clock * size)), _USUAL_GAP)
        longest = max(3 * self.budget // 10, _SHORT_GAP, 3 * size)
        return min(gap, longest) if self.clock < self.budget else gap

    def interject(self) -> int:
        best = self.pool.best
        if self.noticed or not self.is_usable(best):
            self.due = self.clock + _SHORTEST_GAP
            return 0
        self.ticket = self.ticket + 1
        self.due = self.lost_at()
        if self.is_diagnosing:
            return self.send([self.detector])
        self.checks = self.checks + 1
        self.scale = self.scale or self.pool.scores[best, COST]
        if not self.changing or self.checks <= _PASS_FAIL_CHECKS or self.checks % 16 == 0:
            self.set_limits()
            self.graded |= not are_pass_or_fail(self.finite_costs())
        if not self.is_usable(self.detector):
            self.copy(best, self.detector)
        # The worst recent score may be a penalty, which would not repeat.
        violation, cost = self.scores_of(self.recent).tolist()
        is_trusted = violation or (self.changing and not self.penalized)
        is_vacant = self.checks % 2 == 0 or not self.is_usable(self.ordinary)
        if is_vacant and cost < (math.inf if is_trusted else self.costs.max()):
            self.copy(self.recent, self.ordinary)
        is_its_turn = self.checks % 2 and self.is_usable(self.ordinary)
        self.copy(self.ordinary if is_its_turn else best, self.successor)
        return self.send_routine(self.detector)

    def hear(self, row: int) -> None:
        scores = self.scores_of(row)
        if self.finding:
            self._restart_from(row)
            return
        if not self.is_diagnosing and repeats(scores, self.scores_of(self.detector), self.scale):
            self.passes += 1
            self._pass()
            return
        if not self.is_diagnosing:
            self._begin_diagnosis()
        jump = abs(float(scores[COST]) - float(self.trail[self.switches, COST]))
        is_freak = self.run >= _AGREEING and jump > self.spread > 0
        if scores[COST] < math.inf and not (is_freak or self.is_penalty(scores[COST])):
            self._note(scores)
            self._diagnose(scores)
            return
        self.failures = self.failures + 1
        self.due = 0
        if self.failures == _MOST_FAILURES:  # neither is a score, unless it keeps coming
            self._conclude_change(scores)

    def doubt_best(self, fresh: Floats) -> None:
        if not (self.is_diagnosing or self.noticed):
            self.set_limits()
            self.copy(self.pool.best, self.detector)
            self.ticket += 1
            self._begin_diagnosis()
            self._note(fresh)

    def _pass(self) -> None:
        if not self.pool.better(self.confirmed, self.detector):
            self.copy(self.detector, self.confirmed)
        self.copy(self.successor, self.detector)
        self.is_diagnosing = False
        self.passed = True
        self.streak = 0
        self.due = self.clock + self._gap()

    def _begin_diagnosis(self) -> None:
        self.is_diagnosing = True
        self.trail[0] = self.scores_of(self.detector)
        self.switches = self.run = self.needed = self.failures = self.due = 0

    def _suspects_noise(self) -> bool:
        """Drift is met like noise, as neither lets a score be compared with an older one."""
        return self.may_be_noisy or (self.adapts and self.streak >= _DRIFT)

    def _note(self, scores: Floats) -> None:
        before = self.trail[self.switches]
        self.run = self.run + 1
        self.due = 0
        if repeats(scores, before, self.scale):
            return
        self.distrust_scores()
        self.switches = self.switches + 1
        self.run = 1
        self.trail[self.switches] = scores
        has_returned = repeats(scores, self.trail[0], self.scale)
        jump = abs(float(scores[COST]) - float(before[COST]))
        crossed = scores[VIOLATION] != before[VIOLATION]  # a violation of 0 repeats by chance
        is_proven = self.graded and self.passes >= _PROVING_PASSES and not self.streak
        may_be_chance = self._suspects_noise() and not is_proven
        may_be_chance &= crossed or is_coarse(scores[COST])
        if has_returned and (jump > self.spread > 0 or not may_be_chance):
            self.needed = 1
        elif may_be_chance:
            longest = min(self.budget // _BUDGET_PER_RUN, _LONGEST_RUN)
            halvings = 1 if self.switches > 1 else self.coarse_changes // 2
            self.needed = _AGREEING + (longest >> halvings)
            self.coarse_changes += self.switches == 1  # each of them makes noise less likely
        elif self.outliers or self.penalized or self.luck:
            self.needed = _AGREEING + 1
        elif jump > _FAR * self.spread or not (self.changing or self.shortfall):
            self.needed = _AGREEING
        else:  # a change is no surprise, and each evaluation delays the recovery
            self.needed = 2 if self._suspects_noise() and not self.shortfall else 1

    def _diagnose(self, scores: Floats) -> None:
        own, *costs = self.trail[: self.switches + 1, COST].tolist()
        if self.switches == _SWITCHES or len(set(costs)) == _DISTINCT:
            if self._suspects_noise():
                self._conclude_noise(costs)
            else:
                self._conclude_change(scores)
        elif self.run < self.needed:
            return
        elif not repeats(scores, self.trail[0], self.scale):
            self._conclude_change(scores)
        elif self.shortfall:
            self._conclude_first_score_was_false()
        elif costs:
            self._conclude_outlier(own, costs)
        else:
            self._pass()

    def _conclude_outlier(self, own: float, costs: list[float]) -> None:
        self.outliers += 1
        if self._suspects_noise() and self.outliers > 2 + _MOST_OUTLIERS * self.checks:
            self._conclude_noise(costs)
            return
        if min(costs) < own:
            self.note_luck(own - min(costs))
        else:
            self.note_penalty(max(costs))
        self._pass()

    def _conclude_first_score_was_false(self) -> None:
        """A second point has kept its score, so nothing has changed."""
        shortfall, self.shortfall = self.shortfall, 0
        if self._is_same_point(self.anchor, self.record):  # the strategy has been misled
            rows = [*self.best_members()[:2], self.detector]
            runner_up = next(row for row in rows if not self._is_same_point(row, self.record))
            self.copy(self.detector, self.anchor)
            self.copy(runner_up, self.detector)
            self.luck = abs(shortfall)
            self.finding = LUCK
            return
        if shortfall > 0:
            self.note_luck(shortfall)
        self.pool.scores[self.ordinary] = math.inf
        self.copy(self.pool.best, self.successor)
        self._pass()

    def _conclude_change(self, scores: Floats) -> None:
        detector = self.detector
        other = self.confirmed if self.is_usable(self.confirmed) else self.successor
        violation, cost = self.scores_of(detector).tolist()
        shortfall = float(scores[COST]) - cost
        # A score that came only once may itself have been the outlier.
        is_likely = self.may_be_noisy or self._is_same_point(detector, self.record)
        is_doubtful = is_likely if shortfall > 0 else self.outliers > 0 or self.penalized
        is_doubtful &= violation == scores[VIOLATION] and abs(shortfall) < math.inf
        is_first = self.adapts and not self.shortfall and not self._is_same_point(detector, other)
        if is_doubtful and is_first and self.is_usable(other):
            self.shortfall = shortfall
            self.copy(detector, self.anchor)
            self.copy(other, detector)
            self._begin_diagnosis()
            return
        self.scores_of(detector)[:] = scores
        self.copy(detector, self.anchor)
        self.saw_change = self.changing
        if not self.changing:
            self._conclude(CHANGE)

    def _conclude_noise(self, costs: list[float]) -> None:
        mean = sum(cost / len(costs) for cost in costs)  # none of this may overflow
        self.deviation = math.dist(costs, [mean] * len(costs)) / math.sqrt(len(costs) - 1)
        self.samples = len(costs)
        self.error = self.deviation / math.sqrt(len(costs)) or math.nan
        self.has_noisy_constraints = bool(np.ptp(self.trail[: self.switches + 1, VIOLATION]))
        self.copy(self.detector, self.anchor)
        self.pool.scores[self.anchor, COST] = mean
        if self.changing and self.checks == 1:  # a few steps of one climb say little of the space
            self.spread = 0
            self.ceiling = math.inf
            self.starts_afresh = True
        self._conclude(kind_of_noise(self))

    def _conclude(self, finding: int) -> None:
        """Another search is needed. It should start from the record, and not from a detector."""
        if self._is_same_point(self.detector, self.record) or not self.is_usable(self.record):
            self.noticed = finding
        else:
            self.copy(self.record, self.detector)
            self.finding = finding

    def _restart_from(self, row: int) -> None:
        if self.pool.better(row, self.anchor) if self.finding == LUCK else self.is_usable(row):
            self.copy(row, self.anchor)
            self.samples = min(self.samples, 1)
            self.error = math.nan
        self.noticed = self.finding

    def _is_same_point(self, row: int, other: int) -> bool:
        first, second = self.pool.words[[row, other], : self.pool.space.width]
        return bool((first == second).all())
