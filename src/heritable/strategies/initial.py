"""The points that a strategy asks for before any of its own."""

import numpy as np

from heritable.native import Struct, WordRows, compiled
from heritable.pool import Pool, copy_words
from heritable.strategies.base import Task

NO_ROW = -1


class InitialPoints(Struct):
    """The task's initial points in their order, and after a change the best point so far."""

    pool: Pool
    points: WordRows
    sent: int
    again: int  # the row of a point to be scored again first, or NO_ROW

    def __init__(self, task: Task, with_genes: bool = False) -> None:
        """If `with_genes`, points keep the columns that they had in an earlier pool."""
        self.pool = task.pool
        self.again = NO_ROW
        width = None if with_genes else task.space.width
        self.points = np.ascontiguousarray(task.initial[:, :width])

    @compiled(inline=True)
    def left(self) -> int:
        unsent = len(self.points) - self.sent
        return unsent if self.again == NO_ROW else unsent + 1

    @compiled
    def write(self, row: int) -> bool:
        """Write the next point into a row, or return False if none is left."""
        pool = self.pool
        if self.again != NO_ROW:
            copy_words(pool.genome(self.again), pool.genome(row))
            self.again = NO_ROW
        elif self.sent < len(self.points):
            width = min(self.points.shape[1], pool.words.shape[1])
            copy_words(self.points[self.sent, :width], pool.columns(row, 0, width))
            self.sent += 1
        else:
            return False
        return True

    @compiled
    def start_over(self, best: int) -> None:
        """After a change, ask for row `best` again; with NO_ROW, for all the initial points."""
        self.again = best
        if best == NO_ROW:
            self.sent = 0
