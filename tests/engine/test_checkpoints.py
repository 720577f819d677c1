import _thread
import errno
import gc
import os
import random
import shutil
import signal
import time
from pathlib import Path

import numpy as np
import pytest
from landscapes import bumpy

import heritable as hb
from heritable import operators as op
from heritable.engine.checkpoints import archive


def jiggle(x, rng):
    x[rng.integers(len(x))] ^= True


TOUR = hb.problems.TSP.random(60)
SEARCHES = {
    "bits": (bumpy, hb.Bits(40), None),
    "reals": (bumpy, hb.Reals(-2, 2, size=5), None),
    "integers": (bumpy, hb.Integers(0, 30, size=5), None),
    "order": (bumpy, hb.Permutation(12), None),
    "mixed": (lambda p: bumpy(p["a"]) * p["b"], {"a": hb.Bits(19), "b": hb.Choice([1, 2])}, None),
    "tour": (TOUR, TOUR, None),
    "coded": (
        bumpy,
        hb.Bits(40),
        hb.GA(30, op.Roulette(), op.OnePoint(hb.Coded()), op.BitFlip(hb.Coded())),
    ),
    "steady": (
        bumpy,
        hb.Reals(-2, 2, size=5),
        hb.GA(99, op.Roulette(), survival=op.SteadyState()),
    ),
    "custom": (
        bumpy,
        hb.Bits(40),
        hb.GA(9, crossover=op.Uniform(lambda g: 1 / (1 + g)), mutation=jiggle),
    ),
}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "run.ckpt"


def assert_same(result, expected):
    assert (result.fun, result.nfev, result.nit) == (expected.fun, expected.nfev, expected.nit)
    assert np.array_equal(result.scores, expected.scores)
    for name, column in expected.history.items():
        assert np.array_equal(result.history[name], column), name


@pytest.mark.parametrize(
    ("fitness", "space", "algorithm"), list(SEARCHES.values()), ids=list(SEARCHES)
)
@pytest.mark.parametrize("batch_size", [None, 32])
def test_a_resumed_run_ends_as_the_uninterrupted_one(fitness, space, algorithm, batch_size, path):
    settings = {"algorithm": algorithm, "seed": 7, "budget": 9000, "batch_size": batch_size}
    if algorithm:  # it has no routine checks that could pay for those of the stretches
        settings["changing"] = False
    whole = hb.Optimizer(space, **settings).run(fitness, max_evals=9000)
    hb.Optimizer(space, checkpoint=path, **settings)
    for stretch in (1, 16, 120, 863, 3000, 5000):  # the stored settings hold, on any threads
        resumed = hb.Optimizer(space, algorithm=algorithm, checkpoint=path, threads=stretch % 3 + 1)
        result = resumed.run(fitness, max_evals=stretch)
    assert_same(result, whole)


def counting(function):
    def fitness(x):
        fitness.calls += 1
        return function(x)

    fitness.calls = 0
    return fitness


def test_limits_are_totals_and_one_call_checks_the_best(path):
    options = {"algorithm": hb.GA(), "checkpoint": path, "seed": 1}
    hb.minimize(bumpy, hb.Bits(40), max_evals=333, **options)
    fitness = counting(bumpy)
    assert hb.minimize(fitness, hb.Bits(40), max_evals=333, **options).nfev == 333
    assert fitness.calls == 1
    result = hb.minimize(fitness, hb.Bits(40), max_evals=1000, **options)
    assert fitness.calls == 1 + 1 + 667
    assert_same(
        result, hb.minimize(bumpy, hb.Bits(40), max_evals=1000, **options | {"checkpoint": None})
    )


def test_an_edited_fitness_is_noticed(path):
    hb.minimize(np.sum, hb.Bits(20), max_evals=500, checkpoint=path, seed=1)
    result = hb.minimize(lambda x: 50 - x.sum(), hb.Bits(20), max_evals=2000, checkpoint=path)
    assert (result.fun, result.x.sum(), result.nfev) == (30, 20, 2000)


