"""What a strategy needs in order to run on islands."""

from typing import NamedTuple

import numpy as np

from heritable.native import FloatRows, Ints, WordRows
from heritable.pool import COST, VIOLATION, Batch, Pool


class Individuals(NamedTuple):
    """Whole rows, rate genes included, and their scores, outside any pool."""

    words: WordRows
    scores: FloatRows

    @classmethod
    def of(cls, pool: Pool, rows: Ints | list[int]) -> "Individuals":
        return cls(pool.words[rows], pool.scores[rows])

    def take(self, places: Ints) -> "Individuals":
        return Individuals(self.words[places], self.scores[places])

    def put(self, pool: Pool, rows: Ints) -> None:
        """As many as there are rows."""
        pool.words[rows] = self.words[: len(rows)]
        pool.scores[rows] = self.scores[: len(rows)]
        pool.constraints.values[rows] = np.nan


def order_of(scores: FloatRows) -> Ints:
    """Best first, and otherwise in the same order."""
    return np.lexsort((scores[:, COST], scores[:, VIOLATION]))


def ranked(pool: Pool, rows: Ints) -> Ints:
    return rows[order_of(pool.scores[rows])]


def adopt_best_migrant(pool: Pool, champion: int, migrants: Individuals, batch: Batch) -> bool:
    """Let the best migrant take the champion's row, if it is better."""
    migrants.put(pool, batch.rows[:1])
    if is_better := pool.better(batch.rows[0], champion):
        pool.copy(batch.rows[0], champion)
    return is_better
