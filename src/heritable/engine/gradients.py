"""Gradients on their way from an evaluation to a search, and what a result says of them."""

import math
from dataclasses import replace

import numpy as np

from heritable.constraint_table import Requirement
from heritable.details import Detail
from heritable.evaluators.outcome import Reading
from heritable.native import FloatRows, Floats, WordRows
from heritable.spaces.bits import Bits
from heritable.spaces.normal_form import NormalForm
from heritable.spaces.slopes import MOST_WITH_JACOBIANS, is_differentiable, slopes_by_gene


def details_by_gene(
    reading: Reading, genomes: WordRows, form: NormalForm, signs: Floats
) -> list[Detail | None]:
    """The reading's details, with the slopes of the cost by the genes of the normal form.

    Raises ScoreError for a wrong shape. A call that gives no score may give any gradient.
    """
    details = list(reading.details or ())
    has_genes = not isinstance(form.space, Bits)  # with a word each
    for place, detail in enumerate(details):
        if detail is None or detail.gradient is None:
            continue
        has_one_score = len(signs) == 1 and math.isfinite(reading.objectives[place, 0])
        if not (has_one_score and detail.residuals is None and has_genes):
            details[place] = replace(detail, gradient=None, jacobians=None)
            continue
        genome = genomes[place]
        gradient = signs[0] * slopes_by_gene(form.given, genome, detail.gradient, 1, "the gradient")
        values = reading.constraints[place] if reading.constraints else {}
        sizes = {requirement.name: np.size(value) for requirement, value in values.items()}
        jacobians = {}
        for name, given in (detail.jacobians or {}).items():
            slopes = slopes_by_gene(form.given, genome, given, sizes[name], f"the jac of {name!r}")
            jacobians[name] = _in_normal_form(slopes, form)
        details[place] = Detail(gradient=_in_normal_form(gradient, form)[0], jacobians=jacobians)
    return details


def _in_normal_form(slopes: FloatRows, form: NormalForm) -> FloatRows:
    return form.from_given(slopes.view(np.uint64)).view(np.float64)


def notes_on_gaps(
    detail: Detail | None, form: NormalForm, requirements: list[Requirement]
) -> list[str]:
    """On what differences had to make up for, going by the detail of the answer."""
    space = form.given
    if not any(is_differentiable(variable, space) for variable in space.variables):
        return ["the gradient was not used, as the point is neither Reals nor a dict with some"]
    if detail is None or detail.gradient is None:
        return []
    if np.isnan(detail.gradient).all():
        return ["the gradient was NaN at the answer, so differences were used"]
    if requirements and space.length > MOST_WITH_JACOBIANS:
        return [f"no descent follows constraints in over {MOST_WITH_JACOBIANS:,} variables"]
    lacking = [one.name for one in requirements if one.name not in (detail.jacobians or {})]
    return [f"the gradient saved no calls, as {name!r} has no jac" for name in lacking[:1]]
