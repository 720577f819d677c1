"""A front of several objectives, and how it came about."""

from functools import partial
from typing import Any

import moocore
import numpy as np
from matplotlib.figure import Figure

from heritable.plots.answer import objective_names
from heritable.plots.canvas import COLOURS
from heritable.plots.run import (
    Panel,
    draw_steps,
    draw_violation,
    figure_of,
    over_evaluations,
    rate_panels,
)
from heritable.results.front import Front
from heritable.words import counted


def plot_front(front: Front) -> Figure:
    scores = front.fun[np.isfinite(front.fun).all(axis=1)]
    panels: list[Panel] = [partial(_draw_front, front=front, scores=scores)]
    if not front.feasible:
        panels.append(partial(draw_violation, result=front))
    elif len(scores) and len(front.snapshots) > 1:
        panels.append(partial(_draw_progress, front=front, scores=scores))
    return figure_of([*panels, *rate_panels(front)])


def _draw_front(axes: Any, front: Front, scores: Any) -> None:
    names = objective_names(front)
    if len(names) <= 3:
        colours = {"c": scores[:, 2]} if len(names) == 3 else {"color": COLOURS[0]}
        dots = axes.scatter(scores[:, 0], scores[:, 1], s=8, **colours)
        axes.set(xlabel=names[0], ylabel=names[1])
        if len(names) == 3:
            axes.figure.colorbar(dots, label=names[2])
    elif len(scores):
        shares = (scores - scores.min(axis=0)) / _spans(scores)
        axes.plot(range(1, len(names) + 1), shares.T, "-", color=COLOURS[0], alpha=0.2, lw=0.7)
        axes.set(xlabel="objective", ylabel="share of its range", xticks=range(1, len(names) + 1))
    size = counted(len(front.fun), "point")
    axes.set_title(f"Front of {size}" if front.feasible else f"Infeasible: the nearest {size}")


def _spans(scores: Any) -> Any:
    spans = np.ptp(scores, axis=0)
    return np.where(spans > 0, spans, 1)


def _draw_progress(axes: Any, front: Front, scores: Any) -> None:
    """By IGD+, which unlike the hypervolume stays cheap with many objectives."""
    maximise = [direction == "max" for direction in front.directions]
    spans = _spans(scores)
    snapshots = {nfev: members for nfev, members in front.snapshots.items() if len(members)}
    gaps = [
        moocore.igd_plus(m / spans, scores / spans, maximise=maximise) for m in snapshots.values()
    ]
    draw_steps(axes, np.array(list(snapshots)), np.array(gaps))
    axes.set_ylabel("distance to the final front (IGD+)")
    over_evaluations(axes, front, "Progress")
