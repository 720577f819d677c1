"""Readers of problem files. They return plain data."""

from heritable.formats import knapsack, qaplib, table, tsplib
from heritable.formats.choose import read
from heritable.formats.records import Assignment, Cities, Items
from heritable.formats.text import FormatError

__all__ = [
    "Assignment",
    "Cities",
    "FormatError",
    "Items",
    "knapsack",
    "qaplib",
    "read",
    "table",
    "tsplib",
]
