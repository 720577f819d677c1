"""Problems on permutations, both minimised."""

from collections.abc import Sequence
from typing import Any, ClassVar, Self

import numpy as np
from numba import uint64
from numpy.typing import NDArray

from heritable import formats
from heritable.checks import one_of, whole
from heritable.distances import METRICS, Distances
from heritable.formats.text import FilePath
from heritable.native import FloatRows, Words, compiled
from heritable.problems.base import Problem
from heritable.spaces.permutation import Permutation


def _table(
    name: str, values: Any, columns: Sequence[int] = (), no_diagonal: bool = False
) -> FloatRows:
    """A finite matrix that has one of these numbers of columns, or else is square."""
    table = np.asarray(values)
    if table.dtype.kind not in "biuf":
        raise TypeError(f"{name} must be a table of numbers")
    if table.ndim != 2 or not table.size or table.shape[1] not in (columns or [len(table)]):
        wanted = f"have {' or '.join(map(str, columns))} columns" if columns else "be square"
        raise ValueError(f"{name} must {wanted}, but its shape is {table.shape}")
    table = table.astype(np.float64, order="C")
    if no_diagonal:
        np.fill_diagonal(table, 0)  # often a filler, such as infinity
    if not np.isfinite(table).all():
        place = tuple(np.argwhere(~np.isfinite(table))[0].tolist())
        raise ValueError(f"{name} must be finite, but holds {table[place]} at {place}")
    return table


class OrderProblem(Problem):
    space: Permutation

    direction: ClassVar[str] = "min"


class TSP(OrderProblem):
    """The length of a closed tour through all cities.

    Give `coordinates` (a row of 2 or 3 per city) or a square matrix of `distances`, which need not
    be symmetric. `metric` is "EUCLIDEAN" (if left out), "GREAT_CIRCLE" (kilometres, from latitude
    and longitude in degrees), or a TSPLIB weight type. `labels` name the cities; tours count them
    from 0.
    """

    structure: Distances

    def __init__(
        self,
        coordinates: Any = None,
        distances: Any = None,
        metric: str | None = None,
        labels: Sequence[Any] | None = None,
        name: str = "tour",
    ) -> None:
        if (coordinates is None) == (distances is None):
            raise TypeError("TSP takes either coordinates or distances")
        if distances is None and np.ndim(coordinates) == 2 and np.shape(coordinates)[1] > 3:
            coordinates, distances = None, coordinates  # it can only be a matrix
        if not metric and np.shape(coordinates) == (3, 3) and not np.diagonal(coordinates).any():
            raise ValueError(
                "these look like distances between 3 cities: pass them as distances=, "
                "or name a metric"
            )
        self.coordinates = None
        if distances is not None:
            self.metric, values = "EXPLICIT", _table("distances", distances, no_diagonal=True)
        else:
            self.metric = one_of("metric", metric or "EUCLIDEAN", list(METRICS)[1:])
            self.coordinates = values = _table("coordinates", coordinates, (2, 3))
        self.structure, self.space = Distances(values, self.metric), Permutation(len(values))
        self.labels = range(len(values)) if labels is None else labels
        if len(self.labels) != len(values):
            raise ValueError(f"there are {len(self.labels)} labels for {len(values)} cities")
        self.name, self.display = name, self.coordinates

    @classmethod
    def random(cls, n: int, seed: int = 0) -> Self:
        """`n` cities spread uniformly over a square of side 1,000."""
        return cls(np.random.default_rng(seed).uniform(0, 1000, (whole("n", n, 1), 2)))

    @classmethod
    def read(cls, path: FilePath, format: str | None = None, metric: str | None = None) -> Self:
        """From a TSPLIB file, or a CSV of places or distances, as `formats.read` finds it."""
        cities = formats.read(path, format, metric)
        if not isinstance(cities, formats.Cities):
            raise formats.FormatError(f"{path}: this is a QAPLIB or knapsack file, with no cities")
        return cls.from_record(cities)

    @classmethod
    def from_record(cls, cities: formats.Cities) -> Self:
        problem = cls(cities.coordinates, cities.matrix, cities.metric, cities.labels, cities.name)
        problem.display = problem.display if cities.display is None else cities.display
        return problem

    @property
    def distances(self) -> FloatRows:
        """The full matrix, made on demand."""
        return self.structure.table()

    def read_tour(self, path: FilePath) -> NDArray[np.int64]:
        return formats.tsplib.read_tour(path, self.labels)

    def write_tour(self, path: FilePath, tour: Any) -> None:
        formats.tsplib.write_tour(path, tour, self.labels, self.name, self(tour))

    @compiled
    def score(self, genome: Words) -> float:
        return self.structure.tour_length(self.space.order(genome))


class QAP(OrderProblem):
    """Quadratic assignment: the sum of flows[i, j] * distances[x[i], x[j]]."""

    flows: FloatRows
    distances: FloatRows

    def __init__(self, flows: Any, distances: Any) -> None:
        self.flows, self.distances = _table("flows", flows), _table("distances", distances)
        if len(self.flows) != len(self.distances):
            raise ValueError(f"flows has {len(self.flows)} rows, distances {len(self.distances)}")
        self.space = Permutation(len(self.flows))

    @classmethod
    def read(cls, path: FilePath) -> Self:
        """From a QAPLIB file."""
        return cls.from_record(formats.qaplib.read(path))

    @classmethod
    def from_record(cls, assignment: formats.Assignment) -> Self:
        return cls(assignment.flows, assignment.distances)

    @compiled(reorder=True)
    def score(self, genome: Words) -> float:
        order, flows, distances, total = self.space.order(genome), self.flows, self.distances, 0.0
        for i in range(len(order)):
            for j in range(len(order)):
                total += flows[i, j] * distances[uint64(order[i]), uint64(order[j])]
        return total
