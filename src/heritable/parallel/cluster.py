"""The crew of a Dask cluster."""

import asyncio
import contextlib
import math
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Future, InvalidStateError, wait
from typing import Any

import cloudpickle
from distributed import Client, KilledWorker, Reschedule, WorkerPlugin, get_worker

from heritable.errors import FitnessError, WorkerLost
from heritable.parallel.crews import USUAL_BATCH, Crew, Job
from heritable.parallel.shipping import Parcel

_RECOUNT_SECONDS = 2.0
_BROADCAST_SECONDS = 1.0  # the wait for all workers to answer, since one may hang or have left
_SILENT_SECONDS, _DESERTED_SECONDS = 5.0, 60.0  # without workers: until a notice, and an error


class _Delivery(WorkerPlugin):
    """Dask hands a plugin once to every worker, including those that join later."""

    def __init__(self, parcel: Parcel) -> None:
        self.parcel = parcel

    def teardown(self, worker: Any) -> None:
        self.parcel.close()


def evaluate(name: str, packed: bytes) -> bytes:
    with contextlib.suppress(CancelledError):
        if delivery := get_worker().plugins.get(name):
            return delivery.parcel(*cloudpickle.loads(packed))
    time.sleep(0.05)  # this worker is leaving, or its plugin is still on the way
    raise Reschedule


async def _relay(task: Any, future: Future[Any]) -> None:
    with contextlib.suppress(InvalidStateError):  # the run has ended
        try:
            future.set_result(await task)
        except (KilledWorker, CancelledError, asyncio.CancelledError) as error:
            future.set_exception(WorkerLost(str(error)))
        except Exception as error:
            future.set_exception(error)


class Cluster(Crew):
    """Takes a client, or its executor, which by itself would merge calls that look alike."""

    is_remote, depth, task_seconds = True, 1.5, 0.004

    def __init__(self, workers: Any, timeout: float | None) -> None:
        super().__init__()
        self._client = workers if isinstance(workers, Client) else workers._client
        self._options = ({} if workers is self._client else workers._kwargs) | {"pure": False}
        self._timeout = timeout
        self._unsent: dict[Future[Any], bytes] = {}
        self._tasks: dict[Future[Any], Any] = {}
        self._manned = time.perf_counter()
        self._had_workers = False
        self._has_told = False
        self._count()

    def _count(self) -> None:
        """The size includes workers that are still to come, so that there are points for them."""
        cluster = self._client.cluster
        threads = list(self._client.nthreads().values())
        adaptive = getattr(cluster, "_adaptive", None)
        # Of a cluster that is managed elsewhere, we cannot know whether it adapts.
        self._may_grow = adaptive is not None or not hasattr(cluster, "worker_spec")
        self._planned = 0 if self._may_grow else len(cluster.plan)
        if adaptive is not None and adaptive.maximum < math.inf:
            self._planned = int(adaptive.maximum)
        to_come = max(self._planned - len(threads), 0) * min(threads, default=1)
        self.size = max(sum(threads) + to_come, 1)
        self._counted = time.perf_counter()
        if threads:
            self._manned = self._counted
            self._had_workers = True
            self._has_told = False

    @property
    def has_room(self) -> bool:
        """An adaptive cluster grows by the work that it sees waiting."""
        waiting = USUAL_BATCH if self._may_grow else 0
        return len(self.under_way) < self.size * self.depth + waiting

    def _broadcast(self, call: Callable[[], Any]) -> Future[Any]:
        """Call the client from its own loop, where it does not block, and wait only briefly."""

        async def calling() -> None:
            with contextlib.suppress(OSError):  # from a worker that has left
                await call()

        future = asyncio.run_coroutine_threadsafe(calling(), self._client.loop.asyncio_loop)
        wait([future], _BROADCAST_SECONDS)
        return future

    def start(self, job: Job) -> None:
        parcel = Parcel(job, self._timeout)
        self._name = name = parcel.name
        delivery = _Delivery(parcel)
        self._delivering = self._broadcast(lambda: self._client.register_plugin(delivery, name))

    def receive(self, seconds: float) -> Iterator[tuple[Any, Any]]:
        if self._delivering.done():
            self._delivering.result()  # it raises if a worker lacks this package, for instance
        if time.perf_counter() > self._counted + _RECOUNT_SECONDS:  # clusters grow and shrink
            self._count()
            self._mind_absence(self._counted - self._manned)
        self._flush()
        return super().receive(seconds)

    def _mind_absence(self, seconds: float) -> None:
        is_deserted = self._had_workers and not (self._may_grow or self._planned)
        if is_deserted and seconds > _DESERTED_SECONDS:
            raise FitnessError("the Dask cluster has lost every worker, and is to start no more")
        if seconds > _SILENT_SECONDS and not self._has_told:
            print("heritable: the Dask cluster has no workers; waiting for one", file=sys.stderr)
            self._has_told = True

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
            tasks = self._client.map(evaluate, names, list(calls.values()), **self._options)
            for future, task in zip(calls, tasks, strict=True):
                self._tasks[future] = task
                self._client.loop.add_callback(_relay, task, future)

    def _outcomes(
        self, future: Future[Any], label: Any, arguments: tuple[Any, ...]
    ) -> Iterator[tuple[Any, Any]]:
        del self._tasks[future]
        error = future.exception()
        yield label, error if isinstance(error, WorkerLost) else cloudpickle.loads(future.result())

    def close(self) -> None:
        """Nothing that goes wrong here may cost the run its result."""
        if self._client.status == "running":
            super().close()
            self._broadcast(lambda: self._client.cancel(list(self._tasks.values())))
            self._broadcast(lambda: self._client.unregister_worker_plugin(self._name))
