"""What a search with several objectives remembers, whatever its strategy forgets."""

import math
from collections.abc import Sequence
from typing import Any, cast

import numpy as np
from numba import uint64

from heritable.native import FloatRows, Floats, Ints, Struct, WordRows, compiled, virtual
from heritable.operators.fronts.ranking import Ranking, ranking_for
from heritable.operators.fronts.survival import FRONT
from heritable.operators.fronts.thinning import DROPPED, Thinning
from heritable.operators.population import Population
from heritable.pool import OBJECTIVES, VIOLATION, Pool
from heritable.strategies.base import CompiledStrategy, FrontKeeping

# The size of a front, at most, unless batches are larger. Keeping it costs each evaluation
# log(size) with two objectives, but size itself with more.
SIZE_FOR_TWO, SIZE_FOR_MORE = 1000, 300
MOST_SNAPSHOTS = 64


class Archive(Struct):
    """Keeps nothing: with one objective, `pool.best` is the whole answer."""

    gauge_names: Sequence[str] = ()  # what the history records of it
    gauges = np.zeros(0)

    @virtual
    def offer(self, row: int) -> None:
        """Consider a point as soon as it has a usable score."""

    @virtual
    def note_told(self, nfev: int) -> None:
        pass

    def clear(self) -> None:
        pass

    def front(self) -> tuple[WordRows, FloatRows]:
        return np.zeros((0, 0), np.uint64), np.zeros((0, 0))

    def restore(self, genomes: WordRows, scores: FloatRows) -> None:
        pass

    def continue_from(self, earlier: Any) -> None:
        """Take over what the archive of the previous stage holds."""

    def snapshots(self) -> dict[int, FloatRows]:
        return {}


class FrontFilter(Struct):
    """Finds the non-dominated among some rows, and thins them. The best in each objective stays."""

    ranking: Ranking
    thinning: Thinning

    def __init__(self, pool: Pool, capacity: int, thinning: type[Thinning]) -> None:
        self.ranking = ranking_for(pool, capacity, by_genome=True)
        self.thinning = thinning(pool.objectives, capacity)
        self.thinning.keeps_ends = True

    @virtual
    def keep_front(self, rows: Ints, size: int) -> int:
        """Move `size` rows at most to the start, by rising first cost, and return how many."""
        ranking, thinning, kept = self.ranking, self.thinning, 0
        if len(rows) == 0:
            return 0
        for i in range(len(rows)):
            ranking.rows[i] = rows[i]
        ranking.rank(len(rows), 1)
        thinning.thin(ranking, 0, size)
        for i in range(thinning.count):
            if thinning.worth[i] != DROPPED:
                candidate = uint64(thinning.members[i])
                rows[kept] = ranking.rows[candidate]
                ranking.rows[candidate] = -1
                kept = kept + 1
        filled = kept
        for i in range(len(rows)):
            if ranking.rows[i] >= 0:
                rows[filled] = ranking.rows[i]
                filled = filled + 1
        return kept


class Snapshots(Struct):
    """The costs of the feasible members, at evenly spaced moments of a run."""

    pool: Pool
    strategy: CompiledStrategy
    members: Ints
    costs: FloatRows  # a row per snapshot, holding its members one after another
    sizes: Ints
    moments: Ints  # in evaluations
    count: int
    spacing: int  # in batches
    batches: int

    transient = ("members",)

    def __init__(self, pool: Pool, strategy: CompiledStrategy) -> None:
        self.pool = pool
        self.strategy = strategy
        self.spacing = 1
        self.members = np.zeros(pool.row_count, np.int64)
        self.costs = np.zeros((MOST_SNAPSHOTS, strategy.largest_batch * pool.objectives))
        self.sizes, self.moments = np.zeros((2, MOST_SNAPSHOTS), np.int64)

    def continue_from(self, earlier: "Snapshots") -> None:
        width = min(self.costs.shape[1], earlier.costs.shape[1])
        self.costs[:, :width] = earlier.costs[:, :width]
        self.sizes[:] = np.minimum(earlier.sizes, width)
        self.moments[:] = earlier.moments
        self.count = earlier.count
        self.spacing = earlier.spacing

    @compiled
    def note(self, nfev: int) -> None:
        self.batches += 1
        if (self.batches - 1) % self.spacing:
            return
        if self.count == MOST_SNAPSHOTS:
            self.count = MOST_SNAPSHOTS // 2
            self.spacing = 2 * self.spacing
            for i in range(self.count):
                self.sizes[i] = self.sizes[2 * i]
                self.moments[i] = self.moments[2 * i]
                for j in range(self.sizes[i]):
                    self.costs[i, j] = self.costs[2 * i, j]
        scores = self.pool.scores
        costs = self.costs[self.count]
        size = 0
        for i in range(self.strategy.members(self.members)):
            if scores[self.members[i], VIOLATION] == 0 and size < len(costs):
                for column in range(OBJECTIVES, scores.shape[1]):
                    costs[size] = scores[self.members[i], column]
                    size = size + 1
        self.sizes[self.count] = size
        self.moments[self.count] = nfev
        self.count += 1


