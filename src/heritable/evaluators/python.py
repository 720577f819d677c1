"""Fitness written in Python: a function of one point, or of a batch."""

import math
from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np

from heritable.evaluators.base import RUNNING, SCORED, WAITING, Entries, Evaluator
from heritable.evaluators.outcome import Outcome, Reading, Single, read
from heritable.evaluators.scores import NUMBERS
from heritable.native import Address, FloatRows, Floats, Ints, Words, compiled, python
from heritable.native.machine import clock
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

    function: Address
    point: Loan
    slot: int  # of the call whose result is being checked
    number_type: Address  # of a lone score
    row_type: Address  # of a sequence of scores
    item_types: Ints

    needs_gil = True

    def __init__(self, fitness: Callable[[Any], Any], entries: Entries, outputs: int) -> None:
        super().__init__(entries, outputs)
        present = entries.pool.given.present
        self._function = fitness if entries.pool.given.is_array else lambda x: fitness(present(x))
        self.function = id(self._function)
        self.point = Loan()
        self.is_python = True
        self.item_types = np.zeros(outputs, np.int64)
        self._passed_shapes: list[Any] | None = None  # of constraints

    @compiled(inline=True)
    def score(self, slot: int, genome: Words, values: Floats, lane: int) -> None:
        point = self.point
        if not point.is_untouched():
            self._renew()
            point.remember()
        self.entries.pool.given.unpack(genome, point.data)
        returned = call_object(self.function, point.address)
        if type_of(returned) == self.number_type:
            values[0] = take_float(returned)
        elif type_of(returned) == self.row_type and self._read_row(returned, values):
            release(returned)
        else:
            self.slot = slot
            self._check(steal(returned))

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
        self.point.renew((), self.entries.pool.given.dtype)

    @python
    def _check(self, returned: Object) -> None:
        entries = self.entries
        slot = self.slot
        values = entries.values
        shapes = _shapes_of(returned)
        if shapes is not None and shapes == self._passed_shapes:
            values[slot, 0] = returned.fun
            values[slot, 1] = returned.violation
            entries.pool.constraints.write(entries.rows.item(slot), returned.constraints)
            return
        reading = read(returned, None, self.outputs)
        values[slot, : reading.objectives.size] = reading.objectives
        if reading.violations is not None:
            values[slot, -1] = reading.violations.item()
        if entries.take_note([slot], reading) and shapes is not None:
            self._passed_shapes = shapes
        if isinstance(returned, (Reading, Outcome, Single)):
            return
        if not (entries.saw_integers or entries.saw_fractions):
            return
        # The types are kept, so that no other type takes the address of one.
        if self.outputs == 1 and isinstance(returned, NUMBERS):
            self._number_type = type(returned)
            self.number_type = id(self._number_type)
        elif _is_row_of_numbers(returned, self.outputs):
            self._row_types = type(returned), *map(type, returned)
            self.row_type, *self.item_types[:] = map(id, self._row_types)


def _shapes_of(returned: Any) -> list[Any] | None:
    """Those of the constraints that come with a plain score, if all of that is finite."""
    if type(returned) is not Single or not math.isfinite(returned.fun + returned.violation):
        return None
    return [isinstance(value, float) or value.shape for value in returned.constraints.values()]


def _is_row_of_numbers(returned: Any, length: int) -> bool:
    if isinstance(returned, tuple | list) or (type(returned) is np.ndarray and returned.ndim):
        return len(returned) == length and all(isinstance(item, NUMBERS) for item in returned)
    return False


class BatchEvaluator(Evaluator):
    """Checks a result only if its form differs from that of the last array that passed."""

    points: Loan
    returned: (
        FloatRows  # the values of the last call, with a row for each point that `points` holds
    )

    takes_batches: ClassVar[bool] = True
    needs_gil = True

    def __init__(self, fitness: Callable[[Any], Any], entries: Entries, outputs: int) -> None:
        super().__init__(entries, outputs)
        present = entries.pool.given.present_batch
        self._function = fitness if entries.pool.given.is_array else lambda x: fitness(present(x))
        self.points = Loan()
        self._passed_type: np.dtype[Any] | None = None

    @compiled
    def run(self, start: int, stop: int, lane: int) -> None:
        entries, pool = self.entries, self.entries.pool
        states, values, count = entries.states, entries.values, 0
        for i in range(start, stop):
            count += states[i] == WAITING
        if count == 0:
            return
        if count > len(self.returned) or not self.points.is_untouched():
            self._renew(count)
            self.points.remember()
        self.points.set_length(count)  # as repeats make batches of uneven size
        flat = self.points.data
        for i in range(start, stop):
            if states[i] == WAITING:
                pool.given.unpack(pool.given_genome(entries.rows[i]), flat)
                states[i] = RUNNING
                flat = flat + pool.given.point_bytes
        began = entries.call_began = clock()
        self._call(start, stop, count)
        seconds = (clock() - began) / count
        returned = self.returned
        place = 0
        for i in range(start, stop):
            if states[i] == RUNNING:
                for k in range(values.shape[1]):
                    values[i, k] = returned[place, k]
                states[i] = SCORED
                entries.seconds[i] = seconds
                place = place + 1

    @python
    def _renew(self, count: int) -> None:
        self.points.renew((count,), self.entries.pool.given.dtype)
        self.returned = np.zeros((count, self.entries.values.shape[1]))
        self._place = self.returned[:, 0 if self.outputs == 1 else slice(self.outputs)]

    @python
    def _call(self, start: int, stop: int, count: int) -> None:
        returned = self._function(self.points.array)
        entries = self.entries
        place = self._place[:count]
        fits = type(returned) is np.ndarray and returned.shape == place.shape
        if fits and returned.dtype is self._passed_type:
            place[...] = returned
            return
        reading = read(returned, count, self.outputs)
        self.returned[:, -1] = 0
        values = reading.values
        self.returned[:count, : values.shape[1]] = values
        slots = start + np.flatnonzero(entries.states[start:stop] == RUNNING)
        self._passed_type = None
        entries.take_note(slots.tolist(), reading)
        if fits and not returned.dtype.hasobject:
            self._passed_type = returned.dtype
