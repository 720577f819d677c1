"""A fit's standard errors, and what it says about them."""

import json
import pickle
import re

import numpy as np
import pytest
from scipy.optimize import curve_fit

import heritable as hb

TIMES = np.linspace(0, 4, 30)
BOUNDS = [(0, 10), (0, 10)]


def decay(t, height, rate):
    return height * np.exp(-rate * t)


DATA = decay(TIMES, 2, 1) + np.random.default_rng(0).normal(0, 0.02, len(TIMES))
COVARIANCE = curve_fit(decay, TIMES, DATA)[1]
ERRORS = np.sqrt(np.diag(COVARIANCE))


def misses(p):
    return decay(TIMES, *p) - DATA


def fit_of(residuals=misses, space=BOUNDS, **options):
    return hb.least_squares(residuals, space, **{"max_evals": 300, "seed": 1} | options)


def numbers(text):
    return np.array(text.split(), float)


# From NIST's Statistical Reference Datasets for nonlinear regression, a work of the US government:
# the model, x, y, and the certified values and standard deviations.
NIST = {
    "BoxBOD": (
        lambda b, x: b[0] * (1 - np.exp(-b[1] * x)),
        "1 2 3 5 7 10",
        "109 149 149 191 213 224",
        "213.80940889 0.54723748542",
        "12.354515176 0.10455993237",
    ),
    "Misra1a": (
        lambda b, x: b[0] * (1 - np.exp(-b[1] * x)),
        "77.6 114.9 141.1 190.8 239.9 289 332.8 378.4 434.8 477.3 536.8 593.1 689.1 760",
        "10.07 14.73 17.94 23.93 29.61 35.18 40.02 44.82 50.76 55.05 61.01 66.4 75.47 81.78",
        "238.94212918 5.5015643181e-4",
        "2.7070075241 7.2668688436e-6",
    ),
    "MGH09": (
        lambda b, x: b[0] * (x**2 + x * b[1]) / (x**2 + x * b[2] + b[3]),
        "4 2 1 0.5 0.25 0.167 0.125 0.1 0.0833 0.0714 0.0625",
        "0.1957 0.1947 0.1735 0.16 0.0844 0.0627 0.0456 0.0342 0.0323 0.0235 0.0246",
        "0.19280693458 0.19128232873 0.12305650693 0.13606233068",
        "0.011435312227 0.19633220911 0.080842031232 0.090025542308",
    ),
}


@pytest.mark.parametrize("log", [False, True])
@pytest.mark.parametrize("name", NIST)
def test_errors_are_those_that_nist_certifies(name, log):
    model, *columns = NIST[name]
    x, y, values, errors = map(numbers, columns)
    space = hb.Reals(values / 1000, values * 300, log=log)
    fit = fit_of(lambda b: model(b, x) - y, space, max_evals=1000)
    assert fit.x == pytest.approx(values, rel=1e-4)
    assert fit.errors == pytest.approx(errors, rel=1e-3)
    assert fit.caveats == {}


@pytest.mark.parametrize(
    "space",
    [
        BOUNDS,
        hb.Reals(0.01, 10, size=2, log=True),
        hb.Reals(0, 10, size=2, step=1e-4),
        hb.Reals(0, np.inf, size=2),
    ],
    ids=repr,
)
def test_the_covariance_is_scipys_in_the_users_units(space):
    assert fit_of(space=space).covariance == pytest.approx(COVARIANCE, rel=1e-3)


def test_errors_are_shaped_like_the_point():
    def residuals(p):
        return misses([p["height"], p["rates"][0, 1]]) + (p["law"] != "decay")

    space = {
        "offset": hb.Reals(3, 3),
        "law": hb.Choice(["growth", "decay"]),
        "height": hb.Reals(0, 10),
        "rates": hb.Reals([[5, 0]], [[5, 10]]),
    }
    fit = fit_of(residuals, space, max_evals=1000)
    assert list(fit.errors) == list(fit.x)
    assert fit.errors["offset"] == 0
    assert np.isnan(fit.errors["law"])
    assert fit.errors["height"] == pytest.approx(ERRORS[0], rel=1e-3)
    assert fit.errors["rates"] == pytest.approx(np.array([[0, ERRORS[1]]]), rel=1e-3)
    assert fit.names == ["offset", "height", "rates[0, 0]", "rates[0, 1]"]
    assert fit.covariance[1::2, 1::2] == pytest.approx(COVARIANCE, rel=1e-3)


def test_a_constant_that_the_search_never_sees_moves_no_column():
    space = {"zero": hb.Reals(0, 0), "height": hb.Reals(0, 10), "rate": hb.Reals(0.1, 9, log=True)}
    fit = fit_of(lambda p: misses([p["height"], p["rate"]]), space)
    assert list(fit.errors.values()) == pytest.approx([0, *ERRORS], rel=1e-3)


