"""Infinite bounds and `scale=`: where searches begin, how far they travel, and what users see."""

import pickle
from operator import add, mul

import numpy as np
import pytest
from scipy.optimize import Bounds

import heritable as hb
from benchmarks.unbounded import cart_pole
from heritable.strategies import CMAES, DifferentialEvolution

INF = np.inf
FAR = np.array([3000.0, -2000, 500, -1])
FREE = hb.Reals(-INF, INF, size=4, scale=0.5)
SEARCHES = {
    "default": {"max_evals": 3000},
    "models": {"max_evals": 100},
    "changing": {"max_evals": 3000, "changing": True},
    "CMAES": {"max_evals": 3000, "algorithm": CMAES()},
    "DifferentialEvolution": {"max_evals": 20_000, "algorithm": DifferentialEvolution()},
    "GA": {"max_evals": 20_000, "algorithm": hb.GA()},
}


def bowl(x):
    return float(np.sum((x - FAR) ** 2))


@pytest.mark.parametrize("name", SEARCHES)
def test_every_search_travels_thousands_of_scales(name):
    assert hb.minimize(bowl, FREE, seed=1, **SEARCHES[name]).x == pytest.approx(FAR, abs=0.1)


@pytest.mark.parametrize("name", SEARCHES)
@pytest.mark.parametrize("initial", [None, [1e6, -40, 0.5]])
def test_first_steps_are_of_the_scale_and_from_the_start(name, initial):
    scale = np.array([1e-3, 1, 1e3])
    space = hb.Reals([7, -INF, -INF], [INF, -2, INF], scale=scale)
    start = np.array(initial or [7, -2, 0])
    options = {key: value for key, value in SEARCHES[name].items() if key != "max_evals"}
    options |= {"expensive": True} if name == "models" else {}
    optimizer = hb.Optimizer(space, initial=initial, seed=1, batch_size=6, **options)
    steps = abs(np.concatenate([optimizer.ask(), optimizer.ask()])[:7] - start) / scale
    assert (steps.max(axis=0) > 0.3).all()
    assert steps.max() < 12


def test_without_a_scale_steps_suit_the_start():
    optimizer = hb.Optimizer([(None, None), (None, None), (0, 1e-3)], initial=[1e6, 0, 0], seed=1)
    points = np.concatenate([optimizer.ask() for _ in range(40)])
    assert points[:, :2].std(axis=0) == pytest.approx([1e5, 1], rel=0.5)
    assert points[:, 2].max() <= 1e-3


@pytest.mark.parametrize("name", SEARCHES)
def test_a_finite_side_holds_and_is_reached(name):
    space = hb.Reals([0, 0, -INF, -5], [INF, INF, 400, 5])
    result = hb.minimize(bowl, space, seed=1, keep_evaluations=True, **SEARCHES[name])
    points = result.evaluations["x"]
    assert (points >= [0, 0, -INF, -5]).all()
    assert (points <= [INF, INF, 400, 5]).all()
    assert result.x == pytest.approx([3000, 0, 400, -1], abs=1)


@pytest.mark.parametrize(
    "space",
    [
        Bounds([0, -INF, -INF, -INF], INF),
        [(0, None), (None, None), (None, 600), (-INF, INF)],
        hb.Reals(-1e4, 1e4, size=4, scale=1),
    ],
)
def test_other_ways_to_state_it(space):
    assert hb.minimize(bowl, space, max_evals=2000, seed=1).x == pytest.approx(FAR)


def test_a_scale_that_covers_the_range_changes_nothing():
    spaces = hb.Reals(-3, 4, size=4), hb.Reals(-3, 4, size=4, scale=1)
    plain, scaled = (hb.minimize(bowl, space, max_evals=2000, seed=1) for space in spaces)
    assert np.array_equal(plain.history["mean"], scaled.history["mean"])


@pytest.mark.parametrize("budget", [60, 600])
def test_constraints_far_from_the_start(budget):
    rules = [lambda x: x[2] - 400, hb.Equal(lambda x: x[0] + x[1] - 1010)]
    result = hb.minimize(bowl, FREE, constraints=rules, max_evals=budget, seed=1)
    assert result.x == pytest.approx([3005, -1995, 400, -1], abs=0.5)


def test_a_front_far_from_the_start():
    front = hb.pareto(
        lambda x: (bowl(x) ** 0.5, bowl(x - 50) ** 0.5), FREE, max_evals=10_000, seed=1
    )
    assert np.median(front.fun.sum(axis=1)) < 105  # the two centres are 100 apart
    assert np.ptp(front.fun[:, 0]) > 50


def test_a_short_run_finds_a_far_front():
    def distances(x):
        return bowl(x) ** 0.5, bowl(x - 50) ** 0.5

    assert np.median(hb.pareto(distances, FREE, max_evals=200, seed=1).fun.sum(axis=1)) < 105


def test_a_variable_that_does_not_matter_does_not_run_away():
    result = hb.minimize(lambda x: abs(x[0] - 3), FREE, algorithm=hb.GA(), max_evals=50_000, seed=1)
    assert abs(result.x).max() < 1e6


def test_a_controller_is_left_to_the_population():
    """Descents gain a little on it for ever, and would take nine evaluations in ten."""
    space = hb.Reals(-INF, INF, size=225, scale=0.5)
    for seed in range(3):
        result = hb.maximize(
            lambda x: cart_pole(x), space, max_evals=4000, seed=seed, keep_evaluations=True
        )
        # The probes for a gradient lie side by side.
        _, counts = np.unique(result.evaluations["x"][:, :10].round(2), axis=0, return_counts=True)
        assert counts[counts > 20].sum() < 1500


