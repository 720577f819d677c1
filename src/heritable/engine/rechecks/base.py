"""The step between a search and its strategy that asks for re-evaluations between the batches."""

import math

import numpy as np

from heritable.engine.ledger import Ledger
from heritable.engine.slots import RECHECK
from heritable.native import Floats, Ints, Struct, compiled, python
from heritable.pool import COST, VIOLATION, Pool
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
    """By itself it is idle. A subclass overrides `interject` and `hear`.

    Re-evaluations come as batches of their own, so the strategy's batches stay as they would be.
    They are rare, so subclasses are plain Python and compile nothing.
    """

    pool: Pool
    strategy: Strategy
    ledger: Ledger
    wanted: int  # candidates that the strategy last asked for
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
    gaining: bool  # whether patience is to wait for its next verdict
    samples: int  # evaluations behind the best point's score, if it owns that
    error: float  # and the standard error of their mean
    checked_at: int  # the count of evaluations that the last final check stands for
    fresh_best: Floats  # the violation and cost that it found, if they refuted the stored ones
    is_refuted: bool  # by any final check since the fitness was last known to change

    def __init__(self, task: Task, strategy: Strategy, ledger: Ledger) -> None:
        self.pool, self.strategy, self.ledger = task.pool, strategy, ledger
        self.due = self.deadline = NEVER
        self.error, self.wanted, self.checked_at = math.nan, 1, -1
        self.recent, self.suspect = self.pool.claim_rows(2).tolist()
        self.fresh_best = np.full(2, math.inf)

    @property
    def owns_best(self) -> bool:
        """Whether it writes `pool.best` itself, as single scores cannot be trusted."""
        return not self.ledger.keeps_best

    @owns_best.setter
    def owns_best(self, owns: bool) -> None:
        self.ledger.keeps_best = not owns

    def distrust_scores(self) -> None:
        """A point has not repeated its score, so from now on none is answered from memory."""
        self.ledger.memory.recalls = self.ledger.memory.remembers = False

    def take_over(self, old: "Watch") -> None:
        """The search has restarted from what the `old` watch noticed."""
        self.owns_best, self.samples, self.error = self.noisy, old.samples, old.error

    def reported_scores(self) -> Floats:
        """The violation and cost of the best point, as far as they are known."""
        return self.fresh_best if self.is_corrected else self.scores_of(self.pool.best)

    @property
    def is_corrected(self) -> bool:
        return self.checked_at >= self.ledger.nfev and bool(self.fresh_best[COST] < math.inf)

    @python
    def attend(self) -> int:
        count = self.interject()
        self.clock += count
        return count

    def interject(self) -> int:
        """Ask for any re-evaluations with `send`, return how many, and set `due`."""
        raise NotImplementedError

    @python
    def hear(self, row: int) -> None:
        """Take in a scored re-evaluation."""
        raise NotImplementedError

    def doubt_best(self, fresh: Floats) -> None:
        """A check from outside got this violation and cost from the best point, not its own."""

    def forget(self) -> None:
        """Every score so far is stale."""
        self.ticket, self.samples, self.error = self.ticket + 1, 0, math.nan
        self.checked_at, self.is_refuted = -1, False
        self.pool.scores[self.recent] = math.inf
        if self.saw_change:
            self.copy(self.suspect, self.pool.best)

    def lost_at(self) -> int:
        """When to give up on re-evaluations that go out now: they may never be told."""
        return self.clock + _LOST_AFTER + 10 * self.wanted

    def send(self, sources: Ints | list[int]) -> int:
        for source in sources:
            self._send(source)
        return len(sources)

    def _send(self, source: int) -> int:
        ledger = self.ledger
        slot = ledger.open_entry(row := ledger.take_row(), RECHECK)
        ledger.labels[slot] = self.ticket
        self.copy(source, row)
        return slot

    def send_routine(self, source: int) -> int:
        """A final check that an earlier stretch passed stands in for this one, which costs nothing.

        So a run in stretches searches just as far as an unbroken one.
        """
        slot = self._send(source)
        if self.ledger.final_checks and self.ledger.memory.remembers:
            self.ledger.credit_check(slot)
        return 1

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
