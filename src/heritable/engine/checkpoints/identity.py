"""Whether a checkpoint is for this space and algorithm, whatever changes the way that they print.

An algorithm or operator is known by its public name and by the arguments that differ from its
defaults. So a later version can add or drop an argument without orphaning a file.
"""

import ast
import hashlib
import inspect
import re
from typing import Any

import numpy as np

from heritable.operators.stage import Settings
from heritable.spaces.base import Space
from heritable.strategies.base import Algorithm

_USUAL_PRINTING: dict[str, Any] = {
    **{"precision": 8, "threshold": 1000, "edgeitems": 3, "linewidth": 75, "suppress": False},
    **{"nanstr": "nan", "infstr": "inf", "sign": "-", "floatmode": "maxprec", "legacy": False},
    "formatter": None,
}


class Mismatch(Exception):
    """The checkpoint is sound, but belongs to another search."""


def _describe(thing: Any) -> str:
    """A repr without what differs between processes or after renaming a function."""
    with np.printoptions(**_USUAL_PRINTING):
        text = re.sub(r"<function .*? at 0x\w+>", "<function>", repr(thing))
    return re.sub(r" at 0x\w+", "", text.replace("\n", ""))


def digest(arrays: list[Any]) -> str:
    contents = (np.ascontiguousarray(array).data for array in arrays if array.size)
    return hashlib.sha256(b"".join(contents)).hexdigest()


def space_identity(space: Space) -> dict[str, str]:
    return {
        "space": _describe(space),
        "set of bounds": digest([ends for part in space.parts for ends in part.space.bounds]),
    }


def identity(
    algorithm: Algorithm | None, space: Space, directions: tuple[str, ...]
) -> dict[str, str]:
    return space_identity(space) | {
        "direction": ", ".join(directions),
        "algorithm": "Default()" if algorithm is None else _describe(algorithm),
    }


def require_same(stored: dict[str, Any], wanted: dict[str, Any]) -> None:
    for name, own in stored.items():
        other = wanted.get(name, own)
        if other != own and _canonical(str(other)) != _canonical(str(own)):
            detail = "" if name == "set of bounds" else f": {own}, not {other}"
            raise Mismatch(f"it is for another {name}{detail}")


def _canonical(text: str) -> str:
    try:
        tree = ast.parse(re.sub(r"(?<=[=(\[ ])<[^<>]*>", lambda found: repr(found[0]), text))
        return ast.unparse(_Canonical().visit(tree))
    except (SyntaxError, ValueError, RecursionError, MemoryError):  # a repr may be any text
        return text


def _settings_named(name: str, base: Any = Settings) -> type | None:
    if base.__name__ == name and base.__module__.startswith("heritable."):
        return base
    return next(filter(None, (_settings_named(name, kind) for kind in base.__subclasses__())), None)


class _Canonical(ast.NodeTransformer):
    def visit_Set(self, node: ast.Set) -> ast.Set:
        return ast.Set(sorted(map(self.visit, node.elts), key=ast.unparse))

    def visit_Call(self, node: ast.Call) -> ast.Call:
        self.generic_visit(node)
        if kind := _settings_named(ast.unparse(node.func)):
            known: Any = inspect.signature(kind).parameters
            node.keywords = [
                given
                for given in node.keywords
                if given.arg in known and ast.unparse(given.value) != repr(known[given.arg].default)
            ]
        return node
