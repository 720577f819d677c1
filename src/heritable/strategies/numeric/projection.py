"""Quasi-Newton steps along constraints, for optima that lie on them."""

import math

import numpy as np

from heritable.native import FloatRows, Floats
from heritable.pool import VIOLATION
from heritable.rng import Rng
from heritable.strategies.numeric.cuts import (
    SECANT_SIZE,
    Cuts,
    begin_secant,
    nearest_within,
    secant,
)
from heritable.strategies.numeric.differences import COARSEST, NUDGE, coarser
from heritable.strategies.numeric.genes import Genes
from heritable.strategies.numeric.model_based import ModelSearcher
from heritable.strategies.numeric.searcher import rise

MOST_PROJECTED = 100  # reals; the time of a round grows with their cube
_FIRST_STEP, _LONGEST_STEP = 0.2, 100
_FLATTEST = 1e-8  # curvature, as a share of the sharpest
_MOST_FAILURES, _MOST_SECANTS = 4, 6
_AIMED_CUTS = 4  # in one stride; after them it seeks only the nearest feasible point
_SMALL_GAIN = 1e-7  # as a fraction of the cost; it counts as a failure
_HOPELESS = 10  # times its pace, that a run may be behind the champion
_MOST_REACH = 4  # a constraint that curves away makes the model's steps too short


