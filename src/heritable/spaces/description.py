"""A space as plain data, from which one with the same genomes can be built without the user's code.

A description is a dict of the space's `kind` and its arguments. It holds only what JSON does, and
NumPy's arrays and scalars. Building a space calls nothing but the constructors that are named here.
"""

import ast
import contextlib
import math
import re
from collections.abc import Callable
from typing import Any

import numpy as np

from heritable.native import Floats
from heritable.spaces.base import Space
from heritable.spaces.bits import BinaryCoded, Bits
from heritable.spaces.box import Integers, Reals
from heritable.spaces.choice import Choice
from heritable.spaces.lists import List
from heritable.spaces.named import Named, OneOf, as_space
from heritable.spaces.permutation import Arrangement, Permutation
from heritable.spaces.shares import Shares
from heritable.spaces.subset import Subset
from heritable.spaces.symbols import EVOLVING, VARIABLE, Symbol
from heritable.spaces.tree import Tree
from heritable.spaces.values import Values

Description = dict[str, Any]

_OF_NUMBERS = (BinaryCoded, Bits, Integers, Permutation, Reals, Shares, Subset)
_CONSTRUCTORS: dict[str, Callable[..., Space]] = {
    kind.__name__: kind for kind in (*_OF_NUMBERS, Choice, List, OneOf)
}
_ADDRESS = re.compile(r" at 0x\w+")
_LARGEST_LABEL = 16_384  # bytes of an array, as every save writes it
_DEEPEST_LABEL = 20  # levels of containers, as one may contain itself


class _OwnSpace(Exception):
    """A class of the user's, whose genomes only its own code can read."""


def describe_space(space: Space) -> Description | None:
    """None if the user has defined the space, or a part of it, as a class."""
    try:
        return _describe(space)
    except _OwnSpace:
        return None


def _describe(space: Space) -> Description:
    if not type(space).__module__.startswith("heritable."):
        raise _OwnSpace
    size = space.dtype.shape or None
    match space:
        case Choice():
            labels = _describe_labels(space.table)
            return {"kind": "Choice", "values": [labels[i] for i in space.labels], "size": size}
        case Arrangement():
            labels = _describe_labels(space.table)
            return {"kind": "Arrangement", "values": [labels[i] for i in space.table.labels]}
        case Named():
            parts = map(_describe, space.spaces)
            return {"kind": "Named", "spaces": list(zip(space.names, parts, strict=True))}
        case OneOf():
            own = dict(zip(space.ranges[:, 0].tolist(), space.spaces[1:], strict=True))
            branches = [_describe(own[i]) if i in own else None for i in range(len(space.names))]
            return {"kind": "OneOf", "choice": _describe(space.choice), "branches": branches}
        case List():
            length = space.least, space.most
            return {"kind": "List", "space": _describe(space.item), "length": length}
        case Tree():
            symbols = list(map(_describe_symbol, space.grammar.symbols))
            limits = {"max_size": space.max_size, "returns": space.grammar.root}
            return {"kind": "Tree", "symbols": symbols, **limits}
    return {"kind": type(space).__name__, **_numeric_arguments(space)}


def _numeric_arguments(space: Space) -> dict[str, Any]:
    shape = space.dtype.shape

    def shaped(numbers: Floats) -> Any:
        return float(numbers[0]) if (numbers == numbers[0]).all() else numbers.reshape(shape)

    def bounded(low: Floats, high: Floats) -> dict[str, Any]:
        return {"low": shaped(low), "high": shaped(high), "size": shape or None}

    match space:
        case Reals() | Integers():
            step = shaped(space.step) if space.stepped else None
            arguments = bounded(*space.ends) | {"log": bool(space.log), "step": step}
            if isinstance(space, Reals) and space.scale is not None:
                arguments["scale"] = shaped(space.scale)
            return arguments
        case BinaryCoded():
            return bounded(space.low, space.high) | {"bits": space.bits, "gray": space.gray}
        case Bits():
            return {"size": shape}
        case Permutation():
            return {"n": space.length}
        case Subset():
            return {"n": space.length, "size": (space.least, space.most)}
        case Shares():
            return {
                "n": space.length,
                "total": space.total,
                "low": shaped(space.lowest),
                "high": shaped(space.highest) if np.isfinite(space.highest).all() else None,
                "most": space.most if space.is_sparse else None,
            }
    raise _OwnSpace


