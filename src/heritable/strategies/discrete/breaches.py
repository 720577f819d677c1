"""Which constraints the points in a cache break, and with what values."""

import math

import numpy as np
from numba import uint64

from heritable.constraint_table import ConstraintTable
from heritable.native import Floats, Ints, Struct, compiled, python

_LENGTH = 2**17  # 1 MiB
_MASK = _LENGTH - 1


class Breaches(Struct):
    """A ring buffer in which each point has a length, and then pairs of column and value.

    Most constraints hold at most points, so this keeps far more points than a table would.
    """

    table: ConstraintTable
    ring: Floats
    written: int  # numbers so far, including those that were overwritten
    starts: Ints  # for each place in the cache, `written` when its point was stored
    places: int

    # They are empty until a constraint is broken, and so are saved as plain data.
    transient = plain = ("ring", "starts")

    def __init__(self, table: ConstraintTable, places: int) -> None:
        self.table = table
        self.places = places
        self.ring = np.zeros(0)
        self.starts = np.zeros(0, np.int64)

    @python
    def _allocate(self) -> None:
        self.ring = np.zeros(_LENGTH)
        self.starts = np.full(self.places, -2 * _LENGTH)  # as if overwritten

    @compiled(inline=True)
    def store(self, place: int, row: int) -> None:
        if not self.written:
            self._allocate()
        table = self.table
        ring = self.ring
        start = end = self.starts[place] = self.written
        for column in range(table.count):
            # Each is written, and only the broken are kept: a branch would be hard to predict.
            ring[(end + 1) & _MASK] = column
            ring[(end + 2) & _MASK] = table.values[uint64(row), uint64(column)]
            end += 2 * (table.excess(row, column) > 0)
        ring[start & _MASK] = end - start
        self.written = end + 1

    @compiled(inline=True)
    def recall(self, place: int, row: int, is_infeasible: bool) -> None:
        """Give a row the values of the constraints that it breaks, unless they are overwritten."""
        ring = self.ring
        values = self.table.values
        for column in range(self.table.count):
            values[uint64(row), uint64(column)] = math.nan
        if is_infeasible and self.written + 2 - self.starts[place] <= _LENGTH:
            start = self.starts[place]
            for i in range(start + 1, start + 1 + int(ring[start & _MASK]), 2):
                values[row, int(ring[i & _MASK])] = ring[(i + 1) & _MASK]
