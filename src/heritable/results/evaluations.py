"""The table of evaluations, as users see it."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from itertools import chain
from numbers import Real
from typing import Any

import numpy as np

from heritable.checks import number, whole
from heritable.constraint_table import Requirement
from heritable.evaluators.outcome import COLUMNS
from heritable.extras import import_extra
from heritable.native import Ints, WordRows, Words
from heritable.results.records import DROPPED, Note, Records, standing_rows
from heritable.spaces.base import Space, keys_of
from heritable.spaces.distance import Distance

_MOST_GAPS = 2**24  # items that are filled with NaN in the column of an array of constraints


def variable_column(name: str) -> str:
    """A variable may be named like another column."""
    return f"x.{name}" if name in COLUMNS[1:] else name


class Evaluations:
    """Columns by name, with a row per evaluation. `len` counts the rows.

    "x", "fun", "violation": the point, what the fitness returned, and how far it was from feasible.
    "error": the text of the exception, or None.
    "seconds": how long the call took; NaN if heritable did not make it.
    "changes": how often the fitness had changed by then, if it ever did.
    Each constraint, and each output of an `Outcome`, is one more. An objective that has a name
    can be read by it, and in a DataFrame or a file it takes the place of "fun".

    partial: whether some evaluations were left out, for size or as they were not asked for.
    """

    def __init__(
        self,
        space: Space,
        records: Records,
        notes: list[Note],
        partial: bool,
        requirements: Mapping[str, Requirement],
        objective_names: tuple[str, ...] = (),
    ) -> None:
        self.objective_names = objective_names
        self.requirements = requirements  # by the names of their columns
        self.space = space
        self.partial = partial
        self.records = records
        self.notes = notes
        self._columns: dict[str, Any] = {}  # those that have been read

    @cached_property
    def genomes(self) -> WordRows:
        return np.ascontiguousarray(self.records["genome"])

    @cached_property
    def _names(self) -> dict[str, None]:
        has_changed = self.records["changes"].any()
        fixed = [name for name in COLUMNS if name != "changes" or has_changed]
        return {name: None for name in dict.fromkeys(chain(fixed, *self.notes)) if name != DROPPED}

    def _make_column(self, name: str) -> Any:
        records = self.records
        if name == "x":
            return self.space.points_of(self.genomes)
        if name == "fun":
            objectives = records["objectives"]
            return (objectives if len(records.signs) > 1 else objectives[:, 0]).copy()
        if name in self.objective_names:
            return records["objectives"][:, self.objective_names.index(name)].copy()
        if name in ("violation", "seconds"):
            return records[name].copy()
        if name == "changes":
            return records[name].astype(np.int64)
        cells = [note.get(name) for note in self.notes] or [None] * len(self)
        return _column(_with_gaps_filled(cells) if name in self.requirements else cells)

    def __getitem__(self, name: str) -> Any:
        """A column is made when it is first read, as points and outputs can take much memory."""
        if name not in self._columns:
            if name not in self._names and name not in self.objective_names:
                raise KeyError(name)
            self._columns[name] = self._make_column(name)
        return self._columns[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def keys(self) -> list[str]:
        return list(self._names)

    def __len__(self) -> int:
        return len(self.records)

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
                flat |= _spread(name, _point_column(cells))
        else:
            flat |= _spread("x", points if self.space.is_numeric else _point_column(points))
        flat |= self.score_columns()
        for name in list(self)[2:]:
            flat |= _spread(f"output.{name}" if name in flat else name, self[name])
        return flat

    def score_columns(self) -> dict[str, Any]:
        """A column for each objective: by its name, or as `fun` or `fun[0]`, `fun[1]`, ..."""
        return {name: self[name] for name in self.objective_names} or _spread("fun", self["fun"])

    def take(self, places: Ints) -> "Evaluations":
        notes = [self.notes[place] for place in places] if self.notes else []
        return self._with_rows(self.records.take(places), notes)

    def _with_rows(self, records: Records, notes: list[Note]) -> "Evaluations":
        names = self.objective_names
        return Evaluations(self.space, records, notes, self.partial, self.requirements, names)

    def followed_by(self, other: "Evaluations") -> "Evaluations":
        """These rows, and then those of `other` that are at other points."""
        are_new = ~np.isin(keys_of(self.space, other.genomes), keys_of(self.space, self.genomes))
        other = other.take(np.flatnonzero(are_new))
        records = replace(self.records, rows=np.vstack([self.records.rows, other.records.rows]))
        notes = [note for table in (self, other) for note in table.notes or [{}] * len(table)]
        return self._with_rows(records, notes)

    def distinct(self) -> "Evaluations":
        """A row for each point since the fitness last changed, best first."""
        return self.take(standing_rows(self.records, keys_of(self.space, self.genomes)))

    def top(self, count: int, apart: float, first: Words | None = None) -> "Evaluations":
        """`first` is a genome that leads whatever its scores."""
        table = self.distinct()
        if first is not None:
            table = table.take(np.argsort((table.genomes != first).any(axis=1), kind="stable"))
        return table.head(count, apart)

    def head(self, count: int, apart: float) -> "Evaluations":
        """The first usable rows that lie so far apart."""
        count = whole("count", count, 1)
        apart = number("apart", apart, 0, 1)
        chosen: list[int] = []
        distance = Distance(self.space)

        def is_apart(one: int, other: int) -> bool:
            return distance.of(self.genomes[one], self.genomes[other]) >= apart

        for place in np.flatnonzero(self.records.are_usable).tolist():
            if not apart or all(is_apart(place, other) for other in chosen):
                chosen.append(place)
                if len(chosen) == count:
                    break
        return self.take(np.array(chosen, np.int64))


def _column(cells: list[Any]) -> Any:
    """An array of numbers, with NaN for gaps, if the cells allow; or else of objects."""
    given = [cell for cell in cells if cell is not None]
    if given and all(issubclass(kind, Real | np.bool_) for kind in set(map(type, given))):
        return np.array([np.nan if cell is None else cell for cell in cells])
    shapes = {cell.shape if isinstance(cell, np.ndarray) else None for cell in cells}
    if len(shapes) == 1 and None not in shapes:
        return np.array(cells)
    return np.fromiter(cells, object, len(cells))


def _with_gaps_filled(cells: list[Any]) -> list[Any]:
    """A call that failed or gave up has no array, or one number in its place."""
    shapes = {cell.shape for cell in cells if isinstance(cell, np.ndarray)}
    if len(shapes) != 1:
        return cells
    (shape,) = shapes
    are_gaps = [cell is None or isinstance(cell, float) for cell in cells]
    if sum(are_gaps) * np.prod(shape) > _MOST_GAPS:
        return cells
    return [
        np.full(shape, cell, float) if is_gap else cell  # None becomes NaN
        for cell, is_gap in zip(cells, are_gaps, strict=True)
    ]


def _point_column(cells: Any) -> Any:
    """Arrays within a cell become lists, as pandas would save an array with only eight digits."""
    column = _column(cells)
    if column.dtype != object:
        return column
    return np.fromiter(map(_without_arrays, column.flat), object).reshape(column.shape)


def _without_arrays(cell: Any) -> Any:
    if isinstance(cell, np.ndarray):
        return _without_arrays(cell.tolist())
    if type(cell) is dict:
        return {key: _without_arrays(item) for key, item in cell.items()}
    if type(cell) in (list, tuple):
        return type(cell)(map(_without_arrays, cell))
    return cell


def _spread(name: str, column: Any) -> dict[str, Any]:
    if column.ndim == 1:
        return {name: column}
    indices = np.ndindex(column.shape[1:])
    return {f"{name}[{','.join(map(str, i))}]": column[(slice(None), *i)] for i in indices}
