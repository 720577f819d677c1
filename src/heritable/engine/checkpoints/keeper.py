"""When a checkpoint is read and written."""

import contextlib
import os
import shutil
import time
import warnings
from pathlib import Path
from typing import Any

from heritable.checks import instance
from heritable.engine.checkpoints import archive, contents, vetting
from heritable.engine.state import State
from heritable.errors import CheckpointError

_WORK_PER_SAVE = 30  # a save waits for this many times as long as the last one took


class Keeper:
    def __init__(self, path: str | os.PathLike[str]) -> None:
        instance("checkpoint", path, str | os.PathLike, "the path of a file")
        self.path = Path(path).expanduser().resolve()  # a fitness may change the working folder
        self._due = 0.0
        self._unsaved = False
        self._written: Any = None

    def resume(self, *settings: Any) -> State | None:
        """The stored state, if there is one. `settings` are those of `contents.rebuild`."""
        # An empty file is what `mkstemp` leaves, and a save never does.
        if not self.path.exists() or (self.path.is_file() and self.path.stat().st_size == 0):
            return None
        header, arrays = archive.read(self.path)
        try:
            return contents.rebuild(header, arrays, *settings)
        except (contents.Mismatch, vetting.Unsound) as cause:
            raise CheckpointError(self.path, str(cause)) from None
        except (KeyError, IndexError, TypeError, ValueError) as error:
            raise CheckpointError(self.path, f"its contents do not fit ({error!r})") from error

    def save(self, state: State) -> None:
        began = time.perf_counter()
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            archive.write(self.path, *contents.describe(state))
            self._unsaved, self._written = False, self._signature()
        finally:
            ended = time.perf_counter()
            self._due = ended + _WORK_PER_SAVE * (ended - began)

    def try_to_save(self, state: State) -> None:
        """A full disk must not end the run: its result would be lost along with the save."""
        if not state.is_worth_saving:
            return
        try:
            self.save(state)
        except OSError as error:
            message = f"could not save {self.path} ({error}); the earlier checkpoint is intact"
            warnings.warn(message, RuntimeWarning, stacklevel=2)

    def keep_a_copy(self, nfev: int) -> None:
        with contextlib.suppress(OSError):  # which a save will meet too, and warn of
            shutil.copyfile(self.path, self.path.with_name(f"{self.path.name}.{nfev}.old"))

    def save_if_due(self, state: State) -> None:
        self._unsaved = True
        if time.perf_counter() >= self._due:
            self.try_to_save(state)

    def close(self, state: State) -> None:
        """Save what is left, unless another optimizer has taken the file over."""
        if self._unsaved and self.path.exists() and self._signature() == self._written:
            self.try_to_save(state)

    def _signature(self) -> tuple[int, int]:
        status = self.path.stat()
        return status.st_ino, status.st_mtime_ns
