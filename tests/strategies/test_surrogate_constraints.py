"""Models of each constraint in short runs. The optima are known in closed form."""

import math
from concurrent.futures import ThreadPoolExecutor
from itertools import product

import numpy as np
import pytest

import heritable as hb

BOX = hb.Reals(0, 1, size=4)
CENTRE = np.array([0.3, 0.8, 0.45, 0.6])
CORNER = 0.02  # the least of `bowl` where x[0] >= 0.4 and x[1] <= 0.7
SPHERE = hb.Equal(lambda x: x @ x - 0.5)
ON_SPHERE = (np.linalg.norm(CENTRE) - math.sqrt(0.5)) ** 2
METALS = {"steel": (210, 7.8, 350), "alu": (70, 2.7, 250), "titanium": (110, 4.5, 800)}
TUBES = {
    "width": hb.Reals(20, 120),
    "depth": hb.Reals(20, 200),
    "wall": hb.Reals(1, 8),
    "metal": hb.Choice(list(METALS)),
}


def bowl(x):
    return float(((x - CENTRE) ** 2).sum())


def corner(x):
    return np.array([x[1] - 0.7, 0.4 - x[0]])


def tube(p):
    stiffness, density, strength = METALS[p["metal"]]
    width, depth, wall = p["width"], p["depth"], p["wall"]
    if depth > 4 * width:
        raise RuntimeError("the mesh failed")
    inertia = (width * depth**3 - (width - 2 * wall) * (depth - 2 * wall) ** 3) / 12
    area = width * depth - (width - 2 * wall) * (depth - 2 * wall)
    limits = [2.5e6 * depth / inertia / strength - 1, 5e9 / (24 * stiffness * inertia) - 1]
    return hb.Outcome(density * area, constraints=limits)


def modelled(constraints, max_evals=40, fitness=bowl, space=BOX, **options):
    options = {"max_evals": max_evals, "expensive": True, "seed": 1} | options
    result = hb.minimize(fitness, space, constraints=constraints, **options)
    assert result.feasible
    return result


@pytest.mark.parametrize("units", [(1, 1), (1e6, 1), (1e6, 1e-6)])
def test_a_corner_is_reached_in_any_units(units):
    assert modelled(lambda x: units * corner(x)).fun == pytest.approx(CORNER, abs=1e-4)


@pytest.mark.parametrize("constraint", [SPHERE, hb.Guard(SPHERE)])
def test_a_curved_equality_is_followed(constraint):
    assert modelled(constraint).fun == pytest.approx(ON_SPHERE, abs=1e-3)


def test_an_equality_is_followed_by_default_beside_an_integer_and_a_choice():
    space = {"x": BOX, "layers": hb.Integers(1, 9), "metal": hb.Choice(list(METALS))}

    def design(p):
        cost = bowl(p["x"]) + (p["layers"] - 7) ** 2 + (p["metal"] != "alu")
        return hb.Outcome(cost, equalities=[p["x"] @ p["x"] - 3.5 / p["layers"]])

    result = hb.minimize(design, space, max_evals=80, seed=1)
    assert result.feasible
    assert result.fun == pytest.approx(ON_SPHERE, abs=1e-3)


@pytest.mark.parametrize("asynchronous", [False, True])
def test_an_equality_is_followed_with_workers(asynchronous):
    with ThreadPoolExecutor(4) as workers:
        result = modelled(SPHERE, 80, workers=workers, asynchronous=asynchronous)
    assert result.fun == pytest.approx(ON_SPHERE, abs=1e-3)


@pytest.mark.parametrize("space", [hb.Integers(0, 6, size=5), hb.Choice(range(7), size=5)])
def test_a_small_knapsack_is_nearly_filled(space):
    worths, weights = np.array([[3, 5, 4, 7, 2], [2, 4, 3, 6, 1]])
    counts = np.array(list(product(range(7), repeat=5)))
    most = (counts @ worths)[counts @ weights <= 41].max()
    result = modelled(lambda x: x @ weights - 41, 70, lambda x: -float(x @ worths), space)
    assert -result.fun >= most - 1


