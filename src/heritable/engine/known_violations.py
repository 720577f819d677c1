"""Holding known points against a run's `constraints=`, which are called on every one."""

from typing import Any

import numpy as np

from heritable.constraint_table import Values
from heritable.engine.known import Known
from heritable.evaluators.constraints import Constrained, batch_length
from heritable.evaluators.outcome import Reading, read, stacked
from heritable.evaluators.requirements import violation_of
from heritable.native import Floats
from heritable.results.constraints import by_name, split, with_whole_arrays
from heritable.spaces import Space

_ROUNDING = 1e-9
_ROUNDING_OF_A_SUM = 1e-14


def under_constraints(known: Known, space: Space, constraints: Any, vectorized: bool) -> Known:
    """Fresh values take the place of those that were stored under the constraints' names."""
    if not (constraints and len(known.genomes)):
        return known
    fresh = _without_fitness(known, space, constraints, vectorized)
    requirements = by_name([constraint.requirement for constraint in constraints])
    notes = known.reading.outputs or [{}] * len(known.genomes)
    stored = known.reading.constraints or [{}] * len(known.genomes)
    outputs = []
    values = []
    replaced = []
    rows = zip(with_whole_arrays(notes, requirements), stored, fresh.constraints or [], strict=True)
    for note, old, new in rows:
        outputs.append({name: cell for name, cell in note.items() if name not in requirements})
        values.append({one: old[one] for one in old if one.name not in requirements} | new)
        # A result has the old values as constraints, and a file has them as columns.
        superseded = {one: old[one] for one in old if one.name in requirements}
        replaced.append(violation_of(superseded or _fitting(split(note, requirements)[0], new)))
    violations = _updated(known.violations, np.array(replaced), abs(fresh.values[:, -1]))
    reading = known.reading._replace(outputs=outputs, violations=violations, constraints=values)
    return known._replace(reading=reading)


def _fitting(old: Values, new: Values) -> Values:
    """Today's limits apply only to values of today's shape."""
    return {one: old[one] for one in old if one in new and np.shape(old[one]) == np.shape(new[one])}


def _updated(stored: Floats, replaced: Floats, fresh: Floats) -> Floats:
    """What the replaced values do not explain of a violation stays: it may be an `Outcome`'s."""
    with np.errstate(invalid="ignore"):
        rest = stored - replaced
    rest[abs(rest) < _ROUNDING_OF_A_SUM * stored] = 0
    is_itemised = (replaced > 0) & (rest >= 0)
    return np.where(is_itemised, rest + fresh, np.maximum(stored, fresh))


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
        return read(constrained(space.present_batch(flats)), len(flats), 1)
    constrained = Constrained(lambda x: 0.0, constraints, 1, False)
    return stacked([read(constrained(space.present(flat)), None, 1) for flat in flats])
