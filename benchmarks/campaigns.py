"""Short campaigns of noisy experiments in batches of eight, and the errors of `predict`.

Optuna's Gaussian-process sampler needs torch. If EXPENSIVE_CACHE names a file, its runs are kept
there. No problem here played a part in the design.
"""

from functools import cache

import numpy as np

import heritable as hb
from benchmarks.expensive import GP, _kept, _our_space

SEEDS = range(3001, 3011)
BATCH, BUDGETS = 8, (48, 96)


def _logistic(z):
    return 1 / (1 + np.exp(-z))


def fermentation(p):
    """Rosso's cardinal temperatures, and Haldane's inhibition by the substrate."""
    vigour, best = {"wild": (0.8, 30), "evolved": (1, 33), "hardy": (0.7, 36)}[p["strain"]]
    t, low, high = p["celsius"], 8, best + 11
    slope = (best - low) * (t - best) - (best - high) * (best + low - 2 * t)
    warmth = (t - high) * (t - low) ** 2 / ((best - low) * slope)
    acidity = np.exp(-(((p["ph"] - 5.4 - 0.004 * p["sugar"]) / 1.3) ** 2))
    feeding = p["sugar"] / (12 + p["sugar"] + p["sugar"] ** 2 / (250 * p["air"]))
    return 160 * vigour * max(warmth, 0) * acidity * feeding * np.exp(-0.25 * p["air"])


def amplification(p):
    """A polymerase chain reaction, whose by-products grow with salt and a cool annealing."""
    melting = 60 + 3 * np.log(p["salt"]) + np.log(p["primer"])
    bound = _logistic((melting - p["celsius"]) / 2.5) * p["primer"] / (p["primer"] + 0.05)
    made = _logistic(0.45 * p["cycles"] * bound * p["salt"] / (p["salt"] + 0.4) - 5)
    stray = np.exp((melting - 11 - p["celsius"]) / 4) * (p["cycles"] / 30) ** 2 * (1 + p["primer"])
    return 100 * made / (1 + stray)


def coating(p):
    """An oblique ridge in five settings. Two more do nothing."""
    a, b, c, d, e = (p[name] for name in "abcde")
    misses = [2 * (a + b - 1.1), a - b + 0.3, 1.5 * (c - 0.8 * a), d - 0.25, 0.7 * (e + d - 1)]
    return 100 / (1 + 2 * np.sum(np.square(misses)))


def alloy(p):
    """A broad phase, and a narrower one that is harder."""
    x = np.array([p["a"], p["b"], p["c"]])
    broad = 75 * np.exp(-np.sum((x - [0.3, 0.65, 0.4]) ** 2) / 0.25)
    return broad + 85 * np.exp(-np.sum((x - [0.8, 0.25, 0.7]) ** 2 / [0.06, 0.1, 0.15]))


def extraction(p):
    """The best pressure lies at its bound, and heat spoils the product."""
    power, harm = {"water": (0.5, 0.6), "ethanol": (1, 1), "acetone": (1.3, 2.5)}[p["solvent"]]
    heat = (p["celsius"] - 60) / 25
    rate = 0.04 * power * np.exp(0.6 * heat) * p["bar"] ** 0.3 / p["grain"] ** 0.5
    spoilt = 0.002 * harm * np.exp(1.4 * heat) * p["minutes"]
    clogged = 0.03 / p["grain"] + 0.01 * p["ratio"]
    drawn = -np.expm1(-rate * p["minutes"]) * p["ratio"] / (p["ratio"] + 2)
    return 150 * drawn * np.exp(-spoilt - clogged)


# Each has a yield of about 100 at best, its space, and the standard deviation of its noise.
PROBLEMS = {
    "Fermentation": (
        fermentation,
        {
            "strain": ["wild", "evolved", "hardy"],
            "celsius": (22.0, 42.0),
            "ph": (3.5, 8.0),
            "sugar": (5.0, 200.0, "log"),
            "air": (0.1, 3.0),
        },
        3,
    ),
    "Amplification": (
        amplification,
        {
            "celsius": (48.0, 70.0),
            "salt": (0.5, 5.0),
            "primer": (0.05, 2.0, "log"),
            "cycles": (18, 40),
        },
        5,
    ),
    "Coating": (coating, dict.fromkeys("abcdefg", (0.0, 1.0)), 3),
    "Alloy": (alloy, dict.fromkeys("abc", (0.0, 1.0)), 5),
    "Extraction": (
        extraction,
        {
            "solvent": ["water", "ethanol", "acetone"],
            "celsius": (20.0, 110.0),
            "minutes": (2.0, 240.0, "log"),
            "bar": (1.0, 10.0),
            "grain": (0.05, 3.0, "log"),
            "ratio": (2.0, 40.0),
        },
        2,
    ),
}


