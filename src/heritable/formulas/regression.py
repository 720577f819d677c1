"""Finding the formulas that fit a table best for their size."""

import math
import secrets
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np
from numba.core import config

from heritable.checks import whole
from heritable.engine.optimizer import Optimizer
from heritable.engine.stopping import Rules
from heritable.errors import Interrupted
from heritable.formats.limits import MAX_MAGNITUDE
from heritable.formulas.algebra import Tree, nodes
from heritable.formulas.constants import with_errors
from heritable.formulas.data import Data
from heritable.formulas.formula import Formula, predictions
from heritable.formulas.polish import Polisher, tree_of
from heritable.formulas.risk import Risk
from heritable.formulas.search import FormulaSearch
from heritable.formulas.starts import starting_genomes
from heritable.formulas.symbols import CORE, chosen_functions, formula_space
from heritable.native import FloatRows, Floats
from heritable.native.kernels import notices
from heritable.plots.words import aligned, number

USUAL_SIZE, MOST_SIZE, MOST_COLUMNS = 50, 200, 10_000
USUAL_EVALS = 30_000
_SPARE_NODES = 16  # for a child whose constants are still to be merged
_SHORTENING_EVALS = 1500
_UNSEEN_BLOCKS, _LAST_UNSEEN_BLOCKS = 4, 64


class Formulas(tuple[Formula, ...]):
    """From the smallest to the most accurate. Prints as a table."""

    def __repr__(self) -> str:
        rows = [[str(one.size), *spelt_errors(one.rmse, one.r2), str(one)] for one in self]
        return aligned([["size", "rmse", "r2", "formula"], *rows])


def spelt_errors(*figures: float | None) -> list[str]:
    """The last is an R², which gets enough digits to show how far it is from 1."""
    *errors, r2 = figures
    texts = ["undefined" if error is None else number(error, 3) for error in errors]
    if r2 is None or r2 < -1:
        return [*texts, "undefined" if r2 is None else number(r2, 3)]
    digits = 3 + int(-math.log10(min(max(1 - r2, 1e-7), 1)))
    return [*texts, f"{round(r2, digits) + 0.0:.{digits}f}".replace(".0000000000", "")]


@dataclass(frozen=True)
class Regression:
    front: Formulas
    chosen: Formula
    nfev: int
    seed: int


def regress(
    X: FloatRows,
    y: Floats,
    weights: Floats,
    names: Sequence[str],
    *,
    max_time: float | None = None,
    max_evals: int | None = None,
    functions: Collection[Any] | None = None,
    initial: Sequence[str] | None = None,
    max_size: int = USUAL_SIZE,
    threads: int | None = None,
    seed: int | None = None,
) -> Regression:
    """The numbers must be finite. After Ctrl-C, the exception's `result` is a `Regression`."""
    rules = Rules(max_evals, max_time=max_time)
    if rules.are_open_ended:
        rules.max_evals = USUAL_EVALS
    allowed, customs = chosen_functions(functions, names)
    max_size = whole("max_size", max_size, 1, MOST_SIZE)
    whole("the number of columns", X.shape[1], 1, MOST_COLUMNS)
    for name, values in [*zip(map(repr, names), X.T, strict=True), ("to predict", y)]:
        if (largest := abs(values).max()) and not 1 / MAX_MAGNITUDE <= largest <= MAX_MAGNITUDE:
            raise ValueError(f"the column {name} reaches {largest:.1e}: scale it to within 1e±100")
    seed = secrets.randbits(32) if seed is None else seed
    rng = np.random.default_rng(seed)
    data = Data(X, y, weights, rng, customs)
    max_size = min(max_size, 2 * data.rows)  # A larger formula could pass through every row.
    # The offset and the scale may yet be pruned, so the search does not count them.
    space = formula_space(data.columns, max_size + CORE + _SPARE_NODES)
    threads = threads or config.NUMBA_NUM_THREADS
    with notices(True):
        starts = starting_genomes(initial, names, data, space, max_size, seed)
        search = FormulaSearch(space, data, allowed, max_size + CORE, threads, starts)
        risk = Risk(space, data, data.searched, _UNSEEN_BLOCKS, rng)
        optimizer = Optimizer(risk, algorithm=search, seed=seed, threads=1)

        def outcome() -> Regression:
            found = (tree_of(flat, customs) for flat in space.decode(search.front()))
            front, chosen = _judged(list(found), data, tuple(names), max_size, rng)
            return Regression(front, chosen, optimizer.result.nfev, seed)

        try:
            if np.ptp(data.y) and np.ptp(data.X, axis=0).any():
                _run(optimizer, search, risk, rules)
        except Interrupted as stop:
            stop.result = outcome()
            raise
        return outcome()


def _run(optimizer: Optimizer, search: FormulaSearch, risk: Risk, rules: Rules) -> None:
    """Once a formula is exact, a little more is spent on looking for a shorter one."""
    evals, seconds, exact = rules.max_evals, rules.max_time, search.data.exact
    first = optimizer.run(risk, max_evals=evals, max_time=seconds, target=exact)
    evals = min((evals or 2**62) - first.nfev, _SHORTENING_EVALS)
    if first.success and evals:
        search.shorten()
        seconds = seconds and max(seconds - optimizer.seconds, 0)
        optimizer.run(risk, max_evals=evals, max_time=seconds, progress=False)


def _judged(
    found: list[Tree], data: Data, names: tuple[str, ...], max_size: int, rng: np.random.Generator
) -> tuple[Formulas, Formula]:
    """The front of the polished formulas, and its member with the least description length."""
    polisher = Polisher(data, max_size + CORE)
    risk = Risk(polisher.space, data, len(data.blocks), _LAST_UNSEEN_BLOCKS, rng)
    judged = []
    constant = "add", data.mean, ("mul", 0.0, 0.0)
    with np.errstate(all="ignore"):
        forms = map(polisher.polish, dict.fromkeys([constant, *found]))
        for tree in dict.fromkeys(chain.from_iterable(forms)):
            errors = (predictions(tree, data.X.T.__getitem__, data.rows) - data.y) / data.spread
            missed = float(data.shares @ errors**2)
            formula = Formula(tree, names, data.spread * math.sqrt(missed), 1 - missed)
            if formula.size <= max_size and missed < math.inf:
                polisher.load(tree)
                loss = max(risk.score(polisher.genome), missed, 100 * data.exact)
                judged.append((formula.size, loss, formula))
    front = list[Formula]()
    lengths = []
    least = math.inf
    for _, loss, formula in sorted(judged, key=lambda entry: entry[:2]):
        if not front or (loss < least and formula.rmse < front[-1].rmse):
            front.append(with_errors(formula, polisher))
            lengths.append(_description_length(formula, least := loss, data))
    return Formulas(front), front[int(np.argmin(lengths))]


def _description_length(formula: Formula, loss: float, data: Data) -> float:
    """In units of chi-squared. Each constant uses up a row, being as precise as the fit."""
    constants = sum(isinstance(node, float) for node in nodes(formula.tree))
    choices = max(constants, formula.size / 3)
    if (spare := data.rows - choices) <= 0:
        return math.inf
    few_rows = 2 * choices * (choices + 1) / spare  # after Hurvich and Tsai (1989)
    return (data.rows - constants) * math.log(loss) + data.node_cost * formula.size + few_rows
