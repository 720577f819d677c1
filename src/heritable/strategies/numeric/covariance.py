"""The covariance of an evolution strategy, kept as a factor A with covariance A A'."""

import math

import numpy as np

from heritable.native import FloatRows, Floats, Struct, compiled
from heritable.strategies.numeric.vectors import blend, dot

_MOST_ENTRIES = 10_000  # of the factor, since each costs a few operations per evaluation
_LEAST_KEPT = 0.25  # of the variance in any direction, by one update


class Covariance(Struct):
    """A step is A times a *white* vector, whose items are independent standard normals.

    A is lower triangular, so it needs no eigenvectors. Only its first `rank` columns have entries
    below the diagonal, and products of such matrices keep that form. With a column for each gene
    it can be any covariance. With fewer it is a diagonal plus that many directions.
    """

    rank: int
    entries: int  # of A, without those that are always 0
    diagonal: Floats
    lower: FloatRows  # row i has min(i, rank) entries
    deviations: Floats  # the standard deviation of each gene
    # The change of covariance that has been noted since the last update, in white coordinates.
    noted_diagonal: Floats
    noted_lower: FloatRows
    noted_scales: Floats  # the change of each gene's log variance
    root_diagonal: Floats  # scratch for R in `update`
    root_lower: FloatRows

    def __init__(self, count: int, most_entries: int = _MOST_ENTRIES) -> None:
        self.rank = rank = min(count, most_entries // count)
        self.entries = count + rank * (2 * count - rank - 1) // 2
        self.diagonal, self.deviations = np.ones((2, count))
        self.noted_diagonal, self.noted_scales, self.root_diagonal = np.zeros((3, count))
        self.lower, self.noted_lower, self.root_lower = np.zeros((3, count, rank))

    def reset(self) -> None:
        self.diagonal[:] = self.deviations[:] = 1
        self.lower[:] = self.noted_lower[:] = 0
        self.noted_diagonal[:] = self.noted_scales[:] = 0

    @compiled
    def stretch(self, vector: Floats) -> None:
        """Turn a white vector into a step, in place."""
        diagonal, lower, rank = self.diagonal, self.lower, self.rank
        for i in range(len(vector) - 1, -1, -1):
            vector[i] = diagonal[i] * vector[i] + dot(lower[i], vector, min(i, rank))

    @compiled
    def whiten(self, vector: Floats) -> None:
        """The inverse of `stretch`."""
        diagonal, lower, rank = self.diagonal, self.lower, self.rank
        for i in range(len(vector)):
            vector[i] = (vector[i] - dot(lower[i], vector, min(i, rank))) / diagonal[i]

    @compiled
    def learn(self, white: Floats, weight: float) -> None:
        """Note that there should be more variance along a vector, or less if `weight` < 0."""
        diagonal, lower, rank = self.noted_diagonal, self.noted_lower, self.rank
        for i in range(len(white)):
            diagonal[i] += weight * (white[i] * white[i] - 1)
            blend(lower[i], 1.0, white, weight * white[i], min(i, rank))

    @compiled
    def learn_scales(self, step: Floats, white: Floats, weight: float) -> None:
        """The same for the scale of each gene. Overwrites `white`, which is the step whitened.

        The gradient of the likelihood by a log scale is the step times A'^-1 white, less 1.
        """
        noted, diagonal, lower, rank = self.noted_scales, self.diagonal, self.lower, self.rank
        for i in range(len(white) - 1, -1, -1):
            pull = white[i] / diagonal[i]
            blend(white, 1.0, lower[i], -pull, min(i, rank))
            noted[i] += weight * (step[i] * pull - 1)

    @compiled
    def update(self, least: Floats) -> None:
        """A becomes D A R, where R R' = I + noted.

        D is diagonal. It applies the noted scales, and keeps each deviation above its `least`.
        """
        damping = self._damping()
        trust = 1.0
        while not self._find_root(trust):
            trust = trust / 2
        root_diagonal, root_lower = self.root_diagonal, self.root_lower
        for i in range(len(least)):
            row, count = self.lower[i], min(i, self.rank)
            for j in range(count):
                blend(row, 1.0, root_lower[j], row[j], j)
                row[j] *= root_diagonal[j]
            blend(row, 1.0, root_lower[i], self.diagonal[i], count)
            own = self.diagonal[i] * root_diagonal[i]
            deviation = math.sqrt(own * own + dot(row, row, count))
            growth = math.exp(min(self.noted_scales[i] / (2 * damping), 1.0))
            self.deviations[i] = max(growth * deviation, least[i])
            scale = self.deviations[i] / deviation
            self.diagonal[i] = scale * own
            self.noted_diagonal[i] = self.noted_scales[i] = 0.0
            for j in range(count):
                row[j] *= scale
                self.noted_lower[i, j] = 0.0

    @compiled
    def _damping(self) -> float:
        """The square of the largest ratio of a gene's variance to what earlier genes leave of it.

        It is 1 without correlations. With strong ones, rescaling a gene would turn a narrow
        distribution out of its valley.
        """
        inflation = 1.0
        for i in range(len(self.diagonal)):
            inflation = max(inflation, (self.deviations[i] / self.diagonal[i]) ** 2)
        return inflation * inflation

    @compiled
    def _find_root(self, trust: float) -> bool:
        """Cholesky's method on I + trust * noted. Returns whether that is safely positive."""
        diagonal, lower = self.root_diagonal, self.root_lower
        for i in range(len(diagonal)):
            row, noted, count = lower[i], self.noted_lower[i], min(i, self.rank)
            for j in range(count):
                row[j] = (trust * noted[j] - dot(row, lower[j], j)) / diagonal[j]
            square = 1 + trust * self.noted_diagonal[i] - dot(row, row, count)
            if square < _LEAST_KEPT:
                return False
            diagonal[i] = math.sqrt(square)
        return True
