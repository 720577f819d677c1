"""Fitness written in Python: a function of one point, or of a batch."""

import ctypes
from collections.abc import Callable
from typing import Any, ClassVar

from heritable.evaluators.base import RUNNING, SCORED, WAITING, Evaluator, Sheet
from heritable.evaluators.scores import NUMBERS, as_score, as_scores
from heritable.native import Words, compiled, python
from heritable.native.objects import Loan, call_object, object_at, take_float, type_of


class PlainEvaluator(Evaluator):
    function: int
    point: Loan
    number_type: int  # the type of the last score, which needs no second look

    longest_stride: ClassVar[int] = 16  # the next call may be far slower than the last
    needs_gil: ClassVar[bool] = True

    def __init__(self, fitness: Callable[[Any], Any], sheet: Sheet) -> None:
        present = sheet.pool.space.present
        self._function = fitness if sheet.pool.space.is_array else lambda x: fitness(present(x))
        self.function, self.sheet, self.point = id(self._function), sheet, Loan()

    @compiled(inline=True)
    def score(self, genome: Words, lane: int) -> float:
        point = self.point
        if not point.is_untouched():
            self._renew()
            point.remember()
        self.sheet.pool.space.unpack(genome, point.data)
        returned = call_object(self.function, point.address)
        if type_of(returned) == self.number_type:
            return take_float(returned)
        return self._take_score(returned)

    @python
    def _renew(self) -> None:
        self.point.renew((), self.sheet.pool.space.dtype)

    @python
    def _take_score(self, address: int) -> float:
        returned = object_at(address)
        ctypes.pythonapi.Py_DecRef(ctypes.c_void_p(address))
        if not isinstance(returned, NUMBERS):
            return as_score(returned)
        self._number_type = type(returned)  # kept alive, so that no other type takes its address
        self.number_type = id(self._number_type)
        return float(returned)


class BatchEvaluator(Evaluator):
    points: Loan
    count: int

    takes_batches: ClassVar[bool] = True
    needs_gil: ClassVar[bool] = True

    def __init__(self, fitness: Callable[[Any], Any], sheet: Sheet) -> None:
        self.fitness, self.sheet, self.points = fitness, sheet, Loan()
        self._present = sheet.pool.space.present_batch

    @compiled
    def run(self, start: int, stop: int, lane: int) -> None:
        sheet, points, pool = self.sheet, self.points, self.sheet.pool
        if sheet.states[start] != WAITING:  # a lone point whose failure has been recorded
            return
        if self.count != stop - start or not points.is_untouched():
            self._renew(stop - start)
            points.remember()
        for i in range(start, stop):
            flat = points.data + (i - start) * pool.space.point_bytes
            pool.space.unpack(pool.genome(sheet.batch.rows[i]), flat)
            sheet.states[i] = RUNNING
        self._call(start, stop)
        for i in range(start, stop):
            sheet.states[i] = SCORED

    @python
    def _renew(self, count: int) -> None:
        self.points.renew((count,), self.sheet.pool.space.dtype)
        self.count = count

    @python
    def _call(self, start: int, stop: int) -> None:
        returned = self.fitness(self._present(self.points.array))
        self.sheet.values[start:stop] = as_scores(returned, stop - start)
