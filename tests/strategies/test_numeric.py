"""The default for numbers, as a user meets it."""

import numpy as np
import pytest

import heritable as hb
from heritable.strategies import CMAES, DifferentialEvolution, NumericSearch

BOX = hb.Reals(-5, 5, size=6)
CENTRE = np.array([1.0, -2.0, 3.0, 0.5, -4.0, 2.5])
TURN = np.linalg.qr(np.random.default_rng(0).normal(size=(6, 6)))[0]
EVERY = pytest.mark.parametrize("algorithm", [None, CMAES(), DifferentialEvolution()], ids=repr)


def sphere(x):
    return np.sum((x - CENTRE) ** 2)


def ellipsoid(x):
    return np.sum((np.logspace(0, 2, 6) * (TURN @ (x - CENTRE))) ** 2)


def rastrigin(x):
    return np.sum((x - CENTRE) ** 2 + 20 * np.sin(np.pi * (x - CENTRE)) ** 2)


@EVERY
@pytest.mark.parametrize("batch_size", [None, 32])
def test_solves_a_rotated_ellipsoid(algorithm, batch_size):
    options = {"algorithm": algorithm, "batch_size": batch_size, "max_evals": 30_000}
    assert hb.minimize(ellipsoid, BOX, target=1e-8, seed=1, **options).fun <= 1e-8


@pytest.mark.parametrize("scale", [1e-30, 1, 1e30])
def test_descent_solves_a_bowl_in_a_hundred_evaluations_at_any_scale(scale):
    result = hb.maximize(lambda x: -scale * sphere(x), BOX, max_evals=100, seed=1)
    assert result.x == pytest.approx(CENTRE, abs=1e-5)


@pytest.mark.parametrize("algorithm", [None, CMAES()], ids=repr)
@pytest.mark.parametrize("size", [100, 101, 160])
def test_solves_a_badly_scaled_bowl_of_many_variables(algorithm, size):
    rng = np.random.default_rng(size)
    best, weights = rng.uniform(-4, 4, size), rng.permutation(np.logspace(0, 6, size))
    options = {"algorithm": algorithm, "target": 1e-6, "max_evals": 350 * size, "seed": 1}
    space = hb.Reals(-5, 5, size=size)
    assert hb.minimize(lambda x: weights @ (x - best) ** 2, space, **options).fun <= 1e-6


@pytest.mark.parametrize("seed", range(3))
def test_sweeps_solve_a_separable_function_with_many_optima(seed):
    assert hb.minimize(rastrigin, BOX, max_evals=3_000, seed=seed).fun < 1e-6


@pytest.mark.parametrize("algorithm", [None, CMAES()], ids=repr)
def test_optimum_on_the_bounds_is_exact(algorithm):
    low, high = np.array([0.1, -7.3, 1e-3, -1, -1, -5]), np.array([0.7, -3.3, 0.3, 1, 1, 1.1])
    x = hb.minimize(sphere, hb.Reals(low, high), algorithm=algorithm, max_evals=3_000, seed=1).x
    wanted = np.clip(CENTRE, low, high)
    assert np.delete(x, 3).tolist() == np.delete(wanted, 3).tolist()
    assert x[3] == pytest.approx(0.5, abs=1e-5)


def test_ranges_of_very_different_sizes():
    low, high = np.array([0, 1e9, -1e12, 4]), np.array([1e-9, 1e9 + 100, 1e12, 4])
    best, unit = np.array([3e-10, 1e9 + 7, 12.5, 4]), np.array([1e-9, 100, 1e6, 1])
    space = hb.Reals(low, high)
    assert hb.minimize(lambda x: np.sum(((x - best) / unit) ** 2), space, seed=1).fun < 1e-12


@pytest.mark.parametrize(("size", "most"), [(1, 10**9), (8, 3), (8, 10**6), (200, 20)])
def test_integers(size, most):
    best = np.random.default_rng(size).integers(0, most + 1, size)
    space = hb.Integers(0, most, size=size)
    result = hb.minimize(
        lambda x: np.abs(x - best).sum(), space, target=0, max_evals=30_000, seed=1
    )
    assert result.x.tolist() == best.tolist()


@pytest.mark.parametrize("batch_size", [None, 32])
@pytest.mark.parametrize("seed", range(3))
def test_integers_that_interact_strongly(seed, batch_size):
    rng = np.random.default_rng(seed)
    best, turn = rng.integers(-5, 6, 15), np.linalg.qr(rng.normal(size=(15, 15)))[0]
    mixing, space = np.logspace(0, 1.5, 15)[:, None] * turn, hb.Integers(-5, 5, size=15)
    options = {"target": 0, "max_evals": 6_000, "seed": seed, "batch_size": batch_size}
    assert hb.minimize(lambda x: np.sum((mixing @ (x - best)) ** 2), space, **options).fun == 0


