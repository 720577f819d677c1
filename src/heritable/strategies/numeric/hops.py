"""Starts near the best point, for descents that are cheap: basin hopping (Wales and Doye, 1997)."""

import numpy as np

from heritable.native import Floats
from heritable.strategies.numeric.genes import Genes

_SHORTEST, _LONGEST = 0.02, 0.3  # standard deviations, in the units of the genes


def hop(genes: Genes, row: int, rng: np.random.Generator) -> Floats:
    """A row's position with all of its reals shaken, or a few of them thrown far."""
    position = genes.positions()[row].clip(genes.floor, genes.ceiling)
    moved = genes.reals
    length = _SHORTEST * (_LONGEST / _SHORTEST) ** rng.random()
    if rng.random() < 0.5:
        count = int(np.ceil(len(moved) ** (rng.random() / 2)))
        moved = rng.choice(moved, count, replace=False)
        length = _LONGEST
    position[moved] += length * genes.scales_at(position)[moved] * rng.normal(size=len(moved))
    inside = position.clip(genes.floor, genes.ceiling)
    return (2 * inside - position).clip(genes.floor, genes.ceiling)
