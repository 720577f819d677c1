"""A Gaussian process that learns its own metric, and so the shape of a narrow valley.

Features are measured from the point that the search works around. With u the features in the
learnt metric, the kernel is a weighted sum of a Matérn 5/2 term, a constant, the linear and
quadratic terms of u, the squares of single variables, a constant noise, and a noise that grows as
|u|^4, by which far points count for less. Values are warped by a logarithm whose offset is learnt
too. Each refit moves all of these a little way towards the most probable ones.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import NamedTuple

import numpy as np
from threadpoolctl import ThreadpoolController  # type: ignore[import-untyped]

from heritable.native import FloatRows, Floats, Ints
from heritable.strategies.surrogate.normal import mills_ratio

# The kernel's scalars, as logarithms: the Matérn term's inverse squared length, then the weights.
_PRIOR_MEAN = np.array([0.0, 0, 0, 0, 0, -8, -6])
_PRIOR_PRECISION = np.array([1.5, 6, 6, 6, 6, 6, 6]) ** -2.0
_SCALARS = len(_PRIOR_MEAN)
_RELEVANCE_PRECISION = 2.5**-2  # of the logarithms of the metric's diagonal
_LABEL_RELEVANCE = -2.5  # their prior mean for a choice, less that for a number
_INDEPENDENCE = 2.0  # the weight of the LKJ prior, which favours a diagonal metric
_SCALAR_DAMPING, _METRIC_DAMPING = 0.5, 2.0
_MOST_ROTATED = 20  # numbers; with more, the metric stays diagonal
_JITTER = 1e-12
_WARPS = 13
_MOST_CENSORED = 8

_blas_lock = threading.RLock()  # the number of threads is one setting for the whole process


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Matrices this small gain nothing from threads, whose number would change the rounding."""
    with _blas_lock, _thread_pools().limit(limits=1, user_api="blas"):
        yield


@cache
def _entries(features: int, numbers: int) -> tuple[Ints, Ints]:
    """The rows and columns of the metric that are learnt: the diagonal, then pairs of numbers."""
    rows, columns = np.triu_indices(numbers if numbers <= _MOST_ROTATED else 0, 1)
    return np.append(np.arange(features), rows), np.append(np.arange(features), columns)


class Hyperparameters:
    """Those of the kernel, which last from one fit to the next."""

    def __init__(self, groups: Ints, numbers: int) -> None:
        self.groups = groups
        self.numbers = numbers  # the labels of one choice share a relevance
        self.prior_relevance = np.where(np.arange(groups[-1] + 1) < numbers, 0, _LABEL_RELEVANCE)
        self.factor = np.diag(np.exp(self.prior_relevance[groups] / 2))  # u = features @ factor
        self.scalars = _PRIOR_MEAN.copy()

    @property
    def relevance(self) -> Floats:
        """The diagonal of the metric."""
        return (self.factor**2).sum(axis=1)

    def fit(self, features: FloatRows, warps: "Warps", steps: int) -> "Posterior":
        for _ in range(steps if len(features) > 2 else 0):
            self._improve(Posterior(self, features, warps))
        return Posterior(self, features, warps)

    def _improve(self, posterior: "Posterior") -> None:
        """One damped Newton step with the average information (Gilmour et al., 1995).

        The metric M = F F' moves to F exp(E) F', which keeps it positive and makes the step
        independent of how ill-conditioned it already is.
        """
        size = len(self.groups)
        numbers = self.numbers
        rows, columns = _entries(size, numbers)
        members = np.eye(self.groups[-1] + 1)[self.groups]
        directions = self.factor / np.sqrt(self.relevance)[:, None]
        jacobian = directions[:, rows] * directions[:, columns]  # of log(relevance) by E

        def tied(by_entry: FloatRows) -> FloatRows:
            return np.concatenate([by_entry[..., :size] @ members, 2 * by_entry[..., size:]], -1)

        by_scalar, by_entry = posterior.sensitivities(rows, columns, jacobian)
        both = np.hstack([by_scalar, tied(by_entry)])
        gradient = both[-1] / 2
        information = posterior.information(both[:-1])

        gradient[:_SCALARS] -= _PRIOR_PRECISION * (self.scalars - _PRIOR_MEAN)
        jacobian = tied(jacobian)
        averages = members / members.sum(axis=0)
        gradient[_SCALARS:] -= _INDEPENDENCE * jacobian[:numbers].sum(axis=0)
        gradient[_SCALARS : _SCALARS + numbers] += _INDEPENDENCE
        excess = np.log(self.relevance) @ averages - self.prior_relevance
        jacobian = averages.T @ jacobian
        jacobian -= jacobian.mean(axis=0)
        gradient[_SCALARS:] -= _RELEVANCE_PRECISION * excess @ jacobian
        information[_SCALARS:, _SCALARS:] += _RELEVANCE_PRECISION * jacobian.T @ jacobian

        first_pair = _SCALARS + len(excess)
        damping = np.full(len(gradient), _METRIC_DAMPING)
        damping[:_SCALARS] = _SCALAR_DAMPING + _PRIOR_PRECISION
        damping[first_pair:] = 2 * (_METRIC_DAMPING + _INDEPENDENCE)
        step = np.linalg.solve(information + np.diag(damping), gradient)

        self.scalars = np.clip(self.scalars + step[:_SCALARS].clip(-1.5, 1.5), -30, 25)
        change = np.zeros((size, size))
        entries = np.append(step[_SCALARS + self.groups], step[first_pair:])
        change[rows, columns] = change[columns, rows] = entries
        rates, axes = np.linalg.eigh(change)
        self.factor = self.factor @ (axes * np.exp(rates.clip(-1, 1) / 2)) @ axes.T


