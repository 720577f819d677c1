"""Optional functions, the user's own, starting formulas, and the errors of constants."""

import math
import pickle

import numba
import numpy as np
import pandas as pd
import pytest
import sympy
from scipy.optimize import curve_fit
from sklearn.base import clone

from heritable.sklearn import SymbolicRegressor

RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.uniform(1, 3, (200, 3)), columns=["mass", "v", "r"])
FRESH = pd.DataFrame(RNG.uniform(1, 3, (200, 3)), columns=X.columns)
NOISE = RNG.normal(size=len(X))


def fitted(X, y, **settings):
    return SymbolicRegressor(**{"max_evals": 3000, "n_jobs": 1, "random_state": 0} | settings).fit(
        X, y
    )


@numba.njit
def bell(x):
    return math.erf(x - 2)


@numba.njit
def parallel(a, b):
    return a * b / (a + b)


@pytest.mark.parametrize(
    ("name", "law"),
    [
        ("tanh", lambda X: X.mass * np.tanh(0.7 * X.v)),
        ("abs", lambda X: X.mass * abs(X.v - X.r)),
        ("arctan", lambda X: 2 * np.arctan(X.v / X.r)),
        ("arcsin", lambda X: X.mass * np.arcsin(0.3 * X.v)),
        ("min", lambda X: X.mass * np.minimum(X.v, 2.2)),
        ("max", lambda X: X.mass + np.maximum(X.v, X.r)),
    ],
)
def test_a_law_with_an_optional_function(name, law):
    model = fitted(X, law(X), functions=["div", name])
    assert f"{name}(" in str(model.formula_)
    assert model.formula_.size <= 8
    np.testing.assert_allclose(model.predict(FRESH), law(FRESH), 1e-7)
    exported = sympy.lambdify(list(X), model.to_sympy())(*FRESH.to_numpy().T)
    np.testing.assert_allclose(exported, law(FRESH), 1e-7)


def test_functions_of_the_users_own():
    def law(X):
        return 3 * X.v * X.r / (X.v + X.r) + X.mass.map(bell.py_func)

    model = fitted(X, law(X), functions=[bell, parallel], n_jobs=2)
    assert "bell(mass)" in str(model.formula_)
    model = pickle.loads(pickle.dumps(model))
    np.testing.assert_allclose(model.predict(FRESH), law(FRESH), 1e-7)
    assert model.to_sympy().has(sympy.Function("parallel"))
    assert np.isnan(model.formula_([[1, 1, -1]])).all()  # a division by zero
    assert clone(model).functions[0].__name__ == "bell"


@pytest.mark.parametrize(
    ("function", "cause"),
    [
        (np.tanh, "numba.njit"),
        (numba.njit(lambda x: x), "no name"),
        (numba.njit(bell.py_func), "already the name"),
    ],
)
def test_a_bad_function_is_refused(function, cause):
    with pytest.raises((TypeError, ValueError), match=cause):
        fitted(X, X.v, functions=[bell, function])


@pytest.mark.parametrize(
    ("text", "law"),
    [
        (
            "a*exp(-b/v)*mass**c/(d + r)",
            lambda X: 40 * np.exp(-2.5 / X.v) * X.mass**1.7 / (0.4 + X.r),
        ),
        (
            "tanh(k*(`v` - c))*sin(pi*r/2)",
            lambda X: np.tanh(4 * (X.v - 2)) * np.sin(np.pi * X.r / 2),
        ),
        ("mass**v + a**r", lambda X: X.mass**X.v + 1.5**X.r),
    ],
)
def test_the_constants_of_a_starting_formula_are_fitted(text, law):
    model = fitted(X, law(X), initial=["mass", text], max_evals=1)
    np.testing.assert_allclose(model.predict(FRESH), law(FRESH), 1e-6, 1e-7)


def test_the_search_builds_on_a_starting_formula():
    y = np.arctan(3 * X.v - 6) * X.mass + 0.5 * X.r**2
    model = fitted(X, y, initial=["arctan(a*v + b)*mass"], max_evals=500)
    assert model.formula_.rmse < 1e-7


@pytest.mark.parametrize(
    ("initial", "cause"),
    [
        ("a*v", "must be a list"),
        (["a*"], "not written as in Python"),
        (["a*b"], "none of the columns"),
        (["a*mas*v"], "is like 'mass'"),
        (["a*v^2"], r"takes only .* \*\*"),
        (["gamma(v)"], "takes only"),
        (["min(v)"], "2 arguments"),
        (["log(-v)"], "no value"),
        (["+".join(["v"] * 40)], "79 nodes"),
    ],
)
def test_a_bad_starting_formula_is_refused(initial, cause):
    with pytest.raises((TypeError, ValueError), match=cause):
        fitted(X, X.v, initial=initial)


def test_standard_errors_agree_with_scipy():
    def law(v, scale, rate):
        return scale * np.exp(rate * v)

    y = law(X.v, 30, -0.8) + 0.05 * NOISE
    formula = fitted(X, y, initial=["a*exp(b*v)"], max_evals=1).formula_
    values, covariance = curve_fit(law, X.v, y, (30, -1))
    errors = np.sqrt(covariance.diagonal())
    np.testing.assert_allclose(formula.errors, errors, 0.05)
    assert (abs(formula.constants - values) < errors).all()


def test_a_column_may_have_the_name_of_an_optional_function():
    table = X.rename(columns={"v": "max"})
    assert str(fitted(table, 2 * X.v).formula_) == "2*max"
    model = fitted(table, np.maximum(X.v, X.r), initial=["max(`max`, r)"], max_evals=1)
    assert str(model.formula_) == "max(`max`, r)"
