"""Newton steps for integer variables that interact, where no change of one gene at a time gains."""

import numpy as np

from heritable.native import FloatRows, Floats
from heritable.rng import Rng
from heritable.strategies.numeric.genes import Genes
from heritable.strategies.numeric.model_based import ModelSearcher

MOST_MODELLED = 50  # genes; a model takes half their square in evaluations
_SINGLES, _PAIRS, _SHORTLIST = range(3)  # the rounds
_REAL_UNIT = 0.02  # the step of a real gene, as a share of its range
_BEAM, _LISTED = 64, 12
_FLATTEST = 1e-9  # curvature, as a share of the sharpest


class IntegerNewton(ModelSearcher):
    """Fits a quadratic to steps of one gene and of two, then tries the points where it is lowest.

    The model's unit is one step of an integer. It is fitted again for as long as it gains.
    """

    units: Floats  # signed, towards each gene's better neighbour
    singles: Floats  # how much worse than the base a step of each unit is
    bends: Floats  # the second derivative along each gene
    shortlist: FloatRows  # other integer values that did well, the best last
    listed: int

    def __init__(self, genes: Genes, champion: int, rng: Rng) -> None:
        n = genes.count
        super().__init__(genes, champion, rng, max(n * (n - 1) // 2, 2 * n, _LISTED))
        self.units, self.singles, self.bends = np.zeros((3, n))
        self.shortlist = np.zeros((_LISTED, n))

    def begin(self) -> None:
        super().begin()
        self._probe_singles()

    def take_listed(self) -> Floats:
        self.listed -= 1
        return self.shortlist[self.listed]

    def review(self) -> None:
        rises = self.rises[: self.planned]
        if self.rounds == _SHORTLIST:
            self.shortlist[: len(rises)] = self.points[np.argsort(-rises)]
            self.listed = len(rises)
            self.running = self.pool.better(self.best, self.base)
            self._probe_singles()
        elif not np.isfinite(rises).all():
            self.running = False
        elif self.rounds == _SINGLES:
            self._probe_pairs(rises)
        else:
            self._probe_lowest(rises)

    def _probe_singles(self) -> None:
        """Each gene a unit either way or, on a bound, one and two units inwards."""
        genes = self.genes
        self.pool.copy(self.best, self.base)
        genes.locate(self.base)
        at = genes.positions()[self.base]
        unit = np.where(genes.grain, genes.grain, _REAL_UNIT * self.scales)
        one = np.where(at + unit < genes.ceiling, unit, -unit)
        other = np.where((genes.floor < at - one) & (at - one < genes.ceiling), -one, 2 * one)
        self.units[:] = one
        self.rounds = _SINGLES
        self.plan_round(at + np.vstack([np.diag(one), np.diag(other)]))

    def _probe_pairs(self, rises: Floats) -> None:
        genes, n = self.genes, self.genes.count
        at = genes.positions()[self.base]
        (one, other) = rises.reshape(2, n)
        is_opposite = (self.points[n : 2 * n].diagonal() - at) * self.units < 0
        self.bends[:] = np.where(is_opposite, one + other, other - 2 * one)
        # Any parabola fits a gene of two values; take one whose lowest point is the better value.
        self.bends[:] = np.where(genes.grain >= 0.5, 2 * abs(one), self.bends)
        turns = is_opposite & (other < one)
        self.units[turns] *= -1
        self.singles[:] = np.where(turns, other, one)
        self.rounds = _PAIRS
        steps = np.diag(self.units)
        (i, j) = np.triu_indices(n, 1)
        self.plan_round(at + steps[i] + steps[j])

    def _probe_lowest(self, rises: Floats) -> None:
        genes, units = self.genes, self.units
        at = genes.positions()[self.base]
        (i, j) = np.triu_indices(genes.count, 1)
        hessian = np.diag(self.bends)
        hessian[i, j] = hessian[j, i] = rises - self.singles[i] - self.singles[j]
        scale = np.abs(hessian).max()
        if not 0 < scale < np.inf:
            self.running = False
            return
        ends = np.array([genes.floor + genes.grain / 2, genes.ceiling - genes.grain / 2])
        low, high = np.sort((ends - at) / units, axis=0)
        slopes = (self.singles - self.bends / 2) / scale
        steps = lowest_points(slopes, hessian / scale, low, high, genes.grain > 0)
        self.rounds = _SHORTLIST
        self.plan_round(at + units * steps[:_LISTED])


def lowest_points(
    slopes: Floats, hessian: FloatRows, low: Floats, high: Floats, integer: np.ndarray
) -> FloatRows:
    """Points of a box where `slopes @ x + x @ hessian @ x / 2` is low, the lowest first.

    A beam search fixes one variable at a time, the reals last. The quadratic is a sum of squares,
    of which each involves one more variable. Curvatures that are negative count as positive.
    """
    curvatures, axes = np.linalg.eigh(hessian)
    inverse = axes / np.maximum(abs(curvatures), _FLATTEST) @ axes.T
    order = np.lexsort([inverse.diagonal(), ~integer])  # of integers, the surest first
    factor = np.linalg.cholesky(inverse[np.ix_(order, order)])
    points = -(inverse @ slopes)[None, order]
    heights = np.zeros(1)
    for k, gene in enumerate(order):
        values = points[:, k, None].clip(low[gene], high[gene])
        if integer[gene]:
            values = np.rint(values) + np.arange(-1, 2)
        misses = (values - points[:, k, None]) / factor[k, k]
        inside = (low[gene] - 0.5 < values) & (values < high[gene] + 0.5)
        parents, misses = np.nonzero(inside)[0], misses[inside]
        heights = heights[parents] + misses**2
        kept = np.argsort(heights)[:_BEAM]
        points = points[parents[kept]] + np.outer(misses[kept], factor[:, k])
        heights = heights[kept]
    return points[:, np.argsort(order)]
