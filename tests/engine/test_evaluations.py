"""The table of evaluations, outputs, and known points."""

import itertools
import math
import shutil
import time
from concurrent.futures import ThreadPoolExecutor

import numba
import numpy as np
import pandas
import pytest
from landscapes import bumpy

import heritable as hb
from heritable.engine.checkpoints import archive

BOX = hb.Reals(-5, 5, size=3)
PLAIN = {"expensive": False, "seed": 1}


def simulator():
    def simulate(x):  # a closure, which workers get whole
        if x[0] > 4:
            raise ArithmeticError("diverged")
        return hb.Outcome(x @ x, constraints=[1 - x[1], x[2] - 3], sag=x[0], mode=str(x[2] > 0))

    return simulate


simulate = simulator()


def simulate_rows(rows):
    if (rows[:, 0] > 4).any():
        raise ArithmeticError("diverged")
    limits = [1 - rows[:, 1], rows[:, 2] - 3]
    modes = [str(above) for above in rows[:, 2] > 0]
    return hb.Outcome((rows**2).sum(axis=1), limits, sag=rows[:, 0], mode=modes)


def assert_simulated(table):
    x, failed = table["x"], table["x"][:, 0] > 4
    assert failed.any()
    assert {*table["error"][failed]} == {"ArithmeticError: diverged"}
    good = np.array([error is None for error in table["error"]])
    violations = np.maximum(1 - x[:, 1], 0) + np.maximum(x[:, 2] - 3, 0)
    np.testing.assert_allclose(table["fun"][good], (x[good] ** 2).sum(axis=1))
    np.testing.assert_allclose(table["violation"][good], violations[good])
    assert np.isnan(table["fun"][~good]).all()
    assert table["sag"][good].tolist() == x[good, 0].tolist()
    assert table["mode"][good].tolist() == [str(above) for above in x[good, 2] > 0]


@pytest.mark.parametrize(
    ("fitness", "options"),
    [
        (simulate, {}),
        (simulate, {"workers": 2}),
        (simulate, {"workers": ThreadPoolExecutor(2), "asynchronous": True}),
        (simulate, {"algorithm": hb.Islands(2, hb.GA(10)), "workers": 2}),
        (simulate, {"constraints": lambda x: -1.0}),
        (simulate_rows, {"vectorized": True}),
        (simulate_rows, {"vectorized": True, "workers": ThreadPoolExecutor(2)}),
    ],
)
def test_every_call_is_kept_with_its_outputs_across_a_resume(fitness, options, tmp_path):
    options = options | PLAIN | {"on_error": "skip", "initial": [4.5, 0, 0]}
    for budget in 300, 700:
        result = hb.minimize(fitness, BOX, max_evals=budget, checkpoint=tmp_path / "a", **options)
    assert (len(result.evaluations), result.evaluations.partial) == (700, False)
    assert_simulated(result.evaluations)
    assert result.feasible
    assert result.x[1] >= 1
    assert "in simulate" in result.failures[0].traceback


def test_outcomes_can_be_told():
    optimizer = hb.Optimizer(BOX, algorithm=hb.GA(30), seed=1)
    points = optimizer.ask()
    optimizer.tell([simulate(x) if x[0] <= 4 else math.nan for x in points])
    table, scored = optimizer.result.evaluations, points[:, 0] <= 4
    assert np.array_equal(table["x"], points)
    assert table["sag"][scored].tolist() == points[scored, 0].tolist()
    assert (table["violation"][scored] > 0).tolist() == [
        x[1] < 1 or x[2] > 3 for x in points[scored]
    ]


def test_rows_are_in_the_order_of_the_calls_and_timed():
    calls = []

    def fitness(x):
        calls.append(x)
        time.sleep(0.05 * (len(calls) == 7))
        return x @ x

    table = hb.minimize(fitness, BOX, max_evals=400, **PLAIN).evaluations
    assert np.array_equal(table["x"], calls)
    assert table["seconds"][6] >= 0.05


