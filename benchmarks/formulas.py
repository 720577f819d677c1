"""Symbolic regression beside Operon at equal time, and its cost as the data grows.

Run it on one core: `taskset -c 0 python -m benchmarks formulas`.
"""

import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
from numpy import cos, exp, log, pi, sin, sqrt, tanh

SECONDS, LAW_SEEDS, DATA_SEEDS = 5, range(21, 23), range(31, 39)
OPERONS_FUNCTIONS = ["div", "sqrt", "exp", "log", "sin", "cos"]
TRAINING_ROWS, TEST_ROWS = 500, 2000


def gravity(m, n, a, b, c, d):
    return 6.7 * m * n / ((a + 5 - b) ** 2 + (c - d) ** 2)


def friedman(a, b, c, d, e):
    return 10 * sin(pi * a * b) + 20 * (c - 0.5) ** 2 + 10 * d + 5 * e


def keijzer(x):
    return x**3 * exp(-x) * cos(x) * sin(x) * (sin(x) ** 2 * cos(x) - 1)


# Name: (formula, variables offered, low, high, noise as a share of the target's spread).
DESIGN_LAWS = {
    "Gravity": (gravity, 6, 1, 4, 0),
    "Bell curve": (lambda s, t: exp(-((t / s) ** 2) / 2) / (sqrt(2 * pi) * s), 2, 1, 3, 0),
    "Moving mass": (lambda m, v, c: m / sqrt(1 - (v / (c + 3)) ** 2), 5, 1, 3, 0),
    "Two waves": (lambda a, b, p: sqrt(a * a + b * b + 2 * a * b * cos(p)), 3, 1, 5, 0),
    "Black body": (lambda w, t: w**3 / (exp(1.4 * w / t) - 1), 2, 1, 5, 0),
    "Damped spring": (lambda a, k, t: a * exp(-0.3 * t) * cos(k * t), 3, 0.5, 3, 0),
    "Gas work": (lambda n, t, v, w: 8.3 * n * t * log(v / w), 8, 1, 5, 0),
    "Pagie 1": (lambda x, y: 1 / (1 + x**-4) + 1 / (1 + y**-4), 2, -5, 5, 0),
    "Vladislavleva 4": (lambda *x: 10 / (5 + sum((v - 3) ** 2 for v in x)), 5, 0.05, 6.05, 0),
    "Friedman 1, noisy": (friedman, 10, 0, 1, 0.1),
    "Enzyme, noisy": (lambda s, i, v: v * s / (0.7 * (1 + i / 2.2) + s), 5, 0.1, 5, 0.1),
    "Drag, noisy": (lambda r, v, a: 0.47 * r * v * v * a + 3 * v, 6, 0.5, 4, 0.1),
}
# None of these played a part in the design.
OTHER_LAWS = {
    "Added speeds": (lambda u, v, c: (u + v) / (1 + u * v / (c + 4) ** 2), 3, 1, 5, 0),
    "Distance": (lambda a, b, c, d: sqrt((a - b) ** 2 + (c - d) ** 2), 4, 1, 5, 0),
    "Barometer": (lambda n, m, h, k, t: n * exp(-m * h / (k * t)), 6, 1, 5, 0),
    "Compton": (lambda e, m, t: e / (1 + e / m * (1 - cos(t))), 3, 1, 3, 0),
    "Resonance": (lambda f, w, k: f / sqrt((w * w - 4) ** 2 + (k * w) ** 2), 3, 0.5, 3, 0),
    "Lennard-Jones": (lambda e, r: 4 * e * (r**-12 - r**-6), 3, 0.95, 2.5, 0),
    "Dipole": (lambda p, t, r: 3 * p * cos(t) * sin(t) / r**3, 4, 1, 3, 0),
    "Two levels": (lambda n, m, b, t: n * m * tanh(m * b / (3 * t)), 4, 1, 5, 0),
    "Grating": (lambda i, n, t: i * (sin(n * t / 2) / sin(t / 2)) ** 2, 3, 1, 4, 0),
    "Kinetic energy": (lambda m, u, v, w: m * (u * u + v * v + w * w) / 2, 7, 1, 5, 0),
    "Kotanchek": (lambda x, y: exp(-((x - 1) ** 2)) / (1.2 + (y - 2.5) ** 2), 2, 0.3, 4, 0),
    "Ripple": (lambda x, y: (x - 3) * (y - 3) + 2 * sin((x - 4) * (y - 4)), 2, 0.05, 6.05, 0),
    "Keijzer 4": (keijzer, 1, 0, 10, 0),
    "Ishigami": (lambda a, b, c: sin(a) + 7 * sin(b) ** 2 + 0.1 * c**4 * sin(a), 3, -3.1, 3.1, 0),
    "Pipe friction": (lambda e, r: 0.25 / log(e / 370 + 0.0574 / r**0.9) ** 2, 2, 1, 10, 0),
    "Hill, noisy": (lambda v, s, k: v * s**2.5 / (k**2.5 + s**2.5), 6, 0.5, 5, 0.1),
    "Arrhenius, noisy": (lambda a, t, c: a * exp(-4 / t) * sqrt(c), 5, 1, 4, 0.1),
    "Range, noisy": (lambda v, t, h: v * v * sin(2 * t) + h, 8, 0.2, 3, 0.1),
}


