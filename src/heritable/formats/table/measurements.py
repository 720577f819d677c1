"""Measurements in a CSV file: columns of numbers under headings, one of which is the target."""

import difflib
from collections.abc import Collection, Sequence
from itertools import pairwise

import numpy as np

from heritable.formats.records import Floats
from heritable.formats.table.decimals import JOINT, read_decimals
from heritable.formats.table.frame import GAPS, NUMBER
from heritable.formats.table.sheet import Row, Sheet, label, readings
from heritable.formats.text import FilePath, Passage, load, quoted

_MOST_LISTED = 12
_TRUTH_VALUES = {"true": "1", "false": "0"}


def read_measurements(
    path: FilePath, target: str, ignored: Collection[str], weights: str | None = None
) -> dict[str, Floats]:
    """The numbers under each heading. The target's are last, or followed only by the weights."""
    file = load(path)
    sheet, header = _find_header(file, target)
    lines, columns = sheet.columns_below(header, "rows")

    def heading_of(name: str) -> str:
        if not (heading := _heading(header.cells, name)):
            raise file.error(_not_found(name, header.cells), header.line)
        return heading

    last = [heading_of(name) for name in (target, weights) if name is not None]
    aside = [*set(map(heading_of, ignored)), *last]
    if len(set(aside)) < len(aside):
        raise file.error("a column can be only one of target, weights and ignored", header.line)
    if not (variables := [heading for heading in columns if heading not in aside]):
        raise file.error("a fit needs the target and at least one more column", header.line)
    columns = {heading: _with_truth_as_numbers(columns[heading]) for heading in variables + last}
    for heading, cells in columns.items():
        if not all(map(NUMBER.fullmatch, cells)):
            cell, line = next(
                c for c in zip(cells, lines, strict=True) if not NUMBER.fullmatch(c[0])
            )
            found = "has no value" if cell in GAPS else f"holds {quoted(cell)}, which is no number"
            advice = "correct or delete the row"
            if heading not in last:
                advice += ", or --ignore the column"
            raise file.error(f"column {quoted(heading)} {found}: {advice}", line)
    runs = [JOINT.join(cells) for cells in columns.values()]
    numbers = read_decimals(sheet, runs, lambda _, row: lines[row])
    if len(lines) > 4 and all(np.isclose(own[:-1].sum(), own[-1], 1e-3, 0) for own in numbers):
        raise file.error("this row holds the totals of those above: delete it", lines[-1])
    if weights is not None and numbers[-1].min() < 0:
        cause = f"column {quoted(last[-1])} holds a negative weight"
        raise file.error(cause, lines[numbers[-1].argmin()])
    return dict(zip(columns, numbers, strict=True))


def _with_truth_as_numbers(cells: list[str]) -> list[str]:
    """TRUE among numbers is more likely a mistake, so it stays as it is."""
    if any(map(NUMBER.fullmatch, cells)):
        return cells
    return [_TRUTH_VALUES.get(cell.casefold(), cell) for cell in cells]


def _find_header(file: Passage, target: str) -> tuple[Sheet, Row]:
    rows = [(sheet, row) for sheet in readings(file) for row in sheet.top if len(row.cells) > 1]
    # A title may name the target too, but no numbers follow it.
    headers = [
        (sheet, row)
        for (sheet, row), (_, below) in pairwise(rows)
        if any(map(NUMBER.fullmatch, below.cells)) and len(row.cells) >= len(below.cells)
    ]
    for sheet, row in [*headers, *rows]:
        if _heading(row.cells, target):
            return sheet, row
    if not headers:
        raise file.error("found no row of two or more headings with numbers below them")
    raise file.error(_not_found(target, headers[0][1].cells), headers[0][1].line)


def _heading(headings: Sequence[str], name: str) -> str | None:
    """Case and spacing matter only where they tell two headings apart."""
    alike = [own for own in headings if label(own).casefold() == label(name).casefold()]
    return name if name in alike else alike[0] if len(alike) == 1 else None


def _not_found(name: str, headings: Sequence[str]) -> str:
    close = difflib.get_close_matches(name, headings, 1)
    listed = ", ".join(map(quoted, filter(None, headings[:_MOST_LISTED])))
    if len(headings) > _MOST_LISTED:
        listed += ", ..."
    hint = f"did you mean {quoted(close[0])}?" if close else f"the headings are {listed}"
    return f"no column is headed {quoted(name)}; {hint}"
