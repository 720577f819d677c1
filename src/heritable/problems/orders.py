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
from heritable.routes import Route
from heritable.spaces.base import Space
from heritable.spaces.permutation import Permutation


def _table(
    name: str, values: Any, columns: Sequence[int] = (), of_roads: bool = False
) -> FloatRows:
    """A matrix that has one of these numbers of columns, or else is square.

    It is finite, but for roads that are missing.
    """
    table = np.asarray(values)
    if table.dtype.kind not in "biuf":
        raise TypeError(f"{name} must be a table of numbers")
    if table.ndim != 2 or not table.size or table.shape[1] not in (columns or [len(table)]):
        wanted = f"have {' or '.join(map(str, columns))} columns" if columns else "be square"
        raise ValueError(f"{name} must {wanted}, but its shape is {table.shape}")
    table = table.astype(np.float64, order="C")
    if of_roads:
        np.fill_diagonal(table, 0)  # often a filler, such as infinity
    if not (is_usable := table > -np.inf if of_roads else np.isfinite(table)).all():
        place = tuple(np.argwhere(~is_usable)[0].tolist())
        raise ValueError(f"{name} must be finite, but holds {table[place]} at {place}")
    return table


class OrderProblem(Problem):
    space: Permutation

    direction: ClassVar[str] = "min"


class TSP(OrderProblem):
    """The length of a trip through all cities.

    coordinates: a row of 2 or 3 per city.
    distances: or else a square matrix, from row to column, with infinity where there is no road.
    metric: "EUCLIDEAN" (if left out), "GREAT_CIRCLE" (kilometres, from latitude and longitude in
        degrees), or a TSPLIB weight type.
    labels: the cities' names. Tours and the arguments below count cities from 0.
    start, end: the first and the last city. With an `end` other than `start`, the trip is one-way.
    closed: False for a one-way trip, whose ends are free unless they are given.
    fixed: pairs of cities that must be neighbours; in that order, if distances are asymmetric.

    A trip that takes a missing road or leaves out a fixed edge has an infinite length.
    """

    structure: Distances
    routes: list[Route]  # the space if it is a `Route`, and otherwise none

    def __init__(
        self,
        coordinates: Any = None,
        distances: Any = None,
        metric: str | None = None,
        labels: Sequence[Any] | None = None,
        name: str = "tour",
        *,
        start: int | None = None,
        end: int | None = None,
        closed: bool | None = None,
        fixed: Any = None,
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
            self.metric = "EXPLICIT"
            values = _table("distances", distances, of_roads=True)
        else:
            self.metric = one_of("metric", metric or "EUCLIDEAN", list(METRICS)[1:])
            self.coordinates = values = _table("coordinates", coordinates, (2, 3))
        self.structure = Distances(values, self.metric)
        self.space = Permutation(len(values))
        self.labels = range(len(values)) if labels is None else labels
        if len(self.labels) != len(values):
            raise ValueError(f"there are {len(self.labels)} labels for {len(values)} cities")
        self.name = name
        self.display = self.coordinates
        self.closed = True
        self.routes = []
        if any(given is not None for given in (start, end, closed, fixed)):
            route = Route(len(values), start, end, closed, fixed, self.structure.symmetric)
            self.space = route
            self.routes = [route]
            self.closed = route.closed
        if self.structure.has_gaps:
            self._require_roads(values < np.inf)

    def _require_roads(self, roads: NDArray[np.bool_]) -> None:
        """Refuse what plainly has no trip. To tell in general is as hard as finding one."""
        names = self.labels
        ways = 2 if self.closed and self.structure.symmetric and len(roads) > 2 else 1
        for start, end in (edge for route in self.routes for edge in route.fixed):
            if not roads[start, end]:
                raise ValueError(f"the fixed edge from {names[start]} to {names[end]} has no road")
        leaving = roads.sum(axis=1) - 1
        entering = roads.sum(axis=0) - 1
        usable = np.minimum(leaving, entering) if self.closed else leaving + entering
        if usable.min() < ways:
            raise ValueError(f"city {names[usable.argmin()]} has too few roads to be on the trip")

    @classmethod
    def random(cls, n: int, seed: int = 0, **trip: Any) -> Self:
        """`n` cities spread uniformly over a square of side 1,000."""
        return cls(np.random.default_rng(seed).uniform(0, 1000, (whole("n", n, 1), 2)), **trip)

    @classmethod
    def read(
        cls, path: FilePath, format: str | None = None, metric: str | None = None, **trip: Any
    ) -> Self:
        """From a TSPLIB file, or a CSV of places or distances, as `formats.read` finds it.

        `trip` may hold `start`, `end`, `closed` and `fixed`.
        """
        cities = formats.read(path, format, metric)
        if not isinstance(cities, formats.Cities):
            raise formats.FormatError(f"{path}: this is a QAPLIB or knapsack file, with no cities")
        return cls.from_record(cities, **trip)

    @classmethod
    def from_record(cls, cities: formats.Cities, **trip: Any) -> Self:
        given = cities.coordinates, cities.matrix, cities.metric, cities.labels, cities.name
        if cities.fixed:
            trip["fixed"] = [*cities.fixed, *trip.get("fixed", ())]
        problem = cls(*given, **trip)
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

    def reads(self, space: Space) -> bool:
        return super().reads(space) and repr(space) == repr(self.space)

    @compiled
    def score(self, genome: Words) -> float:
        if len(self.routes):
            return self.routes[0].measure(genome, self.structure)
        return self.structure.tour_length(self.space.order(genome))


class QAP(OrderProblem):
    """Quadratic assignment: the sum of flows[i, j] * distances[x[i], x[j]]."""

    flows: FloatRows
    distances: FloatRows

    def __init__(self, flows: Any, distances: Any) -> None:
        self.flows = _table("flows", flows)
        self.distances = _table("distances", distances)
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
        order = self.space.order(genome)
        flows = self.flows
        distances = self.distances
        total = 0.0
        for i in range(len(order)):
            for j in range(len(order)):
                total += flows[i, j] * distances[uint64(order[i]), uint64(order[j])]
        return total
