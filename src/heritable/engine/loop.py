"""The compiled loop: ask, evaluate, tell, returning to Python often enough for Ctrl-C."""

from heritable.engine.search import Search
from heritable.engine.stopping import GOING_ON, NEWS, Limits
from heritable.evaluators.base import Evaluator
from heritable.native import Struct, compiled, virtual
from heritable.native.machine import clock
from heritable.native.threads import Team

_STRIDE_SECONDS = 0.01
# A look at the clock costs about as much as a small child. Large ones are timed more often, as a
# strategy may turn from quick candidates to slow ones at any moment.
_MOST_UNTIMED, _MOST_UNTIMED_WORDS = 256, 4096
_FEWEST_TO_SHARE = 256


class Loop(Struct):
    """Evaluates in strides that take about _STRIDE_SECONDS. No result depends on the strides."""

    search: Search
    limits: Limits
    team: Team
    stride: int
    shortest_stride: int
    longest_stride: int
    start: int  # the slots of the latest stride
    stop: int
    most_untimed: int  # evaluations
    reports_generations: bool
    reports_evaluations: bool

    def __init__(self, search: Search, evaluator: Evaluator, limits: Limits, reports: bool) -> None:
        self.search = search
        self.limits = limits
        self.evaluator = evaluator
        self.team = Team(evaluator, max(evaluator.lanes, 1), _FEWEST_TO_SHARE)
        self.reports_generations = reports
        self.reports_evaluations = reports and search.plan.is_slow
        self.shortest_stride = 1
        self.longest_stride = evaluator.longest_stride
        self.most_untimed = min(_MOST_UNTIMED, _MOST_UNTIMED_WORDS // search.space.width)
        if evaluator.takes_batches:
            self.shortest_stride = self.longest_stride
        elif self.reports_evaluations:
            self.longest_stride = 1
        if evaluator.takes_batches or evaluator.is_python:
            self.most_untimed = 1
        self.stride = self.shortest_stride
        self.link()  # before the first step, in which Ctrl-C would have to wait for the compiler

    @virtual
    def advance(self, seconds: float) -> int:
        """Search until a rule ends the run, there is something to report, or time is up."""
        search, ledger, limits = self.search, self.search.ledger, self.limits
        looked = clock()
        ledger.call_until(looked + seconds)
        untimed = 0
        has_called = False
        while True:
            if not ledger.waiting and search.tell() and self.reports_generations:
                return NEWS
            if has_called and self.reports_evaluations:
                return NEWS
            reason = limits.reached(search, ledger.waiting > 0)
            if reason:
                return reason
            if looked > ledger.deadline:
                return GOING_ON
            if not ledger.waiting:
                search.ask()
            start = ledger.next_waiting()
            stop = min(start + min(self.stride, limits.nfev - ledger.nfev), ledger.used)
            has_called = start < stop
            if has_called:
                self.evaluate(start, stop)
            untimed += max(stop - start, 1)
            if untimed >= min(self.stride, self.most_untimed):
                now = clock()
                self._pace(untimed, now - looked)
                looked, untimed = now, 0

    @virtual
    def evaluate(self, start: int, stop: int) -> None:
        ledger = self.search.ledger
        self.start = start
        self.stop = start + 1 if ledger.ids[start] < ledger.singly_until else stop
        self.team.run(start, self.stop)
        ledger.record(start, self.stop)

    @compiled(inline=True)
    def _pace(self, evaluations: int, seconds: float) -> None:
        fitting = min(evaluations * _STRIDE_SECONDS / seconds, 8.0 * self.stride)
        self.stride = min(max(int(fitting), self.shortest_stride), self.longest_stride)

    def step(self, seconds: float) -> int:
        if self.evaluator.needs_gil:
            return self.advance(seconds)
        return _advance_without_gil(self, seconds)


@compiled(nogil=True)
def _advance_without_gil(loop: Loop, seconds: float) -> int:
    return loop.advance(seconds)
