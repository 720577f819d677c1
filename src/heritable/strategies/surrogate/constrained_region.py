"""Finding the most promising new point within an ellipsoid and the modelled constraints."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from heritable.native import FloatRows, Floats
from heritable.strategies.surrogate.acquisition import SHUNNED, Goal
from heritable.strategies.surrogate.constraint_models import ConstraintModels
from heritable.strategies.surrogate.coordinates import Coordinates
from heritable.strategies.surrogate.gaussian_process import Means
from heritable.strategies.surrogate.subproblem import StepLimits, Subproblem
from heritable.strategies.surrogate.trust_region import NARROWEST, WIDEST, TrustRegion

_SAMPLES = 20  # about the solution, and as many about the centre
_MARGINS = np.array([0.05, 0.5, 1, 2, 4])  # in standard deviations
_GROWTH = 3.0  # of a region in which the constraints cannot be met
_MOST_LEFT = 0.7  # of the violation, by a step that is worth taking for that gain alone
_ROUNDINGS = 5
_CORRECTIONS, _ACTIVE_SETS = 2, 4
_FARTHEST_HELD = 10  # radii


class ConstrainedRegion(TrustRegion):
    """Samples alone would hardly ever meet an equality or a corner. So the modelled problem is
    solved, and samples about its solution are projected onto the modelled constraints."""

    def __init__(
        self,
        coordinates: Coordinates,
        centre: Floats,
        factor: FloatRows,
        peers: FloatRows,
        rng: np.random.Generator,
        constraints: ConstraintModels,
    ) -> None:
        super().__init__(coordinates, centre, factor, peers, rng)
        self.constraints = constraints

    def best_point(
        self, goal: Goal, worth: Callable[[FloatRows], Floats], least_radius: float, switches: bool
    ) -> Floats | None:
        coordinates = self.coordinates
        start = self.centre.copy()
        if switches:
            self._relabel(start[None], np.arange(1))
        every_number = np.ones(self.count, bool)
        self._set_size(least_radius)
        solution, left = self._solve(goal, start, every_number)
        if left:
            self._set_size(_GROWTH * max(self.radius, least_radius))
            solution, left = self._solve(goal, start, every_number)
        solutions = coordinates.settle(solution[None])
        if 0 < left < _MOST_LEFT and worth(solutions)[0] > SHUNNED:
            return solutions[0]
        if self.constraints.are_inactive(coordinates.features(solution[None], self.centre)):
            # Rounds of samples recover from a poor model of the cost, where its minimum creeps.
            return super().best_point(goal, worth, least_radius, switches)

        is_real = ~np.isin(coordinates.numbers, coordinates.integers)
        if not is_real.all():
            solved = [self._solve(goal, one, is_real) for one in self._roundings(solution)]
            feasible = [one for one, left in solved if not left]
            solutions = coordinates.settle(np.array(feasible or [solution]))
        bases = np.repeat([solutions[0], start], _SAMPLES, axis=0)
        samples = coordinates.settle(self._samples(bases, NARROWEST, WIDEST))
        candidates = np.concatenate([solutions.repeat(len(_MARGINS), axis=0), samples])
        margins = np.append(
            np.tile(_MARGINS, len(solutions)), self.rng.choice(_MARGINS, len(bases))
        )
        if is_real.any():
            candidates = self._projected(candidates, margins, is_real)
        best, most = self._best_of(candidates, worth, switches)
        return best if most > -np.inf else None

    def _roundings(self, point: Floats) -> FloatRows:
        """With the nearest integers, and then with other near ones."""
        integers = self.coordinates.integers
        points = np.tile(point, (3 * _ROUNDINGS, 1))
        widths = np.linspace(0, 0.5 + 1 / len(integers), len(points))[:, None]
        points[:, integers] += widths * self.rng.uniform(-1, 1, (len(points), len(integers)))
        points = self.coordinates.settle(points)
        firsts = np.unique(points, axis=0, return_index=True)[1]
        return points[np.sort(firsts)[:_ROUNDINGS]]

    def _padded_axes(self, is_free: NDArray[np.bool_]) -> FloatRows:
        """The free axes, with zeros for the other numbers."""
        axes = np.zeros((np.count_nonzero(is_free), self.count))
        axes[:, is_free] = self._free_axes(is_free)
        return axes

    def _room(self, points: FloatRows) -> tuple[FloatRows, FloatRows]:
        """The least and the greatest step in each number that its bounds allow."""
        coordinates, numbers = self.coordinates, self.coordinates.numbers
        down = (coordinates.low - points)[..., numbers] / coordinates.widths
        up = (coordinates.high - points)[..., numbers] / coordinates.widths
        return down, up

    def _solve(self, goal: Goal, start: Floats, is_free: NDArray[np.bool_]) -> tuple[Floats, float]:
        """The best point by the models, unrounded, and the share of the violation that is left."""
        coordinates = self.coordinates
        if coordinates.is_gated:
            is_free = is_free & coordinates.active(start[None])[0, coordinates.numbers]
        if not is_free.any():
            return start, 0.0
        axes = self._padded_axes(is_free)
        offset = self._in_ball(start)
        reach = max(2 * float(offset @ offset), 1.0)  # as rounding may have left the ball
        limits = StepLimits(axes, *self._room(start), offset, axes @ self.to_ball, reach)
        origin = coordinates.features(start[None], self.centre)[0]
        step, left = Subproblem(goal, self.constraints, origin, limits).solve()
        solution = start.copy()
        solution[coordinates.numbers] += step * coordinates.widths
        return solution.clip(coordinates.low, coordinates.high), left

    def _projected(
        self, points: FloatRows, margins: Floats, is_free: NDArray[np.bool_]
    ) -> FloatRows:
        """Nearby points that are so many deviations inside each constraint.

        This is the chord method, with the gradients at the first point.
        """
        coordinates, constraints = self.coordinates, self.constraints
        axes = self._padded_axes(is_free)
        first = coordinates.features(points[:1], self.centre)[0]
        _, gradients = Means(constraints.posteriors).at(first)
        normals = np.concatenate([gradients @ axes.T, axes.T])
        lengths = np.linalg.norm(normals, axis=1) + 1e-12
        normals /= lengths[:, None]
        for _ in range(_CORRECTIONS):
            means, deviations = constraints.predict(coordinates.features(points, self.centre))
            low, high = constraints.aims(margins[:, None] * deviations)
            down, up = self._room(points)
            least = np.hstack([low - means, down]) / lengths
            most = np.hstack([high - means, up]) / lengths
            steps = _short_steps(normals, least, most)
            steps /= np.maximum(np.linalg.norm(steps, axis=1, keepdims=True), 1)
            points[:, coordinates.numbers] += steps @ axes * coordinates.widths
            points = coordinates.settle(points)
        return points


def _short_steps(normals: FloatRows, least: FloatRows, most: FloatRows) -> FloatRows:
    """For each row of limits, a short step s with least <= normals @ s <= most, or nearly so.

    A limit that a step has broken is held from then on.
    """
    steps = np.zeros((len(least), normals.shape[1]))
    targets = np.zeros(least.shape)
    is_held = np.zeros(least.shape, bool)
    for _ in range(_ACTIVE_SETS):
        reached = steps @ normals.T
        allowed = reached.clip(least, most)
        is_broken = (allowed != reached) & ~is_held & (np.abs(allowed) < _FARTHEST_HELD)
        if not is_broken.any():
            break
        targets[is_broken] = allowed[is_broken]
        is_held |= is_broken
        matrices = (normals.T * is_held[:, None]) @ normals + 1e-9 * np.eye(normals.shape[1])
        steps[:] = np.linalg.solve(matrices, (targets @ normals)[..., None])[..., 0]
    return steps
