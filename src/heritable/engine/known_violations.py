"""Holding known points against a run's `constraints=`, which are called on every one."""

from typing import Any

import numpy as np

from heritable.engine.known import Known
from heritable.evaluators.constraints import Constrained, batch_length
from heritable.evaluators.outcome import Reading, stacked
from heritable.spaces import Space

_ROUNDING = 1e-9


def under_constraints(known: Known, space: Space, constraints: Any, vectorized: bool) -> Known:
    """A larger violation that came with a point stays, as it may be that of an `Outcome`."""
    if not (constraints and len(known.genomes)):
        return known
    fresh = _without_fitness(known, space, constraints, vectorized)
    names = {constraint.requirement.name for constraint in constraints}
    outputs = [  # but the values that were stored under their names give way
        {name: value for name, value in note.items() if name not in names}
        for note in known.reading.outputs or []
    ]
    stored = known.reading.constraints or [{}] * len(known.genomes)
    values = [
        {one: value for one, value in old.items() if one.name not in names} | new
        for old, new in zip(stored, fresh.constraints or [], strict=True)
    ]
    reading = known.reading._replace(
        outputs=outputs or None,
        violations=np.maximum(abs(fresh.values[:, -1]), known.violations),
        constraints=values,
    )
    return known._replace(reading=reading)


def require_violations(known: Known, space: Space, constraints: Any, vectorized: bool) -> None:
    fresh = under_constraints(known, space, constraints, vectorized).violations
    if (fresh > known.violations * (1 + _ROUNDING)).any():
        raise ValueError(
            "the known points lack the violations that these constraints give them; "
            "add them with violations=, or pass known= to minimize"
        )


def _without_fitness(known: Known, space: Space, constraints: Any, vectorized: bool) -> Reading:
    flats = space.decode(known.genomes)
    if vectorized:
        constrained = Constrained(lambda x: np.zeros(batch_length(x)), constraints, 1, True)
        return constrained(space.present_batch(flats))
    constrained = Constrained(lambda x: 0.0, constraints, 1, False)
    return stacked([constrained(space.present(flat)) for flat in flats])
