"""What a column of measurements holds: numbers, a few labels, or something of no use to a fit."""

import re
from dataclasses import dataclass
from enum import Enum
from functools import cached_property
from unicodedata import normalize

import numpy as np
from numpy.typing import NDArray

from heritable.formats.records import Floats
from heritable.formats.table.decimals import JOINT
from heritable.formats.table.frame import NUMBER
from heritable.formats.table.sheet import label, uncommented
from heritable.formats.text import quoted, to_numbers

_MOST_LABELS = 8
_TRUTH_VALUES = {"true": "1", "false": "0", "yes": "1", "no": "0"}
_MISSING = {"", "na", "n/a", "#n/a", "<na>", "nan", "null", "?", ".", "-", "--", "\u2013", "\u2014"}
_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}"
_DATE = re.compile(
    rf"\d\d?\.\d\d?\.\d\d|\d{{4}}\.\d\d?\.\d|\d{{1,4}}[-/]\d\d?[-/]\d|\d{{4}}-\d\d$|\d\d?:\d\d"
    rf"|(?:\d\d?[-. ]+)?{_MONTH}[-., ]+\d",
    re.IGNORECASE,
)
_DATE_HEADING = re.compile(r"(?:.*[ _.])?(?:date|datetime|timestamp)", re.IGNORECASE)
_ID_HEADING = re.compile(r"row[ _.]?names?|unnamed: 0|\.\.\.1|(?:.*[ _.])?id|.*[a-z]I[dD]")
# These may also head a quantity, so they mean row numbers only above 1, 2, 3, ...
_COUNT_HEADING = re.compile(
    r"#|(?:.*[ _.])?(?:no|nr|num|number|index|idx|row|obs|observation|record"
    r"|trial|run|sample|case|subject|patient|participant)\.?(?: ?#)?"
)


class Kind(Enum):
    NUMBERS = "numbers"
    ROW_NUMBERS = "row numbers"
    LABELS = "labels"
    DATES = "dates or times"
    TEXT = "names or other text"
    CONSTANT = "a single label"
    EMPTY = "no values"


@dataclass(frozen=True)
class Column:
    """A cell is empty if it is missing, or is text among numbers."""

    heading: str
    kind: Kind
    cells: list[str]

    @cached_property
    def filled(self) -> NDArray[np.bool_]:
        return np.array([bool(cell) for cell in self.cells])

    @property
    def is_numeric(self) -> bool:
        if self.kind is Kind.DATES:  # which may be written as 20240131, or in seconds
            return all(cell.isdigit() for cell in self.cells if cell)
        return self.kind in (Kind.NUMBERS, Kind.ROW_NUMBERS)

    @property
    def description(self) -> str:
        if self.kind is Kind.EMPTY:
            return "is empty"
        return f"holds {self.kind.value}, such as {quoted(next(filter(None, self.cells)))}"

    def indicators(self, rows: NDArray[np.bool_]) -> dict[str, Floats]:
        """A column of ones and zeros for each label in these rows. Of two, one says it all."""
        cells = [label(self.cells[row]) for row in np.flatnonzero(rows)]
        spellings = {_folded(cell): cell for cell in reversed(cells)}
        folded = np.array([_folded(cell) for cell in cells], object)
        labels = sorted(spellings)
        return {
            f"{uncommented(self.heading)}={spellings[own]}": (folded == own).astype(float)
            for own in (labels[1:] if len(labels) == 2 else labels)
        }


def classify(heading: str, texts: list[str]) -> Column:
    """A column is of the kind that most of its filled cells are."""
    cells = ["" if text.casefold() in _MISSING else text for text in texts]
    filled = list(filter(None, cells))
    if not filled:
        return Column(heading, Kind.EMPTY, cells)
    if 2 * sum(1 for cell in filled if _DATE.match(cell)) > len(filled):
        return Column(heading, Kind.DATES, cells)

    numbers = [cell if NUMBER.fullmatch(cell) else "" for cell in cells]
    if 2 * sum(map(bool, numbers)) >= len(filled):
        kind = _kind_of_numbers(uncommented(heading), list(filter(None, numbers)))
        return Column(heading, kind, numbers)

    labels = set(map(_folded, set(filled)))
    if labels.issubset(_TRUTH_VALUES):
        truths = [_TRUTH_VALUES.get(_folded(cell), "") for cell in cells]
        return Column(heading, Kind.NUMBERS, truths)
    if len(labels) > min(_MOST_LABELS, len(filled) / 2):
        return Column(heading, Kind.TEXT, cells)
    return Column(heading, Kind.LABELS if len(labels) > 1 else Kind.CONSTANT, cells)


def _folded(cell: str) -> str:
    """Case, spacing and the way that an accent was typed make no other label."""
    return normalize("NFKC", label(cell)).casefold()


def _kind_of_numbers(heading: str, numbers: list[str]) -> Kind:
    """The heading decides, since 1, 2, 3, ... may as well be days or doses."""
    if _DATE_HEADING.fullmatch(heading) and all(map(str.isdigit, numbers)):
        return Kind.DATES
    is_id = _ID_HEADING.fullmatch(heading) or _ID_HEADING.fullmatch(heading.lower())
    if not (is_id or _COUNT_HEADING.fullmatch(heading.lower())):
        return Kind.NUMBERS
    values = to_numbers([number.replace(",", ".") for number in numbers], JOINT)
    if values is None or (values % 1).any() or len(np.unique(values)) < len(values):
        return Kind.NUMBERS
    counts_up = values.min() in (0, 1) and np.ptp(values) == len(values) - 1
    return Kind.ROW_NUMBERS if is_id or counts_up else Kind.NUMBERS
