"""Several objectives: speed beside genoxide's NSGA-II."""

import functools
import math

import numba
import numpy as np

import heritable as hb
from benchmarks.fronts import fresh_seeds
from benchmarks.speed import timed
from heritable import operators as op
from heritable.strategies.fronts import POPULATION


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


def contestants(mine, its, genes, count, population, generations):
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


def alone(fitness, vectorized, points):
    """Microseconds per point in the fitness itself."""
    batches = [points] if vectorized else list(points)
    return 1e6 * timed(lambda: [fitness(x) for x in 50 * batches])[0] / (50 * len(points))


def speed():
    yield ["Problem", "Fitness", "Population", "Alone", "heritable", "genoxide", "Ratio", "Default"]
    for single, rows, genes, count in (zdt1, zdt1_rows, 30, 2), (dtlz2, dtlz2_rows, 12, 3):
        for kind, (mine, its) in interfaces(single, rows, count).items():
            for size, generations, repeats in (100, 250, 15), (1000, 100, 5):
                runs = contestants(mine, its, genes, count, size, generations)
                runs = runs if size == POPULATION else runs[:2]
                seconds = [[timed(run, s)[0] for run in runs] for s in fresh_seeds(1 + repeats)]
                ours, theirs, *default = 1e6 * np.median(seconds[1:], axis=0) / (size * generations)
                own = alone(*its, np.random.default_rng().random((size, genes)))
                cells = [f"{micros:.2f}" for micros in (own, ours, theirs)]
                cells += [f"{theirs / ours:.1f}", f"{default[0]:.2f}" if default else ""]
                yield [single.__name__.upper(), kind, size, *cells]


TABLES = {"fronts-speed": speed}
