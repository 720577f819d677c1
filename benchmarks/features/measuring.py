"""One row of the table: a feature and its reference, timed at two sizes."""

import resource
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

HEADER = [
    "Feature",
    "Through",
    "Sizes",
    "Small",
    "Large",
    "Reference",
    "Ratio, small",
    "Ratio, large",
]
_SECONDS, _MOST_TURNS = 0.06, 200  # for one size of one case, after the two turns that all get


@dataclass(frozen=True)
class Case:
    """`prepare(size, folder)` returns two calls that take no arguments: ours and the reference.

    Times are shown divided by `count`, for instance per evaluation.
    """

    feature: str
    interface: str
    sizes: tuple[int, ...]
    unit: str
    reference: str
    prepare: Callable
    count: int = 1

    def row(self):
        times, ratios = ["", ""], ["", ""]
        for column, size in enumerate(self.sizes):
            with tempfile.TemporaryDirectory() as folder:
                ours, theirs = least_times(self.prepare(size, Path(folder)))
            times[column], ratios[column] = duration(ours / self.count), short(ours / theirs)
        sizes = f"{', '.join(f'{size:,}' for size in self.sizes)} {self.unit}"
        return [self.feature, self.interface, sizes, *times, self.reference, *ratios]


def cpu_seconds(call):
    """Those of child processes count too."""

    def clock():
        return time.process_time() + sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    began = clock()
    call()
    return clock() - began


def least_times(calls):
    """The calls take turns. The least time leaves out compilation, imports and most noise."""
    turns = [[cpu_seconds(call) for call in calls]]
    while len(turns) < 2 or (sum(map(sum, turns[1:])) < _SECONDS and len(turns) < _MOST_TURNS):
        turns.append([cpu_seconds(call) for call in calls])
    return map(min, zip(*turns, strict=True))


def short(number):
    return f"{number:,.0f}" if number >= 10 else f"{number:.2g}"


def duration(seconds):
    units = {"s": 1, "ms": 1e-3, "µs": 1e-6}
    unit, size = next(((u, size) for u, size in units.items() if seconds >= size), ("ns", 1e-9))
    return f"{short(seconds / size)} {unit}"


def exported(module, kind):
    """The public subclasses of `kind`, so that a new one is timed without being listed here."""
    members = (getattr(module, name) for name in module.__all__)
    return [member for member in members if isinstance(member, type) and issubclass(member, kind)]
