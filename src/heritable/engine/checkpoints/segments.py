"""Saving a journal at a cost that does not grow with it.

The checkpoint itself holds the newest rows. Whenever those pass a mebibyte, they move to a file of
their own in a folder beside it, and are never written again.
"""

import contextlib
import json
import secrets
from pathlib import Path
from typing import Any

import numpy as np

from heritable.engine.checkpoints import archive
from heritable.engine.checkpoints.archive import Arrays
from heritable.engine.journal import Journal
from heritable.errors import CheckpointError
from heritable.native import WordRows
from heritable.results.records import Note

_MOST_BYTES = 2**20


def folder_of(path: Path) -> Path:
    return path.with_name(f"{path.name}.evaluations")


class Segments:
    """The files that hold the earlier rows of the journal called `name`."""

    def __init__(self, path: Path, name: str) -> None:
        self._folder = folder_of(path)
        self._name = name
        self.files: list[str] = []
        self._count = 0
        self._edition = ""

    def save(self, journal: Journal, notes: dict[int, Note]) -> Arrays:
        """Returns the members that the checkpoint itself is to hold."""
        if self._edition != journal.edition:
            self.files = []
            self._count = 0
            self._edition = journal.edition
        members = self._members(journal, notes)
        if sum(array.nbytes for array in members.values()) > _MOST_BYTES:
            self._folder.mkdir(exist_ok=True)
            archive.write(
                self._folder / (file := f"{self._name}-{secrets.token_hex(8)}"), {}, members
            )
            self.files = [*self.files, file]
            self._count = journal.count
            members = self._members(journal, notes)
        return members

    def _members(self, journal: Journal, notes: dict[int, Note]) -> Arrays:
        rows = range(self._count, journal.count) if notes else range(0)
        own = {row - self._count: notes[row] for row in rows if row in notes}
        text = json.dumps(own, default=_encode, skipkeys=True).encode()
        members = journal.rows[self._count :], np.frombuffer(text, np.uint8)
        return dict(zip((self._name, f"{self._name}_notes"), members, strict=True))

    def load(
        self, files: list[str], arrays: Arrays, journal: Journal
    ) -> tuple[dict[int, Note], bool]:
        """Returns the notes, and whether every file was there."""
        found = []
        for file in files:
            with contextlib.suppress(OSError, CheckpointError):
                found.append((file, archive.read(self._folder / Path(file).name)[1]))
        parts: list[WordRows] = []
        notes: dict[int, Note] = {}
        for members in (*(members for _, members in found), arrays):
            self._count = first = sum(map(len, parts))
            own = json.loads(members[f"{self._name}_notes"].tobytes(), object_hook=_decode)
            notes |= {first + int(row): note for row, note in own.items()}
            parts.append(members[self._name])
        journal.rewrite(np.vstack([journal.table[:0], *parts]))
        self.files = files
        self._edition = journal.edition  # a missing one may come back
        return notes, len(found) == len(files)

    def sweep(self) -> None:
        """Once a checkpoint that lists `files` is safely written, any others are of no use."""
        for file in self._folder.glob(f"{self._name}-*"):
            if file.name not in self.files:
                with contextlib.suppress(OSError):  # on Windows, until its reader lets go
                    file.unlink()


def _encode(value: Any) -> Any:
    """An output that is not data is stored as the text that describes it."""
    if isinstance(value, np.ndarray):
        return {"__array__": value.tolist()}
    return value.item() if isinstance(value, np.generic) else repr(value)


def _decode(stored: dict[str, Any]) -> Any:
    if stored.keys() == {"__array__"}:
        with contextlib.suppress(ValueError):  # its rows may differ in length
            return np.array(stored["__array__"])
    return stored
