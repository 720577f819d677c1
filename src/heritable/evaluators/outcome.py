"""A score that comes with constraints and other outputs, and the reading of any result."""

import difflib
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from heritable.constraint_table import Requirement, Values
from heritable.details import Detail
from heritable.errors import ScoreError
from heritable.evaluators.requirements import by_point, equality, value_of, violations_of
from heritable.evaluators.scores import as_score_rows, describe
from heritable.evaluators.tensors import on_host
from heritable.native import FloatRows, Floats, Ints

COLUMNS = ("x", "fun", "violation", "error", "seconds", "changes")  # of `Result.evaluations`
_FLOATS = {float, np.float64}
_inequality = lru_cache(maxsize=2**16)(Requirement)
_LEAST_LIKENESS = 0.85  # of a misspelt keyword to the right one, by difflib's ratio


class Outcome:
    """All that one call of a fitness found.

    fun: the score, or the objectives.
    constraints: a number or several, each <= 0 where it holds; or a dict of them by name.
    equalities: likewise, but each is within 1e-4 of 0 where it holds.
    gradient: the slopes of `fun`, shaped like the point. NaN stands for any that are unknown.
    Any other keyword is an output, which becomes a column of `Result.evaluations`.

    From a vectorised fitness, each of these has an item for every point.
    """

    def __init__(
        self,
        fun: Any,
        constraints: Any = None,
        *,
        equalities: Any = None,
        gradient: Any = None,
        **outputs: Any,
    ) -> None:
        if taken := [name for name in outputs if name in COLUMNS]:
            raise ScoreError(f"an output cannot be named {taken[0]!r}, as a column already is")
        if constraints is None and (name := next(filter(_means_constraints, outputs), None)):
            raise ScoreError(
                f"Outcome would keep {name!r} as an output, and not enforce it. "
                "Write constraints=, or give the output another name"
            )
        if equalities is None and (name := next(filter(_means_equalities, outputs), None)):
            raise ScoreError(
                f"Outcome would keep {name!r} as an output, and not enforce it. "
                "Write equalities=, or give the output another name"
            )
        self.fun = copy_of(fun)
        self.constraints = copy_of(constraints)
        self.equalities = copy_of(equalities)
        self.gradient = copy_of(gradient)
        self.outputs = {name: copy_of(value) for name, value in outputs.items()}

    def __repr__(self) -> str:
        keywords = {"constraints": self.constraints, "equalities": self.equalities}
        keywords |= {"gradient": self.gradient} | self.outputs
        shown = (f", {name}={value!r}" for name, value in keywords.items() if value is not None)
        return f"Outcome({self.fun!r}{''.join(shown)})"

    def scored(self, count: int | None) -> tuple[Any, list[Detail | None] | None]:
        """The score and any detail, of `count` points or of one."""
        return self.fun, None


@lru_cache(maxsize=1024)
def _means_constraints(name: str) -> bool:
    """Whether the name is a misspelling or a usual abbreviation, or the keyword of `tell`."""
    name = name.casefold()
    if name in ("cons", "constr", "constrs", "ineq", "inequalities"):
        return True
    if name in ("constant", "constants"):
        return False
    return bool(difflib.get_close_matches(name, ["constraints", "violations"], 1, _LEAST_LIKENESS))


def _means_equalities(name: str) -> bool:
    """By a list, as likeness would also catch "qualities" and "equities"."""
    return name.casefold() in ("eq", "equality", "equalities", "equalites", "equalitys")


