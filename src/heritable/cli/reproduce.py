"""heritable reproduce"""

from pathlib import Path
from typing import Any

import click

from heritable.cli.common import one_line_errors, show


@click.command()
@click.option("--out", required=True, type=click.Path(file_okay=False, path_type=Path),
              metavar="DIR", help="Where the figures, data and page go.")  # fmt: skip
@click.option("--figure", "figures", type=int, multiple=True, metavar="N",
              help="Only this figure, from 1 to 14. May be repeated.")  # fmt: skip
@click.option("--extra", "extras", multiple=True, metavar="NAME",
              help="Only this one of delayed-jump, lag, flat and inversion. Likewise.")  # fmt: skip
@click.option("--runs", type=int, metavar="N",
              help="Runs of each GA.  [default: 200; 1,000 in Figure 8; 20 for tours]")  # fmt: skip
@click.option("--instance", type=click.Path(dir_okay=False, path_type=Path), metavar="FILE",
              help="A TSPLIB or CSV file, in place of the 33 built-in cities.")  # fmt: skip
@click.option("--seed", type=int, default=0, show_default=True, metavar="N",
              help="Another seed gives independent runs.")  # fmt: skip
@click.option("--workers", type=int, metavar="N", help="Processes.  [default: one per core]")
@click.option("--quiet", is_flag=True, help="Show no progress.")
def reproduce(out: Path, quiet: bool, **choices: Any) -> None:
    """Rerun the experiments of Stephens et al. (1997) and judge their claims."""
    from heritable import experiments

    with one_line_errors():
        sections = experiments.reproduce(out, progress=not quiet, **choices)
    for name, section in sections.items():
        for claim in section.claims:
            show(f"{name:<12}  {claim.verdict:<12}  {claim.statement}")
    show(f"Open {out / 'index.html'}")
