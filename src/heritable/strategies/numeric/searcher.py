"""What the searchers of the numeric portfolio have in common."""

import math

from heritable.native import compiled
from heritable.pool import COST, VIOLATION, Pool
from heritable.rng import Rng
from heritable.strategies.numeric.genes import Genes
from heritable.strategies.portfolio import Searcher

# Costs that differ by less than this fraction are taken to differ by rounding alone.
ROUNDING = 1e-13


@compiled
def rise(pool: Pool, row: int, base: int) -> float:
    """How much worse `row` is than `base`; its sign agrees with `pool.better`.

    It shapes models and tells when to give up. Who survives is left to `pool.better`.
    """
    violation, base_violation = pool.scores[row, VIOLATION], pool.scores[base, VIOLATION]
    if violation != base_violation:
        return violation - base_violation if base_violation > 0 else math.inf
    cost, base_cost = pool.scores[row, COST], pool.scores[base, COST]
    return 0.0 if cost == base_cost else cost - base_cost


@compiled(inline=True)
def level(pool: Pool, row: int) -> float:
    """The size of what `rise` measures at a row: its violation if it has one, or else its cost."""
    violation = pool.scores[row, VIOLATION]
    return violation if violation > 0 else abs(pool.cost(row))


class NumericSearcher(Searcher):
    """Makes one run at a time, each begun from Python. What it proposes is a position."""

    genes: Genes
    champion: int  # the row of the best point that any searcher has found
    best: int  # the row of the best point of this run
    pace: float  # its recent gain per step, or 0 if it does not go by steps

    def __init__(self, genes: Genes, champion: int, rng: Rng) -> None:
        super().__init__(genes.pool, rng)
        self.genes = genes
        self.champion = champion
        self.best = int(self.pool.claim_rows(1)[0])

    @property
    def champion_cost(self) -> float:
        return float(self.pool.scores[self.champion, COST])

    @property
    def best_cost(self) -> float:
        return float(self.pool.scores[self.best, COST])

    @property
    def has_champion(self) -> bool:
        return bool(self.pool.scores[self.champion, VIOLATION] < math.inf)

    def copy_champion(self, row: int) -> None:
        for table in (self.pool.words, self.pool.scores, self.pool.constraints.values):
            table[row] = table[self.champion]

    def begin(self) -> None:
        self.stamp = self.stamp + 1
        self.running = True
        self.spent = 0
        self.pool.scores[self.best] = math.inf
