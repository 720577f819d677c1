"""Formulas as nested tuples, and the algebra that makes them tidy.

A tree is a float for a constant, an int for a column, or a function's name and its arguments.
"""

import math
from collections.abc import Iterator
from functools import reduce
from typing import Any

from heritable.formulas.symbols import FUNCTIONS, function_of

Tree = Any
Product = tuple[tuple[Tree, int], ...]  # bases, and their whole exponents
Sum = dict[Product, float]  # with the coefficient of each


def nodes(tree: Tree) -> Iterator[Tree]:
    """In prefix order."""
    waiting = [tree]
    while waiting:
        node = waiting.pop()
        yield node
        if isinstance(node, tuple):
            waiting += node[:0:-1]


def size_of(tree: Tree) -> int:
    return 1 + sum(map(size_of, tree[1:])) if isinstance(tree, tuple) else 1


def tidy(tree: Tree) -> Tree:
    """Merge like terms and factors, drop zeros and ones, and put the rest in the usual order."""
    return _tree_of(_sum_of(tree))


def _sum_of(tree: Tree) -> Sum:
    if isinstance(tree, float):
        return {(): tree} if tree else {}
    if isinstance(tree, int):
        return _atom(tree)
    name = tree[0]
    (x, *rest) = map(_sum_of, tree[1:])
    if not any(product for terms in (x, *rest) for product in terms):
        return _sum_of(float(function_of(name)(*(terms.get((), 0.0) for terms in (x, *rest)))))
    match name:
        case "add" | "sub":
            y = _times({(): 1.0 if name == "add" else -1.0}, rest[0])
            return {p: c for p in x | y if (c := x.get(p, 0.0) + y.get(p, 0.0))}
        case "mul" | "div":
            return _times(x, rest[0] if name == "mul" else _power(rest[0], -1.0))
        case "square" | "pow":
            return _power(x, rest[0].get((), 0.0) if rest else 2.0)
        case "sin" | "cos":
            return _wave(name, x)
        case "tanh" | "arctan" | "arcsin" | "abs" if max(c for p, c in x.items() if p) < 0:
            return _atom((name, _tree_of(_times({(): -1.0}, x))), 1.0 if name == "abs" else -1.0)
        case "log":
            match _tree_of(x):
                case ("exp", argument):
                    return _sum_of(argument)
        case "exp":
            for product, c in x.items():
                match product:
                    case ((("log", base), 1),) if c.is_integer():
                        rest_of_x = _tree_of({p: x[p] for p in x if p != product})
                        return _sum_of(("mul", ("exp", rest_of_x), ("pow", base, c)))
    return _atom((name, *map(_tree_of, (x, *rest))))


def _atom(tree: Tree, coefficient: float = 1.0) -> Sum:
    return {((tree, 1),): coefficient}


def _as_term(terms: Sum) -> tuple[Product, float]:
    if len(terms) < 2:
        return next(iter(terms.items()), ((), 0.0))
    sign = 1.0 if max(terms.values()) > 0 else -1.0
    return ((_tree_of({p: sign * c for p, c in terms.items()}), 1),), sign


def _times(x: Sum, y: Sum) -> Sum:
    for factor, terms in (x, y), (y, x):
        # A constant is multiplied out unless that would take more constants.
        plain = sum(abs(c) == 1 for product, c in terms.items() if product)
        if factor.keys() == {()} and (plain < 2 or abs(factor[()]) == 1):
            return {product: c * factor[()] for product, c in terms.items()}
    (one, a) = _as_term(x)
    (other, b) = _as_term(y)
    exponents = dict(one)
    for base, exponent in other:
        exponents[base] = exponents.get(base, 0) + exponent
    factors = sorted(filter(lambda pair: pair[1], exponents.items()), key=lambda f: _rank(f[0]))
    return _without_powers_of_roots(tuple(factors), a * b) if a and b else {}


def _power(x: Sum, exponent: float) -> Sum:
    if exponent.is_integer():
        product, c = _as_term(x)
        factors = tuple((base, own * int(exponent)) for base, own in product if exponent)
        coefficient = float(FUNCTIONS["pow"](c, exponent))
        return x if exponent == 1 else _without_powers_of_roots(factors, coefficient)
    if abs(exponent) == 0.5:
        return _power(_atom(("sqrt", _tree_of(x))), 2 * exponent)
    match _tree_of(x):
        case ("exp", argument):
            return _sum_of(("exp", ("mul", exponent, argument)))
        case base:
            return _atom(("pow", base, _without_rounding_error(exponent)))


def _without_powers_of_roots(product: Product, coefficient: float) -> Sum:
    """sqrt(x)**2 becomes x, and (x**1.5)**2 becomes x**3."""
    for factor in product:
        base, exponent = factor
        if abs(exponent) > 1 and isinstance(base, tuple) and base[0] in ("sqrt", "pow"):
            own = 0.5 if base[0] == "sqrt" else base[2]
            rest = {tuple(other for other in product if other != factor): coefficient}
            return _times(rest, _power(_sum_of(base[1]), own * exponent))
    return {product: coefficient}


def _without_rounding_error(number: float) -> float:
    """Merging 0.29 and 0.335 gives 0.09714999999999999, which stands for 0.09715."""
    short = float(f"{number:.12g}")
    return short if abs(short - number) <= 4 * math.ulp(number) else number


def _wave(name: str, x: Sum) -> Sum:
    """Whole quarter turns leave the argument, and so does a minus sign."""
    phase = x.get((), 0.0)
    sign = 1.0
    if max(c for product, c in x.items() if product) < 0:
        x = _times({(): -1.0}, x)
        phase = -phase
        sign = -1.0 if name == "sin" else 1.0
    turns = round(phase / (math.pi / 2)) if 1 < abs(phase) < math.inf else 0
    x = {p: c for p, c in (x | {(): phase - turns * math.pi / 2}).items() if c}
    turns += name == "cos"
    return _atom(("cos" if turns % 2 else "sin", _tree_of(x)), sign if turns % 4 < 2 else -sign)


def _rank(tree: Tree) -> list[Any]:
    """Columns come in their order, and before functions. Constants make no difference."""
    plain = [node for node in nodes(tree) if not isinstance(node, float)]
    return [(1, node[0]) if isinstance(node, tuple) else (0, node) for node in plain]


def _tree_of(terms: Sum) -> Tree:
    order = sorted(terms, key=lambda p: (not p, [(_rank(base), -power) for base, power in p]))
    if not order:
        return 0.0
    first = next((product for product in order if terms[product] > 0), order[0])
    tree = _term(first, terms[first])
    for product in order:
        if product != first:
            tree = "add" if terms[product] > 0 else "sub", tree, _term(product, abs(terms[product]))
    return tree


def _term(product: Product, coefficient: float) -> Tree:
    coefficient = _without_rounding_error(coefficient)
    above = list[Tree]()
    below = list[Tree]()
    for base, exponent in product:
        powers = {1: base, 2: ("square", base)}
        factor = powers.get(abs(exponent), ("pow", base, float(abs(exponent))))
        (above if exponent > 0 else below).append(factor)
    if coefficient != 1 or not above:
        above.insert(0, coefficient)
    top, *bottom = (reduce(lambda x, y: ("mul", x, y), side) for side in (above, below) if side)
    return ("div", top, *bottom) if bottom else top
