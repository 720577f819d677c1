"""Saving a journal at a cost that does not grow with it.

The checkpoint itself holds the newest rows. Whenever those pass a mebibyte, they move to a file of
their own in a folder beside it, and are never written again.

A checkpoint may have been renamed without its folder, and another begun under its old name. So
files have names that never recur, are looked for in the other folders too, and are deleted only by
the run that listed them.
"""

import contextlib
import os
import secrets
import shutil
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import numpy as np

from heritable.engine.checkpoints import archive
from heritable.engine.checkpoints.archive import Arrays
from heritable.engine.checkpoints.notes import pack_notes, unpack_notes
from heritable.engine.journal import Journal
from heritable.errors import CheckpointError
from heritable.files import PARTIAL, replacing
from heritable.native import WordRows
from heritable.results.records import Note

_MOST_BYTES = 2**20
_SUFFIX = ".evaluations"


def folder_of(path: Path) -> Path:
    return path.with_name(path.name + _SUFFIX)


class Segments:
    """The files that hold the earlier rows of the journal called `name`."""

    def __init__(self, path: Path, name: str) -> None:
        self._folder = folder_of(path)
        self._name = name
        self.files: list[str] = []
        self._retired: list[str] = []  # which the checkpoint on disk may still list
        self._elsewhere: dict[str, Path] = {}  # files that were found in another folder
        self._count = 0
        self._edition = ""

    def save(self, journal: Journal, notes: dict[int, Note]) -> Arrays:
        """Returns the members that the checkpoint itself is to hold."""
        if self._edition != journal.edition:
            self._retired += self.files
            self.files = []
            self._elsewhere = {}
            self._count = 0
            self._edition = journal.edition
        self._bring_home()
        members = self._members(journal, notes)
        if sum(array.nbytes for array in members.values()) > _MOST_BYTES:
            file = f"{self._name}-{secrets.token_hex(8)}"
            self._folder.mkdir(exist_ok=True)
            archive.write(self._folder / file, {}, members)
            self.files = [*self.files, file]
            self._count = journal.count
            members = self._members(journal, notes)
        return members

    def _members(self, journal: Journal, notes: dict[int, Note]) -> Arrays:
        rows = range(self._count, journal.count) if notes else range(0)
        own = {row - self._count: notes[row] for row in rows if row in notes}
        members = {self._name: journal.rows[self._count :]}
        return members | pack_notes(self._name, own) if own else members

    def _bring_home(self) -> None:
        """The originals stay, as the checkpoint may be a copy of one that still needs them."""
        for file, place in self._elsewhere.items():
            self._folder.mkdir(exist_ok=True)
            with contextlib.suppress(FileNotFoundError):
                _duplicate(place, self._folder / file)
        self._elsewhere = {}

    def load(
        self, files: list[str], arrays: Arrays, journal: Journal
    ) -> tuple[dict[int, Note], bool]:
        """Returns the notes, and whether every file was there."""
        self.files = [Path(file).name for file in files]
        parts: list[WordRows] = []
        notes: dict[int, Note] = {}
        first = 0
        for members in chain(self._read_files(), [arrays]):
            self._count = first
            if f"{self._name}_notes" in members:
                own = unpack_notes(self._name, members)
                notes |= {first + row: note for row, note in own.items()}
            parts.append(members[self._name])
            first += len(parts[-1])
        journal.rewrite(np.vstack([journal.table[:0], *parts]))
        self._edition = journal.edition  # a missing one may come back
        return notes, len(parts) == len(files) + 1

    def _read_files(self) -> Iterator[Arrays]:
        """Those that can be found and are whole."""
        for file in self.files:
            for place in self._places(file):
                try:
                    _, members = archive.read(place)
                except (OSError, CheckpointError):
                    continue
                if place.parent != self._folder:
                    self._elsewhere[file] = place
                yield members
                break

    def _places(self, file: str) -> Iterator[Path]:
        yield self._folder / file
        for folder in self._folder.parent.glob(f"*{_SUFFIX}"):
            yield folder / file

    def sweep(self) -> None:
        """Call it once a checkpoint that lists `files` is safely written."""
        abandoned = self._folder.glob(f"{self._name}-*{PARTIAL}")  # by a kill
        for place in (*abandoned, *(self._folder / file for file in self._retired)):
            with contextlib.suppress(OSError):  # on Windows, until its reader lets go
                place.unlink()
        self._retired = [file for file in self._retired if (self._folder / file).exists()]


def _duplicate(source: Path, target: Path) -> None:
    try:
        os.link(source, target)  # which takes no room
    except OSError:
        with source.open("rb") as original, replacing(target) as copy:
            shutil.copyfileobj(original, copy)
