"""Numbers, points and tables as text that a person can read."""

import math
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from itertools import accumulate
from typing import Any

import numpy as np

from heritable.spaces.expression import Expression
from heritable.words import counted

DIGITS = 6
_WIDTH = 96  # of a line in a terminal
WIDEST_CELL = 44  # that does not stretch a table in a terminal
_KEPT = 60  # characters of a text that had to be shortened
_GRID_ROOM = 10  # A grid is easier to read than a list, so it may be this many times as long.
_TREE_ROOM = 10  # So may a tree, since a part of one means nothing.


def number(value: float, digits: int = DIGITS) -> str:
    """Digits before the point are all kept, up to 15."""
    return f"{value:.0f}" if 10**digits <= abs(value) < 1e15 else f"{value + 0.0:.{digits}g}"


def with_error(value: float, error: float, digits: int) -> str:
    """The value gets more digits if its error is that small, up to twice the usual."""
    if value and 0 < error < math.inf:
        needed = math.floor(math.log10(abs(value))) - math.floor(math.log10(error)) + 2
        digits = max(digits, min(needed, 2 * DIGITS))
    return f"{number(value, digits)} ± {number(float(f'{error:.2g}'))}"


class Speller:
    """Spells values in up to `room` characters each, and notes whether any had to be shortened."""

    def __init__(self, room: int, digits: int = DIGITS) -> None:
        self.room = room
        self.digits = digits
        self.has_shortened = False

    def __call__(self, value: Any) -> str:
        if isinstance(value, np.ndarray) and value.ndim > 1:
            return self._grid(value.reshape(-1, value.shape[-1]))
        if isinstance(value, np.ndarray):
            separator = ", " if value.dtype.kind in "UO" else " "
            return self.joined(_as_digits(value), "" if value.dtype in (bool, "U1") else separator)
        if isinstance(value, Mapping):
            pairs = [f"{name} = {self(part)}" for name, part in value.items()]
            has_tree = any(isinstance(part, Expression) for part in value.values())
            return ", ".join(pairs) if has_tree else self.joined(pairs, ", ")
        if isinstance(value, Expression):
            is_long = len(text := str(value)) > self.room * _TREE_ROOM
            self.has_shortened |= is_long
            return f"(a tree of {counted(value.size, 'node')})" if is_long else text
        if isinstance(value, list):
            return f"[{self.joined(value, ', ')}]"
        text = number(value, self.digits) if isinstance(value, float) else str(value)
        self.has_shortened |= len(text) > self.room
        # A file's control characters must not drive the terminal.
        shown = "".join(c if c.isprintable() else repr(c)[1:-1] for c in text[: self.room])
        return shown + " ..." * (len(text) > self.room)

    def joined(self, values: Any, separator: str) -> str:
        texts = list(map(self, values[: self.room + 1]))
        if len(text := separator.join(texts)) <= self.room:
            return text
        self.has_shortened = True
        kept = sum(end <= _KEPT for end in accumulate(len(own + separator) for own in texts))
        start = separator.join(texts[: kept or 1])
        return start + f" ... ({len(values):,} in all)" * ((kept or 1) < len(values))

    def _grid(self, rows: Any) -> str:
        if rows.size > self.room * _GRID_ROOM // DIGITS:
            return self(rows.ravel())
        return aligned([list(map(self, row)) for row in _as_digits(rows)], " ")


def _as_digits(values: Any) -> Any:
    return values.view(np.uint8) if values.dtype == bool else values


def aligned(rows: Sequence[Sequence[str]], gap: str = "  ") -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join(gap.join(map(str.ljust, row, widths)).rstrip() for row in rows)


def labelled(facts: Iterable[tuple[str, str]]) -> str:
    """A line for each fact. One that needs more lines is set below its label."""
    lines = []
    for label, text in facts:
        if "\n" in text:  # a grid, whose rows stay whole
            lines += [f"{label}:", textwrap.indent(text, "  ")]
        elif len(label) + len(text) + 2 > _WIDTH:
            lines += [f"{label}:", textwrap.indent(textwrap.fill(text, _WIDTH - 2), "  ")]
        else:
            lines.append(f"{label}: {text}")
    return "\n".join(lines)
