"""A run's progress, its rates, and the route that it found."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, LogLocator

from heritable.native import Floats
from heritable.plots.answer import unit_of
from heritable.plots.canvas import COLOURS, fit_scale, literal, new_figure
from heritable.plots.residuals import draw_residuals
from heritable.plots.words import number
from heritable.problems.orders import TSP
from heritable.results.fit import Fit
from heritable.results.result import Result

_MOST_LABELLED, _MOST_DOTTED = 40, 3000  # cities
_MOST_RATES, _MOST_RATE_POINTS = 5, 120
_LARGEST = 1e250  # Matplotlib cannot span all floats
_EARLY = 0.1  # of a run; if nine tenths of its progress come by then, evaluations get a log scale

Panel = Callable[[Any], None]  # draws on the axes that it is given


def figure_of(panels: list[Panel]) -> Figure:
    figure, all_axes = new_figure(1, len(panels), (4.6 if len(panels) > 1 else 6.0, 3.8))
    for draw, axes in zip(panels, all_axes, strict=True):
        draw(axes)
    return figure


def plot_run(result: Result) -> Figure:
    """The route of a `TSP` whose cities have places or a fit's residuals, progress, and rates."""
    problem = result.problem
    panels = []
    if isinstance(problem, TSP) and problem.display is not None and result.x is not None:
        panels.append(partial(draw_route, problem=problem, tour=result.x))
    residuals = result.residuals if isinstance(result, Fit) else None
    if residuals is not None and math.isfinite(result.fun):
        panels.append(partial(draw_residuals, residuals=residuals))
    if varies(result.history["best"][_drawn_rows(result)]) or not panels:
        panels.append(partial(draw_progress, result=result))
    return figure_of([*panels, *rate_panels(result)])


def plot_health(result: Result) -> Figure | None:
    """Diversity and failures, if either changed. A short run measures its diversity too seldom."""

    def draw(axes: Any, column: str, label: str, title: str) -> None:
        axes.plot(result.history["nfev"], result.history[column], linewidth=1)
        axes.set(ylabel=label, ylim=(0, None))
        over_evaluations(axes, result, title)

    kinds = [("invalid", "points so far", "Failures")]
    if not result.is_slow:
        kinds.insert(0, ("diversity", "mean distance", "Diversity"))
    panels: list[Panel] = [
        partial(draw, column=column, label=label, title=title)
        for column, label, title in kinds
        if varies(result.history[column])
    ]
    return figure_of(panels) if panels else None


def varies(values: Any) -> bool:
    return len(values) > 0 and not np.allclose(values, values[0], rtol=1e-9, atol=0)


def over_evaluations(axes: Any, result: Result, title: str) -> None:
    history = result.history
    changes = history["nfev"][1:][np.diff(history["changes"]) > 0]
    if len(changes):
        lines = [[(nfev, 0), (nfev, 1)] for nfev in changes]
        style: Any = {"color": "0.8", "lw": 0.8, "zorder": 0, "label": "the fitness changed"}
        marks = LineCollection(lines, transform=axes.get_xaxis_transform(), **style)
        axes.add_collection(marks, autolim=False)
    axes.set(title=title, xlabel="evaluations")
    if axes.get_xscale() == "linear":
        axes.locator_params(axis="x", nbins=6, integer=True)
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    if axes.get_legend_handles_labels()[0]:
        below = {"loc": "upper center", "bbox_to_anchor": (0.5, -0.17)}  # never over a curve
        axes.legend(frameon=False, ncols=2, fontsize="small", **below)


def _drawn_rows(result: Result) -> Any:
    """Those with a feasible point. One random point, long before the next row, would dwarf them."""
    nfev = result.history["nfev"]
    rows = result.history["violation"] == 0
    if len(nfev) > 3 and nfev[0] == 1 and nfev[1] > 10:
        rows[0] = False
    return rows


def draw_progress(axes: Any, result: Result) -> None:
    history = result.history
    rows = _drawn_rows(result)
    if len(rows) and not rows.any():
        draw_violation(axes, result)
        return
    nfev, best, mean = (history[name][rows] for name in ("nfev", "best", "mean"))
    best, mean = np.clip([best, mean], -_LARGEST, _LARGEST)
    label = "mean score of the favourite" if result.noisy else "best so far"
    draw_steps(axes, nfev, best, label=label, zorder=3)
    if result.is_slow:  # its population is measured once or twice, if it has one at all
        _draw_evaluations(axes, result, best)
    elif history["std"][:1].any():  # without a lasting population, the mean only jumps about
        _make_room(axes, best, mean)
        axes.plot(nfev, mean, label="population mean", linewidth=1)
    axes.set_ylabel("length" if isinstance(result.problem, TSP) else "score")
    over_evaluations(axes, result, "Progress")


