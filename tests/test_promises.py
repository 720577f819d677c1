"""What users rely on, over every space, strategy and fitness interface that it applies to."""

import _thread
import math
import random
import threading
from operator import add, mul

import numba
import numpy as np
import pytest
from landscapes import bumpy

import heritable as hb
from heritable import operators as op
from heritable.engine.history import MOST_ROWS

SPACES = {
    "bits": hb.Bits(70),
    "reals": hb.Reals([-1, 2, 0, -5], [1, 2, 3, 5]),
    "log": hb.Reals(1e-3, 10, size=3, log=True),
    "integers": hb.Integers([-3, 4, 0], [9, 4, 1000]),
    "order": hb.Permutation(9),
    "subset": hb.Subset(70, size=(3, 9)),
    "coded": hb.BinaryCoded(-1, 2, bits=9, size=3, gray=True),
}
ALGORITHMS = {
    "default": None,
    "plus": hb.GA(population=50),
    "simple": hb.GA(population=50, selection=op.Roulette(), survival=op.Generational()),
    "steady": hb.GA(population=50, selection=op.LinearRank(), survival=op.SteadyState()),
}


def each(name, table):
    return pytest.mark.parametrize(name, list(table.values()), ids=list(table))


every_space, every_algorithm = each("space", SPACES), each("algorithm", ALGORITHMS)


@numba.njit
def patchy(x):
    score = bumpy(x)
    patch = int(abs(score) * 1e6) % 4
    return (math.nan, math.inf, score, score)[patch]


@numba.njit
def vandal(x):
    score = bumpy(x)
    x[:] = 0
    return score


@numba.njit
def fragile(x):
    score = bumpy(x)
    if int(abs(score) * 1e6) % 7 == 0:
        raise ZeroDivisionError("the simulator diverged")
    return score


class Spy:
    """A fitness that keeps every point it is given, without copying it."""

    def __init__(self, function):
        self.function, self.points, self.scores = function, [], []

    def __call__(self, x):
        self.points.append(x)
        self.scores.append(math.nan)
        self.scores[-1] = self.function(x)
        return self.scores[-1]


def plain(function, space, **options):
    return hb.minimize(lambda x: function(x), space, **options)


def batch(function, space, **options):
    return hb.minimize(lambda rows: [function(x) for x in rows], space, vectorized=True, **options)


def by_hand(function, space, max_evals, **options):
    optimizer = hb.Optimizer(space, budget=max_evals, **options)
    while max_evals:
        points = optimizer.ask()[:max_evals]
        scores = [function(x) for x in points]
        optimizer.tell(scores[::-1], optimizer.ids[: len(points)][::-1])
        max_evals -= len(points)
    return optimizer.result


PYTHON = {"plain": plain, "batch": batch, "ask-tell": by_hand}
every_python_interface = each("search", PYTHON)
every_interface = each("search", PYTHON | {"numba": hb.minimize})
every_loop = each("search", {"plain": plain, "batch": batch, "numba": hb.minimize})


@every_space
@every_algorithm
@every_python_interface
@pytest.mark.parametrize("budget", [1, 137, 1500])
@pytest.mark.usefixtures("brief_models")
def test_the_result_is_the_best_of_exactly_the_calls_made(space, algorithm, search, budget):
    spy = Spy(bumpy)
    result = search(spy, space, algorithm=algorithm, max_evals=budget, seed=1)
    assert result.fun == min(spy.scores) == bumpy(result.x) == result.history["best"][-1]
    assert [bumpy(x) for x in result.population] == result.scores.tolist()
    assert result.nfev == len(spy.points) == budget == result.history["nfev"][-1]
    assert [bumpy(x) for x in spy.points] == spy.scores, "a kept point changed later"
    space.encode(spy.points, "a point")  # raises if any lies outside
    assert all(x.dtype == space.dtype.base for x in spy.points)


TREES = hb.Tree([add, mul, math.sin], ["x", 1, hb.Reals(-1, 1)], max_size=20)


def patchy_tree(tree):
    return patchy(np.array([tree(0.5), tree(-2.0), tree.size]))


@every_algorithm
@pytest.mark.parametrize("budget", [137, 1000])
def test_trees_keep_the_promises_of_arrays(algorithm, budget):
    options = {"algorithm": algorithm, "max_evals": budget, "seed": 1, "batch_size": 8}
    options |= {"changing": False, "initial": ["x * x + 1", TREES.parse("sin(0.25)")]}
    spies = [Spy(patchy_tree) for _ in PYTHON]
    for spy, search in zip(spies, PYTHON.values(), strict=True):
        result = search(spy, TREES, **options)
        assert result.fun == np.nanmin(spy.scores) == patchy_tree(result.x)
        assert result.nfev == len(spy.points) == budget
        assert result.invalid == (~np.isfinite(spy.scores)).sum()
        assert list(map(str, spy.points[:2])) == ["x * x + 1", "sin(0.25)"]
        assert np.array_equal(list(map(patchy_tree, spy.points)), spy.scores, equal_nan=True)
        assert spy.points == spies[0].points == result.evaluations["x"]
        TREES.encode(spy.points, "a point")


