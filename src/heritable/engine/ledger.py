"""The one record of what has been asked, called and scored.

Every point that needs a score is an *entry*: a strategy's candidate, a re-evaluation or a check.
Drivers and `Optimizer.tell` bring values; only the ledger counts them.
"""

import math
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numba import uint64

from heritable.constraint_table import Requirement, Values
from heritable.details import Detail
from heritable.engine.archive import Archive
from heritable.engine.constraint_names import ConstraintNames, Layout
from heritable.engine.gradients import details_by_gene
from heritable.engine.kept_values import KeptValues
from heritable.engine.log import Log
from heritable.engine.memory import AWAITED, MOST_POINTS, NEW, Memory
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
    Slots,
)
from heritable.errors import FailedOutside, ScoreError, describe_error
from heritable.evaluators.base import SCORED, WAITING
from heritable.evaluators.outcome import Reading
from heritable.evaluators.requirements import ByPoint
from heritable.native import FloatRows, Floats, Ints, WordRows, Words, compiled, python, virtual
from heritable.pool import COST, OBJECTIVES, TIMES_EVALUATED, VIOLATION, Batch, Pool, ahead
from heritable.results.constraints import note_of
from heritable.results.records import Failed, Note, Records
from heritable.rng import Rng
from heritable.spaces.base import Space, keys_of

# A guard's violation is scaled, so that a point which it turned away ranks behind any that it let
# through, whose other constraints are known.
GUARD_WEIGHT = 2.0**60

MOST_FAILURES, _MOST_FAILED_WORDS, _MOST_TRACEBACKS = 10_000, 2**23, 1000
_JOURNAL_FLAGS = {
    "log": ("is_partial", "worst_violation", "worst_cost"),
    "memory": ("chances", "recalls", "remembers"),
}
_LONGEST_ERROR, _LONGEST_TRACEBACK = 500, 4000
_SPARE_DETAILS = 2
_LOST_AFTER = 200  # candidates
# A strategy may ask for this many repeats, and earns more with each point that is paid for.
_MOST_CREDIT, _CREDIT_PER_CANDIDATE, _CREDIT_PER_EXTRA = 2000, 100, 10


class Calls(NamedTuple):
    """What an island's ledger has kept of its calls since it last reported."""

    log: WordRows
    notes: dict[int, Note]
    failures: list[Failed]
    error: Exception | None  # the first
    flags: tuple[
        bool, ...
    ]  # whether it saw integers and fractions, left rows out and saw gradients
    turned_away: int
    requirements: list[Requirement]
    layout: Layout
    early_values: dict[str, list[Any]]
    values_at_answer: dict[bytes, Note]


def _table_can_hold(reading: Reading) -> bool:
    """The table of constraints has no outputs, and takes NaN for a value that is unknown."""
    if reading.outputs or reading.violations is None:
        return False
    return not math.isnan(sum(reading.violations.tolist()))


