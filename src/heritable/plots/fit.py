"""A formula against its data, and the front that it was chosen from."""

import textwrap
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from heritable.native import FloatRows, Floats
from heritable.plots.canvas import COLOURS, literal, new_figure

_MOST_DOTS = 2000  # of each colour


def plot_fit(answer: Any, formula: Any, X: FloatRows, y: Floats, is_held: Any) -> Figure:
    """`answer` is what `heritable fit --json` prints, and `formula` the one that was chosen."""
    figure, (fit, residuals, front) = new_figure(1, 3)
    target = literal(answer["target"])
    predicted = formula(X)
    columns = formula.columns
    across = predicted
    name = f"predicted {target}"
    if len(columns) == 1:
        across = X[:, columns[0]]
        name = literal(formula.names[columns[0]])
    line = np.linspace(min(known := across[np.isfinite(across)]), max(known), 500)
    curve = formula(np.tile(line[:, None], X.shape[1])) if len(columns) == 1 else line
    for rows, label, marker in (~is_held, "fitted rows", "o"), (is_held, "held-out rows", "^"):
        if len(shown := np.random.default_rng(0).permutation(np.flatnonzero(rows))[:_MOST_DOTS]):
            style = {"s": 12, "alpha": 0.6, "lw": 0, "marker": marker, "label": label}
            style["color"] = COLOURS[marker == "^"]
            fit.scatter(across[shown], y[shown], **style)
            residuals.scatter(across[shown], (y - predicted)[shown], **style)
    fit.set(xlabel=name, ylabel=target, title="Fit", ylim=fit.get_ylim())
    fit.plot(line, curve, "-", color="black", lw=1)
    fit.legend(frameon=False)
    residuals.axhline(0, color="black", lw=1)
    residuals.set(xlabel=name, ylabel="measured less predicted", title="Residuals")
    _draw_front(front, answer)
    figure.suptitle(textwrap.fill(f"{target} = {literal(formula)}", 150), fontsize="medium")
    return figure


def _draw_front(axes: Any, answer: Any) -> None:
    sizes = [entry["size"] for entry in answer["front"]]
    errors = np.array([(e["rmse"], e.get("held_out_rmse")) for e in answer["front"]], float).T
    axes.plot(sizes, errors[0], marker="o", markersize=4, label="fitted rows")
    if answer["held_out_rows"]:
        axes.plot(sizes, errors[1], marker="^", markersize=4, label="held-out rows")
    axes.axvline(answer["size"], color="grey", ls=":", label="chosen")
    if 0 < np.nanmin(errors) < errors[0, 0] / 5:
        axes.set_yscale("log")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.set(xlabel="size", ylabel="root mean squared error", title="Front")
    axes.legend(frameon=False)
