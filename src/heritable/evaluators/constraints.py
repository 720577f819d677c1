"""Constraints, folded into one violation that is zero exactly where all of them hold."""

import inspect
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import numba
import numpy as np
from numba import types

from heritable.checks import instance, number, one_of
from heritable.errors import IN_CONSTRAINT, ScoreError
from heritable.evaluators.scores import as_numbers, as_score_rows, describe
from heritable.native import FloatRows, Floats, compiled
from heritable.native.adapters import is_compiled, point_type, result_type
from heritable.spaces.base import Space

Function = Callable[[Any], Any]
_USUAL_TOLERANCE = 1e-4
_TRUTHS = {bool, np.bool_}


@dataclass(frozen=True)
class Equal:
    """The constraint that `function(x)` is zero, to within `tolerance`."""

    function: Function
    tolerance: float = _USUAL_TOLERANCE

    def __post_init__(self) -> None:
        instance("function", self.function, Callable, "a function")
        number("tolerance", self.tolerance, 0)


@dataclass(frozen=True)
class _Band:
    """low <= function(x) <= high, for a function of one number or several."""

    function: Function
    low: Any
    high: Any
    takes_batches: bool = True  # SciPy's constraints take one point, even in a vectorised run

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
        values = as_numbers(returned)
        items = returned if isinstance(returned, list | tuple) else ()
        if (values is not None and values.dtype.kind == "b") or _TRUTHS & set(map(type, items)):
            raise ScoreError(
                "a constraint returned True or False; return a number that is <= 0 where it holds"
            )
        if values is None or (count is not None and values.shape[:1] != (count,)):
            wanted = (
                "one or more numbers"
                if count is None
                else f"a number or row for each of {count} points, as vectorized=True"
            )
            raise ScoreError(f"a constraint returned {describe(returned)}; expected {wanted}")
        values = np.ascontiguousarray(values.reshape(count or 1, -1), float)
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


def _band(constraint: Any) -> _Band:
    if isinstance(constraint, Equal):
        return _Band(constraint.function, -float(constraint.tolerance), float(constraint.tolerance))
    if callable(constraint):
        return _Band(constraint, -np.inf, 0.0)
    if isinstance(constraint, Mapping) and callable(constraint.get("fun")):
        kind = one_of("a constraint's type", constraint.get("type"), ("ineq", "eq"))
        low, high = 0.0, np.inf if kind == "ineq" else 0.0  # SciPy's inequalities hold at >= 0

        def function(x: Any) -> Any:
            return constraint["fun"](x, *constraint.get("args", ()))

    elif hasattr(constraint, "lb") and hasattr(constraint, "ub"):
        low, high = constraint.lb, constraint.ub
        linear: Any = constraint.A.dot if hasattr(constraint, "A") else np.asarray
        function = constraint.fun if hasattr(constraint, "fun") else linear
    else:
        raise TypeError(
            f"constraints must be functions, Equal(function) or SciPy's, not {constraint!r}"
        )
    slack = np.where(np.equal(low, high), _USUAL_TOLERANCE, 0)
    return _Band(function, low - slack, high + slack, takes_batches=False)


def read_constraints(constraints: Any) -> tuple[_Band, ...]:
    if constraints is None:
        return ()
    several = isinstance(constraints, Iterable) and not isinstance(constraints, Mapping | str)
    return tuple(map(_band, constraints if several else [constraints]))


def _copy(x: Any) -> Any:
    if isinstance(x, dict):
        return {name: _copy(value) for name, value in x.items()}
    return x.copy() if isinstance(x, np.ndarray) else x


@dataclass(frozen=True)
class _Constrained:
    """A class rather than a closure, so that any process pool can send it."""

    fitness: Function
    bands: tuple[_Band, ...]
    objectives: int
    vectorized: bool

    def __call__(self, x: Any) -> Any:
        count = None
        if self.vectorized:
            count = len(next(iter(x.values())) if isinstance(x, dict) else x)
        scores, violation = self.fitness(_copy(x)), 0.0
        is_lone = count is None and self.objectives == 1 and isinstance(scores, float)
        # A copy, as a constraint may reuse the fitness's array.
        rows: Any = [[scores]] if is_lone else as_score_rows(scores, count, self.objectives).copy()
        for band in self.bands:
            violation += band.excess(_copy(x), count)
        return (*rows[0], violation) if count is None else np.column_stack([rows, violation])


def with_violation(
    fitness: Function, bands: tuple[_Band, ...], space: Space, objectives: int, vectorized: bool
) -> Function:
    """A function that returns the objectives and then the violation. Each call gets its own x."""

    def is_native(function: Any, returning: Any) -> bool:
        return is_compiled(function) and isinstance(
            result_type(function, point_type(space.dtype)), returning
        )

    number = types.Integer | types.Float
    if (
        space.is_array
        and objectives == 1
        and not vectorized
        and is_native(fitness, number)
        and all(band.takes_batches and is_native(band.function, number) for band in bands)
    ):
        return _compile(fitness, bands)
    return _Constrained(fitness, bands, objectives, vectorized)


@lru_cache(maxsize=64)
def _compile(fitness: Any, bands: tuple[_Band, ...]) -> Function:
    if not bands:
        return numba.njit(lambda x: (float(fitness(x)), 0.0))
    rest, function, low, high = (
        _compile(fitness, bands[:-1]),
        bands[-1].function,
        bands[-1].low,
        bands[-1].high,
    )

    def with_one_more(x: Any) -> tuple[float, float]:
        score, violation = rest(x.copy())
        return score, violation + _outside(function(x), low, high)

    return numba.njit(with_one_more)
