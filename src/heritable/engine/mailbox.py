"""Candidates that are out with the user between `ask` and `tell`."""

from typing import Any

import numpy as np

from heritable.engine.search import Search
from heritable.evaluators.base import RECORDED, SCORED
from heritable.evaluators.scores import as_score_rows
from heritable.native import Floats, Ints, WordRows, Words
from heritable.pool import Pool


class Mailbox:
    """Keeps a copy of each candidate under an id, and tells the strategy whole batches.

    Scores count towards the best point at once. They reach the strategy in order of id, when
    there are as many as it last asked for, so the order within a batch never changes a run.
    """

    def __init__(self) -> None:
        self.last_ids: Ints = np.zeros(0, np.int64)
        self._next_id = 0
        self._first_fresh_id = 0  # earlier candidates were asked before the fitness changed
        self._wanted = 1
        self._out: dict[int, Words] = {}
        self._arrived: dict[int, tuple[Words, Floats]] = {}

    def ask(self, search: Search) -> WordRows:
        pool, batch = search.pool, search.batch
        if batch.count == 0:  # otherwise `run` stopped within a batch, and its rest goes out
            search.ask()
        search.record(search.recorded, batch.count)  # what workers had scored out of turn
        self._wanted = count = batch.count
        rows, done = batch.rows[:count], search.sheet.states[:count] == RECORDED
        genomes, ids = pool.words.take(rows, 0), np.arange(self._next_id, self._next_id + count)
        self._next_id += count
        batch.count = search.recorded = 0
        if done.any():
            scored = zip(genomes[done], pool.scores[rows[done]], strict=True)
            self._arrived.update(zip(ids[done].tolist(), scored, strict=True))
            genomes, ids = genomes[~done], ids[~done]
        self._out.update(zip(ids.tolist(), genomes, strict=True))
        self.last_ids = ids
        return genomes

    def tell(self, search: Search, scores: Any, ids: Any, violations: Any) -> None:
        keys = self._check(self.last_ids if ids is None else ids)
        values = np.zeros((len(keys), len(search.signs) + 1))
        if keys:
            values[:, :-1] = as_score_rows(scores, len(keys), len(search.signs), "tell was given")
        if keys and violations is not None:
            given = as_score_rows(violations, len(keys), 1, "violations is")
            values[:, -1:] = np.maximum(given, 0)
        genomes = [self._out.pop(key) for key in keys]
        fresh = sorted(
            (i for i, key in enumerate(keys) if key >= self._first_fresh_id), key=keys.__getitem__
        )
        search.nfev += len(keys) - len(fresh)
        pool, batch, sheet = search.pool, search.batch, search.sheet
        batch.count = search.recorded = 0
        for start in range(0, len(fresh), len(batch.rows)):
            chunk = fresh[start : start + len(batch.rows)]
            rows, count = batch.rows[: len(chunk)], len(chunk)
            pool.words[rows] = words = [genomes[i] for i in chunk]
            sheet.values[:count], sheet.states[:count] = values[chunk], SCORED
            search.record(0, count)
            scored = zip(words, pool.scores[rows], strict=True)
            self._arrived.update(zip((keys[i] for i in chunk), scored, strict=True))
        ready = sorted(self._arrived) if len(self._arrived) >= self._wanted else []
        for stop in range(self._wanted, len(ready) + 1, self._wanted):
            rows = batch.rows[: self._wanted]
            told = [self._arrived.pop(key) for key in ready[stop - self._wanted : stop]]
            pool.words[rows], pool.scores[rows] = zip(*told, strict=True)
            batch.count = self._wanted
            search.tell()

    def forget(self) -> None:
        """Scores of the candidates asked so far will be counted, and otherwise ignored."""
        self._first_fresh_id = self._next_id
        self._arrived.clear()

    def awaited(self) -> dict[int, Words]:
        return {key: row for key, row in self._out.items() if key >= self._first_fresh_id}

    def describe(self, pool: Pool) -> tuple[dict[str, Any], dict[str, Any]]:
        """Its numbers and its arrays, for a checkpoint."""
        numbers = {
            "next_id": self._next_id,
            "first_fresh_id": self._first_fresh_id,
            "wanted": self._wanted,
            "last": self.last_ids.tolist(),
            "stale": [key for key in self._out if key < self._first_fresh_id],
            "awaited": list(self.awaited()),
            "arrived": list(self._arrived),
        }
        rows = [*self.awaited().values(), *(row for row, _ in self._arrived.values())]
        return numbers, {
            "mail_rows": np.array(rows, np.uint64).reshape(-1, pool.column_count),
            "mail_scores": np.array([scores for _, scores in self._arrived.values()]),
        }

    def restore(self, numbers: dict[str, Any], arrays: dict[str, Any], stale: bool) -> None:
        self._next_id, self._first_fresh_id = numbers["next_id"], numbers["first_fresh_id"]
        self._wanted, self.last_ids = numbers["wanted"], np.array(numbers["last"], np.int64)
        awaited, arrived = np.split(arrays["mail_rows"], [len(numbers["awaited"])])
        self._out = dict.fromkeys(numbers["stale"], np.zeros(0, np.uint64))
        self._out.update(zip(numbers["awaited"], awaited, strict=True))
        scored = zip(arrived, arrays["mail_scores"], strict=True)
        self._arrived = dict(zip(numbers["arrived"], scored, strict=True))
        if stale:
            self.forget()

    def _check(self, ids: Any) -> list[int]:
        if self._next_id == 0:
            raise ValueError("tell was called before ask")
        given = np.atleast_1d(ids)
        if given.ndim > 1 or (given.size and given.dtype.kind not in "iu"):
            raise TypeError(f"ids must be whole numbers from Optimizer.ids, not {ids!r}")
        keys: list[int] = given.tolist()
        if len(set(keys)) < len(keys):
            raise ValueError("ids names a candidate twice")
        for key in keys:
            if key not in self._out:
                cause = "has already been told" if 0 <= key < self._next_id else "was never asked"
                raise ValueError(f"candidate {key} {cause}")
        return keys
