"""CMA-ES whose steps stay large enough to show through noise, and whose answer is its mean."""

import math

import numpy as np

from heritable.native import Floats, Ints, compiled, python
from heritable.operators.stage import Rate
from heritable.pool import Batch, Pool
from heritable.strategies.base import CompiledStrategy, Streaming, Task
from heritable.strategies.initial import InitialPoints
from heritable.strategies.numeric.cmaes import CmaesSearcher, usual_offspring
from heritable.strategies.numeric.genes import Genes
from heritable.strategies.numeric.vectors import assign, blend

_LARGEST_POPULATION, _LARGEST_FOR_BATCHES = 512, 4096
# Step sizes, as shares of the range. Steps much wider than _WIDEST_HELD reflect off the bounds so
# often that the bounds attract the mean.
_FIRST_STEP, _WIDEST_HELD, _LOCAL_STEP, _LEAST_STEP = 0.2, 0.12, 0.05, 1e-14
_OVERHANG = 0.02  # how far the mean may lie outside the bounds, so that it can rest on one
_GENERATIONS_PER_GENE = 25  # that the budget must leave for the first population of a global run
_PAIRS_PER_DUPLICATE = 6
_NOTICEABLE, _FIRST_TARGET, _LAST_TARGET = 0.15, 0.7, 0.95  # levels of uncertainty
_EVALUATIONS_PER_GENE = 200  # after which the target is half-way from the first to the last
_SMOOTHING, _GAIN = 0.2, 0.6
_GENERATIONS_REMEMBERED = 30  # by the average, if the fitness may change


