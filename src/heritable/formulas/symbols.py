"""The symbols of a formula, and the `Tree` space that they make."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from heritable.checks import instance, one_of
from heritable.formulas.custom import Custom, slots
from heritable.spaces import Reals
from heritable.spaces.tree import Tree

USUAL = {
    "add": np.add,
    "sub": np.subtract,
    "mul": np.multiply,
    "div": np.divide,
    "pow": np.power,  # whose exponent is always a constant
    "square": np.square,
    "sqrt": np.sqrt,
    "exp": np.exp,
    "log": np.log,
    "sin": np.sin,
    "cos": np.cos,
    "tanh": np.tanh,
}
FUNCTIONS = USUAL | {
    "abs": np.abs,
    "arctan": np.arctan,
    "arcsin": np.arcsin,
    "min": np.minimum,
    "max": np.maximum,
}
_ALWAYS = ("add", "sub", "mul")

# Those up to "pow" take two arguments.
SYMBOLS = [
    *("add", "sub", "mul", "div", "min", "max", *slots(2), "pow"),
    *("square", "sqrt", "exp", "log", "sin", "cos", "tanh", "abs", "arctan", "arcsin", *slots(1)),
]
ADD, SUB, MUL, DIV, MIN, MAX = range(6)
POW = SYMBOLS.index("pow")
SQUARE, SQRT, EXP, LOG, SIN, COS, TANH, ABS, ARCTAN, ARCSIN = range(POW + 1, POW + 11)
CONSTANT = len(SYMBOLS)
VARIABLE = CONSTANT + 1  # Column j of the data is symbol VARIABLE + j.

# Every genome reads add(offset, mul(scale, core)), and these are the places of the three.
OFFSET, SCALE, CORE = 1, 3, 4


def formula_space(columns: int, max_size: int) -> Tree:
    """Only the interpreter computes its points, so its functions are there for their arity."""
    functions = {name: np.add if code <= POW else np.abs for code, name in enumerate(SYMBOLS)}
    return Tree(functions, [Reals(-1, 1), *(f"x{j}" for j in range(columns))], max_size=max_size)


def function_of(name: str) -> Any:
    return name if isinstance(name, Custom) else FUNCTIONS[name]


def symbol_of(name: str) -> int:
    return SYMBOLS.index(name.slot if isinstance(name, Custom) else name)


def chosen_functions(given: Any, columns: Iterable[str]) -> tuple[list[str], list[Custom]]:
    """The symbols that the search may use, and the user's own functions among them."""
    instance("functions", given, list | tuple | set | None, 'a list such as ["div", "sqrt"]')
    symbols = list[str](_ALWAYS)
    customs = list[Custom]()
    for entry in USUAL if given is None else given:
        if not callable(entry):
            symbols.append(one_of("each of functions", entry, FUNCTIONS))
            continue
        custom = Custom.of(entry, customs)
        if custom in {*FUNCTIONS, *customs, *columns}:
            raise ValueError(f"{custom} is already the name of a function or a column")
        customs.append(custom)
        symbols.append(custom.slot)
    return symbols, customs
