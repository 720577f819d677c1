"""A digest of users' functions and of the data that they refer to, by which edits are suspected."""

import functools
import hashlib
import sysconfig
import types
from typing import Any

import numpy as np

from heritable.evaluators.references import closure_of, globals_of
from heritable.spaces import Space, Tree

_MOST_THINGS = 100_000
_LIBRARIES = tuple(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib"))


def run_signature(fitness: Any, constraints: Any, objectives: int, space: Space) -> str:
    """Digests of the fitness's own code, of the constraints and trees' functions, and of all that a
    fitness refers to.

    That may include a tally of its calls. Only a front, which one call cannot vouch for, is worth
    the false alarm.
    """
    trees = [leaf.space for leaf in space.variables if isinstance(leaf.space, Tree)]
    functions = [_code_of(item) for tree in trees for item in tree.grammar.items]
    code = signature(_code_of(fitness))
    rest = signature(fitness if objectives > 1 else None)
    return f"{code}:{signature(constraints or None, *functions)}:{rest}"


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
    attributes = dict(getattr(thing, "__dict__", {}))
    if "__wrapped__" in attributes:  # by Numba or a cache, whose own state varies
        return [attributes["__wrapped__"]]
    return [attributes] if isinstance(thing, type) else [attributes, type(thing)]


def _function_parts(function: types.FunctionType) -> list[Any]:
    parts = closure_of(function)
    if not function.__code__.co_filename.startswith(_LIBRARIES):
        parts += [function.__code__, function.__defaults__, function.__kwdefaults__]
        parts += globals_of(function)
    return parts
