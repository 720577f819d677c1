"""Evaluating on workers.

Whole batches give the very result that one process would get. An asynchronous run instead asks
whenever a worker has room, and tells scores as they come.
"""

import contextlib
import time

import numpy as np

from heritable.engine.drivers.base import REST_SECONDS, WAIT_SECONDS, Driver
from heritable.engine.search import Search
from heritable.engine.slots import SENT
from heritable.engine.stopping import GOING_ON, NEWS, Limits
from heritable.errors import FitnessError
from heritable.evaluators.base import WAITING
from heritable.native import Ints
from heritable.parallel.dispatch import Dispatcher, Reply


class Workers(Driver):
    def __init__(
        self,
        dispatcher: Dispatcher,
        is_asynchronous: bool,
        search: Search,
        limits: Limits,
        reports: bool,
    ) -> None:
        super().__init__(search, limits, reports)
        self.dispatcher = dispatcher
        self.is_asynchronous = is_asynchronous

    def start(self) -> None:
        self.dispatcher.crew.start(self.dispatcher.job)

    def step(self, seconds: float) -> int:
        search, ledger, dispatcher = self.search, self.ledger, self.dispatcher
        deadline = time.perf_counter() + WAIT_SECONDS
        nfev = ledger.nfev
        while True:
            is_in_batch = not self.is_asynchronous and (ledger.waiting or dispatcher.out)
            is_news = not is_in_batch and search.tell()
            if self.reports and (is_news or (search.plan.is_slow and ledger.nfev > nfev)):
                return NEWS
            if reason := self.limits.reached(search, bool(is_in_batch)):
                return reason
            if time.perf_counter() > deadline:
                return GOING_ON
            if not self._hand_out(bool(is_in_batch)):
                self._gather(deadline)

    def _hand_out(self, is_in_batch: bool) -> bool:
        """Returns whether to come back at once, as there may be more to hand out."""
        ledger, dispatcher = self.ledger, self.dispatcher
        left = self.limits.nfev - ledger.nfev - dispatcher.out
        is_busy = not dispatcher.crew.has_room or dispatcher.has_waiting
        if left <= 0 or (self.is_asynchronous and is_busy):
            return False
        if not ledger.waiting:
            if is_in_batch or (dispatcher.out and ledger.is_all_asked()):
                return False
            self.search.ask()
        if ledger.waiting:
            more_follow = self.is_asynchronous and left > 2 * dispatcher.out
            self._send(0, min(ledger.waiting, left), more_follow)
        return True

    def _send(
        self, first: int, count: int, more_follow: bool = False, singly: bool = False
    ) -> None:
        ledger = self.ledger
        ids = np.empty(count, np.int64)
        ledger.hand_out(first, SENT, ids, 0)
        singly |= ids[0] < ledger.singly_until
        self.dispatcher.add(
            ids.tolist(), ledger.given_genomes(ledger.slots_of(ids)), singly, more_follow
        )
        self.dispatcher.send()

    def _gather(self, deadline: float) -> None:
        """Wait until the deadline at most for some answers, and enter them."""
        ending = None
        self.dispatcher.send()
        if self.dispatcher.out:
            for reply in self.dispatcher.receive(deadline - time.perf_counter()):
                failure = self._enter(reply)
                ending = ending or failure
        if ending:
            raise ending
        self.dispatcher.send()

    def _enter(self, reply: Reply) -> FitnessError | None:
        keys, reading, seconds = reply
        return self.enter(np.array(keys), reading, seconds, self.dispatcher.vectorized)

    def come_to_rest(self) -> bool:
        ledger = self.ledger
        dispatcher = self.dispatcher
        deadline = time.perf_counter() + REST_SECONDS
        while True:
            ledger.take_back(ledger.slots_of(dispatcher.withdraw()))
            if not dispatcher.out or time.perf_counter() > deadline:
                return not dispatcher.out
            self._gather(deadline)

    def evaluate(self, slots: Ints) -> None:
        while True:
            if count := np.count_nonzero(self.ledger.states[slots] == WAITING):
                self._send(slots[0], int(count), singly=True)
            if not self.dispatcher.out:
                return
            self._gather(time.perf_counter() + WAIT_SECONDS)

    def stop(self) -> None:
        try:
            with contextlib.suppress(Exception):  # the run has ended, and for its own reason
                for reply in self.dispatcher.receive(0):
                    is_open = (self.ledger.states[self.ledger.slots_of(reply.keys)] == SENT).all()
                    if is_open and not isinstance(reply.reading, Exception):
                        self._enter(reply)
        finally:
            self.ledger.take_back(self.ledger.slots_in(SENT))
            self.dispatcher.crew.close()
