"""Means, medians and shares over runs, each with a 95% confidence interval.

Samples have one run per row. With further columns, such as generations, an estimate holds arrays.
"""

import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import special  # `stats` takes a second to import

Z = 1.959964  # standard deviations that hold 95% of a normal distribution
_FEWEST_FOR_A_MEAN = 5  # fewer runs agree by chance too often, which would give no width


@dataclass(frozen=True, eq=False)
class Estimate:
    """A value and its interval, which is unbounded if the runs are too few to give one."""

    value: Any
    low: Any
    high: Any

    @classmethod
    def around(cls, value: Any, margin: Any = 0.0) -> Self:
        return cls(value, value - margin, value + margin)

    def __getitem__(self, index: Any) -> "Estimate":
        return Estimate(self.value[index], self.low[index], self.high[index])

    def __sub__(self, other: "Estimate") -> "Estimate":
        """The difference of independent estimates; their margins add in quadrature."""
        value = self.value - other.value
        below = np.hypot(self.value - self.low, other.high - other.value)
        above = np.hypot(self.high - self.value, other.value - other.low)
        return Estimate(value, value - below, value + above)

    def __format__(self, spec: str) -> str:
        value, low, high = (format(x, spec or ".4g") for x in (self.value, self.low, self.high))
        return f"{value} ({low} to {high})"


def mean_of(samples: ArrayLike) -> Estimate:
    """The mean with Student's interval. NaN stands for a missing run."""
    values = np.asarray(samples, float)
    count = np.count_nonzero(~np.isnan(values), axis=0) * np.float64(1)
    with np.errstate(invalid="ignore", divide="ignore"):
        mean = np.nansum(values, axis=0) / count
        variance = np.nansum((values - mean) ** 2, axis=0) / (count - 1)
        margin = special.stdtrit(count - 1, 0.975) * np.sqrt(variance / count)
    return Estimate.around(mean, np.where(count < _FEWEST_FOR_A_MEAN, np.inf, margin)[()])


def median_of(samples: ArrayLike) -> Estimate:
    """The median, between two of the runs. It assumes no distribution, and needs six runs."""
    ordered = np.sort(np.asarray(samples, float), axis=0)
    count = len(ordered)
    median = np.median(ordered, axis=0) if count else np.full(ordered.shape[1:], np.nan)[()]
    # The number of runs below the true median is binomial; drop those in its 2.5% tail.
    dropped = np.count_nonzero(special.bdtr(np.arange(count), count, 0.5) < 0.025)
    if not dropped:
        unbounded = np.full_like(median, np.inf)[()]
        return Estimate(median, -unbounded, unbounded)
    return Estimate(median, ordered[dropped - 1], ordered[count - dropped])


def share_of(outcomes: ArrayLike) -> Estimate:
    """The share of true outcomes, with Wilson's interval, which stays open at 0 and 1."""
    hits = np.asarray(outcomes, bool)
    count = len(hits)
    found = int(hits.sum())
    middle = (found + Z**2 / 2) / (count + Z**2)
    spread = math.sqrt(found * (count - found) / max(count, 1) + Z**2 / 4)
    margin = Z * spread / (count + Z**2)
    share = found / count if count else math.nan
    return Estimate(share, max(middle - margin, 0.0), min(middle + margin, 1.0))
