"""What the search for a front does besides breeding, once a point has broken a constraint."""

import math

import numpy as np

from heritable.native import Floats, Ints, Struct, compiled, virtual
from heritable.operators.fronts.differences import DifferentialVariation
from heritable.operators.fronts.genes import RealGenes
from heritable.operators.fronts.relaxing import RelaxedSurvival
from heritable.operators.fronts.repair import LinearRepair
from heritable.operators.fronts.survival import usual_survival
from heritable.operators.population import Population
from heritable.operators.survival import Replacement
from heritable.pool import OBJECTIVES, VIOLATION, Batch, Pool
from heritable.rng import Rng

# Where a child comes from: the parents of one of three populations, or a difference of members.
MAIN, UNCONSTRAINED, LENIENT, DIFFERENCE = range(4)
_WEIGHTS = {MAIN: 1.0, UNCONSTRAINED: 1.0, LENIENT: 0.5, DIFFERENCE: 0.5}
_FORGIVEN = {UNCONSTRAINED: 1.0, LENIENT: 0.7}  # the share of candidates that pass as feasible

_MEMORY = 1000  # children that gains are averaged over
_LEAST_GAIN = 1e-100
_MOST_WAITING = 60  # for repair
_MOST_REPAIRS = 0.6  # as a share of the children
_LEAST_REPAIR_CHANCE = 0.05
_FIRST_REPAIR_CHANCE = 0.03  # until a point is feasible
_LEAST_PROGRESS = 0.5  # a repair is repeated if it leaves less than this share of the violation


class _Gains(Struct):
    """What children have lately added to the front: first those as bred, then repaired ones."""

    sums: Floats
    children: Floats

    def __init__(self) -> None:
        self.sums, self.children = np.zeros((2, 2))

    @compiled
    def note(self, is_repaired: bool, gain: float) -> None:
        for kind in range(2):
            self.sums[kind] *= 1 - 1 / _MEMORY
            self.children[kind] *= 1 - 1 / _MEMORY
        self.sums[int(is_repaired)] += gain
        self.children[int(is_repaired)] += 1

    @compiled
    def ratio(self) -> float:
        """Of a repaired child's gain to another's. Each kind has one average child as a prior."""
        if self.sums[0] + self.sums[1] < _LEAST_GAIN:
            return 1.0
        average = (self.sums[0] + self.sums[1]) / (self.children[0] + self.children[1])
        bred = (self.sums[0] + average) / (self.children[0] + 1)
        repaired = (self.sums[1] + average) / (self.children[1] + 1)
        return repaired / bred


