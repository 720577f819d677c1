"""Choosing the answer under noise, measuring it afresh, and measuring the noise."""

import math
from dataclasses import dataclass, replace

from heritable.engine.rechecks.race import Race
from heritable.engine.rechecks.record import Measurement, Point, Repeats, Score
from heritable.engine.rechecks.verdicts import (
    Summary,
    Verdict,
    are_pass_or_fail,
    is_steady,
    judge_mean,
    least_leap,
    summarize,
    violations_vary,
    was_lucky,
)
from heritable.engine.rechecks.watch import MISLED, NEVER, Routine, Watch
from heritable.strategies.base import Estimate, Task

_FIRST_RACE, _LEAST_GAP, _GAP_SHARE = 20, 150, 0.2
_FEWEST_SAMPLES, _LEAST_ALLOWANCE = 4, 12
_LEAST_LIMIT, _MOST_LIMIT = 200, 3000  # on the evaluations of one race
# Shares of the evaluations. The mean of a population needs less of a race than its members do.
_SHARE, _SHARE_WITH_CENTRE, _LEAST_SHARE = 0.1, 0.04, 0.01
_CHECK_GAP, _LONGEST_CHECK_GAP = 40, 1000
_HARMLESS_DRIFT = 1e-3  # as a share of the spread of costs
_TOO_LATE = 50  # evaluations that are left


