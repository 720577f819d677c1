"""How well each row of a front balances the objectives, whatever their units."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from heritable.checks import numbers
from heritable.native import FloatRows, Floats, Ints

_FEWEST_WITH_OUTLIERS = 10  # rows
_FENCE = 2.0  # how far beyond the middle 80% a value is an outlier, in units of their range
_AUGMENTATION = 1e-3  # the weight of the sum, which decides between rows with one worst share


@dataclass(frozen=True, eq=False)
class Compromise:
    """One row of a front: `front.x[index]` and `front.fun[index]`."""

    x: Any
    fun: Floats
    index: int


def usual_range(values: Floats) -> tuple[float, float]:
    """The least and greatest, leaving out the few that lie far from all others.

    A point stays on a front for the slightest gain in one objective, however bad it is in another.
    """
    values = values[np.isfinite(values)]
    if not len(values):
        return 0.0, 0.0
    if len(values) >= _FEWEST_WITH_OUTLIERS:
        low = np.quantile(values, 0.1, method="higher")
        high = np.quantile(values, 0.9, method="lower")
        if reach := _FENCE * (high - low):
            values = values[(low - reach <= values) & (values <= high + reach)]
    return float(values.min()), float(values.max())


def shortfalls(costs: FloatRows) -> FloatRows:
    """Each cost as a share of its usual range: 0 for the best, 1 for the worst."""
    lows, highs = np.transpose([usual_range(column) for column in costs.T])
    shares: FloatRows = (costs - lows) / np.where(lows < highs, highs - lows, 1.0)
    return shares.clip(0)


def most_balanced_first(costs: FloatRows, weights: Floats) -> Ints:
    """By the augmented Chebyshev distance from the ideal point (Steuer and Choo, 1983).

    Unlike a weighted sum, it also reaches the middle of a front that bulges away from that point.
    """
    weighted = shortfalls(costs) * weights / weights.max()
    distances = weighted.max(axis=1) + _AUGMENTATION * weighted.sum(axis=1)
    return np.argsort(distances, kind="stable")


def read_weights(given: Any, names: tuple[str, ...], count: int) -> Floats:
    """A number for each of `count` objectives. Those that a dict leaves out get 1."""
    if given is None:
        return np.ones(count)
    if isinstance(given, Mapping):
        if unknown := [name for name in given if name not in names]:
            known = f"they are {list(names)}" if names else "they have no names, so give a list"
            raise ValueError(f"weights has {unknown[0]!r}, which is no objective; {known}")
        given = [given.get(name, 1) for name in names]
    weights = np.atleast_1d(numbers("weights", given, 0))
    if weights.shape != (count,):
        raise ValueError(f"weights has {weights.size} values for {count} objectives")
    if not weights.any():
        raise ValueError("weights must not all be 0")
    return weights
