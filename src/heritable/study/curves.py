"""A line with its confidence band."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from heritable.plots.canvas import literal
from heritable.study.estimates import Estimate


@dataclass(frozen=True, eq=False)
class Curve:
    label: str
    x: Any
    y: Estimate

    def draw(self, axes: Any, **style: Any) -> Any:
        """Returns the line. Parts that are infinite or missing are left out."""
        (line,) = axes.plot(self.x, self.y.value, label=literal(self.label), **style)
        bounded = np.isfinite(self.y.low) & np.isfinite(self.y.high)
        band = {"color": line.get_color(), "alpha": 0.2, "linewidth": 0}
        axes.fill_between(self.x, self.y.low, self.y.high, where=bounded, **band)
        return line
