"""Holding what a constraint returned against its limits."""

import math
from typing import Any

import numpy as np

from heritable.constraint_table import Requirement, Values
from heritable.errors import ScoreError
from heritable.evaluators.scores import as_constraint_rows
from heritable.native import Floats

USUAL_TOLERANCE = 1e-4  # of an equality
# What `tell` is given as `violations`. The table of evaluations has that column already.
TOLD_VIOLATION = Requirement("violation")


def equality(name: str, tolerance: float = USUAL_TOLERANCE) -> Requirement:
    return Requirement(name, -tolerance, tolerance, is_equality=True)


def values_of(requirement: Requirement, returned: Any, count: int | None) -> list[Any]:
    """A float or an array for each of `count` points, or for one point if that is None."""
    if count is None and isinstance(returned, float) and isinstance(requirement.low, float):
        return [float(returned)]
    if count is None and _is_float_array(returned) and isinstance(requirement.low, float):
        return [returned.copy()]
    try:
        rows = as_constraint_rows(returned, count)
    except ScoreError as error:
        raise ScoreError(f"{error} (its name is {requirement.name!r})") from None
    size = math.prod(rows.shape[1:])
    if isinstance(requirement.low, tuple) and len(requirement.low) != size:
        raise ScoreError(f"a constraint gave {size} numbers for {len(requirement.low)} bounds")
    return rows.tolist() if rows.ndim == 1 else list(rows)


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
        elif high == 0 and low == -math.inf:
            total += float(np.maximum(value, 0.0).sum())
        else:
            flat = np.ravel(value)
            limited = np.minimum(np.maximum(flat, low), high)
            is_outside = flat != limited
            total += float(abs(flat[is_outside] - limited[is_outside]).sum())
    return total


def violations_of(each: list[Values]) -> Floats:
    return np.array([violation_of(values) for values in each], float)
