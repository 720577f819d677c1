"""The ledger's open entries.

An entry has an id for life, and while it is open a slot and a row of the pool. Slots are in order
of id. Rows change hands between the entries and the strategy's batch, so no genome is copied.
"""

from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numba import uint64
from numpy.typing import NDArray

from heritable.evaluators.base import SCORED, WAITING, Bytes, Entries
from heritable.native import Ints, WordRows, Words, compiled, python, virtual
from heritable.pool import Batch, Pool
from heritable.spaces.base import keys_of

# More states. An entry is SENT to a worker, or OUT with the user. A TWIN waits for the score of
# an earlier entry for the same point.
SENT, OUT, TWIN, RECORDED, CLOSED = range(SCORED + 1, SCORED + 6)

# Kinds of entry, by who hears of the score. The first three can become the answer.
CANDIDATE = 0  # the strategy
EXTRA = 1  # nobody
RECHECK = 2  # the watch
STALE = 3  # nobody, as the fitness has changed since it was asked
FINAL_CHECK = 4  # the run
RESUME_CHECK = 5  # the run; it is the only kind that is not counted

_SPARE_ROWS = 8
_PER_SLOT = ("ids", "rows", "numbers", "labels", "states", "kinds", "seconds", "values")


@cache
def _is_among(states: tuple[int, ...]) -> NDArray[np.bool_]:
    """A flag for each state. `np.isin` itself takes longer than a small generation."""
    return np.isin(np.arange(CLOSED + 1), states)


class Away(NamedTuple):
    """Entries that are with workers or the user, apart from any pool."""

    ids: Ints
    genomes: WordRows  # of the user's space
    are_stale: Any
    states: Any = OUT
    numbers: Any = 0


