"""Each constraint's value at the scored points, and how badly those points break them."""

import numpy as np

from heritable.constraint_table import ConstraintTable
from heritable.native import FloatRows, Floats, Ints

_LARGEST = 1e100  # sums of squares must not overflow
_MOST_SORTED = 100_000  # values, for their spreads


def _spreads(values: FloatRows) -> Floats:
    """The median absolute deviation of each column, without its NaNs; else the mean one, or 1."""
    values = values[:: 1 + values.size // _MOST_SORTED]
    counts = np.count_nonzero(~np.isnan(values), axis=0)

    def medians(table: FloatRows) -> Floats:
        return np.sort(table, axis=0)[counts // 2, np.arange(table.shape[1])]

    deviations = np.abs(values - medians(values))
    usual = medians(deviations)
    mean = np.nansum(deviations, axis=0) / np.maximum(counts, 1)
    return np.select([usual > 0, mean > 0], [usual, mean], 1.0)


class ConstraintValues:
    """A row for each point and a column for each constraint, with NaN for what is unknown."""

    def __init__(self) -> None:
        self.values = np.zeros((0, 0))
        self.low = np.zeros(0)
        self.high = np.zeros(0)
        self.is_equality = np.zeros(0, bool)

    def add(self, table: ConstraintTable, values: FloatRows) -> None:
        """Rows of the table, which may have gained columns."""
        self.low = table.low.copy()
        self.high = table.high.copy()
        self.is_equality = table.is_equality > 0
        rows, columns = self.values.shape
        grown = np.full((rows + len(values), table.count), np.nan)
        grown[:rows, :columns] = self.values
        grown[rows:] = np.where(np.abs(values) < _LARGEST, values, np.nan)
        self.values = grown

    def of_first(self, count: int) -> FloatRows:
        """The rows of so many points. Where there are no constraints, none need be added."""
        return self.values[:count] if len(self.low) else np.zeros((count, 0))


class Breaches:
    """What the constraints that can be modelled apart, the `columns`, say of each point.

    The others count only in the summed violation: those that some points lack, as in a space with
    branches, and those that are cut off at their limit, and so show no margin.

    is_explained: whether the point breaks one of the columns.
    is_measured: whether it also has a score.
    scaled: its violation; if that is measured, in units of each constraint's spread.
    unmeasured: its violation, or 0 if that is measured.
    """

    def __init__(self, constraints: ConstraintValues, costs: Floats, violations: Floats) -> None:
        self.is_scored = costs < np.inf
        values = constraints.of_first(len(costs))
        excesses = np.fmax(constraints.low - values, values - constraints.high)
        is_known = ~np.isnan(values)
        is_complete = is_known[is_known.any(axis=1) & self.is_scored].all(axis=0)
        has_margin = (excesses < 0).any(axis=0) | constraints.is_equality
        is_cut_off = ~has_margin & ((excesses == 0).sum(axis=0) > 1)
        self.columns = np.flatnonzero(is_complete & is_known.any(axis=0) & ~is_cut_off)
        self._excesses = excesses[:, self.columns]
        if len(self.columns):
            self._excesses /= _spreads(values[:, self.columns])
        amounts = np.fmax(self._excesses, 0).sum(axis=1)
        self.is_explained = (amounts > 0) & (violations > 0) & (violations < np.inf)
        self.is_measured = self.is_explained & self.is_scored
        self.scaled = np.where(self.is_measured, amounts, violations)
        self.unmeasured = np.where(self.is_measured, 0, violations)

    def most_pressing(self, rows: Ints, count: int) -> Ints:
        """So many columns: the worst at each row in turn, and then the worst at the first row."""
        if len(self.columns) <= count:
            return self.columns
        excesses = np.nan_to_num(self._excesses[rows], nan=-np.inf)
        order = np.append(excesses.argmax(axis=1), np.argsort(-excesses[0], kind="stable")[:count])
        firsts = np.unique(order, return_index=True)[1]
        return self.columns[order[np.sort(firsts)[:count]]]
