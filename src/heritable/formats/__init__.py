"""Readers of problem files. They return plain data, and need nothing but NumPy."""

from heritable.formats import tsplib
from heritable.formats.records import Assignment, Cities, Items
from heritable.formats.text import FormatError

__all__ = ["Assignment", "Cities", "FormatError", "Items", "tsplib"]