def test_an_output_is_copied_and_may_not_take_a_columns_name():
    buffer = np.zeros(2)

    def fitness(x):
        buffer[:] = x[:2]
        return hb.Outcome(x @ x, pair=buffer)

    frame = hb.minimize(fitness, BOX, max_evals=50, **PLAIN).evaluations.to_pandas()
    assert frame["pair[1]"].tolist() == frame["x[1]"].tolist()
    with pytest.raises(hb.FitnessError, match="cannot be named 'seconds'"):
        hb.minimize(lambda x: hb.Outcome(0, seconds=1), BOX, on_error="skip")


def test_a_compiled_fitness_keeps_them_on_request():
    options = {"algorithm": hb.GA(), "max_evals": 2000, "seed": 1}
    kept = hb.minimize(bumpy, BOX, keep_evaluations=True, **options)
    assert kept.evaluations["fun"].tolist() == list(map(bumpy, kept.evaluations["x"]))
    assert len(kept.evaluations) == 2000
    brief = hb.minimize(bumpy, BOX, **options)
    assert brief.evaluations.partial
    assert brief.top(1)["fun"].tolist() == [brief.fun]


@pytest.mark.parametrize("run", [hb.minimize, hb.maximize])
def test_past_its_size_the_table_keeps_the_best(run, monkeypatch):
    monkeypatch.setattr("heritable.engine.log.MOST_ROWS", 300)
    scores = []

    def fitness(x):
        scores.append(bumpy(x))
        return hb.Outcome(scores[-1], twice=2 * scores[-1])

    table = run(fitness, BOX, algorithm=hb.GA(), max_evals=3000, seed=1).evaluations
    best = [sorted(values, reverse=run is hb.maximize)[:150] for values in (scores, table["fun"])]
    assert table.partial
    assert len(table) <= 300
    assert best[0] == best[1]
    assert np.array_equal(table["twice"], 2 * table["fun"])


def test_a_save_does_not_grow_with_the_run(tmp_path, monkeypatch):
    path, space, written = tmp_path / "run", hb.Reals(0, 1, size=50), []
    optimizer = hb.Optimizer(space, checkpoint=path, seed=1)
    write = archive.write
    monkeypatch.setattr(archive, "write", lambda to, *rest: write(to, *rest) or written.append(to))
    whole = optimizer.run(lambda x: x[0], max_evals=30_000).evaluations
    assert len(written) == len(set(written) - {path}) + written.count(path)
    assert whole["x"].nbytes == 12e6 > 4e6 > path.stat().st_size
    assert np.array_equal(hb.Optimizer(space, checkpoint=path).result.evaluations["x"], whole["x"])

    aside = path.with_name("run.evaluations").rename(tmp_path / "aside")
    rest = hb.minimize(lambda x: x[0], space, max_evals=30_005, checkpoint=path)
    assert (rest.evaluations.partial, rest.nfev) == (True, 30_005)
    shutil.copytree(aside, path.with_name("run.evaluations"), dirs_exist_ok=True)
    back = hb.Optimizer(space, checkpoint=path).result.evaluations
    assert (back.partial, len(back)) == (False, 30_005)


def test_top_has_the_best_distinct_points():
    result = hb.maximize(lambda x: x @ [1, 2, 4, 8], hb.Bits(4), algorithm=hb.GA(), max_evals=900)
    assert result.top(3)["fun"].tolist() == [15, 14, 13]
    assert result.top(2, apart=1)["x"].tolist() == [[True] * 4, [False] * 4]


@pytest.mark.parametrize("seed", range(3))
def test_top_finds_all_four_of_himmelblaus_optima(seed):
    def himmelblau(x):
        return (x[0] ** 2 + x[1] - 11) ** 2 + (x[0] + x[1] ** 2 - 7) ** 2

    result = hb.minimize(himmelblau, hb.Reals(-5, 5, size=2), max_evals=5000, seed=seed)
    published = [[-3.779310, -3.283186], [-2.805118, 3.131312], [3, 2], [3.584428, -1.848126]]
    np.testing.assert_allclose(sorted(result.top(4, apart=0.1)["x"].tolist()), published, atol=0.01)


