"""A fitted formula: its text, its predictions and its SymPy form, all from one tree."""

import keyword
import operator
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any

import numpy as np

from heritable.extras import import_extra
from heritable.formulas.algebra import Tree, nodes, size_of
from heritable.formulas.symbols import FUNCTIONS, USUAL, function_of
from heritable.native import Floats

_SUM, _PRODUCT, _POWER, _ATOM = range(4)  # how tightly a text is bound
_SIGNS = {
    "add": (" + ", _SUM),
    "sub": (" - ", _SUM),
    "mul": ("*", _PRODUCT),
    "div": ("/", _PRODUCT),
    "pow": ("**", _POWER),
}
_SYMPY_NAMES = {"abs": "Abs", "arctan": "atan", "arcsin": "asin", "min": "Min", "max": "Max"}
_CALLED = USUAL.keys() - _SIGNS.keys() - {"square"}
_LARGEST_SPLIT_EXPONENT = 20


@dataclass(frozen=True, repr=False)
class Formula:
    """Prints as Python. Calling it on rows computes just that, with every digit that it shows.

    size: its count of constants, variables and functions, in which `**2` is one.
    rmse, r2: its root mean squared error and its R² on the rows that it was fitted to.
    constants, errors: its fitted numbers, in the order in which they print, and their standard
        errors. Ones and whole exponents are taken as exact, and are not among them.
    """

    tree: Tree
    names: tuple[str, ...]
    rmse: float
    r2: float
    constants: tuple[float, ...] = ()
    errors: tuple[float, ...] = ()
    has_labels: bool = True  # False if the names were made up from the columns' places

    @property
    def size(self) -> int:
        return size_of(self.tree)

    @property
    def columns(self) -> list[int]:
        """The places of those that it uses."""
        return sorted({node for node in nodes(self.tree) if isinstance(node, int)})

    @property
    def _functions(self) -> set[str]:
        return {node[0] for node in nodes(self.tree) if isinstance(node, tuple)}

    def __call__(self, X: Any) -> Floats:
        """A DataFrame gives its columns by name, if it has all those that were fitted by name."""
        labels = {str(label): label for label in getattr(X, "columns", ())}
        if self.has_labels and labels and all(self.names[j] in labels for j in self.columns):
            columns = {j: np.asarray(X[labels[self.names[j]]], float) for j in self.columns}
            return predictions(self.tree, columns.__getitem__, len(X))
        X = np.asarray(X, float)
        if X.shape[1:] != (len(self.names),):
            raise ValueError(f"X must have rows of {len(self.names)} numbers, not shape {X.shape}")
        return predictions(self.tree, X.T.__getitem__, len(X))

    def __repr__(self) -> str:
        return self._text(self.tree, _SUM)

    def _text(self, tree: Tree, binding: int) -> str:
        """In brackets, unless it holds together at least so tightly."""
        if isinstance(tree, int):
            return printed_name(self.names[tree], self._functions)
        if isinstance(tree, float):
            texts = (f"{tree:.{digits}g}" for digits in range(17, 0, -1))
            return min((text for text in texts if float(text) == tree), key=len)
        name, *arguments = ("pow", tree[1], 2.0) if tree[0] == "square" else tree
        if name not in _SIGNS:
            return f"{name}({', '.join(self._text(x, _SUM) for x in arguments)})"
        (x, y) = arguments
        (sign, own) = _SIGNS[name]
        left = self._text(x, _ATOM if name == "pow" else own) + sign
        text = ("-" if left == "-1*" else left) + self._text(y, own + 1)
        return text if own >= binding else f"({text})"

    def to_sympy(self) -> Any:
        """The same formula, with a plain `Symbol` for each column's name.

        A name such as `exp` becomes `exp_`, since in `lambdify` it would hide the function.
        """
        sympy = import_extra("sympy", "to_sympy")
        functions = {name: getattr(sympy, _SYMPY_NAMES.get(name, name), None) for name in FUNCTIONS}
        functions |= {name: getattr(operator, name) for name in ("add", "sub", "mul", "pow")}
        functions |= {"div": operator.truediv, "square": lambda x: x**2}

        def exp(x: Any) -> Any:
            # SymPy turns exp(a + b) into exp(a)*exp(b) if a is a Float, and both may overflow.
            constant, rest = x.as_coeff_Add()
            is_large = abs(constant) > _LARGEST_SPLIT_EXPONENT
            return sympy.exp(sympy.Rational(str(constant)) + rest if is_large else x)

        def symbol(j: int) -> Any:
            name = self.names[j]
            is_taken = name in _CALLED | (self._functions - USUAL.keys())
            while is_taken and name in self.names:
                name += "_"
            return sympy.Symbol(name)

        def number(x: float) -> Any:
            return sympy.Integer(x) if x.is_integer() and abs(x) < 1e15 else sympy.Float(repr(x))

        def function(name: str) -> Any:
            return exp if name == "exp" else functions.get(name) or sympy.Function(str(name))

        return _compute(self.tree, function, symbol, number)


def predictions(tree: Tree, column: Callable[[int], Floats], rows: int) -> Floats:
    return np.zeros(rows) + _compute(tree, function_of, column, float)


def _compute(tree: Tree, function: Callable[[str], Any], variable: Any, number: Any) -> Any:
    if not isinstance(tree, tuple):
        return variable(tree) if isinstance(tree, int) else number(tree)
    return function(tree[0])(*(_compute(part, function, variable, number) for part in tree[1:]))


def printed_name(name: str, functions: Collection[str] = ()) -> str:
    """A name that could be misread stands between backticks, as in pandas' `eval`."""
    if name.isidentifier() and not (keyword.iskeyword(name) or name in USUAL or name in functions):
        return name
    shown = "".join(c if c.isprintable() else repr(c)[1:-1] for c in name)
    return f"`{shown.replace('`', '``')}`"
