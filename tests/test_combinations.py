"""Every feature with every other: each mix keeps the promises, or is refused before it starts.

Each space meets each strategy and interface. The other features are drawn at random from a fixed
seed, `MIXES` times for each of those; set that variable higher for a deeper search.
"""

import contextlib
import math
import os
import random
import threading
import zlib
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from itertools import product
from operator import add, mul

import numba
import numpy as np
import pytest
from landscapes import bumpy

import heritable as hb
from heritable import strategies

MIXES = int(os.environ.get("MIXES", 3))
SHORT_BUDGET, LONG_BUDGET, NOISE, JUMP = 900, 2000, 0.3, 100
INTERFACES = ["plain", "batch", "numba", "ask-tell"]
SPACES = {
    "bits": hb.Bits(12),
    "coded": hb.BinaryCoded(-1, 2, bits=4, size=3),
    "reals": hb.Reals(-1, 2, size=3),
    "integers": hb.Integers(0, 9, size=3),
    "order": hb.Permutation(6),
    "tour": hb.problems.TSP.random(9),
    "subset": hb.Subset(10, size=(2, 5)),
    "dict": {"a": hb.Reals(0.1, 2, log=True), "b": hb.Choice([3, 1, 2]), "c": hb.Permutation(4)},
}
# These share their searches with the spaces above, so they get a third as many mixes.
VARIANTS = {
    "labels": hb.Choice(range(4), size=(3, 4)),
    "binary integers": hb.Integers(0, 1, size=20),
    "few integers": hb.Integers(0, 4, size=14),
    "items": hb.Permutation([1, 1, 2, 3, 3, 5, 8, 8]),
    "steps": hb.Reals(-1, 2, size=3, step=0.1),
    "shares": hb.Shares(7, high=0.6, most=4),
    "list": hb.List(hb.Reals(-1, 2), length=(2, 5)),
    "tree": hb.Tree([add, mul, math.sin], ["x", hb.Reals(-1, 1)], max_size=12),
    "branches": {
        "a": hb.OneOf(
            {1: {"b": hb.Reals(0, 2)}, 2: {"c": hb.Bits(3), "b": hb.Integers(1, 99, log=True)}}
        )
    },
}
SPACES |= VARIANTS
INTEGERS = ["integers", "binary integers", "few integers"]
NUMBERS = ["reals", "steps", "shares", *INTEGERS]
NOT_ARRAYS = ["dict", "list", "tree", "branches"]
# Each with the spaces that it takes, if not all.
ALGORITHMS = {
    "default": (None, SPACES),
    "GA": (hb.GA(12), SPACES),
    "islands": (hb.Islands(2, period=3), SPACES),
    "GA islands": (hb.Islands(2, hb.GA(8), period=3), SPACES),
    "BitSearch": (strategies.BitSearch(), ["bits", "coded"]),
    "OrderSearch": (strategies.OrderSearch(), ["order", "tour", "items"]),
    "NumericSearch": (strategies.NumericSearch(), NUMBERS),
    "CMAES": (strategies.CMAES(), NUMBERS),
    "DifferentialEvolution": (strategies.DifferentialEvolution(), NUMBERS),
    "MixedSearch": (strategies.MixedSearch(), SPACES),
    "LabelSearch": (strategies.LabelSearch(), ["labels", "steps", *INTEGERS]),
    "Tours": (strategies.Tours(), ["tour"]),
    "TreeSearch": (strategies.TreeSearch(), ["tree"]),
}


def test_every_strategy_is_listed():
    assert set(strategies.__all__) <= set(ALGORITHMS)


@numba.njit
def sound(x):
    return bumpy(x.ravel())


@numba.njit
def excess(x):
    return 1.0 * x.ravel()[0] - x.ravel()[-1]


@numba.njit
def fragile(x):
    if int(abs(sound(x)) * 1e6) % 11 == 0:
        raise ArithmeticError("the simulator diverged")
    return sound(x)


@numba.njit
def both(x):
    return sound(x), -2.0 * x.ravel()[0] - sound(x)


def numbers(x):
    if isinstance(x, hb.Expression):  # the checksum tells apart trees that have the same values
        return np.array([x(0.5), zlib.crc32(str(x).encode()) / 2**32, x(-0.75)])
    return np.hstack(list(x.values())).astype(float) if isinstance(x, dict) else np.asarray(x)


