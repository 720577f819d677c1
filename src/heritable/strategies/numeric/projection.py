"""Gradient projection, for optima that lie on constraints.

Only the sum of the violations is known. Its slope at an infeasible point gives a *cut*, a plane
that has the feasible points on one side if the constraints are linear (Kelley, 1960). A cut is
the same whatever the scale of its constraint.
"""

import math

import numpy as np

from heritable.native import FloatRows, Floats
from heritable.pool import VIOLATION
from heritable.rng import Rng
from heritable.strategies.numeric.genes import Genes
from heritable.strategies.numeric.model_based import ModelSearcher
from heritable.strategies.numeric.searcher import rise

MOST_PROJECTED = 50  # reals; the time of a round grows with their cube
_NUDGE = 1e-8
_FIRST_REACH, _MOST_REACH = 0.2, 100
_MARGIN, _LEAST_MARGIN = 0.01, 1e-10  # a cut is moved in by a share of its depth, and a little more
_PARALLEL = 0.9999  # the cosine at which a cut replaces an older one
_LOOSENING = 0.003  # of the reach
_MOST_FAILURES, _MOST_STRIDES = 4, 12
_HOPELESS = 10  # times its pace, that a run may be behind the champion


class GradientProjection(ModelSearcher):
    """Steps down the cost's slope, then finds the nearest feasible point, a cut at a time."""

    downhill: Floats  # a unit vector
    reach: float  # the length of the step
    cuts: FloatRows  # oldest first; each is a unit normal, and the most that a point has along it
    cut_count: int
    strides: int
    failures: int

    def __init__(self, genes: Genes, champion: int, rng: Rng) -> None:
        count = len(genes.reals)
        super().__init__(genes, champion, rng, count + 1)
        self.downhill, self.cuts = np.zeros(count), np.zeros((2 * count + 1, count + 1))

    def begin(self) -> None:
        super().begin()
        self.reach, self.strides, self.failures, self.cut_count = _FIRST_REACH, 0, 0, 0
        self._probe_around(self._base_reals())

    def begin_at(self, position: Floats) -> None:
        super().begin_at(position)
        self.plan_round(position[None])

    def review(self) -> None:
        genes, findings = self.genes, self.findings[: self.planned]
        if not np.isfinite(findings).all():
            self.running = False
        elif self.rounds < 0:  # the start has just been scored
            self.pool.copy(self.best, self.base)
            self.rounds = 0
            self._probe_around(self._base_reals())
        else:
            here = self.points[0, genes.reals]
            nudges = self.points[1:, genes.reals].diagonal() - here
            outward, uphill = (findings[1:] - findings[0]).T / nudges
            self.rounds += 1
            has_time = self.strides and self.rounds < len(self.cuts)
            if not (has_time and self._cut(here, findings[0, VIOLATION], outward)):
                self._end_stride(uphill)
            self._project()

    @property
    def base_is_feasible(self) -> bool:
        return not self.pool.scores[self.base, VIOLATION]

    def _base_reals(self) -> Floats:
        return self.genes.positions()[self.base, self.genes.reals]

    def _probe_around(self, reals: Floats) -> None:
        genes = self.genes
        points = np.tile(genes.positions()[self.base], (len(reals) + 1, 1))
        nudges = np.where(reals + _NUDGE <= genes.ceiling[genes.reals], _NUDGE, -_NUDGE)
        points[:, genes.reals] = reals + np.eye(len(points), len(reals), -1) * nudges
        self.plan_round(points)

    def _cut(self, here: Floats, violation: float, outward: Floats) -> bool:
        """Add a cut that leaves out an infeasible point, if one can."""
        slope = np.linalg.norm(outward)
        normal, depth = outward / slope, violation / slope
        if self.base_is_feasible:  # a constraint that curves would otherwise cut the base off too
            depth = min(depth, normal @ (here - self._base_reals()))
        if not 0 < depth < math.inf:
            return False
        old = self.cuts[: self.cut_count]
        kept = old[old[:, :-1] @ normal < _PARALLEL][1 - len(self.cuts) :]
        self.cuts[: len(kept)], self.cut_count = kept, len(kept) + 1
        self.cuts[len(kept)] = *normal, normal @ here - depth * (1 + _MARGIN) - _LEAST_MARGIN
        return True

    def _end_stride(self, uphill: Floats) -> None:
        """Move to the best point if it is a gain, and set the next step."""
        pool, positions = self.pool, self.genes.positions()
        has_moved = np.abs(positions[self.best] - positions[self.base]).max() > 2 * _NUDGE
        if has_moved or not self.strides:
            self.downhill[:] = -uphill / (np.linalg.norm(uphill) or 1)
        if has_moved:
            self.pace = max(abs(pool.cost(self.base) - pool.cost(self.best)), self.pace / 2)
            self.reach, self.failures = min(2 * self.reach, _MOST_REACH), 0
            pool.copy(self.best, self.base)
        elif self.strides:
            self.reach, self.failures, self.pace = self.reach / 4, self.failures + 1, self.pace / 4
        hopeless = self.strides and rise(pool, self.best, self.champion) > _HOPELESS * self.pace
        # The cuts stay, loosened, so the next probe is just outside and gives an accurate one.
        self.cuts[:, -1] = np.maximum(self.cuts[:, -1], self.cuts[:, :-1] @ self._base_reals())
        self.cuts[:, -1] += _LOOSENING * self.reach
        self.strides, self.rounds = self.strides + 1, 0
        is_done = self.failures == _MOST_FAILURES or self.strides == _MOST_STRIDES
        self.running = not (hopeless or is_done)

    def _project(self) -> None:
        """Probe where the step ends once it is brought within the cuts and the bounds."""
        genes, eye = self.genes, np.eye(len(self.downhill))
        floor, ceiling = genes.floor[genes.reals], genes.ceiling[genes.reals]
        aim = self._base_reals() + self.base_is_feasible * self.reach * self.downhill
        planes = np.vstack([self.cuts[: self.cut_count], np.c_[eye, ceiling], np.c_[-eye, -floor]])
        if not np.isfinite(planes.sum() + aim.sum()):
            self.running = False
            return
        # Curved constraints give cuts that contradict each other; the older ones then give way.
        while (nearest := nearest_within(planes, aim)) is None:
            planes = planes[1:]
        self.cut_count = len(planes) - 2 * len(eye)
        self.cuts[: self.cut_count] = planes[: self.cut_count]
        self._probe_around(np.clip(nearest, floor, ceiling))


def nearest_within(planes: FloatRows, aim: Floats) -> Floats | None:
    """The point nearest to `aim` with `planes[:, :-1] @ point <= planes[:, -1]`, if there is one.

    It is solved through non-negative least squares (Lawson and Hanson, 1974).
    """
    from scipy.optimize import nnls  # slow to import, and only constraints need it

    normals = planes[:, :-1]
    system = np.vstack([-normals.T, normals @ aim - planes[:, -1]])
    wanted = np.eye(len(system))[-1]
    weights, miss = nnls(system, wanted, maxiter=100 * len(planes))
    residual = system @ weights - wanted
    return aim - residual[:-1] / residual[-1] if miss > 1e-7 else None
