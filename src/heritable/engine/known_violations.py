"""Holding known points against a run's `constraints=`, which are called on every one."""

from typing import Any

import numpy as np

from heritable.engine.known import Known
from heritable.evaluators.constraints import Constrained
from heritable.native import Floats
from heritable.spaces import Space

_ROUNDING = 1e-9


def under_constraints(known: Known, space: Space, constraints: Any, vectorized: bool) -> Known:
    """A larger violation that came with a point stays, as it may be that of an `Outcome`."""
    violations = np.maximum(_violations(known, space, constraints, vectorized), known.violations)
    return known._replace(reading=known.reading._replace(violations=violations))


def require_violations(known: Known, space: Space, constraints: Any, vectorized: bool) -> None:
    fresh = _violations(known, space, constraints, vectorized)
    if (fresh > known.violations * (1 + _ROUNDING)).any():
        raise ValueError(
            "the known points lack the violations that these constraints give them; "
            "add them with violations=, or pass known= to minimize"
        )


def _violations(known: Known, space: Space, constraints: Any, vectorized: bool) -> Floats:
    if not (constraints and len(known.genomes)):
        return known.violations
    constrained = Constrained(None, constraints, 1, vectorized)
    flats = space.decode(known.genomes)
    if vectorized:
        return abs(constrained.violation(space.present_batch(flats), len(flats)))
    return abs(np.hstack([constrained.violation(space.present(flat), None) for flat in flats]))
