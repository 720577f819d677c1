"""A front of several objectives, and how it came about."""

from typing import Any

import moocore
import numpy as np
from matplotlib.figure import Figure

from heritable.engine.front import Front
from heritable.plots.canvas import COLOURS, new_figure
from heritable.plots.run import draw_rates, over_evaluations


def plot_front(front: Front) -> Figure:
    figure, (points, progress, rates) = new_figure(1, 3)
    scores = front.fun[np.isfinite(front.fun).all(axis=1)]
    names = [f"objective {k + 1} ({direction})" for k, direction in enumerate(front.directions)]
    if len(names) <= 3:
        colours = {"c": scores[:, 2]} if len(names) == 3 else {"color": COLOURS[0]}
        dots = points.scatter(scores[:, 0], scores[:, 1], s=8, **colours)
        points.set(xlabel=names[0], ylabel=names[1])
        if len(names) == 3:
            figure.colorbar(dots, label=names[2])
    elif len(scores):
        shares = (scores - scores.min(axis=0)) / _spans(scores)
        points.plot(range(1, len(names) + 1), shares.T, "-", color=COLOURS[0], alpha=0.2, lw=0.7)
        points.set(xlabel="objective", ylabel="share of its range", xticks=range(1, len(names) + 1))
    size = f"{len(front.fun):,} point{'s' * (len(front.fun) != 1)}"
    points.set_title(f"Front of {size}" if front.feasible else f"Infeasible: the nearest {size}")
    if front.feasible and len(scores):
        _draw_progress(progress, front, scores)
    else:
        progress.plot(front.history["nfev"], front.history["violation"])
        progress.set_ylabel("least violation")
        over_evaluations(progress, front, "Progress")
    draw_rates(rates, front)
    return figure


def _spans(scores: Any) -> Any:
    spans = np.ptp(scores, axis=0)
    return np.where(spans > 0, spans, 1)


def _draw_progress(axes: Any, front: Front, scores: Any) -> None:
    """By IGD+, which unlike the hypervolume stays cheap with many objectives."""
    maximise, spans = [direction == "max" for direction in front.directions], _spans(scores)
    snapshots = {nfev: members for nfev, members in front.snapshots.items() if len(members)}
    gaps = [
        moocore.igd_plus(m / spans, scores / spans, maximise=maximise) for m in snapshots.values()
    ]
    axes.plot(list(snapshots), gaps)
    axes.set_ylabel("distance to the final front (IGD+)")
    if gaps and min(gaps) > 0:
        axes.set_yscale("log")
    over_evaluations(axes, front, "Progress")
