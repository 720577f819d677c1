"""The state of a search as bytes, for checkpoints and islands alike.

It is found by walking the search's structs, and is their numbers and arrays followed by their
plain data. `Struct` says how a class declares what belongs to it.
"""

from struct import calcsize, pack, unpack_from
from typing import Any

import numpy as np
from numba import types

from heritable import plain_data
from heritable.distances import Distances
from heritable.native import Struct, Words
from heritable.spaces.base import Space

_ENCODING = "without zeros"
_FORMATS = {bool: "?", int: "q", float: "d"}  # of the numbers that a field can hold


class Fields:
    """The state of `root` and of all the structs that it leads to, each part named by its path.

    It is for immediate use, since a search may put other structs and arrays in its fields.
    """

    def __init__(self, root: Struct) -> None:
        self._arrays: dict[str, Any] = {}
        self._numbers: dict[str, tuple[Struct, str]] = {}  # each as its owner and its name there
        self._plain: dict[str, tuple[Struct, str]] = {}
        self._format = "="  # of the numbers
        self._versions: dict[str, int] = {}
        self._fixed: dict[str, Any] = {}  # what plain data may refer to
        self._walk(root, "", set())

    def _walk(self, struct: Struct, path: str, met: set[int]) -> None:
        if id(struct) in met:
            return
        met.add(id(struct))
        self._fixed[path] = struct
        if isinstance(struct, Space | Distances):  # these never change
            return
        if struct.state_version is not None:
            self._versions[path] = struct.state_version
        for name in struct.plain:
            self._plain[path + name] = struct, name
        for i, thing in enumerate(struct.fixed_objects()):
            self._fixed[f"{path}{i}"] = thing
        for name in struct._fields:
            if name in struct.transient:
                continue
            value = getattr(struct, name)
            if code := _FORMATS.get(type(value)):
                self._numbers[path + name] = struct, name
                self._format += "Q" if struct._fields[name].kind is types.uint64 else code
            elif isinstance(value, np.ndarray):
                self._arrays[path + name] = self._fixed[path + name] = value
            elif isinstance(value, Struct):
                self._walk(value, f"{path}{name}.", met)
            elif isinstance(value, list):
                for i, item in enumerate(value):
                    self._walk(item, f"{path}{name}.{i}.", met)

    def layout(self) -> list[Any]:
        """The versions, and each part's path, type and shape. Bytes fit only the same layout."""
        arrays = [[path, a.dtype.str, list(a.shape)] for path, a in self._arrays.items()]
        numbers = [list(self._numbers), self._format]
        return [_ENCODING, self._versions, *numbers, arrays, list(self._plain)]

    def to_bytes(self) -> bytes:
        numbers = pack(self._format, *(getattr(*place) for place in self._numbers.values()))
        items = b"".join(array.tobytes() for array in self._arrays.values())
        values = {path: getattr(*place) for path, place in self._plain.items()}
        return b"".join([numbers, _without_zeros(items), plain_data.dumps(values, self._fixed)])

    def restore(self, state: bytes) -> None:
        """The reverse of `to_bytes`. Raises ValueError if the state is of another layout."""
        size = sum(array.nbytes for array in self._arrays.values())
        try:
            items, end = _with_zeros(state, calcsize(self._format), size)
        except ValueError:
            raise ValueError("the state is unreadable: it ends too soon") from None
        values = plain_data.loads(state[end:], self._fixed)
        if values.keys() != self._plain.keys():
            raise ValueError("the state has another layout")
        for path, (struct, name) in self._plain.items():
            setattr(struct, name, values[path])
        numbers = unpack_from(self._format, state)
        for (struct, name), number in zip(self._numbers.values(), numbers, strict=True):
            setattr(struct, name, number)
        start = 0
        for array in self._arrays.values():  # in place, as they may be views of one another
            array[...] = np.frombuffer(items, array.dtype, array.size, start).reshape(array.shape)
            start += array.nbytes


def _without_zeros(items: bytes) -> bytes:
    """A bit for each word, and then the words that are not zero. Most tables are largely empty."""
    words = np.frombuffer(items + bytes(-len(items) % 8), np.uint64)
    are_kept = words != 0
    return np.packbits(are_kept).tobytes() + words[are_kept].tobytes()


def _with_zeros(state: bytes, start: int, size: int) -> tuple[Words, int]:
    """The reverse, for `size` bytes that were packed from `start` on. Also returns their end."""
    words = np.zeros(-(-size // 8), np.uint64)
    bits = np.frombuffer(state, np.uint8, -(-len(words) // 8), start)
    are_kept = np.unpackbits(bits, count=len(words)).view(bool)
    kept = np.frombuffer(state, np.uint64, np.count_nonzero(are_kept), start + len(bits))
    words[are_kept] = kept
    return words, start + len(bits) + kept.nbytes
