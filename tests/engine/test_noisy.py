"""A lucky score does not win, and the value reported is an honest mean."""

import math
import random

import numpy as np
import pytest

import heritable as hb

# Each with its true cost, and a cost that a run of 4,000 evaluations gets below.
CASES = {
    "bits": (hb.Bits(40), lambda x: float(x.sum()), 1),
    "reals": (hb.Reals(-5, 5, size=4), lambda x: float((x - 1) @ (x - 1)), 0.3),
    "integers": (hb.Integers(-9, 9, size=4), lambda x: float((x - 1) @ (x - 1)), 1),
    "order": (hb.Permutation(6), lambda x: float(np.abs(x - np.arange(6)).sum()), 2),
    "mixed": ({"a": hb.Bits(8), "b": hb.Choice([5, 0, 3])}, lambda p: p["a"].sum() + p["b"], 1),
}
every_case = pytest.mark.parametrize(("space", "truth", "good"), CASES.values(), ids=list(CASES))


class Noisy:
    def __init__(self, truth, seed=0, spread=1.0):
        self.truth, self.spread, self.rng, self.calls = truth, spread, random.Random(seed), []

    def __call__(self, x):
        self.calls.append((x, self.truth(x) + self.rng.gauss(0, self.spread)))
        return self.calls[-1][1]


@every_case
@pytest.mark.parametrize("noisy", [True, None])
@pytest.mark.parametrize("batch_size", [None, 32])
def test_fun_is_the_mean_of_the_last_calls_which_are_all_at_x(
    space, truth, good, noisy, batch_size
):
    fitness = Noisy(truth)
    result = hb.minimize(fitness, space, noisy=noisy, batch_size=batch_size, max_evals=4000, seed=1)
    count = int(result.message.split("mean of ")[1].split()[0])
    points, scores = zip(*fitness.calls[-count:], strict=True)
    assert {repr(x) for x in points} == {repr(result.x)}
    assert result.fun == pytest.approx(np.mean(scores))
    assert result.fun_error == pytest.approx(np.std(scores, ddof=1) / math.sqrt(count))
    assert (result.noisy, result.nfev, len(fitness.calls)) == (True, 4000, 4000)
    assert ("turned out to be noisy" in result.message) == (noisy is None)
    assert truth(result.x) <= good


@pytest.mark.parametrize("algorithm", [None, hb.GA(20)])
def test_the_reported_value_is_unbiased_where_all_is_luck(algorithm):
    """Over 60 runs the errors, in units of the stated one, have mean 0 ± 0.13 and spread 1."""
    options = {"algorithm": algorithm, "noisy": True, "max_evals": 600}
    results = [
        hb.minimize(Noisy(lambda x: 0, seed), hb.Bits(20), seed=seed, **options)
        for seed in range(60)
    ]
    misses = [result.fun / result.fun_error for result in results]
    assert abs(np.mean(misses)) < 0.4
    assert 0.7 < np.std(misses) < 1.4


def test_a_lucky_score_does_not_win_an_explicit_algorithm():
    def fitness(x):
        return rng.gauss(1, 0.1) if x else rng.gauss(0, 3)

    rng = random.Random(1)
    options = {"algorithm": hb.GA(10, survival=hb.operators.Generational()), "max_evals": 2000}
    assert hb.maximize(fitness, hb.Integers(0, 1), noisy=True, seed=1, **options).x == 1


def test_an_explicit_algorithm_breeds_the_same_points_as_without():
    options = {"algorithm": hb.GA(20), "max_generations": 40, "seed": 1}
    plain, measured = (hb.minimize(np.sum, hb.Bits(50), noisy=n, **options) for n in (None, True))
    assert np.array_equal(plain.population, measured.population)
    assert measured.fun_error == 0


def test_an_explicit_algorithm_that_was_not_told_reports_a_fresh_score():
    fitness = Noisy(np.sum)
    result = hb.minimize(fitness, hb.Bits(20), algorithm=hb.GA(20), max_evals=500, seed=1)
    assert (result.fun, result.repeatable) == (fitness.calls[-1][1], False)
    assert "pass noisy=True" in result.message


