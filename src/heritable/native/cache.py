"""Kernels on disk: where they lie, whether they fit, and which process is compiling one."""

import contextlib
import hashlib
import platform
import secrets
from functools import cache
from importlib.machinery import EXTENSION_SUFFIXES
from pathlib import Path

import llvmlite
import numba
import numpy as np
from numba.core import config
from numba.misc.appdirs import AppDirs

from heritable.files import locked
from heritable.native import processors
from heritable.native.digests import PACKAGE
from heritable.native.processors import Processor

SHIPPED = PACKAGE / "kernels"  # only a precompiled wheel has this folder

_SEAL_BYTES = hashlib.sha256().digest_size
_NAME_LETTERS = 32  # with the rest of a file's name, 53 of the 260 that Windows allows a path


def _setting() -> tuple[object, ...]:
    """All that machine code depends on, besides its source and the processor."""
    return (
        (EXTENSION_SUFFIXES[0], platform.machine()),  # the first names Python's binary interface
        (numba.__version__, llvmlite.__version__, np.__version__[0], np.ndarray.__basicsize__),
        (bool(config.BOUNDSCHECK), int(config.OPT), config.USING_SVML),
    )


def _partial_in(folder: Path) -> Path:
    return folder / f"{secrets.token_hex(8)}.partial"


def _digest(thing: object) -> str:
    return hashlib.sha256(repr(thing).encode()).hexdigest()[:16]


@cache
def folders() -> list[Path]:
    """Installs that share a cache get a folder each, since their sources may differ."""
    own = f"heritable-{_digest(str(PACKAGE))}"
    if config.CACHE_DIR:
        return [Path(config.CACHE_DIR, own).absolute()]
    return [PACKAGE / "__pycache__", Path(AppDirs("numba", False).user_cache_dir, own)]


@cache
def writable_folder() -> Path | None:
    for folder in folders():
        with contextlib.suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
            # On Windows, `tempfile` would go on trying names in a folder that it may not write to.
            (probe := _partial_in(folder)).touch()
            probe.unlink()
            return folder
    return None


class KernelFile:
    """A kernel's machine code, headed by a hash of that code and of what it was compiled from.

    So a file that is damaged, stale or for another setting is never loaded. Its name leaves the
    source out, so that after an edit the new code replaces the old.
    """

    def __init__(self, name: str, source: object) -> None:
        self._name = name
        self._source = source

    def _path(self, folder: Path, processor: Processor) -> Path:
        hint = self._name.rpartition(":")[2][-_NAME_LETTERS:].replace("<", "").replace(">", "")
        return folder / f"{_digest((self._name, _setting(), processor))}-{hint}.nbc"

    def _seal(self, code: bytes, processor: Processor) -> bytes:
        origin = repr((self._name, self._source, _setting(), processor))
        return hashlib.sha256(origin.encode() + code).digest()

    def read(self) -> bytes | None:
        for folder in SHIPPED, *folders():
            for processor in processors.runnable():
                with contextlib.suppress(OSError):
                    contents = self._path(folder, processor).read_bytes()
                    seal, code = contents[:_SEAL_BYTES], contents[_SEAL_BYTES:]
                    if seal == self._seal(code, processor):
                        return code
        return None

    def write(self, code: bytes) -> None:
        """Neither a full disk may end a run, nor a reader that holds the old file on Windows."""
        if folder := writable_folder():
            partial = _partial_in(folder)
            processor = processors.target()
            with contextlib.suppress(OSError):
                try:
                    partial.write_bytes(self._seal(code, processor) + code)
                    partial.replace(self._path(folder, processor))
                finally:
                    partial.unlink(missing_ok=True)


def claim(task: str, seconds: float) -> contextlib.AbstractContextManager[bool]:
    """Keeps other processes off a task. It gives False if one stays on it for so many seconds."""
    folder = writable_folder()
    if folder is None:
        return contextlib.nullcontext(True)
    return locked(folder / f"{_digest((task, _setting(), processors.target()))}.lock", seconds)
