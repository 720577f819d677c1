"""The default with few evaluations, beside SciPy's COBYQA, Optuna and pymoo.

Optuna's Gaussian-process sampler is included where torch is installed. If EXPENSIVE_CACHE names a
file, the peers' results are kept there.
"""

import contextlib
import importlib.util
import os
import shelve
import time
import warnings
from functools import cache, partial

import numpy as np

import heritable as hb

SEEDS = range(2001, 2007)  # none was used in tuning


def _kept(key, measure):
    if not (path := os.environ.get("EXPENSIVE_CACHE")):
        return measure()
    with shelve.open(path) as shelf:
        if key in shelf:
            return shelf[key]
    value = measure()
    with shelve.open(path) as shelf:
        return shelf.setdefault(key, value)


def _suggest(trial, space, prefix=""):
    """The same dict of spaces, for Optuna."""
    point = {}
    for name, own in space.items():
        if isinstance(own, dict):
            point[name] = trial.suggest_categorical(prefix + name, list(own))
            point |= _suggest(trial, own[point[name]], f"{point[name]}.")
        elif isinstance(own, list):
            point[name] = trial.suggest_categorical(prefix + name, own)
        else:
            suggest = trial.suggest_int if isinstance(own[0], int) else trial.suggest_float
            point[name] = suggest(prefix + name, *own[:2], log="log" in own)
    return point


def _our_space(space):
    def convert(own):
        if isinstance(own, dict):
            return hb.OneOf({name: _our_space(branch) for name, branch in own.items()})
        if isinstance(own, list):
            return hb.Choice(own)
        return (hb.Integers if isinstance(own[0], int) else hb.Reals)(*own[:2], log="log" in own)

    return {name: convert(own) for name, own in space.items()}


def ours(fitness, space, budget, seed, batch=None, objectives=1, **options):
    options |= {"max_evals": budget, "seed": seed, "batch_size": batch, "progress": False}
    if objectives == 1:
        hb.minimize(fitness, _our_space(space), **options)
    else:
        hb.pareto(fitness, _our_space(space), ["min"] * objectives, **options)


