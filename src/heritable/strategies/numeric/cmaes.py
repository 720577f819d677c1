"""CMA-ES with active updates (Hansen, 2016), at the rates of Akimoto and Hansen (2020)."""

import math

import numpy as np

from heritable.native import Floats, compiled, python
from heritable.operators.stage import Rate
from heritable.rng import Rng
from heritable.strategies.numeric.covariance import Covariance, Diagonal, Triangular
from heritable.strategies.numeric.genes import Genes
from heritable.strategies.numeric.population import (
    MOST_CORRELATED,
    PopulationSearcher,
    close_generation,
)
from heritable.strategies.numeric.vectors import assign, blend, dot

_NARROWEST, _WIDEST = 1e-17, 0.5  # standard deviations, as positions


def usual_offspring(count: int) -> int:
    return 4 + int(3 * math.log(count))


class CmaesSearcher(PopulationSearcher):
    """A generation is whatever has arrived when a batch ends with at least `offspring` in hand.

    Steps are worked out again from positions, so a candidate that arrives late is still of use.
    """

    covariance: Covariance
    mean: Floats
    scales: Floats  # the unit of each gene's steps, as a share of its range
    sigma: float
    step: Rate  # its widest standard deviation, as a share of the range
    offspring: int
    constrained_offspring: int  # the most, once the run has met constraints; 0 for no limit
    arrived: int
    unlearnt: int  # evaluations since the covariance was last updated
    forgotten: float
    least_deviation: Floats  # keeps integer variables from freezing
    sigma_path: Floats
    covariance_path: Floats
    shift: Floats
    scratch: Floats
    # These follow from the size of a generation.
    weighed: int
    weights: Floats
    mass: float  # the effective number of parents
    sigma_rate: float
    damping: float
    path_rate: float
    rank_one_rate: float
    rank_mu_rate: float

    def __init__(self, genes: Genes, champion: int, rng: Rng, wanted: int) -> None:
        super().__init__(genes, champion, rng, wanted)
        count = genes.count
        self.covariance = Triangular(count) if count <= MOST_CORRELATED else Diagonal(count)
        self.rows = self.pool.claim_rows(self.capacity)
        self.step = Rate()
        self.rates["step_size"] = self.step
        self.weights = np.zeros(self.capacity)
        self.mean, self.sigma_path, self.covariance_path = np.zeros((3, count))
        self.shift, self.scratch, self.least_deviation, self.scales = np.zeros((4, count))

    def begin_at(
        self,
        mean: Floats,
        sigma: float,
        offspring: int,
        keeps_covariance: bool,
        scales: Floats | float = 1.0,
    ) -> None:
        self.begin()
        if keeps_covariance and (abs(np.log10(self.scales) - np.log10(scales)) < 1).all():
            sigma /= self.covariance.deviations.max()
        else:
            self.covariance.reset()
        self.mean[:] = mean
        self.sigma_path[:] = 0
        self.covariance_path[:] = 0
        self.scales[:] = scales
        self.sigma = sigma
        self.offspring = min(offspring, self.capacity)
        self.arrived = self.unlearnt = self.forgotten = 0
        self.step.value = sigma * (self.covariance.deviations * scales).max()
        self.patience = int((20 + 60 * len(mean) / self.offspring) / (1 + self.genes.integer_share))
        self.least_deviation[:] = self.genes.grain / scales * min(0.25, 0.1 + 3 / len(mean))

    @python
    def _weigh(self) -> None:
        n, size = self.genes.count, self.size
        raw = math.log((size + 1) / 2) - np.log(np.arange(1, size + 1))
        good, bad = raw[: size // 2], raw[size // 2 :]
        mass, bad_mass = (float(side.sum() ** 2 / (side @ side)) for side in (good, bad))
        one = 1 / (2 * (self.covariance.freedom / n + 1) * (n + 1) ** 0.75 + mass / 2)
        many = min((mass + 1 / mass - 2 + size / (2 * size + 10)) * one, 1 - one)
        against = min(1 + one / many, 1 + 2 * bad_mass / (mass + 2))
        self.weights[:size] = np.concatenate([good / good.sum(), -against * bad / bad.sum()])
        self.weighed = size
        self.mass = mass
        self.rank_one_rate = one
        self.rank_mu_rate = many
        self.sigma_rate = (mass + 2) / (n + mass + 5)
        self.path_rate = math.sqrt(mass * one) / 2
        self.damping = 1 + self.sigma_rate + 2 * max(0, math.sqrt((mass - 1) / (n + 1)) - 1)

    @compiled
    def propose(self, row: int) -> int:
        position = self.genes.position(row)
        for i in range(len(position)):
            position[i] = self.rng.normal()
        self.covariance.stretch(position)
        mean, scales, sigma = self.mean, self.scales, self.sigma
        for i in range(len(position)):
            position[i] = mean[i] + sigma * position[i] * scales[i]
        return 0

    @compiled
    def receive(self, row: int, slot: int) -> None:
        if self.arrived < self.capacity:
            self.pool.copy(row, self.rows[self.arrived])
            self.arrived += 1

    @compiled
    def digest(self) -> None:
        if self.arrived < self.offspring:
            return
        self.size, self.arrived = self.arrived, 0
        if self.size != self.weighed:
            self._weigh()
        close_generation(self)
        if self.constrained and 0 < self.constrained_offspring < self.offspring:
            self.patience += int(60 * len(self.mean) / self.constrained_offspring)
            self.offspring = self.constrained_offspring
        covariance, mean, shift, white = self.covariance, self.mean, self.shift, self.scratch
        n = len(mean)
        scales = self.scales

        longest = math.sqrt(n) + 2 * n / (n + 2)  # only a late candidate is much longer
        for i in range(n):
            shift[i] = 0.0
        for rank in range(self.size):
            position = self.genes.position(self.rows[rank])
            weight = self.weights[rank]
            for i in range(n):
                white[i] = (position[i] - mean[i]) / scales[i] / self.sigma
            covariance.whiten(white)
            length = math.sqrt(dot(white, white, n)) + 1e-100
            scale = min(longest / length, 1.0) if weight > 0 else math.sqrt(n) / length
            blend(shift, 1.0, white, max(weight, 0.0) * scale, n)
            covariance.learn(white, self.rank_mu_rate * weight * scale * scale)
            self.forgotten += self.rank_mu_rate * weight

        rate = self.sigma_rate
        blend(self.sigma_path, 1 - rate, shift, math.sqrt(rate * (2 - rate) * self.mass), n)
        travelled = math.sqrt(dot(self.sigma_path, self.sigma_path, n) / n)
        covariance.stretch(shift)
        for i in range(n):
            mean[i] += self.sigma * shift[i] * scales[i]
        expected = 1 - 1 / (4 * n) + 1 / (21 * n * n)
        self.sigma *= math.exp(min(rate / self.damping * (travelled / expected - 1), 1.0))

        # While sigma is far too small, the path would lengthen the covariance in its place.
        rate = self.path_rate
        steady = travelled * travelled < 2 + 4 / (n + 1)
        blend(
            self.covariance_path,
            1 - rate,
            shift,
            steady * math.sqrt(rate * (2 - rate) * self.mass),
            n,
        )
        assign(white, self.covariance_path, 1.0)
        covariance.whiten(white)
        covariance.learn(white, self.rank_one_rate)
        self.forgotten += self.rank_one_rate

        self.unlearnt += self.size
        if self.unlearnt * n >= covariance.freedom:  # so the update costs no more than the sampling
            assign(white, self.least_deviation, 1 / self.sigma)
            covariance.update(self.forgotten, white)
            self.unlearnt = 0
            self.forgotten = 0.0
        widest = widest_share = 0.0
        for i in range(n):
            widest = max(widest, covariance.deviations[i])
            widest_share = max(widest_share, covariance.deviations[i] * scales[i])
        self.sigma = min(self.sigma, _WIDEST / widest_share)
        self.step.value = self.sigma * widest_share
        if not self.sigma * widest > _NARROWEST:
            self.running = False
