"""heritable run"""

import json
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import click
import numpy as np

from heritable.cli.common import (
    OutputFile,
    as_json_data,
    deliver,
    one_line_errors,
    picture_steps,
    refuse_to_overwrite,
    search_options,
    show_result,
    until_interrupted,
    write_evaluations,
)
from heritable.cli.model import direction_of, load_model, output_to_stderr, place_of
from heritable.cli.updates import LiveFile, ProgressLines
from heritable.engine.optimize import optimize, sum_of_squares
from heritable.engine.progress import Observer, is_watched
from heritable.errors import FitnessError
from heritable.formats.table.columns import write_columns
from heritable.results.result import Result

_OF_LOSS = ("loss", "f_scale")
_TABLE_WAIT, _PAGE_WAIT = 2.0, 10.0  # the fewest seconds between updates; a page takes one or two


@click.command()
@click.argument("model", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@search_options
@click.option("--evaluations", type=OutputFile(".csv"), help="Write every point and its outcome.")
@click.option(
    "--known",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="Learn from the points and scores of a CSV file, without evaluating them again.",
)
@click.option(
    "--expensive/--cheap",
    default=None,
    help="Whether to model the fitness between evaluations. Left out, the budget decides.",
)
def run(
    model: Path,
    as_json: bool,
    plot: Path | None,
    report: Path | None,
    evaluations: Path | None,
    **given: Any,
) -> None:
    """Optimise the function that the Python file MODEL defines.

    The file defines `fitness` and `space`. It may also define `direction` ("min" or "max") or
    `directions` (one for each objective, in a list or a dict by name), `constraints`, and
    `options`, a dict of keywords for `minimize` that the command's options override. To fit data,
    define `residuals` in place of `fitness`, and perhaps `loss` and `f_scale`. Ctrl-C or SIGTERM
    ends the search early and still gives the best so far.
    """
    refuse_to_overwrite(model, plot, report, evaluations, given["checkpoint"], given["known"])
    given["keep_evaluations"] = True if evaluations else None
    with one_line_errors(TypeError), output_to_stderr():
        names = load_model(model, "fitness", "space")
        options: Any = {"constraints": names.get("constraints"), **names.get("options", {})}
        options |= {name: value for name, value in given.items() if value is not None}
        observers = _observers(options, evaluations, report, model.name)
        search = _search(names, options, model, observers)
        try:
            result, status = until_interrupted(search)
        except FitnessError as error:
            click.echo(f"Error: {place_of(error.__cause__, model)}{error}", err=True)
            if error.x is not None:
                click.echo(f"at x = {json.dumps(as_json_data(error.x))}", err=True)
            result, status = error.result, 1
    has_answer = result.x is not None and not (status == 1 and np.isnan(result.fun).all())
    steps: list[Callable[[], None]] = []
    if evaluations:
        steps.append(lambda: write_evaluations(result, evaluations))
    if has_answer:
        steps.append(lambda: show_result(result, as_json))
        steps += picture_steps(result, plot, report, model.name)
    deliver(steps)
    sys.exit(status)


def _observers(
    options: Any, evaluations: Path | None, report: Path | None, title: str
) -> list[Observer]:
    observers: list[Observer] = []
    if options.get("progress") is None and not is_watched():
        observers.append(ProgressLines())
    if evaluations:
        write = partial(_write_table, evaluations)
        observers.append(LiveFile(evaluations, write, _TABLE_WAIT))
    if report:
        observers.append(LiveFile(report, lambda result: result.report(report, title), _PAGE_WAIT))
    return observers


def _write_table(path: Path, result: Result) -> None:
    write_columns(path, result.evaluations.flat_columns())


def _search(
    names: dict[str, Any], options: Any, model: Path, observers: list[Observer]
) -> Callable[[], Result]:
    """Beside a `fitness`, `residuals` is only a function that it calls."""
    direction = direction_of(names, model)
    if "fitness" in names:
        return partial(optimize, names["fitness"], names["space"], direction, options, observers)
    if direction != "min":
        raise ValueError(f"{model} defines residuals, which can only be minimised")
    loss = {name: names[name] for name in _OF_LOSS if name in names}
    loss |= {name: options.pop(name) for name in _OF_LOSS if name in options}
    fitness = sum_of_squares(names["residuals"], **loss)
    return partial(optimize, fitness, names["space"], direction, options, observers)
