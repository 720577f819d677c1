import math
from types import SimpleNamespace

import numba
import numpy as np
import pytest

import heritable as hb

SQUARE = hb.Reals(-2, 2, size=2)


def height(x):
    return x[..., 0] + x[..., 1]


def outside_disc(x):
    return x[..., 0] ** 2 + x[..., 1] ** 2 - 1


@pytest.mark.parametrize("algorithm", [None, hb.GA()], ids=["default", "GA"])
def test_every_interface_finds_the_same_constrained_optimum(algorithm):
    options = {"algorithm": algorithm, "max_evals": 6000, "seed": 1, "batch_size": 32}
    compiled = numba.njit(lambda x: x[0] + x[1]), numba.njit(lambda x: x[0] ** 2 + x[1] ** 2 - 1)
    results = [
        hb.minimize(height, SQUARE, constraints=outside_disc, **options),
        hb.minimize(height, SQUARE, constraints=[outside_disc], vectorized=True, **options),
        hb.minimize(compiled[0], SQUARE, constraints=[compiled[1]] * 2, **options),
    ]
    for result in results:
        assert result.feasible
        assert outside_disc(result.x) <= 1e-15
        assert result.fun == height(result.x) == pytest.approx(-math.sqrt(2), abs=1e-3)


def test_with_nothing_feasible_the_least_violating_point_returns():
    result = hb.maximize(np.sum, hb.Bits(9), constraints=lambda x: [x.sum() + 1, 2, -5], seed=1)
    assert (result.fun, result.violation, result.feasible, result.success) == (0, 3, False, False)
    assert "no point met the constraints" in result.message


def test_a_target_counts_only_feasible_points():
    result = hb.maximize(np.sum, hb.Bits(30), constraints=lambda x: x.sum() - 5, target=5, seed=1)
    assert (result.fun, result.success) == (5, True)


@pytest.mark.parametrize(
    "constraint",
    [
        hb.Equal(lambda x: x[0] + 2 * x[1] - 1),
        {"type": "eq", "fun": lambda x, c: x[0] + 2 * x[1] - c, "args": (1,)},
        {"type": "ineq", "fun": lambda x: x[0] + 2 * x[1] - 1},
        SimpleNamespace(A=np.array([[1.0, 2.0]]), lb=[1], ub=[np.inf]),  # as SciPy's classes are
        SimpleNamespace(fun=lambda x: [x[0] + 2 * x[1], x[0]], lb=[1, -np.inf], ub=[1, 9]),
    ],
)
def test_equalities_and_scipys_forms(constraint):
    bounds = [(-2, 2), (-2, 2)]
    result = hb.minimize(lambda x: x @ x, bounds, constraints=constraint, max_evals=8000, seed=1)
    assert result.feasible
    assert result.x == pytest.approx([0.2, 0.4], abs=0.01)


def test_a_constraint_cannot_spoil_the_point_for_the_others():
    def vandal(x):
        x[:] = 0
        return -1

    options = {"constraints": [vandal, outside_disc], "max_evals": 500, "seed": 1}
    assert outside_disc(hb.minimize(height, SQUARE, **options).x) <= 0


def test_an_undefined_constraint_does_not_hold():
    options = {"constraints": lambda x: math.nan if x[0] < 0 else -math.inf, "max_evals": 500}
    result = hb.minimize(height, SQUARE, seed=1, **options)
    assert result.x[0] >= 0
    assert result.invalid > 0


@pytest.mark.parametrize(("returned", "clue"), [(True, "True or False"), (None, "None")])
def test_a_constraint_must_return_numbers(returned, clue):
    with pytest.raises(hb.FitnessError, match=clue):
        hb.minimize(height, SQUARE, constraints=lambda x: returned)


def test_violations_can_be_told():
    optimizer = hb.Optimizer(SQUARE, seed=1)
    while optimizer.result.nfev < 1000:
        batch = optimizer.ask()
        optimizer.tell(height(batch), violations=outside_disc(batch))
    assert -math.sqrt(2) <= optimizer.result.fun < -1.4


def test_an_error_names_the_constraint_as_its_source():
    with pytest.raises(hb.FitnessError, match="a constraint raised ZeroDivisionError"):
        hb.minimize(height, SQUARE, constraints=lambda x: 1 / 0)


def test_a_truth_among_numbers_is_refused():
    with pytest.raises(hb.FitnessError, match="True or False"):
        hb.minimize(np.sum, hb.Reals(0, 5, size=2), constraints=lambda x: [x[0] >= 1, x[1] - 3])


@pytest.mark.parametrize(
    "name", ["constraint", "Constraints", "contraints", "constrains", "cons", "violations"]
)
def test_a_misspelt_keyword_of_an_outcome_is_refused(name):
    def fitness(x):
        return hb.Outcome(x, **{name: [1]})

    with pytest.raises(hb.FitnessError, match=f"'{name}'.*constraints="):
        hb.minimize(fitness, hb.Reals(0, 1), on_error="skip")


def test_outputs_that_only_look_like_constraints_are_kept():
    outputs = dict.fromkeys(["strain", "constants", "contrast", "vibrations", "iterations"], 1)
    assert hb.Outcome(0, **outputs).outputs == outputs
    assert hb.Outcome(0, [1], violations=2).outputs == {"violations": 2}
