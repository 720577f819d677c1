"""A bounded cache of the points asked so far, with their scores."""

import math

import numpy as np
from numba import uint64

from heritable.native import FloatRows, Struct, Word, Words, compiled, virtual
from heritable.pool import COST, TIMES_EVALUATED, VIOLATION, Pool
from heritable.rng import mix
from heritable.strategies.discrete.breaches import Breaches

NEW, ASKED, SCORED = range(3)
CAPACITY = 2**16  # 1.5 MiB; a point pushes out whichever other has its place

_EXPIRY = VIOLATION  # the column's use while the cost is NaN
_LEAST_WAIT = 1000
_MASK = np.uint64(CAPACITY - 1)


class Seen(Struct):
    """Knows points by a 64-bit hash. A collision could mislead the search, never the result."""

    pool: Pool
    hashes: Words
    scores: FloatRows  # violation and cost; a NaN cost while there is no usable score
    breaches: Breaches  # of the infeasible points
    wait: int  # new points after which one that failed, or was never told, is new again
    asked: int
    salt: Word
    column: int  # where a row carries its hash from `recall` to `store`

    def __init__(self, pool: Pool, batch_size: int | None) -> None:
        self.pool = pool
        self.salt = 1
        self.wait = _LEAST_WAIT + 4 * (batch_size or 1)
        self.column = pool.claim_columns(1)
        self.hashes = np.zeros(CAPACITY, np.uint64)
        self.scores = np.zeros((CAPACITY, 2))
        self.breaches = Breaches(pool.constraints, CAPACITY)

    @compiled
    def holds(self, row: int) -> bool:
        """Hash a row's point, and look it up."""
        pool = self.pool
        pool.words[row, self.column] = key = mix(pool.space.key(pool.genome(row)) + self.salt)
        return self.hashes[key & _MASK] == key

    @virtual
    def recall(self, row: int) -> int:
        """NEW, and from now on ASKED; or SCORED, and the row gets the scores, unevaluated."""
        held = self.holds(row)
        key = self.pool.words[row, self.column]
        place = key & _MASK
        scores = self.scores
        if not held or math.isnan(scores[place, COST]):
            if held and self.asked < scores[place, _EXPIRY]:
                return ASKED
            self.hashes[place] = key
            self.asked = self.asked + 1
            scores[place, _EXPIRY] = self.asked + self.wait
            scores[place, COST] = math.nan
            return NEW
        own = self.pool.scores
        own[row, VIOLATION] = scores[place, VIOLATION]
        own[row, COST] = scores[place, COST]
        own[row, TIMES_EVALUATED] = 0
        if self.pool.constraints.count:
            self.breaches.recall(place, row, own[row, VIOLATION] > 0)
        return SCORED

    @compiled
    def store(self, row: int) -> None:
        """Keep the scores of a row that was looked up after its point was written."""
        key, violation = self.pool.words[row, self.column], self.pool.scores[row, VIOLATION]
        if violation < math.inf:  # a failure is not a score
            place = key & _MASK
            self.hashes[place] = key
            self.scores[place, VIOLATION] = violation
            self.scores[place, COST] = self.pool.cost(row)
            if violation > 0:
                self.breaches.store(place, row)

    @compiled(inline=True)
    def clear(self) -> None:
        self.salt += uint64(1)
