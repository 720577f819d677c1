"""The step between a search and its strategy that slips re-evaluations in among the batches."""

import math

import numpy as np

from heritable.native import Floats, Ints, Struct, compiled, python
from heritable.pool import COST, VIOLATION, Batch, Pool
from heritable.strategies.base import Strategy, Task

NEVER = 2**62
NOTHING, CHANGE, NOISE, FAINT_NOISE = range(4)  # what a watch may notice

_LOST_AFTER = 1000
FEWEST_TO_TRUST = 8  # samples
_JITTER, _SINGLE_PRECISION_JITTER = 1e-9, 1e-5  # as fractions of the score
_CANCELLATION, _LARGEST_TERM = 1e-11, 100.0


def repeats(first: Floats, second: Floats, scale: float) -> bool:
    """Whether two rows of scores differ by rounding alone.

    A score near zero may be what is left of larger terms, whose size `scale` suggests.
    """
    floor = _CANCELLATION * min(abs(scale), _LARGEST_TERM)
    for a, b in zip(first.tolist(), second.tolist(), strict=True):
        if a != b:
            single = all(abs(v) < 2**24 and v % 1 and v == float(np.float32(v)) for v in (a, b))
            share = _SINGLE_PRECISION_JITTER if single else _JITTER
            if not math.isclose(a, b, rel_tol=share, abs_tol=floor):
                return False
    return True


def are_pass_or_fail(costs: Floats) -> bool:
    return bool(((costs == 0) | (abs(costs) == 1)).all())


class Watch(Struct):
    """By itself it is idle. A subclass calls `attend`, and overrides `interject` and `hear`.

    Re-evaluations come as batches of their own, so the strategy's batches stay as they would be.
    They are rare, so subclasses are plain Python and compile nothing.
    """

    pool: Pool
    strategy: Strategy
    batch: Batch
    active: bool
    held: Batch  # the strategy's candidates, until it can be told as many as it asked for
    wanted: int
    column: int  # of a row's tag: the epoch for the strategy's own, or else minus a ticket
    epoch: int  # counts the changes
    ticket: int  # only re-evaluations that carry the latest are heard
    clock: int  # candidates asked for, or evaluations if there were more
    due: int  # from this time on, `interject` is called before each batch
    deadline: int  # no batch of the strategy's runs across this time
    recent: int  # a row with a copy of a recent candidate
    suspect: int  # a row with the best point, scored afresh after a check has failed
    passed: bool  # whether any check has
    inquiring: bool  # into a check that failed
    saw_change: bool  # for the search to act on
    noticed: int  # something that the strategy was not built for
    noisy: bool
    owns_best: bool  # whether it writes `pool.best`, as single scores cannot be trusted
    gaining: bool  # whether patience is to wait for its next verdict
    samples: int  # evaluations behind the best point's score, if it owns that
    error: float  # and the standard error of their mean

    def __init__(self, task: Task, strategy: Strategy, batch: Batch) -> None:
        self.pool, self.strategy, self.batch, self.held = task.pool, strategy, batch, batch
        self.due = self.deadline = NEVER
        self.error = math.nan

    def attend(self) -> None:
        self.active, self.held = True, Batch(self.pool, len(self.batch.rows))
        self.column = self.pool.claim_columns(1)
        self.recent, self.suspect = self.pool.claim_rows(2).tolist()

    @python
    def interject(self) -> int:
        """Put any re-evaluations in the batch with `send`, return how many, and set `due`."""
        raise NotImplementedError

    @python
    def hear(self, row: int) -> None:
        """Take in a scored re-evaluation."""
        raise NotImplementedError

    def doubt_best(self, fresh: Floats) -> None:
        """A check from outside got this violation and cost from the best point, not its own."""

    def forget(self) -> None:
        """Every score so far is stale."""
        self.epoch, self.ticket = self.epoch + 1, self.ticket + 1
        self.owns_best, self.samples, self.error = False, 0, math.nan
        if self.active:
            self.pool.scores[self.recent], self.held.count = math.inf, 0
        if self.saw_change:
            self.copy(self.suspect, self.pool.best)

    def lost_at(self) -> int:
        """When to give up on re-evaluations that go out now: they may never be told."""
        return self.clock + _LOST_AFTER + 10 * self.wanted

    def send(self, sources: Ints | list[int]) -> int:
        words = self.pool.words
        for source, row in zip(sources, self.batch.rows, strict=False):
            words[row] = words[source]
            words.view(np.float64)[row, self.column] = -self.ticket
        return len(sources)

    def copy(self, source: int, target: int) -> None:
        for table in (self.pool.words, self.pool.scores):
            table[target] = table[source]

    def finite_costs(self) -> Floats:
        """Those of all rows, which are a sample of recent ones."""
        costs = self.pool.scores[:, COST]
        return costs[np.isfinite(costs)]

    def scores_of(self, row: int) -> Floats:
        return self.pool.scores[row, VIOLATION : COST + 1]

    def is_usable(self, row: int) -> bool:
        return bool(self.pool.scores[row, COST] < math.inf)

    @compiled(inline=True)
    def doubt(self) -> float:
        """How much higher the best point's true cost may well be."""
        if self.noisy and self.samples >= FEWEST_TO_TRUST:
            return 2 * self.error
        return math.inf if self.noisy or self.inquiring else 0.0

    @compiled
    def ask(self, nfev: int) -> None:
        batch, self.clock = self.batch, max(self.clock, nfev)
        batch.count = self.interject() if self.clock >= self.due else 0
        if batch.count == 0:
            self.strategy.ask(batch)
            self.wanted = batch.count
            if self.held.count >= self.wanted:
                self.held.count = 0
            if self.clock < self.deadline:
                batch.count = min(batch.count, self.deadline - self.clock)
            for i in range(batch.count):
                self.pool.floats(batch.rows[i])[self.column] = self.epoch
        self.clock += batch.count

    @compiled
    def tell(self) -> None:
        pool, batch, held = self.pool, self.batch, self.held
        whole = held.count == 0 and batch.count == self.wanted
        for i in range(batch.count):
            whole &= pool.floats(batch.rows[i])[self.column] == self.epoch
        if whole:
            if self.clock >= self.due:
                pool.copy(batch.rows[0], self.recent)
            self.strategy.tell(batch)
            return
        for i in range(batch.count):
            tag = pool.floats(batch.rows[i])[self.column]
            if tag == self.epoch:
                held.rows[held.count] = batch.exchange(i, held.rows[held.count])
                held.count += 1
                if held.count == self.wanted:
                    self.strategy.tell(held)
                    held.count = 0
            elif tag == -self.ticket:
                self.hear(batch.rows[i])
