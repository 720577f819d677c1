"""One-way trips, depots, missing roads and fixed edges, beside enumeration."""

import itertools
import math
import pickle

import numpy as np
import pytest

import heritable as hb
from heritable.problems import TSP

TRIPS = {
    "round": {},
    "depot": {"start": 1},
    "free ends": {"closed": False},
    "start": {"start": 1, "closed": False},
    "end": {"end": 0},
    "both ends": {"start": 1, "end": 0},
}


def lengths(table, orders, start=None, end=None, closed=None, fixed=()):
    """Of each order, from the definition: infinite if it breaks a rule."""
    orders = np.atleast_2d(orders)
    stops = np.column_stack([orders, orders[:, 0]]) if closed is end is None else orders
    tails, heads = stops[:, :-1], stops[:, 1:]
    allowed = (orders[:, 0] == start) | (start is None)
    allowed &= (orders[:, -1] == end) | (end is None)
    for a, b in fixed:
        backward = (tails == b) & (heads == a) & np.array_equal(table, table.T)
        allowed &= (((tails == a) & (heads == b)) | backward).any(axis=1)
    return np.where(allowed, table[tails, heads].sum(axis=1), np.inf)


@pytest.mark.parametrize("symmetric", [True, False])
@pytest.mark.parametrize("trip", TRIPS.values(), ids=TRIPS)
def test_small_trips_match_enumeration(trip, symmetric):
    rng, solved = np.random.default_rng(0), 0
    for count, gaps, bonds in itertools.product([2, 3, 4, 5, 7, 8], [0, 0.3], [0, 1, 3]):
        table = np.where(
            rng.random((count, count)) < gaps, np.inf, rng.integers(-9, 99, (count,) * 2)
        )
        table = np.triu(table) + np.triu(table, 1).T if symmetric else table
        fixed = [rng.choice(count, 2, replace=False) for _ in range(bonds)]
        orders = list(itertools.permutations(range(count)))
        shortest = lengths(table, orders, **trip, fixed=fixed).min()
        try:
            problem = TSP(distances=table, **trip, fixed=fixed)
            result = hb.solve(problem, max_evals=300, seed=count)
        except (ValueError, hb.FitnessError):
            assert shortest == math.inf
        else:
            assert result.fun == lengths(table, result.x, **trip, fixed=fixed) == shortest
            solved += 1
    assert solved >= 15


@pytest.mark.parametrize("count", [300, 1500])  # with a table of distances, and without
@pytest.mark.parametrize(
    ("trip", "length"),
    [
        ({"closed": False}, 100),
        ({"start": 0, "closed": False}, 130),
        ({"end": 1}, 110),
        ({"start": 0, "end": 1}, 140),
        ({"start": 1, "end": 0}, 140),
        ({"start": 0, "fixed": [(2, 3)]}, 200),
    ],
)
@pytest.mark.parametrize("copies", [1, 5])
def test_cities_on_a_line(count, trip, length, copies):
    rng = np.random.default_rng(0)
    places = np.tile([30, 90, 0, 100, *rng.uniform(0, 100, count - 4)], copies)
    problem = TSP(np.column_stack([places, 0 * places]), **trip)
    result = hb.solve(problem, target=length + 1e-9, max_evals=500, seed=1)
    assert result.fun == problem(result.x) == pytest.approx(length)
    assert result.x[0] == trip.get("start", result.x[0])
    assert result.x[-1] == trip.get("end", result.x[-1])


def test_a_knight_tours_the_board():
    squares = np.array(list(itertools.product(range(8), repeat=2)))
    is_move = ((squares[:, None] - squares) ** 2).sum(axis=2) == 5
    for trip, moves in ({}, 64), ({"start": 0, "end": 7}, 63):
        problem = TSP(distances=np.where(is_move, 1, np.inf), **trip)
        x = hb.solve(problem, target=moves, seed=1).x
        assert is_move[x[:-1], x[1:]].all()


@pytest.mark.parametrize(
    "options",
    [
        {"algorithm": hb.GA()},
        {"algorithm": hb.GA(mutation=lambda x, rng: rng.shuffle(x))},
        {"algorithm": hb.Islands(2)},
        {"constraints": lambda x: x[0] - 3},
    ],
)
def test_any_search_keeps_to_the_ends(options):
    problem = pickle.loads(pickle.dumps(TSP.random(12, start=3, end=7)))
    result = hb.solve(problem, max_evals=300, seed=1, **options)
    assert (result.population[:, [0, -1]] == [3, 7]).all()
    assert result.fun == pytest.approx(lengths(problem.distances, result.x, end=7)[0])


def test_a_trip_resumes_and_is_not_taken_for_another(tmp_path):
    problem, options = TSP.random(60, start=3, closed=False), {"seed": 1, "max_evals": 400}
    hb.solve(problem, seed=1, max_evals=150, checkpoint=tmp_path / "run")
    resumed = hb.solve(problem, checkpoint=tmp_path / "run", **options)
    assert np.array_equal(resumed.population, hb.solve(problem, **options).population)
    with pytest.raises(hb.CheckpointError):
        hb.solve(TSP.random(60, start=4, closed=False), checkpoint=tmp_path / "run", **options)


def test_a_round_trip_may_be_listed_from_anywhere_and_a_one_way_trip_may_not():
    assert TSP([[0, 0], [3, 0], [0, 4], [0, 2]], start=2)([0, 1, 2, 3]) == 12
    with pytest.raises(ValueError, match=r"outside Route\(4, start=2, closed=False\)"):
        TSP.random(4, start=2, closed=False)([0, 1, 2, 3])


@pytest.mark.parametrize(
    ("trip", "complaint"),
    [
        ({"start": 5}, "start must be at most 4"),
        ({"end": "Oslo"}, "end must be a whole number"),
        ({"start": 0, "end": 1, "closed": True}, "a round trip cannot"),
        ({"start": 1, "end": 1, "closed": False}, "a one-way trip cannot"),
        ({"fixed": [0, 1]}, "pairs of cities"),
        ({"fixed": [(2, 2)]}, "not two cities"),
        ({"fixed": [(0, 1), (0, 2), (3, 0)]}, "too many fixed edges"),
        ({"fixed": [(0, 1), (1, 2), (2, 0)]}, "before it has visited every city"),
        ({"fixed": [(0, 1)], "start": 0, "end": 1}, "before it has visited every city"),
    ],
)
def test_impossible_trips_are_refused(trip, complaint):
    with pytest.raises((TypeError, ValueError), match=complaint):
        TSP.random(5, **trip)


def test_a_dead_end_is_named():
    table = [[0, 1, np.inf], [1, 0, 2], [np.inf, 2, 0]]
    with pytest.raises(ValueError, match="city Mill has too few roads"):
        TSP(distances=table, labels=["Mill", "Depot", "Quay"])
    assert hb.solve(TSP(distances=table, closed=False), max_evals=50).fun == 3
