"""Constraints, folded into one violation that is zero exactly where all of them hold."""

import contextlib
import inspect
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import compress
from typing import Any

import numba
import numpy as np
from numba import types

from heritable.checks import instance, number, one_of
from heritable.errors import IN_CONSTRAINT, FailedOutside, ScoreError
from heritable.evaluators.outcome import Reading, read
from heritable.evaluators.scores import as_constraint_rows
from heritable.native import FloatRows, Floats, compiled
from heritable.native.adapters import is_compiled, point_type, result_type
from heritable.spaces.base import Space

Function = Callable[[Any], Any]
_USUAL_TOLERANCE = 1e-4


@dataclass(frozen=True)
class Equal:
    """The constraint that `function(x)` is zero, to within `tolerance`."""

    function: Function
    tolerance: float = _USUAL_TOLERANCE

    def __post_init__(self) -> None:
        instance("function", self.function, Callable, "a function")
        number("tolerance", self.tolerance, 0)


@dataclass(frozen=True)
class Guard:
    """A constraint of any form, outside which the fitness and the other constraints are not called.

    The points that it turns away do not count in `nfev`.
    """

    constraint: Any


@dataclass(frozen=True)
class Constraint:
    """low <= function(x) <= high, for a function of one number or several."""

    function: Function
    low: Any
    high: Any
    takes_batches: bool = True  # SciPy's constraints take one point, even in a vectorised run
    guards: bool = False
    is_equality: bool = False

    @cached_property
    def _limits(self) -> FloatRows:
        return np.array(np.broadcast_arrays(np.ravel(self.low), np.ravel(self.high)), float)

    def excess(self, x: Any, count: int | None) -> Any:
        """How far a point, or each of `count` points, lies outside."""
        if count is not None and not self.takes_batches:
            return np.array([self.excess(point, None) for point in x])
        try:
            returned = self.function(x)
        except Exception as error:
            error.add_note(IN_CONSTRAINT)
            raise
        if count is None and isinstance(returned, float) and isinstance(self.low, float):
            return _outside_in_python(float(returned), self.low, self.high)
        values = as_constraint_rows(returned, count)
        if self._limits.shape[1] not in (1, values.shape[1]):
            raise ScoreError(
                f"a constraint gave {values.shape[1]} numbers for {self._limits.shape[1]} bounds"
            )
        totals = np.zeros(len(values))
        _add_excess(values, self._limits, totals)
        return float(totals[0]) if count is None else totals


@compiled(inline=True)
def _outside(value: float, low: float, high: float) -> float:
    """NaN passes through."""
    return 0.0 if low <= value <= high else low - value if value < low else value - high


_outside_in_python = inspect.unwrap(_outside)  # for one number, calling compiled code is slower


@compiled
def _add_excess(values: FloatRows, limits: FloatRows, totals: Floats) -> None:
    for i in range(len(values)):
        for j in range(values.shape[1]):
            k = min(j, limits.shape[1] - 1)
            totals[i] += _outside(values[i, j], limits[0, k], limits[1, k])


def _read_constraint(constraint: Any) -> list[Constraint]:
    if isinstance(constraint, Guard):
        return [replace(part, guards=True) for part in _read_constraint(constraint.constraint)]
    if isinstance(constraint, Equal):
        tolerance = float(constraint.tolerance)
        return [Constraint(constraint.function, -tolerance, tolerance, is_equality=True)]
    if callable(constraint):
        return [Constraint(constraint, -np.inf, 0.0)]
    if isinstance(constraint, Mapping) and callable(constraint.get("fun")):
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
    slack = np.where(np.equal(low, high), _USUAL_TOLERANCE, 0)
    whole = Constraint(function, low - slack, high + slack, False, is_equality=bool(slack.any()))
    # As in SciPy, `keep_feasible` is by component, and has no effect on an equality.
    are_guards = np.logical_and(getattr(constraint, "keep_feasible", False), slack == 0)
    if not are_guards.any():
        return [whole]
    if are_guards.all():
        return [replace(whole, guards=True)]
    guard_low = np.where(are_guards, low, -np.inf)
    guard_high = np.where(are_guards, high, np.inf)
    return [Constraint(function, guard_low, guard_high, False, guards=True), whole]


