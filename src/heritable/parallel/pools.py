"""Crews of processes: our own, and those of an executor that the user owns."""

import contextlib
from collections.abc import Iterator
from concurrent.futures import Executor, Future
from typing import Any

import cloudpickle
from loky import cpu_count

from heritable.checks import whole
from heritable.parallel.crews import Job, Threads
from heritable.parallel.processes import Processes
from heritable.parallel.shipping import Parcel, pack

MOST_PROCESSES = 1024
_MOST_PARCELS = 4


class OwnPool(Processes):
    def __init__(self, count: Any, timeout: float | None) -> None:
        count = cpu_count() if count == -1 else whole("workers", count, 1, MOST_PROCESSES)
        super().__init__(count, timeout, threads=max(cpu_count() // count, 1))

    def start(self, job: Job) -> None:
        self.payload = pack(job)
        self.is_only_copy = self.size == 1


class UsersPool(Threads):
    """No executor lets us address one worker, so a worker that lacks the job says so."""

    is_remote = True

    def __init__(self, executor: Executor, timeout: float | None) -> None:
        super().__init__(executor)
        self._timeout = timeout
        self._lacking = 0

    def start(self, job: Job) -> None:
        self._parcel = Parcel(job, self._timeout)
        self._lacking = self.size

    def _submit(self, arguments: tuple[Any, ...]) -> Future[Any]:
        parcel = self._parcel if self._lacking else None
        self._lacking = max(self._lacking - 1, 0)
        return self._executor.submit(_call, self._parcel.name, parcel, arguments)

    def _outcomes(
        self, future: Future[Any], label: Any, arguments: tuple[Any, ...]
    ) -> Iterator[tuple[Any, Any]]:
        for _, outcome in super()._outcomes(future, label, arguments):
            if outcome is None:
                self._lacking += 1
                self.send(label, *arguments)
            else:
                yield label, cloudpickle.loads(outcome) if isinstance(outcome, bytes) else outcome

    def close(self) -> None:
        super().close()
        with contextlib.suppress(RuntimeError):  # the executor is broken or shut down
            for _ in range(self.size):
                self._executor.submit(_drop, self._parcel.name)


_parcels: dict[str, Parcel] = {}  # in a worker; the oldest go, as a `_drop` may miss it


def _call(name: str, parcel: Parcel | None, arguments: tuple[Any, ...]) -> bytes | None:
    if name not in _parcels:
        if parcel is None:
            return None
        for old in list(_parcels)[: 1 - _MOST_PARCELS]:
            _drop(old)
        _parcels[name] = parcel
    return _parcels[name](*arguments)


def _drop(name: str) -> None:
    if parcel := _parcels.pop(name, None):
        parcel.close()