@dataclass
class Races(Routine):
    """Holds a race each time the run has grown by a fifth, and at the end of a phase or budget.

    If the fitness may change, the last winner is checked before each, or more often.

    A strategy whose model chooses the answer needs no race. Its last choice is only measured, and
    not even that if it would take a large batch of experiments by hand.
    """

    may_change: bool
    race: Race | None = None
    next_race: int = 0
    lowest_mean: float = math.inf  # of the winners in this stage
    check: int | None = None  # the ticket of the winner, while it is being checked
    is_checked: bool = False  # whether it has had the check that comes before a race
    moved: float = 0.0  # how far checks have found its cost to drift since the last change

    is_noisy = True

    # When to race

    def begin_stage(self, watch: Watch, task: Task) -> None:
        self.lowest_mean = math.inf
        watch.screen.drop_leader(watch.record)
        if not watch.clock:
            self._rest(watch, _FIRST_RACE + min(len(task.initial), _LEAST_GAP))
        else:
            self._rest(watch, self._gap(watch) if watch.record.spread else _FIRST_RACE)

    def reschedule(self, watch: Watch) -> None:
        self._rest(watch, self._gap(watch))

    def forget(self, watch: Watch) -> None:
        self.lowest_mean = math.inf
        self.moved = 0.0
        self._rest(watch, self._backed_off(watch, _FIRST_RACE))

    def _gap(self, watch: Watch) -> int:
        growth = int(_GAP_SHARE * (watch.clock - watch.record.last_change))
        return max(growth, _LEAST_GAP, 4 * watch.wanted)

    def _backed_off(self, watch: Watch, gap: int) -> int:
        """Under drift every check finds a change, and each recovery needs time to get anywhere."""
        return min(gap << min(watch.record.streak, 10), _LONGEST_CHECK_GAP)

    def _limit(self, watch: Watch) -> int:
        return min(max(watch.budget // 10, _LEAST_LIMIT), _MOST_LIMIT)

    def _allowance(self, watch: Watch, evaluations: int) -> int:
        """For a race that follows so many evaluations."""
        record = watch.record
        share = _SHARE_WITH_CENTRE if watch.strategy.has_centre else _SHARE
        least = _LEAST_ALLOWANCE
        if watch.adapts and (record.deviation or record.measurement):
            share = min(max(record.loudness, _LEAST_SHARE), share)
        if watch.explores:
            least = min(max(watch.budget // 100, _FEWEST_SAMPLES), least)
        return min(max(int(share * evaluations), least), self._limit(watch))

    def _rest(self, watch: Watch, gap: int) -> None:
        """The next race is put off to the end of the phase or budget, if that is near."""
        self._close(watch)
        self.is_checked = False
        self.next_race = watch.clock + gap
        if watch.takes_estimates:
            self.next_race = NEVER
        elif watch.clock < watch.phase_end < self.next_race + gap // 2:
            self.next_race = watch.phase_end
        if watch.clock < watch.budget < NEVER:
            kept_back = min(self._allowance(watch, watch.budget), (watch.budget + 2) // 4)
            watch.deadline = watch.budget - kept_back
            if self.next_race + gap // 2 > watch.deadline:
                self.next_race = watch.deadline
        self._plan_check(watch)

    def _plan_check(self, watch: Watch) -> None:
        watch.due = self.next_race
        if watch.record.changing and watch.record.samples > 1:
            gap = max(self._backed_off(watch, _CHECK_GAP), watch.wanted)
            watch.due = min(self.next_race, watch.clock + gap)

    def _close(self, watch: Watch) -> None:
        if self.race:
            self.race.close(watch.record)
        watch.record.close(self.check)
        self.race = self.check = None

    # Sending

    def attend(self, watch: Watch) -> int:
        if not self.race and self._is_check_due(watch):
            return self._send_check(watch)
        if not self.race or self.race.sent == self.race.planned:  # in which case a round is lost
            self._open_race(watch)
        race = self.race
        if not race:
            self.next_race = watch.due = watch.clock + _FIRST_RACE
            return 0
        count = watch.send(race.next_tickets(max(watch.wanted, 1)))
        watch.due = watch.lost_at() if race.sent == race.planned else 0
        return count

    def _is_check_due(self, watch: Watch) -> bool:
        if watch.clock < self.next_race:
            return True
        is_last_race = watch.deadline <= watch.clock < watch.budget
        can_tell = self.may_change and watch.record.samples > 1 and not watch.record.is_modelled
        return can_tell and not (self.is_checked or is_last_race)

    def _send_check(self, watch: Watch) -> int:
        if self.check is None:
            self.check = watch.record.open(Point.of(watch.pool, watch.pool.best))
        self.is_checked = watch.clock >= self.next_race
        self._plan_check(watch)
        return watch.send([self.check])

    def _open_race(self, watch: Watch) -> None:
        self._close(watch)
        watch.fit_screen()
        ends_phase = watch.clock >= watch.phase_end
        allowance = self._allowance(watch, watch.clock if ends_phase else self._gap(watch))
        if watch.clock < watch.budget:
            is_last = watch.clock >= watch.deadline
            allowance = min(
                self._limit(watch) if is_last else allowance, watch.budget - watch.clock
            )
        rivals = watch.best_members()
        if best := watch.answer():
            rivals.insert(1 if watch.explores else 0, best)
        if watch.record.is_modelled and watch.takes_estimates and not watch.ledger.requirements:
            rivals = [best] if best else rivals
        self.race = Race.open(watch.record, watch.centre(), rivals, allowance)

    # Hearing

    def hear(self, watch: Watch, ticket: int) -> None:
        race, repeats = self.race, watch.record.repeats[ticket]
        if not race:
            self._hear_check(watch, repeats)
            return
        race.heard += 1
        if race.heard == race.planned and race.winner:
            self._finish_race(watch, repeats)
        elif race.heard == race.planned:
            race.halve(watch.record)
            watch.due = 0
        elif race.winner and race.heard <= 2 * _FEWEST_SAMPLES:  # the run may end at any moment
            summary = summarize(repeats, watch.record)
            if summary.count >= watch.record.samples and not summary.score.violation:
                self._report(watch, repeats, summary)

    def hear_estimate(self, watch: Watch, estimate: Estimate) -> None:
        if self.race or watch.clock >= watch.budget > watch.deadline:  # it is measured instead
            return
        came_together = watch.wanted + watch.ledger.arrived > _FEWEST_SAMPLES
        if came_together and not watch.ledger.has_run:
            self.next_race = watch.due = watch.deadline = NEVER
        score = Score(0.0, estimate.cost)
        worth = (estimate.deviation / estimate.error) ** 2 if estimate.error else 0
        samples = max(round(worth), 2)
        watch.record.measurement = Measurement(score, samples, estimate.error, is_modelled=True)
        watch.record.deviation = estimate.deviation
        watch.set_answer(Point(estimate.genome, score), samples)
        watch.ledger.leave_answer_to_watch()
        watch.gaining = estimate.cost < self.lowest_mean
        self.lowest_mean = min(estimate.cost, self.lowest_mean)

    def _report(self, watch: Watch, repeats: Repeats, summary: Summary) -> None:
        """Make the winner the answer."""
        record, count = watch.record, summary.count
        if not count:
            return
        error = math.nan
        if count > 1:
            # Scores that all agree may do so by chance; the error then allows for one that differs.
            is_pass_or_fail = are_pass_or_fail(watch.screen.recent_costs())
            unseen = record.spread if is_pass_or_fail else record.deviation
            error = (math.sqrt(summary.squares) or unseen) / math.sqrt(count * (count - 1))
        record.measurement = Measurement(summary.score, count, error)
        watch.set_answer(replace(repeats.point, score=summary.score), count)
        watch.ledger.leave_answer_to_watch()

    def _finish_race(self, watch: Watch, repeats: Repeats) -> None:
        record, summary = watch.record, summarize(repeats, watch.record)
        mean, best = summary.score.cost, watch.answer()
        # An infeasible winner does not displace a feasible one that still stands.
        is_measured = record.samples >= _FEWEST_SAMPLES and not record.changing
        stands = is_measured and best is not None and best.score.violation == 0
        if not (summary.score.violation and stands):
            self._report(watch, repeats, summary)
        if summary.count > 1:
            latest = 0.0 if is_steady(repeats) else summary.deviation
            record.deviation = max(record.deviation / 2, latest)
        record.has_noisy_constraints |= violations_vary(repeats)
        watch.gaining = mean < self.lowest_mean
        if mean + least_leap(record) < self.lowest_mean:
            record.gained_at = watch.clock
        self.lowest_mean = min(mean, self.lowest_mean)
        watch.fit_screen()
        self._rest(watch, self._gap(watch))
        best = watch.answer()
        if best and watch.adapts and not 0 <= watch.budget - watch.clock < _TOO_LATE:
            watch.has_news = True
            self._look_for_luck(watch, best, mean)

    def _look_for_luck(self, watch: Watch, best: Point, mean: float) -> None:
        """A search that trusts single scores stays with a lucky one for good."""
        record, leader = watch.record, watch.screen.leader.get()
        if not (leader and watch.explores) or record.changing:
            return
        if leader.score.violation == best.score.violation and was_lucky(leader.score, mean, record):
            watch.note_luck(mean - leader.score.cost)
            watch.ask_for_restart(MISLED)

    def _hear_check(self, watch: Watch, repeats: Repeats) -> None:
        record, latest = watch.record, repeats.fresh[-1]
        if not (latest.is_usable and record.measurement):
            return
        verdict = judge_mean(repeats, record.measurement, record)
        if verdict is Verdict.UNDECIDED:
            self.is_checked = False
            watch.due = 0
            return
        self._close(watch)
        if verdict is Verdict.REPEATS:
            record.streak = 0
            return
        # The usual search is not set back for a drift too slow to have misled it yet.
        self.moved += abs(latest.cost - record.measurement.score.cost)
        if self.moved > _HARMLESS_DRIFT * record.spread or not watch.explores:
            watch.report_change(replace(repeats.point, score=latest))