def test_a_broken_fitness_cannot_destroy_the_checkpoint(path):
    options = {"space": hb.Bits(40), "checkpoint": path, "on_error": "skip"}
    hb.minimize(bumpy, max_evals=500, **options)
    saved = path.read_bytes()
    with pytest.raises(hb.FitnessError, match=r"checkpoint is unchanged.*ZeroDivisionError"):
        hb.minimize(lambda x: 1 / 0, max_evals=900, **options)
    assert path.read_bytes() == saved


def test_a_failed_point_is_tried_again_after_the_fix(path):
    def broken(x):
        if fitness.calls == 77:
            raise ArithmeticError
        return bumpy(x)

    fitness = counting(broken)
    options = {"algorithm": hb.GA(), "max_generations": 5, "seed": 1}
    with pytest.raises(hb.FitnessError):
        hb.minimize(fitness, hb.Bits(40), checkpoint=path, **options)
    result = hb.minimize(bumpy, hb.Bits(40), checkpoint=path, **options)
    assert np.array_equal(result.population, hb.minimize(bumpy, hb.Bits(40), **options).population)
    assert [failure.nfev for failure in result.failures] == [77]


def test_ctrl_c_inside_a_step_waits_and_is_saved(path):
    def interrupting(x, rng):
        if next(countdown, None) == 0:
            _thread.interrupt_main()
        jiggle(x, rng)

    countdown = iter(range(40, -1, -1))
    options = {"algorithm": hb.GA(mutation=interrupting), "max_evals": 50_000, "seed": 1}
    with pytest.raises(hb.Interrupted):
        hb.minimize(bumpy, hb.Bits(40), checkpoint=path, **options)
    resumed = hb.minimize(bumpy, hb.Bits(40), checkpoint=path, **options)
    assert_same(resumed, hb.minimize(bumpy, hb.Bits(40), **options))


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_hundred_kills_lose_nothing(path, monkeypatch):
    monkeypatch.setattr("heritable.engine.checkpoints.keeper._WORK_PER_SAVE", 0)
    monkeypatch.setattr("heritable.engine.run._SLICE_SECONDS", 0.0005)  # so most kills hit a save
    options = {"max_evals": 150_000, "seed": 1, "threads": 1, "keep_evaluations": True}
    whole = hb.minimize(bumpy, hb.Bits(40), **options)
    hb.Optimizer(hb.Bits(40), seed=1, budget=150_000, checkpoint=path)
    rng, saved = random.Random(1), [0]
    for _ in range(100):
        before = path.stat().st_mtime_ns
        if (child := os.fork()) == 0:
            try:
                hb.minimize(bumpy, hb.Bits(40), checkpoint=path, **options)
            finally:
                os._exit(0)
        deadline = time.monotonic() + 10
        while path.stat().st_mtime_ns == before and time.monotonic() < deadline:
            time.sleep(0.001)
        time.sleep(rng.uniform(0, 0.01))
        os.kill(child, signal.SIGKILL)
        os.waitpid(child, 0)
        saved.append(hb.Optimizer(hb.Bits(40), checkpoint=path).result.nfev)
    assert saved == sorted(saved)
    assert len(set(saved)) > 20
    assert_same(hb.minimize(bumpy, hb.Bits(40), checkpoint=path, **options), whole)
    logged = hb.Optimizer(hb.Bits(40), checkpoint=path).result.evaluations
    assert np.array_equal(logged["x"], whole.evaluations["x"])
    assert sorted(os.listdir(path.parent)) == [path.name, f"{path.name}.evaluations"]


