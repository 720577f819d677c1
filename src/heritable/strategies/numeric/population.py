"""What the searchers with a population have in common: ranking it, and knowing when to stop."""

import math

import numpy as np

from heritable.native import Floats, Ints, Struct, compiled
from heritable.operators.stage import Rate
from heritable.pool import VIOLATION, Pool, ahead
from heritable.rng import Rng
from heritable.strategies.numeric.genes import Genes
from heritable.strategies.numeric.searcher import ROUNDING, NumericSearcher, level, rise

MOST_CORRELATED = 100  # genes; learning how they interact costs their square per evaluation
_MOST_WORDS = 2**22  # of positions in a population
_FLAT_GENERATIONS = 4
_HOPELESS = 10  # times its spread and recent gain, that a run may be behind the champion
_HOPEFUL = 3  # the same for the spread of costs alone, in a run against constraints
# A run that has not halved its violation since the last check lets fewer members pass as feasible.
_FADING = 0.8
_ROUGHLY = 1e-4  # the spread of costs, as a fraction, that ends a run with an epsilon level


class EpsilonLevel(Struct):
    """Under constraints, violations up to this level count as none when members are ranked.

    A population that ranks strictly stops where it first meets an equality or a narrow feasible
    region. With a level it moves along them, and closes in as the level falls (Takahama and Sakai,
    2006). The champion is always chosen strictly.
    """

    value: float
    quantile: float  # the share of a generation that should count as feasible, or 0
    tightening: float  # the value's factor when more pass; with 0 it is set afresh each generation


class Stagnation(Struct):
    """The signs that a run has stopped gaining."""

    patience: int  # generations without a gain that end a run
    last_gain: int
    flat: int  # generations in a row whose better part all scored alike
    median: int  # the row of the best median member so far
    mark: int  # the row of the run's best at the last check of its prospects

    def __init__(self, pool: Pool) -> None:
        self.median, self.mark = pool.claim_rows(2).tolist()

    def clear(self, pool: Pool) -> None:
        self.last_gain = self.flat = 0
        pool.scores[self.median] = pool.scores[self.mark] = math.inf


class PopulationSearcher(NumericSearcher):
    """A searcher whose run goes by generations, each ended by `close_generation`."""

    rows: Ints  # the first `size` are its scored members
    size: int
    rate_column: int  # where its members' rate genes begin, if they have any
    first_rates: Floats
    capacity: int
    generations: int
    spread: float  # of the last generation's scores, from its best to its third quartile
    stagnation: Stagnation
    constrained: bool  # whether the last generation had a member that breaks the constraints
    epsilon: EpsilonLevel

    def __init__(self, genes: Genes, champion: int, rng: Rng, wanted: int) -> None:
        super().__init__(genes, champion, rng)
        self.capacity = max(min(wanted, _MOST_WORDS // genes.count), 8)
        self.first_rates = np.zeros(0)
        self.rates: dict[str, Rate] = {}
        self.stagnation = Stagnation(self.pool)
        self.epsilon = EpsilonLevel()

    def begin(self) -> None:
        super().begin()
        self.size = self.generations = 0
        self.constrained = False
        self.epsilon.value = 0.0
        self.stagnation.clear(self.pool)


@compiled(inline=True)
def prefers(pool: Pool, row: int, other: int, epsilon: float) -> bool:
    """`pool.better`, with an epsilon level."""
    own, others = pool.scores[row, VIOLATION], pool.scores[other, VIOLATION]
    return ahead(max(own, epsilon), pool.cost(row), max(others, epsilon), pool.cost(other))


@compiled
def _sort(population: PopulationSearcher, epsilon: float) -> None:
    pool, rows = population.pool, population.rows
    for i in range(1, population.size):
        row, place = rows[i], i
        while place and prefers(pool, row, rows[place - 1], epsilon):
            rows[place] = rows[place - 1]
            place = place - 1
        rows[place] = row


@compiled
def _relax(population: PopulationSearcher) -> None:
    """Set the epsilon level from a strictly sorted population, and sort it again with that."""
    pool, rows, usable = population.pool, population.rows, population.size
    while usable > 1 and pool.scores[rows[usable - 1], VIOLATION] == math.inf:
        usable -= 1
    population.constrained = 0 < pool.scores[rows[usable - 1], VIOLATION] < math.inf
    epsilon = 0.0
    if population.constrained:
        # Steps along a constraint are far shorter than the margin, so no gene would get out of it.
        population.genes.margin = 0.0
    # Where the fitness has no value outside the constraints, there is nothing to gain by leaving.
    has_costs = pool.cost(rows[usable - 1]) < math.inf
    if population.constrained and population.epsilon.quantile and has_costs:
        epsilon = pool.scores[rows[int(population.epsilon.quantile * usable)], VIOLATION]
        if epsilon and population.epsilon.tightening and population.generations > 1:
            passing = epsilon <= population.epsilon.value
            epsilon = population.epsilon.value
            if passing:
                epsilon = epsilon * population.epsilon.tightening
                population.stagnation.last_gain = population.generations
        # Closing in on a boundary is slow, so it is left to a strict run near the champion.
        lead = pool.cost(rows[0])
        spread = abs(pool.cost(rows[usable // 2]) - lead) + abs(pool.cost(rows[usable // 4]) - lead)
        feasible = pool.scores[population.best, VIOLATION] == 0
        champion = population.champion
        beaten = pool.scores[champion, VIOLATION] == 0 and lead >= pool.cost(champion)
        if spread < _ROUGHLY * abs(lead) and (feasible or beaten):
            population.running = False
    population.epsilon.value = epsilon
    if epsilon:
        _sort(population, epsilon)


@compiled
def _may_win(population: PopulationSearcher) -> bool:
    """Whether its costs, feasible or not, are within a few times their spread of the champion's."""
    pool = population.pool
    least = math.inf
    most = -math.inf
    for i in range(3 * population.size // 4):
        cost = pool.cost(population.rows[i])
        least = min(least, cost)
        most = max(most, cost)
    return least - _HOPEFUL * (most - least) < pool.cost(population.champion)


@compiled
def close_generation(population: PopulationSearcher) -> None:
    """Sort the population, best first; end a run that is done, stuck or hopelessly behind."""
    pool, rows, size, best = population.pool, population.rows, population.size, population.best
    stagnation = population.stagnation
    _sort(population, 0.0)
    population.generations += 1
    for member, record in ((rows[0], best), (rows[size // 2], stagnation.median)):
        if pool.better(member, record):
            pool.copy(member, record)
            stagnation.last_gain = population.generations
    population.spread = spread = rise(pool, rows[3 * size // 4], rows[0])
    stagnation.flat = 0 if spread > ROUNDING * level(pool, rows[0]) else stagnation.flat + 1
    stuck = population.generations - stagnation.last_gain > stagnation.patience
    if stuck or stagnation.flat >= _FLAT_GENERATIONS:
        population.running = False
    if population.generations % (stagnation.patience // 4) == 0:
        promise = spread + rise(pool, stagnation.mark, best)
        if rise(pool, best, population.champion) > _HOPELESS * promise:
            violates = 0 < pool.scores[rows[size - 1], VIOLATION] < math.inf
            population.running &= violates and _may_win(population)
        if pool.scores[best, VIOLATION] > pool.scores[stagnation.mark, VIOLATION] / 2:
            population.epsilon.quantile *= _FADING  # or it might never reach the feasible region
        pool.copy(best, stagnation.mark)
    _relax(population)
