"""What evaluators share."""

from typing import Annotated, ClassVar

import numpy as np
from numba import types
from numpy.typing import NDArray

from heritable.constraint_table import Requirement
from heritable.evaluators.outcome import Reading
from heritable.native import FloatRows, Floats, Ints, Struct, Words, compiled
from heritable.native.machine import clock, view
from heritable.native.threads import Job
from heritable.pool import Pool

Bytes = Annotated[NDArray[np.uint8], types.uint8[::1]]

# An entry is RUNNING only during its call, so after an exception the states show which failed.
WAITING, RUNNING, SCORED = range(3)


class Entries(Struct):
    """The part of the engine's ledger that an evaluator fills in. Arrays have an item per slot."""

    pool: Pool
    ids: Ints
    rows: Ints
    states: Bytes
    values: FloatRows  # the objectives, and then the violation
    seconds: Floats
    are_timed: bool
    call_began: float
    deadline: float  # no timed call begins after it, but for the first of a range
    saw_integers: bool  # among the scores, where the largest would be rounded
    saw_fractions: bool

    def take_note(self, slots: list[int], reading: Reading) -> bool:
        """Keep what a reading holds besides its values. Raises ScoreError if that is malformed.

        Returns whether constraints like these need only be written to the pool's table of them.
        """
        raise NotImplementedError

    def early_rows_for(self, requirements: list[Requirement]) -> tuple[FloatRows, int]:
        """Rows for the constraints of the next entries, and the id of the first of those."""
        raise NotImplementedError

    def columns_for(self, requirements: list[Requirement]) -> Ints:
        """Those of the pool's table of constraints, for constraints of one number each."""
        raise NotImplementedError


class Evaluator(Job):
    """Scores the waiting entries in a range of slots."""

    entries: Entries
    outputs: int  # of the values of an entry that the function returns as bare numbers
    lanes: int  # threads that may call it at once; 0 counts as 1
    is_python: bool

    takes_batches: ClassVar[bool] = False
    longest_stride = 2**40  # calls between looks at the clock, at most
    needs_gil = False

    def __init__(self, entries: Entries, outputs: int) -> None:
        self.entries = entries
        self.outputs = outputs

    def explain(self, error: Exception, genome: Words) -> Exception:
        """What a call's exception stands for."""
        return error

    def score(self, slot: int, genome: Words, values: Floats, lane: int) -> None:
        raise NotImplementedError

    @compiled
    def run(self, start: int, stop: int, lane: int) -> None:
        entries = self.entries
        pool, rows, states, values = entries.pool, entries.rows, entries.states, entries.values
        width = np.uint64(values.shape[1])
        outputs = self.outputs
        timed = entries.are_timed | self.is_python  # the next call may be far slower than the last
        began = entries.call_began = clock() if timed else 0.0
        for i in range(np.uint64(start), np.uint64(stop)):
            if states[i] == WAITING:
                states[i] = RUNNING
                values[i, width - np.uint64(1)] = 0.0
                own = view(values, i * width, outputs, np.float64)
                self.score(i, pool.given_genome(rows[i]), own, lane)
                states[i] = SCORED
                if timed:
                    now = clock()
                    entries.seconds[i] = now - began
                    began = now
                    entries.call_began = now
                    if now > entries.deadline:
                        return