def test_a_full_disk_loses_neither_the_run_nor_the_earlier_checkpoint(path, monkeypatch):
    def no_space(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    hb.minimize(bumpy, hb.Bits(40), max_evals=100, checkpoint=path)
    earlier = path.read_bytes()
    monkeypatch.setattr(os, "fsync", no_space)
    with pytest.warns(RuntimeWarning, match="No space left"):
        assert hb.minimize(bumpy, hb.Bits(40), max_evals=900, checkpoint=path).nfev == 900
    assert path.read_bytes() == earlier
    assert os.listdir(path.parent) == [path.name]


def test_an_unwritable_path_fails_before_any_evaluation(path):
    path.write_text("a file, not a folder")
    with pytest.raises(OSError, match=r"run\.ckpt"):
        hb.minimize(bumpy, hb.Bits(4), checkpoint=path / "below")


def flip_a_byte(content):
    return content[:-2000] + bytes([content[-2000] ^ 1]) + content[-1999:]


@pytest.mark.parametrize(
    ("damage", "change", "clue"),
    [
        (lambda content: content[: len(content) // 2], {}, "cut short"),
        (flip_a_byte, {}, "damaged"),
        (lambda content: b"x,y\n1,2\n", {}, "not a heritable checkpoint"),
        (bytes, {"space": hb.Reals(0, 1, size=8)}, r"another space: Reals\(0, \[1, 2"),
        (bytes, {"space": hb.Reals(0, [1, 2, 3, 4, 5, 6, 7, 9])}, "another set of bounds"),
        (bytes, {"direction": "max"}, "another direction"),
        (bytes, {"algorithm": hb.GA()}, "another algorithm"),
        (bytes, {"seed": 2}, "another seed: 1, not 2"),
    ],
)
def test_a_wrong_checkpoint_is_refused_and_left_alone(path, damage, change, clue):
    settings = {"space": hb.Reals(0, np.arange(1, 9)), "seed": 1, "checkpoint": path}
    hb.Optimizer(**settings).run(bumpy, max_evals=300)
    path.write_bytes(content := damage(path.read_bytes()))
    with pytest.raises(hb.CheckpointError, match=clue):
        hb.Optimizer(**settings | change)
    assert path.read_bytes() == content


def test_ask_and_tell_resume_with_candidates_still_out(path):
    def half_told(**checkpoint):
        optimizer = hb.Optimizer(hb.Bits(40), algorithm=hb.GA(10), seed=1, **checkpoint)
        optimizer.tell(list(map(bumpy, optimizer.ask())))
        optimizer.tell(list(map(bumpy, optimizer.ask()[:4])), optimizer.ids[:4])
        return optimizer

    half_told(checkpoint=path)
    gc.collect()  # dropping an optimizer saves it, as the end of the program does
    batches = []
    for optimizer in half_told(), hb.Optimizer(hb.Bits(40), algorithm=hb.GA(10), checkpoint=path):
        assert list(optimizer.pending) == list(range(14, 20))
        optimizer.tell(list(map(bumpy, optimizer.pending.values())), list(optimizer.pending))
        batches.append(optimizer.ask())
    assert np.array_equal(*batches)


def test_a_strategy_laid_out_differently_goes_on_from_the_summary(path):
    options = {"space": hb.Bits(40), "checkpoint": path}
    before = hb.minimize(bumpy, max_evals=900, seed=1, **options)
    header, arrays = archive.read(path)
    archive.write(path, header | {"layout": []}, arrays)
    opened = hb.Optimizer(**options).result
    assert (opened.fun, opened.nfev, opened.x.tolist()) == (before.fun, 900, before.x.tolist())
    assert np.array_equal(opened.population[0], before.x)
    after = hb.minimize(bumpy, max_evals=2000, **options)
    assert after.history["best"][:10].tolist() == before.history["best"][:10].tolist()
    assert after.fun == bumpy(after.x) <= before.fun


def fixture_cost(p):
    if p["mask"][0] and p["mask"][1]:
        raise ValueError("unstable")
    return p["size"] + p["mask"].sum() + p["order"][0]


def test_a_version_1_file_opens_whole_and_goes_on(path):
    """Version 0.1.0 wrote it with these options and seed 1. Never regenerate it."""
    shutil.copy(Path(__file__).with_name("version-1.ckpt"), path)
    space = {"size": hb.Reals(0, 1), "mask": hb.Bits(6), "order": hb.Permutation(3)}
    options = {"space": space, "algorithm": hb.GA(10), "checkpoint": path}
    stored = hb.Optimizer(**options).result
    assert (stored.nfev, stored.seed, len(stored.failures)) == (100, 1, 14)
    assert stored.fun == fixture_cost(stored.x) == stored.history["best"][-1] == 0.6942199257702802
    assert stored.scores.tolist() == list(map(fixture_cost, stored.population))
    assert len(stored.population) == 10
    assert stored.history["nfev"][:3].tolist() == [10, 20, 30]
    later = hb.minimize(fixture_cost, max_evals=900, on_error="skip", **options)
    assert (later.nfev, later.changes) == (900, 0)
    assert later.fun < stored.fun
