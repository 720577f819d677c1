"""What evaluators share."""

from typing import Annotated, ClassVar

import numpy as np
from numba import types
from numpy.typing import NDArray

from heritable.native import Floats, Struct, Words, compiled
from heritable.native.threads import Job
from heritable.pool import Batch, Pool

# A candidate is RUNNING only during its call, so after an exception the sheet shows who failed.
WAITING, RUNNING, SCORED, RECORDED = range(4)


class Sheet(Struct):
    """The fitness values of a batch's candidates as they come in."""

    pool: Pool
    batch: Batch
    values: Floats
    states: Annotated[NDArray[np.uint8], types.uint8[::1]]

    def __init__(self, pool: Pool, batch: Batch) -> None:
        self.pool, self.batch = pool, batch
        self.values = np.zeros(len(batch.rows))
        self.states = np.zeros(len(batch.rows), np.uint8)


class Evaluator(Job):
    """Scores the waiting candidates in a range of the batch."""

    sheet: Sheet
    lanes: int  # threads that may call it at once; 0 counts as 1

    longest_stride: ClassVar[int] = 2**40  # candidates between looks at the clock, at most
    takes_batches: ClassVar[bool] = False
    needs_gil: ClassVar[bool] = False

    def score(self, genome: Words, lane: int) -> float:
        raise NotImplementedError

    @compiled
    def run(self, start: int, stop: int, lane: int) -> None:
        pool, rows = self.sheet.pool, self.sheet.batch.rows
        states, values = self.sheet.states, self.sheet.values
        for i in range(np.uint64(start), np.uint64(stop)):
            if states[i] == WAITING:
                states[i] = RUNNING
                values[i] = self.score(pool.genome(rows[i]), lane)
                states[i] = SCORED
