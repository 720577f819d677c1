"""How the errors of a table behave: their spread as a power of the prediction, and outliers.

The model is fitted by iteratively reweighted least squares, and models are compared by their
description length (Bartlett, Desmond and Ferreira, 2023).
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from heritable.formulas.algebra import Tree, nodes, size_of, tidy
from heritable.formulas.data import Data
from heritable.formulas.formula import predictions
from heritable.formulas.interpreter import BLOCK
from heritable.formulas.poles import POLE_FACTOR, may_have_pole
from heritable.formulas.polish import Polisher
from heritable.formulas.spikes import remote_rows, spike_heights
from heritable.native import FloatRows, Floats, Ints

LOSSES = {"auto": (0.0, 0.5, 1.0), "squared": (0.0,), "relative": (1.0,)}  # the powers to try
_KINDS = {0.0: "even", 0.5: "between even and proportional", 1.0: "proportional"}
_UNEVEN = 8.0  # by which uneven errors must lower chi-squared
_LIMIT = 5.0  # standard deviations, beyond which a row among many is an outlier
_MOST_OUTLIERS = 0.1  # of the rows
_NEIGHBOURS = 3
_REWEIGHTINGS = 3
# Times the squared size, this is added to log(loss). It spares a short law, while the 40th node of
# an approximation must remove about 1% of the loss, however many the rows.
_BULK = 1.2e-4
_EASING, _MOST_EASING = 3.0, 0.35  # times the share of the variance that is missed, and at most
_ALIKE = 0.25  # Weights whose powers differ by less serve the same search.
_NAMED_ROWS = 10
_ROUNDING = 1e-9  # the relative error of an exact formula


@dataclass(frozen=True)
class Noise:
    """What was found of the errors, beyond what any weights said of them.

    power: their spread grows as this power of the prediction: 0 (even), 0.5 or 1 (proportional).
    outliers: the positions of the rows that were left out of the fit, counted from 0.
    floor: the size of the prediction below which the errors stop shrinking.
    """

    power: float
    outliers: tuple[int, ...]
    floor: float = field(repr=False)

    @property
    def kind(self) -> str:
        return _KINDS[self.power]

    def __str__(self) -> str:
        if not self.outliers:
            return f"errors are {self.kind}, with no outliers"
        return f"errors are {self.kind}; rows left out as outliers: {listed(self.outliers)}"

    def far_rows(self, predicted: Floats, y: Floats, weights: Floats, unseen: Ints) -> Ints:
        """Those of the `unseen` rows that are as far out as an outlier among the others is."""
        is_fitted = weights > 0
        is_fitted[[*unseen, *self.outliers]] = False
        with np.errstate(all="ignore"):
            errors = np.maximum(abs(y - predicted), _ROUNDING * abs(y[is_fitted]).mean())
            sizes = errors * np.sqrt(weights) / _shape(predicted, self.power, self.floor)
            limit = _deviations(is_fitted.sum()) * np.sqrt(np.mean(sizes[is_fitted] ** 2))
        return unseen[sizes[unseen] > limit]


def listed(rows: Sequence[int]) -> str:
    left = len(rows) - _NAMED_ROWS
    return ", ".join(map(str, rows[:_NAMED_ROWS])) + (f" and {left:,} more" if left > 0 else "")


@dataclass(frozen=True)
class Weighting:
    """Factors for the weights of the rows of a `Data`. An outlier's is zero."""

    power: float  # of the errors
    weighted_power: float  # that the factors make up for
    floor: float
    factors: Floats
    residuals: Floats

    def eased(self, missed: float) -> "Weighting":
        """With weights that are more even, the more of the variance the formula misses.

        A rough formula errs in its own right, and full weights would let it neglect the large
        values. The easing is the standard deviation that is left in log(size of the errors).
        """
        unevenness = float(np.log(self.factors).std()) / 2
        easing = min(_EASING * missed, _MOST_EASING)
        share = 1 - easing / unevenness if unevenness > easing else 0.0
        return replace(self, weighted_power=share * self.power, factors=self.factors**share)

    def serves(self, newer: "Weighting") -> bool:
        """Whether a search under these weights is nearly as good as one under the newer."""
        squares = self.factors * newer.residuals**2
        is_unspoilt = squares[newer.factors == 0].sum() <= squares.sum() / 4
        is_whole = (self.factors[newer.factors > 0] > 0).all()
        is_alike = abs(self.weighted_power - newer.weighted_power) < _ALIKE
        return bool(is_alike and is_unspoilt and is_whole)

    def noise(self, data: Data, X: FloatRows, y: Floats, weights: Floats) -> Noise:
        """In terms of the rows as they were given."""
        left_out = np.flatnonzero(self.factors == 0)
        known = {(*data.X[row], data.y[row]) for row in left_out}
        rows = np.flatnonzero(np.isin(y, data.y[left_out]) & (weights > 0))
        outliers = tuple(int(row) for row in rows if (*X[row], y[row]) in known)
        return Noise(self.power, outliers, self.floor)


