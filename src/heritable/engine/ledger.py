"""The one record of what has been asked, called and scored.

Every point that needs a score is an *entry*: a strategy's candidate, a re-evaluation or a check.
Drivers and `Optimizer.tell` bring values; only the ledger counts them.

It is built in layers: `Slots` holds the open entries, `Readings` what comes with their scores, and
`Recall` the scores of points that may come again.
"""

import math
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numba import uint64

from heritable.constraint_table import Requirement, Values
from heritable.engine.archive import Archive
from heritable.engine.constraint_names import Layout
from heritable.engine.kept_values import KeptValues
from heritable.engine.log import Log
from heritable.engine.memory import Memory
from heritable.engine.recall import Recall
from heritable.engine.slots import (
    CANDIDATE,
    EXTRA,
    FINAL_CHECK,
    OUT,
    RECHECK,
    RECORDED,
    RESUME_CHECK,
    SENT,
    STALE,
    TWIN,
    Away,
)
from heritable.errors import FailedOutside, ScoreError, describe_error
from heritable.evaluators.base import SCORED, WAITING
from heritable.evaluators.outcome import Reading
from heritable.native import FloatRows, Floats, Ints, WordRows, Words, compiled, virtual
from heritable.pool import COST, OBJECTIVES, TIMES_EVALUATED, VIOLATION, Batch, Pool, ahead
from heritable.results.records import Failed, Note, Records
from heritable.spaces.base import Space

# A guard's violation is scaled, so that a point which it turned away ranks behind any that it let
# through, whose other constraints are known.
GUARD_WEIGHT = 2.0**60

MOST_FAILURES, _MOST_FAILED_WORDS, _MOST_TRACEBACKS = 10_000, 2**23, 1000
_JOURNAL_FLAGS = {
    "log": ("is_partial", "worst_violation", "worst_cost"),
    "memory": ("chances", "recalls", "remembers"),
}
_LONGEST_ERROR, _LONGEST_TRACEBACK = 500, 4000


class Calls(NamedTuple):
    """What an island's ledger has kept of its calls since it last reported."""

    log: WordRows
    notes: dict[int, Note]
    failures: list[Failed]
    error: Exception | None  # the first
    saw_integers: bool
    saw_fractions: bool
    is_partial: bool  # whether the log has left rows out
    has_gradient: bool
    turned_away: int
    requirements: list[Requirement]
    layout: Layout
    early_values: dict[str, list[Any]]
    values_at_answer: dict[bytes, Note]