def test_a_front_gives_its_rows():
    space = {"fun": hb.Reals(0, 1), "kind": hb.Choice(["a", "b"])}

    def fitness(p):
        return hb.Outcome((p["fun"], 1 - p["fun"] + (p["kind"] == "a")), half=p["fun"] / 2)

    front = hb.pareto(fitness, space, max_evals=1200, seed=1)
    frame = front.to_pandas()
    assert frame[["fun[0]", "fun[1]"]].to_numpy().tolist() == front.fun.tolist()
    assert frame["x.fun"].tolist() == [p["fun"] for p in front.x] == (2 * frame["half"]).tolist()


def bowl(x):
    return ((x - 1.2) ** 2).sum()


class Counting:
    def __init__(self, function):
        self.function, self.points = function, []

    def __call__(self, x):
        self.points.append(tuple(np.hstack(list(x.values()) if isinstance(x, dict) else x)))
        return self.function(x)


@pytest.mark.parametrize("algorithm", [None, hb.GA(10), hb.Islands(2, hb.GA(10))], ids=repr)
@pytest.mark.parametrize(
    "form",
    [
        lambda result: result,
        lambda result: result.evaluations,
        lambda result: result.evaluations.to_pandas(),
        lambda result: (result.evaluations["x"], result.evaluations["fun"]),
    ],
)
def test_known_points_are_used_and_not_called(form, algorithm):
    first = hb.minimize(fitness := Counting(bowl), hb.Reals(-1, 1, size=3), max_evals=300, **PLAIN)
    known, fitness.points = set(fitness.points), []
    options = {"algorithm": algorithm, "max_evals": 40, "changing": False} | PLAIN
    later = hb.minimize(fitness, BOX, known=form(first), **options)
    assert later.nfev == len(fitness.points) == 40
    assert known.isdisjoint(fitness.points)
    assert later.fun == bowl(later.x) <= first.fun
    assert known <= set(map(tuple, later.evaluations["x"]))
    assert np.median(later.scores) < np.median(hb.minimize(bowl, BOX, **options).scores)


def test_known_points_outside_the_space_are_left_out():
    space = {"n": hb.Integers(0, 9), "kind": hb.Choice(["a", "b"])}
    frame = pandas.DataFrame({"n": [3, 50, 4], "kind": ["b", "a", "z"], "Fun": [-3, -50, -4]})
    result = hb.Optimizer(space, known=frame).result
    assert (result.x, result.fun, result.nfev) == ({"n": 3, "kind": "b"}, -3, 0)
    with pytest.raises(ValueError, match="no column 'kind'"):
        hb.Optimizer(space, known=frame.drop(columns="kind"))
    with pytest.raises(ValueError, match="shape"):
        hb.Optimizer(BOX, known=([[1, 2]], [3]))


@pytest.mark.parametrize("wrap", [hb.Guard, lambda limit: limit])
@pytest.mark.parametrize("vectorized", [False, True])
def test_known_points_are_held_to_new_constraints(wrap, vectorized):
    def two(x):
        return (x**2).sum(axis=-1), ((x - 2) ** 2).sum(axis=-1)

    options = {"vectorized": vectorized, "algorithm": hb.GA(), "max_evals": 400, "seed": 1}
    limit = wrap(lambda x: 1 - x[..., 0])
    for run, fitness in (hb.minimize, lambda x: two(x)[0]), (hb.pareto, two):
        free = run(fitness, BOX, **options)
        held = run(fitness, BOX, known=free, constraints=limit, **options)
        assert held.feasible
        assert held.x[..., 0].min() >= 1 > free.x[..., 0].min()
    optimizer = hb.Optimizer(BOX, known=([[0, 0, 0]], [0]))
    with pytest.raises(ValueError, match="lack the violations"):
        optimizer.run(bowl, constraints=limit)


@pytest.mark.parametrize("algorithm", [None, hb.GA()], ids=repr)
def test_known_scores_of_another_problem_do_not_stand(algorithm):
    cities = np.random.default_rng(0).random((9, 2))
    options = {"algorithm": algorithm, "seed": 1}
    first = hb.solve(hb.problems.TSP(cities), max_evals=400, **options)
    detour = [tuple(first.x[[0, 4]].tolist())]
    others = [hb.problems.TSP(2 * cities), hb.problems.TSP(cities, fixed=detour)]
    for other in others[: 1 if algorithm else 2]:  # a GA is blind to fixed edges
        later = hb.solve(other, known=first, max_generations=9, **options)
        assert later.fun == other(later.x) or not later.success


