"""python -m benchmarks [NAME ...] [--write]

Each module of this package with a dict `TABLES` offers its tables by name. A table is a function
that returns rows, the first being the header. NAME is a table's name or the start of one.
"""

import importlib
import pkgutil
import re
from pathlib import Path

import click

HERE = Path(__file__).parent


def all_tables():
    tables = {}
    for module in pkgutil.iter_modules([str(HERE)]):
        if module.name != "__main__":
            tables |= getattr(importlib.import_module(f"benchmarks.{module.name}"), "TABLES", {})
    return tables


def markdown(rows):
    header, *body = ([str(cell) for cell in row] for row in rows)
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *body])


def write(name, table):
    """Replace what stands between the table's markers in the docs."""
    marked = re.compile(rf"(<!-- table: {re.escape(name)} -->\n).*?(<!-- end -->)", re.DOTALL)
    for page in (HERE.parent / "docs").rglob("*.md"):
        text, count = marked.subn(lambda m: f"{m[1]}\n{table}\n\n{m[2]}", page.read_text("utf-8"))
        if count:
            page.write_text(text, "utf-8")
            return
    raise click.ClickException(f"no page of the docs has <!-- table: {name} -->")


@click.command(help=__doc__)
@click.argument("names", nargs=-1)
@click.option("--write", "writes", is_flag=True, help="Put the tables into the docs.")
def main(names, writes):
    tables = all_tables()
    chosen = [name for name in tables if name.startswith(names or "")]
    if not chosen:
        raise click.UsageError(f"the tables are: {', '.join(tables)}")
    for name in chosen:
        table = markdown(tables[name]())
        click.echo(f"## {name}\n\n{table}\n")
        if writes:
            write(name, table)


if __name__ == "__main__":
    main()