def test_only_the_chosen_branch_has_errors():
    def residuals(p):
        return misses([p["height"], p["rate"]]) if p["law"] == "decay" else p["level"] - DATA

    laws = {"flat": {"level": hb.Reals(0, 3)}, "decay": {"rate": hb.Reals(0, 10)}}
    fit = fit_of(residuals, {"height": hb.Reals(0, 10), "law": hb.OneOf(laws)}, max_evals=1500)
    assert list(fit.errors) == list(fit.x)
    assert [fit.errors["height"], fit.errors["rate"]] == pytest.approx(ERRORS, rel=0.02)


def test_a_variable_in_coarse_steps_is_held():
    space = {"height": hb.Reals(0, 10), "rate": hb.Integers(0, 5)}
    fit = fit_of(lambda p: misses(p.values()), space, max_evals=1000)
    expected = curve_fit(lambda t, height: decay(t, height, 1), TIMES, DATA)[1]
    assert fit.errors["height"] ** 2 == pytest.approx(expected.item(), rel=1e-3)
    assert np.isnan(fit.errors["rate"])
    assert fit.caveats["in coarse steps"].startswith("rate;")


def test_the_printed_result_has_each_value_with_its_error():
    fit = fit_of()
    assert re.search(r"x\[0\] +2\.009\d+ ± 0\.011 +0 to 10", str(fit))
    assert "± 0.0082" in fit._repr_html_()
    assert json.dumps(fit.summary()["caveats"]) == "{}"
    assert fit.summary()["errors"] == pytest.approx(ERRORS, rel=1e-3)


@pytest.mark.parametrize(
    ("merged", "lost", "kept"),
    [
        (lambda p: (p[0] * p[2], p[1]), [0, 2], 1),
        (lambda p: (p[0], p[1] + p[2]), [1, 2], 0),
        (lambda p: (p[0], p[1]), [2], 1),
    ],
)
def test_parameters_that_the_data_do_not_determine_are_named(merged, lost, kept):
    fit = fit_of(lambda p: misses(merged(p)), [*BOUNDS, (0.2, 3)])
    assert np.flatnonzero(np.isinf(fit.errors)).tolist() == lost
    assert fit.errors[kept] == pytest.approx(ERRORS[kept], rel=1e-3)
    assert f"the data do not determine {', '.join(f'x[{i}]' for i in lost)};" in str(fit)
    assert fit.rival is None


@pytest.mark.parametrize("seed", range(4))
def test_a_product_within_wide_bounds_adds_nothing_to_the_other_error(seed):
    bounds = [(0, 10), (0, 1000), (0, 50)]
    fit = fit_of(lambda p: misses([p[0], p[1] * p[2]]), bounds, max_evals=600, seed=seed)
    assert fit.errors == pytest.approx([ERRORS[0], np.inf, np.inf], rel=1e-3)


@pytest.mark.parametrize("seed", range(4))
def test_exact_data_have_no_error_even_on_a_small_budget(seed):
    exact = decay(TIMES, 2, 1)
    fit = fit_of(lambda p: decay(TIMES, *p) - exact, max_evals=70, seed=seed)
    assert fit.errors == pytest.approx([0, 0], abs=1e-6)
    assert fit.caveats == {}


def test_a_list_has_a_list_of_errors():
    fit = fit_of(
        lambda p: misses(p[0].values()), hb.List({"a": hb.Reals(0, 9), "k": hb.Reals(0, 9)}, 1)
    )
    (errors,) = fit.errors
    assert list(errors.values()) == pytest.approx(ERRORS, rel=1e-3)


def test_a_bound_and_a_constraint_that_limit_the_fit_are_named():
    assert "at a bound: x[0];" in str(fit_of(space=[(0, 1.9), (0, 10)]))
    assert "constrained" in fit_of(constraints=lambda p: p[0] - 1.9).caveats
    slack = fit_of(constraints=lambda p: p[0] - 5)
    assert slack.caveats == {}
    assert slack.errors == pytest.approx(ERRORS, rel=1e-3)


def test_another_basin_that_fits_as_well_is_named():
    fit = fit_of(lambda p: misses([p[0] ** 2, p[1]]), [(-3, 3), (0, 10)], max_evals=600)
    assert fit.rival == pytest.approx(fit.x * [-1, 1], rel=0.02)
    assert "another fit is as good" in str(fit)


@pytest.mark.parametrize(
    ("residuals", "options", "reason"),
    [
        (misses, {"max_evals": 3}, "not measured"),
        (misses, {"noisy": True}, "from call to call"),
        (misses, {"constraints": hb.Equal(lambda p: p[0] - 2 * p[1])}, "an equality"),
        (misses, {"constraints": lambda p: 1.0}, "not feasible"),
        (lambda p: misses(p)[5:7], {}, "only 2 residuals"),
        (misses, {"space": hb.Integers(0, 5, size=2)}, "no variable is a real"),
    ],
)
def test_unknown_errors_are_nan_with_a_reason(residuals, options, reason):
    fit = fit_of(residuals, **options)
    assert np.isnan(fit.errors).all()
    assert reason in fit.caveats["no errors"]
    assert "±" not in str(fit)


