"""The Hessian of the Lagrangian, by BFGS updates from the Jacobians along the way."""

from dataclasses import dataclass, field

import numpy as np

from heritable.native import FloatRows, Floats

_MOST_JACOBIANS, _MOST_STORED = 40, 2**20  # the second is a count of numbers
_DAMPING = 0.2  # Powell's (1978): an update lowers the curvature to this share at most
_LEAST_TYPICAL, _FLATTEST = 1e-2, 1e-6  # curvatures, as shares of the first guess


@dataclass
class Curvature:
    """It keeps Jacobians and not a Hessian, so that old steps count with the newest multipliers."""

    points: list[Floats] = field(default_factory=list)
    jacobians: list[FloatRows] = field(default_factory=list)

    def add(self, point: Floats, jacobian: FloatRows) -> None:
        most = min(max(_MOST_STORED // jacobian.size, 3), _MOST_JACOBIANS)
        self.points = [*self.points, point][-most:]
        self.jacobians = [*self.jacobians, jacobian][-most:]

    def hessian(self, weights: Floats, units: Floats, guess: float) -> FloatRows:
        """Of the outputs' sum with these weights, in these units. It is positive definite.

        `guess` is the curvature to assume before there is any evidence.
        """
        steps = np.diff(self.points, axis=0) / units
        turns = np.diff([weights @ jacobian for jacobian in self.jacobians], axis=0) * units
        hessian = np.eye(len(units)) * _typical(steps, turns, guess)
        for s, y in zip(steps, turns, strict=True):
            hs = hessian @ s
            expected = s @ hs
            seen = s @ y
            if seen < _DAMPING * expected:
                share = (1 - _DAMPING) * expected / (expected - seen)
                y = share * y + (1 - share) * hs
                seen = _DAMPING * expected
            if 0 < expected < np.inf and np.isfinite(y).all():
                hessian += np.outer(y, y / seen) - np.outer(hs, hs / expected)
        hessian[np.diag_indices(len(units))] += _FLATTEST * guess + 1e-12 * hessian.max()
        return hessian


def _typical(steps: FloatRows, turns: FloatRows, guess: float) -> float:
    """The curvature to assume in directions that no step has taken."""
    if not len(steps):
        return guess
    latest = np.linalg.norm(turns[-1]) / np.linalg.norm(steps[-1])
    return max(float(latest), _LEAST_TYPICAL * guess)
