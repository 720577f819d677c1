"""The crew of a Dask cluster."""

import time
from collections.abc import Iterator
from concurrent.futures import Future
from typing import Any

import cloudpickle
from distributed import KilledWorker, WorkerPlugin, get_worker

from heritable.errors import WorkerLost
from heritable.parallel.crews import Crew, Job
from heritable.parallel.shipping import Parcel

_RECOUNT_SECONDS = 2.0


class _Delivery(WorkerPlugin):
    """Dask hands a plugin once to every worker, including those that join later."""

    def __init__(self, parcel: Parcel) -> None:
        self.parcel = parcel

    def teardown(self, worker: Any) -> None:
        self.parcel.close()


def evaluate(name: str, packed: bytes) -> bytes:
    delivery: Any = get_worker().plugins[name]
    return delivery.parcel(*cloudpickle.loads(packed))


class Cluster(Crew):
    is_remote, depth = True, 2

    def __init__(self, client: Any, timeout: float | None) -> None:
        super().__init__()
        self._client, self._timeout = client, timeout
        self._executor = client.get_executor(pure=False)
        self._count()

    def _count(self) -> None:
        self.size = max(sum(self._client.nthreads().values()), 1)
        self._counted = time.perf_counter()

    def start(self, job: Job) -> None:
        parcel = Parcel(job, self._timeout)
        self._name = parcel.name
        self._client.register_plugin(_Delivery(parcel), name=self._name)

    def receive(self, seconds: float) -> Iterator[tuple[Any, Any]]:
        if time.perf_counter() > self._counted + _RECOUNT_SECONDS:  # clusters grow and shrink
            self._count()
        return super().receive(seconds)

    def _submit(self, arguments: tuple[Any, ...]) -> Future[Any]:
        # As bytes, the arguments are neither searched for tasks nor shared between attempts.
        return self._executor.submit(evaluate, self._name, cloudpickle.dumps(arguments))

    def _outcomes(
        self, future: Future[Any], label: Any, arguments: tuple[Any, ...]
    ) -> Iterator[tuple[Any, Any]]:
        error = future.exception()
        if isinstance(error, KilledWorker | WorkerLost):
            yield label, error if isinstance(error, WorkerLost) else WorkerLost(str(error))
        else:
            yield label, cloudpickle.loads(future.result())

    def close(self) -> None:
        if self._client.status == "running":
            super().close()
            self._client.unregister_worker_plugin(self._name)
