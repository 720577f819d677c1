"""The step between a search and its strategy that asks for re-evaluations, and hears of them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from heritable.engine.ledger import Ledger
from heritable.engine.rechecks.record import (
    MeasuredFront,
    Measurement,
    Point,
    Record,
    Repeats,
    Score,
)
from heritable.engine.rechecks.screen import Screen
from heritable.engine.rechecks.verdicts import (
    MOST_SCREENINGS,
    Verdict,
    are_pass_or_fail,
    judge_candidate,
    least_leap,
)
from heritable.native import Floats, Struct, python, virtual
from heritable.plan import Facts, NoiseLevel, NoiseReading, phase_end
from heritable.strategies.base import CompiledStrategy, Estimate, Task
from heritable.strategies.migration import ranked

NEVER = 2**62

_LOST_AFTER = 1000  # candidates
_MOST_MEMBERS = 128
_FEWEST_FOR_A_TARGET = 4  # samples


@dataclass(frozen=True)
class Restart:
    """The search has relied on scores that were stale or false, and must begin again."""

    reason: str
    keeps_answer: bool = True  # as its start; or else it has the same start as before


MISLED = Restart("a false score had misled the search")


class Routine:
    """What a watch evaluates again of its own accord. This one asks for nothing."""

    is_noisy = False  # whether it takes every score for a sample

    @property
    def is_diagnosing(self) -> bool:
        """Whether it is finding out why a score did not repeat."""
        return False

    def begin_stage(self, watch: "Watch", task: Task) -> None:
        """Whatever was sent for the last strategy is lost."""

    def reschedule(self, watch: "Watch") -> None:
        """The stage goes on, but the plan may have moved the end of its phase."""

    def expect_end(self, watch: "Watch", end: int) -> None:
        """A run begins that will stop at this count of evaluations."""

    def attend(self, watch: "Watch") -> int:
        """Send any re-evaluations, set `watch.due`, and return how many were sent."""
        return 0

    def hear(self, watch: "Watch", ticket: int) -> None:
        """The record has a new score under this ticket."""

    def hear_row(self, watch: "Watch", ticket: int, scores: Floats) -> None:
        """The same score, with all its objectives."""

    def measured_front(self) -> MeasuredFront | None:
        return None

    def hear_estimate(self, watch: "Watch", estimate: Estimate) -> None:
        """The strategy's model has been told more scores."""

    def doubt_answer(self, watch: "Watch", fresh: Score) -> None:
        """A final check got this score from the answer, and not its own."""

    def forget(self, watch: "Watch") -> None:
        """Every score so far is stale."""


