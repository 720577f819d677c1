"""The state of a search as bytes, for checkpoints and islands alike.

It is found by walking the search's structs, and is their numbers and arrays followed by their
plain data. `Struct` says how a class declares what belongs to it.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from heritable import plain_data
from heritable.distances import Distances
from heritable.native import Struct
from heritable.spaces.base import Space


class Fields:
    """The state of `root` and of all the structs that it leads to, each part named by its path."""

    def __init__(self, root: Struct) -> None:
        self._numeric: dict[str, tuple[Struct, str]] = {}  # each with its owner and its name there
        self._plain: dict[str, tuple[Struct, str]] = {}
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
            if isinstance(value, Struct):
                self._walk(value, f"{path}{name}.", met)
            elif isinstance(value, list):
                for i, item in enumerate(value):
                    self._walk(item, f"{path}{name}.{i}.", met)
            elif isinstance(value, np.ndarray):
                self._numeric[path + name] = struct, name
                self._fixed[path + name] = value
            elif isinstance(value, int | float):
                self._numeric[path + name] = struct, name

    def _arrays(self) -> list[NDArray[Any]]:
        values = (getattr(struct, name) for struct, name in self._numeric.values())
        # Every kind of integer field fits 64 bits, signed or not.
        return [np.asarray(np.uint64(v % 2**64) if type(v) is int else v) for v in values]

    def layout(self) -> list[Any]:
        """The versions, and each part's path, type and shape. Bytes fit only the same layout."""
        arrays = zip(self._numeric, self._arrays(), strict=True)
        numeric = [[path, array.dtype.str, list(array.shape)] for path, array in arrays]
        return [self._versions, *numeric, *([path, "plain"] for path in self._plain)]

    def to_bytes(self) -> bytes:
        parts = [array.tobytes() for array in self._arrays()]
        if self._plain:
            values = {path: getattr(struct, name) for path, (struct, name) in self._plain.items()}
            parts.append(plain_data.dumps(values, self._fixed))
        return b"".join(parts)

    def restore(self, state: bytes) -> None:
        """The reverse of `to_bytes`. Raises ValueError if the state is of another layout."""
        arrays = self._arrays()
        size = sum(array.nbytes for array in arrays)
        values = plain_data.loads(state[size:], self._fixed) if len(state) > size else {}
        if len(state) < size or values.keys() != self._plain.keys():
            raise ValueError("the state has another layout")
        for path, (struct, name) in self._plain.items():
            setattr(struct, name, values[path])
        start = 0
        for (struct, name), array in zip(self._numeric.values(), arrays, strict=True):
            stored = np.frombuffer(state, array.dtype, array.size, start).reshape(array.shape)
            start += array.nbytes
            if array.ndim:
                array[...] = stored  # in place, as arrays may be views of one another
            else:
                number = stored.view(np.int64) if array.dtype == np.uint64 else stored
                setattr(struct, name, number.item())
