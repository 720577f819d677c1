"""Each constraint's value at each row of a pool, for searches that treat the constraints apart.

Ranking needs only their summed violation, which is among a row's scores.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numba import uint64
from numpy.typing import NDArray

from heritable.native import FloatRows, Floats, Ints, Struct, Word, Words, compiled

MOST_COLUMNS = 10_000  # further constraints count only in the violation
_MOST_REMEMBERED_POINTS, _MOST_REMEMBERED_VALUES = 4096, 2**16

Limit = float | tuple[float, ...]


class Requirement(NamedTuple):
    """That low <= value <= high, for a named number or for each number of a named array."""

    name: str
    low: Limit = -math.inf
    high: Limit = 0.0
    is_equality: bool = False  # then the limits are its tolerance, where they are close
    guards: bool = False  # it is cheap, and nothing else is called where it fails


# What one evaluation gave: a float or an array for each.
Values = dict[Requirement, Any]


class Columns(NamedTuple):
    """Where the table keeps one requirement."""

    requirement: Requirement
    shape: tuple[int, ...]
    first: int
    stop: int


class ConstraintTable(Struct):
    """A row for each row of the pool, and a column for each number that is constrained.

    Columns appear as evaluations bring them, at any moment of a search, and never move. A value
    is NaN where it is unknown: the call failed, a guard kept it from being made, the point's score
    came from elsewhere, or that constraint is no longer in use.
    """

    count: int
    low: Floats
    high: Floats
    is_equality: Ints
    guards: Ints
    values: FloatRows
    # The values of recent points, for a repeated point that gets its old score without a call.
    remembered_keys: Words
    remembered: FloatRows

    # Their shapes change, so they are saved as plain data.
    transient = ("low", "high", "is_equality", "guards", "values", "remembered_keys", "remembered")
    plain = ("layout", *transient)

    def __init__(self) -> None:
        self.layout: list[Columns] = []
        self._indexed: list[Columns] | None = None  # the layout that was last looked in
        self.low = np.zeros(0)
        self.high = np.zeros(0)
        self.is_equality = np.zeros(0, np.int64)
        self.guards = np.zeros(0, np.int64)
        self.values = np.zeros((0, 0))
        self.remembered_keys = np.zeros(1, np.uint64)
        self.remembered = np.zeros((1, 0))

    def resize(self, rows: int) -> None:
        self.values = _enlarged(self.values, rows, self.count)

    def continue_from(self, earlier: "ConstraintTable") -> None:
        """Take the columns of the previous stage's table, and what that remembers."""
        rows = len(self.values)
        for name in (*self.plain, "count"):
            setattr(self, name, getattr(earlier, name))
        self.values = np.full((rows, self.count), np.nan)

    def write(self, row: int, values: Values) -> bool:
        """Returns whether there was room for all of them."""
        return self._write(values, remembered=False, row=row)

    def learn(self, key: int, values: Values) -> None:
        """Of a point that was evaluated elsewhere."""
        self._add_all(values)
        place = key % len(self.remembered_keys)
        self.remembered_keys[place] = key
        self.remembered[place] = np.nan
        self._write(values, remembered=True, row=place)

    def forget(self, keys: Words) -> None:
        self.remembered[np.isin(self.remembered_keys, keys)] = np.nan

    def _write(self, values: Values, remembered: bool, row: int) -> bool:
        index = self._by_requirement()
        has_room = True
        table = self.remembered if remembered else self.values
        for requirement, value in values.items():
            is_number = isinstance(value, float)
            columns = index.get((requirement, () if is_number else value.shape))
            if columns and is_number:
                table[row, columns.first] = value
            elif columns:
                table[row, columns.first : columns.stop] = value.ravel()
            elif self.count + (1 if is_number else value.size) <= MOST_COLUMNS:
                self._add_all(values)
                return self._write(values, remembered, row)
            else:
                has_room = False
        return has_room

    def columns_for(self, requirement: Requirement, shape: tuple[int, ...]) -> Columns | None:
        """They are added if they are new. None if there is no room."""
        if (requirement, shape) not in self._by_requirement():
            self._add([(requirement, shape)])
        return self._by_requirement().get((requirement, shape))

    def _by_requirement(self) -> dict[tuple[Requirement, tuple[int, ...]], Columns]:
        if self._indexed is not self.layout:
            self._index = {(own.requirement, own.shape): own for own in self.layout}
            self._indexed = self.layout
        return self._index

    def _add_all(self, values: Values) -> None:
        self._add([(requirement, np.shape(value)) for requirement, value in values.items()])

    def _add(self, wanted: list[tuple[Requirement, tuple[int, ...]]]) -> None:
        """Those that are new and fit. Each call copies the table, so they come together."""
        index = self._by_requirement()
        count = self.count
        added = []
        for requirement, shape in wanted:
            if (requirement, shape) not in index and count + math.prod(shape) <= MOST_COLUMNS:
                added.append(Columns(requirement, shape, count, count + math.prod(shape)))
                count = added[-1].stop
        if not added:
            return
        more = (0, count - self.count)
        self.layout = [*self.layout, *added]
        self.count = count
        self.low = np.pad(self.low, more)
        self.high = np.pad(self.high, more)
        self.is_equality = np.pad(self.is_equality, more)
        self.guards = np.pad(self.guards, more)
        for requirement, _, first, stop in added:
            self.low[first:stop] = requirement.low
            self.high[first:stop] = requirement.high
            self.is_equality[first:stop] = are_equalities(requirement, stop - first)
            self.guards[first:stop] = requirement.guards
        self.resize(len(self.values))
        self._resize_memory()

    def _resize_memory(self) -> None:
        keys = self.remembered_keys
        points = min(_MOST_REMEMBERED_POINTS, _MOST_REMEMBERED_VALUES // max(self.count, 1))
        widened = _enlarged(self.remembered, len(keys), self.count)
        places = keys % np.uint64(points)
        self.remembered_keys = np.zeros(points, np.uint64)
        self.remembered = np.full((points, self.count), np.nan)
        self.remembered_keys[places] = keys
        self.remembered[places] = widened

    def named(self, values: Floats) -> Values:
        """A row of the table as an evaluation gave it, without what is unknown."""
        parts = {columns: values[columns.first : columns.stop] for columns in self.layout}
        return {
            columns.requirement: part.reshape(columns.shape).copy()
            if columns.shape
            else float(*part)
            for columns, part in parts.items()
            if not np.isnan(part).all()
        }

    def excesses(self, values: FloatRows) -> FloatRows:
        """How far each value lies beyond its nearer limit: 0 or less where it holds."""
        with np.errstate(invalid="ignore"):
            return np.fmax(self.low - values, values - self.high)

    @compiled(inline=True)
    def excess(self, row: int, column: int) -> float:
        """As `excesses`."""
        value = self.values[row, column]
        return max(value - self.high[column], self.low[column] - value)

    @compiled
    def clear(self, row: int) -> None:
        for column in range(self.count):
            self.values[row, column] = math.nan

    @compiled(inline=True)
    def copy(self, source: int, target: int) -> None:
        for column in range(self.count):
            self.values[target, column] = self.values[source, column]

    @compiled
    def remember(self, key: Word, row: int) -> None:
        place = key % uint64(len(self.remembered_keys))
        self.remembered_keys[place] = key
        for column in range(self.count):
            self.remembered[place, column] = self.values[row, column]

    @compiled
    def recall(self, key: Word, row: int) -> None:
        place = key % uint64(len(self.remembered_keys))
        if self.remembered_keys[place] == key:
            for column in range(self.count):
                self.values[row, column] = self.remembered[place, column]


def are_equalities(requirement: Requirement, size: int) -> NDArray[np.bool_]:
    """SciPy's constraints may mix equalities with others, which have wider limits."""
    widths = np.broadcast_to(np.subtract(requirement.high, requirement.low), size)
    return requirement.is_equality & (widths <= 2 * widths.min(initial=math.inf))


def _enlarged(table: FloatRows, rows: int, columns: int) -> FloatRows:
    larger = np.full((rows, columns), np.nan)
    larger[: len(table), : table.shape[1]] = table
    return larger
