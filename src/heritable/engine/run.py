"""Driving the compiled loop from Python: time, progress, callbacks, checkpoints and Ctrl-C."""

import time
from collections.abc import Callable
from typing import Any

import numpy as np
from numba.core import event

from heritable.engine.checkpoints.keeper import Keeper
from heritable.engine.interrupts import Interrupts
from heritable.engine.loop import NEW_GENERATION, Loop
from heritable.engine.progress import Progress
from heritable.engine.recovery import Recovery
from heritable.engine.result import Result
from heritable.engine.stopping import CALLBACK, GOING_ON, MAX_TIME, TARGET
from heritable.errors import FitnessError, Interrupted
from heritable.pool import COST

_SLICE_SECONDS = 0.05

Callback = Callable[[Result], Any]


class Run:
    """One call of `minimize` or `Optimizer.run`."""

    def __init__(
        self,
        loop: Loop,
        recovery: Recovery,
        keeper: Keeper | None,
        callback: Callback | None,
        progress: bool | None,
    ) -> None:
        self.loop, self.search, self.limits = loop, loop.search, loop.limits
        self.state, self.recovery, self.keeper, self.callback = (
            recovery.state,
            recovery,
            keeper,
            callback,
        )
        loop.pauses_each_generation = callback is not None
        self._progress = Progress(progress)
        self._stepping = False

    def finish(self) -> Result:
        interrupts = Interrupts(
            lambda: not self._stepping or self.recovery.running(self.loop).size > 0
        )
        try:
            with interrupts.handled():
                self._verify()
                reason = self._search(interrupts)
        except KeyboardInterrupt:
            self.recovery.abandon(self.loop)
            stop = Interrupted(f"stopped after {self.search.nfev:,} evaluations; see its .result")
            stop.result = self.state.result("interrupted", success=False)
            raise stop from None
        finally:
            self._progress.close()
            if self.keeper:
                self.recovery.abandon(self.loop)  # after SystemExit, say
                self.keeper.try_to_save(self.state)
        if not self.search.has_best:
            error = FitnessError(
                f"none of the {self.search.nfev:,} evaluations gave a score: "
                "each failed, or was NaN or infinitely bad"
            )
            error.result = self.state.result(str(error), success=False)
            raise error from self.recovery.first_error
        success = self.limits.rules.target is None or reason == TARGET
        return self.state.result(self.limits.explain(reason), success)

    def _verify(self) -> None:
        """Scores from a checkpoint are trusted only if the best point still has its own."""
        if not self.state.unverified:
            return
        search, best = self.search, self.search.pool.best
        try:
            values = self.loop.evaluator.probe(best)
        except Exception:  # the search will meet it again, and deal with it as usual
            values = np.full(len(search.signs) + 1, np.nan)
        if not np.allclose(values, search.values_of(best), rtol=1e-9, atol=0):
            self.state.forget_scores()
            search.rescore_best(values)
        self.state.unverified = False

    def _search(self, interrupts: Interrupts) -> int:
        state, limits = self.state, self.limits
        compiling = event.TimingListener()
        with event.install_listener("numba:compiler_lock", compiling):
            origin = time.perf_counter() - state.seconds
            if state.seconds >= limits.seconds and self.search.has_best:
                return limits.reached(self.search) or MAX_TIME
            while True:
                reason = self._step(min(_SLICE_SECONDS, limits.seconds - state.seconds))
                state.seconds = (
                    time.perf_counter() - origin - (compiling.duration if compiling.done else 0)
                )
                interrupts.check()
                if reason == NEW_GENERATION:
                    reason = self._call_back()
                if reason or state.seconds >= limits.seconds:
                    return reason or MAX_TIME
                if self.keeper:
                    self.keeper.save_if_due(state)
                self._progress.update(self._status)

    def _step(self, seconds: float) -> int:
        self._stepping = True
        try:
            return self.loop.step(seconds)
        except Exception as error:
            if not self.recovery.running(self.loop).size:
                raise  # from an operator or a schedule
            self.recovery.recover(self.loop, error)
            return GOING_ON
        finally:
            self._stepping = False

    def _call_back(self) -> int:
        try:
            answer = self.callback and self.callback(self.state.result("running", success=True))
        except StopIteration:  # SciPy's way to stop
            answer = True
        # Only True stops: a callback such as `lambda r: file.write(...)` returns a number.
        stops = isinstance(answer, bool | np.bool_) and answer
        return self.limits.reached(self.search) or (CALLBACK if stops else GOING_ON)

    def _status(self) -> tuple[float | None, str]:
        search = self.search
        best = search.sign * search.pool.scores[search.pool.best, COST]
        text = f"best {best:.6g} after {search.nfev:,} evaluations"
        return self.limits.share_used(search, self.state.seconds), text
