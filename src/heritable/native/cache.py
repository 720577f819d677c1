"""Numba's disk cache, made to notice edits to other files and to do without a writable folder."""

import contextlib
import hashlib
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from contextvars import ContextVar
from functools import cache
from pathlib import Path
from typing import Any

from numba.core import config
from numba.core.caching import FunctionCache, NullCache
from numba.core.runtime import rtsys

_SOURCE_ROOT = Path(__file__).parents[2]
_IMPORT = re.compile(rb"^from (heritable[\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)

_quiet = ContextVar("quiet", default=False)


@contextlib.contextmanager
def notices(wanted: bool) -> Iterator[None]:
    """Turn the notice of a first compilation on or off within a block."""
    token = _quiet.set(not wanted)
    try:
        yield
    finally:
        _quiet.reset(token)


@cache
def _announce() -> None:
    print(
        "heritable: compiling what this job uses; later runs load it from a cache",
        file=sys.stderr,
    )


@cache
def _file_of(module: str) -> Path | None:
    path = _SOURCE_ROOT.joinpath(*module.split("."))
    return next((p for p in (path.with_suffix(".py"), path / "__init__.py") if p.is_file()), None)


@cache
def _read(file: Path) -> tuple[bytes, list[Path]]:
    """A file's digest, and the files of this package that it imports."""
    source = file.read_bytes()
    modules = []
    for module, names in _IMPORT.findall(source):
        modules += [module] if module != b"heritable" else []  # its __init__ imports everything
        modules += [module + b"." + name for name in re.findall(rb"\b[a-z]\w*", names)]
    imported = (_file_of(module.decode()) for module in modules)
    return hashlib.sha256(source).digest(), [path for path in imported if path]


def fingerprint(files: Iterable[Path]) -> str:
    """A digest of these files and of all that they import, since any of it may be inlined."""
    pending, digests = list(files), {}
    while pending:
        if (file := pending.pop()) not in digests:
            digests[file], imported = _read(file)
            pending += imported
    return hashlib.sha256(b"".join(sorted(digests.values()))).hexdigest()


class _KernelCache(FunctionCache):
    def __init__(self, function: Callable[..., Any], stamp: str) -> None:
        super().__init__(function)
        self._cache_file._source_stamp = (stamp, config.BOUNDSCHECK)

    def load_overload(self, signature: Any, target_context: Any) -> Any:
        # Numba's own method first imports all of its compiler, and SciPy: loading needs neither.
        rtsys.initialize(target_context)
        loaded = self._load_overload(signature, target_context)
        if loaded is None and not _quiet.get():
            _announce()
        return loaded

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with contextlib.suppress(OSError):  # a full disk must not end a run
            super().save_overload(signature, compiled)


def kernel_cache(function: Callable[..., Any], modules: Iterable[str]) -> Any:
    """The cache for a kernel whose code comes from `modules`."""
    files = [_file_of(module) for module in modules]
    if not all(files):  # defined outside this package, where edits cannot be followed
        return NullCache()
    try:
        return _KernelCache(function, fingerprint(filter(None, files)))
    except RuntimeError:  # Numba found no writable folder: compile in each process
        return NullCache()
