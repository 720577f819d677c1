"""Which stored points to evaluate again, so that an edit to the fitness is likeliest to show."""

from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from heritable.engine import hints
from heritable.engine.search import Search
from heritable.native import Floats, Ints, Words
from heritable.pool import COST, VIOLATION
from heritable.strategies.migration import Individuals

_GOLDEN_SECTION = (5**0.5 - 1) / 2


@dataclass(eq=False)
class Probe:
    """A point with its stored row of scores, and a fresh one once it has been evaluated."""

    genome: Words
    stored: Floats
    fresh: Floats = field(default_factory=lambda: np.zeros(0))
    runner_up: "Probe | None" = None  # the most like it, to tell one false score from an edit


def probes_of(search: Search, are_counted: bool) -> list[Probe]:
    """The most telling first. Outside `nfev`, there is none for an ordinary point."""
    answer, points = (
        search.answer(),
        hints.stored_points(
            search,
        ),
    )
    violations, costs = points.scores[:, VIOLATION], points.scores[:, COST]
    # If a constraint was loosened, these would be the answer.
    cheap = np.flatnonzero((violations > answer.scores[0, VIOLATION]) & (costs < np.inf))
    cheap_probe = _first_of(points, cheap[np.argsort(costs[cheap], kind="stable")])
    if search.pool.objectives > 1:
        first, *others = _along(answer, hints.are_hints(search, answer.words))
        return [first, *cheap_probe, *others]
    is_other = (points.words != answer.words[0]).any(axis=1)
    others_rows = np.flatnonzero(is_other & (costs < np.inf))
    best = Probe(answer.words[0], answer.scores[0])
    best.runner_up = next(iter(_first_of(points, others_rows)), None)
    if not are_counted:
        return [best, *cheap_probe]
    ordinary = others_rows[~np.isin(others_rows, cheap)]
    return [best, *cheap_probe, *_first_of(points, ordinary[max(len(ordinary) // 2, 1) :])]


def _first_of(points: Individuals, rows: Ints) -> list[Probe]:
    return _chain([Probe(points.words[row], points.scores[row]) for row in rows[:2]])[:1]


def _chain(probes: list[Probe]) -> list[Probe]:
    for probe, following in pairwise(probes):
        probe.runner_up = following
    return probes


def _along(front: Individuals, are_hints: np.ndarray) -> list[Probe]:
    """Every row of a front, the hints first, and in an order that always covers it evenly.

    It begins in the middle, since at the ends zeros often hide an edit.
    """
    probes = _chain([Probe(*row) for row in zip(*front, strict=True)])
    turns = (np.arange(len(probes)) - len(probes) // 2) * _GOLDEN_SECTION % 1
    return [probes[row] for row in np.lexsort((turns, ~are_hints))]
