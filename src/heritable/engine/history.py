"""Statistics of the population over a run, in bounded memory."""

import math

import numpy as np

from heritable.engine.diversity import Diversity
from heritable.engine.ledger import Ledger
from heritable.native import FloatRows, Floats, Ints, Struct, compiled, python, virtual
from heritable.operators.stage import Rate
from heritable.pool import VIOLATION, Pool
from heritable.results.history import COUNTS, SCORES
from heritable.strategies.base import CompiledStrategy

MOST_ROWS = 10_000
_COLUMNS = (*COUNTS, *SCORES, "std", "violation", "diversity")
(
    _GENERATION,
    _NFEV,
    _INVALID,
    _CHANGES,
    _BEST,
    _LEADER,
    _MEAN,
    _STD,
    _VIOLATION,
    _DIVERSITY,
    _RATES,
) = range(11)


class History(Struct):
    """A row per generation, within two limits.

    A row costs a pass over the population, so if a generation is less than a quarter of it, rows
    come once per population's worth of evaluations. At MOST_ROWS, every other row is dropped and
    rows come half as often.
    """

    pool: Pool
    ledger: Ledger
    strategy: CompiledStrategy
    rates: list[Rate]
    gauges: Floats  # the archive's, which end each row
    diversity: Diversity
    members: Ints
    table: FloatRows  # rows are only appended, and thinning makes a new table, so views stay true
    latest: Floats
    count: int
    spacing: int
    size: int  # of the population, at the last row
    due_generation: int
    due_nfev: int

    # A checkpoint stores the rows by name.
    transient = ("table", "members", "latest", "diversity", "gauges")

    def __init__(self, strategy: CompiledStrategy, ledger: Ledger) -> None:
        pool, archive = ledger.pool, ledger.archive
        self.pool = pool
        self.strategy = strategy
        self.ledger = ledger
        self.names = [*_COLUMNS, *strategy.rates, *archive.gauge_names]
        self.rates = list(strategy.rates.values())
        self.gauges = archive.gauges
        self.members = np.zeros(pool.row_count, np.int64)
        self.table = np.zeros((256, len(self.names)))
        self.latest = np.zeros(len(self.names))
        self.spacing = 1
        self.diversity = Diversity(pool)

    @property
    def rows(self) -> FloatRows:
        return self.table[: self.count]

    def continue_from(self, names: list[str], rows: FloatRows, spacing: int) -> None:
        """Take over the rows of earlier stages. A rate is NaN in the stages that lack it."""
        self.names += [name for name in names if name not in self.names]
        self.latest = np.full(len(self.names), np.nan)
        self.table = np.full((max(len(rows), len(self.table)), len(self.names)), np.nan)
        for column, name in enumerate(self.names):
            if name in names:
                self.table[: len(rows), column] = rows[:, names.index(name)]
        self.count = len(rows)
        self.spacing = spacing

    @compiled(inline=True)
    def note(self, told: int) -> None:
        """Add a row if one is due, now that `told` more candidates have been told."""
        nfev = self.ledger.nfev - self.ledger.final_checks
        if self.strategy.generation >= self.due_generation and (
            nfev >= self.due_nfev or 4 * told >= self.size
        ):
            self._append(nfev)

    @compiled
    def _append(self, nfev: int) -> None:
        is_repeat = self.count > 0 and self.table[self.count - 1, _NFEV] >= nfev
        if self.pool.cost(self.pool.best) == math.inf or is_repeat:
            return
        if self.count == len(self.table):
            self._make_room()
        self.size = self.measure(nfev)
        for column in range(len(self.latest)):
            self.table[self.count, column] = self.latest[column]
        self.count += 1
        self.due_generation = self.strategy.generation + self.spacing
        self.due_nfev = nfev + self.spacing * self.size

    @python
    def _make_room(self) -> None:
        kept = self.table
        if self.count == MOST_ROWS:
            kept = kept[::2]
            self.spacing = 2 * self.spacing
        table = np.zeros((min(4 * len(kept), MOST_ROWS), kept.shape[1]))
        table[: len(kept)] = kept
        self.table = table
        self.count = len(kept)

    @virtual
    def measure(self, nfev: int) -> int:
        """Describe the present in `latest`, as costs; returns the size of the population."""
        pool, members, row = self.pool, self.members, self.latest
        size = self.strategy.members(members)
        row[_GENERATION] = self.strategy.generation
        row[_NFEV] = nfev
        row[_INVALID] = self.ledger.invalid
        row[_CHANGES] = self.ledger.changes
        row[_VIOLATION] = pool.scores[pool.best, VIOLATION]
        row[_BEST] = pool.cost(pool.best)
        row[_DIVERSITY] = self.diversity.of(members, size)
        # Distances from the best keep the variance precise in one pass.
        origin = row[_BEST] if abs(row[_BEST]) < math.inf else 0.0
        row[_LEADER] = origin
        row[_MEAN] = origin
        row[_STD] = 0.0
        for scale in (1.0, 2.0**-540):  # the second is for scores whose squares overflow
            scored, leader, total, squares = 0, math.inf, 0.0, 0.0
            for i in range(size):
                cost = pool.cost(members[i])
                if abs(cost) < math.inf and pool.scores[members[i], VIOLATION] == 0:
                    scored = scored + 1
                    leader = min(leader, cost)
                    distance = cost * scale - origin * scale
                    total = total + distance
                    squares = squares + distance * distance
            if scored and squares < math.inf:
                row[_LEADER] = leader
                row[_MEAN] = (origin * scale + total / scored) / scale
                row[_STD] = math.sqrt(max(squares / scored - (total / scored) ** 2, 0.0)) / scale
                break
        for k in range(len(self.rates)):
            rate, total = self.rates[k], 0.0
            if not rate.column:
                row[_RATES + k] = rate.value
            else:
                for i in range(size):
                    total += rate.of(pool, members[i])
                row[_RATES + k] = total / size if size else math.nan
        for k in range(len(self.gauges)):
            row[_RATES + len(self.rates) + k] = self.gauges[k]
        return size
