"""A search that the user steps: by ask and tell, or a stretch at a time."""

import contextlib
import copy
import os
import secrets
import threading
import weakref
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Unpack

import numpy as np
from numba.core import config

from heritable.checks import instance, known_keywords, one_of, whole
from heritable.engine.checkpoints.keeper import Keeper
from heritable.engine.checkpoints.signature import run_signature
from heritable.engine.drivers.choose import driver_for
from heritable.engine.exchange import WANTS_ATTENTION, entry_points
from heritable.engine.known import read_known, read_points, require_violations
from heritable.engine.options import RunOptions, stopping_rules
from heritable.engine.rechecks.expectations import Expectations
from heritable.engine.results import result_of
from heritable.engine.run import Run
from heritable.engine.search import Search
from heritable.engine.slots import OUT, STALE
from heritable.engine.stopping import Limits
from heritable.evaluators import Objective
from heritable.evaluators.constraints import read_constraints
from heritable.evaluators.outcome import Reading, are_floats, read
from heritable.evaluators.scores import as_score_rows
from heritable.native import Ints, WordRows
from heritable.native.kernels import notices
from heritable.pool import Pool
from heritable.problems.base import Problem
from heritable.results.result import Result
from heritable.spaces import Named, Space, as_space
from heritable.strategies.base import Algorithm, Task
from heritable.strategies.default import Default

