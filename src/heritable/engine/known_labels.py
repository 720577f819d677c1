"""Which value of a `Choice` or a `Permutation` a cell stands for, after a file has changed it."""

import contextlib
import math
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from heritable.formats.table.columns import spelt
from heritable.formats.table.printed import read_printed
from heritable.spaces.values import Values

SAME_NUMBER = 1e-12  # the relative error of a number that was saved with a few digits less
_READ_AS_MISSING = {"", "na", "n/a", "#n/a", "<na>", "nan", "none", "null"}  # by pandas
_ADDRESS = re.compile(r" at 0x\w+")


class Labels:
    def __init__(self, table: Values) -> None:
        self._table = table
        self.values = values = table.array.tolist()
        self._by_cell = _places_by(values, lambda value: [_as_cell(value)])
        self._by_text = _places_by(values, _texts)
        self._by_loose_text = _places_by(values, lambda value: map(_loose, _texts(value)))
        self._numbers = np.array([_number(value) for value in values])

    def matching(self, cell: Any) -> list[Any]:
        """The values that fit the cell under the strictest reading that any of them fits."""
        places = next(filter(None, self._readings(cell)), [])
        return [self.values[place] for place in places]

    def _readings(self, cell: Any) -> Iterator[list[int]]:
        (label,) = self._table.labels_of(np.fromiter([cell], object)).tolist()
        yield [label] if label >= 0 else []
        yield self._by_cell.get(_as_cell(cell), [])
        if spelt(cell) is None:
            yield [i for text in _READ_AS_MISSING for i in self._by_loose_text.get(text, [])]
            return
        if isinstance(cell, int | float):
            yield self._places_within(cell, 0)
        yield self._by_text.get(_printed(cell), [])
        yield self._by_cell.get(_as_cell(read_printed(cell)), [])
        yield self._by_loose_text.get(_loose(_printed(cell)), [])
        yield self._places_within(cell, SAME_NUMBER)

    def rounding_to(self, cell: Any, tolerance: float) -> list[Any]:
        """The numbers among the values that lie within a relative tolerance of the cell's."""
        values = [self.values[place] for place in self._places_within(cell, tolerance)]
        return [value for value in values if isinstance(value, float)]

    def _places_within(self, cell: Any, tolerance: float) -> list[int]:
        return np.flatnonzero(np.isclose(self._numbers, _number(cell), tolerance, 0)).tolist()


def _places_by(values: list[Any], keys: Callable[[Any], Any]) -> dict[str, list[int]]:
    places = defaultdict(list)
    for place, value in enumerate(values):
        for key in set(keys(value)):
            places[key].append(place)
    return dict(places)


def _as_cell(value: Any) -> str:
    """As our own CSV files hold it. An array and a tuple are then lists."""
    return unicodedata.normalize("NFC", repr(spelt(value)))


def _texts(value: Any) -> list[str]:
    """As pandas writes it, alone or in a list, and as other programs read our files."""
    return [_printed(value), _printed(repr(value)), str(spelt(value))]


def _printed(value: Any) -> str:
    return _ADDRESS.sub("", str(value))


def _loose(text: str) -> str:
    """Without what people and spreadsheets vary: case, spaces, and an apostrophe at the start."""
    return "".join(unicodedata.normalize("NFKC", text).casefold().split()).lstrip("'")


def _number(value: Any) -> float:
    """NaN unless it is a number or the text of one."""
    if isinstance(value, int | float | np.number | str) and not isinstance(value, bool):
        with contextlib.suppress(ValueError, OverflowError, TypeError):
            return float(value)
    return math.nan
