"""Text that knows its place in a file, and the numbers in it."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from heritable.formats.limits import MAX_BYTES, MAX_MAGNITUDE
from heritable.formats.records import Floats
from heritable.formats.workbook import first_sheet, is_workbook

FilePath = str | os.PathLike[str]

# Unless a byte-order mark says otherwise, the first that fits. The last fits any bytes.
_ENCODINGS = ["utf-8", "windows-1252", "latin-1"]
# Characters handed to NumPy at once: its working copy stays in the processor's cache.
_PIECE = 2**16
_SPACE = re.compile(r"\s")
_LINE_END = re.compile(r"\n")
_FILLED = re.compile(r"\S.*")


class FormatError(ValueError):
    """A file cannot be used. The text is one line with the file, the line and the cause."""


def quoted(text: str) -> str:
    """A short, printable form of a user's text, for a message."""
    return repr(text if len(text) <= 40 else text[:40] + "...")


def to_numbers(lines: list[str], separator: str | None = None, gaps: bool = False) -> Floats | None:
    """The table that the lines hold, or None if it is ragged or not all usable numbers.

    With `gaps`, "nan" is let through.
    """
    if not any(map(str.strip, lines)):
        return None
    try:
        table = np.loadtxt(lines, delimiter=separator, comments=None, ndmin=2)
    except ValueError:
        return None
    largest = (np.fmax if gaps else np.maximum).reduce(np.abs(table), axis=None, initial=0)
    return table if largest <= MAX_MAGNITUDE else None


def not_a_number(word: str) -> str:
    """The cause to give for a word that `to_numbers` refuses."""
    return f"expected a number (finite, at most {MAX_MAGNITUDE:g}), found {quoted(word)}"


@dataclass(frozen=True)
class Passage:
    """A stretch of a file that starts on line `line`."""

    path: Path
    text: str
    line: int = 1

    def error(self, cause: str, line: int | None = None) -> FormatError:
        name = str(self.path)
        return FormatError(
            f"{name if name.isprintable() else repr(name)}, line {line or self.line}: {cause}"
        )

    def lines(self) -> Iterator["Passage"]:
        """The lines that are not blank."""
        line, position = self.line, 0
        for match in _FILLED.finditer(self.text):
            line += self.text.count("\n", position, match.start())
            position = match.end()
            yield Passage(self.path, match[0], line)

    def split_first_line(self) -> tuple["Passage", "Passage"]:
        """The first line that is not blank, and all that follows it."""
        first = next(self.lines(), None)
        if first is None:
            raise self.error("the file ends too early")
        end = self.text.index(first.text) + len(first.text)
        return first, Passage(self.path, self.text[end:], first.line)

    def line_of(self, index: int) -> int:
        """The line of word `index`, counted from 0; past the end, that of the last word."""
        for piece in self._pieces(_SPACE):
            words = len(piece.text.split())
            if index < words:
                for line in piece.lines():
                    index -= len(line.text.split())
                    if index < 0:
                        return line.line
            index -= words
        return self.line + self.text.rstrip().count("\n")

    def size(self, word: str, what: str, limit: int) -> int:
        """A count that a header states, checked before anything is allocated for it."""
        value = to_numbers([word])
        if value is None or value.size != 1 or value.item() < 1 or value.item() % 1:
            raise self.error(f"{what} must be a whole number from 1, found {quoted(word)}")
        if value.item() > limit:
            raise self.error(f"{what} is {value.item():,.0f}, above the limit of {limit:,}")
        return int(value.item())

    def numbers(self) -> Floats:
        """All the numbers, however they are spread over lines."""
        parts = [np.empty(0)]
        for piece in self._pieces(_SPACE):
            table = to_numbers([piece.text.replace("\n", " ")])
            if table is None:
                words = piece.text.split()
                index = next(i for i, word in enumerate(words) if to_numbers([word]) is None)
                raise self.error(not_a_number(words[index]), piece.line_of(index))
            parts.append(table[0])
        return np.concatenate(parts)

    def exactly(self, count: int, what: str) -> Floats:
        """All the numbers, of which `what` has `count`."""
        values = self.numbers()
        if len(values) != count:
            cause = f"expected {count:,} numbers for {what}, found {len(values):,}"
            raise self.error(cause, self.line_of(count))
        return values

    def rows(self, count: int, columns: tuple[str, ...]) -> Floats:
        """A table of `count` lines, each with one number per column."""
        width = len(columns)
        names = ", ".join(columns)
        parts = [np.empty((0, width))]
        for piece in self._pieces(_LINE_END):
            table = to_numbers(piece.text.split("\n"))
            if table is None or table.shape[1] != width:
                piece.numbers()  # A word that is no number is the better cause, if there is one.
                bad = next(line for line in piece.lines() if len(line.text.split()) != width)
                raise bad.error(f"expected {width} numbers ({names}), found {quoted(bad.text)}")
            parts.append(table)
        table = np.concatenate(parts)
        if len(table) != count:
            cause = f"expected {count:,} lines of ({names}), found {len(table):,}"
            raise self.error(cause, self.line_of(count * width))
        return table

    def _pieces(self, boundary: re.Pattern[str]) -> Iterator["Passage"]:
        start, line = 0, self.line
        while start < len(self.text):
            cut = boundary.search(self.text, start + _PIECE)
            end = cut.end() if cut else len(self.text)
            text = self.text[start:end]
            if not text.isspace():
                yield Passage(self.path, text, line)
            start = end
            line = line + text.count("\n")


def decode(data: bytes) -> tuple[str, str]:
    """The text, without a byte-order mark, and its encoding."""
    from bs4 import UnicodeDammit  # which takes long to import

    # It logs a warning if there is nothing to decode.
    decoded = UnicodeDammit(data or b" ", user_encodings=_ENCODINGS)
    return decoded.unicode_markup or "", decoded.original_encoding or _ENCODINGS[0]


def load(path: FilePath) -> Passage:
    """A whole file, with "\\n" for every kind of line end."""
    start = Passage(Path(path), "")
    if start.path.stat().st_size > MAX_BYTES:
        raise start.error(f"the file is larger than the limit of {MAX_BYTES:,} bytes")
    if is_workbook(start.path):
        try:
            text = first_sheet(start.path)
        except ValueError as error:
            raise start.error(f"the workbook cannot be read ({quoted(str(error))})") from None
    else:
        text, _ = decode(start.path.read_bytes())
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    if "\0" in text:
        raise start.error(
            "this is not text (a workbook or an archive?): unpack it, or save it as CSV or .xlsx",
            1 + text.count("\n", 0, text.index("\0")),
        )
    if not text or text.isspace():
        raise start.error("the file is empty")
    return Passage(start.path, text)
