"""The values of constraints on their way into the log's notes.

Naming one evaluation's values takes Python microseconds, so compiled code copies them from the
pool's table of constraints, and they are named many at a time.
"""

import numpy as np

from heritable.constraint_table import Columns, ConstraintTable
from heritable.evaluators.requirements import TOLD_VIOLATION
from heritable.native import FloatRows, Floats, Ints, Struct, compiled
from heritable.results.records import Note

_MOST_ROWS, _MOST_VALUES = 2048, 2**16


class UnnamedValues(Struct):
    rows: Ints  # of the log
    values: FloatRows
    count: int

    def __init__(self) -> None:
        self.layout: list[Columns] = []

    def fit(self, table: ConstraintTable) -> None:
        """Make room for rows of this table. It must hold none."""
        size = min(_MOST_ROWS, _MOST_VALUES // table.count)
        self.layout = table.layout
        self.rows = np.empty(size, np.int64)
        self.values = np.empty((size, table.count))

    @compiled(inline=True)
    def has_room_for(self, values: Floats) -> bool:
        return self.count < len(self.rows) and len(values) == self.values.shape[1]

    @compiled(inline=True)
    def add(self, row: int, values: Floats) -> None:
        self.rows[self.count] = row
        for column in range(len(values)):
            self.values[self.count, column] = values[column]
        self.count += 1

    def take_notes(self) -> dict[int, Note]:
        """By row, without what is unknown. It then holds none."""
        notes: list[Note] = [{} for _ in range(self.count)]
        for requirement, shape, first, stop in self.layout:
            if requirement == TOLD_VIOLATION:  # which has a column of the log already
                continue
            name = requirement.name
            part = self.values[: self.count, first:stop]
            places = np.flatnonzero(~np.isnan(part).all(axis=1))
            known = part[places].reshape(len(places), *shape)
            each = map(np.ndarray.copy, known) if shape else known.tolist()
            for place, value in zip(places.tolist(), each, strict=True):
                notes[place][name] = value
        rows = self.rows[: self.count].tolist()
        self.count = 0
        return {row: note for row, note in zip(rows, notes, strict=True) if note}
