"""Residuals, whose sum of squares is the score."""

from collections.abc import Callable
from typing import Any, get_args

import numpy as np
from numpy.typing import NDArray

from heritable.checks import number, one_of
from heritable.details import Detail, Loss, LossName
from heritable.errors import ScoreError
from heritable.evaluators.outcome import Outcome
from heritable.evaluators.scores import describe
from heritable.evaluators.tensors import on_host
from heritable.native import Floats


def read_loss(loss: Any, f_scale: Any) -> Loss:
    name = one_of("loss", loss, get_args(LossName))
    if not 0 < number("f_scale", f_scale, 0) < np.inf:
        raise ValueError(f"f_scale must be finite and above 0, not {f_scale!r}")
    if name == "linear" and f_scale != 1:
        raise ValueError('f_scale has no effect without a robust loss, such as loss="huber"')
    return Loss(name, float(f_scale))


class Residuals(Outcome):
    """An `Outcome` whose score is a sum of squares, for `Optimizer.tell`.

    residuals: the model minus the data, as an array of any shape.
    loss, f_scale: as for `least_squares`.
    """

    def __init__(
        self,
        residuals: Any,
        constraints: Any = None,
        *,
        equalities: Any = None,
        loss: LossName = "linear",
        f_scale: float = 1.0,
        **outputs: Any,
    ) -> None:
        super().__init__(None, constraints, equalities=equalities, **outputs)
        self.residuals = _as_residuals(residuals)
        self.mask = _mask_of(residuals)
        self.loss = read_loss(loss, f_scale)

    def __repr__(self) -> str:
        return super().__repr__().replace("Outcome(None", f"Residuals({self.residuals!r}", 1)

    def scored(self, count: int | None) -> tuple[Any, list[Detail | None] | None]:
        if count is None:
            detail = Detail(self.residuals, self.loss, mask=self.mask)
            return self.loss.total(self.residuals), [detail]
        if self.residuals.ndim < 2 or len(self.residuals) != count:
            raise ScoreError(
                f"the residuals have shape {self.residuals.shape}; expected a row for each of "
                f"{count} points"
            )
        rows = [row.copy() for row in self.residuals]  # a view would keep the whole batch alive
        masks = [None] * count if self.mask is None else [mask.copy() for mask in self.mask]
        pairs = zip(rows, masks, strict=True)
        return list(map(self.loss.total, rows)), [Detail(r, self.loss, mask=m) for r, m in pairs]


def _mask_of(returned: Any) -> NDArray[np.bool_] | None:
    if not np.ma.is_masked(returned):
        return None
    mask = np.array(returned.mask, ndmin=1)
    return np.stack([mask, mask], axis=-1) if returned.dtype.kind == "c" else mask


def _as_residuals(returned: Any) -> Floats:
    """A copy. A complex residual counts as two, and a masked one is missing data."""
    if isinstance(returned, np.ma.MaskedArray):
        returned = returned.filled(np.nan if returned.mask.all() else 0)
    try:
        values = np.asarray(on_host(returned))
    except ValueError:
        raise ScoreError(
            "the residuals are arrays of unequal length; join them with numpy.concatenate"
        ) from None
    if values.dtype.kind not in "iufc" or not values.size:
        raise ScoreError(f"the residuals are {describe(returned)}; expected an array of numbers")
    if values.dtype.kind == "c":
        values = np.stack([values.real, values.imag], axis=-1)
    return np.array(values, float, order="C", ndmin=1)


class SumOfSquares:
    """The fitness that `least_squares` makes of a function of residuals."""

    def __init__(self, function: Callable[[Any], Any], loss: Loss) -> None:
        self.function = function
        self.loss = loss

    @property
    def __code__(self) -> Any:
        """By which a checkpoint notices an edit."""
        return getattr(getattr(self.function, "py_func", self.function), "__code__", None)

    def __call__(self, x: Any) -> Residuals:
        returned = self.function(x)
        if isinstance(returned, Residuals):
            if returned.loss == Loss():
                returned.loss = self.loss
            return returned
        residuals = Residuals(returned.fun if isinstance(returned, Outcome) else returned)
        if isinstance(returned, Outcome):
            vars(residuals).update(vars(returned), fun=None)
        residuals.loss = self.loss
        return residuals
