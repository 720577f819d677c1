"""The descents as a searcher of the numeric portfolio."""

import math

import numpy as np

from heritable.native import FloatRows, Floats, compiled
from heritable.pool import COST, VIOLATION
from heritable.rng import Rng
from heritable.strategies.numeric.genes import Genes
from heritable.strategies.numeric.local import record_probe
from heritable.strategies.numeric.model_based import ModelSearcher
from heritable.strategies.numeric.sqp.descent import Descent
from heritable.strategies.numeric.sqp.region import Limits, Region
from heritable.strategies.numeric.sqp.resolution import LADDER
from heritable.strategies.numeric.vectors import assign

MOST_VARIABLES = 1000  # the time of a step grows with their cube
# A descent from elsewhere need only show how good its basin is. The champion's is polished.
_ROUGH, _POLISHED = 1e-4, 1e-12


class Sqp(ModelSearcher):
    """It moves the reals, and integers that are fine enough. The others stay as at the start."""

    outputs: FloatRows  # of the present round: the cost, and then each constraint
    calls_left: float  # of the budget, when the descent began

    transient = ("outputs",)
    plain = ("outputs", "descent")

    def __init__(self, genes: Genes, champion: int, rng: Rng, batch_size: int) -> None:
        super().__init__(genes, champion, rng, max(len(genes.fine), len(LADDER)))
        self.outputs = np.zeros((0, 0))
        self.batch_size = batch_size
        self.descent: Descent | None = None

    def begin(self) -> None:
        super().begin()
        self._descend(_POLISHED)

    def begin_at(self, position: Floats) -> None:
        super().begin()
        self.place_at(position)
        earlier = self.descent
        descent = self._descend(_ROUGH)
        # With other integers or labels, the same reals are another point.
        if earlier and len(self.genes.fine) == self.pool.space.width:
            descent.ends = earlier.known_ends()

    def _descend(self, tolerance: float) -> Descent:
        region, limits = self._region(), self._limits()
        rng = np.random.default_rng([self.rng.key, self.stamp])
        size = len(region.floor)
        direction = rng.choice([-1.0, 1.0], size) * rng.uniform(0.5, 1, size)
        direction[region.grain > 0] = 0
        start = region.rounded(self.genes.positions()[self.base, self.genes.fine])
        earlier = self.descent
        descent = Descent(region, limits, start, direction, tolerance, self.batch_size)
        self.descent = descent
        if earlier and len(earlier.limits.low) == len(limits.low):
            descent.plateau = earlier.plateau
            if earlier.resolution and earlier.resolution.is_exact:
                descent.resolution = earlier.resolution
        self.outputs = np.zeros((len(self.points), len(limits.low)))
        self._plan(start[None])
        return descent

    def _region(self) -> Region:
        genes = self.genes
        fine = genes.fine
        grain = genes.grain[fine]
        return Region(
            floor=genes.floor[fine] + grain / 2,
            ceiling=genes.ceiling[fine] - grain / 2,
            grain=grain,
            zero=-(genes.origin / genes.span)[fine],
            scales=self.scales[fine],
        )

    def _limits(self) -> Limits:
        table = self.pool.constraints
        return Limits(
            low=np.append(-np.inf, table.low),
            high=np.append(np.inf, table.high),
            is_equality=np.append(0, table.is_equality) > 0,
            guards=np.append(0, table.guards) > 0,
        )

    def _plan(self, points: FloatRows) -> None:
        positions = np.tile(self.genes.positions()[self.base], (len(points), 1))
        positions[:, self.genes.fine] = points
        self.plan_round(positions)

    @compiled
    def receive(self, row: int, slot: int) -> None:
        record_probe(self, row, slot)
        if self.rounds < 0:  # the start, which a mixed search may have given its own parts
            self.pool.copy(row, self.base)
            assign(self.points[slot], self.genes.position(row), 1.0)
        outputs = self.outputs[slot]
        values = self.pool.constraints.values[row]
        for k in range(len(outputs)):
            output = values[k - 1] if k else self.pool.cost(row)
            outputs[k] = output if abs(output) < math.inf else math.nan

    def review(self) -> None:
        descent = self.descent
        assert descent
        self.rounds = 0
        violation, cost = self.pool.scores[self.champion, [VIOLATION, COST]]
        descent.champion_cost = math.inf if violation else float(cost)
        descent.calls_left = self.calls_left - self.spent
        points = self.points[: self.planned, self.genes.fine]
        following = descent.review(points, self.outputs[: self.planned].copy())
        if following is None:
            self.running = False
        else:
            self._plan(following)
