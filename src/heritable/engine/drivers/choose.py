"""Which driver a run's options call for."""

import sys
from collections.abc import Mapping
from typing import Any

from heritable.checks import one_of
from heritable.engine.checkpoints.autosave import Gate
from heritable.engine.drivers.base import Driver
from heritable.engine.drivers.islands import Rounds
from heritable.engine.drivers.local import Local
from heritable.engine.options import option
from heritable.engine.search import Search
from heritable.engine.stopping import Limits
from heritable.evaluators import Objective
from heritable.parallel.choose import crew_for
from heritable.strategies.base import Ensemble

_ONE_AT_A_TIME = (
    "this search was begun with batches of one, so only one worker is busy at a time; "
    "begin it with batch_size=, or pass asynchronous=True"
)


def driver_for(
    search: Search,
    objective: Objective,
    limits: Limits,
    threads: int | None,
    options: Mapping[str, Any],
    is_saved: bool,
) -> Driver:
    shared = search, limits, options.get("callback") is not None
    workers = options.get("workers")
    timeout = options.get("timeout")
    asynchronous = one_of("asynchronous", option(options, "asynchronous"), (True, False))
    if asynchronous and workers is None:
        raise ValueError("asynchronous=True needs workers")
    if isinstance(search.facts.algorithm, Ensemble):
        if asynchronous or timeout is not None:
            raise ValueError(
                "Islands take neither timeout nor asynchronous=True: "
                "their workers run whole searches, not single evaluations"
            )
        return Rounds(workers, objective, *shared)
    if workers is None and timeout is None:
        gate = Gate()
        if is_saved and not objective.is_compiled:
            objective.function = gate.around(objective.function)
        return Local(objective.evaluator(search.ledger, threads), *shared, gate)

    # Runs without workers never pay for these imports.
    from heritable.engine.drivers.workers import Workers
    from heritable.parallel.dispatch import Dispatcher

    crew = crew_for(workers, timeout)
    is_serial = search.strategy.largest_batch == 1 < crew.size and not asynchronous
    if is_serial and _ONE_AT_A_TIME not in search.notes:
        search.notes.append(_ONE_AT_A_TIME)
    if is_serial and options.get("progress") is not False:
        print(f"heritable: {_ONE_AT_A_TIME}", file=sys.stderr)
    return Workers(Dispatcher(crew, objective, search.space, timeout), asynchronous, *shared)
