"""A search of the whole range of one gene at a time, for genes that hardly interact."""

import numpy as np

from heritable.native import compiled
from heritable.rng import Rng
from heritable.strategies.numeric.genes import Genes
from heritable.strategies.numeric.local import (
    LocalSearcher,
    next_slot,
    open_line,
    plan_step,
    sort_line,
    vertex,
)
from heritable.strategies.numeric.vectors import assign

_SCAN = 16  # probes on each side of the gene's value
_DIPS, _DEPTH = 6, 5  # dips followed up after the scan, one fewer in each of so many rounds
_FIRST_SCANS, _REWARD = 6, 3  # genes to scan at the start, and for each leap
_LEAP = 0.002  # a move at least this long is taken to have reached another valley


class CoordinateSearch(LocalSearcher):
    """Scans a gene, more finely near its present value, then closes in on the deepest dips.

    Once scans stop paying, it still tries the two neighbours of each integer before it ends.
    """

    gene: int
    unit: float  # of the present scan, as a share of the gene's range
    scans_left: int  # how many more scans may find nothing
    leaps: int
    unchecked: int  # genes to visit before it may end
    has_integers: bool

    def __init__(self, genes: Genes, champion: int, rng: Rng) -> None:
        super().__init__(genes, champion, rng, 0)
        self.has_integers = bool(genes.grain.any())

    def begin(self) -> None:
        super().begin()
        self.leaps = 0
        self.scans_left = min(self.genes.count, _FIRST_SCANS)
        self.unchecked = self.genes.count if self.has_integers else 0

    @compiled
    def propose(self, row: int) -> int:
        if self.planned == 0:
            self._open()
        slot = next_slot(self)
        position = self.genes.position(row)
        if slot >= 0:
            assign(position, self.genes.position(self.base), 1.0)
            position[self.gene] += self.steps[slot]
        return slot

    @compiled
    def _plan(self, step: float) -> None:
        genes, i = self.genes, self.gene
        at, grain = genes.position(self.base)[i], genes.grain[i]
        step = min(max(step, genes.floor[i] + grain / 2 - at), genes.ceiling[i] - grain / 2 - at)
        plan_step(self, np.rint(step / grain) * grain if grain else step)

    @compiled
    def _open(self) -> None:
        self.pool.copy(self.best, self.base)
        self.gene = (self.gene + 1) % self.genes.count
        self.unit = self.scales[self.gene]
        if self.unit < 1 and self.rng.uniform() < 0.25:  # the bounds may be meant after all
            self.unit = 1.0
        open_line(self)
        for k in range(2 * _SCAN if self.scans_left else 2):
            reach = (k // 2 + self.rng.uniform()) / _SCAN if self.scans_left else 0.0
            reach = max(0.6 * reach * reach * self.unit, self.genes.grain[self.gene])
            self._plan(reach if k & 1 else -reach)

    @compiled
    def digest(self) -> None:
        if self.heard < self.planned or not self.planned:
            return
        lowest = sort_line(self)
        rises = self.rises
        below = -np.inf  # dips are taken in order of the depth that their parabolas promise
        for _ in range(max(_DIPS + 1 - self.rounds, 1) if self.rounds <= _DEPTH else 0):
            deepest, aim = np.inf, 0.0
            for place in range(1, self.heard - 1):
                if rises[place - 1] > rises[place] <= rises[place + 1]:
                    step, height = vertex(self, place)
                    settled = rises[place] - height <= 0.01 * (rises[place] - rises[lowest])
                    if below < height < deepest and not settled:
                        deepest, aim = height, step
            self._plan(aim)
            below = deepest
        if self.heard == self.planned:
            count = self.genes.count
            if abs(self.steps[lowest]) > _LEAP * self.unit and rises[lowest] < 0:
                self.leaps = self.leaps + 1
                self.unchecked = count if self.has_integers else 0
                self.scans_left = min(self.scans_left + _REWARD, _REWARD * count)
            else:
                self.scans_left = max(self.scans_left - 1, 0)
                self.unchecked = self.unchecked - 1
            self.running = self.scans_left > 0 or self.unchecked > 0
            self.planned = 0
