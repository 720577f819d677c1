"""The part of the ledger that keeps constraints, outputs, residuals and gradients."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from heritable.constraint_table import Requirement, Values
from heritable.details import Detail
from heritable.engine.archive import Archive
from heritable.engine.constraint_names import ConstraintNames
from heritable.engine.gradients import details_by_gene
from heritable.engine.kept_values import KeptValues
from heritable.engine.log import Log
from heritable.engine.slots import (
    Slots,
)
from heritable.errors import ScoreError
from heritable.evaluators.outcome import Reading
from heritable.evaluators.requirements import ByPoint
from heritable.native import FloatRows, Floats, Ints, WordRows, compiled, python
from heritable.results.constraints import note_of
from heritable.results.records import Note
from heritable.spaces.base import Space, keys_of

_SPARE_DETAILS = 2


def _table_can_hold(reading: Reading) -> bool:
    """The table of constraints has no outputs, and takes NaN for a value that is unknown."""
    if reading.outputs or reading.violations is None:
        return False
    return not math.isnan(sum(reading.violations.tolist()))


class Readings(Slots):
    signs: Floats  # an objective times its sign is a cost
    archive: Archive
    log: Log
    noted: int  # entries whose notes have yet to be logged
    has_residuals: bool
    has_gradient: bool
    has_news: bool  # a kind of constraint or detail that the plan has yet to hear of

    plain = ("requirements",)

    def __init__(self, signs: Floats) -> None:
        self.signs = signs
        self.requirements: list[Requirement] = []  # the latest by each name
        self._notes: dict[int, Note] = {}  # by id, until the entry is logged
        self.kept = KeptValues()

    def begin_names(self, space: Space) -> None:
        """From now on, constraints may have other names and lengths."""
        self._names = ConstraintNames(space)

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

    def resume_constraints(
        self,
        requirements: list[Requirement],
        early_values: dict[str, list[Any]],
        values_at_answer: dict[bytes, Note],
    ) -> None:
        self.requirements = requirements
        self.kept.add_early(early_values)
        self.kept.by_point.update(values_at_answer)

    @compiled(inline=True)
    def log_note(self, slot: int, row: int) -> None:
        """`row` is the entry's in the log, or -1."""
        log = self.log
        has_note = self.noted > 0 and self._annotate(self.ids[slot], row)
        if row >= 0 and self.pool.constraints.count and not has_note:
            values = self.pool.constraints.values[self.rows[slot]]
            if not log.unnamed.has_room_for(values):
                self._make_room_for_values()
            log.unnamed.add(row, values)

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
