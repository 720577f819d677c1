"""Finding the most promising new point within an ellipsoid."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from heritable.native import FloatRows, Floats
from heritable.strategies.surrogate.acquisition import Goal
from heritable.strategies.surrogate.coordinates import Coordinates

MOST_ROUNDS, _SAMPLES = 3, 30
NARROWEST, WIDEST = 0.03, 1.5  # of the first samples, in radii
_DAMPINGS = np.append(1e-9, np.geomspace(0.01, 30, 9))  # in units of the gradient's length
_REACH = 1.3  # of the radius, over the distance to the centre's peers
_RELABELLED, _NUDGED = 0.4, 0.4  # shares of the samples


class TrustRegion:
    """It has the shape of the model's metric, and reaches as far as the next best points.

    So it grows while the best points string out along a slope, and shrinks as they gather.
    """

    rounds = MOST_ROUNDS

    def __init__(
        self,
        coordinates: Coordinates,
        centre: Floats,
        factor: FloatRows,
        peers: FloatRows,
        rng: np.random.Generator,
    ) -> None:
        self.coordinates = coordinates
        self.centre = centre
        self.rng = rng
        self.count = count = len(coordinates.numbers)
        self.directions = np.eye(count)
        self.shape = np.ones(count)
        self.radius = 1.0
        if count and len(peers):
            self.directions, strengths, _ = np.linalg.svd(factor[:count, :count])
            logs = np.log(np.maximum(strengths, 1e-7 * strengths[0]))
            self.shape = np.exp(logs.mean() - logs)
            offsets = coordinates.features(peers, centre)[:, :count] @ self.directions / self.shape
            distances = np.sort(np.sqrt((offsets**2).sum(axis=1)))
            median = (distances[len(peers) // 2] + distances[(len(peers) - 1) // 2]) / 2
            self.radius = _REACH * median or 1.0

    def best_point(
        self, goal: Goal, worth: Callable[[FloatRows], Floats], least_radius: float, switches: bool
    ) -> Floats | None:
        """Newton steps on the model, and samples about them that narrow round by round.

        If it `switches`, the point differs from the centre in a choice. Gives None if no point
        has a finite worth.
        """
        coordinates, centre = self.coordinates, self.centre
        self._set_size(least_radius)
        point = centre
        most = -np.inf
        widest = WIDEST
        narrowest = NARROWEST
        for turn in range(self.rounds):
            steps = self._newton_steps(goal, point)
            bases = np.repeat([point if turn else steps[3], point], _SAMPLES, axis=0)
            candidates = np.concatenate([steps, self._samples(bases, narrowest, widest)])
            if switches and not turn:
                self._relabel(candidates, np.arange(len(candidates)))
            best, its_worth = self._best_of(coordinates.settle(candidates), worth, switches)
            if its_worth > most:
                point, most = best, its_worth
            widest = 0.7**turn * (float(np.linalg.norm(self._in_ball(point))) or 1.0)
            narrowest = widest / 5
        return point if most > -np.inf else None

    def _best_of(
        self, candidates: FloatRows, worth: Callable[[FloatRows], Floats], switches: bool
    ) -> tuple[Floats, float]:
        worths = worth(candidates)
        if switches:
            worths[(candidates == self.centre)[:, self.coordinates.choices].all(axis=1)] = -np.inf
        best = np.argmax(worths)
        return candidates[best], worths[best]

    def _set_size(self, least_radius: float) -> None:
        longest = np.inf if self.coordinates.is_open else 1
        least_radius *= self.coordinates.reach_at(self.centre)
        lengths = np.minimum(self.shape * max(self.radius, least_radius), longest)
        self.axes = (self.directions * lengths).T
        self.to_ball = self.directions / lengths

    def _free_axes(self, is_free: NDArray[np.bool_]) -> FloatRows:
        """Steps in the free numbers alone that are orthonormal in the ball."""
        return np.linalg.inv(np.linalg.qr(self.to_ball[is_free].T, mode="r")).T

    def _in_ball(self, points: FloatRows) -> FloatRows:
        coordinates = self.coordinates
        return (points - self.centre)[..., coordinates.numbers] / coordinates.widths @ self.to_ball

    def _moved(self, points: FloatRows, steps: FloatRows) -> FloatRows:
        """After steps in the numbers' features, and then drawn back into the region."""
        numbers = self.coordinates.numbers
        points[:, numbers] += steps * self.coordinates.widths
        excess = np.maximum(np.sqrt((self._in_ball(points) ** 2).sum(axis=1)), 1)[:, None]
        points[:, numbers] = self.centre[numbers] + (points - self.centre)[:, numbers] / excess
        return points

    def _newton_steps(self, goal: Goal, point: Floats) -> FloatRows:
        """Points along the Levenberg-Marquardt path, with the numbers at a bound held there."""
        coordinates, numbers = self.coordinates, self.coordinates.numbers
        gradient, hessian = goal.derivatives(coordinates.features(point[None], self.centre)[0])
        free = np.where(
            gradient > 0, (point > coordinates.low)[numbers], (point < coordinates.high)[numbers]
        )
        if coordinates.is_gated:
            free &= coordinates.active(point[None])[0, numbers]
        steps = np.zeros((len(_DAMPINGS), self.count))
        if gradient[free].any():
            axes = self.axes if free.all() else self._free_axes(free)
            curvatures, turned = np.linalg.eigh(axes @ hessian[free][:, free] @ axes.T)
            slopes = axes @ gradient[free] @ turned
            least = max(-curvatures[0], 0) + 1e-12 * np.abs(curvatures).max() + 1e-300
            dampings = least + np.abs(slopes).sum() / np.sqrt(len(slopes)) * _DAMPINGS[:, None]
            steps[:, free] = -slopes / (curvatures + dampings) @ turned.T @ axes
        moved = self._moved(np.tile(point, (len(steps), 1)), steps)
        return np.clip(moved, coordinates.low, coordinates.high)

    def _samples(self, bases: FloatRows, narrowest: float, widest: float) -> FloatRows:
        coordinates = self.coordinates
        rng = self.rng
        count = len(bases)
        sizes = narrowest * (widest / narrowest) ** rng.random((count, 1))
        steps = sizes * rng.normal(size=(count, self.count)) / np.sqrt(self.count or 1)
        samples = self._moved(bases, steps @ self.axes)
        if len(coordinates.integers):  # the region may be narrower than a step of one
            rows = np.flatnonzero(rng.random(count) < _NUDGED)
            genes = rng.choice(coordinates.integers, len(rows))
            samples[rows, genes] += rng.choice([-1, 1], len(rows))
        if len(coordinates.choices):
            self._relabel(samples, np.flatnonzero(rng.random(count) < _RELABELLED))
        return samples

    def _relabel(self, points: FloatRows, rows: np.ndarray) -> None:
        which = self.rng.integers(len(self.coordinates.choices), size=len(rows))
        genes, counts = self.coordinates.choices[which], self.coordinates.label_counts[which]
        points[rows, genes] = (points[rows, genes] + self.rng.integers(1, counts)) % counts
