"""A descent on residuals: Levenberg-Marquardt steps, with secant updates between differences."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from heritable.details import Linearisation, telling_changes
from heritable.native import FloatRows, Floats, Ints, Words
from heritable.strategies.numeric.sqp.descent import Descent
from heritable.strategies.numeric.sqp.differences import Differences
from heritable.strategies.numeric.sqp.gauss_newton import GaussNewton
from heritable.strategies.numeric.sqp.model import Model
from heritable.strategies.numeric.sqp.trials import Trials

_BESIDE_RESIDUALS = 1e-12  # of the first guess at the curvature, as they give most of it
_LEAST_FRESH_RADIUS = 0.02  # as it may have shrunk only for the errors of the updates
_MOST_SETBACKS = 4  # poor steps before new differences; two more if none has gained
# A secant has the slope of its middle. On a parabola, twice its correction gives that of its end.
_OVERCORRECTION = 1.3
_WILD = 4  # times the cost; such a trial says little about the slopes here
# A rough descent ends at these gains for one Jacobian, in the logarithm of the cost.
_GAIN_IF_BEHIND, _GAIN_IF_MISFIT = 0.03, 0.3
_CATCHING_UP = 3  # Jacobians, in which a descent that is behind should reach the champion
_RESTART_JACOBIANS = 4  # that a restart needs
_FRESH_PROMISE = 0.1  # of a negligible gain, as after one step the updates may find more
# In telling changes: a parameter's largest unit, and a difference that is too long for a slope.
_MOST_UNIT, _TOO_COARSE = 100, 1e-3
_UNIT_PER_TRAVEL = 4
_RESCALING = 10  # a factor that matters; and the most by which a unit grows back at once
_EPSILON = float(np.finfo(float).eps)


class Measured(NamedTuple):
    """The residuals' Jacobian by differences, as `Linearisation` has it."""

    point: Floats
    triangle: FloatRows
    blurs: Floats
    pulls: Floats
    coarseness: float
    cost: float
    violation: float

    def linearisation(
        self, genome: Words, genes: Ints, spans: Floats, cost: float, violation: float
    ) -> Linearisation:
        """Per unit of each gene, and with the scores as the engine has them."""
        return Linearisation(
            genome=genome,
            genes=genes,
            triangle=self.triangle / spans,
            blurs=self.blurs / spans,
            cost=cost,
            violation=violation,
            pulls=self.pulls / spans,
            coarseness=self.coarseness,
        )


