"""A list of places, one to a row, under headings that name the coordinates."""

import re
from collections.abc import Collection
from itertools import chain, pairwise

import numpy as np

from heritable.formats.records import Cities, Floats, Label
from heritable.formats.table.decimals import JOINT, read_decimals
from heritable.formats.table.sheet import Cells, Row, Sheet, label
from heritable.formats.text import quoted

_AXES = {
    **dict.fromkeys(["x", "easting", "pointx"], "x"),
    **dict.fromkeys(["y", "northing", "pointy"], "y"),
    "z": "z",
    **dict.fromkeys(["latitude", "lat"], "latitude"),
    **dict.fromkeys(["longitude", "lon", "long", "lng"], "longitude"),
}
_PLANE, _GLOBE = ("x", "y"), ("latitude", "longitude")
_RANGES = (-90, 90), (-180, 360)
# In order of preference.
_NAMES = ["name", "label", "place", "city", "town", "location", "site", "stop", "address"]
_NUMBERS = ["id", "node", "number", "no", "index", "stopid"]
_SUMMARIES = {"total", "totals", "grandtotal", "sum", "average", "mean"}
# What a heading may add without changing its meaning, as in "x_coord" and "Latitude (deg)".
_TRIMMING = re.compile(r"\([^()]*\)|coord(?:inate)?s?|pos(?:ition)?|deg(?:rees)?|_k?m$|[\W_]")
# Not x or y, since "size_x" and "size_y" are as likely as a position.
_PREFIXED = re.compile(r"(.+)(lat(?:itude)?|lon(?:g|gitude)?|lng)")
_PLANAR = re.compile(r"easting|(?<![a-z])k?m\b", re.IGNORECASE)
_NEAR_ORIGIN = 10  # degrees, within which a plane is true to 1.5%, and most toy problems lie


def read_places(sheet: Sheet, header: Row, metric: str | None) -> Cities:
    lines, rows = sheet.rows_below(header, "places")
    header = Row(header.line, sheet.headings(header))
    axes = _coordinate_columns(sheet, header)
    if metric == "GREAT_CIRCLE" and "x" in axes:
        axes = {"latitude": axes["y"], "longitude": axes["x"]}
    _refuse_lookalikes(sheet, header, lines, rows)
    runs = []
    for axis, column in axes.items():
        cells = _column(rows, column)
        if "" in cells:
            raise sheet.file.error(f"this row has no {axis}", lines[cells.index("")])
        runs.append(JOINT.join(cells))
    globe = "latitude" in axes
    values = read_decimals(sheet, runs, lambda _, cell: lines[cell], small=globe)
    if globe:
        _check_degrees(sheet, values, lines)
    elif not (metric or _PLANAR.search(header.cells[axes["x"]])) and _could_be_degrees(*values[:2]):
        raise sheet.file.error(
            "x and y could be longitude and latitude in degrees, or lie on a plane: say which with "
            "--metric GREAT_CIRCLE or --metric EUCLIDEAN (metric= in Python)",
            header.line,
        )

    labels: tuple[Label, ...] = tuple(range(1, len(lines) + 1))
    if (named := _name_column(header, rows[0], axes)) is not None:
        names = enumerate(_column(rows, named), 1)
        labels = tuple(label(name) or str(number) for number, name in names)
    metric = "GREAT_CIRCLE" if globe else "EUCLIDEAN"
    return Cities(sheet.file.path.stem, metric, np.column_stack(values), labels=labels)


def _plain(heading: str) -> str:
    return _TRIMMING.sub("", heading.lower())


def _has_pair(axes: Collection[str]) -> bool:
    return set(_PLANE).issubset(axes) or set(_GLOBE).issubset(axes)


def _axes_of(row: Row) -> dict[int, str]:
    """The axes named, by column. Failing a plain pair, "stop_lat" and "stop_lon" are one."""
    words = {i: _plain(cell) for i, cell in enumerate(row.cells) if not cell[:1].isdigit()}
    axes = {i: _AXES[word] for i, word in words.items() if word in _AXES}
    if _has_pair(axes.values()):
        return axes
    parts = {i: (m[1], _AXES[m[2]]) for i, w in words.items() if (m := _PREFIXED.fullmatch(w))}
    found = set(parts.values())
    return {
        i: axis
        for i, (prefix, axis) in parts.items()
        if found.issuperset((prefix, wanted) for wanted in _GLOBE)
    }


def find_headings(sheet: Sheet) -> Row | None:
    """The row that names a pair of coordinates, if there is one."""
    for row, below in pairwise([*sheet.top, Row(0, [""])]):
        if _has_pair(_axes_of(row).values()):
            # A matrix may have cities called X and Y. Its first row then repeats a heading.
            return None if below.cells[0] and below.cells[0] in row.cells[:2] else row
    return None


def _coordinate_columns(sheet: Sheet, header: Row) -> dict[str, int]:
    columns = _axes_of(header)
    axes = list(columns.values())
    plane = set(_PLANE).issubset(axes)
    globe = set(_GLOBE).issubset(axes)
    if plane and globe:
        cause = "there are columns for x and y and for latitude and longitude: remove one pair"
        raise sheet.file.error(cause, header.line)
    wanted = _GLOBE if globe else (*_PLANE, "z") if "z" in axes else _PLANE
    for axis in wanted:
        if axes.count(axis) > 1:
            raise sheet.file.error(f"more than one column is headed {axis}", header.line)
    return {axis: list(columns)[axes.index(axis)] for axis in wanted}


def _name_column(header: Row, first: Cells, axes: dict[str, int]) -> int | None:
    others = {i: _plain(cell) for i, cell in enumerate(header.cells) if i not in axes.values()}
    candidates = chain(
        (i for name in _NAMES for i in others if others[i] == name),
        (i for i in others if others[i].endswith("name")),
        (i for i in others if others[i] in _NUMBERS),
        (i for i, cell in enumerate(first) if i in others and any(map(str.isalpha, cell))),
    )
    return next(candidates, None)


def _column(rows: list[Cells], column: int) -> list[str]:
    return [row[column] if column < len(row) else "" for row in rows]


def _refuse_lookalikes(sheet: Sheet, header: Row, lines: list[int], rows: list[Cells]) -> None:
    square = len(header.cells) == len(rows) > 2
    if square and len({row[i : i + 1] for i, row in enumerate(rows)}) == 1:
        cause = "this could be places or a distance matrix: add a first column of names"
        raise sheet.file.error(cause, header.line)
    for cell in rows[-1]:
        if _plain(cell) in _SUMMARIES:
            cause = f"{quoted(cell)} looks like a summary, not a place: remove or rename it"
            raise sheet.file.error(cause, lines[-1])


def _check_degrees(sheet: Sheet, columns: list[Floats], lines: list[int]) -> None:
    for axis, (low, high), values in zip(_GLOBE, _RANGES, columns, strict=True):
        if (outside := (values < low) | (values > high)).any():
            row = int(outside.argmax())
            cause = f"{axis} {values[row]:g} is not between {low} and {high} degrees"
            raise sheet.file.error(cause, lines[row])


def _could_be_degrees(x: Floats, y: Floats) -> bool:
    """They are within range, away from the origin, and finer than tenths, which would be 11 km."""
    both = np.concatenate([x, y])
    in_range = abs(x).max() <= 180 and abs(y).max() <= 90
    return bool(in_range and abs(both).max() > _NEAR_ORIGIN and (both.round(1) != both).any())
