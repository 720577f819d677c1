"""The best mutation rate at each distance from the optimum of OneMax, from its Markov chain.

Unlike the rest of this package, this models a finite population: one parent, which the best of its
children replaces unless it is worse. The method is that of Buskulic and Doerr (2021).
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from heritable.theory import checks
from heritable.theory.checks import Floats

MAX_SCHEDULE_BITS = 1000
_GRID = 40  # rates from one flip a child to one half, evenly spaced on a log scale


@dataclass(frozen=True)
class Schedule:
    """By number of wrong bits: the best rate, and the expected generations to the optimum."""

    rates: Floats
    generations: Floats


def best_schedule(bits: int, offspring: int, rates: ArrayLike | None = None) -> Schedule:
    """The choice among `rates` that solves OneMax soonest under `GA(1, survival=Plus(offspring))`.

    Children are mutated as by an `Evolving` rate: one bit flips for certain, and the others make
    up the rest of the rate, which is at least 1 / `bits`.
    """
    bits = checks.whole_number(bits, "bits", 2)
    offspring = checks.whole_number(offspring, "offspring", 1)
    if bits > MAX_SCHEDULE_BITS:
        raise ValueError(f"bits must be at most {MAX_SCHEDULE_BITS}, not {bits}")
    grid = np.geomspace(1 / bits, 0.5, _GRID) if rates is None else rates
    grid = np.atleast_1d(checks.probabilities(grid, "rates"))
    if grid.ndim != 1 or not grid.size or grid.min() < 1 / bits:
        raise ValueError(f"rates must list one or more rates of at least 1 / bits = {1 / bits:g}")
    binomials = [_binomials(bits - 1, max(rate * bits - 1, 0) / (bits - 1)) for rate in grid]
    best = np.full(bits + 1, grid.min())
    generations = np.zeros(bits + 1)
    for wrong in range(1, bits + 1):
        times = np.full(len(grid), np.inf)
        for i, table in enumerate(binomials):
            nearer = np.minimum(np.cumsum(_child(table, wrong)[:wrong]), 1)
            with np.errstate(divide="ignore", over="ignore"):
                best_nearer = -np.expm1(offspring * np.log1p(-nearer))
                if best_nearer[-1] > 0:
                    moves = np.diff(best_nearer, prepend=0)
                    later = moves[moves > 0] @ generations[:wrong][moves > 0]
                    times[i] = (1 + later) / best_nearer[-1]
        best[wrong] = grid[times.argmin()]
        generations[wrong] = times.min()
    return Schedule(best, generations)


def _binomials(most: int, chance: float) -> list[Floats]:
    """The distribution of the number of flips among 0, 1, ... `most` bits."""
    table = [np.ones(1)]
    for _ in range(most):
        table.append(np.convolve(table[-1], [1 - chance, chance]))
    return table


def _child(binomials: list[Floats], wrong: int) -> Floats:
    """The distribution of a child's number of wrong bits."""
    bits = len(binomials)
    right = bits - wrong
    child = np.zeros(bits + 1)
    child[:-1] = wrong / bits * np.convolve(binomials[wrong - 1][::-1], binomials[right])
    if right:
        child[1:] += right / bits * np.convolve(binomials[wrong][::-1], binomials[right - 1])
    return child
