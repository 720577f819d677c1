"""The search on residuals, against SciPy's fits from the true parameters."""

import numpy as np
import pytest
from scipy.optimize import least_squares, minimize

import heritable as hb
from heritable.strategies.numeric.sqp.gauss_newton import _damping

T = np.linspace(0, 1, 60)
TRUTH, SPACE = np.array([2, 3, 9, 0.5]), hb.Reals(0.1, 20, size=4)


def ringing(p):
    return p[0] * np.exp(-p[1] * T) * np.cos(p[2] * T) + p[3]


DATA = ringing(TRUTH) + np.random.default_rng(0).normal(0, 0.01, len(T))


def misfit(p):
    return ringing(p) - DATA


BEST = least_squares(misfit, TRUTH, xtol=1e-14, ftol=1e-14)


@pytest.mark.parametrize("radius", [1e-3, 0.1, 100])
def test_the_damping_shortens_newtons_step_to_the_radius(radius):
    mixing, gradient = np.random.default_rng(1).normal(size=(6, 6)), np.arange(6.0)
    hessian = mixing @ mixing.T + 0.1 * np.eye(6)
    damped = hessian + _damping(gradient, hessian, radius) * np.eye(6)
    wanted = min(radius, np.linalg.norm(np.linalg.solve(hessian, gradient)))
    assert np.linalg.norm(np.linalg.solve(damped, gradient)) == pytest.approx(wanted, rel=0.06)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(("calls", "batch_size"), [(100, 1), (400, 8)])
def test_a_hundred_rounds_reach_scipys_fit(calls, batch_size, seed):
    fit = hb.least_squares(misfit, SPACE, max_evals=calls, batch_size=batch_size, seed=seed)
    assert fit.fun == pytest.approx(2 * BEST.cost, rel=1e-3)


@pytest.mark.parametrize("sign", [1, -1])
def test_plain_bounds_over_decades(sign):
    def decay(p):
        return sign * p[0] * np.exp(-sign * p[1] * 1e4 * T) - 240 * np.exp(-5 * T)

    space = hb.Reals(*np.sort(sign * np.array([[1e-2, 1e-8], [1e6, 10]]), axis=0))
    fit = hb.least_squares(decay, space, max_evals=90, seed=1)
    assert sign * fit.x == pytest.approx([240, 5e-4], rel=1e-5)


def test_a_scan_finds_a_second_peak():
    def peaks(p):
        return sum(a * np.exp(-(((T - at) / width) ** 2)) for a, at, width in p.reshape(2, 3))

    data = peaks(np.array([3, 0.15, 0.04, 1, 0.8, 0.05]))
    space = hb.Reals([0.2, 0.05, 0.01] * 2, [6, 1, 0.3] * 2, log=True)
    fits = [
        hb.least_squares(lambda p: peaks(p) - data, space, max_evals=350, seed=s) for s in range(5)
    ]
    assert sum(fit.fun < 1e-6 for fit in fits) >= 4


def test_rounded_output():
    fit = hb.least_squares(lambda p: ringing(p).round(3) - DATA, SPACE, max_evals=250, seed=1)
    assert fit.x == pytest.approx(BEST.x, rel=2e-3)


def test_a_constraint_binds_as_it_does_for_slsqp():
    rule = {"type": "ineq", "fun": lambda p: 5 - p[0] * p[1]}
    wanted = minimize(lambda p: sum(misfit(p) ** 2), TRUTH, constraints=rule, tol=1e-12)
    fit = hb.least_squares(misfit, SPACE, constraints=rule, max_evals=200, seed=1)
    assert fit.feasible
    assert fit.fun == pytest.approx(wanted.fun, rel=1e-4)


@pytest.mark.parametrize("loss", ["soft_l1", "huber", "cauchy", "arctan"])
def test_a_robust_loss_is_scipys(loss):
    def spoilt(p):
        return misfit(p) + 3 * (np.arange(60) % 25 == 5)

    options = {"loss": loss, "f_scale": 0.1}
    wanted = least_squares(spoilt, TRUTH, xtol=1e-14, ftol=1e-14, **options)
    fit = hb.least_squares(spoilt, SPACE, max_evals=1000, seed=1, **options)
    assert fit.fun == pytest.approx(2 * wanted.cost, rel=1e-5)


def test_a_model_that_fails_in_part_of_the_space():
    def failing(p):
        return np.where((T > 0.9) & (p[0] < 1.8 or p[1] > 5), np.nan, misfit(p))

    fit = hb.least_squares(failing, SPACE, max_evals=250, seed=1)
    assert fit.fun == pytest.approx(2 * BEST.cost, rel=1e-3)


@pytest.mark.parametrize("seed", range(3))
def test_a_choice_between_models(seed):
    space = {"p": SPACE, "bend": hb.Choice([1, 0, -1])}
    fit = hb.least_squares(
        lambda x: misfit(x["p"]) + x["bend"] * T**2, space, max_evals=1000, seed=seed
    )
    assert fit.fun == pytest.approx(2 * BEST.cost, rel=1e-3)


def test_a_coarse_step():
    fit = hb.least_squares(misfit, hb.Reals(0.1, 20, size=4, step=0.1), max_evals=500, seed=1)
    assert fit.x == pytest.approx(TRUTH)


@pytest.mark.parametrize("stop", [2, 5, 17, 48, 110])
def test_a_fit_resumes_exactly(stop, tmp_path):
    calls = []

    def interrupted(p):
        calls.append(p)
        if len(calls) == stop:
            raise KeyboardInterrupt
        return misfit(p)

    options = {"max_evals": 150, "seed": 2}
    with pytest.raises(KeyboardInterrupt):
        hb.least_squares(interrupted, SPACE, checkpoint=tmp_path / "fit", **options)
    resumed = hb.least_squares(interrupted, SPACE, checkpoint=tmp_path / "fit", **options)
    whole = hb.least_squares(misfit, SPACE, **options)
    assert np.array_equal(resumed.evaluations["x"], whole.evaluations["x"])
