"""Checking now and then that scores repeat, and acting on the reason when one does not."""

import math
from dataclasses import dataclass, replace

from heritable.engine.rechecks.noise import Races
from heritable.engine.rechecks.record import Measurement, Point, Repeats, Score
from heritable.engine.rechecks.verdicts import (
    PASS_FAIL_CHECKS,
    Suspicions,
    Verdict,
    are_pass_or_fail,
    diagnose,
)
from heritable.engine.rechecks.watch import MISLED, Restart, Routine, Watch
from heritable.strategies.base import Task

_FIRST_CHECK = 20  # evaluations, besides the initial points and three batches
_USUAL_GAP, _SHORT_GAP, _SHORTEST_GAP = 300, 30, 8
_CHECKS_PER_FIT = 16  # of the screen, where checks are frequent
_DRIFT = 3  # changes with no passed check between them
_RESPITE_PER_GENE, _LONGEST_RESPITE = 40, 1000


@dataclass(frozen=True)
class Doubt:
    """A point has a steady new score. If a second point keeps its own, the old one was false."""

    point: Point
    shortfall: float  # of its stored cost


@dataclass(frozen=True)
class Conclusion:
    """A verdict that ends the stage. It waits for a fresh score of the point to go on from."""

    verdict: Verdict
    fallback: Point  # whose score is fresh already


