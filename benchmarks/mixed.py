"""The default for mixed spaces beside pymoo and Optuna. See docs/benchmarks/mixed.md."""

import contextlib
import tempfile
import time
import warnings
from functools import cache, partial

import numpy as np

import heritable as hb
from benchmarks.quality_reals import TARGETS, Meter, Spent
from heritable.spaces import as_space
from heritable.strategies import MixedSearch

FIRST_RUN = 101  # run k has seed k and instance k; the design was tuned on those below 100
BUDGETS = (200, 2_000)

# A problem takes a run's number and gives a dict of spaces, and a function whose least value is 0.


def mixint(number, n, run, shuffled=False):
    """A function of bbob-mixint. If `shuffled`, each integer is a choice, in a random order."""
    import cocoex

    suite = cocoex.Suite("bbob-mixint", f"instances:{run}", f"dimensions:{n}")
    problem = suite.get_problem_by_function_dimension_instance(number, n, run)
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        problem._best_parameter("print")  # COCO reveals an optimum only by writing this file
        least = problem(np.loadtxt("._bbob_problem_best_parameter.txt"))
    highs = problem.upper_bounds[: problem.number_of_integer_variables].astype(int)
    rng = np.random.default_rng(run)
    space = {
        f"k{i}": hb.Choice(rng.permutation(high + 1).tolist()) if shuffled else hb.Integers(0, high)
        for i, high in enumerate(highs)
    }
    space |= {f"x{i}": hb.Reals(-5, 5) for i in range(n - len(highs))}
    return space, lambda p: problem([p[name] for name in space]) - least


def choices(count, values):
    return {f"c{i}": hb.Choice(range(values)) for i in range(count)}


def families(run):
    """Each of six families has its own best settings, and its own least cost."""
    rng = np.random.default_rng(run)
    best, floors = rng.uniform(-3, 3, (6, 4)), rng.permutation(6) * 0.5
    space = choices(1, 6) | {"x": hb.Reals(-5, 5, size=4)}
    return space, lambda p: floors[p["c0"]] + np.sum((p["x"] - best[p["c0"]]) ** 2)


def members(run):
    """Six members, each with a material and the size that suits it, tied to their neighbours."""
    rng, each = np.random.default_rng(run), np.arange(6)
    sizes, prices = rng.uniform(-2, 2, (6, 5)), rng.permuted(np.tile(np.arange(5), (6, 1)), axis=1)

    def cost(p):
        chosen = [p[f"c{i}"] for i in each]
        misfit = p["x"] - sizes[each, chosen]
        return prices[each, chosen].sum() + misfit @ misfit + np.sum(np.diff(misfit) ** 2)

    return choices(6, 5) | {"x": hb.Reals(-5, 5, size=6)}, cost


def training(run):
    """Like tuning a model: rates on a log scale that depend on a choice, and a fine roughness."""
    rng = np.random.default_rng(run)
    rates, depth = rng.uniform(-4, -1, 4), rng.integers(3, 12)
    pairs = rng.permutation(12).reshape(4, 3) / 20
    space = choices(1, 4) | {
        "c1": hb.Choice(range(3)),
        "rate": hb.Reals(1e-5, 1, log=True),
        "decay": hb.Reals(1e-6, 1, log=True),
        "depth": hb.Integers(1, 16),
    }

    def cost(p):
        miss = np.log10(p["rate"]) - rates[p["c0"]] + (p["depth"] - depth) / 8
        decay = max(np.log10(p["decay"]) + 3, 0)
        smooth = np.tanh(miss**2) + decay**2 / 9 + np.log(p["depth"] / depth) ** 2 / 4
        return pairs[p["c0"], p["c1"]] + smooth * (1 + 0.1 * np.sin(1e4 * miss))

    return space, cost


def ring(run):
    """Twelve choices of six values, with a random cost for each neighbouring pair."""
    tables, each = np.random.default_rng(run).random((12, 6, 6)), np.arange(12)
    paths = tables[0]
    for table in tables[1:]:
        paths = (paths[:, :, None] + table).min(axis=1)

    def cost(p):
        chosen = [p[f"c{i}"] for i in each]
        return tables[each, chosen, chosen[1:] + chosen[:1]].sum() - paths.diagonal().min()

    return choices(12, 6), cost


def _fit(rng, n, k):
    """Correlated columns, and a mask of those whose sum is to be matched."""
    columns = rng.normal(size=(40, n)) + rng.normal(size=(40, 5)) @ rng.normal(size=(5, n)) / 3
    return columns, rng.permutation(n) < k


