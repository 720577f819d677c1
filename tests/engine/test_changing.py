"""Noticing that a fitness does not repeat, and following one that changes."""

import itertools
import math
import random
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import heritable as hb

SPACES = {
    "bits": hb.Bits(30),
    "reals": hb.Reals(-3, 3, size=4),
    "integers": hb.Integers(-3, 9, size=4),
    "order": hb.Permutation(8),
    "subset": hb.Subset(16, (2, 8)),
}
every_space = pytest.mark.parametrize("space", list(SPACES.values()), ids=list(SPACES))


def distance(x, era=0):
    """Each era has another optimum, and all its scores are worse than any before."""
    goal = (np.arange(len(x)) + era) % 2
    return float(np.abs(x - goal) @ np.arange(1, len(x) + 1)) + 1000 * era


class Eras:
    def __init__(self, *starts):
        self.starts, self.points = starts, []

    def __call__(self, x):
        self.points.append(x)
        return distance(x, sum(len(self.points) > start for start in self.starts))


def plain(function, space, **options):
    return hb.minimize(function, space, **options)


def batch(function, space, **options):
    return hb.minimize(lambda rows: [function(x) for x in rows], space, vectorized=True, **options)


def by_hand(function, space, max_evals, **options):
    optimizer = hb.Optimizer(space, **options)
    while (left := max_evals - optimizer.result.nfev) > 0:
        for _ in range(left // 64 + 1):
            points = optimizer.ask()[:left]
            optimizer.tell([function(x) for x in points], optimizer.ids[: len(points)])
    return optimizer.result


def out_of_order(function, space, max_evals, **options):
    optimizer, rng, out = hb.Optimizer(space, **options), random.Random(1), []
    for _ in range(max_evals):
        while len(out) < 10:
            out += zip(optimizer.ask(), optimizer.ids, strict=True)
        x, key = out.pop(rng.randrange(len(out)))
        optimizer.tell([function(x)], [key])
    return optimizer.result


every_interface = pytest.mark.parametrize("search", [plain, batch, by_hand, out_of_order])


@every_space
@pytest.mark.parametrize("batch_size", [None, 32])
@pytest.mark.parametrize(("budget", "most"), [(200, 5), (1000, 6), (10_000, 25)])
@pytest.mark.usefixtures("brief_models")
def test_checks_of_a_steady_fitness_are_few_and_steer_nothing(space, batch_size, budget, most):
    checked, unchecked, options = Eras(), Eras(), {"batch_size": batch_size, "max_evals": budget}
    result = hb.minimize(checked, space, seed=1, **options)
    assert hb.minimize(unchecked, space, seed=1, changing=False, **options).repeatable is None
    matched = 0
    for x in checked.points:
        matched += np.array_equal(x, unchecked.points[matched])
    assert result.nfev == len(checked.points) == budget
    assert 1 <= budget - matched <= most
    assert (result.repeatable, result.noisy, result.changes) == (True, False, 0)
    assert math.isnan(result.fun_error)


@every_space
@every_interface
@pytest.mark.parametrize("changing", [None, True])
def test_changes_are_noticed_and_followed(space, search, changing):
    fitness = Eras(1500, 5000)
    result = search(fitness, space, max_evals=8000, changing=changing, seed=1)
    best = hb.minimize(lambda x: distance(x, 2), space, max_evals=3000, seed=1).fun
    assert result.fun == distance(result.x, 2) == pytest.approx(best, abs=0.3)
    assert (result.changes, result.noisy, result.repeatable) == (2, False, False)
    assert "changed 2 times" in result.message
    assert result.nfev == len(fitness.points) == 8000
    assert set(result.history["changes"]) == {0, 1, 2}
    assert result.scores.tolist() == [distance(x, 2) for x in result.population]


CALLS = []  # workers get a copy of a closure, but find this module by its name


def shifting(x):
    CALLS.append(x)
    return distance(x, len(CALLS) > 300)


@pytest.mark.parametrize("asynchronous", [False, True])
def test_a_change_is_noticed_on_workers(asynchronous):
    CALLS.clear()
    with ThreadPoolExecutor(2) as workers:
        options = {"workers": workers, "asynchronous": asynchronous, "batch_size": 4}
        result = hb.minimize(
            shifting,
            hb.Bits(12),
            max_evals=1500,
            **options,
        )
    assert (result.changes, result.fun, result.nfev) == (1, 1000, 1500)
    assert len(CALLS) == 1500


def test_a_change_for_the_better_is_noticed_though_it_gives_a_new_best():
    calls = itertools.count()
    result = hb.minimize(
        lambda x: x @ x - 100 * (next(calls) // 500), SPACES["reals"], changing=True, max_evals=2900
    )
    assert result.changes == 5


@pytest.mark.parametrize("seed", range(10))
def test_a_change_that_spares_the_best_point_is_noticed(seed):
    problem = hb.problems.ChangingKnapsack([5] * 20, [1] * 20, [5, 15], period=2000)
    result = hb.solve(problem, max_evals=4000, seed=seed)
    assert (result.changes, result.fun) == (1, 75)


def test_a_change_in_a_constraint_alone_is_noticed():
    calls = itertools.count()
    result = hb.maximize(
        np.sum,
        hb.Bits(20),
        constraints=[lambda x: x.sum() - (15 if next(calls) < 1000 else 8)],
        max_evals=3000,
        seed=1,
    )
    assert (result.changes, result.fun, result.feasible) == (1, 8, True)


def test_a_best_point_that_becomes_unusable_is_given_up():
    calls = itertools.count()
    result = hb.maximize(
        lambda x: math.nan if next(calls) > 500 and x[0] else x.sum(), hb.Bits(12), max_evals=3000
    )
    assert (result.changes, result.fun) == (1, 11)


@pytest.mark.parametrize(
    "wobble",
    [
        lambda value, rng: value * (1 + 1e-13 * rng.normal()),
        lambda value, rng: value + 1e-14 * rng.normal(),
        lambda value, rng: np.float32((value + 0.1) * (1 + 2e-7 * rng.normal())),
        lambda value, rng: math.nan if rng.random() < 0.2 else value,
    ],
    ids=["rounding", "cancellation", "float32", "flaky"],
)
@pytest.mark.parametrize("changing", [None, True])
def test_jitter_and_passing_failures_are_neither_noise_nor_change(wobble, changing):
    rng = np.random.default_rng(1)
    result = hb.minimize(
        lambda x: wobble(x @ x, rng), SPACES["reals"], max_evals=5000, changing=changing, seed=1
    )
    assert (result.repeatable, result.noisy, result.changes) == (True, False, 0)


@pytest.mark.parametrize("algorithm", [None, hb.GA(20)])
def test_a_change_at_the_last_moment_does_not_leave_a_stale_score(algorithm):
    result = hb.minimize(Eras(498), SPACES["bits"], algorithm=algorithm, max_evals=500, seed=1)
    assert result.fun == distance(result.x, 1) == result.history["best"][-1]
    assert (result.repeatable, result.nfev) == (False, 500)
    assert "did not repeat its score" in result.message


def test_an_explicit_algorithm_keeps_its_course_and_has_its_answer_checked():
    options = {"algorithm": hb.GA(20), "max_generations": 30, "seed": 1}
    checked, unchecked = Eras(300), Eras(300)
    result = hb.minimize(checked, SPACES["bits"], **options)
    expected = hb.minimize(unchecked, SPACES["bits"], changing=False, **options)
    assert np.array_equal(checked.points, [*unchecked.points, expected.x, expected.x])
    assert (result.nfev, result.fun) == (expected.nfev + 2, distance(result.x, 1))


def test_an_explicit_algorithm_follows_changes_when_told_to():
    options = {"algorithm": hb.GA(20), "max_evals": 6000, "changing": True, "seed": 1}
    result = hb.minimize(Eras(2000), hb.Bits(12), **options)
    assert (result.fun, result.changes) == (1000, 1)


def test_a_target_met_only_by_a_stale_score_is_no_success():
    result = hb.minimize(Eras(20), hb.Bits(4), algorithm=hb.GA(20), target=999)
    assert (result.nfev, result.success) == (22, False)


@pytest.mark.parametrize("algorithm", [None, hb.GA(20)])
def test_stretches_count_every_call_and_keep_the_course_of_one_run(algorithm):
    options = {"algorithm": algorithm, "seed": 1, "budget": 1000}
    whole = hb.Optimizer(SPACES["reals"], **options).run(
        distance, max_evals=998 if algorithm else 1000
    )
    optimizer, fitness = hb.Optimizer(SPACES["reals"], **options), Eras()
    for total, stretch in zip((1, 38, 400, 1000), (1, 37, 362, 600), strict=True):
        result = optimizer.run(fitness, max_evals=stretch)
        assert result.nfev == len(fitness.points) == total
    assert (result.fun, result.x.tolist()) == (whole.fun, whole.x.tolist())
    assert np.array_equal(result.population, whole.population)


def test_each_stretch_is_checked():
    optimizer, fitness = hb.Optimizer(hb.Bits(12), algorithm=hb.GA(20), seed=1), Eras(500)
    assert optimizer.run(fitness, max_evals=500).repeatable
    result = optimizer.run(fitness, max_evals=100)
    assert (result.fun, result.repeatable) == (distance(result.x, 1), False)


@pytest.mark.parametrize("space", [SPACES["bits"], SPACES["reals"]], ids=["bits", "reals"])
@pytest.mark.parametrize("changing", [None, True])
def test_a_run_resumed_between_changes_ends_as_the_uninterrupted_one(space, changing, tmp_path):
    def run(**checkpoint):
        optimizer = hb.Optimizer(space, changing=changing, seed=1, **checkpoint)
        for call in range(1500):
            if checkpoint and call % 97 == 0:
                optimizer.save()
                optimizer = hb.Optimizer(space, **checkpoint)
            optimizer.tell([distance(optimizer.ask()[0], call // 400)])
        return optimizer.result

    whole, resumed = run(), run(checkpoint=tmp_path / "run")
    assert (resumed.fun, resumed.changes) == (whole.fun, 3)
    assert np.array_equal(resumed.population, whole.population)


def test_built_in_problems_are_checked_only_if_they_change():
    steady = hb.problems.OneMax(20)
    assert hb.solve(steady, max_evals=500).repeatable is None
    assert hb.maximize(steady, steady.space, max_evals=500).repeatable is None
    assert hb.solve(hb.problems.Jumper(period=300), max_evals=900, seed=1).fun == 12


@pytest.mark.parametrize("space", [hb.Reals(0, 1), hb.Reals([0, 1], [0, 2]), hb.Reals(2, 2)])
def test_tracking_works_in_tiny_spaces(space):
    calls = itertools.count()
    result = hb.minimize(
        lambda x: np.sum(x) + next(calls) // 300, space, changing=True, max_evals=900
    )
    assert result.fun == pytest.approx(space.low.sum() + 2)


def test_several_peaks_are_followed_at_once():
    """The usual search, told of each change, follows one peak and errs several times as much."""
    errors = []
    for algorithm in None, hb.strategies.NumericSearch():
        problem = hb.problems.MovingPeaks(seed=3)
        hb.solve(problem, algorithm=algorithm, max_evals=100_000, seed=1)
        errors.append(problem.offline_error)
    assert errors[0] < min(0.9, errors[1] / 2)


def test_any_cities_can_be_removed():
    optimizer = hb.Optimizer(hb.Permutation(6), algorithm=hb.GA(5), seed=1)
    before = optimizer.run(distance, max_generations=2).population
    kept = [5, 0, 3, 2]
    optimizer.changed(space=hb.Permutation(5), kept=kept)
    for old, new in zip(before, optimizer.ask(), strict=True):
        assert [kept[city] for city in new if city < 4] == [city for city in old if city in kept]


@pytest.mark.parametrize(
    "kind", [hb.Bits, lambda n: hb.Reals(0, 1, size=n), lambda n: hb.Subset(n, (0, n))]
)
def test_any_variables_can_be_removed(kind):
    optimizer = hb.Optimizer(kind(70), algorithm=hb.GA(5), seed=1)
    before = optimizer.run(distance, max_generations=2).population
    optimizer.changed(space=kind(4), kept=[69, 2, 30])
    assert np.array_equal(optimizer.ask()[:, :3], before[:, [69, 2, 30]])


@pytest.mark.parametrize(
    ("change", "clue"),
    [
        ({"kept": [0]}, "new space"),
        ({"space": hb.Bits(3), "kept": [0, 4]}, "kept holds 4"),
        ({"space": hb.Bits(3), "kept": [1, 1]}, "twice"),
        ({"space": hb.Bits(1), "kept": [0, 1]}, "room for 1"),
        ({"space": hb.Bits(3), "kept": [0.5]}, "kept must list"),
    ],
)
def test_bad_indices_are_named(change, clue):
    with pytest.raises((TypeError, ValueError), match=clue):
        hb.Optimizer(hb.Bits(4)).changed(**change)


@pytest.mark.parametrize("setting", ["noisy", "changing"])
def test_bad_settings_are_refused(setting):
    with pytest.raises(TypeError, match=f"{setting} must be True, False or None"):
        hb.Optimizer(hb.Bits(4), **{setting: "yes"})


def test_a_changing_front_is_refused():
    with pytest.raises(ValueError, match="changing=True takes one objective"):
        hb.Optimizer(hb.Bits(4), ("min", "max"), changing=True)


def test_trading_bits_speeds_up_the_recovery_of_a_knapsack():
    knapsack = hb.problems.Knapsack(*np.random.default_rng(5).integers(1, 101, (2, 100)), 2500)
    knapsack.best_profit()
    errors = []
    for algorithm in None, hb.strategies.BitSearch():
        problem = hb.problems.XorMask(knapsack)
        hb.solve(problem, algorithm=algorithm, max_evals=100_000, seed=1)
        errors.append(problem.offline_error)
    assert errors[0] < 0.75 * errors[1]


def test_a_target_met_in_one_stretch_does_not_end_the_next_on_a_stale_score():
    optimizer = hb.Optimizer(SPACES["reals"], seed=1)
    for goal in 1, 2:
        result = optimizer.run(lambda x, goal=goal: np.sum((x - goal) ** 2), target=1e-6)
        assert (result.success, np.allclose(result.x, goal, atol=1e-3)) == (True, True)


def test_drift_leaves_the_search_time_to_work():
    calls = itertools.count()
    options = {"changing": True, "noisy": False, "max_evals": 7000, "seed": 1}
    result = hb.minimize(
        lambda x: np.sum((x - next(calls) * 1e-6) ** 2), SPACES["reals"], **options
    )
    assert result.fun < 1e-4


@pytest.mark.parametrize("said", [{}, {"changing": True}, {"changing": True, "noisy": False}])
def test_a_drifting_optimum_is_followed_closely(said):
    """It moves by 0.0002 in each variable at each call, so 0.01 is a lag of 250 calls."""
    calls = itertools.count()
    result = hb.minimize(
        lambda x: np.sum((x - next(calls) / 5000) ** 2),
        SPACES["reals"],
        max_evals=5000,
        seed=1,
        **said,
    )
    assert np.sum((result.x - 1) ** 2) < 0.01
