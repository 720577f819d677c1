"""The cells of a table whose columns are named as by `Evaluations.to_pandas`."""

import contextlib
import re
from collections.abc import Callable, Iterator, Mapping
from functools import cache, partial
from typing import Any

import numpy as np

from heritable.evaluators.outcome import COLUMNS
from heritable.formats.table.columns import plain_name
from heritable.results.evaluations import variable_column
from heritable.spaces import List, Named, OneOf, Space

Shape = tuple[int, ...]
Cells = Callable[[str, Space], Any]  # of one row, by a variable's name and space


class KnownTable:
    """Names match in any letter case. What has not been asked for remains in `others`.

    old_values: for each variable that the table lacks, the value that it had in all rows.
    """

    source = "known"  # as errors call the table

    def __init__(
        self,
        columns: dict[str, list[Any]],
        space: Space,
        old_values: Mapping[str, Any],
        objective_names: tuple[str, ...] = (),
    ) -> None:
        self._objective_names = objective_names
        self._columns = dict(columns)
        self._space = space
        self.old_values = old_values
        self.count = len(next(iter(columns.values()), []))
        variables = {"x", *_names_in(space)}
        self._exact_names = {*COLUMNS, *objective_names, *map(variable_column, variables)}
        self._spellings = {plain_name(n): n for n in columns if n not in self._exact_names}
        self.has_whole_points = not isinstance(space, Named) or self._holds_dicts(space)
        for name, value in old_values.items():
            self._fill(name, value, variables)
        self.others = dict(self._columns)
        self._take = cache(self._take_once)

    def _holds_dicts(self, space: Named) -> bool:
        """Whether the column x holds whole points, and not a variable of that name."""
        first = next(iter(self._columns.get("x", [])), None)
        return isinstance(first, Mapping) and ("x" not in space.keys or "x" in first)

    def _fill(self, name: str, value: Any, variables: set[str]) -> None:
        """Put an old value where the table has none. It may be one item of an array."""
        array = name if name in variables else re.sub(r"\[[\d, ]+]$", "", str(name))
        if array not in variables:
            raise ValueError(f"known gives an old value for {name!r}, which is no variable")
        if name != array:
            self._spread(variable_column(array))
            name = variable_column(array) + name.removeprefix(array).replace(" ", "")
        elif self.find(item_column(name, [0])) or self.find(item_column(name, [0, 0])):
            return  # the table has the array, an item to a column
        column = self.find(variable_column(name)) or variable_column(name)
        cells = self._columns.get(column, [None] * self.count)
        if column not in self._columns or not _may_be_none(self._space, name):
            self._columns[column] = [value if is_blank(cell) else cell for cell in cells]

    def _spread(self, name: str) -> None:
        """Give each item a column, where an array has a single one."""
        if name in self._columns:
            cells = self._columns.pop(name)
            shape = max(map(np.shape, cells), default=())
            for index in np.ndindex(shape):
                items = [
                    np.asarray(cell, object)[index] if np.ndim(cell) else None for cell in cells
                ]
                self._columns[item_column(name, index)] = items

    def find(self, name: str) -> str | None:
        """A column that is named exactly for one thing is never taken for another."""
        if name in self._columns:
            return name
        return self._spellings.get(plain_name(name))

    def _take_once(self, name: str, shape: Shape, is_variable: bool) -> Any:
        """One column, or else one for each item of an array."""
        if found := self.find(name):
            self.others.pop(found, None)
            return self._columns[found]
        if not shape or not self.find(item_column(name, [0] * len(shape))):
            has = ", ".join(self._columns) or "none"
            advice = f". {self.how_to_add(name)}" if is_variable else ""
            raise ValueError(f"{self.source} has no column {name!r}; it has {has}{advice}")
        items = [
            self._take(item_column(name, index), (), is_variable) for index in np.ndindex(shape)
        ]
        for beyond in np.diag(shape).tolist():
            if self.find(item_column(name, beyond)) in self.others:
                extra = item_column(name, beyond)
                raise ValueError(f"{self.source} has {extra}, but {name} has shape {shape}")
        stacked = np.stack([np.fromiter(item, object) for item in items], 1)
        return stacked.reshape(-1, *shape).tolist()

    def numbers(self, name: str, shape: Shape = (), absent: float | None = None) -> Any:
        if absent is not None and not self.find(name):
            return np.full(self.count, absent)
        cells = np.array(self._take(name, shape, False), object)
        cells[np.vectorize(says_failed, [bool])(cells)] = np.nan
        return np.array([as_numbers(name, cell) for cell in cells])

    def how_to_add(self, name: str) -> str:
        return (
            "If the variable is new, give the value that it had: "
            f"known=(earlier, {{{name!r}: value}}), or add a column"
        )

    def scores(self, objectives: int) -> Any:
        """From the columns that are named for the objectives, or else from `fun`."""
        names = self._objective_names
        has_fun = self.find("fun") or self.find("fun[0]")
        if names and (all(map(self.find, names)) or not has_fun):
            return np.column_stack([self.numbers(name) for name in names])
        if shared := [name for name in names if name in self.others]:
            raise ValueError(
                f"{self.source} has fun and {shared[0]}, but not every objective by name"
            )
        return self.numbers("fun", (objectives,) if objectives > 1 else ())

    def cells(self, row: int) -> Cells:
        return partial(self._cell, row)

    def _cell(self, row: int, name: str, space: Space) -> Any:
        shape = space.dtype.shape
        if not shape and space.choices is not None and isinstance(space.choices[0], np.ndarray):
            shape = space.choices[0].shape
        return self._take(variable_column(name), shape, True)[row]

    def point_as_written(self, row: int) -> Any:
        """It is a point of the space only if no cell needs interpreting."""
        space = self._space
        if self.has_whole_points or not isinstance(space, Named):
            return self._cell(row, "x", space)
        point = {}
        for name, own in space.keys.items():
            with contextlib.suppress(ValueError):  # which matters only if the row's branch needs it
                point[name] = self._cell(row, name, own)
        return point


def _names_in(space: Space) -> Iterator[str]:
    """Of the variables at any depth."""
    if isinstance(space, Named):
        yield from space.names
    if isinstance(space, List):
        yield from _names_in(space.item)
    elif isinstance(space, Named | OneOf):
        for part in space.spaces:
            yield from _names_in(part)


def _may_be_none(space: Space, name: str) -> bool:
    """Whether an empty cell is one of the variable's values."""
    own = space.keys.get(name) if isinstance(space, Named) else None
    return own is not None and own.choices is not None and any(map(is_blank, own.choices))


def item_column(name: str, index: Any) -> str:
    return f"{name}[{','.join(map(str, index))}]"


def is_blank(cell: Any) -> bool:
    return cell is None or (isinstance(cell, str | float) and (cell == "" or cell != cell))


def says_failed(cell: Any) -> bool:
    """Such as "failed", or "FAIL: the tube broke"."""
    return isinstance(cell, str) and cell.casefold().startswith("fail")


def as_numbers(name: str, cell: Any) -> Any:
    if isinstance(cell, int | float):
        return float(cell)
    items = np.asarray(cell, object)
    try:
        return np.where(items == "", np.nan, items).astype(float)[()]  # None becomes NaN too
    except (TypeError, ValueError):
        raise ValueError(f"known has {cell!r} under {name}, which is not a number") from None
