"""Keeping a rare outlier, such as a penalty for a failed call, away from the strategy."""

import math

import numpy as np

from heritable.engine.ledger import Ledger
from heritable.engine.rechecks.outliers import is_outlier, tolerance
from heritable.engine.rechecks.record import Point, Record, Score
from heritable.engine.rechecks.verdicts import MOST_SCREENINGS, least_leap
from heritable.engine.slots import CANDIDATE, RECORDED
from heritable.native import Floats, Struct, Words, compiled
from heritable.pool import COST, TIMES_EVALUATED, VIOLATION, Pool, ahead, copy_words

_RECENT, _FEWEST = 64, 10  # costs from which the limits are set
_WIDENING = 4  # of a limit, after a false alarm


class Bookmark(Struct):
    """A copy of one candidate, which compiled code can take."""

    genome: Words
    violation: float
    cost: float

    def __init__(self, width: int) -> None:
        self.genome = np.zeros(width, np.uint64)
        self.put(None)

    @compiled(inline=True)
    def take(self, pool: Pool, row: int) -> None:
        copy_words(pool.genome(row), self.genome)
        self.violation = pool.scores[row, VIOLATION]
        self.cost = pool.scores[row, COST]

    def put(self, point: Point | None) -> None:
        if point is None:
            self.violation = self.cost = math.inf
        else:
            self.genome[:] = point.genome
            self.violation = point.score.violation
            self.cost = point.score.cost

    def get(self) -> Point | None:
        """None unless it holds a point with a usable score."""
        score = Score(self.violation, self.cost)
        return Point(self.genome.copy(), score) if score.is_usable else None


class Screen(Struct):
    """Looks at each candidate on its way to the strategy.

    One that scores far above the rest, or far below the leader, is a suspect. If its second score
    bears the first one out, the limit is widened, so a fitness that repeats pays for very few.
    """

    ceiling: float  # a higher cost is suspicious
    leap: float  # and so is a larger gain on the leader
    costs: Floats  # a ring of the latest candidates' costs
    seen: int
    leader: Bookmark  # the best candidate that the strategy was told of
    sample: Bookmark  # a recent one, for the routine checks
    samples_worst: bool  # whether that is to be the worst since the last was taken
    chooses_answer: bool  # whether a score makes the answer only once it has got through

    def __init__(self, width: int) -> None:
        self.costs = np.full(_RECENT, math.inf)
        self.leap = self.ceiling = math.inf
        self.resize(width)

    def resize(self, width: int) -> None:
        self.leader = Bookmark(width)
        self.sample = Bookmark(width)

    @compiled(inline=True)
    def find_suspect(self, ledger: Ledger, count: int, is_check_due: bool) -> int:
        """The slot of the first among the next `count` scored candidates, or -1."""
        pool, leader, sample, slot = ledger.pool, self.leader, self.sample, ledger.first_arrived
        for _ in range(count):
            while ledger.states[slot] != RECORDED or ledger.kinds[slot] != CANDIDATE:
                slot += 1
            row = ledger.rows[slot]
            violation, cost = pool.scores[row, VIOLATION], pool.cost(row)
            # A score that cost nothing may be a known one, which is only a hint.
            is_own = pool.scores[row, TIMES_EVALUATED] > 0 or not ledger.has_known
            leads = is_own and ahead(violation, cost, leader.violation, leader.cost)
            is_suspect = self._leaps(violation, cost) if leads else self.ceiling < cost < math.inf
            if is_suspect and 0 < pool.scores[row, TIMES_EVALUATED] < MOST_SCREENINGS:
                return slot
            if leads:
                leader.take(pool, row)
                if self.chooses_answer:
                    ledger.offer_answer(row)
            if is_own and self._is_sample(violation, cost, is_check_due):
                sample.take(pool, row)
            self.costs[self.seen % _RECENT] = cost
            self.seen += 1
            slot += 1
        return -1

    @compiled(inline=True)
    def _leaps(self, violation: float, cost: float) -> bool:
        leader = self.leader
        if violation != leader.violation or leader.cost == math.inf:
            return False
        # A failed call often returns 0.
        return cost + self.leap < leader.cost or (cost == 0 and self.leap < math.inf)

    @compiled(inline=True)
    def _is_sample(self, violation: float, cost: float, is_check_due: bool) -> bool:
        """A change that spares the best point is likeliest to show in the worst.

        Until there is a ceiling, the worst would too often be a false penalty.
        """
        sample = self.sample
        if not self.samples_worst or self.ceiling == math.inf:
            return is_check_due
        if cost > self.ceiling:
            return False
        return sample.cost == math.inf or ahead(sample.violation, sample.cost, violation, cost)

    def recent_costs(self) -> Floats:
        return self.costs[np.isfinite(self.costs)]

    def take_sample(self, record: Record) -> Point | None:
        """None if it has the highest recent cost and may be a penalty, which would not repeat."""
        sample = self.sample.get()
        if self.samples_worst:
            self.sample.put(None)
        if (
            sample is None
            or sample.score.violation
            or (record.changing and not record.has_penalties)
        ):
            return sample
        return sample if sample.score.cost < self.costs.max() else None

    def fit(self, record: Record, has_limits: bool) -> None:
        """Measure the spread of the recent costs, and fit any limits to them."""
        costs = np.sort(self.recent_costs()).tolist()
        if len(costs) < _FEWEST:
            return
        low, high = costs[len(costs) // 4], costs[3 * len(costs) // 4]
        if high == low and not record.spread:
            low, high = costs[0], costs[-1]
        record.spread = max(record.spread, high - low)
        if not (has_limits and record.spread):
            return
        if not record.has_penalties:
            ceiling = high + tolerance(record.spread)
            self.ceiling = max(ceiling, self.ceiling) if self.ceiling < math.inf else ceiling
        self.leap = least_leap(record)
        if not record.luck:
            self.leap += max(low - self.leader.cost, high - low) or record.spread

    def widen(self, cost: float, record: Record) -> None:
        """A suspect with this cost has repeated it."""
        if cost <= self.ceiling:
            if not record.luck:
                self.leap = max(self.leap, _WIDENING * (self.leader.cost - cost))
        elif not record.has_penalties:
            self.ceiling += _WIDENING * (cost - self.ceiling)

    def lower_ceiling(self, penalty: float, record: Record) -> None:
        """This cost has proved false. Unless ordinary points cost as much, it is screened out."""
        costs = self.recent_costs()
        usual = float(np.median(costs)) if len(costs) else math.inf
        if penalty > usual and is_outlier(penalty, usual, record.spread):
            self.ceiling = min(self.ceiling, usual / 4 + 3 * (penalty / 4))
            record.penalty_above = self.ceiling

    def lift_limits(self, record: Record) -> None:
        self.leap = self.ceiling = record.penalty_above = math.inf

    def drop_leader(self, record: Record) -> None:
        """Until there is another, no gain is suspicious, unless one has proved lucky before."""
        self.leader.put(None)
        if not record.luck:
            self.leap = math.inf

    def forget(self, record: Record) -> None:
        """The fitness has changed."""
        self.drop_leader(record)
        self.sample.put(None)
        self.ceiling = math.inf
