"""The file: a NumPy archive with a JSON header, replaced atomically."""

import contextlib
import glob
import json
import os
import zipfile
import zlib
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from heritable.errors import CheckpointError
from heritable.files import PARTIAL, replacing, when_free

FORMAT, VERSION = "heritable checkpoint", 3

Arrays = dict[str, NDArray[Any]]


def write(path: Path, header: dict[str, Any], arrays: Arrays) -> None:
    """At every moment `path` holds either the old checkpoint or the new one, whole."""
    for abandoned in path.parent.glob(glob.escape(path.name) + PARTIAL):  # by a kill
        with contextlib.suppress(OSError):
            abandoned.unlink()
    header = {"format": FORMAT, "version": VERSION} | header
    text = json.dumps(header | {"checksum": _checksum(header, arrays)})
    members: dict[str, Any] = {"header": np.frombuffer(text.encode(), np.uint8)} | arrays
    with replacing(path) as file:
        np.savez(file, **members)


def read(path: Path) -> tuple[dict[str, Any], Arrays]:
    """If the header has a checksum, it and the arrays are as `write` was given them."""
    with when_free(lambda: path.open("rb")) as file:
        if file.read(2) != b"PK":
            raise CheckpointError(path, "it is not a heritable checkpoint")
        try:
            with zipfile.ZipFile(file) as archive:
                arrays = _arrays(archive, os.fstat(file.fileno()).st_size)
            header = json.loads(arrays.pop("header").tobytes())
            known = header["format"] == FORMAT
            version = int(header["version"])
            edited = "checksum" in header and header["checksum"] != _checksum(header, arrays)
        except Exception as error:  # zipfile, NumPy and json raise a dozen kinds between them
            cause = f"it is cut short, damaged or not a heritable checkpoint ({error!r:.120})"
            raise CheckpointError(path, cause) from None
    if not known:
        raise CheckpointError(path, "it is not a heritable checkpoint")
    if version > VERSION:
        raise CheckpointError(
            path, f"its format is version {version}; upgrade heritable to open it"
        )
    if edited:
        raise CheckpointError(path, "it was damaged or edited after it was saved")
    return header, arrays


def _checksum(header: dict[str, Any], arrays: Arrays) -> int:
    """The archive has its own, but any program that rewrites a member renews those."""
    names = sorted(arrays)
    entries = {key: value for key, value in header.items() if key != "checksum"}
    forms = [(name, arrays[name].dtype.str, arrays[name].shape) for name in names]
    checksum = zlib.crc32(json.dumps([entries, forms]).encode())
    for name in names:
        checksum = zlib.crc32(arrays[name].ravel().data, checksum)
    return checksum


def _arrays(archive: zipfile.ZipFile, file_size: int) -> Arrays:
    members = archive.infolist()
    arrays = {}
    # Either would let a small file fill the memory.
    compressed = any(member.compress_type != zipfile.ZIP_STORED for member in members)
    if compressed or sum(member.compress_size for member in members) > file_size:
        raise ValueError("its members are compressed, or larger than the file")
    for member in members:
        with archive.open(member) as stream:
            array = np.lib.format.read_array(stream, allow_pickle=False)
            if stream.read(1):  # the archive's checksum is verified only at the end
                raise ValueError(f"{member.filename} is longer than its array")
        arrays[member.filename.removesuffix(".npy")] = np.asarray(array, order="C")
    return arrays