def test_one_residual_determines_neither_of_two_parameters():
    assert np.isinf(fit_of(lambda p: misses(p)[5:6]).errors).all()


def test_masked_data_do_not_count():
    is_missing = TIMES > 2
    fit = fit_of(lambda p: np.ma.array(misses(p), mask=is_missing))
    expected = curve_fit(decay, TIMES[~is_missing], DATA[~is_missing])[1]
    assert fit.covariance == pytest.approx(expected, rel=1e-3)
    assert (fit.residuals.mask == is_missing).all()


def test_rounded_output_leaves_the_errors_nearly_right():
    fit = fit_of(lambda p: np.round(decay(TIMES, *p), 4) - DATA)
    assert fit.errors == pytest.approx(ERRORS, rel=0.1)


@pytest.mark.parametrize("loss", ["soft_l1", "huber", "cauchy"])
def test_errors_under_a_robust_loss_match_the_scatter_of_refits(loss):
    from scipy.optimize import least_squares

    rng = np.random.default_rng(1)
    t = np.linspace(-1, 1, 400)

    def sample():
        y = 1 + 2 * t + rng.normal(0, np.where(rng.random(len(t)) < 0.1, 20, 0.1))
        return lambda p: p[0] + p[1] * t - y

    refits = [least_squares(sample(), [1, 2], loss=loss, f_scale=0.2).x for _ in range(200)]
    fit = fit_of(sample(), loss=loss, f_scale=0.2)
    assert fit.errors == pytest.approx(np.std(refits, axis=0), rel=0.25)


def test_reading_and_pickling_call_nothing(tmp_path):
    calls = []
    fit = fit_of(lambda p: calls.append(p) or misses(p))
    copy = pickle.loads(pickle.dumps(fit))
    assert str(copy) == str(fit)
    assert np.array_equal(copy.residuals, misses(fit.x))
    fit.report(tmp_path / "fit.html")
    assert "Residuals that follow" in (tmp_path / "fit.html").read_text("utf-8")
    assert len(calls) == fit.nfev == 300


def test_the_plot_draws_each_residual():
    fit = fit_of()
    axes = fit.plot().axes[0]
    assert axes.get_title() == "Residuals"
    assert np.array_equal(axes.lines[-1].get_ydata(), fit.residuals)


def test_a_million_residuals_are_drawn_as_a_band_that_keeps_the_outlier():
    data = np.random.default_rng(0).normal(size=10**6)
    data[123_456] = -50
    axes = fit_of(lambda level: level - data, hb.Reals(-1, 1), max_evals=20).plot().axes[0]
    outline = axes.collections[0].get_paths()[0].vertices
    assert len(outline) < 1000
    assert outline[:, 1].max() == pytest.approx(50, abs=0.1)


def _nanoseconds():
    times = np.linspace(0, 2e-8, 50)

    @np.errstate(divide="ignore", invalid="ignore")  # at a lifetime of 0
    def model(t, height, lifetime, baseline):
        return height * np.exp(-t / lifetime) + baseline

    data = model(times, 5, 4e-9, 0.2) + np.random.default_rng(0).normal(0, 0.05, 50)
    values, covariance = curve_fit(model, times, data, [5, 4e-9, 0.2])
    return lambda p: model(times, *p) - data, values, np.sqrt(np.diag(covariance))


@pytest.mark.parametrize("longest", [1, np.inf])
@pytest.mark.parametrize("seed", range(3))
def test_bounds_need_not_tell_a_parameters_size(longest, seed):
    residuals, values, errors = _nanoseconds()
    fit = fit_of(residuals, [(0, 10), (0, longest), (-1, 1)], max_evals=3000, seed=seed)
    assert (abs(fit.x - values) < 0.01 * errors).all()
    assert fit.errors == pytest.approx(errors, rel=0.02)
    assert not fit.caveats


def test_a_fit_that_was_stopped_short_says_so():
    fit = fit_of(target=1.0)
    assert fit.fun > 2 * np.sum(misses(curve_fit(decay, TIMES, DATA)[0]) ** 2)
    assert "not converged" in fit.caveats


@pytest.mark.parametrize("loss", ["linear", "soft_l1", "huber", "cauchy", "arctan"])
@pytest.mark.parametrize("digits", [3, 15])
def test_a_finished_fit_is_not_called_unconverged(loss, digits):
    data = DATA + 0.5 * (np.arange(len(DATA)) == 7)
    options = {} if loss == "linear" else {"loss": loss, "f_scale": 0.04}
    fit = fit_of(lambda p: decay(TIMES, *p).round(digits) - data, **options)
    assert "not converged" not in fit.caveats
