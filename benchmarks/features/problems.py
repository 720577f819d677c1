"""The built-in problems: making one, calling it, and solving it."""

from functools import partial

import numpy as np

import heritable as hb
from benchmarks.features.measuring import Case, exported
from heritable.problems import ChangingProblem, Problem

_POINTS, _EVALUATIONS = 200, 2000


def _random(*shape):
    return np.random.default_rng(0).integers(1, 100, shape)


def _tour_lengths(tsp, tours):
    places = tsp.coordinates[tours]
    return np.linalg.norm(places - np.roll(places, 1, axis=1), axis=2).sum(axis=1)


def _assignment_costs(qap, orders):
    return [np.vdot(qap.flows, qap.distances[x][:, x]) for x in orders]


def _nk_means(nk, x):
    return nk.tables[np.arange(x.shape[1]), x[:, nk.neighbours] @ [4, 2, 1]].mean(axis=1)


def _trap_sums(_, x):
    ones = x.reshape(len(x), -1, 5).sum(axis=2)
    return np.where(ones == 5, 5, 4 - ones).sum(axis=1)


def _highest_cones(peaks, x):
    away = np.linalg.norm(x[:, None] - peaks.centres, axis=2)
    return (peaks.heights - peaks.slopes * away).max(axis=1)


def _rosenbrock(_, x):
    return (100 * (x[:, 1:] - x[:, :-1] ** 2) ** 2 + (1 - x[:, :-1]) ** 2).sum(axis=1)


# For each problem: the usual size, and its formula in NumPy for an array of points.
_FORMULAS = {
    "ChangingKnapsack": (20, lambda p, x: (x @ p.knapsack.profits, x @ p.knapsack.weights)),
    "GrowingTSP": (100, lambda p, x: p.distances.matrix[x, np.roll(x, 1, axis=1)].sum(axis=1)),
    "Jumper": (6, lambda p, x: p.table[x @ 2 ** np.arange(6)]),
    "Knapsack": (100, lambda p, x: (x @ p.profits, x @ p.weights)),
    "LeadingOnes": (100, lambda _, x: x.argmin(axis=1)),
    "MovingPeaks": (5, _highest_cones),
    "NK": (100, _nk_means),
    "OneMax": (100, lambda _, x: x.sum(axis=1)),
    "QAP": (20, _assignment_costs),
    "Rastrigin": (20, lambda _, x: (x * x + 10 - 10 * np.cos(2 * np.pi * x)).sum(axis=1)),
    "Rosenbrock": (20, _rosenbrock),
    "Sphere": (20, lambda _, x: (x * x).sum(axis=1)),
    "TSP": (100, _tour_lengths),
    "Trap": (100, _trap_sums),
    "XorMask": (100, lambda _, x: (x ^ x[0]).sum(axis=1)),
}
_ARGUMENTS = {  # of those that take more than a size
    "ChangingKnapsack": lambda n: (*_random(2, n), [10 * n, 20 * n]),
    "GrowingTSP": lambda n: (hb.problems.TSP.random(n), n // 2),
    "Jumper": lambda n: (),
    "Knapsack": lambda n: (*_random(2, n), 10 * n),
    "QAP": lambda n: _random(2, n, n),
    "TSP": lambda n: (_random(n, 2) + np.random.default_rng(0).random((n, 2)),),
    "XorMask": lambda n: (hb.problems.OneMax(n),),
}


def _prepare(kind, interface, size, folder):
    problem = kind(*_ARGUMENTS.get(kind.__name__, lambda n: [n])(size))
    count = _EVALUATIONS if interface == "solve" else _POINTS
    points = problem.space.random_points(count, np.random.default_rng(0))
    formula = partial(_FORMULAS[kind.__name__][1], problem)
    if interface == "one point":
        return lambda: [problem(x) for x in points], lambda: [formula(x[None]) for x in points]
    if interface == "an array":
        return partial(problem, points), partial(formula, points)
    solve = partial(hb.solve, problem, max_evals=count, seed=1, threads=1, progress=False)
    return solve, partial(formula, points)


def problems():
    for kind in exported(hb.problems, Problem):
        if kind not in (Problem, ChangingProblem):
            name, size = kind.__name__, _FORMULAS[kind.__name__][0]
            sizes = (size,) if name == "Jumper" else (size, 10 * size)
            counts = {"one point": _POINTS, "an array": _POINTS, "solve": _EVALUATIONS}
            for interface, count in counts.items():
                calls = partial(_prepare, kind, interface)
                yield Case(name, interface, sizes, "genes", "NumPy formula", calls, count)
