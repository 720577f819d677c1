"""Distances between cities: the structure that a tour problem offers to a strategy."""

import math
from functools import cached_property

import numpy as np
from numba import uint64

from heritable.formats.limits import MAX_MAGNITUDE
from heritable.native import FloatRows, Floats, Int32s, IntRows, Ints, Struct, compiled, virtual

# TSPLIB's weight types, which round to whole numbers, and two unrounded ones.
METRICS = {
    "EXPLICIT": 0,
    "EUCLIDEAN": 1,
    "EUC_2D": 2,
    "EUC_3D": 2,
    "CEIL_2D": 3,
    "ATT": 4,
    "MAN_2D": 5,
    "MAN_3D": 5,
    "MAX_2D": 6,
    "MAX_3D": 6,
    "GEO": 7,
    "GEOM": 8,
    "GREAT_CIRCLE": 9,
}
_, _EXACT, _ROUNDED, _CEILING, _ATT, _MANHATTAN, _MAXIMUM, _GEO, _GEOM, _GREAT_CIRCLE = range(10)
PENALISED = 10  # a subclass computes them

_MOST_TABULATED = 1000  # cities; a larger table leaves the cache and is slower than computing
_SCAN_STRIDE = 104_729  # a prime
_TSPLIB_PI, _TSPLIB_RADIUS, _MEAN_RADIUS = 3.141592, 6378.388, 6371.0088  # radii in km


