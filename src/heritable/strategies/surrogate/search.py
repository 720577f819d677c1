"""Bayesian optimisation in a trust region, with restarts, on the contract for plain Python."""

import numpy as np
from numpy.typing import NDArray

from heritable.native import FloatRows, Floats, Ints, WordRows
from heritable.strategies.python import Strategy
from heritable.strategies.surrogate.acquisition import (
    Goal,
    HypervolumeGain,
    Improvement,
    shunning,
)
from heritable.strategies.surrogate.constrained_region import ConstrainedRegion
from heritable.strategies.surrogate.constraint_models import ConstraintModel, ConstraintModels
from heritable.strategies.surrogate.constraint_values import Breaches
from heritable.strategies.surrogate.coordinates import Coordinates
from heritable.strategies.surrogate.gaussian_process import Hyperparameters, one_blas_thread
from heritable.strategies.surrogate.local_search import LocalSearch
from heritable.strategies.surrogate.observations import Observations, penalties
from heritable.strategies.surrogate.request import Request
from heritable.strategies.surrogate.restarts import has_ended, restarted, shortest_search
from heritable.strategies.surrogate.trust_region import MOST_ROUNDS, TrustRegion

_FIRST_SIDE, _RESTART_SIDE = 0.8, 0.5  # of a design, as shares of each range
_LOOSE_BOUNDS = 100  # times the size of a given point
_RESOLUTION, _REFINING, _LAST_THINNED = 0.1, 0.8, 150  # the factor is for each point asked
# Plain expected improvement settles on the first ripple, so deviations count several times over.
_OPTIMISM, _LAST_OPTIMISM, _FEASIBILITY_OPTIMISM, _FRONT_OPTIMISM = 4.0, 0.7, 2.0, 1.0
_COOLING, _POLISHING = 0.3, 0.15  # the last shares of the budget: optimism falls, restarts end
_SWITCH_PERIOD = 4  # evaluations without a gain, for each that must try another label
_SWITCH_RADIUS = 0.3  # at least, as another label may have its best numbers elsewhere
_FRONT_RADIUS = 0.5  # the most that chance widens a region to, as a front may have gaps
_LAST_STRICT = 3  # evaluations, as few are left to correct the miss of an equality
_MOST_TOGETHER, _MOST_BELIEVED = 16, 64  # pending points
_DRAWS_PER_POINT = 1000
_FORBIDDEN = 1e6  # what breaking a rule takes from a candidate's worth


