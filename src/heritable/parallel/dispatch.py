"""Scoring genomes on a crew, in chunks that size themselves."""

import math
from collections import deque
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from heritable.errors import ScoreError, WorkerLost
from heritable.evaluators import Objective
from heritable.evaluators.outcome import Reading, read
from heritable.native import WordRows
from heritable.parallel.crews import Crew
from heritable.parallel.inside import Scorer
from heritable.spaces.base import Space

_CHUNK_SECONDS = 0.1  # long beside the cost of a task, and short enough to lose
_MOST_AHEAD = 8  # points in a chunk beyond a fair share, each bred from older knowledge


class Chunk(NamedTuple):
    keys: list[int]
    genomes: WordRows
    is_redone: bool = False  # it was under way on a worker that was lost

    def part(self, start: int, stop: int | None = None) -> "Chunk":
        return Chunk(self.keys[start:stop], self.genomes[start:stop], self.is_redone)


class Reply(NamedTuple):
    """The reading for some candidates, or else the error of the one call that they shared."""

    keys: list[int]
    reading: Reading | Exception
    seconds: Any  # of each, or of all alike


class Dispatcher:
    def __init__(
        self, crew: Crew, objective: Objective, space: Space, timeout: float | None
    ) -> None:
        self.crew = crew
        self._objective = objective
        self._space = space
        self.vectorized = vectorized = objective.vectorized
        present = None if space.is_array else space.present_batch if vectorized else space.present
        self.job = Scorer(objective.function, present, crew.is_remote)
        self._timeout = timeout or math.inf
        self._seconds_each = math.inf
        self._waiting: deque[tuple[Chunk, int]] = deque()  # each with the most to send at once
        self.out = 0  # candidates added and not yet given back

    @property
    def has_waiting(self) -> bool:
        return bool(self._waiting)

    @property
    def _least_seconds(self) -> float:
        """With shorter tasks, the workers would wait for the coordinator."""
        return 2 * self.crew.size * self.crew.task_seconds

    @property
    def _chunk_seconds(self) -> float:
        """A chunk as a whole gets the timeout, so that no slow point can hide among quick ones."""
        return min(max(_CHUNK_SECONDS, self._least_seconds), self._timeout / 8)

    def add(
        self, keys: list[int], genomes: WordRows, singly: bool = False, more_follow: bool = False
    ) -> None:
        """The candidates are shared among all workers, unless more follow for the others."""
        self.out += len(keys)
        share = math.ceil(len(keys) / self.crew.size)
        if more_follow:
            share = max(share, min(int(self._least_seconds / self._seconds_each), _MOST_AHEAD))
        share = 1 if singly else share
        self._waiting.append((Chunk(keys, genomes), share))

    def withdraw(self) -> list[int]:
        """Forget the candidates that have not been sent, and return their keys."""
        keys = [key for chunk, _ in self._waiting for key in chunk.keys]
        self.out -= len(keys)
        self._waiting.clear()
        return keys

    def send(self) -> None:
        while self._waiting and self.crew.has_room:
            chunk, share = self._waiting.popleft()
            # A vectorised call may cost the same whatever its size, so it gets a full share.
            most = share if self.vectorized else int(self._chunk_seconds / self._seconds_each)
            size = math.ceil(share / math.ceil(share / max(most, 1)))
            if size < len(chunk.keys):
                self._waiting.appendleft((chunk.part(size), share))
                chunk = chunk.part(0, size)
            flats = self._space.decode(chunk.genomes)
            self.crew.send(chunk, [flats] if self.vectorized else flats, 2 * self._chunk_seconds)

    def receive(self, seconds: float) -> Iterator[Reply]:
        for chunk, reply in self.crew.receive(seconds):
            for answer in self._read(chunk, reply):
                self.out -= len(answer.keys)
                yield answer

    def _read(self, chunk: Chunk, reply: Any) -> list[Reply]:
        keys = chunk.keys
        if isinstance(reply, WorkerLost):
            # A worker may die of another cause, but a lone point that is late is itself to blame.
            if chunk.is_redone or (reply.was_late and len(keys) == 1):
                return [Reply(keys, reply.as_error(), self._timeout if reply.was_late else np.nan)]
            self._waiting.appendleft((chunk._replace(is_redone=True), 1))
            return []
        returns, errors, ends = reply
        if self.vectorized:
            return [self._answer(keys, returns[0], errors.get(0), ends[0] / len(keys))]
        count = len(returns)
        seconds = np.subtract(ends, [0.0, *ends[:-1]])
        latest = max(ends[-1] / count, 1e-9)
        earlier = self._seconds_each if self._seconds_each < math.inf else latest
        self._seconds_each = 0.9 * earlier + 0.1 * latest
        if count < len(keys):
            self._waiting.appendleft((chunk.part(count), len(keys)))
        is_single = self._objective.objectives == 1
        if is_single and not errors and set(map(type, returns)) <= {float, int}:
            return [Reply(keys[:count], read(returns, count, 1), seconds)]
        return [
            self._answer([keys[i]], returns[i], errors.get(i), seconds[i]) for i in range(count)
        ]

    def _answer(
        self, keys: list[int], returned: Any, error: Exception | None, seconds: float
    ) -> Reply:
        count = len(keys) if self.vectorized else None
        objective = self._objective
        try:
            reading = error or read(returned, count, objective.objectives)
        except ScoreError as complaint:
            reading = complaint
        return Reply(keys, reading, seconds)
