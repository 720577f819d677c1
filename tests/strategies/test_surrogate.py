"""The default with few evaluations. Runs are seeded, and each bound is one that the searches
without models miss, or else an invariant."""

import math
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import heritable as hb
from heritable import plan

BOX = hb.Reals(0, 1, size=4)
CENTRE = np.array([0.3, 0.8, 0.45, 0.6])
TURN = np.linalg.qr(np.random.default_rng(0).normal(size=(4, 4)))[0]


def valley(x):
    return float(np.logspace(0, 3, 4) @ (TURN @ (x - CENTRE)) ** 2)


def bowl(x):
    return float([4, 3, 2, 1] @ (x - CENTRE) ** 2)


def trace(fitness, space, **options):
    """The points that a run scores, in order."""
    points = []
    hb.minimize(lambda x: points.append(x) or fitness(x), space, changing=False, **options)
    return np.array(points)


@pytest.mark.parametrize("batch_size", [None, 8])
def test_a_narrow_valley_is_followed_to_many_digits(batch_size):
    def curved(x):
        return math.log1p(valley(x)) + (x[0] - CENTRE[0]) ** 4

    assert hb.minimize(curved, BOX, max_evals=120, batch_size=batch_size, seed=1).fun < 1e-6


def test_a_restart_finds_the_deeper_basin():
    def two_wells(x):
        return min(0.1 + ((x - 0.4) ** 2).sum(), 3 * ((x - 0.85) ** 2).sum())

    assert hb.minimize(two_wells, hb.Reals(0, 1, size=3), max_evals=150, seed=1).fun < 1e-6


@pytest.mark.parametrize("mishap", [1e6, math.nan])
def test_rare_mishaps_and_rounded_scores_hardly_matter(mishap):
    rng = np.random.default_rng(1)

    def fitness(x):
        return mishap if rng.random() < 0.08 else round(valley(x), 4)

    assert valley(hb.minimize(fitness, BOX, max_evals=100, changing=False, seed=1).x) < 2e-3


def test_the_edge_of_a_failing_region_is_found():
    result = hb.minimize(lambda x: math.nan if x[1] > 0.7 else bowl(x), BOX, max_evals=100, seed=1)
    assert result.fun == pytest.approx(0.03, abs=0.005)


def test_a_constraint_is_approached_from_its_violation():
    ball = {"constraints": lambda x: x @ x - 1, "max_evals": 100, "seed": 1}
    result = hb.minimize(lambda x: x.sum(), hb.Reals(-2, 2, size=4), **ball)
    assert result.feasible
    assert result.fun == pytest.approx(-2, abs=0.005)


@pytest.mark.parametrize("seed", [1, 4, 21])
def test_the_search_does_not_creep_towards_a_constraint(seed):
    def cost(p):
        score = (p["wall"] - 2.5) ** 2 + abs(p["ribs"] - 4) + p["steel"]
        return hb.Outcome(score, constraints=3 - p["wall"])

    space = {"wall": hb.Reals(1, 20), "ribs": hb.Integers(0, 9), "steel": hb.Choice([1, 0])}
    assert hb.minimize(cost, space, max_evals=60, seed=seed).fun < 0.251


def test_the_models_give_way_where_nothing_is_feasible():
    optimizer = hb.Optimizer(hb.Reals(0, 1, size=2), budget=300, seed=1, changing=False)
    for _ in range(30):
        (x,) = optimizer.ask()
        optimizer.tell([x[0]], violations=[1 + x[1]])
    assert optimizer.result.stages[-1].method == "CMA-ES and local search"


def test_noise_is_averaged_out():
    def error(seed):
        rng = np.random.default_rng(seed)
        noisy = lambda x: valley(x) + 0.1 * rng.normal()  # noqa: E731
        return valley(hb.minimize(noisy, BOX, max_evals=120, noisy=True, seed=seed).x)

    assert np.median([error(seed) for seed in range(3)]) < 0.1


def test_integers_steps_choices_and_branches():
    kinds = {"flat": {}, "near": {"a": hb.Reals(0, 1)}, "best": {"b": hb.Reals(0, 2, step=0.25)}}
    space = {
        "width": hb.Integers(1, 512, log=True),
        "depth": hb.Integers(1, 30),
        "colour": hb.Choice(["red", "green", "blue"]),
        "kind": hb.OneOf(kinds),
    }
    seen = []

    def fitness(p):
        seen.append(frozenset(p.items()))
        own = (p["b"] - 1.25) ** 2 if "b" in p else 0.3 + p.get("a", 0.2)
        sizes = math.log(p["width"] / 12) ** 2 + (p["depth"] - 21) ** 2 / 50
        return own + sizes + 0.2 * (p["colour"] != "blue")

    result = hb.minimize(fitness, space, max_evals=90, changing=False, seed=1)
    assert result.x == {"width": 12, "depth": 21, "colour": "blue", "kind": "best", "b": 1.25}
    assert len(set(seen)) == len(seen)


def test_initial_points_teach_the_model():
    far = np.random.default_rng(1).uniform(0, 0.25, (30, 4))
    assert hb.minimize(valley, BOX, initial=far, max_evals=42, seed=1).fun < 1e-3


def test_a_given_point_sets_the_scale_within_loose_bounds():
    result = hb.minimize(valley, [(-1e15, 1e15)] * 4, initial=[1] * 4, max_evals=70, seed=1)
    assert result.fun < 1e-3


