"""The strategy for numbers beside other parts: two searches that hear of each other's points."""

import math

from heritable.native import Ints, compiled
from heritable.pool import VIOLATION, Batch, copy_words
from heritable.strategies.base import Streaming, Task
from heritable.strategies.discrete.lineage import Lineage
from heritable.strategies.discrete.seen import Seen
from heritable.strategies.migration import Individuals, adopt_best_migrant
from heritable.strategies.mixed.completion import Completion
from heritable.strategies.numeric.local import LocalSearcher
from heritable.strategies.numeric.searcher import rise
from heritable.strategies.numeric.strategy import NumericStrategy
from heritable.strategies.portfolio import NOBODY, Portfolio, Searcher

_LEAST_SHARE, _MOST_SHARE = 0.1, 0.7  # of the evaluations, for the lineage
_RESTART_SHARE = 0.45  # of the numeric evaluations, for descents with other discrete parts
_KICKS = 0.5  # the share of those descents that begin beside the champion
_HOPELESS = 0.5  # times its last gain, that such a descent may be behind the champion
_HOPELESS_WITH_GRADIENT = 10  # as its steps are then cheap
_POPULATION = 0  # its place among the numeric searchers
_LINEAGE = 1  # its place in the portfolio


class _Numbers(Searcher):
    """The numeric strategy's candidates, each completed with discrete parts."""

    numeric: NumericStrategy
    lineage: Lineage
    completion: Completion
    local_searchers: list[LocalSearcher]  # numbered from 1, after the population
    single: Batch  # through which it is asked
    hopeless: float

    def __init__(self, numeric: NumericStrategy, lineage: Lineage, completion: Completion) -> None:
        super().__init__(numeric.pool, completion.rng)
        self.numeric = numeric
        self.lineage = lineage
        self.completion = completion
        self.local_searchers = numeric.restarts.local_restarts.local_searchers
        self.single = Batch(self.pool, 1)
        self.running = True
        self.hopeless = (
            _HOPELESS_WITH_GRADIENT if numeric.restarts.local_restarts.check else _HOPELESS
        )
        numeric.largest_batch = 1

    @compiled
    def propose(self, row: int) -> int:
        pool, lineage = self.pool, self.lineage
        if lineage.has_parent():
            pool.copy(lineage.parent, row)
        else:
            pool.space.sample(pool.genome(row), self.rng)
            lineage.moves.reset(row)
        self.single.rows[0] = row
        self.numeric.ask(self.single)
        self._complete(row, self.numeric.portfolio.owner_of(row))
        lineage.seen.recall(row)
        return 0

    @compiled
    def _complete(self, row: int, owner: int) -> None:
        """Give a numeric searcher's candidate its discrete parts. So far it has the champion's."""
        pool, completion, numeric = self.pool, self.completion, self.numeric
        if owner > _POPULATION:
            base = self.local_searchers[owner - 1].base
            if pool.scores[base, VIOLATION] < math.inf:
                completion.copy(base, row)
            elif pool.cost(numeric.champion) < math.inf and self.rng.uniform() < _KICKS:
                copy_words(pool.genome(numeric.champion), pool.genome(row))
                completion.kick(row)
                numeric.genes.locate(row)
            else:
                completion.scatter(row)
        elif owner != NOBODY:
            population = numeric.population
            if population.generations:
                completion.breed(population, row)
            elif not numeric.runs.population_is_near:
                completion.scatter(row)

    @compiled
    def receive(self, row: int, slot: int) -> None:
        """The numeric strategy is told whole batches, with the lineage's candidates among them."""

    @compiled
    def digest(self) -> None:
        """End a descent with other discrete parts as soon as it cannot catch the champion."""
        runs = self.numeric.runs
        if runs.local_is_restart and runs.local != NOBODY:
            descent = self.local_searchers[runs.local - 1]
            runs.local_share = max(runs.local_share, _RESTART_SHARE)
            if (
                0
                < self.hopeless * descent.pace
                < rise(self.pool, descent.best, self.numeric.champion)
            ):
                descent.running = False


class MixedStrategy(Streaming):
    """A lineage changes any part of the champion, and the numeric search moves all numbers at once.

    The lineage has most of the evaluations while it gains, and ever fewer while it does not. A
    choice may look bad only because the numbers suit another, so the numeric restarts give other
    discrete parts a descent of their own.
    """

    lineage: Lineage
    numeric: NumericStrategy
    completion: Completion
    portfolio: Portfolio
    patience: int
    idle: int  # the lineage's candidates since it gained, or the champion's discrete parts changed

    takes_migrants = True

    def __init__(
        self,
        task: Task,
        lineage: Lineage,
        numeric: NumericStrategy,
        completion: Completion,
        size: int,
    ) -> None:
        """`size` is that of a point's neighbourhood."""
        self.largest_batch = task.batch_size or 1
        self.patience = size
        self.lineage = lineage
        self.numeric = numeric
        self.completion = completion
        lineage.seen = Seen(task.pool, task.batch_size)
        searchers = _Numbers(numeric, lineage, completion), lineage
        self.portfolio = Portfolio(task.pool, searchers, 1)
        self.rates = numeric.rates

    @compiled
    def ask(self, batch: Batch) -> None:
        lineage = self.lineage
        batch.count = self.largest_batch
        lineage.running = lineage.has_parent() and not self.numeric.runs.is_opening
        for i in range(batch.count):
            row = batch.rows[i]
            lineage.share = max(_MOST_SHARE / (1 + (self.idle / self.patience) ** 2), _LEAST_SHARE)
            if self.portfolio.deal(row) == _LINEAGE:
                self.idle += 1
                self.numeric.disown(row)

    @compiled
    def tell(self, batch: Batch) -> None:
        numeric, runs = self.numeric, self.numeric.runs
        for i in range(batch.count):
            row = batch.rows[i]
            if numeric.pool.better(row, numeric.champion):
                if self.completion.differs(row, numeric.champion):
                    runs.wants_descent = runs.is_due = True
                    self.idle = 0
                elif numeric.portfolio.owner_of(row) == NOBODY:
                    self.idle = 0
            self.portfolio.deliver(row)
            self.lineage.overhear(row)
        self.portfolio.digest()
        numeric.tell(batch)
        self.count_told(batch.count)

    @compiled
    def forget_scores(self) -> None:
        self.lineage.forget_scores()
        self.numeric.forget_scores()
        self.idle = 0

    @compiled
    def members(self, rows: Ints) -> int:
        return self.numeric.members(rows)

    def welcome(self, migrants: Individuals, batch: Batch) -> None:
        adopt_best_migrant(self.lineage.pool, self.lineage.parent, migrants, batch)
        self.numeric.welcome(migrants, batch)
