"""Several objectives: hypervolume beside pymoo, and speed beside genoxide."""

import functools
import math
import random
from statistics import median

import numba
import numpy as np

import heritable as hb
from benchmarks.speed import timed
from heritable import operators as op

RUNS, PEER_RUNS = 10, 3
CASES = [  # problem, objectives, evaluations
    *[(f"zdt{k}", 2, 25_000) for k in (1, 2, 3, 4, 6)],
    *[(f"dtlz{k}", 3, 25_000) for k in (1, 2, 3, 4, 7)],
    ("dtlz1", 5, 40_000),
    ("dtlz2", 5, 40_000),
    ("dtlz2", 8, 40_000),
]


def hypervolumes():
    import moocore
    from pymoo.algorithms.moo.nsga2 import NSGA2
    from pymoo.algorithms.moo.nsga3 import NSGA3
    from pymoo.optimize import minimize
    from pymoo.problems import get_problem
    from pymoo.util.ref_dirs import get_reference_directions

    yield ["Problem", "Objectives", "Front", "Population", "pymoo NSGA-II", "pymoo NSGA-III"]
    seeds = [random.getrandbits(31) for _ in range(RUNS)]
    for name, count, budget in CASES:
        problem = get_problem(name, **({} if count == 2 else {"n_obj": count}))
        worst = {"dtlz1": [0.5] * count, "dtlz7": [0.86, 0.86, 6]}.get(name, [1] * count)
        reference = 1.1 * np.array(worst)

        def volume(costs, reference=reference):
            exact = len(reference) < 8
            measure = moocore.hypervolume if exact else moocore.hv_approx
            return measure(costs, ref=reference) / reference.prod()

        space, options = hb.Reals(problem.xl, problem.xu), {"max_evals": budget, "vectorized": True}
        fronts = [
            hb.pareto(problem.evaluate, space, ["min"] * count, seed=s, **options) for s in seeds
        ]
        cells = [[front.fun for front in fronts], [front.scores for front in fronts]]
        partitions = {2: 99, 3: 12, 5: 5, 8: 3}[count]
        directions = get_reference_directions("das-dennis", count, n_partitions=partitions)
        for peer in NSGA2() if count <= 3 else None, NSGA3(directions) if count >= 3 else None:
            stop = ("n_eval", budget)
            cells.append(
                peer and [minimize(problem, peer, stop, seed=s).F for s in seeds[:PEER_RUNS]]
            )
        yield [name.upper(), count, *(f"{median(map(volume, c)):.4f}" if c else "" for c in cells)]


def zdt1(x):
    g = 1 + 9 * x[1:].sum() / (len(x) - 1)
    return x[0], g - math.sqrt(x[0] * g)


def zdt1_rows(x):
    g = 1 + 9 * x[:, 1:].sum(axis=1) / (x.shape[1] - 1)
    return np.column_stack([x[:, 0], g - np.sqrt(x[:, 0] * g)])


def dtlz2(x):
    radius, a, b = 1.0, x[0] * math.pi / 2, x[1] * math.pi / 2
    for value in x[2:]:
        radius += (value - 0.5) ** 2
    level = radius * math.cos(a)
    return level * math.cos(b), level * math.sin(b), radius * math.sin(a)


def dtlz2_rows(x):
    radius, (a, b) = 1 + ((x[:, 2:] - 0.5) ** 2).sum(axis=1), x[:, :2].T * np.pi / 2
    level = radius * np.cos(a)
    return np.column_stack([level * np.cos(b), level * np.sin(b), radius * np.sin(a)])


def interfaces(single, rows, count):
    """Each kind of fitness: ours and whether it takes batches, and the same for genoxide."""
    compiled = numba.njit(single)

    @numba.njit
    def compiled_rows(points):  # its quickest way to call Numba
        scores = np.empty((len(points), count))
        for i in range(len(points)):
            scores[i] = compiled(points[i])
        return scores

    return {
        "Numba": ((compiled, False), (compiled_rows, True)),
        "Vectorised": ((rows, True), (rows, True)),
        "Python": ((single, False), (single, False)),
    }


def contestants(mine, its, genes, count, population, generations=250):
    """The same NSGA-II in both libraries, and then our default, each as a function of a seed."""
    import genoxide as gx

    operators = op.SimulatedBinary(15, 0.9), op.Polynomial(20, 1 / genes), op.NSGA2()
    nsga2 = hb.GA(population, op.Tournament(2), *operators)
    options = {"vectorized": mine[1], "max_evals": population * generations, "threads": 1}

    def ours(seed, algorithm=None):
        space = hb.Reals(0, 1, size=genes)
        hb.pareto(mine[0], space, ["min"] * count, algorithm=algorithm, seed=seed, **options)

    def theirs(seed):
        gx.Nsga2(
            gx.Real((0, 1), length=genes),
            objectives=["minimize"] * count,
            population_size=population,
            crossover=gx.SimulatedBinaryCrossover(15),
            mutation=gx.PolynomialMutation(20, rate=1 / genes),
            eliminate_duplicates=False,
            seed=seed,
        ).run(its[0], generations=generations - 1, batch=its[1])

    return functools.partial(ours, algorithm=nsga2), theirs, ours


def speed():
    yield ["Problem", "Fitness", "Population", "heritable", "genoxide", "Ratio", "Default"]
    for single, rows, genes, count in (zdt1, zdt1_rows, 30, 2), (dtlz2, dtlz2_rows, 12, 3):
        for kind, (mine, its) in interfaces(single, rows, count).items():
            for population, generations, repeats in (100, 250, 9), (1000, 100, 3):
                runs = contestants(mine, its, genes, count, population, generations)
                seconds = [[timed(run, s)[0] for run in runs] for s in fresh_seeds(1 + repeats)]
                micros = 1e6 * np.median(seconds[1:], axis=0) / (population * generations)
                ours, theirs, default = micros
                cells = f"{ours:.2f}", f"{theirs:.2f}", f"{theirs / ours:.1f}", f"{default:.2f}"
                yield [single.__name__.upper(), kind, population, *cells]


def fresh_seeds(count):
    return [random.getrandbits(31) for _ in range(count)]


TABLES = {"fronts-hypervolume": hypervolumes, "fronts-speed": speed}