def test_dict_of_reals_and_integers():
    space = {"rate": hb.Reals(1e-6, 1, log=True), "n": hb.Integers(1, 99, 3), "x": BOX}

    def fitness(point):
        rate = np.log10(point["rate"] / 1e-4) ** 2
        return rate + np.sum((point["n"] - [1, 40, 99]) ** 2) + sphere(point["x"])

    result = hb.minimize(fitness, space, max_evals=3_000, seed=1)
    assert result.x["n"].tolist() == [1, 40, 99]
    assert result.fun < 1e-8


@pytest.mark.parametrize("algorithm", [None, CMAES()], ids=repr)
def test_many_variables(algorithm):
    best = np.random.default_rng(1).uniform(-4, 4, 150)
    space, options = hb.Reals(-5, 5, size=150), {"target": 1e-3, "max_evals": 20_000, "seed": 1}
    result = hb.minimize(lambda x: np.sum((x - best) ** 2), space, algorithm=algorithm, **options)
    assert result.fun <= 1e-3


def test_noise_does_not_stop_progress():
    rng = np.random.default_rng(1)
    result = hb.minimize(lambda x: sphere(x) + 0.01 * rng.normal(), BOX, max_evals=3_000, seed=1)
    assert sphere(result.x) < 0.05  # five standard deviations of the noise


def test_goes_on_past_its_budget():
    optimizer = hb.Optimizer(BOX, seed=1, budget=50)
    assert optimizer.run(rastrigin, max_evals=50).fun > 1
    assert optimizer.run(rastrigin, max_evals=5_000).fun < 1e-6


@EVERY
@pytest.mark.parametrize("lost", [0, 0.02])
def test_scores_that_come_late_or_never(algorithm, lost):
    optimizer, rng = (
        hb.Optimizer(BOX, algorithm=algorithm, seed=1, budget=3_000),
        np.random.default_rng(1),
    )
    out = []
    for _ in range(3_000):
        point = optimizer.ask()[0]
        if rng.random() >= lost:
            out.append((optimizer.ids[0], point))
        if len(out) == 8:
            key, point = out.pop(rng.integers(8))
            optimizer.tell([sphere(point)], ids=[key])
    assert optimizer.result.fun < 1e-4


@EVERY
def test_initial_points_come_first_and_lead_the_search(algorithm):
    initial, seen = np.vstack([np.linspace(-1, 0, 240).reshape(40, 6), CENTRE + 0.1]), []

    def well(x):  # flat but for a small well
        seen.append(x.copy())
        return min(sphere(x), 4.0)

    result = hb.minimize(well, BOX, algorithm=algorithm, initial=initial, max_evals=5_000, seed=1)
    assert np.array_equal(seen[:41], initial)
    assert result.fun < 1e-4


def test_follows_a_change_from_the_old_best():
    optimizer = hb.Optimizer(BOX, seed=1)
    before = optimizer.run(sphere, max_evals=500).x
    optimizer.changed()
    assert optimizer.ask().tolist() == [before.tolist()]
    optimizer.tell([sphere(before - 0.3) + 10])
    assert optimizer.run(lambda x: sphere(x - 0.3) + 10, max_evals=100).fun == pytest.approx(10)


def test_crossover_rate_evolves_to_suit_the_problem():
    def late_rate(fitness, evolving=True):
        algorithm = DifferentialEvolution(evolving)
        runs = (
            hb.minimize(fitness, BOX, algorithm=algorithm, max_evals=3_000, seed=s)
            for s in range(4)
        )
        return np.mean([run.history["crossover_rate"][20:60] for run in runs])

    assert late_rate(rastrigin) + 0.2 < late_rate(ellipsoid)
    assert late_rate(rastrigin, evolving=False) == pytest.approx(0.7)


@pytest.mark.parametrize("space", [hb.Bits(4), hb.Choice("ab"), {"x": BOX, "c": hb.Choice("ab")}])
def test_refuses_other_spaces(space):
    with pytest.raises(ValueError, match=r"CMAES\(\) needs Reals, Integers or a dict"):
        hb.Optimizer(space, algorithm=CMAES())


def test_refuses_bad_settings():
    with pytest.raises(TypeError, match="sweep must be True or False"):
        NumericSearch(sweep="no")
