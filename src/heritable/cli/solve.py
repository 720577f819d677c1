"""heritable solve"""

import json
import sys
from pathlib import Path
from typing import Any

import click
import numpy as np

from heritable import problems
from heritable.cli.common import (
    OutputFile,
    one_line_errors,
    plain_number,
    refuse_to_overwrite,
    search_options,
    show,
    until_interrupted,
    write_pictures,
)
from heritable.engine import optimize
from heritable.engine.result import Result
from heritable.formats.choose import CHOSEN_METRICS, FORMATS

_USUAL_SECONDS = 5.0
_UNITS = {"GREAT_CIRCLE": "km", "GEO": "km", "GEOM": "m", "EXPLICIT": "that of the distances"}


@click.command()
@click.argument("file", required=False, type=click.Path(path_type=Path))
@click.option(
    "--random",
    "cities",
    type=click.IntRange(1, 10**7),
    metavar="N",
    help="Solve an example of N random cities instead of a file.",
)
@click.option(
    "--format",
    "file_format",
    type=click.Choice(FORMATS, case_sensitive=False),
    help="The file's format, if it is not recognised.",
)
@click.option(
    "--metric",
    type=click.Choice(CHOSEN_METRICS, case_sensitive=False),
    help="Whether columns x and y lie on a plane, or are longitude and latitude.",
)
@search_options
@click.option("--tour", type=OutputFile(), help="Write the tour as a TSPLIB file.")
def solve(
    file: Path | None,
    cities: int | None,
    file_format: str | None,
    metric: str | None,
    as_json: bool,
    tour: Path | None,
    plot: Path | None,
    report: Path | None,
    **options: Any,
) -> None:
    """Solve the problem in FILE: TSPLIB, a CSV of places or distances, QAPLIB or a knapsack.

    With neither --time nor --evals it searches for 5 seconds. Ctrl-C or SIGTERM ends the search
    early and still gives the best answer so far.
    """
    if (file is None) == (cities is None):
        raise click.UsageError("give either FILE or --random N")
    if cities and (file_format or metric):
        raise click.UsageError("--format and --metric describe a FILE")
    refuse_to_overwrite(file, tour, plot, report, options["checkpoint"])
    if options["max_time"] is None and options["max_evals"] is None:
        options["max_time"] = _USUAL_SECONDS
    with one_line_errors():
        problem = (
            problems.read(file, file_format, metric) if file else problems.TSP.random(cities or 0)
        )
        if tour and not isinstance(problem, problems.TSP):
            raise click.UsageError(f"--tour needs cities, and {file} has none")
        result, status = until_interrupted(lambda: optimize.solve(problem, **options))
        answer = _answer(problem, result)
        show(json.dumps(answer) if as_json else _as_text(answer))
        if tour and isinstance(problem, problems.TSP):
            problem.write_tour(tour, _from_first_city(result.x))
    write_pictures(result, plot, report, file.name if file else "Random cities")
    sys.exit(status)


def _from_first_city(tour: Any) -> Any:
    return np.roll(tour, -int(np.argmin(tour)))


def _answer(problem: problems.Problem, result: Result) -> dict[str, Any]:
    """Cities are numbered or named as in their file, and places and items count from 1."""
    score = plain_number(result.fun)
    answer: dict[str, Any]
    if isinstance(problem, problems.TSP):
        tour = [problem.labels[city] for city in _from_first_city(result.x).tolist()]
        unit = _UNITS.get(problem.metric, "that of the coordinates")
        answer = {"name": problem.name, "length": score, "metric": problem.metric, "unit": unit}
        answer["tour"] = tour
    elif isinstance(problem, problems.Knapsack):
        answer = {
            "profit": score,
            "weight": plain_number(float(problem.weights[result.x].sum())),
            "items": (np.flatnonzero(result.x) + 1).tolist(),
        }
    else:
        answer = {"cost": score, "assignment": (result.x + 1).tolist()}
    return answer | {"evaluations": result.nfev, "seed": result.seed, "message": result.message}


def _as_text(answer: dict[str, Any]) -> str:
    def spell(value: Any) -> str:
        if isinstance(value, list):
            return (" > " if value and isinstance(value[0], str) else " ").join(map(spell, value))
        # A file's control characters must not drive the terminal.
        return "".join(c if c.isprintable() else repr(c)[1:-1] for c in str(value))

    return "\n".join(f"{key}: {spell(value)}" for key, value in answer.items())
