"""Every way in which a score may fail to repeat, with the truth declared and without.

A cell is the median true cost of the point returned, on the function as it stands at the end.
"""

import itertools

import numpy as np
from numba import njit

import heritable as hb

SEEDS = range(1000, 1011)  # none was used in tuning
BUDGETS = 100, 1000, 10_000
VARIABLES, BITS, BLOCK = 5, 48, 3


@njit
def _ellipsoid(x, goal):
    total = partial_sum = 0.0
    for i in range(len(x)):
        partial_sum += x[i] - goal[i]
        total += (i + 1) * partial_sum**2
    return total


@njit
def _rastrigin(x, goal):
    total = 0.0
    for i in range(len(x)):
        total += (x[i] - goal[i]) ** 2 + 10 - 10 * np.cos(2 * np.pi * (x[i] - goal[i]))
    return total


@njit
def _blocks(x, goal):
    """Each wrong bit costs 1 to 4, and each block that holds any costs 2 more."""
    total = 0.0
    for start in range(0, len(x), BLOCK):
        wrong = 0
        for i in range(start, start + BLOCK):
            wrong += (1 + i % 4) * (x[i] != (goal[i] > 0))
        total += wrong + 2 * (wrong > 0)
    return total


PROBLEMS = {
    "smooth": (_ellipsoid, hb.Reals(-5, 5, size=VARIABLES)),
    "rugged": (_rastrigin, hb.Reals(-5, 5, size=VARIABLES)),
    "bits": (_blocks, hb.Bits(BITS)),
}
NOISY, CHANGING = {"noisy": True}, {"changing": True}
KINDS = {  # with what a truthful user would say
    "none": {"noisy": False, "changing": False},
    "jitter": NOISY,
    "noise": NOISY,
    "loud noise": NOISY,
    "rare penalty": NOISY,
    "rare luck": NOISY,
    "drift": CHANGING,
    "jumps": CHANGING,
}
DEVIATIONS = {"jitter": 0.001, "noise": 0.5, "loud noise": 5}
GLITCHES = {"rare penalty": (0.05, 1e6), "rare luck": (0.01, -100.0)}  # chance and score


def _goals(kind, size, budget, rng):
    """The optimum at each call. It drifts by up to 1 in each variable, or jumps that far twice."""
    time = np.arange(budget)[:, None] / budget
    moved = {"drift": time, "jumps": np.floor(2.5 * time)}.get(kind, 0 * time)
    return list(rng.uniform(-2.5, 2.5, size) + moved * rng.uniform(-1, 1, size))


def run(problem, kind, budget, seed, **options):
    """The true cost of the answer, and the result."""
    (truth, space), rng = PROBLEMS[problem], np.random.default_rng(seed)
    goals, calls = _goals(kind, space.length, budget, rng), itertools.count()
    errors = (DEVIATIONS.get(kind, 0) * rng.normal(size=budget)).tolist()
    chance, glitch = GLITCHES.get(kind, (0, 0))
    glitches = (rng.random(budget) < chance).tolist()

    def fitness(x):
        call = next(calls)
        return glitch if glitches[call] else truth(x, goals[call]) + errors[call]

    result = hb.minimize(fitness, space, max_evals=budget, seed=seed, progress=False, **options)
    return truth(result.x, goals[-1]), result


def _cell(problem, kind, budget, seeds, options):
    median = np.median([run(problem, kind, budget, seed, **options)[0] for seed in seeds])
    return f"{round(median, 6):.2g}" if median < 100 else f"{median:.0f}"


def table(problem, kinds=KINDS, budgets=BUDGETS, seeds=SEEDS):
    yield "Kind", *(f"{budget:,}" for budget in budgets)
    for kind in kinds:
        settings = {}, KINDS[kind], {"changing": False}
        cells = (
            " / ".join(_cell(problem, kind, budget, seeds, options) for options in settings)
            for budget in budgets
        )
        yield kind, *cells


TABLES = {f"unrepeatable-{name}": lambda name=name: table(name) for name in PROBLEMS}
