"""Convex quadratic programs, as least-distance problems (Lawson and Hanson, 1974, chapter 23)."""

from dataclasses import dataclass

import numpy as np

from heritable.native import FloatRows, Floats

_TOLERANCE = 1e-10  # by which a solution may miss a constraint, as a share of the box
_SLACK_PRICE = 1e4  # of missing a constraint by some distance, against moving by as much
_INNER_BOX = 0.8  # of the box, which leaves the cost some room once the violation is least


@dataclass(frozen=True)
class Solution:
    step: Floats
    multipliers: Floats
    is_relaxed: bool = False  # no step within the box meets the constraints


@dataclass(frozen=True)
class QuadraticProgram:
    """The least of `gradient @ p + p @ hessian @ p / 2`, where `normals @ p <= room`, in a box.

    The normals have length 1, and the box holds 0.
    """

    gradient: Floats
    hessian: FloatRows
    normals: FloatRows
    low: Floats
    high: Floats

    def solve(self, room: Floats) -> Solution:
        """If there is no solution, the constraints give way as little as they can.

        That is the method of Byrd and Omojokun (1989).
        """
        if solution := self._solve_exactly(room):
            return solution
        nearest = self._least_violation(room)
        slack = _TOLERANCE * (self.high - self.low).max()
        relaxed = self._solve_exactly(np.maximum(room, self.normals @ nearest + slack))
        if relaxed is None:
            return Solution(nearest, np.zeros(len(room)), is_relaxed=True)
        return Solution(relaxed.step, relaxed.multipliers, is_relaxed=True)

    def _solve_exactly(self, room: Floats) -> Solution | None:
        from scipy.linalg import lapack  # which takes long to import

        factor, is_singular = lapack.dpotrf(self.hessian)
        if is_singular:
            return None
        # With p = inverse @ z + newton, the cost is the squared length of z.
        inverse, _ = lapack.dtrtri(factor)
        newton = -inverse @ (self.gradient @ inverse)
        rows = np.vstack([self.normals @ inverse, inverse, -inverse])
        limits = np.concatenate(
            [room - self.normals @ newton, self.high - newton, newton - self.low]
        )
        found = _least_distance(rows, limits, _TOLERANCE * (self.high - self.low).max())
        if found is None:
            return None
        z, multipliers = found
        return Solution((inverse @ z + newton).clip(self.low, self.high), multipliers[: len(room)])

    def _least_violation(self, room: Floats) -> Floats:
        """The step with the least sum of squared misses. Constraints that hold go on holding."""
        size = len(self.gradient)
        broken = np.flatnonzero(room < 0)
        broken = broken[np.argsort(room[broken])[: 4 * size]]
        chosen = np.concatenate([broken, np.flatnonzero(room >= 0)])
        rows = np.vstack([self.normals[chosen], np.eye(size), -np.eye(size)])
        slacks = -np.eye(len(rows), len(broken)) / _SLACK_PRICE
        limits = np.concatenate([room[chosen], _INNER_BOX * self.high, -_INNER_BOX * self.low])
        found = _least_distance(np.hstack([rows, slacks]), limits, 0.0)
        return np.zeros(size) if found is None else found[0][:size].clip(self.low, self.high)


def _least_distance(
    rows: FloatRows, limits: Floats, tolerance: float
) -> tuple[Floats, Floats] | None:
    """The shortest z with `rows @ z <= limits`, and the multipliers; None if there is none.

    Rows join the problem only once they are broken, as most of many never are.
    """
    from scipy.optimize import nnls

    size = rows.shape[1]
    lengths = np.sqrt(np.einsum("ij,ij->i", rows, rows))
    z = np.zeros(size)
    multipliers = np.zeros(len(rows))
    is_included = np.zeros(len(rows), bool)
    target = np.append(np.zeros(size), 1.0)
    while True:
        misses = rows @ z - limits
        broken = np.flatnonzero((misses > tolerance) & ~is_included)
        if not len(broken):
            return z, multipliers
        if len(rows) <= 8 * size <= 400:  # so few that one solution is quicker than several
            is_included[:] = True
        is_included[broken[np.argsort(-misses[broken] / lengths[broken])[: 2 * size]]] = True
        distances = -limits[is_included] / lengths[is_included]
        unit = max(distances.max(), float(np.linalg.norm(z)))
        matrix = np.vstack([-(rows[is_included].T / lengths[is_included]), distances / unit])
        if not np.isfinite(matrix).all():
            return None
        try:
            weights, _ = nnls(matrix, target, maxiter=10 * len(distances) + 100)
        except RuntimeError:  # it went round in circles
            return None
        residual = matrix @ weights - target
        if not -residual[-1] > 1e-13:
            return None
        z = -unit * residual[:-1] / residual[-1]
        multipliers[is_included] = -unit * weights / residual[-1] / lengths[is_included]
