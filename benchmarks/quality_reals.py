"""The default for reals and integers beside its peers. See docs/benchmarks/reals.md."""

import contextlib
import heapq
import time
import warnings
from functools import cache, partial

import numpy as np

import heritable as hb
from heritable.plan import Facts, plan
from heritable.strategies import CMAES, DifferentialEvolution, NumericSearch

TARGETS = np.logspace(2, -8, 51)
FUNCTIONS = range(1, 25)
ABLATION_RUNS = 5
FIRST_RUN = 101  # run k has seed k and BBOB instance k; the design was tuned on instances to 20


class Spent(Exception):
    pass


class Meter:
    """A function of points in [-5, 5]^n that keeps its least value and ends the run."""

    def __init__(self, function, n, budget, whole=0):
        self.function, self.n, self.budget, self.whole = function, n, budget, whole
        self.calls, self.best = 0, np.inf

    def __call__(self, x):
        if self.calls == self.budget or self.best <= TARGETS[-1]:
            raise Spent
        value = float(self.function(x))
        self.calls, self.best = self.calls + 1, min(self.best, value)
        return value


def heritable(f, seed, batch, algorithm=None, knows_budget=True):
    space, fitness = hb.Reals(-5, 5, size=f.n), f
    if f.whole == f.n:
        space = hb.Integers(-5, 5, size=f.n)
    elif f.whole:
        space = {"k": hb.Integers(-5, 5, size=f.whole), "x": hb.Reals(-5, 5, size=f.n - f.whole)}

        def fitness(point):
            return f(np.concatenate([point["k"], point["x"]]))

    budget, algorithm = f.budget if knows_budget else None, algorithm or NumericSearch()
    optimizer = hb.Optimizer(space, algorithm=algorithm, seed=seed, batch_size=batch, budget=budget)
    with contextlib.suppress(hb.FitnessError):
        optimizer.run(fitness, max_evals=f.budget, target=TARGETS[-1], progress=False)
    if f.calls < f.budget and f.best > TARGETS[-1]:
        raise RuntimeError("the fitness failed")


def out_of_order(f, seed, workers):
    """Ask and tell, with evaluations that take from half to one and a half of their mean time."""
    space, rng = hb.Reals(-5, 5, size=f.n), np.random.default_rng(seed)
    optimizer = hb.Optimizer(space, algorithm=NumericSearch(), seed=seed, budget=f.budget)
    under_way, now = [], 0.0
    while True:
        while len(under_way) < workers:
            point = optimizer.ask()[0]
            heapq.heappush(under_way, (now + rng.uniform(0.5, 1.5), optimizer.ids[0], point))
        now, key, point = heapq.heappop(under_way)
        optimizer.tell([f(point)], ids=[key])


def pycma(f, seed, batch):
    import cma

    rng = np.random.default_rng(seed)
    options = {"seed": seed, "bounds": [-5, 5], "verbose": -9, "verb_log": 0}
    options |= {"integer_variables": list(range(f.whole)), "CMA_diagonal": f.n > 100}
    options |= {"popsize": batch} if batch else {}
    cma.fmin2(f, lambda: rng.uniform(-4, 4, f.n), 2.0, options, restarts=12, incpopsize=2)


def pymoo_ga(f, seed, batch):
    from pymoo.algorithms.soo.nonconvex.ga import GA
    from pymoo.core.problem import Problem
    from pymoo.optimize import minimize

    class Rows(Problem):
        def _evaluate(self, rows, out, *args, **kwargs):
            out["F"] = np.array([f(row) for row in rows])

    ga = GA(pop_size=batch) if batch else GA()
    minimize(Rows(n_var=f.n, xl=-5, xu=5), ga, ("n_eval", f.budget), seed=seed)


def genoxide(name, f, seed, batch):
    import genoxide as gx

    options = {"restarts": "ipop"} if name == "Cmaes" else {"l_shade": f.budget}
    search = getattr(gx, name)(
        gx.Real((-5, 5), length=f.n), objective="minimize", seed=seed, **options
    )
    search.run(f, evaluations=f.budget)


