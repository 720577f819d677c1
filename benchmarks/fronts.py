"""Several objectives: hypervolume beside pymoo, and speed beside genoxide."""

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


@numba.njit
def zdt1(x):
    g = 1 + 9 * x[1:].sum() / (len(x) - 1)
    return x[0], g - np.sqrt(x[0] * g)


@numba.njit
def dtlz2(x):
    radius, a, b = 1.0, x[0] * np.pi / 2, x[1] * np.pi / 2
    for value in x[2:]:
        radius += (value - 0.5) ** 2
    return radius * np.cos(a) * np.cos(b), radius * np.cos(a) * np.sin(b), radius * np.sin(a)


def race(single, genes, count, population, generations=100):
    """Median microseconds per child of the same NSGA-II in both, and of our default."""
    import genoxide as gx

    @numba.njit
    def many(rows):
        scores = np.empty((len(rows), count))
        for i in range(len(rows)):
            scores[i] = single(rows[i])
        return scores

    operators = op.SimulatedBinary(15, 0.9), op.Polynomial(20, 1 / genes), op.NSGA2()
    space, children = hb.Reals(0, 1, size=genes), population * (generations + 1)

    def ours(seed, algorithm=hb.GA(population, op.Tournament(2), *operators)):  # noqa: B008
        hb.pareto(
            single,
            space,
            ["min"] * count,
            algorithm=algorithm,
            max_evals=children,
            seed=seed,
            threads=1,
        )

    def theirs(seed):
        gx.Nsga2(
            gx.Real((0, 1), length=genes),
            objectives=["minimize"] * count,
            population_size=population,
            crossover=gx.SimulatedBinaryCrossover(15),
            mutation=gx.PolynomialMutation(20, rate=1 / genes),
            eliminate_duplicates=False,
            seed=seed,
        ).run(many, generations=generations, batch=True)

    runs = ours, theirs, lambda seed: ours(seed, None)
    seconds = [[timed(run, random.getrandbits(31))[0] for run in runs] for _ in range(8)]
    return 1e6 * np.median(seconds[1:], axis=0) / children


def speed():
    yield ["Problem", "Population", "heritable NSGA-II", "genoxide NSGA-II", "Ratio", "Default"]
    for single, genes, count in (zdt1, 30, 2), (dtlz2, 12, 3):
        for population in 100, 1000:
            ours, theirs, default = race(single, genes, count, population)
            cells = f"{ours:.2f}", f"{theirs:.2f}", f"{theirs / ours:.1f}", f"{default:.2f}"
            yield [single.__name__.upper(), population, *cells]


TABLES = {"fronts-hypervolume": hypervolumes, "fronts-speed": speed}
