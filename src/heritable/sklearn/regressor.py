"""Symbolic regression as an estimator."""

import datetime
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
from joblib import effective_n_jobs
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils import check_array, check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from heritable.errors import Interrupted
from heritable.formulas.regression import USUAL_SIZE, Formulas, Regression, regress
from heritable.native import Floats

_NO_NUMBERS = (
    str
    | bytes
    | np.datetime64
    | np.timedelta64
    | datetime.date
    | datetime.time
    | datetime.timedelta
)


class SymbolicRegressor(RegressorMixin, BaseEstimator):
    """Finds a readable formula that predicts `y` from the columns of `X`.

    max_time, max_evals: seconds of search, or formulas to score; the first to be met ends it, and
        so does an exact fit. With neither, it scores 30,000, which takes some seconds.
    functions: those allowed besides +, - and *. Left out, all of "div", "square", "sqrt", "pow",
        "exp", "log", "sin", "cos" and "tanh". There are also "abs", "arctan", "arcsin", "min" and
        "max", and you may add Numba functions of one or two floats.
    initial: formulas to start from, such as "a*x0**2". A name that is no column is a free constant.
    max_size: the most constants, variables and functions in a formula, up to 200.
    loss: "auto" finds out how the errors behave and leaves out outliers. "squared" takes the errors
        to be even and "relative" to be proportional to the prediction, and both keep every row.
    n_jobs: threads; all cores if left out. It never changes the result of a number of evaluations.
    random_state: makes a search that is not ended by `max_time` repeatable.

    After `fit`, `front_` has the best formula of each size, and `formula_` is the one with the
    shortest description of the data. `predict` uses `formula_`, which you may set to another.
    `noise_` says how the errors behave, and which rows are outliers.
    """

    def __init__(
        self,
        *,
        max_time: float | None = None,
        max_evals: int | None = None,
        functions: Collection[Any] | None = None,
        initial: Sequence[str] | None = None,
        max_size: int = USUAL_SIZE,
        loss: str = "auto",
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.max_time = max_time
        self.max_evals = max_evals
        self.functions = functions
        self.initial = initial
        self.max_size = max_size
        self.loss = loss
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """A weight multiplies its row's squared error. After Ctrl-C, it is fitted so far."""
        _refuse_text(X)
        labels = _labels(X)
        X, y = validate_data(self, X, y, dtype=float, ensure_all_finite=False, y_numeric=True)
        names = getattr(self, "feature_names_in_", labels or [f"x{j}" for j in range(X.shape[1])])
        has_labels = bool(labels) or hasattr(self, "feature_names_in_")
        _refuse_gaps(X, names)
        try:
            regression = regress(
                X,
                check_array(y, dtype=float, ensure_2d=False, input_name="y"),
                _weights(sample_weight, len(X)),
                names,
                max_time=self.max_time,
                max_evals=self.max_evals,
                functions=self.functions,
                initial=self.initial,
                max_size=self.max_size,
                loss=self.loss,
                threads=None if self.n_jobs is None else effective_n_jobs(self.n_jobs),
                seed=int(check_random_state(self.random_state).randint(2**31 - 1)),
            )
        except Interrupted as stop:
            self._keep(stop.result, has_labels)
            raise
        return self._keep(regression, has_labels)

    def _keep(self, regression: Regression, has_labels: bool) -> Self:
        self.front_ = Formulas(replace(one, has_labels=has_labels) for one in regression.front)
        self.formula_ = self.front_[regression.front.index(regression.chosen)]
        self.noise_ = regression.noise
        self.n_evals_ = regression.nfev
        return self

    def predict(self, X: Any) -> Floats:
        """Computes `formula_` as it is printed, so it is NaN where that has no value."""
        check_is_fitted(self, "formula_")
        _refuse_text(X)
        rows = validate_data(self, X, dtype=float, ensure_all_finite=False, reset=False)
        _refuse_gaps(rows, _labels(X) or self.formula_.names)
        # scikit-learn checks the order of the columns only if their labels are strings.
        return self.formula_(X if _is_frame(X) else rows)

    def to_sympy(self) -> Any:
        """`formula_` as a SymPy expression. This needs the `sympy` extra."""
        check_is_fitted(self, "formula_")
        return self.formula_.to_sympy()


def _is_frame(X: Any) -> bool:
    return hasattr(X, "columns") and hasattr(X, "items")


def _labels(X: Any) -> list[str]:
    """A DataFrame's labels as text, unless they repeat or are only the columns' positions."""
    labels = list(X.columns) if _is_frame(X) else []
    texts = [str(label) for label in labels]
    return texts if len(set(texts)) == len(texts) and labels != list(range(len(texts))) else []


def _refuse_text(X: Any) -> None:
    """scikit-learn would name no column, and would take dates for counts of nanoseconds."""
    if _is_frame(X):
        columns = [(name, values.dropna().to_numpy()) for name, values in X.items()]
    elif hasattr(X, "get_columns"):  # polars
        columns = [(values.name, values.drop_nulls().to_numpy()) for values in X.get_columns()]
    else:
        table = np.asarray(X, object) if isinstance(X, list | tuple) else X
        is_table = isinstance(table, np.ndarray) and table.ndim == 2
        columns = [(f"x{j}", values) for j, values in enumerate(table.T if is_table else [])]
    for name, values in columns:
        cells = values if values.dtype.kind in "OUSMm" else []
        odd = (c for c in cells if isinstance(c, _NO_NUMBERS))
        if (cell := next(odd, None)) is not None:
            raise ValueError(
                f"column {name!r} holds {str(cell)[:40]!r}, which is not a number: "
                "drop the column, or encode it as numbers"
            )


def _refuse_gaps(X: Any, names: Any) -> None:
    for name, values in zip(names, X.T, strict=True):
        if (rows := np.flatnonzero(~np.isfinite(values))).size:
            raise ValueError(
                f"column {name!r} is missing (NaN) or infinite in {rows.size:,} of the rows, first "
                f"at position {rows[0]}: drop those rows, or fill them in"
            )


def _weights(given: Any, rows: int) -> Floats:
    if given is None or np.isscalar(given):
        given = np.full(rows, 1 if given is None else given)
    weights = check_array(given, dtype=float, ensure_2d=False, input_name="sample_weight")
    if weights.shape != (rows,):
        raise ValueError(f"sample_weight must have shape ({rows},), not {weights.shape}")
    if weights.min() < 0 or not weights.any():
        raise ValueError("no sample_weight may be negative, and they may not all be zero")
    return weights
