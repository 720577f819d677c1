"""Holding what a constraint returned against its limits."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from heritable.constraint_table import Limit, Requirement, Values
from heritable.errors import ScoreError
from heritable.evaluators.scores import as_constraint_rows
from heritable.native import Floats

USUAL_TOLERANCE = 1e-4  # of an equality
# What `tell` is given as `violations`. The table of evaluations has that column already.
TOLD_VIOLATION = Requirement("violation")


def equality(name: str, tolerance: float = USUAL_TOLERANCE) -> Requirement:
    return Requirement(name, -tolerance, tolerance, is_equality=True)


class ByPoint(Sequence[Values]):
    """The values at each point of a batch, which are quicker to handle as `columns`."""

    def __init__(self, columns: Values, count: int) -> None:
        self.columns = columns  # each with a row for every point
        self._count = count

    def __len__(self) -> int:
        return self._count

    def __getitem__(self, place: Any) -> Any:
        if place >= self._count:
            raise IndexError(place)
        # A view would keep the whole batch alive.
        return {
            requirement: rows.item(place) if rows.ndim == 1 else rows[place].copy()
            for requirement, rows in self.columns.items()
        }


def by_point(values: Values, count: int | None) -> Sequence[Values]:
    """Of what `value_of` gave for each requirement."""
    return [values] if count is None else ByPoint(values, count)


def value_of(requirement: Requirement, returned: Any, count: int | None) -> Any:
    """A float or an array for one point, or if there is a `count`, an array with a row for each."""
    if count is None and isinstance(requirement.low, float):
        if isinstance(returned, float):
            return float(returned)
        if _is_float_array(returned):
            return returned.copy()
    try:
        rows = as_constraint_rows(returned, count)
    except ScoreError as error:
        raise ScoreError(f"{error} (its name is {requirement.name!r})") from None
    size = math.prod(rows.shape[1:])
    if isinstance(requirement.low, tuple) and len(requirement.low) != size:
        raise ScoreError(f"a constraint gave {size} numbers for {len(requirement.low)} bounds")
    if count is not None:
        return rows
    return float(rows[0]) if rows.ndim == 1 else rows[0]


def _is_float_array(returned: Any) -> bool:
    return type(returned) is np.ndarray and returned.ndim > 0 and returned.dtype == float


def outside(value: float, low: float, high: float) -> float:
    """NaN passes through."""
    return 0.0 if low <= value <= high else low - value if value < low else value - high


def violation_of(values: Values) -> float:
    """Zero exactly where all of them hold, and NaN if any is."""
    total = 0.0
    for (_, low, high, _, _), value in values.items():
        if isinstance(value, float) and isinstance(low, float) and isinstance(high, float):
            total += outside(value, low, high)
        else:
            total += float(_misses(np.asarray(value).ravel(), low, high).sum())
    return total


def _misses(values: Any, low: Limit, high: Limit) -> Any:
    if high == 0 and low == -math.inf:
        return np.maximum(values, 0.0)
    limited = np.minimum(np.maximum(values, low), high)
    return abs(np.subtract(values, limited, np.zeros(values.shape), where=values != limited))


def violations_of(each: Sequence[Values]) -> Floats:
    if not isinstance(each, ByPoint):
        return np.array(list(map(violation_of, each)), float)
    totals = np.zeros(len(each))
    for (_, low, high, _, _), rows in each.columns.items():
        flat = np.ascontiguousarray(rows).reshape(len(each), -1)  # summed as one point's would be
        totals += _misses(flat, low, high).sum(axis=1)
    return totals
