"""Hundreds of reals: the default beside CR-FM-NES and pycma. See docs/benchmarks/reals.md."""

import numpy as np

import heritable as hb
from heritable.strategies import CMAES

RUN = 101  # the seed and the BBOB instance; the design was tuned on lower ones
SOLVED = 1e-8
GROUPS = {  # three of the BBOB functions of each
    "Separable": (2, 3, 4),
    "Moderately conditioned": (6, 7, 9),
    "Badly conditioned": (10, 12, 13),
    "Rugged, with a trend": (15, 16, 18),
    "Rugged, with little trend": (20, 22, 24),
}


def ours(algorithm):
    def run(function, n, budget):
        options = {"algorithm": algorithm, "target": SOLVED, "seed": RUN, "progress": False}
        return hb.minimize(function, hb.Reals(-5, 5, size=n), max_evals=budget, **options).fun

    return run


def cr_fm_nes(function, n, budget):
    from fcmaes import crfmnescpp
    from scipy.optimize import Bounds

    box, rng = Bounds(np.full(n, -5.0), np.full(n, 5.0)), np.random.default_rng(RUN)
    options = {"input_sigma": 2.0, "max_evaluations": budget, "stop_fitness": SOLVED, "rg": rng}
    return crfmnescpp.minimize(function, box, np.zeros(n), **options).fun


def pycma(function, n, budget):
    import cma

    options = {"seed": RUN, "maxfevals": budget, "ftarget": SOLVED, "verbose": -9, "verb_log": 0}
    return cma.CMAEvolutionStrategy(np.zeros(n), 2.0, options).optimize(function).result.fbest


OURS = {"heritable": ours(None), "CMA-ES alone": ours(CMAES())}
SOLVERS = OURS | {"CR-FM-NES": cr_fm_nes, "pycma": pycma}


def log_gap(solver, number, n, budget):
    import ioh

    problem = ioh.get_problem(number, RUN, n, ioh.ProblemClass.BBOB)
    optimum = problem.optimum.y
    return np.log10(max(solver(lambda x: problem(x.tolist()) - optimum, n, budget), SOLVED))


def groups():
    yield ["Group", "Functions", *SOLVERS]
    for group, numbers in GROUPS.items():
        gaps = [[log_gap(solver, k, 160, 50_000) for k in numbers] for solver in SOLVERS.values()]
        cells = [" / ".join(f"{gap:.1f}" for gap in row) for row in gaps]
        yield [group, " / ".join(map(str, numbers)), *cells]


def sizes():
    counts = (40, 80, 100, 101, 160, 400)
    yield ["Function", "Search", *counts]
    for name, number in {"2 Ellipsoid": 2, "6 Attractive sector": 6, "17 Schaffer": 17}.items():
        for search, solver in OURS.items():
            yield [name, search, *(f"{log_gap(solver, number, n, 200 * n):.1f}" for n in counts)]


TABLES = {"reals-many-groups": groups, "reals-many-sizes": sizes}
