"""What the searchers with a population have in common: ranking it, and knowing when to stop."""

import math

from heritable.native import compiled
from heritable.rng import Rng
from heritable.strategies.numeric.genes import Genes
from heritable.strategies.numeric.searcher import ROUNDING, Searcher, rise

MOST_CORRELATED = 100  # genes; learning how they interact costs their square per evaluation
_MOST_WORDS = 2**22  # of positions in a population
_FLAT_GENERATIONS = 4
_HOPELESS = 10  # times its spread and recent gain, that a run may be behind the champion


class Explorer(Searcher):
    capacity: int
    patience: int  # generations without a gain that end a run
    generations: int
    last_gain: int
    flat: int  # generations in a row whose better part all scored alike
    median: int  # the row of the best median member so far
    mark: int  # the row of the run's best at the last check of its prospects

    def __init__(self, genes: Genes, champion: int, rng: Rng, wanted: int) -> None:
        super().__init__(genes, champion, rng)
        self.capacity = max(min(wanted, _MOST_WORDS // genes.count), 8)
        self.median, self.mark = self.pool.claim_rows(2).tolist()

    def begin(self) -> None:
        super().begin()
        self.generations = self.last_gain = self.flat = 0
        self.pool.scores[self.median] = self.pool.scores[self.mark] = math.inf


@compiled
def close_generation(explorer: Explorer) -> None:
    """Sort the population, best first; end a run that is done, stuck or hopelessly behind."""
    pool, rows, size, best = explorer.pool, explorer.rows, explorer.size, explorer.best
    for i in range(1, size):
        row, place = rows[i], i
        while place and pool.better(row, rows[place - 1]):
            rows[place], place = rows[place - 1], place - 1
        rows[place] = row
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
            explorer.running = False
        pool.copy(best, explorer.mark)
