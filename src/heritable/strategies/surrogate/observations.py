"""The scored and the pending points that the models learn from."""

import numpy as np
from numpy.typing import NDArray

from heritable.native import FloatRows, Floats, Ints
from heritable.strategies.surrogate.constraint_values import Breaches, ConstraintValues
from heritable.strategies.surrogate.coordinates import Coordinates

_MOST_KEPT = 2000  # the better half stays when there are more
_MOST_VALUES = 2_000_000  # of constraints
_MOST_PENDING = 256  # older ones are taken to be lost
_LARGEST = 1e100  # sums of squares of costs must not overflow
_PENALTY_GAP = 100
_COLUMNS = ("points", "keys", "starts", "costs", "violations")


def penalties(costs: FloatRows) -> NDArray[np.bool_]:
    """The rows with a cost so far above all the others that it stands for a failure."""
    found = np.zeros(len(costs), bool)
    for column in costs.T:
        levels = np.unique(column[np.isfinite(column)])
        excess = levels[1:] - levels[:1]
        lower = excess[excess < excess[-1:] / 2]
        if len(lower) >= 3 and excess[len(lower)] > _PENALTY_GAP * lower[-1]:
            found |= (column >= levels[len(lower) + 1]) & (column < np.inf)
    return found


class Observations:
    """`starts` says which local search asked for each point."""

    def __init__(self, coordinates: Coordinates, objectives: int) -> None:
        self.coordinates = coordinates
        self.points, self.pending = np.zeros((2, 0, len(coordinates.low)))
        self.keys, self.pending_keys = np.zeros((2, 0), np.uint64)
        self.starts, self.pending_starts = np.zeros((2, 0), int)
        self.costs = np.zeros((0, objectives))
        self.violations = np.zeros(0)
        self.constraints = ConstraintValues()  # a point's row is added before the point

    def breaches(self) -> Breaches:
        return Breaches(self.constraints, self.costs[:, 0], self.violations)

    def expect(self, points: FloatRows, start: int) -> None:
        recent = slice(-_MOST_PENDING, None)
        self.pending = np.concatenate([self.pending, points])[recent]
        self.pending_keys = np.append(self.pending_keys, self.coordinates.keys(points))[recent]
        self.pending_starts = np.append(self.pending_starts, [start] * len(points))[recent]

    def expect_only(self, points: FloatRows, start: int) -> int:
        """These are all that are pending. Returns how many of them were not expected."""
        keys = self.coordinates.keys(points)
        are_new = ~np.isin(keys, self.pending_keys)
        self._keep_pending(np.isin(self.pending_keys, keys))
        if are_new.any():
            self.expect(points[are_new], start)
        return int(are_new.sum())

    def _keep_pending(self, waiting: NDArray[np.bool_]) -> None:
        self.pending = self.pending[waiting]
        self.pending_keys = self.pending_keys[waiting]
        self.pending_starts = self.pending_starts[waiting]

    def add(self, points: FloatRows, costs: FloatRows, violations: Floats) -> None:
        """Points that nobody asked for belong to the first local search."""
        keys = self.coordinates.keys(points)
        matches = keys[:, None] == self.pending_keys
        starts = (matches * self.pending_starts).max(axis=1, initial=0)
        self._keep_pending(~matches.any(axis=0))
        costs = np.where(costs < np.inf, costs.clip(-_LARGEST, _LARGEST), np.inf)
        violations = np.where(violations < np.inf, violations.clip(0, _LARGEST), np.inf)
        new = points, keys, starts, costs.reshape(len(points), -1), violations
        for name, rows in zip(_COLUMNS, new, strict=True):
            setattr(self, name, np.concatenate([getattr(self, name), rows]))
        most = min(_MOST_KEPT, _MOST_VALUES // max(len(self.constraints.low), 1))
        if len(self.points) > most:
            self._keep(np.sort(self.ranked(self.breaches())[: most // 2]))

    def _keep(self, rows: Ints) -> None:
        self.constraints.values = self.constraints.of_first(len(self.points))[rows]
        for name in _COLUMNS:
            setattr(self, name, getattr(self, name)[rows])

    def sort_like(self, points: FloatRows) -> None:
        """Into the order of these points. Any that are not among them come first."""
        keys = self.coordinates.keys(points).tolist()
        places = {key: place for place, key in reversed(list(enumerate(keys)))}
        self._keep(np.argsort([places.get(key, -1) for key in self.keys.tolist()], kind="stable"))

    def fronts(self) -> Ints:
        """Each point's rank by dominance among the feasible ones; the others rank last."""
        import moocore

        feasible = self.violations == 0
        fronts = np.full(len(feasible), len(feasible))
        if feasible.any():
            fronts[feasible] = moocore.pareto_rank(self.costs[feasible])
        return fronts

    def ranked(self, breaches: Breaches) -> Ints:
        """Best first, and among equals the oldest."""
        merit = self.costs[:, 0] if self.costs.shape[1] == 1 else self.fronts()
        return np.lexsort((merit, breaches.scaled, breaches.unmeasured))

    def is_new(self, points: FloatRows) -> NDArray[np.bool_]:
        known = np.append(self.keys, self.pending_keys)
        return (self.coordinates.keys(points)[:, None] != known).all(axis=1)

    def scales(self, front: FloatRows) -> Floats:
        """A front's extent in each objective, or more while it has yet to spread."""
        early = self.costs[(self.costs < np.inf).all(axis=1)][: 3 * self.coordinates.size]
        usual = np.subtract(*np.quantile(early, [0.9, 0.1], axis=0))
        scales = np.maximum(np.ptp(front, axis=0), usual / 2)
        return np.where(scales > 0, scales, 1)
