"""`Shares`, `OneOf` and `List` beside the dicts of plain spaces that would stand in for them."""

import numpy as np

import heritable as hb
from heritable import List, OneOf, Shares

SEEDS = range(201, 211)  # each also draws its own instance; the design was tuned on lower ones
ASSETS, HELD = 50, 8


def market(seed, n=ASSETS):
    """Mean returns and covariances of a model with five factors."""
    rng = np.random.default_rng(seed)
    loadings = rng.normal(0, 0.07, (n, 5)) + np.array([0.12, 0, 0, 0, 0])
    covariances = loadings @ loadings.T + np.diag(rng.uniform(0.08, 0.3, n) ** 2)
    return 0.3 * np.sqrt(np.diag(covariances)) + rng.normal(0, 0.03, n), covariances


def normalised(function):
    """The function of weights, as one of a mask and a number per asset."""

    def of_dict(p):
        weights = (p["raw"] + 1e-12) * p.get("held", True)
        return function(weights / weights.sum())

    return of_dict


def masked(n=ASSETS, most=HELD):
    return {"held": hb.Subset(n, size=(1, most)), "raw": hb.Reals(0, 1, size=n)}


def portfolio_volume(seed, budget, stand_in):
    """As a share of the box from no risk and the best return to the worst risk and return."""
    means, covariances = market(seed)

    def risk_and_loss(weights):
        return np.sqrt(weights @ covariances @ weights), -means @ weights

    function = normalised(risk_and_loss) if stand_in else risk_and_loss
    front = hb.pareto(function, stand_in or Shares(ASSETS, most=HELD), max_evals=budget, seed=seed)
    risk = np.sqrt(covariances.diagonal().max())
    return front.hypervolume([risk, -means.min()]) / (risk * np.ptp(means))


def portfolios():
    yield ["Evaluations", "`Shares`", "`Subset` of 1 to 8", "`Subset` of 8", "Runs won by `Shares`"]
    stand_ins = None, masked(), masked() | {"held": hb.Subset(ASSETS, size=HELD)}
    for budget in 1000, 5000, 25_000:
        volumes = np.array([[portfolio_volume(s, budget, x) for x in stand_ins] for s in SEEDS])
        wins = (volumes.argmax(axis=1) == 0).sum()
        yield [
            f"{budget:,}",
            *(f"{v:.4f}" for v in volumes.mean(axis=0)),
            f"{wins} of {len(SEEDS)}",
        ]


# Each problem gives a function and its space, and then the same for the stand-in.


def least_variance(seed):
    covariances = market(seed, 20)[1]

    def variance(weights):
        return weights @ covariances @ weights

    return variance, Shares(20), normalised(variance), {"raw": hb.Reals(0, 1, size=20)}


def index_tracking(seed):
    covariances = market(seed)[1]

    def error(weights):
        return (weights - 1 / ASSETS) @ covariances @ (weights - 1 / ASSETS)

    return error, Shares(ASSETS, most=HELD), normalised(error), masked()


def model_choice(seed):
    """Four models with two to five numbers each, in rotated bowls of different depths."""
    rng = np.random.default_rng(seed)
    branches = {k: {f"x{k}": hb.Reals(-1, 1, size=2 + k)} for k in range(4)}
    bowls = [(rng.normal(size=(n, n)), rng.uniform(-0.8, 0.8, n)) for n in range(2, 6)]
    floors = rng.permutation([0.01, 0.03, 0.1, 0.3])

    def error(p):
        matrix, centre = bowls[p["model"]]
        return floors[p["model"]] + ((matrix @ (p[f"x{p['model']}"] - centre)) ** 2).sum()

    flat = {name: space for branch in branches.values() for name, space in branch.items()}
    return error, {"model": OneOf(branches)}, error, {"model": hb.Choice(range(4))} | flat


def padded(function):
    return lambda p: function(p["items"][: p["length"]])


def spline(seed):
    """A broken line through up to 12 points, each of which has a price."""
    rng, grid = np.random.default_rng(seed), np.linspace(0, 1, 100)
    curve = np.interp(grid, [0, *np.sort(rng.random(4)), 1], rng.random(6))

    def error(points):
        x, y = np.array(sorted(map(tuple, points))).T
        return ((np.interp(grid, x, y) - curve) ** 2).mean() + 1e-4 * len(points)

    stand_in = {"length": hb.Integers(2, 12), "items": hb.Reals(0, 1, size=(12, 2))}
    return error, List(hb.Reals(0, 1, size=2), (2, 12)), padded(error), stand_in


def spelling(seed):
    """One more than the edit distance to a word of 15 letters from an alphabet of 12."""
    word = np.random.default_rng(seed).integers(12, size=15)

    def distance(letters):
        row = steps = np.arange(len(word) + 1)
        for i, letter in enumerate(letters, 1):
            row = np.append(i, np.minimum(row[1:] + 1, row[:-1] + (word != letter)))
            row = np.minimum.accumulate(row - steps) + steps
        return 1 + row[-1]

    stand_in = {"length": hb.Integers(1, 25), "items": hb.Choice(range(12), size=25)}
    return distance, List(hb.Choice(range(12)), (1, 25)), padded(distance), stand_in


PROBLEMS = {
    "`Shares`: least variance of 20 assets": least_variance,
    "`Shares`: tracking 50 assets with 8": index_tracking,
    "`OneOf`: four models, 14 numbers": model_choice,
    "`List`: a spline of 2 to 12 points": spline,
    "`List`: a word of unknown length": spelling,
}


def costs(problem, seed, budget):
    function, space, *stand_in = problem(seed)
    runs = (function, space, None), (function, space, hb.GA()), (*stand_in, None)
    return [hb.minimize(f, x, algorithm=a, max_evals=budget, seed=seed).fun for f, x, a in runs]


def single_objective():
    yield ["Problem", "Evaluations", "Default", "`GA()`", "Stand-in"]
    for name, problem in PROBLEMS.items():
        for budget in 300, 3000:
            means = np.exp(np.log([costs(problem, seed, budget) for seed in SEEDS]).mean(axis=0))
            yield [name, f"{budget:,}", *(f"{mean:.3g}" for mean in means)]


TABLES = {"spaces-portfolio": portfolios, "spaces-single": single_objective}