def switches(run):
    """Thirty switches and four gains that must match a signal together."""
    rng = np.random.default_rng(run)
    (columns, on), gains = _fit(rng, 30, 12), rng.uniform(0.5, 2.5, 4)

    def cost(p):
        weights = p["on"] * np.resize(p["gains"], 30) - on * np.resize(gains, 30)
        return np.mean((columns @ weights) ** 2)

    return {"on": hb.Bits(30), "gains": hb.Reals(0, 3, size=4)}, cost


def route(run):
    """Ten stops on a circle, and three speeds whose best values follow the route's length."""
    rng = np.random.default_rng(run)
    stops, best = np.exp(2j * np.pi * rng.random(10)), rng.uniform(-3, 3, 3)

    def length(order):
        return np.abs(stops[order] - stops[order[np.arange(-1, 9)]]).sum()

    least = length(np.argsort(np.angle(stops)))

    def cost(p):
        excess = length(p["order"]) - least
        return excess + np.sum((p["speeds"] - best - excess / 4) ** 2)

    return {"order": hb.Permutation(10), "speeds": hb.Reals(-5, 5, size=3)}, cost


def sensors(run):
    """Eight of sixty columns that sum to a signal."""
    columns, truth = _fit(np.random.default_rng(run), 60, 8)
    return {"on": hb.Subset(60, 8)}, lambda p: np.mean((columns @ (p["on"] - 1.0 * truth)) ** 2)


OWN = {
    "Families: 1 choice, 4 reals": families,
    "Members: 6 choices, 6 reals": members,
    "Training: 2 choices, 2 log reals, 1 integer": training,
    "Ring: 12 choices": ring,
    "Switches: 30 bits, 4 reals": switches,
    "Route: order of 10, 3 reals": route,
    "Sensors: 8 of 60": sensors,
}


def heritable(space, f, seed, algorithm=None):
    with contextlib.suppress(hb.FitnessError):
        options = {"max_evals": f.budget, "target": TARGETS[-1], "progress": False}
        hb.minimize(f, space, algorithm=algorithm, seed=seed, **options)
    if f.calls < f.budget and f.best > TARGETS[-1]:
        raise RuntimeError("the fitness failed")


def scalars(space):
    """For peers: a (kind, low, high) per variable, and the function that makes a point of them.

    Orders and subsets, which neither peer's mixed search offers, become random keys.
    """
    variables, readers = [], {}
    for name, part in space.items():
        n = part.length
        if isinstance(part, hb.Choice):
            own, read = [("choice", 0, len(part.values) - 1)], lambda v, p=part: p.values[v[0]]
        elif isinstance(part, hb.Bits):
            own, read = [("choice", 0, 1)] * n, np.array
        elif isinstance(part, hb.Permutation):
            own, read = [("real", 0, 1)] * n, np.argsort
        elif isinstance(part, hb.Subset):
            own, read = [("real", 0, 1)] * n, lambda v, p=part: np.argsort(np.argsort(v)) < p.most
        else:  # the bounds of a log scale are already logarithms
            kind, scale = "integer" if part.whole else "real", getattr(part, "log", False)
            own = [(kind, low, high) for low, high in zip(part.low, part.high, strict=True)]

            def read(v, scale=np.exp if scale else np.array, shape=part.dtype.shape):
                return scale(v) if shape else scale(v)[0]

        readers[name] = slice(len(variables), len(variables) + n), read
        variables += own
    return variables, lambda values: {name: r(values[at]) for name, (at, r) in readers.items()}


def pymoo(space, f, seed):
    from pymoo.core.mixed import MixedVariableGA
    from pymoo.core.problem import ElementwiseProblem
    from pymoo.core.variable import Choice, Integer, Real
    from pymoo.optimize import minimize

    variables, point = scalars(space)
    kinds = {
        "real": lambda *bounds: Real(bounds=bounds),
        "integer": lambda low, high: Integer(bounds=(int(low), int(high))),
        "choice": lambda low, high: Choice(options=list(range(high + 1))),
    }
    named = {f"v{i}": kinds[kind](low, high) for i, (kind, low, high) in enumerate(variables)}

    class Mixed(ElementwiseProblem):
        def _evaluate(self, x, out, *args, **kwargs):
            out["F"] = f(point([x[name] for name in named]))

    minimize(Mixed(vars=named), MixedVariableGA(), ("n_eval", f.budget), seed=seed)


def optuna(space, f, seed):
    import optuna

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    variables, point = scalars(space)

    def suggest(trial, name, kind, low, high):
        if kind == "choice":
            return trial.suggest_categorical(name, list(range(high + 1)))
        if kind == "integer":
            return trial.suggest_int(name, int(low), int(high))
        return trial.suggest_float(name, low, high)

    study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=seed))
    for _ in range(f.budget):
        trial = study.ask()
        study.tell(trial, f(point([suggest(trial, f"v{i}", *v) for i, v in enumerate(variables)])))