@pytest.mark.parametrize("algorithm", [None, hb.GA(50)])
@pytest.mark.parametrize("budget", [1, 2, 3, 7, 30, 137])
def test_small_budgets_are_kept_and_still_end_on_a_fresh_score(algorithm, budget):
    fitness = Noisy(np.sum)
    result = hb.minimize(fitness, hb.Bits(20), algorithm=algorithm, noisy=True, max_evals=budget)
    assert result.nfev == len(fitness.calls) == budget
    assert np.array_equal(fitness.calls[-1][0], result.x)
    assert ("fresh" in result.message) == (budget > 1)


@every_case
def test_ask_and_tell_in_any_order_need_no_budget(space, truth, good):
    optimizer, fitness = hb.Optimizer(space, seed=1), Noisy(truth)
    out, rng = [], random.Random(1)
    for _ in range(6000):
        while len(out) < 8:
            out += zip(optimizer.ask(), optimizer.ids, strict=True)
        x, key = out.pop(rng.randrange(len(out)))
        optimizer.tell([fitness(x)], [key])
    result = optimizer.result
    assert truth(result.x) <= 2 * good
    assert abs(result.fun - truth(result.x)) < 4 * result.fun_error < 2


def test_the_answer_is_feasible_when_the_optimum_lies_on_a_constraint():
    space, truth, _ = CASES["reals"]
    options = {"constraints": [lambda x: x[0]], "noisy": True, "max_evals": 4000}
    for seed in range(4):
        result = hb.minimize(Noisy(truth, seed, 0.1), space, seed=seed, **options)
        assert result.feasible
        assert result.x[0] <= 0
        assert truth(result.x) < 1.3


def test_failures_are_left_out_of_the_mean():
    fitness, rng = Noisy(np.sum), random.Random(2)
    result = hb.minimize(
        lambda x: math.nan if rng.random() < 0.3 else fitness(x), hb.Bits(10), noisy=True, seed=1
    )
    assert abs(result.fun - result.x.sum()) < 4 * result.fun_error < 0.3


def test_a_target_is_met_by_a_mean_and_not_by_luck():
    options = {"noisy": True, "max_evals": 2000, "seed": 1}
    assert not hb.minimize(Noisy(np.sum, spread=2), hb.Bits(3), target=-2, **options).success
    assert hb.minimize(Noisy(np.sum), hb.Bits(3), target=1, **options).nfev < 2000


@pytest.mark.parametrize("case", ["bits", "reals"])
def test_noise_and_change_together(case):
    space, truth, good = CASES[case]
    fitness = Noisy(lambda x: truth(x) if len(fitness.calls) < 4000 else truth(1 - x) + 20)
    result = hb.minimize(fitness, space, noisy=True, changing=True, max_evals=8000, seed=1)
    assert result.changes == 1
    assert truth(1 - result.x) <= 2 * good
    assert abs(result.fun - 20 - truth(1 - result.x)) < 4 * result.fun_error


@pytest.mark.parametrize("case", ["bits", "reals", "order"])
@pytest.mark.parametrize("noisy", [True, None])
def test_a_resumed_run_is_the_same_and_is_not_taken_for_an_edit(case, noisy, tmp_path):
    (space, truth, _), path = CASES[case], tmp_path / "run"
    whole = hb.minimize(Noisy(truth), space, noisy=noisy, max_evals=3000, seed=1)
    fitness = Noisy(truth)
    optimizer = hb.Optimizer(space, noisy=noisy, budget=3000, seed=1, checkpoint=path)
    for call in range(1, 3001):
        if not optimizer.pending:
            optimizer.ask()
        key, x = next(iter(optimizer.pending.items()))
        optimizer.tell([fitness(x)], [key])
        if call % 271 == 0 or call == 3000:
            optimizer.save()
            optimizer = hb.Optimizer(space, checkpoint=path)
    again = hb.minimize(fitness, space, max_evals=3000, checkpoint=path)
    assert (again.fun, again.fun_error, again.changes) == (whole.fun, whole.fun_error, 0)
    edited = hb.minimize(Noisy(lambda x: truth(x) + 50), space, max_evals=4000, checkpoint=path)
    assert (edited.changes, edited.fun > 45) == (1, True)


def chance_of_failing(x):
    return min(1.0, 0.2 + x @ x / 30)


