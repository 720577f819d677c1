"""Several objectives: hypervolume beside pymoo's, and what each part of the default adds."""

import functools
import random
from statistics import median

import numpy as np

import heritable as hb
from heritable import operators as op
from heritable.strategies.base import Algorithm
from heritable.strategies.fronts import FreshGenerations

RUNS, PEER_RUNS = 10, 3
EVALUATIONS, ABLATION_EVALUATIONS = 25_000, 10_000
GROUPS = {  # of problems, each with its number of objectives
    "ZDT": [(f"zdt{i}", 2) for i in (1, 2, 3, 4, 6)],
    "DTLZ, 3": [(f"dtlz{i}", 3) for i in range(1, 8)],
    "DTLZ, 5 and 8": [(f"dtlz{i}", count) for count in (5, 8) for i in range(1, 5)],
    "WFG": [(f"wfg{i}", count) for count in (2, 3) for i in (4, 6, 7, 9)],
}
PARTITIONS = {3: 12, 5: 5, 8: 3}  # 91, 126 and 120 reference directions


def fresh_seeds(count):
    return [random.getrandbits(31) for _ in range(count)]


@functools.cache
def instance(name, objectives):
    """pymoo's problem, and the best and worst values of its true front."""
    from pymoo.problems import get_problem

    if name.startswith("zdt"):
        problem = get_problem(name)
    else:
        distance = {"dtlz1": 5, "dtlz7": 20}.get(name, 10)
        size = 24 if name.startswith("wfg") else objectives - 1 + distance
        problem = get_problem(name, n_var=size, n_obj=objectives)
    ones = np.ones(objectives)
    if name.startswith("wfg"):
        return problem, 0 * ones, 2 * ones.cumsum()
    if name in ("dtlz5", "dtlz6"):
        return problem, 0 * ones, np.array([0.5**0.5, 0.5**0.5, 1])
    if name == "dtlz7":
        return problem, np.array([0, 0, 2.614]), np.array([0.8594, 0.8594, 6])
    if name.startswith("dtlz"):
        return problem, 0 * ones, ones * (0.5 if name == "dtlz1" else 1)
    return problem, problem.pareto_front().min(axis=0), problem.pareto_front().max(axis=0)


def volume(case, values):
    """The share that is dominated of the box from the ideal point to a tenth past the nadir."""
    import moocore

    _, ideal, nadir = instance(*case)
    scaled = (values - ideal) / (nadir - ideal) / 1.1
    scaled = scaled[(scaled < 1).all(axis=1)]
    measure = moocore.hypervolume if case[1] <= 5 else moocore.hv_approx
    return measure(scaled, ref=np.ones(case[1])) if len(scaled) else 0.0


def ours(case, seed, evaluations, algorithm=None):
    problem, directions = instance(*case)[0], ["min"] * case[1]
    options = {"vectorized": True, "max_evals": evaluations, "seed": seed, "algorithm": algorithm}
    return hb.pareto(problem.evaluate, hb.Reals(problem.xl, problem.xu), directions, **options)


def peers(objectives):
    """pymoo's NSGA-II and NSGA-III, or None where one is not meant for so many objectives."""
    from pymoo.algorithms.moo.nsga2 import NSGA2
    from pymoo.algorithms.moo.nsga3 import NSGA3
    from pymoo.util.ref_dirs import get_reference_directions

    if objectives == 2:
        return NSGA2(), None
    rays = get_reference_directions("das-dennis", objectives, n_partitions=PARTITIONS[objectives])
    return NSGA2() if objectives == 3 else None, NSGA3(rays)


def theirs(case, seed, algorithm):
    from pymoo.optimize import minimize

    return minimize(instance(*case)[0], algorithm, ("n_eval", EVALUATIONS), seed=seed).pop.get("F")


def hypervolumes():
    yield ["Problem", "Objectives", "Front", "Worst front", "Population", "NSGA-II", "NSGA-III"]
    for case in (case for cases in GROUPS.values() for case in cases):
        results = [ours(case, seed, EVALUATIONS) for seed in fresh_seeds(RUNS)]
        fronts = [volume(case, result.fun) for result in results]
        cells = [median(fronts), min(fronts), median(volume(case, r.scores) for r in results)]
        for peer in peers(case[1]):
            seeds = fresh_seeds(PEER_RUNS)
            cells.append(peer and median(volume(case, theirs(case, s, peer)) for s in seeds))
        yield [case[0].upper(), case[1], *("" if c is None else f"{c:.4f}" for c in cells)]


class Frozen(Algorithm):
    """The default, with its genes kept at their first values."""

    def start(self, task):
        rate = hb.Evolving(step=0)
        operators = op.SimulatedBinary(20, rate), op.Polynomial(10, rate)
        return FreshGenerations(hb.GA(100, op.Tournament(4), *operators), task)


def variants():
    def ga(**changes):
        return hb.GA(100, **{"selection": op.Tournament(4)} | changes)

    return {
        "The default": None,
        "Frozen rates": Frozen(),
        "Repeated points allowed": ga(),
        "Repeats, and `Tournament(2)`": ga(selection=op.Tournament(2)),
        "Repeats, and `Polynomial(20)`": ga(mutation=op.Polynomial(20)),
        "Repeats, and `NSGA2` survival": ga(survival=op.NSGA2()),
    }


def ablation():
    def mean_volume(case, algorithm):
        results = (ours(case, seed, ABLATION_EVALUATIONS, algorithm) for seed in seeds)
        return np.mean([volume(case, result.scores) for result in results])

    seeds = fresh_seeds(RUNS)
    yield ["Search", *GROUPS]
    for name, algorithm in variants().items():
        means = (
            np.mean([mean_volume(case, algorithm) for case in cases]) for cases in GROUPS.values()
        )
        yield [name, *(f"{mean:.3f}" for mean in means)]


NOISY_CASES = [("zdt2", 2), ("zdt3", 2), ("wfg4", 2), ("wfg7", 2), ("dtlz5", 3), ("wfg7", 3)]
DEVIATION = 0.05  # of the noise, as a share of each objective's range on the true front


def under_noise(case, seed, evaluations, noisy):
    """The hypervolume that a front claims, and that of its points' true scores."""
    problem, ideal, nadir = instance(*case)
    rng = np.random.default_rng(seed)

    def measured(x):
        return rng.normal(problem.evaluate(x), DEVIATION * (nadir - ideal))

    options = {"vectorized": True, "max_evals": evaluations, "seed": seed, "noisy": noisy}
    front = hb.pareto(measured, hb.Reals(problem.xl, problem.xu), ["min"] * case[1], **options)
    return volume(case, front.fun), volume(case, problem.evaluate(front.x))


def noise():
    seeds = fresh_seeds(RUNS)
    yield ["Problem", "Budget", "Not said: claimed", "true", "`noisy=True`: claimed", "true"]
    for case in NOISY_CASES:
        for evaluations in (4000, 20_000):
            runs = [[under_noise(case, s, evaluations, n) for n in (None, True)] for s in seeds]
            means = (f"{mean:.3f}" for mean in np.mean(runs, axis=0).ravel())
            yield [f"{case[0].upper()}, {case[1]}", f"{evaluations:,}", *means]


TABLES = {"fronts-hypervolume": hypervolumes, "fronts-ablation": ablation, "fronts-noise": noise}
