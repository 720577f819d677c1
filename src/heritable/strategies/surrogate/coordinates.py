"""A space's genes as the inputs of a model."""

from typing import cast

import numpy as np
from numpy.typing import NDArray

from heritable.native import FloatRows, Floats, WordRows, Words
from heritable.native.functions import data_address
from heritable.spaces import BinaryCoded, Bits, Box, Choice, Integers
from heritable.spaces.base import CLIPPED, Space, keys_of, pack_rows

_MOST_LISTED = 24  # points of an order or a subset, for it to be modelled as a choice among them


def _box_for(leaf: Space) -> Box | None:
    """Numbers or labels that can stand for a variable in a model."""
    if isinstance(leaf, Box):
        return leaf
    if isinstance(leaf, Bits) and not isinstance(leaf, BinaryCoded):
        return Integers(0, 1, size=leaf.length)
    return Choice(range(int(leaf.point_count))) if leaf.point_count <= _MOST_LISTED else None


def feature_count(space: Space) -> float:
    """One for each number or bit and one for each label; infinite if a variable has no such."""
    count = 0.0
    for variable in space.variables:
        if (box := _box_for(variable.space)) is None:
            return np.inf
        free = box.low < box.high
        count += free.sum() if box.ordered else (box.high[free] + 1).sum()
    return count


def number_count(space: Space) -> int:
    """How many ordered genes have more than two values."""
    boxes = [leaf.space for leaf in space.variables if isinstance(leaf.space, Box)]
    return sum(int((box.high - box.low > box.whole).sum()) for box in boxes if box.ordered)


def _all_genomes(leaf: Space) -> WordRows:
    """A genome for each point of a small space, in the order of their keys."""
    count, rng = int(leaf.point_count), np.random.default_rng(0)
    genomes = np.zeros((0, leaf.width), np.uint64)
    while len(genomes) < count:
        genomes = np.vstack([genomes, leaf.random_genomes(10 * count, rng)])
        genomes = genomes[np.unique(keys_of(leaf, genomes), return_index=True)[1]]
    return genomes


