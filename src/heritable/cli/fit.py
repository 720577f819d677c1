"""heritable fit"""

import json
import math
import secrets
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click
import numpy as np

from heritable.cli.common import (
    OutputFile,
    deliver,
    interrupted_status,
    one_line_errors,
    refuse_to_overwrite,
    show,
)
from heritable.errors import Interrupted
from heritable.formats.table.measurements import Measurements, read_measurements
from heritable.formulas.formula import Formula, printed_name
from heritable.formulas.noise import LOSSES, listed
from heritable.formulas.regression import MOST_SIZE, USUAL_SIZE, Regression, regress, spelt_errors
from heritable.formulas.symbols import FUNCTIONS
from heritable.native import FloatRows, Floats
from heritable.plots.words import aligned
from heritable.words import counted

_FEWEST_TO_SPLIT = 20


@click.command()
@click.argument("file", type=click.Path(path_type=Path))
@click.option("--target", required=True, metavar="COLUMN", help="The column to predict.")
@click.option("--ignore", multiple=True, metavar="COLUMN", help="Leave it out; may be repeated.")
@click.option(
    "--keep", multiple=True, metavar="COLUMN", help="Use one that would be left out; likewise."
)
@click.option(
    "--weights", "weighted_by", metavar="COLUMN", help="Multiply each row's squared error."
)
@click.option(
    "--hold-out",
    type=click.FloatRange(0, 0.9),
    metavar="SHARE",
    help=f"Of the rows, to judge by: 0.25, or none if there are under {_FEWEST_TO_SPLIT}.",
)
@click.option(
    "--functions",
    metavar="NAMES",
    help=f"Those allowed besides + - *, from {','.join(list(FUNCTIONS)[3:])}.",
)
@click.option(
    "--max-size",
    type=click.IntRange(1, MOST_SIZE),
    default=USUAL_SIZE,
    metavar="N",
    help=f"The most constants, variables and functions in a formula: {USUAL_SIZE}.",
)
@click.option(
    "--loss",
    type=click.Choice(list(LOSSES)),
    default="auto",
    help="Take the errors to be even (squared) or proportional (relative), and keep every row.",
)
@click.option(
    "--time", "max_time", type=click.FloatRange(0), metavar="S", help="Seconds of search."
)
@click.option(
    "--evals", "max_evals", type=click.IntRange(1), metavar="N", help="Formulas to score."
)
@click.option("--seed", type=click.IntRange(0), metavar="N", help="Repeats a run without --time.")
@click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
@click.option("--plot", type=OutputFile(".png", ".svg", ".pdf"), help="Draw the fit and the front.")
def fit(
    file: Path,
    target: str,
    ignore: tuple[str, ...],
    keep: tuple[str, ...],
    weighted_by: str | None,
    hold_out: float | None,
    functions: str | None,
    seed: int | None,
    as_json: bool,
    plot: Path | None,
    **options: Any,
) -> None:
    """Find formulas that predict one column of FILE, a CSV or .xlsx table, from the others.

    It leaves out incomplete rows, mostly empty columns, names, dates and row numbers, and says so.
    It prints the best formula of each size, with its error on rows that the search never saw,
    and says how the errors behave and which lines hold outliers.
    With neither --time nor --evals it scores 30,000 formulas, which takes some seconds. Ctrl-C or
    SIGTERM ends the search early and still gives the formulas so far.
    """
    refuse_to_overwrite(file, plot)
    options["functions"] = None if functions is None else functions.replace(",", " ").split()
    seed = secrets.randbits(32) if seed is None else seed
    status = 0
    with one_line_errors():
        table = read_measurements(file, target, ignore, weighted_by, keep)
        for note in table.notes:
            click.echo(note, err=True)
        given = 1.0 if table.weights is None else table.weights
        names = list(table.variables)
        X = np.column_stack(list(table.variables.values()))
        y = table.y
        if hold_out is None:
            hold_out = 0.25 if len(y) >= _FEWEST_TO_SPLIT else 0.0
        is_held = np.random.default_rng(seed).permutation(len(y)) < int(hold_out * len(y))
        weights = np.where(is_held, 0.0, given)
        held_weights = np.where(is_held, given, 0.0)
        if not weights.any():
            raise ValueError("every row to fit has a weight of zero")
        try:
            regression = regress(X, y, weights, names, seed=seed, **options)
        except Interrupted as stop:
            regression = stop.result
            status = interrupted_status()
        answer = _answer(regression, table.target, X, y, held_weights, int(is_held.sum()))
        answer |= _errors(regression, table, X, is_held)
        answer["table_notes"] = table.notes

    def draw(path: Path) -> None:
        from heritable.plots.canvas import save_figure  # Matplotlib takes long to load
        from heritable.plots.fit import plot_fit

        with np.errstate(all="ignore"):
            save_figure(plot_fit(answer, regression.chosen, X, y, is_held), path)

    steps: list[Callable[[], None]] = []
    steps.append(lambda: show(json.dumps(answer) if as_json else _as_text(answer, options["loss"])))
    if plot:
        steps.append(lambda: draw(plot))
    deliver(steps)
    sys.exit(status)


