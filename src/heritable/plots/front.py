"""A front of several objectives, and how it came about."""

from functools import partial
from typing import Any

import moocore
import numpy as np
from matplotlib.figure import Figure

from heritable.plots.answer import objective_names
from heritable.plots.canvas import COLOURS, literal
from heritable.plots.run import (
    Panel,
    draw_steps,
    draw_violation,
    figure_of,
    over_evaluations,
    rate_panels,
)
from heritable.results.compromise import shortfalls, usual_range
from heritable.results.front import Front
from heritable.words import counted

_MOST_LABELLED = 7  # axes that have room for numbers
_MARGIN = 0.12  # below the worst usual score, where the lines of outliers leave the picture


def plot_front(front: Front) -> Figure:
    scores = front.fun[np.isfinite(front.fun).all(axis=1)]
    panels: list[Panel] = []
    if len(front.directions) <= 3:
        panels.append(partial(_draw_front, front=front))
    if len(front.directions) >= 3:
        panels.append(partial(_draw_parallel, front=front))
    if not front.feasible:
        panels.append(partial(draw_violation, result=front))
    elif len(scores) and len(front.snapshots) > 1:
        panels.append(partial(_draw_progress, front=front, scores=scores))
    return figure_of([*panels, *rate_panels(front)])


def _draw_front(axes: Any, front: Front) -> None:
    """Two objectives against each other, with any third as a colour."""
    names = list(map(literal, objective_names(front)))
    axes.set(xlabel=names[0], ylabel=names[1], title=_title(front))
    if not len(front.fun):
        return
    lows, highs = np.transpose([usual_range(column) for column in front.fun.T])
    scores = front.fun.clip(lows, highs)
    colours: dict[str, Any] = {"color": COLOURS[0]}
    if len(names) == 3:
        colours = {"c": scores[:, 2], "cmap": "viridis"}
    dots = axes.scatter(scores[:, 0], scores[:, 1], s=10, **colours)
    if len(names) == 3:
        axes.figure.colorbar(dots, label=names[2])
    beyond = scores[(scores != front.fun).any(axis=1)]
    if len(beyond):
        label = f"{counted(len(beyond), 'point')} off the scale"
        axes.scatter(beyond[:, 0], beyond[:, 1], 40, "0.3", marker="x", label=label)
    chosen = scores[front.compromise().index]
    axes.scatter(*chosen[:2], 110, "none", edgecolors=COLOURS[1], lw=2, label="compromise")
    axes.legend(fontsize="small")


def _draw_parallel(axes: Any, front: Front) -> None:
    """Parallel coordinates: a line for each point, and an axis for each objective, best on top."""
    axes.set_title(_title(front), pad=16)
    if not len(front.fun):
        return
    places = np.arange(len(front.directions))
    heights = 1 - shortfalls(front.packed.signs * front.fun)
    chosen = front.compromise()
    opacity = np.clip(20 / len(heights), 0.12, 0.8)
    axes.plot(places, heights.clip(-_MARGIN).T, "-", color=COLOURS[0], alpha=opacity, lw=0.8)
    axes.plot(places, heights[chosen.index], "o-", color=COLOURS[1], lw=2.2)
    axes.vlines(places, 0, 1, colors="0.3", linestyles="-", lw=0.8)
    is_crowded = len(places) > _MOST_LABELLED
    names = [literal(name) for name in objective_names(front)]
    axes.set_xticks(places, names, rotation=90 if is_crowded else 20, fontsize="small")
    axes.set(yticks=[0, 1], yticklabels=["worst", "best"], ylim=(-_MARGIN, 1 + _MARGIN / 4))
    axes.set(xlim=(-0.4, places[-1] + 0.4), xlabel="the bold line is the compromise")
    axes.spines[["left", "bottom"]].set_visible(False)
    for k in () if is_crowded else places:
        low, high = usual_range(front.fun[:, k])
        best, worst = (low, high) if front.directions[k] == "min" else (high, low)
        _label(axes, best, (k, 1), 8, "0.2")
        _label(axes, worst, (k, 0), -9, "0.2")
        _label(axes, chosen.fun[k], (k, heights[chosen.index, k]), -12, COLOURS[1])


def _label(axes: Any, score: float, place: tuple[Any, Any], rise: int, colour: str) -> None:
    box = {"facecolor": "white", "edgecolor": "none", "alpha": 0.85, "pad": 1}
    style = {"ha": "center", "va": "center", "fontsize": "small", "color": colour, "bbox": box}
    axes.annotate(f"{score:.5g}", place, (0, rise), textcoords="offset points", **style)


def _title(front: Front) -> str:
    size = counted(len(front.fun), "point")
    return f"Front of {size}" if front.feasible else f"Infeasible: the nearest {size}"


def _spans(scores: Any) -> Any:
    spans = np.ptp([usual_range(column) for column in scores.T], axis=1)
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
