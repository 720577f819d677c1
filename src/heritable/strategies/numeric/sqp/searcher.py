"""The descents as a searcher of the numeric portfolio."""

import math

import numpy as np

from heritable.native import FloatRows, Floats, Ints, Word, compiled, python
from heritable.pool import COST, VIOLATION
from heritable.rng import Rng
from heritable.strategies.numeric.genes import Genes
from heritable.strategies.numeric.gradients import given_jacobian
from heritable.strategies.numeric.local import record_probe
from heritable.strategies.numeric.model_based import ModelSearcher
from heritable.strategies.numeric.sqp import starts
from heritable.strategies.numeric.sqp.descent import Descent
from heritable.strategies.numeric.sqp.fitting import Fitting, Measured
from heritable.strategies.numeric.sqp.region import OutputLimits, Region
from heritable.strategies.numeric.sqp.resolution import LADDER
from heritable.strategies.numeric.sqp.scan import Scan
from heritable.strategies.numeric.sqp.trials import Trial
from heritable.strategies.numeric.vectors import assign

MOST_VARIABLES = 1000  # the time of a step grows with their cube
# A descent from elsewhere need only show how good its basin is. The champion's is polished.
_ROUGH, _POLISHED = 1e-4, 1e-12
_ROUGH_FIT = 5e-3  # a sum of squares that has stopped falling is near its least
_MOST_PROBES = 32  # of a scan, in one batch
_SCANS, _SCANS_BESIDE_LABELS = 0.85, 0.3  # the share of a fit's restarts that begin with one