class Watch(Struct):
    """One watch lasts for a whole search. Its fields are what the compiled loop reads.

    Re-evaluations come as batches of their own, so the strategy's batches stay as they would be.
    """

    ledger: Ledger
    screen: Screen
    screens: bool  # whether `holds_back` is to be asked before the strategy is told anything
    takes_estimates: bool  # whether `take_estimate` is to be called after that
    wanted: int  # candidates that the strategy last asked for
    clock: int  # candidates asked for, or evaluations if there were more
    due: int  # from this time on, `attend` is called before each batch
    deadline: int  # no batch of the strategy's runs across this time
    doubt: float  # how much higher the answer's true cost may well be
    is_diagnosing: bool
    saw_change: bool  # so the search is to forget its scores
    has_news: bool  # so the search is to consult the plan
    gaining: bool  # whether the last race found a better mean, for which patience is to wait

    plain = ("record", "routine", "held", "survivor", "restart", "explores", "phase_end")

    def __init__(self, ledger: Ledger, routine: Routine, facts: Facts) -> None:
        self.ledger = ledger
        self.routine = routine
        self.budget = facts.budget or NEVER
        self.adapts = facts.is_default  # an algorithm of the user's is told every score as it is
        self.explores = self.adapts  # whether the search is ours, and trusts single scores
        self.phase_end = NEVER  # when the plan will next weigh the noise
        self.record = Record(facts.changes)
        self.screen = Screen(0)
        self.screens = type(routine) is not Routine and facts.objectives == 1
        self.held: dict[int, int] = {}  # the id of each suspect, by its ticket
        self.survivor: Point | None = None  # the point whose new score showed a change
        self.restart: Restart | None = None
        self.due = self.deadline = NEVER
        self.wanted = 1

    # For the search

    def serve(self, task: Task, strategy: CompiledStrategy, facts: Facts) -> None:
        """A stage begins. Its pool has yet to be allocated."""
        self.pool = task.pool
        self.strategy = strategy
        self.takes_estimates = strategy.has_estimate
        self._centre_row = int(task.pool.claim_rows(1)[0])
        if len(self.screen.leader.genome) != task.space.width:
            self.screen.resize(task.space.width)
        for ticket in self.held:
            self.record.close(ticket)
        self.held.clear()
        self.wanted = 1
        self._take_phase(facts)
        self.routine.begin_stage(self, task)
        self._publish()

    def carry_on(self, facts: Facts) -> None:
        """The plan has heard the news, and keeps the stage."""
        self._take_phase(facts)
        self.routine.reschedule(self)

    def _take_phase(self, facts: Facts) -> None:
        self.explores = self.adapts and facts.noise is not NoiseLevel.LOUD
        if not self.explores:
            self.screen.lift_limits(self.record)
        if self.noisy:
            self.phase_end = phase_end(facts, self.noise()) or NEVER

    def noise(self) -> NoiseReading:
        record = self.record
        return NoiseReading(
            taken_at=self.clock,
            deviation=record.deviation,
            spread=record.spread,
            is_pass_or_fail=are_pass_or_fail(self.screen.recent_costs()),
            is_in_constraints=record.has_noisy_constraints,
            gained_at=record.gained_at,
        )

    def take_news(self) -> Restart | None:
        """Returns any restart that is needed whatever the plan makes of the news."""
        restart, self.restart = self.restart, None
        self.has_news = False
        return restart

    @python
    def attend(self) -> int:
        """Returns how many re-evaluations it has asked for."""
        count = 0 if self.has_news else self.routine.attend(self)
        self.clock += count
        return count

    @python
    def receive(self, row: int, ticket: int) -> None:
        """Take in a scored re-evaluation."""
        repeats = self.record.repeats.get(ticket)
        if repeats is None:
            return
        repeats.fresh.append(Score.of(self.pool.scores[row]))
        if ticket in self.held:
            self._judge_suspect(ticket, repeats)
        else:
            self.routine.hear(self, ticket)
            self.routine.hear_row(self, ticket, self.pool.scores[row])
        self._publish()

    @python
    def take_estimate(self) -> None:
        if estimate := self.strategy.estimate():
            self.routine.hear_estimate(self, estimate)
            self._publish()

    @virtual(only_if="screens")
    def holds_back(self) -> bool:
        """Whether it has taken one of the scored candidates that are due to the strategy."""
        slot = self.screen.find_suspect(self.ledger, self.wanted, self.clock >= self.due)
        if slot >= 0:
            self._hold(slot)
        return slot >= 0

    def forget(self) -> None:
        """Every score so far is stale, but for that of a survivor. The ledger knows already."""
        record, survivor = self.record, self.survivor
        record.forget(self.clock)
        self.held.clear()
        self.screen.forget(record)
        if survivor:
            record.note_change(survivor)
            self.go_on_from(survivor)
        if record.luck and not self.noisy:
            self.ledger.leave_answer_to_watch()
        self.routine.forget(self)
        self.survivor = None
        self.saw_change = False
        self._publish()

    def doubt_answer(self, fresh: Score) -> None:
        """A final check got this score from the answer, and not its own."""
        self.routine.doubt_answer(self, fresh)
        self._publish()

    def restore_measurement(self, samples: int, error: float, is_modelled: bool) -> None:
        """The answer's score is a mean, from a checkpoint that cannot be continued exactly."""
        self.record.measurement = Measurement(self.reported_score(), samples, error, is_modelled)
        self.ledger.leave_answer_to_watch()
        self._publish()

    def expire_final_check(self) -> None:
        """Anything may have happened since the last stretch of the run."""
        self.record.checked_at = -1

    @property
    def noisy(self) -> bool:
        """Whether no score repeats, because of noise or of drift."""
        return self.routine.is_noisy

    @property
    def is_corrected(self) -> bool:
        """Whether the latest evaluations were a final check that gave the answer a new score."""
        return self.record.correction is not None and self.record.checked_at >= self.ledger.nfev

    def reported_score(self) -> Score:
        """That of the answer, as far as it is known."""
        correction = self.record.correction if self.is_corrected else None
        return correction or Score.of(self.pool.scores[self.pool.best])

    def _publish(self) -> None:
        """Bring the fields that the compiled loop reads into step with the plain data."""
        record, measurement = self.record, self.record.measurement
        self.is_diagnosing = self.routine.is_diagnosing
        self.screen.samples_worst = record.changing
        self.screen.chooses_answer = record.luck > 0 and not self.noisy
        if self.noisy and measurement and measurement.samples >= _FEWEST_FOR_A_TARGET:
            student_t = 2 + 5 / (measurement.samples - 2) ** 2  # close to its 97.5% quantile
            self.doubt = student_t * measurement.error
        else:
            self.doubt = math.inf if self.noisy or self.is_diagnosing else 0.0

    # Suspects

    @python
    def _hold(self, slot: int) -> None:
        ticket = self.record.open(Point.of(self.pool, self.ledger.rows[slot]))
        self.held[ticket] = self.ledger.hold_back(slot)
        self.clock += self.send([ticket])

    def _judge_suspect(self, ticket: int, repeats: Repeats) -> None:
        """The strategy is told the latest score."""
        record, screen = self.record, self.screen
        verdict = judge_candidate(repeats, record, screen.ceiling, screen.leader.cost)
        if verdict is Verdict.UNDECIDED:
            self.clock += self.send([ticket])
            return
        first, latest = repeats.point.score, repeats.fresh[-1]
        if verdict is Verdict.OUTLIER:
            self.note_outlier(first.cost, latest.cost)
        else:
            screen.widen(first.cost, record)
        score = latest if latest.is_usable or record.luck else first
        self.ledger.release(self.held.pop(ticket), score.violation, score.cost, MOST_SCREENINGS)
        record.close(ticket)

    # For the routines

    def send(self, tickets: Sequence[int]) -> int:
        for ticket in tickets:
            self.ledger.open_recheck(self.record.repeats[ticket].point.genome, ticket)
        return len(tickets)

    def lost_at(self) -> int:
        """When to give up on re-evaluations that go out now: they may never be told."""
        return self.clock + _LOST_AFTER + 10 * self.wanted

    def fit_screen(self) -> None:
        self.screen.fit(self.record, self.explores)

    def answer(self) -> Point | None:
        best = Point.of(self.pool, self.pool.best)
        return best if best.score.is_usable else None

    def best_members(self) -> list[Point]:
        rows = np.zeros(self.pool.row_count, np.int64)
        rows = ranked(self.pool, rows[: self.strategy.members(rows)])
        members = (Point.of(self.pool, row) for row in rows[:_MOST_MEMBERS].tolist())
        return [member for member in members if member.score.is_usable]

    def centre(self) -> Point | None:
        """The point that the strategy would bet on, which has no score."""
        has_centre = self.strategy.centre(self._centre_row)
        return Point.of(self.pool, self._centre_row) if has_centre else None

    def set_answer(self, point: Point, samples: int = 1) -> None:
        self.ledger.set_answer(point.genome, point.score.violation, point.score.cost, samples)

    def go_on_from(self, point: Point) -> None:
        """No better score is to be believed."""
        self.set_answer(point)
        self.screen.leader.put(None if self.noisy else point)

    def report_change(self, survivor: Point) -> None:
        self.survivor = survivor
        self.saw_change = True

    def ask_for_restart(self, restart: Restart) -> None:
        self.restart = restart
        self.has_news = True

    def distrust_scores(self) -> None:
        """A point has not repeated its score, so from now on none is answered from memory."""
        self.record.has_differed = True
        self.ledger.reuse_scores(False)

    def note_outlier(self, cost: float, usual: float) -> None:
        """A point has given this cost in place of its usual one."""
        self.distrust_scores()
        if cost < usual:
            self.note_luck(usual - cost)
        elif self.explores:
            self.screen.lower_ceiling(cost, self.record)

    def note_luck(self, shortfall: float) -> None:
        """From now on a candidate that would lead is evaluated twice before it is believed."""
        record = self.record
        record.luck = min(record.luck or shortfall, shortfall)
        self.screen.leap = least_leap(record) if self.explores else math.inf
        self.distrust_scores()
        if not self.noisy:
            self.ledger.leave_answer_to_watch()
            leader = self.screen.leader
            self.ledger.set_answer(leader.genome, leader.violation, leader.cost, samples=1)
