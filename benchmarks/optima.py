"""Distinct optima found on rugged functions, beside restarts of L-BFGS-B."""

import math
from dataclasses import dataclass

import numpy as np
from numba import njit
from scipy.optimize import minimize

import heritable as hb

SEEDS = range(201, 211)  # the design was tuned on lower ones
APART = 0.01  # of the range, in some variable


@njit(cache=True)
def vincent(x):
    return -np.sin(10 * np.log(x)).mean()


@njit(cache=True)
def shubert(x):
    j = np.arange(1.0, 6.0)
    product = 1.0
    for value in x:
        product *= (j * np.cos((j + 1) * value + j)).sum()
    return product


def wells(size, count, seed):
    """Tilted wells of many widths at random places. Their depths differ by half a percent."""
    rng = np.random.default_rng(seed)
    centres = rng.uniform(0.03, 0.97, (count, size))
    shapes = rng.normal(size=(count, size, size)) + 2 * np.eye(size)
    shapes *= rng.uniform(1, 3, (count, 1, 1))
    floors = rng.uniform(0, 0.005, count)

    def cost(x):
        squares = np.square(shapes @ (x - centres)[:, :, None]).sum(axis=(1, 2))
        return (floors + squares / (1 + squares)).min()

    return cost


@njit(cache=True)
def roots(x):
    """Three equations with many solutions."""
    a, b, c = x
    errors = math.sin(a * b) - 0.3 * c, math.cos(a + c * c) - 0.2 * b, math.sin(2 * b - c) - 0.1 * a
    return errors[0] ** 2 + errors[1] ** 2 + errors[2] ** 2


@njit(cache=True)
def charges(x):
    """Charges in a bowl on a line. Every order of them is an optimum."""
    energy = (x * x).sum()
    for i in range(len(x)):
        for j in range(i):
            energy += 1 / math.sqrt(0.01 + (x[i] - x[j]) ** 2)
    return energy


@njit(cache=True)
def holder(x):
    """Ripples that grow towards the corners, where the four best optima lie."""
    growth = math.exp(abs(1 - math.hypot(x[0], x[1]) / math.pi))
    return -abs(math.sin(x[0]) * math.cos(x[1]) * growth)


TURN = np.linalg.qr(np.random.default_rng(0).normal(size=(4, 4)))[0]


@njit(cache=True)
def egg_crate(x):
    """Equal wells on a bent and rotated grid."""
    z = (TURN * x).sum(axis=1)
    return (np.sin(z + 0.3 * np.sin(z[::-1])) ** 2).sum()


@dataclass
class Problem:
    name: str
    cost: object
    size: int
    low: float
    high: float
    level: float  # only optima below this count
    budget: int = 20_000


DESIGNED_ON = [
    Problem("Vincent", vincent, 2, 0.25, 10, -0.9999),
    Problem("Vincent", vincent, 3, 0.25, 10, -0.9999),
    Problem("Shubert", shubert, 2, -10, 10, -186.7),
    Problem("40 wells", wells(5, 40, 1), 5, 0, 1, 0.005),
]
UNSEEN = [
    Problem("Three equations", roots, 3, -4, 4, 1e-6),
    Problem("Five charges", charges, 5, -3, 3, 13.9677),
    Problem("Bent grid", egg_crate, 4, -5, 5, 1e-6),
    Problem("Holder table", holder, 2, -10, 10, -19.208, 2_000),
    Problem("100 wells", wells(3, 100, 2), 3, 0, 1, 0.005),
    Problem("30 wells", wells(10, 30, 3), 10, 0, 1, 0.005),
]


def ours(problem, seed):
    space = hb.Reals(problem.low, problem.high, size=problem.size)
    cost = problem.cost
    table = hb.minimize(lambda x: cost(x), space, max_evals=problem.budget, seed=seed).evaluations
    return table["x"], table["fun"]


def restarted(problem, seed):
    rng = np.random.default_rng(seed)
    points, costs = [], []

    def cost(x):
        points.append(x.copy())
        costs.append(problem.cost(x))
        return costs[-1]

    while len(costs) < problem.budget:
        start = rng.uniform(problem.low, problem.high, problem.size)
        minimize(cost, start, method="L-BFGS-B", bounds=[(problem.low, problem.high)] * len(start))
    return np.array(points[: problem.budget]), np.array(costs[: problem.budget])


def count_optima(problem, points, costs):
    """Points below the level, best first, that a hill parts from the nearest one counted."""
    order = np.argsort(costs)
    left = points[order[costs[order] < problem.level]]
    found = np.empty((0, problem.size))
    while len(left):
        point = left[0]
        nearest = found[np.argsort(np.square(found - point).sum(axis=1))[:3]]
        ways = (np.linspace(point, other, 7)[1:-1] for other in nearest)
        if all(max(map(problem.cost, way)) > problem.level for way in ways):
            found = np.vstack([found, point])
        left = left[abs(left - point).max(axis=1) > APART * (problem.high - problem.low)]
    return len(found)


def distinct_optima():
    runners = {"heritable": ours, "Restarted L-BFGS-B": restarted}
    yield ["Function", "Reals", "Evaluations", *runners, "Best value, ours less theirs"]
    for problem in DESIGNED_ON + UNSEEN:
        cells, bests = [], []
        for run in runners.values():
            runs = [run(problem, seed) for seed in SEEDS]
            counts = [count_optima(problem, *evaluations) for evaluations in runs]
            error = np.std(counts, ddof=1) / math.sqrt(len(SEEDS))
            cells.append(f"{np.mean(counts):.1f} ± {error:.1f}")
            bests.append(np.median([costs.min() for _, costs in runs]))
        gap = round(bests[0] - bests[1], 6) + 0.0  # no negative zero
        yield [problem.name, problem.size, f"{problem.budget:,}", *cells, f"{gap:g}"]


TABLES = {"reals-optima": distinct_optima}