@dataclass(frozen=True)
class Mix:
    space: str
    algorithm: str
    interface: str
    front: bool
    constraints: bool
    failures: bool
    noise: str | None  # "said", "unsaid" or None, as is `change`
    change: str | None
    workers: str | None
    batch_size: int | None
    resumed: bool
    seed: int

    @classmethod
    def drawn(cls, rng, space, algorithm, interface):
        def rarely(*values):
            return rng.choice(values) if rng.random() < 0.35 else None

        has_state, front = interface != "numba", rng.random() < 0.2
        upsets = ["said"] + ["unsaid"] * (not front)
        return cls(
            *(space, algorithm, interface, front),
            constraints=bool(rarely(True)),
            failures=bool(rarely(True)) and not front,
            noise=rarely(*upsets) if has_state else None,
            change=rarely(*upsets) if has_state else None,
            workers=rarely("threads", "asynchronous") if interface != "ask-tell" else None,
            batch_size=rng.choice([None, 8]),
            resumed=rng.random() < 0.5,
            seed=rng.randrange(10**6),
        )

    @property
    def budget(self):
        """The default begins a short run with models, and a long one without."""
        return LONG_BUDGET if self.algorithm == "default" and self.seed % 3 else SHORT_BUDGET

    @property
    def is_refused(self):
        said, on_islands = "said" in (self.noise, self.change), "islands" in self.algorithm
        return (
            self.space not in ALGORITHMS[self.algorithm][1]
            or (self.front and (self.change or self.algorithm not in ("default", "GA")))
            or (on_islands and (said or self.interface == "ask-tell"))
            or (on_islands and self.workers == "asynchronous")
        )


class Fitness:
    """It changes once, after 300 calls."""

    def __init__(self, mix):
        self.mix, self.points, self.rng = mix, [], random.Random(mix.seed)
        self.steady, self.lock = (
            both if mix.front else fragile if mix.failures else sound,
            threading.Lock(),
        )

    def truth(self, x):
        value = self.steady(numbers(x))
        return JUMP - value if self.mix.change and len(self.points) > 300 else value

    def __call__(self, x):
        with self.lock:
            self.points.append(x)
            if not self.mix.noise:
                return self.truth(x)
            if self.mix.front:
                return tuple(value + self.rng.gauss(0, NOISE) for value in self.truth(x))
            return self.truth(x) + self.rng.gauss(0, NOISE)

    def or_nan(self, x):
        try:
            return self(x)
        except ArithmeticError:
            return math.nan


def over_batch(function):
    def batched(rows):
        if isinstance(rows, dict):
            rows = [dict(zip(rows, row, strict=True)) for row in zip(*rows.values(), strict=True)]
        return [function(x) for x in rows]

    return batched


def search(mix, fitness, path, threads):
    options = {"algorithm": ALGORITHMS[mix.algorithm][0], "seed": mix.seed}
    options |= {"noisy": mix.noise == "said" or None, "changing": mix.change == "said" or None}
    options |= {"batch_size": mix.batch_size, "checkpoint": path if mix.resumed else None}
    if mix.interface == "ask-tell":
        return by_hand(mix, fitness, options)
    function, limit = fitness, lambda x: excess(numbers(x))
    if mix.interface == "numba":
        function, limit = fitness.steady, excess
    elif mix.interface == "batch":
        function, limit = over_batch(fitness.or_nan), over_batch(limit)
    options |= {"vectorized": mix.interface == "batch", "max_evals": mix.budget, "on_error": "skip"}
    options |= {"workers": mix.workers and threads, "asynchronous": mix.workers == "asynchronous"}
    options |= {"constraints": limit if mix.constraints else None}
    run = hb.pareto if mix.front else hb.minimize
    if mix.resumed:
        run(function, SPACES[mix.space], callback=lambda result: result.nfev > 150, **options)
    return run(function, SPACES[mix.space], **options)


def by_hand(mix, fitness, options):
    def begin():
        return hb.Optimizer(
            SPACES[mix.space], ["min"] * (1 + mix.front), budget=mix.budget, **options
        )

    optimizer = begin()
    for call in range(mix.budget):
        if mix.resumed and call == 150:
            optimizer.save()
            optimizer = begin()
        if not optimizer.pending:
            optimizer.ask()
        key, x = optimizer.pending.popitem()
        violations = [excess(numbers(x))] if mix.constraints else None
        optimizer.tell([fitness.or_nan(x)], [key], violations=violations)
    return optimizer.result


def check(mix, path, threads):
    fitness = Fitness(mix)
    if mix.is_refused:
        with pytest.raises((TypeError, ValueError), match=r"algorithm|Islands|objective|Search"):
            search(mix, fitness, path, threads)
        assert not fitness.points
        return
    result = search(mix, fitness, path, threads)
    is_used_up = "tried all" in result.message
    assert result.nfev == mix.budget or is_used_up
    if mix.interface != "numba":
        check_calls(mix, fitness, result)
    for x, fun in zip(result.x, result.fun, strict=True) if mix.front else [(result.x, result.fun)]:
        assert result.feasible
        assert not mix.constraints or excess(numbers(x)) <= 0
        error = np.max(result.fun_error)
        allowed = 6 * (error if error > NOISE / 9 else NOISE) * bool(mix.noise)
        if is_checked(mix):
            assert fun == pytest.approx(fitness.truth(x), abs=allowed + 1e-12)
    if mix.algorithm == "default" and is_checked(mix):
        judge(mix, fitness, result)
    if mix.workers != "asynchronous" and not (mix.noise or mix.change):
        # Where a point is evaluated, and whether the run was broken off, change nothing.
        # Without a batch size, the plan suits that of each stage to the workers.
        keeps_workers = mix.workers and not mix.batch_size
        simple = replace(mix, workers=mix.workers if keeps_workers else None, resumed=False)
        expected = search(simple, Fitness(simple), None, threads)
        # Without routine checks to pay for it, the first stretch's final check costs a candidate.
        is_one_short = mix.resumed and mix.algorithm != "default" and mix.interface != "ask-tell"
        if is_one_short and not mix.front:
            assert result.fun in expected.top(2)["fun"]
        else:
            assert np.array_equal(result.fun, expected.fun)
        assert is_one_short or np.array_equal(result.scores, expected.scores, equal_nan=True)


