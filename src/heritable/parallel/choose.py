"""Which crew `workers=` calls for. loky and Dask are imported only by runs that use them."""

import sys
import threading
from concurrent.futures import Executor, ThreadPoolExecutor
from numbers import Real
from typing import Any

from heritable.checks import instance, number
from heritable.parallel.crews import Crew, Threads


def crew_for(workers: Any, timeout: Any) -> Crew:
    """Checks both keywords. Nothing is started or sent yet."""
    if timeout is not None and number("timeout", timeout, 0, threading.TIMEOUT_MAX) == 0:
        raise ValueError("timeout must be above 0")
    if workers is None and timeout is None:
        return Crew()
    if isinstance(workers, ThreadPoolExecutor):
        if timeout is not None:
            raise ValueError("timeout needs workers that are processes: a thread cannot be ended")
        return Threads(workers)
    dask = sys.modules.get("distributed")
    if dask and isinstance(workers, dask.Client | dask.cfexecutor.ClientExecutor):
        from heritable.parallel.cluster import Cluster

        return Cluster(workers, timeout)
    from heritable.parallel.pools import OwnPool, UsersPool

    if isinstance(workers, Executor):
        return UsersPool(workers, timeout)
    instance("workers", workers, Real | None, "a count, an Executor or a Dask Client")
    return OwnPool(1 if workers is None else workers, timeout)