class GradientProjection(ModelSearcher):
    """Each *stride* goes to the least of a quadratic model of the cost, within the cuts.

    A trial that is infeasible is brought back along a line, one evaluation at a time. If that
    fails, the slope there gives a new cut. The slopes for the next stride are measured just
    outside the feasible region, where one set of differences gives both the cost's and a tangent.
    Points hold the reals alone, in the units of `scales`.
    """

    cuts: Cuts
    centre: Floats  # where the gradient was measured
    gradient: Floats
    hessian: FloatRows
    gradients: int  # measured in this run
    needs_gradient: bool
    nudge: float  # the step of the differences
    signs: Floats  # their directions, turned where the fitness has no value
    has_turned: bool
    has_level: bool  # whether a difference of the last gradient was 0
    reach: float  # the share of the model's step that is taken
    trial: Floats
    way_back: Floats
    secant_state: Floats
    secant_step: float
    secants: int
    outside: Floats  # this stride's last point that was clearly infeasible, or NaN
    failures: int

    def __init__(self, genes: Genes, champion: int, rng: Rng) -> None:
        n = len(genes.fine)
        super().__init__(genes, champion, rng, n + 1)
        self.centre, self.gradient, self.signs = np.ones((3, n))
        self.trial, self.way_back, self.outside = np.zeros((3, n))
        self.cuts = Cuts(n)
        self.hessian = np.eye(n)
        self.secant_state = np.zeros(SECANT_SIZE)

    def begin(self) -> None:
        super().begin()
        self.cuts.count = 0
        self.cuts.has_equality = False
        self.gradients = 0
        self.failures = 0
        self.reach = 1.0
        self.nudge = max(NUDGE, self._scaled(self.genes.grain).max())
        self.needs_gradient = True
        self.outside[:] = math.nan
        self._probe_around(self._point(self.base))

    def begin_at(self, position: Floats) -> None:
        super().begin_at(position)
        self.plan_round(position[None])

    @property
    def base_is_feasible(self) -> bool:
        return not self.pool.scores[self.base, VIOLATION]

    def _scaled(self, positions: np.ndarray) -> np.ndarray:
        return (positions / self.scales)[..., self.genes.fine]

    def _point(self, row: int) -> Floats:
        return self._scaled(self.genes.positions()[row])

    def _box(self) -> FloatRows:
        return self._scaled(np.array([self.genes.floor, self.genes.ceiling]))

    def _plan(self, points: FloatRows) -> None:
        positions = np.tile(self.genes.positions()[self.base], (len(points), 1))
        reals = self.genes.fine
        positions[:, reals] = points.clip(*self._box()) * self.scales[reals]
        self.plan_round(positions)

    def _probe_around(self, point: Floats, has_turned: bool = False) -> None:
        (floor, ceiling) = self._box()
        nudges = self.signs * self.nudge
        nudges = np.where((floor <= point + nudges) & (point + nudges <= ceiling), nudges, -nudges)
        self._plan(point + np.eye(len(point) + 1, len(point), -1) * nudges)
        self.has_turned = has_turned

    def review(self) -> None:
        points = self._scaled(self.points[: self.planned])
        findings = self.findings[: self.planned]
        here, violation = points[0], findings[0, VIOLATION]
        if self.rounds < 0:  # the start has just been scored
            self.pool.copy(self.best, self.base)
            self.rounds = 0
            self.running = violation < math.inf
            self._probe_around(here)
        elif self.planned > 1:
            slopes = (findings[1:] - findings[0]).T / (points[1:].diagonal() - here)
            self._review_slopes(here, violation, *slopes)
        elif violation:
            self._restore(here, violation)
        else:
            self._end_stride()

    def _review_slopes(
        self, here: Floats, violation: float, outward: Floats, uphill: Floats
    ) -> None:
        unknown = ~np.isfinite(uphill)
        base = self._point(self.base)
        if not (outward if violation else uphill).any() and self._coarsen():
            return self._probe_around(here)
        if violation:
            feasible = base if self.base_is_feasible else None
            self.trial[:] = here
            self.rounds = self.rounds + 1
            has_time = self.rounds <= 3 + len(here) // 2
            if not (
                has_time and self.cuts.add(here, violation, outward, feasible, self.needs_gradient)
            ):
                return self._fail()
        elif unknown.any() and not self.has_turned:
            self.signs[unknown] *= -1
            return self._probe_around(here, has_turned=True)
        if self.needs_gradient and self.base_is_feasible:
            if violation and unknown.any():  # the fitness has no value outside the constraints
                return self._probe_around(base)
            self._learn(here, np.where(unknown, 0, uphill))
        return self._aim()

    def _coarsen(self) -> bool:
        """Scores or inputs may be rounded, so that a difference sees nothing."""
        if can := self.nudge < COARSEST:
            self.nudge = coarser(self.nudge, (self.scales * self.genes.span)[self.genes.fine[0]])
        return can

    def _learn(self, here: Floats, gradient: Floats) -> None:
        """The BFGS update, damped so that the model stays convex (Powell, 1978)."""
        hessian = self.hessian
        move = here - self.centre
        change = gradient - self.gradient
        if not self.gradients:
            hessian[:] = np.eye(len(here)) * (np.linalg.norm(gradient) or 1) / _FIRST_STEP
        elif move.any():
            seen = move @ change
            if self.gradients == 1 and seen > 0:
                hessian *= max(float(seen / (move @ hessian @ move)), 0.01)
            expected = hessian @ move
            assumed = move @ expected
            if seen < 0.2 * assumed:
                change = expected + 0.8 * assumed / (assumed - seen) * (change - expected)
            hessian += np.outer(change, change / (move @ change))
            hessian -= np.outer(expected, expected / assumed)
        self.centre[:] = here
        self.gradient[:] = gradient
        self.has_level = not gradient.all()
        self.gradients = self.gradients + 1
        self.needs_gradient = False
        self.outside[:] = math.nan

    def _aim(self) -> None:
        """Try the least of the model within the cuts and the bounds.

        Where the model's curvature is the same in all directions, that is the nearest point to the
        model's own least. `root` maps such coordinates to ours.
        """
        cuts = self.cuts
        base = self._point(self.base)
        (floor, ceiling) = self._box()
        root = eye = np.eye(len(base))
        is_refuted = cuts.count and cuts.gaps(base)[-1] < -10 * NUDGE
        if not self.base_is_feasible:
            aim = 0 * base
        elif is_refuted or self.rounds > (1 if cuts.has_equality else _AIMED_CUTS):
            aim = self.trial - base
        else:
            sharpest = self.hessian.diagonal().max()
            curvatures, axes = np.linalg.eigh(np.nan_to_num(self.hessian / sharpest))
            root = axes / np.sqrt(curvatures.clip(_FLATTEST))
            gradient = self.gradient + self.hessian @ (base - self.centre)
            aim = -self.reach * gradient @ root / sharpest
        planes = np.vstack([cuts.planes(), np.c_[eye, ceiling], np.c_[-eye, -floor]])
        length = max(float(np.linalg.norm(aim)), 1.0)
        room = planes[:, -1] - planes[:, :-1] @ base
        planes = np.c_[planes[:, :-1] @ root, np.minimum(room, _LONGEST_STEP) / length]
        planes /= np.linalg.norm(planes[:, :-1], axis=1)[:, None]
        if np.isfinite(planes.sum() + aim.sum()):
            # Curved constraints give cuts that contradict each other, and the oldest give way.
            for dropped in range(cuts.count + 1):
                if (nearest := nearest_within(planes[dropped:], aim / length)) is not None:
                    cuts.keep(slice(dropped, None))
                    self.secants = 0
                    return self._plan(base + length * (root @ nearest)[None])
        self.running = False
        return None

    def _restore(self, here: Floats, violation: float) -> None:
        """Follow up an infeasible trial."""
        if violation == math.inf:
            return self._fail()
        if self.secants:
            state = self.secant_state
            step = secant(state, self.secant_step, violation)
            is_nearer = state[2] == self.secant_step
            if is_nearer and abs(step - self.secant_step) > 100 * self.nudge:
                self.outside[:] = here
        else:
            floor, ceiling = self._box()
            way = self.cuts.way_back(here, (floor + NUDGE < here) & (here < ceiling - NUDGE))
            self.trial[:] = self.outside[:] = here
            self.way_back[:], slope = way or (0, math.nan)
            step = begin_secant(self.secant_state, violation, slope)
        is_near = abs(step) < np.linalg.norm(self.trial - self._point(self.base))
        if self.secants == _MOST_SECANTS or not is_near:
            return self._probe_around(self.outside)
        self.secant_step = step
        self.secants = self.secants + 1
        return self._plan(self.trial + step * self.way_back[None])

    def _end_stride(self) -> None:
        """A trial is feasible. Move to the best point, if that is a gain."""
        pool = self.pool
        best = self._point(self.best)
        if not abs(best - self._point(self.base)).max() > 2 * self.nudge:
            return self._fail()
        gain = abs(pool.cost(self.base) - pool.cost(self.best))
        is_small = self.base_is_feasible and gain < _SMALL_GAIN * abs(pool.cost(self.best))
        self.failures = self.failures + 1 if is_small else 0
        self.pace = max(gain, self.pace / 2)
        self.reach = min(2 * self.reach, _MOST_REACH)
        pool.copy(self.best, self.base)
        self.cuts.centre_on(best)
        self.rounds = 0
        self.needs_gradient = True
        is_done = self.failures == _MOST_FAILURES or self.gradients > 12 + 2 * len(best)
        self.running = not (is_done or rise(pool, self.best, self.champion) > _HOPELESS * self.pace)
        return self._probe_around(best if np.isnan(self.outside).any() else self.outside)

    def _fail(self) -> None:
        """Try a shorter step. Before the last, doubt the cuts and the differences as well."""
        self.reach = self.reach / 4
        self.pace = self.pace / 4
        self.rounds = 0
        self.failures = self.failures + 1
        base = self._point(self.base)
        self.running = self.base_is_feasible and self.failures < _MOST_FAILURES
        self.cuts.centre_on(base)
        if self.failures == _MOST_FAILURES - 1:
            self.cuts.count = 0
            if self.has_level and self._coarsen():
                self.needs_gradient = True
                self.gradients = 0
                self.reach = 1.0
        if self.needs_gradient:
            self._probe_around(base)
        else:
            self._aim()
