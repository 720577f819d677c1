"""Everything that an `Optimizer` knows, which is also what a checkpoint holds."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from heritable.engine.adoption import adopt
from heritable.engine.failures import Failures
from heritable.engine.front import Front
from heritable.engine.mailbox import Mailbox
from heritable.engine.rechecks.base import CHANGE, FAINT_NOISE
from heritable.engine.rechecks.expectations import Expectations
from heritable.engine.rechecks.findings import findings
from heritable.engine.result import Result
from heritable.engine.search import Search
from heritable.native import WordRows
from heritable.pool import Pool
from heritable.spaces.base import Space
from heritable.strategies.base import Algorithm, Task


class State:
    def __init__(
        self,
        algorithm: Algorithm,
        task: Task,
        directions: tuple[str, ...],
        told: Expectations,
        expected: Expectations | None = None,
    ) -> None:
        self.algorithm, self.task, self.directions = algorithm, task, directions
        self.seed = task.seed  # the user's; the task's changes with the space
        told.check(algorithm, task)
        self.told, self.expected = told, expected or told  # the second includes what was noticed
        self.search = self._start(task)
        self.mailbox, self.failures = Mailbox(), Failures()
        self.problem: Any = None  # the built-in problem last run, whose cities a plot may draw
        self.seconds = 0.0  # of search, over all runs
        self.unverified = False  # the scores come from a checkpoint, perhaps of another fitness
        self.signature: str | None = None  # of the code that gave them, for a front
        self.refuted_at: int | None = None  # the count of evaluations, if they proved stale

    def _start(self, task: Task) -> Search:
        algorithm = self.expected.algorithm(self.algorithm)
        watch = partial(self.expected.watch, self.algorithm)
        return Search(algorithm, task, self.directions, watch)

    def result(self, message: str, success: bool) -> Result:
        kind = Front if len(self.directions) > 1 else Result
        result = kind(self.search, self.seed, message, success, self.failures.entries)
        result.message += findings(self.search, self.told)
        result.problem = self.problem
        return result

    @property
    def is_worth_saving(self) -> bool:
        """A fitness that refutes a checkpoint may be broken, or the wrong one. So the file stays
        as it is until the search has gone on and something has scored."""
        search = self.search
        return self.refuted_at is None or (search.nfev > self.refuted_at and search.has_best)

    def _carried(self) -> WordRows:
        """A copy of the rows of the members that go on to another space."""
        strategy, rows = self.search.strategy, self.search.history.members
        return self.search.pool.words[rows[: strategy.members(rows)][: strategy.most_carried]]

    def forget_scores(self) -> None:
        self.search.forget_scores()
        self.mailbox.forget()
        self.unverified = False

    def adapt(self) -> bool:
        """If the watch has noticed noise or a change, go on with a search that is built for it."""
        old, watch = self.search, self.search.watch
        if not watch.noticed:
            return False
        noisy, faint = watch.noticed != CHANGE, watch.noticed == FAINT_NOISE
        news = Expectations(noisy=True, faint=faint) if noisy else Expectations(changing=True)
        self.expected = self.expected.updated(news)
        best = old.pool.words[watch.suspect, : self.task.space.width]
        self._restart(replace(self.task, initial=best[None].copy()))
        search = self.search
        if not noisy:
            search.history.mark_change()
        search.pool.words[search.pool.best, : len(best)] = best
        search.pool.scores[search.pool.best] = old.pool.scores[watch.suspect]
        search.watch.owns_best = noisy
        search.watch.samples, search.watch.error = watch.samples, watch.error
        self.mailbox.forget()
        return True

    def move_to(self, space: Space, structure: Any, kept: Any) -> None:
        """Carry the population, the counts and the history over to another space of the kind."""
        before = self.task.space
        seed = int(np.random.default_rng([self.seed, self.search.history.changes]).integers(2**63))
        genomes = adopt(self._carried(), before, space, kept, seed)
        task = replace(self.task, pool=Pool(space), seed=seed, initial=genomes, structure=structure)
        self._restart(task)
        if repr(space) != repr(before):
            self.failures = Failures()  # their points belong to the old space

    def _restart(self, task: Task) -> None:
        old, task = self.search, replace(task, pool=Pool(task.space, len(self.directions)))
        self.task, self.search = task, self._start(task)
        search, history = self.search, old.history
        search.nfev, search.invalid, search.closing = old.nfev, old.invalid, old.closing
        search.strategy.generation = search.last_gain = old.strategy.generation
        search.history.continue_from(history.names, history.rows, history.spacing, history.changes)
        search.closing.forget()
