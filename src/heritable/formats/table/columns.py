"""Evaluations as a CSV file: a column for each variable, for the score `fun`, and for the rest."""

import contextlib
import csv
import json
import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from heritable.files import replacing
from heritable.formats.table.decimals import JOINT, read_decimals
from heritable.formats.table.sheet import Row, Sheet, readings
from heritable.formats.text import FilePath, load

_SCORE = re.compile(r"fun[\[_ ]?0?]?", re.IGNORECASE)
_INTEGER = re.compile(r"[-+]?[0-9]{1,18}")
_SCIENTIFIC = re.compile(r"[-+]?[0-9]++[.,]?[0-9]*+[eE][-+]?[0-9]+")
_DECIMAL = re.compile(r"[-+\u2212]?(?=.*\d)\d*+(?:[.,'\u2019\s]\d{3})*(?:[.,]\d*+)?")
_ADDRESS = re.compile(r" at 0x\w+")  # which differs in the next process
_WORDS = {"": None, "true": True, "false": False, "nan": np.nan, "inf": np.inf, "-inf": -np.inf}
# A spreadsheet would take such text for a formula, a number or a date, and we for a list.
_MISREAD = re.compile(r"[-+=@'.#\[{\d\s\u2212\uff0b\uff0d\uff1d\uff20]")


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


def read_columns(path: FilePath) -> dict[str, list[Any]]:
    """Each heading's cells, as numbers, truth values, lists or text, and None where empty."""
    file = load(path)
    headed = ((sheet, row) for sheet in readings(file) for row in sheet.top if _is_header(row))
    sheet, header = next(headed, (None, None))
    if sheet is None or header is None:
        raise file.error("found no row of headings with the variables and their score, fun")
    lines, texts = sheet.columns_below(header, "evaluations")
    numbers = _numbers(sheet, lines, list(texts.values()))
    return {
        heading.removeprefix("'"): [numbers[c] if c in numbers else _value(c) for c in cells]
        for heading, cells in texts.items()
    }


def _is_header(row: Row) -> bool:
    return len(row.cells) > 1 and any(map(_SCORE.fullmatch, row.cells))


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
            elif cell[:1] != "'" and _DECIMAL.fullmatch(cell):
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
