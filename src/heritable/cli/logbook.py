"""A table of experiments that is kept by hand: what its rows mean, and where new points go."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from heritable.engine.known_points import LeftOut, Misfit, NotOffered, PointReader
from heritable.engine.known_table import KnownTable, is_blank, item_column, says_failed
from heritable.formats.table.append import append_rows, is_empty, new_table
from heritable.formats.table.columns import Table, read_table
from heritable.formats.text import FormatError, quoted
from heritable.results.evaluations import variable_column
from heritable.spaces import Choice, Named, Space

VIOLATION = "violation"  # a column of results that any table may have


@dataclass(frozen=True)
class Experiment:
    """One row of the table."""

    line: int
    cells: dict[str, str]  # the variables and the results as they were typed, by heading
    point: Any
    results: dict[str, float | None]  # NaN for one that failed, and None for one that is awaited

    @property
    def has_failed(self) -> bool:
        return any(value is not None and math.isnan(value) for value in self.results.values())

    @property
    def is_pending(self) -> bool:
        return None in self.results.values() and not self.has_failed


class _Cells(KnownTable):
    source = "the table"

    def how_to_add(self, name: str) -> str:
        return "A new variable needs its old value in every row"


class Logbook:
    """The table at `path`, which need not exist yet, with a column for each of the `results`.

    leave_out: whether a row whose variables cannot be read is only left out, and not refused.
    warnings: a line for each row that does not count as it stands.
    unread: the headings of the user's own columns.
    """

    def __init__(self, path: Path, space: Space, results: Sequence[str], leave_out: bool) -> None:
        if path.suffix.lower() == ".xlsx":
            raise ValueError(f"rows cannot be added to a workbook: keep {path} as a CSV file")
        self._path = path
        self._space = space
        self._leave_out = leave_out
        self._data = _contents(path)
        self._table = self._open(results)
        self._variables = self._find_variables()
        self._results = self._find_results(results)
        self._headings = [*self._variables, *self._results.values()]
        self.unread = [name for name in self._table.texts if name not in self._headings]
        self.warnings: list[str] = []
        self.experiments = list(self._experiments())

    def add(self, points: Sequence[Any]) -> None:
        if _contents(self._path) != self._data:
            raise ValueError(f"{self._path} has changed since it was read; run the command again")
        rows = [self._row_of(point) for point in points]
        append_rows(self._table, self._data, rows, self._table.decimal_mark(self._headings))

    def _open(self, results: Sequence[str]) -> Table:
        headings: list[str] = []
        for name, own in _variables_of(self._space).items():
            headings += _item_columns(name, own) or [variable_column(name)]
        if shared := [name for name in results if [*headings, *results].count(name) > 1]:
            raise ValueError(f"the model has two columns named {shared[0]!r}; rename one")
        if is_empty(self._data):
            return new_table(self._path, [*headings, *results])
        return read_table(self._path, results[0])

    def _find_variables(self) -> dict[str, tuple[str, tuple[int, ...]]]:
        """By heading: the variable, and the index of the item if the column holds only one."""
        cells = _Cells(self._table.texts, self._space, {})
        found: dict[str, tuple[str, tuple[int, ...]]] = {}
        for name, own in _variables_of(self._space).items():
            items = _item_columns(name, own)
            if cells.find(variable_column(name)) or not items:
                items = {variable_column(name): ()}
            for column, index in items.items():
                found[self._heading(cells, column)] = name, index
        return found

    def _find_results(self, names: Sequence[str]) -> dict[str, str]:
        """The heading of each."""
        others = {h: texts for h, texts in self._table.texts.items() if h not in self._variables}
        cells = _Cells(others, self._space, {})
        if cells.find(VIOLATION):
            names = [*names, VIOLATION]
        return {name: self._heading(cells, name) for name in names}

    def _heading(self, cells: KnownTable, name: str) -> str:
        if heading := cells.find(name):
            return heading
        headings = ", ".join(map(quoted, self._table.texts))
        cause = f"no column is headed {name!r}, which the model needs; there are {headings}"
        raise self._error(cause, self._table.header.line)

    def _experiments(self) -> Iterator[Experiment]:
        columns = self._table.columns(self._headings)
        reader = PointReader(_Cells(columns, self._space, {}), self._space)
        for row, line in enumerate(self._table.lines):
            cells = {heading: self._table.texts[heading][row] for heading in self._headings}
            if not any(cells.values()):  # a remark, in a column of the user's own
                continue
            results = {
                name: self._result(columns[heading][row], heading, cells[heading], line)
                for name, heading in self._results.items()
            }
            try:
                point, _ = reader.read(row)
            except LeftOut as cause:
                self._leave_out_or_refuse(cause, line)
                continue
            experiment = Experiment(line, cells, point, results)
            if experiment.is_pending and any(value is not None for value in results.values()):
                awaited = next(self._results[n] for n, value in results.items() if value is None)
                self._warn(f"the row is pending until {awaited} is filled in too", line)
            yield experiment

    def _result(self, value: Any, heading: str, text: str, line: int) -> float | None:
        if value is None or isinstance(value, int | float):
            return value if value is None else float(value)
        if says_failed(value):
            return math.nan
        raise self._error(
            f"{quoted(text)} under {heading} is not a number: "
            'write one, or "failed", or leave the cell empty while it is pending',
            line,
        )

    def _leave_out_or_refuse(self, cause: LeftOut, line: int) -> None:
        """A number beyond the bounds may be what was really used; a strange label is a slip."""
        found = "" if is_blank(cause.cell) else f" ({quoted(str(cause.cell))})"
        problem = f"the row has {cause.reason}{found}"
        if isinstance(cause, Misfit | NotOffered) and not self._leave_out:
            raise self._error(f"{problem}. Correct it, or pass --leave-out", line)
        self._warn(f"{problem}, and is left out", line)

    def _row_of(self, point: Any) -> dict[str, Any]:
        values = point if isinstance(self._space, Named) else {"x": point}
        return {
            heading: _item(values[name], index)
            for heading, (name, index) in self._variables.items()
            if name in values  # or else it belongs to another branch
        }

    def _error(self, cause: str, line: int) -> FormatError:
        return self._table.sheet.file.error(cause, line)

    def _warn(self, cause: str, line: int) -> None:
        self.warnings.append(str(self._error(cause, line)))


def _contents(path: Path) -> bytes:
    return path.read_bytes() if path.exists() else b""


def _variables_of(space: Space) -> Mapping[str, Space]:
    return space.keys if isinstance(space, Named) else {"x": space}


def _item_columns(name: str, space: Space) -> dict[str, tuple[int, ...]]:
    """The index that each stands for; none, unless the variable is an array."""
    if not (space.dtype.shape and (space.is_array or isinstance(space, Choice))):
        return {}
    indices = np.ndindex(space.dtype.shape)
    return {item_column(variable_column(name), index): index for index in indices}


def _item(value: Any, index: tuple[int, ...]) -> Any:
    for place in index:
        value = value[place]
    return value
