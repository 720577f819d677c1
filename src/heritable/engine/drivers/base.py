"""What a `Run` asks of whatever moves its search on."""

import numpy as np

from heritable.engine.interrupts import Interrupts
from heritable.engine.recovery import Recovery
from heritable.engine.stopping import Limits
from heritable.native import FloatRows, WordRows

WAIT_SECONDS = 0.05  # for workers, before the run looks at its clock, checkpoint and Ctrl-C
REST_SECONDS = 0.6  # for work that is under way when a rule ends the run


class Driver:
    def __init__(self, recovery: Recovery, limits: Limits, pauses_each_generation: bool) -> None:
        self.recovery, self.limits = recovery, limits
        self.state, self.search = recovery.state, recovery.state.search
        self.pauses_each_generation = pauses_each_generation
        self.is_stepping = False
        self.interrupts = Interrupts(lambda: not self.is_stepping or self.is_in_fitness())

    def is_in_fitness(self) -> bool:
        """Whether this thread is where an exception leaves the search whole."""
        return False

    def start(self) -> None:
        """Called once, before any evaluation."""

    def step(self, seconds: float) -> int:
        """Search for about so long. Returns what `Loop.advance` does."""
        raise NotImplementedError

    def come_to_rest(self) -> bool:
        """Take in what is about to end. Returns whether nothing is left out, as a probe needs."""
        return True

    def probe(self, genomes: WordRows) -> FloatRows:
        """Their values as on the sheet, outside the search and its counts; NaN after a failure."""
        raise NotImplementedError

    def unscored(self, count: int) -> FloatRows:
        return np.full((count, len(self.search.signs) + 1), np.nan)

    def stop(self) -> None:
        """Called once after `start`, however the run ends: leave the search fit to be saved."""