@dataclass
class Checks(Routine):
    """Evaluates a *detector* again: by turns the best point and another candidate.

    A change may spare either. A point that was first scored after it would repeat, so each
    detector is chosen when the one before is checked. One whose score differs is evaluated until
    there is a verdict.
    """

    may_be_noisy: bool
    count: int = 0
    ticket: int | None = None  # of the point that is being evaluated
    detector: Point | None = None  # the next
    other: Point | None = None  # the candidate that takes turns with the best point
    has_failed: bool = False  # whether the present check has
    doubt: Doubt | None = None
    conclusion: Conclusion | None = None

    @property
    def is_diagnosing(self) -> bool:
        return self.has_failed

    # When to check, and what

    def begin_stage(self, watch: Watch, task: Task) -> None:
        if self.ticket is not None:
            watch.due = watch.clock
        elif not watch.clock and watch.record.changing:
            watch.due = _SHORTEST_GAP
        elif not watch.clock:
            initial = min(len(task.initial), _USUAL_GAP)
            watch.due = _FIRST_CHECK + initial + 3 * (task.batch_size or 0)

    def forget(self, watch: Watch) -> None:
        self._close(watch)
        self.detector = watch.record.confirmed
        self.other = None
        # Under drift every check fails, and each recovery needs time to get anywhere.
        longest = min(_RESPITE_PER_GENE * watch.pool.space.length, _LONGEST_RESPITE)
        respite = min(_SHORTEST_GAP * 2 ** min(watch.record.streak, 20) // 4, longest)
        watch.due = watch.clock + max(self._gap(watch), respite)

    def _gap(self, watch: Watch) -> int:
        """Checks cost 1/gap, and a stale start gap/period: the square root balances them."""
        record, clock, size = watch.record, watch.clock, max(watch.wanted, 1)
        if not record.is_graded and record.spread and self.count < PASS_FAIL_CHECKS:
            return _SHORTEST_GAP
        if record.changing:
            period = max(record.period, clock - record.last_change)
            return max(int(math.sqrt(period * size) / 4), _SHORTEST_GAP)
        gap = max(int(10 * math.sqrt(clock * size)), _USUAL_GAP)
        longest = max(3 * watch.budget // 10, _SHORT_GAP, 3 * size)
        return min(gap, longest) if clock < watch.budget else gap

    def attend(self, watch: Watch) -> int:
        record, best = watch.record, watch.answer()
        if best is None:
            watch.due = watch.clock + _SHORTEST_GAP
            return 0
        watch.due = watch.lost_at()
        if self.ticket is not None:
            return watch.send([self.ticket])
        self.count += 1
        self._measure(watch, best)
        detector = self.detector or best
        self._choose_detector(watch, best)
        self.ticket = record.open(detector)
        slot = watch.ledger.open_recheck(detector.genome, self.ticket)
        # A final check that an earlier stretch passed stands in for this one, which costs nothing.
        # So a run in stretches searches just as far as an unbroken one.
        if watch.ledger.final_checks and not (record.changing or record.has_differed):
            watch.ledger.credit_check(slot, detector.score.violation, detector.score.cost)
        return 1

    def _measure(self, watch: Watch, best: Point) -> None:
        record = watch.record
        record.scale = record.scale or best.score.cost
        is_frequent = record.changing and self.count > PASS_FAIL_CHECKS
        if not is_frequent or self.count % _CHECKS_PER_FIT == 0:
            watch.fit_screen()
            record.is_graded |= not are_pass_or_fail(watch.screen.recent_costs())

    def _choose_detector(self, watch: Watch, best: Point) -> None:
        is_odd = self.count % 2 == 1
        if not (is_odd and self.other):
            self.other = watch.screen.take_sample(watch.record) or self.other
        self.detector = self.other if is_odd and self.other else best

    def doubt_answer(self, watch: Watch, fresh: Score) -> None:
        best = watch.answer()
        if best and not (self.has_failed or watch.has_news):
            watch.fit_screen()
            self._examine(watch, best).fresh.append(fresh)

    def _examine(self, watch: Watch, point: Point) -> Repeats:
        """Turn to this point at once."""
        watch.record.close(self.ticket)
        self.ticket = watch.record.open(point)
        self.has_failed = True
        watch.due = 0
        return watch.record.repeats[self.ticket]

    def _close(self, watch: Watch) -> None:
        watch.record.close(self.ticket)
        self.ticket = self.doubt = self.conclusion = None
        self.has_failed = False

    # Acting on a verdict

    def hear(self, watch: Watch, ticket: int) -> None:
        record, repeats = watch.record, watch.record.repeats[ticket]
        point = repeats.point
        if self.conclusion:
            self._end_stage(watch, self.conclusion, replace(point, score=repeats.fresh[-1]))
            return
        # Drift is met like noise, as neither lets a score be compared with an older one.
        suspects_noise = self.may_be_noisy or (watch.adapts and record.streak >= _DRIFT)
        suspicions = Suspicions(suspects_noise, watch.budget, self.count, self.doubt is not None)
        diagnosis = diagnose(repeats, record, suspicions)
        if diagnosis.scores:
            watch.distrust_scores()
        match diagnosis.verdict:
            case Verdict.UNDECIDED:
                self.has_failed = True
                watch.due = 0
            case Verdict.REPEATS if self.doubt:
                self._on_false_score(watch, self.doubt, point)
            case Verdict.REPEATS:
                record.passes += 1
                self._pass(watch, point)
            case Verdict.OUTLIER:
                self._on_outlier(watch, point, diagnosis.scores)
            case Verdict.CHANGE:
                self._on_change(watch, point, diagnosis.scores[-1])
            case Verdict.NOISE:
                self._on_noise(watch, point, diagnosis.scores)

    def _pass(self, watch: Watch, point: Point) -> None:
        watch.record.note_pass(point)
        self._close(watch)
        watch.due = watch.clock + self._gap(watch)

    def _on_outlier(self, watch: Watch, point: Point, scores: list[Score]) -> None:
        usual, costs = point.score.cost, [score.cost for score in scores]
        watch.record.outliers += 1
        watch.note_outlier(min(costs) if min(costs) < usual else max(costs), usual)
        self._pass(watch, point)

    def _on_false_score(self, watch: Watch, doubt: Doubt, second: Point) -> None:
        """The second point has kept its score, so nothing has changed."""
        if doubt.point.is_at(watch.screen.leader.get()):  # the strategy has been misled
            rivals = [*watch.best_members()[:2], second]
            runner_up = next(rival for rival in rivals if not rival.is_at(doubt.point))
            watch.note_luck(abs(doubt.shortfall))
            self._conclude(watch, Conclusion(Verdict.OUTLIER, second), runner_up)
            return
        if doubt.shortfall > 0:
            watch.note_luck(doubt.shortfall)
        self.other = None
        self.detector = watch.answer()
        self._pass(watch, second)

    def _on_change(self, watch: Watch, point: Point, score: Score) -> None:
        record = watch.record
        second = record.confirmed or self.detector
        can_ask = watch.adapts and not self.doubt and not point.is_at(second)
        if second and can_ask and self._may_have_been_false(watch, point, score):
            self.doubt = Doubt(point, score.cost - point.score.cost)
            self._examine(watch, second)
        elif record.changing:
            watch.report_change(replace(point, score=score))
        else:
            conclusion = Conclusion(Verdict.CHANGE, replace(point, score=score))
            self._conclude(watch, conclusion, watch.screen.leader.get())

    def _may_have_been_false(self, watch: Watch, point: Point, score: Score) -> bool:
        """The stored score came only once, so it may itself have been the outlier."""
        stored = point.score
        if score.violation != stored.violation or not math.isfinite(score.cost - stored.cost):
            return False
        if score.cost > stored.cost:
            return self.may_be_noisy or point.is_at(watch.screen.leader.get())
        return watch.record.outliers > 0 or watch.record.has_penalties

    def _on_noise(self, watch: Watch, point: Point, scores: list[Score]) -> None:
        record, costs = watch.record, [score.cost for score in scores]
        mean = sum(cost / len(costs) for cost in costs)  # none of this may overflow
        record.deviation = math.dist(costs, [mean] * len(costs)) / math.sqrt(len(costs) - 1)
        record.has_noisy_constraints = any(s.violation != point.score.violation for s in scores)
        measured = Point(point.genome, Score(point.score.violation, mean))
        error = record.deviation / math.sqrt(len(costs)) or math.nan
        record.measurement = Measurement(measured.score, len(costs), error)
        self._conclude(watch, Conclusion(Verdict.NOISE, measured), watch.screen.leader.get())

    # Ending the stage

    def _conclude(self, watch: Watch, conclusion: Conclusion, favourite: Point | None) -> None:
        """The next stage should start from a better point than a detector, with a fresh score."""
        if favourite is None or favourite.is_at(conclusion.fallback):
            self._end_stage(watch, conclusion, None)
        else:
            self._examine(watch, favourite)
            self.conclusion = conclusion

    def _end_stage(self, watch: Watch, conclusion: Conclusion, favourite: Point | None) -> None:
        start = conclusion.fallback
        self._close(watch)
        if conclusion.verdict is Verdict.OUTLIER:
            if favourite and favourite.score < start.score:
                start = favourite
            self._recover_from_luck(watch, start)
            return
        if favourite and favourite.score.is_usable:
            start = favourite
            watch.record.measurement = Measurement(start.score, 1)
        if conclusion.verdict is Verdict.CHANGE:
            watch.report_change(start)
            watch.ask_for_restart(Restart("the fitness changed"))
        else:
            self._give_way_to_races(watch, start)

    def _recover_from_luck(self, watch: Watch, start: Point) -> None:
        watch.go_on_from(start)
        watch.ask_for_restart(MISLED)
        watch.record.confirmed = self.detector = self.other = None
        watch.due = 0

    def _give_way_to_races(self, watch: Watch, start: Point) -> None:
        record = watch.record
        # A few steps of one climb say little of the space.
        is_early = record.changing and self.count == 1
        if is_early:
            record.spread = 0.0
            watch.screen.lift_limits(record)
        watch.routine = Races(may_change=True)
        watch.go_on_from(start)
        watch.ledger.leave_answer_to_watch()
        watch.ask_for_restart(Restart("scores did not repeat", keeps_answer=not is_early))