SOLVERS = {"heritable": heritable, "pymoo": pymoo, "Optuna": optuna}
VARIANTS = {
    "MixedSearch": MixedSearch(),
    "lineage alone": MixedSearch(numeric=False),
    "no annealing": MixedSearch(annealing=False),
    "no memory": MixedSearch(memory=False),
    "plain GA": hb.GA(),
}


@cache
def score(name, problem, budget, run):
    """The fraction of the targets that one run reaches."""
    space, function = problem(run)
    f = Meter(function, as_space(space).length, budget)
    solver = SOLVERS.get(name) or partial(heritable, algorithm=VARIANTS[name])
    with contextlib.suppress(Spent), warnings.catch_warnings(action="ignore"):
        solver(space, f, run)
    return np.mean(f.best <= TARGETS)


@cache
def suite(n, shuffled):
    return [partial(mixint, number, n, shuffled=shuffled) for number in range(1, 25)]


def suites(n):
    return {
        f"bbob-mixint, {n} variables": suite(n, False),
        f"bbob-mixint with shuffled choices, {n} variables": suite(n, True),
    }


def means(names, problems, budget, count):
    """Each solver's mean score over the same runs, the best in bold."""
    runs = range(FIRST_RUN, FIRST_RUN + count)
    scores = [
        round(np.mean([score(name, p, budget, run) for p in problems for run in runs]), 2)
        for name in names
    ]
    return [f"**{s:.2f}**" if s == max(scores) else f"{s:.2f}" for s in scores]


def beside_pymoo():
    names = ["heritable", "pymoo"]
    yield ["Problem", "Runs", *(f"{name}, {budget:,}" for budget in BUDGETS for name in names)]
    cases = [(title, problems, 1) for title, problems in (suites(5) | suites(10)).items()]
    for title, problems, count in cases + [(title, [p], 5) for title, p in OWN.items()]:
        cells = [cell for budget in BUDGETS for cell in means(names, problems, budget, count)]
        yield [title, len(problems) * count, *cells]


def beside_optuna():
    yield ["Problem", "Evaluations", "Runs", *SOLVERS]
    cases = [(title, problems, 200, 1) for title, problems in suites(5).items()]
    cases.append(("The seven other problems", list(OWN.values()), 200, 2))
    for number in (1, 2, 6, 7, 10, 11, 15, 16, 20, 21):  # the first two of each of BBOB's groups
        cases.append(
            (f"bbob-mixint f{number}, 5 variables", [suite(5, False)[number - 1]], 2000, 1)
        )
    cases += [(p.__name__.title(), [p], 2000, 1) for p in (families, training)]
    for title, problems, budget, count in cases:
        yield [
            title,
            f"{budget:,}",
            len(problems) * count,
            *means(SOLVERS, problems, budget, count),
        ]


def ablation():
    names = list(VARIANTS)
    yield ["Problem", "Evaluations", "Runs", *names]
    cases = [("Shuffled bbob-mixint, 10 variables", suite(10, True), 5)]
    cases.append(("The seven other problems", list(OWN.values()), 20))
    for title, problems, count in cases:
        for budget in BUDGETS:
            yield [
                title,
                f"{budget:,}",
                len(problems) * count,
                *means(names, problems, budget, count),
            ]


def own_time():
    """With a fitness that only returns a number, so the cost of building the dict is included."""
    yield ["Space", "µs per evaluation"]
    for space in (
        hb.Subset(100, (1, 20)),
        hb.Subset(100_000, (1, 20)),
        {"c": hb.Choice(range(5)), "x": hb.Reals(0, 1, size=5)},
        {"c": hb.Choice(range(5)), "b": hb.Bits(1000), "x": hb.Reals(0, 1, size=1000)},
    ):
        scores = iter(np.random.default_rng(0).random(20_001).tolist())
        options = {"seed": 1, "changing": False, "progress": False}
        hb.minimize(lambda x, s=scores: next(s), space, max_evals=1, **options)
        start = time.process_time()
        hb.minimize(lambda x, s=scores: next(s), space, max_evals=20_000, **options)
        yield [f"`{space}`", f"{(time.process_time() - start) / 20_000 * 1e6:.1f}"]


TABLES = {
    "mixed-pymoo": beside_pymoo,
    "mixed-optuna": beside_optuna,
    "mixed-ablation": ablation,
    "mixed-time": own_time,
}
