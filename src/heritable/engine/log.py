"""Every evaluation of a run, within a stated size."""

import math

import numpy as np
from numba import uint64

from heritable.engine.journal import Journal
from heritable.engine.outputs import Footprint, thinned, without_views
from heritable.engine.unnamed_values import UnnamedValues
from heritable.native import Floats, WordRows, Words, compiled, virtual
from heritable.native.machine import view
from heritable.pool import ahead
from heritable.results.records import DROPPED, Note, Records

MOST_ROWS, MOST_BYTES = 250_000, 2**28
MOST_OUTPUT_BYTES = 2**28


class Log(Journal):
    """When it is full it keeps the better half, and from then on only what could join that.

    Outputs have room of their own, so that they never cost a row.
    """

    is_on: bool
    is_partial: bool
    width: int
    worst_violation: float  # of the rows that were kept
    worst_cost: float
    # Where the fields of a record begin in a row
    objectives_at: int
    violation_at: int
    seconds_at: int
    number_at: int
    changes_at: int
    unnamed: UnnamedValues

    lacks_files = False  # of a checkpoint, which may yet be copied in

    def __init__(self, width: int, signs: Floats) -> None:
        empty = Records.zeros(0, width, signs)
        columns = empty.rows.shape[1]
        super().__init__(columns, max(min(MOST_ROWS, MOST_BYTES // (8 * columns)), 2))
        self.width = width
        self.signs = signs
        self.objectives_at = empty.first_word("objectives")
        self.violation_at = empty.first_word("violation")
        self.seconds_at = empty.first_word("seconds")
        self.number_at = empty.first_word("number")
        self.changes_at = empty.first_word("changes")
        self.unnamed = UnnamedValues()
        self.take_notes({})
        self.admit_all()

    @property
    def records(self) -> Records:
        return Records(self.rows, self.width, self.signs)

    @property
    def notes(self) -> dict[int, Note]:
        """By row, in the order of the rows."""
        self.name_values()
        return self._notes

    def name_values(self) -> None:
        if self.unnamed.count and (notes := self.unnamed.take_notes()):
            self._notes.update(notes)
            self._footprint.add_like(max(notes.values(), key=len), len(notes))
            self._keep_outputs_in_bounds()

    def take_notes(self, notes: dict[int, Note]) -> None:
        """In place of the present ones. Their keys are rows."""
        self._notes: dict[int, Note] = {}
        self.unnamed.count = 0
        self.dropped_outputs = 0  # rows that have lost some
        self._footprint = Footprint()
        for row, note in notes.items():
            self._add_note(row, note)

    def take_loaded(self, notes: dict[int, Note], is_partial: bool, lacks_files: bool) -> None:
        """What goes with rows that were read from a checkpoint, outside any search."""
        self.take_notes(notes)
        self.is_partial = is_partial
        self.lacks_files = lacks_files

    def _add_note(self, row: int, note: Note) -> None:
        self._notes[row] = note
        self._footprint.add(note)
        if DROPPED in note:
            self.dropped_outputs += 1

    def admit_all(self) -> None:
        self.worst_violation = self.worst_cost = math.inf

    @compiled(inline=True)
    def admits(self, violation: float, cost: float) -> bool:
        """Whether an evaluation with these scores is to be kept. If not, the log is partial."""
        is_choosy = self.worst_violation < math.inf
        if not self.is_on or (
            is_choosy and not ahead(violation, cost, self.worst_violation, self.worst_cost)
        ):
            self.is_partial = True
            return False
        return True

    @virtual
    def append(
        self, genome: Words, values: Floats, seconds: float, number: int, changes: int
    ) -> int:
        """Returns the new row. `values` are the objectives, and then the violation."""
        row = self.new_row()
        size = self.table.shape[1]
        words = view(self.table, row * size, size, np.uint64)
        floats = view(self.table, row * size, size, np.float64)
        objectives = len(values) - 1
        for i in range(uint64(self.width)):
            words[i] = genome[i]
        for k in range(objectives):
            floats[self.objectives_at + k] = values[k]
        floats[self.violation_at] = values[objectives]
        floats[self.seconds_at] = seconds
        floats[self.number_at] = number
        floats[self.changes_at] = changes
        return row

    def annotate(self, row: int, note: Note) -> None:
        self.name_values()
        self._add_note(row, without_views(note))
        self._keep_outputs_in_bounds()

    def _keep_outputs_in_bounds(self) -> None:
        if self._footprint.bytes > MOST_OUTPUT_BYTES:
            self.take_notes(thinned(self.notes, self.records, MOST_OUTPUT_BYTES))
            self.begin_edition()

    def extend(self, rows: WordRows, notes: dict[int, Note]) -> None:
        """Take in the rows of another log, a few at a time if they do not all fit."""
        done = 0
        while done < len(rows):
            if self.count == len(self.table):
                self.make_room()
            first = self.count
            count = min(len(rows) - done, len(self.table) - self.count)
            self.table[first : first + count] = rows[done : done + count]
            self.count = first + count
            for row, note in notes.items():
                if 0 <= row - done < count:
                    self.annotate(first + row - done, note)
            done = done + count

    def shed(self) -> None:
        records = self.records
        order = records.best_first()[: max(len(records) // 2, 1)]
        last = order[-1]
        changes = records["changes"]
        if len(self.signs) == 1 and changes[last] == changes.max():
            self.worst_violation = records.ranked_violations[last]
            self.worst_cost = records.costs[last, 0]
        kept = np.sort(order)
        notes = self.notes
        places = enumerate(kept.tolist() if notes else [])
        self.take_notes({new: notes[old] for new, old in places if old in notes})
        self.is_partial = True
        self.rewrite(self.rows[kept])