def first_weightings(data: Data, loss: str) -> list[Weighting]:
    """Before there is a formula, the target itself stands in for the prediction."""
    nothing = np.zeros(data.rows)
    floor = _floors(data.y)[0]
    even = Weighting(0.0, 0.0, floor, np.ones(data.rows), nothing)
    relative = Weighting(1.0, 1.0, floor, _shape(data.y, 1.0, floor) ** -2, nothing)
    if loss != "auto":
        return [relative if loss == "relative" else even]
    sizes = abs(data.y)
    second = relative if sizes.max() > 3 * np.median(sizes) else even
    if remote := _suspects(data):  # A search that must reach them may never meet the law.
        second = replace(second, factors=second.factors.copy())
        second.factors[remote] = 0
    return [even] if second is even else [even, second]


def _suspects(data: Data) -> list[int]:
    """The remote rows, unless they are too many to be slips."""
    remote = remote_rows(data.X)
    return remote if len(remote) <= _MOST_OUTLIERS * data.rows else []


def description_length(tree: Tree, loss: float, rows: int, node_cost: float) -> float:
    """In units of chi-squared. Each constant uses up a row, being as precise as the fit."""
    constants = _constants(tree)
    size = size_of(tree)
    choices = max(constants, size / 3)
    if (spare := rows - choices) <= 0:
        return math.inf
    few_rows = 2 * choices * (choices + 1) / spare  # after Hurvich and Tsai (1989)
    # A handful of rows could never pay the whole cost, even for a line.
    node_cost = min(node_cost, 0.6 * rows)
    formula = node_cost * size + _BULK * rows * size**2
    return (rows - constants) * math.log(loss) + formula + few_rows


@dataclass(frozen=True)
class _Model:
    """An error's standard deviation is `scale * hypot(prediction, floor)**power`, roughly."""

    tree: Tree
    power: float
    floor: float
    limit: float  # on the size of a residual, once it is divided by its shape
    missed: float  # the share of the weighted variance
    length: float  # of the description of the data

    def weighting(self, data: Data) -> Weighting:
        predicted = predictions(self.tree, data.X.T.__getitem__, data.rows)
        predicted = np.where(np.isfinite(predicted), predicted, data.y)
        factors = _shape(predicted, self.power, self.floor) ** -2
        return Weighting(self.power, self.power, self.floor, factors, data.y - predicted)


