"""Under noise, a front's scores are means of evaluations that played no part in choosing it."""

import copy
from concurrent.futures import ThreadPoolExecutor
from zlib import crc32

import numpy as np
import pytest

import heritable as hb

BOX = hb.Reals(0, 1, size=5)
REFERENCE = [1.1, 1.1]
NOISY = {"noisy": True, "expensive": False, "seed": 1}


def bowls(x):
    return np.array([np.mean((x - 0.3) ** 2), np.mean((x - 0.7) ** 2)]) / 0.16


def measured(seed=0, truth=bowls, deviation=0.05):
    rng = np.random.default_rng(seed)
    return lambda x: truth(x) + rng.normal(0, deviation, 2)


def assert_means_of_the_latest_calls(front):
    table = front.evaluations
    assert "each row of fun is a mean" in front.message
    for genome, fun, error in zip(
        front.answer_table().genomes, front.fun, front.fun_error, strict=True
    ):
        own = table["fun"][(table.genomes == genome).all(axis=1)]
        tails = [own[-count:] for count in range(2, len(own) + 1)]
        (tail,) = [tail for tail in tails if np.allclose(tail.mean(axis=0), fun, 0, 1e-12)]
        assert error == pytest.approx(tail.std(axis=0, ddof=1) / len(tail) ** 0.5)


def test_the_front_is_worth_what_it_claims_and_no_less_than_a_lucky_one():
    def volumes(noisy):
        each = []
        for seed in range(4):
            front = hb.pareto(measured(seed), BOX, max_evals=4000, seed=seed, noisy=noisy)
            assert front.nfev == 4000
            truth = np.array([bowls(x) for x in front.x])
            each.append([front.hypervolume(REFERENCE), front.hypervolume(REFERENCE, truth)])
        return np.mean(each, axis=0)

    (claimed, worth), (lucky_claim, lucky_worth) = volumes(True), volumes(None)
    assert lucky_claim > lucky_worth + 0.1
    assert claimed == pytest.approx(worth, abs=0.025)
    assert worth >= lucky_worth


@pytest.mark.parametrize(
    "options",
    [
        {"max_evals": 1500},
        {"max_evals": 60, "expensive": None},
        {"max_generations": 12},
        {"max_evals": 1500, "workers": ThreadPoolExecutor(3)},
        {"max_evals": 1500, "workers": ThreadPoolExecutor(3), "asynchronous": True},
        {"max_evals": 1500, "algorithm": hb.GA(30)},
        {"max_evals": 1500, "constraints": hb.Guard(lambda x: x[0] - 0.5)},
    ],
)
def test_each_row_is_a_mean_with_its_error(options):
    front = hb.pareto(measured(), BOX, ("min", "min"), **NOISY | options)
    assert front.nfev == options.get("max_evals", front.nfev)
    assert_means_of_the_latest_calls(front)
    assert (np.diff(front.fun[:, 0]) > 0).all()
    assert (np.diff(front.fun[:, 1]) < 0).all()


@pytest.mark.parametrize("budget", [1, 2, 5, 6, 11, 20, 101])
def test_any_budget_is_kept(budget):
    front = hb.pareto(measured(), BOX, max_evals=budget, **NOISY)
    assert front.nfev == budget
    assert np.isfinite(front.fun).all()


def test_names_constraints_failures_and_the_report(tmp_path):
    rng = np.random.default_rng(0)

    def trial(p):
        if rng.random() < 0.1:
            raise RuntimeError("spilt")
        gain = p["dose"] * {"a": 1, "b": 2}[p["kind"]]
        return {"cost": p["dose"] + rng.normal(0, 0.05), "gain": gain + rng.normal(0, 0.05)}

    space = {"dose": hb.Reals(0, 1), "kind": hb.Choice(["a", "b"])}
    options = {"constraints": {"limit": lambda p: p["dose"] - 0.8}, "on_error": "skip"}
    front = hb.pareto(
        trial, space, {"cost": "min", "gain": "max"}, max_evals=2000, **NOISY | options
    )
    assert front.compromise().x["kind"] == "b"
    assert front.constraints["limit"] == pytest.approx([p["dose"] - 0.8 for p in front.x])
    assert (front.constraints["limit"] <= 0).all()
    assert np.array_equal(front.to_pandas()[["cost", "gain"]], front.fun)
    front.report(tmp_path / "front.html")
    assert "fresh evaluations" in (tmp_path / "front.html").read_text()


def test_ask_and_tell_and_a_second_stretch():
    fitness = measured()
    optimizer = hb.Optimizer(BOX, ("min", "min"), budget=1000, **NOISY)
    optimizer.tell([fitness(x) for x in optimizer.ask()])
    assert "has not measured its front" in optimizer.result.message
    while optimizer.result.nfev < 1000:
        optimizer.tell([fitness(x) for x in optimizer.ask(8)])
    assert_means_of_the_latest_calls(optimizer.result)
    later = optimizer.run(fitness, max_evals=800)
    assert_means_of_the_latest_calls(later)
    assert (later.evaluations.genomes[-20:, None] == later.answer_table().genomes).all(2).any()


def test_known_scores_only_guide():
    earlier = hb.pareto(measured(1), BOX, max_evals=2000, seed=2)
    assert_means_of_the_latest_calls(
        hb.pareto(measured(), BOX, max_evals=500, known=earlier, **NOISY)
    )


@pytest.mark.parametrize("stop", [300, 830, 990])
def test_a_resume_is_exact_even_within_a_race(stop, tmp_path):
    def finish(optimizer, until):
        while (nfev := optimizer.result.nfev) < until:
            points = optimizer.ask()
            optimizer.tell([measured(crc32(x) + nfev + i)(x) for i, x in enumerate(points)])
        return optimizer.result

    options = NOISY | {"budget": 1000, "batch_size": 10}
    whole = hb.Optimizer(BOX, ("min", "min"), **options)
    first = hb.Optimizer(BOX, ("min", "min"), checkpoint=tmp_path / "run.ckpt", **options)
    finish(first, stop)
    first.save()
    del first
    finish(whole, stop)
    resumed = hb.Optimizer(BOX, ("min", "min"), checkpoint=tmp_path / "run.ckpt", **options)
    assert np.array_equal(finish(resumed, 1000).fun, finish(copy.deepcopy(whole), 1000).fun)


def test_a_finished_checkpoint_knows_its_own_fitness_from_another(tmp_path):
    options = NOISY | {"max_evals": 1000, "checkpoint": tmp_path / "run.ckpt"}
    front = hb.pareto(measured(0), BOX, **options)
    assert np.array_equal(hb.pareto(measured(1), BOX, **options).fun, front.fun)
    assert_means_of_the_latest_calls(hb.load(options["checkpoint"]))
    shifted = measured(2, lambda x: bowls(x) + 1)
    with pytest.raises(hb.CheckpointError, match="does not give its points"):
        hb.pareto(shifted, BOX, **options)
    assert hb.pareto(shifted, BOX, **options | {"max_evals": 2000}).fun.min() > 0.9
