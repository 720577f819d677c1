"""A short search under noise, in which a model does the averaging and chooses the answer."""

import numpy as np

from heritable.native import FloatRows, Floats, Ints, WordRows
from heritable.strategies.base import Estimate
from heritable.strategies.surrogate.acquisition import shunning
from heritable.strategies.surrogate.constraint_values import Breaches
from heritable.strategies.surrogate.gaussian_process import one_blas_thread
from heritable.strategies.surrogate.observations import penalties
from heritable.strategies.surrogate.regression import Regression, Tuning
from heritable.strategies.surrogate.search import ModelSearch

_FEWEST_SCORES, _MOST_SCORES = 3, 300  # that the model takes
_RETUNING = 1.08  # the growth in scores after which the hyperparameters are fitted again
_FAINT = 0.004  # noise, as a share of the gain since the first points
_CAUTION = 0.5  # deviations that count against an answer
_POLISHING_STEPS, _POLISHING_SAMPLES = (0.08, 0.04, 0.02), 100  # steps are shares of the ranges
_STEP, _LEADERS = 0.2, 5
_ABOUT_ANSWER, _ABOUT_LEADERS, _ANYWHERE = 130, 90, 80  # candidates
_RELABELLED = 0.25
_CONTENDERS = 80
_MOST_BELIEVED = 64  # pending points


class Campaign(ModelSearch):
    """Asks for the scores that would most improve its answer, which need not be a scored point."""

    def setup(self) -> None:
        super().setup()
        self.tuning: Tuning | None = None
        self.tuned_at = 0  # the count of scores
        self.estimate: Estimate | None = None
        self.is_faint = False
        self.has_rules = False  # which can be consulted only while a user asks

    def ask(self, count: int) -> WordRows:
        self.has_rules = self._is_ruled
        return super().ask(count)

    @property
    def _is_ruled(self) -> bool:
        return self.has_rules or bool(self.request and self.request.allows)

    def tell(self, points: WordRows, costs: Floats, violations: Floats) -> None:
        super().tell(points, costs, violations)
        rows = self._scored_rows()
        if len(rows) >= _FEWEST_SCORES and (self.known.violations[rows] == 0).any():
            with one_blas_thread():
                self.estimate = self._choose_answer(self._model(rows), rows)

    def _failed(self) -> np.ndarray:
        return penalties(self.known.costs) | (self.known.violations == np.inf)

    def _scored_rows(self) -> Ints:
        known = self.known
        ranked = known.ranked(known.breaches())
        is_scored = (known.costs[:, 0] < np.inf) & ~self._failed()
        return ranked[is_scored[ranked]][:_MOST_SCORES]

    @property
    def _is_constrained(self) -> bool:
        violations = self.known.violations
        is_violated = (violations > 0) & (violations < np.inf)
        return len(self.known.constraints.low) > 0 or bool(is_violated.any())

    def _model(self, rows: Ints) -> Regression:
        data = self.coordinates, self.known.points[rows], self.known.costs[rows, 0]
        if self.tuning and self.told < _RETUNING * self.tuned_at:
            return Regression(*data, self.tuning, calls=0)
        model = Regression.fit(*data)
        self.tuning = model.tuning
        self.tuned_at = self.told
        return model

    def _choose_answer(self, model: Regression, rows: Ints) -> Estimate:
        def best_of(points: FloatRows) -> FloatRows:
            means, deviations = model.latent(points)
            return points[[np.argmin(means + _CAUTION * deviations)]]

        known = self.known
        early = known.costs[np.sort(rows)[: 2 * self._design_size], 0]
        self.is_faint = bool(model.noise < _FAINT * (np.median(early) - known.costs[rows, 0].min()))
        feasible = rows[known.violations[rows] == 0]
        if self.is_faint:  # so scores resolve more than a model of the whole space does
            genome = self.coordinates.genomes_of(known.points[feasible[:1]])[0]
            cost = float(known.costs[feasible[0], 0]) + model.noise  # as the best had some luck
            return Estimate(genome, cost, model.noise, model.noise)
        answer = best_of(known.points[feasible])
        # Only a scored point is known to be feasible, and not to fail.
        if not (self._is_constrained or self._is_ruled or self._failed().any()):
            for step in _POLISHING_STEPS:
                answer = best_of(np.vstack([answer, self._about(answer, _POLISHING_SAMPLES, step)]))
        (cost,), (error,) = model.predict(answer)
        genome = self.coordinates.genomes_of(answer)[0]
        # The model is likelier to have overrated the point that it chose.
        return Estimate(genome, float(cost + _CAUTION * error), float(error), model.noise)

    def _about(self, centres: FloatRows, count: int, step: float) -> FloatRows:
        """Points at a range of distances from the centres, some with other labels."""
        coordinates, rng = self.coordinates, self.context.rng
        points = centres[rng.integers(len(centres), size=count)]
        sizes = step * rng.uniform(0.45, 1.4, (count, 1)) ** 2 * coordinates.widths
        points[:, coordinates.numbers] += sizes * rng.normal(size=sizes.shape)
        choices = coordinates.choices
        labels = rng.integers(coordinates.label_counts, size=(count, len(choices)))
        is_kept = rng.random(labels.shape) > _RELABELLED
        points[:, choices] = np.where(is_kept, points[:, choices], labels)
        return coordinates.settle(points)

    def _choose_search(self, breaches: Breaches, ranked: Ints, together: int, left: int) -> None:
        """There are no restarts, as the model spans the whole space."""

    def _propose(
        self, breaches: Breaches, own: Ints, ranked: Ints, count: int, together: int
    ) -> FloatRows:
        coordinates, known = self.coordinates, self.known
        # The trust region follows constraints, and narrows as far as faint noise allows.
        if self.estimate is None or self._is_constrained or self.is_faint:
            return super()._propose(breaches, own, ranked, count, together)
        rows = self._scored_rows()
        model = self._model(rows)
        answer = coordinates.points_of(self.estimate.genome[None])
        candidates = self._candidates(answer, model.points[np.argsort(model.smoothed)])
        if not len(candidates):
            return super()._propose(breaches, own, ranked, count, together)
        pending = known.pending[-_MOST_BELIEVED:]
        means, covariance = model.jointly(np.vstack([candidates, pending]))
        value = KnowledgeGradient(means, covariance, model.noises[np.argmin(model.smoothed)])
        for place in range(len(candidates), len(means)):
            value.believe(place)
        search = self.searches[self.current]
        search.begin_fitting(self.told)
        failure = search.failure_model(
            coordinates.features(known.points, answer[0]), self._failed()
        )
        allowed = np.zeros(len(candidates))
        if failure:
            allowed = shunning(failure, coordinates.features(candidates, answer[0]), allowed)
        # Whether a pending point deserves a replicate is better judged once its score is in.
        allowed[(candidates[:, None] == pending).all(axis=2).any(axis=1)] = -np.inf
        places = []
        for _ in range(count):
            places.append(int(np.argmax(value.worth()[: len(candidates)] + allowed)))
            value.believe(places[-1])
        known.expect(candidates[places], self.current)
        return candidates[places]

    def _candidates(self, answer: FloatRows, best_first: FloatRows) -> FloatRows:
        """The answer leads, unless a rule forbids it."""
        coordinates = self.coordinates
        near = self._about(answer, _ABOUT_ANSWER, _STEP)
        others = self._about(best_first[:_LEADERS], _ABOUT_LEADERS, _STEP)
        anywhere = coordinates.latin_hypercube(_ANYWHERE, coordinates.middle, 1, self.context.rng)
        points = self._held(np.vstack([answer, near, others, anywhere]))
        return points[self._are_allowed(points)]


