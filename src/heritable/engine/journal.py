"""A table that is only appended to, so that a checkpoint never writes a row twice."""

import secrets

import numpy as np

from heritable.native import Struct, WordRows, compiled, python

_FIRST_SIZE = 256


class Journal(Struct):
    """Rows never change in place: growing and rewriting make a new array, so views stay true."""

    table: WordRows
    count: int

    def __init__(self, width: int, most: int) -> None:
        self.most = most
        self.rewrite(np.zeros((0, width), np.uint64))

    @property
    def rows(self) -> WordRows:
        return self.table[: self.count]

    def rewrite(self, rows: WordRows) -> None:
        self._hold(rows)
        self.begin_edition()

    def begin_edition(self) -> None:
        """The edition is how a checkpoint knows that the rows it has saved still hold."""
        self.edition = secrets.token_hex(8)

    def _hold(self, rows: WordRows) -> None:
        size = max(min(max(8 * len(rows), _FIRST_SIZE), self.most), len(rows))
        self.table = np.empty((size, rows.shape[1]), np.uint64)
        self.count = len(rows)
        self.table[: len(rows)] = rows

    def shed(self) -> None:
        """Called when it holds `most` rows, to rewrite it with fewer."""
        raise NotImplementedError

    @python
    def make_room(self) -> None:
        if self.count >= self.most:
            self.shed()
        else:
            self._hold(self.rows)

    @compiled(inline=True)
    def new_row(self) -> int:
        if self.count == len(self.table):
            self.make_room()
        self.count += 1
        return self.count - 1
