"""What a run found of a model's parameters."""

from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from typing import Any

import numpy as np

from heritable.details import Detail, Linearisation
from heritable.native import FloatRows, Floats
from heritable.results.parameters import Parameter, parameters_at, shaped_like
from heritable.results.result import Result
from heritable.results.uncertainty import Uncertainty
from heritable.spaces.normal_form import NormalForm
from heritable.words import counted

_MOST_NAMES = 6
_NO_JACOBIAN = (
    "the residuals' slopes were not measured near the answer; a run that goes on from it, with a "
    "larger max_evals, will measure them"
)
_NOT_CONVERGED = "the residuals' slopes promise a better fit; go on with a larger max_evals"


@dataclass(kw_only=True, eq=False, repr=False)
class Fit(Result):
    """The `Result` of a run on residuals. `fun` is their sum of squares, or their robust loss."""

    detail: Detail | None  # of the answer
    linearisation: Linearisation | None
    form: NormalForm

    @property
    def residuals(self) -> Floats | None:
        """At `x`, as the function returned them; None if only the score of `x` is known."""
        detail = self.detail
        if detail is None or detail.residuals is None:
            return None
        residuals = detail.residuals.copy()  # the search may still be using its own
        return residuals if detail.mask is None else np.ma.array(residuals, mask=detail.mask.copy())

    @cached_property
    def errors(self) -> Any:
        """The standard errors, shaped like `x`. The residuals' scatter sets their scale.

        One is 0 for a fixed variable, infinite if the data say nothing of it, and NaN if it is
        unknown or the variable is no number. `caveats` says why.
        """
        if self.x is None:
            return None
        return shaped_like(self.x, self.space, self.errors_by_word)

    @cached_property
    def errors_by_word(self) -> Floats:
        errors = np.full(self.space.width, np.nan)
        if uncertainty := self._usable:
            for one, error in zip(uncertainty.parameters, uncertainty.errors, strict=True):
                errors[one.word] = error * one.slope
        errors[[one.word for one in self.parameters if one.is_fixed]] = 0
        return errors

    @property
    def names(self) -> list[str]:
        """Those of the reals and integers in `x`, in the order of `covariance`."""
        return [one.name for one in self.parameters]

    @cached_property
    def covariance(self) -> FloatRows:
        """That of the numbers in `names`, in their own units, like `pcov` of `curve_fit`."""
        parameters = self.parameters
        covariance = np.full((len(parameters), len(parameters)), np.nan)
        if uncertainty := self._usable:
            rows = {one.word: row for row, one in enumerate(parameters)}
            own = [rows[one.word] for one in uncertainty.parameters]
            slopes = [one.slope for one in uncertainty.parameters]
            covariance[np.ix_(own, own)] = uncertainty.covariance * np.outer(slopes, slopes)
        fixed = [row for row, one in enumerate(parameters) if one.is_fixed]
        covariance[fixed] = covariance[:, fixed] = 0
        return covariance

    @cached_property
    def rival(self) -> Any:
        """A point of `evaluations` that fits as well as `x`, far outside the errors; or None."""
        return self.space.present(self.space.decode(self._rival[0])[0]) if self._rival else None

    @cached_property
    def caveats(self) -> dict[str, str]:
        """What to know before trusting `errors`, by a short label. The printed result has them."""
        if self.x is None:
            return {}
        caveats = {"no errors": self._obstacle, "not determined": self._describe_undetermined()}
        loose = {one.word for one in self._undetermined}
        if bounded := [one for one in self.parameters if one.is_at_bound and one.word not in loose]:
            caveats["at a bound"] = f"{_listed(bounded)}; a wider range may fit better"
        if uncertainty := self._usable:
            if bounded:
                caveats["at a bound"] += ", and the errors ignore the bound"
            if self.active:
                caveats["constrained"] = "the errors ignore the constraints that limit the fit"
            varied = {one.word for one in uncertainty.parameters}
            if held := [p for p in self.parameters if not (p.is_fixed or p.word in varied)]:
                caveats["in coarse steps"] = f"{_listed(held)}; the errors take them as exact"
            if uncertainty.is_short_of_minimum and self._moves_freely(uncertainty):
                caveats["not converged"] = _NOT_CONVERGED
            if np.isnan(uncertainty.variance):
                caveats["no errors"] = _why_no_scatter(uncertainty)
        if self._rival:
            caveats["another fit is as good"] = self._describe_rival()
        return {label: text for label, text in caveats.items() if text}

    def _moves_freely(self, uncertainty: Uncertainty) -> bool:
        """Whether the slopes must vanish at the best fit."""
        varied = uncertainty.parameters
        is_held = any(one.is_at_bound or one.space.whole or one.space.stepped for one in varied)
        return not (is_held or self.active or uncertainty.has_other_genes)

    def summary(self) -> dict[str, Any]:
        """The main fields by name, as `heritable run --json` prints them."""
        return super().summary() | {"errors": self.errors, "caveats": self.caveats}

    @cached_property
    def parameters(self) -> list[Parameter]:
        best = self.packed.best
        return [] if best is None else parameters_at(self.space, best[0, : self.space.width].copy())

    @cached_property
    def _uncertainty(self) -> Uncertainty | None:
        best, detail = self.packed.best, self.detail
        if best is None or not (detail and self.linearisation and np.isfinite(self.fun)):
            return None
        genome = best[0, : self.space.width].copy()
        return Uncertainty.of(self.form, genome, detail, self.linearisation)

    @cached_property
    def _obstacle(self) -> str:
        """Why no parameter has an error, if that is so."""
        has_reals = any(one.is_smooth and not one.space.whole for one in self.parameters)
        if not (has_reals or (self._uncertainty and self._uncertainty.parameters)):
            return "no variable is a real, or moves in fine enough steps"
        if self.noisy or self.repeatable is False:
            return "the residuals of one point differ from call to call, which hides their slopes"
        if not self.feasible:
            return "the answer is not feasible"
        if any(one.is_equality for one in self.packed.requirements):
            return "an equality ties the parameters; compute one from the others in the model"
        return "" if self._uncertainty and self._uncertainty.is_near() else _NO_JACOBIAN

    @property
    def _usable(self) -> Uncertainty | None:
        return None if self._obstacle else self._uncertainty

    @cached_property
    def _undetermined(self) -> list[Parameter]:
        if not (uncertainty := self._usable):
            return []
        return list(compress(uncertainty.parameters, uncertainty.are_undetermined))

    def _describe_undetermined(self) -> str:
        if not (self._usable and self._undetermined):
            return ""
        text = f"the data do not determine {_listed(self._undetermined)}; other values fit as well"
        if self._usable.is_blurred:
            text += ", or else rounding in the function hides the difference"
        return text

    @cached_property
    def _rival(self) -> tuple[Any, float] | None:
        """Its genome, as a row, and its score."""
        if not (uncertainty := self._usable):
            return None
        records = self.evaluations.records
        is_present = (records["changes"] == self.changes) & (records.ranked_violations == 0)
        genomes = self.evaluations.genomes
        costs = np.where(is_present, records.costs[:, 0], np.inf)
        place = uncertainty.rival(genomes, costs)
        return None if place is None else (genomes[[place]], float(costs[place]))

    def _describe_rival(self) -> str:
        assert self._rival
        genomes, score = self._rival
        parameters = parameters_at(self.space, genomes[0])
        values = [f"{one.name} = {one.value:.4g}" for one in parameters if not one.is_fixed]
        return f"{_joined(values)} scores {score:.6g}; the errors describe only the answer's basin"


def _why_no_scatter(uncertainty: Uncertainty) -> str:
    if uncertainty.degrees_of_freedom > 0:
        return "nearly every residual is an outlier to this loss; raise f_scale"
    residuals = counted(uncertainty.degrees_of_freedom + uncertainty.rank, "residual")
    return f"with only {residuals}, none is left to show the scatter"


def _listed(parameters: list[Parameter]) -> str:
    return _joined([one.name for one in parameters])


def _joined(texts: list[str]) -> str:
    left = len(texts) - _MOST_NAMES
    return ", ".join(texts[:_MOST_NAMES]) + (f" and {left:,} more" if left > 0 else "")
