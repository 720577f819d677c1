"""The `constraints=` option, and the fitness that calls them beside the user's."""

import contextlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import chain, compress
from typing import Any

import numba
import numpy as np
from numba import types

from heritable.checks import instance, number, one_of
from heritable.constraint_table import Limit, Requirement, Values
from heritable.details import Detail
from heritable.errors import IN_CONSTRAINT, FailedOutside, ScoreError
from heritable.evaluators.outcome import COLUMNS, Reading, Single, copy_of, read
from heritable.evaluators.requirements import (
    USUAL_TOLERANCE,
    by_point,
    equality,
    outside,
    value_of,
    violation_of,
    violations_of,
)
from heritable.native.adapters import is_compiled, point_type, result_type
from heritable.spaces.base import Space
from heritable.spaces.slopes import MOST_WITH_JACOBIANS

Function = Callable[[Any], Any]


@dataclass(frozen=True)
class Equal:
    """The constraint that `function(x)` is zero, to within `tolerance`."""

    function: Function
    tolerance: float = USUAL_TOLERANCE

    def __post_init__(self) -> None:
        wanted = "a function (an Outcome takes values, as equalities=)"
        instance("Equal's function", self.function, Callable, wanted)
        number("tolerance", self.tolerance, 0)


@dataclass(frozen=True)
class Guard:
    """One constraint or several, outside which the fitness and the others are not called.

    The points that it turns away do not count in `nfev`.
    """

    constraint: Any

    def __post_init__(self) -> None:
        if isinstance(self.constraint, Iterator):  # which can be read only once
            object.__setattr__(self, "constraint", list(self.constraint))


@dataclass(frozen=True)
class Constraint:
    """A function of one number or several, and what is required of it."""

    function: Function
    requirement: Requirement
    takes_batches: bool = True  # SciPy's constraints take one point, even in a vectorised run
    jacobian: Function | None = None

    def value(self, x: Any, count: int | None) -> Any:
        """At a point, or a row for each of `count` points."""
        if count is not None and not self.takes_batches:
            return value_of(self.requirement, [self.value(point, None) for point in x], count)
        return value_of(self.requirement, _call(self.function, x), count)

    def slopes(self, x: Any) -> Any:
        assert self.jacobian
        returned = _call(self.jacobian, x)
        return returned.toarray() if hasattr(returned, "toarray") else copy_of(returned)

    def as_guard(self) -> "Constraint":
        return replace(self, requirement=self.requirement._replace(guards=True))


def _call(function: Function, x: Any) -> Any:
    try:
        return function(x)
    except Exception as error:
        error.add_note(IN_CONSTRAINT)
        raise


def _jacobian_of(constraint: Any) -> Function | None:
    """Of one of SciPy's constraints, whose `jac` may also name a kind of difference."""
    if isinstance(constraint, Mapping):
        jac: Any = constraint.get("jac")
        return (lambda x: jac(x, *constraint.get("args", ()))) if callable(jac) else None
    if hasattr(constraint, "fun"):
        jac = getattr(constraint, "jac", None)
        return jac if callable(jac) else None
    return (lambda x: constraint.A) if hasattr(constraint, "A") else lambda x: np.eye(np.size(x))


def _read_constraint(name: str, constraint: Any) -> list[Constraint]:
    if isinstance(constraint, Guard):
        return [part.as_guard() for part in _read_constraint(name, constraint.constraint)]
    if isinstance(constraint, Equal):
        return [Constraint(constraint.function, equality(name, float(constraint.tolerance)))]
    if callable(constraint):
        return [Constraint(constraint, Requirement(name))]
    if _is_scipy_dict(constraint):
        instance("a constraint's fun", constraint.get("fun"), Callable, "a function")
        kind = one_of("a constraint's type", constraint.get("type"), ("ineq", "eq"))
        low = 0.0
        high = np.inf if kind == "ineq" else 0.0  # SciPy's inequalities hold at >= 0

        def function(x: Any) -> Any:
            return constraint["fun"](x, *constraint.get("args", ()))

    elif hasattr(constraint, "lb") and hasattr(constraint, "ub"):
        low, high = constraint.lb, constraint.ub
        linear: Any = constraint.A.dot if hasattr(constraint, "A") else np.asarray
        function = constraint.fun if hasattr(constraint, "fun") else linear
    else:
        raise TypeError(
            f"constraints must be functions, Equal, Guard or SciPy's, not {constraint!r}"
        )
    slack = np.where(np.equal(low, high), USUAL_TOLERANCE, 0)
    requirement = Requirement(name, *_limits(low - slack, high + slack), bool(slack.any()))
    whole = Constraint(
        function, requirement, takes_batches=False, jacobian=_jacobian_of(constraint)
    )
    # As in SciPy, `keep_feasible` is by component, and has no effect on an equality.
    are_guards = np.logical_and(getattr(constraint, "keep_feasible", False), slack == 0)
    if not are_guards.any():
        return [whole]
    if are_guards.all():
        return [whole.as_guard()]
    limits = _limits(np.where(are_guards, low, -np.inf), np.where(are_guards, high, np.inf))
    return [replace(whole, requirement=Requirement(name, *limits)).as_guard(), whole]


