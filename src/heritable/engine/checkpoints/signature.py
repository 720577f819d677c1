"""A digest of users' functions and of the data that they refer to, by which edits are suspected."""

import functools
import hashlib
import sys
import sysconfig
import types
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, cast

import numpy as np

from heritable.evaluators.references import closure_of, globals_of
from heritable.native.digests import PACKAGE
from heritable.spaces import Space, Tree
from heritable.spaces.values import FromTable

_MOST_THINGS = 100_000
_MOST_PIECES, _DIGEST_LETTERS = 300, 12
_DATA = int, float, str, bytes, list, tuple, dict, np.ndarray, np.generic, types.CodeType
_LIBRARIES = (
    *(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")),
    str(PACKAGE),
)


@dataclass(frozen=True)
class Signature:
    """Digests of the code that scores a run, and of each piece of the fitness's data."""

    code: str  # of the fitness, and then of the constraints and of the functions in the space
    data: dict[str, str] | None  # None where they were not worth the time

    @classmethod
    def of(cls, fitness: Any, constraints: Any, space: Space, with_data: bool) -> "Signature":
        functions = [
            _code_of(value) for leaf in space.variables for value in _functions_in(leaf.space)
        ]
        code = f"{signature(_code_of(fitness))}:{signature(constraints or None, *functions)}"
        return cls(code, _data_of(fitness) if with_data else None)

    @classmethod
    def read(cls, header: dict[str, Any]) -> "Signature | None":
        """None if the checkpoint has no digest that can be compared."""
        parts = (header.get("signature") or "").split(":")
        return cls(":".join(parts[:2]), header.get("data")) if len(parts) > 1 else None

    def has_other_code(self, earlier: "Signature | None") -> bool:
        return earlier is not None and earlier.code != self.code

    def other_data(self, other: "Signature | None") -> set[str]:
        """The pieces that differ. Some may be the fitness's own state, such as a tally."""
        if other is None or other.data is None or self.data is None:
            return set()
        return {path for path, _ in self.data.items() ^ other.data.items()}


def _functions_in(space: Space) -> list[Any]:
    if isinstance(space, Tree):
        return list(space.grammar.items)
    has_objects = isinstance(space, FromTable) and space.table.array.dtype.hasobject
    return list(filter(_code_of, cast(FromTable, space).table.array)) if has_objects else []


def _data_of(fitness: Any) -> dict[str, str]:
    """Functions, objects and modules are opened, so that each list or array has its own digest."""
    digests: dict[str, str] = {}
    met: dict[int, Any] = {}
    pending = [("", fitness)]
    for path, thing in pending:  # which grows as it is walked
        is_data = isinstance(thing, _DATA) or hasattr(type(thing), "to_numpy")
        if is_data or len(pending) > _MOST_PIECES:
            digests[path] = signature(thing)[:_DIGEST_LETTERS]
        elif id(thing) not in met:
            met[id(thing)] = thing  # kept, so that nothing else takes its id
            pending += [(f"{path}.{place}", piece) for place, piece in enumerate(_pieces(thing))]
    return digests


def _pieces(thing: Any) -> list[Any]:
    """Its parts, with an object's attributes apart from each other."""
    parts = _parts(thing)
    if _is_wrapper(thing):  # compiling a function edits nothing, so its pieces keep their paths
        return _pieces(parts[0])
    if parts and isinstance(parts[0], dict) and parts[0].keys() == _attributes(thing).keys():
        return [*parts[0].values(), *parts[1:]]
    return parts


def _is_wrapper(thing: Any) -> bool:
    """Such as Numba or a cache puts around a function. Its own state varies."""
    return "__wrapped__" in _attributes(thing) and not isinstance(thing, types.FunctionType)


def _attributes(thing: Any) -> dict[str, Any]:
    attributes = getattr(thing, "__dict__", None)
    return dict(attributes) if isinstance(attributes, Mapping) else {}


def _code_of(function: Any) -> types.CodeType | None:
    return getattr(getattr(function, "py_func", function), "__code__", None)


def signature(*things: Any) -> str:
    """The same in every process for the same code and data. What is read at run time is unseen."""
    digest = hashlib.sha256()
    met = {}
    pending = list(things)
    for thing in pending:  # which grows as it is walked, so the nearest things come first
        if isinstance(thing, int | float | str | bytes | np.generic | None):
            digest.update(repr(thing).encode(errors="replace"))
        elif isinstance(thing, np.ndarray) and not thing.dtype.hasobject:
            digest.update(thing.tobytes())
        elif id(thing) not in met and len(pending) < _MOST_THINGS:
            met[id(thing)] = thing  # kept, so that nothing else takes its id
            pending += _parts(thing)[:_MOST_THINGS]
    return digest.hexdigest()


def _parts(thing: Any) -> list[Any]:
    if isinstance(thing, list | tuple):
        return list(thing)
    if isinstance(thing, dict):
        return [*thing, *thing.values()]
    if isinstance(thing, types.CodeType):
        return [thing.co_code, thing.co_names, thing.co_consts]
    if isinstance(thing, types.FunctionType):
        return _function_parts(thing)
    if isinstance(thing, types.MethodType):
        return [thing.__func__, thing.__self__]
    if isinstance(thing, property):
        return [thing.fget]
    if str(type(thing).__module__).startswith("pandas") and hasattr(thing, "to_numpy"):
        return [thing.to_numpy().tolist()]
    if isinstance(thing, functools.partial):
        return [thing.func, thing.args, thing.keywords]
    if isinstance(thing, types.ModuleType):
        is_users = not (getattr(thing, "__file__", None) or _LIBRARIES[0]).startswith(_LIBRARIES)
        return [value for name, value in vars(thing).items() if is_users and name[0] != "_"]
    if isinstance(thing, type):
        return [thing.__qualname__] if _is_from_library(thing) else [_attributes(thing)]
    attributes = _attributes(thing)
    if _is_wrapper(thing):
        return [attributes["__wrapped__"]]
    return [attributes, type(thing)]


def _is_from_library(cls: type) -> bool:
    """Users do not edit those, and one leads to thousands of things."""
    name = str(cls.__module__)
    if name == "__main__":  # whose file may be that of a runner, such as a debugger
        return False
    file = getattr(sys.modules.get(name), "__file__", None) or ""
    return name in sys.builtin_module_names or file.startswith(_LIBRARIES)


def _function_parts(function: types.FunctionType) -> list[Any]:
    parts = closure_of(function)
    if not function.__code__.co_filename.startswith(_LIBRARIES):
        parts += [function.__code__, function.__defaults__, function.__kwdefaults__]
        parts += globals_of(function)
    return parts
