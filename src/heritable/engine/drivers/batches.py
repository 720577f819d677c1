"""Evaluating each batch on workers, with the very result that one process would get."""

import time
from collections.abc import Callable
from typing import ClassVar

import numpy as np

from heritable.engine.drivers.base import WAIT_SECONDS
from heritable.engine.drivers.remote import Remote
from heritable.engine.loop import Loop
from heritable.engine.recovery import SKIP, SPLIT, Recovery
from heritable.engine.stopping import GOING_ON, Limits
from heritable.evaluators.base import SCORED, WAITING, Evaluator, Sheet
from heritable.native import FloatRows, WordRows, compiled, python
from heritable.parallel.dispatch import Dispatcher


class _Unfinished(Exception):
    """Leaves the compiled loop in the middle of a batch, to which it will come back."""


class _Delegate(Evaluator):
    takes_batches: ClassVar[bool] = True
    needs_gil: ClassVar[bool] = True

    def __init__(self, score: Callable[[int, int], None], sheet: Sheet, outputs: int) -> None:
        super().__init__(sheet, outputs)
        self._score = score

    @compiled
    def run(self, start: int, stop: int, lane: int) -> None:
        self._delegate(start, stop)

    @python
    def _delegate(self, start: int, stop: int) -> None:
        self._score(start, stop)


class Batches(Remote):
    """Scores go on the sheet as they come, where a checkpoint keeps them.

    They are recorded in the order of the batch, which decides between points that tie.
    """

    def __init__(
        self, dispatcher: Dispatcher, recovery: Recovery, limits: Limits, pauses: bool
    ) -> None:
        super().__init__(dispatcher, recovery, limits, pauses)
        self._sheet = sheet = self.search.sheet
        self._loop = Loop(self.search, _Delegate(self._score, sheet, dispatcher.outputs), limits)
        self._loop.pauses_each_generation = pauses
        self._is_out = np.zeros(len(sheet.states), bool)
        self._to_skip: dict[int, Exception] = {}  # these too wait for their turn
        self._singly: set[int] = set()
        self._batch_number = -1

    def step(self, seconds: float) -> int:
        self.deadline = time.perf_counter() + WAIT_SECONDS
        try:
            return self._loop.step(seconds)
        except _Unfinished:
            return GOING_ON

    def _score(self, start: int, stop: int) -> None:
        search = self.search
        if self._batch_number != search.batch_number:
            self._batch_number, self._singly = search.batch_number, set()
            self.recovery.forget_attempts()
        self._hand_out(start, stop)
        while self.dispatcher.out:
            nfev = search.nfev
            self.gather()
            must_retry = search.nfev > nfev  # which the loop may find no budget for
            self._record_in_order(stop)
            if must_retry or (search.recorded < stop and time.perf_counter() > self.deadline):
                raise _Unfinished
        self._record_in_order(stop)
        if search.recorded < stop:  # a retry is wanted, but later candidates had the budget
            self._skip_the_rest()
            search.record(search.recorded, search.batch.count)
            raise _Unfinished

    def _hand_out(self, start: int, stop: int) -> None:
        end = self.search.batch.count
        states, is_out = self._sheet.states[start:end], self._is_out[start:end]
        left = self.limits.nfev - self.search.nfev - np.count_nonzero(is_out | (states == SCORED))
        wanted = ((states == WAITING) & ~is_out)[: stop - start].nonzero()[0][: max(left, 0)]
        if len(wanted):
            is_out[wanted] = True
            keys = (start + wanted).tolist()
            self.dispatcher.add(keys, self._genomes(keys), singly=keys[0] in self._singly)

    def _genomes(self, positions: list[int]) -> WordRows:
        return self.search.pool.words.take(self.search.batch.rows.take(positions), 0)

    def scored(self, keys: list[int], values: FloatRows) -> None:
        positions = np.array(keys)
        self._sheet.values[positions, : values.shape[1]] = values
        self._sheet.states[positions], self._is_out[positions] = SCORED, False

    def failed(self, keys: list[int], error: Exception) -> None:
        if self.recovery.verdict(keys, error) == SKIP:
            self._to_skip[keys[0]] = error
            return
        self._is_out[keys] = False
        if self.judge(keys, self._genomes(keys), error) == SPLIT:
            self._singly.update(keys)

    def _skip(self, position: int) -> None:
        self.judge([position], self._genomes([position]), self._to_skip.pop(position))
        self.scored([position], np.array([[np.nan]]))

    def _skip_the_rest(self) -> None:
        for position in sorted(self._to_skip):
            self._skip(position)

    def _record_in_order(self, stop: int) -> None:
        search = self.search
        while True:
            start = search.recorded
            gap = self._sheet.states[start:stop].tobytes().find(WAITING)
            search.recorded = stop if gap < 0 else start + gap
            search.record(start, search.recorded)
            if search.recorded not in self._to_skip:
                return
            self._skip(search.recorded)

    def come_to_rest(self) -> bool:
        is_at_rest = super().come_to_rest()
        self._record_in_order(self.search.batch.count)
        return is_at_rest and SCORED not in self._sheet.states[: self.search.batch.count]

    def stop(self) -> None:
        super().stop()
        self._record_in_order(self.search.batch.count)
        self._skip_the_rest()
