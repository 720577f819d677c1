"""The scores of the points met so far, so that none is paid for twice."""

import math

import numpy as np
from numba import int64, uint64

from heritable.engine.journal import Journal
from heritable.native import Floats, Word, WordRows, compiled, python, virtual
from heritable.native.machine import address_of, prefetch, view
from heritable.pool import TIMES_EVALUATED, VIOLATION

MOST_POINTS = 2**20  # after which it starts afresh
NEW, AWAITED = -1, -2  # what `claim` returns besides a row

_KEY, _PLACE = 0, 1
_FIRST_CELLS = 512
_FIRST_CHANCES, _CHANCES_PER_RECOVERY = 3, 100


class Memory(Journal):
    """A row holds a point's 64-bit key and then its scores, as the pool has them.

    A collision of keys could mislead the search, but never gives the answer a false score.

    A failure is not a score, so a point that failed counts as new again. That stops once a few
    have failed twice and none has recovered, as the failures then belong to their points.
    """

    # A hash table with linear probing. A cell has a key, and then twice its row counted from two,
    # plus one if a score is awaited.
    cells: WordRows
    point_count: int
    scored_count: int  # of distinct points with a row, and of those whose latest is a failure
    failed_count: int
    chances: int
    recalls: bool
    remembers: bool

    def __init__(self, score_count: int) -> None:
        super().__init__(1 + score_count, MOST_POINTS)
        self.renew_chances()

    def renew_chances(self) -> None:
        self.chances = max(self.chances, _FIRST_CHANCES)

    def rewrite(self, rows: WordRows) -> None:
        super().rewrite(rows)
        size = max(_FIRST_CELLS, 4 << len(rows).bit_length() >> 1)
        self.cells = np.zeros((size, 2), np.uint64)
        self.point_count = self.scored_count = self.failed_count = 0
        if len(rows):
            self._index_all()

    def shed(self) -> None:
        self.rewrite(self.table[:0])

    @compiled
    def _index_all(self) -> None:
        for row in range(self.count):
            self._index(row)

    @compiled(inline=True)
    def scores_at(self, row: int) -> Floats:
        width = self.table.shape[1]
        return view(self.table, row * width + 1, width - 1, np.float64)

    @compiled(inline=True)
    def prefetch(self, key: Word) -> None:
        cell = key & uint64(len(self.cells) - 1)
        prefetch(address_of(self.cells[cell]))

    @compiled(inline=True)
    def _find(self, key: Word) -> int:
        cells, mask = self.cells, uint64(len(self.cells) - 1)
        cell = key & mask
        while cells[cell, _PLACE] and cells[cell, _KEY] != key:
            cell = (cell + uint64(1)) & mask
        return cell

    @compiled(inline=True)
    def _row_of(self, cell: int) -> int:
        return max(int64(self.cells[cell, _PLACE]) // 2 - 2, NEW)

    @virtual(only_if="remembers")
    def cell_for(self, key: Word) -> int:
        """The key's cell, which is marked as awaited if it is new."""
        if 2 * self.point_count >= len(self.cells):
            self._widen()
        cell = self._find(key)
        if not self.cells[cell, _PLACE]:
            self.cells[cell, _KEY] = key
            self.cells[cell, _PLACE] = 3
            self.point_count += 1
        return cell

    @python
    def _widen(self) -> None:
        old = self.cells
        self.cells = np.zeros((min(4 * len(old), max(2 * len(old), 2**21)), 2), np.uint64)
        self.take_cells(old)

    @virtual(only_if="remembers")
    def take_cells(self, old: WordRows) -> None:
        for i in range(len(old)):
            if old[i, _PLACE]:
                cell = self._find(old[i, _KEY])
                self.cells[cell, _KEY] = old[i, _KEY]
                self.cells[cell, _PLACE] = old[i, _PLACE]

    def expect(self, key: int, is_awaited: bool = True) -> None:
        cell = self.cell_for(key)
        self.cells[cell, _PLACE] = int(self.cells[cell, _PLACE]) & -2 | is_awaited

    @compiled(inline=True)
    def _is_failure(self, row: int) -> bool:
        return row >= 0 and self.scores_at(row)[VIOLATION] == math.inf

    @compiled(inline=True)
    def look_up(self, key: Word) -> int:
        cell = self._find(key)
        return AWAITED if self.cells[cell, _PLACE] & uint64(1) else self._row_of(cell)

    @virtual(only_if="remembers")
    def claim(self, key: Word) -> int:
        """The row of a point's scores, or AWAITED; or NEW, and from now on it is awaited."""
        row = self.look_up(key)
        if self.remembers and self.chances > 0 and self._is_failure(row):
            row = NEW
            self.chances = self.chances - 1
        if self.remembers and row == NEW:
            cell = self.cell_for(key)
            self.cells[cell, _PLACE] |= uint64(1)
        return row

    @virtual(only_if="remembers")
    def store(self, key: Word, scores: Floats) -> None:
        row = self.new_row()
        self.table[row, _KEY] = key
        own = self.scores_at(row)
        for column in range(len(scores)):
            own[column] = scores[column]
        own[TIMES_EVALUATED] = 0  # by which a strategy can tell that a score was free
        if self._index(row) and not self._is_failure(row):
            self.chances += _CHANCES_PER_RECOVERY

    @compiled
    def _index(self, row: int) -> bool:
        """Returns whether the point had failed before."""
        cell = self.cell_for(self.table[row, _KEY])
        before = self._row_of(cell)
        self.cells[cell, _PLACE] = 2 * (row + 2)
        had_failed = self._is_failure(before)
        self.scored_count += before < 0
        self.failed_count += int(self._is_failure(row)) - int(had_failed)
        return had_failed

    @compiled(inline=True)
    def has_retries(self) -> bool:
        return self.failed_count > 0 and self.chances > 0
