"""A search with its checkpoint and its lock: what `minimize` and `Optimizer` both stand on."""

import threading
import weakref
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any

from heritable.checks import instance, one_of, whole
from heritable.engine import hints
from heritable.engine.checkpoints.keeper import Keeper
from heritable.engine.checkpoints.signature import Signature
from heritable.engine.constraint_names import refuse_variables
from heritable.engine.drivers.choose import driver_for
from heritable.engine.known import read_known
from heritable.engine.known_violations import require_violations, under_constraints
from heritable.engine.memory import MOST_POINTS
from heritable.engine.options import option, stopping_rules
from heritable.engine.run import Run
from heritable.engine.search import Search
from heritable.engine.setup import Directions, batch_facts, read_setup, requirements_in
from heritable.engine.stopping import Limits
from heritable.evaluators import Objective
from heritable.evaluators.constraints import read_constraints
from heritable.evaluators.objective_names import refuse_shared
from heritable.native.kernels import notices
from heritable.problems.base import Problem
from heritable.results.result import Result

_KNOWN_NOT_READ = "known was not read, as a checkpoint keeps the points that its run began with"


def with_lasting_constraints(options: Mapping[str, Any]) -> dict[str, Any]:
    """An iterator can be read only once."""
    constraints = options.get("constraints")
    if isinstance(constraints, Iterator):
        constraints = list(constraints)
    return {**options, "constraints": constraints}


class Runner:
    """Resumes the search from its checkpoint, or else begins it."""

    rules: Any = None  # an `Optimizer`'s constraints, which hold for all its asks and runs

    def __init__(
        self, space: Any, direction: Directions | None, options: Mapping[str, Any]
    ) -> None:
        setup, facts = read_setup(space, direction, options)
        self._threads = options.get("threads") and setup.threads  # None unless the user gave some
        wanted = options.get("keep_evaluations")
        self._keeps_evaluations = one_of("keep_evaluations", wanted, (None, True, False))
        path = options.get("checkpoint")
        self.keeper = keeper = None if path is None else Keeper(path)
        has_seed = options.get("seed") is not None
        resumed = keeper.resume(setup, facts, has_seed) if keeper else None
        self.search = search = resumed or Search(setup, facts)
        search.ledger.keep_log(self._keeps_evaluations is not False)
        if options.get("known") is not None:
            if resumed:
                search.notes.append(_KNOWN_NOT_READ)
            else:
                self._add_known(options)
        if keeper and not resumed:
            keeper.save(search)  # a path that cannot be written fails now, not hours later
        self._prepare()

    def _add_known(self, options: Mapping[str, Any]) -> None:
        search = self.search
        known = read_known(
            options["known"], search.space, len(search.signs), search.objective_names
        )
        constraints = read_constraints(options.get("constraints"))
        vectorized = bool(options.get("vectorized"))
        hints.add_known(search, under_constraints(known, search.space, constraints, vectorized))

    def _prepare(self) -> None:
        self.lock = self.keeper.guard if self.keeper else threading.RLock()
        self.active: Run | None = None
        if self.keeper:
            weakref.finalize(self, self.keeper.close)

    def __getstate__(self) -> dict[str, Any]:
        if self.active:
            raise RuntimeError("an Optimizer cannot be copied during its run; copy the result")
        return {name: value for name, value in vars(self).items() if name not in ("lock", "active")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._prepare()

    def close(self) -> None:
        if self.keeper:
            self.keeper.close()

    def save_if_due(self) -> None:
        if self.keeper:
            self.keeper.save_if_due(self.search)

    def between_steps(self, name: str) -> Search:
        """The search, for the method of this name to change."""
        if self.active and self.active.is_in_step:
            raise RuntimeError(f"{name} cannot be called from the fitness or an operator")
        if self.keeper:
            self.keeper.claim()
        return self.search

    def between_runs(self, name: str) -> Search:
        if self.active:
            raise RuntimeError(f"{name} cannot be called during a run; end that by its callback")
        return self.between_steps(name)

    def run(self, fitness: Any, options: Mapping[str, Any], totals: bool) -> Result:
        """If `totals`, the limits count from the start of the search, and not from this call."""
        instance("the fitness", fitness, Callable, "a function")
        if options.get("callback") is not None:
            instance("callback", options["callback"], Callable, "a function")
        progress = one_of("progress", options.get("progress"), (None, True, False))
        with notices(progress is not False):
            with self.lock:
                self.active = run = self._begin_run(fitness, options, totals)
            try:
                return run.finish(partial(self._signature, fitness, options, totals))
            finally:
                self.active = None

    def _signature(
        self, fitness: Any, options: Mapping[str, Any], totals: bool
    ) -> Signature | None:
        """None for a single call with no stored scores, to which no other stretch can follow."""
        search = self.search
        if totals and not (self.keeper or search.has_new_hints):
            return None
        # The final check vouches for one answer, but not for a front or a claim of exactness.
        needs_data = search.pool.objectives > 1 or search.ledger.point_count <= MOST_POINTS
        with_data = bool(self.keeper) or (needs_data and not totals)
        return Signature.of(fitness, options.get("constraints"), search.space, with_data)

    def _begin_run(self, fitness: Any, options: Mapping[str, Any], totals: bool) -> Run:
        search = self.between_runs("run")
        constraints = read_constraints(options.get("constraints"))
        refuse_variables([one.requirement for one in constraints], search.space, ValueError)
        names = search.objective_names
        refuse_shared(
            names, [one.requirement.name for one in constraints], "a constraint", ValueError
        )
        vectorized = bool(options.get("vectorized"))
        for known in () if totals else search.unchecked:
            require_violations(known, search.space, constraints, vectorized)
        search.unchecked = []
        # One batch size gives one run, so that of a search which has begun stays.
        batches = {} if search.ledger.has_begun else batch_facts(options)
        requirements = [*search.ledger.requirements, *requirements_in(options)]
        search.reconsider(has_constraints=bool(requirements), **batches)

        is_shared = options.get("workers") is not None or (self._threads or 1) > 1
        objective = Objective(fitness, constraints, len(search.signs), vectorized, is_shared, names)
        keeps_log = self._keeps_evaluations
        if keeps_log is None:
            keeps_log = search.plan.is_slow or not objective.is_compiled
        retries = whole("retries", option(options, "retries"))
        on_error = one_of("on_error", option(options, "on_error"), ("raise", "skip"))
        search.ledger.begin_run(retries, on_error == "skip", keeps_log)
        search.problem = fitness if isinstance(fitness, Problem) else None
        if not search.unverified:  # anything may have happened since the last stretch
            search.watch.expire_final_check()
        limits = Limits(stopping_rules(options), search, totals)
        if limits.budget:
            search.watch.routine.expect_end(search.watch, limits.most_calls)
        driver = driver_for(search, objective, limits, self._threads, options, bool(self.keeper))
        return Run(driver, self.keeper, self.lock, options)
