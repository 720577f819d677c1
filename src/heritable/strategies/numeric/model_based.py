"""Local searchers whose rounds are large enough to be planned with NumPy."""

import numpy as np

from heritable.native import FloatRows, compiled, python
from heritable.pool import COST, VIOLATION
from heritable.rng import Rng
from heritable.strategies.numeric.genes import Genes
from heritable.strategies.numeric.local import LocalSearcher, next_slot, record_probe
from heritable.strategies.numeric.vectors import assign


class ModelSearcher(LocalSearcher):
    points: FloatRows  # the positions of the present round
    findings: FloatRows  # the violation and cost of each

    def __init__(self, genes: Genes, champion: int, rng: Rng, probes: int) -> None:
        super().__init__(genes, champion, rng, probes)
        self.points = np.zeros((probes, genes.count))
        self.findings = np.zeros((probes, 2))

    def plan_round(self, points: FloatRows) -> None:
        self.points[: len(points)] = points
        self.planned = len(points)
        self.sent = 0
        self.heard = 0

    def review(self) -> None:
        """Every point of the round is scored. Plan another, or end the run."""
        raise NotImplementedError

    @compiled
    def propose(self, row: int) -> int:
        slot = next_slot(self)
        if slot >= 0:
            assign(self.genes.position(row), self.points[slot], 1.0)
        return slot

    @compiled
    def receive(self, row: int, slot: int) -> None:
        record_probe(self, row, slot)
        self.findings[slot, VIOLATION] = self.pool.scores[row, VIOLATION]
        self.findings[slot, COST] = self.pool.cost(row)

    @compiled
    def digest(self) -> None:
        if self.heard == self.planned:
            self._review()

    @python
    def _review(self) -> None:
        with np.errstate(all="ignore"):  # costs may be of any size, or infinite
            self.review()
