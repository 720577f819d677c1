"""Built-in problems, for `solve`."""

from heritable import formats
from heritable.formats.text import FilePath
from heritable.problems.base import Problem
from heritable.problems.bits import NK, Knapsack, LeadingOnes, OneMax, Trap
from heritable.problems.changing import (
    ChangingKnapsack,
    ChangingProblem,
    GrowingTSP,
    Jumper,
    MovingPeaks,
    XorMask,
)
from heritable.problems.orders import QAP, TSP
from heritable.problems.reals import Rastrigin, Rosenbrock, Sphere

__all__ = [
    "NK",
    "QAP",
    "TSP",
    "ChangingKnapsack",
    "ChangingProblem",
    "GrowingTSP",
    "Jumper",
    "Knapsack",
    "LeadingOnes",
    "MovingPeaks",
    "OneMax",
    "Problem",
    "Rastrigin",
    "Rosenbrock",
    "Sphere",
    "Trap",
    "XorMask",
    "read",
]


def read(
    path: FilePath, format: str | None = None, metric: str | None = None
) -> TSP | QAP | Knapsack:
    """The problem in a TSPLIB, CSV, QAPLIB or knapsack file, as `formats.read` finds it."""
    return from_record(formats.read(path, format, metric))


def from_record(
    record: formats.Cities | formats.Assignment | formats.Items,
) -> TSP | QAP | Knapsack:
    if isinstance(record, formats.Cities):
        return TSP.from_record(record)
    if isinstance(record, formats.Assignment):
        return QAP.from_record(record)
    return Knapsack.from_record(record)
