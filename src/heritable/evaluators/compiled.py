"""Fitness that the compiled loop calls directly: Numba functions and built-in problems."""

from functools import lru_cache
from typing import Any

import numpy as np
from numba import types

from heritable.evaluators.base import Evaluator, Sheet
from heritable.native import WordRows, Words, compiled
from heritable.native.adapters import Adapter, is_compiled, point_type, result_type
from heritable.native.machine import address_of, array_at, call_function, view
from heritable.problems.base import Problem
from heritable.spaces.base import Space

_NUMBER = types.Integer | types.Float | types.Boolean


class ProblemEvaluator(Evaluator):
    problem: Problem

    def __init__(self, problem: Problem, sheet: Sheet, threads: int) -> None:
        self.problem, self.sheet, self.lanes = problem, sheet, threads

    @compiled(inline=True)
    def score(self, genome: Words, lane: int) -> float:
        return self.problem.score(genome)


def can_call_natively(fitness: Any, space: Space) -> bool:
    """Any other Numba function is called like a plain one, which checks what it returns."""
    if not (is_compiled(fitness) and space.is_numeric):
        return False
    return isinstance(result_type(fitness, point_type(space.dtype)), _NUMBER)


@lru_cache(maxsize=256)
def _adapt(fitness: Any, dtype: np.dtype[Any]) -> Adapter:
    item = dtype.base.type
    if not dtype.shape:
        return Adapter(lambda point: fitness(array_at(point, 1, item)[0]))
    length = dtype.shape[0]
    return Adapter(lambda point: fitness(array_at(point, length, item)))


class CompiledEvaluator(Evaluator):
    function: int
    points: WordRows  # a copy of the point for each thread, which the function may change

    def __init__(self, fitness: Any, sheet: Sheet, threads: int) -> None:
        space = sheet.pool.space
        self._adapter = _adapt(fitness, space.dtype)
        self.function, self.sheet = self._adapter.address, sheet
        # Numba's own thread pool may abort if two threads enter it at once.
        self.lanes = 1 if fitness.targetoptions.get("parallel") else threads
        self.points = np.zeros((self.lanes, space.point_bytes // 8 + 24), np.uint64)

    @compiled(inline=True)
    def score(self, genome: Words, lane: int) -> float:
        start = address_of(view(self.points, lane * self.points.shape[1], 0, np.uint64))
        point = (start + 63) & -64  # cache lines of its own
        self.sheet.pool.space.unpack(genome, point)
        return call_function(self.function, point)
