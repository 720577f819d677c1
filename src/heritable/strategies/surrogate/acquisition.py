"""What a candidate promises, by the models. Every `worth` is a logarithm, so they add up."""

from typing import Protocol

import numpy as np

from heritable.native import FloatRows, Floats
from heritable.strategies.surrogate.constraint_models import ConstraintModel
from heritable.strategies.surrogate.gaussian_process import Posterior
from heritable.strategies.surrogate.normal import log_expected_excess

_DIRECTIONS = 100
SHUNNED = -1e100  # a worth below that of any candidate that is likely to get a score


class Goal(Protocol):
    # The weighted sum of their means is worth minimising.
    posteriors: list[Posterior]
    weights: Floats

    def worth(self, features: FloatRows) -> Floats: ...

    def believe(self, features: Floats) -> None:
        """Take a pending point to score as predicted, so that the next goes elsewhere."""

    def derivatives(self, features: Floats) -> tuple[Floats, FloatRows]:
        """The gradient and the Hessian of that sum."""


class Improvement:
    """Expected improvement on `best`, with the deviations multiplied by `optimism`."""

    def __init__(self, posterior: Posterior, best: float, optimism: float) -> None:
        self.posterior = posterior
        self.posteriors = [posterior]
        self.weights = np.ones(1)
        self.best = best
        self.optimism = optimism

    def worth(self, features: FloatRows) -> Floats:
        mean, deviation = self.posterior.predict(features)
        z = (self.best - mean) / (self.optimism * deviation)
        return np.log(deviation) + log_expected_excess(z)

    def believe(self, features: Floats) -> None:
        self.best = min(self.best, self.posterior.observe(features))

    def derivatives(self, features: Floats) -> tuple[Floats, FloatRows]:
        return self.posterior.derivatives(features)


class HypervolumeGain:
    """The volume that a candidate would add to the front, were it `optimism` deviations better
    than predicted. Volumes are integrals along random rays from a reference point, which
    serves any number of objectives."""

    def __init__(
        self,
        posteriors: list[Posterior],
        front: FloatRows,
        scales: Floats,
        optimism: float,
        rng: np.random.Generator,
    ) -> None:
        self.posteriors = posteriors
        self.scales = scales
        self.optimism = optimism
        # A far reference point rewards new ends of the front, and a near one the gaps within it.
        self.reference = front.max(axis=0) + 0.1 ** rng.random() * scales
        rays = np.abs(rng.normal(size=(len(scales), _DIRECTIONS))) + 1e-9
        self.rays = rays / np.linalg.norm(rays, axis=0)
        self.reached = self._reach(front).max(axis=0)
        self.weights = rng.dirichlet(np.ones(len(scales)))

    def _reach(self, costs: FloatRows) -> FloatRows:
        """How far along each ray each point dominates."""
        margins = ((self.reference - costs) / self.scales).T
        return np.minimum.reduce(margins[:, :, None] / self.rays[:, None])

    def worth(self, features: FloatRows) -> Floats:
        hopes = []
        for posterior in self.posteriors:
            mean, deviation = posterior.predict(features)
            hopes.append(posterior.unwarp(mean - self.optimism * deviation))
        reach = self._reach(np.column_stack(hopes))
        power = len(hopes)
        gain = (np.maximum(reach, self.reached) ** power - self.reached**power).mean(axis=1)
        # Of candidates that add nothing, the nearest to the front is best.
        return np.log(gain + 1e-12) + (reach - self.reached).max(axis=1).clip(None, 0)

    def believe(self, features: Floats) -> None:
        costs = [model.unwarp(np.array([model.observe(features)])) for model in self.posteriors]
        self.reached = np.maximum(self.reached, self._reach(np.column_stack(costs))[0])

    def derivatives(self, features: Floats) -> tuple[Floats, FloatRows]:
        gradients, hessians = zip(*(p.derivatives(features) for p in self.posteriors), strict=True)
        return self.weights @ gradients, np.tensordot(self.weights, hessians, 1)


def shunning(failure: ConstraintModel, features: FloatRows, worths: Floats) -> Floats:
    """The worths, with the candidates that are predicted to fail put last, in order of risk.

    A chance would not do. Nothing is known of the cost where calls fail, so once a search has
    converged, the hope of a gain there outweighs any chance.
    """
    risks = failure.posterior.predict(features)[0] - failure.high
    return np.where(risks > 0, SHUNNED * (1 + risks), worths)