SOLVERS = {
    "heritable": heritable,
    "heritable, budget not given": partial(heritable, knows_budget=False),
    "pycma IPOP": pycma,
    "pymoo GA": pymoo_ga,
    "genoxide IPOP": partial(genoxide, "Cmaes"),
    "genoxide L-SHADE": partial(genoxide, "De"),
}
VARIANTS = {
    "without descent": NumericSearch(descent=False),
    "without sweeps": NumericSearch(sweep=False),
    "CMA-ES alone": CMAES(),
    "differential evolution alone": DifferentialEvolution(),
    "the same with frozen rates": DifferentialEvolution(evolving=False),
}


def least(name, f, seed, batch=None):
    solvers = SOLVERS | {"heritable, out of order": out_of_order}
    solver = solvers.get(name) or partial(heritable, algorithm=VARIANTS[name])
    with contextlib.suppress(Spent), warnings.catch_warnings(action="ignore"):
        solver(f, seed, batch)
    return f.best


def runs_for(name, budget):
    """Peers make fewer of the long runs, those written in Python fewest, to spare CPU time."""
    fewer = {200: 5, 2_000: 2, 20_000: 1} if name.startswith("py") else {2_000: 5, 20_000: 2}
    count = 10 if name.startswith("heritable") else fewer.get(budget, 10)
    count = ABLATION_RUNS if name in VARIANTS else count
    return range(FIRST_RUN, FIRST_RUN + count)


@cache
def bbob_run(name, n, budget, batch, run):
    """For each function, the fraction of the targets that one run reached."""
    import ioh

    scores = []
    for number in FUNCTIONS:
        problem = ioh.get_problem(number, run, n, ioh.ProblemClass.BBOB)
        f = Meter(lambda x, p=problem, y=problem.optimum.y: p(x.tolist()) - y, n, budget)
        scores.append(np.mean(least(name, f, run, batch) <= TARGETS))
    return scores


def bbob(name, n, budget, batch=None):
    return np.array([bbob_run(name, n, budget, batch, run) for run in runs_for(name, budget)])


def with_error(scores):
    means = scores.mean(axis=1)
    error = f" ± {means.std(ddof=1) / len(means) ** 0.5:.3f}" if len(means) >= 10 else ""
    return f"{means.mean():.3f}{error}"


def takes_part(name, budget, batch=None):
    return not (batch and "genoxide" in name) and not (budget > 2_000 and "pymoo" in name)


def overall():
    cases = [(n, budget, None) for budget in (20_000, 2_000, 200) for n in (5, 10, 20)]
    cases += [(10, budget, 32) for budget in (2_000, 200)]
    cases += [(2, 200, None), (40, 2_000, None)]
    yield ["Reals", "Evaluations", "Batch", *SOLVERS]
    for n, budget, batch in cases:
        cells = [
            with_error(bbob(name, n, budget, batch)) if takes_part(name, budget, batch) else ""
            for name in SOLVERS
        ]
        yield [n, f"{budget:,}", batch or "", *cells]


def by_function():
    import ioh

    budgets, peers = (200, 2_000, 20_000), [name for name in SOLVERS if "heritable" not in name]
    yield ["Function", *(f"{budget:,}: heritable / best peer" for budget in budgets)]
    for k, number in enumerate(FUNCTIONS):
        cells = []
        for budget in budgets:
            names = ["heritable", *(name for name in peers if takes_part(name, budget))]
            ours, *others = (bbob(name, 10, budget)[:, k].mean() for name in names)
            cell = f"{ours:.2f} / {max(others):.2f}"
            cells.append(f"**{cell}**" if round(ours, 2) < round(max(others), 2) else cell)
        yield [f"{number} {ioh.problem.BBOB.problems[number]}", *cells]


def ablation():
    cases = [(5, 20_000), (10, 20_000), (10, 2_000)]
    yield ["Search", *(f"{n} reals, {budget:,}" for n, budget in cases)]
    for name in ["heritable", *VARIANTS]:
        yield [
            name,
            *(f"{bbob(name, n, budget)[:ABLATION_RUNS].mean():.3f}" for n, budget in cases),
        ]


