"""The functions and terminals of a tree, read from the forms in which users give them."""

import hashlib
import inspect
import math
import random
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import count
from numbers import Real
from types import CodeType
from typing import Any, NewType, TypeVar, get_origin

import numpy as np

from heritable.checks import instance, whole
from heritable.spaces.base import Space
from heritable.spaces.box import Integers, Reals
from heritable.spaces.choice import Choice
from heritable.spaces.notation import Token, number_text, sign_of, spelt

# The kinds of terminal. A function's kind is its arity.
VARIABLE, FIXED, EVOLVING = -1, -2, -3

_MOST_ARGUMENTS = 100
_FUNCTION = "a function, (function, arity) or (function, argument types, result type)"
_TERMINAL = "a variable's name, a number, a space such as Reals(-1, 1), or a pair (name, value)"


@dataclass(frozen=True)
class Symbol:
    kind: int
    name: str | None  # numbers have none
    value: Any  # the function, the constant, or the space of an evolving constant
    result: str | None = None  # a type's name, or None if none was given
    arguments: tuple[str | None, ...] = ()

    @property
    def token(self) -> Token:
        arity = self.kind if self.kind >= 0 else None
        if self.name is not None:
            return Token(spelt(self.name, arity), arity)
        return Token(repr(self.value) if self.kind == EVOLVING else number_text(self.value), None)

    def describe(self, typed: bool) -> str:
        """Checkpoints know a symbol by this text."""
        text = self.token.text
        if self.kind != VARIABLE and self.name is not None:
            own = _identity(self.value)
            text = own if self.name in (own, sign_of(self.value)) else f"{text}={own}"
        if self.kind < 0:
            return f"{text}: {self.result}" if typed else text
        arguments = ", ".join(map(str, self.arguments))
        return f"{text}({arguments}) -> {self.result}" if typed else f"{text}/{self.kind}"


def _identity(value: Any) -> str:
    """A lambda has no name, so it is known by its code."""
    if isinstance(value, Real | np.bool_):
        return number_text(value)
    name = getattr(value, "__name__", type(value).__name__)
    if name != "<lambda>" or not hasattr(value, "__code__"):
        return spelt(name, None)
    return f"<lambda {hashlib.sha256(_outline(value.__code__).encode()).hexdigest()[:6]}>"


def _outline(code: CodeType) -> str:
    constants = [
        _outline(one) if isinstance(one, CodeType) else repr(one)
        for one in code.co_consts
        if not isinstance(one, frozenset)  # whose order differs between processes
    ]
    return repr((code.co_code, code.co_names, constants))


def type_name(given: Any) -> str | None:
    """Types are told apart by name, so an annotation that is text needs no evaluating."""
    if isinstance(given, type | NewType) and not get_origin(given):
        name = given.__name__
    else:
        name = given if isinstance(given, str) else repr(given)
    is_open = given in (None, inspect.Parameter.empty) or isinstance(given, TypeVar)
    return None if is_open or name in ("Any", "typing.Any") else name


def _is_type(given: Any) -> bool:
    return isinstance(given, type | NewType | str) or get_origin(given) is not None


def _listed(name: str, given: Any) -> Iterable[Any]:
    if isinstance(given, set | frozenset | str):
        raise TypeError(f"{name} must be a list or a dict, not a {type(given).__name__}")
    return instance(name, given, Iterable, "a list or a dict")


def read_functions(given: Any) -> list[Symbol]:
    """Functions that could not be told apart in print get numbers after their names."""
    named = given.items() if isinstance(given, Mapping) else _named(_listed("functions", given))
    symbols = []
    taken = set()
    for name, entry in named:
        symbol = _function(instance("a function's name", name, str, "text"), entry)
        stem = name if name.isidentifier() else getattr(symbol.value, "__name__", name)
        numbers = count(2)
        while (symbol.token, symbol.result) in taken:
            symbol = replace(symbol, name=f"{stem}_{next(numbers)}")
        taken.add((symbol.token, symbol.result))
        symbols.append(symbol)
    return symbols


def _named(entries: Iterable[Any]) -> Iterator[tuple[str, Any]]:
    for place, entry in enumerate(entries):
        first, *rest = _items(entry)
        if isinstance(first, str) and rest:
            yield first, tuple(rest)
        else:
            yield sign_of(first) or _own_name(first, f"f{place}"), entry


def _items(entry: Any) -> list[Any]:
    return list(entry) if isinstance(entry, tuple | list) and entry else [entry]


def _own_name(function: Any, otherwise: str) -> str:
    name = getattr(function, "__name__", "")
    return name if name.isidentifier() else otherwise


def _function(name: str, entry: Any) -> Symbol:
    function, *rest = _items(entry)
    has_types = len(rest) == 2 and isinstance(rest[0], tuple | list)
    if not callable(function) or len(rest) > 1 + has_types:
        raise TypeError(f"each of functions must be {_FUNCTION}, not {entry!r}")
    if has_types:
        if not all(map(_is_type, [*rest[0], rest[1]])):
            raise TypeError(f"the types of {name} must be classes or names, not {tuple(rest)!r}")
        arguments = list(rest[0])
        result = rest[1]
    else:
        arguments, result = _annotations(name, function, *rest)
    arity = whole(f"the arity of {name}", len(arguments), 0, _MOST_ARGUMENTS)
    _require_arity(name, function, arity)
    return Symbol(arity, name, function, type_name(result), tuple(map(type_name, arguments)))