def _draw_evaluations(axes: Any, result: Result, best: Floats) -> None:
    """A dot for each call that gave a score, or an arrowhead if it lies beyond the axis."""
    table = result.evaluations
    places = np.flatnonzero(np.isfinite(table["fun"]))
    if len(table) != result.nfev or not len(places):  # known scores have no place on the axis
        return
    scores = table["fun"][places].clip(-_LARGEST, _LARGEST)
    is_feasible = table["violation"] == 0
    heights = scores.clip(*_make_room(axes, best, scores))
    kinds = [(is_feasible, COLOURS[1], "an evaluation"), (~is_feasible, "0.7", "not feasible")]
    for is_kind, colour, label in kinds:
        for side, marker, size in [(0, "o", 11), (1, "^", 20), (-1, "v", 20)]:
            if (own := is_kind[places] & (np.sign(scores - heights) == side)).any():
                style = {"marker": marker, "lw": 0, "label": None if side else label}
                axes.scatter(places[own] + 1, heights[own], size, colour, clip_on=False, **style)


def draw_violation(axes: Any, result: Result) -> None:
    draw_steps(axes, result.history["nfev"], result.history["violation"])
    axes.set_ylabel("least violation")
    over_evaluations(axes, result, "No point met the constraints")


def draw_steps(axes: Any, nfev: Any, values: Floats, **style: Any) -> None:
    """A curve of progress, on scales that keep it off the axes."""
    axes.plot(nfev, values, drawstyle="steps-post", marker="o" if len(nfev) == 1 else "", **style)
    fit_scale(axes, values)
    if varies(values):
        heights = axes.yaxis.get_transform().transform(values)
        if np.ptp(heights[nfev >= _EARLY * nfev[-1]]) < np.ptp(heights) / 10:
            axes.set_xscale("log")


def _make_room(axes: Any, best: Floats, values: Floats) -> Any:
    """Set limits that take in the values, and return them.

    They grow by no more than half on either side, lest a poor point flatten the best's curve.
    """
    if not varies(best):
        return -np.inf, np.inf
    scale = axes.yaxis.get_transform()
    (low, high) = scale.transform(axes.get_ylim())
    heights = scale.transform(values)
    margin = (high - low) / 20
    most = (high - low) / 2
    low = np.clip(heights.min() - margin, low - most, low)
    high = np.clip(heights.max() + margin, high, high + most)
    return axes.set_ylim(*scale.inverted().transform([low, high]))


def rate_panels(result: Result) -> list[Panel]:
    """One panel of the rates that changed most, or none. A rate of only 0 and 1 marks a phase."""
    history = result.history
    means = {name: history[name] for name in result.rates}
    means = {name: mean for name, mean in means.items() if varies(mean[mean > 0])}
    if not means:
        return []
    liveliest = sorted(means, key=lambda name: -means[name].std() / means[name].mean())
    # Each point of a line stands for a stretch of the run, or the line would be a smear.
    stretches = np.array_split(range(len(history["nfev"])), _MOST_RATE_POINTS)
    stretches = [rows for rows in stretches if len(rows)]

    def draw(axes: Any) -> None:
        nfev = [history["nfev"][rows].mean() for rows in stretches]
        lines = []
        for name in (name for name in means if name in liveliest[:_MOST_RATES]):
            lines.append(line := [means[name][rows].mean() for rows in stretches])
            axes.plot(nfev, line, label=literal(name.replace("_", " ")))
        used = np.concatenate(lines)
        span = used.max() / used[used > 0].min()
        if span > 20:
            axes.set_yscale("log", nonpositive="mask")
            axes.yaxis.set_major_formatter("{x:g}")
        if 20 < span < 500:
            axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
            axes.minorticks_off()
        axes.set_ylabel("mean rate")
        title = "Rates" if len(means) <= _MOST_RATES else "The rates that changed most"
        over_evaluations(axes, result, title)

    return [draw]


def draw_route(axes: Any, problem: TSP, tour: Any) -> None:
    places = np.asarray(problem.display)[:, :2]
    on_map = problem.structure.on_sphere and problem.display is problem.coordinates
    if on_map:
        places = places[:, ::-1]
    stops = places[np.append(tour, tour[: int(problem.closed)])]
    width = np.clip(12 / len(tour) ** 0.5, 0.2, 1.2)
    marker = "." if len(tour) <= _MOST_DOTTED else None
    axes.plot(*stops.T, linewidth=width, marker=marker, markersize=4 * width)
    if len(tour) <= _MOST_LABELLED:
        for label, place in zip(problem.labels, places, strict=True):
            axes.annotate(literal(label), place, (3, 3), textcoords="offset points", fontsize=7)
    axes.set_aspect("equal", adjustable="datalim")
    if on_map:
        axes.set(xlabel="longitude", ylabel="latitude")
    else:
        axes.set_axis_off()
    length = f"{number(problem(tour))} {unit_of(problem)}".rstrip()
    axes.set_title(f"{len(tour):,} cities, length {length}")
