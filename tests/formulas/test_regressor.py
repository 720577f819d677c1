import pickle
import signal
import threading

import numpy as np
import pandas as pd
import pytest
import sympy
from numba.core import config
from sklearn.utils.estimator_checks import parametrize_with_checks

from heritable.errors import Interrupted
from heritable.formulas.symbols import FUNCTIONS
from heritable.native import crew
from heritable.sklearn import SymbolicRegressor

RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.uniform(1, 3, (200, 3)), columns=["m", "v", "r"])
NOISE = RNG.normal(size=len(X))


def fitted(X, y, weights=None, **settings):
    settings = {"max_evals": 1500, "n_jobs": 1, "random_state": 0} | settings
    return SymbolicRegressor(**settings).fit(X, y, weights)


@parametrize_with_checks([SymbolicRegressor(max_evals=64, max_size=12, n_jobs=1)])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_an_exact_law_is_found_and_ends_the_search():
    model = fitted(X, 0.5 * X.m * X.v**2 / X.r, max_evals=None)
    assert str(model.formula_) == "0.5*m*v**2/r"
    assert model.n_evals_ < 5000
    m, v, r = sympy.symbols("m v r")
    assert model.to_sympy() == 0.5 * m * v**2 / r


def test_each_member_of_the_front_computes_its_text_and_reports_its_error():
    y = np.sin(2 * X.m) * X.v + np.log(X.r) + 0.05 * NOISE
    model = pickle.loads(pickle.dumps(fitted(X, y)))
    for member in model.front_:
        model.formula_ = member
        predicted = model.predict(X)
        np.testing.assert_allclose(eval(str(model.formula_), FUNCTIONS | dict(X)), predicted, 1e-12)
        exported = sympy.lambdify(list(X), model.to_sympy())(X.m, X.v, X.r)
        np.testing.assert_allclose(exported, predicted, 1e-9, 1e-9)
        assert model.formula_.rmse == pytest.approx(np.sqrt(np.mean((predicted - y) ** 2)))
        assert model.formula_.r2 == pytest.approx(model.score(X, y), abs=1e-9)
        np.testing.assert_array_equal(model.formula_(X[["r", "m", "v"]]), predicted)
    assert (np.diff([[f.size, -f.rmse] for f in model.front_], axis=0) > 0).all()
    assert model.front_[-1].rmse < 0.06


def test_a_law_over_many_decades_has_no_spare_constant():
    wide = 10 ** (X * [2, 2, 1] + [18, 18, 6])
    assert (
        str(fitted(wide, 6.674e-11 * wide.m * wide.v / wide.r**2).formula_) == "6.674e-11*m*v/r**2"
    )


def test_noise_is_not_explained():
    assert fitted(X, NOISE).formula_.size == 1
    few = [fitted(X[first:][:15], NOISE[first:][:15]).formula_ for first in range(0, 90, 15)]
    assert sum(formula.size == 1 for formula in few) >= 5
    assert fitted(X, 3 * X.v + 0.3 * NOISE).formula_.columns == [1]


def test_weak_linear_effects_are_kept_and_not_bent():
    rng = np.random.default_rng(2)
    x = rng.uniform(1, 3, (300, 8))
    formula = fitted(x, x[:, :4] @ [1, -0.8, 0.6, 0.5] + rng.normal(size=300)).formula_
    assert formula.columns == [0, 1, 2, 3]
    assert not any(word in str(formula) for word in ("/", "**", *FUNCTIONS))


def test_a_prediction_with_no_value_is_not_hidden():
    model = fitted(X, np.sqrt(X.m) / X.v)
    with np.errstate(all="ignore"):
        predicted = model.predict(pd.DataFrame({"m": [-1, 4, 4], "v": [1, 0, 8], "r": 1}))
    np.testing.assert_allclose(predicted, [np.nan, np.inf, 0.25])


