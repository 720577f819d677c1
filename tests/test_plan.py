"""The plan: what it chooses from the facts, and that the engine runs and reports just that."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from operator import add

import numpy as np
import pytest
from scipy.optimize import rosen

import heritable as hb
from heritable import plan as planning
from heritable.plan import Facts, NoiseLevel, NoiseReading, judge_noise, plan
from heritable.spaces import as_space
from heritable.spaces.normal_form import normal_form

BOX = hb.Reals(0, 1, size=4)
MODELS, NUMERIC, MIXED = "Bayesian optimisation", "CMA-ES and local search", "mixed search"
TURN = np.linalg.qr(np.random.default_rng(0).normal(size=(6, 6)))[0]


def stages(space, **facts):
    return plan(Facts(normal_form(as_space(space)).space, **facts)).stages


def methods(listed):
    return [stage.method for stage in listed]


def bowl(x):
    return float(((x - 0.3) ** 2).sum())


def valley(x):
    return float(np.logspace(0, 3, 6) @ (TURN @ (x - 1.234)) ** 2)


def median(run, seeds=3):
    return np.median([run(seed) for seed in range(seeds)])


@pytest.mark.parametrize(
    ("space", "facts", "expected"),
    [
        (BOX, {}, [MODELS, NUMERIC]),
        ({"x": BOX, "kind": hb.Choice("abc")}, {"batch_size": 8}, [MODELS, MIXED]),
        (BOX, {"expensive": False}, [NUMERIC]),
        (BOX, {"budget": None}, [NUMERIC]),
        (BOX, {"budget": 1500}, [MODELS, NUMERIC]),
        (BOX, {"budget": 2000}, [NUMERIC]),
        (BOX, {"budget": 20_000, "expensive": True}, [MODELS, NUMERIC]),
        (BOX, {"batch_size": 100}, [NUMERIC]),
        (BOX, {"spent": 200}, [NUMERIC]),
        (BOX, {"objectives": 2}, [MODELS, "multi-objective GA"]),
        (BOX, {"objectives": 2, "budget": 1500}, [MODELS, "multi-objective GA"]),
        (BOX, {"objectives": 2, "budget": 2000}, ["multi-objective GA"]),
        (BOX, {"changing": True}, ["tracking of optima"]),
        (hb.Reals(0, 1, size=100), {}, [NUMERIC]),
        (hb.Reals(0, 1, size=100), {"expensive": True}, [MODELS, NUMERIC]),
        (hb.Integers(0, 3, size=3), {}, [NUMERIC]),
        (hb.Reals(1, 1), {"expensive": True}, [NUMERIC]),
        ({"x": BOX, "order": hb.Permutation(3)}, {}, [MODELS, MIXED]),
        ({"x": BOX, "flag": hb.Bits(1)}, {}, [MODELS, MIXED]),
        ({"x": BOX, "order": hb.Permutation(9)}, {"expensive": True}, [MIXED]),
        (hb.Integers(0, 4, size=50), {"budget": 5000}, ["profiles", NUMERIC]),
        (hb.Integers(0, 4, size=50), {"budget": 5000, "are_ordered": False}, ["label search"]),
        (hb.Bits(9), {"algorithm": hb.Islands(2)}, ["bit search on islands"]),
        (BOX, {"algorithm": hb.GA(), "expensive": True}, ["GA"]),
    ],
)
def test_the_facts_decide(space, facts, expected):
    assert methods(stages(space, **{"budget": 200} | facts)) == expected


@pytest.mark.parametrize("workers", [1, 2, 3, 8, 100])
@pytest.mark.parametrize("space", [hb.Reals(0, 1), BOX, hb.Bits(5000)], ids=repr)
def test_batches_keep_every_worker_busy_and_grow_with_the_budget(workers, space):
    budgets = None, 1, 150, 10**4, 10**9
    sizes = [stages(space, workers=workers, budget=budget)[-1].batch_size for budget in budgets]
    assert sizes == sorted(sizes)
    assert sizes[:3] == [workers] * 3
    assert 32 <= sizes[-1] < 32 + workers
    assert all(size % workers == 0 for size in sizes)


@pytest.mark.parametrize(("budget", "size"), [(2000, 2), (20_000, 32)])
def test_two_workers_leave_a_modest_budget_its_rounds(budget, size):
    assert stages(hb.Reals(-5, 5, size=10), workers=2, budget=budget)[-1].batch_size == size


def test_a_result_says_what_ran(tmp_path):
    result = hb.minimize(bowl, BOX, max_evals=1800, seed=1)
    assert methods(result.stages) == [MODELS, NUMERIC]
    assert sum(stage.evaluations for stage in result.stages) == 1800
    assert result.stages[0].evaluations == pytest.approx(60, abs=2)  # with a check or two
    assert result.stages[0].reason == "the budget is only 1,800"
    result.report(tmp_path / "run.html")
    assert f"<td>{MODELS}</td>" in (tmp_path / "run.html").read_text("utf-8")


def test_the_history_runs_through_the_stages_and_invents_nothing():
    result = hb.minimize(bowl, BOX, max_evals=1800, seed=1)
    history, boundary = result.history, result.stages[0].evaluations
    assert history["nfev"][0] < boundary < history["nfev"][-1] == 1800
    assert (np.diff(history["best"]) <= 0).all()
    assert (np.diff(history["generation"]) >= 0).all()
    assert (np.isnan(history["step_size"]) == (history["nfev"] < boundary)).all()
    assert "crossover_rate" not in history


@pytest.mark.parametrize(
    ("space", "options", "cause"),
    [
        (BOX, {"algorithm": hb.GA()}, "runs exactly as written"),
        (BOX, {"algorithm": hb.Islands(2)}, "runs exactly as written"),
        (BOX, {"changing": True}, "the fitness changes"),
        (hb.Reals(0, 1, size=300), {}, "200 numbers and labels, not 300"),
        (hb.Permutation(9), {}, "only small orders"),
        (hb.Tree([add], ["x"]), {}, "no trees"),
    ],
)
def test_expensive_is_never_ignored_in_silence(space, options, cause):
    result = hb.minimize(lambda x: 1.0, space, expensive=True, max_evals=9, **options)
    (note,) = result.notes
    assert cause in note
    assert note in result.message
    assert "expensive=True" in str(result)


def test_an_unused_batch_size_is_mentioned(tmp_path):
    assert "batch_size" in hb.Optimizer(BOX, algorithm=hb.GA(), batch_size=3).result.message
    assert not hb.Optimizer(BOX, batch_size=3, checkpoint=tmp_path / "run").result.notes
    assert (
        "batch_size" in hb.Optimizer(BOX, batch_size=4, checkpoint=tmp_path / "run").result.message
    )


def scattered(x):
    return float(((7 * x + np.arange(len(x))) % 5).sum() + (x[1:] == x[:-1]).sum())


BOUNDARIES = {
    "models": (bowl, BOX, 150),
    "models of a front": (lambda x: (bowl(x), bowl(1 - x)), BOX, 260),
    "profiles": (scattered, hb.Integers(0, 4, size=50), 700),
}


@pytest.mark.parametrize("name", BOUNDARIES)
@pytest.mark.parametrize("offset", [-1, 0, 1, 2])
def test_resuming_is_exact_about_a_boundary(name, offset, tmp_path, monkeypatch):
    monkeypatch.setattr(planning, "MODELLED", 20)
    function, space, budget = BOUNDARIES[name]
    run = hb.pareto if "front" in name else hb.minimize
    unbroken = run(function, space, max_evals=budget, seed=1)
    calls = []

    def fitness(x):
        calls.append(x)
        if len(calls) == unbroken.stages[0].evaluations + offset:
            raise KeyboardInterrupt
        return function(x)

    with pytest.raises(hb.Interrupted):
        run(fitness, space, max_evals=budget, seed=1, checkpoint=tmp_path / "run")
    resumed = run(fitness, space, max_evals=budget, seed=1, checkpoint=tmp_path / "run")
    assert len(resumed.stages) == 2
    assert resumed.stages == unbroken.stages
    assert np.array_equal(resumed.evaluations["x"], unbroken.evaluations["x"])
    np.testing.assert_equal(resumed.history, unbroken.history)


def test_a_new_stage_does_not_wait_for_a_slow_worker(monkeypatch):
    monkeypatch.setattr(planning, "MODELLED", 20)
    calls, is_well_past = [], threading.Event()

    def fitness(x):
        calls.append(x)
        if len(calls) == 60:
            is_well_past.set()
        if x is calls[min(14, len(calls) - 1)] and len(calls) >= 15:
            assert is_well_past.wait(60)
        time.sleep(0.001)
        return bowl(x)

    with ThreadPoolExecutor(3) as workers:
        result = hb.minimize(fitness, BOX, max_evals=100, workers=workers, asynchronous=True)
    assert methods(result.stages) == [MODELS, NUMERIC]
    assert sorted(map(bytes, result.evaluations["x"])) == sorted(map(bytes, calls))


def test_islands_learn_whether_integers_are_labels():
    space = hb.Integers(0, 4, size=50)
    for fitness, method in [(scattered, "label search"), (lambda x: bowl(x - 2), NUMERIC)]:
        result = hb.minimize(fitness, space, algorithm=hb.Islands(2), max_evals=2000, seed=1)
        assert methods(result.stages) == ["profiles", f"{method} on islands"]
        assert result.nfev == len(result.evaluations) == 2000


def test_an_optimizer_runs_the_plan_of_minimize():
    options = {"constraints": hb.Equal(lambda x: x.sum() - 1), "max_evals": 150}
    stretch = hb.Optimizer(BOX, budget=150, seed=1).run(bowl, **options)
    call = hb.minimize(bowl, BOX, seed=1, **options)
    assert np.array_equal(stretch.evaluations["x"], call.evaluations["x"])
    assert stretch.fun < 0.011


def test_an_optimizer_that_has_not_begun_suits_its_batches_to_the_run():
    sizes = []

    def fitness(rows):
        sizes.append(len(rows))
        return rows.sum(axis=1)

    hb.Optimizer(hb.Bits(99), seed=1).run(fitness, vectorized=True, max_evals=64)
    assert sizes[0] == 32


def test_one_more_evaluation_does_not_ruin_a_vectorised_run():
    def run(seed):
        options = {"vectorized": True, "max_evals": 1001, "seed": seed}
        return hb.minimize(lambda rows: rosen(rows.T), hb.Reals(-5, 5, size=8), **options).fun

    assert median(run) < 0.01


def test_a_fine_step_costs_nothing():
    space = hb.Reals(-5, 5, size=6, step=0.001)
    assert median(lambda seed: hb.minimize(valley, space, max_evals=2000, seed=seed).fun) < 0.01


@pytest.mark.parametrize("unused", [hb.Bits(1), hb.Permutation(3), hb.Subset(4, 2)], ids=repr)
def test_an_unused_discrete_variable_costs_little(unused):
    space = {"unused": unused, "x": hb.Reals(-5, 5, size=6)}
    assert hb.minimize(lambda p: valley(p["x"]), space, max_evals=150, seed=1).fun < 0.01


def test_the_models_search_a_small_discrete_part():
    def fitness(p):
        wrong = (p["order"] != [2, 0, 1]).sum() + (p["flags"] != [True, False, True]).sum()
        return bowl(p["x"]) + wrong

    space = {"order": hb.Permutation(3), "x": BOX, "flags": hb.Bits(3)}
    assert median(lambda seed: hb.minimize(fitness, space, max_evals=120, seed=seed).fun) < 0.01


def noise_facts(space=BOX, **facts):
    return Facts(normal_form(as_space(space)).space, noisy=True, **facts)


@pytest.mark.parametrize(
    ("facts", "reading", "verdict"),
    [
        ({"budget": 4000}, NoiseReading(100, 0.1, 1.0), NoiseLevel.FAINT),
        ({"budget": 4000}, NoiseReading(100, 0.5, 1.0), NoiseLevel.LOUD),
        ({"budget": 4000}, NoiseReading(100, 0.5, 0.0), NoiseLevel.FAINT),
        ({"budget": 4000}, NoiseReading(100, 0.0, 1.0, is_pass_or_fail=True), NoiseLevel.LOUD),
        ({"budget": 4000}, NoiseReading(100, 0.0, 1.0, is_in_constraints=True), NoiseLevel.LOUD),
        ({"budget": 4000}, NoiseReading(2000, 1e-9, 1.0), NoiseLevel.LOUD),
        ({"budget": 4000}, NoiseReading(2000, 0.0, 1.0), NoiseLevel.FAINT),
        ({"budget": 4000}, NoiseReading(2000, 0.1, 1.0, gained_at=1900), NoiseLevel.FAINT),
        ({"budget": 4000}, NoiseReading(3200, 0.1, 1.0, gained_at=3200), NoiseLevel.LOUD),
        ({"budget": 200}, NoiseReading(150, 0.1, 1.0), NoiseLevel.FAINT),
        ({"budget": 4000, "space": hb.Bits(30)}, NoiseReading(100, 0.2, 1.0), NoiseLevel.LOUD),
        ({"budget": 4000, "space": hb.Bits(30)}, NoiseReading(2000, 1e-9, 1.0), NoiseLevel.FAINT),
        ({"noise": NoiseLevel.LOUD, "spent": 4000}, NoiseReading(7000, 0.1, 1.0), NoiseLevel.LOUD),
        ({"noise": NoiseLevel.LOUD, "spent": 4000}, NoiseReading(8000, 0.1, 1.0), NoiseLevel.FAINT),
        ({"noise": NoiseLevel.LOUD, "spent": 4000}, NoiseReading(8000, 0.5, 1.0), NoiseLevel.LOUD),
    ],
)
def test_averaging_takes_over_when_noise_is_loud_or_exploring_has_had_its_time(
    facts, reading, verdict
):
    assert judge_noise(noise_facts(**facts), reading) is verdict


def test_with_no_budget_exploring_and_averaging_take_turns():
    rng = np.random.default_rng(1)
    optimizer = hb.Optimizer(hb.Reals(0, 1, size=2), noisy=True, seed=1)
    for _ in range(10_000):
        optimizer.tell([bowl(x) + 1e-4 * rng.normal() for x in optimizer.ask()])
        if len(optimizer.result.stages) == 4:
            break
    assert methods(optimizer.result.stages) == [NUMERIC, "CMA-ES with averaging"] * 2
