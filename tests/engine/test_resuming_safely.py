"""Resuming with the wrong function, from two places at once, or after an upgrade."""

import copy
import itertools
import pickle
import subprocess
import sys
import threading
import time

import numpy as np
import pytest

import heritable as hb
from heritable.engine.checkpoints import archive

BOX, GA = hb.Reals(-5, 5, size=4), hb.GA(20)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "run"


def bowl(centre):
    return lambda x: float(((x - centre) ** 2).sum())


@pytest.mark.parametrize("algorithm", [None, GA, hb.Islands(2, GA)], ids=repr)
def test_a_mended_fitness_gets_its_answer_back(path, algorithm):
    options = {"space": BOX, "algorithm": algorithm, "checkpoint": path, "seed": 1}
    first = hb.minimize(bowl(1), max_evals=2000, **options)
    for budget, wrong in (2200, lambda x: -bowl(1)(x)), (2400, bowl(-4)):
        result = hb.minimize(wrong, max_evals=budget, **options)
        assert result.fun == wrong(result.x)
    mended = hb.minimize(bowl(1), max_evals=2410, **options)
    assert (mended.fun <= first.fun, mended.nfev) == (True, 2410)
    kept = hb.Optimizer(**options | {"checkpoint": f"{path}.2400.old"}).result
    assert np.array_equal(kept.population, result.population)


@pytest.mark.parametrize("limit", [{"max_evals": 1500}, {"max_generations": 9}])
@pytest.mark.parametrize("noise", [0, 0.5])
def test_a_finished_run_does_not_answer_for_another_function(path, limit, noise):
    rng, options = np.random.default_rng(1), {"checkpoint": path, "seed": 1} | limit
    hb.minimize(lambda x: bowl(1)(x) + noise * rng.normal(), BOX, **options)
    saved = path.read_bytes()
    with pytest.raises(hb.CheckpointError, match="finished"):
        hb.minimize(lambda x: bowl(2)(x) + noise * rng.normal(), BOX, **options)
    assert path.read_bytes() == saved


