"""Every evaluation of a run, within a stated size."""

import math
import sys
from typing import Any

import numpy as np

from heritable.engine.journal import Journal
from heritable.native import Floats, WordRows, Words, virtual
from heritable.native.machine import view
from heritable.pool import ahead
from heritable.results.records import CHANGES, Note, ranking

MOST_ROWS, MOST_BYTES = 250_000, 2**28


class Log(Journal):
    """When it is full it keeps the better half, and from then on only what could join that."""

    is_on: bool
    is_partial: bool
    width: int
    worst_violation: float  # of the rows that were kept
    worst_cost: float

    lacks_files = False  # of a checkpoint, which may yet be copied in

    def __init__(self, width: int, signs: Floats) -> None:
        columns = width + len(signs) + 4
        super().__init__(columns, max(min(MOST_ROWS, MOST_BYTES // (8 * columns)), 2))
        self.width = width
        self.signs = signs
        self.take_notes({})
        self.admit_all()

    def take_notes(self, notes: dict[int, Note]) -> None:
        """In place of the present ones. Their keys are rows."""
        self.notes = notes
        self._note_bytes = sum(map(_size_of, notes.values()))

    def admit_all(self) -> None:
        self.worst_violation = self.worst_cost = math.inf

    @virtual
    def append(self, genome: Words, values: Floats, violation: float, cost: float) -> int:
        """Returns the new row, whose last three floats are left to fill; or -1."""
        is_choosy = self.worst_violation < math.inf
        if not self.is_on or (
            is_choosy and not ahead(violation, cost, self.worst_violation, self.worst_cost)
        ):
            self.is_partial = True
            return -1
        row = self.new_row()
        first = row * self.table.shape[1]
        words = view(self.table, first, self.width, np.uint64)
        floats = view(self.table, first + self.width, len(values), np.float64)
        for i in range(len(words)):
            words[i] = genome[i]
        for i in range(len(floats)):
            floats[i] = values[i]
        return row

    def annotate(self, row: int, note: Note) -> None:
        self.notes[row] = note
        self._note_bytes += _size_of(note)
        if self._note_bytes + self.rows.nbytes > MOST_BYTES:
            self.shed()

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
            own = {first + r - done: note for r, note in notes.items() if 0 <= r - done < count}
            self.notes.update(own)
            self._note_bytes = self._note_bytes + sum(map(_size_of, own.values()))
            done = done + count

    def shed(self) -> None:
        floats = self.rows[:, self.width :].view(np.float64)
        order, violations, costs = ranking(floats, self.signs)
        order = order[: max(len(order) // 2, 1)]
        last = order[-1]
        if len(self.signs) == 1 and floats[last, CHANGES] == floats[:, CHANGES].max():
            self.worst_violation = violations[last]
            self.worst_cost = costs[last]
        kept = np.sort(order)
        notes = self.notes
        places = enumerate(kept.tolist() if notes else [])
        self.take_notes({new: notes[old] for new, old in places if old in notes})
        self.is_partial = True
        self.rewrite(self.rows[kept])


def _size_of(value: Any) -> int:
    items = value.values() if isinstance(value, dict) else value
    inner = sum(map(_size_of, items)) if isinstance(value, dict | list | tuple) else 0
    return sys.getsizeof(value) + inner
