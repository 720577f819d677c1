"""Where descents begin. Bounds are often loose, so the values that were meant may be small."""

import numpy as np

from heritable.native import Floats
from heritable.strategies.numeric.genes import Genes

_OFF_CENTRE = 0.03  # as the very centre is often a saddle, or where many constraints meet
_SMALL_VALUES = 2.0, 20.0  # the least and the most that a small start may span


def centre(genes: Genes, rng: np.random.Generator) -> Floats:
    return _by_magnitude(genes, 0.5 + rng.uniform(-_OFF_CENTRE, _OFF_CENTRE, genes.count))


def elsewhere(genes: Genes, rng: np.random.Generator, turn: int) -> Floats:
    """By turns anywhere in the bounds, and at small values or any magnitude."""
    shares = rng.random(genes.count)
    if turn % 2 == 0:
        return genes.corner + shares
    least, most = _SMALL_VALUES
    width = least * (most / least) ** rng.random()
    shrinkage = np.where(genes.origin == 0, np.minimum(width / genes.span, 1), 1)
    return _by_magnitude(genes, shares) * shrinkage


def _by_magnitude(genes: Genes, shares: Floats) -> Floats:
    """The position so far along each range, on a log scale where the range keeps its sign."""
    low = genes.origin + genes.corner * genes.span
    high = low + genes.span
    keeps_sign = np.sign(low) == np.sign(high)
    ratios = np.where(keeps_sign, high / np.where(keeps_sign, low, 1), 1)
    geometric = (low * ratios**shares - genes.origin) / genes.span
    return np.where(keeps_sign, geometric, genes.corner + shares)
