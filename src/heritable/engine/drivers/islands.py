"""Sending islands out until each has reached the next migration."""

import time
from collections import Counter, deque
from typing import Any

import numpy as np

from heritable.engine.drivers.base import REST_SECONDS, WAIT_SECONDS, Driver, ending
from heritable.engine.islands.archipelago import Archipelago
from heritable.engine.islands.island import Blueprint, IslandJob, Report, Visit
from heritable.engine.search import Search
from heritable.engine.slots import SENT
from heritable.engine.stopping import GOING_ON, NEWS, Limits
from heritable.errors import FitnessError, ScoreError, WorkerLost
from heritable.evaluators import Objective
from heritable.evaluators.base import WAITING
from heritable.native import Ints
from heritable.parallel.choose import crew_for
from heritable.parallel.crews import Crew
from heritable.strategies.migration import Individuals, ranked

_SHORTEST_VISIT, _LONGEST_VISIT = 0.01, 0.5  # seconds; what Ctrl-C or a lost worker may cost
_MOST_LOSSES = 3  # in a row


class Rounds(Driver):
    """Rules are looked at only between rounds, so no result depends on which island is ahead."""

    def __init__(
        self, workers: Any, objective: Objective, search: Search, limits: Limits, reports: bool
    ) -> None:
        super().__init__(search, limits, reports)
        self._workers = workers
        self._objective = objective
        self.crew = crew_for(workers, None)
        self._losses: Counter[int] = Counter()
        self._is_visiting = False

    def _share_out(self) -> Ints:
        spent = self.islands.nfev
        left = max(self.limits.nfev - self.ledger.nfev, 0)
        fair = self._split(left + int(spent.sum()))
        return fair if (fair >= spent).all() else spent + self._split(left)

    def _split(self, total: int) -> Ints:
        return total // self._count + (np.arange(self._count) < total % self._count)

    def is_in_fitness(self) -> bool:
        return self._is_visiting

    def start(self) -> None:
        """The workers' job belongs to one stage."""
        search = self.search
        self._strategy = search.strategy
        if isinstance(search.strategy, Archipelago):
            self.islands = search.strategy
            self.islands.begin()
            blueprint = self.islands.blueprint
        else:  # a test of the space, which comes before the islands
            blueprint = Blueprint(search.stage.algorithm, search.task, 1)
        self._count = blueprint.count
        self._due = deque(range(self._count))  # one that has done its round comes straight back
        self._budgeted = (0, 0)
        self.crew.start(Visit(blueprint, self._objective, self.ledger, self.crew.is_remote))

    def come_to_rest(self) -> bool:
        deadline = time.perf_counter() + REST_SECONDS
        while self.crew.under_way and (left := deadline - time.perf_counter()) > 0:
            for island, outcome in self.crew.receive(left):
                self._hear(island, outcome)
        return not self.crew.under_way

    def evaluate(self, slots: Ints) -> None:
        ledger = self.ledger
        ids = np.zeros(1, np.int64)
        while (waiting := slots[ledger.states[slots] == WAITING][:1]).size:
            ledger.hand_out(waiting[0], SENT, ids, 0)
            self.crew.send(None, "score", ledger.given_genomes(waiting))
            while self.crew.under_way:
                for _, reply in self.crew.receive(WAIT_SECONDS):
                    reading, seconds = (reply, np.nan) if isinstance(reply, WorkerLost) else reply
                    if failure := self.enter(ids, reading, seconds, vectorized=False):
                        raise failure

    def step(self, seconds: float) -> int:
        if self._strategy is not self.search.strategy:
            self.crew.close()
            self.crew = crew_for(self._workers, None)
            self.start()
        if isinstance(self._strategy, Archipelago):
            return self._step_islands()
        return self._step_alone()

    def _step_alone(self) -> int:
        search, ledger = self.search, self.ledger
        if not ledger.waiting and search.tell() and self.reports:
            return NEWS
        if reason := self.limits.reached(search, ledger.waiting > 0):
            return reason
        if not ledger.waiting:
            search.ask()
        self.evaluate(ledger.slots_in(WAITING)[:1])
        return GOING_ON

    def _step_islands(self) -> int:
        if self.ledger.waiting:
            self.evaluate(self.ledger.slots_in(WAITING))
        if self._budgeted != (self.limits.nfev, self.ledger.final_checks):
            self._budgeted = self.limits.nfev, self.ledger.final_checks
            self._budgets = self._share_out()
            self._due = deque(range(self._count))
        deadline = time.perf_counter() + WAIT_SECONDS
        if not (self._due or self.crew.under_way):
            self.islands.migrate()
            self._due.extend(range(self._count))
        while self._due or self.crew.under_way:
            if time.perf_counter() > deadline:
                return GOING_ON
            while self._due and self.crew.has_room:
                job = self._job(self._due.popleft())
                self._is_visiting = type(self.crew) is Crew  # here, but on a copy of the island
                try:
                    self.crew.send(job.island, "search", job)
                finally:
                    self._is_visiting = False
            for island, outcome in self.crew.receive(deadline - time.perf_counter()):
                self._hear(island, outcome)
        self.search.note_told(1)
        return NEWS if self.reports else self.limits.reached(self.search, False)

    def _job(self, island: int) -> IslandJob:
        islands, limits = self.islands, self.limits
        arrivals = islands.arrivals[island, : islands.arrival_counts[island]]
        # Visits shorten as time runs out, since those still under way at the end are lost.
        seconds = (limits.seconds - self.search.seconds) * min(self.crew.size / self._count, 1) / 2
        return IslandJob(
            island=island,
            state=islands.states[island],
            first_generation=islands.first_generation,
            is_stale=bool(islands.is_stale[island]),
            migrants=Individuals.of(islands.pool, arrivals),
            nfev=int(self._budgets[island]),
            generation=min(islands.goal, limits.generation),
            cost=limits.cost,
            seconds=min(max(seconds, _SHORTEST_VISIT), _LONGEST_VISIT),
        )

    def _hear(self, island: int, outcome: Report | WorkerLost) -> None:
        if isinstance(outcome, WorkerLost):
            self._losses[island] += 1
            if self._losses[island] == _MOST_LOSSES:
                message = (
                    f"island {island} lost its worker {_MOST_LOSSES} times in a row; if points "
                    "crash the fitness, workers without Islands can name and skip them"
                )
                raise FitnessError(message) from outcome
            self._due.appendleft(island)
            return
        self._losses[island] = 0
        self._store(island, outcome)
        self._sum_up()
        if outcome.detail:
            keys = self.ledger.keys_of(outcome.champion.words).tolist()
            self.search.pool.details.add(keys, [outcome.detail], 1, self.ledger.best_key())
        if outcome.fatal and not self.interrupts.noted:
            raise ending(*outcome.fatal)
        try:
            self.ledger.require_layout(outcome.calls.layout)
        except ScoreError as error:
            raise ending(None, error) from None
        if not outcome.has_stopped:
            self._due.append(island)

    def _store(self, island: int, report: Report) -> None:
        islands = self.islands
        islands.states[island] = report.state
        islands.is_stale[island] = islands.arrival_counts[island] = 0
        made = report.nfev - islands.nfev[island]
        invalid = report.invalid - islands.invalid[island]
        first = self.search.stages[-1].nfev + island + 1
        self.ledger.absorb(report.calls, made, invalid, first, self._count)
        islands.nfev[island] = report.nfev
        islands.invalid[island] = report.invalid
        islands.generation = max(islands.generation, report.generation)
        islands.last_gains[island] = report.last_gain
        islands.rate_values[island] = report.rates
        report.champion.put(islands.pool, islands.champions[island : island + 1])
        islands.resident_counts[island] = count = len(report.members.words)
        report.members.put(islands.pool, islands.residents[island, :count])

    def _sum_up(self) -> None:
        islands, pool = self.islands, self.search.pool
        leader = ranked(pool, islands.champions)[0]
        if not pool.better(pool.best, leader):
            pool.copy(leader, pool.best)
        self.search.last_gain = int(islands.last_gains[leader - islands.champions[0]])
        for rate, values in zip(islands.rates.values(), islands.rate_values.T, strict=True):
            rate.value = values.mean()

    def stop(self) -> None:
        self.crew.close()