@pytest.mark.parametrize("trials", [1, 10])
@pytest.mark.parametrize("changing", [None, True])
def test_counts_that_often_repeat_by_chance_are_noise_and_not_change(trials, changing):
    for seed in range(10):
        rng = np.random.default_rng(seed)
        result = hb.minimize(
            lambda x, rng=rng: rng.binomial(trials, chance_of_failing(x)) / trials,
            hb.Reals(-3, 3, size=3),
            changing=changing,
            max_evals=3000,
            seed=seed,
        )
        assert (result.noisy, result.changes) == (True, 0)
        assert abs(result.fun - chance_of_failing(result.x)) < 4 * result.fun_error


def test_a_lucky_score_at_the_target_does_not_end_the_default():
    fitness = Noisy(np.sum, seed=3, spread=5)
    result = hb.minimize(fitness, hb.Bits(2), target=-3, max_evals=2000, seed=1)
    assert min(score for _, score in fitness.calls[:20]) < -3  # before the first check
    assert (result.noisy, result.success) == (True, False)
    assert result.nfev == len(fitness.calls) == 2000


@pytest.mark.parametrize("noisy", [True, None])
@pytest.mark.parametrize("spread", [1e-6, 0.1])
def test_faint_noise_leaves_the_search_free_to_explore(noisy, spread):
    """The other local optima cost 0.99 or more. The answer is nearer than one score can show."""

    def rastrigin(x):
        return float(np.sum((x - 1) ** 2 - 10 * np.cos(2 * np.pi * (x - 1)) + 10))

    for seed in range(2):
        fitness, space = Noisy(rastrigin, seed, spread), hb.Reals(-5, 5, size=5)
        result = hb.minimize(fitness, space, noisy=noisy, max_evals=10_000, seed=seed)
        assert (result.noisy, rastrigin(result.x) < spread) == (True, True)
        assert abs(result.fun - rastrigin(result.x)) < 4 * result.fun_error


def test_bits_that_matter_only_late_are_not_fixed_by_chance():
    fitness = Noisy(lambda x: int(np.argmin(np.append(x, False))))
    assert hb.maximize(fitness, hb.Bits(30), noisy=True, max_evals=5000, seed=1).x.all()


def test_a_change_under_noise_is_noticed_unannounced():
    space, truth, good = CASES["reals"]
    fitness = Noisy(lambda x: truth(x) if len(fitness.calls) < 1500 else truth(-x), spread=0.1)
    result = hb.minimize(fitness, space, max_evals=5000, seed=1)
    assert (result.changes, truth(-result.x) < good) == (1, True)


def test_a_checkpoint_takes_the_advice_to_pass_noisy(tmp_path):
    options = {"space": hb.Bits(20), "algorithm": hb.GA(20), "checkpoint": tmp_path / "run"}
    fitness = Noisy(np.sum)
    assert "pass noisy=True" in hb.minimize(fitness, max_evals=500, seed=1, **options).message
    result = hb.minimize(fitness, noisy=True, max_evals=1500, **options)
    assert (result.nfev, len(fitness.calls), result.noisy) == (1500, 1500, True)
    assert abs(result.fun - result.x.sum()) < 4 * result.fun_error < 1


def test_passes_in_a_row_do_not_meet_a_target_above_the_chance_of_one():
    for seed in range(10):
        rng = random.Random(seed)
        result = hb.maximize(
            lambda x, rng=rng: rng.random() < 0.8 * math.exp(-x @ x / 20),
            hb.Reals(-5, 5, size=4),
            noisy=True,
            target=0.99,
            max_evals=3000,
            seed=seed,
        )
        assert (result.success, result.fun_error > 0) == (False, True)


def test_faint_noise_hardly_delays_a_target():
    space, truth, _ = CASES["reals"]
    result = hb.minimize(Noisy(truth, spread=1e-7), space, target=0.01, max_evals=50_000, seed=1)
    assert (result.success, result.nfev < 700) == (True, True)


@pytest.mark.parametrize("noisy", [True, None])
def test_a_noisy_constraint_is_met_on_average(noisy):
    """The optimum is 1. One run in ten ends above 1.5, as it keeps too wide a margin."""
    costs = []
    for seed in range(5):
        limit = Noisy(lambda x: 1 - x[0], seed, spread=0.05)
        options = {"constraints": limit, "noisy": noisy, "max_evals": 5000, "seed": seed}
        result = hb.minimize(lambda x: x @ x, hb.Reals(0, 5, size=2), **options)
        assert (result.feasible, result.x[0] > 0.96) == (True, True)
        costs.append(result.fun)
    assert np.median(costs) < 1.3
