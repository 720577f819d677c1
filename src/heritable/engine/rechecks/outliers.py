"""Keeping a rare freak score, such as a penalty for a failed call, away from the strategy."""

import math

import numpy as np

from heritable.engine.ledger import Ledger
from heritable.engine.rechecks.base import CHANGE, NEVER, Watch
from heritable.engine.slots import CANDIDATE, RECORDED, STALE
from heritable.native import Floats, compiled, python
from heritable.pool import COST, TIMES_EVALUATED, VIOLATION
from heritable.strategies.base import Strategy, Task
from heritable.strategies.migration import ranked

_RECENT, _FEWEST = 64, 10  # costs from which the limits are set
_MOST_MEMBERS = 128
FENCE = 30  # interquartile ranges above the upper quartile
_WIDENING = 4  # of a limit, after a false alarm
_SETTLED = 4  # the most evaluations of one candidate, and the mark of one that needs no more


class OutlierWatch(Watch):
    """A candidate that scores far above the rest, or far below the record, is evaluated again.

    The strategy is told the later score. If that bears the first one out, the limit is widened,
    so a fitness that repeats pays for very few.
    """

    record: int  # a row with the best candidate that the strategy was told of
    recent: int  # a row with the candidate that came last before a re-evaluation was due
    costs: Floats  # a ring of the latest candidates' costs
    told: int
    leap: float  # a larger gain on the record is suspicious
    ceiling: float  # and so is a higher cost
    spread: float  # the widest interquartile range of recent costs so far
    deviation: float  # of the noise
    has_noisy_constraints: bool
    penalized: bool  # whether a high score has proved false
    luck: float  # by how much a lucky score was too low, at the least

    def __init__(
        self, task: Task, strategy: Strategy, ledger: Ledger, adapts: bool, changing: bool
    ) -> None:
        """Unless it `adapts`, the algorithm is the user's own, and is told every score as it is."""
        super().__init__(task, strategy, ledger)
        self.adapts = adapts
        self.filters = adapts
        self.changing = changing
        self.budget = task.budget or NEVER
        self.screens = True
        self.record, self.recent = self.pool.claim_rows(2).tolist()
        self.costs = np.full(_RECENT, math.inf)
        self.leap = self.ceiling = math.inf

    def take_over(self, old: Watch) -> None:
        assert isinstance(old, OutlierWatch)
        self.clock = old.clock
        self.spread = old.spread
        self.deviation = old.deviation
        self.changing |= old.changing
        self.has_noisy_constraints = old.has_noisy_constraints
        if self.filters and old.noticed != CHANGE:
            self.ceiling = old.ceiling
            self.penalized = old.penalized
        if old.luck:
            self.note_luck(old.luck)

    def forget(self) -> None:
        super().forget()
        self.pool.scores[[self.record, self.recent]] = math.inf
        self.leap = self.leap if self.luck else math.inf
        self.ceiling = math.inf
        self.penalized = False

    def finite_costs(self) -> Floats:
        return self.costs[np.isfinite(self.costs)]

    def best_members(self) -> list[int]:
        rows = np.zeros(self.pool.row_count, np.int64)
        rows = ranked(self.pool, rows[: self.strategy.members(rows)])
        return [row for row in rows[:_MOST_MEMBERS].tolist() if self.is_usable(row)]

    def least_leap(self) -> float:
        return 10 * self.deviation

    def is_penalty(self, cost: float) -> bool:
        return self.penalized and cost > self.ceiling

    def note_luck(self, shortfall: float) -> None:
        """From now on every new record is evaluated twice."""
        self.luck = min(self.luck or shortfall, shortfall)
        self.leap = self.least_leap() if self.filters else math.inf
        self.distrust_scores()

    def note_penalty(self, cost: float) -> None:
        """A point that has a lower score gave this one."""
        costs = self.finite_costs()
        if (
            self.filters
            and costs.size
            and cost > (usual := float(np.median(costs))) + 2 * self.spread
        ):
            self.penalized = True
            self.ceiling = min(self.ceiling, usual / 4 + 3 * (cost / 4))

    def set_limits(self) -> None:
        """Fit the limits to the recent costs."""
        costs = np.sort(self.finite_costs()).tolist()
        if len(costs) < _FEWEST:
            return
        low, high = costs[len(costs) // 4], costs[3 * len(costs) // 4]
        if high == low and not self.spread:
            low, high = costs[0], costs[-1]
        self.spread = max(self.spread, high - low)
        if not (self.filters and self.spread):
            return
        if not self.penalized:
            ceiling = high + FENCE * self.spread
            self.ceiling = max(ceiling, self.ceiling) if self.ceiling < math.inf else ceiling
        usual = max(low - float(self.pool.scores[self.record, COST]), high - low) or self.spread
        self.leap = self.least_leap() + (0 if self.luck else usual)

    @compiled
    def holds_back(self) -> bool:
        ledger, pool, slot = self.ledger, self.pool, self.ledger.first_arrived
        for _ in range(self.wanted):
            while ledger.states[slot] != RECORDED or ledger.kinds[slot] != CANDIDATE:
                slot += 1
            row, record = ledger.rows[slot], self.record
            cost = pool.cost(row)
            times = pool.scores[row, TIMES_EVALUATED]
            is_record = pool.better(row, record)
            # A failed call often returns 0.
            leaps = cost + self.leap < pool.cost(record) or (cost == 0 and self.leap < math.inf)
            leaps &= pool.cost(record) < math.inf
            leaps &= pool.scores[row, VIOLATION] == pool.scores[record, VIOLATION]
            is_freak = leaps if is_record else self.ceiling < cost < math.inf
            if is_freak and 0 < times < _SETTLED:
                self._hold(slot)
                return True
            if is_record:
                pool.copy(row, record)
                if self.luck and not self.noisy and pool.better(row, pool.best):
                    pool.copy(row, pool.best)
                    ledger.improved = True
            if self.clock >= self.due:
                pool.copy(row, self.recent)
            self.costs[self.told % _RECENT] = cost
            self.told = self.told + 1
            slot = slot + 1
        return False

    @python
    def _hold(self, slot: int) -> None:
        """The entry keeps its place in the order, but is no candidate until `_release`."""
        ledger, label = self.ledger, NEVER + self.ledger.ids[slot]  # it lies above every ticket
        ledger.kinds[slot] = STALE
        ledger.arrived = ledger.arrived - 1
        second = self.open_recheck(ledger.rows[slot])
        ledger.labels[second] = label
        self.clock = self.clock + 1

    @python
    def receive(self, row: int, label: int) -> None:
        if label >= NEVER:
            self._release(int(self.ledger.slots_of(label - NEVER)), row)
        else:
            super().receive(row, label)

    def _release(self, slot: int, row: int) -> None:
        ledger, own = self.ledger, self.pool.scores[self.ledger.rows[slot]]
        first, cost, record = self.pool.scores[[ledger.rows[slot], row, self.record], COST].tolist()
        ledger.kinds[slot] = CANDIDATE
        ledger.arrived = ledger.arrived + 1
        ledger.first_arrived = min(ledger.first_arrived, slot)
        own[TIMES_EVALUATED] += 1
        may_be_freak = cost > self.ceiling or 0 < self.luck < (
            2 * (record - cost) if cost else NEVER
        )
        if first > self.ceiling and cost <= self.ceiling:
            self.penalized = True
            self.distrust_scores()
        elif first > self.ceiling:
            self.ceiling += 0 if self.penalized else _WIDENING * (first - self.ceiling)
        elif may_be_freak and own[TIMES_EVALUATED] < _SETTLED:
            return  # it will be held again
        elif cost - first > max((record - first) / 2, 1e-5 * abs(first), self.least_leap() / 2):
            self.note_luck(cost - first)
        elif not self.luck:
            self.leap = max(self.leap, _WIDENING * (record - first))
        if cost < math.inf or self.luck:
            own[: COST + 1] = self.scores_of(row)
        own[TIMES_EVALUATED] = _SETTLED
