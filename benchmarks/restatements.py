"""One problem stated in several equivalent ways, over a sweep of budgets.

A cell is the median gap to the optimum over five seeds, and no lower than the problem's floor. It
is a cliff (*) if it is over `factor` times the same statement's gap at a smaller budget, or the
first statement's at half its budget or less.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np

import heritable as hb

SEEDS = range(11, 16)


@dataclass(frozen=True)
class Sweep:
    statements: Callable  # from a seed to a dict of functions, each from options to a gap
    budgets: tuple[int, ...]
    floor: float
    factor: float


def _minimum(fitness, space, **fixed):
    return lambda **options: hb.minimize(fitness, space, **fixed, **options).fun


def _on_workers(run, **fixed):
    def run_there(**options):
        with ThreadPoolExecutor(4) as workers:
            return run(workers=workers, **fixed, **options)

    return run_there


def _by_rows(fitness):
    return lambda rows: [fitness(x) for x in rows]


def reals(seed):
    rng = np.random.default_rng(seed)
    centre, turn = rng.uniform(-3, 3, 7), np.linalg.qr(rng.normal(size=(7, 7)))[0]
    box = hb.Reals(-5, 5, size=7)

    def cost(x):
        z = turn @ (np.asarray(x) - centre)
        return float(np.logspace(0, 2, 7) @ np.log1p(z**2))

    def stretch(max_evals, seed):
        return hb.Optimizer(box, budget=max_evals, seed=seed).run(cost, max_evals=max_evals).fun

    scalars = {f"x{i}": hb.Reals(-5, 5) for i in range(7)}
    return {
        "plain": _minimum(cost, box),
        "`Optimizer.run`": stretch,
        "vectorised": _minimum(_by_rows(cost), box, vectorized=True),
        "four workers": _on_workers(_minimum(cost, box)),
        "four asynchronous workers": _on_workers(_minimum(cost, box), asynchronous=True),
        "dict of scalars": _minimum(lambda p: cost(list(p.values())), scalars),
        "`step=0.001`": _minimum(cost, hb.Reals(-5, 5, size=7, step=0.001)),
        "unused subset": _minimum(lambda p: cost(p["x"]), {"x": box, "s": hb.Subset(4, 2)}),
    }


def bits(seed):
    order = np.random.default_rng(seed).permutation(40)

    def traps(x):
        ones = np.asarray(x, int)[order].reshape(-1, 4).sum(axis=1)
        return float(np.where(ones == 4, 0, ones + 1).sum())

    switches = {f"s{i}": hb.Choice([0, 1]) for i in range(40)}
    return {
        "plain": _minimum(traps, hb.Bits(40)),
        "integers": _minimum(traps, hb.Integers(0, 1, size=40)),
        "dict of switches": _minimum(lambda p: traps(list(p.values())), switches),
        "vectorised": _minimum(_by_rows(traps), hb.Bits(40), vectorized=True),
        "four workers": _on_workers(_minimum(traps, hb.Bits(40))),
    }


def labels(seed):
    """Colouring a graph that has a planted colouring."""
    rng = np.random.default_rng(seed)
    planted, (one, other) = rng.integers(5, size=40), rng.integers(40, size=(2, 200))
    one, other = one[planted[one] != planted[other]], other[planted[one] != planted[other]]
    colours = hb.Choice(range(5), size=40)

    def clashes(x):
        x = np.asarray(x)
        return float((x[one] == x[other]).sum())

    nodes = {f"n{i}": hb.Choice("abcde") for i in range(40)}
    return {
        "plain": _minimum(clashes, colours),
        "integers": _minimum(clashes, hb.Integers(0, 4, size=40)),
        "dict of choices": _minimum(lambda p: clashes(list(p.values())), nodes),
        "fixed list": _minimum(clashes, hb.List(hb.Choice("abcde"), 40)),
        "unused real": _minimum(lambda p: clashes(p["x"]), {"x": colours, "r": hb.Reals(0, 1)}),
        "four workers": _on_workers(_minimum(clashes, colours)),
    }


def orders(seed):
    """A tour of points on a circle, as a black box."""
    places = np.exp(2j * np.pi * np.random.default_rng(seed).permutation(25) / 25)
    order, shortest = hb.Permutation(25), 50 * np.sin(np.pi / 25)

    def detour(x):
        return float(abs(places[x] - places[np.roll(x, 1)]).sum() - shortest)

    return {
        "plain": _minimum(detour, order),
        "in a dict": _minimum(lambda p: detour(p["x"]), {"x": order}),
        "unused bit": _minimum(lambda p: detour(p["x"]), {"x": order, "b": hb.Bits(1)}),
        "vectorised": _minimum(_by_rows(detour), order, vectorized=True),
        "four workers": _on_workers(_minimum(detour, order)),
    }


def fronts(seed):
    """Two bowls. The gap is the share of the true front's hypervolume that is missed."""
    centre = np.random.default_rng(seed).uniform(-2, 2, 5)
    box = hb.Reals(-5, 5, size=5)

    def bowls(x):
        return float(np.mean((x - centre) ** 2)), float(np.mean((x - centre - 1) ** 2))

    def missed(fitness, space, **fixed):
        def run(**options):
            return 1 - hb.pareto(fitness, space, **fixed, **options).hypervolume([1, 1]) / (5 / 6)

        return run

    return {
        "plain": missed(bowls, box),
        "vectorised": missed(_by_rows(bowls), box, vectorized=True),
        "`step=0.001`": missed(bowls, hb.Reals(-5, 5, size=5, step=0.001)),
        "unused bit": missed(lambda p: bowls(p["x"]), {"x": box, "b": hb.Bits(1)}),
        "four workers": _on_workers(missed(bowls, box)),
    }


