"""Measurements in a table: the columns and rows that a formula can be fitted to."""

import difflib
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from heritable.formats.records import Floats
from heritable.formats.table.columns import Table, find_header, likely_headers, table_below
from heritable.formats.table.decimals import JOINT, read_decimals
from heritable.formats.table.kinds import Column, Kind, classify
from heritable.formats.table.sheet import label, uncommented
from heritable.formats.text import FilePath, FormatError, load, quoted

_MOST_LISTED = 12
_FEWEST_TO_TOTAL = 4

Mask = NDArray[np.bool_]


@dataclass(frozen=True)
class Measurements:
    """The complete rows of a table, which begin on `lines` of the file.

    `notes` has a sentence for each thing left out or converted.
    """

    variables: dict[str, Floats]
    target: str
    y: Floats
    weights: Floats | None
    lines: list[int]
    notes: list[str]


def read_measurements(
    path: FilePath,
    target: str,
    ignored: Collection[str] = (),
    weights: str | None = None,
    kept: Collection[str] = (),
) -> Measurements:
    """`kept` names the columns to use even if they look like names or row numbers, or have gaps."""
    table = _read(path, target)
    needed = [_heading_in(table, name) for name in (target, weights) if name is not None]
    kept = {_heading_in(table, name) for name in kept}
    aside = [*needed, *{_heading_in(table, name) for name in ignored}]
    if len({*aside, *kept}) < len(aside) + len(kept):
        raise _error(table, "a column can be only one of target, weights, kept and ignored")
    results = [_numeric_column(table, heading) for heading in needed]

    offered = [classify(name, cells) for name, cells in table.texts.items() if name not in aside]
    variables, notes = _choose_columns(offered, kept, results)
    if not variables:
        cause = "a fit needs the target and at least one more column"
        raise _error(table, " ".join([f"{cause}." if notes else cause, *notes]))
    columns = [*variables, *results]
    rows, incomplete = _complete_rows(table, columns)
    notes += incomplete
    if not rows.any():
        raise _error(table, " ".join(["no row is complete.", *notes]))

    numbers = _numbers(table, columns)
    if rows[-1] and _ends_with_totals(numbers.values()):
        rows[-1] = False
        notes.append(f"Left out line {table.lines[-1]}: it holds the totals of the rows above.")
    values: dict[str, Floats] = {}
    for column in variables:
        if column.heading in numbers:
            values[uncommented(column.heading)] = numbers[column.heading][rows]
        else:
            indicators = column.indicators(rows)
            values |= indicators
            names = _listed(list(map(quoted, indicators)))
            notes.append(f"Read column {quoted(column.heading)} as 1 or 0 for {names}.")

    lines = np.array(table.lines)[rows].tolist()
    given = None if weights is None else numbers[needed[1]][rows]
    if given is not None and given.min() < 0:
        line = lines[given.argmin()]
        raise table.sheet.file.error(f"column {quoted(needed[1])} holds a negative weight", line)
    y = numbers[needed[0]][rows]
    return Measurements(values, uncommented(needed[0]), y, given, lines, notes)


def _read(path: FilePath, target: str) -> Table:
    file = load(path)
    if found := find_header(file, lambda headings: bool(_heading(headings, target))):
        return table_below(*found, "rows")
    for sheet, row in likely_headers(file):
        raise file.error(_not_found(target, sheet.headings(row)), row.line)
    raise file.error("found no row of two or more headings with numbers below them")


def _numeric_column(table: Table, heading: str) -> Column:
    column = classify(heading, table.texts[heading])
    if not column.is_numeric:
        raise _error(table, f"column {quoted(heading)} needs numbers, but {column.description}")
    return column