@cache
def _optimum(name):
    truth, space, _ = PROBLEMS[name]
    runs = (hb.maximize(truth, _our_space(space), max_evals=5000, seed=seed) for seed in (1, 2))
    return max(run.fun for run in runs)


def _measured(name, seed):
    truth, _, deviation = PROBLEMS[name]
    rng = np.random.default_rng(seed)
    return lambda point: float(truth(point) + rng.normal(0, deviation))


def _optunas_trials(name, seed):
    """It knows no budget, so a shorter campaign is the start of the longest."""

    def run():
        measure, points, scores = _measured(name, seed), [], []

        def loss(point):
            points.append(point)
            scores.append(measure(point))
            return -scores[-1]

        GP(loss, PROBLEMS[name][1], max(BUDGETS), seed, batch=BATCH)
        return points, scores

    return _kept(repr(("campaign", name, seed)), run)


def _campaign(name, seed, budget, measure=None, **options):
    measure = measure or _measured(name, seed)
    space = _our_space(PROBLEMS[name][1])
    optimizer = hb.Optimizer(space, "max", budget=budget, seed=seed, **options)
    for _ in range(budget // BATCH):
        optimizer.tell([measure(point) for point in optimizer.ask(BATCH)])
    return optimizer


def _answers(name, seed, budget):
    points, scores = (column[:budget] for column in _optunas_trials(name, seed))
    judge = hb.Optimizer(_our_space(PROBLEMS[name][1]), "max", known=(points, scores))
    return (
        _campaign(name, seed, budget, noisy=True).result.x,
        _campaign(name, seed, budget).result.x,
        points[np.argmax(scores)],
        points[np.argmax(judge.predict(points)[0])],
    )


def regrets():
    rivals = "Noise not declared", "Optuna GP", "Optuna GP, best by `predict`"
    yield "Problem", "Experiments", "`noisy=True`", *rivals
    for budget in BUDGETS:
        means = []
        for name, (truth, *_) in PROBLEMS.items():
            yields = [[truth(x) for x in _answers(name, seed, budget)] for seed in SEEDS]
            means.append(_optimum(name) - np.mean(yields, axis=0))
            yield name, budget, *(f"{mean:.2f}" for mean in means[-1])
        overall = np.exp(np.log(means).mean(axis=0))
        yield "**Geometric mean**", budget, *(f"**{mean:.2f}**" for mean in overall)


def _share_within(optimizer, truth, points):
    means, errors = optimizer.predict(points)
    return np.mean(abs(means - [truth(point) for point in points]) <= 2 * errors)


def coverage():
    yield "Scores", "Experiments", "Random points", "Next batch", "`result.fun`"
    kinds = {
        "Noisy": {"noisy": True},
        "Exact": {},
        "Noisy, `GA(population=16)`": {"algorithm": hb.GA(population=16)},
    }
    for kind, options in kinds.items():
        for budget in (16, *BUDGETS):
            shares = []
            for name, (truth, *_) in PROBLEMS.items():
                for seed in SEEDS[:4]:
                    measure = truth if kind == "Exact" else None
                    optimizer = _campaign(name, seed, budget, measure, **options)
                    space, result = optimizer.space, optimizer.result
                    anywhere = space.points_of(space.random_genomes(100, np.random.default_rng(0)))
                    places = list(anywhere), optimizer.ask(BATCH)
                    shares.append([_share_within(optimizer, truth, points) for points in places])
                    shares[-1].append(abs(result.fun - truth(result.x)) <= 2 * result.fun_error)
            *of_predict, of_answer = (f"{share:.0%}" for share in np.mean(shares, axis=0))
            yield kind, budget, *of_predict, of_answer if options.get("noisy") else ""


TABLES = {"campaigns-regret": regrets, "campaigns-coverage": coverage}
