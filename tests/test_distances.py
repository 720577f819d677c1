import json
import math

import numpy as np
import pytest

from heritable.distances import METRICS
from heritable.problems import TSP


def nint(x):
    return int(x + 0.5)


def angle(a, b):
    """Between two places given in radians, by vectors rather than by spherical trigonometry."""
    u, v = ([math.cos(p) * math.cos(q), math.cos(p) * math.sin(q), math.sin(p)] for p, q in (a, b))
    return math.atan2(np.linalg.norm(np.cross(u, v)), np.dot(u, v))


def from_degrees_and_minutes(place):
    return [3.141592 * (int(x) + (x - int(x)) * 100 / 60) / 180 for x in place]


def pseudo_euclidean(a, b):
    exact = math.dist(a, b) / math.sqrt(10)
    return nint(exact) + (nint(exact) < exact)


FORMULAS = {
    "EUCLIDEAN": math.dist,
    "EUC": lambda a, b: nint(math.dist(a, b)),
    "CEIL": lambda a, b: math.ceil(math.dist(a, b)),
    "ATT": pseudo_euclidean,
    "MAN": lambda a, b: nint(sum(abs(a - b))),
    "MAX": lambda a, b: max(map(nint, abs(a - b))),
    "GEO": lambda a, b: int(6378.388 * angle(*map(from_degrees_and_minutes, (a, b))) + 1),
    "GEOM": lambda a, b: int(6378388 * angle(np.radians(a), np.radians(b)) + 1),
    "GREAT": lambda a, b: 6371.0088 * angle(np.radians(a), np.radians(b)),
}
BY_COORDINATES = [metric for metric in METRICS if metric != "EXPLICIT"]


def scattered(metric, count):
    limits = np.array([90, 180, 50][: 3 if metric.endswith("3D") else 2])
    return np.random.default_rng(count).uniform(-limits, limits, (count, len(limits)))


@pytest.mark.parametrize("count", [40, 1001])  # tabulated, and computed as needed
@pytest.mark.parametrize("metric", BY_COORDINATES)
def test_each_metric_follows_its_formula(metric, count):
    points, formula = scattered(metric, count), FORMULAS[metric.split("_")[0]]
    problem = TSP(points, metric=metric)
    legs = [formula(points[i - 1], points[i]) for i in range(count)]
    table = problem.distances
    assert [table[i - 1, i] for i in range(count)] == pytest.approx(legs, rel=1e-10)
    assert problem(np.arange(count)) == pytest.approx(sum(legs), rel=1e-10)
    assert np.array_equal(table, table.T)
    assert not table.diagonal().any()


def test_great_circles_at_the_poles_and_the_date_line():
    table = TSP([[90, 0], [-90, 77], [0, 179.5], [0, -179.5]], metric="GREAT_CIRCLE").distances
    degree = 6371.0088 * math.pi / 180
    assert [table[0, 1], table[0, 2], table[2, 3]] == pytest.approx(degree * np.array([180, 90, 1]))


def test_numbers_that_cannot_be_meant_are_refused():
    with pytest.raises(ValueError, match="city 1 has latitude 151"):
        TSP([[2, 49], [151, -34]], metric="GREAT_CIRCLE")
    with pytest.raises(ValueError, match="must be within"):
        TSP(distances=[[0, 1e308], [1, 0]])


def test_a_matrix_is_read_from_row_to_column():
    problem = TSP(distances=[[0, 1, 20], [300, 0, 2], [4, 5000, 0]])
    assert (problem([0, 1, 2]), problem([0, 2, 1])) == (7, 5320)
    assert not problem.structure.symmetric


@pytest.mark.parametrize("count", [7, 400, 1001])  # by a scan, and by a tree
@pytest.mark.parametrize("metric", BY_COORDINATES)
def test_nearest_agrees_with_sorting_the_table(metric, count):
    points = scattered(metric, count)
    points[1:4] = points[0]
    distances, starts = TSP(points, metric=metric).structure, np.arange(count)
    found, table = distances.nearest(starts, starts[::-1], 5), distances.table()
    np.fill_diagonal(table, np.inf)
    assert distances.from_each(starts, found) == pytest.approx(np.sort(table)[:, :5])
    assert all(len({start, *row}) == 6 for start, row in enumerate(found))


def test_published_tours_have_their_published_lengths(data):
    instances = json.loads((data / "optima.json").read_text())["tsplib"]
    tours = 0
    for name, facts in instances.items():
        problem = TSP.read(data / facts["file"])
        assert problem(np.arange(facts["dimension"])) == facts["identity_tour_length"], name
        if facts["tour_file"]:
            assert problem(problem.read_tour(data / facts["tour_file"])) == facts["optimum"], name
            tours += 1
    assert tours == len(list((data / "tsplib").glob("*.opt.tour")))
