"""Which driver a run's options call for."""

import sys
from typing import Any

from heritable.checks import one_of
from heritable.engine.drivers.base import Driver
from heritable.engine.drivers.islands import Rounds
from heritable.engine.drivers.local import Local
from heritable.engine.islands.archipelago import Islands
from heritable.engine.options import RunOptions
from heritable.engine.recovery import Recovery
from heritable.engine.state import State
from heritable.engine.stopping import Limits
from heritable.evaluators import evaluator_for, with_constraints
from heritable.evaluators.constraints import read_constraints
from heritable.parallel.choose import crew_for
from heritable.parallel.crews import USUAL_BATCH


def usual_batch_size(options: Any) -> int | None:
    """A single lineage can feed neither workers nor a vectorised fitness."""
    if options.get("workers") is not None and not isinstance(options.get("algorithm"), Islands):
        return max(USUAL_BATCH, crew_for(options["workers"], None).size)
    return USUAL_BATCH if options.get("vectorized") else None


def driver_for(state: State, fitness: Any, limits: Limits, options: RunOptions) -> Driver:
    recovery = Recovery(state, options.get("on_error", "raise"), options.get("retries", 0))
    shared = recovery, limits, options.get("callback") is not None
    constraints = read_constraints(options.get("constraints"))
    vectorized, search = bool(options.get("vectorized")), state.search
    workers, timeout = options.get("workers"), options.get("timeout")
    asynchronous = one_of("asynchronous", options.get("asynchronous", False), (True, False))
    if asynchronous and workers is None:
        raise ValueError("asynchronous=True needs workers")
    if isinstance(state.algorithm, Islands):
        if asynchronous or timeout is not None:
            raise ValueError(
                "Islands take neither timeout nor asynchronous=True: "
                "their workers run whole searches, not single evaluations"
            )
        return Rounds(crew_for(workers, None), (fitness, constraints, vectorized), *shared)
    if workers is None and timeout is None:
        threads = state.task.threads
        return Local(
            evaluator_for(fitness, constraints, search.sheet, vectorized, threads), *shared
        )

    # Runs without workers never pay for these imports.
    from heritable.engine.drivers.asynchronous import Asynchronous
    from heritable.engine.drivers.batches import Batches
    from heritable.parallel.dispatch import Dispatcher

    crew = crew_for(workers, timeout)
    fitness, outputs = with_constraints(fitness, constraints, search.pool, vectorized)
    dispatcher = Dispatcher(crew, fitness, state.task.space, outputs, vectorized, timeout)
    if asynchronous:
        return Asynchronous(dispatcher, *shared)
    if search.strategy.largest_batch == 1 < crew.size and options.get("progress") is not False:
        print(
            "heritable: this search was begun with batches of one, so only one worker is busy at "
            "a time; begin it with batch_size=, or pass asynchronous=True",
            file=sys.stderr,
        )
    return Batches(dispatcher, *shared)
