"""Recovering laws from data with the errors that measurements have, beside Operon at equal time."""

import warnings

import numpy as np
from numpy import exp, log, sin, sqrt

from benchmarks.formulas import OPERONS_FUNCTIONS, fitted_operon

SECONDS, SEED, TEST_ROWS = 3, 41, 2000
SPARE_NODES = 4

# Name: (formula, its nodes, low, high). None of these played a part in the design.
LAWS = {
    "Coulomb": (lambda q, r: 8.99 * q / r**2, 6, 0.5, 10),
    "Escape speed": (lambda m, r: 11.2 * sqrt(m / r), 6, 0.1, 20),
    "Poiseuille": (lambda p, r, n: 0.393 * p * r**4 / n, 9, 1, 4),
    "Charging": (lambda v, t: v * (1 - exp(-0.6 * t)), 8, 0.3, 8),
    "Impedance": (lambda r, f: sqrt(r**2 + 2.5 * f**2), 8, 0.5, 20),
    "Rocket": (lambda v, m: 1.7 * v * log(1 + m), 8, 0.5, 20),
    "Divider": (lambda v, r: v * r / (4.7 + r), 7, 0.5, 30),
    "Slope": (lambda m, a: 9.81 * m * sin(a), 6, 0.1, 1.5),
    "Heat transfer": (lambda r, p: 0.023 * r**0.8 * p**0.4, 9, 1, 100),
    "Van der Waals": (lambda t, v: 8.3 * t / (v - 0.4), 7, 1, 10),
}


def slipped(y, rng):
    """Errors of 1%, and three decimal points in the wrong place."""
    factors = rng.normal(1, 0.01, len(y))
    factors[:3] *= [10, 0.1, 10]
    return y * factors


# Name: (rows, what becomes of their targets).
ERRORS = {
    "Even, a tenth of the least value": (100, lambda y, rng: rng.normal(y, 0.1 * y.min())),
    "3%": (100, lambda y, rng: rng.normal(y, 0.03 * y)),
    "20%, on 600 rows": (600, lambda y, rng: rng.normal(y, 0.2 * y)),
    "Counts, from 100 up": (100, lambda y, rng: rng.poisson(100 * y / y.min()) * y.min() / 100),
    "1%, and three slipped decimal points": (100, slipped),
    "0.5%, on 15 rows": (15, lambda y, rng: rng.normal(y, 0.005 * y)),
    "Rounding to three digits": (100, lambda y, rng: np.array([float(f"{v:.3g}") for v in y])),
}


def is_close(predicted, truth):
    misses = abs(log(predicted / truth))
    return np.quantile(misses, 0.99) < 0.1 and misses.max() < log(2)


def outcomes(law, errors, seed):
    """Whether Operon's choice is close, whether any of its front is, and the same for ours."""
    from heritable.sklearn import SymbolicRegressor

    formula, nodes, low, high = law
    rows, spoil = errors
    used = formula.__code__.co_argcount
    rng = np.random.default_rng(seed)
    X, fresh = (exp(rng.uniform(log(low), log(high), (n, used + 1))) for n in (rows, TEST_ROWS))
    exact = formula(*X.T[:used])
    y = spoil(exact, rng)
    truth = formula(*fresh.T[:used])
    noise = max(np.std(y - exact), 0.01 * y.std())
    theirs = fitted_operon(X, y, seed, noise, SECONDS, [*OPERONS_FUNCTIONS, "square", "tanh"])
    front = [theirs.evaluate_model(member["tree"], fresh) for member in theirs.pareto_front_]
    ours = SymbolicRegressor(max_time=SECONDS, n_jobs=1, random_state=seed).fit(X, y)
    return [
        is_close(theirs.predict(fresh), truth),
        any(is_close(predicted, truth) for predicted in front),
        is_close(ours.predict(fresh), truth) and ours.formula_.size <= nodes + SPARE_NODES,
    ]


def recovery():
    shares = {}
    with warnings.catch_warnings(action="ignore"):
        for name, errors in ERRORS.items():
            trials = [outcomes(law, errors, seed) for seed, law in enumerate(LAWS.values(), SEED)]
            shares[name] = np.mean(trials, axis=0)
    shares["Mean"] = np.mean(list(shares.values()), axis=0)
    rows = [[name, *(f"{share:.2f}" for share in row)] for name, row in shares.items()]
    return [["Errors", "Operon", "Operon, hindsight", "heritable"], *rows]


TABLES = {"formulas-measured": recovery}
