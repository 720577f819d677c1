"""The one rule for what an outlier is."""

import math

import numpy as np
from numpy.typing import NDArray

from heritable.native import Floats

_FENCE = 30


def tolerance(scatter: float, spread: float = 0.0) -> float:
    """A cost is an outlier if it lies further than this from the usual one.

    `scatter` is how much the ordinary costs differ that it is compared with: those of other points,
    or of its own point. If these agree exactly, an outlier is a cost that differs from them by more
    than the `spread` between points. With neither to go by, nothing is an outlier.
    """
    return _FENCE * scatter or spread or math.inf


def is_outlier(cost: float, usual: float, spread: float) -> bool:
    """For a point whose `usual` cost repeats exactly."""
    return abs(cost - usual) > tolerance(0.0, spread)


def median(costs: Floats) -> float:
    """The lower one, which is a cost that occurred, and cannot overflow."""
    return float(np.sort(costs)[(len(costs) - 1) // 2])


def outliers(costs: Floats, least_scatter: float, spread: float = 0.0) -> NDArray[np.bool_]:
    """Those of a sample, of which nearly half may be outliers.

    The half nearest the median is ordinary, and each cost that proves ordinary too widens the
    scatter. So the long tail of skewed noise is kept, and only what lies beyond a gap is not.
    """
    with np.errstate(over="ignore"):
        distances = abs(costs - median(costs))
    reach, *further = np.sort(distances)[len(costs) // 2 :].tolist()
    for distance in further:
        if distance > tolerance(max(reach, least_scatter), spread):
            break
        reach = distance
    return distances > reach
