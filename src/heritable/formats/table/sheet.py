"""A CSV file as rows of cells."""

import csv
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import NamedTuple

from heritable.formats.limits import MAX_ROWS
from heritable.formats.text import FormatError, Passage, quoted

Cells = tuple[str, ...]

# The later ones also occur inside cells, so they are tried last.
_SEPARATORS = "\t;|, "
_TOP_ROWS = 50
_BLANKS = re.compile(r"[\s\x00-\x1f\x7f-\x9f]+")
_LINE = re.compile(r".*\n?")
_COMMENT_MARK = re.compile(r"^# ?(?!of )(?=\w)")  # but not that of "# of rooms"


class Row(NamedTuple):
    line: int
    cells: list[str]


@dataclass(frozen=True)
class Sheet:
    """A file, read with one separator."""

    file: Passage
    separator: str

    def rows(self) -> Iterator[Row]:
        """The rows that are neither empty nor a remark, without their trailing empty cells."""
        lines = (match[0] for match in _LINE.finditer(self.file.text))
        reader = csv.reader(lines, delimiter=self.separator, skipinitialspace=True, strict=True)
        line = 1
        try:
            for raw in reader:
                cells = list(map(str.strip, raw))
                while cells and not cells[-1]:
                    cells.pop()
                if cells and not (len(cells) == 1 and cells[0].startswith("#")):
                    yield Row(line, cells)
                line = reader.line_num + 1
        except csv.Error as error:
            cause = f"a quotation mark is unmatched or a cell is too long ({quoted(str(error))})"
            raise self.file.error(cause, line) from None

    def headings(self, header: Row) -> list[str]:
        """Those of a row, each in the place of its column."""
        below = [r for r in self.top if r.line > header.line and not self._is_comment(r.cells)]
        width = max((len(row.cells) for row in below), default=0)
        # numpy.savetxt writes "# t y" above two columns.
        if self._is_comment(header.cells) and width < len(header.cells):
            return header.cells[1:]
        if width == len(header.cells) + 1 and self._has_row_names(header, below):
            return ["", *header.cells]
        return header.cells

    def _is_comment(self, cells: list[str]) -> bool:
        return self.separator == " " and cells[0] == "#"

    def _has_row_names(self, header: Row, below: list[Row]) -> bool:
        """Whether the extra cell is a row name, which R's write.table gives no heading.

        It could also be a note at the end of the row, or half of a number with a decimal comma.
        """
        lines = [match[0] for match in islice(_LINE.finditer(self.file.text), below[0].line)]
        # A spreadsheet saves an empty cell above a last column that has no heading.
        if lines[header.line - 1].rstrip(' \n"').endswith(self.separator):
            return False
        named = [row.cells for row in below if row.cells[0]]
        names = [cells[0] for cells in named]
        if len(set(names)) < len(names) or any(len(c) <= len(header.cells) for c in named):
            return False
        if lines[header.line - 1].startswith('"') and lines[-1].startswith('"'):
            return True
        counts_up = names == [str(i + 1) for i in range(len(names))]
        are_words = all(name[0].isalpha() for name in names)
        return self.separator in " \t" and len(names) > 1 and (counts_up or are_words)

    def rows_below(
        self, header: Row, what: str, may_be_empty: bool = False
    ) -> tuple[list[int], list[Cells]]:
        """The lines and the cells of the records under a row of headings, which may recur."""
        lines: list[int] = []
        rows = []
        width = len(self.headings(header))
        for line, cells in self.rows():
            if line <= header.line or cells == header.cells or self._is_comment(cells):
                continue
            if len(cells) > width:
                raise self.file.error(
                    f"{quoted(cells[-1])} has no heading: add one, or put quotation marks "
                    f"round any cell that holds {self.separator!r}",
                    line,
                )
            if len(lines) == MAX_ROWS:
                raise self.file.error(f"there are more {what} than the limit of {MAX_ROWS:,}", line)
            lines.append(line)
            rows.append(tuple(cells))
        if not (lines or may_be_empty):
            raise self.file.error(f"there are no {what} below the headings", header.line)
        return lines, rows

    def columns_below(
        self, header: Row, what: str, may_be_empty: bool = False
    ) -> tuple[list[int], dict[str, list[str]]]:
        """The lines of those records, and the cells under each heading."""
        lines, rows = self.rows_below(header, what, may_be_empty)
        columns: dict[str, list[str]] = {}
        for place, heading in enumerate(self.headings(header)):
            if heading in columns:
                cause = f"more than one column is headed {quoted(heading)}"
                raise self.file.error(cause, header.line)
            if heading:  # or else it is a margin, or the index that pandas writes
                columns[heading] = [row[place] if place < len(row) else "" for row in rows]
        return lines, columns

    @cached_property
    def top(self) -> list[Row]:
        """The first rows, as far as they can be read: the separator may be the wrong one."""
        top = []
        with suppress(FormatError):
            for row in islice(self.rows(), _TOP_ROWS):
                top.append(row)
        return top


def label(cell: str) -> str:
    """A city's name, on one line and without control characters."""
    return _BLANKS.sub(" ", cell).strip()


def uncommented(heading: str) -> str:
    """Without the mark that numpy.savetxt puts before the first, as in "# t,y"."""
    return _COMMENT_MARK.sub("", heading)


def readings(file: Passage) -> list[Sheet]:
    """The file under each separator that it could have, likeliest first."""
    present = [separator for separator in _SEPARATORS if separator in file.text]
    return [Sheet(file, separator) for separator in present or ","]
