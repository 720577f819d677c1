"""Fitness written in Python: a function of one point, or of a batch."""

from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np

from heritable.evaluators.base import RUNNING, SCORED, WAITING, Evaluator, Sheet
from heritable.evaluators.scores import NUMBERS, as_score_rows
from heritable.native import Floats, Ints, Words, compiled, python
from heritable.native.objects import (
    Loan,
    Object,
    call_object,
    item_of,
    length_of,
    release,
    steal,
    take_float,
    type_of,
)


class PlainEvaluator(Evaluator):
    """Checks a result in Python only if its types differ from those of the last that passed."""

    function: int
    point: Loan
    latest: Floats  # what the last call returned, if that needed checking
    number_type: int  # of a lone score
    row_type: int  # of a sequence of scores
    item_types: Ints

    longest_stride: ClassVar[int] = 16  # the next call may be far slower than the last
    needs_gil: ClassVar[bool] = True

    def __init__(self, fitness: Callable[[Any], Any], sheet: Sheet, outputs: int) -> None:
        super().__init__(sheet, outputs)
        present = sheet.pool.space.present
        self._function = fitness if sheet.pool.space.is_array else lambda x: fitness(present(x))
        self.function, self.point, self.latest = id(self._function), Loan(), np.zeros(outputs)
        self.item_types = np.zeros(outputs, np.int64)

    @compiled(inline=True)
    def score(self, genome: Words, values: Floats, lane: int) -> None:
        point = self.point
        if not point.is_untouched():
            self._renew()
            point.remember()
        self.sheet.pool.space.unpack(genome, point.data)
        returned = call_object(self.function, point.address)
        if type_of(returned) == self.number_type:
            values[0] = take_float(returned)
        elif type_of(returned) == self.row_type and self._read_row(returned, values):
            release(returned)
        else:
            self._check(steal(returned))
            for k in range(len(values)):
                values[k] = self.latest[k]

    @compiled(inline=True)
    def _read_row(self, row: int, values: Floats) -> bool:
        if length_of(row) != len(values):
            return False
        for k in range(len(values)):
            item = item_of(row, k)
            if type_of(item) != self.item_types[k]:
                release(item)
                return False
            values[k] = take_float(item)
        return True

    @python
    def _renew(self) -> None:
        self.point.renew((), self.sheet.pool.space.dtype)

    @python
    def _check(self, returned: Object) -> None:
        self.latest[:] = as_score_rows(returned, None, len(self.latest))
        # The types are kept, so that no other type takes the address of one.
        if self.outputs == 1 and isinstance(returned, NUMBERS):
            self._number_type = type(returned)
            self.number_type = id(self._number_type)
        elif _is_row_of_numbers(returned, self.outputs):
            self._row_types = type(returned), *map(type, returned)
            self.row_type, *self.item_types[:] = map(id, self._row_types)


def _is_row_of_numbers(returned: Any, length: int) -> bool:
    if isinstance(returned, tuple | list) or (type(returned) is np.ndarray and returned.ndim):
        return len(returned) == length and all(isinstance(item, NUMBERS) for item in returned)
    return False


class BatchEvaluator(Evaluator):
    """Checks a result only if its form differs from that of the last array that passed."""

    points: Loan
    count: int

    takes_batches: ClassVar[bool] = True
    needs_gil: ClassVar[bool] = True

    def __init__(self, fitness: Callable[[Any], Any], sheet: Sheet, outputs: int) -> None:
        super().__init__(sheet, outputs)
        present = sheet.pool.space.present_batch
        self._function = fitness if sheet.pool.space.is_array else lambda x: fitness(present(x))
        self.points, self._values = Loan(), sheet.values[:, :outputs]
        self._passed_form: Any = ()
        self._place: Any = None  # where an array of that form goes

    @compiled
    def run(self, start: int, stop: int, lane: int) -> None:
        sheet, points, pool = self.sheet, self.points, self.sheet.pool
        states, count = sheet.states, 0
        for i in range(start, stop):  # some may have been scored by workers, or have been skipped
            count += states[i] == WAITING
        if count == 0:
            return
        if self.count != count or not points.is_untouched():
            self._renew(count)
            points.remember()
        flat = points.data
        for i in range(start, stop):
            if states[i] == WAITING:
                pool.space.unpack(pool.genome(sheet.batch.rows[i]), flat)
                states[i], flat = RUNNING, flat + pool.space.point_bytes
        self._call(start, stop)
        for i in range(start, stop):
            if states[i] == RUNNING:
                states[i] = SCORED

    @python
    def _renew(self, count: int) -> None:
        self.points.renew((count,), self.sheet.pool.space.dtype)
        self.count, self._passed_form = count, ()

    @python
    def _call(self, start: int, stop: int) -> None:
        returned = self._function(self.points.array)
        form = type(returned) is np.ndarray and (start, stop, returned.shape, returned.dtype)
        if form == self._passed_form:
            self._place[...] = returned
            return
        values, is_whole = self._values[start:stop], self.count == stop - start
        called = ... if is_whole else self.sheet.states[start:stop] == RUNNING
        values[called] = as_score_rows(returned, self.count, self.outputs)
        place = values[:, 0] if self.outputs == 1 else values
        if form and is_whole and returned.shape == place.shape and not returned.dtype.hasobject:
            self._passed_form, self._place = form, place
