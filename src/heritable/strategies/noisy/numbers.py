"""CMA-ES whose population grows when noise stalls it, and whose answer is its averaged mean."""

import math

import numpy as np

from heritable.native import Floats, Ints, WordRows, compiled, python
from heritable.operators.stage import Rate
from heritable.pool import COST, VIOLATION, Batch, Pool, copy_words
from heritable.strategies.base import Streaming, Task
from heritable.strategies.numeric.cmaes import CmaesSearcher, usual_offspring
from heritable.strategies.numeric.genes import Genes
from heritable.strategies.numeric.vectors import blend

_LARGEST_POPULATION, _LARGEST_FOR_BATCHES = 512, 4096
_FIRST_SIGMA, _LEAST_SIGMA = 0.2, 1e-14
_GENERATIONS_PER_GENE = 25  # that the budget must leave for the first population
_WINDOW = 10  # generations between judgements of progress, at least
_SIGNIFICANT = 2.1  # standard errors
_REGAINED = 0.7  # after a stall the step goes back to this share of what it was


class Averaging(Streaming):
    """A window of generations in which the median cost does not fall is a *stall*.

    The mean then wanders about the optimum, so its average is the better point. The step is not
    let shrink far meanwhile: that would sink the differences between candidates in the noise.
    """

    pool: Pool
    genes: Genes
    cma: CmaesSearcher
    changing: bool
    first_offspring: int
    started: bool
    medians: Floats  # of the window's generations
    filled: int
    window_mean: Floats
    averaged: Floats  # over the windows since progress was last seen
    weight: float  # evaluations behind `averaged`
    width: float  # of the distribution, when the window began
    initial: WordRows
    initial_sent: int
    step: Rate

    def __init__(self, task: Task, changing: bool) -> None:
        self.pool, self.largest_batch, self.changing = task.pool, task.batch_size or 1, changing
        self.genes = genes = Genes(task.pool)
        most = min(max(_LARGEST_POPULATION, 2 * self.largest_batch), _LARGEST_FOR_BATCHES)
        self.cma = CmaesSearcher(genes, int(task.pool.claim_rows(1)[0]), task.rng(0), most)
        affordable = 0 if changing else (task.budget or 0) // (_GENERATIONS_PER_GENE * genes.count)
        self.first_offspring = max(min(affordable, 50), 2 * usual_offspring(genes.count))
        self.medians = np.zeros(_WINDOW + 2 * int(math.sqrt(genes.count)))
        self.window_mean, self.averaged = np.zeros((2, genes.count))
        self.initial = np.ascontiguousarray(task.initial[:, : task.space.width])
        self.step = Rate(_FIRST_SIGMA)
        self.rates = {"step_size": self.step}

    def centre(self, row: int) -> bool:
        """Write the point that it would bet on, if anything has been learnt."""
        self.genes.positions()[row] = self.averaged if self.weight else self.cma.mean
        self.genes.express(row)
        return self.cma.generations > 0

    @python
    def _begin(self) -> None:
        cma, genes = self.cma, self.genes
        if not cma.stamp:
            cma.mean[:] = genes.floor + 0.5
            if len(self.initial):
                values = self.initial.view(np.float64)[:, genes.free].mean(axis=0)
                cma.mean[:] = (values - genes.origin) / genes.span
        cma.begin_at(cma.mean, _FIRST_SIGMA, self.first_offspring, keeps_covariance=False)
        self.started, self.filled, self.weight, self.width = True, 0, 0, _FIRST_SIGMA

    @compiled
    def ask(self, batch: Batch) -> None:
        if not self.started:
            self._begin()
        batch.count = self.largest_batch
        for i in range(batch.count):
            row = batch.rows[i]
            if self.initial_sent < len(self.initial):
                copy_words(self.initial[self.initial_sent], self.pool.genome(row))
                self.genes.locate(row)
                self.initial_sent += 1
            else:
                self.cma.propose(row)
                self.genes.express(row)

    @compiled
    def tell(self, batch: Batch) -> None:
        cma, generations = self.cma, self.cma.generations
        for i in range(batch.count):
            cma.receive(batch.rows[i], 0)
        cma.digest()
        self.count_told(batch.count)
        if cma.generations > generations:
            scores = self.pool.scores[cma.rows[cma.size // 3]]
            self.medians[self.filled] = scores[VIOLATION] if scores[VIOLATION] else scores[COST]
            self.filled += 1
            blend(self.window_mean, 1 - 1 / self.filled, cma.mean, 1 / self.filled, len(cma.mean))
            if self.filled == len(self.medians):
                self._judge()

    @python
    def _judge(self) -> None:
        cma, half = self.cma, len(self.medians) // 2
        # Ranks are blind to the scale and to infinite costs.
        earlier, later = self.medians[:half, None], self.medians[half:]
        wins = (earlier > later).mean() + (earlier == later).mean() / 2
        progress = (wins - 0.5) / math.sqrt((2 * half + 1) / (12 * half * half))
        width = cma.sigma * float(cma.covariance.deviations.mean())
        if progress > _SIGNIFICANT or self.changing:
            self.weight = 0
        if progress <= _SIGNIFICANT:
            evaluations = len(self.medians) * cma.size
            self.weight += evaluations
            self.averaged += evaluations / self.weight * (self.window_mean - self.averaged)
            most = 4 * self.first_offspring if self.changing else cma.capacity
            cma.offspring = min(2 * cma.offspring, most, cma.capacity)
            cma.sigma *= max(_REGAINED * self.width / width, 1)
        self.width = self.step.value = cma.sigma * float(cma.covariance.deviations.mean())
        self.filled = 0
        if not self.width > _LEAST_SIGMA:
            self.started = False

    @compiled
    def forget_scores(self) -> None:
        self.started, self.cma.size, self.cma.generations = False, 0, 0

    @compiled
    def members(self, rows: Ints) -> int:
        for i in range(self.cma.size):
            rows[i] = self.cma.rows[i]
        return self.cma.size
