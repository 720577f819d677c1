"""Runs of the 1997 GA for tours: inversion as its crossover, and a swap as its mutation."""

from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

import heritable as hb
from heritable import operators as op
from heritable.checks import whole
from heritable.problems import TSP

POPULATION = 500
GENERATIONS, JUMP = 6000, 3000
BLOCK = 100  # generations in one value of the efficiency
STRIDE = 5  # generations between the points that are kept of a curve
OPTIMUM = 4726.965  # of the built-in cities
FEWEST_CITIES, MOST_CITIES = 6, 1000
SELECTIONS = {
    "roulette on Rmax - R": op.Roulette("distance"),
    "roulette on 1/R": op.Roulette("inverse"),
    "tournament of 5": op.Tournament(5),
}


@cache
def cities(instance: Path | None) -> TSP:
    if instance is None:
        return TSP.random(33, seed=1997)
    problem = TSP.read(instance)
    whole(f"the number of cities in {instance}", problem.space.length, FEWEST_CITIES, MOST_CITIES)
    if problem.distances.min() < 0:
        raise ValueError(f"{instance} has a negative distance, which roulette on 1/R cannot take")
    return problem


def cities_before_jump(count: int) -> int:
    return round(count * 23 / 33)


def efficiency(mean: Any, shortest: Any) -> Any:
    """Equation 18 for each block of generations; infinite if all routes are ever equally long."""
    gap = mean - shortest
    # One route, summed from different cities, differs in its last digits.
    terms = np.divide(mean + shortest, gap, out=np.full(len(gap), np.inf), where=gap > 1e-12 * mean)
    return terms.reshape(-1, BLOCK).sum(axis=1)


def tour_ga(selection: str, inversion: float | hb.Coded, swap: float | hb.Coded) -> hb.GA:
    operators = SELECTIONS[selection], op.Inversion(inversion), op.Swap(swap), op.Generational()
    return hb.GA(POPULATION, *operators)


@dataclass(frozen=True)
class Tours:
    instance: Path | None = field(repr=False)  # seeds come from the repr, so it holds no path
    selection: str
    coded: bool
    grows: bool
    runs: int = 20

    def measure(self, seed: int) -> dict[str, Any]:
        rates = (hb.Coded(8), hb.Coded(8, low=0.001)) if self.coded else (0.2, 0.1)
        first = last = cities(self.instance)
        if self.grows:
            count = cities_before_jump(last.space.length)
            first = TSP(distances=last.distances[:count, :count])
        ga = tour_ga(self.selection, *rates)
        optimizer = hb.Optimizer(first, algorithm=ga, seed=seed, threads=1)
        optimizer.run(first, max_generations=JUMP, progress=False)
        if self.grows:
            optimizer.changed(space=last)
        result = optimizer.run(last, max_generations=GENERATIONS - JUMP, progress=False)
        # The generation of the jump has two rows: take the one that has the new cities.
        rows = np.searchsorted(result.history["generation"], range(GENERATIONS + 1), "right") - 1
        names = ("leader", "mean", "mutation_rate", "crossover_rate")
        series = {name: result.history[name][rows] for name in names}
        return {name: values[::STRIDE] for name, values in series.items()} | {
            "efficiency": efficiency(series["mean"][:-1], series["leader"][:-1]),
            "best": result.fun,
        }


@dataclass(frozen=True)
class OneOperator:
    """The fixed GA with these rates, of which one may be 0, compared per evaluation."""

    instance: Path | None = field(repr=False)
    inversion: float
    swap: float
    runs: int = 20

    def measure(self, seed: int) -> dict[str, Any]:
        comparison = hb.compare(
            cities(self.instance),
            algorithms={"GA": tour_ga(next(iter(SELECTIONS)), self.inversion, self.swap)},
            max_evals=POPULATION * (GENERATIONS + 1),
            seeds=[seed],
            threads=1,
            progress=False,
        )
        return {"evaluations": comparison.evaluations, "best": comparison.best["GA"][0]}
