"""What an experiment needs, and what it reports."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from heritable.experiments.claims import Claim
from heritable.study.curves import Curve

Runs = dict[str, NDArray[np.float64]]  # measurements by name, with a row per run


class ExperimentSetup(Protocol):
    """A GA on a problem. Equal setups are run once, however many experiments use them."""

    @property
    def runs(self) -> int: ...

    def measure(self, seed: int) -> Mapping[str, Any]: ...


@dataclass(frozen=True, eq=False)
class Panel:
    """Curves on one pair of axes. An `exact` curve belongs to the measured one of its label."""

    x_label: str
    y_label: str
    curves: list[Curve]
    exact: list[Curve] = field(default_factory=list)
    title: str = ""
    axes: dict[str, Any] = field(default_factory=dict)  # for Matplotlib's `Axes.set`
    event: float | None = None  # where to draw a vertical line
    bars: bool = False


@dataclass(frozen=True, eq=False)
class Section:
    title: str
    caption: str
    panels: list[Panel]
    claims: list[Claim] = field(default_factory=list)


@dataclass(frozen=True, eq=False)
class Experiment:
    """`report` gets the runs of each setup, under the same labels."""

    setups: Mapping[str, ExperimentSetup]
    report: Callable[[dict[str, Runs]], Section]


def each(data: dict[str, Runs], labels: Any, measure: Callable[[Runs], Any]) -> dict[str, Any]:
    """One measurement of several setups."""
    return {label: measure(data[label]) for label in labels}


def first_time(reached: NDArray[np.bool_]) -> NDArray[np.int64]:
    """The first true column of each row, or the number of columns if there is none."""
    return np.where(reached.any(axis=1), reached.argmax(axis=1), reached.shape[1])
