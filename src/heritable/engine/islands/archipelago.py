"""The islands as one strategy, so that results and checkpoints need not know of them."""

from typing import Any, cast

import numpy as np

from heritable.checks import instance, whole
from heritable.engine.checkpoints.fields import Fields
from heritable.engine.islands.island import Blueprint
from heritable.native import FloatRows, IntRows, Ints, compiled, python
from heritable.operators.stage import Rate
from heritable.pool import MOST_BYTES, Batch, Pool
from heritable.strategies.base import Algorithm, CompiledStrategy, Ensemble, Task
from heritable.strategies.migration import Individuals

MOST_ISLANDS = 4096
_FIRST_PERIOD = 20


class Islands(Ensemble):
    """`count` searches in a ring, each sending copies of its best members to the next.

    With `workers`, whole islands run there, which pays even for the cheapest fitness.

    algorithm: what each island runs. Left out, one is chosen for the space.
    period: generations between migrations. Left out, it is half the run's age, and at least 20.
    migrants: how many go. They replace a GA's worst; a default takes the best as its champion.
    """

    def __init__(
        self,
        count: int,
        algorithm: Algorithm | None = None,
        period: int | None = None,
        migrants: int = 2,
    ) -> None:
        self.count = whole("count", count, 1, MOST_ISLANDS)
        self.algorithm = instance("algorithm", algorithm, Algorithm | None, "an algorithm")
        self.period = None if period is None else whole("period", period, 1, 2**40)
        self.migrants = whole("migrants", migrants)
        self.most_initial = self.count * (algorithm or Algorithm()).most_initial

    def start(self, task: Task) -> CompiledStrategy:
        return Archipelago(self, task)


class Archipelago(CompiledStrategy):
    """What is known of each island as of its last report. `drivers.islands` moves them on."""

    pool: Pool
    is_stale: Ints
    nfev: Ints
    invalid: Ints
    last_gains: Ints
    champions: Ints  # rows of the pool, as are the next two
    residents: IntRows
    arrivals: IntRows
    resident_counts: Ints
    arrival_counts: Ints
    rate_values: FloatRows  # of the rates that are not genes
    first_generation: int
    goal: int  # the generation of the next migration

    plain = ("_saved_states",)

    def __init__(self, settings: Islands, task: Task) -> None:
        self.pool = pool = task.pool
        count = settings.count
        self._period = settings.period
        self.largest_batch = 1
        self.blueprint = Blueprint(cast(Algorithm, settings.algorithm), task, count)
        sample = self.blueprint.build(0)
        if not sample.strategy.takes_migrants:
            raise ValueError(
                f"algorithm {settings.algorithm!r} cannot take in migrants on "
                f"{task.pool.given!r}; give Islands a GA()"
            )
        fields = Fields(sample)
        self._layout = fields.layout()
        size = len(fields.to_bytes())
        most = sample.pool.row_count
        if count * size > MOST_BYTES:
            raise ValueError(
                f"count is too large: the islands need {count * size / 2**30:,.0f} GiB, "
                f"and the limit is {MOST_BYTES // 2**30} GiB"
            )
        pool.claim_columns(sample.pool.column_count - pool.column_count)
        self.states = [b""] * count  # empty until an island has begun
        self.champions = pool.claim_rows(count)
        self.residents = pool.claim_rows(count * most).reshape(count, most)
        migrants = min(settings.migrants, most) if count > 1 else 0
        self.arrivals = pool.claim_rows(count * migrants).reshape(count, migrants)
        self.is_stale, self.nfev, self.invalid = np.zeros((3, count), np.int64)
        self.last_gains, self.resident_counts, self.arrival_counts = np.zeros((3, count), np.int64)
        self.rates = {name: Rate(r.value, r.column) for name, r in sample.strategy.rates.items()}
        self.rate_values = np.tile([rate.value for rate in self.rates.values()], (count, 1))

    @property
    def _saved_states(self) -> tuple[Any, list[bytes]]:
        return self._layout, self.states

    @_saved_states.setter
    def _saved_states(self, saved: tuple[Any, list[bytes]]) -> None:
        """Each is tried out now, while the run can still go on from the checkpoint's summary."""
        layout, states = saved
        if layout != self._layout:
            raise ValueError("the islands have another layout")
        for island, state in enumerate(states):
            if state:
                Fields(self.blueprint.build(island)).restore(state)
        self.states = states

    def begin(self) -> None:
        """The count of generations may have been carried over from another space."""
        if not any(self.states):
            self.first_generation = self.generation
            self._set_goal()

    def migrate(self) -> None:
        for island, rows in enumerate(self.arrivals):
            count = self.arrival_counts[island] = min(len(rows), self.resident_counts[island - 1])
            Individuals.of(self.pool, self.residents[island - 1, :count]).put(
                self.pool, rows[:count]
            )
        self._set_goal()

    def _set_goal(self) -> None:
        age = self.generation - self.first_generation
        self.goal = self.generation + (self._period or max(_FIRST_PERIOD, age // 2))

    @compiled
    def ask(self, batch: Batch) -> None:
        pass

    @compiled
    def tell(self, batch: Batch) -> None:
        pass

    @compiled
    def forget_scores(self) -> None:
        self._forget()

    @python
    def _forget(self) -> None:
        self.is_stale[:] = [len(state) > 0 for state in self.states]
        self.resident_counts[:] = self.arrival_counts[:] = 0
        self.pool.scores[self.champions] = np.inf

    @compiled
    def members(self, rows: Ints) -> int:
        count = 0
        for island in range(len(self.residents)):
            for place in range(self.resident_counts[island]):
                rows[count] = self.residents[island, place]
                count = count + 1
        return count
