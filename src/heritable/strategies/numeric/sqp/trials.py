"""The trial steps that one Jacobian is used for.

A Jacobian costs a call for each variable, and a trial only one. So trials go on, each correcting
the model for the next, while they promise more for a call than a new Jacobian would.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from heritable.native import Floats
from heritable.strategies.numeric.sqp.merit import Merit
from heritable.strategies.numeric.sqp.model import Model
from heritable.strategies.numeric.sqp.quadratic_program import Solution
from heritable.strategies.numeric.sqp.region import Region

_MOST_TRIALS = 10
_POOR, _GOOD = 0.1, 0.7  # shares of the expected gain, at which the radius shrinks and grows
_SHRINKAGE, _SHRINKAGE_ON_FAILURE, _GROWTH = 0.5, 0.3, 2.5
_LARGEST_RADIUS = 1e12  # beyond 1 it matters only to variables without bounds
_OVERSHOOT = 0.05  # of a miss, by which its correction aims further inside
_WORTHWHILE = 0.5  # of the gain per call so far, that another trial must promise
_NEARLY_DONE = 1e-3  # a gain of this share of the merit; then the point must be made feasible
# Newton's step leaves 1/4 of a quadratic's excess, and 1/e of an exponential's however far out.
_STEEP_REMAINDER = 0.3, 0.45


def step_within(
    model: Model, region: Region, point: Floats, radius: float, margins: Floats, is_cheap: bool
) -> Solution:
    """Where steps are cheap and the constraints are out of reach, it is the start of a longer one.

    The corners of a small box mend more at once, but they zigzag.
    """
    solution = model.best_step(*region.box(point, radius), margins)
    if not (is_cheap and solution.is_relaxed):
        return solution
    longer = model.best_step(*region.box(point, _LARGEST_RADIUS), margins)
    if longer.is_relaxed:
        return solution
    return replace(longer, step=longer.step * radius / max(model.length(longer.step), radius))


@dataclass
class Trial:
    point: Floats
    outputs: Floats
    merit: float


@dataclass
class Trials:
    region: Region
    origin: Floats
    model: Model
    multipliers: Floats
    merit: Merit
    margins: Floats  # how far inside its limits each output is aimed
    radius: float  # of the trust region
    negligible: float  # a gain in merit
    jacobian_cost: int  # in batches, of which a trial takes one
    best: Trial | None = None  # if any has gained
    count: int = 0
    was_poor: bool = False  # whether the latest gained far less than expected
    expected: Floats | None = None  # the outputs of the present trial
    remainder: float | None = None  # of the penalty, while steps are being doubled

    @property
    def first_merit(self) -> float:
        return self.merit(self.model.values)

    @property
    def gain(self) -> float:
        return self.first_merit - self.best.merit if self.best else 0.0

    @property
    def _is_nearly_done(self) -> bool:
        return self.gain < _NEARLY_DONE * abs(self.first_merit)

    def attempt(self, step: Floats) -> Floats | None:
        """The point to evaluate, unless the step leads nowhere."""
        point = self.region.rounded(self.origin + step * self.region.units_at(self.origin))
        is_repeat = self.best is not None and (point == self.best.point).all()
        if is_repeat or not np.isfinite(point).all() or (point == self.origin).all():
            return None
        self.expected = self.model.predict(step)
        self.count += 1
        return point

    def review(self, point: Floats, outputs: Floats, calls_left: float) -> Floats | None:
        """Returns the next point to evaluate, if another trial is worth its call."""
        step = (point - self.origin) / self.region.units_at(self.origin)
        merit = self.merit(outputs)
        is_best = merit < self.first_merit - self.gain
        if is_best:
            self.best = Trial(point, outputs, merit)
        if self._descends_a_steep_wall(point, outputs, is_best):
            return self.attempt(2 * step) if self.remainder else None
        misses = np.nan_to_num(self.model.limits.misses(outputs))
        self._resize(self.model.length(step), merit, bool(misses.any()))
        if self.count >= _MOST_TRIALS or not (self.model.bends_cost or misses.any()):
            return None
        if self.best and not self.jacobian_cost:
            return None
        self.model.learn(step, outputs, self.multipliers)
        overshoot = _OVERSHOOT
        if self._is_nearly_done:  # or an inexact Jacobian would never get inside
            overshoot = min(_OVERSHOOT * 3**self.count, 1)
        solution = self._solve(self.margins + overshoot * misses)
        promise = self.first_merit - self.gain - self.merit(self.model.predict(solution.step))
        if self.best is None:
            if not (promise > self.negligible or misses.any()):
                return None
            if promise <= 0 and self.radius > _SHRINKAGE * self.model.length(step):
                self.radius = _SHRINKAGE * self.model.length(step)
                solution = self._solve(self.margins)
            return self.attempt(solution.step)
        size = len(point)
        pays = promise > _WORTHWHILE * self.gain / (self.jacobian_cost + self.count)
        # Only a feasible point can be the answer.
        is_nearly_done = self._is_nearly_done and self.count < 4
        is_urgent = is_nearly_done or calls_left < size + 4 or self.count < size / 10
        mends = is_urgent and misses.any() and not solution.is_relaxed
        return self.attempt(solution.step) if pays or mends else None

    def _solve(self, margins: Floats) -> Solution:
        is_cheap = not self.jacobian_cost
        return step_within(self.model, self.region, self.origin, self.radius, margins, is_cheap)

    def _resize(self, length: float, merit: float, has_missed: bool) -> None:
        assert self.expected is not None
        hoped = self.first_merit - self.merit(self.expected)
        ratio = (self.first_merit - merit) / hoped if hoped > 0 else 0.0
        self.was_poor = ratio < _POOR
        if ratio > _GOOD:
            self.radius = min(max(self.radius, _GROWTH * length), _LARGEST_RADIUS)
        elif self.was_poor and (self.count > 1 or not has_missed):  # a miss is corrected first
            self.radius = length * (_SHRINKAGE if merit < math.inf else _SHRINKAGE_ON_FAILURE)

    def _descends_a_steep_wall(self, point: Floats, outputs: Floats, is_best: bool) -> bool:
        """Whether this trial is one of those that double the step while the penalty halves."""
        assert self.expected is not None
        before = self.merit.penalty(self.model.values)
        remainder = self.merit.penalty(outputs) / before if before else 0.0
        if self.count == 1:
            least, most = _STEEP_REMAINDER
            was_to_mend = self.merit.penalty(self.expected) < 0.1 * before
            if is_best and was_to_mend and least < remainder < most:
                self.remainder = remainder
            return self.remainder is not None
        if self.remainder is None or self.best is None:
            return False
        has_halved = remainder < self.remainder / 2
        if has_halved:  # the cost may have risen by more, but the penalties were too low for that
            self.best = Trial(point, outputs, self.best.merit)
        self.remainder = remainder if has_halved else None
        return has_halved or self.count > 2
