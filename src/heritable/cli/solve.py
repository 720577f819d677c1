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
    show,
    until_interrupted,
)
from heritable.engine import optimize
from heritable.engine.result import Result

_USUAL_SECONDS = 5.0


@click.command()
@click.argument("file", required=False, type=click.Path(path_type=Path))
@click.option("--random", "cities", type=click.IntRange(1, 10**7), metavar="N",
              help="Solve an example of N random cities instead of a file.")  # fmt: skip
@click.option("--time", "seconds", type=click.FloatRange(0), metavar="S",
              help=f"Seconds of search.  [default: {_USUAL_SECONDS:g}]")  # fmt: skip
@click.option("--evals", type=click.IntRange(1), metavar="N",
              help="Stop after N evaluations; with --seed, a run repeats exactly.")  # fmt: skip
@click.option("--target", type=float, help="Stop at a score this good.")
@click.option("--seed", type=click.IntRange(0), metavar="N", help="Drawn at random if left out.")
@click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
@click.option("--tour", "tour_file", type=OutputFile(), help="Write the tour as a TSPLIB file.")
@click.option("--plot", "plot_file", type=OutputFile(".png", ".svg", ".pdf"),
              help="Draw the route, progress and rates.")  # fmt: skip
def solve(
    file: Path | None,
    cities: int | None,
    seconds: float | None,
    evals: int | None,
    target: float | None,
    seed: int | None,
    as_json: bool,
    tour_file: Path | None,
    plot_file: Path | None,
) -> None:
    """Solve the problem in FILE: TSPLIB, a CSV of places or distances, QAPLIB or a knapsack.

    Ctrl-C ends the search early and still gives the best answer so far.
    """
    if (file is None) == (cities is None):
        raise click.UsageError("give either FILE or --random N")
    if file and any(out and out.resolve() == file.resolve() for out in (tour_file, plot_file)):
        raise click.UsageError(f"that would overwrite {file}")
    if seconds is None and evals is None:
        seconds = _USUAL_SECONDS
    with one_line_errors():
        problem = problems.read(file) if file else problems.TSP.random(cities or 0)
        if tour_file and not isinstance(problem, problems.TSP):
            raise click.UsageError(f"--tour needs cities, and {file} has none")
        result, status = until_interrupted(
            lambda: optimize.solve(
                problem, max_time=seconds, max_evals=evals, target=target, seed=seed
            )
        )
        report = _report(problem, result)
        show(json.dumps(report) if as_json else _as_text(report))
        if tour_file and isinstance(problem, problems.TSP):
            problem.write_tour(tour_file, _from_first_city(result.x))
        if plot_file:
            result.plot(problem).savefig(plot_file)
    sys.exit(status)


def _from_first_city(tour: Any) -> Any:
    return np.roll(tour, -int(np.argmin(tour)))


def _report(problem: problems.Problem, result: Result) -> dict[str, Any]:
    """Cities are numbered or named as in their file, and places and items count from 1."""
    score = plain_number(result.fun)
    answer: dict[str, Any]
    if isinstance(problem, problems.TSP):
        tour = [problem.labels[city] for city in _from_first_city(result.x).tolist()]
        answer = {"name": problem.name, "length": score, "tour": tour}
    elif isinstance(problem, problems.Knapsack):
        answer = {
            "profit": score,
            "weight": plain_number(float(problem.weights[result.x].sum())),
            "items": (np.flatnonzero(result.x) + 1).tolist(),
        }
    else:
        answer = {"cost": score, "assignment": (result.x + 1).tolist()}
    return answer | {"evaluations": result.nfev, "seed": result.seed, "message": result.message}


def _as_text(report: dict[str, Any]) -> str:
    def spell(value: Any) -> str:
        if isinstance(value, list):
            return (" > " if value and isinstance(value[0], str) else " ").join(map(spell, value))
        # A file's control characters must not drive the terminal.
        return "".join(c if c.isprintable() else repr(c)[1:-1] for c in str(value))

    return "\n".join(f"{key}: {spell(value)}" for key, value in report.items())
