"""The table of evaluations, as users see it."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from itertools import chain
from numbers import Real
from typing import Any

import numpy as np

from heritable.checks import number, whole
from heritable.evaluators.outcome import COLUMNS
from heritable.extras import import_extra
from heritable.native import Floats, Ints, WordRows
from heritable.results.records import CHANGES, NUMBER, SECONDS, VIOLATION, Note, ranking
from heritable.spaces.base import Space, keys_of
from heritable.spaces.distance import Distance


def points_of(space: Space, genomes: WordRows) -> Any:
    """An array with a row each, or a list for dicts and choices."""
    flats = space.decode(genomes)
    return flats if space.is_numeric else [space.present(flat) for flat in flats]


def variable_column(name: str) -> str:
    """A variable may be named like another column."""
    return f"x.{name}" if name in COLUMNS[1:] else name


class Evaluations:
    """Columns by name, with a row per evaluation. `len` counts the rows.

    "x", "fun", "violation": the point, what the fitness returned, and how far it was from feasible.
    "error": the text of the exception, or None.
    "seconds": how long the call took; NaN if heritable did not make it.
    "changes": how often the fitness had changed by then, if it ever did.
    Each output of an `Outcome` is one more.

    partial: whether some evaluations were left out, for size or as they were not asked for.
    """

    def __init__(
        self, space: Space, signs: Floats, rows: WordRows, notes: list[Note], partial: bool
    ) -> None:
        self.space = space
        self.partial = partial
        self._signs = signs
        self._rows = rows
        self._notes = notes
        self.genomes = np.ascontiguousarray(rows[:, : space.width])
        self._floats = rows[:, space.width :].view(np.float64)

    @cached_property
    def _columns(self) -> dict[str, Any]:
        floats = self._floats
        objectives = len(self._signs)
        columns = {
            "x": points_of(self.space, self.genomes),
            "fun": floats[:, slice(objectives) if objectives > 1 else 0].copy(),
            "violation": floats[:, VIOLATION].copy(),
            "error": np.full(len(self), None),
            "seconds": floats[:, SECONDS].copy(),
        }
        if floats[:, CHANGES].any():
            columns["changes"] = floats[:, CHANGES].astype(np.int64)
        for name in dict.fromkeys(name for note in self._notes for name in note):
            columns[name] = _column([note.get(name) for note in self._notes])
        return columns

    def __getitem__(self, name: str) -> Any:
        return self._columns[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._columns)

    def keys(self) -> list[str]:
        return list(self._columns)

    def __len__(self) -> int:
        return len(self._rows)

    def __repr__(self) -> str:
        from heritable.plots.table import evaluations_text

        return evaluations_text(self)

    def to_pandas(self) -> Any:
        """A DataFrame with a column for each variable, such as `x[0]`, `mass` or `sizes[2]`."""
        return import_extra("pandas", "to_pandas").DataFrame(self.flat_columns())

    def named_variables(self, idle: Any = None) -> dict[str, list[Any]] | None:
        """Each variable's values, with `idle` where a point lacks it; None unless x is a dict."""
        points = self["x"]
        if not (len(self) and isinstance(points[0], Mapping)) or self.space.parts[0].name is None:
            return None
        names = dict.fromkeys(chain.from_iterable(points))
        return {variable_column(name): [p.get(name, idle) for p in points] for name in names}

    def flat_columns(self) -> dict[str, Any]:
        """The columns of `to_pandas`, each a sequence of single values."""
        points = self["x"]
        flat: dict[str, Any] = {}
        if (variables := self.named_variables()) is not None:
            for name, cells in variables.items():
                flat |= _spread(name, _column(cells))
        else:
            flat |= _spread("x", points if self.space.is_numeric else _column(points))
        for name in list(self)[1:]:
            flat |= _spread(f"output.{name}" if name in flat else name, self[name])
        return flat

    def take(self, places: Ints) -> "Evaluations":
        notes = [self._notes[place] for place in places] if self._notes else []
        return Evaluations(self.space, self._signs, self._rows[places], notes, self.partial)

    def in_order_of_calls(self) -> "Evaluations":
        return self.take(np.argsort(self._floats[:, NUMBER], kind="stable"))

    def distinct(self) -> "Evaluations":
        """A row for each point since the fitness last changed, best first.

        Of a point's several scores the middle one stands, so that one lucky call does not count.
        """
        order = ranking(self._floats, self._signs)[0]
        changes = self._floats[order, CHANGES]
        order = order[changes == changes[:1]] if len(order) else order
        keys, usable = keys_of(self.space, self.genomes)[order], self.are_usable()[order]
        grouped = np.argsort(keys, kind="stable")
        _, starts = np.unique(keys[grouped], return_index=True)
        counts = np.add.reduceat(usable[grouped], starts, dtype=int) if len(order) else starts
        return self.take(order[np.sort(grouped[starts + counts // 2])])

    def are_usable(self) -> Any:
        return ranking(self._floats, self._signs)[1] < np.inf

    def top(self, count: int, apart: float) -> "Evaluations":
        count = whole("count", count, 1)
        apart = number("apart", apart, 0, 1)
        table = self.distinct()
        chosen: list[int] = []
        distance = Distance(self.space).between

        def is_apart(one: int, other: int) -> bool:
            return distance(table.genomes[one], table.genomes[other]) >= apart

        for place in np.flatnonzero(table.are_usable()).tolist():
            if not apart or all(is_apart(place, other) for other in chosen):
                chosen.append(place)
                if len(chosen) == count:
                    break
        return table.take(np.array(chosen, np.int64))


def _column(cells: list[Any]) -> Any:
    """An array of numbers, with NaN for gaps, if the cells allow; or else of objects."""
    given = [cell for cell in cells if cell is not None]
    if given and all(issubclass(kind, Real | np.bool_) for kind in set(map(type, given))):
        return np.array([np.nan if cell is None else cell for cell in cells])
    shapes = {cell.shape if isinstance(cell, np.ndarray) else None for cell in cells}
    if len(shapes) == 1 and None not in shapes:
        return np.array(cells)
    return np.fromiter(cells, object, len(cells))


def _spread(name: str, column: Any) -> dict[str, Any]:
    if column.ndim == 1:
        return {name: column}
    indices = np.ndindex(column.shape[1:])
    return {f"{name}[{','.join(map(str, i))}]": column[(slice(None), *i)] for i in indices}
