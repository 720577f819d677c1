"""Several objectives under constraints: hypervolume beside pymoo's NSGA-II, and equalities."""

import functools

import numpy as np

import heritable as hb
from benchmarks.fronts import fresh_seeds
from heritable.strategies.front_constraints import DIFFERENCE, LENIENT, UNCONSTRAINED
from heritable.strategies.fronts import FrontSearch

RUNS, EQUALITY_RUNS, EVALUATIONS = 10, 5, 10_000
DESIGNED_ON = [
    *(f"mw{i}" for i in (2, 5, 9, 11, 14)),
    *("ctp4", "ctp8", "welded_beam", "osy"),
    *(f"dascmop{i}" for i in range(1, 10)),
]
OTHERS = [
    *(f"mw{i}" for i in (1, 3, 4, 6, 7, 8, 10, 12, 13)),
    *(f"ctp{i}" for i in (1, 2, 3, 5, 6, 7)),
    *("bnh", "srn", "tnk", "truss2d", "carside"),
    *("c1dtlz1", "c1dtlz3", "c2dtlz2", "c3dtlz1", "c3dtlz4"),
    *(f"dc{i}dtlz{j}" for i in (1, 2, 3) for j in (1, 3)),
]
ABLATED_ON = ["mw5", "mw9", "mw11", "mw14", "ctp4", "osy", "dascmop3"]


@functools.cache
def instance(name):
    from pymoo.problems import get_problem

    if name.startswith("dascmop"):  # each at one of the four levels that are hard in several ways
        return get_problem(name, (4, 8, 12, 16)[int(name[-1]) % 4])
    return get_problem(name)


def ours(name, seed, factor=1.0, **options):
    """`factor` multiplies the first constraint."""
    problem = instance(name)
    factors = np.ones(problem.n_ieq_constr)
    factors[0] = factor

    def fitness(points):
        objectives, constraints = problem.evaluate(points, return_values_of=["F", "G"])
        return hb.Outcome(objectives, constraints * factors)

    space = hb.Reals(problem.xl, problem.xu)
    options = {"vectorized": True, "max_evals": EVALUATIONS, "seed": seed} | options
    front = hb.pareto(fitness, space, ["min"] * problem.n_obj, **options)
    return front.fun if front.feasible else front.fun[:0]


def theirs(name, seed):
    """The front of every feasible point that NSGA-II evaluates, as ours is."""
    import moocore
    from pymoo.algorithms.moo.nsga2 import NSGA2
    from pymoo.optimize import minimize

    found = []

    def keep(algorithm):
        objectives, constraints = algorithm.off.get("F", "G")
        found.append(objectives[(constraints <= 0).all(axis=1)])

    minimize(instance(name), NSGA2(), ("n_eval", EVALUATIONS), seed=seed, callback=keep)
    points = np.vstack(found)
    return moocore.filter_dominated(points) if len(points) else points


def volume(front, ideal, nadir):
    import moocore

    scaled = (front - ideal) / np.where(nadir > ideal, nadir - ideal, 1) / 1.1
    scaled = scaled[(scaled < 1).all(axis=1)]
    return moocore.hypervolume(scaled, ref=np.ones(len(ideal))) if len(scaled) else 0.0


def shares(searches):
    """Each run's hypervolume, as a share of that of all runs together. A row for each search."""
    import moocore

    points = np.vstack([front for runs in searches for front in runs])
    if not len(points):
        return np.zeros((len(searches), len(searches[0])))
    pooled = moocore.filter_dominated(points)
    # Where runs end far apart, the box widens to hold a typical one of each search.
    middles = [[np.median(front, axis=0) for front in runs if len(front)] for runs in searches]
    typical = [np.median(own, axis=0) for own in middles if own]
    box = pooled.min(axis=0), np.max([pooled.max(axis=0), *typical], axis=0)
    volumes = np.array([[volume(front, *box) for front in runs] for runs in searches])
    return volumes / volume(pooled, *box)


def beside_nsga2(names):
    yield ["Problem", "heritable", "NSGA-II", "Standard error", "Ahead"]
    for name in names:
        seeds = fresh_seeds(RUNS)
        runs = shares([[search(name, seed) for seed in seeds] for search in (ours, theirs)])
        mine, peer = runs.mean(axis=1)
        error = np.sqrt(runs.var(axis=1, ddof=1).sum() / RUNS)
        verdict = "yes" if mine > peer else "**no**" if peer else "neither is feasible"
        yield [name, f"{mine:.4f}", f"{peer:.4f}", f"{error:.4f}", verdict]


