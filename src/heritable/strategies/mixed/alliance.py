"""The strategy for numbers beside other parts: two searches that hear of each other's points."""

import math

from heritable.native import Ints, compiled
from heritable.pool import Batch, Pool, copy_words
from heritable.strategies.base import Streaming, Task
from heritable.strategies.discrete.schedule import Schedule
from heritable.strategies.migration import Individuals
from heritable.strategies.mixed.completion import Completion
from heritable.strategies.numeric.local import LocalSearcher
from heritable.strategies.numeric.population import PopulationSearcher
from heritable.strategies.numeric.restarts import NOBODY
from heritable.strategies.numeric.searcher import rise
from heritable.strategies.numeric.strategy import NumericStrategy

_LEAST_SHARE, _MOST_SHARE = 0.1, 0.7  # of the evaluations, for the lineage
_RESTART_SHARE = 0.45  # of the portfolio's evaluations, for descents with other discrete parts
_KICKS = 0.5  # the share of them that begin beside the champion
_HOPELESS = 0.5  # times its last gain, that such a descent may be behind the champion


class Alliance(Streaming):
    """A lineage changes any part of the champion, and the portfolio moves all numbers at once.

    The lineage has most of the evaluations while it gains, and ever fewer while it does not. A
    choice may look bad only because the numbers suit another, so the portfolio's restarts give
    other discrete parts a descent of their own.
    """

    pool: Pool
    lineage: Schedule
    portfolio: NumericStrategy
    completion: Completion
    populations: list[PopulationSearcher]  # the local searchers are numbered after these
    local_searchers: list[LocalSearcher]
    single: Batch  # through which either search is asked
    patience: int
    idle: int  # the lineage's candidates since it gained, or the champion's discrete parts changed
    credit: float

    def __init__(
        self,
        task: Task,
        lineage: Schedule,
        portfolio: NumericStrategy,
        completion: Completion,
        size: int,
    ) -> None:
        """`size` is that of a point's neighbourhood."""
        self.pool, self.largest_batch = task.pool, task.batch_size or 1
        self.lineage, self.portfolio, self.completion = lineage, portfolio, completion
        self.populations = [s for s in portfolio.searchers if isinstance(s, PopulationSearcher)]
        self.local_searchers = portfolio.restarts.local_restarts.local_searchers
        self.single, self.patience = Batch(task.pool, 1), size
        self.rates = portfolio.rates | completion.rates | lineage.climb.moves.rates
        lineage.batch_size = portfolio.largest_batch = 1

    @compiled
    def ask(self, batch: Batch) -> None:
        pool, lineage, portfolio = self.pool, self.lineage, self.portfolio
        batch.count = self.largest_batch
        for i in range(batch.count):
            self.single.rows[0] = row = batch.rows[i]
            self.credit += max(_MOST_SHARE / (1 + (self.idle / self.patience) ** 2), _LEAST_SHARE)
            has_champion = pool.cost(portfolio.champion) < math.inf
            if self.credit >= 1 and has_champion and not portfolio.restarts.opening:
                self.credit, self.idle = min(self.credit - 1, 1.0), self.idle + 1
                lineage.ask(self.single)
                portfolio.disown(row)
                self.completion.reset(row)
                continue
            if has_champion:
                pool.copy(lineage.climb.parent, row)
            else:
                pool.space.sample(pool.genome(row), self.completion.rng)
                lineage.climb.moves.reset(row)
            self.completion.reset(row)
            portfolio.ask(self.single)
            lineage.disown(row)
            self._complete(row, portfolio.owner_of(row))

    @compiled
    def _complete(self, row: int, owner: int) -> None:
        """Give a searcher's candidate its discrete parts. So far it has the champion's."""
        pool, completion, portfolio = self.pool, self.completion, self.portfolio
        if owner >= len(self.populations):
            base = self.local_searchers[owner - len(self.populations)].base
            if pool.cost(base) < math.inf:
                completion.copy(base, row)
            elif pool.cost(portfolio.champion) < math.inf and completion.rng.uniform() < _KICKS:
                copy_words(pool.genome(portfolio.champion), pool.genome(row))
                completion.kick(row)
                portfolio.genes.locate(row)
            else:
                completion.scatter(row)
        elif owner != NOBODY:
            population = self.populations[owner]
            if population.generations:
                completion.breed(population, row)
            elif not portfolio.restarts.population_restarts.is_near():
                completion.scatter(row)

    @compiled
    def tell(self, batch: Batch) -> None:
        pool, portfolio = self.pool, self.portfolio
        restarts = portfolio.restarts
        for i in range(batch.count):
            row = batch.rows[i]
            if pool.better(row, portfolio.champion):
                if self.completion.differs(row, portfolio.champion):
                    restarts.local_restarts.wants_descent = restarts.is_due = True
                    self.idle = 0
                elif portfolio.owner_of(row) == NOBODY:
                    self.idle = 0
        if restarts.local_restarts.restarting and restarts.local != NOBODY:
            descent = self.local_searchers[restarts.local - len(self.populations)]
            restarts.local_restarts.share = _RESTART_SHARE
            if 0 < _HOPELESS * descent.pace < rise(pool, descent.best, portfolio.champion):
                descent.running = False
        self.lineage.tell(batch)
        portfolio.tell(batch)
        self.count_told(batch.count)

    @compiled
    def forget_scores(self) -> None:
        self.lineage.forget_scores()
        self.portfolio.forget_scores()
        self.lineage.stale, self.idle = False, 0  # the portfolio asks for the champion again

    @compiled
    def members(self, rows: Ints) -> int:
        return self.portfolio.members(rows)

    def welcome(self, migrants: Individuals, batch: Batch) -> None:
        self.lineage.welcome(migrants, batch)
        self.portfolio.welcome(migrants, batch)