def test_a_known_answer_that_now_fails_is_dropped():
    space, weights = hb.Permutation(4), [1, 2, 4, 8]
    first = hb.minimize(lambda x: x @ weights, space)
    later = hb.minimize(lambda x: math.nan if x[0] == 3 else x @ weights, space, known=first)
    assert later.x.tolist() == [2, 3, 1, 0]


def test_labels_that_a_file_cannot_tell_apart_are_refused():
    frame = pandas.DataFrame({"x": [1, 2], "fun": [0.5, 0.1]})
    assert hb.Optimizer(hb.Choice(["01", "02"]), known=frame).result.x == "02"
    with pytest.raises(ValueError, match="may be any of"):
        hb.Optimizer(hb.Choice(["1", "01"]), known=frame)


def test_constraints_by_point_and_by_kind_are_never_confused():
    def by_point(rows):
        return hb.Outcome(rows[:, 0], [[x[0], -1.0] for x in rows])

    table = hb.minimize(
        by_point, BOX, vectorized=True, batch_size=2, max_evals=50, **PLAIN
    ).evaluations
    assert table["violation"].tolist() == np.maximum(table["x"][:, 0], 0).tolist()
    with pytest.raises(hb.FitnessError, match="one a point"):
        hb.minimize(lambda rows: hb.Outcome(rows[:, 0], list(rows)), BOX, vectorized=True)


@pytest.mark.parametrize("algorithm", [None, hb.GA(10)], ids=repr)
@pytest.mark.parametrize("asks", [0, 30])
def test_an_added_point_leads_the_search(algorithm, asks):
    goal, space = np.arange(200) % 3 == 0, hb.Bits(200)
    optimizer = hb.Optimizer(space, algorithm=algorithm, seed=1, changing=False)
    for _ in range(asks):
        optimizer.tell((optimizer.ask() != goal).sum(axis=1))
    nfev, near = optimizer.result.nfev, goal ^ (np.arange(200) < 5)
    optimizer.add([near], [5])
    assert (optimizer.result.fun, optimizer.result.nfev) == (5, nfev)
    assert optimizer.run(lambda x: (x != goal).sum(), max_evals=600).fun < 5


@pytest.mark.parametrize("workers", [None, ThreadPoolExecutor(2)])
def test_a_short_run_reports_each_evaluation(workers):
    seen, calls = [], itertools.count()

    def slow(x):
        time.sleep(0.002 + 0.004 * (next(calls) % 3))
        return x @ x

    options = {"workers": workers, "batch_size": 4, "callback": lambda now: seen.append(now.nfev)}
    result = hb.minimize(slow, BOX, max_evals=40, seed=1, **options)
    assert len(seen) > (20 if workers else 37)
    assert result.history["nfev"].tolist() == list(range(1, 41))
    assert np.array_equal(result.history["best"], np.minimum.accumulate(result.evaluations["fun"]))


@pytest.mark.parametrize(
    ("fitness", "options"),
    [
        (lambda x: 2**60 + int(x.sum()), {}),
        (lambda x: 10**30 - int(x.sum()), {"constraints": lambda x: -1.0}),
        (lambda rows: 2**60 + rows.sum(axis=1), {"vectorized": True}),
        (numba.njit(lambda x: 2**60 + x.sum()), {}),
        (lambda x: 2**60 + x.sum(), {"workers": ThreadPoolExecutor(2)}),
    ],
)
@pytest.mark.parametrize("run", [hb.minimize, hb.maximize])
def test_whole_scores_that_would_be_rounded_are_refused(run, fitness, options):
    with pytest.raises(hb.FitnessError, match=r"past 2\*\*53"):
        run(fitness, hb.Bits(40), algorithm=hb.GA(), max_evals=200, **options)


def test_a_huge_whole_penalty_is_no_fault():
    result = hb.minimize(lambda x: 2**63 - 1 if x[0] else int(x.sum()), hb.Bits(9), seed=1)
    assert result.fun == 0
