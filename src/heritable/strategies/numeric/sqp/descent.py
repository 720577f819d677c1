"""One descent by trust-region SQP: a Jacobian, some trial steps, and again from the best."""

import math
from dataclasses import dataclass, field
from enum import Enum

import numpy as np

from heritable.native import FloatRows, Floats
from heritable.strategies.numeric.sqp.curvature import Curvature
from heritable.strategies.numeric.sqp.differences import Differences, are_lacking
from heritable.strategies.numeric.sqp.merit import Merit
from heritable.strategies.numeric.sqp.model import Model
from heritable.strategies.numeric.sqp.region import OutputLimits, Region
from heritable.strategies.numeric.sqp.resolution import LADDER, Resolution, looks_exact
from heritable.strategies.numeric.sqp.trials import Trial, Trials, step_within

_FIRST_RADIUS = 0.3
_HOPELESS = 5  # times its latest gains, that a descent may be behind the champion
_SAME_BASIN = 0.1  # a distance from the end of an earlier descent
_STALLED = 0.02  # a gain of this share of the penalty, where the constraints cannot be met
_SETTLED = 1e-3  # a gain of this share of the merit
_MOST_ENDS = 30
_GIVEN_STEPS = 8  # with given slopes, progress is judged over so many steps and not over one
# Margins, as distances: for rounding errors, and to get well inside where the cost has no value.
_LEAST_MARGIN, _ENTERING_MARGIN = 1e-11, 1e-2
_EQUALITY_MARGIN = 0.05  # of its band


class Round(Enum):
    START = "start"
    LADDER = "ladder"
    DIFFERENCES = "differences"
    TRIAL = "trial"


