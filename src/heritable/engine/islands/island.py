"""One island, on whichever worker it has been sent to."""

import contextlib
import math
import threading
import time
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, cast

import numpy as np

from heritable.engine.checkpoints.fields import Fields
from heritable.engine.drivers.local import Local
from heritable.engine.ledger import Calls, Ledger
from heritable.engine.log import Log
from heritable.engine.rechecks.expectations import Expectations
from heritable.engine.search import Search
from heritable.engine.slots import EXTRA
from heritable.engine.stopping import GOING_ON, Limits, Rules
from heritable.errors import FitnessError
from heritable.evaluators import Objective
from heritable.evaluators.outcome import Reading
from heritable.native import WordRows
from heritable.native.kernels import notices
from heritable.pool import Pool
from heritable.strategies.base import Algorithm, Task
from heritable.strategies.migration import Host, Individuals, ranked

_MOST_KEPT = 8  # islands that a worker keeps built
_shelf = threading.Lock()  # guards that list


@dataclass(frozen=True)
class Plan:
    """How any of `count` islands is built."""

    algorithm: Algorithm
    task: Task
    count: int

    def build(self, index: int) -> Search:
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
        search = Search(self.algorithm, task, directions, Expectations(changing=False))
        search.ledger.memory.recalls = search.ledger.memory.remembers = False  # it cannot travel
        search.ledger.explores = False
        return search


class Assignment(NamedTuple):
    island: int
    state: bytes  # empty for an island that has not begun
    first_generation: int  # for such an island
    is_stale: bool  # the fitness has changed
    migrants: Individuals
    nfev: int  # it stops at any of these, or when the seconds are up
    generation: int
    cost: float
    seconds: float


class Report(NamedTuple):
    state: bytes
    has_stopped: bool
    nfev: int
    invalid: int
    generation: int
    last_gain: int
    champion: Individuals
    members: Individuals  # best first
    rates: list[float]
    calls: Calls
    fatal: tuple[Any, Exception] | None  # the point and the error that are to end the run


class Visit:
    """The job of a worker: its first argument names the method to call."""

    def __init__(self, plan: Plan, objective: Objective, ledger: Ledger, is_remote: bool) -> None:
        self._plan = plan
        self._objective = objective
        self._is_remote = is_remote
        self._rules = (ledger.retries, ledger.skips, ledger.log.is_on)
        self._known = ledger.memory.rows
        self._built: list[tuple[int, Search]] = []

    def __call__(self, method: str, argument: Any) -> Any:
        with notices(False):
            return getattr(self, method)(argument)

    def _driver(self, search: Search) -> Local:
        evaluator = self._objective.evaluator(search.ledger, 1)
        return Local(evaluator, search, Limits(Rules(), search, True), False)

    def score(self, genome: WordRows) -> tuple[Reading | Exception, float]:
        """The outcome of one point outside the search, and its seconds."""
        ledger = (search := self._plan.build(0)).ledger
        ledger.log.is_on = True
        began = time.perf_counter()
        (slot,) = slots = ledger.open_points(genome, EXTRA)
        with contextlib.suppress(FitnessError):
            self._driver(search).evaluate(slots)
        notes = [ledger.log.notes.get(0, {})]
        reading = Reading.of(ledger.values[[slot]], len(ledger.signs), ledger.saw_integers, notes)
        error = ledger.first_error and self._sendable(ledger.first_error)
        return error or reading, time.perf_counter() - began

    def search(self, job: Assignment) -> Report:
        search = self._take_up(job)
        driver = self._driver(search)
        fatal = None
        limits, reason = driver.limits, GOING_ON
        limits.nfev = job.nfev
        limits.generation = job.generation
        limits.cost = job.cost
        deadline = time.perf_counter() + job.seconds
        try:
            while not reason and (left := deadline - time.perf_counter()) > 0:
                reason = driver.step(left)
        except FitnessError as failure:
            fatal = failure.x, self._sendable(failure.__cause__ or failure)
        report = self._report(search, reason != GOING_ON, fatal)
        with _shelf:
            self._built = [*self._built[1 - _MOST_KEPT :], (job.island, search)]
        return report

    def _take_up(self, job: Assignment) -> Search:
        with _shelf:
            search = next((s for index, s in self._built if index == job.island), None)
            self._built = [entry for entry in self._built if entry[1] is not search]
        if search is None or not job.state:
            search = self._plan.build(job.island)
            search.ledger.memory.rewrite(self._known)
            search.ledger.memory.recalls = len(self._known) > 0
        ledger = search.ledger
        if not job.state:
            search.strategy.generation = search.last_gain = job.first_generation
        else:
            Fields(search).restore(job.state)
        if job.is_stale:
            search.forget_scores()
        if len(job.migrants.words) and search.settled and not ledger.open_count:
            ledger.repay_batch(0)
            cast(Host, search.strategy).welcome(job.migrants, ledger.batch)
        search.history.due_generation = 2**62  # it keeps no history
        ledger.log = Log(ledger.log.width, ledger.signs)
        ledger.failures = []
        ledger.first_error = None
        ledger.retries, ledger.skips, ledger.log.is_on = self._rules
        ledger.are_timed = ledger.log.is_on
        return search

    def _report(self, search: Search, has_stopped: bool, fatal: Any) -> Report:
        pool, ledger = search.pool, search.ledger
        return Report(
            state=Fields(search).to_bytes(),
            has_stopped=has_stopped,
            nfev=ledger.nfev,
            invalid=ledger.invalid,
            generation=search.strategy.generation,
            last_gain=search.last_gain,
            champion=Individuals.of(pool, [pool.best]),
            members=Individuals.of(pool, ranked(pool, search.member_rows())),
            rates=[rate.value for rate in search.strategy.rates.values()],
            calls=ledger.calls()._replace(
                error=ledger.first_error and self._sendable(ledger.first_error)
            ),
            fatal=fatal,
        )

    def _sendable(self, error: Any) -> Any:
        from heritable.parallel.inside import portable_error  # `import heritable` can do without

        return portable_error(error) if self._is_remote else error
