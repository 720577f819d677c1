"""A section as a picture, and as the numbers in it."""

import csv
from pathlib import Path
from typing import Any

from matplotlib.lines import Line2D

from heritable.experiments.section import Panel, Section
from heritable.plots.canvas import COLOURS, DASHES, new_figure

_EXACT: dict[str, Any] = {"linestyle": "", "marker": "o", "markersize": 4, "fillstyle": "none"}
_CIRCLES = 20  # per exact curve


def save_picture(section: Section, heading: str, path: Path) -> None:
    count = len(section.panels)
    columns = 2 if count == 4 else min(count, 3)
    size = (7.5, 3.8) if count == 1 else (11.4 / columns if count > 2 else 5.2, 3.7)
    figure, grid = new_figure(-(-count // columns), columns, size)
    # A label keeps its colour and dashes in every panel, so one legend serves them all.
    labels = list(dict.fromkeys(c.label for panel in section.panels for c in panel.curves))
    styles: dict[str, Any] = {
        name: {"color": COLOURS[i], "linestyle": DASHES[i]} for i, name in enumerate(labels)
    }
    for axes, panel in zip(grid, section.panels, strict=True):
        _draw(axes, panel, styles)
    keys = [Line2D([], [], label=label, **style) for label, style in styles.items()]
    if any(panel.exact for panel in section.panels):
        keys.append(Line2D([], [], label="infinite population", color="0.3", **_EXACT))
    if len(keys) > 1:
        figure.legend(handles=keys, loc="outside lower center", ncols=5, frameon=False)
    figure.suptitle(heading)
    figure.savefig(path)


def _draw(axes: Any, panel: Panel, styles: dict[str, dict[str, str]]) -> None:
    for curve in panel.curves:
        if panel.bars:
            axes.bar(curve.x, curve.y.value, color=styles[curve.label]["color"])
        else:
            curve.draw(axes, linewidth=1.4, **styles[curve.label])
    for curve in panel.exact:
        every = 1 / _CIRCLES if len(curve.x) > _CIRCLES else 1  # a float spaces them along the line
        axes.plot(curve.x, curve.y.value, markevery=every, **styles[curve.label] | _EXACT)
    if panel.event is not None:
        axes.axvline(panel.event, color="0.7", linewidth=0.8, linestyle="-", zorder=0)
    axes.set(xlabel=panel.x_label, ylabel=panel.y_label, **panel.axes)
    axes.set_title(panel.title, fontsize="medium")


def save_numbers(section: Section, path: Path) -> None:
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(["panel", "quantity", "curve", "kind", "x", "y", "low", "high"])
        for number, panel in enumerate(section.panels, 1):
            quantity = ", ".join(filter(None, [panel.y_label, panel.title]))
            for kind, curves in (("line", panel.curves), ("circles", panel.exact)):
                for c in curves:
                    for point in zip(c.x, c.y.value, c.y.low, c.y.high, strict=True):
                        writer.writerow([number, quantity, c.label, kind, *map(_short, point)])


def _short(number: float) -> str:
    return f"{number:.7g}"
