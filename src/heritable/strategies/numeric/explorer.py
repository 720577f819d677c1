"""What the searchers with a population have in common: ranking it, and knowing when to stop."""

import math

from heritable.native import compiled
from heritable.pool import VIOLATION, Pool, ahead
from heritable.rng import Rng
from heritable.strategies.numeric.genes import Genes
from heritable.strategies.numeric.searcher import ROUNDING, Searcher, rise

MOST_CORRELATED = 100  # genes; learning how they interact costs their square per evaluation
_MOST_WORDS = 2**22  # of positions in a population
_FLAT_GENERATIONS = 4
_HOPELESS = 10  # times its spread and recent gain, that a run may be behind the champion
_HOPEFUL = 3  # the same for the spread of costs alone, in a run against constraints
_FADING = 0.8  # of the lenience, at each check that finds the least violation not halved
_ROUGHLY = 1e-4  # the spread of costs, as a fraction, that ends a run with slack


class Explorer(Searcher):
    """Under constraints it may rank with *slack*: violations up to that size count as none.

    A population that ranks strictly stops where it first meets an equality or a narrow feasible
    region. With slack it moves along them, and closes in as the slack shrinks (Takahama and Sakai,
    2006). The champion is always chosen strictly.
    """

    capacity: int
    patience: int  # generations without a gain that end a run
    generations: int
    last_gain: int
    flat: int  # generations in a row whose better part all scored alike
    median: int  # the row of the best median member so far
    mark: int  # the row of the run's best at the last check of its prospects
    pressed: bool  # whether the last generation had a member that breaks the constraints
    slack: float
    lenience: float  # the share of a generation that the slack should let pass; 0 for no slack
    tightening: float  # the slack's factor when more pass; with 0 it is set afresh each generation

    def __init__(self, genes: Genes, champion: int, rng: Rng, wanted: int) -> None:
        super().__init__(genes, champion, rng)
        self.capacity = max(min(wanted, _MOST_WORDS // genes.count), 8)
        self.median, self.mark = self.pool.claim_rows(2).tolist()

    def begin(self) -> None:
        super().begin()
        self.generations = self.last_gain = self.flat = 0
        self.pressed, self.slack = False, 0.0
        self.pool.scores[self.median] = self.pool.scores[self.mark] = math.inf


@compiled(inline=True)
def prefers(pool: Pool, row: int, other: int, slack: float) -> bool:
    """`pool.better`, with slack."""
    own, others = pool.scores[row, VIOLATION], pool.scores[other, VIOLATION]
    return ahead(max(own, slack), pool.cost(row), max(others, slack), pool.cost(other))


@compiled
def _sort(explorer: Explorer, slack: float) -> None:
    pool, rows = explorer.pool, explorer.rows
    for i in range(1, explorer.size):
        row, place = rows[i], i
        while place and prefers(pool, row, rows[place - 1], slack):
            rows[place], place = rows[place - 1], place - 1
        rows[place] = row


@compiled
def _relax(explorer: Explorer) -> None:
    """Set the slack from a strictly sorted population, and sort it again with that."""
    pool, rows, usable = explorer.pool, explorer.rows, explorer.size
    while usable > 1 and pool.cost(rows[usable - 1]) == math.inf:
        usable -= 1
    explorer.pressed = 0 < pool.scores[rows[usable - 1], VIOLATION] < math.inf
    slack = 0.0
    if explorer.pressed:
        # Steps along a constraint are far shorter than the rim, so no gene would get out of it.
        explorer.genes.rim = 0.0
    if explorer.pressed and explorer.lenience:
        slack = pool.scores[rows[int(explorer.lenience * usable)], VIOLATION]
        if slack and explorer.tightening and explorer.generations > 1:
            passing, slack = slack <= explorer.slack, explorer.slack
            if passing:
                slack, explorer.last_gain = slack * explorer.tightening, explorer.generations
        # Closing in on a boundary is slow, so it is left to a strict run near the champion.
        lead = pool.cost(rows[0])
        spread = abs(pool.cost(rows[usable // 2]) - lead) + abs(pool.cost(rows[usable // 4]) - lead)
        feasible = pool.scores[explorer.best, VIOLATION] == 0
        champion = explorer.champion
        beaten = pool.scores[champion, VIOLATION] == 0 and lead >= pool.cost(champion)
        if spread < _ROUGHLY * abs(lead) and (feasible or beaten):
            explorer.running = False
    explorer.slack = slack
    if slack:
        _sort(explorer, slack)


@compiled
def _may_win(explorer: Explorer) -> bool:
    """Whether its costs, feasible or not, are within a few times their spread of the champion's."""
    pool, least, most = explorer.pool, math.inf, -math.inf
    for i in range(3 * explorer.size // 4):
        cost = pool.cost(explorer.rows[i])
        least, most = min(least, cost), max(most, cost)
    return least - _HOPEFUL * (most - least) < pool.cost(explorer.champion)


@compiled
def close_generation(explorer: Explorer) -> None:
    """Sort the population, best first; end a run that is done, stuck or hopelessly behind."""
    pool, rows, size, best = explorer.pool, explorer.rows, explorer.size, explorer.best
    _sort(explorer, 0.0)
    explorer.generations += 1
    for member, record in ((rows[0], best), (rows[size // 2], explorer.median)):
        if pool.better(member, record):
            pool.copy(member, record)
            explorer.last_gain = explorer.generations
    spread = rise(pool, rows[3 * size // 4], rows[0])
    explorer.flat = 0 if spread > ROUNDING * abs(pool.cost(rows[0])) else explorer.flat + 1
    stuck = explorer.generations - explorer.last_gain > explorer.patience
    if stuck or explorer.flat >= _FLAT_GENERATIONS:
        explorer.running = False
    if explorer.generations % (explorer.patience // 4) == 0:
        promise = spread + rise(pool, explorer.mark, best)
        if rise(pool, best, explorer.champion) > _HOPELESS * promise:
            violates = 0 < pool.scores[rows[size - 1], VIOLATION] < math.inf
            explorer.running &= violates and _may_win(explorer)
        if pool.scores[best, VIOLATION] > pool.scores[explorer.mark, VIOLATION] / 2:
            explorer.lenience *= _FADING  # or it might never reach the feasible region
        pool.copy(best, explorer.mark)
    _relax(explorer)
