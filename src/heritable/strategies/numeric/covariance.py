"""The covariance of an evolution strategy, kept as a factor A with covariance A A'."""

import math

import numpy as np

from heritable.native import FloatRows, Floats, Struct, compiled, virtual
from heritable.strategies.numeric.vectors import assign, blend, dot

_LEAST_KEPT = 0.25  # of the variance in any direction, by one update


class Covariance(Struct):
    """A step is A times a *white* vector, whose items are independent standard normals."""

    freedom: int  # how many numbers there are to learn
    deviations: Floats  # the standard deviation of each gene
    # What has been noted since the last update: how many samples, and their weight in all.
    samples: int
    forgotten: float

    def reset(self) -> None:
        raise NotImplementedError

    @virtual
    def stretch(self, vector: Floats) -> None:
        """Turn a white vector into a step, in place."""
        raise NotImplementedError

    @virtual
    def whiten(self, vector: Floats) -> None:
        """The inverse of `stretch`."""
        raise NotImplementedError

    @virtual
    def learn(self, white: Floats, weight: float) -> None:
        """Note that there should be more variance along a vector, or less if `weight` < 0."""
        raise NotImplementedError

    @virtual
    def update(self, least: Floats) -> None:
        """Apply what was noted, less `forgotten` of the old variance; keep widths above `least`."""
        raise NotImplementedError


class Diagonal(Covariance):
    """Independent genes, in linear time (Ros and Hansen, 2008)."""

    noted: Floats

    def __init__(self, count: int) -> None:
        self.freedom = count
        self.deviations = np.ones(count)
        self.noted = np.zeros(count)

    def reset(self) -> None:
        self.deviations[:] = 1
        self.noted[:] = 0

    @compiled
    def stretch(self, vector: Floats) -> None:
        deviations = self.deviations
        for i in range(len(vector)):
            vector[i] *= deviations[i]

    @compiled
    def whiten(self, vector: Floats) -> None:
        deviations = self.deviations
        for i in range(len(vector)):
            vector[i] /= deviations[i]

    @compiled
    def learn(self, white: Floats, weight: float) -> None:
        noted = self.noted
        for i in range(len(white)):
            noted[i] += weight * white[i] * white[i]

    @compiled
    def update(self, least: Floats) -> None:
        for i in range(len(least)):
            factor = math.sqrt(max(1 + self.noted[i] - self.forgotten, _LEAST_KEPT))
            self.deviations[i] = max(self.deviations[i] * factor, least[i])
            self.noted[i] = 0.0


class Triangular(Covariance):
    """Any correlations. A is lower triangular, so it needs no eigenvectors."""

    factor: FloatRows
    noted: FloatRows  # lower triangle, in white coordinates
    root: FloatRows

    def __init__(self, count: int) -> None:
        self.freedom = count * (count + 1) // 2
        self.deviations = np.ones(count)
        self.factor, self.noted, self.root = np.zeros((3, count, count))

    def reset(self) -> None:
        self.deviations[:] = 1
        self.factor[:] = np.eye(len(self.deviations))
        self.noted[:] = 0

    @compiled
    def stretch(self, vector: Floats) -> None:
        for i in range(len(vector) - 1, -1, -1):
            vector[i] = dot(self.factor[i], vector, i + 1)

    @compiled
    def whiten(self, vector: Floats) -> None:
        for i in range(len(vector)):
            row = self.factor[i]
            vector[i] = (vector[i] - dot(row, vector, i)) / row[i]

    @compiled
    def learn(self, white: Floats, weight: float) -> None:
        for i in range(len(white)):
            blend(self.noted[i], 1.0, white, weight * white[i], i + 1)

    @compiled
    def update(self, least: Floats) -> None:
        """A becomes A R, where R R' = I + noted - forgotten I, found by Cholesky's method."""
        root = self.root
        forgotten = self.forgotten
        count = len(least)
        trust, i = 1.0, 0
        while i < count:
            row, noted = root[i], self.noted[i]
            for j in range(i):
                row[j] = (trust * noted[j] - dot(row, root[j], j)) / root[j, j]
            square = 1 + trust * (noted[i] - forgotten) - dot(row, row, i)
            row[i] = math.sqrt(square)
            i = i + 1
            if square < _LEAST_KEPT:
                trust = trust / 2
                i = 0
        for i in range(count):
            row, noted = self.factor[i], self.noted[i]
            for j in range(i + 1):
                weight, row[j], noted[j] = row[j], 0.0, 0.0
                blend(row, 1.0, root[j], weight, j + 1)
            width = math.sqrt(dot(row, row, i + 1))
            self.deviations[i] = max(width, least[i])
            assign(row, row, self.deviations[i] / width)