@every_algorithm
def test_a_tree_that_fails_is_carried_by_the_error(algorithm):
    with pytest.raises(hb.FitnessError, match=r"math domain|nonnegative input") as caught:
        hb.minimize(lambda tree: math.sqrt(tree(1.0)), TREES, algorithm=algorithm, seed=1)
    assert caught.value.x(1.0) < 0


@every_space
@every_algorithm
def test_a_seed_gives_one_run_through_every_interface(space, algorithm):
    options = {"algorithm": algorithm, "seed": 5, "batch_size": 32}
    options["changing"] = False  # ask and tell have no end at which to check the answer
    options["max_evals"] = 1000 if algorithm else 200  # the default's models are slow
    first, *others = (
        search(function, space, **options)
        for search in (hb.minimize, plain, batch, by_hand)
        for function in (bumpy, vandal)
    )
    for other in others:
        assert np.array_equal(other.population, first.population)
        assert np.array_equal(other.history["mean"], first.history["mean"])


@every_space
@every_algorithm
@every_interface
def test_unusable_scores_rank_last_and_are_counted(space, algorithm, search):
    result = search(patchy, space, algorithm=algorithm, max_evals=200, seed=2)
    assert result.fun == bumpy(result.x) == patchy(result.x)
    assert 0 < result.invalid < result.nfev
    assert all(np.isfinite(column).all() for column in result.history.values())


@every_space
@every_algorithm
def test_a_run_in_which_nothing_scores_says_so(space, algorithm):
    with pytest.raises(hb.FitnessError, match="none of the 300 evaluations") as caught:
        hb.maximize(lambda x: -math.inf, space, algorithm=algorithm, max_evals=300)
    assert (caught.value.result.x, caught.value.result.success) == (None, False)


@pytest.mark.parametrize(
    ("returned", "clue"),
    [
        (None, "None"),
        ("1.5", "'1.5'"),
        ([1, 2], r"\[1, 2\]"),
        (np.ones(3), r"\(3,\)"),
        ((1, 2), r"\(1, 2\)"),
        (1j, "1j"),
    ],
)
@pytest.mark.parametrize("vectorized", [False, True])
def test_a_wrong_return_value_is_named_on_the_first_call(returned, clue, vectorized):
    spy = Spy(lambda x: returned)
    with pytest.raises(hb.FitnessError, match=f"{clue}; expected"):
        hb.minimize(spy, hb.Bits(8), vectorized=vectorized, on_error="skip")
    assert len(spy.points) == 1


@pytest.mark.parametrize("vectorized", [False, True])
def test_a_masked_score_is_undefined(vectorized):
    def fitness(x):
        return np.ma.log(x[..., 0] - 2) ** 2 + 1

    options = {"vectorized": vectorized, "max_evals": 600, "seed": 1}
    result = hb.minimize(fitness, hb.Reals(-5, 5, size=1), **options)
    assert result.fun == pytest.approx(1)
    assert result.invalid > 0


def test_a_wrong_return_value_from_numba_is_named():
    with pytest.raises(hb.FitnessError, match="returned None; expected"):
        hb.minimize(numba.njit(lambda x: None), hb.Bits(8))


@pytest.mark.parametrize(
    "wrap", [lambda v: (v,), lambda v: np.array([v]), np.float32, int, np.array]
)
def test_one_number_in_any_wrapping_is_a_score(wrap):
    assert hb.maximize(lambda x: wrap(x.sum()), hb.Bits(5), max_evals=500, seed=1).fun == 5


@every_space
@every_algorithm
@every_loop
def test_a_failure_carries_the_point_and_the_result(space, algorithm, search):
    with pytest.raises(hb.FitnessError, match="diverged") as caught:
        search(fragile, space, algorithm=algorithm, seed=3)
    assert isinstance(caught.value.__cause__, ZeroDivisionError)
    assert caught.value.result.nfev > 0
    with pytest.raises(ZeroDivisionError):
        list(map(fragile, np.atleast_2d(caught.value.x)))


@every_space
@every_algorithm
@every_loop
@pytest.mark.usefixtures("brief_models")
def test_failures_can_be_skipped(space, algorithm, search):
    result = search(fragile, space, algorithm=algorithm, on_error="skip", max_evals=500, seed=3)
    assert result.fun == fragile(result.x)
    assert result.nfev == 500
    assert result.invalid > 0