class Warps(NamedTuple):
    """Several transforms log(1 + (value - origin) / offset) of the values, each standardised."""

    origins: Floats
    offsets: Floats
    means: Floats
    deviations: Floats
    targets: FloatRows
    log_jacobians: Floats

    @classmethod
    def none(cls, values: Floats) -> "Warps":
        """The values only scaled, so that zero stays zero."""
        top = values.max(keepdims=True)
        zero = np.zeros(1)
        return cls(zero, 1e9 * top, zero, np.full(1, 1e-9), values[None] / top, zero)

    @classmethod
    def of(cls, values: Floats, least_offset: float = 1e-30, floor: float = np.inf) -> "Warps":
        """`least_offset` is a share of the values' range. `floor` can be warped too."""
        least = min(values.min(), floor)
        excess = values - least
        rising = np.sort(excess[excess > 0]) if excess.any() else np.ones(1)
        # An offset far below the gaps between the best values would win by its Jacobian alone.
        smallest = max(0.3 * rising[len(rising) // 2] / rising[-1], least_offset)
        shares = smallest * (10 / smallest) ** (np.arange(_WARPS) / (_WARPS - 2))
        shares[-1] = 1e9  # which is as good as no warp
        excess = excess / rising[-1]
        warped = np.log1p(excess / shares[:, None])
        means = warped.mean(axis=1)
        deviations = warped.std(axis=1) if np.ptp(excess) else means + (not excess.any())
        slopes = -np.log((excess + shares[:, None]) * deviations[:, None]).sum(axis=1)
        targets = (warped - means[:, None]) / deviations[:, None]
        return cls(np.full(_WARPS, least), shares * rising[-1], means, deviations, targets, slopes)

    @classmethod
    def either_way(cls, values: Floats, limits: Floats) -> "Warps":
        """For a constraint, whose long tail may lie on either side of its limits."""
        limits = limits[np.isfinite(limits)]
        rising = cls.of(values, floor=limits.min(initial=np.inf))
        falling = cls.of(-values, floor=(-limits).min(initial=np.inf))
        falling = falling._replace(origins=-falling.origins, offsets=-falling.offsets)
        # Each side's Jacobians are in units of its own range.
        units = len(values) * np.log(rising.offsets[-1] / -falling.offsets[-1])
        falling = falling._replace(log_jacobians=falling.log_jacobians + units)
        return cls(*map(np.concatenate, zip(rising, falling, strict=True)))


class Posterior:
    """Predictions are of warped values. The kernel's overall scale is profiled out."""

    def __init__(self, kernel: Hyperparameters, features: FloatRows, warps: Warps) -> None:
        count = len(features)
        self._numbers = kernel.numbers
        # The metric holds only a shape: its size is set so that the mean of |u|^2 is 1.
        kernel.factor = kernel.factor / (
            np.sqrt(((features @ kernel.factor) ** 2).sum() / count) or 1
        )
        self._factor = kernel.factor
        self._weights = np.exp(kernel.scalars)
        self._square_scales = kernel.relevance[: self._numbers] * np.sqrt(self._numbers)
        self._u, self._norms, self._squares = self._embed(features)
        covariance = self._covariance(self._u, self._norms, self._squares)
        self._jitter = _JITTER * covariance.trace() / count
        noise = self._weights[5] + self._weights[6] * self._norms**2
        covariance.flat[:: count + 1] += noise + self._jitter + _JITTER * covariance.diagonal() / 10
        while True:
            try:
                # Inverting the upper factor needs no pivots, so the result is exactly triangular.
                self._whitener = np.linalg.inv(np.linalg.cholesky(covariance).T).T
                break
            except np.linalg.LinAlgError:  # rounding has made it indefinite
                self._jitter *= 100
                covariance.flat[:: count + 1] += self._jitter

        whitened = warps.targets @ self._whitener.T
        misfits = (whitened**2).sum(axis=1)
        misfits[misfits == 0] = count  # all values are equal
        warp = np.argmax(warps.log_jacobians - count / 2 * np.log(misfits))
        self._warp = [part[warp] for part in warps[:4]]
        self._whitened = whitened[warp]
        self._variance = misfits[warp] / count
        self._alpha = self._whitened @ self._whitener
        self.smoothed = warps.targets[warp] - self._weights[5] * self._alpha  # without the noise

    def _embed(self, features: FloatRows) -> tuple[FloatRows, Floats, FloatRows]:
        u = features @ self._factor
        return u, (u * u).sum(axis=1), features[:, : self._numbers] ** 2 * self._square_scales

    def _matern(self, squared: FloatRows) -> tuple[FloatRows, FloatRows]:
        """Its scaled distance, and the exponential of minus that."""
        distance = np.sqrt(5 * self._weights[0] * np.maximum(squared, 0))
        return distance, np.exp(-distance)

    def _covariance(self, u: FloatRows, norms: Floats, squares: FloatRows) -> FloatRows:
        """Between some points and the known ones."""
        _, constant, linear, quadratic, separable = self._weights[:5]
        inner = u @ self._u.T
        r, decay = self._matern(norms[:, None] + self._norms - 2 * inner)
        trend = inner * (linear + quadratic * inner) + separable * squares @ self._squares.T
        return (1 + r * (1 + r / 3)) * decay + constant + trend

    def _explained(self, features: FloatRows) -> tuple[FloatRows, Floats]:
        """The whitened covariances with the known points, and the variance that they leave."""
        _, constant, linear, quadratic, separable = self._weights[:5]
        u, norms, squares = self._embed(features)
        whitened = self._covariance(u, norms, squares) @ self._whitener.T
        trend = norms * (linear + quadratic * norms) + separable * (squares**2).sum(axis=1)
        left = 1 + constant + trend - (whitened**2).sum(axis=1)
        return whitened, np.maximum(left, self._jitter / 100)

    def predict(self, features: FloatRows) -> tuple[Floats, Floats]:
        """The means and the standard deviations."""
        whitened, left = self._explained(features)
        return whitened @ self._whitened, np.sqrt(self._variance * left)

    def warp(self, values: Floats) -> Floats:
        origin, offset, mean, deviation = self._warp
        shares = (values - origin) / offset  # below zero only for an infinite limit
        return (np.where(shares < 0, shares, np.log1p(np.abs(shares))) - mean) / deviation

    def unwarp(self, warped: Floats) -> Floats:
        origin, offset, mean, deviation = self._warp
        return origin + offset * np.expm1(np.minimum(mean + deviation * warped, 100))

    def observe(self, features: Floats, target: float | None = None) -> float:
        """Add a point with its warped value, or else with the predicted one, which is returned."""
        (whitened,), (left,) = self._explained(features[None])
        mean = whitened @ self._whitened
        count = len(whitened)
        if left <= self._jitter / 100:  # rounding has used up its variance, and would be amplified
            return mean
        deviation = np.sqrt(left + self._jitter + self._weights[5])
        grown = np.zeros((count + 1, count + 1))
        grown[:-1, :-1] = self._whitener
        grown[-1] = np.append(-whitened @ self._whitener, 1) / deviation
        self._whitener = grown
        self._whitened = np.append(
            self._whitened, 0 if target is None else (target - mean) / deviation
        )
        self._alpha = self._whitened @ grown
        known = zip((self._u, self._norms, self._squares), self._embed(features[None]), strict=True)
        self._u, self._norms, self._squares = map(np.concatenate, known)
        return mean

    def observe_below_zero(self, features: FloatRows) -> None:
        """Add points that are known only to lie at zero or below, the most doubted first."""
        for _ in range(min(len(features), _MOST_CENSORED)):
            means, deviations = self.predict(features)
            worst = np.argmax(means / deviations)
            z = means[worst] / deviations[worst]
            if z < -1.5:
                break
            # A surprise counts towards the variance. Otherwise each point inside would be taken
            # to lie on the boundary, and the search would creep.
            count = len(self._whitened)
            growth = (count + max(z, 1) ** 2) / (count + 1)
            self._variance *= growth
            deviation = deviations[worst] * np.sqrt(growth)
            # The mean of a normal variable, given that it is below zero.
            expected = means[worst] - deviation / mills_ratio(means[worst] / deviation)
            self.observe(features[worst], expected)
            features = np.delete(features, worst, axis=0)

    def derivatives(self, features: Floats) -> tuple[Floats, FloatRows]:
        """The gradient and the Hessian of the mean, by the features of the numbers."""
        rate, _, linear, quadratic, separable = self._weights[:5]
        u = features @ self._factor
        known = self._u
        alpha = self._alpha
        apart = u - known
        r, decay = self._matern((apart**2).sum(axis=1))
        slopes = -5 / 3 * rate * (1 + r) * decay * alpha
        bends = 25 / 3 * rate**2 * decay * alpha
        gradient = slopes @ apart + (alpha * (linear + 2 * quadratic * known @ u)) @ known
        hessian = slopes.sum() * np.eye(len(u)) + (apart.T * bends) @ apart
        hessian += 2 * quadratic * (known.T * alpha) @ known
        factor = self._factor[: self._numbers]
        own = 2 * separable * (alpha @ self._squares) * self._square_scales
        return (
            factor @ gradient + own * features[: self._numbers],
            factor @ hessian @ factor.T + np.diag(own),
        )

    def sensitivities(
        self, rows: Ints, columns: Ints, jacobian: FloatRows
    ) -> tuple[FloatRows, FloatRows]:
        """A column for each scalar, and one for each entry of the metric's change E.

        With K' the kernel matrix's derivative and a = K^-1 y, a column holds K' a and then
        a' K' a - trace(K^-1 K'), which is twice the derivative of the log likelihood.
        """
        rate, constant, linear, quadratic, separable, noise, far_noise = self._weights
        u, norms, squares = self._u, self._norms, self._squares
        alpha = self._alpha / np.sqrt(self._variance)
        residual = np.outer(alpha, alpha) - self._whitener.T @ self._whitener
        inner = u @ u.T
        squared = norms[:, None] + norms - 2 * inner
        r, decay = self._matern(squared)
        slope = -5 / 6 * rate * (1 + r) * decay  # of the Matérn term by the squared distance

        def of_full(change: FloatRows) -> Floats:
            return np.append(change @ alpha, np.vdot(residual, change))

        def of_diagonals(changes: FloatRows) -> FloatRows:
            return np.vstack([changes * alpha[:, None], residual.diagonal() @ changes])

        def of_outer_products(vectors: FloatRows) -> FloatRows:
            return np.vstack([vectors * (alpha @ vectors), (residual @ vectors * vectors).sum(0)])

        by_square = separable * of_outer_products(squares)
        by_scalar = np.column_stack(
            [
                of_full(slope * squared),
                constant * of_outer_products(np.ones((len(u), 1))),
                linear * of_full(inner),
                quadratic * of_full(inner**2),
                by_square.sum(axis=1),
                of_diagonals(np.column_stack([np.full(len(u), noise), far_noise * norms**2])),
            ]
        )
        # E changes the inner product of two points by u' E v, and the norm of one by u' E u.
        by_inner = linear + 2 * quadratic * inner - 2 * slope
        products = u[:, rows] * u[:, columns]
        mixed = by_inner @ (alpha[:, None] * u)
        vectors = (u[:, rows] * mixed[:, columns] + u[:, columns] * mixed[:, rows]) / 2
        vectors += products * (slope @ alpha)[:, None] + slope @ (alpha[:, None] * products)
        traces = (u.T @ (residual * by_inner) @ u)[rows, columns]
        traces += 2 * (residual * slope).sum(axis=1) @ products
        by_entry = np.vstack([vectors, traces]) + 2 * by_square @ jacobian[: self._numbers]
        by_entry += of_diagonals(2 * far_noise * norms[:, None] * products)
        # Any change in the metric's size is undone.
        by_entry -= np.outer(by_entry[:, : u.shape[1]].sum(axis=1), products.mean(axis=0))
        return by_scalar, by_entry

    def information(self, vectors: FloatRows) -> FloatRows:
        """The average information of parameters whose K' a are these columns."""
        whitened = self._whitener @ vectors
        along = self._alpha @ vectors
        return (
            whitened.T @ whitened - np.outer(along, along) / (len(vectors) * self._variance)
        ) / 2


class Means:
    """The means of several posteriors, stacked so that a solver gets them all in one pass."""

    def __init__(self, posteriors: list[Posterior]) -> None:
        self._numbers = posteriors[0]._numbers
        self._factors = np.array([one._factor for one in posteriors])
        self._weights = np.array([one._weights for one in posteriors]).T[:, :, None]
        self._separable = self._weights[4] * [
            one._alpha @ one._squares * one._square_scales for one in posteriors
        ]
        most = max(len(one._u) for one in posteriors)
        self._u = np.zeros((len(posteriors), most, self._factors.shape[2]))
        self._alpha = np.zeros((len(posteriors), most))
        for u, alpha, one in zip(self._u, self._alpha, posteriors, strict=True):
            u[: len(one._u)] = one._u
            alpha[: len(one._u)] = one._alpha
        self._norms = (self._u**2).sum(axis=2)

    def at(self, features: Floats) -> tuple[Floats, FloatRows]:
        """The means, and their gradients by the features of the numbers."""
        rate, constant, linear, quadratic = self._weights[:4]
        numbers = features[: self._numbers]
        u = features @ self._factors
        inner = (self._u @ u[:, :, None])[:, :, 0]
        squared = self._norms + (u * u).sum(axis=1, keepdims=True) - 2 * inner
        r = np.sqrt(5 * rate * np.maximum(squared, 0))
        decay = np.exp(-r)
        covariances = (
            (1 + r * (1 + r / 3)) * decay + constant + inner * (linear + quadratic * inner)
        )
        means = (self._alpha * covariances).sum(axis=1) + self._separable @ numbers**2
        slopes = -5 / 3 * rate * (1 + r) * decay * self._alpha
        by_known = self._alpha * (linear + 2 * quadratic * inner) - slopes
        by_u = slopes.sum(axis=1, keepdims=True) * u + (by_known[:, None] @ self._u)[:, 0]
        gradients = (self._factors[:, : self._numbers] @ by_u[:, :, None])[:, :, 0]
        return means, gradients + 2 * self._separable * numbers
