"""Errors and outputs as a checkpoint holds them: JSON, with the arrays' bytes beside it."""

import contextlib
import json
import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from heritable.engine.checkpoints.archive import Arrays
from heritable.results.records import Note

_ARRAY, _SCALAR = "__bytes__", "__scalar__"  # with the place of a form: a dtype and a shape
_LISTED = "__array__"  # with the items: objects, and any array of format 2


def pack_notes(name: str, notes: dict[int, Note]) -> Arrays:
    """The members for the notes of the journal `name`. They are three, however many arrays."""
    forms: dict[tuple[np.dtype[Any], tuple[int, ...]], int] = {}
    data = bytearray()

    def encode(value: Any) -> Any:
        if not isinstance(value, np.ndarray | np.generic):
            return repr(value)  # it is not data, so only its description is kept
        array = np.asarray(value)
        if array.dtype.hasobject:
            return {_LISTED: array.tolist()}
        data.extend(array.tobytes())
        place = forms.setdefault((array.dtype, array.shape), len(forms))
        return {_ARRAY if isinstance(value, np.ndarray) else _SCALAR: place}

    text = json.dumps(notes, default=encode, skipkeys=True, separators=(",", ":"))
    described = [(np.lib.format.dtype_to_descr(dtype), shape) for dtype, shape in forms]
    return {
        f"{name}_notes": np.frombuffer(text.encode(), np.uint8),
        f"{name}_forms": np.frombuffer(json.dumps(described).encode(), np.uint8),
        f"{name}_data": np.frombuffer(data, np.uint8),
    }


def unpack_notes(name: str, members: Arrays) -> dict[int, Note]:
    reader = _Reader(members.get(f"{name}_forms"), members.get(f"{name}_data"))
    notes = json.loads(members[f"{name}_notes"].tobytes(), object_hook=reader.decode)
    return {int(row): note for row, note in notes.items()}


class _Reader:
    """The arrays' bytes follow one another in the order in which the JSON mentions them."""

    def __init__(self, forms: NDArray[np.uint8] | None, data: Any) -> None:
        described = [] if forms is None else json.loads(forms.tobytes())
        self._forms = [(np.lib.format.descr_to_dtype(descr), shape) for descr, shape in described]
        self._data = data
        self._offset = 0

    def decode(self, stored: dict[str, Any]) -> Any:
        if len(stored) != 1:
            return stored
        if _ARRAY in stored:
            return self._next_array(stored[_ARRAY])
        if _SCALAR in stored:
            return self._next_array(stored[_SCALAR])[()]
        if _LISTED in stored:
            with contextlib.suppress(ValueError):  # its rows may differ in length
                return np.array(stored[_LISTED])
        return stored

    def _next_array(self, place: int) -> NDArray[Any]:
        dtype, shape = self._forms[place]
        if dtype.hasobject:
            raise ValueError("an array of objects cannot be read from bytes")
        view: NDArray[Any] = np.ndarray(shape, dtype, self._data, self._offset)
        self._offset += dtype.itemsize * math.prod(shape)
        return view.copy()  # or one output would keep the bytes of all alive
