"""Ctrl-C that waits for a moment when the search can be saved."""

import contextlib
import signal
import threading
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any


class Interrupts:
    """Python code also runs in the middle of a strategy's step, where an exception would leave a
    state that no uninterrupted run has. There, a first Ctrl-C is only noted; a second is not."""

    def __init__(self) -> None:
        self.noted = False

    def _handle(self, is_safe: Callable[[], bool], number: int, frame: Any) -> None:
        if self.noted or is_safe():
            raise KeyboardInterrupt
        self.noted = True

    def check(self) -> None:
        if self.noted:
            raise KeyboardInterrupt

    @contextlib.contextmanager
    def handled(self, is_safe: Callable[[], bool]) -> Iterator[None]:
        is_main = threading.current_thread() is threading.main_thread()
        if not is_main or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
            yield
            return
        signal.signal(signal.SIGINT, partial(self._handle, is_safe))
        try:
            yield
        finally:
            signal.signal(signal.SIGINT, signal.default_int_handler)
