"""A search that the user steps: by ask and tell, or a stretch at a time."""

import contextlib
import os
import secrets
import weakref
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Unpack

import numpy as np
from numba.core import config

from heritable.checks import instance, known_keywords, one_of, whole
from heritable.engine.checkpoints.keeper import Keeper
from heritable.engine.checkpoints.signature import signature
from heritable.engine.drivers.choose import driver_for
from heritable.engine.options import RunOptions, stopping_rules
from heritable.engine.rechecks.expectations import Expectations
from heritable.engine.result import Result
from heritable.engine.run import Run
from heritable.engine.state import State
from heritable.engine.stopping import Limits
from heritable.native import Ints, WordRows
from heritable.native.cache import notices
from heritable.pool import Pool
from heritable.problems.base import Problem
from heritable.spaces import Named, Space, as_space
from heritable.strategies.base import Algorithm, Task
from heritable.strategies.default import Default


class Domain(NamedTuple):
    """A space, and what a built-in problem knows of it. It says nothing of the fitness."""

    space: Space
    structure: Any = None

    @classmethod
    def of(cls, given: Any) -> "Domain":
        if isinstance(given, Problem | Domain):
            return cls(given.space, given.structure)
        return cls(as_space(given))


class Optimizer:
    """A search over `space`, or over a built-in problem's space.

    direction: "min" or "max"; for a problem, its own.
    algorithm: a `GA`, for instance. Left out, one is chosen for the space.
    seed: makes the run repeatable. Left out, one is drawn and reported in the result.
    initial: a point or several, to be evaluated first.
    batch_size: how many candidates the default asks for at a time.
    budget: how many evaluations you expect to make, if you know. It stops nothing.
    threads: for large populations; all cores if left out. It never changes a result.
    noisy: True if a point's score is random. The result is then a mean of fresh evaluations.
    changing: True if the fitness changes as the search goes on. If you say neither, a few points
        are asked for twice to find out; `changing=False` turns that off.
    checkpoint: a file that the search is saved to as it goes, and resumed from if it exists.
    """

    def __init__(
        self,
        space: Any,
        direction: str | Sequence[str] | None = None,
        *,
        algorithm: Algorithm | None = None,
        seed: int | None = None,
        initial: Any = None,
        batch_size: int | None = None,
        budget: int | None = None,
        threads: int | None = None,
        noisy: bool | None = None,
        changing: bool | None = None,
        checkpoint: str | os.PathLike[str] | None = None,
    ) -> None:
        if direction is None:
            direction = space.direction if isinstance(space, Problem) else "min"
        listed: Any = (
            direction if isinstance(direction, list | tuple) and direction else [direction]
        )
        directions = tuple(one_of("direction", one, ("min", "max")) for one in listed)
        algorithm = Default() if algorithm is None else algorithm
        instance("algorithm", algorithm, Algorithm, "an algorithm such as GA()")
        seed = None if seed is None else whole("seed", seed)
        domain, structure = Domain.of(space)
        task = Task(
            pool=Pool(domain, len(directions)),
            seed=secrets.randbits(32) if seed is None else seed,
            maximizing=directions[0] == "max",
            initial=_initial_genomes(domain, initial),
            batch_size=None if batch_size is None else whole("batch_size", batch_size, 1, 10**7),
            budget=None if budget is None else whole("budget", budget, 1),
            threads=config.NUMBA_NUM_THREADS
            if threads is None
            else whole("threads", threads, 1, 4096),
            structure=structure,
        )
        if changing is None and isinstance(space, Problem):
            changing = space.changing
        told = Expectations(noisy, changing)
        self._keeper = keeper = None if checkpoint is None else Keeper(checkpoint)
        resumed = keeper.resume(algorithm, task, directions, told, seed) if keeper else None
        self._state = resumed or State(algorithm, task, directions, told)
        if keeper:
            if not resumed:
                keeper.save(self._state)  # a path that cannot be written fails now, not hours later
            weakref.finalize(self, keeper.close, self._state)

    @property
    def space(self) -> Space:
        return self._state.task.space

    @property
    def seed(self) -> int:
        return self._state.seed

    @property
    def result(self) -> Result:
        return self._state.result("running", success=True)

    def ask(self) -> Any:
        """New candidates: an array with a row each, or a list if points are not arrays."""
        return self._present(self._state.mailbox.ask(self._state.search))

    @property
    def ids(self) -> Ints:
        """The ids of the candidates that `ask` last returned."""
        return self._state.mailbox.last_ids.copy()

    @property
    def pending(self) -> dict[int, Any]:
        """The candidates that have been asked and not told, by id."""
        out = self._state.mailbox.awaited()
        return (
            dict(zip(out, self._present(np.array(list(out.values()))), strict=True)) if out else {}
        )

    def tell(self, scores: Any, ids: Any = None, *, violations: Any = None) -> None:
        """Give the scores of the last batch in order, or of any candidates by their `ids`.

        `violations` says how far each is from meeting the constraints: 0 or less if it does.
        """
        state = self._state
        state.mailbox.tell(state.search, scores, ids, violations)
        state.adapt()
        self._note_progress()

    def run(self, fitness: Callable[[Any], Any], **options: Unpack[RunOptions]) -> Result:
        """Search on with `fitness`, as `minimize` does. The limits count from this call."""
        known_keywords(options, RunOptions.__annotations__)
        return self._run(fitness, options, totals=False)

    def _run(self, fitness: Callable[[Any], Any], options: RunOptions, totals: bool) -> Result:
        state, callback, progress = self._state, options.get("callback"), options.get("progress")
        instance("the fitness", fitness, Callable, "a function")
        if callback is not None:
            instance("callback", callback, Callable, "a function")
        one_of("progress", progress, (None, True, False))
        state.problem = fitness if isinstance(fitness, Problem) else None
        if not state.unverified:  # anything may have happened to the fitness since the last stretch
            state.search.closing.passed, state.search.closing.at = False, -1
        limits = Limits(stopping_rules(options), state.search, state.seconds, totals)
        saves_a_front = self._keeper and len(state.directions) > 1
        code = signature(fitness, options.get("constraints")) if saves_a_front else None
        with notices(progress is not False):
            while True:
                driver = driver_for(state, fitness, limits, options)
                result = Run(driver, self._keeper, callback, progress, code).finish()
                if not state.adapt():
                    return result

    def changed(self, space: Any = None, kept: Any = None) -> None:
        """Say that the fitness has changed, so that every score so far is stale.

        The population is scored again before it breeds. If the space or the problem has changed
        too, pass the new one: members keep their rate genes and the variables that remain.
        Those are the first ones, unless `kept` lists the old index of each, in their new order.
        """
        if space is None and kept is not None:
            raise ValueError("kept needs the new space as well")
        if space is not None:
            self._state.move_to(*Domain.of(space), kept)
        self._state.forget_scores()
        self._note_progress()

    def save(self) -> None:
        """Write the checkpoint now. It is also written on a timer, and when the program ends."""
        if self._keeper is None:
            raise ValueError("save needs an Optimizer that was given checkpoint=")
        self._keeper.save(self._state)

    def _note_progress(self) -> None:
        if self._keeper:
            self._keeper.save_if_due(self._state)

    def _present(self, genomes: WordRows) -> Any:
        space = self._state.search.pool.space
        flats = space.decode(genomes)
        return flats if space.is_array else [space.present(flat) for flat in flats]


def _initial_genomes(space: Space, initial: Any) -> WordRows:
    """`initial` is one point, or a list, tuple, array or DataFrame of them."""
    if hasattr(initial, "to_dict") and isinstance(space, Named):
        initial = initial.to_dict("records") if initial.ndim == 2 else initial.to_dict()
    elif hasattr(initial, "__array__"):
        initial = np.asarray(initial)[()]
    listed = isinstance(initial, list | tuple) or np.ndim(initial) > 0
    if initial is None or (listed and len(initial) == 0):
        return np.zeros((0, space.width), np.uint64)
    if listed and space.is_array:
        listed = np.ndim(initial[0]) > 0
    elif listed and not space.is_numeric:
        with contextlib.suppress(ValueError):  # a choice's value may itself be a sequence
            return space.encode([initial], "initial")
    return space.encode(initial if listed else [initial], "initial")
