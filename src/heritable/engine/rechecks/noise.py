"""Choosing the search and the answer under noise, and measuring that answer afresh."""

import math

from heritable.engine.ledger import Ledger
from heritable.engine.rechecks.base import FAINT_NOISE, LUCK, NEVER, NOISE, Watch, are_pass_or_fail
from heritable.engine.rechecks.outliers import OutlierWatch
from heritable.engine.rechecks.race import Race
from heritable.pool import COST, VIOLATION
from heritable.strategies.base import Strategy, Task
from heritable.strategies.numeric.genes import boxes_of

# Noise as a share of the spread of costs. Discrete moves change the cost less than numeric ones.
_LOUD, _LOUD_IF_DISCRETE, _NEGLIGIBLE = 0.3, 0.15, 1e-3
_LEAST_AVERAGING, _UNBUDGETED_PHASE = 30, 1000  # evaluations per gene
_FIRST_RACE, _LEAST_GAP, _GAP_SHARE = 20, 150, 0.2
_FEWEST_SAMPLES, _LEAST_ALLOWANCE, _MOST_ALLOWANCE = 4, 12, 3000
# Shares of the evaluations. The mean of a population needs less of a race than its members do.
_SHARE, _SHARE_WITH_CENTRE, _LEAST_SHARE = 0.1, 0.04, 0.01
_CHECK_GAP, _LONGEST_CHECK_GAP = 40, 1000
_SURPRISING = 4  # standard deviations


def kind_of_noise(watch: OutlierWatch) -> int:
    """Noise is faint if the usual search can be expected to make headway in spite of it."""
    limit = _LOUD if boxes_of(watch.pool.space) else _LOUD_IF_DISCRETE
    is_loud = watch.deviation >= limit * watch.spread or are_pass_or_fail(watch.finite_costs())
    return NOISE if (is_loud and watch.spread) or watch.has_noisy_constraints else FAINT_NOISE