def test_skipped_failures_are_counted_as_calls():
    spy = Spy(fragile)
    result = hb.minimize(spy, SPACES["reals"], on_error="skip", max_evals=400, seed=1)
    assert (result.nfev, result.invalid) == (len(spy.points), np.isnan(spy.scores).sum())


def test_a_failed_batch_is_retried_point_by_point():
    spy = Spy(lambda rows: [fragile(x) for x in rows])
    options = {"algorithm": hb.GA(population=50), "on_error": "skip", "max_evals": 200, "seed": 1}
    result = hb.minimize(spy, SPACES["reals"], vectorized=True, **options)
    assert [len(rows) for rows in spy.points] == ([50] + [1] * 50) * 2
    assert np.array_equal(np.concatenate(spy.points[1:51]), spy.points[0])
    assert result.nfev == 200


@every_algorithm
@every_loop
def test_ctrl_c_gives_the_result_so_far(algorithm, search):
    options = {"space": SPACES["bits"], "algorithm": algorithm}
    search(bumpy, max_evals=100, **options)  # so that the interrupt does not land in the compiler
    threading.Timer(0.3, _thread.interrupt_main).start()
    with pytest.raises(hb.Interrupted) as caught:
        search(bumpy, max_time=60, **options)
    assert caught.value.result.fun == bumpy(caught.value.result.x)
    assert not caught.value.result.success


@every_space
@every_algorithm
@pytest.mark.usefixtures("brief_models")
def test_a_seed_repeats_and_global_state_is_left_alone(space, algorithm):
    states = random.getstate(), np.random.get_state()[1].tolist()
    first = hb.minimize(bumpy, space, algorithm=algorithm, max_evals=400)
    assert states == (random.getstate(), np.random.get_state()[1].tolist())

    def meddler(x):
        if np.random.random() < 0.02:
            hb.minimize(bumpy, space, algorithm=algorithm, max_evals=60)
        return bumpy(x)

    again = hb.minimize(meddler, space, algorithm=algorithm, max_evals=400, seed=first.seed)
    assert np.array_equal(again.population, first.population)


TINY = {
    "bit": (hb.Bits(1), 1),
    "four points": (hb.Bits(2), 2),
    "one order": (hb.Permutation(1), 0),
    "two orders": (hb.Permutation(2), 2),
    "one integer": (hb.Integers(0, 3), 3),
    "fixed real": (hb.Reals(2, 2), 2),
    "empty set": (hb.Subset(3, size=0), 0),
    "full set": (hb.Subset(3, size=3), 3),
    "two sets": (hb.Subset(1, size=(0, 1)), 1),
    "choice": (hb.Choice([0.5, 4, 1]), 4),
}


@pytest.mark.parametrize(("space", "best"), list(TINY.values()), ids=list(TINY))
@pytest.mark.parametrize("population", [None, 1, 2, 7])
@pytest.mark.parametrize("survival", [op.Generational(1), op.SteadyState(), op.Plus(), op.Comma()])
def test_tiny_populations_and_spaces_work_and_end(space, best, population, survival):
    def fitness(x):
        return np.sum(x) + (x[0] if isinstance(space, hb.Permutation) else 0)

    algorithm = population and hb.GA(population=population, survival=survival)
    assert hb.maximize(fitness, space, algorithm=algorithm, max_evals=400, seed=1).fun == best


def test_a_run_with_no_rule_ends():
    result = hb.minimize(bumpy, hb.Bits(20))
    assert result.nfev == 20_000
    assert "default budget" in result.message


def never(x):
    raise AssertionError("the fitness was called")


def start(space=SPACES["bits"], **options):
    return lambda: hb.minimize(never, space, **options)


