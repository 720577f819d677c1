"""python -m benchmarks.features [PATTERN]

Prints, as they are measured, the rows whose part, feature and interface match a regular expression.
"""

import click

from benchmarks.features import timings


@click.command(help=__doc__)
@click.argument("pattern", default="")
def main(pattern):
    for row in timings(pattern):
        click.echo(f"| {' | '.join(row)} |")


if __name__ == "__main__":
    main()
