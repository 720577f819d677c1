"""Which trees a set of symbols allows: their types (Montana, 1995), sizes and number."""

import contextlib
import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import cloudpickle
import numpy as np

from heritable.native import Floats
from heritable.spaces.notation import Token
from heritable.spaces.symbols import (
    EVOLVING,
    FIXED,
    VARIABLE,
    Symbol,
    read_functions,
    read_terminals,
    type_name,
)

MOST_SYMBOLS = 2**15 - 1
_MOST_COUNT = 2.0**53


class Grammar:
    """The symbols, functions first, each with its types filled in. It never changes."""

    def __init__(self, functions: Any, terminals: Any, returns: Any) -> None:
        given = [*read_functions(functions), *read_terminals(terminals)]
        if len(given) > MOST_SYMBOLS:
            raise ValueError(f"a tree takes at most {MOST_SYMBOLS:,} functions and terminals")
        if all(symbol.kind > 0 for symbol in given):
            raise ValueError("terminals is empty, so no tree can end")
        named = [kind for s in given for kind in (*s.arguments, s.result)] + [type_name(returns)]
        # The first type is that of whatever has none.
        self.types = list(dict.fromkeys(filter(None, named))) or ["float"]
        self.types.sort(key=lambda name: (name != "float", name == "bool"))
        self.symbols = [self._typed(symbol) for symbol in given]
        self.least_sizes = self._least_sizes(given)
        self.root = self._root(type_name(returns))
        self.kinds = [symbol.kind for symbol in self.symbols]
        self.tokens = [symbol.token for symbol in self.symbols]
        self.variables = tuple(str(s.name) for s in self.symbols if s.kind == VARIABLE)
        # What an expression needs of each symbol: the function, the variable's place, the
        # constant, or the class of an evolving constant.
        places = iter(range(len(self.variables)))
        self.items: list[Any] = [next(places) if s.kind == VARIABLE else s.value for s in given]
        self.evolving = [number for number, kind in enumerate(self.kinds) if kind == EVOLVING]
        for number in self.evolving:
            self.items[number] = _class_of(given[number])
        self._numbers = {(s.token, s.result): i for i, s in enumerate(self.symbols)}

    def __reduce__(self) -> tuple[Any, ...]:
        """The standard pickler cannot store a lambda."""
        return cloudpickle.loads, (cloudpickle.dumps(self),)

    def __deepcopy__(self, memo: Any) -> "Grammar":
        return self

    def _typed(self, symbol: Symbol) -> Symbol:
        usual, result = self.types[0], symbol.result
        if result is None and symbol.kind in (FIXED, EVOLVING) and len(self.types) > 1:
            own = _class_of(symbol)
            names = [base.__name__ for base in own.__mro__] + ["float"] * issubclass(own, int)
            result = next((name for name in names if name in self.types), None)
            if result is None:
                raise ValueError(
                    f"the terminal {symbol.token.text} is of none of the types "
                    f"{', '.join(self.types)}; give its type after it, as in (0, {usual!r})"
                )
        arguments = tuple(kind or usual for kind in symbol.arguments)
        return replace(symbol, result=result or usual, arguments=arguments)

    def _least_sizes(self, given: list[Symbol]) -> dict[str | None, int]:
        """The number of nodes in the smallest tree of each type."""
        least: dict[str | None, int] = {}
        for _ in self.types:  # each pass settles at least one more
            for symbol in self.symbols:
                if all(kind in least for kind in symbol.arguments):
                    size = 1 + sum(least[kind] for kind in symbol.arguments)
                    least[symbol.result] = min(size, least.get(symbol.result, size))
        if missing := [kind for kind in self.types if kind not in least]:
            advice = f"add a terminal of that type, such as ('x', {missing[0]!r})"
            if untyped := [s.token.text for s in given if s.kind >= 0 and s.result is None]:
                usual = self.types[0]
                advice = (
                    f"the functions without annotations ({', '.join(untyped)}) count as returning "
                    f"{usual}. Give types as in (function, [{usual!r}, {usual!r}], {missing[0]!r})"
                    f", or {advice}"
                )
            raise ValueError(f"no tree of type {' or '.join(missing)} can end: {advice}")
        return least

    def _root(self, wanted: str | None) -> str:
        """Unless it is given, the first type whose trees can hold every symbol."""
        unused = {kind: self._unused_under(kind) for kind in ([wanted] if wanted else self.types)}
        root = min(unused, key=lambda kind: len(unused[kind]))
        if unused[root]:
            symbol = unused[root][0]
            raise ValueError(
                f"a tree that returns {root} has no place for {symbol.token.text}, "
                f"since none of its functions takes the type {symbol.result}"
            )
        return root

    def _unused_under(self, root: str) -> list[Symbol]:
        reached: set[str | None] = {root}
        for _ in self.types:
            reached |= {kind for s in self.symbols if s.result in reached for kind in s.arguments}
        return [symbol for symbol in self.symbols if symbol.result not in reached]

    def describe(self) -> tuple[str, str]:
        """The functions and the terminals."""
        texts = [symbol.describe(len(self.types) > 1) for symbol in self.symbols]
        functions = sum(kind >= 0 for kind in self.kinds)
        return ", ".join(texts[:functions]), ", ".join(texts[functions:])

    def counts(self, max_size: int) -> Floats | None:
        """How many trees there are of each size from 0 on, or None if they are too many."""
        if any(self.symbols[number].value.point_count == math.inf for number in self.evolving):
            return None
        weights: Counter[tuple[Any, ...]] = Counter()
        for symbol in (self.symbols[i] for i in self._numbers.values()):
            if symbol.kind == EVOLVING:
                weights[symbol.result, ()] += symbol.value.point_count
            elif not self._is_also_evolving(symbol):
                weights[symbol.result, symbol.arguments] += 1
        trees: dict[Any, Floats] = {kind: np.zeros(max_size + 1) for kind in self.types}
        # The ways to fill each run of first arguments with so many nodes in all.
        runs = sorted({own[:n] for _, own in weights for n in range(len(own) + 1)}, key=len)
        ways = {run: np.zeros(max_size + 1) for run in runs}
        ways[()][0] = 1
        for size in range(1, max_size + 1):
            for (result, arguments), weight in weights.items():
                trees[result][size] += weight * ways[arguments][size - 1]
            for run in runs[1:]:
                total = ways[run[:-1]][:size] @ trees[run[-1]][size:0:-1]
                ways[run][size] = min(float(total), _MOST_COUNT)
            if trees[self.root][size] >= _MOST_COUNT:
                return None
        return trees[self.root]

    def _is_also_evolving(self, symbol: Symbol) -> bool:
        found = self._as_evolving(symbol.token.text, symbol.result)
        return found is not None and _class_of(self.symbols[found[0]]) is type(symbol.value)

    def _as_evolving(self, text: str, kind: str | None) -> tuple[int, float] | None:
        """The evolving constant of this type that can be this number, and the number."""
        is_whole = text.lstrip("-").isdigit()
        for number in sorted(self.evolving, key=lambda i: (self.items[i] is int) != is_whole):
            if self.symbols[number].result == kind and text[0] in "-0123456789":
                with contextlib.suppress(ValueError):
                    self.symbols[number].value.encode([float(text)], "a constant")
                    return number, float(text)
        return None

    def resolve(self, tokens: Sequence[Token], root: str | None) -> tuple[list[int], list[float]]:
        """Each node's symbol and value in a tree of type `root`, or ValueError with the cause."""
        numbers = []
        values = []
        wanted = [root]
        for token in tokens:
            kind = wanted.pop()
            number = self._numbers.get((token, kind))
            found = self._as_evolving(token.text, kind) if number is None else (number, 0.0)
            if found is None:
                what = "terminal" if token.arity is None else f"function of arity {token.arity}"
                of_type = f" and type {kind}" * (len(self.types) > 1)
                raise ValueError(f"{token.text} is no {what}{of_type} here")
            numbers.append(found[0])
            values.append(found[1])
            wanted += self.symbols[found[0]].arguments[::-1]
        return numbers, values


def _class_of(constant: Symbol) -> type:
    if constant.kind == EVOLVING:
        return int if constant.value.dtype.kind == "i" else float
    return type(constant.value)


# Within one cloudpickle, the functions must go on sharing their state with the fitness.
cloudpickle.Pickler.dispatch_table[Grammar] = lambda own: (object.__new__, (Grammar,), vars(own))
