"""heritable solve"""

import difflib
import json
import sys
import unicodedata
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import click
import numpy as np

from heritable import formats, problems
from heritable.cli.common import (
    OutputFile,
    deliver,
    one_line_errors,
    picture_steps,
    plain_number,
    refuse_to_overwrite,
    search_options,
    show,
    show_answer,
    until_interrupted,
)
from heritable.engine import optimize
from heritable.errors import FitnessError
from heritable.formats.choose import CHOSEN_METRICS, FORMATS
from heritable.plots.answer import facts_of, spell_tour, unit_of
from heritable.plots.words import Speller, labelled
from heritable.results.result import Result
from heritable.routes import NO_CITY

_USUAL_SECONDS = 5.0
_LONGEST_LIST = 400  # characters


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
@click.option("--start", metavar="CITY", help="The first city, by its name or number in the file.")
@click.option("--end", metavar="CITY", help="The last city of a one-way trip.")
@click.option("--one-way", is_flag=True, help="Do not return; ends that are not given are free.")
@search_options
@click.option("--tour", type=OutputFile(), help="Write the tour as a TSPLIB file.")
def solve(
    file: Path | None,
    cities: int | None,
    file_format: str | None,
    metric: str | None,
    start: str | None,
    end: str | None,
    one_way: bool,
    as_json: bool,
    tour: Path | None,
    plot: Path | None,
    report: Path | None,
    **options: Any,
) -> None:
    """Solve the problem in FILE: TSPLIB, a CSV of places or distances, QAPLIB or a knapsack.

    With neither --time nor --evals it searches until it has long stopped gaining, for 5 seconds
    at most. Ctrl-C or SIGTERM ends the search early and still gives the best answer so far.
    """
    if (file is None) == (cities is None):
        raise click.UsageError("give either FILE or --random N")
    if cities and (file_format or metric):
        raise click.UsageError("--format and --metric describe a FILE")
    refuse_to_overwrite(file, tour, plot, report, options["checkpoint"])
    with one_line_errors():
        source = formats.read(file, file_format, metric) if file else cities
        problem = _problem(source, start, end, one_way)
        if tour and not isinstance(problem, problems.TSP):
            raise click.UsageError(f"--tour needs cities, and {file} has none")
        if options["max_time"] is None and options["max_evals"] is None:
            options["max_time"] = _USUAL_SECONDS
            options["patience"] = _patience(problem) if options["target"] is None else None
        result, status = _search(problem, options)
    steps: list[Callable[[], None]] = []
    if tour and isinstance(problem, problems.TSP):
        steps.append(lambda: problem.write_tour(tour, _from_first_city(problem, result.x)))
    steps.append(lambda: _show(problem, result, as_json, is_written=tour is not None))
    steps += picture_steps(result, plot, report, file.name if file else "Random cities")
    deliver(steps)
    sys.exit(status)


def _show(problem: problems.Problem, result: Result, as_json: bool, is_written: bool) -> None:
    answer = _answer(problem, result)
    if as_json:
        show(json.dumps(answer))
    else:
        spell = Speller(_LONGEST_LIST)
        text = _as_text(answer, result, spell)
        show_answer(text, answer if spell.has_shortened and not is_written else None)


def _problem(source: Any, start: str | None, end: str | None, one_way: bool) -> problems.Problem:
    """`source` is a file's record, or a number of random cities."""
    if not isinstance(source, formats.Cities | int):
        if one_way or start is not None or end is not None:
            raise click.UsageError("--start, --end and --one-way need a file of cities")
        return problems.from_record(source)
    labels = range(source) if isinstance(source, int) else source.labels
    trip: Any = {"start": _city(labels, start, "--start"), "end": _city(labels, end, "--end")}
    if one_way and start is not None and trip["start"] == trip["end"]:
        raise click.UsageError("a trip that ends where it starts is not --one-way")
    trip["closed"] = False if one_way else None
    make: Any = problems.TSP.random if isinstance(source, int) else problems.TSP.from_record
    return make(source, **trip)


def _patience(problem: problems.Problem) -> int:
    """Generations without a gain, after which more are very unlikely to bring one.

    An evaluation of a tour follows a local search, whereas the others try a single move. An
    assignment of 20 places can be 0.7% from its optimum after a million evaluations in vain.
    """
    size = problem.space.length
    power = {problems.TSP: 1, problems.Knapsack: 2, problems.QAP: 4}[type(problem)]
    return max(2 * size**power, 100)


def _search(problem: problems.Problem, options: Any) -> tuple[Result, int]:
    try:
        return until_interrupted(lambda: optimize.solve(problem, **options))
    except FitnessError:  # nothing else leaves one of these problems without a score
        raise ValueError("found no trip that keeps to the roads and the fixed edges") from None


def _city(labels: Sequence[Any], name: str | None, option: str) -> int | None:
    if name is None:
        return None
    names = [str(label) for label in labels]
    found = [i for i, own in enumerate(names) if own == name]
    found = found or [i for i, own in enumerate(names) if _folded(own) == _folded(name)]
    if len(found) != 1:
        close = difflib.get_close_matches(name, names[:10_000], 1) if not found else []
        hint = f"; did you mean {close[0]!r}?" if close else ""
        raise click.UsageError(f"{option}: {len(found) or 'no'} cities are called {name!r}{hint}")
    return found[0]


def _folded(name: str) -> str:
    return unicodedata.normalize("NFD", name).casefold()


def _from_first_city(problem: problems.TSP, tour: Any) -> Any:
    """A round trip that has no start is listed from the file's first city."""
    has_ends = any(route.start != NO_CITY or not route.closed for route in problem.routes)
    return tour if has_ends else np.roll(tour, -int(np.argmin(tour)))


def _answer(problem: problems.Problem, result: Result) -> dict[str, Any]:
    """Cities are numbered or named as in their file, and places and items count from 1."""
    score = plain_number(result.fun)
    answer: dict[str, Any]
    if isinstance(problem, problems.TSP):
        tour = [problem.labels[city] for city in _from_first_city(problem, result.x).tolist()]
        source = "distances" if problem.metric == "EXPLICIT" else "coordinates"
        unit = unit_of(problem) or f"that of the {source}"
        answer = {"name": problem.name, "length": score, "metric": problem.metric, "unit": unit}
        answer |= {"closed": problem.closed, "tour": tour}
    elif isinstance(problem, problems.Knapsack):
        answer = {
            "profit": score,
            "weight": plain_number(float(problem.weights[result.x].sum())),
            "items": (np.flatnonzero(result.x) + 1).tolist(),
        }
    else:
        answer = {"cost": score, "assignment": (result.x + 1).tolist()}
    return answer | {"evaluations": result.nfev, "seed": result.seed, "message": result.message}


def _as_text(answer: dict[str, Any], result: Result, spell: Speller) -> str:
    if isinstance(problem := result.problem, problems.TSP):
        facts = {
            "length": f"{spell(answer['length'])} {unit_of(problem)}".rstrip(),
            "tour" if problem.closed else "one-way trip": spell_tour(spell, answer["tour"]),
        }
    else:
        facts = {
            name: spell.joined(value, " ") if isinstance(value, list) else spell(value)
            for name, value in answer.items()
            if name not in ("evaluations", "seed", "message")
        }
    return labelled((facts | facts_of(result)).items())