def test_thousands_of_constraints_are_met():
    normals = np.random.default_rng(0).normal(size=(3000, 4))
    normals[0] = CENTRE - 0.5
    normals /= np.linalg.norm(normals, axis=1, keepdims=True)
    least = (np.linalg.norm(CENTRE - 0.5) - 0.2) ** 2
    assert modelled(lambda x: normals @ (x - 0.5) - 0.2).fun == pytest.approx(least, abs=1e-3)


@pytest.mark.parametrize(
    "awkward",
    [
        lambda x: np.maximum(corner(x), 0),
        lambda x: [float(x[1] > 0.7), 0.4 - x[0]],
        lambda x: [*corner(x), 0.0, -1.0],
        lambda x: np.where(x[2:] < 0.7, corner(x), [math.inf, -math.inf]),
        lambda x: corner(x) + (0 if x[2] < 0.55 else math.nan),
    ],
    ids=["cut off", "pass or fail", "constant", "infinite", "NaN"],
)
def test_awkward_constraints_are_still_approached(awkward):
    assert modelled(awkward, 50).fun < CORNER + 0.005


def test_a_noisy_score_does_not_hide_the_corner():
    rng = np.random.default_rng(1)
    result = modelled(corner, 100, lambda x: bowl(x) + 0.005 * rng.normal(), noisy=True)
    assert bowl(result.x) < CORNER + 0.002


@pytest.mark.parametrize("seed", [1, 4, 2006])
def test_values_that_must_rise_leave_the_centre_and_do_not_creep(seed):
    goal = np.array([0.6, 1.5, 1.9, 3.8, 5.0, 5.6, 7.3])
    rising = hb.Guard(lambda x: -np.diff(x))
    space = hb.Reals(0.2, 8, size=7)
    assert modelled(rising, 50, lambda x: ((x - goal) ** 2).sum(), space, seed=seed).fun < 1e-3


@pytest.mark.parametrize("seed", range(3))
def test_a_failing_tenth_of_the_space_takes_under_a_quarter_of_the_run(seed):
    assert hb.minimize(tube, TUBES, max_evals=150, on_error="skip", seed=seed).invalid < 38


def test_a_front_is_spread_along_an_equality():
    def both(x):
        return [x[0], x[1]]

    outside = hb.Equal(lambda x: ((1 - x) ** 2).sum() - 1)
    options = {"constraints": outside, "max_evals": 80, "expensive": True, "seed": 1}
    front = hb.pareto(both, hb.Reals(0, 1, size=2), ["min", "min"], **options)
    assert front.hypervolume([1, 1]) > 0.9 * math.pi / 4


def test_known_constraints_teach_the_models():
    earlier = hb.minimize(bowl, BOX, constraints=SPHERE, max_evals=12, seed=1).evaluations
    assert modelled(SPHERE, 8, known=earlier).fun == pytest.approx(ON_SPHERE, abs=1e-3)


@pytest.mark.parametrize(("stop", "batch_size"), [(4, None), (30, None), (31, 4)])
def test_a_resumed_run_makes_the_calls_of_an_unbroken_one(stop, batch_size, tmp_path):
    calls = []

    def interrupted(p):
        calls.append(p)
        if len(calls) == stop:
            raise KeyboardInterrupt
        return tube(p)

    def run(fitness, **options):
        rules = {
            "fits": hb.Guard(lambda p: p["width"] + p["depth"] - 230),
            "gauge": hb.Equal(lambda p: p["width"] - 30 * p["wall"]),
        }
        options |= {"max_evals": 60, "batch_size": batch_size, "on_error": "skip", "seed": 1}
        return hb.minimize(fitness, TUBES, constraints=rules, **options)

    with pytest.raises(hb.Interrupted):
        run(interrupted, checkpoint=tmp_path / "run")
    resumed = run(interrupted, checkpoint=tmp_path / "run")
    unbroken = run(tube)
    assert resumed.feasible
    assert resumed.evaluations["x"] == unbroken.evaluations["x"]
