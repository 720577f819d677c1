"""Moving a point onto its constraints, by a linear model of each that is fitted nearby."""

import math

import numpy as np
from numba import uint64

from heritable.native import FloatRows, Floats, Ints, Struct, compiled, python
from heritable.operators.fronts.genes import RealGenes
from heritable.pool import Pool

_MEMORY = 256  # evaluated points
_NEIGHBOURS = 12
_LEAST_NOVELTY = 0.1  # the share of a secant's squared length that must be in a new direction
_MOST_ROUNDS = 8  # of meeting bounds and further constraints, in one move
_MOST_ACTIVE = 64
_INSIDE = 0.01  # how far past an inequality's limit to aim, as a share of the way there


@compiled
def _dot(one: Floats, other: Floats) -> float:
    total = 0.0
    for i in range(uint64(len(one))):
        total += one[i] * other[i]
    return total


@compiled
def _add(target: Floats, factor: float, addend: Floats) -> None:
    for i in range(uint64(len(target))):
        target[i] += factor * addend[i]


class LinearRepair(Struct):
    """Keeps the slopes of every constraint, and corrects them around each point that it moves.

    The correction is Broyden's with projected updates (Gay and Schnabel, 1978): the least change
    that fits the secants between recent points nearby. So a linear constraint is soon known
    exactly, and repeated repairs of one point are a secant search for a curved one. Points are
    scaled to the unit cube, and no step depends on the scale of a constraint.
    """

    pool: Pool
    genes: RealGenes
    rows: Ints  # copies of the latest points whose constraints are known, in a ring
    points: FloatRows
    stored: int  # in all
    slopes: FloatRows  # a row for each constraint

    point: Floats  # that is being moved
    offset: Floats  # of a point from the anchor, which is the stored one nearest to `point`
    distances: Floats
    basis: FloatRows  # orthonormal
    is_free: Floats  # 0 for a gene that has been stopped by its bound, and otherwise 1
    targets: Floats  # the value that each constraint is held at, or NaN

    transient = ("slopes", "targets", "point", "offset", "distances", "basis", "is_free")
    plain = ("slopes", "targets")  # their sizes follow the number of constraints

    def __init__(self, pool: Pool, genes: RealGenes) -> None:
        size = len(genes.words)
        self.pool = pool
        self.genes = genes
        self.rows = pool.claim_rows(_MEMORY)
        self.points = np.zeros((_MEMORY, size))
        self.slopes = np.zeros((0, size))
        self.targets = np.zeros(0)
        self.point, self.offset, self.is_free = np.zeros((3, size))
        self.distances = np.zeros(_MEMORY)
        self.basis = np.zeros((min(size, _MOST_ACTIVE) + 1, size))

    @python
    def _make_room(self, constraints: int) -> None:
        self.slopes = np.pad(self.slopes, ((0, constraints - len(self.slopes)), (0, 0)))
        self.targets = np.zeros(constraints)

    @compiled
    def store(self, row: int) -> None:
        """Learn from a scored point."""
        place = self.stored % _MEMORY
        self.pool.copy(row, self.rows[place])
        self.genes.read(self.pool.floats(row), self.points[place])
        self.stored += 1

    @compiled
    def move(self, row: int, only_equalities: bool) -> None:
        """Take the shortest step, within the bounds, after which the constraints should hold."""
        if self.stored == 0:
            return
        if len(self.slopes) < self.pool.constraints.count:
            self._make_room(self.pool.constraints.count)
        self.genes.read(self.pool.floats(row), self.point)
        self._measure_distances(row)
        anchor = self._take_nearest()
        self._fit(anchor, only_equalities)
        for gene in range(len(self.point)):
            self.is_free[gene] = 1.0
        for column in range(len(self.targets)):
            self.targets[column] = math.nan
        has_stopped_genes = False
        for _ in range(_MOST_ROUNDS):
            if not (self._add_targets(anchor, only_equalities) or has_stopped_genes):
                break
            self._meet_targets(anchor)
            has_stopped_genes = self._stop_at_bounds()
            self.genes.write(self.point, self.pool.floats(row))

    @compiled
    def _measure_distances(self, row: int) -> None:
        """Other genes may bear on a constraint too, so each that differs counts as a full range."""
        words = self.pool.words
        point = self.point
        for place in range(min(self.stored, _MEMORY)):
            other = self.points[place]
            distance = 0.0
            for gene in range(uint64(len(point))):
                distance += (other[gene] - point[gene]) ** 2
            for word in self.genes.other_words:
                if words[row, word] != words[self.rows[place], word]:
                    distance += 1.0
            self.distances[place] = distance

    @compiled
    def _take_nearest(self) -> int:
        distances = self.distances
        nearest = 0
        least = math.inf
        for place in range(min(self.stored, _MEMORY)):
            if distances[uint64(place)] < least:
                least = distances[uint64(place)]
                nearest = place
        distances[nearest] = math.inf
        return nearest

    @compiled
    def _set_offset(self, point: Floats, anchor: int) -> None:
        origin = self.points[anchor]
        for gene in range(uint64(len(point))):
            self.offset[gene] = point[gene] - origin[gene]

    @compiled
    def _predict(self, anchor: int, column: int) -> float:
        """A constraint's value at `offset` from the anchor."""
        known = self.pool.constraints.values[self.rows[anchor], column]
        return known + _dot(self.slopes[column], self.offset)

    @compiled
    def _extend_basis(self, rank: int, vector: Floats, least_novelty: float) -> bool:
        """Write the new direction in `vector`'s free genes as row `rank`, if it has enough."""
        direction = self.basis[rank]
        for gene in range(uint64(len(vector))):
            direction[gene] = vector[gene] * self.is_free[gene]
        whole = _dot(direction, direction)
        for earlier in range(rank):
            _add(direction, -_dot(direction, self.basis[earlier]), self.basis[earlier])
        novel = _dot(direction, direction)
        if not least_novelty * whole < novel < math.inf:
            return False
        factor = 1 / math.sqrt(novel)
        for gene in range(uint64(len(vector))):
            direction[gene] *= factor
        return True

    @compiled
    def _fit(self, anchor: int, only_equalities: bool) -> None:
        """The nearest secants come first, and later ones do not disturb them."""
        table = self.pool.constraints
        for gene in range(len(self.point)):
            self.is_free[gene] = 1.0
        rank = 0
        for _ in range(min(self.stored - 1, _NEIGHBOURS)):
            neighbour = self._take_nearest()
            self._set_offset(self.points[neighbour], anchor)
            if not self._extend_basis(rank, self.offset, _LEAST_NOVELTY):
                continue
            reach = _dot(self.basis[rank], self.offset)
            for column in range(table.count):
                if table.is_equality[column] or not only_equalities:
                    value = table.values[self.rows[neighbour], column]
                    correction = (value - self._predict(anchor, column)) / reach
                    if math.isfinite(correction):
                        _add(self.slopes[column], correction, self.basis[rank])
            rank += 1

    @compiled
    def _add_targets(self, anchor: int, only_equalities: bool) -> bool:
        """Give one to each equality, and to each inequality that seems broken. False if none."""
        table = self.pool.constraints
        self._set_offset(self.point, anchor)
        has_added = False
        for column in range(table.count):
            low = table.low[column]
            high = table.high[column]
            if not math.isnan(self.targets[column]):
                continue
            if table.is_equality[column]:
                self.targets[column] = (low + high) / 2
                has_added = True
            elif not only_equalities:
                value = self._predict(anchor, column)
                if value < low or value > high:
                    limit = low if value < low else high
                    self.targets[column] = min(max(limit + _INSIDE * (limit - value), low), high)
                    has_added = True
        return has_added

    @compiled
    def _meet_targets(self, anchor: int) -> None:
        """One after another, each in a direction that leaves those before it as they are."""
        rank = 0
        for column in range(len(self.targets)):
            if math.isnan(self.targets[column]) or rank == len(self.basis):
                continue
            self._set_offset(self.point, anchor)
            gap = self.targets[column] - self._predict(anchor, column)
            if math.isfinite(gap) and self._extend_basis(rank, self.slopes[column], 1e-12):
                step = gap / _dot(self.basis[rank], self.slopes[column])
                if math.isfinite(step):
                    _add(self.point, step, self.basis[rank])
                    rank += 1

    @compiled
    def _stop_at_bounds(self) -> bool:
        has_stopped = False
        for gene in range(len(self.point)):
            floor = self.genes.floor[gene]
            ceiling = self.genes.ceiling[gene]
            if not floor <= self.point[gene] <= ceiling:
                self.point[gene] = ceiling if self.point[gene] > ceiling else floor
                self.is_free[gene] = 0.0
                has_stopped = True
        return has_stopped
