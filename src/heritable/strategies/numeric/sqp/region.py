"""Where a descent may go, and what it must meet."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from heritable.constraint_table import ConstraintTable
from heritable.native import Floats, Ints
from heritable.spaces.box import Numbers
from heritable.strategies.numeric.genes import Genes

_UNIT_PER_SIZE = 3.0
_AT_BOUND = 1e-9  # in those units


@dataclass(frozen=True)
class Region:
    """The bounds of the variables, in the positions of `Genes`."""

    floor: Floats
    ceiling: Floats
    corner: Floats  # of the window where starts are drawn; the floor, unless there are no bounds
    grain: Floats  # the distance between a variable's values; 0 for a real
    zero: Floats  # where its value would be 0; NaN on a scale that has no such place
    spans: Floats  # of its values
    scales: Floats  # the largest unit of each

    @classmethod
    def of(cls, genes: Genes, moved: Ints, scales: Floats) -> "Region":
        zeros = np.full(len(genes.lowest), np.nan)  # as genes
        strides = np.ones(len(genes.lowest))
        for _, space, offset, *_ in genes.pool.space.variables:
            words = slice(offset, offset + space.width)
            if isinstance(space, Numbers) and not space.is_coded:
                zeros[words] = 0
            elif isinstance(space, Numbers) and space.stepped and not space.log:
                zeros[words] = -space.lowest / space.step
                strides[words] = space.step
        grain = genes.grain[moved]
        return cls(
            floor=genes.floor[moved] + grain / 2,
            ceiling=genes.ceiling[moved] - grain / 2,
            corner=genes.corner[moved] + grain / 2,
            grain=grain,
            zero=((zeros[genes.free] - genes.origin) / genes.span)[moved],
            spans=(strides[genes.free] * genes.span)[moved],
            scales=scales[moved],
        )

    @property
    def keeps_sign(self) -> NDArray[np.bool_]:
        """As a size or a rate does. Such a variable moves by shares of its value."""
        return (self.zero < self.floor) | (self.zero > self.ceiling)

    def are_at_bounds(self, point: Floats) -> NDArray[np.bool_]:
        return np.minimum(point - self.floor, self.ceiling - point) < _AT_BOUND * self.units_at(
            point
        )

    def sizes_at(self, point: Floats) -> Floats:
        """The distance to a value of 0; on a log scale, that of a factor of e."""
        return np.where(np.isnan(self.zero), 1 / self.spans, abs(point - self.zero))

    def units_at(self, point: Floats) -> Floats:
        sizes = _UNIT_PER_SIZE * abs(point - self.zero)
        return np.where(self.keeps_sign, np.minimum(sizes, self.scales), self.scales)

    def box(self, point: Floats, radius: float) -> tuple[Floats, Floats]:
        """The trust region: the least and the greatest steps, in the units at the point."""
        units = self.units_at(point)
        size = abs(point - self.zero) / units
        # A variable that keeps its sign may shrink by the factor by which it may grow.
        inward = np.where(self.keeps_sign, radius * size / (radius + size), radius)
        down = np.where(point > self.zero, inward, radius)
        up = np.where(point < self.zero, inward, radius)
        least = (self.floor - point) / units
        most = (self.ceiling - point) / units
        return least.clip(-down, 0), most.clip(0, up)

    def inwards(self, point: Floats, step: Floats) -> Floats:
        """The step, but turned round in each variable that it would take out of bounds."""
        fits = (self.floor <= point + step) & (point + step <= self.ceiling)
        return np.where(fits, step, -step)

    def rounded(self, point: Floats) -> Floats:
        """To the nearest point that the space has."""
        if self.grain.any():
            on_grid = np.rint(point / np.where(self.grain, self.grain, 1)) * self.grain
            point = np.where(self.grain, on_grid, point)
        return point.clip(self.floor, self.ceiling)


@dataclass(frozen=True)
class OutputLimits:
    """Those of the cost, which has none, and of each constraint."""

    low: Floats
    high: Floats
    is_equality: NDArray[np.bool_]
    guards: NDArray[np.bool_]

    @classmethod
    def of(cls, table: ConstraintTable) -> "OutputLimits":
        return cls(
            low=np.append(-np.inf, table.low),
            high=np.append(np.inf, table.high),
            is_equality=np.append(0, table.is_equality) > 0,
            guards=np.append(0, table.guards) > 0,
        )

    def where(self, are_known: NDArray[np.bool_]) -> "OutputLimits":
        """Without those of the outputs that have no value."""
        low = np.where(are_known, self.low, -np.inf)
        high = np.where(are_known, self.high, np.inf)
        return OutputLimits(low, high, self.is_equality & are_known, self.guards)

    def misses(self, outputs: Floats) -> Floats:
        values = outputs[: len(self.low)]
        return np.maximum(np.maximum(self.low - values, values - self.high), 0.0)