@dataclass
class Descent:
    """`review` returns the points to evaluate next, or None when the descent is over.

    Outputs are the cost, each constraint and then any residuals, with NaN where one is unknown.
    """

    region: Region
    limits: OutputLimits
    point: Floats
    direction: Floats  # of the ladder
    tolerance: float  # a gain of this share of the cost is the last
    batch_size: int = 1
    resolution: Resolution | None = None
    ends: list[Trial] = field(default_factory=list)  # the optima that earlier descents reached
    plateau: Floats | None = None  # values of broken constraints that gave no slope; NaN for others
    # What the rest of the search has to say
    champion_cost: float = math.inf
    calls_left: float = math.inf
    offered: FloatRows | None = None  # the slopes that came with the point under review

    round: Round = Round.START
    outputs: Floats = field(default_factory=lambda: np.zeros(0))
    given: FloatRows | None = None  # those that came with the best point
    rungs: list[Floats] = field(default_factory=list)
    differences: Differences | None = None
    trials: Trials | None = None
    curvature: Curvature = field(default_factory=Curvature)
    radius: float = _FIRST_RADIUS  # of the trust region
    is_strict: bool = False  # whether outputs have been missing outside the constraints
    highest_cost: float = -math.inf
    gains: list[float] = field(default_factory=list)  # of the latest Jacobians
    relaxations: int = 0  # Jacobians in a row by which no step could meet the constraints

    def review(self, points: FloatRows, outputs: FloatRows) -> FloatRows | None:
        match self.round:
            case Round.START:
                return self._start_at(points[0], outputs[0])
            case Round.LADDER:
                return self._after_rungs(points, outputs)
            case Round.DIFFERENCES:
                assert self.differences
                if self.differences.take(points, outputs):
                    return self._after_differences(self.differences)
                self.is_strict = True
                return self.differences.probes()
            case Round.TRIAL:
                return self._after_trial(points[0], outputs[0])

    def known_ends(self) -> list[Trial]:
        """Those of earlier descents, and its own if it has settled."""
        trials = self.trials
        if not (trials and self.gains and self.gains[-1] < _SETTLED * abs(trials.first_merit)):
            return self.ends
        own = Trial(self.point, self.outputs[:1].copy(), trials.first_merit - trials.gain)
        return [*self.ends, own][-_MOST_ENDS:]

    def _is_recalled(self, outputs: Floats) -> bool:
        """Whether the point got its old score without a call, and so lacks the other outputs."""
        parts = np.split(outputs[1:], [len(self.limits.low) - 1])
        return math.isfinite(outputs[0]) and any(len(p) and np.isnan(p).all() for p in parts)

    @property
    def _units(self) -> Floats:
        return self.region.units_at(self.point)

    @property
    def _is_given(self) -> bool:
        """Whether the best point needs no differences."""
        return self.given is not None and not are_lacking(self.given, self.outputs).any()

    def _start_at(self, point: Floats, outputs: Floats) -> FloatRows | None:
        self.given = self.offered
        self.point = point
        self.outputs = outputs
        self.trials = None
        self.radius = _FIRST_RADIUS
        self.curvature = Curvature()
        if not np.isfinite(outputs).any():
            return None
        if self.plateau is not None and (outputs[: len(self.plateau)] == self.plateau).any():
            return None  # as with a rule that only passes or fails, another start is a better bet
        is_recalled = self._is_recalled(outputs)
        needs_resolution = self.resolution is None and not self._is_given
        if self.direction.any() and (needs_resolution or is_recalled):
            self.round = Round.LADDER
            self.rungs = []
            return self._ladder()[:1]
        return None if is_recalled else self._differentiate()

    def _ladder(self) -> FloatRows:
        reach = self.region.inwards(self.point, self.direction * self._units * LADDER[-1])
        return self.point + np.outer(LADDER / LADDER[-1], reach)

    def _after_rungs(self, points: FloatRows, outputs: FloatRows) -> FloatRows | None:
        """If the least step changes every output, they are exact and the others are needless."""
        if self._is_recalled(self.outputs):
            return None if self._is_recalled(outputs[0]) else self._start_at(points[0], outputs[0])
        self.rungs += list(outputs)
        if len(self.rungs) == len(LADDER):
            self.resolution = Resolution.from_ladder(self.outputs, np.array(self.rungs))
        elif not looks_exact(self.outputs, outputs[0], len(self.limits.low)):
            return self._ladder()[1:]
        elif math.isfinite(outputs[0, 0]):
            self.resolution = Resolution(np.zeros(len(self.outputs)))
        return self._differentiate()

    def _differentiate(self) -> FloatRows | None:
        resolution = self.resolution or Resolution(np.zeros(len(self.outputs)))
        nudges = np.maximum(resolution.nudges * self._units, self.region.grain)
        if self.differences:  # the side that had values last time is likely to again
            nudges = np.copysign(nudges, self.differences.nudges)
        self.differences = None  # which frees its Jacobian first
        self.differences = Differences.at(self.region, self.point, self.outputs, nudges, self.given)
        if self._is_given:
            return self._after_differences(self.differences)
        self.round = Round.DIFFERENCES
        return self.differences.probes()

    def _after_differences(self, differences: Differences) -> FloatRows | None:
        jacobian = differences.jacobian[: len(self.limits.low)]
        self.curvature.add(self.point, np.nan_to_num(jacobian))
        self.gains = [*self.gains[-_GIVEN_STEPS:], 0.0]
        return self._first_trial(differences)

    def _model(self, differences: Differences, multipliers: Floats, caution: float = 1) -> Model:
        """`caution` scales the curvature that is assumed before there is any evidence."""
        count, units = len(self.limits.low), self._units
        values = self.outputs[:count]
        jacobian = np.nan_to_num(differences.jacobian[:count]) * units
        slope = float(np.linalg.norm(jacobian[0])) or 1.0
        hessian = self.curvature.hessian(multipliers, units, caution * slope / (2 * _FIRST_RADIUS))
        limits = self.limits.where(np.isfinite(values))
        return Model.linear(np.nan_to_num(values), jacobian, hessian, limits)

    def _first_trial(self, differences: Differences) -> FloatRows | None:
        earlier, radius = self.trials, self.radius
        multipliers = earlier.multipliers if earlier else np.eye(1, len(self.limits.low))[0]
        model = self._model(differences, multipliers)
        are_flat = (model.slopes == 0) & (model.limits.misses(model.values) > 0)
        if are_flat.any() and not earlier:
            self.plateau = np.where(are_flat, model.values, np.nan)

        margins = self._margins(model, differences)
        solution = step_within(model, self.region, self.point, radius, margins, self._is_given)
        if solution.is_relaxed:
            self.relaxations += 1
        else:
            self.relaxations = 0
            multipliers = solution.multipliers
        merit = Merit.for_step(
            model, solution.step, multipliers, earlier.merit if earlier else None
        )

        # A cost may be large only because of a constant.
        self.highest_cost = max(self.highest_cost, model.values[0] + (model.slopes[0] or 1.0))
        level = merit(model.values)
        negligible = self.tolerance * min(abs(level), abs(self.highest_cost - level))
        if self.resolution:
            errors = self.resolution.errors_at(model.values, model.slopes)
            self._balance_differences(model, errors, multipliers)
            negligible = max(negligible, errors[0] / 3)
        probes = len(self.point)
        if self.given is not None:
            probes = int(are_lacking(self.given, self.outputs).sum())
        cost = math.ceil(probes / self.batch_size)
        self.trials = trials = Trials(
            self.region, self.point, model, multipliers, merit, margins, radius, negligible, cost
        )
        self.round = Round.TRIAL
        point = trials.attempt(solution.step) if self._is_promising(trials, solution.step) else None
        return self._close(trials) if point is None else point[None]

    def _balance_differences(self, model: Model, errors: Floats, multipliers: Floats) -> None:
        assert self.resolution
        self.resolution.balance(errors, model.slopes, abs(multipliers), np.diag(model.hessian))

    def _is_promising(self, trials: Trials, step: Floats) -> bool:
        """A guessed curvature may be far too high, so any step is worth one call."""
        return True

    def _margins(self, model: Model, differences: Differences) -> Floats:
        """How far inside its limits each output is aimed, so that it does end up inside."""
        steepness = abs(model.jacobian) / self._units
        margins = _LEAST_MARGIN * model.slopes
        margins += np.linalg.norm(steepness * self.region.grain, axis=1) / 2
        limits = model.limits
        margins += np.where(limits.is_equality, _EQUALITY_MARGIN * (limits.high - limits.low), 0)
        # Where nothing has a value outside, there must be room for the differences too.
        room = 2 * (steepness * abs(differences.nudges)).max(axis=1)
        margins += np.where(limits.guards | self.is_strict, room, 0)
        if np.isnan(differences.jacobian[0]).any():
            margins += _ENTERING_MARGIN * model.slopes
        return margins

    def _after_trial(self, point: Floats, outputs: Floats) -> FloatRows | None:
        assert self.trials
        are_known = np.isfinite(self.outputs)
        if not are_known[0] and np.isfinite(outputs).sum() > are_known.sum():
            return self._start_at(point, outputs)
        self.is_strict |= bool(are_known[0] and np.isnan(outputs[0]))
        outputs = np.where(are_known, outputs, 0.0)
        following = self.trials.review(point, outputs, self.calls_left)
        if self.trials.best and self.trials.best.point is point:
            self.given = self.offered
        if following is None:
            return self._after_trials(self.trials, point, outputs)
        return following[None]

    def _after_trials(self, trials: Trials, point: Floats, outputs: Floats) -> FloatRows | None:
        """The point is the last of them."""
        return self._close(trials)

    def _advance(self, trials: Trials) -> None:
        self.radius = trials.radius
        if trials.best:
            self.gains[-1] += trials.gain
            self.point = trials.best.point
            self.outputs = np.where(np.isfinite(self.outputs), trials.best.outputs, np.nan)

    def _close(self, trials: Trials) -> FloatRows | None:
        """This Jacobian has served. The next is taken at the best point, if there is to be one."""
        self._advance(trials)
        if self._is_over(trials):
            return None
        if self._is_recalled(self.outputs):
            return self._start_at(self.point, self.outputs)
        return self._differentiate()

    def _is_over(self, trials: Trials) -> bool:
        gain = self.gains[-1]
        merit = trials.first_merit - trials.gain
        penalty = trials.merit.penalty(self.outputs)
        is_idle_again = len(self.gains) > 1 and self.gains[-2] <= trials.negligible
        if not gain or (gain <= trials.negligible and (is_idle_again or not penalty)):
            return True
        steps = 1 if trials.jacobian_cost else _GIVEN_STEPS
        progress = sum(self.gains[-steps:])
        if self.relaxations >= steps + 2 and progress < _STALLED * penalty:
            return True
        if not math.isfinite(self.outputs[0]):
            return False
        for end in self.ends:
            distance = abs((end.point - self.point) / self._units).max()
            if distance < _SAME_BASIN and merit >= end.merit:
                return True
        lag = merit - self.champion_cost
        return len(self.gains) > 1 and lag > _HOPELESS * max(progress, self.gains[-2])
