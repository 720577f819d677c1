"""The models on constrained designs with published optima, beside SciPy's COBYQA and SLSQP."""

import contextlib
import warnings
from functools import partial
from math import inf, log, pi, sqrt

import numpy as np

import heritable as hb
from benchmarks.constraints import beam, g03, g05, g13, spring, vessel

SEEDS = range(3001, 3007)  # none was used in tuning
CALLS, GAP = 10, 0.01  # the budget is CALLS * (variables + 1)
SLACK, TOLERANCE = 1e-6, 1e-4  # by which an inequality and an equality may be missed
WIRES = [0.009, 0.0095, 0.0104, 0.0118, 0.0128, 0.0132, 0.014, 0.015, 0.0162, 0.0173, 0.018]
WIRES += [0.02, 0.023, 0.025, 0.028, 0.032, 0.035, 0.041, 0.047, 0.054, 0.063, 0.072, 0.08]
WIRES += [0.092, 0.105, 0.12, 0.135, 0.148, 0.162, 0.177, 0.192, 0.207, 0.225, 0.244, 0.263]
WIRES += [0.283, 0.307, 0.331, 0.362, 0.394, 0.4375, 0.5]


def reducer(face, module, teeth, first, second, thin, thick):
    """Golinski's speed reducer."""
    weight = 0.7854 * face * module**2 * (3.3333 * teeth**2 + 14.9334 * teeth - 43.0934)
    weight += 7.4777 * (thin**3 + thick**3) - 1.508 * face * (thin**2 + thick**2)
    weight += 0.7854 * (first * thin**2 + second * thick**2)
    pitch = module * teeth
    shares = [
        27 / (face * module * pitch),
        397.5 / (face * pitch**2),
        1.93 * first**3 / (pitch * thin**4),
        1.93 * second**3 / (pitch * thick**4),
        sqrt((745 * first / pitch) ** 2 + 16.9e6) / (110 * thin**3),
        sqrt((745 * second / pitch) ** 2 + 157.5e6) / (85 * thick**3),
        pitch / 40,
        5 * module / face,
        face / (12 * module),
        (1.5 * thin + 1.9) / first,
        (1.1 * thick + 1.9) / second,
    ]
    return weight, np.subtract(shares, 1), []


def coil(gauge, diameter, turns):
    """Sandgren's (1990) spring of stock wire."""
    wire = WIRES[gauge]
    index = diameter / wire
    wahl = (4 * index - 1) / (4 * index - 4) + 0.615 / index
    rate = 11.5e6 * wire**4 / (8 * turns * diameter**3)
    limits = [
        8000 * wahl * diameter / (pi * wire**3) - 189_000,
        1000 / rate + 1.05 * (turns + 2) * wire - 14,
        0.2 - wire,
        3 - index,
        300 / rate - 6,
        1.25 - 700 / rate,
    ]
    return pi**2 * diameter * wire**2 * (turns + 2) / 4, limits, []


def synthesis(a, b, c, p, q, r, s):
    """The process synthesis of Yuan et al. (1988)."""
    cost = (p - 1) ** 2 + (q - 2) ** 2 + (r - 1) ** 2 - log(s + 1)
    cost += (a - 1) ** 2 + (b - 2) ** 2 + (c - 3) ** 2
    limits = [p + q + r + a + b + c - 5, r + a * a + b * b + c * c - 5.5]
    limits += [p + a - 1.2, q + b - 1.8, r + c - 2.5, s + a - 1.2]
    limits += [q + b * b - 1.64, r + c * c - 4.25, q + c * c - 4.64]
    return cost, limits, []


def flowsheet(a, b, p, q, r):
    """Kocis and Grossmann (1988)."""
    limits = [a + p - 1.6, 1.333 * b + q - 3, r - p - q]
    balances = [a * a + p - 1.25, b**1.5 + 1.5 * q - 3]
    return 2 * a + 3 * b + 1.5 * p + 2 * q - r / 2, limits, balances


def truss(*areas):
    """The ten-bar cantilever, in inches and kips, with limits on stress and deflection."""
    nodes = 360 * np.array([[2, 1], [2, 0], [1, 1], [1, 0], [0, 1], [0, 0]])
    bars = np.array([[4, 2, 5, 3, 2, 0, 4, 5, 2, 3], [2, 0, 3, 1, 3, 1, 3, 2, 1, 0]])
    spans = nodes[bars[1]] - nodes[bars[0]]
    lengths = np.linalg.norm(spans, axis=1)
    ends = np.eye(6)[bars[1]] - np.eye(6)[bars[0]]
    strains = (ends[:, :4, None] * spans[:, None]).reshape(10, 8) / lengths[:, None] ** 2
    stiffness = 1e4 * (strains.T * lengths * areas) @ strains
    moves = np.linalg.solve(stiffness, [0, 0, 0, -100, 0, 0, 0, -100])
    shares = np.append(1e4 * strains @ moves / 25, moves / 2)
    return 0.1 * lengths @ areas, np.append(shares, -shares) - 1, []


LOADS = np.geomspace(0.01, 10, 30)


def members(*areas):
    """The compliance of thirty members under one limit on volume."""
    return (LOADS / areas).sum(), [np.mean(areas) - 1], []


