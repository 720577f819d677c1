"""What happens when a fitness raises: retry it, skip the point, or end the run."""

from collections import Counter
from typing import Any

import numpy as np

from heritable.checks import one_of, whole
from heritable.engine.loop import Loop
from heritable.engine.state import State
from heritable.errors import FitnessError, ScoreError
from heritable.evaluators.base import RUNNING, SCORED, WAITING
from heritable.native import Ints


class Recovery:
    def __init__(self, state: State, on_error: str, retries: int) -> None:
        self.state, self.retries = state, whole("retries", retries)
        self.skips = one_of("on_error", on_error, ("raise", "skip")) == "skip"
        self.first_error: Exception | None = None
        self._attempts: Counter[int] = Counter()  # by position, in the batch `_batch_number`
        self._batch_number = -1

    def running(self, loop: Loop) -> Ints:
        """The positions of the candidates that are, or were last, inside the fitness."""
        search = self.state.search
        states = search.sheet.states[search.recorded : min(loop.stride_end, search.batch.count)]
        return search.recorded + np.flatnonzero(states == RUNNING)

    def abandon(self, loop: Loop) -> Ints:
        """Record what a broken stride did score. Its running candidates wait again."""
        search, running = self.state.search, self.running(loop)
        search.sheet.states[running] = WAITING
        search.record(search.recorded, min(loop.stride_end, search.batch.count))
        return running

    def recover(self, loop: Loop, error: Exception) -> None:
        """Deal with an exception from the fitness, so that the loop can go on; or raise."""
        search, failed = self.state.search, self.abandon(loop)
        loop.stride = loop.shortest_stride
        if self._batch_number != search.batch_number:
            self._batch_number, self._attempts = search.batch_number, Counter()
        self.first_error = self.first_error or error
        fatal = isinstance(error, ScoreError)
        if loop.evaluator.takes_batches and len(failed) > 1:  # any of them may be the cause
            search.nfev += len(failed)
            self._attempts[-1] += 1
            if fatal or not (self.skips or self._attempts[-1] <= self.retries):
                self._raise(error, self._points(failed, together=True))
            loop.singly = len(failed) if self._attempts[-1] > self.retries else 0
            return
        culprit = None
        for position in failed.tolist():
            self._attempts[position] += 1
            genome = search.pool.words[search.batch.rows[position], : search.pool.space.width]
            self.state.failures.add(genome, error, search.nfev + 1)
            gives_up = fatal or self._attempts[position] > self.retries
            if gives_up and self.skips and not fatal:
                search.sheet.values[position, 0], search.sheet.states[position] = np.nan, SCORED
                search.record(position, position + 1)
                continue
            search.nfev += 1  # it stays unscored, so that a resumed run tries it again
            culprit = position if gives_up and culprit is None else culprit
        if culprit is not None:
            self._raise(error, self._points([culprit], loop.evaluator.takes_batches))

    def _points(self, positions: Any, together: bool) -> Any:
        search, space = self.state.search, self.state.task.space
        flats = space.decode(search.pool.words, search.batch.rows[positions])
        return space.present_batch(flats) if together else space.present(flats[0])

    def _raise(self, error: Exception, x: Any) -> None:
        failure = (
            error
            if isinstance(error, ScoreError)
            else FitnessError(f"the fitness raised {error!r}")
        )
        failure.x, failure.result = x, self.state.result(str(failure), success=False)
        if failure is error:
            raise failure
        raise failure from error
