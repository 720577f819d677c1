"""Real problems with many basins, and the ways to share a budget. See docs/benchmarks/rugged.md."""

import warnings
from unittest.mock import patch

import numpy as np

import heritable as hb
from heritable.strategies.allocator import Allocator

BUDGET = 50_000
SEEDS = range(301, 306)
FLIGHTS = "Cassini2", "Gtoc1", "MessFull"
CEC_2011 = {2: "Lennard-Jones", 6: "Silicon (C)", 13: "Dispatch, 6", 16: "Dispatch, 40"}
CEC_2011 |= {11: "Dynamic dispatch", 19: "Hydrothermal 2"}
CREDITS = {
    "Effective fitness": {"inheritance": 1.0},
    "Own gains only": {"inheritance": 0.0},
    "Fixed shares": {"adapts": False},
}


def problems():
    import minionpy
    from fcmaes import astro

    for name in FLIGHTS:
        flight = getattr(astro, name)()
        yield name, flight.fun, np.array([flight.bounds.lb, flight.bounds.ub], float)
    for number, name in CEC_2011.items():
        suite = minionpy.CEC2011Functions(number)
        yield name, lambda x, f=suite: f([list(x)])[0], np.array(suite.get_bounds(), float).T


def arrde(fitness, bounds, seed):
    import minionpy

    def batch(rows):
        return list(map(fitness, rows))

    pairs = list(map(tuple, bounds.T))
    return minionpy.Minimizer(batch, pairs, algo="ARRDE", maxevals=BUDGET, seed=seed).optimize().fun


def heritable(fitness, bounds, seed):
    return hb.minimize(fitness, hb.Reals(*bounds), max_evals=BUDGET, seed=seed).fun


def chance_of_less(ours, theirs):
    ours = np.array(ours)[:, None]
    return np.where(np.isclose(ours, theirs, rtol=1e-5, atol=1e-6), 0.5, ours < theirs).mean()


def rugged():
    yield ["Problem", "Variables", *CREDITS]
    rows = []
    warnings.simplefilter("ignore")
    for name, fitness, bounds in problems():
        theirs = [arrde(fitness, bounds, seed) for seed in SEEDS]
        chances = []
        for settings in CREDITS.values():
            with patch.multiple(Allocator, **settings):
                ours = [heritable(fitness, bounds, seed) for seed in SEEDS]
            chances.append(chance_of_less(ours, theirs))
        rows.append(chances)
        yield [name, bounds.shape[1], *(f"{chance:.2f}" for chance in chances)]
    yield ["Mean", "", *(f"{chance:.2f}" for chance in np.mean(rows, axis=0))]


TABLES = {"rugged": rugged}
