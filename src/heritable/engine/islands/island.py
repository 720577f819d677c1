"""One island, on whichever worker it has been sent to."""

import contextlib
import math
import threading
import time
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from heritable.details import Detail
from heritable.engine.checkpoints.fields import Fields
from heritable.engine.drivers.local import Local
from heritable.engine.ledger import Calls, Ledger
from heritable.engine.search import Search
from heritable.engine.setup import Setup
from heritable.engine.slots import EXTRA
from heritable.engine.stopping import GOING_ON, NOTICED, Limits, Rules
from heritable.errors import FitnessError
from heritable.evaluators import Objective
from heritable.evaluators.outcome import Reading
from heritable.native import WordRows
from heritable.native.kernels import notices
from heritable.plan import Facts
from heritable.results.constraints import by_name, split
from heritable.strategies.base import Algorithm, Task
from heritable.strategies.migration import Individuals, ranked

_MOST_KEPT = 8  # islands that a worker keeps built
_shelf = threading.Lock()  # guards that list


class Blueprint:
    """How any of `count` islands is built."""

    def __init__(self, algorithm: Algorithm, task: Task, count: int) -> None:
        """`task` is that of all the islands together."""
        self.algorithm = algorithm
        self.count = count
        directions = ("max" if task.maximizing else "min",)
        self._setup = Setup(task.pool.form, directions, task.seed, task.initial, 1, task.structure)
        self._facts = Facts(
            space=task.space,
            algorithm=algorithm,
            budget=task.budget and math.ceil(task.budget / count),
            batch_size=task.batch_size,
            changing=False,
        )

    def build(self, index: int) -> Search:
        seed = int(np.random.default_rng([self._setup.seed, index]).integers(2**63))
        initial = self._setup.initial[index :: self.count].copy()
        search = Search(replace(self._setup, seed=seed, initial=initial), self._facts)
        search.ledger.reuse_scores(False)  # its memory cannot travel
        return search


class IslandJob(NamedTuple):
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
    detail: Detail | None  # of the champion
    members: Individuals  # best first
    rates: list[float]
    calls: Calls
    fatal: tuple[Any, Exception] | None  # the point and the error that are to end the run


def _residuals_at_best(search: Search) -> Detail | None:
    ledger = search.ledger
    return search.pool.details.by_key.get(ledger.best_key()) if ledger.has_residuals else None


class Visit:
    """The job of a worker: its first argument names the method to call."""

    def __init__(
        self, blueprint: Blueprint, objective: Objective, ledger: Ledger, is_remote: bool
    ) -> None:
        self._blueprint = blueprint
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
        ledger = (search := self._blueprint.build(0)).ledger
        ledger.keep_log(True)
        began = time.perf_counter()
        (slot,) = slots = ledger.open_points(search.pool.form.from_given(genome), EXTRA)
        with contextlib.suppress(FitnessError):
            self._driver(search).evaluate(slots)
        values, outputs = split(ledger.log.notes.get(0, {}), by_name(ledger.requirements))
        reading = Reading.of(
            ledger.values[[slot]], len(ledger.signs), ledger.saw_integers, [outputs]
        )
        reading = reading._replace(constraints=[values] if values else None)
        if detail := _residuals_at_best(search):
            reading = reading._replace(details=[detail])
        error = ledger.first_error and self._sendable(ledger.first_error)
        return error or reading, time.perf_counter() - began

    def search(self, job: IslandJob) -> Report:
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
                if reason == NOTICED and search.adapt():
                    reason = GOING_ON
        except FitnessError as failure:
            fatal = failure.x, self._sendable(failure.__cause__ or failure)
        report = self._report(search, reason != GOING_ON, fatal)
        with _shelf:
            self._built = [*self._built[1 - _MOST_KEPT :], (job.island, search)]
        return report

    def _take_up(self, job: IslandJob) -> Search:
        with _shelf:
            search = next((s for index, s in self._built if index == job.island), None)
            self._built = [entry for entry in self._built if entry[1] is not search]
        if search is None or not job.state:
            search = self._blueprint.build(job.island)
            search.ledger.recall_only(self._known)
        ledger = search.ledger
        if not job.state:
            search.strategy.generation = search.last_gain = job.first_generation
        else:
            Fields(search).restore(job.state)
        if job.is_stale:
            search.forget_scores()
        if len(job.migrants.words) and search.settled and not ledger.open_count:
            search.welcome(job.migrants)
        search.history.due_generation = 2**62  # it keeps no history
        ledger.start_report()
        ledger.begin_run(*self._rules)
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
            detail=_residuals_at_best(search),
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
