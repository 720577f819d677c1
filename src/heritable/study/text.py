"""Tables for the terminal."""

from collections.abc import Mapping, Sequence
from typing import Any

from heritable.study.estimates import Estimate


def aligned(rows: Sequence[Mapping[str, Any]], digits: int) -> str:
    """Rows under their keys, with numbers to so many significant digits."""
    cells = [
        [format(v, f".{digits}g") if isinstance(v, float | Estimate) else str(v) for v in row]
        for row in [list(rows[0]), *(list(row.values()) for row in rows)]
    ]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)