def with_workers():
    yield ["Workers", "Evaluations", "Rounds", "In batches", "Out of order"]
    for workers, budget in ((1, 2_000), (2, 2_000), (8, 2_000), (8, 4_000)):
        facts = Facts(hb.Reals(-5, 5, size=10), budget=budget, workers=workers)
        batch = plan(facts).stages[-1].batch_size if workers > 1 else None
        cells = [with_error(bbob("heritable", 10, budget, batch)), ""]
        if workers > 1:
            cells[1] = with_error(bbob("heritable, out of order", 10, budget, workers))
        yield [workers, f"{budget:,}", f"{budget // workers:,}", *cells]


# Problems from outside BBOB. Each takes a generator and a size, and gives a
# function on [-5, 5]^n whose least value is 0.


def turned(formula, rng, n):
    centre, turn = rng.uniform(-4, 4, n), np.linalg.qr(rng.normal(size=(n, n)))[0]
    return lambda x: formula(turn @ (x - centre))


def ackley(z):
    waves = np.cos(12 * np.pi * z).sum() / len(z)
    return 20 - 20 * np.exp(-1.2 * np.sqrt(z @ z / len(z))) + np.e - np.exp(waves)


def griewank(z):
    return 1 + 3.6 * z @ z - np.prod(np.cos(120 * z / np.sqrt(np.arange(1, len(z) + 1))))


