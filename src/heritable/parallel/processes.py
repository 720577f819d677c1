"""Calling a job in child processes that can be ended one at a time."""

import contextlib
import math
import os
import pickle
import threading
import time
from concurrent.futures import CancelledError
from typing import Any

from loky.backend import get_context
from loky.backend.utils import kill_process_tree

from heritable.errors import FitnessError, WorkerLost
from heritable.parallel import inside

_THREADED_LIBRARIES = ("OMP", "OPENBLAS", "MKL", "BLIS", "NUMEXPR", "NUMBA")
_MOST_STARTS = 3
_PULSE_SECONDS = _GRACE_SECONDS = 0.5


class _Child:
    """A loky process at the end of a pipe.

    loky's executor is not used: it gives up the whole pool when one worker dies, cannot end one
    that hangs, and passes each call through two more threads.
    """

    def __init__(self, environment: dict[str, str]) -> None:
        context = get_context("loky")
        self.pipe, theirs = context.Pipe()
        with theirs:
            self.process = context.Process(
                target=inside.serve, args=(theirs, os.getpid()), env=environment
            )
            self.process.start()
        self._ending = threading.Lock()

    def exchange(self, message: bytes, timeout: float) -> tuple[Any, BaseException | None]:
        deadline = time.monotonic() + timeout
        with contextlib.suppress(EOFError, OSError):
            self.pipe.send_bytes(message)
            # Programs that the job started may hold the pipe open after the process has died.
            while not self.pipe.poll(min(deadline - time.monotonic(), _PULSE_SECONDS)):
                if time.monotonic() >= deadline:
                    raise WorkerLost(f"no answer within the timeout of {timeout:g} s", True)
                if not self.process.is_alive():
                    raise EOFError
            return self.pipe.recv()
        self.process.join(_GRACE_SECONDS)
        raise WorkerLost(f"the worker process died with exit code {self.process.exitcode}")

    def dismiss(self) -> None:
        with contextlib.suppress(OSError), self.pipe:
            self.pipe.send_bytes(b"")

    def end(self, grace: float = 0) -> None:
        """This also ends the programs that the job is running."""
        with self._ending:
            self.process.join(grace)
            if self.process.is_alive():
                kill_process_tree(self.process)


class Processes:
    """Starts a process for each thread that calls it at once."""

    def __init__(self, payload: bytes, timeout: float | None, threads: int) -> None:
        self._payload, self._timeout = payload, timeout or math.inf
        names = [f"{name}_NUM_THREADS" for name in _THREADED_LIBRARIES] + ["VECLIB_MAXIMUM_THREADS"]
        self._environment = {name: os.environ.get(name, str(threads)) for name in names}
        self._idle: list[_Child] = []
        self._busy: set[_Child] = set()
        self._lock, self._closed = threading.Lock(), False

    def __call__(self, *arguments: Any) -> Any:
        return self._use(self._hire(), pickle.dumps(arguments), self._timeout, stays_busy=False)

    def _hire(self) -> _Child:
        """A process that died while starting or idle is replaced, and no point is blamed."""
        for _ in range(_MOST_STARTS):
            with self._lock:
                if self._closed:
                    raise CancelledError
                while self._idle:
                    if (child := self._idle.pop()).process.is_alive():
                        self._busy.add(child)
                        return child
                    child.dismiss()
                self._busy.add(child := _Child(self._environment))
            try:
                self._use(child, self._payload, math.inf, stays_busy=True)
                return child
            except WorkerLost as error:
                loss = error
        raise FitnessError("worker processes die while loading the fitness") from loss

    def _use(self, child: _Child, message: bytes, timeout: float, stays_busy: bool) -> Any:
        try:
            answer, error = child.exchange(message, timeout)
            if error is not None:
                raise error
        except BaseException:
            child.end()
            child.pipe.close()
            with self._lock:
                self._busy.discard(child)
            raise
        if not stays_busy:
            with self._lock:
                self._busy.discard(child)
                self._idle.append(child)
        return answer

    def close(self) -> None:
        """Idle processes get a moment to leave by themselves, and so to close their files."""
        with self._lock:
            self._closed, idle, busy, self._idle = True, self._idle, list(self._busy), []
        for child in idle:
            child.dismiss()
        deadline = time.monotonic() + _GRACE_SECONDS
        for child in busy:
            child.end()
        for child in idle:
            child.end(max(deadline - time.monotonic(), 0))
