"""heritable status"""

import time
from pathlib import Path

import click

from heritable.cli.common import (
    OutputFile,
    deliver,
    one_line_errors,
    picture_steps,
    refuse_to_overwrite,
    show_result,
    write_evaluations,
)
from heritable.engine.checkpoints.loading import load
from heritable.words import duration


@click.command()
@click.argument("checkpoint", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
@click.option("--plot", type=OutputFile(".png", ".svg", ".pdf"), help="Draw the run.")
@click.option("--report", type=OutputFile(".html", ".htm"), help="Write a page about the run.")
@click.option("--evaluations", type=OutputFile(".csv"), help="Write every point and its outcome.")
def status(
    checkpoint: Path,
    as_json: bool,
    plot: Path | None,
    report: Path | None,
    evaluations: Path | None,
) -> None:
    """Show the run that CHECKPOINT holds, whether it is over or still going.

    It needs none of the run's code, and leaves the file and the run alone.
    """
    refuse_to_overwrite(checkpoint, plot, report, evaluations)
    with one_line_errors():
        age = max(time.time() - checkpoint.stat().st_mtime, 0)
        result = load(checkpoint)
    click.echo(f"heritable: {checkpoint} was saved {duration(age)} ago", err=True)
    steps = [lambda: show_result(result, as_json)]
    if evaluations:
        steps.append(lambda: write_evaluations(result, evaluations))
    deliver([*steps, *picture_steps(result, plot, report, checkpoint.name)])
