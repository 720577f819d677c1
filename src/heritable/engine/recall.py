"""The part of the ledger that answers repeated points from its memory."""

import math
from collections.abc import Sequence

import numpy as np
from numba import uint64

from heritable.constraint_table import Values
from heritable.engine.memory import AWAITED, MOST_POINTS, NEW, Memory
from heritable.engine.readings import Readings
from heritable.engine.slots import (
    EXTRA,
    OUT,
    RECORDED,
    TWIN,
)
from heritable.native import FloatRows, Floats, WordRows, compiled, python, virtual
from heritable.pool import COST, TIMES_EVALUATED
from heritable.rng import Rng

_LOST_AFTER = 200  # candidates
# A strategy may ask for this many repeats, and earns more with each point that is paid for.
_MOST_CREDIT, _CREDIT_PER_CANDIDATE, _CREDIT_PER_EXTRA = 2000, 100, 10


class Recall(Readings):
    memory: Memory
    credit: int
    explores: bool  # whether a strategy that only repeats itself is helped out with new points
    point_count: float
    rng: Rng

    def __init__(self, signs: Floats, seed: int) -> None:
        super().__init__(signs)
        self.rng = Rng(seed, 99)

    def renew_credit(self) -> None:
        self.credit = _MOST_CREDIT

    @python
    def _grow_slots(self, count: int) -> None:
        """A candidate that many later ones have overtaken may never be told, so is new again."""
        super()._grow_slots(count)
        overtaken = self.next_id - self.ids[: self.used] - np.arange(self.used, 0, -1)
        for slot in np.flatnonzero(overtaken > _LOST_AFTER + 10 * len(self.batch.rows)):
            if self.memory.remembers and self.states[slot] == OUT and self.kinds[slot] <= EXTRA:
                self.memory.expect(self.labels[slot], is_awaited=False)

    def reuse_scores(self, is_wanted: bool) -> None:
        self.memory.recalls = self.memory.remembers = is_wanted

    def expect_known(self, count: int) -> None:
        """So many of the strategy's next candidates may be points whose scores are known."""
        self.memory.recalls = True
        self.credit += count

    def remember(self, genomes: WordRows, scores: FloatRows) -> None:
        """Scores from a checkpoint's summary, which the strategy need not pay for again."""
        are_plain = (scores[:, COST] < math.inf) & (scores[:, TIMES_EVALUATED] <= 1)
        self.learn(genomes[are_plain], scores[are_plain])

    def clear_memory(self) -> None:
        self.memory.shed()

    def retry_failures(self) -> None:
        """The fitness has been edited, so points that failed may have a score now."""
        self.memory.renew_chances()
        self.pool.details.gradient_fault = None

    def never_repeat_failures(self) -> None:
        """For a fitness that is known to fail again wherever it has failed once."""
        self.memory.chances = 0

    @virtual(only_if="memory.recalls")
    def recall_from(self, first: int) -> None:
        """Repeats get their old scores, unless nothing else would ever be evaluated."""
        memory = self.memory
        pool = self.pool
        pays = self.credit <= 0 or self.is_all_asked()
        for slot in range(first, self.used):  # apart, so that the misses of the cache overlap
            self.labels[slot] = pool.given.key(pool.given_genome(self.rows[slot]))
            memory.prefetch(self.labels[slot])
        for slot in range(first, self.used):
            found = memory.claim(self.labels[slot])
            if found == NEW:
                self.credit = min(
                    self.credit + _CREDIT_PER_CANDIDATE, max(self.credit, _MOST_CREDIT)
                )
            elif not pays:
                self.credit = self.credit - 1
                self.waiting = self.waiting - 1
                if found == AWAITED:
                    self.states[slot] = TWIN
                    self.twins = self.twins + 1
                else:
                    self._recall(slot, found)

    @compiled
    def _recall(self, slot: int, found: int) -> None:
        known = self.memory.scores_at(found)
        own = self.pool.scores[self.rows[slot]]
        for column in range(len(known)):
            own[column] = known[column]
        self.pool.constraints.recall(self.labels[slot], self.rows[slot])
        self.states[slot] = RECORDED
        self.arrived = self.arrived + 1

    @virtual(only_if="memory.recalls")
    def settle_twins(self, drops: bool) -> None:
        """A twin whose score is still awaited may be dropped: strategies allow for that."""
        for slot in range(self.first_twin, self.used):
            if self.states[slot] == TWIN:
                found = self.memory.look_up(self.labels[slot])
                if found >= 0:
                    self._recall(slot, found)
                elif drops or found == NEW:
                    self.close(slot)
                self.twins -= self.states[slot] != TWIN

    @compiled(inline=True)
    def is_all_asked(self) -> bool:
        memory = self.memory
        is_full = memory.point_count >= self.point_count
        return memory.remembers and is_full and not memory.has_retries()

    @compiled(inline=True)
    def is_used_up(self) -> bool:
        return self.memory.scored_count >= self.point_count and self.is_all_asked()

    @virtual(only_if="memory.recalls")
    def open_unseen(self, count: int) -> int:
        """Random points that are new; returns how many. This enumerates what a search leaves."""
        pool, opened = self.pool, 0
        while opened < count and self.explores and not self.is_all_asked():
            row = self.take_row()
            key = uint64(0)
            tries = 0
            self.explores = False
            while not self.explores and tries < 50 * min(self.point_count, MOST_POINTS):
                pool.space.sample(pool.genome(row), self.rng)
                self.express(row)
                key = pool.given.key(pool.given_genome(row))
                tries = tries + 1
                self.explores = self.memory.claim(key) == NEW
            if self.explores:
                slot = self.open_entry(row, EXTRA)
                opened = opened + 1
                self.labels[slot] = key
                self.credit = max(self.credit, 0) + _CREDIT_PER_EXTRA
            else:
                self._give_row(row)
        return opened

    def learn(
        self, genomes: WordRows, scores: FloatRows, constraints: Sequence[Values] | None = None
    ) -> None:
        """Scores that no entry has brought, for a strategy that asks for their points."""
        keys = self.keys_of(genomes)
        for key, own in zip(keys, scores, strict=True):
            self.memory.store(key, own)
        table = self.pool.constraints
        table.forget(keys)
        if constraints:
            # The best come first, so they are written last, over any others.
            for key, values in reversed(list(zip(keys.tolist(), constraints, strict=True))):
                table.learn(key, values)
        self.expect_known(len(genomes))