class NoisyCmaes(Streaming):
    """Some candidates are scored twice, and their change of rank measures the *uncertainty*.

    It is 0 without noise, and 1 if noise alone decides the ranks (Hansen and others, 2009). Where
    they re-evaluate more, this keeps the step size from shrinking past a target of uncertainty.
    The mean then wanders about the optimum, so its running average is the answer. Candidates come
    in mirrored pairs meanwhile, in which the curvature cancels and the slope stands out.
    """

    pool: Pool
    genes: Genes
    cma: CmaesSearcher
    initial: InitialPoints
    first_offspring: int
    started: bool
    has_covariance: bool
    proposed: int
    previous: Floats  # the position of the first candidate of a pair
    uncertainty: float
    average: Floats
    weight: float  # evaluations behind the average
    step: Rate

    has_centre = True

    def __init__(self, task: Task, changing: bool) -> None:
        self.pool = task.pool
        self.largest_batch = task.batch_size or 1
        self.changing = changing
        self.genes = genes = Genes(task.pool)
        most = min(max(_LARGEST_POPULATION, 2 * self.largest_batch), _LARGEST_FOR_BATCHES)
        self.cma = CmaesSearcher(genes, int(task.pool.claim_rows(1)[0]), task.rng(0), most)
        self.first_offspring = 2 * usual_offspring(genes.count)
        generations = _GENERATIONS_PER_GENE * genes.count
        self.affordable = 0 if changing else min((task.budget or 0) // generations, 50)
        self.initial = InitialPoints(task)
        self.previous = np.zeros(genes.count)
        self.average = genes.corner + 0.5
        if len(task.initial):
            first = self.initial.points[0].view(np.float64)[genes.free]
            self.average = (first - genes.origin) / genes.span
        self.step = Rate(_FIRST_STEP)
        self.rates = {"step_size": self.step}

    def follow(self, earlier: CompiledStrategy, noise: float) -> None:
        """Begin with the covariance that an earlier search has learnt, and steps to suit `noise`.

        That is a share of the spread of costs, which the steepest directions decide.
        """
        step = max(_FIRST_STEP * math.sqrt(min(noise, 1)), 1e-9)
        if (shape := earlier.learnt_shape()) is not None:
            covariance, scales = shape
            self.cma.covariance = covariance
            self.cma.scales[:] = scales
            self.has_covariance = True
            white = np.ones(self.genes.count)
            covariance.whiten(white)
            step *= math.sqrt(np.square(white).mean()) * covariance.deviations.max()
        self.step.value = min(step, _FIRST_STEP)

    def centre(self, row: int) -> bool:
        """Write the point that it would bet on, if anything has been learnt."""
        self.genes.positions()[row] = self.average
        self.genes.express(row)
        return self.cma.generations > 0

    @python
    def _begin(self) -> None:
        if self.step.value > _LOCAL_STEP:  # a large population smooths over local optima
            self.first_offspring = max(self.first_offspring, self.affordable)
        cma, keeps = self.cma, self.has_covariance
        scales = cma.scales if keeps else 1.0
        cma.begin_at(self.average, self.step.value, self.first_offspring, keeps, scales)
        self.started = True
        self.has_covariance = False
        self.weight = 0
        self.uncertainty = 0

    @compiled
    def ask(self, batch: Batch) -> None:
        if not self.started:
            self._begin()
        batch.count = self.largest_batch
        for i in range(batch.count):
            row = batch.rows[i]
            if self.initial.write(row):
                self.genes.locate(row)
                continue
            position = self.genes.position(row)
            turn = self.proposed % (2 * _PAIRS_PER_DUPLICATE)
            if turn == 1:
                assign(position, self.previous, 1.0)
            elif turn % 2 and self.uncertainty > _NOTICEABLE:
                assign(position, self.previous, -1.0)
                blend(position, 1.0, self.cma.mean, 2.0, len(position))
            else:
                self.cma.propose(row)
                assign(self.previous, position, 1.0)
            self.proposed += 1
            self.genes.express(row)

    @compiled
    def tell(self, batch: Batch) -> None:
        cma, generations = self.cma, self.cma.generations
        for i in range(batch.count):
            cma.receive(batch.rows[i], 0)
        cma.digest()
        self.count_told(batch.count)
        if cma.generations > generations:
            self._close_generation()

    @python
    def _close_generation(self) -> None:
        cma, genes, size = self.cma, self.genes, self.cma.size
        firsts = genes.positions()[cma.rows[:size], 0]  # in order of rank, and equal in duplicates
        ranks = firsts.argsort(kind="stable")
        for gap in np.diff(ranks)[np.diff(firsts[ranks]) == 0].tolist():
            self.uncertainty += _SMOOTHING * (3 * (gap - 1) / (size - 2) - self.uncertainty)
        cma.mean.clip(genes.floor - _OVERHANG, genes.ceiling + _OVERHANG, out=cma.mean)
        step = cma.sigma * float(cma.covariance.deviations.mean())
        rate = 1.0
        if self.uncertainty > _NOTICEABLE:
            self.weight += size
            if self.changing:
                self.weight = min(self.weight, _GENERATIONS_REMEMBERED * self.first_offspring)
            rate = 3 * size / (self.weight + 2 * size)  # weights grow with the square of time
            if not cma.constrained:  # wide steps would hold the mean far from the boundary
                held = max(self._least_step(), step)
                cma.sigma = cma.sigma * held / step
                step = held
        else:
            self.weight = self.weight / 2 + size
        self.average += rate * (cma.mean - self.average)
        wanted = 2 * int(0.8 * math.sqrt(self.weight))
        cma.offspring = min(max(self.first_offspring, wanted), cma.capacity)
        self.started = step > _LEAST_STEP
        self.step.value = step if self.started else _FIRST_STEP

    def _least_step(self) -> float:
        """Wide steps bias the mean of a lopsided optimum, so the target rises with the evidence."""
        lateness = self.weight / (self.weight + _EVALUATIONS_PER_GENE * self.genes.count)
        target = _FIRST_TARGET + lateness * (_LAST_TARGET - _FIRST_TARGET)
        return min(self.step.value * math.exp(_GAIN * (self.uncertainty - target)), _WIDEST_HELD)

    @compiled
    def forget_scores(self) -> None:
        self.weight = self.cma.size = self.cma.arrived = 0
        self.cma.offspring = min(self.first_offspring, self.cma.capacity)

    @compiled
    def members(self, rows: Ints) -> int:
        for i in range(self.cma.size):
            rows[i] = self.cma.rows[i]
        return self.cma.size
