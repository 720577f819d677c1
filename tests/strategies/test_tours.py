"""The default for tours, as a user sees it."""

import itertools
import json

import numpy as np
import pytest

import heritable as hb
from heritable.problems import TSP
from heritable.strategies import Tours


def matrix(count, symmetric, seed=0, low=0, high=1000):
    table = np.random.default_rng(seed).integers(low, high, (count, count))
    return TSP(distances=table + table.T if symmetric else table)


def is_tour(x, count):
    return np.array_equal(np.sort(x), np.arange(count))


@pytest.mark.parametrize("symmetric", [True, False])
@pytest.mark.parametrize("count", range(1, 9))
def test_tiny_problems_match_enumeration(count, symmetric):
    tours = np.array([(0, *rest) for rest in itertools.permutations(range(1, count))])
    for seed in range(3):
        problem = matrix(count, symmetric, seed, low=-500)
        result = hb.solve(problem, max_evals=200, seed=seed)
        assert result.fun == problem(result.x) == problem(tours).min()


@pytest.mark.parametrize(
    "name", ["br17", "ftv33", "kro124p", "ulysses22", "si175", "brg180", "a280", "pcb442"]
)
def test_published_optima_are_reached(data, name):
    facts = json.loads((data / "optima.json").read_text())["tsplib"][name]
    problem = TSP.read(data / facts["file"])
    result = hb.solve(problem, target=facts["optimum"], max_evals=30_000, seed=1)
    assert result.fun == problem(result.x) == facts["optimum"]


@pytest.mark.parametrize("copies", [1, 30])
def test_a_grid_full_of_ties_and_coincident_cities(copies):
    points = np.array(list(itertools.product(range(6), range(8))) * copies)
    problem = TSP(np.random.default_rng(0).permutation(points))
    assert hb.solve(problem, target=48, max_evals=2000, seed=1).fun == 48


@pytest.mark.parametrize("count", [6, 1001])
def test_all_cities_in_one_place(count):
    result = hb.solve(TSP(np.ones((count, 2))), max_evals=300, seed=1)
    assert result.fun == 0
    assert all(is_tour(x, count) for x in result.population)


def test_an_initial_tour_may_visit_a_crowded_place_many_times():
    square = [[0, 0], [1, 1], [0, 1], [1, 0], [0.5, 0]]
    problem, given = TSP(square * 4), np.arange(20)
    tours = hb.Optimizer(problem, initial=given, batch_size=5, seed=1).ask()
    assert np.array_equal(tours[0], given)
    assert all(is_tour(x, 20) for x in tours)
    assert problem(tours[-1]) == 4


def test_the_equator_is_followed_across_the_date_line():
    longitudes = np.random.default_rng(0).uniform(-180, 180, 1500)
    problem = TSP(np.column_stack([0 * longitudes, longitudes]), metric="GREAT_CIRCLE")
    assert hb.solve(problem, max_evals=5, seed=1).fun == pytest.approx(2 * np.pi * 6371.0088)


def test_a_one_way_ring_hidden_among_forbidden_roads():
    rng = np.random.default_rng(0)
    table, ring = np.where(rng.random((80, 80)) < 0.05, 1, 1e12), rng.permutation(80)
    table[ring, np.roll(ring, -1)] = 1
    assert hb.solve(TSP(distances=table), target=80, max_evals=5000, seed=1).fun == 80


def test_many_cities_need_no_matrix():
    count = 30_000
    problem = TSP.random(count, seed=3)
    result = hb.solve(problem, max_evals=30, seed=1)
    assert is_tour(result.x, count)
    assert problem.structure.matrix.size == 0
    # The shortest tour through uniform points is close to 0.7124 * sqrt(count * area).
    assert result.fun < 1.05 * 0.7124 * np.sqrt(count) * 1000


@pytest.mark.parametrize("symmetric", [True, False])
@pytest.mark.parametrize("batch_size", [1, 7, 64])
def test_late_lost_and_unusable_scores_leave_a_sound_population(batch_size, symmetric):
    problem, rng = matrix(60, symmetric), np.random.default_rng(0)
    optimizer, out = hb.Optimizer(problem, seed=1, batch_size=batch_size), []
    for _ in range(1500 // batch_size):
        tours = optimizer.ask()
        assert len(tours) == batch_size
        assert all(is_tour(x, 60) for x in tours)
        scores = np.where(rng.random(batch_size) < 0.1, np.nan, problem(tours))
        out.append((scores, optimizer.ids))
        if len(out) > 3:
            optimizer.tell(*out.pop(rng.integers(len(out))))
    result = optimizer.result
    scored = ~np.isnan(result.scores)
    assert scored.sum() > 1
    assert np.array_equal(problem(result.population)[scored], result.scores[scored])
    assert result.scores[0] == result.fun


def test_a_run_depends_on_its_seed_and_not_on_its_budget():
    problem = TSP.random(150)
    whole = hb.solve(problem, max_evals=900, seed=4)
    optimizer = hb.Optimizer(problem, seed=4)
    optimizer.run(problem, max_evals=333)
    assert np.array_equal(optimizer.run(problem, max_evals=567).population, whole.population)
    other = hb.solve(problem, max_evals=900, seed=5)
    assert not np.array_equal(other.population, whole.population)


def test_populations_grow_and_the_champion_stays():
    seen = []
    hb.solve(TSP.random(40), max_evals=3000, seed=1, callback=seen.append)
    assert max(len(result.scores) for result in seen) > 200
    assert all(result.scores[0] == result.fun for result in seen)


def test_initial_tours_come_first_and_stray_cities_are_put_back():
    angles = np.linspace(0, 2 * np.pi, 50, endpoint=False)
    problem = TSP(np.column_stack([np.cos(angles), np.sin(angles)]))
    given = [np.random.default_rng(0).permutation(50), np.r_[0:5, 30, 5:30, 31:50]]
    tours = hb.Optimizer(problem, initial=given, batch_size=4, seed=1).ask()
    assert np.array_equal(tours[:2], given)
    assert problem(tours[3]) == pytest.approx(problem(np.arange(50)))


def test_new_cities_are_worked_into_the_old_tour():
    points = np.random.default_rng(0).uniform(0, 1000, (505, 2))
    old, new = TSP(points[:500]), TSP(points)
    optimizer = hb.Optimizer(old, seed=1)
    before = optimizer.run(old, max_evals=1500)
    optimizer.changed(space=new)
    after = optimizer.run(new, max_evals=2 * len(before.scores) + 2)
    cheapest = sum(2 * np.linalg.norm(points[:500] - p, axis=1).min() for p in points[500:])
    assert after.fun == new(after.x) <= before.fun + cheapest


def test_after_a_change_the_champion_is_scored_again():
    problem = TSP.random(80)
    optimizer = hb.Optimizer(problem, seed=1)
    before = optimizer.run(problem, max_evals=400)
    optimizer.changed()
    assert np.array_equal(optimizer.ask(), [before.x])
    optimizer.tell([before.fun + 7])
    assert optimizer.result.scores.tolist() == [before.fun + 7]


def test_it_needs_distances_to_minimise():
    with pytest.raises(ValueError, match="needs a TSP problem"):
        hb.minimize(sum, hb.Permutation(9), algorithm=Tours())
    problem = TSP.random(20)
    with pytest.raises(ValueError, match="to minimise"):
        hb.Optimizer(problem, "max", algorithm=Tours())
    longest = hb.Optimizer(problem, "max", seed=1).run(problem, max_evals=2000).fun
    assert longest > 20 * problem.distances.mean()