class Sqp(ModelSearcher):
    """It moves the reals, and integers that are fine enough. The others stay as at the start."""

    outputs: FloatRows  # of the present round: the cost, and then each constraint
    residual_count: int
    uses_gradient: bool
    is_scanning: bool  # for the start of its descent
    calls_left: float  # of the budget, when the descent began

    transient = ("outputs",)
    plain = ("outputs", "residuals", "offered", "moved", "descent", "scan")

    def __init__(
        self, genes: Genes, champion: int, rng: Rng, batch_size: int, uses_gradient: bool
    ) -> None:
        probes = max(len(genes.reals), len(genes.fine), len(LADDER), min(batch_size, _MOST_PROBES))
        super().__init__(genes, champion, rng, probes)
        self.batch_size = batch_size
        self.outputs = np.zeros((0, 0))
        self.residuals: dict[int, Floats] = {}  # of the present round, by slot
        self.uses_gradient = uses_gradient
        self.offered: FloatRows | None = None  # the slopes that came with the present round
        self.descent: Descent | None = None
        self.scan: Scan | None = None  # around the best fit that a descent has reached
        self.moved = genes.fine

    @property
    def has_use(self) -> bool:
        """Whether evaluations give more than a score."""
        return len(self._movable) > 0 and (
            self.pool.constraints.count > 0 or self.pool.details.latest_count > 0
        )

    @property
    def _movable(self) -> Ints:
        """A constraint can be followed only in fine steps, but residuals in coarser ones too."""
        return self.genes.reals if self.pool.details.latest_count else self.genes.fine

    @property
    def moves_all(self) -> bool:
        """With other integers or labels, the same reals are another point."""
        return len(self.moved) == self.genes.count and not np.isnan(self.genes.lowest).any()

    def start_over(self) -> None:
        self.descent = None
        self.scan = None

    def begin(self) -> None:
        super().begin()
        self._descend(is_rough=False)

    def begin_at(self, position: Floats) -> None:
        super().begin()
        self.place_at(position)
        self._descend(is_rough=True)

    def begin_afresh(self, rng: np.random.Generator, is_first: bool) -> None:
        """From a point of its own choice."""
        self._keep_best_fit()
        share = _SCANS if self.moves_all else _SCANS_BESIDE_LABELS
        if self.scan and self.has_champion and rng.random() < share:
            super().begin()  # for the champion's integers and labels
            self.pool.scores[self.best] = math.inf
            self._descend(is_rough=True)
            if self.scan:
                self.is_scanning = True
                self._plan(self.scan.begin(min(self.batch_size, len(self.points))))
            return
        genes, moved = self.genes, self._movable
        region = Region.of(genes, moved, np.ones(genes.count))
        position = genes.corner + (0.5 if is_first else rng.random(genes.count))
        if is_first:
            position[moved] = starts.centre(region, rng)
        elif self.residual_count:
            position[moved] = starts.inside(region, rng.random(len(moved)), rng)
        else:
            position[moved] = starts.elsewhere(region, rng, self.stamp)
        self.begin_at(position)

    def _keep_best_fit(self) -> None:
        """If the last descent ended at it, scans start from there."""
        descent = self.descent
        if not isinstance(descent, Fitting) or (jacobian := descent.jacobian) is None:
            return
        fit = Trial(descent.point, descent.outputs, descent.outputs[0])
        if self.scan is None or fit.merit < self.scan.fit.merit:
            self.scan = Scan.around(fit, jacobian, descent.region, self.rng.key, self.scan)

    def _descend(self, is_rough: bool) -> None:
        self._keep_best_fit()
        self.moved = self._movable
        region = Region.of(self.genes, self.moved, self.scales)
        limits = OutputLimits.of(self.pool.constraints)
        rng = np.random.default_rng([self.rng.key, self.stamp])
        size = len(region.floor)
        direction = rng.choice([-1.0, 1.0], size) * rng.uniform(0.5, 1, size)
        direction[region.grain > 0] = 0
        start = region.rounded(self.genes.positions()[self.base, self.moved])
        residual_count = self.pool.details.latest_count
        descent: Descent
        if residual_count:
            tolerance = _ROUGH_FIT if is_rough else _POLISHED
            descent = Fitting(region, limits, start, direction, tolerance, is_rough=is_rough)
        else:
            is_cheap = self.uses_gradient and not self.pool.details.gradient_fault
            tolerance = _ROUGH if is_rough and not is_cheap else _POLISHED
            descent = Descent(region, limits, start, direction, tolerance)
        descent.batch_size = self.batch_size
        earlier = self.descent
        is_alike = residual_count == self.residual_count
        if earlier and is_alike and len(earlier.limits.low) == len(limits.low):
            self._learn_from(earlier, descent, is_rough)
        else:
            self.scan = None
        self.descent = descent
        self.is_scanning = False
        self.residual_count = residual_count
        self.outputs = np.zeros((len(self.points), len(limits.low)))
        self._plan(start[None])

    def _learn_from(self, earlier: Descent, descent: Descent, is_rough: bool) -> None:
        descent.plateau = earlier.plateau
        if earlier.resolution and earlier.resolution.is_exact:
            descent.resolution = earlier.resolution
        if is_rough and self.moves_all:
            descent.ends = earlier.known_ends()

    def _plan(self, points: FloatRows) -> None:
        positions = np.tile(self.genes.positions()[self.base], (len(points), 1))
        positions[:, self.moved] = points
        self.residuals = {}
        self.offered = None
        self.plan_round(positions)

    @compiled
    def receive(self, row: int, slot: int) -> None:
        pool = self.pool
        record_probe(self, row, slot)
        if self.rounds < 0 and slot == 0:  # the start, which a mixed search may have changed
            pool.copy(row, self.base)
            assign(self.points[slot], self.genes.position(row), 1.0)
        outputs = self.outputs[slot]
        values = pool.constraints.values[row]
        for k in range(len(outputs)):
            output = values[k - 1] if k else pool.cost(row)
            outputs[k] = output if abs(output) < math.inf else math.nan
        if self.residual_count:
            self._receive_residuals(pool.given.key(pool.given_genome(row)), slot)
        if self.uses_gradient and self.planned == 1:
            self._receive_slopes(row)

    @python
    def _receive_slopes(self, row: int) -> None:
        jacobian = given_jacobian(self.genes, row)
        if jacobian is not None:
            self.offered = jacobian[: self.outputs.shape[1], self.moved]

    @python
    def _receive_residuals(self, key: Word, slot: int) -> None:
        detail = self.pool.details.by_key.get(int(key))
        if not detail or detail.residuals is None or math.isnan(self.outputs[slot, 0]):
            return
        if detail.residuals.size == self.residual_count:
            self.residuals[slot] = detail.loss.weigh(detail.residuals.ravel())

    def _take_outputs(self) -> FloatRows:
        """Those of the round, each followed by its residuals."""
        count = self.outputs.shape[1]
        outputs = np.empty((self.planned, count + self.residual_count))
        outputs[:, :count] = self.outputs[: self.planned]
        for slot in range(self.planned if self.residual_count else 0):
            outputs[slot, count:] = self.residuals.pop(slot, np.nan)
        return outputs

    def review(self) -> None:
        descent = self.descent
        assert descent
        self.rounds = 0
        violation, cost = self.pool.scores[self.champion, [VIOLATION, COST]]
        descent.champion_cost = math.inf if violation else float(cost)
        descent.offered = self.offered
        descent.calls_left = self.calls_left - self.spent
        points = self.points[: self.planned, self.moved]
        outputs = self._take_outputs()
        if self.is_scanning:
            assert self.scan
            if (following := self.scan.review(points, outputs)) is not None:
                self._plan(following)
                return
            assert self.scan.best
            points = self.scan.best.point[None]
            outputs = self.scan.best.outputs[None]
            self.is_scanning = False
        following = descent.review(points, outputs)
        if isinstance(descent, Fitting) and descent.measured:
            self._publish(descent.measured)
            descent.measured = None
        if following is None:
            self.running = False
        else:
            self._plan(following)

    def _publish(self, measured: Measured) -> None:
        """A fit's standard errors come from the Jacobian at the best point that has had one."""
        details, genes, moved = self.pool.details, self.genes, self.moved
        violation, cost = measured.violation, measured.cost
        earlier = details.linearisation
        if earlier and (earlier.violation, earlier.cost) < (violation, cost):
            return
        spans = genes.span[moved]
        genome = self.pool.words[self.base, : self.pool.space.width].copy()
        genome.view(np.float64)[genes.free[moved]] = genes.origin[moved] + measured.point * spans
        details.linearisation = measured.linearisation(
            genome, genes.free[moved], spans, cost, violation
        )
