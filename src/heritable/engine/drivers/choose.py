"""Which driver a run's options call for."""

import sys
from typing import Any

from heritable.checks import one_of, whole
from heritable.engine.drivers.base import Driver
from heritable.engine.drivers.islands import Rounds
from heritable.engine.drivers.local import Local
from heritable.engine.islands.archipelago import Islands
from heritable.engine.options import RunOptions
from heritable.engine.search import Search
from heritable.engine.stopping import Limits
from heritable.evaluators import Objective
from heritable.parallel.choose import crew_for
from heritable.parallel.crews import USUAL_BATCH
from heritable.spaces import Space
from heritable.strategies.batching import batch_size_for
from heritable.strategies.fronts import POPULATION
from heritable.strategies.surrogate.handover import are_worth_it

_MODELLED_BATCH = 4  # which costs the models little quality, and saves a third of their time


def usual_batch_size(options: Any, space: Space, budget: int | None, is_front: bool) -> int | None:
    """A single lineage can feed neither workers nor a vectorised fitness."""
    algorithm = options.get("algorithm")
    vectorized = options.get("vectorized")
    workers = 0
    if options.get("workers") is not None and not isinstance(algorithm, Islands):
        workers = crew_for(options["workers"], None).size
    may_model = algorithm is None and not options.get("changing")
    if may_model and are_worth_it(space, budget, 1, options.get("expensive")):
        if workers:
            return 1 if options.get("asynchronous") else workers
        return _MODELLED_BATCH if is_front or vectorized else None
    if is_front:  # a whole generation, so that a front is the same however it is evaluated
        return max(POPULATION, workers)
    if vectorized:
        return max(USUAL_BATCH, workers)
    return batch_size_for(workers, budget, space) if workers else None


def driver_for(
    search: Search, objective: Objective, limits: Limits, threads: int | None, options: RunOptions
) -> Driver:
    ledger = search.ledger
    shared = (search, limits, options.get("callback") is not None)
    ledger.retries = whole("retries", options.get("retries", 0))
    ledger.skips = one_of("on_error", options.get("on_error", "raise"), ("raise", "skip")) == "skip"
    workers = options.get("workers")
    timeout = options.get("timeout")
    asynchronous = one_of("asynchronous", options.get("asynchronous", False), (True, False))
    if asynchronous and workers is None:
        raise ValueError("asynchronous=True needs workers")
    if isinstance(search.algorithm, Islands):
        if asynchronous or timeout is not None:
            raise ValueError(
                "Islands take neither timeout nor asynchronous=True: "
                "their workers run whole searches, not single evaluations"
            )
        return Rounds(crew_for(workers, None), objective, *shared)
    if workers is None and timeout is None:
        return Local(objective.evaluator(ledger, threads), *shared)

    # Runs without workers never pay for these imports.
    from heritable.engine.drivers.workers import Workers
    from heritable.parallel.dispatch import Dispatcher

    crew = crew_for(workers, timeout)
    is_serial = search.strategy.largest_batch == 1 < crew.size and not asynchronous
    if is_serial and options.get("progress") is not False:
        print(
            "heritable: this search was begun with batches of one, so only one worker is busy at "
            "a time; begin it with batch_size=, or pass asynchronous=True",
            file=sys.stderr,
        )
    return Workers(Dispatcher(crew, objective, search.pool.space, timeout), asynchronous, *shared)