class Distances(Struct):
    """Given as a matrix, or by coordinates and a metric."""

    count: int
    formula: int
    points: FloatRows  # (x, y, z), or (latitude, longitude, 0) in radians; empty for a matrix
    matrix: FloatRows  # empty if distances are computed as needed; infinite where there is no road
    hub: int  # a city that is every other one's neighbour, or -1

    def __init__(self, values: FloatRows, metric: str) -> None:
        is_finite = values < math.inf
        self.has_gaps = not is_finite.all()
        self.hub = -1
        if max(values.max(initial=0, where=is_finite), -values.min(initial=0)) > MAX_MAGNITUDE:
            raise ValueError(f"coordinates and distances must be within ±{MAX_MAGNITUDE:g}")
        if metric == "GREAT_CIRCLE" and (beyond := np.flatnonzero(abs(values[:, 0]) > 90)).size:
            raise ValueError(
                f"city {beyond[0]} has latitude {values[beyond[0], 0]:g}, which is beyond a pole; "
                "latitude comes first, then longitude"
            )
        self.count = len(values)
        self.formula = METRICS[metric]
        self.points = np.zeros((0, 3))
        self.matrix = np.zeros((0, 0))
        if metric == "EXPLICIT":
            self.matrix = values
            return
        if metric == "GEO":  # degrees.minutes
            degrees = np.trunc(values)
            values = _TSPLIB_PI * (degrees + 5 * (values - degrees) / 3) / 180
        elif self.on_sphere:
            values = np.radians(values)
        self._locate(np.pad(values, [(0, 0), (0, 3 - values.shape[1])]))

    def _locate(self, points: FloatRows) -> None:
        self.count = len(points)
        self.points = np.ascontiguousarray(points, np.float64)
        if self.count <= _MOST_TABULATED:
            self.matrix = self.table()

    @property
    def on_sphere(self) -> bool:
        return _GEO <= self.formula <= _GREAT_CIRCLE

    @cached_property
    def symmetric(self) -> bool:
        return bool(len(self.points)) or np.array_equal(self.matrix, self.matrix.T)

    def table(self) -> FloatRows:
        """All distances, as a matrix."""
        if len(self.matrix):
            return self.matrix.copy()
        matrix = np.zeros((self.count, self.count))
        self._tabulate(matrix, self.symmetric)
        return matrix

    def among(self, cities: Ints) -> "Distances":
        """The distances between some of the cities, which must have coordinates."""
        fewer = Distances(np.zeros((0, 0)), "EXPLICIT")
        fewer.formula = self.formula
        fewer._locate(self.points[cities])
        return fewer

    def from_each(self, starts: Ints, ends: IntRows) -> FloatRows:
        """The distances from each start to its own row of ends."""
        lengths = np.zeros(ends.shape)
        self._measure(starts, np.ascontiguousarray(ends), lengths)
        return lengths

    def nearest(self, starts: Ints, among: Ints, count: int) -> IntRows:
        """For each start, the `count` nearest other cities of `among`, if each has that many."""
        is_among = np.zeros(self.count, bool)
        is_among[among] = True
        count = min(count, len(among) - int(is_among[starts].any()))
        sought = min(count + 1, len(among))
        found = (self._scan if len(self.matrix) else self._search_tree)(starts, among, sought)
        passed_itself = np.logical_or.accumulate(found[:, :count] == starts[:, None], axis=1)
        return np.where(passed_itself, found[:, sought - count :], found[:, :count])

    def _scan(self, starts: Ints, among: Ints, count: int) -> IntRows:
        found = np.zeros((len(starts), count), np.int64)
        self._select(starts, np.sort(among), found, np.zeros(count))
        return found

    @compiled
    def _select(self, starts: Ints, among: Ints, found: IntRows, lengths: Floats) -> None:
        """Each scan begins elsewhere, so that ties do not all go to the same few cities."""
        for i in range(len(starts)):
            row = self.matrix[starts[i]]
            held = 0
            bound = math.inf
            first = i * _SCAN_STRIDE % len(among)
            for j in range(first, first + len(among)):
                city = among[uint64(j - len(among) if j >= len(among) else j)]
                length = row[uint64(city)]
                if length < bound or held < len(lengths):
                    held = min(held + 1, len(lengths))
                    at = held - 1
                    while at and lengths[at - 1] > length:
                        lengths[at] = lengths[at - 1]
                        found[i, at] = found[i, at - 1]
                        at -= 1
                    lengths[at] = length
                    found[i, at] = city
                    bound = lengths[held - 1]

    def _search_tree(self, starts: Ints, among: Ints, count: int) -> IntRows:
        from scipy.spatial import KDTree

        points = self._embedded
        norm = {_MANHATTAN: 1, _MAXIMUM: np.inf}.get(self.formula, 2)
        tree = KDTree(points[among], balanced_tree=False)
        _, found = tree.query(points[starts], range(1, count + 1), p=norm)
        return among[found]

    @cached_property
    def _embedded(self) -> FloatRows:
        """Points of space that are near when the cities are.

        They are shaken a little, as a tree cannot divide coincident points, and would offer all of
        them the same few neighbours.
        """
        points = self.points
        if self.on_sphere:
            latitude, longitude, _ = points.T
            around = np.cos(latitude) * [np.cos(longitude), np.sin(longitude)]
            points = np.column_stack([*around, np.sin(latitude)])
        points = points - points[0]
        points = points if points[:, 2].any() else points[:, :2]
        shake = np.random.default_rng(0).uniform(-1e-12, 1e-12, points.shape)
        return points + shake * (abs(points).max() or 1.0)

    @compiled
    def _measure(self, starts: Ints, ends: IntRows, lengths: FloatRows) -> None:
        for i in range(len(starts)):
            for j in range(ends.shape[1]):
                lengths[i, j] = self.between(starts[i], ends[i, j])

    @compiled
    def _tabulate(self, matrix: FloatRows, symmetric: bool) -> None:
        for i in range(self.count):
            for j in range(i):
                matrix[i, j] = self.between(i, j)
                matrix[j, i] = matrix[i, j] if symmetric else self.between(j, i)

    @compiled(inline=True)
    def between(self, start: int, end: int) -> float:
        i = uint64(start)
        j = uint64(end)
        p = self.points
        if len(self.matrix):
            return self.matrix[i, j]
        if self.formula > _CEILING:
            return self._unusual(start, end) if i != j else 0.0
        dx = p[i, 0] - p[j, 0]
        dy = p[i, 1] - p[j, 1]
        dz = p[i, 2] - p[j, 2]
        length = math.sqrt(dx * dx + dy * dy + dz * dz)
        if self.formula == _EXACT:
            return length
        return np.floor(length + 0.5) if self.formula == _ROUNDED else np.ceil(length)

    @virtual
    def _unusual(self, start: int, end: int) -> float:
        i = uint64(start)
        j = uint64(end)
        p = self.points
        dx = p[i, 0] - p[j, 0]
        dy = p[i, 1] - p[j, 1]
        dz = p[i, 2] - p[j, 2]
        latitude_sum = p[i, 0] + p[j, 0]
        if self.formula == _ATT:
            return np.ceil(math.sqrt((dx * dx + dy * dy) / 10))
        if self.formula == _MANHATTAN:
            return np.floor(abs(dx) + abs(dy) + abs(dz) + 0.5)
        if self.formula == _MAXIMUM:
            return np.floor(max(abs(dx), abs(dy), abs(dz)) + 0.5)
        if self.formula == _GEO:  # as TSPLIB prints it, since its roundings define the optima
            q1 = math.cos(dy)
            q2 = math.cos(dx)
            q3 = math.cos(latitude_sum)
            cosine = min(max(0.5 * ((1 + q1) * q2 - (1 - q1) * q3), -1.0), 1.0)
            return np.floor(_TSPLIB_RADIUS * math.acos(cosine) + 1)
        cosines = (math.cos(dx) + math.cos(latitude_sum)) / 2  # of both latitudes, multiplied
        haversine = math.sin(dx / 2) ** 2 + cosines * math.sin(dy / 2) ** 2
        angle = 2 * math.asin(math.sqrt(min(max(haversine, 0.0), 1.0)))
        if self.formula == _GEOM:
            return np.floor(1000 * _TSPLIB_RADIUS * angle + 1)
        return _MEAN_RADIUS * angle

    @compiled(inline=True)
    def tour_length(self, tour: Int32s) -> float:
        total = self.between(tour[len(tour) - 1], tour[0])
        for i in range(len(tour) - 1):
            total += self.between(tour[i], tour[i + 1])
        return total
