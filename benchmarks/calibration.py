"""Fitting models to noisy data from wide bounds. See docs/benchmarks/calibration.md."""

import contextlib
import warnings

import numpy as np
from numpy import cos, exp, pi, sin
from scipy.optimize import least_squares
from scipy.special import erf, j0

import heritable as hb

T = np.linspace(0.01, 1, 80)
INSTANCES = range(301, 311)
RATIO = 30  # of the bounds


def logistic_steps(p):
    return p[0] / (1 + exp((p[1] - T) / p[2])) + p[3] / (1 + exp((p[4] - T) / p[5]))


def impedance(p):
    s = 1j * 10 ** (4 * T[::2])
    z = p[0] + p[1] / (1 + s * p[2]) + p[3] / (1 + s * p[4])
    return np.append(z.real, z.imag)


def voigt(p):
    u = ((T - p[1]) / p[2]) ** 2
    return p[0] * exp(-u) + p[3] / (1 + u) + p[4] * T


MODELS = {  # each with its true parameters
    "stretched decay": (lambda p: p[0] * exp(-((T / p[1]) ** p[2])) + p[3], [4, 0.3, 0.7, 0.5]),
    "Gompertz": (lambda p: p[0] * exp(-p[1] * exp(-p[2] * T)), [90, 6, 7]),
    "substrate inhibition": (lambda p: p[0] * T / (p[1] + T + T**2 / p[2]), [12, 0.08, 0.4]),
    "diffusion": (lambda p: p[0] * (1 - erf((T - p[1]) / p[2])) + p[3], [2, 0.45, 0.15, 0.3]),
    "two transitions": (logistic_steps, [3, 0.25, 0.03, 2, 0.7, 0.06]),
    "impedance": (impedance, [10, 100, 0.05, 60, 0.001]),
    "pseudo-Voigt": (voigt, [2, 0.4, 0.05, 1, 0.8]),
    "diffraction": (lambda p: p[0] * j0(p[1] * T) ** 2 + p[2], [5, 17, 0.2]),
    "Rabi": (lambda p: p[0] * (1 - exp(-p[1] * T) * cos(2 * pi * p[2] * T)), [0.5, 1.8, 4.4]),
    "tides": (lambda p: p[0] * sin(p[1] * T) + p[2] * sin(p[3] * T) + p[4], [2, 12, 1, 29, 5]),
}


class Ended(BaseException):
    """No optimiser catches it."""


class Job:
    def __init__(self, name, instance, calls, digits):
        self.model, truth = MODELS[name]
        rng = np.random.default_rng([instance, 1])  # a stream that no optimiser has
        clean = self.model(np.array(truth))
        self.data = clean + 0.01 * clean.std() * rng.normal(size=len(clean))
        self.low = truth / RATIO ** rng.uniform(0.1, 0.9, len(truth))
        self.high = RATIO * self.low
        self.budget = self.left = calls * (len(truth) + 1)
        self.digits = digits
        local = least_squares(lambda p: self.model(p) - self.data, truth, bounds=self.bounds)
        self.goal = 1.01 * local.fun @ local.fun
        self.is_fitted = False

    @property
    def bounds(self):
        return self.low, self.high

    def __call__(self, p):
        if self.is_fitted or not self.left:
            raise Ended
        self.left -= 1
        outputs = self.model(p)
        if self.digits:
            outputs = np.array([float(f"{value:.{self.digits}g}") for value in outputs])
        residuals = outputs - self.data
        self.is_fitted = residuals @ residuals <= self.goal
        return residuals

    def by_shares(self, shares):
        return self(self.low * RATIO ** shares.clip(0, 1))


def on_log_scale(job, seed):
    hb.least_squares(job, hb.Reals(*job.bounds, log=True), max_evals=job.budget, seed=seed)


def in_plain_bounds(job, seed):
    hb.least_squares(job, hb.Reals(*job.bounds), max_evals=job.budget, seed=seed)


def told_the_sum(job, seed):
    space = hb.Reals(*job.bounds, log=True)
    hb.minimize(lambda p: sum(job(p) ** 2), space, max_evals=job.budget, seed=seed)


def random_starts(job, seed):
    rng = np.random.default_rng(seed)
    while True:
        yield rng.uniform(0.2, 0.8, len(job.low))


def scipy(job, seed):
    step = 1e-3 if job.digits else None
    for start in random_starts(job, seed):
        least_squares(job.by_shares, start, bounds=(0, 1), ftol=1e-4, diff_step=step)


def dfo_ls(job, seed):
    import dfols

    np.random.seed(seed)
    for start in random_starts(job, seed):
        bounds = np.zeros_like(start), np.ones_like(start)
        dfols.solve(job.by_shares, start, bounds=bounds, rhoend=1e-4, do_logging=False)


METHODS = {
    "`log=True`": on_log_scale,
    "Plain bounds": in_plain_bounds,
    "Told the sum": told_the_sum,
    "SciPy": scipy,
    "DFO-LS": dfo_ls,
}


def fits(method, name, instance, calls, digits):
    with warnings.catch_warnings(), contextlib.suppress(Ended):
        warnings.simplefilter("ignore")
        job = Job(name, instance, calls, digits)
        method(job, instance)
    return job.is_fitted


def calibration():
    yield ["Share fitted, by calls per parameter", *METHODS]
    settings = {"20": (20, None), "200": (200, None), "50, rounded to four digits": (50, 4)}
    for label, setting in settings.items():
        shares = (
            np.mean([fits(method, name, k, *setting) for name in MODELS for k in INSTANCES])
            for method in METHODS.values()
        )
        yield [label, *(f"{share:.2f}" for share in shares)]


TABLES = {"calibration": calibration}