class Coordinates:
    """Points are rows of genes. Their *features* are the numbers, in units of their ranges, and
    then an indicator for each label of each choice. Fixed variables have none.

    A bit is an integer gene, and a small order or subset is a choice among its points.
    """

    def __init__(self, space: Space) -> None:
        self.space = space
        leaves = [variable.space for variable in space.variables]
        boxes = [cast(Box, _box_for(leaf)) for leaf in leaves]
        lengths = [box.length for box in boxes]
        self.starts = np.cumsum([0, *lengths])  # of each variable's genes
        self.variable_of = np.repeat(np.arange(len(boxes)), lengths)
        self.low = np.concatenate([box.low for box in boxes])
        self.high = np.concatenate([box.high for box in boxes])
        ordered = np.repeat([box.ordered for box in boxes], lengths)
        whole = np.repeat([box.whole for box in boxes], lengths)
        self.are_genomes = all(isinstance(leaf, Box) for leaf in leaves)
        self.listed = {
            number: _all_genomes(leaf)
            for number, leaf in enumerate(leaves)
            if isinstance(boxes[number], Choice) and not isinstance(leaf, Box)
        }
        self.rounded_logs = [
            number for number, box in enumerate(boxes) if not box.whole and box.point_count < np.inf
        ]
        self.is_gated = any(variable.gate is not None for variable in space.variables)
        free = self.low < self.high
        self.numbers = np.flatnonzero(free & ordered)
        self.choices = np.flatnonzero(free & ~ordered)
        self.wholes = np.flatnonzero(whole)
        self.size = int(free.sum())
        self.integers = np.flatnonzero(free & ordered & whole)
        window_low = np.concatenate([box.window_low for box in boxes])
        window_high = np.concatenate([box.window_high for box in boxes])
        self.sides = window_high - window_low
        self.widths = self.sides[self.numbers]
        self.middle = window_low / 2 + window_high / 2
        self.is_open = bool((self.sides < self.high - self.low).any())
        self.label_counts = self.high[self.choices].astype(int) + 1
        # For each feature, its gene and its place among the free genes.
        self.genes_of = np.append(self.numbers, np.repeat(self.choices, self.label_counts))
        self.groups = np.repeat(
            np.arange(self.size), [1] * len(self.numbers) + [*self.label_counts]
        )
        self.labels = np.concatenate([[], *map(np.arange, self.label_counts)])

    def genomes_of(self, points: FloatRows) -> WordRows:
        if self.are_genomes:
            return np.ascontiguousarray(points).view(np.uint64)
        genomes = np.zeros((len(points), self.space.width), np.uint64)
        for number, (_, leaf, offset, *_) in enumerate(self.space.variables):
            genes = points[:, self.starts[number] : self.starts[number + 1]]
            own = genomes[:, offset : offset + leaf.width]
            if number in self.listed:
                own[...] = self.listed[number][genes[:, 0].astype(int)]
            elif isinstance(leaf, Box):
                own[...] = genes.view(np.uint64)
            else:
                packed = np.packbits(genes > 0.5, axis=1, bitorder="little")
                own.view(np.uint8)[:, : packed.shape[1]] = packed
        return genomes

    def points_of(self, genomes: WordRows) -> FloatRows:
        if self.are_genomes:
            return genomes.view(np.float64)
        columns = []
        for number, (_, leaf, offset, *_) in enumerate(self.space.variables):
            own = genomes[:, offset : offset + leaf.width].copy()
            if number in self.listed:
                columns.append(keys_of(leaf, self.listed[number]).searchsorted(keys_of(leaf, own)))
            elif isinstance(leaf, Box):
                columns.append(own.view(np.float64))
            else:
                columns.append(leaf.decode(own).reshape(len(own), leaf.length))
        return np.column_stack(columns).astype(float)

    def active(self, points: FloatRows) -> NDArray[np.bool_]:
        """Whether the fitness sees each gene."""
        return self.space.active(self.genomes_of(points))[:, self.variable_of]

    def features(self, points: FloatRows, origin: Floats) -> FloatRows:
        """Those of the points less those of `origin`. An idle number counts as its middle."""
        # Subtracting before scaling keeps small steps exact within huge bounds.
        features = self._unscaled(points) - self._unscaled(origin[None])
        features[:, : len(self.numbers)] /= self.widths
        return features

    def _unscaled(self, points: FloatRows) -> FloatRows:
        if self.is_gated:
            idle = self.middle.copy()
            idle[self.choices] = -1
            points = np.where(self.active(points), points, idle)
        features = points.take(self.genes_of, axis=1)
        if len(self.labels):
            count = len(self.numbers)
            features[:, count:] = features[:, count:] == self.labels
        return features

    def reach_at(self, point: Floats) -> float:
        """How many windows wide a box about their middle must be to hold the point; at least 1."""
        distances = abs(point - self.middle)[self.numbers] / self.widths
        return max(2 * float(distances.max(initial=0)), 1) if self.is_open else 1

    def settle(self, points: FloatRows) -> FloatRows:
        """The nearest points of the space."""
        points = np.ascontiguousarray(np.clip(points, self.low, self.high))
        points[:, self.wholes] = np.rint(points[:, self.wholes])
        for number in self.rounded_logs:
            leaf = self.space.variables[number].space
            own = points.view(np.uint64)[:, self.starts[number] : self.starts[number + 1]]
            genomes = own.copy()
            flats = leaf.decode(genomes)
            pack_rows(leaf, data_address(flats), genomes, CLIPPED)
            own[...] = genomes
        return points

    def keys(self, points: FloatRows) -> Words:
        return keys_of(self.space, self.genomes_of(points))

    def latin_hypercube(
        self, count: int, centre: Floats, side: float, rng: np.random.Generator
    ) -> FloatRows:
        """Numbers within `side` times their ranges about `centre`, and labels in equal shares."""
        strata = rng.permuted(np.tile(np.arange(count)[:, None], len(centre)), axis=0)
        shares = (strata + rng.random(strata.shape)) / count
        sides = side * self.sides
        sides[self.wholes] += 1  # so that rounding favours no value
        points = centre + (shares - 0.5) * sides
        points[:, self.choices] = np.floor(shares[:, self.choices] * self.label_counts)
        return self.settle(points)
