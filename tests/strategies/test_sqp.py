"""Sequential quadratic programming: its parts against SciPy, and the default that it leads."""

import math

import numpy as np
import pytest
from scipy.optimize import LinearConstraint, minimize

import heritable as hb
from heritable.strategies.numeric.sqp.curvature import Curvature
from heritable.strategies.numeric.sqp.quadratic_program import QuadraticProgram
from heritable.strategies.numeric.sqp.resolution import LADDER, Resolution

SPRING, LIGHTEST_SPRING = hb.Reals([0.05, 0.25, 2], [2, 1.3, 15]), 0.01266523


def spring(x, scale=1.0, digits=17):
    wire, coil, turns = x
    shear = (4 * coil**2 - wire * coil) / (12566 * (coil * wire**3 - wire**4))
    limits = [
        scale * (1 - coil**3 * turns / (71785 * wire**4)),
        shear + 1 / (5108 * wire**2) - 1,
        (1 - 140.45 * wire / (coil**2 * turns)) / scale,
        (coil + wire) / 1.5 - 1,
    ]
    outputs = [(turns + 2) * coil * wire**2, *limits]
    weight, *limits = (float(f"{value:.{digits}g}") for value in outputs)
    return hb.Outcome(weight, constraints=limits)


@pytest.mark.parametrize("seed", range(8))
def test_a_quadratic_program_agrees_with_slsqp(seed):
    rng = np.random.default_rng(seed)
    mixing, gradient = rng.normal(size=(5, 5)), 5 * rng.normal(size=5)
    hessian = mixing @ mixing.T + 0.1 * np.eye(5)
    normals, room = rng.normal(size=(60 if seed % 2 else 6, 5)), 0.1 + rng.random(60)
    normals /= np.linalg.norm(normals, axis=1, keepdims=True)
    room = room[: len(normals)]
    found = QuadraticProgram(gradient, hessian, normals, -np.ones(5), np.ones(5)).solve(room)
    wanted = minimize(
        lambda p: gradient @ p + p @ hessian @ p / 2,
        np.zeros(5),
        bounds=[(-1, 1)] * 5,
        constraints=LinearConstraint(normals, ub=room),
        tol=1e-13,
    )
    assert found.step == pytest.approx(wanted.x, abs=1e-5)
    slope = gradient + hessian @ found.step + found.multipliers @ normals
    assert slope[abs(found.step) < 1 - 1e-9] == pytest.approx(0, abs=1e-7)


def test_a_broken_constraint_gives_way_to_one_that_holds():
    normals = np.array([[1.0, 0], [-1, 0]])  # x <= 0.1 and x >= 0.5
    program = QuadraticProgram(np.array([0, 0.2]), np.eye(2), normals, -np.ones(2), np.ones(2))
    found = program.solve(np.array([0.1, -0.5]))
    assert found.is_relaxed
    assert found.step == pytest.approx([0.1, -0.2], abs=1e-6)


def test_the_curvature_meets_the_latest_secant_equation():
    rng, curvature = np.random.default_rng(1), Curvature()
    bends = np.array([np.diag([1.0, 2, 3]), np.diag([2.0, 1, 1])])
    points = rng.normal(size=(6, 3))
    for point in points:
        curvature.add(point, bends @ point)
    hessian, step = curvature.hessian(np.array([1, 0.5]), np.ones(3), 1), points[-1] - points[-2]
    assert hessian @ step == pytest.approx((bends[0] + 0.5 * bends[1]) @ step, rel=1e-4)


@pytest.mark.parametrize("decimals", [5, 7])
def test_the_ladder_measures_rounding(decimals):
    outputs = np.round(np.pi + np.e * np.append(0, LADDER), decimals)[:, None]
    error = Resolution.from_ladder(outputs[0], outputs[1:]).errors[0]
    assert 0.05 < error * 10**decimals < 2


@pytest.mark.parametrize("scale", [1, 1e6])
@pytest.mark.parametrize("seed", range(3))
def test_a_spring_takes_a_hundred_calls_in_any_units(scale, seed):
    result = hb.minimize(lambda x: spring(x, scale), SPRING, max_evals=100, seed=seed)
    assert result.feasible
    assert result.fun == pytest.approx(LIGHTEST_SPRING, rel=1e-4)


def test_a_spring_whose_outputs_are_rounded():
    result = hb.minimize(lambda x: spring(x, digits=6), SPRING, max_evals=300, seed=1)
    assert result.feasible
    assert result.fun == pytest.approx(LIGHTEST_SPRING, rel=1e-3)


def test_a_spring_beside_a_choice():
    def dearer(p):
        outcome = spring(p["x"])
        return hb.Outcome(outcome.fun * p["price"], outcome.constraints)

    space = {"x": SPRING, "price": hb.Choice([1.3, 1, 1.2, 1.1])}
    result = hb.minimize(dearer, space, max_evals=2500, seed=1)
    assert result.fun == pytest.approx(LIGHTEST_SPRING, rel=1e-4)


def test_one_limit_on_150_variables_is_met_exactly():
    loads = np.geomspace(0.01, 10, 150)
    space, limit = hb.Reals(0.01, 10, size=150), lambda x: x.mean() - 1
    result = hb.minimize(lambda x: sum(loads / x), space, constraints=limit, max_evals=6000, seed=1)
    assert result.fun == pytest.approx(np.sqrt(loads).sum() ** 2 / 150, rel=1e-4)


def test_a_fitness_that_raises_outside_ends_on_the_limit():
    def fitness(x):
        return sum((x - 0.6) ** 2) + 0 * math.sqrt(1 - x.sum())

    options = {"constraints": lambda x: x.sum() - 1, "max_evals": 400, "seed": 1}
    result = hb.minimize(fitness, hb.Reals(0, 1, size=10), **options)
    assert result.fun == pytest.approx(2.5, rel=1e-6)
    assert not np.isnan(result.evaluations["constraint"].astype(float)).any()


@pytest.mark.parametrize("seed", range(3))
def test_a_rule_that_only_passes_or_fails(seed):
    options = {"constraints": lambda x: float(x.sum() > 1), "max_evals": 5000, "seed": seed}
    result = hb.minimize(lambda x: sum((x - 0.6) ** 2), hb.Reals(0, 1, size=5), **options)
    assert result.feasible
    assert result.fun == pytest.approx(0.8, rel=1e-3)


def test_constraints_in_a_branch():
    space = hb.OneOf({"spring": {"x": SPRING}, "block": {"size": hb.Reals(1, 2)}})

    def weight(p):
        kind, own = p
        return spring(own["x"]) if kind == "spring" else own["size"]

    assert hb.minimize(weight, space, max_evals=5000, seed=1).fun < 1.001 * LIGHTEST_SPRING


@pytest.mark.parametrize("stop", [3, 6, 23, 41, 90])
def test_a_descent_resumes_exactly(stop, tmp_path):
    def run(**options):
        return hb.minimize(spring, SPRING, max_evals=150, seed=2, **options)

    calls = []

    def interrupted(x):
        calls.append(x)
        if len(calls) == stop:
            raise KeyboardInterrupt
        return spring(x)

    path = tmp_path / "run.ckpt"
    with pytest.raises(KeyboardInterrupt):
        hb.minimize(interrupted, SPRING, max_evals=150, seed=2, checkpoint=path)
    resumed = hb.minimize(interrupted, SPRING, max_evals=150, seed=2, checkpoint=path)
    assert np.array_equal(resumed.evaluations["x"], run().evaluations["x"])
