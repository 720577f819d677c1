"""A distance matrix in a sheet, whole or with one half left empty."""

import re
from unicodedata import normalize

import numpy as np

from heritable.formats.limits import MAX_SIDE
from heritable.formats.records import Cities, Floats, Label
from heritable.formats.table.decimals import JOINT, read_decimals
from heritable.formats.table.frame import GAPS, HINT, NO_ROAD, Frame, find_frame
from heritable.formats.table.sheet import Sheet
from heritable.formats.text import quoted

_GAP = re.compile(rf"\0(?!\d)(?:{'|'.join(map(re.escape, GAPS))})(?![^\0])")


def read_matrix(sheet: Sheet) -> Cities:
    frame = find_frame(sheet)
    lines = [row.line for row in frame.rows]
    names = frame.row_names or frame.column_names
    labels: tuple[Label, ...] = tuple(names) if names else tuple(range(1, len(lines) + 1))
    matrix = _in_row_order(sheet, frame, _square(sheet, frame))
    _clear_diagonal(sheet, matrix, lines)
    _mirror_half(sheet, matrix, lines, labels)
    return Cities(sheet.file.path.stem, "EXPLICIT", matrix=matrix, labels=labels)


def _square(sheet: Sheet, frame: Frame) -> Floats:
    """The cells as a square array, with NaN for gaps and infinity for missing roads."""
    rows, size = frame.rows, len(frame.rows)
    widest = max(rows, key=lambda row: row.width)
    if size > MAX_SIDE:
        raise sheet.file.error(f"a matrix has at most {MAX_SIDE:,} cities", rows[MAX_SIDE].line)
    # A half without its diagonal is one cell short.
    if size < 2 or not size - 1 <= widest.width <= size:
        cause = f"a matrix must be square, but this has {size} rows and {widest.width} columns"
        raise sheet.file.error(f"{cause} {HINT}", widest.line)
    # Or one long row among short ones would claim the memory of a whole square.
    if (cells := sum(row.width for row in rows)) < size * (size - 1) // 2:
        cause = f"{cells:,} cells are too few for the distances between {size:,} cities"
        raise sheet.file.error(f"{cause} {HINT}", rows[0].line)
    runs = [_GAP.sub(JOINT + "nan", JOINT + row.text)[1:] for row in rows]
    matrix = np.full((size, size), np.nan)
    for i, values in enumerate(read_decimals(sheet, runs, lambda i, _: rows[i].line, gaps=True)):
        matrix[i, : len(values)] = values
        if any(word in rows[i].text for word in NO_ROAD):
            matrix[i, np.flatnonzero(np.isin(rows[i].cells, NO_ROAD))] = np.inf
    return matrix


def _in_row_order(sheet: Sheet, frame: Frame, matrix: Floats) -> Floats:
    # An accent may be typed as part of its letter, or after it.
    across = [normalize("NFD", name).casefold() for name in frame.column_names]
    down = [normalize("NFD", name).casefold() for name in frame.row_names]
    if not across or not down or across == down:
        return matrix
    unused = {name: column for column, name in enumerate(across)}
    order = [unused.pop(name, -1) for name in down]
    if -1 in order:
        row = order.index(-1)
        cause = f"no column is headed {quoted(frame.row_names[row])} {HINT}"
        raise sheet.file.error(cause, frame.rows[row].line)
    return np.take(matrix, order, axis=1)


def _clear_diagonal(sheet: Sheet, matrix: Floats, lines: list[int]) -> None:
    """Anything but zeros, gaps or one large filler shows that the table is something else."""
    diagonal = np.nan_to_num(matrix.diagonal(), posinf=0)
    filler = (diagonal == matrix.max(where=matrix < np.inf, initial=-np.inf)).all()
    if diagonal.any() and not filler:
        row = int(diagonal.nonzero()[0][0])
        cause = f"the distance from a city to itself is {diagonal[row]:g}, not 0 {HINT}"
        raise sheet.file.error(cause, lines[row])
    np.fill_diagonal(matrix, 0)


def _mirror_half(sheet: Sheet, matrix: Floats, lines: list[int], labels: tuple[Label, ...]) -> None:
    lower = np.tri(len(matrix), k=-1, dtype=bool)
    gaps = ~np.isfinite(matrix)
    zeros = matrix == 0
    for half in lower.T, lower:
        if gaps.all(where=half):
            np.copyto(matrix, matrix.T, where=half)
            break
        if len(matrix) > 2 and zeros.all(where=half) and not zeros.all():
            cause = "one half of the matrix is all zeros: empty it, or fill in the distances"
            raise sheet.file.error(cause, lines[0])
    if (gaps := np.isnan(matrix)).any():
        row, column = divmod(int(gaps.argmax()), len(matrix))
        start = quoted(str(labels[row]))
        end = quoted(str(labels[column]))
        cause = f"the distance from {start} to {end} is missing: write inf if there is no road"
        raise sheet.file.error(cause, lines[row])
