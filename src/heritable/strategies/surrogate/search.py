"""Bayesian optimisation in a trust region, with restarts, on the contract for plain Python."""

import numpy as np
from numpy.typing import NDArray

from heritable.native import FloatRows, Floats, Ints
from heritable.strategies.python import Strategy
from heritable.strategies.surrogate.acquisition import (
    Goal,
    HypervolumeGain,
    Improvement,
    log_chance_below_zero,
)
from heritable.strategies.surrogate.coordinates import Coordinates
from heritable.strategies.surrogate.evaluations import Evaluations, penalties
from heritable.strategies.surrogate.gaussian_process import (
    Kernel,
    Posterior,
    Warps,
    one_blas_thread,
)
from heritable.strategies.surrogate.trust_region import TrustRegion

_FIRST_SIDE, _RESTART_SIDE = 0.625, 0.25  # of a design, as shares of each range
_POINTS_PER_VARIABLE, _FEWEST_POINTS, _MOST_POINTS = 8, 40, 110  # that a model is fitted to
_LEAST_EXTENT = 0.5
_SWITCH_RADIUS = 0.3  # another label may have its best numbers elsewhere
_FRONT_RADIUS = 0.5
_MOST_TOGETHER = 16
_MOST_STEPS = 3  # of the hyperparameters, in one fit
_MOST_BELIEVED = 64  # pending points
# Plain expected improvement settles on the first ripple, so deviations count several times over.
_FIRST_OPTIMISM, _RESTART_OPTIMISM, _FRONT_OPTIMISM = 4.0, 2.0, 1.0
_LAST_OPTIMISM = 0.7
_COOLING, _POLISHING = 0.3, 0.15  # last shares of the budget: optimism falls, and restarts end
_SWITCH_PERIOD = 4  # evaluations without a gain, for each that must try another label
_CONVERGED, _HOPELESS, _SETTLED, _SAME_BASIN = 1e-3, 0.1, 0.05, 0.06
_VIOLATION, _FAILURE = -2, -1  # their kernels follow those of the objectives
_LOOSE_BOUNDS = 100  # times the size of a given point


class LocalSearch:
    def __init__(self, origin: Floats, kernels: list[Kernel]) -> None:
        self.origin, self.kernels = origin, kernels
        self.asked = 0
        self.fitted = -1  # how many scores had been told at the last fit