class ModelSearch(Strategy):
    """Points go in and out as genomes. Whoever runs it counts the calls made in `spent`."""

    state_version = 2
    request: Request | None = None  # only while a user asks
    inherited = 0  # known points that are taken to have come out of the same budget

    def __init__(self, budget: int) -> None:
        self.budget = budget

    def setup(self) -> None:
        self.coordinates = coordinates = Coordinates(self.context.space)
        self.known = Observations(coordinates, self.context.objectives)
        self.searches = [LocalSearch(coordinates, coordinates.middle, self.context.objectives)]
        self.current = self.told = self.spent = 0
        self.scale = 1.0  # the share of the ranges that is worth searching

    @property
    def left(self) -> int:
        return self.budget - self.spent - len(self.known.pending)

    @property
    def horizon(self) -> int:
        """The evaluations to plan for. A budget may or may not count the known points, so the
        search polishes before either end."""
        return self.left - self.inherited if self.left > self.inherited else self.left

    @property
    def is_done(self) -> bool:
        asked = sum(s.asked for s in self.searches)
        return self.left <= 0 or asked >= 3 * self.budget or self._is_lost(asked)

    def _is_lost(self, asked: int) -> bool:
        """Whether the latest points were all infeasible, and no model leads inside."""
        patience = 4 * self.coordinates.size + 12
        recent = self.known.violations[-patience:]
        if min(asked, len(recent)) < patience or not ((recent > 0) & (recent < np.inf)).all():
            return False
        breaches = self.known.breaches()
        if not breaches.is_explained[-patience:].any():
            return True
        least_before = breaches.scaled[:-patience].min(initial=np.inf)
        return bool(0 < least_before < 2 * breaches.scaled[-patience:].min())

    def tell(self, points: WordRows, costs: Floats, violations: Floats) -> None:
        self.known.add(self.coordinates.points_of(points), costs, violations)
        self.told += len(points)

    def ask(self, count: int) -> WordRows:
        known, size = self.known, self.coordinates.size
        if self.request:
            count = self.request.count
            self._catch_up(self.request)
        # Points that are chosen on the same knowledge may well lie side by side.
        together = min(count + len(known.pending), _MOST_TOGETHER)
        breaches = known.breaches()
        ranked = known.ranked(breaches)
        ranked = ranked[known.violations[ranked] < np.inf]
        if self.told > sum(search.asked for search in self.searches) + size and len(ranked):
            ranked = self._without_cluster(ranked)
        with one_blas_thread():
            if self.context.objectives == 1 and len(ranked):
                self._choose_search(breaches, ranked, together, self.horizon)
            own, search = ranked[known.starts[ranked] == self.current], self.searches[self.current]
            wanted = self._design_size
            if len(own) < 2 or max(len(own), search.asked) < wanted - count // 2:
                points = self._design(search, max(round((wanted - len(own)) / count), 1) * count)
            else:
                points = self._propose(breaches, own, ranked, count, together)
        search.asked += len(points)
        return self.coordinates.genomes_of(points)

    def _catch_up(self, request: Request) -> None:
        """Take in what has happened elsewhere."""
        earlier = self.coordinates.points_of(request.earlier)
        pending = self.coordinates.points_of(request.pending)
        if not any(search.asked for search in self.searches):
            # With the same seed, a search that is rebuilt must not draw the same numbers again.
            for _ in range(len(earlier) + len(pending)):
                self.context.rng.random(_DRAWS_PER_POINT)
            if len(earlier) and self.told:
                self.inherited = request.known_count
                self.known.sort_like(earlier)
                self._retrace(min(request.count, _MOST_TOGETHER))
        self.searches[self.current].asked += self.known.expect_only(pending, self.current)

    def _retrace(self, together: int) -> None:
        """Share the known points among local searches, as if those had asked for them in turn."""
        known = self.known
        breaches = known.breaches()
        ranked = known.ranked(breaches)
        ranked = ranked[known.violations[ranked] < np.inf]
        for first in range(0, len(known.points), together):
            before = ranked[ranked < first]
            if self.context.objectives == 1 and len(before):
                to_come = len(known.points) - first
                self._choose_search(breaches, before, together, self.horizon + to_come)
            search = self.searches[self.current]
            if self.current and not search.asked:
                search.origin = known.points[first].copy()
            known.starts[first : first + together] = self.current
            search.asked += min(together, len(known.points) - first)
            if search.asked > self._design_size:
                search.fitted_at = 0
                search.missed_steps = search.asked - self._design_size

    @property
    def _design_size(self) -> int:
        size = self.coordinates.size
        return 2 + (size // 2 if self.current else size)

    def _held(self, points: FloatRows) -> FloatRows:
        """With the values of any fixed variables."""
        if not (self.request and self.request.hold):
            return points
        return self.coordinates.points_of(self.request.hold(self.coordinates.genomes_of(points)))

    def _are_allowed(self, points: FloatRows) -> NDArray[np.bool_]:
        if not (self.request and self.request.allows):
            return np.ones(len(points), bool)
        return self.request.allows(self.coordinates.genomes_of(points))

    def _without_cluster(self, ranked: Ints) -> Ints:
        """Given points may end an earlier run, and crowd about its best. They would hold the
        region to that spot, so at first only those at some distance count."""
        known, first = self.known, self.searches[0]
        if first.asked > _LAST_THINNED:
            return ranked
        features = self.coordinates.features(known.points[ranked], known.points[ranked[0]])
        is_apart = np.abs(features).max(axis=1) > self.scale * _RESOLUTION * _REFINING**first.asked
        is_apart[0] = True
        return ranked[is_apart]

    def _choose_search(self, breaches: Breaches, ranked: Ints, together: int, left: int) -> None:
        """Restart when a search has ended, but leave the end of the budget to the best one."""
        leader = int(self.known.starts[ranked[0]])
        search = self.searches[self.current]
        spare = left - _POLISHING * self.budget
        if spare <= 0:
            self.current = leader
        elif has_ended(search, self.current, self.known, breaches.scaled, ranked, together):
            self.current = leader
            if spare > shortest_search(self.coordinates.size):
                self.searches.append(restarted(self.searches[leader], self.known, self.context.rng))
                self.current = len(self.searches) - 1

    def _design(self, search: LocalSearch, count: int) -> FloatRows:
        """Points about a search's origin, or anywhere if those were not enough."""
        coordinates, numbers = self.coordinates, self.coordinates.numbers
        centre = search.origin
        side = _RESTART_SIDE if self.current else _FIRST_SIDE
        if search.asked >= (self._design_size if self.request else 1):
            centre, side = coordinates.middle, 1.0
        elif self.told and not self.current and len(numbers):
            given = self.known.points[self.known.ranked(self.known.breaches())[0]]
            size = (np.abs(given[numbers]).max() + 1) / coordinates.widths.min()
            # The given point may say more of the scale than the bounds do.
            if size * _LOOSE_BOUNDS < 1 and not coordinates.is_open:
                centre = given
                side = size
                self.scale = size
        points = coordinates.latin_hypercube(count, centre, side, self.context.rng)
        if not search.asked and centre is search.origin:
            points[0, numbers] = centre[numbers]
        return np.array([self._send(point) for point in coordinates.settle(points)])

    def _send(self, point: Floats | None) -> Floats:
        """Note a point as pending. If it is none, old or forbidden, a random one may replace it."""
        coordinates, known = self.coordinates, self.known
        points = self._held(
            np.array([] if point is None else [point]).reshape(-1, len(coordinates.low))
        )
        if not (known.is_new(points) & self._are_allowed(points)).any():
            others = coordinates.latin_hypercube(256, coordinates.middle, 1, self.context.rng)
            points = np.concatenate([points[known.is_new(points)], self._held(others)])
            points = points[[np.argmax(2 * self._are_allowed(points) + known.is_new(points))]]
        known.expect(points, self.current)
        return np.array(points[0])

    def _propose(
        self, breaches: Breaches, own: Ints, ranked: Ints, count: int, together: int
    ) -> FloatRows:
        coordinates, known, rng = self.coordinates, self.known, self.context.rng
        search = self.searches[self.current]
        centre, peers = self._centre(own, max(coordinates.size + 1, 2 * together + 1))
        best = centre
        centre = self._held_centre(centre, own)
        is_displaced = not np.array_equal(centre, best)
        features = coordinates.features(known.points, centre)
        penalised = penalties(known.costs)
        penalised[own[0]] = False
        # A search that is behind ignores the others' points, which would draw it to their basins.
        rows = ranked if own[0] == ranked[0] else own
        search.begin_fitting(self.told)
        goal, kernel = self._goal(breaches, features, rows[~penalised[rows]], own[0])
        for pending in coordinates.features(known.pending[-_MOST_BELIEVED:], centre):
            goal.believe(pending)
        failure = search.failure_model(features, penalised | (known.violations == np.inf))
        models = search.constraint_models(features, known.constraints, breaches, own[0])
        shape = coordinates, centre, kernel.factor, known.points[peers], rng
        is_solved = bool(models) and len(coordinates.numbers) > 0
        if breaches.unmeasured[own[0]] == 0:
            models += map(ConstraintModel, search.violation_models(features, breaches))
        if failure:
            models.append(failure)
        strict = self.context.objectives > 1 or self.left <= _LAST_STRICT
        constraints = ConstraintModels(models, strict)
        region = ConstrainedRegion(*shape, constraints) if is_solved else TrustRegion(*shape)
        if self.context.objectives == 1:  # a long run gains nothing by further rounds; a front does
            region.rounds = max(MOST_ROUNDS - search.age(self.told), 1)

        def worth(candidates: FloatRows) -> Floats:
            candidates = self._held(candidates)
            about = coordinates.features(candidates, centre)
            total = goal.worth(about) - _FORBIDDEN * ~self._are_allowed(candidates)
            if models:
                total += constraints.log_chance(about)
            if failure:
                total = shunning(failure, about, total)
            return np.where(known.is_new(candidates), total, -np.inf)

        points = np.zeros((count, len(centre)))
        for i in range(count):
            since_gain = len(known.points) + len(known.pending) - own[0]
            switches = len(coordinates.choices) > 0 and since_gain % _SWITCH_PERIOD == 0
            radius = _SWITCH_RADIUS if switches or is_displaced else 0.0
            if isinstance(goal, HypervolumeGain):
                radius = max(radius, _FRONT_RADIUS * rng.random() ** 2)
            points[i] = self._send(region.best_point(goal, worth, radius, switches))
            if i < min(count - 1, _MOST_BELIEVED):
                goal.believe(coordinates.features(points[i : i + 1], centre)[0])
        return points

    def _centre(self, own: Ints, peer_count: int) -> tuple[Floats, Ints]:
        """The point to search about, and its peers. On a front, lonely points are likelier."""
        known, best = self.known, own[0]
        if self.context.objectives > 1 and known.violations[best] == 0:
            front = np.flatnonzero(known.fronts() == 0)
            costs = known.costs[front] / known.scales(known.costs[front])
            gaps = np.sort(np.abs(costs[:, None] - costs).sum(axis=2), axis=1)[:, :3].sum(axis=1)
            best = front[np.argmax(gaps * self.context.rng.exponential(size=len(front)))]
            peer_count = max(len(front), self.coordinates.size + 1)
        centre = known.points[best].copy()
        if self.coordinates.is_gated:  # an idle gene comes from the best point that used it
            order = np.append(best, own)
            donors = order[self.coordinates.active(known.points[order]).argmax(axis=0)]
            centre = known.points[donors, np.arange(len(centre))]
        return centre, own[own != best][:peer_count]

    def _held_centre(self, centre: Floats, own: Ints) -> Floats:
        """If that lacks the fixed values, the best point that has them; or else it takes them."""
        points = np.vstack([centre, self.known.points[own]])
        held = self._held(points)
        return np.array(held[np.argmax((held == points).all(axis=1))])

    def _goal(
        self, breaches: Breaches, features: FloatRows, rows: Ints, best: int
    ) -> tuple[Goal, Hyperparameters]:
        """With the kernel that shapes the region.

        Until a point is feasible the goal is feasibility, unless the constraints' models see to
        that and there is one cost to go by.
        """
        search = self.searches[self.current]
        known, rng, kernels = self.known, self.context.rng, search.cost_kernels
        is_outside = known.violations[best] > 0
        if is_outside and (len(kernels) > 1 or not breaches.is_measured[best]):
            kernel = search.violation_kernel
            posterior, _ = search.fit(kernel, features, breaches.scaled, rows)
            return Improvement(posterior, posterior.smoothed.min(), _FEASIBILITY_OPTIMISM), kernel
        pairs = zip(kernels, known.costs.T, strict=True)
        fits = [search.fit(kernel, features, costs, rows) for kernel, costs in pairs]
        if len(fits) > 1:
            front = known.costs[known.fronts() == 0]
            posteriors = [fit[0] for fit in fits]
            goal = HypervolumeGain(posteriors, front, known.scales(front), _FRONT_OPTIMISM, rng)
            return goal, kernels[rng.integers(len(kernels))]
        posterior, near = fits[0]
        rivals = (known.violations[near] == 0) & (known.starts[near] == self.current)
        level = posterior.smoothed[rivals].min() if rivals.any() else posterior.smoothed.min()
        if is_outside:  # so any feasible point is a gain
            level = posterior.smoothed.max() + 1
        warmth = min(max(self.horizon / self.budget - _POLISHING, 0) / _COOLING, 1)
        optimism = _OPTIMISM**warmth * _LAST_OPTIMISM ** (1 - warmth)
        return Improvement(posterior, level, optimism), kernels[0]