@pytest.mark.parametrize(
    ("attempt", "clue"),
    [
        (start(max_eval=5), "'max_eval'; did you mean 'max_evals'"),
        (start(max_evals=0), "max_evals"),
        (start(max_time=math.nan), "max_time"),
        (start(on_error="ignore"), "on_error"),
        (start(seed=1.5), "seed"),
        (start(4), "space"),
        (start(x0=[0]), "did you mean 'initial'"),
        (start(([0, 0], [5, 5])), "would fix both variables"),
        (lambda: hb.Reals(1, 2, size=2, log=[True, False]), "log"),
        (lambda: hb.minimize(numba.njit("f4(f4[:])")(lambda x: 0), [(0, 1)]), "signature accepts"),
        (lambda: hb.minimize(hb.Bits(4), never), "fitness"),
        (lambda: hb.Optimizer(hb.Bits(4), direction="up"), "direction"),
        (lambda: op.BitFlip(rate=1.5), "rate must be between 0 and 1, not 1.5"),
        (lambda: hb.Coded(low=0.5, high=0.1), "low"),
        (lambda: hb.Evolving(low=0), "low"),
        (lambda: hb.Reals([0, 3], [1, 2]), r"low \(3\) is above high \(2\) for variable 1"),
        (lambda: hb.Reals(0, math.nan), "high"),
        (lambda: hb.Reals([0, 0], 1, size=3), "size gives 3"),
        (lambda: hb.Integers(0.5, 3), "low"),
        (lambda: hb.Bits(10**12), "n must be at most"),
        (lambda: hb.GA(population=0), "population"),
        (lambda: hb.GA(mutation=op.OnePoint()), "mutation"),
        (lambda: hb.GA(selection=op.Tournament), "selection"),
        (start(hb.Bits(10**6), algorithm=hb.GA(10**6)), "limit is 16 GiB"),
        (start(algorithm=hb.GA(mutation=op.Swap())), "Swap"),
        (start(hb.Permutation(4), algorithm=hb.GA(crossover=op.Uniform())), "Uniform"),
        (start(algorithm=hb.GA(mutation=op.BitFlip([0.1] * 3))), "3 values"),
        (start(algorithm=hb.GA(mutation=op.BitFlip(lambda g: 2))), "mutation_rate"),
        (start(hb.Bits(2), initial=[0, 2]), "initial"),
        (start(hb.Bits(2), initial=[0, 1, 1]), "initial"),
        (start(hb.Reals(0, 1, size=2), initial=[[0, 0], [0, 1.1]]), "initial"),
        (start(hb.Reals(0, 1), initial=math.nan), "initial"),
        (start(hb.Integers(0, 5, size=1), initial=[1.5]), "initial"),
        (start(hb.Permutation(3), initial=[0, 1, 1]), "initial"),
        (start(TREES, initial="x + y"), "initial"),
        (start(TREES, algorithm=hb.GA(mutation=op.Swap())), "Swap"),
        (start(algorithm=hb.GA(mutation=op.TreeMutation())), "TreeMutation"),
        (lambda: op.TreeMutation(hoist=1.5), "hoist must be between 0 and 1"),
        (start({"a": hb.Choice("xy")}, initial={"a": "z"}), "initial"),
    ],
)
def test_bad_settings_are_named_before_any_evaluation(attempt, clue):
    with pytest.raises((TypeError, ValueError), match=clue):
        attempt()


@every_space
@every_algorithm
def test_initial_points_are_evaluated_first(space, algorithm):
    points = space.random_points(3, np.random.default_rng(0))
    spy = Spy(bumpy)
    hb.minimize(spy, space, algorithm=algorithm, initial=points, max_evals=10)
    assert np.allclose(spy.points[:3], points, rtol=1e-14, atol=0)


@every_space
@every_algorithm
def test_after_a_change_only_new_scores_count(space, algorithm):
    optimizer = hb.Optimizer(space, algorithm=algorithm, seed=1)
    optimizer.run(bumpy, max_evals=777)
    stale = optimizer.ask()
    optimizer.changed()
    optimizer.tell([-1e9] * len(stale))
    result = optimizer.run(lambda x: 100 - bumpy(x), max_evals=500)
    assert result.fun == 100 - bumpy(result.x)
    assert result.scores.tolist() == [100 - bumpy(x) for x in result.population]
    assert result.nfev == 777 + len(stale) + 500
    assert set(result.history["changes"]) == {0, 1}


@every_space
@every_algorithm
def test_scores_may_come_late_and_in_any_order(space, algorithm):
    optimizer, rng = hb.Optimizer(space, algorithm=algorithm, seed=1), random.Random(1)
    out, scores = [], []
    for _ in range(1500):
        while len(out) < 70:
            out += zip(optimizer.ask(), optimizer.ids, strict=True)
        x, key = out.pop(rng.randrange(len(out)))
        scores.append(bumpy(x))
        optimizer.tell([scores[-1]], [key])
    result = optimizer.result
    assert (result.fun, result.nfev) == (min(scores), 1500)
    assert result.scores.tolist() == [bumpy(x) for x in result.population]
    assert np.mean(scores[500:]) < np.mean(scores[:50])


def test_a_million_generations_keep_a_bounded_even_history():
    algorithm = hb.GA(population=2, survival=op.Generational())
    history = hb.solve(hb.problems.OneMax(8), algorithm=algorithm, max_generations=10**6).history
    assert MOST_ROWS / 2 <= len(history["generation"]) <= MOST_ROWS + 1
    assert history["generation"][[0, -1]].tolist() == [0, 10**6]
    assert np.diff(history["generation"]).max() <= 2 * 10**6 / MOST_ROWS
