"""A bounded cache of the points asked so far, with their scores."""

import math

import numpy as np
from numba import uint64

from heritable.native import FloatRows, Struct, Word, Words, compiled
from heritable.pool import COST, TIMES_EVALUATED, VIOLATION, Pool
from heritable.rng import mix

NEW, ASKED, SCORED = range(3)
CAPACITY = 2**16  # 1.5 MiB; a point pushes out whichever other has its place

_STRIDE = np.uint64(0xD1342543DE82EF95)


class Seen(Struct):
    """Knows points by a 64-bit hash. A collision could mislead the search, never the result."""

    pool: Pool
    hashes: Words
    scores: FloatRows  # violation and cost; a NaN cost while there is no usable score
    salt: Word
    place: int  # of the point last looked up
    hash: Word

    def __init__(self, pool: Pool) -> None:
        self.pool, self.salt = pool, 1
        self.hashes, self.scores = np.zeros(CAPACITY, np.uint64), np.zeros((CAPACITY, 2))

    @compiled
    def holds(self, row: int) -> bool:
        genome, total, offset = self.pool.genome(row), uint64(0), mix(self.salt)
        for i in range(len(genome)):
            total += mix(genome[i] + offset)
            offset += _STRIDE
        self.hash, self.place = total, total & uint64(CAPACITY - 1)
        return self.hashes[self.place] == total

    @compiled
    def recall(self, row: int) -> int:
        """NEW, and from now on ASKED; or SCORED, and the row gets the scores, unevaluated."""
        if not self.holds(row):
            self.hashes[self.place], self.scores[self.place, COST] = self.hash, math.nan
            return NEW
        if math.isnan(self.scores[self.place, COST]):
            return ASKED
        for column in (VIOLATION, COST):
            self.pool.scores[row, column] = self.scores[self.place, column]
        self.pool.scores[row, TIMES_EVALUATED] = 0
        return SCORED

    @compiled
    def store(self, row: int) -> None:
        if self.holds(row) and self.pool.cost(row) < math.inf:  # a failure is not a score
            for column in (VIOLATION, COST):
                self.scores[self.place, column] = self.pool.scores[row, column]

    @compiled(inline=True)
    def clear(self) -> None:
        self.salt += uint64(1)
