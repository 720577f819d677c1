"""Adding rows to a table that someone else edits, in its own style and with no other change."""

import csv
import io
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from heritable.files import replacing
from heritable.formats.table.columns import Table, spelt
from heritable.formats.table.sheet import Row, Sheet
from heritable.formats.text import Passage, decode, quoted

_MARK_OF_ORDER = "\ufeff"
_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
_LINE_END = re.compile(r"\r\n?|\n")
_LIKE_THOUSANDS = re.compile(r"-?[1-9]\d{0,2}[.,]\d{3}")


def is_empty(data: bytes) -> bool:
    """Whether a file has nothing but white space, as when a blank sheet is saved."""
    return not decode(data)[0].strip()


def new_table(path: Path, headings: Sequence[str]) -> Table:
    """One that has yet to be written."""
    sheet = Sheet(Passage(path, ""), "\t" if path.suffix.lower() == ".tsv" else ",")
    return Table(sheet, Row(1, list(map(spelt, headings))), [], {name: [] for name in headings})


def append_rows(table: Table, data: bytes, rows: Sequence[Mapping[str, Any]], mark: str) -> None:
    """Write the table's file again: its `data`, with the rows' values under their headings.

    `mark` is the decimal mark.
    """
    separator = table.sheet.separator
    headings = [heading.removeprefix("'") for heading in table.header.cells]
    cells = [[_cell(row.get(name), separator, mark) for name in headings] for row in rows]
    if is_empty(data):
        data = b""
        cells.insert(0, table.header.cells)
    encoding = decode(data)[1]
    text = data.decode(encoding)
    added = _as_text(cells, separator, _line_end(text))
    # Without a byte-order mark, Excel does not expect UTF-8.
    if encoding == "utf-8" and text.isascii() and not added.isascii():
        text = _MARK_OF_ORDER + text
    whole = _below_last_row(text, added, separator)
    try:
        encoded = whole.encode(encoding)
    except UnicodeEncodeError as error:
        letters = quoted(whole[error.start : error.end])
        cause = f"a new row has {letters}, which {encoding} cannot hold: save the table as UTF-8"
        raise table.sheet.file.error(cause, table.header.line) from None
    with replacing(table.sheet.file.path) as file:
        file.write(encoded)


def _cell(value: Any, separator: str, mark: str) -> str:
    cell = spelt(value)
    if not isinstance(cell, float):
        return "" if cell is None else str(cell)
    number = repr(cell).replace(".", mark)
    # Only where commas part the cells is 1.234 sure not to mean 1,234.
    if _LIKE_THOUSANDS.fullmatch(number) and (separator, mark) != (",", "."):
        return number + "0"
    return number


def _line_end(text: str) -> str:
    """The commonest, as a note within a cell may have another."""
    counts = Counter(_LINE_END.findall(text))
    return max(counts, key=counts.__getitem__, default="\r\n")


def _as_text(rows: list[list[str]], separator: str, line_end: str) -> str:
    # Between spaces an empty cell would vanish.
    quoting: Any = csv.QUOTE_ALL if separator == " " else csv.QUOTE_MINIMAL
    lines = []
    for row in rows:
        line = io.StringIO()
        # With its usual line end, the writer quotes a cell that has a line end of any kind.
        csv.writer(line, delimiter=separator, quoting=quoting).writerow(row)
        lines.append(line.getvalue().removesuffix("\r\n") + line_end)
    return "".join(lines)


def _below_last_row(text: str, added: str, separator: str) -> str:
    """Spreadsheets save hundreds of empty rows if those are formatted, and would hide new ones."""
    if not text.removeprefix(_MARK_OF_ORDER):
        return text + added
    lines = _LINE.findall(text)
    end = len(lines)
    while all(cell.strip() in ("", '""') for cell in lines[end - 1].split(separator)):
        end -= 1
    above = "".join(lines[:end])
    if not above.endswith(("\r", "\n")):
        above += _line_end(text)
    return above + added + "".join(lines[end:])
