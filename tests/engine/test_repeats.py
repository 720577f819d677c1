"""The default pays for no point twice, and ends when a space is used up."""

import math
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from landscapes import bumpy

import heritable as hb

WAYS = {
    "plain": {},
    "batches": {"batch_size": 16},
    "workers": {"workers": ThreadPoolExecutor(2)},
    "asynchronous": {"workers": ThreadPoolExecutor(2), "asynchronous": True, "batch_size": 4},
}
every_way = pytest.mark.parametrize("way", list(WAYS.values()), ids=list(WAYS))


def tallied(calls, function=bumpy):
    def fitness(x):
        flat = np.hstack(list(x.values())) if isinstance(x, dict) else x
        calls.append(tuple(flat))
        return function(flat.astype(float))

    return fitness


@every_way
@pytest.mark.parametrize(
    "space", [hb.Integers(0, 20, size=3), hb.Bits(14), hb.Permutation(7), hb.Reals(0, 1, size=2)]
)
def test_no_point_is_scored_twice(space, way):
    calls = []
    hb.minimize(tallied(calls), space, max_evals=1500, changing=False, seed=1, **way)
    assert len(set(calls)) == len(calls) == 1500


@every_way
@pytest.mark.parametrize(
    ("space", "count"),
    [
        (hb.Permutation(4), 24),
        (hb.Bits(9), 512),
        (hb.Subset(7, 3), 35),
        (hb.Reals(2, 2, size=2), 1),
        ({"a": hb.Integers(1, 6), "b": hb.Choice([1, 5, 9]), "c": hb.Bits(2)}, 72),
    ],
)
def test_a_small_space_is_enumerated(space, count, way):
    calls = []
    result = hb.minimize(tallied(calls), space, seed=1, **way)
    assert count == len(set(calls)) <= result.nfev == len(calls) <= count + 4
    assert result.fun == min(bumpy(np.array(x, float)) for x in calls)
    assert f"all {count} points, so the answer is exact" in result.message


def test_ask_goes_on_when_a_space_is_used_up():
    optimizer, calls = hb.Optimizer(hb.Permutation(3), changing=False, seed=1), []
    for _ in range(30):
        optimizer.tell(list(map(tallied(calls), optimizer.ask())))
    assert (len(set(calls[:6])), optimizer.result.nfev) == (6, 30)


def test_a_point_that_is_never_told_comes_up_again():
    optimizer, dropped = hb.Optimizer(hb.Bits(30), changing=False, seed=1), 0
    for _ in range(4000):
        (x,) = optimizer.ask()
        if x.any() or dropped:
            optimizer.tell([x.sum()])
        dropped += not x.any()
    assert (optimizer.result.fun, dropped) == (0, 2)


@pytest.mark.parametrize("chance", [0.5, 0.9])
def test_noise_keeps_a_small_space_from_being_called_exact(chance):
    for seed in range(5):
        rng = np.random.default_rng(seed)
        result = hb.maximize(
            lambda x, rng=rng: int(rng.random() < chance - x[0] / 20), hb.Permutation(3),
            max_evals=1500, seed=seed,
        )  # fmt: skip
        assert "exact" not in result.message


@pytest.mark.parametrize("failure", [lambda: math.nan, lambda: 1 / 0])
def test_a_failure_is_tried_again_only_while_that_may_help(failure):
    def flaky(x):
        return failure() if x.sum() == 0 and len(calls) - calls.index(calls[-1]) == 1 else x.sum()

    options = {"on_error": "skip", "changing": False, "seed": 1}
    calls = []
    assert hb.minimize(tallied(calls, flaky), hb.Bits(6), **options).fun == 0

    calls = []
    broken = tallied(calls, lambda x: failure() if x[0] else x.sum())
    assert "exact" not in hb.minimize(broken, hb.Bits(6), **options).message
    assert 64 == len(set(calls)) <= len(calls) <= 64 + 3


def test_a_ga_can_reuse_scores_and_breed_as_before():
    calls, options = [], {"max_generations": 40, "changing": False, "seed": 1}
    usual = hb.minimize(bumpy, hb.Bits(30), algorithm=hb.GA(20), **options)
    thrifty = hb.minimize(
        tallied(calls), hb.Bits(30), algorithm=hb.GA(20, reuse_scores=True), **options
    )
    assert np.array_equal(thrifty.population, usual.population)
    assert max(Counter(calls).values()) == 1
    assert thrifty.nfev == len(calls) < usual.nfev


def test_a_ga_that_breeds_only_clones_still_ends():
    idle = hb.GA(5, mutation=hb.operators.BitFlip(0), reuse_scores=True)
    assert hb.minimize(bumpy, hb.Bits(30), algorithm=idle, max_evals=500).nfev == 500


def test_the_memory_is_bounded(monkeypatch):
    monkeypatch.setattr("heritable.engine.memory.MOST_POINTS", 500)
    optimizer = hb.Optimizer(hb.Bits(40), batch_size=8, seed=1)
    result = optimizer.run(bumpy, max_evals=20_000)
    memory = optimizer._search.ledger.memory
    assert (result.nfev, result.fun) == (20_000, bumpy(result.x))
    assert max(len(memory.table), len(memory.cells) // 4) <= 512