class FrontConstraints(Struct):
    """Keeps two more populations, shares the children among their sources, and repairs some.

    One population ignores the constraints, and so crosses infeasible regions (CCMO; Tian and
    others, 2021). The lenient one closes in on narrow feasible regions from outside. Every child is
    offered to all three. None of this is compiled or run before it `is_active`.
    """

    pool: Pool
    population: Population
    survival: RelaxedSurvival
    others: list[RelaxedSurvival]
    copies: Batch  # of children, for the other populations
    differences: DifferentialVariation
    repair: LinearRepair
    rng: Rng

    is_active: bool
    has_reals: bool
    has_equality: bool
    has_front: bool  # whether any member is feasible
    spans: Floats  # of the members' objectives
    weights: Floats  # of the sources
    shares: Floats  # of the children that are bred, by source
    most_repairs: float
    gains: _Gains
    waiting: Ints  # a stack of children to be repaired
    waiting_count: int
    violation_column: int  # what a child's violation was before its repair, or 0

    def __init__(self, replacement: Replacement, rng: Rng) -> None:
        self.population = replacement.population
        self.pool = pool = self.population.pool
        self.rng = rng
        size = len(self.population.rows)
        usual = usual_survival(pool.objectives, replacement.offspring)
        self.survival = RelaxedSurvival(replacement, 0.0, rng)
        self.others = [
            RelaxedSurvival(usual.bind(Population(pool, size)), forgiven, rng)
            for forgiven in _FORGIVEN.values()
        ]
        self.copies = Batch(pool, max(size, replacement.offspring))
        genes = RealGenes(pool.space)
        self.has_reals = len(genes.words) > 0
        self.spans = np.ones(pool.objectives)
        self.differences = DifferentialVariation(self.population, genes, self.spans, rng)
        self.repair = LinearRepair(pool, genes)
        self.weights = np.array(list(_WEIGHTS.values()))
        self.shares = np.zeros(len(self.weights))
        self.most_repairs = _MOST_REPAIRS
        self.gains = _Gains()
        self.waiting = pool.claim_rows(_MOST_WAITING)
        self.violation_column = pool.claim_columns(1)

    @compiled
    def forget(self) -> None:
        self.is_active = False
        self.waiting_count = 0
        self.repair.stored = 0

    @virtual(only_if="is_active")
    def begin(self) -> None:
        """The other populations start as copies of the main one."""
        self.is_active = True
        for other in self.others:
            self._copy(self.population.rows)
            other.apply(self.copies, True)
        for row in self.population.rows:
            self._store(row)
        self._take_stock()

    @virtual(only_if="is_active")
    def write_repair(self, row: int) -> bool:
        """Perhaps write a repair of an earlier child."""
        if self.waiting_count == 0 or self.rng.uniform() >= self.most_repairs:
            return False
        self.waiting_count -= 1
        self.pool.copy(self.waiting[self.waiting_count], row)
        self.pool.floats(row)[self.violation_column] = self.pool.scores[row, VIOLATION]
        self.repair.move(row, False)
        return True

    @virtual(only_if="is_active")
    def finish(self, row: int, source: int) -> None:
        """Complete a child that has just been bred."""
        if source == DIFFERENCE:
            self.differences.rewrite(row)
        if self.has_equality and self.has_reals:
            self.repair.move(row, True)
        self.pool.floats(row)[self.violation_column] = 0.0

    @virtual(only_if="is_active")
    def tell(self, batch: Batch) -> None:
        for row in batch.rows[: batch.count]:
            self._store(row)
            if self.has_reals:
                self._consider_repair(row)
        if not (self.has_front or self.has_equality):
            self._drop_failed_repairs(batch)
        for other in self.others:
            self._copy(batch.rows[: batch.count])
            other.apply(self.copies, False)
        self.survival.apply(batch, False)
        self._take_stock()

    @compiled
    def _drop_failed_repairs(self, batch: Batch) -> None:
        """On a rugged constraint they would win early, and lead everyone to a local optimum."""
        kept = 0
        for i in range(batch.count):
            row = batch.rows[i]
            is_repaired = self.pool.floats(row)[self.violation_column] > 0
            if not is_repaired or self.pool.scores[row, VIOLATION] == 0:
                batch.rows[i] = batch.exchange(kept, row)
                kept += 1
        batch.count = kept

    @compiled
    def _copy(self, rows: Ints) -> None:
        self.copies.count = len(rows)
        for i in range(len(rows)):
            self.pool.copy(rows[i], self.copies.rows[i])

    @compiled
    def _store(self, row: int) -> None:
        if self.has_reals and self.pool.scores[row, VIOLATION] < math.inf:
            self.repair.store(row)

    @compiled
    def _consider_repair(self, row: int) -> None:
        """Note a child's gain, and have it repaired if it would then add to the front."""
        violation = self.pool.scores[row, VIOLATION]
        before = self.pool.floats(row)[self.violation_column]
        is_repaired = before > 0
        lead = self._lead(row)
        if self.has_front:
            gain = math.sqrt(lead) if violation == 0 else 0.0  # so that no one child decides
            self.gains.note(is_repaired, gain)
        if not (lead > 0 and 0 < violation < math.inf):
            return
        if is_repaired:
            if violation < _LEAST_PROGRESS * before:
                self._queue(row)
        elif self.waiting_count < _MOST_WAITING and self.rng.uniform() < self._repair_chance():
            self._queue(row)

    @compiled
    def _queue(self, row: int) -> None:
        self.waiting_count = min(self.waiting_count + 1, _MOST_WAITING)
        self.pool.copy(row, self.waiting[self.waiting_count - 1])

    @compiled
    def _repair_chance(self) -> float:
        if self.has_front:
            return max(self.gains.ratio(), _LEAST_REPAIR_CHANCE)
        return _FIRST_REPAIR_CHANCE

    @compiled
    def _lead(self, row: int) -> float:
        """How much worse, from 0 to 1, it could be before a feasible member dominated it."""
        scores = self.pool.scores
        lead = 1.0
        if self.pool.cost(row) == math.inf:
            return lead  # a guard kept it from being scored
        for member in self.population.rows:
            if scores[member, VIOLATION] == 0:
                ahead = 0.0
                for k in range(len(self.spans)):
                    gap = scores[member, OBJECTIVES + k] - scores[row, OBJECTIVES + k]
                    ahead = max(ahead, gap / self.spans[k])
                lead = min(lead, ahead)
                if lead == 0:
                    break
        return lead

    @compiled
    def _take_stock(self) -> None:
        table = self.pool.constraints
        for column in range(table.count):
            self.has_equality |= table.is_equality[column] != 0
        self.has_front = False
        for member in self.population.rows:
            self.has_front |= self.pool.scores[member, VIOLATION] == 0
        for k in range(len(self.spans)):
            self.spans[k] = self._span(OBJECTIVES + k)
        self._share_out()

    @compiled
    def _span(self, column: int) -> float:
        low = math.inf
        high = -math.inf
        for member in self.population.rows:
            cost = self.pool.scores[member, column]
            if math.isfinite(cost):
                low = min(low, cost)
                high = max(high, cost)
        return high - low if 0 < high - low < math.inf else 1.0

    @compiled
    def _share_out(self) -> None:
        shares = self.shares
        for source in range(len(shares)):
            shares[source] = self.weights[source]
        # Before there is a front, differences win early and end in local optima.
        if not (self.has_reals and self.has_front):
            shares[DIFFERENCE] = 0.0
        # Members that ignore an equality lie so far from it that their repairs are wasted.
        if self.has_equality:
            shares[UNCONSTRAINED] = 0.0
        total = 0.0
        for share in shares:
            total += share
        for source in range(len(shares)):
            shares[source] /= total