def _describe_symbol(symbol: Symbol) -> list[Any]:
    value = None
    if symbol.kind < 0:
        value = _describe(symbol.value) if symbol.kind == EVOLVING else _label(symbol.value)
    return [symbol.kind, symbol.name, value, symbol.arguments, symbol.result]


def _describe_labels(table: Values) -> list[Any]:
    """Those that would come back alike are numbered, or they would merge and shift the rest."""
    if not table.array.dtype.hasobject:
        return list(table.array.tolist())
    labels = []
    taken = set()
    for place, value in enumerate(table.array):
        label = _label(value)
        while repr(label) in taken:
            label = f"{_read_label(label)} #{place}"
        taken.add(repr(label))
        labels.append(label)
    return labels


def _label(value: Any, depth: int = 0) -> Any:
    """A container is a list of its kind and its items. What is not data becomes its text."""
    kind = type(value)
    if value is None or kind in (bool, int, float, str):
        return value
    is_numpy = kind is np.ndarray or isinstance(value, np.generic)
    if is_numpy and not value.dtype.hasobject and value.nbytes <= _LARGEST_LABEL:
        return value
    if kind in (list, tuple, dict) and depth < _DEEPEST_LABEL:
        items = value.items() if kind is dict else value
        return [kind.__name__, *(_label(item, depth + 1) for item in items)]
    return _ADDRESS.sub("", str(value))


def _read_label(label: Any) -> Any:
    if not isinstance(label, list):
        return label
    kind, *items = label
    return {"list": list, "tuple": tuple, "dict": dict}[kind](map(_read_label, items))


def build_space(description: Description) -> Space:
    """The reverse of `describe_space`."""
    match description:
        case {"kind": "Choice", "values": values, "size": size}:
            return Choice(map(_read_label, values), size)
        case {"kind": "Arrangement", "values": values}:
            return Arrangement(map(_read_label, values))
        case {"kind": "Named"}:
            return Named(_build_parts(description))
        case {"kind": "OneOf", "choice": choice, "branches": branches}:
            names = map(_read_label, choice["values"])
            return OneOf(dict(zip(names, map(_build_parts, branches), strict=True)))
        case {"kind": "List", "space": item, "length": length}:
            return List(build_space(item), length)
        case {"kind": "Tree", "symbols": symbols, "max_size": max_size, "returns": returns}:
            entries = [(symbol[0] >= 0, _build_symbol(*symbol)) for symbol in symbols]
            functions = [entry for is_function, entry in entries if is_function]
            terminals = [entry for is_function, entry in entries if not is_function]
            return Tree(functions, terminals, max_size, returns)
    arguments = dict(description)
    return _CONSTRUCTORS[arguments.pop("kind")](**arguments)


def _build_parts(named: Description | None) -> dict[str, Space]:
    return {name: build_space(part) for name, part in named["spaces"]} if named else {}


def _build_symbol(kind: int, name: str, value: Any, arguments: list[str], result: str) -> Any:
    """An entry of a tree's `functions` or `terminals`."""
    if kind >= 0:
        return name, _missing_function(name), arguments, result
    if kind == VARIABLE:
        return name, result
    if kind == EVOLVING:
        return build_space(value), result
    return (value, result) if name is None else (name, _read_label(value), result)


def _missing_function(name: str) -> Callable[..., Any]:
    def missing(*arguments: Any) -> Any:
        raise TypeError(
            f"a checkpoint holds only the name of the function {name}; "
            "to call its trees, give the space too: hb.load(path, space)"
        )

    missing.__name__ = name
    return missing


def parse_space(text: str) -> Space | None:
    """The space that prints so, if the text is only constructors and literals. It is never run.

    Printing rounds and shortens bounds, so the caller must check them.
    """
    with contextlib.suppress(SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
        return as_space(_value_of(ast.parse(text, mode="eval").body))
    return None


def _value_of(node: ast.expr | None) -> Any:
    match node:
        case ast.Call(func=ast.Name(id=name)) if name in _CONSTRUCTORS:
            named = {str(keyword.arg): _value_of(keyword.value) for keyword in node.keywords}
            return _CONSTRUCTORS[name](*map(_value_of, node.args), **named)
        case ast.Dict():
            return dict(zip(map(_value_of, node.keys), map(_value_of, node.values), strict=True))
        case ast.List():
            return list(map(_value_of, node.elts))
        case ast.Name(id="inf"):
            return math.inf
        case ast.UnaryOp(op=ast.USub()):
            return -_value_of(node.operand)
    return ast.literal_eval(node or "")
