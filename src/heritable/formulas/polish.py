"""From a genome to a formula worth reading: fitted to all rows, pruned, and rounded."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from heritable.formulas.algebra import Tree, nodes, size_of, tidy
from heritable.formulas.custom import Custom
from heritable.formulas.data import Data
from heritable.formulas.fitting import Fitter
from heritable.formulas.symbols import (
    CONSTANT,
    OFFSET,
    POW,
    SCALE,
    SYMBOLS,
    VARIABLE,
    formula_space,
    symbol_of,
)
from heritable.native import FloatRows, Floats, Ints, WordRows, Words
from heritable.spaces.composite import fields_of
from heritable.spaces.tree import Tree as Space

_MOST_STEPS, _FEWEST_STEPS, _BLOCK_STEPS = 30, 4, 2000  # Many rows get fewer steps.
_ROUNDING = 0.3  # what rounding a constant may add to chi-squared
_SIMPLER = math.log(2)  # what a simpler form for the front may add to log(loss)


def tree_of(flat: Any, customs: Sequence[Custom] = ()) -> Tree:
    """From the flat form of a point of `formula_space`."""
    size, symbols, numbers = fields_of(flat)
    names = dict(enumerate(SYMBOLS)) | {symbol_of(custom): custom for custom in customs}
    stack: list[Tree] = []
    for symbol, number in zip(symbols[:size][::-1].tolist(), numbers[:size][::-1], strict=True):
        if symbol >= CONSTANT:
            stack.append(float(number) if symbol == CONSTANT else symbol - VARIABLE)
        else:
            stack.append((names[symbol], *(stack.pop() for _ in range(1 + (symbol <= POW)))))
    return stack[0]


def genomes_of(trees: Sequence[Tree], space: Space) -> WordRows:
    """Points of a `formula_space`, from trees that begin with an offset and a scale."""
    flats = np.zeros(len(trees), space.dtype)
    for flat, tree in zip(flats, trees, strict=True):
        _spell(tree, flat)
    return flats.view(np.uint64).reshape(len(trees), space.width)


def _spell(tree: Tree, flat: Any) -> None:
    """The inverse of `tree_of`."""
    flat["f0"] = size_of(tree)
    symbols = flat["f1"]
    numbers = flat["f2"]
    for place, node in enumerate(nodes(tree)):
        if isinstance(node, float):
            symbols[place] = CONSTANT
            numbers[place] = node
        else:
            symbols[place] = VARIABLE + node if isinstance(node, int) else symbol_of(node[0])


class Polisher:
    """Holds one formula at a time, as a genome."""

    def __init__(self, data: Data, max_size: int) -> None:
        self.data = data
        self.space = formula_space(data.columns, 2 * max_size)
        self.fitter = Fitter(self.space, data)
        self.flat = np.zeros((), self.space.dtype)
        self.genome: Words = self.flat.reshape(1).view(np.uint64)
        self.symbols = self.flat["f1"]
        self.numbers = self.flat["f2"]

    def polish(self, found: Tree) -> Iterator[Tree]:
        """The forms of a tree that may belong on the front.

        `found` begins with an offset and a scale, as the search leaves it.
        """
        self._write(found)
        loss = self._fit()
        found = tree_of(self.flat, self.data.customs)
        chance = 2 * self.data.node_cost
        tree = tidy(found)
        while (pruned := self._pruned(tree, chance)) is not None:
            tree = pruned
        yield (polished := tidy(self._rounded(tree)))
        self.load(polished)
        if self.fitter.loss(self.genome, False) > loss + self._slack(loss, chance * size_of(found)):
            yield self._rounded(found)  # Tidying is exact in algebra, but not in floating point.
        # The search does not count the offset and the scale, so it keeps no formula without them.
        for _ in OFFSET, SCALE:
            if (tree := self._pruned(tree, self.data.rows * _SIMPLER)) is None:
                break
            yield tidy(self._rounded(tree))

    def refit(self, found: Tree) -> Tree:
        """With every constant fitted afresh, and the offset and the scale still in front."""
        self._write(found)
        self._fit()
        return tree_of(self.flat, self.data.customs)

    def load(self, tree: Tree) -> Ints:
        """Returns the places of the constants to fit: ones and whole exponents are not."""
        self._write(("add", 0.0, ("mul", 1.0, tree)))
        is_fixed = self.fitter.is_fixed
        places = np.arange(len(self.symbols))
        is_fixed[:] = np.where(self.is_exponent, self.numbers % 1 == 0, abs(self.numbers) == 1)
        is_fixed[[OFFSET, SCALE]] = True
        return places[(self.symbols == CONSTANT) & (is_fixed == 0) & (places < self.flat["f0"])]

    def _write(self, tree: Tree) -> None:
        _spell(tree, self.flat)
        self.fitter.is_fixed[:] = False
        self.is_exponent = np.zeros(len(self.symbols), bool)
        for place, node in enumerate(nodes(tree)):
            if isinstance(node, tuple) and node[0] == "pow":
                self.is_exponent[place + size_of(node) - 1] = True

    def _fit(self) -> float:
        steps = min(max(_BLOCK_STEPS // self.fitter.count, _FEWEST_STEPS), _MOST_STEPS)
        return self.fitter.fit(self.genome, steps, 0.01 / self.data.rows, math.inf)

    def _slack(self, loss: float, chi_squared: float) -> float:
        return max(loss * math.expm1(chi_squared / self.data.rows), self.data.exact)

    def curvature(self) -> FloatRows:
        """Half the Hessian of the loss by the free constants, as Gauss-Newton estimates it."""
        fitter = self.fitter
        fitter.loss(self.genome, False)
        fitter.linearise(self.genome, False)
        lower = np.tril(fitter.normal[: fitter.free_count, : fitter.free_count]) / fitter.count
        return np.nan_to_num(lower + np.tril(lower, -1).T, posinf=0, neginf=0)

    def _pruned(self, tree: Tree, chi_squared: float) -> Tree | None:
        """The tree without a constant that can be 0 or 1 at no greater cost, if it has one."""
        free = self.load(tree)
        loss = self._fit()
        curvature = self.curvature()
        slack = self._slack(loss, chi_squared)
        values = self.numbers[free]
        trials = []
        for j, value in enumerate(values):
            direction, stiffness = _valley(curvature, j, np.arange(len(free)) != j)
            plains = [np.rint(2 * value) / 2] if self.is_exponent[free[j]] else [0, np.sign(value)]
            for plain in plains:
                if (damage := stiffness * (plain - value) ** 2) < 2 * slack:
                    along_valley = values + direction * (plain - value)
                    trials.append(((plain != 0, damage), free[j], plain, along_valley))
        for _, place, plain, along_valley in sorted(trials, key=lambda trial: trial[0]):
            for start in along_valley, values:  # the valley may bend
                self.load(tree)
                self.numbers[free] = start
                self.numbers[place] = plain
                self.fitter.is_fixed[place] = True
                if (rise := self._fit() - loss) <= slack:
                    pruned = tidy(tree_of(self.flat, self.data.customs))
                    saved = size_of(tree) - size_of(pruned), len(free) - len(self.load(pruned))
                    if saved > (0, 0) and (saved[0] or rise <= self._slack(loss, _ROUNDING)):
                        return pruned
                    break
        return None

    def _rounded(self, tree: Tree) -> Tree:
        """Each constant keeps the digits that matter, and those after it make up for the rest."""
        free = self.load(tree)
        loss = self._fit()
        curvature = self.curvature()
        slack = self._slack(loss, _ROUNDING)
        is_waiting = np.ones(len(free), bool)
        # Round numbers go first, or an exponent of 4 would have to make up for a rounded 1/3.
        for j in np.argsort([not _is_round(value) for value in self.numbers[free]], kind="stable"):
            place = free[j]
            values = self.numbers[free]
            is_waiting[j] = False
            direction, stiffness = _valley(curvature, j, is_waiting)
            for rounded in dict.fromkeys(float(f"{values[j]:.{n}g}") for n in range(1, 18)):
                if stiffness * (rounded - values[j]) ** 2 <= slack:
                    self.numbers[free] = values + direction * (rounded - values[j])
                    self.numbers[place] = rounded
                    if (trial := self.fitter.loss(self.genome, False)) <= loss + slack:
                        loss = trial
                        break
                    self.numbers[free] = values
        _, _, (_, _, tree) = tree_of(self.flat, self.data.customs)
        return tree  # without the offset and the scale from `load`


def _is_round(number: float) -> bool:
    """Whether it is nearer to a number of four digits than chance would bring it."""
    return math.isclose(number, float(f"{number:.4g}"), rel_tol=1e-7)


def _valley(curvature: FloatRows, j: int, follow: Any) -> tuple[Floats, float]:
    """How the constants that `follow` should move as constant j does, and the curvature then."""
    norms = np.sqrt(curvature.diagonal()[follow]).clip(1e-150)
    direction = np.zeros(len(follow))
    scaled = curvature[follow][:, follow] / norms / norms[:, None] + 1e-14 * np.eye(len(norms))
    direction[follow] = -np.linalg.solve(scaled, curvature[j, follow] / norms) / norms
    return direction, max(curvature[j, j] * (1 - 1e-12) + curvature[j] @ direction, 0.0)
