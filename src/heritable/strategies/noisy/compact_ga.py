"""The compact GA (Harik, Lobo and Goldberg, 1999): a population reduced to its frequencies."""

import math

import numpy as np
from numba import uint64

from heritable.native import Floats, Ints, compiled
from heritable.operators.stage import Rate
from heritable.pool import Batch, Pool
from heritable.rng import Rng
from heritable.spaces.bits import get_bit
from heritable.strategies.base import Streaming, Task
from heritable.strategies.initial import InitialPoints

_MEMBERS = 20
_LEAST_HORIZON = 30  # evaluations per bit
_STEP = 2.5  # over the square root of the horizon


class CompactGA(Streaming):
    """The frequencies step towards each candidate or away, by its rank among the latest ones.

    Chance alone fixes a bit after about 1/step² candidates, so the step follows the budget.
    """

    pool: Pool
    rng: Rng
    ones: Floats  # the chance of a 1 in each bit
    averaged: Floats  # over about the last fifth of the run
    margin: float
    rows: Ints  # a ring of the latest candidates
    heard: int  # on the present fitness
    budget: int
    changing: bool
    initial: InitialPoints
    spread: Rate

    has_centre = True

    def __init__(self, task: Task, changing: bool) -> None:
        self.pool = task.pool
        self.rng = task.rng(0)
        n = task.space.length
        self.largest_batch = task.batch_size or 1
        self.budget = task.budget or 0
        self.initial = InitialPoints(task)
        first = self.initial.points[:_MEMBERS]
        bits = np.unpackbits(first.view(np.uint8), axis=1, count=n, bitorder="little")
        self.ones = 0.5 + 0.3 * (bits.mean(axis=0) - 0.5) if len(bits) else np.full(n, 0.5)
        self.averaged = self.ones.copy()
        self.margin = min(0.3 / n, 0.1)
        self.rows = self.pool.claim_rows(_MEMBERS)
        self.changing = changing
        self.spread = Rate(0.5)
        self.rates = {"mutation_rate": self.spread}

    def centre(self, row: int) -> bool:
        """Write the likeliest string, if anything has been learnt."""
        packed = np.packbits(self.averaged > 0.5, bitorder="little")
        self.pool.words[row] = 0
        self.pool.words[row].view(np.uint8)[: len(packed)] = packed
        return self.generation > 0

    @compiled
    def ask(self, batch: Batch) -> None:
        ones = self.ones
        rng = self.rng
        batch.count = self.largest_batch
        for i in range(batch.count):
            if self.initial.write(batch.rows[i]):
                continue
            genome = self.pool.genome(batch.rows[i])
            for k in range(len(genome)):
                word = uint64(0)
                for j in range(min(64, len(ones) - 64 * k)):
                    word |= uint64(rng.uniform() < ones[uint64(64 * k + j)]) << uint64(j)
                genome[k] = word

    @compiled
    def tell(self, batch: Batch) -> None:
        pool, ones, generation = self.pool, self.ones, self.generation
        horizon = max(_LEAST_HORIZON * len(ones), 2 * self.heard)
        if self.changing:
            horizon = _LEAST_HORIZON * len(ones)
        elif self.heard < self.budget:
            horizon = self.budget
        step = min(_STEP / math.sqrt(horizon), 0.2)
        for i in range(batch.count):
            row, wins = batch.rows[i], 0
            for rival in self.rows[: min(self.heard, _MEMBERS)]:
                wins += int(pool.better(row, rival)) - int(pool.better(rival, row))
            genome = pool.genome(row)
            rate = step * wins / _MEMBERS
            for bit in range(len(ones)):
                moved = ones[bit] + rate * (get_bit(genome, bit) - ones[bit])
                ones[bit] = min(max(moved, self.margin), 1 - self.margin)
            pool.copy(row, self.rows[self.heard % _MEMBERS])
            self.heard += 1
        self.count_told(batch.count)
        if self.generation > generation:
            weight = min(5 * max(batch.count, 50) / min(self.heard, horizon), 1.0)
            rarer = 0.0
            for bit in range(len(ones)):
                self.averaged[bit] += weight * (ones[bit] - self.averaged[bit])
                rarer += min(ones[bit], 1 - ones[bit])
            self.spread.value = rarer / len(ones)

    @compiled
    def forget_scores(self) -> None:
        self.heard = 0
        for bit in range(len(self.ones)):
            self.averaged[bit] = self.ones[bit] = 0.5 + 0.5 * (self.ones[bit] - 0.5)

    @compiled
    def members(self, rows: Ints) -> int:
        for i in range(min(self.heard, _MEMBERS)):
            rows[i] = self.rows[i]
        return min(self.heard, _MEMBERS)
