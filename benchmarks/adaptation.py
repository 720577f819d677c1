"""What evolving a rate gains over fixing it, in one plain GA."""

import random

import numba
import numpy as np

import heritable as hb
from heritable import operators as op

RUNS, BITS = 20, 200


def ga(mutation):
    return hb.GA(20, op.Tournament(2), op.Uniform(0), mutation, op.Comma(100))


@numba.njit
def zeros(x):
    return len(x) - x.sum()


def gap(problem, budget):
    def measure(algorithm, seed):
        result = hb.solve(problem, algorithm=algorithm, max_evals=budget, seed=seed)
        return abs(result.fun - problem.optimum)

    return measure


def gap_after_reversal(algorithm, seed):
    """OneMax for 100 generations, and then 40 generations of its opposite."""
    optimizer = hb.Optimizer(hb.Bits(BITS), "max", algorithm=algorithm, seed=seed)
    optimizer.run(hb.problems.OneMax(BITS), max_generations=100)
    optimizer.changed()
    return BITS - optimizer.run(zeros, max_generations=40).fun


def gains():
    flips = [op.BitFlip(k / BITS) for k in (0.5, 2, 8)] + [op.BitFlip(), op.BitFlip(hb.Coded(8))]
    steps = [op.Gaussian(sigma, 1) for sigma in (0.001, 0.03, 1)] + [op.Gaussian(rate=1)]
    cases = {
        "OneMax, 3,000 evaluations": (gap(hb.problems.OneMax(BITS), 3000), flips),
        "OneMax, 10,000": (gap(hb.problems.OneMax(BITS), 10_000), flips),
        "OneMax reversed, 4,000 after": (gap_after_reversal, flips),
        "LeadingOnes, 30,000": (gap(hb.problems.LeadingOnes(BITS), 30_000), flips),
        "Traps, 30,000": (gap(hb.problems.Trap(BITS), 30_000), flips),
        "Sphere, 10 reals, 20,000": (gap(hb.problems.Sphere(10), 20_000), steps),
        "Rastrigin, 10 reals, 20,000": (gap(hb.problems.Rastrigin(10), 20_000), steps),
    }
    yield ["Problem", "Fixed low", "Fixed middle", "Fixed high", "Evolving", "Coded"]
    seeds = [random.getrandbits(31) for _ in range(RUNS)]
    for name, (measure, mutations) in cases.items():
        gaps = [
            np.median([measure(ga(mutation), seed) for seed in seeds]) for mutation in mutations
        ]
        cells = [f"**{gap:.3g}**" if gap == min(gaps) else f"{gap:.3g}" for gap in gaps]
        yield [name, *cells, *[""] * (5 - len(cells))]


TABLES = {"adaptation": gains}
