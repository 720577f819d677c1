"""Where a descent may go, and what it must meet."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from heritable.native import Floats

_UNIT_PER_SIZE = 3.0


@dataclass(frozen=True)
class Region:
    """The bounds of the variables, in the positions of `Genes`."""

    floor: Floats
    ceiling: Floats
    grain: Floats  # the distance between a variable's values; 0 for a real
    zero: Floats  # where its value would be 0
    scales: Floats  # the largest unit of each

    @property
    def keeps_sign(self) -> NDArray[np.bool_]:
        """As a size or a rate does. Such a variable moves by shares of its value."""
        return (self.zero < self.floor) | (self.zero > self.ceiling)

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
class Limits:
    """Those of each output. The first is the cost, which has none."""

    low: Floats
    high: Floats
    is_equality: NDArray[np.bool_]
    guards: NDArray[np.bool_]

    def where(self, are_known: NDArray[np.bool_]) -> "Limits":
        """Without those of the outputs that have no value."""
        low = np.where(are_known, self.low, -np.inf)
        high = np.where(are_known, self.high, np.inf)
        return Limits(low, high, self.is_equality & are_known, self.guards)

    def misses(self, outputs: Floats) -> Floats:
        return np.maximum(np.maximum(self.low - outputs, outputs - self.high), 0.0)
