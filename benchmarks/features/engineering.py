"""What a fitness may return besides a score, and the steps of a campaign by hand."""

import shutil
import warnings
from functools import partial

import numba
import numpy as np

import heritable as hb
from benchmarks.features.commands import beside_numba
from benchmarks.features.measuring import Case

_QUIET = {"seed": 1, "progress": False}
_GA_EVALUATIONS, _FIT_EVALUATIONS, _DESCENT_EVALUATIONS = 10_000, 100, 300
_LAB = """
import heritable as hb

space = {f"x{i}": hb.Reals(0, 1) for i in range(5)}
"""


def _first(x):
    return x[0]


def _limit_on(gene, interface):
    if interface == "vectorized":
        return lambda x: x[:, gene] - 4

    def limit(x):
        return x[gene] - 4

    return numba.njit(limit) if interface == "Numba" else limit


def _named_constraints(interface, count, folder):
    fitness = _limit_on(0, "Python" if interface == "Outcome" else interface)
    options = {"algorithm": hb.GA(), "max_evals": _GA_EVALUATIONS, **_QUIET}
    options["vectorized"] = interface == "vectorized"
    run = partial(hb.minimize, space=hb.Reals(-5, 5, size=20), **options)
    names = [f"limit {gene}" for gene in range(count)]
    if interface == "Outcome":

        def with_limits(x):
            return hb.Outcome(x[0], constraints=dict(zip(names, (x - 4).tolist(), strict=False)))

        return partial(run, with_limits), partial(run, fitness)
    limits = {name: _limit_on(gene, interface) for gene, name in enumerate(names)}
    return partial(run, fitness, constraints=limits), partial(run, fitness)


def _until_spent(solve, function, calls):
    """SciPy's solvers stop when they converge, so they start again until as many calls are made."""
    made = 0

    def counted(x):
        nonlocal made
        made += 1
        if made > calls:
            raise StopIteration
        return function(x)

    rng = np.random.default_rng(1)
    try:
        while made <= calls:
            solve(counted, rng)
    except StopIteration:
        return


def _residuals(count, folder):
    from scipy.optimize import least_squares

    times = np.linspace(0, 5, count)
    data = (
        2 * np.exp(-times) + np.exp(-0.2 * times) + np.random.default_rng(0).normal(0, 0.01, count)
    )

    def residuals(x):
        return x[0] * np.exp(-x[1] * times) + x[2] * np.exp(-x[3] * times) - data

    def solve(function, rng):
        least_squares(function, rng.uniform(0.1, 5, 4), bounds=(0, 5))

    space = hb.Reals(0, 5, size=4)
    return (
        partial(hb.least_squares, residuals, space, max_evals=_FIT_EVALUATIONS, **_QUIET),
        partial(_until_spent, solve, residuals, _FIT_EVALUATIONS),
    )


def _gradients(size, folder):
    from scipy.optimize import minimize, rosen, rosen_der

    def both(x):
        return rosen(x), rosen_der(x)

    def outcome(x):
        return hb.Outcome(rosen(x), gradient=rosen_der(x))

    def solve(function, rng):
        minimize(function, rng.uniform(-2, 2, size), jac=True, bounds=[(-2, 2)] * size)

    space = hb.Reals(-2, 2, size=size)
    return (
        partial(hb.minimize, outcome, space, max_evals=_DESCENT_EVALUATIONS, **_QUIET),
        partial(_until_spent, solve, both, _DESCENT_EVALUATIONS),
    )


def outcomes():
    for interface in "Python", "vectorized", "Numba", "Outcome":
        calls = partial(_named_constraints, interface)
        reference = "the run without them"
        yield Case(
            "Constraints by name", interface, (2, 20), "names", reference, calls, _GA_EVALUATIONS
        )
    sizes = (1000, 100_000)
    yield Case("least_squares", "Python", sizes, "residuals", "SciPy", _residuals, _FIT_EVALUATIONS)
    yield Case(
        "Gradients", "Outcome", (30, 3000), "reals", "L-BFGS-B", _gradients, _DESCENT_EVALUATIONS
    )


def _experiments(rows):
    rng = np.random.default_rng(0)
    points = rng.random((rows, 5))
    return points, np.sin(3 * points).sum(axis=1) + rng.normal(0, 0.05, rows)


def _predict(rows, folder):
    from sklearn.gaussian_process import GaussianProcessRegressor, kernels

    points, scores = _experiments(rows)
    others = np.random.default_rng(1).random((1000, 5))

    def ours():
        optimizer = hb.Optimizer(hb.Reals(0, 1, size=5), known=(points, scores), seed=1)
        return optimizer.predict(others)

    def theirs():
        kernel = kernels.Matern(np.ones(5), nu=2.5) + kernels.WhiteKernel()
        with warnings.catch_warnings(action="ignore"):  # of hyperparameters at their bounds
            model = GaussianProcessRegressor(kernel, normalize_y=True).fit(points, scores)
        return model.predict(others, return_std=True)

    return ours, theirs


def _ask(rows, folder):
    (model := folder / "model.py").write_text(_LAB)
    header = "x0,x1,x2,x3,x4,fun"
    table = np.column_stack(_experiments(rows))
    np.savetxt(folder / "done.csv", table, "%.4f", ",", header=header, comments="")
    command, bare = beside_numba("ask", model, folder / "lab.csv", "--count", 8, "--seed", 1)

    def ours():
        shutil.copy(folder / "done.csv", folder / "lab.csv")
        command()

    return ours, bare


def _checkpoint(evaluations, folder):
    options = {"algorithm": hb.GA(), "max_evals": evaluations, **_QUIET}
    hb.minimize(_first, hb.Reals(0, 1, size=20), checkpoint=folder / "a.ckpt", **options)
    return folder / "a.ckpt"


def _load(evaluations, folder):
    path = _checkpoint(evaluations, folder)
    files = [path, *folder.glob("*.evaluations/*")]
    return partial(hb.load, path), lambda: [dict(np.load(file)) for file in files]


def _status(evaluations, folder):
    return beside_numba("status", _checkpoint(evaluations, folder))


def campaigns():
    yield Case("predict", "Optimizer", (50, 500), "rows", "scikit-learn's GP", _predict)
    yield Case("ask, eight", "command", (48, 4800), "rows", "import numba", _ask)
    yield Case("load", "call", (2000, 200_000), "rows", "numpy.load", _load)
    yield Case("status", "command", (2000, 200_000), "rows", "import numba", _status)
