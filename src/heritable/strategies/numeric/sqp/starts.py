"""Where descents begin. Bounds are often loose, so the values that were meant may be small."""

import numpy as np

from heritable.native import Floats
from heritable.strategies.numeric.sqp.region import Region

_OFF_CENTRE = 0.03  # as the very centre is often a saddle, or where many constraints meet
_SMALL_VALUES = 2.0, 20.0  # the least and the most that a small start may span
_INNER = 0.8  # of each range, as users put their bounds beyond what they expect
_TINY = 0.2  # the share of a fit's starts that have tiny values
_MOST_DECADES = 3  # below a range that holds 0, in which a parameter is looked for


def centre(region: Region, rng: np.random.Generator) -> Floats:
    return _by_magnitude(region, 0.5 + rng.uniform(-_OFF_CENTRE, _OFF_CENTRE, len(region.zero)))


def elsewhere(region: Region, rng: np.random.Generator, turn: int) -> Floats:
    """By turns anywhere in the bounds, and at small values or any magnitude."""
    shares = rng.random(len(region.zero))
    if turn % 2 == 0:
        return region.corner + shares * (1 - region.grain)
    least, most = _SMALL_VALUES
    width = least * (most / least) ** rng.random()
    return _shrunk(region, _by_magnitude(region, shares), np.minimum(width / region.spans, 1))


def inside(region: Region, shares: Floats, rng: np.random.Generator) -> Floats:
    """So far along the inner part of each range. Where that holds 0, small values are likelier."""
    point = _by_magnitude(region, 0.5 + _INNER * (shares - 0.5))
    reach = np.where(point > region.zero, region.corner + 1, region.corner) - region.zero
    factors = abs((point - region.zero) / reach)
    if rng.random() < _TINY:
        factors *= 0.1 ** (_MOST_DECADES * rng.random(len(shares)))
    return _shrunk(region, point, factors)


def _shrunk(region: Region, point: Floats, factors: Floats) -> Floats:
    """Towards 0, where the range holds that."""
    holds_zero = (region.corner <= region.zero) & (region.zero <= region.corner + 1)
    return np.where(holds_zero, region.zero + (point - region.zero) * factors, point)


def _by_magnitude(region: Region, shares: Floats) -> Floats:
    """The position so far along each range, on a log scale where the range keeps its sign."""
    low = np.where(region.keeps_sign, region.corner - region.zero, 1)
    high = np.where(region.keeps_sign, low + 1 - region.grain, 1)
    geometric = region.zero + low * (high / low) ** shares
    even = region.corner + shares * (1 - region.grain)
    return np.where(region.keeps_sign, geometric, even)
