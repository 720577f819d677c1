"""Figures that need no display and leave pyplot's global state alone."""

import io
import math
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from heritable.files import replacing

# Okabe and Ito's colours, which stay apart for colour-blind readers; dashes do the same in print.
COLOURS = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000"]
DASHES = ["-", "--", "-.", ":", "-", "--", "-."]


class Picture(Figure):
    """Jupyter draws a plain figure only once pyplot has been used."""

    def _repr_png_(self) -> bytes:
        self.savefig(png := io.BytesIO(), format="png")
        return png.getvalue()


def new_figure(
    rows: int = 1, columns: int = 1, panel: tuple[float, float] = (4.6, 3.6)
) -> tuple[Picture, list[Any]]:
    """A figure with panels of the given size in inches, and its axes in reading order."""
    figure = Picture((columns * panel[0], rows * panel[1]), dpi=130, layout="constrained")
    panels = list(figure.subplots(rows, columns, squeeze=False).flat)
    for axes in panels:
        axes.set_prop_cycle(color=COLOURS, linestyle=DASHES)
        axes.spines[["top", "right"]].set_visible(False)
        axes.ticklabel_format(useOffset=False)
    return figure, panels


def save_figure(figure: Figure, path: Path) -> None:
    with replacing(path) as file:
        figure.savefig(file, format=path.suffix[1:])


def fit_scale(axes: Any, values: Any) -> None:
    """A log scale for values that fall towards zero over two decades or more, and may reach it."""
    above = values[values > 1e-100]  # Matplotlib's scale overflows on a much wider span
    if len(above) and values.min() >= 0 and above.min() < above.max() / 100:
        if len(above) == len(values):
            axes.set_yscale("log")
        else:
            floor = max(10 ** math.floor(math.log10(above.min())), above.max() * 1e-100)
            decades = math.log10(above.max() / floor)
            axes.set_yscale("symlog", linthresh=floor, linscale=max(decades / 8, 0.5))
            axes.yaxis.get_major_locator().set_params(numticks=8)


def literal(text: object) -> str:
    """Text that Matplotlib shows as it is, without reading `$` as the start of a formula."""
    return str(text).replace("$", r"\$")