def noise(seed):
    """A bowl under noise of deviation 1. The gap is the answer's true score."""
    rng = np.random.default_rng(seed)
    centre, box = rng.uniform(-4, 4, 5), hb.Reals(-5, 5, size=5)

    def measured(x):
        return float(((x - centre) ** 2).sum() + rng.normal())

    def truth(fitness, space, **fixed):
        def run(**options):
            return float(((hb.minimize(fitness, space, **fixed, **options).x - centre) ** 2).sum())

        return run

    return {
        "`noisy=True`": truth(measured, box, noisy=True),
        "not said": truth(measured, box),
        "without models": truth(measured, box, noisy=True, expensive=False),
        "`step=0.001`": truth(measured, hb.Reals(-5, 5, size=5, step=0.001), noisy=True),
        "four workers": _on_workers(truth(measured, box, noisy=True)),
    }


ABOUT_THE_MODELS = 200, 500, 1000, 1001, 1500, 2000, 5000
LONGER = 200, 599, 600, 1000, 2000, 5000, 20_000
SWEEPS = {
    "reals": Sweep(reals, ABOUT_THE_MODELS, floor=1e-3, factor=30),
    "bits": Sweep(bits, LONGER, floor=1, factor=3),
    "labels": Sweep(labels, LONGER, floor=1, factor=3),
    "orders": Sweep(orders, LONGER, floor=0.3, factor=3),
    "fronts": Sweep(fronts, ABOUT_THE_MODELS, floor=1e-3, factor=3),
    "noise": Sweep(noise, ABOUT_THE_MODELS, floor=1e-3, factor=3),
}


def table(sweep):
    yield ["Statement", *(f"{budget:,}" for budget in sweep.budgets)]
    first = None
    for name in sweep.statements(0):
        gaps, cells = {}, []
        for budget in sweep.budgets:
            runs = [sweep.statements(seed)[name](max_evals=budget, seed=seed) for seed in SEEDS]
            gaps[budget] = gap = max(np.median(runs), sweep.floor)
            rivals = [own for smaller, own in (first or {}).items() if 2 * smaller <= budget]
            is_cliff = gap > sweep.factor * min(*gaps.values(), *rivals, gap)
            cells.append(f"{gap:.2g}" + (r" \*" if is_cliff else ""))
        first = first or gaps
        yield [name, *cells]


TABLES = {
    f"restatements-{name}": lambda sweep=sweep: table(sweep) for name, sweep in SWEEPS.items()
}
