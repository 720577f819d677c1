"""What runs inside a worker. It is sent by value, so the worker need not import Numba."""

import contextlib
import os
import signal
import threading
import time
import traceback
from collections.abc import Callable
from typing import Any

import cloudpickle
import numpy as np
import psutil

from heritable.evaluators.tensors import on_host
from heritable.parallel.streams import Reseeding


class Scorer:
    """The job of calling a fitness on each of several points, or of several batches."""

    def __init__(self, fitness: Callable[[Any], Any], present: Any, is_remote: bool) -> None:
        self.fitness = fitness
        self.present = present
        self.is_remote = is_remote

    def __call__(self, flats: Any, patience: float) -> tuple[list[Any], dict[int, Any], Any]:
        """What the calls returned, their errors by place, and when each of them ended.

        After `patience` seconds the rest is left, for other workers to share.
        """
        returns: list[Any] = []
        errors = {}
        ends = []
        began = time.perf_counter()
        for flat in flats:
            try:
                returned = self.fitness(self.present(flat) if self.present else flat)
            except Exception as error:
                errors[len(returns)] = portable_error(error) if self.is_remote else error
                returns.append(np.nan)
            else:
                is_float = isinstance(returned, float | np.floating)
                returns.append(float(returned) if is_float else self._keep(returned))
            ends.append(time.perf_counter() - began)
            if ends[-1] > patience:
                break
        return returns, errors, ends

    def _keep(self, returned: Any) -> Any:
        """A copy, as a fitness may reuse its array; or a description, if it holds no numbers."""
        if isinstance(returned, int | np.integer):
            return int(returned)
        try:
            if hasattr(returned, "outputs"):  # an Outcome or its reading, which has made copies
                return _round_trip(returned) if self.is_remote else returned
            values = np.array(on_host(returned))
            return values if values.dtype.kind in "biuf" else _round_trip(returned)
        except Exception as error:
            return f"unpicklable ({error})" if hasattr(returned, "outputs") else repr(returned)


def _round_trip(thing: Any) -> Any:
    return cloudpickle.loads(cloudpickle.dumps(thing))


def portable_error(error: BaseException) -> Any:
    """An error that survives the journey home, with its traceback as a note."""
    try:
        portable = _round_trip(error)
    except Exception:
        portable = RuntimeError(f"{type(error).__name__}: {error}")
    portable.add_note("In the worker:\n" + "".join(traceback.format_exception(error)).rstrip())
    return portable


def serve(pipe: Any, parent: int, is_only_copy: bool) -> None:
    """The life of a child process. It reports, is sent its job, and ends on an empty message."""
    signal.signal(signal.SIGINT, lambda *_: None)  # Ctrl-C is for the parent to deal with
    threading.Thread(target=_follow, args=(parent,), daemon=True).start()
    # Otherwise Linux lets a woken worker displace the parent, before that has sent the others work.
    with contextlib.suppress(AttributeError, OSError):
        os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
    job = None
    with contextlib.suppress(EOFError, ConnectionError):
        pipe.send((None, None))
        while message := pipe.recv_bytes():
            try:
                given = cloudpickle.loads(message)
                if job is None:
                    job = given if is_only_copy else Reseeding(given)
                    answer = None
                else:
                    answer = job(*given)
                reply = cloudpickle.dumps((answer, None))
            except BaseException as error:
                reply = cloudpickle.dumps((None, portable_error(error)))
            pipe.send_bytes(reply)


def _follow(parent: int) -> None:
    """Never outlive the parent, even if it is killed."""
    with contextlib.suppress(psutil.NoSuchProcess):
        watched = psutil.Process(parent)
        while watched.is_running() and watched.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.5)
    try:
        for child in psutil.Process().children(recursive=True):
            child.kill()
    finally:
        os._exit(1)