def judge(mix, fitness, result):
    """The default's answer is among the best 2% of random points; under noise, 10%."""
    if mix.space == "tour":  # this fitness is not the length that its search steers by
        return
    space, truths = result.space, []
    for x in space.present_each(space.random_points(300, np.random.default_rng(mix.seed))):
        with contextlib.suppress(ArithmeticError):
            if not mix.constraints or excess(numbers(x)) <= 0:
                truths.append(fitness.truth(x))
    if mix.front:
        reference = np.max(truths, axis=0)
        assert result.hypervolume(reference) >= 0.97 * result.hypervolume(reference, truths)
    else:
        assert fitness.truth(result.x) <= np.quantile(truths, 0.1 if mix.noise else 0.02)


def is_checked(mix):
    """Ask and tell lack the final check. Only the default
    makes others, and not in an `Optimizer` for a built-in problem."""
    if mix.interface == "ask-tell":
        is_watched = mix.noise == "said" or (mix.algorithm == "default" and mix.space != "tour")
        return is_watched or "unsaid" not in (mix.noise, mix.change)
    return True


def check_calls(mix, fitness, result):
    uncounted = len(fitness.points) - result.nfev
    assert 0 <= uncounted <= mix.resumed or (mix.resumed and (mix.front or mix.noise or mix.change))
    logged = result.evaluations
    assert (len(logged), logged.partial) == (result.nfev, False)
    called = Counter(numbers(x).tobytes() for x in fitness.points)
    assert Counter(numbers(x).tobytes() for x in logged["x"]) <= called
    is_steady = not (mix.noise or mix.change or mix.failures)
    if mix.algorithm == "default" and is_steady and mix.space != "tour" and not mix.front:
        assert len(called) >= min(result.nfev - 8, result.space.point_count)
    result.space.encode(fitness.points, "a point")  # raises if any lies outside
    if not (mix.noise or mix.change or mix.front):
        allowed = [x for x in fitness.points if not mix.constraints or excess(numbers(x)) <= 0]
        assert result.fun == np.nanmin([fitness.or_nan(x) for x in allowed])


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize(
    ("space", "interface"),
    [(s, i) for s, i in product(SPACES, INTERFACES) if i != "numba" or s not in NOT_ARRAYS],
)
def test_a_mix_of_features_works_or_is_refused(space, algorithm, interface, tmp_path):
    rng = random.Random(f"{space} {algorithm} {interface}")
    with ThreadPoolExecutor(2) as threads:
        for number in range(math.ceil(MIXES / 3) if space in VARIANTS else MIXES):
            mix = Mix.drawn(rng, space, algorithm, interface)
            try:
                check(mix, tmp_path / f"{number}.ckpt", threads)
            except BaseException as failure:
                failure.add_note(repr(mix))
                raise


@pytest.mark.parametrize("algorithm", ["default", "GA", "islands", "MixedSearch"])
@pytest.mark.parametrize("space", [name for name in SPACES if name != "tour"])
def test_residuals_work_in_a_mix_of_features(space, algorithm, tmp_path):
    rng = random.Random(f"{space} {algorithm} residuals")
    mix = Mix.drawn(rng, space, algorithm, rng.choice(["plain", "batch"]))
    print(mix)

    def residuals(x):
        values = numbers(x).astype(float).ravel()
        misses = np.cos(np.outer(range(1, 9), range(1, len(values) + 1))) @ np.arcsinh(values) - 1
        return misses * math.nan if mix.failures and int(1e6 * misses[0]) % 11 == 0 else misses

    def fit_of(path, **more):
        wrap = over_batch if mix.interface == "batch" else lambda function: function
        options = {"algorithm": ALGORITHMS[algorithm][0], "seed": mix.seed, "expensive": False}
        options |= {"vectorized": mix.interface == "batch", "batch_size": mix.batch_size}
        options |= {"constraints": wrap(lambda x: excess(numbers(x))) if mix.constraints else None}
        options |= {"workers": mix.workers and threads, "checkpoint": path, "max_evals": 400}
        return hb.least_squares(wrap(residuals), SPACES[space], **options, **more)

    with ThreadPoolExecutor(2) as threads:
        if mix.resumed:
            fit_of(tmp_path / "run", callback=lambda result: result.nfev > 100)
        fit = fit_of(tmp_path / "run")
    assert fit.nfev == 400 or "tried all" in fit.message
    assert fit.fun == pytest.approx(np.sum(residuals(fit.x) ** 2))
    assert np.array_equal(fit.residuals, residuals(fit.x))
    # An error is unknown only for a reason that is printed.
    assert not np.isnan(np.diag(fit.covariance)).any() or fit.caveats
    assert all(label in str(fit) for label in fit.caveats)