class NoiseFinder:
    """Finds the formula and the model of errors that together describe the search's rows best."""

    def __init__(self, data: Data, loss: str, max_size: int, rng: np.random.Generator) -> None:
        self.data = data
        self.is_robust = loss == "auto"
        rows = slice(data.searched * BLOCK)
        self.sample = Data(data.X[rows], data.y[rows], data.given[rows], rng, data.customs)
        self.polisher = Polisher(self.sample, max_size)
        floors = _floors(self.sample.y)[: None if self.is_robust else 1]
        self.shapes = [(power, floor) for power in LOSSES[loss] for floor in floors]
        self.shapes = [shape for shape in self.shapes if shape[0] or shape[1] == floors[0]]
        self.models: dict[Tree, _Model] = {}
        self.remote = _suspects(self.sample) if self.is_robust else []

    def weighting(self, found: Iterable[Tree]) -> Weighting | None:
        """The trees begin with an offset and a scale. Those of earlier calls count too."""
        with np.errstate(all="ignore"):
            for tree in found:
                if tree not in self.models:
                    models = map(self._reweighted, self._versions(tree))
                    self.models[tree] = min(models, key=lambda model: model.length)
            best = min(self.models.values(), key=lambda model: model.length, default=None)
            if best is None or best.length == math.inf:
                return None
            weighting = best.weighting(self.data)
            if self.is_robust:
                outliers = self._outliers(best, weighting)
                weighting = weighting.eased(best.missed)
                weighting.factors[outliers] = 0
        return weighting

    def _outliers(self, model: _Model, weighting: Weighting) -> Ints:
        """Where the formula hides one under a spike, the spike is added to the row's residual."""
        data = self.data
        searched = self.sample.rows
        # The limit was set on the sample, whose weights sum to 1 by themselves.
        scales = np.sqrt(data.given / data.given[:searched].sum() * weighting.factors)
        scores = weighting.residuals * scales
        outliers = _isolated(scores / model.limit, data, model.tree)
        heights = spike_heights(model.tree, data.X[:searched], scales[:searched])
        deviation = np.sqrt(np.mean(scores[abs(scores) <= model.limit] ** 2))
        hidden = np.flatnonzero(abs(heights) * scales[:searched] > _LIMIT * deviation)
        if len(outliers) + len(hidden) > _MOST_OUTLIERS * data.rows:
            return outliers
        weighting.residuals[hidden] += heights[hidden]
        return np.union1d(outliers, hidden)

    def best_trees(self, count: int) -> list[Tree]:
        """Of those that have been studied, each with its constants fitted under its own model."""
        models = sorted(self.models.values(), key=lambda model: model.length)
        return [model.tree for model in models[:count] if model.length < math.inf]

    def _versions(self, tree: Tree) -> list[Tree]:
        """A fit bends to reach a remote row, so only a fit without it can show it to be wrong."""
        if not self.remote:
            return [tree]
        factors = np.ones(self.sample.rows)
        factors[self.remote] = 0
        self.sample.weigh(factors)
        return [tree, self.polisher.refit(tree)]

    def _reweighted(self, tree: Tree) -> _Model:
        model, factors = self._model(tree)
        for _ in range(_REWEIGHTINGS):
            if model.length == math.inf or (factors == 1).all():
                break
            self.sample.weigh(factors)
            trial, factors = self._model(self.polisher.refit(model.tree))
            if not trial.length < model.length - 1:
                break
            model = trial
        if may_have_pole(model.tree, *self.data.ranges):  # It may serve only an outlier.
            return replace(model, length=model.length + self.sample.rows * math.log(POLE_FACTOR))
        return model

    def _model(self, tree: Tree) -> tuple[_Model, Floats]:
        """The best for the tree's present constants, and the factors that it gives the rows."""
        sample = self.sample
        y = sample.y
        predicted = predictions(tree, sample.X.T.__getitem__, sample.rows)
        plain = tidy(tree)
        spare = max(sample.rows - _constants(plain), 1)
        best = _Model(tree, 0.0, 1.0, math.inf, 1.0, math.inf), np.ones(sample.rows)
        if not np.isfinite(predicted).all():
            return best
        for power, floor in self.shapes:
            shape = _shape(predicted, power, floor)
            factors = shape**-2
            weights = sample.given * factors
            sizes = abs(y - predicted) * np.sqrt(weights)
            rounding = 1e-13 * np.median(abs(y) * np.sqrt(weights))
            limit = _limit(np.maximum(sizes, rounding), spare) if self.is_robust else math.inf
            if not np.ptp(y[sizes <= limit]):  # The rare values are all that there is to explain.
                limit = math.inf
            is_kept = sizes <= limit
            kept = int(is_kept.sum())
            weights = weights * is_kept
            variance = weights @ (y - weights @ y / weights.sum()) ** 2
            missed = max(np.sum(sizes[is_kept] ** 2) / variance, 1e-16)
            if not (0 < variance < math.inf and missed < math.inf):
                continue
            length = description_length(plain, missed, kept, sample.node_cost)
            length += kept * math.log(variance / kept) + 2 * np.log(shape).sum()
            # An outlier's place is stated, and its size, whose logarithm might have been anything.
            length += 2 * np.log(sample.rows * sizes[~is_kept]).sum()
            length += _UNEVEN * bool(power)
            if length < best[0].length:
                best = _Model(tree, power, floor, limit, missed, length), factors * is_kept
        return best


def _constants(tree: Tree) -> int:
    return sum(isinstance(node, float) for node in nodes(tree))


def _floors(y: Floats) -> list[float]:
    """Sizes of the prediction below which the errors may stop shrinking."""
    sizes = abs(y[y != 0]) if y.any() else np.ones(1)
    return [max(sizes.min() / 2, 1e-50 * sizes.max()), float(np.quantile(sizes, 0.3))]


def _shape(predicted: Floats, power: float, floor: float) -> Floats:
    return np.minimum(np.hypot(predicted / floor, 1), 1e50) ** power


def _deviations(freedom: Any) -> Any:
    """How many make an outlier. With few rows the limit widens, much as Student's t does."""
    return _LIMIT * (1 + 8 / freedom)


def _limit(sizes: Floats, spare: int) -> float:
    """The first size that is far beyond the root mean square of all the smaller ones."""
    rows = len(sizes)
    sizes = np.sort(sizes)
    counts = np.arange(rows - int(_MOST_OUTLIERS * rows), rows)
    freedom = np.maximum(counts - (rows - spare), 1)
    deviations = np.sqrt(np.cumsum(sizes**2)[counts - 1] / freedom)
    limits = _deviations(freedom) * deviations
    limits = limits[sizes[counts] > limits]
    return float(limits[0]) if len(limits) else math.inf


def _isolated(scores: Floats, data: Data, tree: Tree) -> Ints:
    """The rows with a score beyond 1. If their neighbours err likewise, the formula is at fault."""
    suspects = np.flatnonzero(abs(scores) > 1)
    used = sorted({node for node in nodes(tree) if isinstance(node, int)})
    X = data.X[:, used]
    X = X / np.where(X.std(axis=0) > 0, X.std(axis=0), 1)
    sample = X[: data.searched * BLOCK]
    is_isolated = np.ones(len(suspects), bool)
    for place, row in enumerate(suspects):
        distances = ((sample - X[row]) ** 2).sum(axis=1)
        distances[row : row + 1] = math.inf
        nearest = np.argpartition(distances, _NEIGHBOURS)[:_NEIGHBOURS]
        is_isolated[place] = np.median(scores[nearest] / scores[row]) < 0.1
    return suspects[is_isolated]