def test_a_front_with_an_equality():
    rule = hb.Equal(lambda x: x[0] + x[1] - 300)
    space = hb.Reals(-INF, INF, size=3)

    def distances(x):
        return np.linalg.norm(x - [100, 200, 0]), np.linalg.norm(x - [200, 100, 0])

    front = hb.pareto(distances, space, constraints=rule, max_evals=10_000, seed=1)
    assert front.x[:, :2].sum(axis=1) == pytest.approx(300, abs=0.01)
    assert np.median(front.fun.sum(axis=1)) < 1.05 * 100 * 2**0.5


def test_noise_far_from_the_start():
    rng = np.random.default_rng(0)
    result = hb.minimize(lambda x: bowl(x) + rng.normal(), FREE, max_evals=6000, seed=1)
    assert result.x == pytest.approx(FAR, abs=1)


def test_a_plateau_around_the_start_is_left():
    result = hb.minimize(lambda x: bowl(x) if x[0] > 300 else 1e9, FREE, max_evals=20_000, seed=1)
    assert result.fun < 1e-3


def test_dicts_branches_and_lists():
    def cost(p):
        own = bowl(p["x"]) if p["kind"] == "free" else 1e8
        return own + sum((item - 700) ** 2 for item in p["items"]) + abs(p["k"] - 3)

    space = {
        "kind": hb.OneOf({"none": {}, "free": {"x": FREE}}),
        "items": hb.List(hb.Reals(0, INF), (1, 3)),
        "k": hb.Integers(0, 9),
    }
    assert hb.minimize(cost, space, max_evals=8000, seed=1).fun < 1e-3


def test_constants_of_a_tree():
    space = hb.Tree([add, mul], ["u", hb.Reals(-INF, INF)], max_size=3)
    result = hb.minimize(lambda tree: abs(tree(0.0) - 4321), space, max_evals=5000, seed=1)
    assert result.fun < 1


@pytest.mark.parametrize("name", SEARCHES)
def test_a_fitness_with_no_least_value_stays_finite(name):
    result = hb.minimize(lambda x: x.sum(), FREE, seed=1, **SEARCHES[name])
    assert -4e100 <= result.fun < -1e3
    assert "-inf to inf" in str(result)


@pytest.mark.parametrize("name", ["default", "GA", "DifferentialEvolution"])
def test_a_resume_needs_no_initial_point(name, tmp_path):
    options = {"algorithm": SEARCHES[name].get("algorithm"), "seed": 1}
    whole = hb.Optimizer(FREE, initial=[900, 0, 0, 0], checkpoint=tmp_path / "run", **options)
    whole.run(bowl, max_evals=200)
    (tmp_path / "copy").write_bytes((tmp_path / "run").read_bytes())
    resumed = hb.Optimizer(FREE, checkpoint=tmp_path / "copy", **options)
    for _ in range(300):
        points = whole.ask()
        assert np.array_equal(points, resumed.ask())
        for optimizer in whole, resumed:
            optimizer.tell([bowl(point) for point in points])


def test_a_search_starts_from_the_best_known_point_and_leaves_out_the_impossible():
    space = hb.Reals([0, -INF, -INF, -INF], INF, scale=0.5)
    points = np.array([FAR + 1, 0 * FAR, [-50, 0, 0, 0], [1, INF, 0, 0]])
    result = hb.minimize(bowl, space, known=(points, [4, bowl(0), 0, 0]), max_evals=20, seed=1)
    assert "left out 2 of the 4 known rows" in result.message
    assert np.median(abs(result.evaluations["x"] - FAR)) < 5


def test_workers_give_the_same_run():
    options = {"initial": [900, 0, 0, 0], "max_evals": 80, "expensive": False, "batch_size": 4}
    here = hb.minimize(bowl, FREE, seed=1, **options)
    assert np.array_equal(hb.minimize(bowl, FREE, seed=1, workers=2, **options).x, here.x)


def test_the_users_space_is_left_as_it_was():
    hb.minimize(lambda p: bowl(p["x"]), {"x": FREE}, initial={"x": FAR}, max_evals=5, seed=1)
    for space in FREE, pickle.loads(pickle.dumps(FREE)):
        assert repr(space) == "Reals(-inf, inf, size=4, scale=0.5)"
        assert abs(space.random_points(100, np.random.default_rng(0))).max() <= 2.5


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: hb.Reals(1, INF, log=True), "high must be finite for log=True"),
        (lambda: hb.Reals(-INF, 0, step=0.5), "low must be finite for step="),
        (lambda: hb.Reals(1, 2, log=True, scale=1), "scale cannot be used with log=True"),
        (lambda: hb.Integers(0, INF), "high must be finite for Integers"),
        (lambda: hb.BinaryCoded(0, INF, bits=4), "high must be finite for BinaryCoded"),
        (lambda: hb.Reals(INF, INF), "low must be .*, not inf"),
        (lambda: hb.Reals([np.nan, -INF], INF), "low must be .*, not nan"),
        (lambda: hb.Reals(1e200, INF), "opposite an infinite bound"),
        (lambda: hb.Reals(0, INF, scale=0), "scale must be above 0"),
        (lambda: hb.Reals(0, INF, scale=INF), "scale must be"),
        (lambda: hb.Reals(0, INF, size=3, scale=[1, 2]), "scale gives 2"),
        (lambda: hb.Optimizer(FREE, initial=[INF, 0, 0, 0]), "initial has a point outside"),
    ],
)
def test_what_cannot_work_is_refused(make, cause):
    with pytest.raises(ValueError, match=cause):
        make()
