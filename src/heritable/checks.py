"""Validation of settings. Every error names the setting."""

import difflib
import math
from collections.abc import Collection
from numbers import Integral, Real
from typing import Any, TypeVar, cast

import numpy as np

T = TypeVar("T")

# What other libraries call our keywords.
_OTHER_NAMES = {
    **dict.fromkeys(["maxiter", "max_iter", "generations", "ngen"], "max_generations"),
    **dict.fromkeys(["maxfun", "maxfev", "budget"], "max_evals"),
    **dict.fromkeys(["x0", "init"], "initial"),
    **dict.fromkeys(["rng", "random_state"], "seed"),
    **dict.fromkeys(["n_jobs", "processes"], "workers"),
    **dict.fromkeys(["disp", "verbose"], "progress"),
}


def whole(name: str, value: Any, least: int = 0, most: float = math.inf) -> int:
    """An integer within limits; `1e6` counts as one."""
    if isinstance(value, bool) or not isinstance(value, Real):
        raise TypeError(f"{name} must be a whole number, not {value!r}")
    if not isinstance(value, Integral) and not float(value).is_integer():
        raise ValueError(f"{name} must be a whole number, not {value!r}")
    count = int(cast(float, value))
    if not least <= count <= most:
        limit = f"at least {least:,}" if count < least else f"at most {most:,}"
        raise ValueError(f"{name} must be {limit}, not {count:,}")
    return count


def numbers(name: str, value: Any, low: float = -math.inf, high: float = math.inf) -> Any:
    """A finite number, or a flat sequence of them, within limits; as a float64 array."""
    array = np.asarray(value)
    if array.dtype.kind not in "iuf" or array.ndim > 1 or array.size == 0:
        raise TypeError(f"{name} must be a number or a sequence of numbers, not {value!r}")
    array = array.astype(np.float64)
    outside = array[~(np.isfinite(array) & (array >= low) & (array <= high))]
    if outside.size:
        wanted = "finite" if low == -math.inf else f"at least {low:g}, and finite"
        wanted = f"between {low:g} and {high:g}" if high < math.inf else wanted
        raise ValueError(f"{name} must be {wanted}, not {outside[0]:g}")
    return array


def number(name: str, value: Any, low: float = -math.inf, high: float = math.inf) -> float:
    if np.ndim(value) or np.asarray(value).dtype.kind not in "iuf":
        raise TypeError(f"{name} must be a number, not {value!r}")
    return float(numbers(name, value, low, high))


def one_of(name: str, value: T, choices: Collection[T]) -> T:
    if value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}")
    return value


def instance(name: str, value: Any, kind: Any, example: str) -> Any:
    if not isinstance(value, kind):
        raise TypeError(f"{name} must be {example}, not {value!r}")
    return value


def known_keywords(given: Collection[str], known: Collection[str]) -> None:
    for name in given:
        if name not in known:
            close = [ours for ours in known if ours == _OTHER_NAMES.get(name)]
            close = close or difflib.get_close_matches(name, list(known), 1, cutoff=0.7)
            hint = f"did you mean {close[0]!r}?" if close else f"there are {', '.join(known)}"
            raise TypeError(f"unknown keyword {name!r}; {hint}")
