"""What the sum of the violations, which is all that a search is told, shows of the constraints."""

import math

import numpy as np

from heritable.native import FloatRows, Floats, Struct, compiled

_PARALLEL = 0.9999  # the cosine at which a cut replaces an older one
_OPPOSED = -0.9  # the cosine below which two cuts are taken for the sides of an equality
_TOUCHING, _NEAR = 1e-7, 1e-3  # distances from a cut
_CLEARANCE = 3e-8  # by which every cut is moved in, so that differences taken on it stay inside
_CURVING = 0.2  # of its depth, that a new cut is moved in, since its constraint may curve
_OVERSHOOT = 1.01

SECANT_SIZE = 5  # the numbers in the state of a `secant` search


class Cuts(Struct):
    """Planes that have the feasible points on one side, if the constraints are convex.

    The slope of the violation at an infeasible point gives one (Kelley, 1960), which is the same
    whatever the scale of its constraint. A cut holds where `normal @ point <= limit`.
    """

    table: FloatRows  # oldest first: a unit normal, its limit, a margin and the violation's slope
    count: int
    has_equality: bool

    def __init__(self, size: int) -> None:
        self.table = np.zeros((2 * size + 2, size + 3))

    @property
    def normals(self) -> FloatRows:
        return self.table[: self.count, :-3]

    def gaps(self, point: Floats) -> Floats:
        """How far inside each cut a point is."""
        return self.table[: self.count, -3] - self.normals @ point

    def planes(self) -> FloatRows:
        """Each normal, and its limit less the margin."""
        rows = self.table[: self.count]
        return np.c_[self.normals, rows[:, -3] - rows[:, -2]]

    def keep(self, kept: np.ndarray | slice) -> None:
        rows = self.table[: self.count][kept]
        self.table[: len(rows)] = rows
        self.count = len(rows)

    def add(
        self, point: Floats, violation: float, slope: Floats, base: Floats | None, is_close: bool
    ) -> bool:
        """Cut off an infeasible point, if the slope there allows it.

        `base` is a feasible point, if one is known. If it `is_close` the cut is a tangent, and
        an equality's tangent gets a second side, so that the next step stays on it.
        """
        steepness = np.linalg.norm(slope)
        normal = slope / steepness
        depth = violation / steepness
        if not 0 < depth < math.inf:
            return False
        limit = normal @ point - depth - _CLEARANCE
        cosines = self.normals @ normal
        self.has_equality |= bool((cosines < _OPPOSED).any())
        touching = base if is_close else None
        margin = 0.0
        if base is not None and not (is_close or self.has_equality):
            margin = _CURVING * float(depth)
        if self.has_equality:  # a margin would step over it
            self.table[:, -2] = 0
        if base is not None and (is_close or not self.has_equality):
            # A concave constraint would otherwise cut the base off too.
            limit = max(limit, normal @ base)
            margin = min(margin, float(limit - normal @ base))
        rows = [[*normal, limit, margin, steepness]]
        if touching is not None and self.has_equality and not (cosines < 1e-9 - 1).any():
            rows.append([*-normal, _CLEARANCE - normal @ touching, 0, steepness])
        self.keep(np.flatnonzero(cosines < _PARALLEL)[len(rows) - len(self.table) :])
        self.table[self.count : self.count + len(rows)] = rows
        self.count += len(rows)
        return True

    def centre_on(self, feasible: Floats) -> None:
        """Drop the margins, the cuts that a feasible point refutes, and stale tangents."""
        gaps = self.gaps(feasible)
        self.table[:, -2] = 0
        self.keep((gaps > -_TOUCHING) & (gaps < (_NEAR if self.has_equality else math.inf)))

    def way_back(self, point: Floats, is_free: np.ndarray) -> tuple[Floats, float] | None:
        """A direction across the newest cut that a point is on, and along its other cuts.

        Returns it with the violation's slope in that direction. Only free variables move.
        """
        rows = self.table[: self.count]
        active = rows[self.gaps(point) - rows[:, -2] < _TOUCHING]
        if not len(active):
            return None
        normals = active[:, :-3]
        direction = normals[-1] * is_free
        others = (normals[abs(normals @ normals[-1]) < 0.9] * is_free).T
        direction -= others @ np.linalg.lstsq(others, direction, rcond=None)[0]
        across = direction @ normals[-1]
        return (direction / across, active[-1, -1]) if across > 1e-4 else None


def nearest_within(planes: FloatRows, aim: Floats) -> Floats | None:
    """The point nearest to `aim` with `planes[:, :-1] @ point <= planes[:, -1]`, if there is one.

    It is solved through non-negative least squares (Lawson and Hanson, 1974).
    """
    from scipy.optimize import nnls  # slow to import, and only constraints need it

    normals = planes[:, :-1]
    system = np.vstack([-normals.T, normals @ aim - planes[:, -1]])
    wanted = np.eye(len(system))[-1]
    weights, miss = nnls(system, wanted, maxiter=100 * len(planes))
    residual = system @ weights - wanted
    return aim - residual[:-1] / residual[-1] if miss > 1e-7 else None


@compiled
def begin_secant(state: Floats, violation: float, slope: float) -> float:
    """Start a search for a feasible point along a line. Returns the first step to try."""
    far = 1e6 * violation / slope  # a point that far off stands for the slope, on either side
    state[0] = far
    state[1] = far * slope
    state[2] = 0.0
    state[3] = violation
    state[4] = 0.0
    return -_OVERSHOOT * violation / slope


@compiled
def secant(state: Floats, step: float, violation: float) -> float:
    """The step to try after one that is still infeasible, or NaN to give up.

    The state is two steps with their violations, and whether the second has changed sign. A
    violation does not say on which side of an equality it is, so if a step makes it much worse,
    the one before must have been on the other side.
    """
    if violation < 0.7 * abs(state[3]):
        state[0] = state[2]
        state[1] = state[3]
        state[2] = step
        state[3] = math.copysign(violation, state[3])
        state[4] = 0.0
    elif state[4] or not violation > 1.3 * abs(state[3]):
        return math.nan
    else:
        state[3] = -state[3]
        state[4] = 1.0
    return state[2] - _OVERSHOOT * state[3] * (state[2] - state[0]) / (state[3] - state[1])
