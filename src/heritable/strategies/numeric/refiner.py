"""What the searchers that improve one point have in common: rounds of probes around it."""

import math

import numpy as np

from heritable.native import Floats, compiled
from heritable.rng import Rng
from heritable.strategies.numeric.genes import Genes
from heritable.strategies.numeric.searcher import Searcher, rise

LINE_PROBES = 96  # the most along one line


class Refiner(Searcher):
    """Plans a round of probes, and plans the next when all of them are scored."""

    base: int  # the row that the probes start from
    steps: Floats  # along a line, how far each probe goes
    rises: Floats  # how much worse than the base each probe is
    planned: int
    sent: int
    heard: int
    rounds: int  # along the present line; -1 while the start has no score
    pace: float  # its recent gain per step

    def __init__(self, genes: Genes, champion: int, rng: Rng, probes: int) -> None:
        super().__init__(genes, champion, rng)
        self.base = int(self.pool.claim_rows(1)[0])
        self.steps, self.rises = np.zeros(LINE_PROBES), np.zeros(max(probes, LINE_PROBES))

    def begin(self) -> None:
        """Start from the champion."""
        super().begin()
        self.copy_champion(self.best)
        self.copy_champion(self.base)
        self.planned = self.sent = self.heard = self.rounds = self.pace = 0

    def begin_at(self, position: Floats) -> None:
        """Start from a point that has no score yet, and so is the first round's only probe."""
        self.begin()
        self.genes.positions()[self.base] = position
        self.pool.scores[self.best] = self.pool.scores[self.base] = math.inf
        self.planned, self.rounds = 1, -1

    @compiled
    def receive(self, row: int, slot: int) -> None:
        record_probe(self, row, slot)


@compiled(inline=True)
def next_slot(refiner: Refiner) -> int:
    """That of the next probe to send, or -1 if all are out."""
    if refiner.sent == refiner.planned:
        return -1
    refiner.sent += 1
    return refiner.sent - 1


@compiled
def record_probe(refiner: Refiner, row: int, slot: int) -> None:
    pool = refiner.pool
    refiner.rises[slot] = rise(pool, row, refiner.base)
    refiner.heard += 1
    if pool.better(row, refiner.best):
        pool.copy(row, refiner.best)


@compiled
def open_line(refiner: Refiner) -> None:
    """Start a line with the base as its only point."""
    refiner.steps[0] = refiner.rises[0] = 0.0
    refiner.planned = refiner.sent = refiner.heard = 1
    refiner.rounds = 0


@compiled
def plan_step(refiner: Refiner, step: float) -> None:
    """Add a probe to the line, unless it is there already."""
    for i in range(refiner.planned):
        if refiner.steps[i] == step:
            return
    if refiner.planned < LINE_PROBES and abs(step) < math.inf:
        refiner.steps[refiner.planned] = step
        refiner.planned += 1


@compiled
def sort_line(refiner: Refiner) -> int:
    """Put the probes in order along the line; returns the place of the lowest, nearest first."""
    steps, rises = refiner.steps, refiner.rises
    for i in range(1, refiner.heard):
        step, height, place = steps[i], rises[i], i
        while place and steps[place - 1] > step:
            steps[place], rises[place], place = steps[place - 1], rises[place - 1], place - 1
        steps[place], rises[place] = step, height
    lowest = 0
    for i in range(1, refiner.heard):
        if rises[i] < rises[lowest] or (rises[i] == rises[lowest] and steps[i] <= 0):
            lowest = i
    refiner.rounds += 1
    return lowest


@compiled
def vertex(refiner: Refiner, place: int) -> tuple[float, float]:
    """The step and rise at the turn of the parabola through a probe and its two neighbours."""
    steps, rises = refiner.steps, refiner.rises
    left, right = steps[place] - steps[place - 1], steps[place + 1] - steps[place]
    down, up = (rises[place] - rises[place - 1]) / left, (rises[place + 1] - rises[place]) / right
    bend = (up - down) / (left + right)
    slope = down + bend * left
    offset = -slope / (2 * bend)
    return steps[place] + offset, rises[place] + slope * offset / 2
