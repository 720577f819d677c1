"""CMA-ES with active updates.

Symbols and equation numbers are those of Hansen (2016), "The CMA Evolution Strategy: A Tutorial",
Appendix A. The rates c1, cmu and cc are those of Akimoto and Hansen (2020). As in their diagonal
decoding, the genes' scales have rates of their own, since so few numbers can be learnt far sooner
than a whole covariance.
"""

import math

import numpy as np

from heritable.native import Floats, Struct, compiled, python
from heritable.operators.stage import Rate
from heritable.rng import Rng
from heritable.strategies.numeric.covariance import Covariance
from heritable.strategies.numeric.genes import Genes
from heritable.strategies.numeric.population import PopulationSearcher, close_generation
from heritable.strategies.numeric.vectors import assign, blend, dot

_NARROWEST, _WIDEST = 1e-17, 0.5  # standard deviations, as positions
_LONGEST = 1e200  # step size, beside open genes
_PLATEAU_GROWTH = 4.0


def usual_offspring(count: int) -> int:
    return 4 + int(3 * math.log(count))


class Learning(Struct):
    """The rates at which one part of the covariance is learnt, and its evolution path."""

    freedom: int  # how many numbers it has to learn
    cc: float  # the learning rate of the path
    c1: float  # of the rank-one update
    cmu: float  # of the rank-mu update
    alpha: float  # the sum of the negative weights, without its sign
    pc: Floats

    def __init__(self, count: int, freedom: int) -> None:
        self.freedom = freedom
        self.pc = np.zeros(count)

    def derive(self, size: int, mu_eff: float, mu_eff_minus: float) -> None:
        n = len(self.pc)
        self.c1 = c1 = 1 / (2 * (self.freedom / n + 1) * (n + 1) ** 0.75 + mu_eff / 2)
        self.cmu = min((mu_eff + 1 / mu_eff - 2 + size / (2 * size + 10)) * c1, 1 - c1)
        self.cc = math.sqrt(mu_eff * c1) / 2
        # (50) and (51). The update itself keeps the covariance positive definite, in place of (52).
        self.alpha = min(1 + c1 / self.cmu, 1 + 2 * mu_eff_minus / (mu_eff + 2))

    @compiled(inline=True)
    def rate_for(self, weight: float) -> float:
        """What a step of this weight counts for in the rank-mu update, by (47) and (53)."""
        return self.cmu * (weight if weight > 0 else self.alpha * weight)


class Parameters(Struct):
    """The weights and learning rates, which follow from the size of a generation."""

    size: int  # lambda
    weights: Floats  # by rank; the better half sums to 1 and the worse to -1
    mu_eff: float  # the effective number of parents
    c_sigma: float  # the learning rate of the step size's path
    d_sigma: float  # the damping of the step size
    scaling: Learning  # of each gene's scale
    shaping: Learning  # of the whole covariance

    def __init__(self, capacity: int, count: int) -> None:
        self.weights = np.zeros(capacity)
        self.scaling = Learning(count, count)
        # A covariance of lower rank has fewer numbers, but at their higher rates it learns noise.
        self.shaping = Learning(count, count * (count + 1) // 2)

    @python
    def derive(self, size: int, n: int) -> None:
        """For `n` genes."""
        raw = math.log((size + 1) / 2) - np.log(np.arange(1, size + 1))  # (49)
        good, bad = raw[: size // 2], raw[size // 2 :]
        mu_eff = float(good.sum() ** 2 / (good @ good))
        mu_eff_minus = float(bad.sum() ** 2 / (bad @ bad))
        self.weights[:size] = np.concatenate([good / good.sum(), -bad / bad.sum()])
        self.size = size
        self.mu_eff = mu_eff
        self.c_sigma = (mu_eff + 2) / (n + mu_eff + 5)  # (55), as is the damping
        self.d_sigma = 1 + self.c_sigma + 2 * max(0, math.sqrt((mu_eff - 1) / (n + 1)) - 1)
        self.scaling.derive(size, mu_eff, mu_eff_minus)
        self.shaping.derive(size, mu_eff, mu_eff_minus)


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
    samples: int  # that the covariance has noted since its last update
    least_deviation: Floats  # keeps integer variables from freezing
    p_sigma: Floats  # the evolution path of the step size
    y_w: Floats  # the weighted mean of the better steps
    y: Floats  # scratch for one step
    scratch: Floats

    def __init__(self, genes: Genes, champion: int, rng: Rng, wanted: int) -> None:
        super().__init__(genes, champion, rng, wanted)
        count = genes.count
        self.covariance = Covariance(count)
        self.rows = self.pool.claim_rows(self.capacity)
        self.step = Rate()
        self.rates["step_size"] = self.step
        self.parameters = Parameters(self.capacity, count)
        self.mean, self.p_sigma = np.zeros((2, count))
        self.y_w, self.y, self.scratch, self.least_deviation, self.scales = np.zeros((5, count))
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
        self.parameters.scaling.pc[:] = 0
        self.parameters.shaping.pc[:] = 0
        self.scales[:] = self.full_scales[:] = scales
        self.sigma = sigma
        self.offspring = min(offspring, self.capacity)
        self.arrived = 0
        self.samples = 0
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
            self.parameters.derive(self.size, n)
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
        y_w, y, z, parameters = self.y_w, self.y, self.scratch, self.parameters
        n = len(mean)
        longest = math.sqrt(n) + 2 * n / (n + 2)  # only a late candidate is much longer
        for i in range(n):
            y_w[i] = 0.0
        for rank in range(self.size):
            position = self.genes.position(self.rows[rank])
            weight = parameters.weights[rank]
            for i in range(n):
                y[i] = z[i] = (position[i] - mean[i]) / scales[i] / self.sigma
            covariance.whiten(z)
            length = math.sqrt(dot(z, z, n)) + 1e-100
            scale = min(longest / length, 1.0) if weight > 0 else math.sqrt(n) / length  # (46)
            assign(y, y, scale)
            assign(z, z, scale)
            blend(y_w, 1.0, z, max(weight, 0.0), n)
            covariance.learn(z, parameters.shaping.rate_for(weight))
            covariance.learn_scales(y, z, parameters.scaling.rate_for(weight))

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
        covariance, scratch = self.covariance, self.scratch
        scaling, shaping = self.parameters.scaling, self.parameters.shaping
        n = len(self.mean)
        # While sigma is far too small, the path would lengthen the covariance in its place.
        h_sigma = path_length * path_length < 2 + 4 / (n + 1)
        self._extend_path(scaling, h_sigma)
        covariance.learn_scales(scaling.pc, scratch, scaling.c1)
        self._extend_path(shaping, h_sigma)
        covariance.learn(scratch, shaping.c1)  # the rank-one term of (47)
        self.samples += self.size
        if self.samples * n >= covariance.entries:  # so it costs no more than the sampling
            assign(scratch, self.least_deviation, 1 / self.sigma)
            covariance.update(scratch)
            self.samples = 0

    @compiled
    def _extend_path(self, learning: Learning, h_sigma: bool) -> None:
        """Equation (45). Leaves the path in `scratch`, in white coordinates."""
        cc = learning.cc
        gain = math.sqrt(cc * (2 - cc) * self.parameters.mu_eff) if h_sigma else 0.0
        blend(learning.pc, 1 - cc, self.y_w, gain, len(self.mean))
        assign(self.scratch, learning.pc, 1.0)
        self.covariance.whiten(self.scratch)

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
