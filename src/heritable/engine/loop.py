"""The compiled loop: ask, evaluate, tell, returning to Python often enough for Ctrl-C."""

from heritable.engine.search import Search
from heritable.engine.stopping import Limits
from heritable.evaluators.base import Evaluator
from heritable.native import Struct, compiled, virtual
from heritable.native.machine import clock
from heritable.native.threads import Team

NEW_GENERATION = -1  # what `advance` returns, besides the reasons for stopping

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
    stride_end: int
    most_untimed: int  # evaluations
    singly: int  # candidates to evaluate one by one, after their batch failed
    pauses_each_generation: bool

    def __init__(self, search: Search, evaluator: Evaluator, limits: Limits) -> None:
        self.search, self.limits, self.evaluator = search, limits, evaluator
        self.team = Team(evaluator, max(evaluator.lanes, 1), _FEWEST_TO_SHARE)
        self.shortest_stride, self.longest_stride = 1, evaluator.longest_stride
        if evaluator.takes_batches:
            self.shortest_stride = self.longest_stride = len(search.batch.rows)
        self.stride = self.shortest_stride
        self.most_untimed = min(_MOST_UNTIMED, _MOST_UNTIMED_WORDS // search.pool.space.width)

    @virtual
    def advance(self, seconds: float) -> int:
        """Search until a rule ends the run, a generation is to be reported, or time is up."""
        search, batch = self.search, self.search.batch
        looked = clock()
        deadline, untimed = looked + seconds, 0
        while True:
            reason = self.limits.reached(search)
            if reason or looked > deadline:
                return reason
            if batch.count == 0:
                search.ask()
            start = search.recorded
            count = min(1 if self.singly else self.stride, self.limits.nfev - search.nfev)
            self.stride_end = stop = min(start + count, batch.count)
            self.team.run(start, stop)
            search.record(start, stop)
            search.recorded, self.singly = stop, max(self.singly - 1, 0)
            if stop == batch.count:
                generation, first = search.strategy.generation, not search.settled
                search.tell()
                if self.pauses_each_generation and (
                    first or search.strategy.generation > generation
                ):
                    return NEW_GENERATION
            untimed += stop - start
            if untimed >= min(self.stride, self.most_untimed):
                now = clock()
                self._pace(untimed, now - looked)
                looked, untimed = now, 0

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
