"""heritable run"""

import json
import math
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import click
import numpy as np

from heritable.cli.common import (
    OutputFile,
    deliver,
    one_line_errors,
    picture_steps,
    refuse_to_overwrite,
    search_options,
    show,
    show_answer,
    until_interrupted,
)
from heritable.cli.model import direction_of, load_model, output_to_stderr, place_of
from heritable.engine.optimize import least_squares, optimize
from heritable.errors import FitnessError
from heritable.formats.table.columns import write_columns
from heritable.plots.answer import Answer
from heritable.results.result import Result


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
        search = _search(names, options, model)
        try:
            result, status = until_interrupted(search)
        except FitnessError as error:
            click.echo(f"Error: {place_of(error.__cause__, model)}{error}", err=True)
            if error.x is not None:
                click.echo(f"at x = {json.dumps(_plain(error.x))}", err=True)
            result, status = error.result, 1
    has_answer = result.x is not None and not (status == 1 and np.isnan(result.fun).all())
    steps: list[Callable[[], None]] = []
    if evaluations:
        steps.append(lambda: _write_evaluations(result, evaluations))
    if has_answer:
        steps.append(lambda: _show(result, as_json))
        steps += picture_steps(result, plot, report, model.name)
    deliver(steps)
    sys.exit(status)


def _show(result: Result, as_json: bool) -> None:
    if as_json:
        show(json.dumps(_plain(result.summary())))
    else:
        answer = Answer(result)
        show_answer(str(answer), None if answer.is_whole else _plain(result.summary()))


def _write_evaluations(result: Result, path: Path) -> None:
    write_columns(path, result.evaluations.flat_columns())
    if result.evaluations.partial:
        kept = f"{len(result.evaluations):,} of the {result.nfev:,} evaluations"
        click.echo(f"heritable: {path} holds only the {kept} that the run kept", err=True)


def _search(names: dict[str, Any], options: Any, model: Path) -> Callable[[], Result]:
    """Beside a `fitness`, `residuals` is only a function that it calls."""
    direction = direction_of(names, model)
    if "fitness" in names:
        return partial(optimize, names["fitness"], names["space"], direction, options)
    if direction != "min":
        raise ValueError(f"{model} defines residuals, which can only be minimised")
    loss = {name: names[name] for name in ("loss", "f_scale") if name in names}
    return partial(least_squares, names["residuals"], names["space"], **loss | options)


def _plain(value: Any) -> Any:
    """What strict JSON can hold; anything else as text."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, dict):
        return {str(name): _plain(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return str(value)
    return value if isinstance(value, str | int | float | None) else repr(value)
