"""What the drivers that send points to workers share."""

import time

import numpy as np

from heritable.engine.drivers.base import REST_SECONDS, WAIT_SECONDS, Driver
from heritable.engine.recovery import GIVE_UP, Recovery
from heritable.engine.stopping import Limits
from heritable.errors import FitnessError
from heritable.native import FloatRows, Floats, WordRows
from heritable.parallel.dispatch import Dispatcher


class Remote(Driver):
    """Subclasses name candidates by keys of their own."""

    def __init__(
        self, dispatcher: Dispatcher, recovery: Recovery, limits: Limits, pauses: bool
    ) -> None:
        super().__init__(recovery, limits, pauses)
        self.dispatcher, self.deadline = dispatcher, 0.0
        self._failure: FitnessError | None = None

    def start(self) -> None:
        self.dispatcher.crew.start(self.dispatcher.job)

    def come_to_rest(self) -> bool:
        self.dispatcher.withdraw()
        self.deadline = time.perf_counter() + REST_SECONDS
        while self.dispatcher.out and time.perf_counter() < self.deadline:
            self.gather()
            self.dispatcher.withdraw()
        return not self.dispatcher.out

    def try_out(self, genomes: WordRows) -> list[Floats | Exception]:
        dispatcher, width, outcomes = self.dispatcher, len(self.search.signs) + 1, {}
        dispatcher.add(list(range(len(genomes))), genomes, singly=True)
        while dispatcher.out:
            dispatcher.send()
            for (key,), own in dispatcher.receive(WAIT_SECONDS):  # with no violation, perhaps
                outcomes[key] = own if isinstance(own, Exception) else np.append(own, 0.0)[:width]
        return [outcomes[key] for key in range(len(genomes))]

    def stop(self) -> None:
        try:
            for keys, values in self.dispatcher.receive(0):
                if not isinstance(values, Exception):
                    self.scored(keys, values)
        except Exception:  # the run has already ended, and for its own reason
            pass
        finally:
            self.dispatcher.crew.close()

    def gather(self) -> None:
        """Wait until the deadline at most for some outcomes, and deal with them."""
        self.dispatcher.send()
        for keys, values in self.dispatcher.receive(self.deadline - time.perf_counter()):
            if not isinstance(values, Exception):
                self.scored(keys, values)
            elif not self.interrupts.noted:  # Ctrl-C also ends the programs that a fitness runs
                self.failed(keys, values)
        if self._failure:
            raise self._failure
        self.dispatcher.send()

    def judge(self, keys: list[int], genomes: WordRows, error: Exception) -> int:
        verdict = self.recovery.judge(keys, genomes, error)
        if verdict == GIVE_UP and not self._failure:
            self._failure = self.recovery.failure(genomes, error, self.dispatcher.vectorized)
        return verdict

    def scored(self, keys: list[int], values: FloatRows) -> None:
        raise NotImplementedError

    def failed(self, keys: list[int], error: Exception) -> None:
        raise NotImplementedError
