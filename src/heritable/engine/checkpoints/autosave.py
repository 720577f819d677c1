"""The thread that saves while the program is busy with a slow evaluation."""

import contextlib
import threading
from collections.abc import Callable, Iterator
from typing import Any

_SECONDS_BETWEEN_LOOKS = 0.2


class Autosaver:
    """Calls `look` in a thread of its own, several times a second, until it is stopped."""

    def __init__(self, look: Callable[[], None]) -> None:
        self._look = look
        self._stopped = threading.Event()
        threading.Thread(target=self._keep_looking, name="heritable autosave", daemon=True).start()

    def _keep_looking(self) -> None:
        while not self._stopped.wait(_SECONDS_BETWEEN_LOOKS):
            self._look()

    def stop(self) -> None:
        self._stopped.set()


class Gate:
    """Lets another thread keep a call of the fitness from returning, and so the search still."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._is_inside = False

    def around(self, fitness: Callable[[Any], Any]) -> Callable[[Any], Any]:
        def gated(x: Any) -> Any:
            self._is_inside = True
            try:
                return fitness(x)
            finally:
                self.leave()

        return gated

    def leave(self) -> None:
        self._is_inside = False
        if self._lock.locked():  # a thread that takes it later sees that the call is over
            with self._lock:
                pass

    @contextlib.contextmanager
    def shut(self) -> Iterator[bool]:
        """Gives whether a call is under way. If so, it does not return during the block."""
        with self._lock:
            yield self._is_inside
