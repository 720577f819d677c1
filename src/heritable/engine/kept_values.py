"""The values of constraints that a result needs, whether or not the evaluations are kept."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from heritable.native import FloatRows
from heritable.results.records import Note

_FEWEST_POINTS, _MOST_EARLY_POINTS, _MOST_RECENT_POINTS = 4, 32, 1000
_MOST_EARLY_VALUES, _MOST_RECENT_VALUES = 2**18, 2**20


class KeptValues:
    """Results share `by_point`, so it is replaced when it loses a point."""

    def __init__(self) -> None:
        self.by_point: dict[bytes, Note] = {}  # by a genome's bytes, where the log lacks them
        self.wants_early = True
        self._early: dict[str, list[Any]] = {}
        self._compiled: dict[str, Any] = {}  # columns that compiled code is filling
        self._most_points = _FEWEST_POINTS

    def early(self) -> dict[str, list[Any]]:
        """Each constraint's first values, which show its scale. Those of a search converge."""
        early = dict(self._early)
        for name, column in self._compiled.items():
            numbers = [value for value in early.get(name, []) if not np.ndim(value)]
            values = numbers + column[~np.isnan(column)].tolist()
            early[name] = values[:_MOST_EARLY_POINTS]
        return early

    def add_early(self, more: dict[str, list[Any]]) -> None:
        size = sum(np.size(values[0]) for values in more.values() if values)
        most = _points_within(_MOST_EARLY_VALUES, size, _MOST_EARLY_POINTS)
        for name, values in more.items():
            own = self._early.get(name, [])
            if own and values and np.shape(own[-1]) != np.shape(values[-1]):
                own = []
            self._early[name] = own + values[: max(most - len(own), 0)]
        self.wants_early = any(len(values) < most for values in self._early.values())

    def rows_to_fill(self, names: list[str]) -> FloatRows:
        """For the first values that a compiled fitness gives."""
        self._early = self.early()
        rows = np.full((_MOST_EARLY_POINTS, len(names)), np.nan)
        self._compiled = dict(zip(names, rows.T, strict=True))
        return rows

    @property
    def is_full(self) -> bool:
        return len(self.by_point) > self._most_points

    def keep_only(self, points: Iterable[bytes]) -> None:
        """And the latest, as under noise the answer is chosen among those."""
        size = sum(map(np.size, next(reversed(self.by_point.values())).values()))
        recent = _points_within(_MOST_RECENT_VALUES, size, _MOST_RECENT_POINTS)
        wanted = {*points, *list(self.by_point)[-recent:]}
        self.by_point = {point: note for point, note in self.by_point.items() if point in wanted}
        self._most_points = len(self.by_point) + recent


def _points_within(values: int, size: int, most: int) -> int:
    return min(max(values // max(size, 1), _FEWEST_POINTS), most)
