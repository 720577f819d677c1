"""A section as a picture, and as the numbers in it."""

import csv
from pathlib import Path
from typing import Any

from matplotlib.lines import Line2D

from heritable.experiments.section import Panel, Section
from heritable.files import replacing
from heritable.plots.canvas import COLOURS, DASHES, new_figure, save_figure

_MARKERS = "os^Dv"  # so that exact curves stay apart without colour
_MARK_SPACING = 0.05  # along a curve, as a share of the panel's diagonal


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
    exact = dict.fromkeys(curve.label for panel in section.panels for curve in panel.exact)
    keys = [
        Line2D([], [], label=label, **style | (_marks(label, styles) if label in exact else {}))
        for label, style in styles.items()
    ]
    if len(keys) > 1:
        title = "lines: mean of the runs; marks: infinite population" if exact else None
        figure.legend(
            handles=keys,
            title=title,
            loc="outside lower center",
            ncols=4,
            frameon=False,
            handlelength=3,
        )
    figure.suptitle(heading)
    save_figure(figure, path)


def _marks(label: str, styles: dict[str, Any]) -> dict[str, Any]:
    return {"marker": _MARKERS[list(styles).index(label)], "markersize": 4, "fillstyle": "none"}


def _draw(axes: Any, panel: Panel, styles: dict[str, dict[str, str]]) -> None:
    for curve in panel.curves:
        if panel.bars:
            axes.bar(curve.x, curve.y.value, color=styles[curve.label]["color"])
        else:
            curve.draw(axes, linewidth=1.4, **styles[curve.label])
    for curve in panel.exact:
        style = styles[curve.label] | _marks(curve.label, styles) | {"linestyle": ""}
        axes.plot(curve.x, curve.y.value, markevery=_MARK_SPACING, **style)
    if panel.event is not None:
        axes.axvline(panel.event, color="0.7", linewidth=0.8, linestyle="-", zorder=0)
    axes.set(xlabel=panel.x_label, ylabel=panel.y_label, **panel.axes)
    axes.set_title(panel.title, fontsize="medium")


def save_numbers(section: Section, path: Path) -> None:
    with replacing(path, "w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(["panel", "quantity", "curve", "kind", "x", "y", "low", "high"])
        for number, panel in enumerate(section.panels, 1):
            quantity = ", ".join(filter(None, [panel.y_label, panel.title]))
            for kind, curves in (("line", panel.curves), ("marks", panel.exact)):
                for c in curves:
                    for point in zip(c.x, c.y.value, c.y.low, c.y.high, strict=True):
                        writer.writerow([number, quantity, c.label, kind, *map(_short, point)])


def _short(number: float) -> str:
    return f"{number:.7g}"