@pytest.mark.parametrize(
    ("shift", "scale", "y_shift", "y_scale"),
    [(0, 1e-30, 0, 1e40), (0, 1e25, 0, 1e-90), (1e6, 1, 0, 1), (0, 1, 1e9, 1), (1.7e9, 1e5, 0, 1)],
)
def test_units_and_offsets_do_not_matter(shift, scale, y_shift, y_scale):
    y, moved = np.exp(-X.m) * X.v, shift + scale * X
    predicted = fitted(moved, y_shift + y_scale * y, max_evals=2500).predict(moved)
    assert np.std((predicted - y_shift) / y_scale - y) < 0.01 * y.std()


def test_a_season_is_found_in_years():
    years = np.linspace(1990, 2020, 300)
    y = 1.5 * years + 3 * np.sin(2 * np.pi * years) + 0.1 * RNG.normal(size=300)
    assert fitted(years[:, None], y, max_evals=5000).formula_.rmse < 0.12


@pytest.mark.parametrize(("start", "noise"), [(0, 0), (0, 0.1), (1.7e9, 0)])
def test_a_wave_sampled_on_a_grid_holds_between_the_rows(start, noise):
    def wave(seconds):
        return 20 + 5 * np.sin(2 * np.pi * seconds[:, 0] / 86400)

    hours = 3600.0 * np.c_[:200]
    for seed in range(3):
        model = fitted(start + hours, wave(hours) + noise * NOISE, random_state=seed)
        assert model.score(start + hours + 1000, wave(hours + 1000)) > 0.999


def test_the_front_has_the_law_without_a_constant_that_noise_would_add():
    model = fitted(X, X.v**2 / X.r * (1.005 + 0.01 * NOISE))
    assert "v**2/r" in map(str, model.front_)


def test_no_pole_lies_between_the_rows():
    x = RNG.uniform(-1, 1, (40, 1))
    y = x[:, 0] + 0.1 * RNG.standard_t(1.5, 40)
    predicted = fitted(x, y).predict(np.linspace(x.min(), x.max(), 10**5)[:, None])
    assert abs(predicted - y.mean()).max() < 2 * np.ptp(y)


@pytest.mark.parametrize(
    ("x", "y", "text"),
    [
        ([1, 2, 3], [0.1, 0.1, 0.1], "0.1"),
        ([1, 2, 3], [0, 0, 0], "0"),
        ([1, 2], [3e-20, 3e-20], "3e-20"),
        ([5], [7], "7"),
        ([2, 2, 2, 2], [1, 2, 4, 5], "3"),
        ([1, 2, 3], [3, 5, 7], "2*x0 + 1"),
        ([1, 2, 3, 4, 5, 6], [2.1, 3.9, 6.2, 7.8, 10.1, 11.9], "2*x0"),
    ],
)
def test_few_rows_and_constants(x, y, text):
    assert str(fitted(np.c_[x], y).formula_) == text


def test_weights_decide_which_rows_count():
    y, is_sound = 2 * X.m, np.arange(len(X)) % 2
    model = fitted(X, y + (1 - is_sound) * 10 * NOISE, is_sound + 1e-12)
    np.testing.assert_allclose(model.predict(X), y, 1e-4)


def test_every_core_is_used_and_changes_nothing(monkeypatch):
    rng, lanes, serve = np.random.default_rng(1), set(), crew.serve
    x = rng.uniform(1, 3, (4000, 3))
    y = np.sin(x[:, 0] * x[:, 1]) / x[:, 2] + 0.01 * rng.normal(size=len(x))
    alone = fitted(x, y, max_evals=800)
    monkeypatch.setattr(config, "NUMBA_NUM_THREADS", 3)
    monkeypatch.setattr(crew, "serve", lambda *shift: (lanes.add(shift[-1]), serve(*shift)))
    assert fitted(x, y, max_evals=800, n_jobs=None).front_ == alone.front_
    assert lanes == {1, 2}