class FrontArchive(Archive):
    """Gathers the least violating points, and filters them whenever they are twice `size`.

    Filtering waits for the end of a batch, so the order in which scores arrive changes nothing.
    """

    pool: Pool
    front_filter: FrontFilter
    recorded: Snapshots
    rows: Ints
    count: int
    size: int
    violation: float
    population: Population
    gauges: Floats  # the least cost in each objective, and the size of the population's front

    def __init__(self, pool: Pool, strategy: CompiledStrategy) -> None:
        keeping = cast(FrontKeeping, strategy.front_keeping)
        batch = strategy.largest_batch
        self.population = keeping.population
        self.pool = pool
        self.recorded = Snapshots(pool, strategy)
        self.gauge_names = [*(f"best_{k}" for k in range(pool.objectives)), "front_size"]
        self.gauges = np.zeros(len(self.gauge_names))
        self.size = max(SIZE_FOR_TWO if pool.objectives == 2 else SIZE_FOR_MORE, batch)
        self.rows = pool.claim_rows(2 * self.size + batch)
        self.front_filter = FrontFilter(pool, len(self.rows), keeping.thinning)
        self.clear()

    def clear(self) -> None:
        self.count = 0
        self.violation = math.inf

    @compiled
    def offer(self, row: int) -> None:
        scores = self.pool.scores[row]
        if scores[VIOLATION] > self.violation:
            return
        if scores[VIOLATION] < self.violation:
            self.count = 0
            self.violation = scores[VIOLATION]
        if self.count == len(self.rows):  # several batches were told at once
            self.count = self.front_filter.keep_front(self.rows, self.size)
        for k in range(self.pool.objectives):
            cost = scores[OBJECTIVES + k]
            self.gauges[k] = min(self.gauges[k], cost) if self.count else cost
        self.pool.copy(row, self.rows[self.count])
        self.count += 1

    @compiled
    def note_told(self, nfev: int) -> None:
        if self.count >= 2 * self.size:
            self.count = self.front_filter.keep_front(self.rows[: self.count], self.size)
        self.recorded.note(nfev)
        keys, leading = self.population.keys, 0
        for place in range(len(keys)):
            leading += keys[place, FRONT] == 0
        self.gauges[-1] = leading

    def front(self) -> tuple[WordRows, FloatRows]:
        """The genomes and scores of the front as it stands. Asking changes nothing."""
        rows = self.rows[: self.count].copy()
        rows = rows[: self.front_filter.keep_front(rows, self.size)]
        return self.pool.words[rows, : self.pool.space.width], self.pool.scores[rows]

    def restore(self, genomes: WordRows, scores: FloatRows) -> None:
        """Take back what `front` gave."""
        pool, spare = self.pool, self.rows[-1]
        for genome, score in zip(genomes, scores, strict=True):
            pool.words[spare, : pool.space.width] = genome
            pool.scores[spare] = score
            self.offer(spare)

    def continue_from(self, earlier: "FrontArchive") -> None:
        self.restore(*earlier.front())
        self.gauges[-1] = earlier.gauges[-1]
        self.recorded.continue_from(earlier.recorded)

    def snapshots(self) -> dict[int, FloatRows]:
        recorded = self.recorded
        return {
            int(recorded.moments[i]): recorded.costs[i, : recorded.sizes[i]]
            .reshape(-1, self.pool.objectives)
            .copy()
            for i in range(recorded.count)
        }