SHAFTS = [(7.3, 8.3), (7.3, 8.3), (2.9, 3.9), (5.0, 5.5)]
# The model, the bounds and the optimum. Whole bounds are those of an integer.
PROBLEMS = {
    "Pressure vessel": (vessel, [(1, 99)] * 2 + [(10.0, 200.0)] * 2, 6059.714),
    "Speed reducer": (reducer, [(2.6, 3.6), (0.7, 0.8), (17, 28), *SHAFTS], 2994.471),
    "Spring of stock wire": (coil, [(0, 41), (0.6, 3.0), (1, 70)], 2.65856),
    "Process synthesis": (synthesis, [(0.0, 1.2), (0.0, 1.8), (0.0, 2.5)] + [(0, 1)] * 4, 4.579582),
    "Flowsheet": (flowsheet, [(0.0, 1.6), (0.0, 2.3)] + [(0, 1)] * 3, 7.66718),
    "Welded beam": (beam, [(0.1, 2.0), (0.1, 10.0), (0.1, 10.0), (0.1, 2.0)], 1.724852),
    "Spring": (spring, [(0.05, 2.0), (0.25, 1.3), (2.0, 15.0)], 0.01266523),
    "Ten-bar truss": (truss, [(0.1, 35.0)] * 10, 5060.85),
    "Thirty members": (members, [(0.01, 10.0)] * 30, np.sqrt(LOADS).sum() ** 2 / 30),
    "g03": (g03, [(0.0, 1.0)] * 10, -1.0005),
    "g05": (g05, [(0.0, 1200.0)] * 2 + [(-0.55, 0.55)] * 2, 5126.497),
    "g13": (g13, [(-2.3, 2.3)] * 2 + [(-3.2, 3.2)] * 3, 0.0539415),
}


class SpentError(Exception):
    """The budget is used."""


class Simulator:
    """One call gives the cost and every constraint. A point that was seen before is free."""

    def __init__(self, model, bounds):
        self.model = model
        self.bounds = bounds
        self.budget = CALLS * (len(bounds) + 1)
        self.calls = {}

    def __call__(self, *point):
        if point not in self.calls:
            if len(self.calls) == self.budget:
                raise SpentError
            self.calls[point] = self.model(*point)
        return self.calls[point]

    def least(self):
        return min(
            cost if max([0, *limits]) <= SLACK and max([0, *np.abs(balances)]) <= TOLERANCE else inf
            for cost, limits, balances in self.calls.values()
        )


def ours(simulator, seed, **options):
    def outcome(point):
        cost, limits, balances = simulator(*point.values())
        return hb.Outcome(cost, constraints=limits, equalities=balances)

    space = {
        f"x{i}": (hb.Integers if isinstance(low, int) else hb.Reals)(low, high)
        for i, (low, high) in enumerate(simulator.bounds)
    }
    hb.minimize(outcome, space, max_evals=simulator.budget, seed=seed, progress=False, **options)


def scipy(method, simulator, seed, **options):
    """From the middle half of the ranges, which are scaled to 1, and again when it converges."""
    from scipy.optimize import NonlinearConstraint, minimize

    low, high = np.transpose(simulator.bounds)
    rng = np.random.default_rng(seed)

    def at(shares):
        return simulator(*(low + shares.clip(0, 1) * (high - low)).tolist())

    with contextlib.suppress(SpentError), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        while True:
            start = rng.uniform(0.25, 0.75, len(low))
            cost, limits, balances = at(start)
            constraints = [NonlinearConstraint(lambda u: at(u)[1], -inf, 0)] * bool(len(limits))
            constraints += [NonlinearConstraint(lambda u: at(u)[2], 0, 0)] * bool(len(balances))
            minimize(
                lambda u, unit=cost: at(u)[0] / abs(unit),
                start,
                method=method,
                bounds=[(0, 1)] * len(low),
                constraints=constraints,
                options=options,
            )


def _summary(method, model, bounds, optimum, seeds):
    gaps = []
    for seed in seeds:
        simulator = Simulator(model, bounds)
        method(simulator, seed)
        gaps.append(max(simulator.least() - optimum, 0) / abs(optimum))
    median = f"{np.median(gaps):.1%}" if np.median(gaps) < inf else "infeasible"
    return f"{sum(gap <= GAP for gap in gaps)} ({median})"


def designs(seeds=SEEDS):
    methods = {
        "Models": partial(ours, expensive=True),
        "Models, four at a time": partial(ours, expensive=True, batch_size=4),
    }
    peers = {
        "COBYQA": partial(scipy, "COBYQA", initial_tr_radius=0.2),
        "SLSQP": partial(scipy, "SLSQP"),
    }
    yield "Problem", "Evaluations", *methods, *peers
    for name, (model, bounds, optimum) in PROBLEMS.items():
        has_integers = any(isinstance(low, int) for low, _ in bounds)
        able = methods if has_integers else methods | peers
        cells = {label: _summary(able[label], model, bounds, optimum, seeds) for label in able}
        yield name, CALLS * (len(bounds) + 1), *(cells.get(label, "") for label in methods | peers)


TABLES = {"expensive-constraints": designs}