class NoiseWatch(OutlierWatch):
    """Holds a race each time the run has grown by a fifth, and at the end of the budget.

    The default begins with the usual search, which restarts and so explores. The races measure the
    noise. A search that averages takes over at once if it is loud, and otherwise at half time.
    With no budget, the two alternate in phases that double in length.
    """

    race: Race
    next_race: int
    phase_end: int
    lowest_mean: float
    is_checked: bool  # whether the winner has had the check that comes before a race
    surprises: int  # checks in a row whose score was far from the winner's mean
    moved: float  # the sum of such misses since the last change
    streak: int  # of changes with no passed check between them
    last_change: int

    def __init__(
        self,
        task: Task,
        strategy: Strategy,
        ledger: Ledger,
        adapts: bool,
        changing: bool | None,
        averages: bool,
    ) -> None:
        super().__init__(task, strategy, ledger, adapts, bool(changing))
        self.noisy = True
        self.may_change = changing or (adapts and changing is None)
        self.explores = self.filters = adapts and not averages
        self.centre = strategy.centre if strategy.has_centre else None
        self.race = Race(self.pool, min(max(self.budget // 10, 200), _MOST_ALLOWANCE))
        self.lowest_mean = math.inf
        self._plan_phase()
        self._rest(_FIRST_RACE + min(len(task.initial), _LEAST_GAP))

    def take_over(self, old: Watch) -> None:
        super().take_over(old)
        self.owns_best = old.owns_best or bool(old.noticed)
        self.samples = old.samples
        self.error = old.error
        if self.deviation:
            self.strategy.follow(old.strategy, self._loudness())
        self._plan_phase()
        self._rest(self._gap() if self.spread else _FIRST_RACE)

    def forget(self) -> None:
        super().forget()
        self.changing = self.changing or self.saw_change
        self.streak = self.streak + self.saw_change
        self.lowest_mean = math.inf
        self.surprises = 0
        self.moved = 0
        self.last_change = self.clock
        self._rest(self._backed_off(_FIRST_RACE))

    def _loudness(self) -> float:
        return self.deviation / self.spread if self.spread else math.inf

    def _backed_off(self, gap: int) -> int:
        """Under drift every check finds a change, and each recovery needs time to get anywhere."""
        return min(gap << min(self.streak, 10), _LONGEST_CHECK_GAP)

    def _gap(self) -> int:
        return max(int(_GAP_SHARE * (self.clock - self.last_change)), _LEAST_GAP, 4 * self.wanted)

    def _allowance_for(self, evaluations: int) -> int:
        share = _SHARE_WITH_CENTRE if self.centre else _SHARE
        least = _LEAST_ALLOWANCE
        if self.adapts and (self.deviation or self.samples):
            share = min(max(self._loudness(), _LEAST_SHARE), share)
        if self.explores:
            least = min(max(self.budget // 100, _FEWEST_SAMPLES), least)
        return min(max(int(share * evaluations), least), len(self.race.log))

    def _plan_phase(self) -> None:
        genes = self.pool.space.length
        self.phase_end = NEVER
        if self.clock < self.budget < NEVER:
            if self.explores and self.budget // 2 >= _LEAST_AVERAGING * genes:
                self.phase_end = self.budget // 2
        elif self.explores or (self.adapts and kind_of_noise(self) == FAINT_NOISE):
            self.phase_end = max(2 * self.clock, _UNBUDGETED_PHASE * genes)

    def _rest(self, gap: int) -> None:
        self.race.alive = 0
        self.next_race = self.clock + gap
        self.is_checked = False
        if self.clock < self.phase_end < self.next_race + gap // 2:
            self.next_race = self.phase_end
        if self.clock < self.budget < NEVER:
            kept_back = min(self._allowance_for(self.budget), (self.budget + 2) // 4)
            self.deadline = self.budget - kept_back
            if self.next_race + gap // 2 > self.deadline:
                self.next_race = self.deadline
        self._plan_check()

    def _plan_check(self) -> None:
        self.due = self.next_race
        if self.changing and self.samples > 1:
            self.due = min(self.due, self.clock + max(self._backed_off(_CHECK_GAP), self.wanted))

    def interject(self) -> int:
        race = self.race
        if self.noticed:
            return 0
        may_check = (
            self.may_change and self.samples > 1 and not self.deadline <= self.clock < self.budget
        )
        if not race.alive and (self.clock < self.next_race or (may_check and not self.is_checked)):
            self.ticket = self.ticket + 1
            self.is_checked = self.clock >= self.next_race
            self._plan_check()
            return self.send([self.pool.best])
        if not race.alive or race.sent == race.planned:  # in the second case the round is lost
            self._open_race()
        if not race.alive:
            self.next_race = self.due = self.clock + _FIRST_RACE
            return 0
        self.ticket += race.sent == 0
        count = self.send(race.next_rows(max(self.wanted, 1)))
        self.due = self.lost_at() if race.sent == race.planned else 0
        return count

    def _open_race(self) -> None:
        self.set_limits()
        allowance = self._allowance_for(self.clock if self.clock >= self.phase_end else self._gap())
        if self.clock < self.budget:
            is_last = self.clock >= self.deadline
            allowance = min(self.budget - self.clock, len(self.race.log) if is_last else allowance)
        rivals = self.best_members()
        if self.is_usable(self.pool.best):
            rivals.insert(1 if self.explores else 0, self.pool.best)
        has_centre = bool(self.centre and self.centre(self.anchor))
        self.race.open(self.anchor if has_centre else -1, rivals, allowance)

    def hear(self, row: int) -> None:
        race = self.race
        if not race.alive:
            self._check(row)
        elif not race.note(row):
            if race.alive == 1 and self.samples <= race.logged <= 2 * _FEWEST_SAMPLES:
                self._report(is_final=False)
        elif race.alive > 1:
            race.halve(self.deviation, self.spread)
            self.due = 0
        else:
            self._close_race()

    def _report(self, is_final: bool) -> tuple[float, int, float]:
        pool, winner = self.pool, self.race.entrants[0]
        violation, mean, count, squares = self.race.summary(winner, self.deviation, self.spread)
        # An infeasible winner does not displace a feasible one that still stands.
        stands = self.samples >= _FEWEST_SAMPLES and not self.changing
        stands &= pool.scores[pool.best, VIOLATION] == 0
        if count and (not violation or (is_final and not stands)):
            pool.words[pool.best] = pool.words[winner]
            pool.scores[pool.best] = violation, mean, count
            self.owns_best = True
            self.samples = count
            self.error = math.nan
            # Scores that all agree may do so by chance; the error then allows for one that differs.
            unseen = self.spread if are_pass_or_fail(self.finite_costs()) else self.deviation
            if count > 1:
                self.error = (math.sqrt(squares) or unseen) / math.sqrt(count * (count - 1))
        return mean, count, squares

    def _close_race(self) -> None:
        mean, count, squares = self._report(is_final=True)
        if count > 1:
            latest = 0 if self.race.is_steady() else math.sqrt(squares / (count - 1))
            self.deviation = max(self.deviation / 2, latest)
        self.has_noisy_constraints |= self.race.violations_vary()
        self.gaining = mean < self.lowest_mean
        if self.explores and mean + self.least_leap() < self.lowest_mean:  # it is not done yet
            self.phase_end = max(self.phase_end, min(3 * self.clock // 2, 4 * self.budget // 5))
        self.lowest_mean = min(mean, self.lowest_mean)
        self.surprises = 0
        self.set_limits()
        self._rest(self._gap())
        is_too_late = 0 <= self.budget - self.clock < _LEAST_GAP // 3
        if self.adapts and self.is_usable(self.pool.best) and not is_too_late:
            self.copy(self.pool.best, self.anchor)
            self._choose_search(mean)

    def _choose_search(self, mean: float) -> None:
        is_over = self.clock >= self.phase_end
        if not self.explores:
            self.noticed = FAINT_NOISE * is_over
            return
        # Among numbers there is always a scale at which noise matters.
        matters = self.deviation and (boxes_of(self.pool.space) or self._loudness() > _NEGLIGIBLE)
        violation, record = self.scores_of(self.record).tolist()
        margin = self.least_leap() + (self.spread if self.deviation else 1e-5 * abs(record))
        is_comparable = violation == self.pool.scores[self.pool.best, VIOLATION]
        if (is_over and matters) or kind_of_noise(self) == NOISE:
            self.noticed = NOISE
        elif is_comparable and margin < mean - record < math.inf and not self.changing:
            self.luck = mean - record
            self.noticed = LUCK

    def _check(self, row: int) -> None:
        """Scores far outside the winner's own spread, in a row, mean that the fitness changed."""
        cost, mean = self.pool.scores[[row, self.pool.best], COST].tolist()
        if not (cost < math.inf and self.samples):
            return
        deviation = max(self.error * math.sqrt(self.samples + 1), self.deviation)
        # A deviation from few samples is itself uncertain.
        if not abs(cost - mean) > _SURPRISING * (1 + 4 / self.samples) * deviation:
            self.surprises = self.streak = 0
            return
        self.surprises += 1
        is_expected = self.changing and not (self.penalized or self.luck)
        if self.surprises < (6 if not deviation else 2 if is_expected else 4):
            self.due = 0
            self.is_checked = False
            return
        # The usual search is not set back for a drift too slow to have misled it yet.
        self.moved = self.moved + abs(cost - mean)
        self.surprises = 0
        self.saw_change = self.moved > _NEGLIGIBLE * self.spread or not self.explores
        self.copy(row, self.anchor)