def cluster(rng, n):
    """Seven atoms under the Lennard-Jones potential, whose least energy is -16.505384."""
    first, second = np.triu_indices(n // 3, 1)

    def energy(x):
        atoms = 0.4 * x.reshape(-1, 3)
        inverse = (((atoms[first] - atoms[second]) ** 2).sum(axis=1) + 1e-12) ** -3
        return max(4 * inverse @ (inverse - 1) + 16.505384, 0)

    return energy


def decays(rng, n):
    """Fit the heights and rates of a sum of exponentials."""
    times, truth = np.linspace(0, 4, 40)[:, None], rng.uniform(-3, 3, n)

    def curve(x):
        return np.exp(-times * np.exp(x[::2] / 2)) @ x[1::2]

    data = curve(truth)
    return lambda x: np.sum((curve(x) - data) ** 2)


def pressed(rng, n):
    """A quadratic whose optimum has half of its variables on their bounds."""
    best, mixing = rng.uniform(-4, 4, n), rng.normal(size=(n, n))
    push = np.where(np.arange(n) % 2, rng.choice([-1.0, 1.0], n), 0)
    best = np.where(push, 5 * push, best)
    return lambda x: np.sum((mixing @ (x - best)) ** 2) + push @ (best - x)


def lattice(rng, n, whole):
    """A rotated quadratic of condition 100 whose first `whole` variables are rounded."""
    best, turn = rng.uniform(-4, 4, n), np.linalg.qr(rng.normal(size=(n, n)))[0]
    rounded, mixing = np.arange(n) < whole, np.logspace(0, 1, n)[:, None] * turn
    best = np.where(rounded, np.rint(best), best)
    return lambda x: np.sum((mixing @ (np.where(rounded, np.rint(x), x) - best)) ** 2)


def chain(rng, n):
    """A quadratic that ties each variable to the next."""
    best = rng.uniform(-4, 4, n)
    return lambda x: np.sum((x - best) ** 2) + 100 * np.sum(np.diff(x - best) ** 2)


def absolute(rng, n):
    best = rng.uniform(-4, 4, n)
    return lambda x: np.abs(x - best).sum()


OTHERS = {  # the problem, its size, how many variables are whole, and the budget
    "Ackley, rotated": (partial(turned, ackley), 10, 0, 5_000),
    "Griewank, rotated": (partial(turned, griewank), 10, 0, 5_000),
    "Largest deviation, rotated": (partial(turned, lambda z: np.abs(z).max()), 15, 0, 5_000),
    "Lennard-Jones cluster": (cluster, 21, 0, 5_000),
    "Fit of three exponentials": (decays, 6, 0, 2_000),
    "Optimum on the bounds": (pressed, 12, 0, 2_000),
    "Integer quadratic": (partial(lattice, whole=20), 20, 20, 2_000),
    "Half-integer quadratic": (partial(lattice, whole=5), 10, 5, 2_000),
    "Chained quadratic": (chain, 1_000, 0, 20_000),
    "Sum of deviations": (absolute, 1_000, 0, 20_000),
}


@cache
def other_run(name, problem, run):
    make, n, whole, budget = OTHERS[problem]
    return least(name, Meter(make(np.random.default_rng(run), n), n, budget, whole), run)


def median_gap(gaps):
    return "solved" if np.median(gaps) <= TARGETS[-1] else f"{np.median(gaps):.2g}"


def others():
    names = ["heritable", "pycma IPOP", "pymoo GA", "genoxide L-SHADE"]
    yield ["Problem", "Variables", "Evaluations", *names]
    for problem, (_, n, _, budget) in OTHERS.items():
        runs = range(FIRST_RUN, FIRST_RUN + (9 if n < 100 else 1))
        cells = [median_gap([other_run(name, problem, run) for run in runs]) for name in names]
        yield [problem, f"{n:,}", f"{budget:,}", *cells]


def lattice_ablation():
    yield ["Problem", "heritable", "without the lattice model"]
    solver = partial(heritable, algorithm=NumericSearch(lattice=False))
    for problem, (make, n, whole, budget) in OTHERS.items():
        if whole:
            runs = range(FIRST_RUN, FIRST_RUN + 9)
            meters = [Meter(make(np.random.default_rng(run), n), n, budget, whole) for run in runs]
            for f, run in zip(meters, runs, strict=True):
                solver(f, run, None)
            ours = [other_run("heritable", problem, run) for run in runs]
            yield [problem, median_gap(ours), median_gap([f.best for f in meters])]


ROUNDINGS = {
    "None": lambda f, x: f(x),
    "Score to float32": lambda f, x: np.float32(f(x)),
    "Score to six digits": lambda f, x: float(f"{f(x):.6g}"),
    "Inputs to five places": lambda f, x: f(x.round(5)),
    "Inputs to two places": lambda f, x: f(x.round(2)),
}


def rounded_gap(rounding, make, n, budget, algorithm, run):
    """The function is raised by 10, so that rounding its score loses digits near the optimum."""
    gap = make(np.random.default_rng(run), n)
    fitness = partial(ROUNDINGS[rounding], lambda x: gap(x) + 10)
    options = {"algorithm": algorithm, "max_evals": budget, "seed": run, "progress": False}
    return gap(hb.minimize(fitness, hb.Reals(-5, 5, size=n), **options).x)


def rounded():
    cases = {"Chained quadratic, 10 reals, 400 evaluations": (chain, 10, 400)}
    cases["Optimum on the bounds, 12 reals, 600"] = (pressed, 12, 600)
    runs, searches = range(FIRST_RUN, FIRST_RUN + 9), (NumericSearch(), CMAES())
    yield ["Rounding", *cases]
    for rounding in ROUNDINGS:
        cells = [
            [median_gap([rounded_gap(rounding, *case, a, run) for run in runs]) for a in searches]
            for case in cases.values()
        ]
        yield [rounding, *map(" / ".join, cells)]


def own_time():
    problems = (hb.problems.Rastrigin, hb.problems.Rosenbrock)
    yield ["Reals", *(f"{problem.__name__}, µs" for problem in problems)]
    for n in (2, 10, 30, 100, 101, 1_000, 10_000):
        cells = []
        for problem in problems:
            hb.solve(problem(n), max_evals=1, progress=False)
            count, start = 20_000 if n > 1_000 else 100_000, time.process_time()
            hb.solve(problem(n), max_evals=count, seed=FIRST_RUN, threads=1, progress=False)
            cells.append(f"{(time.process_time() - start) / count * 1e6:.1f}")
        yield [f"{n:,}", *cells]


TABLES = {
    "reals-bbob": overall,
    "reals-functions": by_function,
    "reals-others": others,
    "reals-ablation": ablation,
    "reals-lattice": lattice_ablation,
    "reals-workers": with_workers,
    "reals-rounded": rounded,
    "reals-time": own_time,
}
