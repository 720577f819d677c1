"""A fitness that has no value where the constraints do not hold."""

import math
from concurrent.futures import ThreadPoolExecutor

import numba
import numpy as np
import pytest
from scipy.optimize import LinearConstraint

import heritable as hb

SPACE, GOAL = hb.Reals(0, 1, size=8), np.linspace(0.1, 0.9, 8)


@numba.njit
def disorder(x):  # one point in 40,320 has none
    return np.maximum(x[:-1] - x[1:], 0).sum()


@numba.njit
def strict(x):
    if disorder(x) > 0:
        raise ValueError("unsorted")
    return ((x - GOAL) ** 2).sum()


def rows_of(function):
    return lambda rows: np.array([function(x) for x in rows])


def or_else(value):
    return lambda x: value if disorder(x) else strict(x)


@pytest.mark.parametrize("algorithm", [None, hb.GA()], ids=repr)
@pytest.mark.parametrize(
    ("fitness", "options"),
    [
        (or_else(math.nan), {}),
        (or_else(math.inf), {}),
        (strict, {}),
        (lambda x: strict(x), {}),
        (lambda x: strict(x), {"workers": ThreadPoolExecutor(2)}),
        (rows_of(strict), {"vectorized": True, "constraints": rows_of(disorder)}),
        (lambda x: hb.Outcome(or_else(math.nan)(x), disorder(x)), {"constraints": None}),
    ],
)
def test_the_violation_leads_inside(fitness, options, algorithm):
    options = {"constraints": disorder, "algorithm": algorithm} | options
    result = hb.minimize(fitness, SPACE, max_evals=4000, seed=1, **options)
    assert result.fun == strict(result.x) < 0.02
    assert result.invalid > 0
    assert all(failure.error == "ValueError: unsorted" for failure in result.failures)


def test_an_exception_at_a_feasible_point_still_ends_the_run():
    with pytest.raises(hb.FitnessError, match="ZeroDivisionError") as caught:
        hb.minimize(lambda x: 1 / 0, SPACE, constraints=lambda x: x[0] - 0.1, seed=1)
    assert caught.value.x[0] <= 0.1
    assert caught.value.result.x is None


@pytest.mark.parametrize(
    "options",
    [
        {"constraints": hb.Guard(disorder)},
        {"constraints": LinearConstraint(np.diff(np.eye(8), axis=0), lb=0, keep_feasible=True)},
        {"constraints": [hb.Guard(disorder), lambda x: strict(x) - 0.5]},
        {"constraints": hb.Guard(disorder), "workers": ThreadPoolExecutor(2)},
        {"constraints": hb.Guard(disorder), "algorithm": hb.Islands(2, hb.GA(20))},
        {"constraints": hb.Guard(rows_of(disorder)), "vectorized": True},
    ],
)
def test_a_guarded_fitness_is_never_called_outside(options):
    calls = []

    def fitness(x):
        calls.append(disorder(x))
        return strict(x)

    function = rows_of(fitness) if options.get("vectorized") else fitness
    result = hb.minimize(function, SPACE, max_evals=2000, seed=1, **options)
    assert calls == [0] * 2000
    assert (result.nfev, len(result.evaluations), result.invalid) == (2000, 2000, 0)
    assert result.fun < 0.02


@pytest.mark.parametrize("algorithm", [None, hb.Islands(2, hb.GA())], ids=repr)
def test_a_guard_that_lets_nothing_through_ends_the_run(algorithm):
    guard, options = hb.Guard(lambda x: 1 + x[0]), {"algorithm": algorithm, "seed": 1}
    result = hb.minimize(lambda x: 1 / 0, SPACE, constraints=guard, max_evals=2000, **options)
    assert (result.nfev, result.success, result.violation) == (0, False, 1 + result.x[0])
    assert "guards turned away" in result.message


def test_constraints_may_come_from_a_generator():
    floors = (lambda x, i=i: 0.5 - x[i] for i in range(8))
    result = hb.minimize(np.sum, SPACE, constraints=floors, max_evals=2000, seed=1)
    assert result.x.min() >= 0.5


@pytest.mark.parametrize("keep", [True, [True, True, False]])
def test_keep_feasible_guards_only_its_own_inequalities(keep):
    # x0 >= 0 is a guard, x1 == 1 cannot be one, and x2 >= 0 is one only if it is asked to be.
    rule = LinearConstraint(np.eye(3), [0, 1, 0], [np.inf, 1, np.inf], keep_feasible=keep)
    seen = []

    def bowl(x):
        seen.append(x.copy())
        return ((x + 1) ** 2).sum()

    result = hb.minimize(bowl, [(-2, 2)] * 3, constraints=rule, max_evals=3000, seed=1)
    lowest = np.min(seen, axis=0)
    assert lowest[0] >= 0
    assert lowest[1] < 0.9
    assert (lowest[2] >= 0) == (keep is True)
    assert result.feasible
    assert result.x == pytest.approx([0, 1, 0], abs=0.01)