class Slots(Entries):
    kinds: Bytes
    labels: Words  # the point's key; or for a re-evaluation, the watch's ticket
    numbers: Ints  # of the call, if that was set when it was handed out
    used: int  # slots, some of which may be closed
    next_id: int
    first_waiting: int  # no earlier slot is; and likewise for the next two
    first_arrived: int
    first_twin: int

    open_count: int
    waiting: int  # entries that are yet to be recorded, and are not away
    away: int  # SENT or OUT
    arrived: int  # RECORDED candidates
    answered: int  # RECORDED rechecks
    twins: int

    batch: Batch
    borrowed: int  # of the batch's first rows, which entries have taken over
    spare: Ints
    spare_count: int

    def attach(self, pool: Pool, batch: Batch) -> None:
        """Serve a new strategy, and allocate its pool. Entries that are away stay so."""
        away = self.away_entries(SENT, OUT) if self.used else None
        spare = pool.claim_rows(_SPARE_ROWS)
        pool.allocate()
        if "pool" in vars(self):
            pool.constraints.continue_from(self.pool.constraints)
            pool.details = self.pool.details
        self.pool = pool
        self.batch = batch
        self.used = self.open_count = self.waiting = self.away = self.borrowed = 0
        self.arrived = self.answered = self.twins = self.spare_count = 0
        self.resize(len(batch.rows) + _SPARE_ROWS, pool.row_count)
        self.spare[:_SPARE_ROWS] = spare
        self.spare_count = _SPARE_ROWS
        if away:
            self.reopen(away)

    def away_entries(self, *states: int) -> Away:
        slots = self.slots_in(*states)
        return Away(
            ids=self.ids[slots],
            genomes=self.given_genomes(slots),
            are_stale=self.kinds[slots] == STALE,
            states=self.states[slots],
            numbers=self.numbers[slots],
        )

    def reopen(self, away: Away) -> None:
        """The present strategy did not ask for them, so it will not hear of them."""
        next_id, pool, genomes = self.next_id, self.pool, away.genomes
        if genomes.shape[1] != pool.given.width:  # they are of another space, and so stale
            genomes = np.zeros((len(away.ids), pool.given.width), np.uint64)
        slots = self.open_points(pool.form.from_given(genomes), EXTRA)
        self.next_id = next_id
        self.ids[slots] = away.ids
        self.kinds[slots] = np.where(away.are_stale, STALE, EXTRA)
        self.states[slots] = away.states
        self.numbers[slots] = away.numbers
        self.waiting -= len(slots)
        self.away += len(slots)

    def resize(self, slot_count: int, row_count: int) -> None:
        """New arrays without the closed slots, and a pool of so many rows."""
        kept: Any = np.flatnonzero(self.states[: self.used] != CLOSED) if self.used else []
        old = [getattr(self, name)[kept] for name in _PER_SLOT] if len(kept) else []
        self.ids, self.rows, self.numbers = np.zeros((3, slot_count), np.int64)
        self.states, self.kinds = np.zeros((2, slot_count), np.uint8)
        self.labels = np.zeros(slot_count, np.uint64)
        self.seconds = np.zeros(slot_count)
        self.values = np.zeros((slot_count, self.pool.objectives + 1))
        for name, items in zip(_PER_SLOT, old, strict=False):
            getattr(self, name)[: len(kept)] = items
        self.used = len(kept)
        self.first_waiting = 0
        self.first_arrived = 0
        self.first_twin = 0
        self._add_rows(row_count - self.pool.row_count)

    def _add_rows(self, count: int) -> None:
        spare = self.spare[: self.spare_count] if self.spare_count else np.zeros(0, np.int64)
        spare = np.append(spare, self.pool.extend(count)) if count > 0 else spare
        self.spare = np.zeros(self.pool.row_count, np.int64)
        self.spare_count = len(spare)
        self.spare[: len(spare)] = spare

    @python
    def _grow_slots(self, count: int) -> None:
        self.resize(2 * (self.open_count + count) + 1024, self.pool.row_count)

    @python
    def _grow_rows(self) -> None:
        self._add_rows(max(self.open_count, _SPARE_ROWS))

    @virtual
    def take_row(self) -> int:
        if self.spare_count == 0:
            self._grow_rows()
        self.spare_count -= 1
        return self.spare[self.spare_count]

    @compiled(inline=True)
    def _give_row(self, row: int) -> None:
        self.spare[self.spare_count] = row
        self.spare_count = self.spare_count + 1

    @compiled(inline=True)
    def repay_batch(self, first: int) -> None:
        """Give the batch rows of its own again, from `first` on."""
        for i in range(first, self.borrowed):
            self.batch.rows[i] = self.take_row()
        self.borrowed = 0

    def slots_in(self, *states: int) -> Ints:
        return np.flatnonzero(_is_among(states)[self.states[: self.used]])

    def slots_of(self, ids: Any) -> Ints:
        return np.searchsorted(self.ids[: self.used], ids)

    def given_genomes(self, slots: Any) -> WordRows:
        """The entries' points in the user's space."""
        first = self.pool.given_column
        columns = slice(first, first + self.pool.given.width)
        return np.ascontiguousarray(self.pool.words[self.rows[slots], columns])

    def keys_of(self, genomes: WordRows) -> Words:
        """Those by which the memory knows genomes of the pool's space."""
        return keys_of(self.pool.given, self.pool.form.to_given(genomes))

    def free_batch(self) -> Batch:
        """The batch, with rows that no entry holds."""
        self.repay_batch(0)
        return self.batch

    @compiled(inline=True)
    def express(self, row: int) -> None:
        """Bring the row's genome of the user's space up to date."""
        pool = self.pool
        if pool.given_column:
            pool.form.express(pool.genome(row), pool.given_genome(row))

    # Opening and closing

    @compiled(inline=True)
    def _open(self, count: int, kind: int) -> int:
        """Returns the first of the new slots, whose rows are left to set."""
        if self.open_count == 0:
            self.used = self.first_waiting = self.first_arrived = 0
        if self.used + count > len(self.ids):
            self._grow_slots(count)
        first, ids, states, kinds, id = self.used, self.ids, self.states, self.kinds, self.next_id
        for slot in range(uint64(first), uint64(first + count)):
            ids[slot], id = id, id + 1
        for slot in range(uint64(first), uint64(first + count)):  # apart, so that both vectorise
            states[slot] = WAITING
            kinds[slot] = kind
        self.used = first + count
        self.next_id = id
        self.open_count = self.open_count + count
        self.waiting = self.waiting + count
        return first

    @virtual
    def open_entry(self, row: int, kind: int) -> int:
        """For the point that the row holds."""
        slot = self._open(1, kind)
        self.rows[slot] = row
        self.express(row)
        self.pool.constraints.clear(row)
        return slot

    def open_points(self, genomes: WordRows, kind: int) -> Ints:
        """For genomes of the pool's space."""
        for genome in genomes:
            row = self.take_row()
            self.pool.words[row, : len(genome)] = genome
            self.open_entry(row, kind)
        slots = np.arange(self.used - len(genomes), self.used)
        if kind == EXTRA:
            self.labels[slots] = self.keys_of(genomes)
        return slots

    @compiled(inline=True)
    def open_batch(self) -> int:
        """The candidates that the strategy has just written become entries, where they lie."""
        batch, count = self.batch, self.batch.count
        first = self._open(count, CANDIDATE)
        rows, given = self.rows, batch.rows
        for i in range(uint64(count)):
            rows[uint64(first) + i] = given[i]
        if self.pool.given_column:
            for i in range(count):
                self.express(given[i])
        if self.pool.constraints.count:
            for i in range(count):
                self.pool.constraints.clear(given[i])
        self.borrowed = count
        self.first_twin = first
        batch.count = 0
        return first

    @virtual
    def close(self, slot: int) -> None:
        self._give_row(self.rows[slot])
        self.states[slot] = CLOSED
        self.open_count = self.open_count - 1

    @compiled(inline=True)
    def close_recheck(self, slot: int) -> None:
        """One that the watch has heard of."""
        self.answered -= 1
        self.close(slot)

    @compiled(inline=True)
    def collect(self, count: int) -> None:
        """Close the oldest scored candidates, and put them in the batch for the strategy."""
        self.batch.count = count
        self.arrived = self.arrived - count
        if self.used == self.open_count == self.borrowed == count:  # they are there already
            self.used = self.open_count = self.borrowed = 0
        else:
            self.gather(count)

    @virtual
    def gather(self, count: int) -> None:
        given, rows, states, kinds = self.batch.rows, self.rows, self.states, self.kinds
        slot = uint64(self.first_arrived)
        borrowed = uint64(self.borrowed)
        for i in range(uint64(count)):
            while (states[slot] != RECORDED) | (kinds[slot] != CANDIDATE):
                slot += uint64(1)
            if i >= borrowed:
                self._give_row(given[i])
            given[i] = rows[slot]
            states[slot] = CLOSED
        self.first_arrived = slot
        self.open_count = self.open_count - count
        self.repay_batch(count)

    def discard(self, slots: Ints) -> None:
        """Close checks, whether or not they were made."""
        self.take_back(unfinished := slots[self.states[slots] != RECORDED])
        self.waiting -= len(unfinished)
        for slot in slots.tolist():
            self.close(slot)

    @compiled(inline=True)
    def next_waiting(self) -> int:
        while self.first_waiting < self.used and self.states[self.first_waiting] != WAITING:
            self.first_waiting += 1
        return self.first_waiting

    def take_back(self, slots: Any) -> None:
        """They wait again, as their calls were never made or did not end."""
        away = int(np.count_nonzero(_is_among((SENT, OUT))[self.states[slots]]))
        self.away = self.away - away
        self.waiting = self.waiting + away
        self.states[slots] = WAITING
        self.numbers[slots] = 0
        self.first_waiting = 0

    @compiled(inline=True)
    def _slot_of(self, id: int) -> int:
        low = min(max(self.used - (self.next_id - id), 0), self.used)
        high = self.used - 1
        while low < high and self.ids[low] != id:  # the first guess is right for a recent id
            middle = (low + high) // 2
            low, high = (middle + 1, high) if self.ids[middle] < id else (low, middle)
        return low if low <= high and self.ids[low] == id else -1
