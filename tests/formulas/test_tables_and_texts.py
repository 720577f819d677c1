"""Tables of other kinds and shapes, and the text of exact laws."""

import datetime
import tracemalloc

import numpy as np
import pandas as pd
import pytest

from heritable.formulas.algebra import tidy
from heritable.formulas.formula import Formula
from heritable.sklearn import SymbolicRegressor

X = np.random.default_rng(0).uniform(1, 5, (80, 3))


def fitted(X, y, max_evals=1500):
    return SymbolicRegressor(max_evals=max_evals, n_jobs=1, random_state=0).fit(X, y)


@pytest.mark.filterwarnings("ignore:X has feature names")
def test_a_model_fitted_without_names_goes_by_position():
    y = X[:, 1] * X[:, 2]
    model = fitted(X, y)
    frame = pd.DataFrame(X, columns=["x1", "x2", "x3"])
    np.testing.assert_allclose(model.predict(frame), y)
    np.testing.assert_allclose(model.formula_(frame), y)


@pytest.mark.parametrize(
    "cell", [datetime.date(2020, 1, 1), datetime.timedelta(1), datetime.time(12), "fast"]
)
def test_dates_in_polars_are_refused(cell):
    polars = pytest.importorskip("polars")
    with pytest.raises(ValueError, match="column 'when' holds"):
        fitted(polars.DataFrame({"a": X[:, 0], "when": [cell] * len(X)}), X[:, 0])


def test_a_wide_table_takes_modest_memory():
    fitted(X, X[:, 0], 16)  # Compiling is not to be counted.
    wide = np.random.default_rng(0).uniform(1, 5, (100, 3000))
    tracemalloc.start()
    try:
        fitted(wide, wide[:, 0], 16)
        assert tracemalloc.get_traced_memory()[1] < 250e6
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    ("tree", "text"),
    [
        (("square", ("sqrt", 0)), "a"),
        (("mul", ("div", ("sqrt", 0), 1), ("sqrt", 0)), "a/b"),
        (("div", 1, ("pow", ("sqrt", ("add", 0, 2.0)), 4.0)), "b/(a + 2)**2"),
        (("square", ("pow", 0, 1.5)), "a**3"),
        (("pow", ("sqrt", 0), 3.0), "a**1.5"),
        (("log", ("exp", 0)), "a"),
        (("mul", 0.29, ("mul", 0.335, 0)), "0.09715*a"),
    ],
)
def test_tidy_texts(tree, text):
    assert str(Formula(tidy(tree), ("a", "b"), 0.0, 1.0)) == text


@pytest.mark.parametrize("factor", [1 / 3, np.pi / 8, 5.670374419e-8])
def test_an_exponent_does_not_make_up_for_a_rounded_factor(factor):
    formula = fitted(X, factor * X[:, 0] ** 4 / X[:, 1]).formula_
    assert str(formula).endswith("*x0**4/x1")