@dataclass
class Fitting(Descent):
    """Each trial shows the whole error of the residuals' Jacobian along it, and so mends that.

    A step thus costs one call, as in DFO-LS (Cartis and others, 2019), until steps keep failing.
    """

    secants: int = 0  # updates of the Jacobian since its differences
    setbacks: int = 0  # of those, the ones after a poor step
    is_rough: bool = False
    measured: Measured | None = None  # for its owner to collect
    start: Floats = field(init=False)
    first_scales: Floats = field(init=False)

    def __post_init__(self) -> None:
        self.start = self.point
        self.first_scales = self.region.scales

    @property
    def residuals(self) -> Floats:
        return self.outputs[len(self.limits.low) :]

    @property
    def jacobian(self) -> FloatRows | None:
        """That of the residuals, unless it is being measured or they have no values here."""
        is_ready = self.trials and self.differences and self.differences.is_complete
        if not (is_ready and self.differences and np.isfinite(self.residuals).all()):
            return None
        return self.differences.jacobian[len(self.limits.low) :]

    def _measure(self, jacobian: FloatRows, nudges: Floats) -> Measured:
        count = len(self.limits.low)
        error = np.linalg.norm(self.resolution.errors[count:]) if self.resolution else 0.0
        blurs = (error + _EPSILON * np.linalg.norm(self.residuals)) / abs(nudges)
        triangle = np.asarray(np.linalg.qr(jacobian, mode="r"))
        violation = float(np.nansum(self.limits.misses(self.outputs)))
        pulls = self.residuals @ jacobian
        coarseness = float(np.sum((triangle * nudges) ** 2))
        cost = float(self.outputs[0])
        return Measured(self.point, triangle, blurs, pulls, coarseness, cost, violation)

    def _differentiate(self) -> FloatRows | None:
        self.secants = 0
        self.setbacks = 0
        self.radius = max(self.radius, _LEAST_FRESH_RADIUS)
        return super()._differentiate()

    def _after_differences(self, differences: Differences) -> FloatRows | None:
        lengths = np.linalg.norm(differences.jacobian[len(self.limits.low) :], axis=0)
        misfit = float(np.linalg.norm(self.residuals))
        telling = telling_changes(self.region.sizes_at(self.point), lengths, misfit)
        old_units = self._units
        self._rescale(telling)
        have_shrunk = self._units < old_units / _RESCALING
        if (have_shrunk & (abs(differences.nudges) > _TOO_COARSE * telling)).any():
            self.resolution = None  # as its ladder may have taken curvature for rounding
            return self._start_at(self.point, self.outputs)
        return super()._after_differences(differences)

    def _rescale(self, telling: Floats) -> None:
        """Bounds may say nothing of a parameter's size, as with nanoseconds between 0 and 1.

        So a unit grows with the way travelled, and shrinks if its column is long (Moré, 1978).
        """
        region = self.region
        travel = _UNIT_PER_TRAVEL * abs(self.point - self.start)
        scales = np.maximum(self.first_scales, np.minimum(travel, region.ceiling - region.floor))
        most = _MOST_UNIT * np.maximum(telling, region.grain)
        were_cut = region.scales < self.first_scales
        most = np.where(were_cut, np.fmin(most, _RESCALING * region.scales), most)
        self.region = replace(region, scales=np.fmin(scales, most))

    def _model(self, differences: Differences, multipliers: Floats, caution: float = 1) -> Model:
        if not np.isfinite(self.residuals).all():  # only the constraints can lead the way
            return super()._model(differences, multipliers)
        model = super()._model(differences, np.append(0, multipliers[1:]), _BESIDE_RESIDUALS)
        jacobian = differences.jacobian[len(model.values) :]
        are_unknown = np.isnan(jacobian)
        jacobian[are_unknown] = 0  # in place, as it may be huge
        if not (self.secants or are_unknown.any()) and self.outputs[0] < 2 * self.champion_cost:
            self.measured = self._measure(jacobian, differences.nudges)
        return GaussNewton.of(model, self.residuals, jacobian, self._units)

    def _balance_differences(self, model: Model, errors: Floats, multipliers: Floats) -> None:
        assert self.resolution
        if isinstance(model, GaussNewton):
            self.resolution.balance_residuals(np.sqrt(np.diag(model.squares) / 2), len(errors))
        if errors[1:].any() or not isinstance(model, GaussNewton):
            nudges = self.resolution.nudges
            super()._balance_differences(model, errors, multipliers)
            self.resolution.nudges = np.maximum(self.resolution.nudges, nudges)

    def _is_promising(self, trials: Trials, step: Floats) -> bool:
        promise = trials.first_merit - trials.merit(trials.model.predict(step))
        is_infeasible = trials.merit.penalty(trials.model.values) > 0
        return is_infeasible or promise > trials.negligible * (
            1 if self.secants else _FRESH_PROMISE
        )

    def _after_trials(self, trials: Trials, point: Floats, outputs: Floats) -> FloatRows | None:
        differences, best = self.differences, trials.best
        assert differences
        self.secants += 1
        self.setbacks += trials.was_poor
        has_gained = self.gains[-1] + trials.gain > 0
        is_stale = self.setbacks >= _MOST_SETBACKS + (0 if has_gained else 2)
        is_stale |= self.secants > 3 * (len(point) + 1)
        is_stale |= best is not None and self.batch_size >= max(len(point), 2)  # they cost no more
        if is_stale or self.jacobian is None or (best and self._is_recalled(best.outputs)):
            return self._close(trials)
        if best:
            differences.update(best.point, best.outputs, self._units, _OVERCORRECTION)
        elif outputs[0] < _WILD * self.outputs[0]:
            differences.update(point, outputs, self._units, 1.0 if has_gained else 0.5)
        self._advance(trials)
        differences.point = self.point
        differences.outputs = self.outputs
        return self._first_trial(differences)

    def _is_over(self, trials: Trials) -> bool:
        """Residuals that still follow a pattern are in the wrong basin, as a rule.

        Those of a good fit are noise, whose neighbours hardly correlate (Durbin and Watson, 1950).
        """
        if super()._is_over(trials):
            return True
        if not self.is_rough or self.limits.misses(self.outputs).any():
            return False
        cost, residuals = self.outputs[0], self.residuals
        pace = np.log1p(self.gains[-1] / cost)
        has_time = self.calls_left > _RESTART_JACOBIANS * (len(self.point) + 1)
        if has_time and residuals[1:] @ residuals[:-1] > cost / 2:
            return bool(pace < _GAIN_IF_MISFIT)
        lag = np.log(cost / self.champion_cost)
        return bool(
            lag > 0 and pace < np.clip(lag / _CATCHING_UP, _GAIN_IF_BEHIND, _GAIN_IF_MISFIT)
        )
