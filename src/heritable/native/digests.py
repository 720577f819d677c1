"""Digests of this package's source, as the running process imported it.

Cached machine code is stamped with these. A process that outlives an upgrade still runs the old
source, so a file that has changed since the package was imported has no digest.
"""

import hashlib
import os
import re
from functools import cache
from pathlib import Path

PACKAGE = Path(__file__).parents[1]
_IMPORT = re.compile(rb"^from (heritable[\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)


def _version(file: str) -> tuple[int, ...] | None:
    try:
        status = os.stat(file)
    except OSError:
        return None
    return status.st_mtime_ns, status.st_ctime_ns, status.st_size


def _sources() -> dict[str, tuple[str, tuple[int, ...] | None]]:
    """Each module's file and its version."""
    sources = {}
    for folder, subfolders, names in os.walk(PACKAGE):
        subfolders[:] = [name for name in subfolders if name != "__pycache__"]
        package = ".".join(Path(folder).relative_to(PACKAGE.parent).parts)
        for name in filter(lambda name: name.endswith(".py"), names):
            file = os.path.join(folder, name)
            sources[f"{package}.{name[:-3]}".removesuffix(".__init__")] = file, _version(file)
    return sources


MODULES = _sources()  # as they were on import


def is_ours(module: str) -> bool:
    return module.partition(".")[0] == "heritable"


@cache
def _read(module: str) -> tuple[bytes, list[str]] | None:
    """A module's digest, and the modules of this package that it imports."""
    try:
        file, version = MODULES[module]
        source = Path(file).read_bytes()
    except (KeyError, OSError):
        return None
    if _version(file) != version:
        return None
    imported = []
    for parent, names in _IMPORT.findall(source):
        imported += [parent] if parent != b"heritable" else []  # its __init__ imports everything
        imported += [parent + b"." + name for name in re.findall(rb"\b[a-z]\w*", names)]
    modules = [name for name in map(bytes.decode, imported) if name in MODULES]
    return hashlib.sha256(source).digest(), modules


@cache
def fingerprint(modules: frozenset[str]) -> str | None:
    """A digest of these modules and of all that they import, since any of it may be inlined.

    It is None if one of them has changed, or lies outside the package.
    """
    pending = list(modules)
    digests = {}
    while pending:
        if (module := pending.pop()) not in digests:
            if (found := _read(module)) is None:
                return None
            digests[module], imported = found
            pending += imported
    return hashlib.sha256(b"".join(sorted(digests.values()))).hexdigest()