class Ledger(Slots):
    noted: int  # entries whose notes have yet to be logged
    nfev: int
    invalid: int  # evaluations that gave no usable score
    has_known: bool  # scores that came from outside
    has_scored: bool  # whether any point has a cost under the present fitness
    final_checks: int  # evaluations that the search itself is not to notice
    turned_away: int  # by guards, since the last evaluation
    changes: int
    has_residuals: bool
    has_run: bool  # whether heritable has called the fitness itself
    has_gradient: bool
    has_news: bool  # a kind of constraint or detail that the plan has yet to hear of
    singly_until: int  # an id: earlier entries get a call each, as their shared call failed

    signs: Floats  # an objective times its sign is a cost
    archive: Archive
    best_id: int
    improved: bool
    keeps_best: bool  # false while the watch chooses the answer instead

    log: Log
    first_logged: int  # an id: earlier entries are of another space
    memory: Memory
    credit: int
    explores: bool  # whether a strategy that only repeats itself is helped out with new points
    point_count: float
    rng: Rng

    transient = ("log", "memory", "seconds", "deadline", "call_began", "are_timed", "noted")
    plain = ("requirements",)

    def __init__(self, signs: Floats, seed: int) -> None:
        self.signs = signs
        self.rng = Rng(seed, 99)
        self.keeps_best = True
        self.retries = 0
        self.requirements: list[Requirement] = []  # the latest by each name
        self.skips = False
        self.failures: list[Failed] = []
        self.first_error: Exception | None = None
        self._attempts: Counter[tuple[int, int]] = Counter()  # by a call's first id and its size
        self._notes: dict[int, Note] = {}  # by id, until the entry is logged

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
        self._names = ConstraintNames(space)
        self.kept = KeptValues()

    def serve(self, pool: Pool, batch: Batch, archive: Archive, explores: bool) -> None:
        """Begin a stage. Candidates that have not been handed out go with the old strategy."""
        if self.used and self.memory.remembers:
            for slot in self.slots_in(WAITING):
                if self.kinds[slot] <= EXTRA:
                    self.memory.expect(self.labels[slot], is_awaited=False)
        self.archive = archive
        self.explores = explores
        self.credit = _MOST_CREDIT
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
        self._names = ConstraintNames(self.pool.given)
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

    @python
    def _grow_slots(self, count: int) -> None:
        """A candidate that many later ones have overtaken may never be told, so is new again."""
        super()._grow_slots(count)
        overtaken = self.next_id - self.ids[: self.used] - np.arange(self.used, 0, -1)
        for slot in np.flatnonzero(overtaken > _LOST_AFTER + 10 * len(self.batch.rows)):
            if self.memory.remembers and self.states[slot] == OUT and self.kinds[slot] <= EXTRA:
                self.memory.expect(self.labels[slot], is_awaited=False)

    # Repeats

    def reuse_scores(self, is_wanted: bool) -> None:
        self.memory.recalls = self.memory.remembers = is_wanted

    def expect_known(self, count: int) -> None:
        """So many of the strategy's next candidates may be points whose scores are known."""
        self.memory.recalls = True
        self.credit += count

    def remember(self, genomes: WordRows, scores: FloatRows) -> None:
        """Scores from a checkpoint's summary, which the strategy need not pay for again."""
        are_plain = (scores[:, COST] < math.inf) & (scores[:, TIMES_EVALUATED] <= 1)
        self.learn(genomes[are_plain], scores[are_plain])

    def clear_memory(self) -> None:
        self.memory.shed()

    def retry_failures(self) -> None:
        """The fitness has been edited, so points that failed may have a score now."""
        self.memory.renew_chances()
        self.pool.details.gradient_fault = None

    def never_repeat_failures(self) -> None:
        """For a fitness that is known to fail again wherever it has failed once."""
        self.memory.chances = 0

    @virtual(only_if="memory.recalls")
    def recall_from(self, first: int) -> None:
        """Repeats get their old scores, unless nothing else would ever be evaluated."""
        memory = self.memory
        pool = self.pool
        pays = self.credit <= 0 or self.is_all_asked()
        for slot in range(first, self.used):  # apart, so that the misses of the cache overlap
            self.labels[slot] = pool.given.key(pool.given_genome(self.rows[slot]))
            memory.prefetch(self.labels[slot])
        for slot in range(first, self.used):
            found = memory.claim(self.labels[slot])
            if found == NEW:
                self.credit = min(
                    self.credit + _CREDIT_PER_CANDIDATE, max(self.credit, _MOST_CREDIT)
                )
            elif not pays:
                self.credit = self.credit - 1
                self.waiting = self.waiting - 1
                if found == AWAITED:
                    self.states[slot] = TWIN
                    self.twins = self.twins + 1
                else:
                    self._recall(slot, found)

    @compiled
    def _recall(self, slot: int, found: int) -> None:
        known = self.memory.scores_at(found)
        own = self.pool.scores[self.rows[slot]]
        for column in range(len(known)):
            own[column] = known[column]
        self.pool.constraints.recall(self.labels[slot], self.rows[slot])
        self.states[slot] = RECORDED
        self.arrived = self.arrived + 1

    @virtual(only_if="memory.recalls")
    def settle_twins(self, drops: bool) -> None:
        """A twin whose score is still awaited may be dropped: strategies allow for that."""
        for slot in range(self.first_twin, self.used):
            if self.states[slot] == TWIN:
                found = self.memory.look_up(self.labels[slot])
                if found >= 0:
                    self._recall(slot, found)
                elif drops or found == NEW:
                    self.close(slot)
                self.twins -= self.states[slot] != TWIN

    @compiled(inline=True)
    def is_all_asked(self) -> bool:
        memory = self.memory
        is_full = memory.point_count >= self.point_count
        return memory.remembers and is_full and not memory.has_retries()

    @compiled(inline=True)
    def is_used_up(self) -> bool:
        return self.memory.scored_count >= self.point_count and self.is_all_asked()

    @virtual(only_if="memory.recalls")
    def open_unseen(self, count: int) -> int:
        """Random points that are new; returns how many. This enumerates what a search leaves."""
        pool, opened = self.pool, 0
        while opened < count and self.explores and not self.is_all_asked():
            row = self.take_row()
            key = uint64(0)
            tries = 0
            self.explores = False
            while not self.explores and tries < 50 * min(self.point_count, MOST_POINTS):
                pool.space.sample(pool.genome(row), self.rng)
                self.express(row)
                key = pool.given.key(pool.given_genome(row))
                tries = tries + 1
                self.explores = self.memory.claim(key) == NEW
            if self.explores:
                slot = self.open_entry(row, EXTRA)
                opened = opened + 1
                self.labels[slot] = key
                self.credit = max(self.credit, 0) + _CREDIT_PER_EXTRA
            else:
                self._give_row(row)
        return opened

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
        self.credit = _MOST_CREDIT
        self.keeps_best = True
        self.has_scored = self.has_known = False
        self.log.admit_all()
        self.memory.shed()
        self._names = ConstraintNames(self.pool.given)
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

    def take_note(self, slots: list[int], reading: Reading) -> bool:
        """Raises ScoreError for malformed constraints, and has then changed nothing."""
        notes = reading.outputs
        is_tabled = False
        if reading.details:
            if self.signs[0] < 0 and any(d and d.residuals is not None for d in reading.details):
                raise ScoreError("residuals can only be minimised: use least_squares")
            self.pool.details.check(reading.details, reading.objectives[:, 0])
            reading = self._with_slopes_by_gene(slots, reading)
        if reading.constraints:
            self._check_constraints(self._names, reading, is_strict=True)
            are_written = self._write_constraints(slots, reading.constraints)
            is_tabled = are_written and self.log.is_on and _table_can_hold(reading)
            if not is_tabled:
                notes = self._constraint_notes(self.given_genomes(slots), reading)
        if reading.details:
            self._keep_details(slots, reading.details)
        if reading.are_integers:
            self.saw_integers = True
        elif not self.saw_fractions:
            self.saw_fractions = bool(np.isfinite(reading.objectives[:, 0]).any())
        if notes and self.log.is_on:
            ids = self.ids
            for place, slot in enumerate(slots):
                self._notes[ids.item(slot)] = notes[place]
            self.noted = len(self._notes)
        return is_tabled and not self.kept.wants_early

    def _with_slopes_by_gene(self, slots: list[int], reading: Reading) -> Reading:
        if not any(one and one.gradient is not None for one in reading.details or ()):
            return reading
        details = details_by_gene(reading, self.given_genomes(slots), self.pool.form, self.signs)
        self._meet_gradient()
        return reading._replace(details=details)

    def _meet_gradient(self) -> None:
        self.has_news |= not self.has_gradient
        self.has_gradient = True

    def _keep_details(self, slots: list[int], details: list[Detail | None]) -> None:
        """Until the strategy has been told of their entries."""
        pool = self.pool
        keys = keys_of(pool.given, self.given_genomes(slots)).tolist()
        pool.details.add(keys, details, self.open_count + _SPARE_DETAILS, self.best_key())
        if not self.has_residuals and any(one and one.residuals is not None for one in details):
            self.has_residuals = True
            self.has_news = True

    def best_key(self) -> int:
        return int(self.keys_of(self.pool.words[[self.pool.best]])[0])

    def _write_constraints(self, slots: list[int], each: Sequence[Values]) -> bool:
        """Returns whether the table had room for all of them."""
        table = self.pool.constraints
        rows = self.rows
        if not isinstance(each, ByPoint):
            fits = [table.write(rows.item(slot), each[place]) for place, slot in enumerate(slots)]
            return all(fits)
        has_room = True
        for requirement, values in each.columns.items():
            if columns := table.columns_for(requirement, values.shape[1:]):
                flat = values.reshape(len(each), -1)
                table.values[rows[slots], columns.first : columns.stop] = flat
            else:
                has_room = False
        return has_room

    def take_known_constraints(self, genomes: WordRows, reading: Reading) -> list[Note]:
        """Their lengths may be those of another fitness, so they bind no later call."""
        self._check_constraints(ConstraintNames(self.pool.given), reading, is_strict=False)
        return self._constraint_notes(genomes, reading)

    def _check_constraints(self, names: ConstraintNames, reading: Reading, is_strict: bool) -> None:
        if new := names.check(reading, is_strict):
            self._meet(new)
            self.kept.wants_early = True
        for values in reading.constraints if self.kept.wants_early and reading.constraints else ():
            self.kept.add_early({name: [value] for name, value in note_of(values).items()})
            if not self.kept.wants_early:
                break

    def _constraint_notes(self, genomes: WordRows, reading: Reading) -> list[Note]:
        """With any outputs. Where there is no log, the constraints are kept by point."""
        notes = list(map(note_of, reading.constraints or ()))
        if not self.log.is_on:
            self._thin_values()
            self.kept.by_point.update(zip(map(np.ndarray.tobytes, genomes), notes, strict=True))
        if not reading.outputs:
            return notes
        return [note | outputs for note, outputs in zip(notes, reading.outputs, strict=True)]

    def _thin_values(self) -> None:
        if self.kept.is_full:
            genomes = np.vstack([self._answer_genomes(), self.given_genomes(slice(self.used))])
            self.kept.keep_only(genome.tobytes() for genome in genomes)

    def _answer_genomes(self) -> WordRows:
        """The best point and then any front, in the user's space."""
        pool = self.pool
        genomes = pool.words[[pool.best], : pool.space.width]
        front, _ = self.archive.front()
        if len(front):
            genomes = np.vstack([genomes, front[:, : pool.space.width]])
        return pool.form.to_given(genomes)

    def values_at_answer(self) -> dict[bytes, Note]:
        """The constraints there, as far as they are known without the log."""
        if not self.requirements:
            return {}
        table, kept = self.pool.constraints, self.kept.by_point
        points = [genome.tobytes() for genome in self._answer_genomes()]
        known = {point: kept[point] for point in points if point in kept}
        if best := note_of(table.named(table.values[self.pool.best])):
            known[points[0]] = best
        return known

    def _meet(self, requirements: list[Requirement]) -> None:
        by_name = {one.name: one for one in (*self.requirements, *requirements)}
        self.has_news |= list(by_name.values()) != self.requirements
        self.requirements = list(by_name.values())

    def take_news(self) -> bool:
        """Whether a new kind of constraint or detail has come since this was last asked."""
        has_news = self.has_news
        self.has_news = False
        return has_news

    def early_rows_for(self, requirements: list[Requirement]) -> tuple[FloatRows, int]:
        return self.kept.rows_to_fill([one.name for one in requirements]), self.next_id

    def columns_for(self, requirements: list[Requirement]) -> Ints:
        self._meet(requirements)
        layout = [self.pool.constraints.columns_for(one, ()) for one in requirements]
        return np.array([columns.first for columns in layout if columns], np.int64)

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
        log = self.log
        self.nfev = self.nfev + 1
        self.turned_away = 0
        self.final_checks += self.kinds[slot] == FINAL_CHECK
        row = self._log_call(slot, violation, cost, self.nfev)
        has_note = self.noted > 0 and self._annotate(self.ids[slot], row)
        if row >= 0 and self.pool.constraints.count and not has_note:
            values = self.pool.constraints.values[self.rows[slot]]
            if not log.unnamed.has_room_for(values):
                self._make_room_for_values()
            log.unnamed.add(row, values)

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

    @python
    def _annotate(self, id: int, row: int) -> bool:
        """Returns whether the entry has a note of its own."""
        note = self._notes.pop(id, None)
        self.noted = len(self._notes)
        if note and row >= 0:
            self.log.annotate(row, note)
        return note is not None

    @python
    def _make_room_for_values(self) -> None:
        self.log.name_values()
        self.log.unnamed.fit(self.pool.constraints)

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
        flags = (self.saw_integers, self.saw_fractions, self.log.is_partial, self.has_gradient)
        log = self.log
        return Calls(
            log.rows,
            log.notes,
            self.failures,
            self.first_error,
            flags,
            self.turned_away,
            self.requirements,
            self._names.layout,
            self.kept.early(),
            self.values_at_answer(),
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
        self.saw_integers |= calls.flags[0]
        self.saw_fractions |= calls.flags[1]
        self.log.is_partial |= calls.flags[2]
        if calls.flags[3]:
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

    def resume_constraints(
        self,
        requirements: list[Requirement],
        early_values: dict[str, list[Any]],
        values_at_answer: dict[bytes, Note],
    ) -> None:
        self.requirements = requirements
        self.kept.add_early(early_values)
        self.kept.by_point.update(values_at_answer)

    def resume_failures(self, failures: list[Failed]) -> None:
        self.failures = failures

    def log_known(self, records: Records, notes: list[Note]) -> None:
        """Points that were scored elsewhere. They lie outside the counts."""
        records["number"][:] = self.nfev or -1
        records["changes"][:] = self.changes
        records["seconds"][:] = np.nan
        self.log.extend(records.rows, {row: note for row, note in enumerate(notes) if note})

    def learn(
        self, genomes: WordRows, scores: FloatRows, constraints: Sequence[Values] | None = None
    ) -> None:
        """Scores that no entry has brought, for a strategy that asks for their points."""
        keys = self.keys_of(genomes)
        for key, own in zip(keys, scores, strict=True):
            self.memory.store(key, own)
        table = self.pool.constraints
        table.forget(keys)
        if constraints:
            # The best come first, so they are written last, over any others.
            for key, values in reversed(list(zip(keys.tolist(), constraints, strict=True))):
                table.learn(key, values)
        self.expect_known(len(genomes))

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
