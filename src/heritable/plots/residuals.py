"""A fit's residuals, in their order."""

from typing import Any

import numpy as np

from heritable.native import Floats
from heritable.plots.canvas import COLOURS

_MOST_DOTS, _STRETCHES = 3000, 300


def draw_residuals(axes: Any, residuals: Floats) -> None:
    """A few columns get a colour each. Very many residuals are drawn as a band."""
    values = np.ma.filled(residuals, np.nan)
    axes.axhline(0, color="black", lw=1, ls="-")
    if values.size > _MOST_DOTS:
        _draw_band(axes, values.ravel())
    elif values.ndim == 2 and 1 < values.shape[1] <= min(len(COLOURS), len(values)):
        for column, own in enumerate(values.T):
            axes.plot(own, "o", markersize=3, color=COLOURS[column], label=f"column {column}")
    else:
        axes.plot(values.ravel(), "o", markersize=3, color=COLOURS[0])
    if axes.get_legend_handles_labels()[0]:
        below = {"loc": "upper center", "bbox_to_anchor": (0.5, -0.17)}
        axes.legend(frameon=False, ncols=3, fontsize="small", **below)
    axes.locator_params(axis="x", nbins=5, integer=True)
    axes.set(title="Residuals", xlabel="observation", ylabel="residual")


def _draw_band(axes: Any, values: Floats) -> None:
    """Each stretch shows its extremes, so that no outlier is thinned away."""
    places = np.flatnonzero(np.isfinite(values))
    stretches = np.array_split(places, min(_STRETCHES, len(places)))
    middles = [own.mean() for own in stretches]
    shares = [0, 0.16, 0.5, 0.84, 1]
    least, low, median, high, most = np.transpose(
        [np.quantile(values[s], shares) for s in stretches]
    )
    style = {"color": COLOURS[0], "lw": 0}
    axes.fill_between(middles, least, most, alpha=0.2, label="all", **style)
    axes.fill_between(middles, low, high, alpha=0.45, label="middle 68%", **style)
    axes.plot(middles, median, "-", color=COLOURS[1], lw=1, label="median")
