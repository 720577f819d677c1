"""What a `Run` asks of whatever moves its search on."""

import numpy as np

from heritable.engine.interrupts import Interrupts
from heritable.engine.recovery import Recovery
from heritable.engine.stopping import Limits
from heritable.errors import ScoreError
from heritable.native import FloatRows, Floats, WordRows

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

    def try_out(self, genomes: WordRows) -> list[Floats | Exception]:
        """Each one's values as on the sheet, or its error, outside the search and its counts."""
        raise NotImplementedError

    def probe(self, genomes: WordRows) -> FloatRows:
        """A row of values for each, which is NaN after an error."""
        return self._as_rows(self.try_out(genomes))

    def probe_strictly(self, genomes: WordRows) -> FloatRows:
        """The same, but with `retries` and `on_error` applied as in the search."""
        outcomes, recovery = self.try_out(genomes), self.recovery
        for _ in range(recovery.retries):
            if failed := [i for i, own in enumerate(outcomes) if isinstance(own, Exception)]:
                for i, outcome in zip(failed, self.try_out(genomes[failed]), strict=True):
                    outcomes[i] = outcome
        for genome, error in zip(genomes, outcomes, strict=True):
            if isinstance(error, Exception):
                if isinstance(error, ScoreError) or not recovery.skips:
                    raise recovery.failure(genome[None], error, vectorized=False)
                self.state.failures.add(genome, error, self.search.calls)
        return self._as_rows(outcomes)

    def _as_rows(self, outcomes: list[Floats | Exception]) -> FloatRows:
        unscored = np.full(len(self.search.signs) + 1, np.nan)
        return np.array([unscored if isinstance(own, Exception) else own for own in outcomes])

    def stop(self) -> None:
        """Called once after `start`, however the run ends: leave the search fit to be saved."""
