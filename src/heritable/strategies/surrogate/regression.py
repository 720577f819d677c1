"""A Gaussian process over the whole space, which averages out noise and says how sure it is.

The models of a trust region warp the scores, which would make noise uneven. Here a cost is a
*link* of the process plus even noise, and Gauss-Newton steps find the most probable process
(Steinberg and Bonilla, 2014). The link lets costs level off far from a peak, or soar in a bowl.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg.lapack import dpotrf, dpotri
from scipy.optimize import minimize

from heritable.native import FloatRows, Floats
from heritable.strategies.surrogate.coordinates import Coordinates

_BENDS = (0.0, 0.85, -4.0)  # of the link: none, a peak on a plain, a bowl
_LINEARISATIONS, _CALLS = 3, 6  # the calls of the likelihood are for each linearisation
# The normal priors of the logarithms
_RELEVANCE, _LABEL_RELEVANCE, _RELEVANCE_DEVIATION = 1.9, -1.5, 0.8  # numbers share theirs
_SIGNAL, _SIGNAL_DEVIATION = 0.0, 1.5
_NOISE, _NOISE_DEVIATION = -5.0, 3.0
_LOG_BOUNDS = (-14, 8)
_HIGHEST_LATENT = 4
_JITTER = 1e-8
_ORDINARY, _MISHAP_CHANCE = 0.85, 0.02  # the first is a quantile of the costs


@dataclass
class Tuning:
    """The hyperparameters, which may serve for a few more scores than they were fitted to."""

    bend: float
    logs: Floats  # of each variable's inverse squared length, the signal's and the noise's variance
    ceiling: float = np.inf  # higher costs are taken for mishaps, and left out


class Regression:
    """Latent values are standardised, and lower is better. `cost_of` turns them into costs."""

    def __init__(
        self, coordinates: Coordinates, points: FloatRows, costs: Floats, tuning: Tuning, calls: int
    ) -> None:
        """So many `calls` of the likelihood improve on the tuning at each linearisation."""
        self.coordinates = coordinates
        self.tuning = replace(tuning)
        self.points = points[costs <= tuning.ceiling]
        costs = costs[costs <= tuning.ceiling]
        self._features = coordinates.features(self.points, coordinates.middle)
        self._least = costs.min()
        self._span = np.ptp(costs) or abs(self._least) or 1.0
        shares = (costs - self._least) / self._span
        bend = tuning.bend
        latent = -np.log1p(-bend * shares) / bend if bend else shares
        self._unit = latent.std() or 1.0
        self._spread = shares.std() or 1.0
        for _ in range(_LINEARISATIONS if bend else 1):
            latent = self._linearise(shares, latent, calls if bend else 2 * calls)
        self.evidence -= len(costs) * np.log(self._span)

    @classmethod
    def fit(cls, coordinates: Coordinates, points: FloatRows, costs: Floats) -> "Regression":
        """With the most probable link and hyperparameters."""
        logs, _ = _prior(coordinates)
        span = np.ptp(costs) or 1.0
        tunings = [Tuning(bend, logs) for bend in _BENDS]
        ceiling = 2 * np.quantile(costs, _ORDINARY) - costs.min()
        if costs.min() < ceiling < costs.max():
            tunings += [Tuning(bend, logs, ceiling=ceiling) for bend in _BENDS[:2]]

        def evidence(fit: Regression) -> float:
            mishaps = len(points) - len(fit.points)
            return fit.evidence + mishaps * np.log(_MISHAP_CHANCE / span)

        return max((cls(coordinates, points, costs, one, _CALLS) for one in tunings), key=evidence)

    def _link(self, latent: Floats) -> tuple[Floats, Floats]:
        """Costs as shares of their span, and the slopes of those."""
        bend = self.tuning.bend
        if not bend:
            return latent, np.ones_like(latent)
        return -np.expm1(-bend * latent) / bend, np.exp(-bend * latent)

    def _linearise(self, shares: Floats, latent: Floats, calls: int) -> Floats:
        """Fit the process with the link taken as straight about `latent`, and give the next."""
        tuning = self.tuning
        linked, slopes = self._link(latent)
        targets = latent + (shares - linked) / slopes
        self._shift = targets.mean()
        self._targets = (targets - self._shift) / self._unit
        self._noise_weights = (self._spread / (slopes * self._unit)) ** 2
        if calls:
            bounds = [_LOG_BOUNDS] * len(tuning.logs)
            options = {"maxfun": calls, "ftol": 1e-4}
            tuning.logs = minimize(
                self._loss, tuning.logs, jac=True, method="L-BFGS-B", bounds=bounds, options=options
            ).x
        self.evidence = -self._loss(tuning.logs)[0] - np.log(slopes * self._unit).sum()
        self.noises = np.exp(tuning.logs[-1]) * self._noise_weights  # each score's latent variance
        self.smoothed = self._targets - self.noises * self._alpha
        lowest = -0.5 / max(-tuning.bend, 1)  # beyond these the link is too flat or too steep
        return np.clip(self._shift + self._unit * self.smoothed, lowest, _HIGHEST_LATENT)

    def _matern(
        self, one: FloatRows, other: FloatRows, logs: Floats
    ) -> tuple[FloatRows, FloatRows]:
        """The Matérn 5/2 kernel of features, and its slopes by the squared distance."""
        scales = np.exp(logs[self.coordinates.groups] / 2)
        u, v = one * scales, other * scales
        squared = (u * u).sum(axis=1)[:, None] + (v * v).sum(axis=1) - 2 * u @ v.T
        r = np.sqrt(5 * np.maximum(squared, 0))
        decay = np.exp(logs[-2] - r)
        return (1 + r * (1 + r / 3)) * decay, -5 / 6 * (1 + r) * decay

    def _loss(self, logs: Floats) -> tuple[float, Floats]:
        """Minus the log posterior, with its gradient (Rasmussen and Williams, 2006, eq. 5.9)."""
        features, groups = self._features, self.coordinates.groups
        kernel, slopes = self._matern(features, features, logs)
        noises = np.exp(logs[-1]) * self._noise_weights
        # The 1 is the variance of the unknown mean.
        factor, _ = dpotrf(kernel + 1 + np.diag(noises + _JITTER), lower=True)
        triangle, _ = dpotri(factor, lower=True)
        self._inverse = triangle + np.tril(triangle, -1).T
        self._alpha = self._inverse @ self._targets
        residual = np.outer(self._alpha, self._alpha) - self._inverse
        pulls = residual * slopes
        by_feature = pulls.sum(axis=1) @ features**2 - (pulls @ features * features).sum(axis=0)
        by_relevance = 2 * np.exp(logs[:-2]) * np.bincount(groups, by_feature)
        gradient = np.append(
            by_relevance, [np.vdot(residual, kernel), residual.diagonal() @ noises]
        )
        means, deviations = _prior(self.coordinates)
        z = (logs - means) / deviations
        loss = (self._targets @ self._alpha + z @ z) / 2 + np.log(factor.diagonal()).sum()
        return loss, z / deviations - gradient / 2

    def _with_known(self, points: FloatRows) -> tuple[FloatRows, FloatRows]:
        """The points' features, and their prior covariances with the scored ones."""
        features = self.coordinates.features(points, self.coordinates.middle)
        return features, self._matern(features, self._features, self.tuning.logs)[0] + 1

    def latent(self, points: FloatRows) -> tuple[Floats, Floats]:
        """The means and the standard deviations."""
        _, shared = self._with_known(points)
        variances = np.exp(self.tuning.logs[-2]) + 1 - (shared @ self._inverse * shared).sum(axis=1)
        return shared @ self._alpha, np.sqrt(np.maximum(variances, _JITTER))

    def jointly(self, points: FloatRows) -> tuple[Floats, FloatRows]:
        """The latent means and their covariance."""
        features, shared = self._with_known(points)
        prior = self._matern(features, features, self.tuning.logs)[0] + 1
        return shared @ self._alpha, prior - shared @ self._inverse @ shared.T

    def cost_of(self, latent: Floats) -> Floats:
        return self._least + self._span * self._link(self._shift + self._unit * latent)[0]

    @property
    def noise(self) -> float:
        """The standard deviation of a score."""
        return float(np.exp(self.tuning.logs[-1] / 2) * self._spread * self._span)

    def predict(self, points: FloatRows) -> tuple[Floats, Floats]:
        """Costs without noise, and errors of which two reach the far end of a 95% interval."""
        means, deviations = self.latent(points)
        # The hyperparameters are estimates too, and the scores left out in turn may show overtrust.
        freedom = len(self.tuning.logs) / len(self._targets)
        surprise = np.mean(self._alpha**2 / self._inverse.diagonal())
        reach = 2 * deviations * np.sqrt((1 + 2 * freedom) * max(surprise, 1))
        costs = self.cost_of(means)
        sides = self.cost_of(means + reach) - costs, costs - self.cost_of(means - reach)
        return costs, np.maximum(*sides) / 2


def _prior(coordinates: Coordinates) -> tuple[Floats, Floats]:
    """The means and the deviations of a tuning's logarithms."""
    size = coordinates.size
    is_number = np.arange(size) < len(coordinates.numbers)
    relevances = np.where(is_number, _RELEVANCE - np.log(size), _LABEL_RELEVANCE)
    deviations = [_RELEVANCE_DEVIATION] * size + [_SIGNAL_DEVIATION, _NOISE_DEVIATION]
    return np.append(relevances, [_SIGNAL, _NOISE]), np.array(deviations)
