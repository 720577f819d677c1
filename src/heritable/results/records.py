"""The record of an evaluation, as the log stores it and a result reads it."""

from dataclasses import dataclass, replace
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from heritable.native import FloatRows, Floats, Ints, WordRows, Words
from heritable.pool import OBJECTIVES

_FEWEST_REPLICATES = 4  # that can show noise
_DEVIATIONS_PER_MEDIAN = 1.4826  # absolute deviation, of a normal variable

Note = dict[str, Any]  # a call's error, or its other outputs
DROPPED = "__dropped__"  # a key of the notes that have lost outputs to save memory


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

    def pool_scores(self) -> FloatRows:
        """Each record's row of scores, as a pool has them."""
        usable, violations = self.are_usable, self["violation"]
        costs = np.where(usable[:, None], self.costs, np.inf)
        violations = np.where(usable | (violations > 0), violations, np.inf)
        scores = np.column_stack([violations, costs[:, 0], np.ones(len(self)), costs])
        return np.ascontiguousarray(scores if len(self.signs) > 1 else scores[:, :OBJECTIVES])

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


def standing_rows(records: Records, keys: Words) -> Ints:
    """A row for each point since the fitness last changed, best first.

    Of a point's several scores the middle one stands, so that one lucky call does not count. If
    those show noise, points rank by what they surely reach, as the luckiest of many lies far out.
    """
    order = records.best_first()
    changes = records["changes"][order]
    order = order[changes == changes.max(initial=0)]
    usable = records.are_usable
    rows = middle_rows(keys, usable, order)
    if len(records.signs) > 1 or len(rows) == len(order):
        return rows
    scored = order[usable[order]]
    by_key = np.argsort(keys[rows])
    points = by_key[np.searchsorted(keys[rows], keys[scored], sorter=by_key)]
    costs = records.costs[:, 0]
    is_replicate = scored != rows[points]
    if is_replicate.sum() < _FEWEST_REPLICATES:
        return rows
    with np.errstate(invalid="ignore"):  # a score may be infinitely good
        misses = np.nan_to_num(abs(costs[scored] - costs[rows[points]]))
    deviation = _DEVIATIONS_PER_MEDIAN * np.median(misses[is_replicate])
    counts = np.bincount(points, minlength=len(rows)).clip(1)
    luck = deviation * np.sqrt(2 * np.log(len(rows)) / counts)
    return rows[np.lexsort((costs[rows] + luck, records.ranked_violations[rows]))]


def middle_rows(keys: Words, are_scored: NDArray[np.bool_], order: Ints) -> Ints:
    """For each key, the row of its middle score, so that one lucky call does not count.

    `order` lists the rows by score, and those with none last. The result keeps that order.
    """
    by_key = np.argsort(keys[order], kind="stable")
    rows = order[by_key]
    _, starts, groups = np.unique(keys[rows], return_index=True, return_inverse=True)
    counts = np.bincount(groups, are_scored[rows]).astype(int)
    return order[np.sort(by_key[starts + counts // 2])]
