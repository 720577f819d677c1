"""Finding the formulas that fit a table best for their size."""

import math
import secrets
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np
from numba.core import config

from heritable.checks import one_of, whole
from heritable.engine.optimizer import Optimizer
from heritable.engine.stopping import Rules
from heritable.errors import Interrupted
from heritable.formats.limits import MAX_MAGNITUDE
from heritable.formulas.algebra import Tree, size_of, tidy
from heritable.formulas.constants import with_errors
from heritable.formulas.data import Data
from heritable.formulas.formula import Formula, predictions
from heritable.formulas.noise import (
    LOSSES,
    Noise,
    NoiseFinder,
    description_length,
    first_weightings,
)
from heritable.formulas.poles import POLE_FACTOR, may_have_pole
from heritable.formulas.polish import Polisher, genomes_of
from heritable.formulas.risk import Risk, Risks
from heritable.formulas.search import LINEAGES, FormulaSearch
from heritable.formulas.stages import Stages
from heritable.formulas.starts import starting_trees
from heritable.formulas.symbols import CORE, chosen_functions, formula_space
from heritable.native import FloatRows, Floats
from heritable.native.kernels import notices
from heritable.plots.words import aligned, number

USUAL_SIZE, MOST_SIZE, MOST_COLUMNS = 50, 200, 10_000
USUAL_EVALS = 30_000
_SPARE_NODES = 16  # for a child whose constants are still to be merged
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
    noise: Noise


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
    loss: str = "auto",
    threads: int | None = None,
    seed: int | None = None,
) -> Regression:
    """The numbers must be finite. After Ctrl-C, the exception's `result` is a `Regression`."""
    rules = Rules(max_evals, max_time=max_time)
    if rules.are_open_ended:
        rules.max_evals = USUAL_EVALS
    allowed, customs = chosen_functions(functions, names)
    max_size = whole("max_size", max_size, 1, MOST_SIZE)
    loss = one_of("loss", loss, LOSSES)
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
    lanes = min(threads or config.NUMBA_NUM_THREADS, LINEAGES)

    def begin(inherited: list[Tree]) -> tuple[FormulaSearch, Risks, Optimizer]:
        genomes = genomes_of([*starts, *inherited], space)
        risks = Risks(Risk(space, data, data.searched, _UNSEEN_BLOCKS, rng), lanes, LINEAGES)
        search = FormulaSearch(space, data, allowed, max_size + CORE, risks, genomes)
        own_seed = seed + len(stages.attempts)
        return search, risks, Optimizer(risks, algorithm=search, seed=own_seed, threads=1)

    def outcome() -> Regression:
        weighting = stages.weighting()
        data.weigh(weighting.factors)
        front, chosen = _judged(stages.found(), data, tuple(names), max_size, rng)
        return Regression(front, chosen, stages.nfev, seed, weighting.noise(data, X, y, weights))

    with notices(True):
        starts = starting_trees(initial, names, data, max_size, seed)
        finder = NoiseFinder(data, loss, max_size + CORE, rng)
        stages = Stages(begin, finder, first_weightings(data, loss))
        try:
            if np.ptp(data.y) and np.ptp(data.X, axis=0).any():
                stages.run(rules)
        except Interrupted as stop:
            stop.result = outcome()
            raise
        return outcome()


def _judged(
    found: list[Tree], data: Data, names: tuple[str, ...], max_size: int, rng: np.random.Generator
) -> tuple[Formulas, Formula]:
    """The front of the polished formulas, and its member with the least description length."""
    polisher = Polisher(data, max_size + CORE)
    risk = Risk(polisher.space, data, len(data.blocks), _LAST_UNSEEN_BLOCKS, rng)
    judged = []
    # A spread that is small beside the range marks a target over decades, whose law reaches far.
    reach = max(np.ptp(data.y), data.spread) ** 2 / data.spread
    constant = "add", data.mean, ("mul", 0.0, 0.0)
    with np.errstate(all="ignore"):
        forms = map(polisher.polish, [constant, *_contenders(found, polisher, risk)])
        for tree in dict.fromkeys(chain.from_iterable(forms)):
            errors = (predictions(tree, data.X.T.__getitem__, data.rows) - data.y) / data.spread
            missed = float(data.shares @ errors**2)
            if size_of(tree) <= max_size and missed < math.inf:
                polisher.load(tree)
                loss = max(risk.score(polisher.genome), missed, 100 * data.exact)
                if loss > 100 * data.exact and may_have_pole(tree, *data.ranges, data.mean, reach):
                    loss *= POLE_FACTOR
                judged.append((size_of(tree), loss, missed, tree))
    front = list[Formula]()
    lengths = []
    least_loss = least_missed = math.inf
    rows = int(np.count_nonzero(data.shares))
    for _, loss, missed, tree in sorted(judged, key=lambda entry: entry[:2]):
        if not front or (loss < least_loss and missed < least_missed):
            least_loss, least_missed = loss, missed
            front.append(with_errors(_formula(tree, data, names), polisher))
            lengths.append(description_length(tree, loss, rows, data.node_cost))
    return Formulas(front), front[int(np.argmin(lengths))]


def _contenders(found: list[Tree], polisher: Polisher, risk: Risk) -> list[Tree]:
    """Those worth polishing: refitted, they beat each smaller one that is sure to have no pole."""
    scored = []
    for tree in dict.fromkeys(found):
        refitted = polisher.refit(tree)
        scored.append((size_of(tidy(refitted)), risk.score(polisher.genome), refitted))
    contenders = []
    least = math.inf
    for _, loss, tree in sorted(scored, key=lambda entry: entry[:2]):
        if loss < least or loss <= 100 * polisher.data.exact:  # An exact one may prune further.
            contenders.append(tree)
            if not may_have_pole(tree, *polisher.data.ranges):
                least = loss
    return contenders


def _formula(tree: Tree, data: Data, names: tuple[str, ...]) -> Formula:
    """Its errors are those on all the rows, under the weights that were given."""
    mean = np.clip(data.given @ data.y, data.y.min(), data.y.max())
    spread = math.sqrt(data.given @ (data.y - mean) ** 2) or abs(float(mean)) or 1.0
    with np.errstate(all="ignore"):
        errors = (predictions(tree, data.X.T.__getitem__, data.rows) - data.y) / spread
        missed = float(data.given @ errors**2)
    return Formula(tree, names, spread * math.sqrt(missed), 1 - missed)
