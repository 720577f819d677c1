"""The choice of a reader for a file."""

import contextlib
import re

from heritable.formats import knapsack, qaplib, table, tsplib
from heritable.formats.records import Assignment, Cities, Items
from heritable.formats.text import FilePath, FormatError, Passage, load

FORMATS = ("tsplib", "table", "qaplib", "knapsack")
CHOSEN_METRICS = ("EUCLIDEAN", "GREAT_CIRCLE")

_TSPLIB = re.compile(r"^[^\S\n]*+(DIMENSION|EDGE_WEIGHT_TYPE|\w+_SECTION)\b", re.I | re.M)
_HEAD = 2**16


def read(
    path: FilePath, format: str | None = None, metric: str | None = None
) -> Cities | Assignment | Items:
    """Read a problem in one of `FORMATS`, which its suffix or its contents show if none is given.

    `metric` says what a table's columns x and y hold: "EUCLIDEAN" for a plane, or "GREAT_CIRCLE"
    for longitude and latitude.
    """
    for name, given, known in ("format", format, FORMATS), ("metric", metric, CHOSEN_METRICS):
        if given not in (None, *known):
            raise ValueError(f"{name} must be one of {', '.join(known)}, not {given!r}")
    file = load(path)
    format = format or _evident_format(file)
    record = _parse(file, format, metric) if format else _whichever_fits(file)
    if metric and getattr(record, "metric", None) != metric:
        raise file.error("the metric can be chosen only for a table with columns x and y")
    return record


def _parse(file: Passage, format: str, metric: str | None) -> Cities | Assignment | Items:
    if format == "table":
        return table.parse(file, metric)
    return {"tsplib": tsplib, "qaplib": qaplib, "knapsack": knapsack}[format].parse(file)


def _evident_format(file: Passage) -> str | None:
    suffix = file.path.suffix.lower()
    if suffix in (".csv", ".tsv", ".xlsx"):
        return "table"
    if suffix in (".tsp", ".atsp") or _TSPLIB.search(file.text, 0, _HEAD):
        return "tsplib"
    if suffix == ".sln":
        raise file.error("a .sln file is a solution: give the problem's .dat file")
    return "table" if table.lists_places(file) else None


def _whichever_fits(file: Passage) -> Cities | Assignment | Items:
    """Bare numbers name no format, so no one reader's complaint would be the cause."""
    for format in "knapsack", "qaplib", "table":
        with contextlib.suppress(FormatError):
            return _parse(file, format, None)
    raise file.error(
        "the format is not recognised as TSPLIB, a table of places or distances, QAPLIB or a "
        "knapsack; if it is one of them, --format (format= in Python) shows what is wrong"
    )
