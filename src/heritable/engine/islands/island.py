"""One island, on whichever worker it has been sent to."""

import math
import threading
import time
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from heritable.engine.checkpoints.fields import Fields
from heritable.engine.drivers.local import Local
from heritable.engine.failures import Failure, Failures
from heritable.engine.rechecks.expectations import Expectations
from heritable.engine.recovery import Recovery
from heritable.engine.state import State
from heritable.engine.stopping import GOING_ON, Limits, Rules
from heritable.errors import FitnessError
from heritable.evaluators import evaluator_for
from heritable.native import Floats, WordRows
from heritable.native.cache import notices
from heritable.pool import Pool
from heritable.strategies.base import Algorithm, Task
from heritable.strategies.migration import Individuals, ranked

_MOST_KEPT = 8  # islands that a worker keeps built
_shelf = threading.Lock()  # guards that list


@dataclass(frozen=True)
class Plan:
    """How any of `count` islands is built."""

    algorithm: Algorithm
    task: Task
    count: int

    def build(self, index: int) -> State:
        whole = self.task
        task = replace(
            whole,
            pool=Pool(whole.space),
            seed=int(np.random.default_rng([whole.seed, index]).integers(2**63)),
            initial=whole.initial[index :: self.count].copy(),
            budget=whole.budget and math.ceil(whole.budget / self.count),
            threads=1,
        )
        directions = ("max" if task.maximizing else "min",)
        return State(self.algorithm, task, directions, Expectations(changing=False))


class Order(NamedTuple):
    island: int
    state: NDArray[np.uint8]  # empty for an island that has not begun
    first_generation: int  # for such an island
    is_stale: bool  # the fitness has changed
    migrants: Individuals
    nfev: int  # it stops at any of these, or when the seconds are up
    generation: int
    cost: float
    seconds: float


class Report(NamedTuple):
    state: NDArray[np.uint8]
    has_stopped: bool
    nfev: int
    invalid: int
    generation: int
    last_gain: int
    champion: Individuals
    members: Individuals  # best first
    rates: list[float]
    failures: list[Failure]
    first_error: Exception | None
    fatal: tuple[Any, Exception] | None  # the point and the error that are to end the run


class Visit:
    """The job of a worker: its first argument names the method to call."""

    def __init__(
        self, plan: Plan, calling: tuple[Any, Any, bool], rules: tuple[str, int], is_remote: bool
    ) -> None:
        self._plan, self._rules, self._is_remote = plan, rules, is_remote
        self._fitness, self._constraints, self._vectorized = calling
        self._built: list[tuple[int, State]] = []

    def __call__(self, method: str, argument: Any) -> Any:
        with notices(False):
            return getattr(self, method)(argument)

    def _driver(self, state: State) -> Local:
        search = state.search
        evaluator = evaluator_for(
            self._fitness, self._constraints, search.sheet, self._vectorized, 1
        )
        limits = Limits(Rules(), search, 0.0, True)
        return Local(evaluator, Recovery(state, *self._rules), limits, False)

    def try_out(self, genomes: WordRows) -> list[Floats | Exception]:
        outcomes = self._driver(self._plan.build(0)).try_out(genomes)
        return [self._sendable(own) if isinstance(own, Exception) else own for own in outcomes]

    def search(self, order: Order) -> Report:
        state = self._take_up(order)
        driver, fatal = self._driver(state), None
        limits, reason = driver.limits, GOING_ON
        limits.nfev, limits.generation, limits.cost = order.nfev, order.generation, order.cost
        deadline = time.perf_counter() + order.seconds
        try:
            while not reason and (left := deadline - time.perf_counter()) > 0:
                reason = driver.step(left)
        except FitnessError as failure:
            fatal = failure.x, self._sendable(failure.__cause__ or failure)
        report = self._report(driver, reason != GOING_ON, fatal)
        with _shelf:
            self._built = [*self._built[1 - _MOST_KEPT :], (order.island, state)]
        return report

    def _take_up(self, order: Order) -> State:
        with _shelf:
            state = next((s for index, s in self._built if index == order.island), None)
            self._built = [entry for entry in self._built if entry[1] is not state]
        if state is None or not order.state.size:
            state = self._plan.build(order.island)
        search: Any = state.search
        if not order.state.size:
            search.strategy.generation = search.last_gain = order.first_generation
        else:
            Fields(search).restore(order.state)
        if order.is_stale:
            state.forget_scores()
        if len(order.migrants.words) and search.settled and search.batch.count == 0:
            search.strategy.welcome(order.migrants, search.batch)
        search.history.due_generation, state.failures = 2**62, Failures()  # it keeps no history
        return state

    def _report(self, driver: Local, has_stopped: bool, fatal: Any) -> Report:
        search, error = driver.search, driver.recovery.first_error
        pool, rows = search.pool, search.history.members
        return Report(
            state=Fields(search).contents(),
            has_stopped=has_stopped,
            nfev=search.nfev,
            invalid=search.invalid,
            generation=search.strategy.generation,
            last_gain=search.last_gain,
            champion=Individuals.of(pool, [pool.best]),
            members=Individuals.of(pool, ranked(pool, rows[: search.strategy.members(rows)])),
            rates=[rate.value for rate in search.strategy.rates.values()],
            failures=driver.state.failures.entries,
            first_error=error and self._sendable(error),
            fatal=fatal,
        )

    def _sendable(self, error: Any) -> Any:
        from heritable.parallel.inside import portable_error  # `import heritable` can do without

        return portable_error(error) if self._is_remote else error
