"""Classes whose methods compile separately, are cached on disk, and call each other natively.

Numba's own `jitclass` has no inheritance and no cache, and a kernel that takes a function as an
argument is not cached either. Here each operator or strategy is a `Struct`, compiled once and
reached through a table of addresses, so any combination runs without compiling anything new.
"""

from heritable.native import digests  # noqa: F401 (first, to see the files before they are imported)
from heritable.native.functions import compiled, python, virtual
from heritable.native.kinds import (
    Address,
    FloatRows,
    Floats,
    Int32s,
    IntRows,
    Ints,
    Word,
    WordRows,
    Words,
)
from heritable.native.struct import Struct

__all__ = [
    "Address",
    "FloatRows",
    "Floats",
    "Int32s",
    "IntRows",
    "Ints",
    "Struct",
    "Word",
    "WordRows",
    "Words",
    "compiled",
    "python",
    "virtual",
]
