"""The places where a job can run, behind one interface."""

import contextlib
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, Executor, Future
from queue import Empty, SimpleQueue
from typing import Any

from heritable.errors import FitnessError, WorkerLost

USUAL_BATCH = 32

Job = Callable[..., Any]


@contextlib.contextmanager
def _reporting_breakage() -> Iterator[None]:
    try:
        yield
    except BrokenExecutor as error:
        raise FitnessError(
            "a worker died, and its pool cannot go on; workers=N and Dask replace lost workers"
        ) from error


class Crew:
    """Calls one job with many arguments. This plain kind does so in the calling thread."""

    size = 1  # calls that can run at once
    depth = 1.0  # calls to have under way for each of those, so that none waits for its next
    task_seconds = 0.0003  # roughly what a call costs this process and any scheduler
    is_remote = False  # whether the job is pickled

    def __init__(self) -> None:
        self.under_way: dict[Future[Any], tuple[Any, tuple[Any, ...]]] = {}
        self._done: SimpleQueue[Future[Any]] = SimpleQueue()

    @property
    def has_room(self) -> bool:
        return len(self.under_way) < self.size * self.depth

    def start(self, job: Job) -> None:
        self._job = job

    def send(self, label: Any, *arguments: Any) -> None:
        with _reporting_breakage():
            future = self._submit(arguments)
        self.under_way[future] = label, arguments
        future.add_done_callback(self._done.put)

    def receive(self, seconds: float) -> Iterator[tuple[Any, Any]]:
        """The label and outcome of each call that has ended, after waiting for one at most so long.

        If a call was lost with its worker, its outcome is a `WorkerLost`.
        """
        while True:
            try:
                future = self._done.get(timeout=max(seconds, 0))
            except Empty:
                return
            seconds = 0
            with _reporting_breakage():
                outcomes = list(self._outcomes(future, *self.under_way.pop(future)))
            yield from outcomes

    def _submit(self, arguments: tuple[Any, ...]) -> Future[Any]:
        future: Future[Any] = Future()
        future.set_result(self._job(*arguments))
        return future

    def _outcomes(
        self, future: Future[Any], label: Any, arguments: tuple[Any, ...]
    ) -> Iterator[tuple[Any, Any]]:
        error = future.exception()
        yield label, error if isinstance(error, WorkerLost) else future.result()

    def close(self) -> None:
        for future in self.under_way:
            future.cancel()


class Threads(Crew):
    depth = 2

    def __init__(self, executor: Executor) -> None:
        super().__init__()
        self._executor = executor
        # Executors have no public size, but those of the standard library and loky agree on this.
        self.size = getattr(executor, "_max_workers", USUAL_BATCH)

    def _submit(self, arguments: tuple[Any, ...]) -> Future[Any]:
        return self._executor.submit(self._job, *arguments)
