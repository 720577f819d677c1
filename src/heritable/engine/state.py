"""Everything that an `Optimizer` knows, which is also what a checkpoint holds."""

from dataclasses import replace
from typing import Any

import numpy as np

from heritable.engine.failures import Failures
from heritable.engine.mailbox import Mailbox
from heritable.engine.result import Result
from heritable.engine.search import Search
from heritable.native import WordRows
from heritable.pool import Pool
from heritable.spaces.base import CLIPPED, Space, pack_rows
from heritable.strategies.base import Algorithm, Task


class State:
    def __init__(self, algorithm: Algorithm, task: Task, directions: tuple[str, ...]) -> None:
        self.algorithm, self.task, self.directions = algorithm, task, directions
        self.seed = task.seed  # the user's; the task's changes with the space
        self.search = Search(algorithm, task, directions)
        self.mailbox, self.failures = Mailbox(), Failures()
        self.problem: Any = None  # the built-in problem last run, whose cities a plot may draw
        self.seconds = 0.0  # of search, over all runs
        self.unverified = False  # the scores come from a checkpoint, perhaps of another fitness

    def result(self, message: str, success: bool) -> Result:
        result = Result(self.search, self.seed, message, success, self.failures.entries)
        result.problem = self.problem
        return result

    def members(self) -> WordRows:
        """A copy of the population's rows."""
        search, rows = self.search, self.search.history.members
        return search.pool.words.take(rows[: search.strategy.members(rows)], 0)

    def forget_scores(self) -> None:
        self.search.forget_scores()
        self.mailbox.forget()
        self.unverified = False

    def move_to(self, space: Space, structure: Any) -> None:
        """Carry the population, the counts and the history over to another space of the kind."""
        old, before = self.search, self.task.space
        if type(space) is not type(before):
            raise ValueError(f"space must be of the same kind as {before!r}, not {space!r}")
        seed = int(np.random.default_rng([self.seed, old.history.changes]).integers(2**63))
        members = self.members()
        genomes = _adopt(members, before, space, seed)
        if _kinds(space) == _kinds(before):  # so the rate genes mean the same
            genomes = np.hstack([genomes, members[:, before.width :]])
        pool = Pool(space, len(self.directions))
        task = replace(self.task, pool=pool, seed=seed, initial=genomes, structure=structure)
        self.task, self.search = task, Search(self.algorithm, task, self.directions)
        self.search.nfev, self.search.invalid = old.nfev, old.invalid
        self.search.strategy.generation = self.search.last_gain = old.strategy.generation
        history = old.history
        self.search.history.continue_from(
            history.names, history.rows, history.spacing, history.changes
        )
        if repr(space) != repr(before):
            self.failures = Failures()  # their points belong to the old space


def _kinds(space: Space) -> list[tuple[str | None, type]]:
    return [(part.name, type(part.space)) for part in space.parts]


def _adopt(members: WordRows, old: Space, new: Space, seed: int) -> WordRows:
    flats = new.adopt(old.decode(members), old, np.random.default_rng(seed))
    genomes = np.zeros((len(members), new.width), np.uint64)
    pack_rows(new, flats.ctypes.data, genomes, CLIPPED)
    return genomes
