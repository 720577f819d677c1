"""Candidates that are out with the user between `ask` and `tell`."""

from typing import Any

import numpy as np

from heritable.engine.search import Search
from heritable.evaluators.base import RECORDED, SCORED
from heritable.evaluators.scores import as_score_rows
from heritable.native import FloatRows, Ints, Struct, WordRows, Words, compiled, python
from heritable.pool import Pool, copy_words

# What a slot holds. A stale candidate was asked before the fitness changed.
_NOTHING, _OUT, _STALE, _ARRIVED = range(4)
_NO_VIOLATIONS = np.zeros((0, 1))


class Mailbox(Struct):
    """Keeps a copy of each candidate in a slot, in order of id, and tells whole batches.

    Scores count towards the best point at once. They reach the strategy in order of id, when
    there are as many as it last asked for, so the order within a batch never changes a run.
    """

    ids: Ints  # these five have an entry per slot
    states: Ints
    places: Ints  # during a tell, one more than the candidate's place in it
    words: WordRows
    scores: FloatRows
    used: int
    next_id: int
    wanted: int
    arrived: int
    first_arrived: int  # no earlier slot has

    def __init__(self) -> None:
        self.last_ids: Ints = np.zeros(0, np.int64)
        self.ids, self.states, self.places = np.zeros((3, 0), np.int64)
        self.words, self.scores = np.zeros((0, 0), np.uint64), np.zeros((0, 0))
        self.wanted = 1
        self._pool: Pool | None = None

    def ask(self, search: Search) -> WordRows:
        """The new candidates' rows, which the caller must not change."""
        if search.pool is not self._pool or self.used + len(search.batch.rows) > len(self.ids):
            self._make_room(search.pool, len(search.batch.rows))
        first = self.used
        all_are_out = self._post(search)
        new = slice(first, self.used)
        slots = new if all_are_out else first + np.flatnonzero(self.states[new] == _OUT)
        self.last_ids = self.ids[slots]
        return self.words[slots]

    def tell(self, search: Search, scores: Any, ids: Any, violations: Any) -> None:
        if self._pool is None:
            raise ValueError("tell was called before ask")
        keys = self.last_ids if ids is None else _as_ids(ids)
        if not len(keys):
            return
        scores = as_score_rows(scores, len(keys), len(search.signs), "tell was given")
        if violations is not None:
            violations = np.maximum(as_score_rows(violations, len(keys), 1, "violations is"), 0.0)
        unknown = self._deliver(
            search,
            keys,
            np.ascontiguousarray(scores, float),
            _NO_VIOLATIONS if violations is None else np.ascontiguousarray(violations, float),
        )
        if unknown >= 0:
            key = keys[unknown]
            if key in keys[:unknown]:
                raise ValueError("ids names a candidate twice")
            cause = "has already been told" if 0 <= key < self.next_id else "was never asked"
            raise ValueError(f"candidate {key} {cause}")

    def _make_room(self, pool: Pool, wanted: int) -> None:
        """New arrays without the empty slots. If the pool is another, the rows are stale."""
        kept = np.flatnonzero(self.states[: self.used])
        old = self.ids, self.states, self.words, self.scores
        size = 2 * (len(kept) + wanted) + 2**16 // pool.column_count
        self.ids, self.states, self.places = np.zeros((3, size), np.int64)
        self.words = np.zeros((size, pool.column_count), np.uint64)
        self.scores = np.zeros((size, pool.scores.shape[1]))
        new = self.ids, self.states, self.words, self.scores
        for target, source in zip(new, old if pool is self._pool else old[:2], strict=False):
            target[: len(kept)] = source[kept]
        self._pool, self.used, self.first_arrived = pool, len(kept), 0

    @compiled
    def _post(self, search: Search) -> bool:
        pool, batch, all_are_out = search.pool, search.batch, True
        if batch.count == 0:
            search.ask()
        search.record(search.recorded, batch.count)  # if `run` stopped within it, the rest goes out
        for i in range(batch.count):
            slot, row = self.used + i, batch.rows[i]
            self.ids[slot], self.states[slot] = self.next_id + i, _OUT
            copy_words(pool.words[row], self.words[slot])
            if search.sheet.states[i] == RECORDED:
                self._keep_scores(pool, row, slot)
                all_are_out = False
        self.used, self.next_id = self.used + batch.count, self.next_id + batch.count
        self.wanted, batch.count, search.recorded = batch.count, 0, 0
        return all_are_out

    @compiled(inline=True)
    def _keep_scores(self, pool: Pool, row: int, slot: int) -> None:
        for column in range(self.scores.shape[1]):
            self.scores[slot, column] = pool.scores[row, column]
        self.first_arrived = min(self.first_arrived, slot) if self.arrived else slot
        self.states[slot], self.arrived = _ARRIVED, self.arrived + 1

    @compiled
    def _slot_of(self, key: int) -> int:
        """Or -1, unless the candidate is out and not yet part of this tell."""
        low, high = max(self.used - (self.next_id - key), 0), self.used - 1
        while low < high and self.ids[low] != key:  # the first guess is right for a recent id
            middle = (low + high) // 2
            low, high = (middle + 1, high) if self.ids[middle] < key else (low, middle)
        if key < 0 or low > high or self.ids[low] != key or self.places[low]:
            return -1
        return low if _OUT <= self.states[low] <= _STALE else -1

    @compiled
    def _deliver(self, search: Search, keys: Ints, scores: FloatRows, violations: FloatRows) -> int:
        """Returns the place of a key that is not out, having done nothing; or else -1."""
        first, last = self.used, -1
        for place in range(len(keys)):
            slot = self._slot_of(keys[place])
            if slot < 0:
                for marked in range(first, last + 1):
                    self.places[marked] = 0
                return place
            self.places[slot], first, last = place + 1, min(first, slot), max(last, slot)
        pool, sheet, row = search.pool, search.sheet, search.batch.rows[0]
        search.batch.count = search.recorded = 0
        for slot in range(first, last + 1):
            place, self.places[slot] = self.places[slot] - 1, 0
            if place >= 0 and self.states[slot] == _STALE:
                self.states[slot], search.nfev = _NOTHING, search.nfev + 1
            elif place >= 0:
                copy_words(self.words[slot], pool.words[row])
                for k in range(scores.shape[1]):
                    sheet.values[0, k] = scores[place, k]
                sheet.values[0, scores.shape[1]] = violations[place, 0] if len(violations) else 0.0
                sheet.states[0] = SCORED
                search.record(0, 1)
                self._keep_scores(pool, row, slot)
        while self.arrived >= self.wanted:
            self._tell_a_batch(search)
        return -1

    @compiled(inline=True)
    def _tell_a_batch(self, search: Search) -> None:
        pool, batch, slot = search.pool, search.batch, self.first_arrived
        for i in range(self.wanted):
            while self.states[slot] != _ARRIVED:
                slot += 1
            copy_words(self.words[slot], pool.words[batch.rows[i]])
            for column in range(self.scores.shape[1]):
                pool.scores[batch.rows[i], column] = self.scores[slot, column]
            self.states[slot] = _NOTHING
        self.first_arrived, self.arrived = slot, self.arrived - self.wanted
        batch.count, changes = self.wanted, search.history.changes
        search.tell()
        if search.history.changes > changes:
            self.forget()

    @python
    def forget(self) -> None:
        """Scores of the candidates asked so far will be counted, and otherwise ignored."""
        states, self.arrived = self.states, 0
        states[states == _ARRIVED], states[states == _OUT] = _NOTHING, _STALE

    def awaited(self) -> dict[int, Words]:
        out = self.states == _OUT
        return dict(zip(self.ids[out].tolist(), self.words[out], strict=True))

    def describe(self, pool: Pool) -> tuple[dict[str, Any], dict[str, Any]]:
        """Its numbers and its arrays, for a checkpoint."""
        stale, out, arrived = (self.states == state for state in (_STALE, _OUT, _ARRIVED))
        numbers = {
            "next_id": self.next_id,
            "wanted": self.wanted,
            "last": self.last_ids.tolist(),
            "stale": self.ids[stale].tolist(),
            "awaited": self.ids[out].tolist(),
            "arrived": self.ids[arrived].tolist(),
        }
        rows = np.vstack([self.words[out], self.words[arrived]]).reshape(-1, pool.column_count)
        return numbers, {"mail_rows": rows, "mail_scores": self.scores[arrived]}

    def restore(
        self, pool: Pool, numbers: dict[str, Any], arrays: dict[str, Any], stale: bool
    ) -> None:
        self.next_id, self.wanted = numbers["next_id"], numbers["wanted"]
        self.last_ids = np.array(numbers["last"], np.int64)
        if self.next_id == 0:
            return
        groups = numbers["stale"], numbers["awaited"], numbers["arrived"]
        ids = np.sort(np.concatenate(groups))
        self._make_room(pool, len(ids))
        self.ids[: len(ids)], self.used, self.arrived = ids, len(ids), len(groups[2])
        old, out, arrived = (np.searchsorted(ids, group) for group in groups)
        self.states[old], self.states[out], self.states[arrived] = _STALE, _OUT, _ARRIVED
        if stale:
            self.forget()
            return
        self.words[np.append(out, arrived)] = arrays["mail_rows"]
        self.scores[arrived] = arrays["mail_scores"].reshape(-1, self.scores.shape[1])


def _as_ids(ids: Any) -> Ints:
    given = np.atleast_1d(ids)
    if given.ndim > 1 or (given.size and given.dtype.kind not in "iu"):
        raise TypeError(f"ids must be whole numbers from Optimizer.ids, not {ids!r}")
    return np.ascontiguousarray(given, np.int64)