class Ledger(Recall):
    nfev: int
    invalid: int  # evaluations that gave no usable score
    has_known: bool  # scores that came from outside
    has_scored: bool  # whether any point has a cost under the present fitness
    final_checks: int  # evaluations that the search itself is not to notice
    turned_away: int  # by guards, since the last evaluation
    changes: int
    has_run: bool  # whether heritable has called the fitness itself
    singly_until: int  # an id: earlier entries get a call each, as their shared call failed
    first_logged: int  # an id: earlier entries are of another space

    best_id: int
    improved: bool
    keeps_best: bool  # false while the watch chooses the answer instead

    transient = ("log", "memory", "seconds", "deadline", "call_began", "are_timed", "noted")

    def __init__(self, signs: Floats, seed: int) -> None:
        super().__init__(signs, seed)
        self.keeps_best = True
        self.retries = 0
        self.skips = False
        self.failures: list[Failed] = []
        self.first_error: Exception | None = None
        self._attempts: Counter[tuple[int, int]] = Counter()  # by a call's first id and its size

    def begin_space(self, space: Space) -> None:
        """What is kept of points belongs to their space."""
        is_on = "log" not in vars(self) or self.log.is_on
        self.log = Log(space.width, self.signs)
        self.first_logged = self.next_id
        self.failures = []
        self.log.is_on = is_on
        self.log.is_partial = self.nfev > 0
        self.memory = Memory(OBJECTIVES + len(self.signs) * (len(self.signs) > 1))
        self.point_count = space.point_count
        self.begin_names(space)
        self.kept = KeptValues()

    def serve(self, pool: Pool, batch: Batch, archive: Archive, explores: bool) -> None:
        """Begin a stage. Candidates that have not been handed out go with the old strategy."""
        if self.used and self.memory.remembers:
            for slot in self.slots_in(WAITING):
                if self.kinds[slot] <= EXTRA:
                    self.memory.expect(self.labels[slot], is_awaited=False)
        self.archive = archive
        self.explores = explores
        self.renew_credit()
        self.attach(pool, batch)

    @property
    def has_begun(self) -> bool:
        """Whether any point has been handed out to be scored."""
        return self.nfev > 0 or self.away > 0 or self.turned_away > 0

    def keep_log(self, is_wanted: bool) -> None:
        self.log.is_on = is_wanted

    def begin_run(self, retries: int, skips: bool, keeps_log: bool) -> None:
        """A call that raises is retried, and then it ends the run unless the ledger `skips`."""
        self.has_run = True
        self.retries = retries
        self.skips = skips
        self.first_error = None
        self.begin_names(self.pool.given)
        self.pool.details.residual_count = None
        self.log.is_on = self.are_timed = keeps_log

    @compiled(inline=True)
    def call_until(self, deadline: float) -> None:
        self.deadline = deadline

    @compiled(inline=True)
    def take_gain(self) -> bool:
        """Whether the best point has improved since this was last asked."""
        improved = self.improved
        self.improved = False
        return improved

    # Re-evaluations

    def open_recheck(self, genome: Words, ticket: int) -> int:
        """Returns its slot."""
        row = self.take_row()
        self.pool.words[row, : len(genome)] = genome
        slot = self.open_entry(row, RECHECK)
        self.labels[slot] = ticket
        return slot

    def credit_check(self, slot: int, violation: float, cost: float) -> None:
        """Count a final check as this re-evaluation, and give it the score that was confirmed."""
        self.pool.scores[self.rows[slot]] = violation, cost, 1
        self.states[slot] = RECORDED
        self.final_checks = self.final_checks - 1
        self.waiting = self.waiting - 1
        self.answered = self.answered + 1

    def hold_back(self, slot: int) -> int:
        """A scored candidate keeps its place, but is not passed on until `release` has its id."""
        self.kinds[slot] = STALE
        self.arrived -= 1
        return int(self.ids[slot])

    def release(self, id: int, violation: float, cost: float, times_evaluated: int) -> None:
        slot = int(self.slots_of(id))
        self.pool.scores[self.rows[slot]] = violation, cost, times_evaluated
        self.kinds[slot] = CANDIDATE
        self.arrived += 1
        self.first_arrived = min(self.first_arrived, slot)

    def leave_answer_to_watch(self) -> None:
        """Until the fitness changes, a single good score no longer makes a point the answer."""
        self.keeps_best = False

    def take_answer_back(self) -> None:
        self.keeps_best = True

    def set_answer(self, genome: Words, violation: float, cost: float, samples: int) -> None:
        pool = self.pool
        pool.words[pool.best, : len(genome)] = genome
        pool.scores[pool.best] = violation, cost, samples
        pool.constraints.values[pool.best] = np.nan

    @compiled(inline=True)
    def offer_answer(self, row: int) -> None:
        """A candidate whose score the watch believes."""
        if self.pool.better(row, self.pool.best):
            self.pool.copy(row, self.pool.best)
            self.improved = True

    def forget(self) -> None:
        """The fitness has changed. Scores that are still to come will be counted and no more."""
        for slot in self.slots_in(WAITING, TWIN, RECORDED).tolist():
            self.close(slot)
        self.kinds[self.slots_in(SENT, OUT)] = STALE
        self.waiting = self.arrived = self.answered = self.twins = 0
        self.drop_answer()
        self.changes = self.changes + 1
        self.renew_credit()
        self.keeps_best = True
        self.has_scored = self.has_known = False
        self.log.admit_all()
        self.memory.shed()
        self.begin_names(self.pool.given)
        self.kept.by_point = {}
        self.pool.details.forget()

    # Handing out, and taking in

    @compiled
    def hand_out(self, first: int, state: int, ids: Ints, flats: int) -> None:
        """Fill `ids` with waiting entries from a slot on, and any `flats` with their points."""
        slot = max(first, self.next_waiting())
        space = self.pool.given
        for i in range(len(ids)):
            while self.states[slot] != WAITING:
                slot += 1
            self.waiting = self.waiting - 1
            self.away = self.away + 1
            ids[i] = self.ids[slot]
            self.states[slot] = state
            self.numbers[slot] = self.nfev + self.away
            if flats:
                space.unpack(self.pool.given_genome(self.rows[slot]), flats + i * space.point_bytes)

    @compiled
    def enter(self, state: int, ids: Ints, values: FloatRows) -> int:
        """Record values for entries that are away in this state, and return -1.

        If an id names none, do nothing and return its place.
        """
        first, last = self.used, -1
        for place in range(len(ids)):
            slot = self._slot_of(ids[place])
            if slot < 0 or self.states[slot] != state:
                for earlier in range(place):
                    self.states[self._slot_of(ids[earlier])] = state
                return place
            self.states[slot] = SCORED
            first = min(first, slot)
            last = max(last, slot)
            for k in range(self.values.shape[1]):
                self.values[slot, k] = values[place, k] if k < values.shape[1] else 0.0
            if state == OUT:
                self.seconds[slot] = math.nan
        self.away = self.away - len(ids)
        self.waiting = self.waiting + len(ids)
        self.record(first, last + 1)
        return -1

    def enter_sent(self, ids: Ints, reading: Reading, seconds: Any) -> None:
        """Record what a worker sent back."""
        slots = self.slots_of(ids)
        self.seconds[slots] = seconds
        self.take_note(slots.tolist(), reading)
        self.enter(SENT, ids, reading.values)

    def move_entry(self, slot: int, genomes: WordRows) -> None:
        """Give a waiting entry another point, the only row of `genomes`."""
        pool, row = self.pool, self.rows[slot]
        given = pool.form.to_given(genomes)[0]
        pool.words[row, : pool.space.width] = genomes[0]
        pool.words[row, pool.given_column : pool.given_column + len(given)] = given
        self.labels[slot] = self.keys_of(genomes)[0]

    def adopt_pending(self) -> Ints:
        """For a strategy that learns from any point. Returns the slots of all that are out."""
        slots = self.slots_in(OUT)
        slots = slots[self.kinds[slots] <= EXTRA]
        self.kinds[slots] = CANDIDATE
        return slots

    def are_out(self, ids: Ints) -> bool:
        """Whether `enter` will accept these ids from `tell`."""
        slots = self.slots_of(ids)
        if slots.max() >= self.used or len(set(slots.tolist())) < len(slots):
            return False
        return bool(((self.ids[slots] == ids) & (self.states[slots] == OUT)).all())

    @virtual
    def record(self, start: int, stop: int) -> None:
        """Turn the new values in a range of slots into scores, and count them."""
        pool, scores, rows, states = self.pool, self.pool.scores, self.rows, self.states
        values = self.values
        kinds = self.kinds
        ids = self.ids
        sign = self.signs[0]
        best = pool.best
        best_id = self.best_id
        last = uint64(pool.objectives)
        least_violation, least_cost = scores[best, VIOLATION], scores[best, COST]
        # Ties go to the lower id, so the order in which scores arrive changes nothing.
        is_late = start < stop and ids[start] < best_id
        logs = self.log.is_on
        has_notes = (self.noted > 0) | (logs & (pool.constraints.count > 0))
        is_plain = not (has_notes | self.memory.remembers | (last > 1))
        counted, has_others = 0, False
        for slot in range(uint64(start), uint64(stop)):
            if states[slot] != SCORED:
                continue
            row = uint64(rows[slot])
            violation = values[slot, last]
            cost = sign * values[slot, 0]
            usable = (cost < math.inf) & (violation < math.inf)  # not NaN or infinitely bad
            for k in range(scores.shape[1] - OBJECTIVES):
                scores[row, OBJECTIVES + k] = self.signs[k] * values[slot, k]
                usable &= scores[row, OBJECTIVES + k] < math.inf
            if not usable:
                weighted = violation if violation > 0 else -violation * GUARD_WEIGHT
                violation = weighted if weighted > 0 else math.inf
                cost = math.inf
            scores[row, VIOLATION] = violation
            scores[row, COST] = cost
            scores[row, TIMES_EVALUATED] = 1
            if is_plain & usable & (kinds[slot] == CANDIDATE):
                states[slot] = RECORDED
                counted = counted + 1
                if logs:
                    self._log_call(slot, violation, cost, self.nfev + counted)
            else:
                has_others = True
                is_plain &= not logs  # so that the log keeps their order
            is_best = ahead(violation, cost, least_violation, least_cost)
            if is_late and ids[slot] < best_id:
                is_best = not ahead(least_violation, least_cost, violation, cost)
            if is_best and kinds[slot] <= RECHECK:
                best = rows[slot]
                best_id = ids[slot]
                least_violation = violation
                least_cost = cost
        if best != pool.best and self.keeps_best:
            pool.copy(best, pool.best)
            self.best_id = best_id
            self.improved = True
        if counted:
            self.nfev = self.nfev + counted
            self.arrived = self.arrived + counted
            self.waiting = self.waiting - counted
            self.turned_away = 0
            self.has_scored = True
            self.log.is_partial |= not logs
        self.first_arrived = min(self.first_arrived, start)
        for slot in range(start, stop if has_others else start):
            if states[slot] == SCORED:
                self._file(slot)

    @compiled
    def _file(self, slot: int) -> None:
        """All that there is to do for an entry besides ranking it."""
        kind, scores = self.kinds[slot], self.pool.scores[self.rows[slot]]
        self.states[slot] = RECORDED
        if scores[COST] == math.inf:
            for k in range(OBJECTIVES, len(scores)):
                scores[k] = math.inf
        elif kind <= RECHECK:
            self.has_scored = True
            if len(scores) > OBJECTIVES:
                self.archive.offer(self.rows[slot])
        if self.values[slot, -1] < 0:
            self.turned_away = self.turned_away + 1
            self.numbers[slot] = 0
            scores[TIMES_EVALUATED] = 0
        elif kind != RESUME_CHECK:
            self.invalid += scores[COST] == math.inf
            self.count_call(slot, scores[VIOLATION], scores[COST])
        if kind <= EXTRA and self.memory.remembers:
            self.memory.store(self.labels[slot], scores)
            if self.pool.constraints.count:
                self.pool.constraints.remember(self.labels[slot], self.rows[slot])
        self.waiting = self.waiting - 1
        self.arrived = self.arrived + (kind == CANDIDATE)
        self.answered += kind == RECHECK
        if (kind == EXTRA) | (kind == STALE):
            self.close(slot)

    @virtual
    def count_call(self, slot: int, violation: float, cost: float) -> None:
        self.nfev = self.nfev + 1
        self.turned_away = 0
        self.final_checks += self.kinds[slot] == FINAL_CHECK
        self.log_note(slot, self._log_call(slot, violation, cost, self.nfev))

    @compiled(inline=True)
    def _log_call(self, slot: int, violation: float, cost: float, nfev: int) -> int:
        """Returns its row, or -1 if the log does not take it."""
        number = self.numbers[slot] or nfev
        self.numbers[slot] = 0
        if self.ids[slot] < self.first_logged or not self.log.admits(violation, cost):
            return -1
        genome = self.pool.given_genome(self.rows[slot])
        changes = self.changes - (self.kinds[slot] == STALE)
        return self.log.append(genome, self.values[slot], self.seconds[slot], number, changes)

    def fail(self, slots: Ints, error: Exception, seconds: float) -> bool:
        """The one call for these entries raised. Returns whether that ends the run.

        They wait again unless they are skipped, so that a resumed run tries them too.
        """
        call = (int(self.ids[slots[0]]), len(slots))
        kind = self.kinds[slots[0]]
        is_excused = isinstance(error, FailedOutside) or kind == FINAL_CHECK
        is_passable = not isinstance(error, ScoreError)
        retries = is_passable and not is_excused and self._attempts[call] < self.retries
        skips = is_passable and not retries and (self.skips or is_excused)
        self._attempts[call] += 1
        if not retries:
            del self._attempts[call]
        self.first_error = self.first_error or error
        if isinstance(error, TimeoutError):
            self.memory.chances = 0  # waiting for it again is for `retries` to ask
        numbers = self.numbers[slots]
        self.take_back(slots)
        text, traceback = describe_error(error)
        if len(slots) == 1:
            self.add_failure(
                self.given_genomes(slots)[0], text, numbers[0] or self.nfev + 1, traceback
            )
        self.numbers[slots] = numbers
        self.seconds[slots] = seconds
        self.values[slots] = np.nan
        if kind != RESUME_CHECK:
            notes = [{"error": text[:_LONGEST_ERROR]}] * len(slots)
            reading = Reading.of(self.values[slots], len(self.signs), False, notes)
            if isinstance(error, FailedOutside):  # the constraints show the way back inside
                reading = reading._replace(constraints=error.args[3])
            self.take_note(slots.tolist(), reading)
        if skips and len(slots) == 1:
            self.values[slots, -1] = error.args[2] if isinstance(error, FailedOutside) else np.nan
            self.states[slots] = SCORED
            self.record(slots[0], slots[0] + 1)
        elif kind != RESUME_CHECK:
            for slot in slots.tolist():
                self.count_call(slot, math.inf, math.inf)
            if skips:  # any of them may be the cause
                self.singly_until = max(self.singly_until, self.ids[slots[-1]] + 1)
        return not (retries or skips)

    def add_failure(self, genome: Words, error: str, nfev: int, traceback: str) -> None:
        count = len(self.failures)
        if count < min(MOST_FAILURES, _MOST_FAILED_WORDS // len(genome)):
            traceback = traceback[-_LONGEST_TRACEBACK:] if count < _MOST_TRACEBACKS else ""
            self.failures.append(Failed(genome, error[:_LONGEST_ERROR], int(nfev), traceback))

    # Islands

    def start_report(self) -> None:
        """An island's ledger keeps only the calls that it has yet to report."""
        self.log = Log(self.log.width, self.signs)
        self.failures = []

    def recall_only(self, rows: WordRows) -> None:
        """An island's memory holds just the known points, as it does not travel."""
        self.memory.rewrite(rows)
        self.memory.recalls = len(rows) > 0

    def calls(self) -> Calls:
        return Calls(
            log=self.log.rows,
            notes=self.log.notes,
            failures=self.failures,
            error=self.first_error,
            saw_integers=self.saw_integers,
            saw_fractions=self.saw_fractions,
            is_partial=self.log.is_partial,
            has_gradient=self.has_gradient,
            turned_away=self.turned_away,
            requirements=self.requirements,
            layout=self._names.layout,
            early_values=self.kept.early(),
            values_at_answer=self.values_at_answer(),
        )

    def require_layout(self, layout: Layout) -> None:
        """Raises ScoreError if an island's constraints differ from those of earlier reports."""
        self._names.layout = self._names.layout.joined(layout)

    def absorb(self, calls: Calls, nfev: int, invalid: int, first: int, islands: int) -> None:
        """Count an island's calls, numbered from `first` as if the islands had taken turns."""
        self.nfev = self.nfev + nfev
        self.invalid = self.invalid + invalid
        self.has_scored |= nfev > invalid
        records = Records(np.array(calls.log), self.log.width, self.signs)
        records["number"][:] = (records["number"] - 1) * islands + first
        records["changes"][:] = self.changes
        self.log.extend(records.rows, calls.notes)
        for genome, error, number, traceback in calls.failures:
            self.add_failure(genome, error, (number - 1) * islands + first, traceback)
        self.first_error = self.first_error or calls.error
        self.turned_away = calls.turned_away
        self._meet(calls.requirements)
        self.kept.add_early(calls.early_values)
        self._thin_values()
        self.kept.by_point.update(calls.values_at_answer)
        self.saw_integers |= calls.saw_integers
        self.saw_fractions |= calls.saw_fractions
        self.log.is_partial |= calls.is_partial
        if calls.has_gradient:
            self._meet_gradient()

    # Scores from elsewhere

    def resume_counts(self, nfev: int, invalid: int, changes: int, next_id: int) -> None:
        """From a checkpoint's summary, which has no evaluations."""
        self.nfev = nfev
        self.invalid = invalid
        self.changes = changes
        self.next_id = next_id
        self.log.is_partial = nfev > 0

    def resume_away(self, away: Away, has_points: bool) -> None:
        """Unless the checkpoint `has_points` for all of them, none can be logged."""
        self.reopen(away)
        self.first_logged = 0 if has_points else self.next_id

    def journal_flags(self) -> dict[str, dict[str, Any]]:
        """What a checkpoint keeps of the log and the memory besides their rows."""
        return {
            name: {flag: getattr(getattr(self, name), flag) for flag in flags}
            for name, flags in _JOURNAL_FLAGS.items()
        }

    def resume_journals(self, stored: Any, notes: dict[int, Note], is_whole: bool) -> None:
        """Take back what `journal_flags` gave, now that the rows have been loaded."""
        may_remember = self.memory.remembers
        for name, flags in _JOURNAL_FLAGS.items():
            for flag in flags:
                setattr(getattr(self, name), flag, stored[name][flag])
        self.log.take_notes(notes)
        self.log.lacks_files = not is_whole
        self.memory.remembers &= may_remember
        if self.memory.remembers:
            for slot in self.slots_in(WAITING, OUT):
                if self.kinds[slot] <= EXTRA:
                    self.memory.expect(self.labels[slot])

    def resume_failures(self, failures: list[Failed]) -> None:
        self.failures = failures

    def log_known(self, records: Records, notes: list[Note]) -> None:
        """Points that were scored elsewhere. They lie outside the counts."""
        records["number"][:] = self.nfev or -1
        records["changes"][:] = self.changes
        records["seconds"][:] = np.nan
        self.log.extend(records.rows, {row: note for row, note in enumerate(notes) if note})

    def take_hints(
        self, genomes: WordRows, scores: FloatRows, constraints: Sequence[Values] | None = None
    ) -> None:
        self.learn(genomes, scores, constraints)
        self.has_known |= len(genomes) > 0

    def offer_answers(self, genomes: WordRows, scores: FloatRows) -> None:
        """Points that no entry has brought, of which the first is the best."""
        usable = scores[:, COST] < math.inf
        self.has_scored |= bool(usable.any())
        self.archive.restore(genomes[usable], scores[usable])
        best = self.pool.scores[self.pool.best]
        if self.keeps_best and len(scores) and tuple(scores[0, :2]) < tuple(best[:2]):
            self.pool.words[self.pool.best, : genomes.shape[1]] = genomes[0]
            best[:] = scores[0]
            self.pool.constraints.values[self.pool.best] = np.nan
            self.improved = True

    def drop_answer(self) -> None:
        self.pool.scores[self.pool.best, [VIOLATION, COST]] = np.inf
        self.archive.clear()

    def keep_latest_calls(self, count: int) -> None:
        """They showed that the fitness had changed, and so belong to the new one."""
        records = self.log.records
        records["changes"][records["number"] > self.nfev - count] = self.changes
        self.log.rewrite(records.rows)
