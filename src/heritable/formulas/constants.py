"""The standard errors of a formula's constants."""

from dataclasses import replace

import numpy as np

from heritable.formulas.formula import Formula
from heritable.formulas.polish import Polisher
from heritable.results.uncertainty import LEAST_BLUR, invert


def with_errors(formula: Formula, polisher: Polisher) -> Formula:
    """As in `least_squares`, the scatter of the weighted residuals sets their scale."""
    free = polisher.load(formula.tree)
    if not len(free):
        return formula
    curvature = polisher.curvature()
    loss = polisher.fitter.loss(polisher.genome, False)
    # Any root of J'J serves in the place of J. It is taken with the units divided out.
    lengths = np.sqrt(curvature.diagonal())
    units = np.where(lengths > 0, lengths, 1)
    squares, axes = np.linalg.eigh(curvature / units / units[:, None])
    root = np.sqrt(squares.clip(0))[:, None] * axes.T
    inverse, rank, are_lost = invert(root, np.full(len(free), LEAST_BLUR))
    spare = np.count_nonzero(polisher.data.shares) - rank
    variance = loss / spare if spare > 0 else np.nan
    errors = np.where(are_lost, np.inf, np.sqrt(variance * inverse.diagonal()) / units)
    constants = tuple(polisher.numbers[free].tolist())
    return replace(formula, constants=constants, errors=tuple(errors.tolist()))
