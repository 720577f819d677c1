"""The record of an evaluation, as the log stores it and a result reads it."""

from dataclasses import dataclass, replace
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from heritable.native import FloatRows, Floats, Ints, WordRows, Words

Note = dict[str, Any]  # a call's error, or its other outputs


class Failed(NamedTuple):
    """A call that raised."""

    genome: Words
    error: str
    nfev: int
    traceback: str


@cache
def record_type(width: int, objectives: int) -> np.dtype[np.void]:
    """The fields of a record, each of whole 64-bit words. Checkpoints store them in this order."""
    return np.dtype(
        [
            ("genome", np.uint64, (width,)),
            ("objectives", np.float64, (objectives,)),  # as the fitness returned them
            ("violation", np.float64),
            ("seconds", np.float64),  # NaN if heritable did not make the call
            ("number", np.float64),  # sorts the records into the order of the calls
            ("changes", np.float64),  # how often the fitness had changed by then
        ]
    )


@dataclass(frozen=True, eq=False)
class Records:
    """Rows of words, read by field: `records["seconds"]` is a view with an item for each row."""

    rows: WordRows
    width: int  # of a genome
    signs: Floats  # an objective times its sign is a cost

    @classmethod
    def zeros(cls, count: int, width: int, signs: Floats) -> "Records":
        words = record_type(width, len(signs)).itemsize // 8
        return cls(np.zeros((count, words), np.uint64), width, signs)

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, field: str) -> NDArray[Any]:
        return self.rows.view(record_type(self.width, len(self.signs)))[field][:, 0]

    def first_word(self, field: str) -> int:
        """Where a field begins in a row, for compiled code."""
        fields: Any = record_type(self.width, len(self.signs)).fields
        _, offset = fields[field]
        return offset // 8

    @property
    def costs(self) -> FloatRows:
        return self.signs * self["objectives"]

    @property
    def are_usable(self) -> NDArray[np.bool_]:
        violations = self["violation"]
        return (self.costs < np.inf).all(axis=1) & (violations >= 0) & (violations < np.inf)

    @property
    def ranked_violations(self) -> Floats:
        """They are infinite where the score is unusable, so that such a record comes last."""
        return np.where(self.are_usable, self["violation"], np.inf)

    def take(self, places: Any) -> "Records":
        return replace(self, rows=self.rows[places])

    def order_of_calls(self) -> Ints:
        return np.argsort(self["number"], kind="stable")

    def best_first(self) -> Ints:
        """Scores of the present fitness lead. Several objectives count by their summed ranks."""
        costs: NDArray[Any] = self.costs
        if len(self.signs) > 1:
            costs = costs.argsort(axis=0).argsort(axis=0)
        return np.lexsort((costs.sum(axis=1), self.ranked_violations, -self["changes"]))


def middle_rows(keys: Words, are_scored: NDArray[np.bool_], order: Ints) -> Ints:
    """For each key, the row of its middle score, so that one lucky call does not count.

    `order` lists the rows by score, and those with none last. The result keeps that order.
    """
    by_key = np.argsort(keys[order], kind="stable")
    rows = order[by_key]
    _, starts, groups = np.unique(keys[rows], return_index=True, return_inverse=True)
    counts = np.bincount(groups, are_scored[rows]).astype(int)
    return order[np.sort(by_key[starts + counts // 2])]
