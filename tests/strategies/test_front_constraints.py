"""The default for several objectives, under constraints."""

import math
from concurrent.futures import ThreadPoolExecutor

import moocore
import numpy as np
import pytest

import heritable as hb
from heritable.strategies.front_constraints import FrontConstraints

CUBE = hb.Reals(0, 1, size=6)
SUM_OF_ONE = hb.Equal(lambda w: w.sum() - 1)


def corner(x):
    return x[0] + np.sum((x[2:] - 0.3) ** 2), x[1] - x[0] / 2


def outside_circle(x):
    return 0.64 - x[0] ** 2 - x[1] ** 2


@pytest.mark.parametrize("size", [3, 6, 20])
def test_a_front_covers_its_range_along_a_sum(size):
    gains, variances = np.linspace(1, 3, size), np.geomspace(1, 9, size)
    safest = gains @ (1 / variances) / np.sum(1 / variances)
    for seed in range(2):
        front = hb.pareto(
            lambda w: (variances @ w**2, gains @ w),
            hb.Reals(0, 1, size=size),
            ("min", "max"),
            constraints=SUM_OF_ONE,
            seed=seed,
        )
        assert np.ptp(front.fun[:, 1]) > 0.9 * (3 - safest)
        assert np.abs(front.x.sum(axis=1) - 1).max() <= 1.001e-4


def test_a_front_follows_a_curved_equality_beside_an_integer():
    space = {"x": hb.Reals(-1, 1, size=4), "k": hb.Integers(0, 5)}
    front = hb.pareto(
        lambda p: p["x"][:2] + (p["k"] - 2) ** 2,
        space,
        ("min", "min"),
        constraints=hb.Equal(lambda p: p["x"] @ p["x"] - 1),
        seed=1,
    )
    assert front.hypervolume([0, 0]) > 0.95 * math.pi / 4  # the front is a quarter of a circle


def test_equalities_may_be_written_as_pairs_of_inequalities():
    def pairs(x):
        gaps = np.array([x[0] + x[1] + x[2] - 1, x[3] + x[4] + x[5] - x[0] - 0.5])
        return np.concatenate([gaps, -gaps]) - 1e-5

    front = hb.pareto(lambda x: -x[:2], CUBE, constraints=pairs, max_evals=6000, seed=1)
    assert front.feasible
    assert front.hypervolume([0, 0]) > 0.95 / 2  # the front is the line x0 + x1 = 1


@pytest.mark.parametrize("seed", range(3))
def test_a_front_is_found_beyond_an_infeasible_belt(seed):
    def distance(x):
        return np.sum((x[1:] - 0.2) ** 2)

    front = hb.pareto(
        lambda x: (x[0] + distance(x), 1 - x[0] + distance(x)),
        hb.Reals(0, 1, size=20),
        constraints=lambda x: (distance(x) - 0.02) * (1.2 - distance(x)),
        max_evals=10_000,
        seed=seed,
    )
    assert np.median(front.fun.sum(axis=1)) < 1.04


@pytest.mark.parametrize("factor", [1e-6, 1, 1e6])
def test_the_units_of_a_constraint_do_not_matter(factor):
    def limits(x):
        return factor * (1 - x[0] - x[2]), 1 - x[1] - x[3], x[2] + x[3] - 1

    front = hb.pareto(lambda x: x[:2], CUBE, constraints=limits, max_evals=4000, seed=1)
    assert front.hypervolume([1, 1]) > 0.49  # the front is the line x0 + x1 = 1


@pytest.mark.parametrize(
    "constraints",
    [outside_circle, hb.Guard(outside_circle), [SUM_OF_ONE, lambda x: 0.1 - x[1]]],
    ids=["limit", "guard", "equality"],
)
def test_a_constrained_front_is_the_same_however_it_is_run(constraints, tmp_path):
    options = {"constraints": constraints, "max_evals": 3000, "seed": 2}
    whole = hb.pareto(corner, CUBE, **options)
    for max_evals in 2234, 2500, 2777, 3000:
        resumed = hb.pareto(
            corner, CUBE, checkpoint=tmp_path / "run", **options | {"max_evals": max_evals}
        )
    with ThreadPoolExecutor(2) as threads:
        shared = hb.pareto(corner, CUBE, workers=threads, **options)
    assert np.array_equal(resumed.x, whole.x)
    assert np.array_equal(shared.x, whole.x)


@pytest.mark.parametrize("space", [CUBE, hb.Integers(0, 9, 6), hb.Permutation(6)], ids=repr)
@pytest.mark.parametrize("batch_size", [1, 7, None])
def test_the_front_is_the_undominated_of_the_feasible_calls(space, batch_size):
    feasible = []

    def fitness(x):
        scores = np.sin(np.outer([1, 2, 3], np.arange(1, 7)) * (1 + x)).sum(axis=1).round(1)
        limit = math.nan if x[4] > 3 * x[5] else float(x[0] + x[1] - x[2])
        if limit <= 0:
            feasible.append(scores)
        return hb.Outcome(scores, limit)

    front = hb.pareto(fitness, space, ["min"] * 3, max_evals=2000, batch_size=batch_size, seed=1)
    expected = moocore.filter_dominated(np.array(feasible))
    assert sorted(front.fun.tolist()) == sorted(expected.tolist())


def test_violations_that_are_told_without_their_constraints_lead_to_the_front():
    optimizer = hb.Optimizer(CUBE, ("min", "min"), seed=1)
    for _ in range(50):
        points = optimizer.ask()
        optimizer.tell(points[:, :2], violations=np.maximum(1 - points[:, :2].sum(axis=1), 0))
    assert optimizer.result.hypervolume([1, 1]) > 0.48


def test_a_constrained_front_goes_on_from_known_points():
    options = {"constraints": outside_circle, "max_evals": 1500}
    first = hb.pareto(corner, CUBE, seed=1, **options)
    second = hb.pareto(corner, CUBE, seed=2, known=first.evaluations, **options)
    assert second.hypervolume([1, 1]) > first.hypervolume([1, 1])
    assert max(map(outside_circle, second.x)) <= 0


def test_a_constraint_that_always_holds_changes_nothing(monkeypatch):
    built = []
    build = FrontConstraints.__init__

    def remember(self, *arguments):
        build(self, *arguments)
        built.append(self)

    monkeypatch.setattr(FrontConstraints, "__init__", remember)
    free = hb.pareto(corner, CUBE, max_evals=2000, seed=1)
    limited = hb.pareto(corner, CUBE, constraints=lambda x: x[0] - 2, max_evals=2000, seed=1)
    assert np.array_equal(free.x, limited.x)
    assert {constraints.is_active for constraints in built} == {False}