class ModelSearch(Strategy):
    """Points go in and out as genomes."""

    def __init__(self, budget: int) -> None:
        self.budget = budget

    def setup(self) -> None:
        self.coordinates = Coordinates(self.context.space)
        self.known = Evaluations(self.coordinates, self.context.objectives)
        self.searches = [LocalSearch(self.coordinates.middle, self._kernels())]
        self.current = self.told = 0
        self.together = 1  # points chosen on the same knowledge, which may well lie side by side

    def _kernels(self) -> list[Kernel]:
        groups, numbers = self.coordinates.groups, len(self.coordinates.numbers)
        return [Kernel(groups, numbers) for _ in range(self.context.objectives + 2)]

    def tell(self, points: FloatRows, costs: Floats, violations: Floats) -> None:
        self.known.add(points.view(np.float64), costs, violations)
        self.told += len(points)

    def ask(self, count: int) -> FloatRows:
        known = self.known
        self.together = min(count + len(known.pending), _MOST_TOGETHER)
        ranked = known.ranked()
        ranked = ranked[known.violations[ranked] < np.inf]
        if self.context.objectives == 1 and len(ranked):
            self._choose_search(ranked)
        own, search = ranked[known.starts[ranked] == self.current], self.searches[self.current]
        wanted = 2 + (self.coordinates.size // 2 if self.current else self.coordinates.size)
        if len(own) < 2 or max(len(own), search.asked) < wanted - count // 2:
            points = self._design(max(round((wanted - len(own)) / count), 1) * count)
        else:
            with one_blas_thread():
                points = self._propose(own, ranked, count)
        search.asked += len(points)
        return points.view(np.uint64)

    @property
    def gives_up(self) -> bool:
        """Feasible points this rare lie on an equality, whose kink no smooth model follows."""
        patience = 4 * self.coordinates.size + 12
        recent = self.known.violations[-patience:]
        return self.known.asked >= patience and bool(((recent > 0) & (recent < np.inf)).all())

    def _design(self, count: int) -> FloatRows:
        """Points about a search's origin, or anywhere if those were not enough."""
        coordinates, search = self.coordinates, self.searches[self.current]
        centre, side = search.origin, _RESTART_SIDE if self.current else _FIRST_SIDE
        if search.asked:
            centre, side = coordinates.middle, 1.0
        elif self.told and not self.current and len(coordinates.numbers):
            given = self.known.points[self.known.ranked()[0]]
            size = (np.abs(given[coordinates.numbers]).max() + 1) / coordinates.widths.min()
            if size * _LOOSE_BOUNDS < 1:  # so the given point says more of the scale than they do
                centre, side = given, size
        points = coordinates.latin_hypercube(count, centre, side, self.context.rng)
        if not search.asked and centre is search.origin:
            points[0, coordinates.numbers] = centre[coordinates.numbers]
        points = coordinates.settle(points)
        for i in range(count):
            if not self.known.is_new(points[i : i + 1])[0]:
                points[i] = self._any_new_point()
            self.known.expect(points[i : i + 1], self.current)
        return points

    def _any_new_point(self) -> Floats:
        points = self.coordinates.latin_hypercube(256, self.coordinates.middle, 1, self.context.rng)
        return points[np.argmax(self.known.is_new(points))]

    def _choose_search(self, ranked: Ints) -> None:
        """Restart when a search has converged, but leave the end of the budget to the best one."""
        known, size = self.known, self.coordinates.size
        leader, spare = int(known.starts[ranked[0]]), (1 - _POLISHING) * self.budget - known.asked
        if spare <= 0:
            self.current = leader
        elif self._is_over(ranked):
            self.current = self._restart(leader) if spare > 2 * (size + 4) else leader

    def _is_over(self, ranked: Ints) -> bool:
        known, size, search = self.known, self.coordinates.size, self.searches[self.current]
        starts = known.starts[ranked]
        own = ranked[starts == self.current]
        if search.fitted < 0 or not len(own):
            return False
        # The best point of each search that is ahead of this one.
        ahead = ranked[np.unique(starts[: np.argmax(starts == self.current)], return_index=True)[1]]
        if (self._distances(known.points[ahead], known.points[own[0]], search) < _SAME_BASIN).any():
            return True
        if len(own) < 2 * (size + 4):
            return False
        is_feasible = known.violations[own[0]] == 0
        values = known.costs[:, 0] if is_feasible else known.violations
        usable = np.sort(ranked[known.violations[ranked] == 0] if is_feasible else ranked)
        own = own[np.isin(own, usable)]
        peer = max(size // 2, self.together) + 2
        if len(own) <= peer:
            return False
        best, least = values[own[0]], values[ranked[0]]
        spread, early = values[own[peer]] - best, np.sort(values[usable[: size + 2]])[1]
        hopeless = min(_HOPELESS * (best - least), _SETTLED * (values[own[-2]] - best))
        return spread <= max(_CONVERGED * (early - least) * is_feasible, hopeless)

    def _distances(self, points: FloatRows, origin: Floats, search: LocalSearch) -> Floats:
        """Root mean squares over the numbers, in which those that hardly matter hardly count."""
        count = len(self.coordinates.numbers)
        relevance = search.kernels[0].relevance[:count]
        squares = self.coordinates.features(points, origin) ** 2
        if not count:
            return np.sqrt(squares.mean(axis=1))
        weights = np.minimum(relevance / np.sort(relevance)[-min(3, count)], 1)
        return np.sqrt(squares[:, :count] @ weights / weights.sum())

    def _restart(self, leader: int) -> int:
        """Begin far from all known points, with half of what was learnt of the relevances."""
        coordinates, old = self.coordinates, self.searches[leader]
        origins = coordinates.latin_hypercube(10, coordinates.middle, 0.7, self.context.rng)
        clearances = [self._distances(self.known.points, origin, old).min() for origin in origins]
        kernels = self._kernels()
        kernels[0].factor = np.diag(old.kernels[0].relevance ** 0.25)
        self.searches.append(LocalSearch(origins[np.argmax(clearances)], kernels))
        return len(self.searches) - 1

    def _centre(self, own: Ints) -> tuple[Floats, Ints]:
        """The point to search about, and its peers. Idle genes come from where they did best."""
        coordinates, known, best = self.coordinates, self.known, own[0]
        peers = own[1 : 1 + max(coordinates.size + 1, 2 * self.together + 1)]
        if self.context.objectives > 1 and known.violations[best] == 0:
            front = np.flatnonzero(known.fronts() == 0)
            costs = known.costs[front] / self._scales(known.costs[front])
            gaps = np.sort(np.abs(costs[:, None] - costs).sum(axis=2), axis=1)[:, :3].sum(axis=1)
            best = front[np.argmax(gaps * self.context.rng.exponential(size=len(front)))]
            peers = own[own != best][: max(len(front), coordinates.size + 1)]
        centre = known.points[best].copy()
        if coordinates.is_gated:
            order = np.append(best, own)
            donors = order[coordinates.active(known.points[order]).argmax(axis=0)]
            centre = known.points[donors, np.arange(len(centre))]
        return centre, peers

    def _scales(self, front: FloatRows) -> Floats:
        """The front's extent in each objective, or more while it has yet to spread."""
        costs = self.known.costs[(self.known.costs < np.inf).all(axis=1)]
        usual = np.subtract(*np.quantile(costs[: 3 * self.coordinates.size], [0.9, 0.1], axis=0))
        scales = np.maximum(np.ptp(front, axis=0), _LEAST_EXTENT * usual)
        return np.where(scales > 0, scales, 1)

    def _nearest(self, kernel: Kernel, features: FloatRows, rows: Ints) -> Ints:
        size = min(max(_POINTS_PER_VARIABLE * self.coordinates.size, _FEWEST_POINTS), _MOST_POINTS)
        squares = ((features[rows] @ kernel.factor) ** 2).sum(axis=1)
        return rows[np.argsort(squares, kind="stable")[:size]]

    def _propose(self, own: Ints, ranked: Ints, count: int) -> FloatRows:
        coordinates, known, rng = self.coordinates, self.known, self.context.rng
        search = self.searches[self.current]
        centre, peers = self._centre(own)
        features = coordinates.features(known.points, centre)
        # A search that is behind ignores the others' points, which would draw it into their basins.
        rows = ranked if own[0] == ranked[0] else own
        steps = min(self.told - search.fitted, _MOST_STEPS) if search.fitted >= 0 else _MOST_STEPS
        search.fitted, penalised = self.told, penalties(known.costs)
        goal, kernel = self._goal(
            features, rows[~penalised[rows] | (rows == own[0])], own[0], steps
        )
        failed = penalised | (known.violations == np.inf)
        obstacles = self._obstacles(features, own[0], failed, steps)
        for pending in coordinates.features(known.pending[-_MOST_BELIEVED:], centre):
            goal.believe(pending)

        def worth(candidates: FloatRows) -> Floats:
            about = coordinates.features(candidates, centre)
            total = goal.worth(about) + sum(log_chance_below_zero(one, about) for one in obstacles)
            return np.where(known.is_new(candidates), total, -np.inf)

        region = TrustRegion(coordinates, centre, kernel.factor, known.points[peers], rng)
        points = np.zeros((count, len(centre)))
        for i in range(count):
            idle = len(known.points) + len(known.pending) - own[0]
            switches = len(coordinates.choices) > 0 and idle % _SWITCH_PERIOD == 0
            least = _SWITCH_RADIUS * switches
            if isinstance(goal, HypervolumeGain):
                least = max(least, _FRONT_RADIUS * rng.random() ** 2)
            point = region.best_point(goal, worth, least, switches)
            points[i] = self._any_new_point() if point is None else point
            known.expect(points[i : i + 1], self.current)
            if i < min(count - 1, _MOST_BELIEVED):
                goal.believe(coordinates.features(points[i : i + 1], centre)[0])
        return points

    def _goal(self, features: FloatRows, rows: Ints, best: int, steps: int) -> tuple[Goal, Kernel]:
        """Until a point is feasible, the goal is less violation."""
        known, kernels = self.known, self.searches[self.current].kernels

        def fit(kernel: Kernel, values: Floats) -> tuple[Posterior, Ints]:
            near = self._nearest(kernel, features, rows[values[rows] < np.inf])
            return kernel.fit(features[near], Warps.of(values[near]), steps), near

        warmth = min(max(1 - _POLISHING - known.asked / self.budget, 0) / _COOLING, 1)
        optimism = (
            _RESTART_OPTIMISM if self.current else _FIRST_OPTIMISM
        ) ** warmth * _LAST_OPTIMISM ** (1 - warmth)
        if known.violations[best] > 0:
            posterior, _ = fit(kernels[_VIOLATION], known.violations)
            return Improvement(posterior, posterior.smoothed.min(), _RESTART_OPTIMISM), kernels[
                _VIOLATION
            ]
        if self.context.objectives > 1:
            posteriors = [fit(*pair)[0] for pair in zip(kernels, known.costs.T, strict=False)]
            front, rng = known.costs[known.fronts() == 0], self.context.rng
            goal = HypervolumeGain(posteriors, front, self._scales(front), _FRONT_OPTIMISM, rng)
            return goal, kernels[rng.integers(len(posteriors))]
        posterior, near = fit(kernels[0], known.costs[:, 0])
        rivals = (known.violations[near] == 0) & (known.starts[near] == self.current)
        level = posterior.smoothed[rivals].min() if rivals.any() else posterior.smoothed.min()
        return Improvement(posterior, level, optimism), kernels[0]

    def _obstacles(
        self, features: FloatRows, best: int, failed: NDArray[np.bool_], steps: int
    ) -> list[Posterior]:
        """Models that are above zero where a point is likely to fail, or to be infeasible."""
        violations, kernels = self.known.violations, self.searches[self.current].kernels
        obstacles = []
        near = self._nearest(kernels[_FAILURE], features, np.arange(len(failed)))
        if failed[near].any():
            signs = Warps.none(np.where(failed[near], 1.0, -1.0))
            obstacles.append(kernels[_FAILURE].fit(features[near], signs, steps))
        outside = np.flatnonzero((violations > 0) & (violations < np.inf))
        if len(outside) and violations[best] == 0:
            kernel = kernels[_VIOLATION]
            inside = self._nearest(kernel, features, np.flatnonzero(violations == 0))
            near = self._nearest(kernel, features, outside)
            obstacles.append(kernel.fit(features[near], Warps.none(violations[near]), steps))
            obstacles[-1].observe_below_zero(features[inside])
        return obstacles
