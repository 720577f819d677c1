"""Points and scores from a table whose columns are named as by `Evaluations.to_pandas`."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Mapping
from functools import cache, partial
from typing import Any

import numpy as np

from heritable.formats.table.columns import spelt
from heritable.results.evaluations import variable_column
from heritable.spaces import List, Named, OneOf, Space
from heritable.spaces.values import FromTable

Shape = tuple[int, ...]


class KnownTable:
    """Names match in any letter case. What has not been asked for remains in `others`."""

    def __init__(self, columns: dict[str, list[Any]]) -> None:
        self._columns = columns
        self.others = dict(columns)
        self.count = len(next(iter(columns.values()), []))
        self._spellings = {_plain(name): name for name in columns} | {n: n for n in columns}
        self._take = cache(self._take_once)
        self._values_of = cache(_values_by_spelling)
        self._numerals_of = cache(_numerals)

    def _find(self, name: str) -> str | None:
        return self._spellings.get(name, self._spellings.get(_plain(name)))

    def _take_once(self, name: str, shape: Shape) -> Any:
        """One column, or else one for each item of an array."""
        if found := self._find(name):
            self.others.pop(found, None)
            return self._columns[found]
        if not shape:
            has = ", ".join(self._columns) or "none"
            raise ValueError(f"known has no column {name!r}; it has {has}")
        items = [self._take(_item(name, index), ()) for index in np.ndindex(shape)]
        for beyond in np.diag(shape).tolist():
            if self._find(_item(name, beyond)) in self.others:
                raise ValueError(f"known has {_item(name, beyond)}, but {name} has shape {shape}")
        return np.stack([np.fromiter(item, object) for item in items], 1).reshape(-1, *shape)

    def numbers(self, name: str, shape: Shape = (), absent: float | None = None) -> Any:
        if absent is not None and not self._find(name):
            return np.full(self.count, absent)
        return np.array([_numbers(name, cell) for cell in self._take(name, shape)])

    def points(self, space: Space) -> list[Any]:
        first = next(iter(self._columns.get("x", [])), None)  # which may hold whole points
        if isinstance(space, Named) and not (isinstance(first, dict) and space.names[0] in first):
            return [self._dict(space, partial(self._cell, row)) for row in range(self.count)]
        return [self._point("x", space, self._cell(row, "x", space)) for row in range(self.count)]

    def _cell(self, row: int, name: str, space: Space) -> Any:
        shape = space.dtype.shape
        if not shape and space.choices is not None and isinstance(space.choices[0], np.ndarray):
            shape = space.choices[0].shape
        return self._take(variable_column(name), shape)[row]

    def _dict(self, space: Named, cell: Callable[[str, Space], Any]) -> dict[str, Any]:
        """Only the variables of the branches taken are read."""
        point = {}
        for name, part in zip(space.names, space.spaces, strict=True):
            if isinstance(part, OneOf):
                point[name], variables = self._branch(part, cell(name, part.choice), cell)
                point |= variables
            else:
                point[name] = self._point(name, part, cell(name, part))
        return point

    def _branch(self, space: OneOf, name: Any, cell: Callable[[str, Space], Any]) -> Any:
        name = self._label(space.choice, name)
        for (place, _), branch in zip(space.ranges, space.spaces[1:], strict=True):
            if isinstance(branch, Named) and space.names[place] == name:
                return name, self._dict(branch, cell)
        return name, {}

    def _point(self, name: str, space: Space, cell: Any) -> Any:
        """A cell holds what the fitness received, or else what a CSV file keeps of that."""
        if isinstance(space, Named) and isinstance(cell, Mapping):
            return self._dict(space, lambda key, _: cell.get(key))
        if isinstance(space, List) and isinstance(cell, list | tuple | np.ndarray):
            return [self._point(name, space.item, item) for item in cell]
        if isinstance(space, OneOf) and isinstance(cell, list | tuple) and len(cell) == 2:
            return self._branch(space, cell[0], lambda key, _: dict(cell[1]).get(key))
        if isinstance(space, Named | List | OneOf):
            raise ValueError(f"known has {cell!r} under {name}, which is no point of {space!r}")
        if not space.is_numeric:
            if isinstance(space, FromTable):
                return self._labels(space, cell, len(space.dtype.shape))
            return space.from_cell(cell)
        if np.count_nonzero(np.isnan(numbers := _numbers(name, cell))):
            raise ValueError(f"known has a row with no value under {name}")
        return numbers

    def _labels(self, space: Space, cell: Any, depth: int) -> Any:
        if depth and isinstance(cell, list | tuple | np.ndarray):
            return [self._labels(space, item, depth - 1) for item in cell]
        return self._label(space, cell)

    def _label(self, space: Space, cell: Any) -> Any:
        if not isinstance(cell, str | float | int | list | dict | np.ndarray | None):
            return cell
        values = self._values_of(space)
        if (spelling := _spelling(cell)) in values:
            return values[spelling]
        if isinstance(cell, int | float):
            alike = [text for text in self._numerals_of(space) if float(text) == cell]
            if len(alike) > 1:
                raise ValueError(f"known has {cell} for a label, which may be any of {alike}")
            cell = alike[0] if alike else cell
        return values.get(_spelling(cell), values.get(_spelling(str(cell)), cell))


def _values_by_spelling(space: Any) -> dict[str, Any]:
    """Values that a file would spell alike cannot be told apart, and are left out."""
    values = [(_spelling(value), value) for value in space.table.array]
    counts = Counter(spelling for spelling, _ in values)
    return {spelling: value for spelling, value in values if counts[spelling] == 1}


def _numerals(space: Any) -> list[str]:
    """The labels that are text, but that a file without quotes gives back as numbers."""
    texts = (str(value) for value in space.table.array if isinstance(value, str))
    return [text for text in texts if re.fullmatch(r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?", text)]


def _spelling(value: Any) -> str:
    return unicodedata.normalize("NFC", repr(spelt(value)))


def _item(name: str, index: Any) -> str:
    return f"{name}[{','.join(map(str, index))}]"


def _plain(name: str) -> str:
    """`x[0]`, `X0` and `x_0` are one name."""
    return re.sub(r"[\[\]_ ]", "", name).casefold()


def is_blank(cell: Any) -> bool:
    return cell is None or (isinstance(cell, str | float) and (cell == "" or cell != cell))


def _numbers(name: str, cell: Any) -> Any:
    if isinstance(cell, int | float):
        return float(cell)
    items = np.asarray(cell, object)
    try:
        return np.where(items == "", np.nan, items).astype(float)[()]  # None becomes NaN too
    except (TypeError, ValueError):
        raise ValueError(f"known has {cell!r} under {name}, which is not a number") from None
