"""Evaluating in the calling process."""

import contextlib
import math
import time
from collections.abc import Iterator

import numpy as np

from heritable.engine.checkpoints.autosave import Gate
from heritable.engine.drivers.base import Driver
from heritable.engine.loop import Loop
from heritable.engine.search import Search
from heritable.engine.stopping import GOING_ON, Limits
from heritable.evaluators.base import RUNNING, WAITING, Evaluator
from heritable.native import Ints


class Local(Driver):
    def __init__(
        self,
        evaluator: Evaluator,
        search: Search,
        limits: Limits,
        reports: bool,
        gate: Gate | None = None,
    ) -> None:
        """`gate` is the one around the fitness, if it has one."""
        super().__init__(search, limits, reports)
        self.loop = Loop(search, evaluator, limits, reports)
        self._gate = gate or Gate()

    def is_in_fitness(self) -> bool:
        return self._running().size > 0

    @contextlib.contextmanager
    def paused_in_fitness(self) -> Iterator[bool]:
        with self._gate.shut() as is_inside:
            is_paused = is_inside and self.is_stepping  # the entries of a check must not be saved
            if is_paused:
                self._record_scored()
            yield is_paused

    def step(self, seconds: float) -> int:
        try:
            return self.loop.step(seconds)
        except Exception as error:
            self._recover(error)
        return GOING_ON

    def evaluate(self, slots: Ints) -> None:
        self.ledger.call_until(math.inf)
        while (waiting := slots[self.ledger.states[slots] == WAITING]).size:
            try:
                self.loop.evaluate(waiting[0], waiting[-1] + 1)
            except Exception as error:
                self._recover(error)

    def stop(self) -> None:
        self._gate.leave()  # Ctrl-C may have cut the call's own wait short
        running = self._running()
        self._record_scored()
        self.ledger.take_back(running)

    def _record_scored(self) -> None:
        self.ledger.record(self.loop.start, min(self.loop.stop, self.ledger.used))

    def _running(self) -> Ints:
        """The slots of the entries that are, or were last, inside the fitness."""
        start = self.loop.start
        stop = min(self.loop.stop, self.ledger.used)
        return start + np.flatnonzero(self.ledger.states[start:stop] == RUNNING)

    def _recover(self, error: Exception) -> None:
        """Deal with an exception from the fitness, so that the loop can go on; or raise."""
        ledger = self.ledger
        evaluator = self.loop.evaluator
        failed = self._running()
        if not failed.size:
            raise error  # from an operator or a schedule
        seconds = (time.perf_counter() - ledger.call_began) / len(failed)
        self.stop()
        self.loop.stride = self.loop.shortest_stride
        vectorized, fatal = evaluator.takes_batches, None
        for call in [failed] if vectorized else failed[:, None]:  # several, if threads failed
            cause = evaluator.explain(error, ledger.given_genomes(call)[0])
            fatal = self.fail(call, cause, seconds, vectorized) or fatal
        if fatal:
            raise fatal
