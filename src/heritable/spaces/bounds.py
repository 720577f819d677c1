"""The `low`, `high` and `size` arguments that numeric spaces share."""

from typing import Any

import numpy as np

from heritable.checks import numbers, whole
from heritable.native import Floats
from heritable.spaces.base import MOST_GENES


def read_bounds(low: Any, high: Any, size: int | None) -> tuple[Floats, Floats, tuple[int, ...]]:
    """One low and one high per variable, and the shape of a point: () for a lone number."""
    lows, highs = numbers("low", low, -1e300, 1e300), numbers("high", high, -1e300, 1e300)
    lengths = {name: len(ends) for name, ends in (("low", lows), ("high", highs)) if ends.ndim}
    if size is not None:
        lengths["size"] = whole("size", size, 1, MOST_GENES)
    shape = tuple(set(lengths.values()))
    if len(shape) > 1:
        counts = ", ".join(f"{name} gives {count}" for name, count in lengths.items())
        raise ValueError(f"the number of variables is unclear: {counts}")
    lows, highs = np.full(shape or 1, lows), np.full(shape or 1, highs)
    if (lows > highs).any():
        i = int(np.argmax(lows > highs))
        place = f" for variable {i}" if shape else ""
        raise ValueError(f"low ({lows[i]:g}) is above high ({highs[i]:g}){place}")
    return lows, highs, shape


def describe_bounds(low: Floats, high: Floats, shape: tuple[int, ...]) -> str:
    def describe(ends: Floats) -> str:
        if (ends == ends[0]).all():
            return f"{ends[0]:.12g}"
        return f"[{', '.join(f'{end:.12g}' for end in ends[:6])}{', ...' * (len(ends) > 6)}]"

    return f"{describe(low)}, {describe(high)}" + (f", size={shape[0]}" if shape else "")
