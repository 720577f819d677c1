"""How the constraints stand at a run's answer."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from heritable.constraint_table import Requirement, Values, are_equalities
from heritable.evaluators.requirements import TOLD_VIOLATION
from heritable.results.records import Note

_BINDING_SHARE = 1e-3  # of a constraint's scale
_ITEM = re.compile(r"(.+)\[(\d+(?:,\d+)*)]", re.DOTALL)


@dataclass(frozen=True, eq=False)
class Standing:
    """One constraint. Each array has a row for each point of the answer, and flat items."""

    requirement: Requirement
    points: list[Any]  # its value at each
    early: list[Any]  # its first values in the run

    @cached_property
    def values(self) -> NDArray[np.float64]:
        """NaN fills the rows of points that have fewer items than others."""
        values = np.full((len(self.points), max(map(np.size, self.points))), np.nan)
        for row, point in zip(values, self.points, strict=True):
            row[: np.size(point)] = np.ravel(point)
        return values

    @property
    def shape(self) -> tuple[int, ...]:
        return np.shape(max(self.points, key=np.size))

    @cached_property
    def margins(self) -> NDArray[np.float64]:
        """How far each value lies within its nearer limit: negative where it is broken."""
        low, high = self.requirement.low, self.requirement.high
        with np.errstate(invalid="ignore"):
            return np.fmin(self.values - low, high - self.values)

    @property
    def are_broken(self) -> NDArray[np.bool_]:
        return self.margins < 0

    @cached_property
    def are_active(self) -> NDArray[np.bool_]:
        equalities = are_equalities(self.requirement, self.values.shape[1])
        return equalities | (self.margins <= _BINDING_SHARE * self._scales())

    def _scales(self) -> Any:
        """How far the run's first values lay from the answer's: the upper quartile, by item."""
        size = self.values.shape[1]
        early = [np.ravel(value) for value in self.early if np.size(value) == size]
        if not early:  # its length varies, so the items share one scale
            items = np.concatenate([np.ravel(value) for value in (*self.early, *self.points)])
            return np.median(abs(items[np.isfinite(items)])) if np.isfinite(items).any() else 0.0
        with np.errstate(invalid="ignore"):
            distances = np.nan_to_num(abs(np.array(early) - self.values[0]), posinf=0.0)
        return np.sort(distances, axis=0)[3 * len(early) // 4]


def by_name(requirements: list[Requirement]) -> dict[str, Requirement]:
    """Those that are columns of the evaluations."""
    return {one.name: one for one in requirements if one != TOLD_VIOLATION}


def note_of(values: Values) -> Note:
    note = {}
    for requirement, value in values.items():
        note[requirement.name] = value
    note.pop(TOLD_VIOLATION.name, None)
    return note


def split(note: Note, requirements: Mapping[str, Requirement]) -> tuple[Values, Note]:
    """The constraints and the outputs."""
    values: Values = {}
    outputs = {}
    for name, cell in note.items():
        if name in requirements and isinstance(cell, float | Real):
            values[requirements[name]] = float(cell)
        elif name in requirements and isinstance(cell, np.ndarray) and cell.dtype == float:
            values[requirements[name]] = cell
        else:
            outputs[name] = cell
    return values, outputs


def typical(notes: list[Note]) -> Note:
    """Each constraint's median over the evaluations of one point."""
    medians = {}
    for name, last in notes[-1].items():
        values = [own[name] for own in notes if name in own]
        median = np.median([one for one in values if np.shape(one) == np.shape(last)], axis=0)
        medians[name] = median if np.ndim(last) else float(median)
    return medians


def with_whole_arrays(notes: list[Note], requirements: Mapping[str, Requirement]) -> list[Note]:
    """Rows from a file have a cell for each item, `b[0]` and `b[1]`, which become the array `b`."""
    if not requirements:
        return notes
    others = set().union(*(note.keys() for note in notes)) - requirements.keys()
    items: dict[str, dict[str, tuple[int, ...]]] = {}
    for column in others:
        if (match := _ITEM.fullmatch(column)) and match[1] in requirements:
            items.setdefault(match[1], {})[column] = tuple(map(int, match[2].split(",")))
    for name, indices in items.items():
        notes = [_with_whole_array(note, name, indices) for note in notes]
    return notes


def _with_whole_array(note: Note, name: str, indices: dict[str, tuple[int, ...]]) -> Note:
    own = {indices[column]: cell for column, cell in note.items() if column in indices}
    are_numbers = all(isinstance(cell, float | Real) for cell in own.values())
    if not are_numbers or len(set(map(len, own))) != 1:
        return note
    array = np.full(np.max(list(own), axis=0) + 1, np.nan)
    for index, cell in own.items():
        array[index] = cell
    return {name: array} | {column: cell for column, cell in note.items() if column not in indices}