def _choose_columns(
    offered: list[Column], kept: Collection[str], results: list[Column]
) -> tuple[list[Column], list[str]]:
    """The variables, and a note on each column that is not among them."""
    usable = [c for c in offered if c.kind in (Kind.NUMBERS, Kind.LABELS) or c.heading in kept]
    # With nothing else to go by, the count of the rows is what the user means to fit against.
    usable = usable or [column for column in offered if column.kind is Kind.ROW_NUMBERS]
    reasons = {column.heading: f"it {column.description}" for column in offered}

    measured = np.logical_and.reduce([column.filled for column in results])
    gaps = {column.heading: int((measured & ~column.filled).sum()) for column in usable}
    complete = measured
    # The fullest columns go first, and none may bring the complete rows below a half.
    for column in sorted(usable, key=lambda c: (c.heading not in kept, gaps[c.heading])):
        remaining = complete & column.filled
        if column.heading in kept or 2 * remaining.sum() >= measured.sum():
            complete = remaining
            del reasons[column.heading]
        else:
            share = f"{gaps[column.heading]:,} of {measured.sum():,} rows"
            reasons[column.heading] = f"it has no value in {share}"
    notes = [f"Left out column {quoted(name)}: {reason}." for name, reason in reasons.items()]
    return [column for column in usable if column.heading not in reasons], notes


def _complete_rows(table: Table, columns: list[Column]) -> tuple[Mask, list[str]]:
    """Each row that is left out is noted once, under the first column that it lacks."""
    rows = np.ones(len(table.lines), bool)
    notes = []
    for column in columns:
        lacking = np.flatnonzero(rows & ~column.filled)
        rows &= column.filled
        if not len(lacking):
            continue
        texts = table.texts[column.heading]
        lines = _listed([str(table.lines[row]) for row in lacking])
        found = _listed([quoted(cell) for cell in dict.fromkeys(texts[i] for i in lacking) if cell])
        plural = "s" if len(lacking) > 1 else ""
        notes.append(
            f"Left out {len(lacking):,} row{plural} with no value for {quoted(column.heading)}"
            + (f" (found {found})" if found else "")
            + f": line{plural} {lines}."
        )
    return rows, notes


def _numbers(table: Table, columns: list[Column]) -> dict[str, Floats]:
    """Those of the numeric columns, under the file's one decimal mark and with NaN for gaps."""
    numeric = [column for column in columns if column.is_numeric]
    runs = [JOINT.join(cell or "nan" for cell in column.cells) for column in numeric]
    numbers = read_decimals(table.sheet, runs, lambda _, row: table.lines[row], gaps=True)
    return {column.heading: values for column, values in zip(numeric, numbers, strict=True)}


def _ends_with_totals(columns: Collection[Floats]) -> bool:
    return all(
        len(values) > _FEWEST_TO_TOTAL and np.isclose(np.nansum(values[:-1]), values[-1], 1e-3, 0)
        for values in columns
    )


def _heading_in(table: Table, name: str) -> str:
    if heading := _heading(list(table.texts), name):
        return heading
    raise _error(table, _not_found(name, list(table.texts)))


def _heading(headings: Sequence[str], name: str) -> str | None:
    """Case and spacing matter only where they tell two headings apart."""
    alike = [own for own in headings if _plain(own) == _plain(name)]
    return name if name in alike else alike[0] if len(alike) == 1 else None


def _plain(heading: str) -> str:
    return label(uncommented(heading.removeprefix("'"))).casefold()


def _not_found(name: str, headings: Sequence[str]) -> str:
    close = difflib.get_close_matches(name, headings, 1)
    listed = _listed([quoted(heading) for heading in headings if heading])
    hint = f"did you mean {quoted(close[0])}?" if close else f"the headings are {listed}"
    return f"no column is headed {quoted(name)}; {hint}"


def _listed(words: list[str]) -> str:
    return ", ".join(words[:_MOST_LISTED]) + (", ..." if len(words) > _MOST_LISTED else "")


def _error(table: Table, cause: str) -> FormatError:
    return table.sheet.file.error(cause, table.header.line)
