"""A crew of child processes that can be ended one at a time."""

import contextlib
import math
import os
import pickle
import sys
import time
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future
from multiprocessing.connection import wait
from typing import Any

from loky.backend import get_context
from loky.backend.utils import kill_process_tree

from heritable.errors import FitnessError, WorkerLost
from heritable.parallel import inside
from heritable.parallel.crews import Crew

_THREADED_LIBRARIES = ("OMP", "OPENBLAS", "MKL", "BLIS", "NUMEXPR", "NUMBA")
_MOST_FAILED_STARTS = 3  # in a row, for each worker
_PULSE_SECONDS = _GRACE_SECONDS = 0.5
_STARTING, _LOADING, _IDLE, _BUSY = range(4)

# Before Python 3.13, Windows cannot wait on more than 63 pipes at once.
_MOST_PIPES = 60 if sys.platform == "win32" else sys.maxsize
_TURN_SECONDS = 0.001


class _Child:
    """A loky process at the end of a pipe.

    loky's executor is not used: it gives up the whole pool when one worker dies, cannot end one
    that hangs, and passes each call through two more threads.
    """

    def __init__(self, environment: dict[str, str], is_only_copy: bool) -> None:
        context = get_context("loky")
        self.pipe, theirs = context.Pipe()
        with theirs:
            self.process = context.Process(
                target=inside.serve, args=(theirs, os.getpid(), is_only_copy), env=environment
            )
            self.process.start()
        self.stage = _STARTING
        self.since = time.monotonic()
        self.call: Future[Any] = Future()

    def tell(self, message: bytes, stage: int) -> None:
        self.stage = stage
        self.since = time.monotonic()
        with contextlib.suppress(OSError):  # a death shows when the answer is read
            self.pipe.send_bytes(message)

    def end(self, grace: float = 0) -> None:
        """This also ends the programs that the job is running."""
        self.process.join(grace)
        if self.process.is_alive():
            kill_process_tree(self.process)
        self.pipe.close()


class Processes(Crew):
    """Starts up to `size` processes as they are needed, and sends each the pickled job once.

    The calling thread tends them from within `receive`. Handing each call to a thread of its own
    would take longer than a batch of quick evaluations does.
    """

    is_remote, depth, task_seconds = True, 2, 0.00015
    payload: bytes
    is_only_copy = False  # whether the next child is the first and only one to run the job

    def __init__(self, size: int, timeout: float | None, threads: int) -> None:
        super().__init__()
        self.size = size
        self._timeout = timeout or math.inf
        names = [f"{name}_NUM_THREADS" for name in _THREADED_LIBRARIES] + ["VECLIB_MAXIMUM_THREADS"]
        self._environment = {name: os.environ.get(name, str(threads)) for name in names}
        self._children: dict[Any, _Child] = {}  # by pipe
        self._unsent: deque[tuple[Future[Any], bytes]] = deque()
        self._failed_starts = 0

    def _submit(self, arguments: tuple[Any, ...]) -> Future[Any]:
        future: Future[Any] = Future()
        self._unsent.append((future, pickle.dumps(arguments)))
        self._assign()
        return future

    def _assign(self) -> None:
        unsent, coming = self._unsent, 0
        for child in list(self._children.values()) if unsent else ():
            if child.stage == _IDLE and unsent and not child.process.is_alive():
                self._children.pop(child.pipe).end()  # no point is to blame
            elif child.stage == _IDLE and unsent:
                child.call, message = unsent.popleft()
                child.tell(message, _BUSY)
            coming += child.stage < _IDLE
        for _ in range(min(len(unsent) - coming, self.size - len(self._children))):
            child = _Child(self._environment, self.is_only_copy)
            self._children[child.pipe] = child
            self.is_only_copy = False

    def receive(self, seconds: float) -> Iterator[tuple[Any, Any]]:
        working = [pipe for pipe, child in self._children.items() if child.stage != _IDLE]
        if working:
            ready = _ready(working, max(seconds, 0))
            now = time.monotonic()
            for pipe in working:
                if pipe in ready:
                    self._hear(self._children[pipe])
                else:
                    self._look_in_on(self._children[pipe], now)
            self._assign()
        return super().receive(0)

    def _hear(self, child: _Child) -> None:
        try:
            message = child.pipe.recv_bytes()
        except (EOFError, OSError):
            self._bury(child)
            return
        answer, error = pickle.loads(message)
        if error is not None:
            raise error
        if child.stage == _STARTING:  # only now can a large job be written without waiting
            child.tell(self.payload, _LOADING)
            return
        if child.stage == _BUSY:
            child.call.set_result(answer)
        child.stage = _IDLE
        self._failed_starts = 0

    def _look_in_on(self, child: _Child, now: float) -> None:
        if child.stage == _BUSY and now - child.since > self._timeout:
            self._children.pop(child.pipe).end()
            cause = f"no answer within the timeout of {self._timeout:g} s"
            child.call.set_exception(WorkerLost(cause, was_late=True))
        # Programs that the job started may hold the pipe open after the process has died.
        elif now - child.since > _PULSE_SECONDS and not child.process.is_alive():
            self._bury(child)

    def _bury(self, child: _Child) -> None:
        self._children.pop(child.pipe).end(_GRACE_SECONDS)
        loss = WorkerLost(f"the worker process died with exit code {child.process.exitcode}")
        if child.stage == _BUSY:
            child.call.set_exception(loss)
            return
        self._failed_starts += 1
        if self._failed_starts >= _MOST_FAILED_STARTS * self.size:
            raise FitnessError("worker processes die while loading the fitness") from loss

    def close(self) -> None:
        """Idle processes get a moment to leave by themselves, and so to close their files."""
        children = sorted(self._children.values(), key=_is_idle)
        self._children = {}
        for child in filter(_is_idle, children):
            child.tell(b"", _IDLE)
        deadline = time.monotonic() + _GRACE_SECONDS
        for child in children:
            child.end(max(deadline - time.monotonic(), 0) if _is_idle(child) else 0)


def _ready(pipes: list[Any], seconds: float) -> set[Any]:
    """The pipes that can be read, after waiting at most so long for one."""
    if len(pipes) <= _MOST_PIPES:
        return set(wait(pipes, seconds))
    groups = [pipes[first : first + _MOST_PIPES] for first in range(0, len(pipes), _MOST_PIPES)]
    deadline = time.monotonic() + seconds
    while True:
        ready = {pipe for group in groups for pipe in wait(group, 0)}
        if ready or time.monotonic() >= deadline:
            return ready
        time.sleep(_TURN_SECONDS)


def _is_idle(child: _Child) -> bool:
    return child.stage == _IDLE
