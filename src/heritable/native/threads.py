"""Sharing a range of independent work items among threads, when that pays."""

import os
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Any

from heritable.native import Struct, compiled, python, virtual
from heritable.native.machine import clock

_WORTH_SHARING = 1e-3  # seconds of work; waking a thread takes about a tenth of this


class Job(Struct):
    """Work on numbered items whose outcome does not depend on how they are divided."""

    @virtual
    def run(self, start: int, stop: int, lane: int) -> None:
        """Do items `start` to `stop`, using the scratch memory of thread number `lane`."""
        raise NotImplementedError


@compiled(nogil=True)
def run_without_gil(job: Job, start: int, stop: int, lane: int) -> None:
    job.run(start, stop, lane)


class Team(Struct):
    """Runs a job on `lanes` threads if it has `fewest` items or more and has been slow enough."""

    job: Job
    lanes: int
    fewest: int
    seconds_per_item: float

    _process = 0  # the one that started the threads, which a fork leaves behind

    def __init__(self, job: Job, lanes: int, fewest: int) -> None:
        self.job = job
        self.lanes = lanes
        self.fewest = fewest

    def __reduce__(self) -> tuple[Any, ...]:
        return Team, (self.job, self.lanes, self.fewest)

    @compiled(inline=True)
    def run(self, start: int, stop: int) -> None:
        count = stop - start
        timed = self.lanes > 1 and count >= self.fewest
        began = clock() if timed else 0.0
        if timed and count * self.seconds_per_item > _WORTH_SHARING:
            self._share(start, stop)
            self.seconds_per_item = (clock() - began) * self.lanes / count
        else:
            self.job.run(start, stop, 0)
            if timed:
                self.seconds_per_item = (clock() - began) / count

    @python
    def _share(self, start: int, stop: int) -> None:
        if self._process != os.getpid():
            self._threads = ThreadPoolExecutor(self.lanes - 1, "heritable")
            self._process = os.getpid()
        edges = [start + (stop - start) * lane // self.lanes for lane in range(self.lanes + 1)]
        others = []
        try:
            for lane in range(1, self.lanes):
                share = (self.job, edges[lane], edges[lane + 1], lane)
                others.append(self._threads.submit(run_without_gil, *share))
            run_without_gil(self.job, edges[0], edges[1], 0)
            wait(others)
        finally:
            wait(others)  # even after an error or Ctrl-C, no thread may still be writing
        for other in others:
            other.result()
