"""What the searchers that improve one point have in common: rounds of probes around it."""

import math

import numpy as np

from heritable.native import Floats, compiled
from heritable.rng import Rng
from heritable.strategies.numeric.genes import Genes
from heritable.strategies.numeric.searcher import NumericSearcher, rise

LINE_PROBES = 96  # the most along one line


class LocalSearcher(NumericSearcher):
    """Plans a round of probes, and plans the next when all of them are scored."""

    base: int  # the row that the probes start from
    scales: Floats  # each gene's unit in this run, as a share of its range
    steps: Floats  # along a line, how far each probe goes
    rises: Floats  # how much worse than the base each probe is
    planned: int
    sent: int
    heard: int
    rounds: int  # along the present line; -1 while the start has no score

    def __init__(self, genes: Genes, champion: int, rng: Rng, probes: int) -> None:
        super().__init__(genes, champion, rng)
        self.base = int(self.pool.claim_rows(1)[0])
        self.scales = np.ones(genes.count)
        self.steps = np.zeros(LINE_PROBES)
        self.rises = np.zeros(max(probes, LINE_PROBES))

    def begin(self) -> None:
        """Start from the champion."""
        super().begin()
        self.copy_champion(self.best)
        self.copy_champion(self.base)
        self.planned = self.sent = self.heard = self.rounds = self.pace = 0
        self.scales[:] = self.genes.scales_at(self.genes.positions()[self.base])

    def begin_at(self, position: Floats) -> None:
        """Start from a point that has no score yet, and so is the first round's only probe."""
        self.begin()
        self.place_at(position)

    def place_at(self, position: Floats) -> None:
        self.genes.positions()[self.base] = position
        self.pool.scores[self.best] = self.pool.scores[self.base] = math.inf
        self.planned = 1
        self.rounds = -1
        self.scales[:] = self.genes.scales_at(position)

    @property
    def has_outgrown_scales(self) -> bool:
        ratios = self.genes.scales_at(self.genes.positions()[self.best]) / self.scales
        return bool(abs(np.log10(ratios)).max() > 1)

    @compiled
    def receive(self, row: int, slot: int) -> None:
        record_probe(self, row, slot)


@compiled(inline=True)
def next_slot(local: LocalSearcher) -> int:
    """That of the next probe to send, or -1 if all are out."""
    if local.sent == local.planned:
        return -1
    local.sent += 1
    return local.sent - 1


@compiled
def record_probe(local: LocalSearcher, row: int, slot: int) -> None:
    pool = local.pool
    local.rises[slot] = rise(pool, row, local.base)
    local.heard += 1
    if pool.better(row, local.best):
        pool.copy(row, local.best)


@compiled
def open_line(local: LocalSearcher) -> None:
    """Start a line with the base as its only point."""
    local.steps[0] = local.rises[0] = 0.0
    local.planned = local.sent = local.heard = 1
    local.rounds = 0


@compiled
def plan_step(local: LocalSearcher, step: float) -> None:
    """Add a probe to the line, unless it is there already."""
    for i in range(local.planned):
        if local.steps[i] == step:
            return
    if local.planned < LINE_PROBES and abs(step) < math.inf:
        local.steps[local.planned] = step
        local.planned += 1


@compiled
def sort_line(local: LocalSearcher) -> int:
    """Put the probes in order along the line; returns the place of the lowest, nearest first."""
    steps, rises = local.steps, local.rises
    for i in range(1, local.heard):
        step = steps[i]
        height = rises[i]
        place = i
        while place and steps[place - 1] > step:
            steps[place] = steps[place - 1]
            rises[place] = rises[place - 1]
            place = place - 1
        steps[place] = step
        rises[place] = height
    lowest = 0
    for i in range(1, local.heard):
        if rises[i] < rises[lowest] or (rises[i] == rises[lowest] and steps[i] <= 0):
            lowest = i
    local.rounds += 1
    return lowest


@compiled
def vertex(local: LocalSearcher, place: int) -> tuple[float, float]:
    """The step and rise at the turn of the parabola through a probe and its two neighbours."""
    steps, rises = local.steps, local.rises
    left = steps[place] - steps[place - 1]
    right = steps[place + 1] - steps[place]
    down = (rises[place] - rises[place - 1]) / left
    up = (rises[place + 1] - rises[place]) / right
    bend = (up - down) / (left + right)
    slope = down + bend * left
    offset = -slope / (2 * bend)
    return steps[place] + offset, rises[place] + slope * offset / 2