class Without(FrontSearch):
    """The default without one source of children, or for None without repairs."""

    def __init__(self, source):
        self.source = source

    def start(self, task):
        strategy = super().start(task)
        if self.source is None:
            strategy.constraints.most_repairs = 0.0
        else:
            strategy.constraints.weights[self.source] = 0.0
        return strategy


def ablation():
    variants = {
        "The default": {},
        "First constraint times a million": {"factor": 1e6},
        "No unconstrained parents": {"algorithm": Without(UNCONSTRAINED)},
        "No lenient parents": {"algorithm": Without(LENIENT)},
        "No differences": {"algorithm": Without(DIFFERENCE)},
        "No repairs": {"algorithm": Without(None)},
    }
    seeds = fresh_seeds(RUNS)
    columns = [
        shares([[ours(name, seed, **options) for seed in seeds] for options in variants.values()])
        for name in ABLATED_ON
    ]
    yield ["Search", *ABLATED_ON]
    for row, variant in enumerate(variants):
        yield [variant, *(f"{column[row].mean():.3f}" for column in columns)]


def portfolio(size, sums):
    """Variance and loss of weights that add up to one, and with two `sums` have a set mean price.

    Returns the objectives, the equalities, the space and the true front.
    """
    from scipy.optimize import minimize

    rng = np.random.default_rng(size)
    gains = np.linspace(1, 3, size)
    loadings = rng.normal(size=(size, 3))
    covariance = np.diag(np.geomspace(1, 9, size)) + 0.2 * loadings @ loadings.T
    coefficients = np.array([np.ones(size), rng.uniform(0, 2, size)])[:sums]

    def objectives(w):
        return np.stack([np.sum(w @ covariance * w, axis=-1), -w @ gains], axis=-1)

    def equalities(w):
        return w @ coefficients.T - 1

    def optimum(weight):
        return minimize(
            lambda w: objectives(w) @ [1 - weight, weight],
            np.full(size, 1 / size),
            bounds=[(0, 1)] * size,
            constraints={"type": "eq", "fun": equalities},
            tol=1e-10,
        ).x

    front = objectives(np.array([optimum(weight) for weight in 1 - np.linspace(0, 1, 400) ** 2]))
    return objectives, equalities, hb.Reals(0, 1, size=size), front


def sphere(size):
    """The first two coordinates of a unit vector; as `portfolio`."""
    angles = np.linspace(0, np.pi / 2, 1000)
    front = -np.column_stack([np.cos(angles), np.sin(angles)])
    space = hb.Reals(-1, 1, size=size)
    return lambda x: x[:, :2], lambda x: np.sum(x * x, axis=1) - 1, space, front


def along_equality(objectives, equalities, space, true_front):
    """Mean shares of the true hypervolume and range; then the first for `abs(h) <= 1e-4`."""
    ideal, nadir = true_front.min(axis=0), true_front.max(axis=0)

    def measure(constraint, seed):
        options = {"vectorized": True, "max_evals": EVALUATIONS, "seed": seed}
        front = hb.pareto(objectives, space, constraints=constraint, **options)
        share = volume(front.fun, ideal, nadir) / volume(true_front, ideal, nadir)
        covered = np.ptp(front.fun[:, 1].clip(ideal[1], nadir[1])) / (nadir[1] - ideal[1])
        return (share, covered) if front.feasible else (0, 0)

    seeds = fresh_seeds(EQUALITY_RUNS)
    stated = [measure(hb.Equal(equalities), seed) for seed in seeds]
    folded = [measure(lambda x: np.abs(equalities(x)) - 1e-4, seed)[0] for seed in seeds]
    return [f"{mean:.2f}" for mean in (*np.mean(stated, axis=0), np.mean(folded))]


def equalities():
    yield ["Problem", "Variables", "Hypervolume", "Range", "Hypervolume with `abs`"]
    for sums, name in (1, "Portfolio, one sum"), (2, "Portfolio, two sums"):
        for size in 10, 30:
            yield [name, size, *along_equality(*portfolio(size, sums))]
    for size in 4, 10, 30:
        yield ["Unit sphere", size, *along_equality(*sphere(size))]


TABLES = {
    "feasible-fronts-design": lambda: beside_nsga2(DESIGNED_ON),
    "feasible-fronts-others": lambda: beside_nsga2(OTHERS),
    "feasible-fronts-ablation": ablation,
    "feasible-fronts-equalities": equalities,
}
