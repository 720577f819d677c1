"""Numbers as spreadsheets write them, with one decimal mark for the whole file."""

import re
from collections.abc import Callable, Sequence

import numpy as np

from heritable.formats.records import Floats
from heritable.formats.table.sheet import Sheet
from heritable.formats.text import not_a_number, quoted, to_numbers

# Cells travel joined into runs, since millions of small strings are slow and large. No file that
# `load` accepts holds this character.
JOINT = "\0"

_SPACERS = " '\u2019\xa0\u202f"
_THOUSANDS = {".": "," + _SPACERS, ",": "." + _SPACERS}
_GROUPED = {
    mark: re.compile(rf"(?<![^\0+-])[1-9]\d{{0,2}}(?:[{others}]\d{{3}})++(?![^\0{mark}])")
    for mark, others in _THOUSANDS.items()
}


def read_decimals(
    sheet: Sheet,
    runs: Sequence[str],
    line_of: Callable[[int, int], int],
    *,
    gaps: bool = False,
    small: bool = False,
) -> list[Floats]:
    """The numbers in each run of cells. `line_of(run, cell)` places a cell in the file.

    `gaps` lets "nan" through. `small` says that no value reaches 1,000, as with degrees.
    """
    commas = any("," in run for run in runs)
    # Where commas are decimal marks, spreadsheets separate cells by something else.
    doubtful_points = sheet.separator not in ", " and any("." in run for run in runs)
    marks = ".," if commas or doubtful_points else "."
    attempts = {mark: _until_failure(runs, mark, gaps, small) for mark in marks}
    complete = [values for values in attempts.values() if len(values) == len(runs)]

    if not complete:
        # The mark that gets furthest is the file's, so the cell that stops it is at fault.
        run, cell = max(
            (len(values), _first_failure(runs[len(values)], mark, gaps, small))
            for mark, values in attempts.items()
        )
        word = runs[run].split(JOINT)[cell]
        mixed = any(_convert(word, mark, gaps, small) is not None for mark in marks)
        cause = f"{quoted(word)} has another decimal mark than the numbers before it"
        raise sheet.file.error(cause if mixed else not_a_number(word), line_of(run, cell))

    for run, (one, other) in enumerate(zip(complete[0], complete[-1], strict=True)):
        if (differs := np.abs(one - other) > 0).any():
            cell = int(differs.argmax())
            word = runs[run].split(JOINT)[cell]
            (low, high) = sorted([one[cell], other[cell]])
            raise sheet.file.error(
                f"{quoted(word)} could be {low:g} or {high:g}: "
                "save the numbers without thousands separators, or with four decimals",
                line_of(run, cell),
            )
    return complete[0]


def decimal_mark(sheet: Sheet, numbers: Sequence[str]) -> str:
    """That of these cells. Where they leave it open, semicolons suggest a comma."""
    likely, other = ",." if sheet.separator == ";" else ".,"
    run = JOINT.join(numbers)
    fits = {mark: _convert(run, mark, False, False) is not None for mark in (likely, other)}
    return other if fits[other] and not fits[likely] else likely


def _convert(run: str, mark: str, gaps: bool, small: bool) -> Floats | None:
    run = run.replace("\u2212", "-")
    if small:
        run = run.replace("°", "")
    elif any(character in run for character in _THOUSANDS[mark]):
        ungroup = str.maketrans("", "", _THOUSANDS[mark])
        run = _GROUPED[mark].sub(lambda match: match[0].translate(ungroup), run)
    if _THOUSANDS[mark][0] in run:
        return None
    table = to_numbers([run.replace(mark, ".")], JOINT, gaps)
    return None if table is None else table[0]


def _until_failure(runs: Sequence[str], mark: str, gaps: bool, small: bool) -> list[Floats]:
    converted = []
    for run in runs:
        if (values := _convert(run, mark, gaps, small)) is None:
            break
        converted.append(values)
    return converted


def _first_failure(run: str, mark: str, gaps: bool, small: bool) -> int:
    cells = run.split(JOINT)
    low = 0
    high = len(cells)
    while high - low > 1:
        middle = (low + high) // 2
        if _convert(JOINT.join(cells[low:middle]), mark, gaps, small) is None:
            high = middle
        else:
            low = middle
    return low
