"""Evaluating in the calling process."""

import numpy as np

from heritable.engine.drivers.base import Driver
from heritable.engine.loop import Loop
from heritable.engine.recovery import GIVE_UP, SKIP, SPLIT, Recovery
from heritable.engine.stopping import GOING_ON, Limits
from heritable.evaluators.base import RECORDED, RUNNING, SCORED, WAITING, Evaluator
from heritable.native import Floats, Ints, WordRows


class Local(Driver):
    def __init__(
        self, evaluator: Evaluator, recovery: Recovery, limits: Limits, pauses: bool
    ) -> None:
        super().__init__(recovery, limits, pauses)
        self.loop = Loop(self.search, evaluator, limits)
        self.loop.pauses_each_generation = pauses
        self._batch_number = -1  # of the last failure

    def is_in_fitness(self) -> bool:
        return self._running().size > 0

    def step(self, seconds: float) -> int:
        try:
            return self.loop.step(seconds)
        except Exception as error:
            if not self.is_in_fitness():
                raise  # from an operator or a schedule
            self._recover(error)
        search = self.search
        is_spent = search.nfev >= self.limits.nfev  # so the loop will not come back to the batch
        if is_spent and (search.sheet.states[: search.batch.count] == RECORDED).all():
            search.tell()
        return GOING_ON

    def try_out(self, genomes: WordRows) -> list[Floats | Exception]:
        outcomes: list[Floats | Exception] = []
        for genome in genomes:
            try:
                outcomes.append(self.loop.evaluator.probe(genome))
            except Exception as error:
                outcomes.append(error)
        return outcomes

    def stop(self) -> None:
        self._abandon()

    def _running(self) -> Ints:
        """The positions of the candidates that are, or were last, inside the fitness."""
        search = self.search
        states = search.sheet.states[search.recorded : self._stride_end]
        return search.recorded + np.flatnonzero(states == RUNNING)

    @property
    def _stride_end(self) -> int:
        return min(self.loop.stride_end, self.search.batch.count)

    def _abandon(self) -> list[int]:
        """Record what a broken stride did score. Its running candidates wait again."""
        search, running = self.search, self._running()
        search.sheet.states[running] = WAITING
        search.record(search.recorded, self._stride_end)
        return running.tolist()

    def _recover(self, error: Exception) -> None:
        """Deal with an exception from the fitness, so that the loop can go on; or raise."""
        search, loop, failed = self.search, self.loop, self._abandon()
        loop.stride, vectorized = loop.shortest_stride, loop.evaluator.takes_batches
        if self._batch_number != search.batch_number:
            self._batch_number = search.batch_number
            self.recovery.forget_attempts()
        failure = None
        for call in [failed] if vectorized else [[position] for position in failed]:
            genomes, first = search.pool.words[search.batch.rows[call]], call[0]
            verdict = self.recovery.judge(call, genomes, error)
            if verdict == SKIP:
                search.sheet.values[first, 0], search.sheet.states[first] = np.nan, SCORED
                search.record(first, first + 1)
            elif verdict == SPLIT:
                loop.singly = call[-1] + 1 - search.recorded
            elif verdict == GIVE_UP:
                failure = failure or self.recovery.failure(genomes, error, vectorized)
        if failure:
            raise failure
