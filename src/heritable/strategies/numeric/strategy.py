"""The strategy that deals candidates to the searchers, and their scores back."""

import math

import numpy as np

from heritable.native import Ints, WordRows, compiled, python
from heritable.operators.stage import Rate
from heritable.pool import Batch, Pool, copy_words
from heritable.strategies.base import Streaming, Task
from heritable.strategies.migration import Individuals, crown
from heritable.strategies.numeric.differential_evolution import FIRST_RATES, RATES
from heritable.strategies.numeric.genes import Genes
from heritable.strategies.numeric.restarts import NOBODY, Restarts
from heritable.strategies.numeric.searcher import Searcher

_OWNER, _STAMP, _SLOT = range(3)  # the columns of a candidate's label
_LEADING_SHARE = 0.9  # of the evaluations, for a local searcher that holds the champion
_LOST_AFTER = 1000  # evaluations, beyond ten batches, that a local searcher may wait for a score


class NumericStrategy(Streaming):
    """Whenever the local searcher is waiting for scores, the population fills the batch."""

    pool: Pool
    genes: Genes
    restarts: Restarts
    searchers: list[Searcher]
    champion: int
    label: int
    rate_column: int
    initial: WordRows
    initial_sent: int
    remembers: bool  # whether the champion's row holds a point, scored or not
    rescoring: bool
    credit: float  # at 0 or more, it is the local searcher's turn
    waited: int
    step: Rate

    def __init__(self, task: Task, restarts: Restarts, champion: int, rate_column: int) -> None:
        self.pool, self.largest_batch = task.pool, task.batch_size or 1
        self.restarts, self.searchers, self.genes = restarts, restarts.searchers, restarts.genes
        self.champion, self.rate_column = champion, rate_column
        self.label = task.pool.claim_columns(3)
        self.rates = {name: Rate(column=rate_column + k) for k, name in enumerate(RATES)}
        self.rates["step_size"] = self.step = Rate()
        self.initial = np.ascontiguousarray(task.initial[:, : task.space.width])
        restarts.start_over(len(self.initial))

    @compiled
    def ask(self, batch: Batch) -> None:
        pool, restarts = self.pool, self.restarts
        if restarts.is_due:
            restarts.plan()
        local, share = restarts.local, restarts.local_restarts.share
        if local == NOBODY:
            share = 0.0
        elif not pool.better(self.champion, self.searchers[local].best):
            share = _LEADING_SHARE
        batch.count = self.largest_batch
        for i in range(batch.count):
            row, owner, slot = batch.rows[i], NOBODY, -1
            columns = pool.floats(row)
            self.disown(row)
            if self.rescoring:
                copy_words(pool.genome(self.champion), pool.genome(row))
                self.rescoring = False
            elif self.initial_sent < len(self.initial):
                copy_words(self.initial[self.initial_sent], pool.genome(row))
                self.initial_sent += 1
            else:
                if local != NOBODY and self.credit >= 0:
                    owner, slot = local, self.searchers[local].propose(row)
                if slot < 0:
                    owner = restarts.population
                    slot = self.searchers[owner].propose(row)
                self.credit = min(self.credit + share - (owner == local), float(batch.count))
                self.genes.express(row)
                columns[self.label + _STAMP] = self.searchers[owner].stamp
            columns[self.label + _OWNER], columns[self.label + _SLOT] = owner, slot

    @compiled
    def disown(self, row: int) -> None:
        """Label a candidate as no searcher's, with the champion's rates."""
        columns, inherited = self.pool.floats(row), self.pool.floats(self.champion)
        columns[self.label + _OWNER] = NOBODY
        for k in range(len(FIRST_RATES)):
            column = self.rate_column + k
            columns[column] = inherited[column] if self.remembers else FIRST_RATES[k]

    @compiled(inline=True)
    def owner_of(self, row: int) -> int:
        return int(self.pool.floats(row)[self.label + _OWNER])

    @compiled
    def tell(self, batch: Batch) -> None:
        pool, restarts, local = self.pool, self.restarts, self.restarts.local
        self.waited = 0 if local == NOBODY else self.waited + batch.count
        for i in range(batch.count):
            row = batch.rows[i]
            columns = pool.floats(row)
            owner = self.owner_of(row)
            if pool.better(row, self.champion):
                pool.copy(row, self.champion)
                self.genes.locate(self.champion)
                restarts.holder, self.remembers = owner, True
            if owner != NOBODY:
                searcher = self.searchers[owner]
                if searcher.running and searcher.stamp == columns[self.label + _STAMP]:
                    searcher.spent += 1
                    searcher.receive(row, int(columns[self.label + _SLOT]))
                    if owner == local:
                        self.waited = 0
        if self.waited > _LOST_AFTER + 10 * self.largest_batch:
            self.searchers[local].running, self.waited = False, 0
        restarts.told += batch.count
        restarts.is_due |= restarts.told >= restarts.alarm
        for owner in (restarts.population, local):
            if owner != NOBODY:
                searcher = self.searchers[owner]
                if searcher.running:
                    searcher.digest()
                restarts.is_due |= not searcher.running
        self.count_told(batch.count)

    @compiled
    def forget_scores(self) -> None:
        self._start_over()

    @python
    def _start_over(self) -> None:
        self.rescoring = self.remembers
        if not self.remembers:
            self.initial_sent = 0
        self.pool.scores[self.champion] = math.inf
        self.restarts.start_over(self.rescoring + len(self.initial) - self.initial_sent)

    @compiled
    def members(self, rows: Ints) -> int:
        """The champion, and the population's population without its own copy of it."""
        population = self.searchers[self.restarts.population]
        self.step.value = population.step
        rows[0], count, met = self.champion, 1, False
        for i in range(population.size):
            if met or self.pool.better(self.champion, population.rows[i]):
                rows[count], count = population.rows[i], count + 1
            else:
                met = True
        return count if self.pool.cost(self.champion) < math.inf else 0

    def welcome(self, migrants: Individuals, batch: Batch) -> None:
        if crown(self.pool, self.champion, migrants, batch):
            self.genes.locate(self.champion)
            self.restarts.holder, self.remembers = NOBODY, True
