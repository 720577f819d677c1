"""Reals without bounds: neural controllers, and optima that lie far from the start."""

import math

import numpy as np
from numba import njit

import heritable as hb

SEEDS = range(201, 217)  # the design was tuned on lower ones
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


@njit(cache=True)
def acrobot(weights):
    """The mean height in percent of the tip of two hanging links, with one motor between them."""
    upper, elbow, upper_spin, elbow_spin = 0.1, 0.0, 0.0, 0.0
    height = 0.0
    for _ in range(2 * STEPS):
        sin, cos = math.sin(elbow), math.cos(elbow)
        inputs = math.sin(upper), math.cos(upper), sin, cos, upper_spin / 4, elbow_spin / 8
        torque = 4 * network(weights, inputs) - 0.2 * elbow_spin
        inertia, coupling = 3.5 + cos, 1.25 + cos / 2
        outer = 4.9 * math.sin(upper + elbow)
        inner = 14.7 * math.sin(upper) + outer - sin * elbow_spin * (elbow_spin / 2 + upper_spin)
        force = torque + coupling / inertia * inner - sin * upper_spin**2 / 2 - outer
        bending = force / (1.25 - coupling**2 / inertia)
        upper_spin = min(max(upper_spin - 0.03 * (coupling * bending + inner) / inertia, -12), 12)
        elbow_spin = min(max(elbow_spin + 0.03 * bending, -25), 25)
        upper += 0.03 * upper_spin
        elbow += 0.03 * elbow_spin
        height += (2 - math.cos(upper) - math.cos(upper + elbow)) / 4
    return 100 * height / (2 * STEPS)


CONTROLLED = {"Cart and pole": cart_pole, "Reversing trailer": trailer, "Acrobot": acrobot}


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


def cr_fm_nes(task, seed):
    from fcmaes import crfmnescpp

    options = {"input_sigma": SCALE, "max_evaluations": BUDGET, "rg": np.random.default_rng(seed)}
    return -crfmnescpp.minimize(lambda x: -task(np.array(x)), x0=np.zeros(WEIGHTS), **options).fun


def controllers():
    runners = {
        "`scale=0.5`, no bounds": ours(hb.Reals(-np.inf, np.inf, size=WEIGHTS, scale=SCALE)),
        "Bounds of ±1": ours(hb.Reals(-1, 1, size=WEIGHTS)),
        "Bounds of ±10": ours(hb.Reals(-10, 10, size=WEIGHTS)),
        "pycma, `sigma0=0.5`": pycma,
        "CR-FM-NES": cr_fm_nes,
    }
    yield ["Task", *runners]
    for name, task in CONTROLLED.items():
        scores = [[run(task, seed) for seed in SEEDS] for run in runners.values()]
        errors = np.std(scores, axis=1, ddof=1) / math.sqrt(len(SEEDS))
        yield [
            name,
            *(f"{m:.1f} ± {e:.1f}" for m, e in zip(np.mean(scores, 1), errors, strict=True)),
        ]


def ellipsoid(z):
    return np.geomspace(1, 1e4, len(z)) @ z**2


def rosenbrock(z):
    return np.sum(100 * (z[1:] - 2 * z[:-1] - z[:-1] ** 2) ** 2 + z[:-1] ** 2)


def largest(z):
    return abs(z).max()


def calls_to_solve(shape, distance, seed, runner):
    """Until a rotated function of ten variables, least so many scales away, is below 1e-6."""
    rng = np.random.default_rng(seed)
    rotation = np.linalg.qr(rng.normal(size=(10, 10)))[0]
    best = distance * SCALE * rng.normal(size=10)
    return runner(lambda x: shape(rotation @ (x - best)), seed)


def our_calls(space):
    def run(function, seed):
        result = hb.minimize(function, space, target=1e-6, max_evals=30_000, seed=seed)
        return result.nfev if result.fun <= 1e-6 else math.inf

    return run


def pycma_calls(function, seed):
    import cma

    options = {"seed": seed, "ftarget": 1e-6, "maxfevals": 30_000, "verbose": -9, "verb_log": 0}
    options |= {"tolfacupx": math.inf, "tolupsigma": 0}  # or it stops when its steps have grown
    found = cma.CMAEvolutionStrategy(np.zeros(10), SCALE, options).optimize(function).result
    return found.evaluations if found.fbest <= 1e-6 else math.inf


def travel():
    runners = {
        "`scale=0.5`, no bounds": our_calls(hb.Reals(-np.inf, np.inf, size=10, scale=SCALE)),
        "Bounds of ±1e20": our_calls(hb.Reals(-1e20, 1e20, size=10)),
        "pycma, `sigma0=0.5`": pycma_calls,
    }
    yield ["Function", "Scales away", *runners]
    for shape in ellipsoid, rosenbrock, largest:
        for distance in 1, 1000, 1_000_000:
            calls = [
                [calls_to_solve(shape, distance, seed, run) for seed in SEEDS[:7]]
                for run in runners.values()
            ]
            medians = [f"{m:,.0f}" if m < math.inf else "not solved" for m in np.median(calls, 1)]
            yield [shape.__name__.capitalize(), f"{distance:,}", *medians]


TABLES = {"unbounded-controllers": controllers, "unbounded-travel": travel}
