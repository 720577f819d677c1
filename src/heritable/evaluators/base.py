"""What evaluators share."""

from typing import Annotated, ClassVar

import numpy as np
from numba import types
from numpy.typing import NDArray

from heritable.native import FloatRows, Floats, Struct, Words, compiled
from heritable.native.machine import view
from heritable.native.threads import Job
from heritable.pool import Batch, Pool

# A candidate is RUNNING only during its call, so after an exception the sheet shows who failed.
WAITING, RUNNING, SCORED, RECORDED = range(4)


class Sheet(Struct):
    """The fitness values of a batch's candidates as they come in."""

    pool: Pool
    batch: Batch
    values: FloatRows  # each candidate's objectives, and then its violation
    states: Annotated[NDArray[np.uint8], types.uint8[::1]]

    def __init__(self, pool: Pool, batch: Batch) -> None:
        self.pool, self.batch = pool, batch
        self.values = np.zeros((len(batch.rows), pool.objectives + 1))
        self.states = np.zeros(len(batch.rows), np.uint8)


class Evaluator(Job):
    """Scores the waiting candidates in a range of the batch."""

    sheet: Sheet
    outputs: int  # numbers that the function returns: the objectives, and perhaps a violation
    lanes: int  # threads that may call it at once; 0 counts as 1

    longest_stride: ClassVar[int] = 2**40  # candidates between looks at the clock, at most
    takes_batches: ClassVar[bool] = False
    needs_gil: ClassVar[bool] = False

    def __init__(self, sheet: Sheet, outputs: int) -> None:
        self.sheet, self.outputs = sheet, outputs
        sheet.values[:, outputs:] = 0

    def probe(self, genome: Words) -> Floats:
        """The values of any genome, outside the search and its counts."""
        sheet, words = self.sheet, self.sheet.pool.words[self.sheet.batch.rows[0], : len(genome)]
        displaced = words.copy(), sheet.states[0], sheet.values[0].copy()
        words[:], sheet.states[0] = genome, WAITING
        try:
            self.run(0, 1, 0)
            return sheet.values[0].copy()
        finally:
            words[:], sheet.states[0], sheet.values[0] = displaced

    def score(self, genome: Words, values: Floats, lane: int) -> None:
        raise NotImplementedError

    @compiled
    def run(self, start: int, stop: int, lane: int) -> None:
        pool, rows = self.sheet.pool, self.sheet.batch.rows
        states, values = self.sheet.states, self.sheet.values
        width, outputs = np.uint64(values.shape[1]), self.outputs
        for i in range(np.uint64(start), np.uint64(stop)):
            if states[i] == WAITING:
                states[i] = RUNNING
                self.score(pool.genome(rows[i]), view(values, i * width, outputs, np.float64), lane)
                states[i] = SCORED
