"""Threads that stay in compiled code between rounds of work too short for a `Team` to share."""

import os
import time
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic

from heritable.native import Ints, Struct, compiled, python
from heritable.native.machine import clock
from heritable.native.threads import Job

_LINGERING = 3e-3  # seconds for which a thread without work spins before it sleeps
_PATIENCE = 2e-3  # seconds for which the caller spins at least, until the last items are done
_LEAST_SHARE = 0.75  # of the time, for which the caller must have run if sharing is to go on
_TRIAL, _REST = 0.08, 0.8  # seconds over which that is judged, and for which it then works alone
_UNTAKEN, _UNFINISHED = 0, 8  # the places of two counts of items, a cache line apart


@intrinsic
def _atomic(typingctx: Any, operation: Any, array: Any, place: Any, value: Any) -> Any:
    """LLVM's `atomicrmw` on an item of an array. Returns what the item was before."""
    if not isinstance(operation, types.StringLiteral):
        return None

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        data = context.make_array(array)(context, builder, args[1]).data
        item = builder.gep(data, [args[2]])
        return builder.atomic_rmw(operation.literal_value, item, args[3], "seq_cst")

    return types.int64(operation, array, types.int64, types.int64), generate


@intrinsic
def _read(typingctx: Any, array: Any, place: Any) -> Any:
    """An item that other threads write, along with all that they wrote before it."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        data = context.make_array(array)(context, builder, args[0]).data
        return builder.load_atomic(builder.gep(data, [args[1]]), "acquire", 8)

    return types.int64(array, types.int64), generate


class Crew(Struct):
    """Each of `lanes` threads takes the job's next item as it comes free. The caller is lane 0.

    Waking a thread through Python would cost a tenth of a round of a millisecond, so a thread that
    runs out of items waits a moment for the next round. If other programs have the cores, the
    threads only hold each other up, and the caller then works alone for a while.
    """

    job: Job
    lanes: int
    counts: Ints
    is_awake: Ints  # by lane
    alone_until: float

    _process = 0  # the one that started the threads, which a fork leaves behind

    def __init__(self, job: Job, lanes: int) -> None:
        self.job = job
        self.lanes = lanes
        self.counts = np.zeros(2 * _UNFINISHED, int)
        self.is_awake = np.zeros(lanes, int)
        self._shifts: dict[int, Future[None]] = {}  # the latest of each lane
        self._trial: tuple[float, float] | None = None  # its start, in wall and in CPU time

    def __reduce__(self) -> tuple[Any, ...]:
        return Crew, (self.job, self.lanes)

    @compiled
    def run(self, items: int) -> None:
        began = clock()
        if self.lanes == 1 or began < self.alone_until:
            self.job.run(0, items, 0)
            return
        for lane in range(1, self.lanes):
            if not _read(self.is_awake, lane):
                self._wake(lane)
        _atomic("xchg", self.counts, _UNFINISHED, items)
        _atomic("xchg", self.counts, _UNTAKEN, items)
        self.work(0)
        idle_since = clock()
        deadline = idle_since + max(_PATIENCE, self.lanes * (idle_since - began))
        while _read(self.counts, _UNFINISHED):
            if clock() > deadline:
                self._join()

    @compiled
    def work(self, lane: int) -> bool:
        """Returns whether there was any."""
        has_worked = False
        while _read(self.counts, _UNTAKEN) > 0:
            item = _atomic("sub", self.counts, _UNTAKEN, 1) - 1
            if item >= 0:  # or else another thread took the last
                self.job.run(item, item + 1, lane)
                _atomic("sub", self.counts, _UNFINISHED, 1)
                has_worked = True
        return has_worked

    @python
    def _wake(self, lane: int) -> None:
        if self._is_crowded():
            return
        if self._process != os.getpid():
            self._threads = ThreadPoolExecutor(self.lanes - 1, "heritable")
            self._process = os.getpid()
        self.is_awake[lane] = True
        self._shifts[lane] = self._threads.submit(serve, self, lane)

    def _is_crowded(self) -> bool:
        now = time.perf_counter()
        used = time.thread_time()
        if now < self.alone_until:
            return True
        began, used_before = self._trial = self._trial or (now, used)
        if now - began < _TRIAL:
            return False
        self._trial = None
        if used - used_before < _LEAST_SHARE * (now - began):
            self.alone_until = now + _REST
        return now < self.alone_until

    @python
    def _join(self) -> None:
        try:
            wait(self._shifts.values())
        finally:
            wait(self._shifts.values())  # even after Ctrl-C, no thread may still be writing
        for shift in self._shifts.values():
            shift.result()


@compiled(nogil=True)
def serve(crew: Crew, lane: int) -> None:
    deadline = clock() + _LINGERING
    while clock() < deadline:
        if crew.work(lane):
            deadline = clock() + _LINGERING
    _atomic("xchg", crew.is_awake, lane, 0)
