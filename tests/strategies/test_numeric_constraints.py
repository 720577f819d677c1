"""The default for numbers along equalities, and where the fitness has no value outside."""

import math

import numpy as np
import pytest

import heritable as hb

SUM_OF_ONE = hb.Equal(lambda w: w.sum() - 1)


@pytest.mark.parametrize(("size", "batch_size"), [(20, 1), (35, 8), (50, 1), (80, 1)])
@pytest.mark.parametrize("through", [float, np.float32])
def test_weights_that_sum_to_one(size, batch_size, through):
    variances = np.geomspace(1, 20, size)
    result = hb.minimize(
        lambda w: through(variances @ w**2),
        hb.Reals(0, 1, size=size),
        constraints=SUM_OF_ONE,
        max_evals=120 * size,
        batch_size=batch_size,
        seed=2,
    )
    assert result.feasible
    assert result.fun == pytest.approx(1 / np.sum(1 / variances), rel=2e-3)


def test_a_unit_vector_finds_the_least_eigenvalue():
    turn = np.linalg.qr(np.random.default_rng(0).normal(size=(15, 15)))[0]
    matrix, on_sphere = turn * np.arange(1, 16) @ turn.T, hb.Equal(lambda x: x @ x - 1)
    options = {"constraints": on_sphere, "max_evals": 4_000, "seed": 1}
    result = hb.minimize(lambda x: x @ matrix @ x, hb.Reals(-1, 1, size=15), **options)
    assert result.fun == pytest.approx(1, rel=0.01)


def test_an_equality_within_huge_bounds():
    options = {"constraints": SUM_OF_ONE, "initial": [1, 0, 0], "max_evals": 1_500, "seed": 1}
    result = hb.minimize(lambda x: np.sum((x - [1, 2, 4]) ** 2), [(-1e20, 1e20)] * 3, **options)
    assert result.x == pytest.approx([-1, 0, 2], abs=1e-3)


@pytest.mark.parametrize("batch_size", [1, 16])
@pytest.mark.parametrize("space", [hb.Reals(0, 99, size=12), hb.Integers(0, 99, size=12)], ids=repr)
def test_the_violation_leads_where_the_fitness_has_no_value(space, batch_size):
    best = np.arange(90, 0, -8)[:12]

    def fitness(x):
        return math.nan if (np.diff(x) > 0).any() else np.sum((x - best) ** 2)

    options = {"max_evals": 6_000, "batch_size": batch_size, "seed": 1}
    assert hb.minimize(fitness, space, constraints=np.diff, **options).fun < 1e-3


def test_an_optimum_on_a_guard():
    space, guard = hb.Reals(-1, 1, size=10), hb.Guard(lambda x: x.sum() - 1)
    result = hb.minimize(lambda x: np.sum((x - 0.6) ** 2), space, constraints=guard, seed=1)
    assert result.x == pytest.approx(0.1, abs=1e-3)