def _is_scipy_dict(given: Any) -> bool:
    """In a dict by name, "type" would be a constraint and not a word."""
    if not isinstance(given, Mapping):
        return False
    lacks_type = "fun" in given and given.keys() <= {"fun", "jac", "args"}
    return lacks_type or isinstance(given.get("type"), str)


def _limits(low: Any, high: Any) -> tuple[Limit, Limit]:
    lows, highs = np.array(np.broadcast_arrays(np.ravel(low), np.ravel(high)), float).tolist()
    return (lows[0], highs[0]) if len(lows) == 1 else (tuple(lows), tuple(highs))


def read_constraints(constraints: Any) -> tuple[Constraint, ...]:
    """One constraint, a list of them, or a dict of them by name."""
    if constraints is None:
        return ()
    named: dict[str, Any] = {}
    for name, constraint in _with_names(constraints, "constraint"):
        instance("a constraint's name", name, str, "a string")
        if name in COLUMNS:
            raise ValueError(f"a constraint cannot be named {name!r}, as a column already is")
        if name in named:
            raise ValueError(f"two constraints are named {name!r}")
        named[name] = constraint
    return tuple(part for name, one in named.items() for part in _read_constraint(name, one))


def _with_names(given: Any, name: Any) -> list[tuple[Any, Any]]:
    """Single constraints, out of lists, dicts and guards. The items of a list are numbered."""
    if isinstance(given, Guard):
        return [(own, Guard(one)) for own, one in _with_names(given.constraint, name)]
    if isinstance(given, Mapping) and not _is_scipy_dict(given):
        parts = list(given.items())
    elif isinstance(given, Iterable) and not isinstance(given, Mapping | str):
        parts = [(f"{name}_{i}", one) for i, one in enumerate(given)]
    else:
        return [(name, given)]
    return [pair for own, part in parts for pair in _with_names(part, own)]


def _copy(x: Any) -> Any:
    if isinstance(x, np.ndarray):
        return x.copy()
    if isinstance(x, dict):
        return {name: _copy(value) for name, value in x.items()}
    if type(x) in (list, tuple):
        return type(x)(map(_copy, x))
    return x


def batch_length(batch: Any) -> int:
    return len(next(iter(batch.values())) if isinstance(batch, dict) else batch)


def _selected(batch: Any, chosen: Any) -> Any:
    if isinstance(batch, dict):
        return {name: _selected(column, chosen) for name, column in batch.items()}
    return batch[chosen] if isinstance(batch, np.ndarray) else list(compress(batch, chosen))


def _point_of(batch: Any, place: int) -> Any:
    if isinstance(batch, dict):
        return {name: _point_of(column, place) for name, column in batch.items()}
    return batch[place]


def _call_each(constraints: list[Constraint], x: Any, count: int | None) -> Values:
    values = {}
    for constraint in constraints:
        values[constraint.requirement] = constraint.value(_copy(x), count)
    return values


def _values(constraints: list[Constraint], x: Any, count: int | None) -> Sequence[Values]:
    return by_point(_call_each(constraints, x, count), count)