_NO_IDS = np.zeros(0, np.int64)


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
    """A search over `space`, or over a built-in problem's space. Threads may share it.

    direction: "min" or "max"; for a problem, its own.
    algorithm: a `GA`, for instance. Left out, one is chosen for the space.
    seed: makes the run repeatable. Left out, one is drawn and reported in the result.
    initial: a point or several, to be evaluated first.
    known: points with their scores, which are not evaluated again: an earlier result or its
        `evaluations`, a DataFrame or CSV file with the same columns, or (points, scores).
    batch_size: how many candidates the default asks for at a time.
    budget: how many evaluations you expect to make, if you know. It stops nothing.
    expensive: True to model the fitness between evaluations. Left out, the budget decides.
    threads: for large populations; all cores if left out. A Numba fitness of yours is called
        from several only if you give a number. It never changes a result.
    noisy: True if a point's score is random. The result is then a mean of fresh evaluations.
    changing: True if the fitness changes as the search goes on. If you say neither, a few points
        are asked for twice to find out; `changing=False` turns that off.
    keep_evaluations: whether `result.evaluations` has them all. Left out, it does unless the
        fitness is compiled and the run is long.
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
        known: Any = None,
        batch_size: int | None = None,
        budget: int | None = None,
        expensive: bool | None = None,
        threads: int | None = None,
        noisy: bool | None = None,
        changing: bool | None = None,
        keep_evaluations: bool | None = None,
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
        self._threads = None if threads is None else whole("threads", threads, 1, 4096)
        self._keeps = one_of("keep_evaluations", keep_evaluations, (None, True, False))
        domain, structure = Domain.of(space)
        task = Task(
            pool=Pool(domain, len(directions)),
            seed=secrets.randbits(32) if seed is None else seed,
            maximizing=directions[0] == "max",
            initial=_initial_genomes(domain, initial),
            batch_size=None if batch_size is None else whole("batch_size", batch_size, 1, 10**7),
            budget=None if budget is None else whole("budget", budget, 1),
            threads=self._threads or config.NUMBA_NUM_THREADS,
            structure=structure,
            expensive=one_of("expensive", expensive, (None, True, False)),
        )
        if changing is None and isinstance(space, Problem):
            changing = space.changing or (False if known is None else None)
        told = Expectations(noisy, changing)
        self._keeper = keeper = None if checkpoint is None else Keeper(checkpoint)
        resumed = keeper.resume(algorithm, task, directions, told, seed) if keeper else None
        self._search = search = resumed or Search(algorithm, task, directions, told)
        search.ledger.log.is_on = self._keeps is not False
        if known is not None and not resumed:
            search.add(read_known(known, domain, len(directions)))
        if keeper and not resumed:
            keeper.save(search)  # a path that cannot be written fails now, not hours later
        self._prepare()

    def _prepare(self) -> None:
        self._lock = self._keeper.guard if self._keeper else threading.RLock()
        self._run: Run | None = None
        self._own = threading.local()  # each thread's last ids
        if self._keeper:
            weakref.finalize(self, self._keeper.close)

    def __getstate__(self) -> dict[str, Any]:
        if self._run:
            raise RuntimeError("an Optimizer cannot be copied during its run; copy the result")
        return {name: getattr(self, name) for name in ("_keeper", "_search", "_threads", "_keeps")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._prepare()

    def __reduce_ex__(self, protocol: Any) -> Any:
        """Other threads may go on, so all is copied at one moment. No copy is shallow."""
        with self._lock:
            return object.__new__, (Optimizer,), copy.deepcopy(self.__getstate__())

    @property
    def space(self) -> Space:
        return self._search.pool.space

    @property
    def seed(self) -> int:
        return self._search.seed

    @property
    def result(self) -> Result:
        with self._lock:
            return result_of(self._search, "running", success=True)

    def ask(self) -> Any:
        """New candidates: an array with a row each, or a list if points are not arrays."""
        with self._lock:
            search = self._between_steps("ask") if self._run or self._keeper else self._search
            if search.algorithm.calls_the_fitness:
                raise ValueError("Islands call the fitness themselves: use run, not ask and tell")
            space = search.pool.space
            count = len(search.last_ids) or 1
            ids = _NO_IDS
            while len(ids) != count:  # as a rule, there are as many as last time
                ids = np.empty(count, np.int64)
                flats = np.empty(count, space.dtype)
                count = entry_points()[0](search, ids, id(flats))
            search.last_ids = self._own.ids = ids
        return space.present_each(flats)

    @property
    def ids(self) -> Ints:
        """The ids of the candidates that `ask` last returned, in this thread if it has asked."""
        return getattr(self._own, "ids", self._search.last_ids).copy()

    @property
    def pending(self) -> dict[int, Any]:
        """The candidates that have been asked and not told, by id."""
        with self._lock:
            ledger, space = self._search.ledger, self.space
            slots = ledger.slots_in(OUT)
            slots = slots[ledger.kinds[slots] != STALE]
            points = map(space.present, space.decode(ledger.genomes(slots)))
            return dict(zip(ledger.ids[slots].tolist(), points, strict=True))

    def tell(self, scores: Any, ids: Any = None, *, violations: Any = None) -> None:
        """Give the scores of the last batch in order, or of any candidates by their `ids`.

        A score may be an `Outcome`. `violations` says how far each candidate is from meeting the
        constraints: 0 or less if it does.
        """
        with self._lock:
            search = self._between_steps("tell") if self._run or self._keeper else self._search
            keys = getattr(self._own, "ids", search.last_ids) if ids is None else _as_ids(ids)
            if not (count := len(keys)):
                if not search.ledger.next_id:
                    raise ValueError("tell was called before ask")
                return
            width = len(search.signs)
            if width == 1 and are_floats(scores, count):
                reading = Reading(np.array(scores)[:, None], False)
            else:
                reading = read(scores, count, width, width, "tell was given")
            if violations is not None:
                more = as_score_rows(violations, count, 1, "violations is")[:, 0]
                reading = reading.plus_violations(np.maximum(more, 0.0))
            if reading.outputs:
                search.ledger.take_note(keys, reading)
            if (answer := entry_points()[1](search, keys, reading.values)) >= 0:
                raise ValueError(_why_not_out(keys, answer, search.ledger.next_id))
            if answer == WANTS_ATTENTION:
                search.ledger.take_note(keys, reading._replace(outputs=None))
                if not self._run:
                    search.adapt()
            if self._keeper:
                self._keeper.save_if_due(search)
            if reading.are_integers:
                search.refuse_rounding(is_final=False)

    def add(self, points: Any, scores: Any, *, violations: Any = None) -> None:
        """Learn from points that were scored elsewhere. They do not count in `nfev`.

        Any that lie outside the space are left out.
        """
        with self._lock:
            search = self._between_runs("add")
            search.add(read_points(points, scores, violations, self.space, len(search.signs)))
            if self._keeper:
                self._keeper.save_if_due(search)

    def run(self, fitness: Callable[[Any], Any], **options: Unpack[RunOptions]) -> Result:
        """Search on with `fitness`, as `minimize` does. The limits count from this call."""
        known_keywords(options, RunOptions.__annotations__)
        return self._search_with(fitness, options, totals=False)

    def _search_with(self, fitness: Any, options: RunOptions, totals: bool) -> Result:
        instance("the fitness", fitness, Callable, "a function")
        if options.get("callback") is not None:
            instance("callback", options["callback"], Callable, "a function")
        progress = one_of("progress", options.get("progress"), (None, True, False))
        with notices(progress is not False):
            with self._lock:
                search = self._between_runs("run")
                constraints = options.get("constraints")
                bands = read_constraints(constraints)
                vectorized = bool(options.get("vectorized"))
                for known in () if totals else search.unchecked:
                    require_violations(known, self.space, bands, vectorized, search.signs)
                search.unchecked = []
                is_shared = options.get("workers") is not None or (self._threads or 1) > 1
                objective = Objective(fitness, bands, len(search.signs), vectorized, is_shared)
                keeps = search.is_slow or not objective.is_compiled
                keeps = keeps if self._keeps is None else self._keeps
                search.ledger.log.is_on = search.ledger.are_timed = keeps
                search.problem = fitness if isinstance(fitness, Problem) else None
                if not search.unverified:  # anything may have happened since the last stretch
                    search.watch.checked_at = -1
                limits = Limits(stopping_rules(options), search, totals)
                driver = driver_for(search, objective, limits, self._threads, options)
                self._run = Run(driver, self._keeper, self._lock, options)
            try:
                code = (
                    run_signature(fitness, constraints, len(search.signs), search.pool.space)
                    if self._keeper
                    else None
                )
                return self._run.finish(code)
            finally:
                self._run = None

    def changed(self, space: Any = None, kept: Any = None) -> None:
        """Say that the fitness has changed, so that every score so far is stale.

        The population is scored again before it breeds. If the space or the problem has changed
        too, pass the new one: members keep their rate genes and the variables that remain.
        Those are the first ones, unless `kept` lists the old index of each, in their new order.
        """
        if space is None and kept is not None:
            raise ValueError("kept needs the new space as well")
        with self._lock:
            search = self._search
            if space is not None:
                self._between_runs("changed(space)").move_to(*Domain.of(space), kept)
            elif self._run and self._run.is_in_step:  # called by the fitness itself
                search.is_stale = True
                return
            search.forget_scores()
            if self._keeper:
                self._keeper.save_if_due(search)

    def save(self) -> None:
        """Write the checkpoint now. It is also written on a timer, and when the program ends."""
        if self._keeper is None:
            raise ValueError("save needs an Optimizer that was given checkpoint=")
        with self._lock:
            self._keeper.save(self._between_steps("save"))

    def _between_steps(self, name: str) -> Search:
        if self._run and self._run.is_in_step:
            raise RuntimeError(f"{name} cannot be called from the fitness or an operator")
        if self._keeper:
            self._keeper.claim()
        return self._search

    def _between_runs(self, name: str) -> Search:
        if self._run:
            raise RuntimeError(f"{name} cannot be called during a run; end that by its callback")
        return self._between_steps(name)


def _as_ids(ids: Any) -> Ints:
    given = np.array(ids, copy=None, ndmin=1)
    if given.ndim > 1 or (given.size and given.dtype.kind not in "iu"):
        raise TypeError(f"ids must be whole numbers from Optimizer.ids, not {ids!r}")
    return np.ascontiguousarray(given, np.int64)


def _why_not_out(ids: Ints, place: int, next_id: int) -> str:
    if ids[place] in ids[:place]:
        return "ids names a candidate twice"
    if not next_id:
        return "tell was called before ask"
    cause = "has already been told" if 0 <= ids[place] < next_id else "was never asked"
    return f"candidate {ids[place]} {cause}"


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
        listed = np.ndim(initial[0]) >= len(space.dtype.shape)
    elif listed and not space.is_numeric:
        with contextlib.suppress(ValueError):  # a choice's value may itself be a sequence
            return space.encode([initial], "initial")
    return space.encode(initial if listed else [initial], "initial")
