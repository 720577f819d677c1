"""The default on constrained problems with published optima. See docs/benchmarks/constraints.md.

The problems named g are those of CEC 2006 (Liang et al.), whose equalities hold to within 1e-4.
"""

from collections.abc import Callable
from math import exp, pi, prod, sin, sqrt
from typing import Any, NamedTuple

import numpy as np

import heritable as hb
from heritable.strategies import NumericSearch

BUDGET, GAP = 20_000, 1e-3
SEEDS = range(301, 321)  # the design was tuned on lower seeds


class Problem(NamedTuple):
    model: Callable  # of the variables; gives the cost, the inequalities and the equalities
    space: Any
    optimum: float


def vessel(shell, head, radius, length):
    shell, head = 0.0625 * shell, 0.0625 * head
    cost = (
        0.6224 * shell * radius * length
        + 1.7781 * head * radius**2
        + shell**2 * (3.1661 * length + 19.84 * radius)
    )
    volume = pi * radius**2 * (length + 4 / 3 * radius)
    return cost, [0.0193 * radius - shell, 0.00954 * radius - head, 1_296_000 - volume], []


def beam(weld, length, height, width):
    load, span, young, shear = 6000, 14, 30e6, 12e6
    arm = sqrt(length**2 + (weld + height) ** 2) / 2
    inertia = 2 * sqrt(2) * weld * length * (length**2 / 12 + (weld + height) ** 2 / 4)
    direct, twist = load / (sqrt(2) * weld * length), load * (span + length / 2) * arm / inertia
    buckling = 4.013 * young * height * width**3 / (6 * span**2)
    buckling *= 1 - height / (2 * span) * sqrt(young / (4 * shear))
    bar = 0.04811 * height * width * (14 + length)
    limits = [
        sqrt(direct**2 + direct * twist * length / arm + twist**2) - 13_600,
        6 * load * span / (width * height**2) - 30_000,
        weld - width,
        0.10471 * weld**2 + bar - 5,
        0.125 - weld,
        4 * load * span**3 / (young * height**3 * width) - 0.25,
        load - buckling,
    ]
    return 1.10471 * weld**2 * length + bar, limits, []


def spring(wire, coil, turns):
    stress = (4 * coil**2 - wire * coil) / (12_566 * wire**3 * (coil - wire) or 1e-300)
    limits = [
        1 - coil**3 * turns / (71_785 * wire**4),
        stress + 1 / (5108 * wire**2) - 1,
        1 - 140.45 * wire / (coil**2 * turns),
        (wire + coil) / 1.5 - 1,
    ]
    return (turns + 2) * coil * wire**2, limits, []


def g03(*x):
    return -(10**5) * prod(x), [], [sum(v * v for v in x) - 1]


def g05(a, b, c, d):
    balances = [
        1000 * (sin(-c - 0.25) + sin(-d - 0.25)) + 894.8 - a,
        1000 * (sin(c - 0.25) + sin(c - d - 0.25)) + 894.8 - b,
        1000 * (sin(d - 0.25) + sin(d - c - 0.25)) + 1294.8,
    ]
    return 3 * a + 1e-6 * a**3 + 2 * b + 2e-6 / 3 * b**3, [abs(c - d) - 0.55], balances


def g11(a, b):
    return a * a + (b - 1) ** 2, [], [b - a * a]


def g13(a, b, c, d, e):
    balances = [a * a + b * b + c * c + d * d + e * e - 10, b * c - 5 * d * e, a**3 + b**3 + 1]
    return exp(a * b * c * d * e), [], balances


def g06(a, b):
    limits = [100 - (a - 5) ** 2 - (b - 5) ** 2, (a - 6) ** 2 + (b - 5) ** 2 - 82.81]
    return (a - 10) ** 3 + (b - 20) ** 3, limits, []


def g09(a, b, c, d, e, f, g):
    cost = (a - 10) ** 2 + 5 * (b - 12) ** 2 + c**4 + 3 * (d - 11) ** 2 + 10 * e**6
    cost += 7 * f * f + g**4 - 4 * f * g - 10 * f - 8 * g
    limits = [
        2 * a * a + 3 * b**4 + c + 4 * d * d + 5 * e - 127,
        7 * a + 3 * b + 10 * c * c + d - e - 282,
        23 * a + b * b + 6 * f * f - 8 * g - 196,
        4 * a * a + b * b - 3 * a * b + 2 * c * c + 5 * f - 11 * g,
    ]
    return cost, limits, []


def g10(a, b, c, d, e, f, g, h):
    limits = [
        0.0025 * (d + f) - 1,
        0.0025 * (e + g - d) - 1,
        0.01 * (h - e) - 1,
        833.33252 * d + 100 * a - a * f - 83_333.333,
        1250 * (e - d) + b * (d - g),
        1_250_000 + c * (e - h) - 2500 * e,
    ]
    return a + b + c, limits, []


def g01(*x):
    cost = 5 * sum(v - v * v for v in x[:4]) - sum(x[4:])
    limits = [2 * (x[i] + x[j]) + x[9 + i] + x[9 + j] - 10 for i, j in ((0, 1), (0, 2), (1, 2))]
    limits += [x[9 + i] - 8 * x[i] for i in range(3)]
    limits += [x[9 + i] - 2 * x[3 + 2 * i] - x[4 + 2 * i] for i in range(3)]
    return cost, limits, []


