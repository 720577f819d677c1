"""CMA-ES with active updates.

Symbols and equation numbers are those of Hansen (2016), "The CMA Evolution Strategy: A Tutorial",
Appendix A. The rates c1, cmu and cc are those of Akimoto and Hansen (2020).
"""

import math

import numpy as np

from heritable.native import Floats, Struct, compiled, python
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
_LONGEST = 1e200  # step size, beside open genes
_PLATEAU_GROWTH = 4.0


def usual_offspring(count: int) -> int:
    return 4 + int(3 * math.log(count))


class Parameters(Struct):
    """The weights and learning rates, which follow from the size of a generation."""

    size: int  # lambda
    weights: Floats  # by rank; those of the worse half are negative
    mu_eff: float  # the effective number of parents
    c_sigma: float  # the learning rate of the step size's path
    d_sigma: float  # the damping of the step size
    cc: float  # the learning rate of the covariance's path
    c1: float  # of the rank-one update
    cmu: float  # of the rank-mu update

    def __init__(self, capacity: int) -> None:
        self.weights = np.zeros(capacity)

    @python
    def derive(self, size: int, n: int, freedom: int) -> None:
        """For `n` genes, whose covariance has `freedom` numbers to learn."""
        raw = math.log((size + 1) / 2) - np.log(np.arange(1, size + 1))  # (49)
        good, bad = raw[: size // 2], raw[size // 2 :]
        mu_eff = float(good.sum() ** 2 / (good @ good))
        mu_eff_minus = float(bad.sum() ** 2 / (bad @ bad))
        c1 = 1 / (2 * (freedom / n + 1) * (n + 1) ** 0.75 + mu_eff / 2)
        cmu = min((mu_eff + 1 / mu_eff - 2 + size / (2 * size + 10)) * c1, 1 - c1)
        # (50) and (51). The update itself keeps the covariance positive definite, in place of (52).
        alpha = min(1 + c1 / cmu, 1 + 2 * mu_eff_minus / (mu_eff + 2))
        self.weights[:size] = np.concatenate([good / good.sum(), -alpha * bad / bad.sum()])  # (53)
        self.size = size
        self.mu_eff = mu_eff
        self.c1 = c1
        self.cmu = cmu
        self.cc = math.sqrt(mu_eff * c1) / 2
        self.c_sigma = (mu_eff + 2) / (n + mu_eff + 5)  # (55), as is the damping
        self.d_sigma = 1 + self.c_sigma + 2 * max(0, math.sqrt((mu_eff - 1) / (n + 1)) - 1)


class CmaesSearcher(PopulationSearcher):
    """A generation is whatever has arrived when a batch ends with at least `offspring` in hand.

    Steps are worked out again from positions, so a candidate that arrives late is still of use.
    """

    parameters: Parameters
    covariance: Covariance
    mean: Floats
    scales: Floats  # the unit of each gene's steps, as a share of its range
    full_scales: Floats  # as the run began with them
    has_open_genes: bool
    sigma: float
    step: Rate  # its widest standard deviation, as a share of the range
    offspring: int
    constrained_offspring: int  # the most, once the run has met constraints; 0 for no limit
    arrived: int
    least_deviation: Floats  # keeps integer variables from freezing
    p_sigma: Floats  # the evolution paths of the step size and of the covariance
    pc: Floats
    y_w: Floats  # the weighted mean of the better steps
    scratch: Floats

    def __init__(self, genes: Genes, champion: int, rng: Rng, wanted: int) -> None:
        super().__init__(genes, champion, rng, wanted)
        count = genes.count
        self.covariance = Triangular(count) if count <= MOST_CORRELATED else Diagonal(count)
        self.rows = self.pool.claim_rows(self.capacity)
        self.step = Rate()
        self.rates["step_size"] = self.step
        self.parameters = Parameters(self.capacity)
        self.mean, self.p_sigma, self.pc = np.zeros((3, count))
        self.y_w, self.scratch, self.least_deviation, self.scales = np.zeros((4, count))
        self.full_scales = np.zeros(count)
        self.has_open_genes = bool(genes.is_open.any())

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
        self.p_sigma[:] = 0
        self.pc[:] = 0
        self.scales[:] = self.full_scales[:] = scales
        self.sigma = sigma
        self.offspring = min(offspring, self.capacity)
        self.arrived = 0
        self.covariance.samples = 0
        self.covariance.forgotten = 0.0
        self.step.value = sigma * (self.covariance.deviations * scales).max()
        patience = 20 + 60 * len(mean) / self.offspring
        self.stagnation.patience = int(patience / (1 + self.genes.integer_share))
        self.least_deviation[:] = self.genes.grain / scales * min(0.25, 0.1 + 3 / len(mean))

    @compiled
    def propose(self, row: int) -> int:
        """Equations (38) to (40)."""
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
        n = len(self.mean)
        self.size = self.arrived
        self.arrived = 0
        if self.size != self.parameters.size:
            self.parameters.derive(self.size, n, self.covariance.freedom)
        close_generation(self)
        if self.constrained and 0 < self.constrained_offspring < self.offspring:
            self.stagnation.patience += int(60 * n / self.constrained_offspring)
            self.offspring = self.constrained_offspring
        self._recombine()
        path_length = self._move()
        self._update_covariance(path_length)
        self._limit_step_size()

    @compiled
    def _recombine(self) -> None:
        """Leave `y_w` of (41) in white coordinates, and note the rank-mu term of (47)."""
        covariance, mean, scales = self.covariance, self.mean, self.scales
        y_w, z, cmu = self.y_w, self.scratch, self.parameters.cmu
        n = len(mean)
        longest = math.sqrt(n) + 2 * n / (n + 2)  # only a late candidate is much longer
        for i in range(n):
            y_w[i] = 0.0
        for rank in range(self.size):
            position = self.genes.position(self.rows[rank])
            weight = self.parameters.weights[rank]
            for i in range(n):
                z[i] = (position[i] - mean[i]) / scales[i] / self.sigma
            covariance.whiten(z)
            length = math.sqrt(dot(z, z, n)) + 1e-100
            scale = min(longest / length, 1.0) if weight > 0 else math.sqrt(n) / length  # (46)
            blend(y_w, 1.0, z, max(weight, 0.0) * scale, n)
            covariance.learn(z, cmu * weight * scale * scale)
            covariance.forgotten += cmu * weight

    @compiled
    def _move(self) -> float:
        """Update the mean and the step size. Returns the length of `p_sigma` over the root of n."""
        parameters, mean, y_w, p_sigma = self.parameters, self.mean, self.y_w, self.p_sigma
        n = len(mean)
        c_sigma = parameters.c_sigma
        gain = math.sqrt(c_sigma * (2 - c_sigma) * parameters.mu_eff)
        blend(p_sigma, 1 - c_sigma, y_w, gain, n)  # (43)
        self.covariance.stretch(y_w)
        for i in range(n):
            mean[i] += self.sigma * y_w[i] * self.scales[i]  # (42)
        length = math.sqrt(dot(p_sigma, p_sigma, n) / n)
        expected = 1 - 1 / (4 * n) + 1 / (21 * n * n)
        change = c_sigma / parameters.d_sigma * (length / expected - 1)
        self.sigma *= math.exp(min(change, 1.0))  # (44)
        return length

    @compiled
    def _update_covariance(self, path_length: float) -> None:
        parameters, covariance, scratch = self.parameters, self.covariance, self.scratch
        n = len(self.mean)
        cc = parameters.cc
        # While sigma is far too small, the path would lengthen the covariance in its place.
        h_sigma = path_length * path_length < 2 + 4 / (n + 1)
        gain = math.sqrt(cc * (2 - cc) * parameters.mu_eff) if h_sigma else 0.0
        blend(self.pc, 1 - cc, self.y_w, gain, n)  # (45)
        assign(scratch, self.pc, 1.0)
        covariance.whiten(scratch)
        covariance.learn(scratch, parameters.c1)  # the rank-one term of (47)
        covariance.forgotten += parameters.c1
        covariance.samples += self.size
        if covariance.samples * n >= covariance.freedom:  # so it costs no more than the sampling
            assign(scratch, self.least_deviation, 1 / self.sigma)
            covariance.update(scratch)
            covariance.samples = 0
            covariance.forgotten = 0.0

    @compiled
    def _limit_scales(self) -> None:
        """Keep each gene's steps within its own bounds, so that it holds back no open gene."""
        deviations, room = self.covariance.deviations, self.genes.room
        for i in range(len(deviations)):
            most = _WIDEST * room[i] / (self.sigma * deviations[i])
            self.scales[i] = min(self.full_scales[i], most)

    @compiled
    def _limit_step_size(self) -> None:
        """Keep the steps within the box, and end a run whose steps have vanished."""
        deviations = self.covariance.deviations
        if self.has_open_genes:
            if self.stagnation.flat == self.generations:  # the run has seen only a plateau
                self.sigma *= _PLATEAU_GROWTH
            self._limit_scales()
        widest = widest_share = 0.0
        for i in range(len(deviations)):
            widest = max(widest, deviations[i])
            widest_share = max(widest_share, deviations[i] * self.scales[i])
        self.sigma = min(self.sigma, _LONGEST if self.has_open_genes else _WIDEST / widest_share)
        self.step.value = self.sigma * widest_share
        if not self.sigma * widest > _NARROWEST:
            self.running = False
