"""Reading what a fitness returned."""

import reprlib
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np

from heritable.errors import ScoreError
from heritable.native import Floats

NUMBERS = (Real, Decimal, np.bool_)


def _describe(returned: Any) -> str:
    shape = getattr(returned, "shape", None)
    return f"an array of shape {tuple(shape)}" if shape else reprlib.repr(returned)


def _as_numbers(returned: Any) -> Floats | None:
    try:
        values = np.asarray(returned)
    except ValueError:  # rows of different lengths
        return None
    kind = values.dtype.kind
    if kind in "biuf" or (kind == "O" and all(isinstance(v, NUMBERS) for v in values.flat)):
        return values.astype(np.float64, copy=False)
    return None


def as_score(returned: Any) -> float:
    """A number, or a tuple or array of one."""
    values = _as_numbers(returned)
    if values is None or values.size != 1:
        raise ScoreError(f"the fitness returned {_describe(returned)}; expected one real number")
    return values.item()


def as_scores(returned: Any, count: int, source: str = "the fitness returned") -> Floats:
    values = _as_numbers(returned)
    if values is None or values.size != count or max(values.shape, default=1) != count:
        raise ScoreError(
            f"{source} {_describe(returned)}; expected {count} real numbers, one for each point"
        )
    return values.ravel()
