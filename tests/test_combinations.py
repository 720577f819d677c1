"""Every feature with every other: each mix keeps the promises, or is refused before it starts."""

import itertools
import math
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import heritable as hb

SPACES = {
    "bits": hb.Bits(12),
    "reals": hb.Reals(-1, 2, size=3),
    "integers": hb.Integers(0, 9, size=3),
    "order": hb.Permutation(6),
    "subset": hb.Subset(10, size=(2, 5)),
    "dict": {"a": hb.Reals(0.1, 2, log=True), "b": hb.Choice([3, 1, 2]), "c": hb.Permutation(4)},
}
ALGORITHMS = {"default": None, "GA": hb.GA(12), "islands": hb.Islands(2, hb.GA(8), period=3)}
FEATURES = ("vectorized", "constraints", "noisy", "changing", "workers", "checkpoint")
BUDGET = 400


def numbers(x):
    return np.hstack(list(x.values()) if isinstance(x, dict) else x).astype(float)


def cost(x):
    return sum(math.sin(1 + 3 * i * value + value) for i, value in enumerate(numbers(x).tolist()))


def excess(x):
    return numbers(x)[0] - numbers(x)[-1]


def over_batch(function):
    def batched(rows):
        if isinstance(rows, dict):
            rows = [
                dict(zip(rows, parts, strict=True)) for parts in zip(*rows.values(), strict=True)
            ]
        return [function(x) for x in rows]

    return batched


def search(space, algorithm, features, path, threads):
    """The result, and the points that were evaluated."""
    points = []

    def fitness(x):
        points.append(x)
        return cost(x)

    wrap = over_batch if "vectorized" in features else lambda function: function
    values = {"constraints": wrap(excess), "workers": threads, "checkpoint": path}
    options = {name: values.get(name, True) for name in features}
    options |= {"algorithm": algorithm, "max_evals": BUDGET, "seed": 1, "batch_size": 8}
    try:
        return hb.minimize(wrap(fitness), space, **options), points
    except ValueError as refusal:
        return refusal, points


@pytest.mark.parametrize("space", list(SPACES.values()), ids=list(SPACES))
@pytest.mark.parametrize("algorithm", list(ALGORITHMS.values()), ids=list(ALGORITHMS))
def test_every_mix_of_features(space, algorithm, tmp_path):
    courses = {}
    with ThreadPoolExecutor(2) as threads:
        for number, chosen in enumerate(itertools.product([False, True], repeat=len(FEATURES))):
            features = set(itertools.compress(FEATURES, chosen))
            path = tmp_path / f"{number}.ckpt"
            result, points = search(space, algorithm, features, path, threads)
            if isinstance(algorithm, hb.Islands) and features & {"noisy", "changing"}:
                assert ("Islands" in str(result), points) == (True, []), features
                continue
            assert result.nfev == len(points) <= BUDGET, features
            assert result.fun == pytest.approx(cost(result.x), abs=1e-12), features
            result.space.encode(points, "a point")  # raises if any lies outside
            if "constraints" in features:
                assert (result.feasible, excess(result.x) <= 0) == (True, True), features
                points = [x for x in points if excess(x) <= 0]
            if "noisy" not in features:
                assert result.fun == min(map(cost, points)), features
            # Where and how a point is evaluated, and whether the run is saved, change nothing.
            course = frozenset(features - {"vectorized", "workers", "checkpoint"})
            scores = result.fun, result.scores.tolist()
            assert courses.setdefault(course, scores) == scores, features
            if "checkpoint" in features:
                again, checks = search(space, algorithm, features, path, threads)
                assert (again.fun, again.nfev, len(checks) <= 1) == (
                    result.fun,
                    result.nfev,
                    True,
                ), features
