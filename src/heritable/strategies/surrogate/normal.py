"""The standard normal distribution, far into its lower tail.

SciPy has these too, but takes nearly as long to import as a short run takes to search.
"""

import math

import numpy as np

from heritable.native import Floats, compiled

_FAR = 30  # deviations; from there on the series is good to 12 digits, and soon erfc underflows
_LOG_PEAK = -math.log(2 * math.pi) / 2


@compiled
def _cdf(z: float) -> float:
    return math.erfc(-z / 2**0.5) / 2


@compiled
def _log_density(z: float) -> float:
    return _LOG_PEAK - z * z / 2


@compiled
def mills_ratio(z: float) -> float:
    """The chance of exceeding z, over the density at z."""
    if z < _FAR:
        return _cdf(-z) / math.exp(_log_density(z))
    s = 1 / z / z
    return (1 - s * (1 - 3 * s * (1 - 5 * s * (1 - 7 * s)))) / z


def log_cdf(z: Floats) -> Floats:
    logs = np.array(z, float)
    _take_log_cdf(logs)
    return logs


@compiled
def _take_log_cdf(values: Floats) -> None:
    for i in range(len(values)):
        z = values[i]
        if z < 0:
            values[i] = _log_density(z) + math.log(mills_ratio(min(-z, 1e300)))
        else:
            values[i] = math.log1p(-_cdf(-z))


def log_expected_excess(z: Floats) -> Floats:
    """The logarithm of the mean of max(z - X, 0), for a standard normal X."""
    logs = np.array(z, float)
    _take_log_expected_excess(logs)
    return logs


@compiled
def _take_log_expected_excess(values: Floats) -> None:
    for i in range(len(values)):
        z = values[i]
        if z < 0:
            z = max(z, -1e4)  # beyond which the sum below would be lost to rounding
            values[i] = _log_density(z) + math.log1p(z * mills_ratio(-z))
        else:
            values[i] = math.log(z * _cdf(z) + math.exp(_log_density(z)))
