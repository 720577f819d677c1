"""Keeping every worker busy: candidates are asked for when there is room, and told as they end."""

import time
from itertools import islice

import numpy as np

from heritable.engine.drivers.base import WAIT_SECONDS
from heritable.engine.drivers.remote import Remote
from heritable.engine.loop import NEW_GENERATION
from heritable.engine.recovery import SKIP, SPLIT
from heritable.engine.stopping import GOING_ON
from heritable.native import FloatRows, Words


class Asynchronous(Remote):
    """Keys are the mailbox's ids, so a checkpoint holds the candidates that are out."""

    def start(self) -> None:
        super().start()
        self._unsent: dict[int, Words] = self.state.mailbox.awaited()
        self._sent: dict[int, Words] = {}
        self._singly: set[int] = set()
        self._changes = self.search.history.changes

    def step(self, seconds: float) -> int:
        search, self.deadline = self.search, time.perf_counter() + WAIT_SECONDS
        if self._changes != search.history.changes:  # what was asked is for another fitness
            self._changes, self._unsent = search.history.changes, {}
        while not (reason := self.limits.reached(search)):
            if time.perf_counter() > self.deadline:
                return GOING_ON
            before = search.settled, search.strategy.generation
            self._hand_out()
            self.gather()
            if (
                self.pauses_each_generation
                and (search.settled, search.strategy.generation) > before
            ):
                return NEW_GENERATION
        if self.dispatcher.out and self.search.watch.noticed:  # or they would go uncounted
            self.gather()
            return GOING_ON
        return reason

    def _hand_out(self) -> None:
        dispatcher, mailbox = self.dispatcher, self.state.mailbox
        while dispatcher.crew.has_room and not dispatcher.has_waiting:
            left = self.limits.nfev - self.search.nfev - dispatcher.out
            if left <= 0:
                return
            if not self._unsent:
                genomes = mailbox.ask(self.search)
                self._unsent = dict(zip(mailbox.last_ids.tolist(), genomes, strict=True))
            if keys := list(islice(self._unsent, left)):
                self._sent |= {key: self._unsent.pop(key) for key in keys}
                singly = not self._singly.isdisjoint(keys)
                genomes = np.array([self._sent[key] for key in keys])
                dispatcher.add(keys, genomes, singly, more_follow=left > 2 * dispatcher.out)
                dispatcher.send()

    def scored(self, keys: list[int], values: FloatRows) -> None:
        objectives = len(self.search.signs)
        violations = values[:, objectives] if values.shape[1] > objectives else None
        self.state.mailbox.tell(self.search, values[:, :objectives], keys, violations)
        self._singly.difference_update(keys)
        for key in keys:
            del self._sent[key]

    def failed(self, keys: list[int], error: Exception) -> None:
        verdict = self.judge(keys, np.array([self._sent[key] for key in keys]), error)
        if verdict == SKIP:
            self.scored(keys, np.full((1, len(self.search.signs)), np.nan))
            return
        self._unsent = {key: self._sent.pop(key) for key in keys} | self._unsent
        if verdict == SPLIT:
            self._singly.update(keys)
