"""What the readers return."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Label = int | str


@dataclass(frozen=True, eq=False)
class Cities:
    """A travelling salesman problem, given by coordinates or by a matrix.

    `metric` is a TSPLIB weight type, "EUCLIDEAN" (unrounded) or "GREAT_CIRCLE" (kilometres, from
    decimal latitude and longitude). With "EXPLICIT", `matrix[i, j]` is the distance from i to j
    and the diagonal is zero. `display` is for drawing only. `labels` holds each city's number or
    name in the file, and `fixed` the edges that a tour must use, as pairs of positions from 0.
    """

    name: str
    metric: str
    coordinates: Floats | None = None
    matrix: Floats | None = None
    display: Floats | None = None
    labels: tuple[Label, ...] = ()
    fixed: tuple[tuple[int, int], ...] = ()


@dataclass(frozen=True, eq=False)
class Assignment:
    """A quadratic assignment problem: minimise the sum of flows[i, j] * distances[p[i], p[j]]."""

    name: str
    flows: Floats
    distances: Floats


@dataclass(frozen=True, eq=False)
class Items:
    """A 0/1 knapsack problem."""

    name: str
    profits: Floats
    weights: Floats
    capacity: float
