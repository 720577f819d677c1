"""The user's starting formulas: read from text, with their free constants fitted."""

import ast
import difflib
import math
import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from heritable.checks import instance
from heritable.formulas.algebra import Tree, size_of
from heritable.formulas.custom import Custom
from heritable.formulas.data import Data
from heritable.formulas.folding import Folder
from heritable.formulas.polish import Polisher, tree_of
from heritable.formulas.symbols import CORE, FUNCTIONS, OFFSET, SCALE, function_of

_MOST_STARTS = 16  # one for each lineage
_GUESSES, _STEPS, _TOLERANCE = 200, 30, 1e-6
_DECADES = 4  # on either side of 1, over which the last guesses are spread
_SIGNS = {ast.Add: "add", ast.Sub: "sub", ast.Mult: "mul", ast.Div: "div", ast.Pow: "pow"}
_QUOTED = re.compile(r"`((?:[^`]|``)+)`")
_NAMED_CONSTANTS = {"pi": math.pi}


def starting_trees(
    texts: Any, names: Sequence[str], data: Data, max_size: int, seed: int
) -> list[Tree]:
    """Each has the best constants that fits from many guesses reach."""
    instance("initial", texts, list | tuple | None, 'a list such as ["a*x0**2"]')
    texts = texts or []
    if len(texts) > _MOST_STARTS:
        raise ValueError(f"initial takes up to {_MOST_STARTS} formulas, not {len(texts)}")
    trees = []
    rng = np.random.default_rng(seed)
    for text in texts:
        instance("each of initial", text, str, 'the text of a formula, such as "a*x0**2"')
        try:
            with np.errstate(all="ignore"):
                trees.append(_fitted(_Reader(text, names, data.customs), data, max_size, rng))
        except ValueError as error:
            raise ValueError(f"the initial formula {text!r} {error}") from None
    return trees


def _fitted(reader: "_Reader", data: Data, max_size: int, rng: np.random.Generator) -> Tree:
    """With an offset and a scale in front, and its constants merged as the search keeps them."""
    tree = reader.tree(dict.fromkeys(reader.free, 1.0))
    if isinstance(tree, float):
        raise ValueError(f"uses none of the columns, such as {reader.names[0]!r}")
    if size_of(tree) > max_size:
        raise ValueError(f"has {size_of(tree)} nodes, and max_size or the rows allow {max_size}")
    polisher = Polisher(data, max_size + CORE)
    fitter = polisher.fitter
    fitter.count = data.searched
    folder = Folder(polisher.space)
    folded = polisher.genome.copy()
    best = None
    least = math.inf
    for guess in range(_GUESSES if reader.free else 1):
        sizes = 10 ** (_DECADES * (guess + 1) / _GUESSES * rng.uniform(-1, 1, len(reader.free)))
        values = sizes * rng.choice([1, 1, -1], len(sizes))
        polisher.load(reader.tree(dict(zip(reader.free, values.tolist(), strict=True))))
        fitter.is_fixed[[OFFSET, SCALE]] = False
        loss = fitter.fit(polisher.genome, _STEPS, _TOLERANCE, math.inf)
        is_better = loss < least * (1 - _TOLERANCE) and not fitter.is_aliased(polisher.genome)
        if is_better and folder.fold(polisher.genome, folded):
            best = polisher.space.decode(folded[None])[0]
            least = loss
    if best is None:
        raise ValueError("has no value in some rows, never varies, or oscillates between the rows")
    return tree_of(best, data.customs)


class _Reader:
    """Reads a formula as it prints. The text is never run as code."""

    def __init__(self, text: str, names: Sequence[str], customs: Sequence[Custom]) -> None:
        self.names = list(names)
        self.functions: dict[str, str] = {name: name for name in (*FUNCTIONS, *customs)}
        self.columns = {name: place for place, name in enumerate(names)}
        try:
            self.root = ast.parse(_QUOTED.sub(self._unquote, text).strip(), mode="eval").body
        except SyntaxError as error:
            raise ValueError(f"is not written as in Python: {error.msg}") from None
        parts = list(ast.walk(self.root))
        called = {part.func for part in parts if isinstance(part, ast.Call)}
        used = {part.id for part in parts if isinstance(part, ast.Name) and part not in called}
        self.free = sorted(used - self.columns.keys() - _NAMED_CONSTANTS.keys())
        for name in self.free:
            self._refuse_misspelling(name)

    def _unquote(self, match: re.Match[str]) -> str:
        name = match[1].replace("``", "`")
        if name not in self.columns:
            raise ValueError(f"names {name!r}, which is no column")
        stand_in = f"_column_{self.columns[name]}"
        self.columns[stand_in] = self.columns[name]
        return stand_in

    def _refuse_misspelling(self, name: str) -> None:
        """It would silently become a constant."""
        alike = difflib.get_close_matches(name, self.names, 1, 0.75) if len(name) > 2 else []
        if re.fullmatch(r"x\d+", name) and "x0" in self.columns:
            alike = [self.names[-1]]
        if alike:
            raise ValueError(
                f"names {name!r}, which is no column but is like {alike[0]!r}: "
                "correct it, or give the constant another name"
            )

    def tree(self, constants: dict[str, float]) -> Tree:
        return self._tree(self.root, _NAMED_CONSTANTS | constants | self.columns)

    def _tree(self, part: ast.expr, leaves: dict[str, Tree]) -> Tree:
        match part:
            case ast.Name(name):
                return leaves[name]
            case ast.Constant(int(number) | float(number)):
                return float(number)
            case ast.UnaryOp(ast.USub() | ast.UAdd() as sign, x):
                factor = -1.0 if isinstance(sign, ast.USub) else 1.0
                return _applied("mul", factor, self._tree(x, leaves))
            case ast.BinOp(x, sign, y) if type(sign) in _SIGNS:
                return _applied(_SIGNS[type(sign)], self._tree(x, leaves), self._tree(y, leaves))
            case ast.Call(ast.Name(name), arguments, []) if name in self.functions:
                function = self.functions[name]
                if len(arguments) != (arity := function_of(function).nin):
                    raise ValueError(f"must give {name} {arity} arguments")
                return _applied(function, *(self._tree(x, leaves) for x in arguments))
        raise ValueError(
            f"has {ast.unparse(part)}, but takes only numbers, names, + - * / ** and the functions "
            f"{', '.join(list(self.functions)[5:])}"
        )


def _applied(name: str, *arguments: Tree) -> Tree:
    """In a genome, every function has a column below it, and every exponent is a constant."""
    if all(isinstance(x, float) for x in arguments):
        return float(function_of(name)(*arguments))
    if name == "pow" and not isinstance(arguments[1], float):
        return "exp", ("mul", _applied("log", arguments[0]), arguments[1])
    if name == "pow" and arguments[1] == 2:
        return "square", arguments[0]
    return name, *arguments
