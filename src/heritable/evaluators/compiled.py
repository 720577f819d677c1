"""Fitness that the compiled loop calls directly: Numba functions and built-in problems."""

import math
from functools import lru_cache
from typing import Any

import numba
import numpy as np
from numba import types

from heritable.errors import ScoreError
from heritable.evaluators.base import Entries, Evaluator
from heritable.evaluators.constraints import Constrained
from heritable.evaluators.scores import HOW_MANY
from heritable.native import Address, FloatRows, Floats, Ints, WordRows, Words, compiled
from heritable.native.adapters import CompiledCallback, is_compiled, point_type, result_type
from heritable.native.machine import address_of, array_at, call_function, view
from heritable.problems.base import Problem
from heritable.spaces.base import Space

_NUMBER = types.Integer | types.Float | types.Boolean
_LONGEST_STRIDE = 64  # bounds how far calls that turn slow can overrun `max_time`


class ProblemEvaluator(Evaluator):
    problem: Problem

    def __init__(self, problem: Problem, entries: Entries, threads: int) -> None:
        super().__init__(entries, 1)
        self.problem = problem
        self.lanes = 1 if problem.changing else threads

    @compiled(inline=True)
    def score(self, slot: int, genome: Words, values: Floats, lane: int) -> None:
        values[0] = self.problem.score(genome)


def can_call_natively(fitness: Any, space: Space, outputs: int) -> bool:
    """Any other Numba function is called like a plain one, which checks what it returns."""
    if not (is_compiled(fitness) and space.is_numeric):
        return False
    returned = result_type(fitness, point_type(space.dtype))
    if outputs == 1:
        return isinstance(returned, _NUMBER)
    is_row = isinstance(returned, types.UniTuple) or getattr(returned, "ndim", 0) == 1
    return is_row and isinstance(returned.dtype, _NUMBER)


@lru_cache(maxsize=256)
def _adapt(fitness: Any, dtype: np.dtype[Any], outputs: int) -> CompiledCallback:
    """Several outputs are written just before the point."""
    item = dtype.base.type
    length = math.prod(dtype.shape)
    shape = dtype.shape
    as_point = _whole if shape else _first
    if len(shape) > 1:
        as_point = numba.njit(lambda items: items.reshape(shape), inline="always")
    if outputs == 1:
        return CompiledCallback(lambda point: fitness(as_point(array_at(point, length, item))))
    complaint = f"the fitness returned too few or too many numbers; expected {outputs} real numbers"
    complaint += f"; {HOW_MANY}"

    def write_outputs(point: int) -> float:
        returned = fitness(as_point(array_at(point, length, item)))
        if len(returned) != outputs:
            raise ScoreError(complaint)
        for k in range(outputs):
            array_at(point - 8 * outputs, outputs, np.float64)[k] = returned[k]
        return returned[0]

    return CompiledCallback(write_outputs)


_whole = numba.njit(lambda items: items, inline="always")
_first = numba.njit(lambda items: items[0], inline="always")


class CompiledEvaluator(Evaluator):
    function: Address
    points: WordRows  # a copy of the point for each thread, which the function may change

    def __init__(self, fitness: Any, entries: Entries, outputs: int, threads: int | None) -> None:
        """`threads` is None if the user named none."""
        super().__init__(entries, outputs)
        self._prepare(fitness, fitness, outputs, threads)

    def _prepare(self, function: Any, fitness: Any, returned: int, threads: int | None) -> None:
        """`function` gives so many numbers, and first those of the `fitness`."""
        entries = self.entries
        space = entries.pool.given
        self._adapter = _adapt(function, space.dtype, returned)
        self.function = self._adapter.address
        kind = result_type(fitness, point_type(space.dtype))
        entries.saw_integers |= isinstance(getattr(kind, "dtype", kind), types.Integer)
        # A function may call C code that keeps a work array, so only the user can vouch for it.
        self.lanes = threads or 1
        if self.lanes == 1:
            self.longest_stride = _LONGEST_STRIDE
        self.points = np.zeros((self.lanes, returned + space.point_bytes // 8 + 24), np.uint64)

    @compiled(inline=True)
    def call(self, genome: Words, values: Floats, lane: int, count: int) -> Floats:
        """Fills `values`. Returns all `count` of the numbers, if there are several."""
        start = address_of(view(self.points, lane * self.points.shape[1], 0, np.uint64))
        point = (start + 8 * count + 63) & -64  # cache lines of its own
        self.entries.pool.given.unpack(genome, point)
        values[0] = call_function(self.function, point)
        returned = array_at(point - 8 * count, count, np.float64)
        for k in range(1, len(values)):
            values[k] = returned[k]
        return returned

    @compiled(inline=True)
    def score(self, slot: int, genome: Words, values: Floats, lane: int) -> None:
        self.call(genome, values, lane, len(values))


class ConstrainedEvaluator(CompiledEvaluator):
    """For a function that gives the score, the violation and then each constraint."""

    columns: Ints  # of the constraints in the pool's table; none if it is not kept
    returned: int
    early: FloatRows  # the values of the first entries
    first_id: int

    def __init__(
        self, function: Any, given: Constrained, entries: Entries, threads: int | None
    ) -> None:
        Evaluator.__init__(self, entries, 2)
        self._given = given
        self.returned = 2 + len(given.constraints)
        requirements = [one.requirement for one in given.constraints]
        self.columns = entries.columns_for(requirements)
        self.early, self.first_id = entries.early_rows_for(requirements)
        self._prepare(function, given.fitness, self.returned, threads)

    def explain(self, error: Exception, genome: Words) -> Exception:
        return self._given.explain(error, self.entries.pool.given.decode(genome[None])[0])

    @compiled(inline=True)
    def score(self, slot: int, genome: Words, values: Floats, lane: int) -> None:
        returned = self.call(genome, values, lane, self.returned)
        table = self.entries.pool.constraints.values
        row = self.entries.rows[slot]
        for k in range(len(self.columns)):
            table[row, self.columns[k]] = returned[2 + k]
        place = self.entries.ids[slot] - self.first_id
        if 0 <= place < len(self.early):
            for k in range(self.early.shape[1]):
                self.early[place, k] = returned[2 + k]
