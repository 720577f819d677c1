"""Evaluations as a CSV file: a column for each variable, for the score `fun`, and for the rest."""

import contextlib
import csv
import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, pairwise, product
from typing import Any

import numpy as np

from heritable.files import replacing
from heritable.formats.table.decimals import JOINT, decimal_mark, read_decimals
from heritable.formats.table.frame import NUMBER
from heritable.formats.table.sheet import Row, Sheet, readings, uncommented
from heritable.formats.text import FilePath, Passage, load

_INTEGER = re.compile(r"[-+]?[0-9]{1,18}")
_SCIENTIFIC = re.compile(r"[-+]?[0-9]++[.,]?[0-9]*+[eE][-+]?[0-9]+")
_DECIMAL = re.compile(r"[-+\u2212]?(?=.*\d)\d*+(?:[.,'\u2019\s]\d{3})*(?:[.,]\d*+)?")
_ADDRESS = re.compile(r" at 0x\w+")  # which differs in the next process
_WORDS = {"": None, "true": True, "false": False, "nan": np.nan, "inf": np.inf, "-inf": -np.inf}
# A spreadsheet would take such text for a formula, a number or a date, and we for a list.
_MISREAD = re.compile(
    r"[-+=@'.#\[{\d\s\u2212\uff0b\uff0d\uff1d\uff20]|[($\xa3\u20ac,] ?\d"
    r"|(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-zA-Z]{0,6}[-/. ]?\d"
)


def write_columns(path: FilePath, columns: Mapping[str, Sequence[Any]]) -> None:
    """Text that would be read as anything else gets an apostrophe before it."""
    # Without a byte-order mark, Excel does not expect UTF-8.
    with replacing(path, "w", encoding="utf-8-sig", errors="backslashreplace", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(map(spelt, columns))
        writer.writerows(map(spelt, row) for row in zip(*columns.values(), strict=True))


def spelt(value: Any) -> Any:
    """A value as its cell holds it: a number, None, JSON for a container, or text."""
    value = _plain(value) if isinstance(value, np.generic | np.ndarray) else value
    if isinstance(value, int | float | None):
        return value if value == value else None
    if isinstance(value, list | tuple | dict):
        return json.dumps(value, default=_plain, ensure_ascii=False, skipkeys=True)
    text = _plain(value).replace("\0", r"\0")
    return "'" + text if _MISREAD.match(text) or text.lower() in _WORDS else text


def _plain(value: Any) -> Any:
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    return str(value) if isinstance(value, str) else _ADDRESS.sub("", str(value))


@dataclass(frozen=True)
class Table:
    """The records below a row of headings."""

    sheet: Sheet
    header: Row
    lines: list[int]  # on which the records begin
    texts: dict[str, list[str]]  # by heading

    def columns(self, headings: Iterable[str]) -> dict[str, list[Any]]:
        """Their cells, as numbers, truth values, lists or text, and None where empty."""
        texts = {heading: self.texts[heading] for heading in headings}
        numbers = _numbers(self.sheet, self.lines, list(texts.values()))
        return {
            heading: [numbers[cell] if cell in numbers else _value(cell) for cell in cells]
            for heading, cells in texts.items()
        }

    def decimal_mark(self, headings: Iterable[str]) -> str:
        cells = [cell for heading in headings for cell in self.texts[heading]]
        numbers = [c for c in cells if _SCIENTIFIC.fullmatch(c) or _is_decimal(c)]
        return decimal_mark(self.sheet, numbers)


def read_table(path: FilePath, score: str = "fun", *others: str) -> Table:
    """The headings are in a row that names any score. There may be no records."""

    def names_score(headings: list[str]) -> bool:
        return any(_names_score(*pair) for pair in product(headings, (score, *others)))

    file = load(path)
    if found := find_header(file, names_score):
        return table_below(*found, "evaluations", may_be_empty=True)
    raise file.error(f"found no row of headings with the variables and their score, {score}")


def find_header(file: Passage, accepts: Callable[[list[str]], bool]) -> tuple[Sheet, Row] | None:
    """A title may name the wanted column too, so rows with numbers below them come first."""
    rows = ((sheet, row) for sheet in readings(file) for row in sheet.top if len(row.cells) > 1)
    return next(
        (pair for pair in chain(likely_headers(file), rows) if accepts(pair[1].cells)), None
    )


def likely_headers(file: Passage) -> Iterator[tuple[Sheet, Row]]:
    """The rows that have a heading for each cell of the next, which holds a number."""
    for sheet in readings(file):
        for row, below in pairwise(row for row in sheet.top if len(row.cells) > 1):
            has_number = any(map(NUMBER.fullmatch, below.cells))
            if has_number and len(sheet.headings(row)) >= len(below.cells):
                yield sheet, row


def table_below(sheet: Sheet, header: Row, what: str, may_be_empty: bool = False) -> Table:
    lines, texts = sheet.columns_below(header, what, may_be_empty)
    by_name = {heading.removeprefix("'"): cells for heading, cells in texts.items()}
    return Table(sheet, Row(header.line, sheet.headings(header)), lines, by_name)


def read_columns(path: FilePath, objective_names: Sequence[str] = ()) -> dict[str, list[Any]]:
    table = read_table(path, *objective_names, "fun")
    if not table.lines:
        cause = "there are no evaluations below the headings"
        raise table.sheet.file.error(cause, table.header.line)
    return table.columns(table.texts)


def plain_name(name: str) -> str:
    """`x[0]`, `X0` and `x_0` are one name. Our own files put an apostrophe before some."""
    return re.sub(r"[\[\]_ ]", "", uncommented(name.removeprefix("'"))).casefold()


def _names_score(heading: str, score: str) -> bool:
    """It may be the first of several."""
    return plain_name(heading) in (plain_name(score), plain_name(f"{score}[0]"))


def _is_decimal(cell: str) -> bool:
    return cell[:1] != "'" and bool(_DECIMAL.fullmatch(cell))


def _numbers(sheet: Sheet, lines: list[int], columns: list[list[str]]) -> dict[str, float]:
    """The value of each cell that spells a number, under the file's one decimal mark."""
    numbers: dict[str, float] = {}
    doubtful: dict[str, int] = {}  # with their lines
    for cells in columns:
        for cell, line in zip(cells, lines, strict=True):
            if _INTEGER.fullmatch(cell):
                numbers[cell] = int(cell)
            elif _SCIENTIFIC.fullmatch(cell):  # of any size, as a penalty may be
                numbers[cell] = float(cell.replace(",", "."))
            elif _is_decimal(cell):
                doubtful.setdefault(cell, line)
    if doubtful:
        places = list(doubtful.values())
        (values,) = read_decimals(sheet, [JOINT.join(doubtful)], lambda _, i: places[i])
        numbers.update(zip(doubtful, values.tolist(), strict=True))
    return numbers


def _value(cell: str) -> Any:
    if cell.startswith(("[", "{")):
        with contextlib.suppress(ValueError, RecursionError):
            return json.loads(cell)
    return _WORDS.get(cell.lower(), cell.removeprefix("'"))
