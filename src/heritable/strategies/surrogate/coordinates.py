"""A space's genes as the inputs of a model."""

import numpy as np
from numpy.typing import NDArray

from heritable.native import FloatRows, Floats, Words
from heritable.native.functions import data_address
from heritable.spaces.base import CLIPPED, Space, keys_of, pack_rows
from heritable.spaces.box import Box


def feature_count(space: Space, labels: bool = True) -> float:
    """One for each number and one for each label of a choice; infinite for other kinds of gene."""
    count = 0.0
    for leaf in (variable.space for variable in space.variables):
        if not isinstance(leaf, Box):
            return np.inf
        free = leaf.low < leaf.high
        count += free.sum() if leaf.ordered else labels * (leaf.high[free] + 1).sum()
    return count


class Coordinates:
    """Points are rows of genes. Their *features* are the numbers, in units of their ranges, and
    then an indicator for each label of each choice. Fixed variables have none."""

    def __init__(self, space: Space) -> None:
        self.space = space
        self.low, self.high = np.zeros((2, space.width))
        ordered, whole = np.zeros((2, space.width), bool)
        self.variable_of = np.zeros(space.width, int)
        self.rounded_logs = []
        for number, (_, leaf, offset, *_) in enumerate(space.variables):
            assert isinstance(leaf, Box)
            own = slice(offset, offset + leaf.length)
            self.low[own] = leaf.low
            self.high[own] = leaf.high
            self.variable_of[own] = number
            ordered[own] = leaf.ordered
            whole[own] = leaf.whole
            if not leaf.whole and leaf.point_count < np.inf:
                self.rounded_logs.append(number)
        self.is_gated = any(variable.gate is not None for variable in space.variables)
        free = self.low < self.high
        self.numbers = np.flatnonzero(free & ordered)
        self.choices = np.flatnonzero(free & ~ordered)
        self.wholes = np.flatnonzero(whole)
        self.size = int(free.sum())
        self.integers = np.flatnonzero(free & ordered & whole)
        self.widths = (self.high - self.low)[self.numbers]
        self.middle = self.low / 2 + self.high / 2
        self.label_counts = self.high[self.choices].astype(int) + 1
        # For each feature, its gene and its place among the free genes.
        self.genes_of = np.append(self.numbers, np.repeat(self.choices, self.label_counts))
        self.groups = np.repeat(
            np.arange(self.size), [1] * len(self.numbers) + [*self.label_counts]
        )
        self.labels = np.concatenate([[], *map(np.arange, self.label_counts)])

    def active(self, points: FloatRows) -> NDArray[np.bool_]:
        """Whether the fitness sees each gene."""
        return self.space.active(np.ascontiguousarray(points).view(np.uint64))[:, self.variable_of]

    def features(self, points: FloatRows, origin: Floats) -> FloatRows:
        """Those of the points less those of `origin`. An idle number counts as its middle."""
        points = np.concatenate([points, origin[None]])
        count = len(self.numbers)
        if self.is_gated:
            idle = self.middle.copy()
            idle[self.choices] = -1
            points = np.where(self.active(points), points, idle)
        features = points[:, self.genes_of]
        features[:, count:] = features[:, count:] == self.labels
        # Subtracting before scaling keeps small steps exact within huge bounds.
        features = features[:-1] - features[-1]
        features[:, :count] /= self.widths
        return features

    def settle(self, points: FloatRows) -> FloatRows:
        """The nearest points of the space."""
        points = np.ascontiguousarray(np.clip(points, self.low, self.high))
        points[:, self.wholes] = np.rint(points[:, self.wholes])
        for number in self.rounded_logs:
            _, leaf, offset, *_ = self.space.variables[number]
            own = points.view(np.uint64)[:, offset : offset + leaf.width]
            genomes = own.copy()
            flats = leaf.decode(genomes)
            pack_rows(leaf, data_address(flats), genomes, CLIPPED)
            own[...] = genomes
        return points

    def keys(self, points: FloatRows) -> Words:
        return keys_of(self.space, np.ascontiguousarray(points).view(np.uint64))

    def latin_hypercube(
        self, count: int, centre: Floats, side: float, rng: np.random.Generator
    ) -> FloatRows:
        """Numbers within `side` times their ranges about `centre`, and labels in equal shares."""
        strata = rng.permuted(np.tile(np.arange(count)[:, None], len(centre)), axis=0)
        shares = (strata + rng.random(strata.shape)) / count
        sides = side * (self.high - self.low)
        sides[self.wholes] += 1  # so that rounding favours no value
        points = centre + (shares - 0.5) * sides
        points[:, self.choices] = np.floor(shares[:, self.choices] * self.label_counts)
        return self.settle(points)