def read_constraints(constraints: Any) -> tuple[Constraint, ...]:
    if constraints is None:
        return ()
    several = isinstance(constraints, Iterable) and not isinstance(constraints, Mapping | str)
    listed = constraints if several else [constraints]
    return tuple(part for constraint in listed for part in _read_constraint(constraint))


def _copy(x: Any) -> Any:
    if isinstance(x, dict):
        return {name: _copy(value) for name, value in x.items()}
    if type(x) in (list, tuple):
        return type(x)(map(_copy, x))
    return x.copy() if isinstance(x, np.ndarray) else x


def _selected(batch: Any, chosen: Any) -> Any:
    if isinstance(batch, dict):
        return {name: _selected(column, chosen) for name, column in batch.items()}
    return batch[chosen] if isinstance(batch, np.ndarray) else list(compress(batch, chosen))


def _violation(constraints: list[Constraint], x: Any, count: int | None) -> Any:
    violation = 0.0
    for constraint in constraints:
        violation += constraint.excess(_copy(x), count)
    return violation


class Constrained:
    """A fitness that returns its objectives and then the violation. Each function gets its own x.

    A negative violation is that of the guards, which kept the point from the fitness.
    """

    def __init__(
        self, fitness: Any, constraints: tuple[Constraint, ...], objectives: int, vectorized: bool
    ) -> None:
        self.fitness = fitness
        self.objectives = objectives
        self.vectorized = vectorized
        self.guards = [constraint for constraint in constraints if constraint.guards]
        self.constraints = [constraint for constraint in constraints if not constraint.guards]

    def __call__(self, x: Any) -> Any:
        count = None
        if self.vectorized:
            count = len(next(iter(x.values())) if isinstance(x, dict) else x)
        if not self.guards:
            return self._inside_guards(x, count)
        excess = np.nan_to_num(np.atleast_1d(_violation(self.guards, x, count)), nan=np.inf)
        if not excess.any():
            return self._inside_guards(x, count)
        objectives = np.full((len(excess), self.objectives), np.nan)
        violations = -excess
        if excess.all():
            return Reading(objectives, False, None, violations)
        inner = self._inside_guards(_selected(x, excess == 0), int((excess == 0).sum()))
        objectives[excess == 0] = inner.objectives
        violations[excess == 0] = inner.violations
        outputs = iter(inner.outputs or [])
        spread: Any = (
            [{} if outside else next(outputs) for outside in excess] if inner.outputs else None
        )
        return Reading(objectives, inner.are_integers, spread, violations)

    def _inside_guards(self, x: Any, count: int | None) -> Any:
        try:
            returned = self.fitness(_copy(x))
        except Exception as error:
            raise self.explain(error, x, count)  # noqa: B904
        if count is None and self.objectives == 1 and isinstance(returned, float | int):
            return returned, _violation(self.constraints, x, None)
        reading = read(returned, count, self.objectives, self.objectives)
        return reading.plus_violations(_violation(self.constraints, x, count))

    def violation(self, x: Any, count: int | None) -> Floats:
        """Without calling the fitness. It is negative for a point that a guard turns away."""
        totals = np.zeros(count or 1) - _violation(self.guards, x, count)
        if (inside := totals == 0).any():
            x, count = (_selected(x, inside), int(inside.sum())) if count else (x, None)
            totals[inside] = _violation(self.constraints, x, count)
        return totals

    def explain(self, error: Exception, x: Any, count: int | None = None) -> Exception:
        """A fitness need not have a value where the constraints do not hold."""
        with contextlib.suppress(Exception):  # a constraint that fails too cannot excuse it
            violation = np.max(_violation(self.constraints, x, count))
            if violation > 0 and not isinstance(error, ScoreError):
                return FailedOutside.of(error, float(violation))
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


@lru_cache(maxsize=64)
def _compile(fitness: Any, constraints: tuple[Constraint, ...]) -> Function:
    if not constraints:
        return numba.njit(lambda x: (float(fitness(x)), 0.0))
    rest = _compile(fitness, constraints[:-1])
    function = constraints[-1].function
    low = constraints[-1].low
    high = constraints[-1].high

    def with_one_more(x: Any) -> tuple[float, float]:
        score, violation = rest(x.copy())
        return score, violation + _outside(function(x), low, high)

    return numba.njit(with_one_more)