def _answer(
    regression: Regression, target: str, X: FloatRows, y: Floats, weights: Floats, held: int
) -> Any:
    """The `weights` are zero except in the rows that were held out."""
    counted_rows = [values[weights > 0] for values in (X, y, weights)]
    front = [
        {"formula": str(formula), "size": formula.size, "rmse": formula.rmse, "r2": formula.r2}
        | (_judged(formula, *counted_rows) if held else {})
        for formula in regression.front
    ]
    return {
        "target": target,
        **front[regression.front.index(regression.chosen)],
        "front": front,
        "fitted_rows": len(y) - held,
        "held_out_rows": held,
        "evaluations": regression.nfev,
        "seed": regression.seed,
    }


def _errors(regression: Regression, table: Measurements, X: FloatRows, is_held: Any) -> Any:
    noise = regression.noise
    weights = np.ones(len(X)) if table.weights is None else table.weights
    with np.errstate(all="ignore"):
        predicted = regression.chosen(X)
    far_rows = noise.far_rows(predicted, table.y, weights, np.flatnonzero(is_held))
    return {
        "noise": noise.kind,
        "outlier_lines": [table.lines[row] for row in noise.outliers],
        "held_out_outlier_lines": [table.lines[row] for row in far_rows],
    }


def _judged(formula: Formula, X: FloatRows, y: Floats, weights: Floats) -> dict[str, float | None]:
    """A figure is None if the formula has no value at some row, or for R² if `y` never varies."""
    with np.errstate(all="ignore"):
        mean = weights @ y / weights.sum()
        missed, variance = np.square([formula(X) - y, mean - y]) @ weights / weights.sum()
        figures = {"held_out_rmse": np.sqrt(missed), "held_out_r2": 1 - missed / variance}
    return {name: float(value) if math.isfinite(value) else None for name, value in figures.items()}


def _as_text(answer: Any, loss: str) -> str:
    held = answer["held_out_rows"]
    keys = ["rmse", "held_out_rmse", "held_out_r2"] if held else ["rmse", "r2"]
    table = [["", "size", *(key.replace("held_out_", "held-out ") for key in keys), "formula"]]
    for entry in answer["front"]:
        mark = "*" if entry["size"] == answer["size"] else ""
        figures = [entry[key] for key in keys]
        table.append([mark, str(entry["size"]), *spelt_errors(*figures), entry["formula"]])
    return (
        f"{aligned(table)}\n\n"
        f"Fitted to {counted(answer['fitted_rows'], 'row')}, with {held:,} held out; "
        f"{counted(answer['evaluations'], 'evaluation')}, seed {answer['seed']}.\n"
        f"{_errors_as_text(answer, loss)}\n"
        "* The best trade of error against size, on the fitted rows:\n\n"
        f"{printed_name(answer['target'])} = {answer['formula']}"
    )


def _errors_as_text(answer: Any, loss: str) -> str:
    def lines(numbers: list[int]) -> str:
        return f"line{'s' if len(numbers) > 1 else ''} {listed(numbers)}"

    left_out = answer["outlier_lines"]
    held_out = answer["held_out_outlier_lines"]
    sentences = [f"The errors {'are' if loss == 'auto' else 'were taken to be'} {answer['noise']}."]
    if left_out:
        sentences.append(f"Outliers, left out of the fit: {lines(left_out)}.")
    if held_out:
        sentences.append(f"Held out, and far from the formula: {lines(held_out)}.")
    if left_out or held_out:
        sentences.append("The figures above count every row.")
    return " ".join(sentences)
