"""The choice of a reader for a file."""

import re

from heritable.formats import knapsack, qaplib, table, tsplib
from heritable.formats.records import Assignment, Cities, Items
from heritable.formats.text import FilePath, load

_TSPLIB = re.compile(r"^[^\S\n]*+(DIMENSION|EDGE_WEIGHT_TYPE|\w+_SECTION)\b", re.I | re.M)
_QAPLIB = re.compile(r"\s*+[1-9]\d*+[^\S\n]*+\n")
_KNAPSACK = re.compile(r"\s*+[1-9]\d*+[^\S\n]++\d[\d.e+]*+[^\S\n]*+\n", re.I)
_HEAD = 2**16


def read(path: FilePath) -> Cities | Assignment | Items:
    """Read a problem in any supported format, known by its suffix or else by how it starts."""
    file = load(path)
    suffix = file.path.suffix.lower()
    if suffix in (".csv", ".tsv"):
        return table.parse(file)
    if suffix in (".tsp", ".atsp") or _TSPLIB.search(file.text, 0, _HEAD):
        return tsplib.parse(file)
    if suffix == ".sln":
        raise file.error("a .sln file is a solution: give the problem's .dat file")
    if _QAPLIB.match(file.text):
        return qaplib.parse(file)
    if _KNAPSACK.match(file.text):
        return knapsack.parse(file)
    return table.parse(file)