class Constrained:
    """A fitness that returns a `Reading` with its constraints. Each function gets its own x.

    A negative violation is that of the guards, which kept the point from the fitness.
    """

    def __init__(
        self, fitness: Any, constraints: tuple[Constraint, ...], objectives: int, vectorized: bool
    ) -> None:
        self.fitness = fitness
        self.objectives = objectives
        self.vectorized = vectorized
        self.guards = [one for one in constraints if one.requirement.guards]
        self.constraints = [one for one in constraints if not one.requirement.guards]
        self._guard_names = {one.requirement.name for one in self.guards}
        self._with_jacobians = {one.requirement.name: one for one in constraints if one.jacobian}

    def __call__(self, x: Any) -> Reading | Single:
        count = batch_length(x) if self.vectorized else None
        if not self.guards:
            return self._inside_guards(x, count)
        of_guards = _values(self.guards, x, count)
        excess = np.nan_to_num(violations_of(of_guards), nan=np.inf)
        each = list(of_guards)
        objectives = np.full((len(each), self.objectives), np.nan)
        violations = -excess
        inside = np.flatnonzero(excess == 0)
        if not len(inside):
            return Reading(objectives, False, None, violations, each)
        if len(inside) < len(each):
            x = _selected(x, excess == 0)
            count = len(inside)
        inner = read(self._inside_guards(x, count), count, self.objectives)
        if shared := self._guard_names.intersection(chain(*inner.outcome_keys)):
            raise ScoreError(f"two constraints are named {min(shared)!r}")
        objectives[inside] = inner.objectives
        violations[inside] = inner.violations
        outputs: list[dict[str, Any]] = [{} for _ in each]
        details: list[Detail | None] = [None] * len(each)
        for i, place in enumerate(inside.tolist()):
            details[place] = inner.details[i] if inner.details else None
            if inner.constraints:
                each[place] |= inner.constraints[i]
            outputs[place] = inner.outputs[i] if inner.outputs else {}
        whole = inner._replace(objectives=objectives, outputs=outputs, violations=violations)
        return whole._replace(constraints=each, details=inner.details and details)

    def _inside_guards(self, x: Any, count: int | None) -> Reading | Single:
        try:
            returned = self.fitness(_copy(x))
        except Exception as error:
            raise self.explain(error, x, count)  # noqa: B904
        if count is None and self.objectives == 1 and isinstance(returned, float):
            values = _call_each(self.constraints, x, None)
            return Single(returned, violation_of(values), values)
        reading = read(returned, count, self.objectives).under(_values(self.constraints, x, count))
        if reading.details and self._with_jacobians:
            details = [
                self._add_jacobians(detail, x if count is None else _point_of(x, place))
                for place, detail in enumerate(reading.details)
            ]
            return reading._replace(details=details)
        return reading

    def _add_jacobians(self, detail: Detail | None, x: Any) -> Detail | None:
        """Only beside a gradient, as differences of the score give those of the constraints too."""
        is_too_large = isinstance(x, np.ndarray) and x.size > MOST_WITH_JACOBIANS
        if detail is None or detail.gradient is None or is_too_large:
            return detail
        jacobians = {name: one.slopes(_copy(x)) for name, one in self._with_jacobians.items()}
        return replace(detail, jacobians=jacobians)

    def explain(self, error: Exception, x: Any, count: int | None = None) -> Exception:
        """A fitness need not have a value where the constraints do not hold."""
        with contextlib.suppress(Exception):  # a constraint that fails too cannot excuse it
            each = _values(self.constraints, x, count)
            violation = violations_of(each).max()
            if violation > 0 and not isinstance(error, ScoreError):
                return FailedOutside.of(error, float(violation), each)
        return error

    def compiled_for(self, space: Space) -> Function | None:
        """The same as one Numba function, if it is made of Numba functions of one number."""
        functions = [self.fitness, *(constraint.function for constraint in self.constraints)]
        is_plain = self.objectives == 1 and not (self.vectorized or self.guards)
        if not (
            is_plain
            and space.is_array
            and all(constraint.takes_batches for constraint in self.constraints)
        ):
            return None
        kinds = (is_compiled(f) and result_type(f, point_type(space.dtype)) for f in functions)
        are_numbers = all(isinstance(kind, types.Integer | types.Float) for kind in kinds)
        return _compile(self.fitness, tuple(self.constraints)) if are_numbers else None


_outside = numba.njit(outside, inline="always")


@lru_cache(maxsize=64)
def _compile(fitness: Any, constraints: tuple[Constraint, ...]) -> Function:
    """It returns the score, the violation and then the value of each constraint."""
    if not constraints:
        return numba.njit(lambda x: (float(fitness(x)), 0.0))
    rest = _compile(fitness, constraints[:-1])
    function = constraints[-1].function
    low = constraints[-1].requirement.low
    high = constraints[-1].requirement.high

    def with_one_more(x: Any) -> tuple[float, ...]:
        so_far = rest(x.copy())
        value = float(function(x))
        violation = so_far[1] + _outside(value, low, high)
        return (so_far[0], violation) + so_far[2:] + (value,)  # noqa: RUF005

    return numba.njit(with_one_more)
