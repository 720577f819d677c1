"""An object's attributes as bytes that hold only data: JSON, followed by NumPy arrays.

Loading imports nothing and calls no method of the objects that it rebuilds. Objects that were
shared stay shared, which an exact resume needs: two parts may draw from one generator.
"""

import io
import json
import sys
from collections import deque
from collections.abc import Sequence
from typing import Any

import numpy as np

_SEQUENCES = {kind.__name__: kind for kind in (list, tuple, set, frozenset)}
_BIT_GENERATORS = ("MT19937", "PCG64", "PCG64DXSM", "Philox", "SFC64")


def dumps(owner: Any, fixed: Sequence[Any]) -> bytes:
    """`fixed` are objects that never change and that `loads` will be given again."""
    writer = _Writer([owner, *fixed])
    stream = io.BytesIO()
    tree = writer.attributes(owner, type(owner).__name__)
    stream.write(json.dumps([len(writer.arrays), tree]).encode() + b"\n")
    for array in writer.arrays:
        np.lib.format.write_array(stream, array, allow_pickle=False)
    return stream.getvalue()


def loads(data: bytes, owner: Any, fixed: Sequence[Any]) -> None:
    """Replace the attributes of `owner`, or raise ValueError and leave them as they were."""
    stream = io.BytesIO(data)
    try:
        count, tree = json.loads(stream.readline())
        arrays = [np.lib.format.read_array(stream, allow_pickle=False) for _ in range(count)]
        attributes = _Reader([owner, *fixed], arrays).attributes(tree)
    except Exception as error:  # json, NumPy and a tree of the wrong form raise many kinds
        raise ValueError(f"the state of {type(owner).__name__} is unreadable: {error}") from None
    vars(owner).clear()
    vars(owner).update(attributes)


def _plain_class(module: str, name: str) -> type | None:
    """The class, if it is loaded and its instances are nothing but their attributes."""
    found: Any = sys.modules.get(module)
    for part in name.split("."):
        found = getattr(found, "__dict__", {}).get(part)
    if getattr(found, "__new__", None) is not object.__new__ or not isinstance(found, type):
        return None
    has_more = getattr(found, "__slots__", ()) or hasattr(found, "__del__")
    return found if found.__dictoffset__ and not has_more else None


def is_plain_object(value: Any) -> bool:
    kind = type(value)
    return _plain_class(kind.__module__, kind.__qualname__) is kind


class _Writer:
    """A node is a JSON scalar, or a list of a kind, the object's number and its contents."""

    def __init__(self, given: list[Any]) -> None:
        self.arrays: list[Any] = []
        self.met = list(given)  # kept alive, so that nothing else takes their ids
        self.numbers = {id(thing): number for number, thing in enumerate(given)}

    def attributes(self, owner: Any, path: str) -> dict[str, Any]:
        return {name: self.node(value, f"{path}.{name}") for name, value in vars(owner).items()}

    def node(self, value: Any, path: str) -> Any:
        if value is None or type(value) in (bool, int, float, str):
            return value
        if id(value) in self.numbers:
            return ["same", self.numbers[id(value)], None]
        self.numbers[id(value)] = number = len(self.met)
        self.met.append(value)
        kind, contents = self._describe(value, path)
        return [kind, number, contents]

    def _describe(self, value: Any, path: str) -> tuple[str, Any]:
        kind = type(value)
        if kind is bytes:
            return "bytes", value.hex()
        if kind is np.ndarray and value.dtype == object:
            return "objects", [value.shape, self._items(value.flat, path)]
        if (kind is np.ndarray or isinstance(value, np.generic)) and not value.dtype.hasobject:
            self.arrays.append(np.asarray(value))
            return "array" if kind is np.ndarray else "scalar", len(self.arrays) - 1
        if kind in _SEQUENCES.values():
            return kind.__name__, self._items(value, path)
        if kind is deque:
            return "deque", [value.maxlen, self._items(value, path)]
        if kind is dict:
            return "dict", [self._items(pair, f"{path}[{pair[0]!r}]") for pair in value.items()]
        if kind is np.random.Generator:
            return "generator", self.node(value.bit_generator.state, path)
        if is_plain_object(value):
            return "object", [kind.__module__, kind.__qualname__, self.attributes(value, path)]
        raise TypeError(
            f"{path} holds a {kind.__qualname__}, which cannot be saved. A strategy's state may be "
            "numbers, text, arrays, NumPy Generators, lists, tuples, sets, deques, dicts, and "
            "objects of plain top-level classes that hold those"
        )

    def _items(self, values: Any, path: str) -> list[Any]:
        return [self.node(value, path) for value in values]


class _Reader:
    def __init__(self, given: list[Any], arrays: list[Any]) -> None:
        self.met = dict(enumerate(given))
        self.arrays = arrays

    def attributes(self, tree: dict[str, Any]) -> dict[str, Any]:
        return {name: self.value(node) for name, node in tree.items()}

    def value(self, node: Any) -> Any:
        if not isinstance(node, list):
            return node
        kind, number, contents = node
        # What can be part of a cycle is numbered before its contents are read.
        if kind == "list":
            self.met[number] = []
            self.met[number].extend(map(self.value, contents))
        elif kind == "dict":
            self.met[number] = {}
            self.met[number].update((self.value(key), self.value(item)) for key, item in contents)
        elif kind == "object":
            module, name, tree = contents
            if (cls := _plain_class(module, name)) is None:
                raise ValueError(f"there is no plain class {module}.{name}")
            self.met[number] = object.__new__(cls)
            vars(self.met[number]).update(self.attributes(tree))
        elif kind != "same":
            self.met[number] = self._build(kind, contents)
        return self.met[number]

    def _build(self, kind: str, contents: Any) -> Any:
        if kind == "bytes":
            return bytes.fromhex(contents)
        if kind in ("array", "scalar"):
            return self.arrays[contents] if kind == "array" else self.arrays[contents][()]
        if kind == "objects":
            return np.fromiter(map(self.value, contents[1]), object).reshape(contents[0])
        if kind == "deque":
            return deque(map(self.value, contents[1]), contents[0])
        if kind == "generator":
            state = self.value(contents)
            bits = {name: getattr(np.random, name) for name in _BIT_GENERATORS}
            generator = np.random.Generator(bits[state["bit_generator"]](0))
            generator.bit_generator.state = state
            return generator
        return _SEQUENCES[kind](map(self.value, contents))
