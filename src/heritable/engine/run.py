"""A run from start to end: time, progress, callbacks, checks, checkpoints and Ctrl-C."""

import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any

import numpy as np
from numba.core import event

from heritable.engine.checkpoints.keeper import Keeper
from heritable.engine.checkpoints.signature import Signature
from heritable.engine.drivers.base import Driver
from heritable.engine.progress import Observer, Progress, status
from heritable.engine.rechecks.final import CALLS_KEPT_BACK, check_answer
from heritable.engine.rechecks.jacobian import calls_for_jacobian, linearise_answer
from heritable.engine.rechecks.pruning import prune_answer
from heritable.engine.rechecks.stored import confirm_stored
from heritable.engine.results import result_of
from heritable.engine.search import RUNNING
from heritable.engine.stopping import (
    CALLBACK,
    GOING_ON,
    MAX_EVALS,
    MAX_TIME,
    NEWS,
    NOTICED,
    STAGE_DONE,
    TARGET,
    USED_UP,
)
from heritable.errors import FitnessError, Interrupted
from heritable.native import FloatRows, WordRows
from heritable.results.result import Result

_SLICE_SECONDS = 0.05


def _cause(error: BaseException) -> str:
    """The message of a run that this ended."""
    if isinstance(error, KeyboardInterrupt):
        return "interrupted"
    return str(error) if isinstance(error, FitnessError) else repr(error)


