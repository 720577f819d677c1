"""A run from start to end: time, progress, callbacks, checkpoints and Ctrl-C."""

import time
from collections.abc import Callable
from typing import Any

import numpy as np
from numba.core import event

from heritable.engine.checkpoints.keeper import Keeper
from heritable.engine.drivers.base import Driver
from heritable.engine.loop import NEW_GENERATION
from heritable.engine.progress import Progress, status
from heritable.engine.rechecks.verifying import close, is_closing_due, verify_resumed
from heritable.engine.result import Result
from heritable.engine.stopping import CALLBACK, GOING_ON, MAX_TIME, NOTICED, TARGET
from heritable.errors import FitnessError, Interrupted
from heritable.evaluators.base import SCORED

_SLICE_SECONDS = 0.05

Callback = Callable[[Result], Any]


class Run:
    """One call of `minimize` or `Optimizer.run`."""

    def __init__(
        self,
        driver: Driver,
        keeper: Keeper | None,
        callback: Callback | None,
        progress: bool | None,
        signature: str | None,
    ) -> None:
        self.driver, self.keeper, self.callback = driver, keeper, callback
        self.state, self.search, self.limits = driver.state, driver.search, driver.limits
        self._progress, self._signature = Progress(progress), signature

    def finish(self) -> Result:
        self.driver.start()
        try:
            try:
                with self.driver.interrupts.handled():
                    self._verify()
                    reason = self._search_and_check()
            finally:
                self._wind_up()
        except KeyboardInterrupt:
            stop = Interrupted(f"stopped after {self.search.nfev:,} evaluations; see its .result")
            stop.result = self.state.result("interrupted", success=False)
            raise stop from None
        except FitnessError as failure:
            failure.result = failure.result or self.state.result(str(failure), success=False)
            raise
        except Exception as error:  # from a callback, an operator or a schedule
            vars(error).setdefault("result", self.state.result(repr(error), success=False))
            error.add_note("heritable: the run so far is this exception's .result")
            raise
        if not self.search.has_best:
            raise self._nothing_scored() from self.driver.recovery.first_error
        success = self.limits.rules.target is None or reason == TARGET
        success &= self.limits.meets_target(self.search)
        return self.state.result(self.limits.explain(self.search, reason), success)

    def _nothing_scored(self) -> FitnessError:
        text = f"none of the {self.search.nfev:,} evaluations gave a score"
        if self.state.refuted_at is not None:
            text = "the checkpoint is unchanged, as no point has scored since resuming"
        text += ": each failed, or its fitness or a constraint was NaN or infinitely bad"
        if first := self.driver.recovery.first_error:
            text += f"; the first error was {first!r}"
        error = FitnessError(text)
        error.result = self.state.result(text, success=False)
        return error

    def _wind_up(self) -> None:
        self._progress.close()
        try:
            self.driver.stop()
        finally:
            if self.keeper:
                self.keeper.try_to_save(self.state)
        # Scores that came out of turn count only now: a resumed run takes them in their turn.
        self.search.record(self.search.recorded, self.search.batch.count)

    def _verify(self) -> None:
        refuted = verify_resumed(self.state, self.driver.probe_strictly, self._signature)
        if refuted and self.keeper and self.search.pool.objectives > 1:
            self.keeper.keep_a_copy(self.search.calls)  # a faulty edit may cost most of the front

    def _search_and_check(self) -> int:
        while True:
            self.limits.keep_back(self.search, is_closing_due(self.state))
            reason = self._search()
            if reason != NOTICED and self.driver.come_to_rest():
                close(self.state, self.limits, self.driver.probe)
            if not (reason == TARGET and self.search.watch.inquiring):  # a lucky score ends nothing
                return reason

    def _search(self) -> int:
        state, limits = self.state, self.limits
        compiling = event.TimingListener()
        with event.install_listener("numba:compiler_lock", compiling):
            origin = time.perf_counter() - state.seconds
            if state.seconds >= limits.seconds and self.search.has_best:
                return limits.reached(self.search) or MAX_TIME
            while True:
                reason = self._step(min(_SLICE_SECONDS, max(limits.seconds - state.seconds, 0)))
                state.seconds = (
                    time.perf_counter() - origin - (compiling.duration if compiling.done else 0)
                )
                self.driver.interrupts.check()
                if reason == NEW_GENERATION:
                    reason = self._call_back()
                if reason or (state.seconds >= limits.seconds and self._has_a_score()):
                    return reason or MAX_TIME
                if self.keeper:
                    self.keeper.save_if_due(state)
                self._progress.update(self._status)

    def _has_a_score(self) -> bool:
        """However short `max_time` is, a run waits for one evaluation."""
        return self.search.nfev > 0 or SCORED in self.search.sheet.states

    def _step(self, seconds: float) -> int:
        self.driver.is_stepping = True
        try:
            return self.driver.step(seconds)
        finally:
            self.driver.is_stepping = False

    def _call_back(self) -> int:
        try:
            answer = self.callback and self.callback(self.state.result("running", success=True))
        except StopIteration:  # SciPy's way to stop
            answer = True
        # Only True stops: a callback such as `lambda r: file.write(...)` returns a number.
        stops = isinstance(answer, bool | np.bool_) and answer
        return self.limits.reached(self.search) or (CALLBACK if stops else GOING_ON)

    def _status(self) -> tuple[float | None, str]:
        return self.limits.share_used(self.search, self.state.seconds), status(self.search)
