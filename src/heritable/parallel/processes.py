"""Calling a job in child processes that can be ended one at a time."""

import os
import pkgutil
import threading
from concurrent.futures import BrokenExecutor, CancelledError
from typing import Any

from loky import ProcessPoolExecutor

from heritable.errors import FitnessError, WorkerLost
from heritable.parallel import inside

_THREADED_LIBRARIES = ("OMP", "OPENBLAS", "MKL", "BLIS", "NUMEXPR", "NUMBA")
_MOST_STARTS = 3


class _InstalledJob:
    """Unpickles as the job that the process already holds."""

    def __reduce__(self) -> Any:
        return pkgutil.resolve_name, (f"__main__:{inside.JOB_NAME}",)


class Processes:
    """Starts a process for each thread that calls it at once.

    Each is a pool of its own, because loky gives up a whole pool when one of its workers dies.
    """

    def __init__(self, payload: bytes, timeout: float | None, threads: int) -> None:
        self._payload, self._timeout = payload, timeout
        names = [f"{name}_NUM_THREADS" for name in _THREADED_LIBRARIES] + ["VECLIB_MAXIMUM_THREADS"]
        self._environment = {name: os.environ.get(name, str(threads)) for name in names}
        # loky would take the fitness's own data for a leak, and start a process without the job.
        self._environment["LOKY_MAX_MEMORY_LEAK_SIZE"] = str(2**62)
        self._idle: list[Any] = []
        self._all: set[Any] = set()
        self._lock, self._closed = threading.RLock(), False

    def __call__(self, *arguments: Any) -> Any:
        pool, future = self._submit(arguments)
        try:
            error = future.exception(self._timeout)
        except TimeoutError:
            self._end(pool)
            raise WorkerLost(f"no answer within the timeout of {self._timeout:g} s", True) from None
        if isinstance(error, BrokenExecutor):
            self._end(pool)
            raise WorkerLost("the worker process died") from error
        self._idle.append(pool)
        return future.result()

    def _submit(self, arguments: tuple[Any, ...]) -> tuple[Any, Any]:
        """A process that died while starting or idle is replaced, and no point is blamed."""
        starts = 0
        while True:
            with self._lock:
                if self._closed:
                    raise CancelledError
                if self._idle:
                    pool, ready = self._idle.pop(), None
                else:
                    (pool, ready), starts = self._start(), starts + 1
            try:
                if ready:
                    ready.result()
                with self._lock:
                    return pool, pool.submit(_InstalledJob(), *arguments)
            except BrokenExecutor as error:
                self._end(pool)
                if starts == _MOST_STARTS:
                    raise FitnessError("worker processes die while loading the fitness") from error

    def _start(self) -> tuple[Any, Any]:
        pool = ProcessPoolExecutor(
            1, initializer=inside.settle_in, initargs=(os.getpid(),), env=self._environment
        )
        self._all.add(pool)
        return pool, pool.submit(inside.install, self._payload)

    def _end(self, pool: Any) -> None:
        """This also ends the programs that the job started."""
        with self._lock:
            self._all.discard(pool)
            pool.shutdown(kill_workers=True)

    def close(self) -> None:
        with self._lock:
            self._closed = True
            for pool in list(self._all):
                self._end(pool)
