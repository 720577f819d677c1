"""What a `Run` asks of whatever moves its search on."""

import contextlib
from typing import Any

import numpy as np

from heritable.engine.interrupts import Interrupts
from heritable.engine.search import Search
from heritable.engine.stopping import Limits
from heritable.errors import IN_CONSTRAINT, FitnessError, ScoreError
from heritable.evaluators.outcome import Reading
from heritable.native import Ints

WAIT_SECONDS = 0.05  # for workers, before the run looks at its clock, checkpoint and Ctrl-C
REST_SECONDS = 0.6  # for work that is under way when a rule ends the run


class Driver:
    def __init__(self, search: Search, limits: Limits, reports: bool) -> None:
        """If it `reports`, a step ends with each generation, or each evaluation of a slow run."""
        self.search = search
        self.ledger = search.ledger
        self.limits = limits
        self.reports = reports
        self.is_stepping = False
        self.interrupts = Interrupts()

    def may_be_interrupted(self) -> bool:
        return not self.is_stepping or self.is_in_fitness()

    def is_in_fitness(self) -> bool:
        """Whether this thread is where an exception leaves the search whole."""
        return False

    def paused_in_fitness(self) -> contextlib.AbstractContextManager[bool]:
        """For another thread. If it gives True, the search is fit to be saved during the block."""
        return contextlib.nullcontext(False)

    def start(self) -> None:
        """Called once, before any evaluation."""

    def step(self, seconds: float) -> int:
        """Search for about so long. Returns a reason for stopping, NEWS or GOING_ON."""
        raise NotImplementedError

    def come_to_rest(self) -> bool:
        """Take in what is about to end. Returns whether no call is still under way."""
        return True

    def evaluate(self, slots: Ints) -> None:
        """Have the newest entries recorded, ahead of any others. The driver must be at rest."""
        raise NotImplementedError

    def stop(self) -> None:
        """Called once after `start`, however the run ends: leave the search fit to be saved."""

    def enter(
        self, ids: Ints, reading: Reading | Exception, seconds: Any, vectorized: bool
    ) -> FitnessError | None:
        """Give the ledger what a worker sent back. Returns what `fail` does."""
        ledger, slots = self.ledger, self.ledger.slots_of(ids)
        if not isinstance(reading, Exception):
            try:
                ledger.enter_sent(ids, reading, seconds)
            except ScoreError as error:
                return self.fail(slots, error, float(np.mean(seconds)), vectorized)
        elif not self.interrupts.noted:  # Ctrl-C also ends the programs that a fitness runs
            return self.fail(slots, reading, seconds, vectorized)
        return None

    def fail(
        self, slots: Ints, error: Exception, seconds: float, vectorized: bool
    ) -> FitnessError | None:
        """Tell the ledger of a call that raised. Returns the error to end the run with, if any."""
        space = self.search.space
        genomes = self.ledger.given_genomes(slots)  # before they are freed
        if not self.ledger.fail(slots, error, seconds):
            return None
        flats = space.decode(genomes)
        return ending(space.present_batch(flats) if vectorized else space.present(flats[0]), error)


def ending(x: Any, error: Exception) -> FitnessError:
    """The error that ends the run, which gives it its `result`."""
    failure = error
    if not isinstance(failure, ScoreError):
        in_constraint = IN_CONSTRAINT in getattr(error, "__notes__", ())
        source = "a constraint" if in_constraint else "the fitness"
        failure = FitnessError(f"{source} raised {error!r}")
        failure.__cause__ = error
    failure.x = x
    failure.result = None
    return failure
