"""A search that the user steps: by ask and tell, or a stretch at a time."""

import contextlib
import secrets
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from numba.core import config

from heritable.checks import instance, one_of, whole
from heritable.engine.loop import Loop
from heritable.engine.mailbox import Mailbox
from heritable.engine.result import Result
from heritable.engine.run import Callback, Run
from heritable.engine.search import Search
from heritable.engine.stopping import Limits, Rules
from heritable.evaluators import evaluator_for
from heritable.native import Ints, WordRows
from heritable.native.cache import notices
from heritable.pool import Pool
from heritable.problems.base import Problem
from heritable.spaces import Space, as_space
from heritable.spaces.base import CLIPPED, pack_rows
from heritable.strategies.base import Algorithm, Task
from heritable.strategies.default import Default

SpaceSetting = Space | Mapping[str, Space]


class Optimizer:
    """A search over `space`, or over a built-in problem's space.

    direction: "min" or "max"; for a problem, its own.
    algorithm: a `GA`, for instance. Left out, one is chosen for the space.
    seed: makes the run repeatable. Left out, one is drawn and reported in the result.
    initial: a point or several, to be evaluated first.
    batch_size: how many candidates the default asks for at a time.
    budget: how many evaluations you expect to make, if you know. It stops nothing.
    threads: for large populations; all cores if left out. It never changes a result.
    """

    def __init__(
        self,
        space: SpaceSetting | Problem,
        direction: str | None = None,
        *,
        algorithm: Algorithm | None = None,
        seed: int | None = None,
        initial: Any = None,
        batch_size: int | None = None,
        budget: int | None = None,
        threads: int | None = None,
    ) -> None:
        problem = space if isinstance(space, Problem) else None
        self.space = space.space if isinstance(space, Problem) else as_space(space)
        if direction is None:
            direction = problem.direction if problem else "min"
        self.direction = one_of("direction", direction, ("min", "max"))
        algorithm = Default() if algorithm is None else algorithm
        self.algorithm = instance("algorithm", algorithm, Algorithm, "an algorithm such as GA()")
        self.seed = secrets.randbits(32) if seed is None else whole("seed", seed)
        self._task = Task(
            pool=Pool(self.space),
            seed=self.seed,
            maximizing=direction == "max",
            initial=_initial_genomes(self.space, initial),
            batch_size=None if batch_size is None else whole("batch_size", batch_size, 1, 10**7),
            budget=None if budget is None else whole("budget", budget, 1),
            threads=config.NUMBA_NUM_THREADS
            if threads is None
            else whole("threads", threads, 1, 4096),
            structure=problem and problem.structure,
        )
        self._search = Search(self.algorithm, self._task)
        self._mailbox = Mailbox()

    def ask(self) -> Any:
        """New candidates: an array with a row each, or a list if points are not arrays."""
        flats = self.space.decode(self._mailbox.ask(self._search))
        return flats if self.space.is_array else [self.space.present(flat) for flat in flats]

    @property
    def ids(self) -> Ints:
        """The ids of the candidates that `ask` last returned."""
        return self._mailbox.last_ids.copy()

    def tell(self, scores: Any, ids: Any = None) -> None:
        """Give the scores of the last batch in order, or of any candidates by their `ids`."""
        self._mailbox.tell(self._search, scores, ids)

    @property
    def result(self) -> Result:
        return Result(self._search, self.seed, "running", success=True)

    def run(
        self,
        fitness: Callable[[Any], Any],
        *,
        max_evals: int | None = None,
        max_generations: int | None = None,
        max_time: float | None = None,
        target: float | None = None,
        patience: int | None = None,
        vectorized: bool = False,
        on_error: str = "raise",
        callback: Callback | None = None,
        progress: bool | None = None,
    ) -> Result:
        """Search on with `fitness`, as `minimize` does. The limits count from this call."""
        instance("the fitness", fitness, Callable, "a function")
        if callback is not None:
            instance("callback", callback, Callable, "a function")
        skips = one_of("on_error", on_error, ("raise", "skip")) == "skip"
        one_of("progress", progress, (None, True, False))
        limits = Limits(Rules(max_evals, max_generations, max_time, target, patience), self._search)
        with notices(progress is not False):
            evaluator = evaluator_for(fitness, self._search.sheet, vectorized, self._task.threads)
            loop = Loop(self._search, evaluator, limits)
            return Run(loop, self.seed, callback, skips, progress).finish()

    def changed(self, space: SpaceSetting | Problem | None = None) -> None:
        """Say that the fitness has changed, so that every score so far is stale.

        The population is scored again before it breeds. If the space or the problem has changed
        too, pass the new one: members keep their rate genes and the variables that remain.
        """
        if space is not None:
            self._move_to(space)
        self._search.forget_scores()
        self._mailbox.forget()

    def _move_to(self, target: SpaceSetting | Problem) -> None:
        structure = target.structure if isinstance(target, Problem) else None
        space = target.space if isinstance(target, Problem) else as_space(target)
        if type(space) is not type(self.space):
            raise ValueError(f"space must be of the same kind as {self.space!r}, not {space!r}")
        old = self._search
        seed = int(np.random.default_rng([self.seed, old.history.changes]).integers(2**63))
        members = old.pool.words[old.history.members[: old.strategy.members(old.history.members)]]
        flats = space.adopt(self.space.decode(members), self.space, np.random.default_rng(seed))
        genomes = np.zeros((len(members), space.width), np.uint64)
        pack_rows(space, flats.ctypes.data, genomes, CLIPPED)
        if [(p.name, type(p.space)) for p in space.parts] == [
            (p.name, type(p.space)) for p in self.space.parts
        ]:
            genomes = np.hstack([genomes, members[:, self.space.width :]])
        task = replace(
            self._task, pool=Pool(space), seed=seed, initial=genomes, structure=structure
        )
        search = Search(self.algorithm, task)
        search.nfev, search.invalid = old.nfev, old.invalid
        search.strategy.generation = old.strategy.generation
        search.history.continue_from(old.history)
        self.space, self._task, self._search = space, task, search


def _initial_genomes(space: Space, initial: Any) -> WordRows:
    """`initial` is one point, or a list, tuple or array of them."""
    listed = isinstance(initial, list | tuple) or np.ndim(initial) > 0
    if initial is None or (listed and len(initial) == 0):
        return np.zeros((0, space.width), np.uint64)
    if listed and space.is_array:
        listed = np.ndim(initial[0]) > 0
    elif listed and not space.is_numeric:
        with contextlib.suppress(ValueError):  # a choice's value may itself be a sequence
            return space.encode([initial], "initial")
    return space.encode(initial if listed else [initial], "initial")
