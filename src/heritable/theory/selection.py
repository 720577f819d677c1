"""The frequencies of parents, given the frequencies of the population."""

import numpy as np

from heritable.theory.checks import Floats


def proportional(frequencies: Floats, fitness: Floats) -> Floats:
    """How much roulette multiplies each frequency: f / mean(f)."""
    if fitness.min() < 0:
        raise ValueError(
            f"proportional selection needs fitness of 0 or more, not {fitness.min()} "
            f"(entry {fitness.argmin()})"
        )
    mean = frequencies @ fitness
    if mean == 0:
        raise ValueError("proportional selection needs someone in the population with fitness > 0")
    return fitness / mean


def tournament(frequencies: Floats, fitness: Floats, size: int) -> Floats:
    """How much each frequency is multiplied when the best of `size` draws wins, ties at random."""
    _, level = np.unique(fitness, return_inverse=True)
    share = np.bincount(level, frequencies)
    no_better = np.cumsum(share, dtype=np.float64)
    no_better /= no_better[-1]
    present = share > 0
    share, no_better = share[present], no_better[present]
    # A level wins with chance no_better**size - (no_better - share)**size. Subtracted like that,
    # a rare optimum would round to zero and never take over.
    with np.errstate(divide="ignore"):
        drawn = -np.expm1(size * np.log1p(-np.minimum(share / no_better, 1)))
    growth = np.zeros(len(present))
    growth[present] = no_better**size * drawn / share
    return growth[level]
