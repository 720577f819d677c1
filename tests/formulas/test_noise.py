import numpy as np
import pytest

from heritable.formulas.data import Data
from heritable.formulas.noise import NoiseFinder
from heritable.formulas.poles import may_have_pole
from heritable.formulas.spikes import spike_heights
from heritable.sklearn import SymbolicRegressor


def fitted(X, y, weights=None, **settings):
    settings = {"max_evals": 4000, "n_jobs": 1, "random_state": 0} | settings
    return SymbolicRegressor(**settings).fit(X, y, weights)


def energies(rows=100, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.uniform(1, 10, (rows, 3))
    return X, 0.5 * X[:, 0] * X[:, 1] ** 2, rng.normal(size=rows)


@pytest.mark.parametrize("power", [0, 0.5, 1])
def test_the_growth_of_the_errors_is_found_and_the_law_with_it(power):
    X, law, noise = energies(300)
    model = fitted(X, law + 0.05 * law**power * noise)
    assert (model.noise_.power, model.noise_.outliers) == (power, ())
    assert model.formula_.size == 6
    np.testing.assert_allclose(model.predict(X), law, 0.02)
    assert model.n_evals_ == 4000


@pytest.mark.parametrize("spread", [0, 0.02])
def test_slipped_decimal_points_are_named_and_left_out(spread):
    X, law, noise = energies()
    y = law * (1 + spread * noise)
    y[[7, 40, 93]] *= [10, 0.1, 100]
    model = fitted(X, y)
    assert model.noise_.outliers == (7, 40, 93)
    assert str(model.noise_).endswith("outliers: 7, 40, 93")
    np.testing.assert_allclose(model.predict(X), law, 0.02)
    assert model.formula_.r2 == pytest.approx(model.score(X, y))


@pytest.mark.parametrize("slip", [0.1, 10, 100])
def test_a_slip_in_an_input_does_not_bend_the_law(slip):
    rng = np.random.default_rng(0)
    lengths = rng.uniform(0.2, 2, (30, 1))
    law = 2.006 * np.sqrt(lengths[:, 0])
    typed = lengths.copy()
    typed[7] *= slip
    model = fitted(typed, law * rng.normal(1, 0.01, 30))
    assert model.noise_.outliers == (7,)
    np.testing.assert_allclose(model.predict(lengths), law, 0.01)


def test_a_remote_row_that_follows_the_law_is_kept():
    X, _, noise = energies(30)
    X[7, 0] = 100
    law = 0.5 * X[:, 0] * X[:, 1] ** 2
    model = fitted(X, law * (1 + 0.01 * noise))
    assert not model.noise_.outliers
    np.testing.assert_allclose(model.predict(X), law, 0.02)


def test_outliers_are_found_beyond_the_searchs_sample():
    X, law, noise = energies(10_000)
    y = law + noise
    y[::500] += 300
    assert fitted(X, y, max_evals=1500).noise_.outliers == tuple(range(0, 10_000, 500))


def test_a_narrow_peak_is_not_taken_for_outliers():
    x = np.linspace(0, 10, 200)
    y = x + 8 * np.exp(-(((x - 6) / 0.15) ** 2)) + np.random.default_rng(0).normal(0, 0.05, 200)
    assert not fitted(x[:, None], y, max_evals=1000).noise_.outliers


@pytest.mark.parametrize(("row", "width", "height"), [(40, 1e-3, 5), (99, 1e-3, 5), (40, 0.2, 0)])
def test_a_spike_is_a_peak_that_one_row_has_to_itself(row, width, height):
    X = np.c_[np.linspace(0, 10, 100)]
    peak = "exp", ("mul", -(width**-2), ("square", ("sub", 0, X[row, 0].item())))
    heights = spike_heights(("add", ("mul", 0.01, 0), ("mul", 5.0, peak)), X, np.ones(100))
    np.testing.assert_allclose(heights, height * (np.arange(100) == row), atol=0.01)


def test_outliers_that_a_formula_hides_under_spikes_are_found():
    rng = np.random.default_rng(0)
    x = np.linspace(1, 10, 100)
    y = 2 * x + rng.normal(0, 0.1, 100)
    y[40] += 50
    data = Data(np.c_[x], y, np.ones(100), rng)
    spike = "exp", ("mul", -1e6, ("square", ("sub", 0, x[40].item())))
    tree = "add", 0.0, ("mul", 2.0, ("add", 0, ("mul", 25.0, spike)))
    weighting = NoiseFinder(data, "auto", 50, rng).weighting([tree])
    assert list(data.y[weighting.factors == 0]) == [y[40]]


def test_a_stated_loss_is_kept_to():
    X, law, noise = energies()
    y = law * (1 + 0.03 * noise)
    y[7] *= 2
    for loss, kind in ("squared", "even"), ("relative", "proportional"):
        found = fitted(X, y, loss=loss, max_evals=500).noise_
        assert (found.kind, found.outliers) == (kind, ())
    with pytest.raises(ValueError, match="loss"):
        fitted(X, y, loss="huber")


@pytest.mark.parametrize("is_weighted", [False, True])
def test_a_noisy_law_over_many_decades(is_weighted):
    rng = np.random.default_rng(5)
    X = 10 ** rng.uniform([8.5, 22, 22], [12.8, 30, 30], (30, 3))
    law = 6.674e-11 * X[:, 1] * X[:, 2] / X[:, 0] ** 2
    y = law * rng.normal(1, 0.1, 30)
    model = fitted(X, y, 1 / y**2 if is_weighted else None, max_evals=10_000)
    np.testing.assert_allclose(model.predict(X), law, 0.3)


def test_five_points_on_a_line_give_the_line():
    X, y = np.c_[1.0:6], [12.1, 13.9, 16.2, 17.8, 20.1]
    assert fitted(X, y).score(X, y) > 0.99


@pytest.mark.parametrize(
    ("tree", "has_pole"),
    [
        (("div", 1.0, ("sub", 0, 1.7)), True),
        (("div", 1.0, ("square", ("sub", 0, 1))), True),
        (("pow", ("sub", 0, 1.7), -2.0), True),
        (("div", 1.0, ("add", ("sin", 0), -0.99)), True),
        (("log", ("add", ("cos", ("mul", 2.0, 0)), 0.999)), True),
        (("sqrt", ("sub", 0, 1)), True),
        (("sqrt", ("sub", 0, 1.0)), False),
        (("div", 1, ("sin", 0)), False),
        (("div", 1.0, ("add", ("sub", ("square", 0), ("mul", 4.0, 0)), 4.1)), False),
        (2.0, False),
    ],
)
def test_poles_and_gaps_between_1_and_3(tree, has_pole):
    assert may_have_pole(tree, np.ones(2), np.full(2, 3.0)) == has_pole


def test_a_bounded_spike_counts_if_it_is_beyond_reach():
    spike = "div", 1.0, ("add", ("square", ("sub", 0, 1.7)), 1e-4)
    box = np.ones(1), np.full(1, 3.0)
    assert [may_have_pole(spike, *box, 0.0, reach) for reach in (9000, 11_000)] == [True, False]
