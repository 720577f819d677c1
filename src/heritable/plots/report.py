"""A result as HTML: a table for notebooks, and a whole page that needs no other file."""

import base64
from typing import Any

import jinja2
import numpy as np

from heritable.engine.front import Front
from heritable.engine.result import Result

_SHOWN_ROWS, _LONGEST_POINT = 200, 300

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("heritable.plots", "."),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
)


def _spell(value: Any, longest: int = 20_000) -> str:
    if isinstance(value, dict):
        text = ", ".join(f"{name} = {_spell(part)}" for name, part in value.items())
    elif isinstance(value, np.ndarray):
        shown = value.astype(int) if value.dtype == bool else value
        text = np.array2string(shown, 10**6, precision=10, separator=", ", threshold=3000)
    else:
        text = f"{value:.12g}" if isinstance(value, float) else str(value)
    return text if len(text) <= longest else text[:longest] + " …"


def _summary(result: Result, longest: int) -> dict[str, str]:
    return {name: _spell(value, longest) for name, value in result.summary().items()}


def notebook_view(result: Result) -> str:
    return _TEMPLATES.get_template("summary.html").render(summary=_summary(result, _LONGEST_POINT))


def page(result: Result, title: str) -> str:
    from heritable.plots.run import plot_health  # the notebook view does without Matplotlib
    from heritable.plots.variables import plot_variables

    figures = {"Search": result.plot(), **plot_variables(result)}
    figures["Diversity and failures"] = plot_health(result)
    failures = [
        (nfev, error, _spell(x, _LONGEST_POINT)) for x, error, nfev in result.failures[:_SHOWN_ROWS]
    ]
    summary, front = _summary(result, 20_000), []
    if isinstance(result, Front) and result.x is not None:
        del summary["x"], summary["fun"]
        front = [
            [*map(_spell, scores), _spell(x, _LONGEST_POINT)]
            for scores, x in zip(result.fun.tolist(), result.x, strict=True)
        ]
    return _TEMPLATES.get_template("report.html").render(
        title=title,
        front=front,
        directions=getattr(result, "directions", ()),
        summary=summary | {"space": _spell(repr(result.space), 2000)},
        figures={name: _as_png(figure) for name, figure in figures.items()},
        failures=failures,
        failure_count=len(result.failures),
        invalid=result.invalid,
    )


def _as_png(figure: Any) -> str:
    return base64.b64encode(figure._repr_png_()).decode()
