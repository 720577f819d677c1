"""Python values as bytes that hold only data: a line of JSON, then the contents of the arrays.

Loading imports nothing and calls no method of the objects that it rebuilds. Objects that were
shared stay shared, which an exact resume needs: two parts may draw from one generator.
"""

import dataclasses
import inspect
import json
import sys
from collections import deque
from collections.abc import Iterable, Mapping
from enum import Enum
from typing import Any

import numpy as np

_SEQUENCES = {kind.__name__: kind for kind in (list, tuple, set, frozenset)}
_BIT_GENERATORS = ("MT19937", "PCG64", "PCG64DXSM", "Philox", "SFC64")


@dataclasses.dataclass(frozen=True)
class AttributesOf:
    """Saves the attributes of an object of any class. They are loaded as a dict."""

    owner: Any


def dumps(values: Mapping[str, Any], fixed: Mapping[str, Any]) -> bytes:
    """The objects in `fixed` are saved only by name, and `loads` must be given them again."""
    writer = _Writer(fixed)
    tree = {name: writer.node(value, name) for name, value in values.items()}
    return json.dumps(tree).encode() + b"\n" + writer.binary


def loads(data: bytes, fixed: Mapping[str, Any]) -> dict[str, Any]:
    """Raises ValueError if the data is damaged, or if a class in it is gone or has other fields."""
    text, _, binary = data.partition(b"\n")
    try:
        return _Reader(fixed, binary).attributes(json.loads(text))
    except Exception as error:  # json, NumPy and a tree of the wrong form raise many kinds
        raise ValueError(f"the state is unreadable: {error}") from None


def is_plain_object(value: Any) -> bool:
    """Whether the value is nothing but its attributes, and its class can be found by name."""
    return _has_only_attributes(type(value)) and _Classes().can_find(type(value))


class _Classes:
    """Finds loaded classes by name.

    A worker gets the classes of a script by value, so that they are not in its own `__main__`.
    They are then among the globals of each other's methods, which `known` objects lead to.
    """

    def __init__(self, known: Iterable[Any] = ()) -> None:
        self._script: dict[str, Any] = {}
        for cls in {base for kind in set(map(type, known)) for base in kind.__mro__}:
            if cls.__module__ == "__main__":
                for method in filter(inspect.isfunction, vars(cls).values()):
                    self._script |= method.__globals__

    def find(self, module: str, name: str) -> type | None:
        first, *inner = name.split(".")
        found = getattr(sys.modules.get(module), "__dict__", {}).get(first)
        if module == "__main__":
            found = self._script.get(first, found)
        for part in inner:
            found = getattr(found, "__dict__", {}).get(part)
        return found if isinstance(found, type) else None

    def can_find(self, cls: type) -> bool:
        return self.find(cls.__module__, cls.__qualname__) is cls


def _has_only_attributes(cls: Any) -> bool:
    has_more = getattr(cls, "__slots__", ()) or hasattr(cls, "__del__")
    return cls.__new__ is object.__new__ and cls.__dictoffset__ != 0 and not has_more


def _is_named_tuple(cls: type) -> bool:
    return issubclass(cls, tuple) and hasattr(cls, "_fields")


def _field_names(cls: Any) -> list[str]:
    if dataclasses.is_dataclass(cls):
        return [field.name for field in dataclasses.fields(cls)]
    return list(cls._fields) if _is_named_tuple(cls) else []


def _describe_class(cls: type) -> list[Any]:
    return [cls.__module__, cls.__qualname__, _field_names(cls)]


