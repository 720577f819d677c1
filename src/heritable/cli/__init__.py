"""The `heritable` command."""

import click

from heritable import __version__
from heritable.cli.ask import ask
from heritable.cli.common import sigterm_as_ctrl_c
from heritable.cli.compile import compile_kernels
from heritable.cli.fit import fit
from heritable.cli.reproduce import reproduce
from heritable.cli.run import run
from heritable.cli.solve import solve
from heritable.cli.status import status


@click.group(context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="heritable")
@click.pass_context
def main(context: click.Context) -> None:
    """Genetic algorithms with nothing to tune."""
    context.with_resource(sigterm_as_ctrl_c())


main.add_command(solve)
main.add_command(run)
main.add_command(ask)
main.add_command(status)
main.add_command(fit)
main.add_command(reproduce)
main.add_command(compile_kernels)