@pytest.mark.parametrize("objectives", [2, 3])
def test_a_front_is_reached_and_spread(objectives):
    corners = np.eye(4)[:objectives]

    def distances(x):
        return ((x - corners) ** 2).sum(axis=1)

    options = {"max_evals": 80, "seed": 1}
    front = hb.pareto(distances, BOX, ["min"] * objectives, **options)
    mixes = np.random.default_rng(0).dirichlet(np.ones(objectives), 2000) @ corners
    whole = front.hypervolume([2.2] * objectives, np.array([distances(x) for x in mixes]))
    assert front.hypervolume([2.2] * objectives) > 0.92 * whole


@pytest.mark.parametrize("objectives", [1, 2])
def test_scores_may_come_late_and_out_of_order_across_the_handover(objectives, monkeypatch):
    monkeypatch.setattr(plan, "MODELLED", 40)

    def least(seed):
        optimizer = hb.Optimizer(BOX, ["min"] * objectives, budget=900, batch_size=1, seed=seed)
        rng, out = np.random.default_rng(1), {}
        for _ in range(900):
            while len(out) < 6:
                points = optimizer.ask()
                out |= zip(optimizer.ids.tolist(), points, strict=True)
            x = out.pop(key := rng.choice(list(out)[:6]))
            optimizer.tell([[bowl(x), bowl(1 - x)][:objectives]], [key])
        assert optimizer.result.nfev == 900
        return np.min(optimizer.result.fun)

    assert np.median([least(seed) for seed in (1, 2, 3)]) < (1e-9 if objectives == 1 else 1e-2)


def test_a_larger_budget_repeats_the_models_and_goes_on_from_their_best(monkeypatch):
    monkeypatch.setattr(plan, "MODELLED", 40)
    short, long = (trace(valley, BOX, max_evals=budget, seed=1) for budget in (40, 200))
    assert np.array_equal(short, long[:40])
    best = min(short, key=valley)
    assert np.abs(long[41:50] - best).max(axis=1).min() < 1e-3
    assert min(map(valley, long)) <= valley(best)


def test_among_choices_with_one_number_the_models_stop_after_100():
    space = {"a": hb.Choice(range(9)), "b": hb.Choice(range(9)), "x": hb.Reals(0, 1)}

    def cost(p):
        return p["a"] + p["b"] + (p["x"] - 0.3) ** 2

    short, long = (
        hb.minimize(cost, space, max_evals=n, seed=1, changing=False) for n in (100, 150)
    )
    assert short.evaluations["x"][:99] == long.evaluations["x"][:99]


def test_a_change_starts_the_models_afresh():
    optimizer = hb.Optimizer(BOX, budget=300, seed=1)
    optimizer.run(bowl, max_evals=30)
    optimizer.changed()
    assert optimizer.run(lambda x: 5 + bowl(1 - x), max_evals=70).fun == pytest.approx(5, abs=1e-3)


@pytest.mark.parametrize("stop", [25, 55])
def test_a_resumed_run_ends_as_an_unbroken_one(stop, tmp_path, monkeypatch):
    monkeypatch.setattr(plan, "MODELLED", 40)
    calls = []

    def fitness(x):
        calls.append(x)
        if len(calls) == stop:
            raise KeyboardInterrupt
        return math.sqrt(valley(x))

    options = {"max_evals": 70, "seed": 1}
    with pytest.raises(hb.Interrupted):
        hb.minimize(fitness, BOX, checkpoint=tmp_path / "run", **options)
    resumed = hb.minimize(fitness, BOX, checkpoint=tmp_path / "run", **options)
    assert resumed.x.tolist() == hb.minimize(fitness, BOX, **options).x.tolist()


def test_the_number_of_blas_threads_changes_nothing():
    program = (
        "import heritable as hb; f = lambda x: abs(x - 0.3).sum();"
        "print(hb.minimize(f, hb.Reals(0, 1, size=16), max_evals=144, batch_size=16, seed=1).fun)"
    )
    first, second = (
        subprocess.check_output(
            [sys.executable, "-c", program], env=os.environ | {"OPENBLAS_NUM_THREADS": threads}
        )
        for threads in "14"
    )
    assert first == second


def test_known_points_teach_the_model_and_cost_nothing():
    far = hb.minimize(valley, hb.Reals(0, 0.25, size=4), max_evals=40, seed=1).evaluations
    result = hb.minimize(valley, BOX, known=far, max_evals=20, seed=1)
    assert result.nfev == 20
    assert result.fun < 1e-3


def test_points_added_on_the_way_teach_the_model():
    optimizer = hb.Optimizer(BOX, budget=40, seed=1)
    optimizer.run(valley, max_evals=8)
    points = np.random.default_rng(1).random((30, 4))
    optimizer.add(points, [valley(x) for x in points])
    assert optimizer.run(valley, max_evals=12).fun < 1e-3


def test_a_guard_and_a_plain_constraint_are_both_approached():
    limits = [hb.Guard(lambda x: x[1] - 0.7), lambda x: 0.4 - x[0]]
    result = hb.minimize(bowl, BOX, constraints=limits, max_evals=100, seed=1)
    assert result.fun == pytest.approx(0.07, abs=0.01)


@pytest.mark.parametrize("asynchronous", [False, True])
def test_workers_cost_little_quality(asynchronous):
    with ThreadPoolExecutor(4) as workers:
        options = {"workers": workers, "asynchronous": asynchronous, "max_evals": 80}
        assert hb.minimize(valley, BOX, seed=1, **options).fun < 1e-4