def sample(case, seed):
    """Training rows with noise, and test rows without."""
    formula, offered, low, high, noise = case
    rng = np.random.default_rng(seed)
    X = rng.uniform(low, high, (TRAINING_ROWS + TEST_ROWS, offered))
    y = formula(*X.T[: formula.__code__.co_argcount or offered])
    noisy = y[:TRAINING_ROWS] + noise * y.std() * rng.normal(size=TRAINING_ROWS)
    return X[:TRAINING_ROWS], noisy, X[TRAINING_ROWS:], y[TRAINING_ROWS:]


def measured_data():
    """Where scikit-learn's target is a class, one measurement is predicted from the others."""
    from sklearn import datasets

    yield "Diabetes", *datasets.load_diabetes(return_X_y=True, scaled=False)
    for name, load, column in [
        ("Wine: alcohol", datasets.load_wine, 0),
        ("Wine: flavanoids", datasets.load_wine, 6),
        ("Iris: petal width", datasets.load_iris, 3),
        ("Tumours: mean concavity", datasets.load_breast_cancer, 6),
        ("Tumours: worst texture", datasets.load_breast_cancer, 21),
    ]:
        X = load().data
        yield name, np.delete(X, column, axis=1), X[:, column]


def split(X, y, seed):
    test, training = np.split(np.random.default_rng(seed).permutation(len(y)), [len(y) // 3])
    return X[training], y[training], X[test], y[test]


def judged(predicted, truth, formula):
    """The share of the test variance that is missed, and the formula's nodes in SymPy."""
    from sympy import preorder_traversal, sympify

    return missed(predicted, truth), len(list(preorder_traversal(sympify(formula))))


def missed(predicted, truth):
    return np.fmin(np.mean((predicted - truth) ** 2) / truth.var(), 1)


def heritable(data, seed, seconds=SECONDS, functions=None):
    from heritable.sklearn import SymbolicRegressor

    X, y, fresh, truth = data
    model = SymbolicRegressor(max_time=seconds, functions=functions, n_jobs=1, random_state=seed)
    return judged(model.fit(X, y).predict(fresh), truth, model.to_sympy())


def fitted_operon(X, y, seed, noise, seconds=SECONDS, functions=OPERONS_FUNCTIONS):
    from pyoperon.sklearn import SymbolicRegressor

    return SymbolicRegressor(
        allowed_symbols=",".join(["add,sub,mul,constant,variable", *functions]),
        max_length=50,
        population_size=500,
        objectives=["r2", "length"],
        optimizer_iterations=5,
        model_selection_criterion="bayesian_information_criterion",
        uncertainty=[noise],
        generations=10**6,
        max_evaluations=10**9,
        max_time=seconds,
        n_threads=1,
        random_state=seed,
    ).fit(np.asfortranarray(X), y)


def operon(data, seed, noise):
    """Its own choice, and the member of its front that is best on the test rows."""
    X, y, fresh, truth = data
    model = fitted_operon(X, y, seed, noise)
    front = [member["tree"] for member in model.pareto_front_]
    best = min(front, key=lambda tree: missed(model.evaluate_model(tree, fresh), truth))
    return [
        judged(model.evaluate_model(tree, fresh), truth, model.get_model_string(tree, 12))
        for tree in (model.model_, best)
    ]


def table(header, trials, score, places):
    """A row of mean scores, with mean sizes, for each problem and for all."""
    with warnings.catch_warnings(action="ignore"):
        outcomes = {name: np.array(list(by_seed)) for name, by_seed in trials}
    rows = [header]
    for name, outcome in (outcomes | {"Mean": np.vstack(list(outcomes.values()))}).items():
        means = zip(score(outcome[..., 0]).mean(0), outcome[..., 1].mean(0), strict=True)
        rows.append([name, *(f"{value + 0:.{places}f} ({size:.0f})" for value, size in means)])
    return rows


def laws(cases):
    def trials(case):
        for seed in LAW_SEEDS:
            data = sample(case, seed)
            yield [
                *operon(data, seed, max(case[-1], 0.01) * data[1].std()),
                heritable(data, seed),
                heritable(data, seed, SECONDS / 2, OPERONS_FUNCTIONS),
            ]

    header = ["Law", "Operon", "Operon, hindsight", "heritable", "heritable, half the time"]
    problems = [(name, trials(case)) for name, case in cases.items()]
    return table(header, problems, lambda share: -np.log10(share.clip(1e-6)), 2)


def real_data():
    from sklearn.linear_model import LinearRegression

    def trials(X, y):
        for seed in DATA_SEEDS:
            rows, targets, fresh, truth = data = split(X, y, seed)
            line = LinearRegression().fit(rows, targets)
            yield [
                (missed(line.predict(fresh), truth), 3 * X.shape[1] + 2),
                *operon(data, seed, np.std(line.predict(rows) - targets)),
                heritable(data, seed),
            ]

    header = ["Data", "Linear", "Operon", "Operon, hindsight", "heritable"]
    problems = [(name, trials(X, y)) for name, X, y in measured_data()]
    return table(header, problems, lambda share: 1 - share, 3)


def cost_of(rows):
    """In a process of its own, so that the peak of memory is this fit's."""
    from heritable.sklearn import SymbolicRegressor

    rng = np.random.default_rng(0)
    X = rng.uniform(1, 5, (rows, 20))
    y = X[:, 0] * sin(X[:, 1]) + tanh(X[:, 2] - X[:, 3]) + 0.1 * rng.normal(size=rows)
    model = SymbolicRegressor(max_evals=1, n_jobs=1, random_state=0).fit(X[:10], y[:10])
    start = time.process_time()
    model.set_params(max_evals=10_000).fit(X, y)
    microseconds = 1e6 * (time.process_time() - start) / model.n_evals_
    kibibytes = Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]
    return f"{microseconds:.0f}", int(kibibytes) // 1024


def scaling():
    costs = [["Rows of 20 columns", "CPU µs per evaluation", "Peak MiB"]]
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as processes:
        for rows in 100, 1000, 10_000, 100_000:
            costs.append([f"{rows:,}", *processes.submit(cost_of, rows).result()])
    return costs


TABLES = {
    "formulas-design": lambda: laws(DESIGN_LAWS),
    "formulas-laws": lambda: laws(OTHER_LAWS),
    "formulas-data": real_data,
    "formulas-scaling": scaling,
}
