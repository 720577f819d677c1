"""The numbers and arrays of a strategy, found by walking its structs.

A struct names in `transient` the fields that are not state: addresses, timings and scratch memory.
If the meaning of its fields changes while their names and shapes stay, it raises its
`state_version`, so that no old bytes are restored into them.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from heritable.distances import Distances
from heritable.native import Struct
from heritable.spaces.base import Space


def _walk(struct: Struct, path: str, met: dict[int, Any]) -> Iterator[tuple[str, Struct, str]]:
    if id(struct) in met or isinstance(struct, Space | Distances):  # these never change
        return
    met[id(struct)] = path, struct
    for name in struct._fields:
        value = None if name in getattr(struct, "transient", ()) else getattr(struct, name, None)
        if isinstance(value, Struct):
            yield from _walk(value, f"{path}{name}.", met)
        elif isinstance(value, list):
            for i, item in enumerate(value):
                yield from _walk(item, f"{path}{name}.{i}.", met)
        elif isinstance(value, np.ndarray | int | float):
            yield path + name, struct, name


class Fields:
    def __init__(self, root: Struct) -> None:
        met: dict[int, Any] = {}
        self._places = list(_walk(root, "", met))
        self._structs = dict(met.values())

    def versions(self) -> dict[str, int]:
        return {p: s.state_version for p, s in self._structs.items() if hasattr(s, "state_version")}

    def plain_states(self) -> dict[str, Any]:
        """The structs that keep state in Python too, by path."""
        return {path: s for path, s in self._structs.items() if hasattr(s, "plain_state")}

    def _values(self) -> list[NDArray[Any]]:
        values = (getattr(struct, name) for _, struct, name in self._places)
        # Every kind of integer field fits 64 bits, signed or not.
        return [np.asarray(np.uint64(v % 2**64) if type(v) is int else v) for v in values]

    def layout(self) -> list[list[Any]]:
        """Each field's path, type and shape. Contents fit only where the layout is the same."""
        paths = (path for path, _, _ in self._places)
        return [[p, v.dtype.str, list(v.shape)] for p, v in zip(paths, self._values(), strict=True)]

    def contents(self) -> NDArray[np.uint8]:
        return np.concatenate([value.reshape(-1).view(np.uint8) for value in self._values()])

    def restore(self, contents: NDArray[np.uint8]) -> None:
        values = self._values()
        if contents.dtype != np.uint8 or contents.shape != (sum(v.nbytes for v in values),):
            raise ValueError("its state has the wrong size")
        start = 0
        for (_, struct, name), value in zip(self._places, values, strict=True):
            stored = contents[start : start + value.nbytes].view(value.dtype).reshape(value.shape)
            start += value.nbytes
            if value.ndim:
                value[...] = stored  # in place, as arrays may be views of one another
            else:
                number = stored.view(np.int64) if value.dtype == np.uint64 else stored
                setattr(struct, name, number.item())