class Run:
    """One call of `minimize` or `Optimizer.run`."""

    def __init__(
        self, driver: Driver, keeper: Keeper | None, lock: AbstractContextManager[Any], options: Any
    ) -> None:
        self.driver = driver
        self.keeper = keeper
        self._lock = lock
        self.search = driver.search
        self.ledger = driver.ledger
        self.limits = driver.limits
        self._callback: Callable[[Result], Any] | None = options.get("callback")
        self._progress = Progress(options.get("progress"))
        self._observers: list[Observer] = [self._progress, *options.get("observers", ())]
        self._began = 0.0
        self._reported = -1
        self.is_in_step = False

    @contextmanager
    def _exclusively(self) -> Iterator[None]:
        """Other threads wait for the search, and the fitness may only read it."""
        with self._lock:
            self.is_in_step = True
            try:
                yield
            finally:
                self.is_in_step = False

    def finish(self, sign: Callable[[], Signature | None]) -> Result:
        """`sign` gives the signature of the fitness as it is at the time."""
        search = self.search
        search.link()  # before the first step, in which Ctrl-C would have to wait for the compiler
        self.driver.start()
        self._began = time.perf_counter()
        ending = RUNNING
        try:
            try:
                interrupts = self.driver.interrupts.handled(self.driver.may_be_interrupted)
                with interrupts, self.keeper or nullcontext():
                    with self._exclusively():
                        confirm_stored(search, self.limits, self.keeper, self._evaluate, sign)
                    with self._saved_as_it_goes():
                        reason = self._search_and_check()
                    search.signature = sign()  # as the calls have left the fitness's own state
                    ending = self._ending(reason)
            except BaseException as error:
                ending = _cause(error), False
                raise
            finally:
                with self._exclusively():
                    self._wind_up(ending)
            search.refuse_rounding(is_final=True)
        except KeyboardInterrupt as interrupt:
            stop = Interrupted(f"stopped after {self.ledger.nfev:,} evaluations; see its .result")
            stop.result = self._result(_cause(interrupt), success=False)
            raise stop from None
        except FitnessError as failure:
            failure.result = failure.result or self._result(_cause(failure), success=False)
            raise
        except Exception as error:  # from a callback, an operator or a schedule
            vars(error).setdefault("result", self._result(_cause(error), success=False))
            error.add_note("heritable: the run so far is this exception's .result")
            raise
        if not search.has_best:
            raise self._nothing_scored() from self.ledger.first_error
        return self._result(*self._ending(reason))

    def _ending(self, reason: int) -> tuple[str, bool]:
        success = self.limits.rules.target is None or reason == TARGET
        success &= self.limits.meets_target(self.search)
        return self.limits.explain(self.search, reason), success

    def _saved_as_it_goes(self) -> AbstractContextManager[None]:
        if self.keeper is None:
            return nullcontext()
        return self.keeper.following(self.search, self.driver.paused_in_fitness)

    def _result(self, message: str, success: bool) -> Result:
        with self._exclusively():
            return result_of(self.search, message, success)

    def _nothing_scored(self) -> FitnessError:
        text = f"none of the {self.ledger.nfev:,} evaluations gave a score"
        if self.search.refuted_at is not None:
            text = "the checkpoint is unchanged, as no point has scored since resuming"
        text += ": each failed, or its fitness or a constraint was NaN or infinitely bad"
        if first := self.ledger.first_error:
            text += f"; the first error was {first!r}"
        if missing := self.search.pool.details.never_finite():
            text += f"; at the latest points {missing}. If data are missing, drop or mask them"
        error = FitnessError(text)
        error.result = self._result(text, success=False)
        return error

    def _wind_up(self, ending: tuple[str, bool]) -> None:
        self._progress.close()
        try:
            self.driver.stop()
        finally:
            if self.keeper:
                self.search.ending = ending
                self.keeper.try_to_save(self.search)
                self.search.ending = RUNNING  # an `Optimizer` may go on

    def _evaluate(self, genomes: WordRows, kind: int) -> FloatRows:
        """The scores of points that are no candidates, as entries of this kind."""
        ledger = self.ledger
        slots = ledger.open_points(genomes, kind)
        try:
            self.driver.evaluate(slots)
            return ledger.pool.scores[ledger.rows[slots]]
        finally:
            ledger.discard(slots)

    def _search_and_check(self) -> int:
        search, limits = self.search, self.limits
        while True:
            kept_back = CALLS_KEPT_BACK if search.plan.checks_repeats else 0
            reason = self._search_and_linearise(kept_back)
            changes = self.ledger.changes
            with self._exclusively():
                if self.driver.come_to_rest():
                    prune_answer(search, limits, reason, self._evaluate)
                    if self.keeper:  # which cannot save during the check, however slow that is
                        self.keeper.save_new_scores(search)
                    check_answer(search, limits, reason, self._evaluate)
            # A lucky score ends nothing, and nor does a space whose scores do not repeat.
            is_refuted = search.watch.is_diagnosing and reason == TARGET
            is_refuted |= self.ledger.changes > changes
            if not (is_refuted or (reason == USED_UP and not self.ledger.is_used_up())):
                break
        limits.keep_back(0)
        has_more = reason == MAX_EVALS and self.ledger.nfev < limits.nfev
        return self._search() if has_more else reason

    def _search_and_linearise(self, kept_back: int) -> int:
        """What a fit's Jacobian does not need of the calls kept for it goes to the search."""
        search, limits = self.search, self.limits
        calls = calls_for_jacobian(search, limits)
        limits.keep_back(kept_back + calls)
        reason = self._search()
        limits.keep_back(kept_back)
        if not search.facts.has_residuals:
            return reason
        with self._exclusively():
            if self.driver.come_to_rest():
                linearise_answer(search, limits, reason, self._evaluate)
        has_more = reason == MAX_EVALS and self.ledger.nfev < limits.nfev
        return self._search() if has_more else reason

    def _search(self) -> int:
        search, limits = self.search, self.limits
        compiling = event.TimingListener()
        with event.install_listener("numba:compiler_lock", compiling):
            origin = time.perf_counter() - search.seconds
            if search.seconds >= limits.seconds and search.has_best:
                return self._rule_met() or MAX_TIME
            while True:
                reason = self._step(min(_SLICE_SECONDS, max(limits.seconds - search.seconds, 0)))
                search.seconds = (
                    time.perf_counter() - origin - (compiling.duration if compiling.done else 0)
                )
                self.driver.interrupts.check()
                if reason == NEWS:
                    reason = self._call_back()
                # However short `max_time` is, a run waits for one evaluation.
                if reason or (search.seconds >= limits.seconds and self._has_called()):
                    return reason or self._rule_met() or MAX_TIME
                if self.keeper:
                    with self._exclusively():
                        self.keeper.save_if_due(search)
                for observer in self._observers:
                    observer.update(self, time.perf_counter() - self._began)

    def _has_called(self) -> bool:
        return self.ledger.nfev > 0 or self.ledger.turned_away > 0

    @contextmanager
    def _stepping(self) -> Iterator[None]:
        """Ctrl-C waits until the search is whole again."""
        self.driver.is_stepping = True
        try:
            yield
        finally:
            self.driver.is_stepping = False

    def _step(self, seconds: float) -> int:
        with self._exclusively():
            with self._stepping():
                reason = self.driver.step(seconds)
                if reason == NOTICED and self.search.adapt():
                    return GOING_ON
            self.search.refuse_rounding(is_final=False)
            if reason != STAGE_DONE:
                return reason
            upcoming = self.search.next_stage()
            upcoming.strategy.link()  # which may compile, so Ctrl-C must not wait for it
            with self._stepping():
                self.search.begin(upcoming)
            return GOING_ON

    def _call_back(self) -> int:
        if self.ledger.nfev == self._reported or not self._callback:  # all were repeats
            return self._rule_met()
        self._reported = self.ledger.nfev
        try:
            answer = self._callback(self.result_so_far())
        except StopIteration:  # SciPy's way to stop
            answer = True
        # Only True stops: a callback such as `lambda r: file.write(...)` returns a number.
        stops = isinstance(answer, bool | np.bool_) and answer
        return self._rule_met() or (CALLBACK if stops else GOING_ON)

    def _rule_met(self) -> int:
        reason = self.limits.reached(self.search, self.ledger.waiting > 0)
        return GOING_ON if reason in (NOTICED, STAGE_DONE) else reason

    def result_so_far(self) -> Result:
        return self._result(*RUNNING)

    def status(self) -> tuple[float | None, str]:
        return self.limits.share_used(self.search), status(self.search)
