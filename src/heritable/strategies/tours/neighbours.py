"""The few cities to which a good tour is likely to go from each city."""

from typing import Annotated

import numpy as np
from numba import types
from numpy.typing import NDArray

from heritable.distances import Distances
from heritable.native import FloatRows, Struct

Int32Rows = Annotated[NDArray[np.int32], types.int32[:, ::1]]

_NEAREST = 8
_THINNINGS = (8, 64, 512)
_TOLERANCE = 1e-9  # of a short edge


class Neighbours(Struct):
    """For each city, its nearest cities, and then the nearest of ever thinner samples.

    The samples give the cities of a tight cluster a way out of it.
    """

    distances: Distances
    symmetric: bool
    cities: Int32Rows  # nearest first
    lengths: FloatRows
    tolerance: float  # a smaller gain may be a rounding error

    def __init__(self, distances: Distances, seed: int) -> None:
        self.distances = distances
        self.symmetric = distances.symmetric
        everyone = np.arange(distances.count)
        shuffled = np.random.default_rng(seed).permutation(everyone)
        cities = distances.nearest(everyone, everyone, _NEAREST)
        for thinning in _THINNINGS:
            if len(sample := shuffled[::thinning]) > 4:
                found = distances.nearest(everyone, sample, 3)
                is_new = (found[:, :, None] != cities[:, None, :]).all(axis=2)
                cities = np.column_stack([cities, found[everyone, is_new.argmax(axis=1)]])
        if distances.hub >= 0:
            is_listed = (cities == distances.hub).any(axis=1) | (everyone == distances.hub)
            cities[~is_listed, -1] = distances.hub
        lengths = distances.from_each(everyone, cities)
        ranks = lengths.argsort(axis=1, kind="stable")
        self.cities = np.take_along_axis(cities, ranks, axis=1).astype(np.int32, order="C")
        self.lengths = np.ascontiguousarray(np.take_along_axis(lengths, ranks, axis=1))
        usual = abs(lengths[abs(lengths) < getattr(distances, "missing", np.inf)])
        self.tolerance = _TOLERANCE * float(np.median(usual)) if usual.size else 0.0
