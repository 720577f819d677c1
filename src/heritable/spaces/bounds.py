"""The `low`, `high` and `size` arguments that spaces share."""

import math
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

from heritable.checks import numbers, whole
from heritable.native import Floats
from heritable.spaces.base import MOST_GENES

Size: TypeAlias = int | Sequence[int]
Shape: TypeAlias = tuple[int, ...]

_MOST_AXES = 16


def read_shape(name: str, size: Any) -> Shape:
    shape = tuple(whole(name, n, 1, MOST_GENES) for n in (size if np.ndim(size) else [size]))
    if not 1 <= len(shape) <= _MOST_AXES:
        raise ValueError(f"{name} must have 1 to {_MOST_AXES} axes, not {len(shape)}")
    if math.prod(shape) > MOST_GENES:
        raise ValueError(f"{name} must make at most {MOST_GENES:,} values, not {shape}")
    return shape


def read_range(name: str, given: Any, limit: int) -> tuple[int, int]:
    """A number, or a pair (least, most), from 0 to `limit`."""
    ends = given if isinstance(given, tuple | list | np.ndarray) else (given, given)
    if len(ends) != 2:
        raise ValueError(f"{name} must be a number or a pair (least, most), not {given!r}")
    least, most = (whole(name, end, 0, limit) for end in ends)
    if least > most:
        raise ValueError(f"{name} must be (least, most) in that order, not {given!r}")
    return least, most


def spread(name: str, given: Any, shape: Shape, infinity: float | None = None) -> Floats:
    """One number per variable, in a flat array. Over several axes, `given` is broadcast.

    All must be finite, or else equal to `infinity`.
    """
    own = np.shape(given)
    flat = np.ravel(given) if len(own) > 1 else given
    are_infinite = infinity is not None and np.asarray(flat) == infinity
    finite = np.where(are_infinite, 0, flat) if np.any(are_infinite) else flat
    values = np.where(are_infinite, infinity or 0, numbers(name, finite, -1e300, 1e300)).reshape(
        own
    )
    fits = all(n in (1, wanted) for n, wanted in zip(own[::-1], shape[::-1], strict=False))
    if own not in ((), shape) and not (fits and len(shape) >= max(len(own), 2)):
        raise ValueError(
            f"the number of variables is unclear: {name} gives {describe_shape(own)}, "
            f"but size gives {describe_shape(shape or (1,))}"
        )
    return np.full(shape, values).ravel()


def read_bounds(
    low: Any, high: Any, size: Size | None, needs_finite: str | None
) -> tuple[Floats, Floats, Shape]:
    """One low and one high per variable, and the shape of a point: () for a lone number.

    `needs_finite` names whatever cannot do with an infinite bound, if anything.
    """
    shape = (
        max(np.shape(low), np.shape(high), key=len) if size is None else read_shape("size", size)
    )
    lows = spread("low", low, shape, -math.inf)
    highs = spread("high", high, shape, math.inf)
    for name, ends in (("low", lows), ("high", highs)):
        if needs_finite and np.isinf(ends).any():
            raise ValueError(
                f"{name} must be finite for {needs_finite}; plain Reals need no bounds"
            )
    if (lows > highs).any():
        i = int(np.argmax(lows > highs))
        place = f" for variable {i}" if shape else ""
        raise ValueError(f"low ({lows[i]:g}) is above high ({highs[i]:g}){place}")
    return lows, highs, shape


def describe(ends: Floats) -> str:
    if (ends == ends[0]).all():
        return f"{ends[0]:.12g}"
    return f"[{', '.join(f'{end:.12g}' for end in ends[:6])}{', ...' * (len(ends) > 6)}]"


def describe_shape(shape: Shape) -> str:
    return str(shape[0] if len(shape) == 1 else shape)


def describe_bounds(low: Floats, high: Floats, shape: Shape) -> str:
    return f"{describe(low)}, {describe(high)}" + f", size={describe_shape(shape)}" * bool(shape)
