"""The fixed rates that raise mean fitness most, over one generation or several."""

from dataclasses import dataclass
from functools import cache
from itertools import islice, product
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from heritable.theory import checks
from heritable.theory.checks import Floats
from heritable.theory.dynamics import Landscape
from heritable.theory.gain import mutant_fitness, plain_model
from heritable.theory.model import Model

ROUNDING = 1e-12  # Relative differences below this count as none.

# The search is over sqrt(p) and p_c: good mutation rates are often small, and their peaks narrow.
GRID = (np.linspace(0, 1, 17).tolist(), np.linspace(0, 1, 5).tolist())
LAST_STRIDE = 1e-4


@dataclass(frozen=True)
class BestRates:
    """Rates, the mean fitness that they reach, and the mean-field guess at the mutation rate."""

    mutation: float
    crossover: float
    mean_fitness: float
    mean_field_mutation: float


def mean_field_mutation(frequencies: Floats) -> float:
    """<d> / N: the chance that two members of the population differ at a random bit."""
    bits = len(frequencies).bit_length() - 1
    ones = np.empty(bits)
    for bit in range(bits):
        with_zero, with_one = frequencies.reshape(2, -1)
        ones[bit] = with_one.sum()
        frequencies = with_zero + with_one
    return float(np.mean(2 * ones * (1 - ones)))


def _best(scores: dict[tuple[float, float], float]) -> tuple[float, float]:
    """The rates with the top score; among ties, the least crossover and then mutation."""
    top = max(scores.values())
    tied = [rates for rates, score in scores.items() if score >= top - ROUNDING * abs(top)]
    return min(tied, key=lambda rates: rates[::-1])


def best_rates(frequencies: ArrayLike, fitness: ArrayLike) -> BestRates:
    """The rates that give the highest mean fitness in the next generation, found exactly.

    That mean is linear in the crossover rate, so 0 or 1 is best, and a polynomial in the mutation
    rate, so an end or a root of the derivative is.
    """
    model, table = plain_model(fitness, crossover=1.0)
    parents = model.select(frequencies, table)
    scores = {}
    for crossover, children in ((0.0, parents), (1.0, model.cross(parents))):
        curve = mutant_fitness(children, table)
        # Leading coefficients that are only rounding would spoil the roots.
        slope = curve.trim(ROUNDING * np.abs(curve.coef).max()).deriv()
        for mutation in (0.0, 1.0, *np.clip(slope.roots().real, 0, 1).tolist()):
            scores[mutation, crossover] = float(curve(mutation))
    best = _best(scores)
    return BestRates(*best, scores[best], mean_field_mutation(model.population(frequencies)))


def best_rates_over(
    frequencies: ArrayLike,
    fitness: Landscape,
    generations: int,
    *,
    objective: Literal["final", "average"] = "final",
    tournament: int | None = None,
) -> BestRates:
    """The constant rates with the highest mean fitness after, or on average over, `generations`.

    This searches a grid and climbs from its best point, so it can miss a narrow peak elsewhere.
    """
    if objective not in ("final", "average"):
        raise ValueError(f"objective must be 'final' or 'average', not {objective!r}")
    checks.whole_number(generations, "generations", 1)
    bits = checks.bits_of(frequencies, "frequencies")
    first_counted = generations if objective == "final" else 1

    @cache
    def score(root_mutation: float, crossover: float) -> float:
        model = Model(bits, mutation=root_mutation**2, crossover=crossover, tournament=tournament)
        counted = islice(model.evolve(frequencies, fitness), first_counted, generations + 1)
        return float(np.mean([state.mean_fitness for state in counted]))

    best = _best({point: score(*point) for point in product(*GRID)})
    strides = np.array([axis[1] / 2 for axis in GRID])
    while strides.max() > LAST_STRIDE:
        around = np.clip(best + np.outer([-1, 0, 1], strides), 0, 1).T.tolist()
        candidate = _best({point: score(*point) for point in product(*around)})
        if score(*candidate) > score(*best):
            best = candidate
        else:
            strides /= 2
    estimate = mean_field_mutation(Model(bits).population(frequencies))
    return BestRates(best[0] ** 2, best[1], score(*best), estimate)
