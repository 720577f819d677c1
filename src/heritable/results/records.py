"""The record of an evaluation, as the log stores it and a result reads it."""

from typing import Any, NamedTuple

import numpy as np

from heritable.native import FloatRows, Floats, Ints, Words

# A row holds a genome, and then floats: the objectives as they were returned, and these.
VIOLATION, SECONDS, NUMBER, CHANGES = range(-4, 0)

Note = dict[str, Any]  # a call's error, or its other outputs


class Failed(NamedTuple):
    """A call that raised."""

    genome: Words
    error: str
    nfev: int
    traceback: str


def ranking(floats: FloatRows, signs: Floats) -> tuple[Ints, Floats, Floats]:
    """The order of rows from best to worst, and the violations and costs behind it.

    Scores of the present fitness come first. Several objectives count by the sum of their ranks.
    """
    costs = signs * floats[:, : len(signs)]
    usable = (costs < np.inf).all(axis=1)
    violations = floats[:, VIOLATION]
    violations = np.where(usable & (violations >= 0), violations, np.inf)
    costs = costs.argsort(axis=0).argsort(axis=0).sum(axis=1) if len(signs) > 1 else costs[:, 0]
    return np.lexsort((costs, violations, -floats[:, CHANGES])), violations, costs