def optuna(sampler, fitness, space, budget, seed, batch=None, objectives=1):
    import optuna

    optuna.logging.disable_default_handler()
    study = optuna.create_study(
        sampler=getattr(optuna.samplers, sampler)(seed=seed), directions=["minimize"] * objectives
    )
    for _ in range(budget // (batch or 1)):
        trials = [study.ask() for _ in range(batch or 1)]
        for trial, point in [(trial, _suggest(trial, space)) for trial in trials]:
            study.tell(trial, fitness(point))


def cobyqa(fitness, space, budget, seed):
    """Started again, from a random point near the middle, whenever it converges."""
    from scipy.optimize import minimize

    rng, bounds = np.random.default_rng(seed), np.array(list(space.values()))
    options = {"scale": True, "initial_tr_radius": 0.5, "final_tr_radius": 2e-4}
    while budget > 0:
        start = bounds[:, 0] + rng.uniform(0.3, 0.7, len(bounds)) * np.ptp(bounds, axis=1)
        budget -= minimize(
            lambda x: fitness(dict(zip(space, x, strict=True))),
            start,
            method="COBYQA",
            bounds=bounds,
            options=options | {"maxfev": budget},
        ).nfev


def nsga2(fitness, space, budget, seed, objectives):
    """With a population of 20, as its usual 100 would leave two generations."""
    from pymoo.algorithms.moo.nsga2 import NSGA2
    from pymoo.optimize import minimize
    from pymoo.problems.functional import FunctionalProblem

    class Problem(FunctionalProblem):
        def _evaluate(self, x, out, *args, **kwargs):
            out["F"] = np.array(fitness(dict(zip(space, x, strict=True))))

    low, high = np.array(list(space.values())).T
    problem = Problem(len(space), [None] * objectives, xl=low, xu=high)
    minimize(problem, NSGA2(pop_size=20), ("n_eval", budget), seed=seed)


TPE, GP = partial(optuna, "TPESampler"), partial(optuna, "GPSampler")


def _scores(label, method, name, fitness, space, budget, seed, **options):
    """Every score of a run, and the CPU seconds per evaluation that the method itself took."""

    def measure():
        scores, inside = [], []

        def recorded(point):
            start = time.process_time()
            scores.append(fitness(point))
            inside.append(time.process_time() - start)
            return scores[-1]

        start = time.process_time()
        with warnings.catch_warnings(), contextlib.redirect_stdout(None):
            warnings.simplefilter("ignore")
            method(recorded, space, budget, seed, **options)
        return np.array(scores[:budget]), (time.process_time() - start - sum(inside)) / budget

    key = repr((label, name, budget, seed, options))
    return measure() if "heritable" in label else _kept(key, measure)


def _bbob(number, seed):
    import ioh

    size = 5 if number % 2 else 10
    function = ioh.get_problem(number, seed, size)
    space = {f"x{i}": (-5.0, 5.0) for i in range(size)}
    return (lambda p: function(list(p.values())) - function.optimum.y), space


def _gains(label, method, budget, seeds, **options):
    gains, seconds = [], []
    for seed in seeds:
        for number in range(1, 25):
            fitness, space = _bbob(number, seed)
            draws = np.random.default_rng(seed).uniform(-5, 5, (5, budget, len(space)))
            chance = np.median([min(fitness(dict(enumerate(x))) for x in run) for run in draws])
            scores, own = _scores(label, method, number, fitness, space, budget, seed, **options)
            gains.append(np.clip(np.log10(chance / max(scores.min(), 1e-99)), -1, 3))
            seconds.append(own)
    return f"{np.mean(gains):.2f} ({1000 * np.median(seconds):.1f} ms)"


def functions(seeds=SEEDS[:1]):
    methods = {
        "heritable": ours,
        "heritable, `expensive=False`": partial(ours, expensive=False),
        "COBYQA": cobyqa,
        "Optuna TPE": TPE,
    }
    yield "Evaluations", *methods
    yield 100, *(_gains(*method, 100, seeds) for method in methods.items())
    yield (
        300,
        *(_gains(*method, 300, seeds) if method[1] != TPE else "" for method in methods.items()),
    )
    in_eights = (_gains(*m, 96, seeds, batch=8) if m[1] != cobyqa else "" for m in methods.items())
    yield "96, eight at a time", *in_eights


@cache
def _jobs():
    """Each is a name, a function from parameters to a validation loss, and a space."""
    from sklearn import datasets, metrics
    from sklearn.decomposition import PCA
    from sklearn.ensemble import GradientBoostingRegressor
    from sklearn.kernel_ridge import KernelRidge
    from sklearn.linear_model import SGDClassifier
    from sklearn.neighbors import KNeighborsClassifier
    from sklearn.neural_network import MLPRegressor
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import scale
    from sklearn.svm import SVC, SVR
    from sklearn.tree import DecisionTreeRegressor

    def job(make, data, training, loss=metrics.mean_squared_error, output="predict"):
        order = np.random.default_rng(0).permutation(len(data[1]))
        X, y = scale(data[0])[order], data[1][order]

        def validation_loss(point):
            model = make(**point).fit(X[:training], y[:training])
            return min(loss(y[training:], getattr(model, output)(X[training:])), 1e6)

        return validation_loss

    friedman = datasets.make_friedman1(700, noise=1, random_state=0)
    digits = tuple(part[:800] for part in datasets.load_digits(return_X_y=True))
    cancer, diabetes = (
        load(return_X_y=True) for load in (datasets.load_breast_cancer, datasets.load_diabetes)
    )
    errors = metrics.zero_one_loss
    return {
        "Gradient boosting, Friedman 1": (
            job(partial(GradientBoostingRegressor, n_estimators=25, random_state=0), friedman, 250),
            {
                "learning_rate": (0.005, 1.0, "log"),
                "max_depth": (1, 8),
                "min_samples_leaf": (1, 60, "log"),
                "subsample": (0.3, 1.0),
                "max_features": (0.1, 1.0),
            },
        ),
        "SVR, Friedman 1": (
            job(partial(SVR, max_iter=5000), friedman, 200),
            {"C": (1e-2, 1e4, "log"), "gamma": (1e-5, 10.0, "log"), "epsilon": (1e-3, 10.0, "log")},
        ),
        "SVC with branches, digits": (
            job(SVC, digits, 200, errors),
            {
                "C": (1e-3, 1e3, "log"),
                "kernel": {
                    "linear": {},
                    "rbf": {"gamma": (1e-5, 1.0, "log")},
                    "poly": {"gamma": (1e-5, 1.0, "log"), "degree": (2, 5), "coef0": (0.0, 3.0)},
                },
            },
        ),
        "Kernel ridge, diabetes": (
            job(KernelRidge, diabetes, 220),
            {
                "alpha": (1e-6, 100.0, "log"),
                "gamma": (1e-5, 10.0, "log"),
                "kernel": ["rbf", "laplacian", "poly"],
            },
        ),
        "Neural network, Friedman 1": (
            job(partial(MLPRegressor, max_iter=20, batch_size=50, random_state=0), friedman, 250),
            {
                "hidden_layer_sizes": (4, 64, "log"),
                "learning_rate_init": (1e-4, 1.0, "log"),
                "alpha": (1e-6, 10.0, "log"),
                "beta_1": (0.0, 0.99),
                "activation": ["relu", "tanh", "logistic"],
            },
        ),
        "Decision tree, Friedman 1": (
            job(partial(DecisionTreeRegressor, random_state=0), friedman, 350),
            {
                "max_depth": (1, 20),
                "min_samples_leaf": (1, 60, "log"),
                "min_samples_split": (2, 60, "log"),
                "max_features": (0.1, 1.0),
                "ccp_alpha": (1e-4, 10.0, "log"),
                "splitter": ["best", "random"],
            },
        ),
        "PCA and neighbours, digits": (
            job(
                lambda n_components, whiten, **rest: make_pipeline(
                    PCA(n_components, whiten=whiten, svd_solver="covariance_eigh"),
                    KNeighborsClassifier(algorithm="brute", **rest),
                ),
                digits,
                300,
                lambda y, chances: ((np.eye(10)[y] - chances) ** 2).sum(axis=1).mean(),
                "predict_proba",
            ),
            {
                "n_components": (2, 50),
                "whiten": [False, True],
                "n_neighbors": (1, 50, "log"),
                "weights": ["uniform", "distance"],
                "p": [1, 2],
            },
        ),
        "Elastic-net SGD, breast cancer": (
            job(
                partial(
                    SGDClassifier, "log_loss", penalty="elasticnet", max_iter=10, random_state=0
                ),
                cancer,
                250,
                metrics.log_loss,
                "predict_proba",
            ),
            {
                "alpha": (1e-7, 1.0, "log"),
                "l1_ratio": (0.0, 1.0),
                "eta0": (1e-5, 10.0, "log"),
                "learning_rate": ["constant", "invscaling", "optimal"],
            },
        ),
    }


def _mean_and_error(values):
    mean, error = np.mean(values), np.std(values, ddof=1) / np.sqrt(len(values))
    digits = max(2 - int(np.floor(np.log10(abs(mean) or 1))), 0)
    return f"{mean:.{digits}f} ± {error:.{digits}f}"


def tuning(seeds=SEEDS):
    methods = {"heritable": ours, "Optuna TPE": TPE}
    if importlib.util.find_spec("torch"):
        methods["Optuna GP"] = GP
    yield "Job", *methods
    for name, job in _jobs().items():
        runs = [
            [_scores(*m, name, *job, 60, seed)[0].min() for seed in seeds] for m in methods.items()
        ]
        yield name, *map(_mean_and_error, runs)


def fronts(seeds=SEEDS[:3]):
    import moocore
    from pymoo.problems import get_problem

    methods = {"heritable": ours, "pymoo NSGA-II": nsga2, "Optuna TPE": TPE}
    yield "Problem", "Variables", *methods
    for name, settings, reference in [
        ("zdt2", {"n_var": 8}, [1.1, 3]),
        ("zdt4", {"n_var": 3}, [1.1, 20]),
        ("dtlz5", {"n_var": 6, "n_obj": 2}, [1.1, 1.1]),
        ("wfg4", {"n_var": 6, "n_obj": 2}, [2.2, 4.4]),
        ("wfg6", {"n_var": 8, "n_obj": 2}, [2.2, 4.4]),
        ("wfg7", {"n_var": 6, "n_obj": 2}, [2.2, 4.4]),
    ]:
        problem = get_problem(name, **settings)
        space = {
            f"x{i}": (low, high)
            for i, (low, high) in enumerate(np.transpose(problem.bounds()) * 1.0)
        }
        job = (
            name,
            lambda p, problem=problem: problem.evaluate(np.array([*p.values()])).tolist(),
            space,
        )
        runs = [
            [_scores(*m, *job, 200, s, objectives=2)[0] for s in seeds] for m in methods.items()
        ]
        volumes = [[moocore.hypervolume(run, ref=reference) for run in own] for own in runs]
        yield name.upper(), len(space), *map(_mean_and_error, volumes)


TABLES = {"expensive-functions": functions, "expensive-tuning": tuning, "expensive-fronts": fronts}
