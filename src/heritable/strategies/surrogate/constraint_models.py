"""A Gaussian process for each constraint, and what they say together of a candidate."""

from typing import NamedTuple

import numpy as np

from heritable.native import FloatRows, Floats
from heritable.strategies.surrogate.gaussian_process import Posterior
from heritable.strategies.surrogate.normal import log_cdf

_MISS_WEIGHT = 3.0  # on the deviations by which an equality is predicted to be missed
_SURE = np.log(0.99)


class ConstraintModel(NamedTuple):
    """The limits are warped as the posterior's values are."""

    posterior: Posterior
    low: float = -np.inf
    high: float = 0.0
    is_equality: bool = False


class ConstraintModels:
    """Only a tiny step is likely to stay within an equality's tolerance. So a candidate need only
    be aimed at it, and the next one corrects the miss, unless the models are `strict`."""

    def __init__(self, models: list[ConstraintModel], strict: bool) -> None:
        self.posteriors = [model.posterior for model in models]
        self.low = np.array([model.low for model in models])
        self.high = np.array([model.high for model in models])
        self.is_equality = np.array([model.is_equality for model in models], bool)
        self.strict = strict

    def predict(self, features: FloatRows) -> tuple[FloatRows, FloatRows]:
        """The means and the standard deviations, with a column for each constraint."""
        means, deviations = zip(*(one.predict(features) for one in self.posteriors), strict=True)
        return np.column_stack(means), np.column_stack(deviations)

    def aims(self, margins: FloatRows | float) -> tuple[FloatRows, FloatRows]:
        """The limits, drawn in by the margins, but not beyond their middle."""
        room = (self.high - self.low) / 2
        margins = np.clip(margins, np.where(self.is_equality, room / 4, 0), room)
        return self.low + margins, self.high - margins

    def are_inactive(self, features: FloatRows) -> bool:
        """Whether these points are all but sure to lie strictly inside every constraint."""
        return not self.is_equality.any() and bool((self.log_chance(features) > _SURE).all())

    def log_chance(self, features: FloatRows) -> Floats:
        """Of meeting them all."""
        means, deviations = self.predict(features)
        inside = (np.minimum(means - self.low, self.high - means) / deviations).clip(-1e9, 1e9)
        logs = log_cdf(inside.ravel()).reshape(inside.shape)
        equal = self.is_equality
        logs[:, equal] = -((_MISS_WEIGHT * inside[:, equal].clip(None, 0)) ** 2) / 2
        if self.strict:
            shares = (self.high - self.low)[equal] / (4 * deviations[:, equal])
            logs[:, equal] += np.log(shares.clip(1e-12, 1))
        return logs.sum(axis=1)
