"""A job on its way to the workers, and what it becomes there."""

import multiprocessing.util
import threading
import uuid
from collections.abc import Callable
from concurrent.futures import CancelledError
from typing import Any

import cloudpickle

from heritable.errors import WorkerLost
from heritable.evaluators import tensors
from heritable.parallel import inside, streams
from heritable.parallel.processes import Processes

for module in inside, streams, tensors:
    cloudpickle.register_pickle_by_value(module)

_LOOK_SECONDS = 0.05
_loading = threading.Lock()


def pack(job: Callable[..., Any]) -> bytes:
    try:
        return cloudpickle.dumps(job)
    except Exception as error:
        raise TypeError(
            f"the fitness, or something it uses, cannot be sent to workers ({error}); open files "
            "and connections inside it, or pass workers=ThreadPoolExecutor()"
        ) from error


class _Timed:
    """Calls a job in a child process, of which there is one for each thread that calls at once."""

    def __init__(self, payload: bytes, timeout: float) -> None:
        self._payload = payload
        self._timeout = timeout
        self._idle: list[Processes] = []
        self._lock = threading.Lock()
        self._closed = False

    def __call__(self, *arguments: Any) -> Any:
        with self._lock:
            crew = self._idle.pop() if self._idle else Processes(1, self._timeout, threads=1)
        crew.payload = self._payload
        outcomes: list[Any] = []
        try:
            crew.send(None, *arguments)
            while not (outcomes or self._closed):
                outcomes = [outcome for _, outcome in crew.receive(_LOOK_SECONDS)]
        finally:
            with self._lock:
                if outcomes and not self._closed:
                    self._idle.append(crew)
                else:
                    crew.close()
        if not outcomes or isinstance(outcomes[0], WorkerLost):
            raise outcomes[0] if outcomes else CancelledError
        return outcomes[0]

    def close(self) -> None:
        with self._lock:
            self._closed, idle, self._idle = True, self._idle, []
        for crew in idle:
            crew.close()


class Parcel:
    """A job for workers that belong to the user. With a timeout it runs in their children."""

    def __init__(self, job: Callable[..., Any], timeout: float | None) -> None:
        self.name = f"heritable-{uuid.uuid4().hex}"
        self.payload = pack(job)
        self.timeout = timeout
        self._job: Any = None

    def __call__(self, *arguments: Any) -> bytes:
        """The outcome is packed here, since a plain pickle cannot hold a notebook's classes."""
        with _loading:
            self._job = self._job or self._open()
        return cloudpickle.dumps(self._job(*arguments))

    def _open(self) -> Any:
        if self.timeout is None:
            return streams.Reseeding(cloudpickle.loads(self.payload))
        # Dask's workers are daemons, which Python forbids to have children lest they be orphaned.
        # These children watch their parent.
        multiprocessing.current_process().daemon = False
        timed = _Timed(self.payload, self.timeout)
        multiprocessing.util.Finalize(self, timed.close, exitpriority=100)
        return timed

    def close(self) -> None:
        if isinstance(self._job, _Timed):
            self._job.close()