class _Writer:
    """A node is a JSON scalar, or a list of a kind, the object's label and its contents.

    The label is the name of a fixed object, or else a number.
    """

    def __init__(self, fixed: Mapping[str, Any]) -> None:
        self.classes = _Classes(fixed.values())
        self.binary = bytearray()
        self.met: list[Any] = []  # kept alive, so that nothing else takes their ids
        self.labels: dict[int, int | str] = {id(thing): name for name, thing in fixed.items()}

    def node(self, value: Any, path: str) -> Any:
        if value is None or type(value) in (bool, int, float, str):
            return value
        if id(value) in self.labels:
            return ["same", self.labels[id(value)], None]
        label = self.labels[id(value)] = len(self.met)
        self.met.append(value)
        kind, contents = self._describe(value, path)
        return [kind, label, contents]

    def _describe(self, value: Any, path: str) -> tuple[str, Any]:
        kind = type(value)
        if kind is bytes:
            return "bytes", self._append(value)
        if kind is np.ndarray and value.dtype == object:
            return "objects", [value.shape, self._items(value.flat, path)]
        if kind is np.ndarray and not value.dtype.hasobject:
            return "array", self._array(value, path)
        if isinstance(value, np.generic) and not value.dtype.hasobject:
            return "scalar", self._array(np.asarray(value), path)
        if kind in _SEQUENCES.values():
            return kind.__name__, self._items(value, path)
        if kind is deque:
            return "deque", [value.maxlen, self._items(value, path)]
        if kind is dict:
            return "dict", [self._items(pair, f"{path}[{pair[0]!r}]") for pair in value.items()]
        if kind is np.random.Generator:
            return "generator", self.node(value.bit_generator.state, path)
        if kind is AttributesOf:
            return "attributes", self._attributes(value.owner, type(value.owner).__name__)
        if _has_only_attributes(kind) and self.classes.can_find(kind):
            return "object", [_describe_class(kind), self._attributes(value, path)]
        if _is_named_tuple(kind) and self.classes.can_find(kind):
            return "named tuple", [_describe_class(kind), self._items(value, path)]
        if (
            isinstance(value, Enum)
            and value.name in kind.__members__
            and self.classes.can_find(kind)
        ):
            return "enum", [_describe_class(kind), value.name]
        raise TypeError(
            f"{path} holds a {kind.__qualname__}, which cannot be saved. A strategy's state may be "
            "numbers, text, arrays, NumPy Generators, lists, tuples, sets, deques, dicts, and "
            "objects of plain top-level classes that hold those"
        )

    def _attributes(self, owner: Any, path: str) -> dict[str, Any]:
        return {name: self.node(value, f"{path}.{name}") for name, value in vars(owner).items()}

    def _items(self, values: Any, path: str) -> list[Any]:
        return [self.node(value, path) for value in values]

    def _array(self, array: Any, path: str) -> list[Any]:
        order = "F" if np.isfortran(array) else "C"  # which decides how sums over it are rounded
        descr = self.node(np.lib.format.dtype_to_descr(array.dtype), path)
        return [descr, array.shape, order, self._append(array.tobytes(order))]

    def _append(self, data: bytes) -> list[int]:
        start = len(self.binary)
        self.binary += data
        return [start, len(self.binary)]


class _Reader:
    def __init__(self, fixed: Mapping[str, Any], binary: bytes) -> None:
        self.met: dict[Any, Any] = dict(fixed)
        self.classes = _Classes(fixed.values())
        self.binary = binary

    def attributes(self, tree: dict[str, Any]) -> dict[str, Any]:
        return {name: self.value(node) for name, node in tree.items()}

    def value(self, node: Any) -> Any:
        if not isinstance(node, list):
            return node
        kind, label, contents = node
        # What can be part of a cycle gets its label before its contents are read.
        if kind == "list":
            self.met[label] = []
            self.met[label].extend(map(self.value, contents))
        elif kind == "dict":
            self.met[label] = {}
            self.met[label].update((self.value(key), self.value(item)) for key, item in contents)
        elif kind == "object":
            description, tree = contents
            self.met[label] = object.__new__(self._class(_has_only_attributes, *description))
            vars(self.met[label]).update(self.attributes(tree))
        elif kind != "same":
            self.met[label] = self._build(kind, contents)
        return self.met[label]

    def _build(self, kind: str, contents: Any) -> Any:
        match kind, contents:
            case "bytes", [start, end]:
                return self.binary[start:end]
            case "array", _:
                return self._array(*contents)
            case "scalar", _:
                return self._array(*contents)[()]
            case "objects", [shape, items]:
                return np.fromiter(map(self.value, items), object).reshape(shape)
            case "deque", [maxlen, items]:
                return deque(map(self.value, items), maxlen)
            case "generator", state:
                return _generator(self.value(state))
            case "attributes", tree:
                return self.attributes(tree)
            case "named tuple", [description, items]:
                cls = self._class(_is_named_tuple, *description)
                return tuple.__new__(cls, map(self.value, items))
            case "enum", [description, name]:
                return self._class(lambda cls: issubclass(cls, Enum), *description)[name]
        return _SEQUENCES[kind](map(self.value, contents))

    def _array(self, descr: Any, shape: list[int], order: Any, span: list[int]) -> Any:
        dtype = np.lib.format.descr_to_dtype(self.value(descr))
        start, end = span
        return np.frombuffer(self.binary[start:end], dtype).reshape(shape, order=order).copy(order)

    def _class(self, is_suitable: Any, module: str, name: str, field_names: list[str]) -> Any:
        cls = self.classes.find(module, name)
        if cls is None or not is_suitable(cls):
            raise ValueError(f"there is no plain class {module}.{name}")
        if _field_names(cls) != field_names:
            raise ValueError(f"{name} no longer has the fields {field_names}")
        return cls


def _generator(state: dict[str, Any]) -> np.random.Generator:
    kinds = {name: getattr(np.random, name) for name in _BIT_GENERATORS}
    generator = np.random.Generator(kinds[state["bit_generator"]](0))
    generator.bit_generator.state = state
    return generator
