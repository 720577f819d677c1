"""What the commands share: errors in one line, output files, and Ctrl-C that loses nothing."""

import contextlib
import json
import math
import os
import signal
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import click
import numpy as np

from heritable.errors import FitnessError, Interrupted
from heritable.formats.table.columns import write_columns
from heritable.plots.answer import Answer
from heritable.results.result import Result

_ENDED_BY = "heritable.signal"  # a key of the command's context


class OutputFile(click.Path):
    """A file to write after the search, checked before it so that no search is wasted."""

    def __init__(self, *suffixes: str) -> None:
        super().__init__(dir_okay=False, writable=True, path_type=Path)
        self.suffixes = suffixes

    def convert(self, value: Any, param: Any, ctx: Any) -> Any:
        path = Path(os.fsdecode(super().convert(value, param, ctx)))
        if not (path.parent.is_dir() and os.access(path.parent, os.W_OK)):
            self.fail(f"{path.parent} is not a folder that can be written to", param, ctx)
        if self.suffixes and path.suffix.lower() not in self.suffixes:
            self.fail(f"{path.name} must end in {' or '.join(self.suffixes)}", param, ctx)
        return path


_SEARCH_OPTIONS = [
    click.option(
        "--time", "max_time", type=click.FloatRange(0), metavar="S", help="Seconds of search."
    ),
    click.option(
        "--evals",
        "max_evals",
        type=click.IntRange(1),
        metavar="N",
        help="Stop after N evaluations; with --seed, a run repeats exactly.",
    ),
    click.option("--target", type=float, help="Stop at a score this good."),
    click.option(
        "--seed", type=click.IntRange(0), metavar="N", help="Drawn at random if left out."
    ),
    click.option(
        "--checkpoint",
        type=OutputFile(),
        help="Save the run here, and resume it if the file exists. Limits are totals.",
    ),
    click.option("--json", "as_json", is_flag=True, help="Print the result as JSON."),
    click.option("--plot", type=OutputFile(".png", ".svg", ".pdf"), help="Draw the run."),
    click.option("--report", type=OutputFile(".html", ".htm"), help="Write a page about the run."),
]


def search_options(command: Callable[..., None]) -> Callable[..., None]:
    for option in reversed(_SEARCH_OPTIONS):
        command = option(command)
    return command


def refuse_to_overwrite(*files: Path | None) -> None:
    places = [file.resolve() for file in files if file]
    for place in places:
        if places.count(place) > 1:
            raise click.UsageError(f"{place.name} is named twice, and would be overwritten")


def deliver(steps: list[Callable[[], None]]) -> None:
    """Write and print what a search found. A step that fails costs none of the others."""
    failures = []
    for step in steps:
        try:
            with one_line_errors():
                step()
        except Exception as failure:
            failures.append(failure)
    for earlier in failures[:-1]:
        click.echo(f"Error: {earlier}", err=True)
    if failures:
        raise failures[-1]


def picture_steps(
    result: Result, plot: Path | None, report: Path | None, title: str
) -> list[Callable[[], None]]:
    """They take seconds, which a job that is being ended may not have, so they come last."""

    def draw(path: Path) -> None:
        from heritable.plots.canvas import save_figure  # Matplotlib takes long to load

        save_figure(result.plot(), path)

    steps: list[Callable[[], None]] = []
    if plot:
        steps.append(lambda: draw(plot))
    if report:
        steps.append(lambda: result.report(report, title))
    return steps


@contextlib.contextmanager
def one_line_errors(*others: type[Exception]) -> Iterator[None]:
    expected: tuple[type[Exception], ...] = (ValueError, OSError, FitnessError, *others)
    try:
        yield
    except KeyboardInterrupt:  # before anything had scored
        sys.exit(interrupted_status())
    except expected as error:
        raise click.ClickException(str(error)) from None


@contextlib.contextmanager
def sigterm_as_ctrl_c() -> Iterator[None]:
    """Job schedulers and containers end a program by SIGTERM, and kill it a little later."""
    meta = click.get_current_context().meta

    def forward(number: int, frame: Any) -> None:
        if _ENDED_BY not in meta:  # a second Ctrl-C would not wait for a safe moment
            meta[_ENDED_BY] = number
            signal.raise_signal(signal.SIGINT)

    # A background job starts with SIGINT ignored, and the engine would leave it so.
    ours = {signal.SIGTERM: forward, signal.SIGINT: signal.default_int_handler}
    with contextlib.ExitStack() as restoring:
        if threading.current_thread() is threading.main_thread():
            for number, handler in ours.items():
                restoring.callback(signal.signal, number, signal.signal(number, handler))
        yield


def interrupted_status() -> int:
    return 128 + click.get_current_context().meta.get(_ENDED_BY, signal.SIGINT)


def until_interrupted(search: Callable[[], Result]) -> tuple[Result, int]:
    """The result, even after Ctrl-C, and the status to exit with."""
    try:
        return search(), 0
    except Interrupted as stop:
        if stop.result.x is None:
            raise
        return stop.result, interrupted_status()


def show(text: str) -> None:
    """Print text whatever the terminal's encoding can spell."""
    click.echo(text.encode(sys.stdout.encoding or "utf-8", "backslashreplace"))


def show_answer(text: str, whole: Any = None) -> None:
    """If the text leaves part of the answer out, `whole` is saved, so that no search is lost."""
    if whole is None:
        show(text)
        return
    try:
        with tempfile.NamedTemporaryFile(
            "w", prefix="heritable-", suffix=".json", delete=False
        ) as file:
            json.dump(whole, file)
    except OSError:
        show(json.dumps(whole))
    else:
        show(text)
        click.echo(f"\nThe whole answer, as --json prints it, is in {file.name}", err=True)


def plain_number(value: float) -> float | int:
    return int(value) if value.is_integer() and abs(value) < 2**53 else value


def show_result(result: Result, as_json: bool) -> None:
    if as_json:
        show(json.dumps(as_json_data(result.summary())))
    else:
        answer = Answer(result)
        show_answer(str(answer), None if answer.is_whole else as_json_data(result.summary()))


def write_evaluations(result: Result, path: Path) -> None:
    write_columns(path, result.evaluations.flat_columns())
    if result.evaluations.partial:
        kept = f"{len(result.evaluations):,} of the {result.nfev:,} evaluations"
        click.echo(f"heritable: {path} holds only the {kept} that the run kept", err=True)


def as_json_data(value: Any) -> Any:
    """What strict JSON can hold; anything else as text."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, dict):
        return {str(name): as_json_data(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [as_json_data(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return str(value)
    return value if isinstance(value, str | int | float | None) else repr(value)
