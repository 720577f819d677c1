"""Reading what a fitness returned."""

import reprlib
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from heritable.errors import ScoreError

NUMBERS = (Real, Decimal, np.bool_)


def _describe(returned: Any) -> str:
    shape = getattr(returned, "shape", None)
    return f"an array of shape {tuple(shape)}" if shape else reprlib.repr(returned)


def _as_numbers(returned: Any) -> NDArray[Any] | None:
    try:
        values = np.asarray(returned)
    except ValueError:  # rows of different lengths
        return None
    if values.dtype.kind in "biuf":
        return values
    if values.dtype.kind == "O" and all(isinstance(value, NUMBERS) for value in values.flat):
        return values.astype(np.float64)
    return None


def as_score(returned: Any) -> float:
    """A number, or a tuple or array of one."""
    values = _as_numbers(returned)
    if values is None or values.size != 1:
        raise ScoreError(f"the fitness returned {_describe(returned)}; expected one real number")
    return float(values.item())


def as_scores(returned: Any, count: int, source: str = "the fitness returned") -> NDArray[Any]:
    values = _as_numbers(returned)
    if values is None or values.size != count or count not in (*values.shape, 1):
        raise ScoreError(
            f"{source} {_describe(returned)}; expected {count} real numbers, one for each point"
        )
    return values.ravel()
