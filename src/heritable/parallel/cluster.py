"""The crew of a Dask cluster."""

import asyncio
import contextlib
import time
from collections.abc import Iterator
from concurrent.futures import Future, InvalidStateError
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


async def _relay(task: Any, future: Future[Any]) -> None:
    with contextlib.suppress(InvalidStateError):  # the run has ended
        try:
            future.set_result(await task)
        except (Exception, asyncio.CancelledError) as error:
            future.set_exception(error)


class Cluster(Crew):
    is_remote, depth, task_seconds = True, 1.5, 0.004

    def __init__(self, client: Any, timeout: float | None) -> None:
        super().__init__()
        self._client, self._timeout = client, timeout
        self._unsent: dict[Future[Any], bytes] = {}
        self._tasks: dict[Future[Any], Any] = {}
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
        self._flush()
        return super().receive(seconds)

    def _submit(self, arguments: tuple[Any, ...]) -> Future[Any]:
        # As bytes, the arguments are neither searched for tasks nor shared between attempts.
        future: Future[Any] = Future()
        self._unsent[future] = cloudpickle.dumps(arguments)
        return future

    def _flush(self) -> None:
        """Tasks go to the scheduler together, which costs it far less than one by one."""
        if self._unsent:
            calls, self._unsent = self._unsent, {}
            names = [self._name] * len(calls)
            tasks = self._client.map(evaluate, names, list(calls.values()), pure=False)
            for future, task in zip(calls, tasks, strict=True):
                self._tasks[future] = task
                self._client.loop.add_callback(_relay, task, future)

    def _outcomes(
        self, future: Future[Any], label: Any, arguments: tuple[Any, ...]
    ) -> Iterator[tuple[Any, Any]]:
        del self._tasks[future]
        error = future.exception()
        if isinstance(error, KilledWorker | WorkerLost):
            yield label, error if isinstance(error, WorkerLost) else WorkerLost(str(error))
        else:
            yield label, cloudpickle.loads(future.result())

    def close(self) -> None:
        if self._client.status == "running":
            super().close()
            self._client.cancel(list(self._tasks.values()))
            self._client.unregister_worker_plugin(self._name)
