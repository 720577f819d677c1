"""When a checkpoint is read and written, and by whom."""

import contextlib
import os
import secrets
import shutil
import threading
import time
import warnings
import weakref
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from heritable.checks import instance
from heritable.engine.checkpoints import archive, contents
from heritable.engine.checkpoints.autosave import Autosaver
from heritable.engine.checkpoints.identity import Mismatch
from heritable.engine.checkpoints.segments import Segments, folder_of
from heritable.engine.checkpoints.vetting import Unsound
from heritable.engine.search import Search
from heritable.errors import CheckpointError
from heritable.files import locked

# A save waits for so many times as long as the last one took. It waits for no more than
# _LONGEST_WAIT, unless the run would then be slowed by over a tenth.
_WORK_PER_SAVE, _LEAST_WORK_PER_SAVE = 30, 10
_LONGEST_WAIT = 2.0  # seconds
_OVERTAKEN = "another run has saved to it since it was opened"

# Gives whether the search is fit to be saved, and keeps it so during the block.
Pause = Callable[[], contextlib.AbstractContextManager[bool]]

_holders: weakref.WeakValueDictionary[Path, "Keeper"] = weakref.WeakValueDictionary()


@contextlib.contextmanager
def as_checkpoint_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except (Mismatch, Unsound) as cause:
        raise CheckpointError(path, str(cause)) from None
    except (KeyError, IndexError, TypeError, ValueError) as error:
        raise CheckpointError(path, f"its contents do not fit ({error!r})") from error


class Keeper:
    """Anyone may read the file, but only the one keeper that holds its lock may go on from it.

    Within a process, one that is not in a run gives the lock up to the next, as a notebook needs.
    Where files cannot be locked, the first of two keepers to save goes on, and the other raises.
    """

    def __init__(self, path: str | os.PathLike[str]) -> None:
        instance("checkpoint", path, str | os.PathLike, "the path of a file")
        self.path = Path(path).expanduser().resolve()  # a fitness may change the working folder
        self.guard = threading.RLock()  # of the search
        self._segments = {name: Segments(self.path, name) for name in ("log", "memory")}
        self._due = 0.0
        self._is_in_run = False
        self._lock: contextlib.ExitStack | None = None
        self._unsaved: Search | None = None
        self._seen: Any = None  # the file as this keeper last read or wrote it
        self._save_id: str | None = None  # in that file's header
        self._saved_nfev: int | None = None
        self._autosaver: Autosaver | None = None
        self._run: tuple[Search, Pause] | None = None  # which is being saved as it goes

    def __reduce__(self) -> tuple[Any, ...]:
        self._flush()
        return Keeper, (self.path,), {"_seen": self._seen, "_save_id": self._save_id}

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
        with as_checkpoint_errors(self.path):
            search = contents.rebuild(header, arrays, self._segments, *settings)
        self._save_id = header.get("save")
        self._saved_nfev = search.ledger.nfev
        if not holder:
            with contextlib.suppress(CheckpointError):  # it may only be wanted for its result
                self.claim()
        return search

    def claim(self) -> None:
        if self._lock:
            return
        if (holder := _holders.get(self.path)) and not holder._is_in_run:
            holder.close()
        with contextlib.ExitStack() as lock:
            is_held_here = self.path in _holders
            if is_held_here or not lock.enter_context(locked(Path(f"{self.path}.lock"), 0)):
                raise CheckpointError(self.path, "another live run is using it")
            if self._stamp() != self._seen:
                raise CheckpointError(self.path, _OVERTAKEN)
            self._lock = lock.pop_all()
        _holders[self.path] = self

    def save(self, search: Search) -> None:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self.claim()
        if self._is_overtaken():
            raise CheckpointError(self.path, _OVERTAKEN)
        began = time.perf_counter()
        try:
            self._write(search)
        finally:
            ended = time.perf_counter()
            took = ended - began
            longest = max(_LONGEST_WAIT, _LEAST_WORK_PER_SAVE * took)
            self._due = ended + min(_WORK_PER_SAVE * took, longest)

    def _write(self, search: Search) -> None:
        header, arrays = contents.describe(search, self._segments)
        header["save"] = secrets.token_hex(8)
        archive.write(self.path, header, arrays)
        self._unsaved = None
        self._seen = self._stamp()
        self._save_id = header["save"]
        self._saved_nfev = search.ledger.nfev
        for segments in self._segments.values():
            segments.sweep()

    def _is_overtaken(self) -> bool:
        """Network file systems may change a file's stamp by themselves, so its header decides."""
        if self._stamp() == self._seen:
            return False
        try:
            header, _ = archive.read(self.path)
        except (OSError, CheckpointError):
            return False
        return header.get("save") != self._save_id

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
        """Or else when it is, even if no further call comes. The caller holds the guard."""
        self._unsaved = search
        if time.perf_counter() >= self._due:
            self.try_to_save(search)
        elif self._autosaver is None:
            self._autosaver = Autosaver(self._autosave)

    def save_new_scores(self, search: Search) -> None:
        if search.ledger.nfev != self._saved_nfev:
            self.try_to_save(search)

    @contextlib.contextmanager
    def following(self, search: Search, in_fitness: Pause) -> Iterator[None]:
        """Save a run's new scores even while it is held up in one call of the fitness."""
        with self.guard:
            self._run = search, in_fitness
            self._autosaver = self._autosaver or Autosaver(self._autosave)
        try:
            yield
        finally:
            self._run = None

    def _autosave(self) -> None:
        if time.perf_counter() < self._due:
            return
        run = self._run
        if self.guard.acquire(blocking=False):
            try:
                self._save_in_background()
                if self._run is None:
                    self._stop_autosaver()
            finally:
                self.guard.release()
        elif run:
            _, in_fitness = run
            with in_fitness() as is_paused:
                if is_paused:
                    self._save_in_background()

    def _save_in_background(self) -> None:
        if run := self._run:
            search, _ = run
            if search.ledger.nfev != self._saved_nfev:
                self._unsaved = search
        try:
            self._save_what_is_left()
        except Exception:  # the next call saves at once, and so raises it where it can be caught
            self._due = 0.0
            self._stop_autosaver()

    def _stop_autosaver(self) -> None:
        if self._autosaver:
            self._autosaver.stop()
            self._autosaver = None

    def _save_what_is_left(self) -> None:
        """Not if the file has been taken away, as with a temporary folder."""
        if self._unsaved and self._lock and self.path.exists() and not self._is_overtaken():
            self.try_to_save(self._unsaved)
        self._unsaved = None

    def _flush(self) -> None:
        with self.guard:
            self._save_what_is_left()

    def close(self) -> None:
        """Save what is left, and give up the lock."""
        with self.guard:
            self._stop_autosaver()
            self._flush()
            if self._lock:
                self._lock.close()
                self._lock = None
                _holders.pop(self.path, None)

    def _stamp(self) -> tuple[int, int] | None:
        status = self.path.stat() if self.path.exists() else None
        return status and (status.st_ino, status.st_mtime_ns)
