"""What a long run writes as it goes: lines of progress, and its files."""

import contextlib
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import click

from heritable.engine.progress import Observed
from heritable.results.result import Result
from heritable.words import duration

_FIRST_LINE, _LONGEST_SILENCE = 5.0, 300.0  # seconds
_WORK_PER_WRITE = 20  # a file waits for so many times as long as it last took


class ProgressLines:
    """For a log, where a bar would be a mess. They come ever more rarely, so it stays short."""

    def __init__(self) -> None:
        self._due = _FIRST_LINE

    def update(self, run: Observed, seconds: float) -> None:
        if seconds < self._due:
            return
        self._due = seconds + min(seconds / 2, _LONGEST_SILENCE)
        share, status = run.status()
        done = "" if share is None else f", {min(share, 1):.0%} done"
        _tell(f"{duration(seconds)}{done}: {status}")


@dataclass
class LiveFile:
    """A file that `write` replaces whenever the run has moved on, and can spare the time."""

    path: Path
    write: Callable[[Result], None]
    least_wait: float  # seconds

    def __post_init__(self) -> None:
        self._due = self.least_wait
        self._nfev = 0
        self._has_failed = False

    def update(self, run: Observed, seconds: float) -> None:
        if seconds < self._due:
            return
        began = time.perf_counter()
        result = run.result_so_far()
        if result.nfev != self._nfev:
            self._try_to_write(result)
        took = time.perf_counter() - began
        self._due = seconds + took + max(_WORK_PER_WRITE * took, self.least_wait)

    def _try_to_write(self, result: Result) -> None:
        try:
            if self.path.is_file() or not self.path.exists():  # a pipe can be written only once
                self.write(result)
            self._nfev = result.nfev
        except Exception as error:  # a full disk, or a spreadsheet's lock, must not end the run
            if not self._has_failed:
                _tell(f"could not update {self.path} ({error}); the run goes on")
            self._has_failed = True


def _tell(text: str) -> None:
    with contextlib.suppress(OSError):  # the log's disk may be full too
        click.echo(f"heritable: {text}", err=True)