class KnowledgeGradient:
    """What a score at each of some points is worth, if the first is the answer so far.

    It is the gain expected from switching to a contender once the score is known (Frazier, Powell
    and Dayanik, 2009), averaged over the likeliest contenders. Expected improvement would crowd
    about the answer, where scores differ by little more than noise.
    """

    def __init__(self, means: Floats, covariance: FloatRows, noise: float) -> None:
        self.lags = means - means[0]
        self.covariance = covariance
        self.noise = noise  # a variance

    def worth(self) -> Floats:
        covariance = self.covariance
        variances = np.maximum(covariance.diagonal(), 0)
        doubts = np.sqrt(np.maximum(variances + variances[0] - 2 * covariance[0], 1e-12))
        contenders = np.argsort(self.lags / doubts)[:_CONTENDERS]
        shifts = abs(covariance[contenders] - covariance[0]) / np.sqrt(variances + self.noise)
        z = abs(self.lags[contenders, None]) / (shifts + 1e-9)
        # This is close to the mean of max(X - z, 0) for a standard normal X, and much quicker.
        excess = np.exp(-z * z / 2) / (2.5 + z * (2.5 + 2 * z))
        return (shifts * excess).mean(axis=0)

    def believe(self, place: int) -> None:
        """Take a pending point to score as predicted, so that the next adds to it."""
        shared = self.covariance[place]
        variance = max(shared[place], 0) + self.noise
        self.covariance = self.covariance - np.outer(shared, shared) / variance
