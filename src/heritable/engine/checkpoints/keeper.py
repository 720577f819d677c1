"""When a checkpoint is read and written, and by whom."""

import contextlib
import os
import shutil
import threading
import time
import warnings
import weakref
from pathlib import Path
from typing import Any

from heritable.checks import instance
from heritable.engine.checkpoints import archive, contents
from heritable.engine.checkpoints.identity import Mismatch
from heritable.engine.checkpoints.segments import Segments, folder_of
from heritable.engine.checkpoints.vetting import Unsound
from heritable.engine.search import Search
from heritable.errors import CheckpointError

_WORK_PER_SAVE = 30  # a save waits for this many times as long as the last one took

_holders: weakref.WeakValueDictionary[Path, "Keeper"] = weakref.WeakValueDictionary()


class Keeper:
    """Anyone may read the file, but only the one keeper that holds its lock may go on from it.

    Within a process, one that is not in a run gives the lock up to the next, as a notebook needs.
    """

    def __init__(self, path: str | os.PathLike[str]) -> None:
        instance("checkpoint", path, str | os.PathLike, "the path of a file")
        self.path = Path(path).expanduser().resolve()  # a fitness may change the working folder
        self.guard = threading.RLock()  # of the search
        self._segments = {name: Segments(self.path, name) for name in ("log", "memory")}
        self._due = 0.0
        self._is_in_run = False
        self._lock: Any = None
        self._unsaved: Search | None = None
        self._seen: Any = None  # the file as this keeper last read or wrote it

    def __reduce__(self) -> tuple[Any, ...]:
        self._flush()
        return Keeper, (self.path,), {"_seen": self._seen}

    def __enter__(self) -> None:
        self._is_in_run = True

    def __exit__(self, *error: Any) -> None:
        self._is_in_run = False

    def resume(self, *settings: Any) -> Search | None:
        """The stored search, if there is one. `settings` are those of `contents.rebuild`."""
        if (holder := _holders.get(self.path)) and not holder._is_in_run:
            holder._flush()
        self._seen = self._stamp()
        # An empty file is what `mkstemp` leaves, and a save never does.
        if not self.path.exists() or (self.path.is_file() and self.path.stat().st_size == 0):
            return None
        header, arrays = archive.read(self.path)
        try:
            search = contents.rebuild(header, arrays, self._segments, *settings)
        except (Mismatch, Unsound) as cause:
            raise CheckpointError(self.path, str(cause)) from None
        except (KeyError, IndexError, TypeError, ValueError) as error:
            raise CheckpointError(self.path, f"its contents do not fit ({error!r})") from error
        if not holder:
            with contextlib.suppress(CheckpointError):  # it may only be wanted for its result
                self.claim()
        return search

    def claim(self) -> None:
        if self._lock:
            return
        from filelock import FileLock, Timeout  # which runs without a checkpoint need not import

        lock = FileLock(f"{self.path}.lock", timeout=0, thread_local=False)
        if (holder := _holders.get(self.path)) and not holder._is_in_run:
            holder.close()
        try:
            lock.acquire()
        except Timeout:
            raise CheckpointError(self.path, "another live run is using it") from None
        except OSError:  # in a folder that cannot be written, saving is what reports that
            pass
        if self._stamp() != self._seen:
            lock.release()
            raise CheckpointError(self.path, "another run has saved to it since it was opened")
        self._lock = lock
        _holders[self.path] = self

    def save(self, search: Search) -> None:
        began = time.perf_counter()
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            self.claim()
            archive.write(self.path, *contents.describe(search, self._segments))
            self._unsaved = None
            self._seen = self._stamp()
            for segments in self._segments.values():
                segments.sweep()
        finally:
            ended = time.perf_counter()
            self._due = ended + _WORK_PER_SAVE * (ended - began)

    def try_to_save(self, search: Search) -> None:
        """A fitness that refutes a checkpoint may be broken, or the wrong one. So the file stays
        as it is until the search has gone on and something has scored."""
        refuted_at = search.refuted_at
        if refuted_at is not None and not (search.ledger.nfev > refuted_at and search.has_best):
            return
        try:
            self.save(search)
        except OSError as error:  # a full disk must not end the run: its result would be lost too
            message = f"could not save {self.path} ({error}); the earlier checkpoint is intact"
            warnings.warn(message, RuntimeWarning, stacklevel=2)

    def keep_a_copy(self, nfev: int) -> None:
        copy = self.path.with_name(f"{self.path.name}.{nfev}.old")
        with contextlib.suppress(OSError):  # which a save will meet too, and warn of
            shutil.copyfile(self.path, copy)
            shutil.copytree(folder_of(self.path), folder_of(copy), dirs_exist_ok=True)

    def save_if_due(self, search: Search) -> None:
        self._unsaved = search
        if time.perf_counter() >= self._due:
            self.try_to_save(search)

    def _flush(self) -> None:
        with self.guard:
            if self._unsaved and self._lock and self._stamp() == self._seen:
                self.try_to_save(self._unsaved)
            self._unsaved = None

    def close(self) -> None:
        """Save what is left, and give up the lock."""
        with self.guard:
            self._flush()
            if self._lock:
                with contextlib.suppress(OSError):  # Windows removes it on release instead
                    os.unlink(self._lock.lock_file)
                self._lock.release()
                self._lock = None
                _holders.pop(self.path, None)

    def _stamp(self) -> tuple[int, int] | None:
        status = self.path.stat() if self.path.exists() else None
        return status and (status.st_ino, status.st_mtime_ns)
