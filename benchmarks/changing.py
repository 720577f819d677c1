"""Following problems that change. Every evaluation counts, the checks for change included."""

import random
from functools import partial

import numpy as np

import heritable as hb
from heritable.strategies import NumericSearch

SEEDS = range(1000, 1010)  # none was used in tuning
CHANGES, FEWER_CHANGES = 100, 30


def _summary(values, digits=2):
    error = np.std(values, ddof=1) / len(values) ** 0.5
    return f"{np.mean(values):.{digits}f} ± {error:.{digits}f}"


def deap_error(seed, **options):
    from deap.benchmarks import movingpeaks

    scenario = movingpeaks.SCENARIO_2 | {"lambda_": 0}
    peaks = movingpeaks.MovingPeaks(5, random.Random(seed), **scenario)
    budget, space = CHANGES * scenario["period"], hb.Reals(0, 100, size=5)
    hb.maximize(lambda x: peaks(x.tolist()), space, max_evals=budget, seed=seed, **options)
    return peaks.offlineError()


def deap_peaks():
    yield "Setting", "Offline error"
    yield "`changing=True`", _summary([deap_error(seed, changing=True) for seed in SEEDS])
    yield "Nothing said", _summary([deap_error(seed) for seed in SEEDS])


def peaks_error(seed, n=5, peaks=10, period=5000, **options):
    problem = hb.problems.MovingPeaks(n, peaks, period, seed=seed)
    hb.solve(problem, max_evals=FEWER_CHANGES * period, seed=seed, progress=False, **options)
    return problem.offline_error


def other_peaks():
    yield "Peaks", "Period", "Default", "One optimum at a time"
    for peaks, period in (1, 5000), (50, 5000), (200, 5000), (10, 500), (10, 2000):
        errors = (
            [peaks_error(seed, 5, peaks, period, algorithm=algorithm) for seed in SEEDS]
            for algorithm in (None, NumericSearch())
        )
        yield peaks, f"{period:,}", *map(_summary, errors)


def knapsack(kind, seed):
    rng = np.random.default_rng(seed)
    profits, weights = rng.integers(1, 101, (2, 100))
    room = 0.5
    if kind == "weakly correlated":
        profits = np.maximum(weights + rng.integers(-10, 11, 100), 1)
    elif kind == "strongly correlated":
        weights, room = rng.integers(1, 51, 100), 0.6
        profits = weights + rng.integers(1, 6, 100)
    problem = hb.problems.Knapsack(profits, weights, int(room * weights.sum()))
    problem.best_profit()
    return problem


def masks():
    yield "Problem", "Bits flipped", "Offline error, % of the optimum", "Recovery, evaluations"
    makers = {"OneMax": lambda seed: hb.problems.OneMax(100)}
    for kind in "independent", "weakly correlated", "strongly correlated":
        makers[f"Knapsack, {kind}"] = partial(knapsack, kind)
    for name, make in makers.items():
        for flipped in 0.1, 0.5:
            problems = [hb.problems.XorMask(make(seed), flipped, seed=seed) for seed in SEEDS]
            for seed, problem in zip(SEEDS, problems, strict=True):
                hb.solve(problem, max_evals=CHANGES * problem.period, seed=seed, progress=False)
            errors = [100 * problem.offline_error / problem.optimum for problem in problems]
            times = [problem.recovery_time for problem in problems]
            yield name, f"{flipped:.0%}", _summary(errors), _summary(times, 0)


TABLES = {"changing-deap": deap_peaks, "changing-peaks": other_peaks, "changing-masks": masks}
