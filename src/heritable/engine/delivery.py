"""Handing the user an exact number of points, whatever batches the search makes."""

from dataclasses import replace

import numpy as np

from heritable.engine.conditions import Conditions, rule_values
from heritable.engine.memory import NEW
from heritable.engine.rechecks.checks import Checks
from heritable.engine.search import Search
from heritable.engine.slots import EXTRA, OUT
from heritable.evaluators.base import WAITING
from heritable.evaluators.outcome import Reading
from heritable.evaluators.requirements import violations_of
from heritable.native import Ints, WordRows
from heritable.pool import COST, VIOLATION
from heritable.strategies.migration import Individuals
from heritable.strategies.surrogate.algorithm import ModelStrategy
from heritable.strategies.surrogate.request import Request

_MOST_TURNED_AWAY = 10_000  # in a row
_MOST_REPEATS = 200  # in a row, after which the fixed variables seem to leave no new point


class Delivery:
    """One ask. Entries beyond its count go on waiting, and come first in the next."""

    def __init__(self, search: Search, count: int, conditions: Conditions) -> None:
        self.search = search
        self.ledger = search.ledger
        self.count = count
        self.conditions = conditions
        self.ids: list[int] = []
        self.turned_away = 0
        self.repeats = 0

    def fill(self) -> Ints:
        """The ids of the points. If it raises, none has been handed out."""
        self._postpone_first_check()
        try:
            while self._take_waiting() < self.count:
                self._ask_for_more()
        except BaseException:
            self.ledger.take_back(self.ledger.slots_of(self.ids))
            raise
        return np.array(self.ids, np.int64)

    def _postpone_first_check(self) -> None:
        """It comes as late as if the count had been given as `batch_size`."""
        search, watch = self.search, self.search.watch
        is_unsized = search.stage.batch_size is None and self.count > 1
        if is_unsized and isinstance(watch.routine, Checks) and not watch.clock:
            watch.routine.begin_stage(watch, replace(search.task, batch_size=self.count))

    def _ask_for_more(self) -> None:
        search = self.search
        _pass_on_scores(search)
        # The models are done as soon as they have chosen their last points, which are still to go.
        may_end = self.turned_away or not (self.ids and isinstance(search.strategy, ModelStrategy))
        if search.strategy.is_done and may_end:
            search.begin(search.next_stage())
        strategy = search.strategy
        if not isinstance(strategy, ModelStrategy):
            search.ask()
            return
        earlier = self._earlier(strategy)
        request = Request(
            count=self.count - len(self.ids),
            pending=_genomes(search, self.ledger.adopt_pending()),
            earlier=earlier.words,
            known_count=max(len(earlier.words) - self.ledger.nfev, 0),
            hold=self.conditions.hold if self.conditions.fixed else None,
            allows=self.conditions.allows if self.conditions.rules else None,
        )
        with strategy.answering(request, earlier.take(earlier.scores[:, VIOLATION] == np.inf)):
            search.ask()

    def _earlier(self, strategy: ModelStrategy) -> Individuals:
        """The logged points, for models that start from known ones."""
        records = self.ledger.log.records
        if strategy.has_proposed or not self.ledger.has_known:
            records = records.take(np.zeros(0, np.int64))
        records = records.take(records["changes"] == self.ledger.changes)
        genomes = self.search.pool.form.from_given(np.ascontiguousarray(records["genome"]))
        scores = records.pool_scores()
        scores[scores[:, VIOLATION] == np.inf, COST] = np.inf
        return Individuals(genomes, scores)

    def _take_waiting(self) -> int:
        """Returns how many points it has by then."""
        ledger = self.ledger
        for slot in ledger.slots_in(WAITING).tolist():
            if len(self.ids) == self.count:
                break
            if self._hold(slot) and self._meets_rules(slot):
                self.ids.append(int(hand_out(self.search, slot)[0]))
                self.turned_away = 0
                self.repeats = 0
        return len(self.ids)

    def _hold(self, slot: int) -> bool:
        """Give an entry the fixed values. Returns whether it is to go out."""
        if not self.conditions.fixed:
            return True
        ledger, memory = self.ledger, self.ledger.memory
        genomes = _genomes(self.search, np.array([slot]))
        held = self.conditions.hold(genomes)
        if np.array_equal(held, genomes):
            return True
        if ledger.kinds[slot] > EXTRA:  # a replicate waits for an ask that it suits
            return False
        key = ledger.keys_of(held)[0]
        if memory.remembers:
            memory.expect(ledger.labels[slot], is_awaited=False)
            if memory.look_up(key) != NEW and self.repeats < _MOST_REPEATS:
                self.repeats += 1
                ledger.discard(np.array([slot]))
                return False
            memory.expect(key)
        ledger.move_entry(slot, held)
        return True

    def _meets_rules(self, slot: int) -> bool:
        """If not, the strategy hears how far outside the point lies, as it does from a guard."""
        ledger, rules = self.ledger, self.conditions.rules
        if not rules:
            return True
        values = rule_values(rules, self.search.space, ledger.given_genomes([slot]))
        excess = np.nan_to_num(violations_of(values), nan=np.inf)
        if not excess[0]:
            return True
        unscored = np.full((1, len(ledger.signs)), np.nan)
        reading = Reading(unscored, False, None, -excess, values)
        ledger.take_note([slot], reading)
        ledger.enter(OUT, hand_out(self.search, slot), reading.values)
        self.turned_away += 1
        if self.turned_away == _MOST_TURNED_AWAY:
            with_fixed = " with these fixed values" if self.conditions.fixed else ""
            raise ValueError(
                f"none of {_MOST_TURNED_AWAY:,} points in a row met the constraints{with_fixed}"
            )
        return False


def _genomes(search: Search, slots: Ints) -> WordRows:
    pool = search.pool
    return np.ascontiguousarray(pool.words[search.ledger.rows[slots], : pool.space.width])


def hand_out(search: Search, slot: int) -> Ints:
    """Returns the waiting entry's id, in an array."""
    ids = np.empty(1, np.int64)
    search.ledger.hand_out(slot, OUT, ids, 0)
    return ids


def expect(search: Search, genomes: WordRows) -> None:
    """Points of the user's space become pending, as if they had been asked."""
    ledger = search.ledger
    for slot in ledger.open_points(search.pool.form.from_given(genomes), EXTRA).tolist():
        hand_out(search, slot)
        if ledger.memory.remembers:
            ledger.memory.expect(ledger.labels[slot])
    if isinstance(search.strategy, ModelStrategy):
        ledger.adopt_pending()


def _pass_on_scores(search: Search) -> None:
    """The models need not wait for as many scores as they last asked for."""
    search.tell()
    ledger, watch = search.ledger, search.watch
    wanted = watch.wanted
    while ledger.arrived and isinstance(search.strategy, ModelStrategy):
        watch.wanted = min(ledger.arrived, wanted)
        search.tell()
    watch.wanted = wanted
