import gc
import threading
import time
import weakref

import numba
import numpy as np
import pytest

import heritable as hb
from heritable import operators as op

ONEMAX = hb.problems.OneMax(40)
GA = hb.GA(population=20, survival=op.Generational())


def test_each_rule_ends_a_run_and_says_so():
    def ended(**rule):
        return hb.solve(ONEMAX, algorithm=GA, seed=1, **rule)

    counted = ended(max_generations=7)
    assert (counted.nit, counted.nfev, counted.success) == (7, 160, True)
    assert counted.history["generation"].tolist() == list(range(8))
    reached = ended(target=35)
    assert reached.history["best"][-2] < 35 <= reached.fun
    assert (reached.success, reached.message) == (True, "reached the target")
    patient = ended(patience=9)
    assert np.sum(patient.history["best"] == patient.fun) == 10
    missed = ended(target=41, max_time=0.01)
    assert (missed.success, missed.message) == (False, "used max_time: 0.01 s, short of the target")


def test_max_time_can_end_a_run_within_a_generation():
    result = hb.minimize(lambda x: time.sleep(0.02) or 1, hb.Bits(5), algorithm=GA, max_time=0.01)
    assert result.nfev == 1 + 1  # and its check


def test_a_callback_sees_each_generation_and_may_stop_the_run():
    seen = []
    result = hb.solve(ONEMAX, algorithm=GA, callback=lambda r: seen.append(r) or r.nit == 5)
    assert (result.nit, result.message) == (5, "stopped by the callback")
    assert [len(r.history["best"]) for r in seen] == [1, 2, 3, 4, 5, 6]
    history, scores = result.history, np.array([r.population.sum(axis=1) for r in seen])
    assert history["mean"] == pytest.approx(scores.mean(axis=1))
    assert history["std"] == pytest.approx(scores.std(axis=1))
    assert history["leader"].tolist() == scores.max(axis=1).tolist()
    assert history["mutation_rate"] == pytest.approx(
        [r.rates["mutation_rate"].mean() for r in seen]
    )


def test_stretches_and_ask_tell_continue_one_run():
    whole = hb.solve(ONEMAX, algorithm=GA, max_evals=200, seed=4)
    optimizer = hb.Optimizer(ONEMAX, algorithm=GA, seed=4)
    optimizer.run(ONEMAX, max_evals=33)
    optimizer.run(ONEMAX, max_evals=20)
    optimizer.tell(ONEMAX(optimizer.ask()))
    assert np.array_equal(optimizer.run(ONEMAX, max_evals=140).population, whole.population)


def test_a_bad_tell_loses_nothing():
    optimizer = hb.Optimizer(ONEMAX, algorithm=GA)
    with pytest.raises(ValueError, match="before ask"):
        optimizer.tell([1])
    scores = ONEMAX(optimizer.ask())
    with pytest.raises(TypeError, match="expected 20 real numbers"):
        optimizer.tell(scores[:5])
    with pytest.raises(ValueError, match="99 was never asked"):
        optimizer.tell(scores[:2], ids=[0, 99])
    optimizer.tell(scores)
    with pytest.raises(ValueError, match="already been told"):
        optimizer.tell(scores)
    assert (optimizer.result.nfev, optimizer.result.fun) == (20, scores.max())


def test_members_keep_their_order_and_rates_when_cities_are_added():
    optimizer = hb.Optimizer(hb.Permutation(6), algorithm=GA, seed=1)
    before = optimizer.run(lambda x: x[0], max_generations=5)
    optimizer.changed(space=hb.Permutation(9))
    after = optimizer.run(lambda x: x[0], max_generations=0)
    assert after.population[after.population < 6].tolist() == before.population.ravel().tolist()
    assert len(np.unique(np.argmax(after.population, axis=1))) > 3
    assert after.rates["mutation_rate"].tolist() == before.rates["mutation_rate"].tolist()
    assert (after.nit, after.nfev) == (5, 140 + 2)  # each stretch has its check


@numba.njit
def ones(x):
    return x.sum()


@pytest.mark.parametrize("fitness", [hb.problems.OneMax(500), ones], ids=["problem", "numba"])
def test_threads_share_a_large_population_and_change_nothing(fitness):
    ga = hb.GA(population=30_001, selection=op.Roulette(), mutation=op.BitFlip(hb.Coded(high=0.01)))
    names = set()

    def note_threads(result):
        names.update(thread.name for thread in threading.enumerate())

    options = {"algorithm": ga, "max_generations": 4, "seed": 1, "callback": note_threads}
    one, three = (hb.maximize(fitness, hb.Bits(500), threads=n, **options) for n in (1, 3))
    assert np.array_equal(one.population, three.population)
    assert any(name.startswith("heritable") for name in names)


@pytest.mark.parametrize(
    "meddle",
    [lambda x: x[2:], memoryview, lambda x: x.setflags(write=False), lambda x: x.resize(2, 2)],
)
def test_a_fitness_may_keep_a_view_or_alter_the_array_itself(meddle):
    kept = []

    def fitness(x):
        assert (x.shape, x.flags.writeable) == ((4,), True)
        kept.append((x[-1], meddle(x)))
        return x.sum()

    hb.minimize(fitness, hb.Reals(0, 1, size=4), max_evals=100)
    assert all(view is None or view[-1] == last for last, view in kept)


def test_progress_goes_to_standard_error(capsys, monkeypatch):
    monkeypatch.setattr("heritable.engine.progress._DELAY", 0)
    hb.solve(ONEMAX, max_time=0.2, progress=True)
    shown = capsys.readouterr()
    assert (shown.out, "%|" in shown.err, "best 40 after" in shown.err) == ("", True, True)
    hb.solve(ONEMAX, max_time=0.1)
    assert "%|" not in capsys.readouterr().err


def test_a_finished_run_leaves_its_evaluations_to_no_garbage_collector():
    gc.collect()
    gc.disable()
    try:
        result = hb.minimize(np.sum, hb.Reals(0, 1, size=3), max_evals=2000, seed=1)
        table = weakref.ref(result.packed.log.rows.base)
        del result
        assert table() is None
    finally:
        gc.enable()


@pytest.mark.parametrize("keeps_every", [1, 3, 10**9])
def test_batches_of_uneven_size_are_each_whole_and_stay_as_they_were_given(keeps_every):
    copies, kept = [], {}

    def fitness(rows):
        copies.append(rows.copy())
        if len(copies) % keeps_every == 0:
            kept[len(copies) - 1] = rows
        return rows @ np.arange(30.0)

    options = {"algorithm": hb.GA(reuse_scores=True), "max_evals": 1500, "seed": 1}
    result = hb.minimize(fitness, hb.Bits(30), vectorized=True, **options)
    assert len({len(rows) for rows in copies}) > 5
    assert np.array_equal(np.vstack(copies), result.evaluations["x"])
    assert np.array_equal(np.vstack(copies) @ np.arange(30.0), result.evaluations["fun"])
    for call, rows in kept.items():
        assert np.array_equal(rows, copies[call])
