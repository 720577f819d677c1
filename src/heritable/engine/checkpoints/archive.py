"""The file: a NumPy archive with a JSON header, replaced atomically."""

import glob
import json
import os
import zipfile
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from heritable.errors import CheckpointError

FORMAT, VERSION = "heritable checkpoint", 1

Arrays = dict[str, NDArray[Any]]


def write(path: Path, header: dict[str, Any], arrays: Arrays) -> None:
    """At every moment `path` holds either the old checkpoint or the new one, whole."""
    for abandoned in path.parent.glob(f"{glob.escape(path.name)}.[0-9]*.partial"):  # by a kill
        abandoned.unlink(missing_ok=True)
    text = json.dumps({"format": FORMAT, "version": VERSION} | header)
    members: dict[str, Any] = {"header": np.frombuffer(text.encode(), np.uint8)} | arrays
    partial = path.with_name(f"{path.name}.{os.getpid()}.partial")
    try:
        with partial.open("xb") as file:
            np.savez(file, **members)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def read(path: Path) -> tuple[dict[str, Any], Arrays]:
    with path.open("rb") as file:
        if file.read(2) != b"PK":
            raise CheckpointError(path, "it is not a heritable checkpoint")
        try:
            with zipfile.ZipFile(file) as archive:
                arrays = {
                    member.filename.removesuffix(".npy"): _array(archive, member)
                    for member in archive.infolist()
                }
            header = json.loads(arrays.pop("header").tobytes())
            known, version = header["format"] == FORMAT, int(header["version"])
        except Exception as error:  # zipfile, NumPy and json raise a dozen kinds between them
            cause = f"it is cut short, damaged or not a heritable checkpoint ({error})"
            raise CheckpointError(path, cause) from None
    if not known:
        raise CheckpointError(path, "it is not a heritable checkpoint")
    if version > VERSION:
        raise CheckpointError(
            path, f"its format is version {version}; upgrade heritable to open it"
        )
    return header, arrays


def _array(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> NDArray[Any]:
    if member.compress_type != zipfile.ZIP_STORED:  # which also bounds its size by the file's
        raise ValueError(f"{member.filename} is compressed")
    with archive.open(member) as stream:
        array = np.lib.format.read_array(stream, allow_pickle=False)
        if stream.read(1):  # the checksum is verified only at the end
            raise ValueError(f"{member.filename} is longer than its array")
    return array
