"""The step between a search and its strategy that asks for re-evaluations between the batches."""

import math
from fractions import Fraction

import numpy as np

from heritable.engine.ledger import Ledger
from heritable.engine.slots import RECHECK
from heritable.native import Floats, Ints, Struct, compiled, python, virtual
from heritable.pool import COST, VIOLATION, Pool
from heritable.strategies.base import Strategy, Task

NEVER = 2**62
NOTHING, CHANGE, NOISE, FAINT_NOISE, LUCK = range(5)  # what a watch may notice

_LOST_AFTER = 1000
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


def is_coarse(cost: float) -> bool:
    """Whether it is a count, a share of trials or a rounded reading, which chance may repeat."""
    return math.isfinite(cost) and float(Fraction(cost).limit_denominator(10_000)) == cost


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
    screens: bool  # whether `holds_back` is to be asked before the strategy is told anything
    anchor: int  # a row with a freshly scored point, from which the search goes on after a finding
    passed: bool  # whether any check has
    is_diagnosing: bool  # whether it is finding out why a check failed
    saw_change: bool  # for the search to act on
    noticed: int  # something that the strategy was not built for
    starts_afresh: bool  # whether the next search is to have this one's start, and not the anchor
    noisy: bool
    changing: bool
    is_distrustful: bool  # whether any score has failed to repeat
    gaining: bool  # whether patience is to wait for its next verdict
    samples: int  # evaluations behind the best point's score, if it owns that
    error: float  # and the standard error of their mean
    checked_at: int  # the count of evaluations that the last final check stands for
    fresh_best: Floats  # the violation and cost that it found, if they refuted the stored ones
    is_refuted: bool  # by any final check since the fitness was last known to change

    def __init__(self, task: Task, strategy: Strategy, ledger: Ledger) -> None:
        self.pool = task.pool
        self.strategy = strategy
        self.ledger = ledger
        self.due = self.deadline = NEVER
        self.error = math.nan
        self.wanted = 1
        self.checked_at = -1
        self.anchor = int(self.pool.claim_rows(1)[0])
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
        self.is_distrustful = True

    def take_over(self, old: "Watch") -> None:
        """The search has restarted from what the `old` watch noticed."""

    def is_penalty(self, cost: float) -> bool:
        """Whether a cost looks like one that the fitness has given by mistake before."""
        return False

    @virtual
    def holds_back(self) -> bool:
        """Whether it has taken one of the scored candidates that are due to the strategy."""
        return False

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
    def receive(self, row: int, label: int) -> None:
        if label == self.ticket:
            self.hear(row)

    def hear(self, row: int) -> None:
        """Take in a scored re-evaluation."""
        raise NotImplementedError

    def doubt_best(self, fresh: Floats) -> None:
        """A check from outside got this violation and cost from the best point, not its own."""

    def forget(self) -> None:
        """Every score so far is stale."""
        self.ticket = self.ticket + 1
        self.samples = 0
        self.error = math.nan
        self.checked_at = -1
        self.is_refuted = False
        if self.saw_change:
            self.copy(self.anchor, self.pool.best)

    def lost_at(self) -> int:
        """When to give up on re-evaluations that go out now: they may never be told."""
        return self.clock + _LOST_AFTER + 10 * self.wanted

    def send(self, sources: Ints | list[int]) -> int:
        for source in sources:
            self.open_recheck(source)
        return len(sources)

    def open_recheck(self, source: int) -> int:
        ledger = self.ledger
        self.copy(source, row := ledger.take_row())
        slot = ledger.open_entry(row, RECHECK)
        ledger.labels[slot] = self.ticket
        return slot

    def send_routine(self, source: int) -> int:
        """A final check that an earlier stretch passed stands in for this one, which costs nothing.

        So a run in stretches searches just as far as an unbroken one.
        """
        slot = self.open_recheck(source)
        if self.ledger.final_checks and not (self.changing or self.is_distrustful):
            self.ledger.credit_check(slot)
        return 1

    def copy(self, source: int, target: int) -> None:
        for table in (self.pool.words, self.pool.scores):
            table[target] = table[source]

    def scores_of(self, row: int) -> Floats:
        return self.pool.scores[row, VIOLATION : COST + 1]

    def is_usable(self, row: int) -> bool:
        return bool(self.pool.scores[row, COST] < math.inf)

    @compiled(inline=True)
    def doubt(self) -> float:
        """How much higher the best point's true cost may well be."""
        if self.noisy and self.samples >= 4:
            return (2 + 5 / (self.samples - 2) ** 2) * self.error  # close to Student's t
        return math.inf if self.noisy or self.is_diagnosing else 0.0
