"""What the portfolio asks of the searches that share its evaluations."""

import math

from heritable.native import Ints, Struct, compiled, virtual
from heritable.pool import COST, VIOLATION, Pool
from heritable.rng import Rng
from heritable.strategies.numeric.genes import Genes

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


class Searcher(Struct):
    """Makes one run at a time, each begun from Python."""

    pool: Pool
    genes: Genes
    rng: Rng
    champion: int  # the row of the best point that any searcher has found
    best: int  # the row of the best point of this run
    stamp: int  # candidates proposed under another stamp are out of date
    running: bool
    step: float  # its widest standard deviation as a share of the range, if it has one
    spent: int  # evaluations in this run
    rows: Ints  # the first `size` are its scored population
    size: int

    def __init__(self, genes: Genes, champion: int, rng: Rng) -> None:
        self.pool, self.genes, self.champion, self.rng = genes.pool, genes, champion, rng
        self.best = int(self.pool.claim_rows(1)[0])

    @property
    def champion_cost(self) -> float:
        return float(self.pool.scores[self.champion, COST])

    @property
    def best_cost(self) -> float:
        return float(self.pool.scores[self.best, COST])

    @property
    def has_champion(self) -> bool:
        return self.champion_cost < math.inf

    def copy_champion(self, row: int) -> None:
        for table in (self.pool.words, self.pool.scores):
            table[row] = table[self.champion]

    def begin(self) -> None:
        self.stamp, self.running, self.spent, self.size = self.stamp + 1, True, 0, 0
        self.pool.scores[self.best] = math.inf

    @virtual
    def propose(self, row: int) -> int:
        """Write a position. Returns a slot for `receive`, or -1 if it must wait for scores."""
        raise NotImplementedError

    @virtual
    def receive(self, row: int, slot: int) -> None:
        """Take note of a scored candidate, whose row stays with the caller."""
        raise NotImplementedError

    @virtual
    def digest(self) -> None:
        """Act on what was received, at the end of a batch."""
        raise NotImplementedError