@pytest.mark.parametrize(
    "first",
    [
        {"constraints": lambda x: x[0] - 1},
        {"fitness": lambda x: bowl(3)(x) + 9 * (x[0] == 3)},
        {"fitness": lambda x: bowl(3)(x) + 0 // int(x[0] != 3), "on_error": "skip"},
    ],
)
def test_an_edit_that_spares_the_answer_is_not_called_exact(path, first):
    options = {"fitness": bowl(3), "space": hb.Integers(0, 4, size=2), "checkpoint": path}
    assert hb.minimize(**options | first).fun > 0
    assert hb.minimize(**options).fun == 0


def test_noise_or_a_glitch_is_not_taken_for_an_edit(tmp_path):
    rng, calls = np.random.default_rng(1), itertools.count()
    for name, fitness in enumerate(
        [lambda x: x @ x + rng.normal(), lambda x: 1e6 if next(calls) == 1500 else x @ x]
    ):
        options = {"max_evals": 1500, "checkpoint": tmp_path / str(name), "seed": 1}
        assert len({hb.minimize(fitness, BOX, **options).fun for _ in range(20)}) == 1


@pytest.mark.parametrize("algorithm", [None, GA], ids=repr)
def test_a_resumed_run_checks_its_answer_too(path, algorithm):
    calls, options = itertools.count(), {"algorithm": algorithm, "checkpoint": path, "seed": 1}

    def fitness(x):
        return bowl(2 * (next(calls) >= 2990))(x)

    hb.minimize(fitness, BOX, max_evals=1500, **options)
    result = hb.minimize(fitness, BOX, max_evals=3000, **options)
    assert result.fun == bowl(2)(result.x)


@pytest.mark.parametrize("glitch", [1497, 1498, 1499])
def test_one_glitch_among_the_last_calls_changes_nothing(glitch):
    calls = itertools.count()
    result = hb.minimize(lambda x: 1e6 if next(calls) == glitch else x @ x, BOX, max_evals=1500)
    assert result.fun == result.x @ result.x


def test_identity_does_not_depend_on_printing(path):
    def space(*names):
        return {"a": hb.Choice([set(names), np.arange(3) / 7]), "b": hb.Reals([0, 1 / 3], 1)}

    hb.Optimizer(space(0, 8), checkpoint=path, seed=5)
    assert repr({0, 8}) != repr({8, 0})
    with np.printoptions(precision=2, legacy="1.25"):
        assert hb.Optimizer(space(8, 0), checkpoint=path).seed == 5
    with pytest.raises(hb.CheckpointError, match="another space"):
        hb.Optimizer(space(8, 1), checkpoint=path)


def test_an_argument_may_come_or_go_between_versions(path):
    hb.Optimizer(BOX, algorithm=hb.GA(), checkpoint=path, seed=5)
    header, arrays = archive.read(path)
    header["identity"]["algorithm"] = "GA(selection=Tournament(size=2), retired=True)"
    archive.write(path, header, arrays)
    assert hb.Optimizer(BOX, algorithm=hb.GA(), checkpoint=path).seed == 5
    with pytest.raises(hb.CheckpointError, match="another algorithm"):
        hb.Optimizer(BOX, algorithm=hb.GA(51), checkpoint=path)


def test_a_new_state_version_restarts_and_says_so(path, monkeypatch):
    options = {"algorithm": GA, "checkpoint": path}
    first = hb.minimize(bowl(1), BOX, max_evals=300, **options)
    assert not hb.Optimizer(BOX, **options).result.restarted
    monkeypatch.setattr(hb.strategies.ga.Generations, "state_version", 99, raising=False)
    later = hb.minimize(bowl(1), BOX, max_evals=400, **options)
    assert (later.restarted, len(later.evaluations), later.fun <= first.fun) == (True, 400, True)


def test_another_process_may_look_but_not_run(path):
    holder = hb.Optimizer(BOX, algorithm=GA, checkpoint=path, seed=5)
    program = (
        "import heritable as hb, sys\n"
        "space, path = hb.Reals(-5, 5, size=4), sys.argv[1]\n"
        "other = hb.Optimizer(space, algorithm=hb.GA(20), checkpoint=path)\n"
        "print(other.seed)\nother.ask()"
    )
    done = subprocess.run([sys.executable, "-c", program, path], capture_output=True, text=True)
    assert (done.stdout, "another live run" in done.stderr) == ("5\n", True)
    holder.save()


def test_within_a_process_the_newer_optimizer_takes_over(path):
    older = hb.Optimizer(BOX, algorithm=GA, checkpoint=path)
    older.tell(older.ask()[:, 0])
    options = {"algorithm": GA, "checkpoint": path, "max_evals": 100}

    def rival(result):
        assert hb.Optimizer(BOX, algorithm=GA, checkpoint=path).result.nfev >= 20
        with pytest.raises(hb.CheckpointError, match="another live run"):
            hb.minimize(lambda x: x[0], BOX, **options)

    assert hb.minimize(lambda x: x[0], BOX, callback=rival, **options).nfev == 100
    with pytest.raises(hb.CheckpointError, match="another run has saved"):
        older.ask()


def test_calls_that_turn_slow_keep_to_the_time_and_are_saved(path):
    calls, saved = itertools.count(), []

    def fitness(x):
        if next(calls) >= 100:
            saved.append(archive.read(path)[0]["nfev"])
            time.sleep(0.4)
        return x @ x

    hb.minimize(fitness, BOX, algorithm=hb.GA(), max_time=1, checkpoint=path, changing=False)
    assert len(saved) <= 3


@pytest.mark.parametrize(
    "clone", [copy.copy, copy.deepcopy, lambda o: pickle.loads(pickle.dumps(o))]
)
@pytest.mark.parametrize("algorithm", [None, GA], ids=repr)
def test_a_copy_goes_on_as_the_original(clone, algorithm):
    optimizer = hb.Optimizer(BOX, algorithm=algorithm, seed=1)
    optimizer.run(bowl(1), max_evals=130)
    optimizer.ask()
    other = clone(optimizer)
    results = [one.run(bowl(1), max_evals=400) for one in (optimizer, other)]
    assert np.array_equal(*(result.evaluations["x"] for result in results))
    assert np.array_equal(clone(results[0]).top(2)["x"], results[1].top(2)["x"])


def test_threads_share_an_optimizer(path):
    optimizer = hb.Optimizer(BOX, checkpoint=path, seed=1)

    def work():
        for _ in range(500):
            (x,) = optimizer.ask()
            time.sleep(0)
            optimizer.tell([x @ x])

    threads = [threading.Thread(target=work) for _ in range(4)]
    for step in threading.Thread.start, threading.Thread.join:
        list(map(step, threads))
    table = optimizer.result.evaluations
    assert table["fun"].tolist() == [x @ x for x in table["x"]]
    assert len(table) == 2000


def test_a_run_cannot_be_reshaped_from_within():
    optimizer = hb.Optimizer(hb.Bits(64), algorithm=GA, seed=1)
    with pytest.raises(RuntimeError, match="during a run"):
        optimizer.run(np.sum, callback=lambda result: optimizer.changed(space=hb.Bits(80)))
    with pytest.raises(hb.FitnessError, match="from the fitness"):
        optimizer.run(lambda x: optimizer.ask())
    calls = itertools.count()
    result = optimizer.run(lambda x: (next(calls) == 50 and optimizer.changed()) or 1, max_evals=99)
    assert result.changes == 2  # the new function, and then what it said
