"""A GA's population, as selection and survival see it."""

import numpy as np
from numba import uint64

from heritable.native import FloatRows, Ints, Struct, compiled
from heritable.pool import COST, VIOLATION, Batch, Pool, ahead


class Population(Struct):
    """Members have places 0 to size - 1."""

    pool: Pool
    rows: Ints
    keys: FloatRows  # each member's violation and cost, side by side to spare cache misses
    changed: Ints  # the places filled since selection last looked, unless there were too many
    changed_count: int

    def __init__(self, pool: Pool, size: int) -> None:
        self.pool = pool
        self.rows = pool.claim_rows(size)
        self.keys = np.full((size, 2), np.inf)
        self.changed = np.zeros(size // 16, np.int64)

    @compiled(inline=True)
    def better(self, place: int, other: int) -> bool:
        keys = self.keys
        a = uint64(place)
        b = uint64(other)
        return ahead(keys[a, VIOLATION], keys[a, COST], keys[b, VIOLATION], keys[b, COST])

    @compiled(inline=True)
    def admit(self, place: int, batch: Batch, index: int) -> None:
        """Put candidate `index` in a member's place."""
        at = uint64(place)
        self.rows[at] = row = batch.exchange(index, self.rows[at])
        self.keys[at, VIOLATION] = self.pool.scores[uint64(row), VIOLATION]
        self.keys[at, COST] = self.pool.cost(row)
        if self.changed_count < len(self.changed):
            self.changed[self.changed_count] = place
        self.changed_count += 1
