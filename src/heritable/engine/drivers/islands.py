"""Sending islands out until each has reached the next migration."""

import time
from collections import Counter, deque
from functools import cached_property
from typing import Any, cast

import numpy as np

from heritable.engine.drivers.base import REST_SECONDS, WAIT_SECONDS, Driver
from heritable.engine.failures import Failures
from heritable.engine.islands.archipelago import Archipelago
from heritable.engine.islands.island import Order, Report, Visit
from heritable.engine.loop import NEW_GENERATION
from heritable.engine.recovery import Recovery, ending
from heritable.engine.stopping import GOING_ON, Limits
from heritable.errors import FitnessError, WorkerLost
from heritable.native import Floats, Ints, WordRows
from heritable.parallel.crews import Crew
from heritable.strategies.migration import Individuals, ranked

_SHORTEST_VISIT, _LONGEST_VISIT = 0.01, 0.5  # seconds; what Ctrl-C or a lost worker may cost
_MOST_LOSSES = 3  # in a row


class Rounds(Driver):
    """Rules are looked at only between rounds, so no result depends on which island is ahead."""

    def __init__(
        self, crew: Crew, calling: Any, recovery: Recovery, limits: Limits, pauses: bool
    ) -> None:
        super().__init__(recovery, limits, pauses)
        self.crew, self.islands = crew, cast(Archipelago, self.search.strategy)
        rules = "skip" if recovery.skips else "raise", recovery.retries
        self._job = Visit(self.islands.plan, calling, rules, crew.is_remote)
        self._count = self.islands.plan.count
        self._due = deque(range(self._count))  # one that has done its round comes straight back
        self._failures = [Failures() for _ in range(self._count)]
        self._losses: Counter[int] = Counter()
        self._is_visiting = False

    @cached_property
    def _budgets(self) -> Ints:
        spent = self.islands.nfev
        left = max(self.limits.nfev - self.search.nfev, 0)
        fair = self._split(left + int(spent.sum()))
        return fair if (fair >= spent).all() else spent + self._split(left)

    def _split(self, total: int) -> Ints:
        return total // self._count + (np.arange(self._count) < total % self._count)

    def is_in_fitness(self) -> bool:
        return self._is_visiting

    def start(self) -> None:
        self.islands.begin()
        self.crew.start(self._job)

    def come_to_rest(self) -> bool:
        deadline = time.perf_counter() + REST_SECONDS
        while self.crew.under_way and (left := deadline - time.perf_counter()) > 0:
            for island, outcome in self.crew.receive(left):
                self._hear(island, outcome)
        return not self.crew.under_way

    def try_out(self, genomes: WordRows) -> list[Floats | Exception]:
        self.crew.send(None, "try_out", genomes)
        while True:
            for _, values in self.crew.receive(WAIT_SECONDS):
                return [values] * len(genomes) if isinstance(values, WorkerLost) else values

    def step(self, seconds: float) -> int:
        deadline = time.perf_counter() + WAIT_SECONDS
        if not (self._due or self.crew.under_way):
            self.islands.migrate()
            self._due.extend(range(self._count))
        while self._due or self.crew.under_way:
            if time.perf_counter() > deadline:
                return GOING_ON
            while self._due and self.crew.has_room:
                order = self._order(self._due.popleft())
                self._is_visiting = type(self.crew) is Crew  # here, but on a copy of the island
                try:
                    self.crew.send(order.island, "search", order)
                finally:
                    self._is_visiting = False
            for island, outcome in self.crew.receive(deadline - time.perf_counter()):
                self._hear(island, outcome)
        self._list_failures()
        self.search.tell()
        return NEW_GENERATION if self.pauses_each_generation else self.limits.reached(self.search)

    def _order(self, island: int) -> Order:
        islands, limits = self.islands, self.limits
        arrivals = islands.arrivals[island, : islands.arrival_counts[island]]
        # Visits shorten as time runs out, since those still under way at the end are lost.
        seconds = (limits.seconds - self.state.seconds) * min(self.crew.size / self._count, 1) / 2
        return Order(
            island=island,
            state=islands.states[island, : islands.state_sizes[island]].copy(),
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
        if outcome.fatal and not self.interrupts.noted:
            raise ending(*outcome.fatal)
        if not outcome.has_stopped:
            self._due.append(island)

    def _store(self, island: int, report: Report) -> None:
        islands, search = self.islands, self.search
        islands.state_sizes[island] = size = len(report.state)
        islands.states[island, :size] = report.state
        islands.is_stale[island] = islands.arrival_counts[island] = 0
        search.nfev += report.nfev - int(islands.nfev[island])
        search.invalid += report.invalid - int(islands.invalid[island])
        islands.nfev[island], islands.invalid[island] = report.nfev, report.invalid
        islands.generation = max(islands.generation, report.generation)
        islands.last_gains[island], islands.rate_values[island] = report.last_gain, report.rates
        report.champion.put(islands.pool, islands.champions[island : island + 1])
        islands.resident_counts[island] = count = len(report.members.words)
        report.members.put(islands.pool, islands.residents[island, :count])
        for failure in report.failures:
            self._failures[island].add(*failure)
        self.recovery.first_error = self.recovery.first_error or report.first_error

    def _sum_up(self) -> None:
        islands, pool = self.islands, self.search.pool
        leader = ranked(pool, islands.champions)[0]
        if not pool.better(pool.best, leader):
            pool.copy(leader, pool.best)
        self.search.last_gain = int(islands.last_gains[leader - islands.champions[0]])
        for rate, values in zip(islands.rates.values(), islands.rate_values.T, strict=True):
            rate.value = values.mean()

    def _list_failures(self) -> None:
        for failures in self._failures:
            for genome, error, _ in failures.entries:
                self.state.failures.add(genome, error, self.search.nfev)
            failures.entries.clear()

    def stop(self) -> None:
        self.crew.close()
        self._list_failures()
