"""A result as HTML: a table for notebooks, and a whole page that needs no other file."""

import base64
from typing import Any

import jinja2

from heritable.plots.answer import Answer
from heritable.plots.words import Speller
from heritable.results.fit import Fit
from heritable.results.result import Result
from heritable.words import counted

_MOST_ROWS, _LONGEST_VALUE, _MOST_FAILURES, _LONGEST_POINT = 3000, 20_000, 200, 300
_PIXELS_PER_INCH = 90
_SEARCH = "An evaluation is one call of the fitness. Rates that never changed are left out."
_RESIDUALS = "Residuals that follow a pattern show a poor model or fit, whose errors mean little."
_VARIABLES = (
    "Each dot is an evaluation, grey if it missed the constraints, and a ring marks the best. The "
    "variables that mattered most come first, each with its share of the variation in the score. "
    "Long runs are thinned, and failures and penalties are left out."
)
_HEALTH = {
    "Diversity": "Diversity is the mean distance between members of the population: 0 for clones.",
    "Failures": "A failure is an evaluation that gave no score.",
}

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("heritable.plots", "."),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
)


def notebook_view(result: Result) -> str:
    return _TEMPLATES.get_template("summary.html").render(answer=Answer(result))


def page(result: Result, title: str) -> str:
    from heritable.plots.run import plot_health  # the notebook view does without Matplotlib
    from heritable.plots.variables import plot_variables

    caption = f"{_RESIDUALS} {_SEARCH}" if isinstance(result, Fit) and result.detail else _SEARCH
    figures = {"How the search went": _embedded(caption, result.plot())}
    figures |= {name: _embedded(_VARIABLES, f) for name, f in plot_variables(result).items()}
    if health := plot_health(result):
        titles = [axes.get_title() for axes in health.axes]
        figures[" and ".join(titles).capitalize()] = _embedded(
            " ".join(_HEALTH[title] for title in titles), health
        )
    spell = Speller(_LONGEST_POINT)
    failures = result.failures[:_MOST_FAILURES]
    errors = counted(len(result.failures), "evaluation")
    if len(failures) < len(result.failures):
        errors = f"These are the first {len(failures)} of at least {errors} that"
    return _TEMPLATES.get_template("report.html").render(
        title=title,
        answer=Answer(result, _MOST_ROWS, _LONGEST_VALUE),
        figures=figures,
        stages=result.stages,
        failures=[(nfev, error, spell(x)) for x, error, nfev in failures],
        errors=errors,
    )


def _embedded(caption: str, figure: Any) -> tuple[str, str, int]:
    picture = base64.b64encode(figure._repr_png_()).decode()
    return caption, picture, round(figure.get_figwidth() * _PIXELS_PER_INCH)
