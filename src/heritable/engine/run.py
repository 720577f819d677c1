"""Driving the compiled loop from Python: time, progress, callbacks, failures and Ctrl-C."""

import math
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from numba.core import event

from heritable.engine.loop import NEW_GENERATION, Loop
from heritable.engine.progress import Progress
from heritable.engine.result import Result
from heritable.engine.stopping import CALLBACK, GOING_ON, MAX_TIME, TARGET
from heritable.errors import FitnessError, Interrupted, ScoreError
from heritable.evaluators.base import RUNNING, SCORED, WAITING
from heritable.pool import COST

_SLICE_SECONDS = 0.05

Callback = Callable[[Result], Any]


class Run:
    """One call of `minimize` or `Optimizer.run`."""

    def __init__(
        self,
        loop: Loop,
        seed: int,
        callback: Callback | None,
        skips_failures: bool,
        progress: bool | None,
    ) -> None:
        self.loop, self.search, self.limits = loop, loop.search, loop.limits
        self.seed, self.callback, self.skips_failures = seed, callback, skips_failures
        loop.pauses_each_generation = callback is not None
        self._progress = Progress(progress)
        self._first_failure: Exception | None = None
        self._start = self.search.nfev, self.search.strategy.generation

    def finish(self) -> Result:
        try:
            reason = self._search()
        except KeyboardInterrupt:
            self._settle(WAITING)
            stop = Interrupted(f"stopped after {self.search.nfev:,} evaluations; see its .result")
            stop.result = self._result("interrupted", success=False)
            raise stop from None
        finally:
            self._progress.close()
        if not self.search.has_best:
            error = FitnessError(
                f"none of the {self.search.invalid:,} evaluations gave a score: "
                "each failed, or was NaN or infinitely bad"
            )
            error.result = self._result(str(error), success=False)
            raise error from self._first_failure
        success = self.limits.rules.target is None or reason == TARGET
        return self._result(self.limits.explain(reason), success)

    def _result(self, message: str, success: bool) -> Result:
        return Result(self.search, self.seed, message, success)

    def _search(self) -> int:
        allowed = self.limits.rules.max_time
        allowed = math.inf if allowed is None else allowed
        compiling = event.TimingListener()
        with event.install_listener("numba:compiler_lock", compiling):
            began, seconds = time.perf_counter(), 0.0
            while True:
                reason = self._step(min(_SLICE_SECONDS, allowed - seconds))
                if reason == NEW_GENERATION:
                    reason = self._call_back()
                if reason:
                    return reason
                seconds = (
                    time.perf_counter() - began - (compiling.duration if compiling.done else 0)
                )
                if seconds >= allowed:
                    return MAX_TIME
                self._report(seconds, allowed)

    def _step(self, seconds: float) -> int:
        try:
            return self.loop.step(seconds)
        except Exception as error:
            if RUNNING not in self.search.sheet.states[self.search.recorded : self.loop.stride_end]:
                raise  # from an operator or a schedule
            self._fail(error)
            return GOING_ON

    def _settle(self, state: int) -> Any:
        """Record what a broken stride did score; its running candidates get `state`."""
        sheet, start, stop = self.search.sheet, self.search.recorded, self.loop.stride_end
        running = start + np.flatnonzero(sheet.states[start:stop] == RUNNING)
        sheet.states[running], sheet.values[running] = state, np.nan
        self.search.record(start, stop)
        return running

    def _fail(self, error: Exception) -> None:
        search, loop = self.search, self.loop
        skipped = self.skips_failures and not isinstance(error, ScoreError)
        whole_batch = loop.evaluator.takes_batches and loop.stride_end - search.recorded > 1
        if skipped:
            self._first_failure = self._first_failure or error
        if skipped and not whole_batch:
            self._settle(SCORED)
            loop.stride = loop.shortest_stride
            return
        running = self._settle(WAITING)
        search.nfev += len(running)
        if skipped:
            loop.singly = len(running)
            return
        space = search.pool.space
        flats = space.decode(search.pool.words, search.batch.rows[running])
        failure = (
            error
            if isinstance(error, ScoreError)
            else FitnessError(f"the fitness raised {error!r}")
        )
        failure.x = (
            space.present_batch(flats) if loop.evaluator.takes_batches else space.present(flats[0])
        )
        failure.result = self._result(str(failure), success=False)
        if failure is error:
            raise failure
        raise failure from error

    def _call_back(self) -> int:
        try:
            answer = self.callback and self.callback(self._result("running", success=True))
        except StopIteration:  # SciPy's way to stop
            answer = True
        # Only True stops: a callback such as `lambda r: file.write(...)` returns a number.
        stops = isinstance(answer, bool | np.bool_) and answer
        return self.limits.reached(self.search) or (CALLBACK if stops else GOING_ON)

    def _report(self, seconds: float, allowed: float) -> None:
        search, (nfev, generation) = self.search, self._start
        spent = (
            (search.nfev - nfev, self.limits.budget),
            (search.strategy.generation - generation, self.limits.rules.max_generations),
            (seconds, self.limits.rules.max_time),
        )
        share = max((used / limit for used, limit in spent if limit), default=None)
        best = search.sign * search.pool.scores[search.pool.best, COST]
        self._progress.update(seconds, share, f"best {best:.6g} after {search.nfev:,} evaluations")
