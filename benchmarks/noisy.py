"""The true value of the point returned under noise, and the honesty of the value reported."""

import numpy as np

import heritable as hb

SEEDS = range(1000, 1010)  # none was used in tuning


def _sphere(n, rng):
    centre = rng.uniform(-4, 4, n)
    return lambda x: float(np.square(x - centre).sum())


def _ellipsoid(n, rng):
    centre, scales = rng.uniform(-4, 4, n), np.logspace(0, 1.5, n)
    turn = np.linalg.qr(rng.normal(size=(n, n)))[0]
    return lambda x: float(np.square(scales * (turn @ (x - centre))).sum())


def _rosenbrock(n, rng):
    return lambda x: float(np.sum(100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2))


def _kink(n, rng):
    centre = rng.uniform(-4, 4, n)
    return lambda x: float(np.maximum(x - centre, (centre - x) / 5).sum())


def _one_max(n, rng):
    goal = rng.random(n) < 0.5
    return lambda x: float(np.count_nonzero(x != goal))


def _leading_ones(n, rng):
    goal = rng.random(n) < 0.5
    return lambda x: float(n - np.argmax(np.append(x != goal, True)))


def pycma(fitness, n, budget, seed):
    """With its noise handler, which may repeat a point up to 30 times; returns its mean."""
    import cma

    options = {"maxfevals": budget, "bounds": [-5, 5], "seed": seed, "verbose": -9, "verb_log": 0}
    handler = cma.NoiseHandler(n, maxevals=[1, 1, 30])
    return cma.fmin2(fitness, np.zeros(n), 2, options, noise_handler=handler)[1].result.xfavorite


def resampling_ea(fitness, n, budget, seed, samples):
    """A (1+1) EA that scores parent and child afresh, `samples` times each, for each choice."""
    rng = np.random.default_rng(seed)
    parent = rng.random(n) < 0.5
    for _ in range(budget // (2 * samples)):
        child = parent.copy()
        child[rng.choice(n, max(rng.binomial(n, 1 / n), 1), replace=False)] ^= True
        if sum(fitness(child) - fitness(parent) for _ in range(samples)) <= 0:
            parent = child
    return parent


def _noisy(truth, spread, seed):
    rng = np.random.default_rng(seed)
    return lambda x: truth(x) + spread * rng.normal()


def _row(make, space, spread, budget, peers, seeds=SEEDS):
    ours, misses, theirs = [], [], []
    name = make.__name__.strip("_").replace("_", " ")
    for seed in seeds:
        stream = [seed, budget, space.length, int(100 * spread), *name.encode()]  # its own noise
        truth = make(space.length, np.random.default_rng(seed))
        options = {"noisy": True, "max_evals": budget, "seed": seed, "progress": False}
        result = hb.minimize(_noisy(truth, spread, stream), space, **options)
        ours.append(truth(result.x))
        misses.append((result.fun - ours[-1]) / result.fun_error)
        points = (peer(_noisy(truth, spread, stream), space.length, budget, seed) for peer in peers)
        theirs.append([truth(x) for x in points])
    peer = f"{np.mean(theirs, axis=0).min():.3g}"
    honesty = f"{np.mean(misses):+.2f} ± {np.std(misses, ddof=1):.2f}"
    return name, space.length, spread, f"{budget:,}", f"{np.mean(ours):.3g}", peer, honesty


def _header(peer):
    return "Problem", "Size", "Noise", "Evaluations", "heritable", peer, "(fun - truth) / fun_error"


def reals(seeds=SEEDS):
    yield _header("pycma")
    for make, n, spread, budget in [
        (_sphere, 5, 1, 1000),
        (_sphere, 10, 0.01, 10_000),
        (_sphere, 10, 1, 10_000),
        (_sphere, 30, 1, 10_000),
        (_ellipsoid, 10, 1, 10_000),
        (_rosenbrock, 5, 1, 10_000),
        (_kink, 5, 0.3, 5000),
    ]:
        yield _row(make, hb.Reals(-5, 5, size=n), spread, budget, [pycma], seeds)


def bits(seeds=SEEDS):
    yield _header("Resampling EA")
    peers = [lambda *task, k=k: resampling_ea(*task, k) for k in (1, 4, 16, 64)]
    for make, n, spread, budget in [
        (_one_max, 100, 1, 2000),
        (_one_max, 100, 1, 10_000),
        (_one_max, 100, 10, 10_000),
        (_one_max, 500, 5, 20_000),
        (_leading_ones, 50, 1, 10_000),
    ]:
        yield _row(make, hb.Bits(n), spread, budget, peers, seeds)


TABLES = {"noisy-reals": reals, "noisy-bits": bits}
