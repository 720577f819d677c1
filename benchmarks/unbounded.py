"""Reals without bounds: neural controllers beside pycma, and optima that lie far from the start."""

import math

import numpy as np
from numba import njit

import heritable as hb

SEEDS = range(201, 209)  # the design was tuned on lower ones
WEIGHTS, SCALE, BUDGET = 225, 0.5, 10_000
STEPS = 200


@njit(cache=True)
def network(weights, inputs):
    """One hidden layer, as wide as the weights allow, and one output from -1 to 1."""
    width = len(inputs) + 2
    total = weights[-1]
    for first in range(0, len(weights) - 1, width):
        activation = weights[first]
        for i in range(len(inputs)):
            activation += weights[first + 2 + i] * inputs[i]
        total += weights[first + 1] * activation / (1 + abs(activation))
    return math.tanh(total)


@njit(cache=True)
def cart_pole(weights):
    """The pole's mean height in percent, from two starts where it hangs. The track has ends."""
    height = 0.0
    for x, angle in ((-0.3, 3.0), (0.4, 3.3)):
        speed = spin = 0.0
        for _ in range(STEPS):
            sin, cos = math.sin(angle), math.cos(angle)
            force = 10 * network(weights, (x, speed, cos, sin, spin / 4))
            push = (force + 0.15 * spin * spin * sin - 0.1 * speed) / 1.0
            turning = (9.8 * sin - cos * push) / (0.4 - 0.15 * cos * cos)
            speed += 0.025 * (push - 0.15 * turning * cos)
            spin += 0.025 * turning
            x += 0.025 * speed
            angle += 0.025 * spin
            if abs(x) > 2.4:
                break
            height += (1 + cos) / 2
    return 100 * height / (2 * STEPS)


@njit(cache=True)
def trailer(weights):
    """How near a reversing trailer stays to a line, in percent, from four starts. It may fold."""
    nearness = 0.0
    for offset, heading in ((3.0, 0.0), (-2.0, 2.0), (1.0, -2.8), (-4.0, -1.0)):
        hitch = steering = 0.0
        for _ in range(STEPS // 2):
            sin, cos = math.sin(heading), math.cos(heading)
            wanted = network(weights, (offset / 3, sin, cos, hitch, steering, math.tanh(offset)))
            steering += 0.5 * (0.7 * wanted - steering)
            offset += 0.25 * math.cos(hitch) * sin
            heading += 0.25 * math.sin(hitch) / 1.5
            hitch += 0.25 * (math.sin(hitch) / 1.5 - math.tan(steering))
            if abs(hitch) > 1.3:
                break
            nearness += (1 + cos) / 2 / (1 + offset * offset)
    return 100 * nearness / (2 * STEPS)


def ours(space):
    def run(task, seed):
        # A plain function, as pycma gets.
        return hb.maximize(lambda x: task(x), space, max_evals=BUDGET, seed=seed).fun

    return run


def pycma(task, seed):
    import cma

    options = {"seed": seed, "maxfevals": BUDGET, "verbose": -9, "verb_log": 0}
    search = cma.CMAEvolutionStrategy(np.zeros(WEIGHTS), SCALE, options)
    return -search.optimize(lambda x: -task(x)).result.fbest


def controllers():
    runners = {
        "`scale=0.5`, no bounds": ours(hb.Reals(-np.inf, np.inf, size=WEIGHTS, scale=SCALE)),
        "Bounds of ±1": ours(hb.Reals(-1, 1, size=WEIGHTS)),
        "Bounds of ±10": ours(hb.Reals(-10, 10, size=WEIGHTS)),
        "pycma, `sigma0=0.5`": pycma,
    }
    yield ["Task", *runners]
    for name, task in (("Cart and pole", cart_pole), ("Reversing trailer", trailer)):
        scores = [[run(task, seed) for seed in SEEDS] for run in runners.values()]
        errors = np.std(scores, axis=1, ddof=1) / math.sqrt(len(SEEDS))
        yield [
            name,
            *(f"{m:.1f} ± {e:.1f}" for m, e in zip(np.mean(scores, 1), errors, strict=True)),
        ]


TABLES = {"unbounded-controllers": controllers}
