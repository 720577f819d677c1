"""What surrounds a distance matrix in a sheet: titles, margins, and the names of the cities."""

import re
from itertools import islice
from typing import NamedTuple

from heritable.formats.limits import MAX_SIDE
from heritable.formats.table.decimals import JOINT
from heritable.formats.table.sheet import Sheet, label

NO_ROAD = ("inf", "Inf", "INF", "infinity", "Infinity", "\u221e")
# What people put on the diagonal, or in the half that they leave out.
GAPS = ("", "-", "--", "\u2013", "\u2014", "x", "X", "NA", "N/A", "n/a", "nan", "NaN", *NO_ROAD)
HINT = "(a list of places needs the headings x and y, or latitude and longitude)"

NUMBER = re.compile(r"[-+\u2212]?[.,]?\d[\d.,'\u2019\s]*+(?:[eE][-+]?\d+)?")
_SPARE_ROWS = 50


class JoinedRow(NamedTuple):
    """A row whose cells are joined into one string."""

    line: int
    text: str

    @property
    def cells(self) -> list[str]:
        return self.text.split(JOINT)

    @property
    def first(self) -> str:
        return self.text.partition(JOINT)[0]

    @property
    def width(self) -> int:
        return self.text.count(JOINT) + 1


class Frame(NamedTuple):
    """The rows of distances, and the names beside and above them (empty if there are none)."""

    rows: list[JoinedRow]
    row_names: list[str]
    column_names: list[str]


def find_frame(sheet: Sheet) -> Frame:
    above, rows = _split_at_numbers(sheet)
    if _numbered_on_both_sides(sheet, rows):
        above.append(rows.pop(0))
        named = True
    else:
        if len(rows) == max(row.width for row in rows) + 1 and _counts_up(rows[0].cells):
            above.append(rows.pop(0))
        named = _has_row_names(above, rows)
        if above and _opens_lower_half(above[-1], rows[0], named):
            rows.insert(0, above.pop())

    row_names = [label(row.first) for row in rows] if named else []
    if named:
        rows = [JoinedRow(row.line, row.text.partition(JOINT)[2]) for row in rows]
    return Frame(
        rows, row_names, _column_names(sheet, above[-1], len(rows), named) if above else []
    )


def _split_at_numbers(sheet: Sheet) -> tuple[list[JoinedRow], list[JoinedRow]]:
    """The rows above the first that holds a number, and the rest without their left margin."""
    limit = MAX_SIDE + _SPARE_ROWS
    runs = []
    for line, cells in islice(sheet.rows(), limit):
        runs.append(JoinedRow(line, JOINT.join(cells)))
        if len(cells) > limit or len(runs) == limit:
            cause = f"a matrix has at most {MAX_SIDE:,} cities {HINT}"
            raise sheet.file.error(cause, line)
    start = next((i for i, run in enumerate(runs) if any(map(NUMBER.fullmatch, run.cells))), None)
    if start is None:
        raise sheet.file.error(f"found no matrix of numbers {HINT}")
    margin = min(len(run.text) - len(run.text.lstrip(JOINT)) for run in runs[start:])
    runs = [JoinedRow(run.line, run.text.removeprefix(JOINT * margin)) for run in runs]
    return runs[:start], runs[start:]


def _numbered_on_both_sides(sheet: Sheet, rows: list[JoinedRow]) -> bool:
    """Whether the first row repeats the first column, after a corner that is no distance."""
    corner, *across = rows[0].cells
    down = [row.first for row in rows[1:]]
    if len(down) < 2 or len(set(down)) < len(down) or not all(map(str.isdigit, down)):
        return False
    if [corner, *across] == down:  # Cells separated by spaces have no empty corner.
        return max(row.width for row in rows) > len(down)
    if sorted(across) != sorted(down) or NUMBER.fullmatch(corner):
        return False
    if [*rows[1].cells, ""][1] != corner:
        return True
    if corner:
        return False
    raise sheet.file.error(
        "the first row and column could be city numbers or distances: write 0 on the diagonal",
        rows[0].line,
    )


def _counts_up(cells: list[str]) -> bool:
    counts = ([str(start + i) for i in range(len(cells))] for start in (0, 1))
    return len(cells) > 1 and cells in counts


def _has_row_names(above: list[JoinedRow], rows: list[JoinedRow]) -> bool:
    firsts = [row.first for row in rows]
    words = sum(cell not in GAPS and not NUMBER.fullmatch(cell) for cell in firsts)
    numbered = max(row.width for row in rows) == len(rows) + 1 and _counts_up(firsts)
    headed = bool(above) and _names(above[-1])[-len(rows) :] == firsts
    return 2 * words >= len(rows) or numbered or headed


def _opens_lower_half(row: JoinedRow, below: JoinedRow, named: bool) -> bool:
    """Whether a row with no number is the first city of a lower half that has no diagonal."""
    first, *rest = [*below.cells[named:], ""]
    one_distance = first not in GAPS and all(cell in GAPS for cell in rest)
    return one_distance and first.strip("0.,") != "" and all(c in GAPS for c in row.cells[named:])


def _names(header: JoinedRow) -> list[str]:
    return header.text.lstrip(JOINT).split(JOINT)


def _column_names(sheet: Sheet, header: JoinedRow, size: int, corner: bool) -> list[str]:
    names = _names(header)
    if len(names) < size:  # A title.
        return []
    if len(names) > (size + 1 if corner else size):
        cause = f"there are {len(names)} headings for {size} rows of distances {HINT}"
        raise sheet.file.error(cause, header.line)
    return [label(name) for name in names[-size:]]