def _signature(function: Any) -> inspect.Signature | None:
    try:
        return inspect.signature(getattr(function, "py_func", function))
    except (TypeError, ValueError):
        return None


def _annotations(name: str, function: Any, arity: Any = None) -> tuple[list[Any], Any]:
    """Of the arguments and the result. Without an `arity`, arguments with defaults are left out."""
    signature = None if isinstance(function, np.ufunc) else _signature(function)
    parameters = list(signature.parameters.values()) if signature else []
    positional = [p for p in parameters if p.kind < p.VAR_POSITIONAL]
    if arity is None:
        arity = _usual_arity(function)
    if arity is None:
        arity = sum(p.default is p.empty for p in positional)
        if signature is None or (not arity and any(p.kind == p.VAR_POSITIONAL for p in parameters)):
            raise TypeError(f"the arity of {name} is unknown; give it as a pair such as (f, 2)")
    arity = whole(f"the arity of {name}", arity, 0, _MOST_ARGUMENTS)
    arguments = [p.annotation for p in positional] + [None] * arity
    return arguments[:arity], signature and signature.return_annotation


def _usual_arity(function: Any) -> int | None:
    """For the common functions whose signatures are missing or misleading."""
    if isinstance(function, np.ufunc):
        return function.nin
    usual = [(max, 2), (min, 2), (math.hypot, 2), (math.log, 1), (np.where, 3), (np.clip, 3)]
    return next((arity for known, arity in usual if known is function), None)


def _require_arity(name: str, function: Any, arity: int) -> None:
    """A ufunc would take one argument more as the place for its result, and overwrite the data."""
    try:
        if isinstance(function, np.ufunc):
            if arity != function.nin:
                raise TypeError(f"it takes {function.nin}")
        elif signature := _signature(function):
            signature.bind(*range(arity))
    except TypeError as error:
        raise TypeError(f"{name} cannot be called with {arity} arguments: {error}") from None


def read_terminals(given: Any) -> list[Symbol]:
    entries = given.items() if isinstance(given, Mapping) else _listed("terminals", given)
    symbols = [symbol for place, entry in enumerate(entries) for symbol in _terminals(place, entry)]
    kinds: dict[Token, Symbol] = {}
    for symbol in symbols:
        first = kinds.setdefault(symbol.token, symbol)
        if first is not symbol and (first.name or symbol.name):
            raise ValueError(f"two terminals are both named {symbol.token.text}")
    return symbols


def _looks_ephemeral(function: Any) -> bool:
    """Like DEAP's ephemeral constants: a generator's method, or nameless and without arguments."""
    generators = random.Random | np.random.RandomState | np.random.Generator
    if isinstance(getattr(function, "__self__", None), generators):
        return True
    signature = None if _own_name(function, "") else _signature(function)
    return bool(signature and all(p.default is not p.empty for p in signature.parameters.values()))


def _terminals(place: int, entry: Any) -> list[Symbol]:
    if isinstance(entry, Mapping):
        return [symbol for pair in entry.items() for symbol in _terminals(place, pair)]
    name, value, kind = None, entry, None
    if isinstance(entry, tuple) and len(entry) == 2 and _is_type(entry[1]):
        value = entry[0]
        kind = type_name(entry[1])
    elif isinstance(entry, tuple) and len(entry) in (2, 3) and isinstance(entry[0], str):
        name = str(entry[0])
        value = entry[1]
        kind = type_name(entry[2] if entry[2:] else None)
    if isinstance(value, Choice) and not value.dtype.shape:
        return [s for own in value.values for s in _terminals(place, (own, kind) if kind else own)]
    if isinstance(value, Space):
        if value.dtype.shape or not isinstance(value, Reals | Integers):
            raise ValueError(f"an evolving constant is one number, so it cannot be from {value!r}")
        return [Symbol(EVOLVING, None, value, kind)]
    if name is None and isinstance(value, str):
        return [Symbol(VARIABLE, str(value), None, kind)]
    if name is None and callable(value):
        if _looks_ephemeral(value):
            raise TypeError(
                "a function among the terminals is passed on and never called. For a random "
                "constant, give a space such as hb.Reals(-1, 1); to pass the function on, name "
                "it, as in ('step', function)"
            )
        name = _own_name(value, f"t{place}")
    if name is None:
        value = value.item() if isinstance(value, np.number | np.bool_) else value
        if type(value) not in (bool, int, float):
            raise TypeError(f"each of terminals must be {_TERMINAL}, not {entry!r}")
        if not -math.inf < value < math.inf:
            raise ValueError(f"the terminal {value} needs a name, as in ('limit', {value})")
    return [Symbol(FIXED, name, value, kind)]
