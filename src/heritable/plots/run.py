"""A run's progress, its rates, and the route that it found."""

from typing import Any

import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from heritable.engine.result import Result
from heritable.plots.canvas import COLOURS, literal, new_figure
from heritable.problems.orders import TSP

_MOST_LABELLED, _MOST_DOTTED = 40, 3000  # cities


def plot_run(result: Result) -> Figure:
    """Progress and rates, after the route if the problem is a `TSP` whose cities have places."""
    problem = result.problem
    has_route = isinstance(problem, TSP) and problem.display is not None and result.x is not None
    figure, panels = new_figure(1, 2 + has_route)
    if has_route:
        draw_route(panels[0], problem, result.x)
    draw_progress(panels[-2], result)
    draw_rates(panels[-1], result)
    return figure


def plot_health(result: Result) -> Figure:
    figure, (left, right) = new_figure(1, 2)
    history = result.history
    left.plot(history["nfev"], history["diversity"], linewidth=1)
    left.set(ylabel="distance between members", ylim=(0, None))
    over_evaluations(left, result, "Diversity")
    right.plot(history["nfev"], history["invalid"])
    right.set(ylabel="points so far", ylim=(0, 1.05 * max(result.invalid, 1)))
    over_evaluations(right, result, "Failed or undefined")
    return figure


def over_evaluations(axes: Any, result: Result, title: str) -> None:
    history = result.history
    changes = history["nfev"][1:][np.diff(history["changes"]) > 0]
    lines = [[(nfev, 0), (nfev, 1)] for nfev in changes]
    style = {"color": "0.8", "linewidth": 0.8, "zorder": 0, "transform": axes.get_xaxis_transform()}
    axes.add_collection(LineCollection(lines, **style), autolim=False)
    axes.set(title=title, xlabel="evaluations")
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    if axes.get_legend_handles_labels()[0]:
        below = {"loc": "upper center", "bbox_to_anchor": (0.5, -0.17)}  # never over a curve
        axes.legend(frameon=False, ncols=2, fontsize="small", **below)


def draw_progress(axes: Any, result: Result) -> None:
    history = result.history | {  # Matplotlib cannot lay out an axis that spans all floats
        name: np.clip(result.history[name], -1e250, 1e250) for name in ("best", "mean")
    }
    marker = "o" if len(history["nfev"]) == 1 else None
    axes.plot(history["nfev"], history["best"], label="best so far", marker=marker, zorder=3)
    axes.plot(history["nfev"], history["mean"], label="population mean", linewidth=1)
    values = np.concatenate([history["best"], history["mean"]])
    if len(values) and 0 < 100 * values.min() < values.max():
        axes.set_yscale("log")
    axes.set_ylabel("fitness")
    over_evaluations(axes, result, "Progress")


def draw_rates(axes: Any, result: Result) -> None:
    history = result.history
    means = {name: history[name] for name in result.rates if history[name].any()}
    if len(means) > len(COLOURS):  # more could not be told apart
        liveliest = sorted(means, key=lambda name: means[name].min() / means[name].max())
        means = {name: means[name] for name in liveliest[: len(COLOURS)]}
    for name, mean in means.items():
        axes.plot(history["nfev"], mean, label=literal(name.replace("_", " ")), linewidth=1)
    used = np.concatenate([mean[mean > 0] for mean in means.values()] or [np.ones(1)])
    if 30 * used.min() < used.max():
        axes.set_yscale("log", nonpositive="mask")
    axes.set_ylabel("population mean")
    is_all = len(result.rates) <= len(COLOURS)
    over_evaluations(axes, result, "Rates" if is_all else "The rates that changed most")


def draw_route(axes: Any, problem: TSP, tour: Any) -> None:
    places = np.asarray(problem.display)[:, :2]
    on_map = problem.structure.on_sphere and problem.display is problem.coordinates
    if on_map:
        places = places[:, ::-1]
    stops = places[np.append(tour, tour[: int(problem.closed)])]
    few = len(tour) <= _MOST_DOTTED
    axes.plot(*stops.T, linewidth=1 if few else 0.2, marker="." if few else None, markersize=4)
    if len(tour) <= _MOST_LABELLED:
        for label, place in zip(problem.labels, places, strict=True):
            axes.annotate(literal(label), place, (3, 3), textcoords="offset points", fontsize=7)
    axes.set_aspect("equal", adjustable="datalim")
    axes.set(xlabel="longitude" if on_map else "x", ylabel="latitude" if on_map else "y")
    axes.set_title(f"{literal(problem.name)}: length {problem(tour):,.10g}")