def copy_of(value: Any) -> Any:
    """A copy, as a simulator may write its next results into the same array or list."""
    if value is None or isinstance(value, float | int | str):
        return value
    if isinstance(value, dict):
        return {key: copy_of(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return (list if isinstance(value, list) else tuple)(map(copy_of, value))
    if hasattr(value, "filled"):  # a masked item is undefined, whatever lies under the mask
        return value.astype(float).filled(np.nan)
    return value.copy() if isinstance(value, np.ndarray) else on_host(value)


class Reading(NamedTuple):
    """What one call, or one `tell`, gave for its points: a row or an item for each."""

    objectives: FloatRows
    are_integers: bool
    outputs: list[dict[str, Any]] | None = None
    violations: Floats | None = None
    constraints: Sequence[Values] | None = None  # of which the violations are the sums
    # The names that the outcomes with a score gave their constraints: one set, if all is well.
    outcome_keys: tuple[frozenset[str], ...] = ()
    details: list[Detail | None] | None = None

    @classmethod
    def of(
        cls,
        values: FloatRows,
        objectives: int,
        are_integers: bool,
        outputs: list[dict[str, Any]] | None = None,
    ) -> "Reading":
        """The inverse of `values`."""
        if values.shape[1] == objectives:
            return cls(values, are_integers, outputs)
        return cls(values[:, :objectives], are_integers, outputs, values[:, objectives])

    @property
    def values(self) -> FloatRows:
        """The rows that compiled code takes: the objectives, and then any violation."""
        if self.violations is None:
            return self.objectives
        count, objectives = self.objectives.shape
        values = np.empty((count, objectives + 1))
        values[:, :objectives] = self.objectives
        values[:, objectives] = self.violations
        return values

    def under(self, constraints: Sequence[Values]) -> "Reading":
        """With these constraints besides any that it has."""
        violations = violations_of(constraints)
        if self.violations is not None:
            violations += self.violations
        if self.constraints:
            pairs = zip(self.constraints, constraints, strict=True)
            constraints = [joined(own, more) for own, more in pairs]
        objectives, are_integers, outputs, _, _, keys, details = self
        return Reading(objectives, are_integers, outputs, violations, constraints, keys, details)

    def take(self, places: Ints) -> "Reading":
        return self._replace(
            objectives=self.objectives[places],
            outputs=self.outputs and [self.outputs[place] for place in places],
            violations=None if self.violations is None else self.violations[places],
            constraints=self.constraints and [self.constraints[place] for place in places],
            details=self.details and [self.details[place] for place in places],
        )


@dataclass(slots=True)
class Single:
    """One point's plain score and its constraints: a `Reading` that has yet to be built."""

    fun: float
    violation: float
    constraints: Values
    outputs: None = None


def joined(values: Values, more: Values) -> Values:
    if shared := {own.name for own in values} & {own.name for own in more}:
        raise ScoreError(f"two constraints are named {min(shared)!r}")
    return values | more


def are_floats(returned: Any, count: int) -> bool:
    """Whether it is a list of so many floats, which needs none of `read`'s checks."""
    return (
        type(returned) is list
        and len(returned) == count
        and _FLOATS.issuperset(map(type, returned))
    )


def read(
    returned: Any, count: int | None, objectives: int, source: str = "the fitness returned"
) -> Reading:
    """For `count` points, or one if that is None."""
    if isinstance(returned, Reading):
        return returned
    if isinstance(returned, Single):
        violations = np.array([returned.violation])
        return Reading(np.array([[returned.fun]]), False, None, violations, [returned.constraints])
    if isinstance(returned, Outcome):
        return _read_outcome(returned, count, objectives, source)
    try:
        rows = as_score_rows(returned, count, objectives, source)
    except ScoreError:
        listed = isinstance(returned, list | tuple) and len(returned) == count
        if not (listed and any(isinstance(one, Outcome) for one in returned)):
            raise
        each = [one if isinstance(one, Outcome) else Outcome(one) for one in returned]
        readings = [_read_outcome(one, None, objectives, source) for one in each]
        return stacked(readings)
    return Reading(np.array(rows, float, order="C"), _is_integer(returned))


def stacked(readings: list[Reading]) -> Reading:
    """Those of single points as one."""
    details = [one.details[0] if one.details else None for one in readings]
    return Reading(
        np.vstack([one.objectives for one in readings]),
        readings[0].are_integers,
        [one.outputs[0] if one.outputs else {} for one in readings],
        np.array([0.0 if one.violations is None else one.violations[0] for one in readings]),
        [one.constraints[0] if one.constraints else {} for one in readings],
        tuple(dict.fromkeys(keys for one in readings for keys in one.outcome_keys)),
        details if any(details) else None,
    )


def _is_integer(returned: Any) -> bool:
    """Whether the first score is of an integer type."""
    if isinstance(returned, float):
        return False
    while isinstance(returned, list | tuple):
        returned = returned[0]
    if isinstance(returned, np.ndarray):
        returned = np.asarray(returned).flat[0]
    return not isinstance(returned, float) and isinstance(returned, Integral)


def _is_array(value: Any) -> bool:
    return isinstance(value, np.ndarray) and value.ndim > 0


def _read_outcome(outcome: Outcome, count: int | None, objectives: int, source: str) -> Reading:
    fun, details = outcome.scored(count)
    if objectives > 1 and details and details[0] and details[0].residuals is not None:
        raise ScoreError("residuals make one objective; for a front, return sums of squares")
    if count is None and objectives == 1 and isinstance(fun, float):
        scores = np.array([[fun]])
    else:
        scores = np.array(as_score_rows(fun, count, objectives, source), float)
    if outcome.gradient is not None:
        gradients = [outcome.gradient] if count is None else _gradients(outcome.gradient, count)
        pairs = zip(details or [None] * len(gradients), gradients, strict=True)
        details = [replace(detail or Detail(), gradient=own) for detail, own in pairs]
    outputs = [outcome.outputs]
    if count is not None:
        for name, column in outcome.outputs.items():
            if isinstance(column, str) or not hasattr(column, "__len__") or len(column) != count:
                raise ScoreError(f"the output {name} is {describe(column)}; expected {count} items")
        outputs = [{n: column[i] for n, column in outcome.outputs.items()} for i in range(count)]
    each: Sequence[Values] | None = None
    if outcome.constraints is not None:
        each = _by_name("constraints", outcome.constraints, _inequality, count)
    if outcome.equalities is not None:
        equalities = _by_name("equalities", outcome.equalities, equality, count)
        each = list(map(joined, each, equalities)) if each else equalities
    has_keys = each and any(map(math.isfinite, scores[:, 0].tolist()))
    return Reading(
        scores,
        _is_integer(fun),
        outputs if outcome.outputs else None,
        violations_of(each) if each else np.zeros(len(scores)),
        each,
        (frozenset([one.name for one in each[0]]),) if each and has_keys and each[0] else (),
        details,
    )


def _gradients(given: Any, count: int) -> list[Any]:
    """Each point's own, out of those of a batch."""
    if isinstance(given, Mapping):
        columns = {name: _gradients(own, count) for name, own in given.items() if own is not None}
        return [{name: column[i] for name, column in columns.items()} for i in range(count)]
    if not (isinstance(given, list | tuple) or _is_array(given)) or len(given) != count:
        raise ScoreError(
            f"the gradient is {describe(given)}; expected one for each of {count} points"
        )
    return list(given)


def _by_name(keyword: str, given: Any, requirement_for: Any, count: int | None) -> Sequence[Values]:
    """What has no name goes by the keyword that it was given as."""
    values: Values = {}
    for name, returned in given.items() if isinstance(given, Mapping) else [(keyword, given)]:
        if not isinstance(name, str):
            raise ScoreError(f"the names of {keyword} must be strings, not {name!r}")
        if name in COLUMNS:
            raise ScoreError(f"a constraint cannot be named {name!r}, as a column already is")
        if count and isinstance(returned, list | tuple) and any(map(_is_array, returned)):
            if {len(np.atleast_1d(one)) for one in returned} != {count}:
                raise ScoreError(f"{name} lists arrays, so each needs {count} items, one a point")
            returned = np.column_stack(returned)
        requirement = requirement_for(name)
        values[requirement] = value_of(requirement, returned, count)
    return by_point(values, count)
