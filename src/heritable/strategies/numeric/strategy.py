"""The strategy that deals candidates to the searchers, and their scores back."""

import math

import numpy as np

from heritable.native import Floats, Ints, compiled, python
from heritable.pool import TIMES_EVALUATED, VIOLATION, Batch, Pool
from heritable.strategies.base import Streaming, Task
from heritable.strategies.initial import NO_ROW, InitialPoints
from heritable.strategies.migration import Individuals, adopt_best_migrant
from heritable.strategies.numeric.cmaes import CmaesSearcher
from heritable.strategies.numeric.covariance import Covariance
from heritable.strategies.numeric.genes import Genes
from heritable.strategies.numeric.population import MOST_CORRELATED, PopulationSearcher
from heritable.strategies.numeric.restarts import Restarts, Runs
from heritable.strategies.numeric.searcher import NumericSearcher, level, rise
from heritable.strategies.portfolio import NOBODY, Portfolio

_CREEPING_SHARE, _SLOW_PACE = 0.1, 0.2


class NumericStrategy(Streaming):
    """Whenever the local searcher is waiting for scores, the population fills the batch."""

    pool: Pool
    genes: Genes
    runs: Runs
    searchers: list[NumericSearcher]
    champion: int
    portfolio: Portfolio
    populations: list[PopulationSearcher]  # the first of the searchers
    population: PopulationSearcher  # the first of those, whose rates the history has
    initial: InitialPoints
    has_dear_gradients: bool
    remembers: bool  # whether the champion's row holds a point, scored or not

    plain = ("restarts",)
    takes_migrants = True

    def __init__(self, task: Task, restarts: Restarts) -> None:
        self.pool = task.pool
        self.largest_batch = task.batch_size or 1
        self.restarts = restarts
        self.runs = restarts.runs
        self.searchers = restarts.searchers
        self.populations = [one.population for one in restarts.populations]
        self.population = self.populations[0]
        self.genes = self.population.genes
        self.champion = self.population.champion
        self.portfolio = Portfolio(task.pool, self.searchers, self.largest_batch)
        self.rates = dict(self.population.rates)
        self.initial = InitialPoints(task)
        has_many = int(self.genes.is_open.sum()) > MOST_CORRELATED
        self.has_dear_gradients = has_many and not task.uses_gradient
        restarts.start_over(len(task.initial))

    @compiled
    def ask(self, batch: Batch) -> None:
        runs = self.runs
        if runs.is_due:
            self._plan()
        if runs.local != NOBODY:
            local = self.searchers[runs.local]
            leads = not self.pool.better(self.champion, local.best)
            local.share = runs.leading_share if leads else runs.local_share
            if self.has_dear_gradients and self._creeps(local):
                local.share = _CREEPING_SHARE
        batch.count = self.largest_batch
        for i in range(batch.count):
            row = batch.rows[i]
            self.disown(row)
            if not self.initial.write(row):
                self.portfolio.deal(row)
                self.genes.express(row)

    @compiled
    def _creeps(self, local: NumericSearcher) -> bool:
        """Whether a descent's lead and its steps are small beside the population's spread.

        It then polishes a lucky sample, such as a controller that is sensitive to every weight,
        while the population is the likelier to find a better kind.
        """
        population = self.populations[self.runs.population]
        spread = population.spread
        lead = rise(self.pool, population.best, local.best)
        slow = _SLOW_PACE * min(level(self.pool, local.best), spread)
        return 0 < local.pace < slow and lead < spread < math.inf

    @python
    def _plan(self) -> None:
        with np.errstate(all="ignore"):  # costs may be of any size, or infinite
            self.restarts.plan()

    @compiled
    def disown(self, row: int) -> None:
        """Label a candidate as no searcher's, with the champion's rates."""
        columns = self.pool.floats(row)
        inherited = self.pool.floats(self.champion)
        self.portfolio.disown(row)
        first_rates = self.population.first_rates
        for k in range(len(first_rates)):
            column = self.population.rate_column + k
            columns[column] = inherited[column] if self.remembers else first_rates[k]

    @compiled
    def tell(self, batch: Batch) -> None:
        pool, runs = self.pool, self.runs
        for i in range(batch.count):
            row = batch.rows[i]
            if pool.better(row, self.champion):
                pool.copy(row, self.champion)
                self.genes.locate(self.champion)
                runs.holder = self.portfolio.owner_of(row)
                self.remembers = True
            self.portfolio.deliver(row)
            runs.paid += pool.scores[row, TIMES_EVALUATED] > 0
        self.portfolio.digest()
        runs.told += batch.count
        runs.is_due |= runs.told >= runs.alarm
        runs.is_due |= runs.is_opening and (pool.constraints.count > 0 or pool.details.are_given)
        for owner in (runs.population, runs.local):
            runs.is_due |= owner != NOBODY and not self.searchers[owner].running
        self.count_told(batch.count)

    @compiled
    def forget_scores(self) -> None:
        self._start_over()

    @python
    def _start_over(self) -> None:
        self.initial.start_over(self.champion if self.remembers else NO_ROW)
        self.pool.scores[self.champion] = math.inf
        self.restarts.start_over(self.initial.left())

    @compiled
    def members(self, rows: Ints) -> int:
        """The champion, and the population without its own copy of it."""
        population = self.populations[self.runs.population]
        rows[0] = self.champion
        count = 1
        met = False
        for i in range(population.size):
            if met or self.pool.better(self.champion, population.rows[i]):
                rows[count] = population.rows[i]
                count = count + 1
            else:
                met = True
        return count if self.pool.scores[self.champion, VIOLATION] < math.inf else 0

    def spent_by_part(self) -> dict[str, int]:
        return self.restarts.spent_by_part()

    def part_that_found(self) -> str | None:
        return self.restarts.part_that_found()

    def learnt_shape(self) -> tuple[Covariance, Floats] | None:
        """The covariance of CMA-ES, and the units that it is in."""
        cma = self.population
        if isinstance(cma, CmaesSearcher) and cma.generations:
            return cma.covariance, cma.scales
        return None

    def welcome(self, migrants: Individuals, batch: Batch) -> None:
        if adopt_best_migrant(self.pool, self.champion, migrants, batch):
            self.genes.locate(self.champion)
            self.runs.holder = NOBODY
            self.remembers = True