def g04(a, b, c, d, e):
    u = 85.334407 + 0.0056858 * b * e + 0.0006262 * a * d - 0.0022053 * c * e
    v = 80.51249 + 0.0071317 * b * e + 0.0029955 * a * b + 0.0021813 * c * c
    w = 9.300961 + 0.0047026 * c * e + 0.0012547 * a * c + 0.0019085 * c * d
    cost = 5.3578547 * c * c + 0.8356891 * a * e + 37.293239 * a - 40_792.141
    return cost, [u - 92, -u, v - 110, 90 - v, w - 25, 20 - w], []


def g07(a, b, c, d, e, f, g, h, i, j):
    cost = a * a + b * b + a * b - 14 * a - 16 * b + (c - 10) ** 2 + 4 * (d - 5) ** 2 + (e - 3) ** 2
    cost += 2 * (f - 1) ** 2 + 5 * g * g + 7 * (h - 11) ** 2 + 2 * (i - 10) ** 2 + (j - 7) ** 2 + 45
    limits = [
        4 * a + 5 * b - 3 * g + 9 * h - 105,
        10 * a - 8 * b - 17 * g + 2 * h,
        2 * b - 8 * a + 5 * i - 2 * j - 12,
        3 * (a - 2) ** 2 + 4 * (b - 3) ** 2 + 2 * c * c - 7 * d - 120,
        5 * a * a + 8 * b + (c - 6) ** 2 - 2 * d - 40,
        a * a + 2 * (b - 2) ** 2 - 2 * a * b + 14 * e - 6 * f,
        (a - 8) ** 2 / 2 + 2 * (b - 4) ** 2 + 3 * e * e - f - 30,
        6 * b - 3 * a + 12 * (i - 8) ** 2 - 7 * j,
    ]
    return cost, limits, []


def g15(a, b, c):
    balances = [a * a + b * b + c * c - 25, 8 * a + 14 * b + 7 * c - 56]
    return 1000 - a * a - 2 * b * b - c * c - a * (b + c), [], balances


VESSEL = {"plates": hb.Integers(1, 99, size=2), "sizes": hb.Reals(10, 200, size=2)}
PROBLEMS = {
    "Pressure vessel": Problem(vessel, VESSEL, 6059.714335),
    "Welded beam": Problem(beam, hb.Reals(0.1, [2, 10, 10, 2]), 1.724852),
    "Spring": Problem(spring, hb.Reals([0.05, 0.25, 2], [2, 1.3, 15]), 0.012665233),
    "g03": Problem(g03, hb.Reals(0, 1, size=10), -1.0005001),
    "g05": Problem(g05, [(0, 1200)] * 2 + [(-0.55, 0.55)] * 2, 5126.496714),
    "g11": Problem(g11, hb.Reals(-1, 1, size=2), 0.7499),
    "g13": Problem(g13, [(-2.3, 2.3)] * 2 + [(-3.2, 3.2)] * 3, 0.0539415),
    "g06": Problem(g06, hb.Reals([13, 0], 100), -6961.813876),
    "g10": Problem(g10, [(100, 1e4)] + [(1e3, 1e4)] * 2 + [(10, 1e3)] * 5, 7049.248021),
    "g01": Problem(g01, hb.Reals(0, [1] * 9 + [100] * 3 + [1]), -15),
    "g04": Problem(g04, hb.Reals([78, 33, 27, 27, 27], [102, 45, 45, 45, 45]), -30_665.538672),
    "g07": Problem(g07, hb.Reals(-10, 10, size=10), 24.306209),
    "g09": Problem(g09, hb.Reals(-10, 10, size=7), 680.630057),
    "g15": Problem(g15, hb.Reals(0, 10, size=3), 961.715022),
}


def solve(problem, seed, **options):
    """One run, which ends as soon as a feasible point is within GAP of the optimum."""

    def model(x):
        values = np.concatenate(list(x.values())) if isinstance(x, dict) else x
        return problem.model(*values.tolist())

    constraints = [lambda x: model(x)[1] or 0.0, hb.Equal(lambda x: model(x)[2] or 0.0)]
    return hb.minimize(
        lambda x: model(x)[0],
        problem.space,
        constraints=constraints,
        target=problem.optimum + GAP * abs(problem.optimum),
        max_evals=BUDGET,
        seed=seed,
        progress=False,
        **options,
    )


def row(name, seeds=SEEDS, **options):
    problem = PROBLEMS[name]
    results = [solve(problem, seed, **options) for seed in seeds]
    gaps = [
        (r.fun - problem.optimum) / abs(problem.optimum) if r.feasible else np.inf for r in results
    ]
    spent = np.median([r.nfev if r.success else np.inf for r in results])
    return [
        name,
        f"{problem.optimum:.7g}",
        f"{sum(r.success for r in results)} of {len(results)}",
        f"{spent:,.0f}" if spent < np.inf else "",
        f"{max(gaps):.2%}" if max(gaps) < np.inf else "infeasible",
    ]


def constrained():
    yield ["Problem", "Optimum", "Runs within 0.1%", "Median evaluations", "Worst gap"]
    yield from map(row, PROBLEMS)


def ablation():
    yield ["Problem", "Runs within 0.1% without SQP", "Median evaluations"]
    for name in ("Pressure vessel", "Welded beam", "Spring", "g01", "g03", "g10"):
        yield [name, *row(name, algorithm=NumericSearch(projection=False))[2:4]]


TABLES = {"constraints": constrained, "constraints-ablation": ablation}
