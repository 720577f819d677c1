"""Numba's disk cache, made to notice edits and damage, and to do without a writable folder."""

import contextlib
import hashlib
import pickle
import sys
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextvars import ContextVar
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.core import config
from numba.core.caching import FunctionCache, IndexDataCacheFile, NullCache
from numba.core.runtime import rtsys

from heritable.native.digests import fingerprint

_SEAL_BYTES = hashlib.sha256().digest_size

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


class _SealedFile(IndexDataCacheFile):
    """A kernel's machine code, headed by a hash of that code and of what it was compiled from.

    Numba keeps the stamp in an index beside the code and checks neither, so damage, or a process
    killed between the two writes, would have it run the wrong bytes. Here any of that is a miss.
    """

    def _name(self, key: str) -> str:
        return self._data_name(zlib.crc32(key.encode()))

    def _seal(self, key: str, code: bytes) -> bytes:
        return hashlib.sha256(repr((self._source_stamp, key)).encode() + code).digest()

    def save(self, key: str, data: Any) -> None:
        code = self._dump(data)
        with self._open_for_write(self._data_path(self._name(key))) as file:
            file.write(self._seal(key, code) + code)

    def load(self, key: str) -> Any:
        try:
            contents = Path(self._data_path(self._name(key))).read_bytes()
        except OSError:
            return None
        seal, code = contents[:_SEAL_BYTES], contents[_SEAL_BYTES:]
        return pickle.loads(code) if seal == self._seal(key, code) else None


class _KernelCache(FunctionCache):
    def __init__(self, function: Callable[..., Any], digest: str) -> None:
        super().__init__(function)
        stamp = digest, numba.__version__, config.BOUNDSCHECK
        self._cache_file = _SealedFile(self._cache_path, self._impl.filename_base, stamp)

    def _index_key(self, signature: Any, codegen: Any) -> str:
        """The nodes of a cluster may share a folder and differ in their processors."""
        return repr((signature, codegen.magic_tuple()))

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
    if (digest := fingerprint(modules)) is None:
        return NullCache()
    try:
        return _KernelCache(function, digest)
    except (RuntimeError, OSError):  # no folder can be written, or the source has just gone
        return NullCache()
