"""heritable run"""

import contextlib
import json
import math
import os
import sys
import traceback
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any

import click
import cloudpickle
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
    `directions` (one for each objective), `constraints`, and `options`, a dict of keywords for
    `minimize` that the command's options override. To fit data, define `residuals` in place of
    `fitness`, and perhaps `loss` and `f_scale`. Ctrl-C or SIGTERM ends the search early and still
    gives the best so far.
    """
    refuse_to_overwrite(model, plot, report, evaluations, given["checkpoint"], given["known"])
    given["keep_evaluations"] = True if evaluations else None
    with one_line_errors(TypeError), _output_to_stderr():
        names = _load(model)
        options: Any = {"constraints": names.get("constraints"), **names.get("options", {})}
        options |= {name: value for name, value in given.items() if value is not None}
        search = _search(names, options, model)
        try:
            result, status = until_interrupted(search)
        except FitnessError as error:
            click.echo(f"Error: {_place(error.__cause__, model)}{error}", err=True)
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


@contextlib.contextmanager
def _output_to_stderr() -> Iterator[None]:
    """What the model, its workers and its programs print must not mix with the result."""
    output = os.dup(1)
    os.dup2(2, 1)
    try:
        with contextlib.redirect_stdout(sys.stderr):
            yield
    finally:
        os.dup2(output, 1)
        os.close(output)


@contextlib.contextmanager
def _module_for(model: Path) -> Iterator[ModuleType]:
    """Numba's cache looks a function's module up by name, here and wherever it is imported."""
    name = model.stem
    while name in sys.modules or name in sys.stdlib_module_names or "." in name:
        name = "_" + name.replace(".", "_")
    sys.modules[name] = module = ModuleType(name)
    module.__file__ = str(model)
    sys.path.insert(0, str(model.resolve().parent))  # as `python MODEL` does
    cloudpickle.register_pickle_by_value(module)  # workers elsewhere lack the file
    try:
        yield module
    finally:
        cloudpickle.unregister_pickle_by_value(module)
        del sys.modules[name]


def _load(model: Path) -> dict[str, Any]:
    names = vars(click.get_current_context().with_resource(_module_for(model)))
    try:
        exec(compile(model.read_bytes(), str(model), "exec"), names)
    except Exception as error:
        raise ValueError(f"{_place(error, model)}{type(error).__name__}: {error}") from None
    function = "residuals" if "residuals" in names and "fitness" not in names else "fitness"
    if missing := [name for name in (function, "space") if name not in names]:
        raise ValueError(f"{model} must define {' and '.join(missing)}")
    if "constraint" in names and "constraints" not in {*names, *names.get("options", {})}:
        raise ValueError(f"{model} defines constraint, which is not used; name it constraints")
    return names


def _search(names: dict[str, Any], options: Any, model: Path) -> Callable[[], Result]:
    """Beside a `fitness`, `residuals` is only a function that it calls."""
    direction = _direction(names, model)
    if "fitness" in names:
        return partial(optimize, names["fitness"], names["space"], direction, options)
    if direction != "min":
        raise ValueError(f"{model} defines residuals, which can only be minimised")
    loss = {name: names[name] for name in ("loss", "f_scale") if name in names}
    return partial(least_squares, names["residuals"], names["space"], **loss | options)


def _direction(names: dict[str, Any], model: Path) -> Any:
    given = [names[name] for name in ("direction", "directions") if name in names]
    if len(given) > 1:
        raise ValueError(f"{model} defines both direction and directions; keep one")
    return given[0] if given else "min"


def _place(error: BaseException | None, model: Path) -> str:
    frames = traceback.walk_tb(error.__traceback__ if error else None)
    lines = [line for frame, line in frames if frame.f_code.co_filename == str(model)]
    return f"{model}, line {lines[-1]}: " if lines else f"{model}: "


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
