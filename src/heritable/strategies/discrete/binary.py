"""A search for bit strings, run on integers that have two values each."""

from dataclasses import replace
from typing import cast

import numpy as np

from heritable.native import Ints, compiled
from heritable.operators.stage import Rate
from heritable.pool import Batch, Pool, copy_words
from heritable.spaces import Bits, Integers, Space
from heritable.spaces.bits import get_bit
from heritable.strategies.base import Algorithm, Strategy, Streaming, Task
from heritable.strategies.migration import Host, Individuals

_MOST_LISTED_WORDS = 2**20  # of the members that are shown to the engine


def is_binary(space: Space) -> bool:
    """Whether it is an array such as `Integers(0, 1, size=n)`."""
    if not (isinstance(space, Integers) and space.ordered and space.whole and space.is_array):
        return False
    return bool((space.high - space.low == 1).all())


class OnBits(Streaming):
    """The search has a pool of its own. A candidate carries its row of that pool in its columns."""

    pool: Pool
    space: Integers
    search: Strategy
    bits: Pool
    batch: Batch
    column: int
    inner_members: Ints
    own_members: Ints

    def __init__(self, algorithm: Algorithm, task: Task) -> None:
        self.pool = task.pool
        self.space = cast(Integers, task.space)
        self.bits = bits = Pool(Bits(self.space.length))
        given = task.initial.view(np.float64)[:, : self.space.length] > self.space.low
        initial = bits.space.encode(cast(list[Ints], given), "initial")
        self.search = algorithm.start(replace(task, pool=bits, initial=initial))
        self.largest_batch = self.search.largest_batch
        self.batch = Batch(bits, self.largest_batch)
        bits.allocate()
        self.column = self.pool.claim_columns(bits.column_count)
        self.inner_members = np.zeros(bits.row_count, np.int64)
        listed = min(bits.row_count, 2 + _MOST_LISTED_WORDS // self.space.width)
        self.own_members = self.pool.claim_rows(listed)
        self.rates = {
            name: Rate(0, self.column + rate.column) if rate.column else rate
            for name, rate in self.search.rates.items()
        }

    @compiled
    def _expand(self, inner: int, row: int) -> None:
        bits, width, low = self.bits, self.bits.words.shape[1], self.space.low
        copy_words(bits.columns(inner, 0, width), self.pool.columns(row, self.column, width))
        genes = self.space.genes(self.pool.genome(row))
        string = bits.genome(inner)
        for i in range(len(genes)):
            genes[i] = low[i] + get_bit(string, i)

    @compiled
    def ask(self, batch: Batch) -> None:
        self.search.ask(self.batch)
        batch.count = self.batch.count
        for i in range(batch.count):
            self._expand(self.batch.rows[i], batch.rows[i])

    @compiled
    def tell(self, batch: Batch) -> None:
        pool, bits, width = self.pool, self.bits, self.bits.words.shape[1]
        self.batch.count = batch.count
        for i in range(batch.count):
            row, inner = batch.rows[i], self.batch.rows[i]
            copy_words(pool.columns(row, self.column, width), bits.columns(inner, 0, width))
            for k in range(bits.scores.shape[1]):
                bits.scores[inner, k] = pool.scores[row, k]
        self.search.tell(self.batch)
        self.count_told(batch.count)

    @compiled
    def forget_scores(self) -> None:
        self.search.forget_scores()

    @compiled
    def members(self, rows: Ints) -> int:
        count = min(self.search.members(self.inner_members), len(self.own_members))
        for i in range(count):
            inner = self.inner_members[i]
            rows[i] = self.own_members[i]
            self._expand(inner, rows[i])
            for k in range(self.bits.scores.shape[1]):
                self.pool.scores[rows[i], k] = self.bits.scores[inner, k]
        return count

    def welcome(self, migrants: Individuals, batch: Batch) -> None:
        words = migrants.words[:, self.column : self.column + self.bits.column_count]
        cast(Host, self.search).welcome(Individuals(words, migrants.scores), self.batch)