def test_rows_beyond_the_searchs_sample_sharpen_the_constants():
    x = RNG.uniform(1, 2, (50_000, 2))
    y = 1.2345 * x[:, 0] + RNG.normal(size=len(x))
    slope = np.linalg.lstsq(x[:, :1], y)[0]
    assert fitted(x, y, max_evals=200).predict([[1, 0]]) == pytest.approx(slope, abs=0.002)


def test_one_zero_among_many_rows_is_seen():
    x = np.append(RNG.uniform(0.01, 5, 50_000), 0)
    y = np.log(x + 1e-3) + 0.1 * RNG.normal(size=len(x))
    assert fitted(x[:, None], y, max_evals=500).formula_.rmse < 0.105


def test_functions_and_size_are_kept_to():
    model = fitted(X, np.exp(X.m) / X.v, functions=["sqrt"], max_size=9)
    assert 5 < model.front_[-1].size <= 9
    assert not any(word in repr(model.front_) for word in ("/", "exp", "log", "sin", "cos"))


def test_odd_names_stay_text():
    names = ["__import__('os').abort()", "sin", "a`b\n"]
    model = fitted(X.set_axis(names, axis=1), X.m * X.v * X.r)
    assert str(model.formula_) == r"`__import__('os').abort()`*`sin`*`a``b\n`"
    assert model.to_sympy() == sympy.Mul(*map(sympy.Symbol, [names[0], "sin_", names[2]]))


def test_labels_that_are_numbers_are_not_taken_for_positions():
    labelled = X.set_axis([2, 0, 1], axis=1)
    model = fitted(labelled, 3 * labelled[1])
    assert str(model.formula_) == "3*`1`"
    for rows in labelled, labelled[[0, 1, 2]], labelled.to_numpy():
        np.testing.assert_allclose(model.predict(rows), 3 * X.r)
    assert str(fitted(X.set_axis([0, 1, 2], axis=1), 3 * X.r).formula_) == "3*x2"


@pytest.mark.parametrize(
    ("column", "cause"),
    [
        (X.v.where(X.index != 7), r"column 'v' is missing .* position 7"),
        (X.v.astype("Float64").where(X.index != 7), r"column 'v' is missing .* position 7"),
        (1e200 * X.v, r"column 'v' reaches 3.0e\+200"),
        ("fast", "column 'v' holds 'fast'"),
        (pd.Categorical(["fast"] * len(X)), "column 'v' holds 'fast'"),
        (pd.Timestamp("2020-01-01"), "column 'v' holds '2020-01-01"),
        (pd.Timestamp("2020-01-01", tz="UTC"), "column 'v' holds '2020-01-01"),
    ],
)
def test_a_bad_column_is_named(column, cause):
    with pytest.raises(ValueError, match=cause):
        fitted(X.assign(v=column), X.m)


@pytest.mark.parametrize(("cell", "cause"), [(np.nan, "is missing"), ("fast", "holds 'fast'")])
def test_a_bad_column_is_named_when_predicting(cell, cause):
    with pytest.raises(ValueError, match=f"column 'v' {cause}"):
        fitted(X, X.m, max_evals=16).predict(X.assign(v=cell))


@pytest.mark.parametrize(
    "setting",
    [{"functions": ["tan"]}, {"functions": "sin"}, {"max_size": 0}, {"max_time": -1}],
)
def test_a_bad_setting_is_named(setting):
    with pytest.raises((ValueError, TypeError), match=next(iter(setting))):
        fitted(X, X.m, **setting)


def test_ctrl_c_keeps_the_formulas_so_far():
    y = X.m + 0.1 * NOISE
    model = fitted(X, y, max_evals=16).set_params(max_evals=None, max_time=60)
    del model.formula_
    threading.Timer(1, signal.raise_signal, [signal.SIGINT]).start()
    with pytest.raises(Interrupted):
        model.fit(X, y)
    assert model.score(X, y) > 0.9
