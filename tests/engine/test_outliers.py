"""A rare freak score is neither noise nor change, and never the answer."""

import itertools
import random

import numpy as np
import pytest

import heritable as hb

GOAL = np.arange(30) % 3 == 0
CASES = {  # the least cost of each is 1
    "reals": (hb.Reals(-5, 4, size=4), lambda x: 1 + float((x - 1) @ (x - 1))),
    "bits": (hb.Bits(30), lambda x: 1 + float((x != GOAL) @ np.arange(1, 31))),
}
every_case = pytest.mark.parametrize(("space", "truth"), CASES.values(), ids=list(CASES))


def with_freaks(truth, chance, freak, seed):
    rng = random.Random(seed)
    return lambda x: freak if rng.random() < chance else truth(x)


@every_case
@pytest.mark.parametrize(("chance", "freak"), [(0.03, 1e6), (0.01, -1000.0), (0.01, 0.0)])
@pytest.mark.parametrize("batch_size", [None, 8])
def test_the_answer_is_the_optimum_with_its_usual_score(space, truth, chance, freak, batch_size):
    for seed in range(3):
        fitness = with_freaks(truth, chance, freak, seed)
        result = hb.minimize(fitness, space, max_evals=2000, batch_size=batch_size, seed=seed)
        assert result.fun == truth(result.x) == pytest.approx(1, abs=1e-3)
        assert (result.noisy, result.changes, result.nfev) == (False, 0, 2000)


@every_case
@pytest.mark.parametrize("freak", [1e6, -1000.0])
@pytest.mark.parametrize("setting", ["noisy", "changing"])
def test_declaring_anything_keeps_that_so(space, truth, freak, setting):
    fitness = with_freaks(truth, 0.01, freak, 1)
    result = hb.minimize(fitness, space, max_evals=2000, seed=1, **{setting: True})
    assert result.fun == truth(result.x) == pytest.approx(1, abs=1e-3)
    assert result.changes == 0


@every_case
@pytest.mark.parametrize("freak", [1e6, -1000.0])
@pytest.mark.parametrize("call", [1, 7, 21, 22, 200, 599, 600])
def test_one_freak_at_any_call_leaves_a_true_score(space, truth, freak, call):
    if (freak, call) == (-1000, 600):  # nothing can follow the last call
        call = 590
    calls = itertools.count(1)
    result = hb.minimize(
        lambda x: freak if next(calls) == call else truth(x), space, max_evals=600, seed=1
    )
    assert result.fun == truth(result.x) == pytest.approx(1, abs=1e-3)
    assert (result.noisy, result.changes) == (False, 0)


def test_scores_told_in_any_order_are_screened_too():
    (space, truth), rng, out = CASES["reals"], random.Random(1), []
    optimizer, fitness = hb.Optimizer(space, seed=1), with_freaks(truth, 0.02, -1000.0, 1)
    for _ in range(3000):
        while len(out) < 6:
            out += zip(optimizer.ask(), optimizer.ids, strict=True)
        x, key = out.pop(rng.randrange(len(out)))
        optimizer.tell([fitness(x)], [key])
    assert optimizer.result.fun == truth(optimizer.result.x) == pytest.approx(1, abs=1e-3)


def test_a_run_that_is_resumed_while_a_candidate_is_held_ends_the_same(tmp_path):
    def run(**checkpoint):
        (space, truth), rng = CASES["reals"], random.Random(2)
        optimizer = hb.Optimizer(space, seed=1, **checkpoint)
        for _ in range(400):
            score = rng.choices([truth(optimizer.ask()[0]), 1e6, -1000], [96, 2, 2])[0]
            optimizer.tell([score])
            if checkpoint and abs(score) >= 1000:
                optimizer.save()
                optimizer = hb.Optimizer(space, **checkpoint)
        return optimizer.result

    whole, resumed = run(), run(checkpoint=tmp_path / "run")
    assert resumed.fun == whole.fun > 0
    assert np.array_equal(resumed.population, whole.population)


def test_a_penalty_that_belongs_to_its_points_is_repeated_once_at_most():
    def fitness(x):
        return 1e9 if x[0] > 1.5 else x @ x + 1

    result = hb.minimize(fitness, CASES["reals"][0], initial=[0] * 4, max_evals=3000, seed=1)
    penalized = result.evaluations["x"][result.evaluations["fun"] == 1e9]
    assert 20 < len(penalized) <= len(np.unique(penalized, axis=0)) + 1


def test_a_penalty_does_not_hide_the_optimum_of_a_small_space():
    calls = itertools.count()

    def fitness(x):
        return 1e6 if x == 5 and next(calls) == 0 else abs(x - 5) + 0.5

    assert hb.minimize(fitness, hb.Integers(0, 11), max_evals=300, seed=1).x == 5


def test_penalties_are_left_out_of_a_noisy_mean():
    (space, truth), rng = CASES["reals"], random.Random(1)
    fitness = with_freaks(lambda x: truth(x) + rng.gauss(0, 0.1), 0.05, 1e6, 2)
    result = hb.minimize(fitness, space, noisy=True, max_evals=4000, seed=1)
    assert abs(result.fun - truth(result.x)) < 4 * result.fun_error < 0.2
    assert truth(result.x) < 1.05


def test_an_explicit_algorithm_is_told_every_score_as_it_is():
    space, truth = CASES["bits"]
    options = {"algorithm": hb.GA(20), "max_generations": 5, "changing": True, "seed": 1}
    calls = itertools.count()
    result = hb.minimize(lambda x: 1e6 if next(calls) % 50 == 49 else truth(x), space, **options)
    penalized = result.evaluations["x"][result.evaluations["fun"] == 1e6]
    following = result.evaluations["x"][50::50]
    assert (penalized[: len(following)] != following).any(axis=1).all()
