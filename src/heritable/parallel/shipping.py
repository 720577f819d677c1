"""A job on its way to the workers, and what it becomes there."""

import multiprocessing.util
import threading
import uuid
from collections.abc import Callable
from typing import Any

import cloudpickle

from heritable.evaluators import tensors
from heritable.parallel import inside
from heritable.parallel.processes import Processes

cloudpickle.register_pickle_by_value(inside)
cloudpickle.register_pickle_by_value(tensors)

_loading = threading.Lock()


def pack(job: Callable[..., Any]) -> bytes:
    try:
        return cloudpickle.dumps(job)
    except Exception as error:
        raise TypeError(
            f"the fitness, or something it uses, cannot be sent to workers ({error}); open files "
            "and connections inside it, or pass workers=ThreadPoolExecutor()"
        ) from error


class Parcel:
    """A job for workers that belong to the user. With a timeout it runs in their children."""

    def __init__(self, job: Callable[..., Any], timeout: float | None) -> None:
        self.name, self.payload, self.timeout = f"heritable-{uuid.uuid4().hex}", pack(job), timeout
        self._job: Any = None

    def __call__(self, *arguments: Any) -> bytes:
        """The outcome is packed here, since a plain pickle cannot hold a notebook's classes."""
        with _loading:
            self._job = self._job or self._open()
        return cloudpickle.dumps(self._job(*arguments))

    def _open(self) -> Any:
        if self.timeout is None:
            return cloudpickle.loads(self.payload)
        # Dask's workers are daemons, which Python forbids to have children lest they be orphaned.
        # These children watch their parent.
        multiprocessing.current_process().daemon = False
        processes = Processes(self.payload, self.timeout, threads=1)
        multiprocessing.util.Finalize(self, processes.close, exitpriority=100)
        return processes

    def close(self) -> None:
        if isinstance(self._job, Processes):
            self._job.close()
