"""The default for tours, beside LKH. Times are CPU seconds on one core."""

import json
import time
from functools import cache
from pathlib import Path

import numpy as np

from heritable.problems import TSP

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


def uniform(rng, n):
    return TSP(rng.uniform(0, 1e6, (n, 2)), metric="EUC_2D")


def clustered(rng, n):
    """Normal clouds of about 100 cities."""
    centres = rng.uniform(0, 1e6, (n // 100, 2))
    return TSP(rng.choice(centres, n) + rng.normal(0, 1e6 / n**0.5, (n, 2)), metric="EUC_2D")


def one_way(rng, n):
    """A plane in which each direction of each road is up to 30% longer than the straight line."""
    return TSP(distances=np.rint(uniform(rng, n).distances * rng.uniform(1, 1.3, (n, n)) / 10))


def arbitrary(rng, n):
    """Independent distances in each direction, with no geometry at all."""
    return TSP(distances=rng.integers(0, 100_000, (n, n)))


@cache
def instance(name):
    """A problem and its optimum, if known. The name is TSPLIB's, or kind-cities-seed."""
    if "-" in name:
        kind, n, seed = name.split("-")
        make = {f.__name__: f for f in (uniform, clustered, one_way, arbitrary)}[kind]
        return make(np.random.default_rng(int(seed)), int(n)), None
    facts = json.loads((DATA / "optima.json").read_text())["tsplib"][name]
    problem = TSP.read(DATA / facts["file"])
    order = np.random.default_rng(0).permutation(problem.space.length)
    if problem.coordinates is None:
        return TSP(distances=problem.distances[np.ix_(order, order)]), facts["optimum"]
    return TSP(problem.coordinates[order], metric=problem.metric), facts["optimum"]


@cache
def lkh(name):
    """The length and time of one run."""
    import elkai

    problem, _ = instance(name)
    matrix = elkai.DistanceMatrix(problem.distances.astype(int).tolist())
    began = time.process_time()
    tour = matrix.solve_tsp(runs=1)
    return problem(tour[:-1]), time.process_time() - began
