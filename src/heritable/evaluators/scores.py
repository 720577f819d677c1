"""Reading what a fitness returned."""

import reprlib
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from heritable.errors import ScoreError
from heritable.evaluators.tensors import on_host

NUMBERS = (Real, Decimal, np.bool_)
HOW_MANY = "directions sets the number of objectives, as in directions=['min', 'min', 'max']"
HOW_TO_NAME = "to return a dict, name the objectives in a dict of directions, as in {'mass': 'min'}"
_TRUTHS = {bool, np.bool_}


def describe(returned: Any) -> str:
    shape = getattr(returned, "shape", None)
    return f"an array of shape {tuple(shape)}" if shape else reprlib.repr(returned)


def _as_array(returned: Any) -> NDArray[Any]:
    if hasattr(returned, "filled"):  # a masked score is undefined, whatever lies under the mask
        return returned.astype(float).filled(np.nan)
    try:
        values = np.asarray(returned)
    except (TypeError, RuntimeError):  # how other libraries refuse
        return np.asarray(on_host(returned))
    return np.asarray(on_host(returned)) if values.dtype.kind == "V" else values


def as_numbers(returned: Any) -> NDArray[Any] | None:
    try:
        values = _as_array(returned)
    except ValueError:  # rows of different lengths
        return None
    if values.dtype.kind in "biuf":
        return values
    if values.dtype.kind == "O" and all(issubclass(t, NUMBERS) for t in {*map(type, values.flat)}):
        return values.astype(np.float64)
    return None


def as_score_rows(
    returned: Any, count: int | None, width: int, source: str = "the fitness returned"
) -> NDArray[Any]:
    """A row of `width` numbers for each of `count` points, or for one point if that is None.

    Needless wrapping, such as a tuple of one number, is accepted. A lone NaN or infinity in place
    of a row marks a point that has no score.
    """
    values = as_numbers(returned)
    shape = (count or 1, width)
    if values is not None and values.size == shape[0] * width:
        if count and isinstance(returned, tuple) and len(returned) == width > 1:
            values = values.T  # `return f1, f2` gives a column each
        is_flat = values.size == 1 or values.size in values.shape
        if values.shape == shape or (is_flat and 1 in shape):
            return values.reshape(shape)
    if width > 1:
        if values is not None and values.size == shape[0] and not np.isfinite(values).any():
            return np.full(shape, np.nan)
        if values is None and isinstance(returned, list) and len(returned) == count:
            return np.vstack([as_score_rows(row, None, width, source) for row in returned])
    text = f"{source} {describe(returned)}; expected {_wanted(count, width)}"
    if width > 1 and values is not None and values.shape == (width, count):
        text += ", so join the objectives with np.column_stack, or give them as a tuple"
    elif isinstance(returned, dict):
        text += f"; {HOW_TO_NAME}"
    elif width > 1:
        text += f"; {HOW_MANY}"
    raise ScoreError(text)


def as_constraint_rows(returned: Any, count: int | None) -> NDArray[np.float64]:
    """A number or an array for each of `count` points, or for one point if that is None."""
    values = as_numbers(returned)
    items = returned if isinstance(returned, list | tuple) else ()
    if (values is not None and values.dtype.kind == "b") or _TRUTHS & set(map(type, items)):
        raise ScoreError(
            "a constraint returned True or False; return a number that is <= 0 where it holds"
        )
    if isinstance(returned, dict):
        raise ScoreError(
            "a constraint returned a dict; to name constraints, give a dict of functions, "
            "or return a dict of values from the fitness in Outcome(score, constraints=...)"
        )
    if values is None or (count is not None and values.shape[:1] != (count,)):
        wanted = f"a number or row for each of {count} points, as vectorized=True"
        wanted = "one or more numbers" if count is None else wanted
        raise ScoreError(f"a constraint returned {describe(returned)}; expected {wanted}")
    return np.array(values[None] if count is None else values, float)


def _wanted(count: int | None, width: int) -> str:
    if count is None:
        return "one real number" if width == 1 else f"{width} real numbers"
    if width == 1:
        return f"{count} real numbers, one for each point"
    return f"a row of {width} real numbers for each of {count} points"
