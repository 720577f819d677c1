import os
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import psutil
import pytest

import heritable as hb

EVERYWHERE = pytest.mark.parametrize("workers", [2, "threads", "spawned", "client"], indirect=True)
PROCESSES = pytest.mark.parametrize("workers", [2, "spawned", "client"], indirect=True)
BITS, GA = hb.Bits(24), hb.GA(population=12)


def plateaus(x):
    """Full of ties, and of uneven length, so that scores come back out of order."""
    time.sleep(0.002 * (x[0] and x[1] and x[2]))
    return x.sum() // 5


def assert_same(one, other):
    assert (one.fun, one.nfev, one.nit) == (other.fun, other.nfev, other.nit)
    np.testing.assert_equal(one.x, other.x)
    np.testing.assert_equal(one.population, other.population)
    np.testing.assert_equal(one.history, other.history)
    np.testing.assert_equal(one.failures, other.failures)


@EVERYWHERE
def test_one_seed_gives_one_run_with_ties_failures_and_constraints(workers):
    def fitness(x):
        if x[3] and x[4] and x[5]:
            raise ArithmeticError("diverged")
        return plateaus(x)

    options = {"max_evals": 137, "seed": 5, "on_error": "skip", "algorithm": GA}
    options["constraints"] = lambda x: x[:8].sum() - 5
    result = hb.maximize(fitness, BITS, workers=workers, **options)
    assert result.failures
    assert_same(result, hb.maximize(fitness, BITS, **options))


@pytest.mark.parametrize(
    ("budget", "vectorized", "size"),
    [(60, False, 3), (2000, False, 6), (2000, True, 4), (10_000, True, 32)],
)
def test_the_default_sizes_batches_to_the_workers_and_budget(threads, budget, vectorized, size):
    options = {"max_evals": budget, "seed": 1, "vectorized": vectorized}
    space = hb.Reals(-1, 1, size=3)

    def fitness(x):
        x *= x  # its own copy
        return x.sum(axis=-1)

    serial = hb.minimize(fitness, space, batch_size=size, **options)
    assert_same(hb.minimize(fitness, space, workers=threads, **options), serial)


def test_a_batch_has_a_point_for_every_worker():
    meeting = threading.Barrier(40, timeout=20)
    with ThreadPoolExecutor(40) as many:
        options = {"workers": many, "max_evals": 40, "changing": False}
        assert hb.minimize(lambda x: meeting.wait(), BITS, **options).nfev == 40


def test_choices_keep_their_identity():
    options = [lambda: 1, lambda: 2]
    space = {"f": hb.Choice(options), "n": hb.Integers(0, 3)}
    result = hb.maximize(
        lambda x: (x["f"] is options[1]) + x["n"], space, workers=1, max_evals=100, seed=1
    )
    assert (result.fun, result.x) == (4, {"f": options[1], "n": 3})


@PROCESSES
def test_the_fitness_is_loaded_once_in_each_worker_and_never_called_here(workers, log):
    class Model:
        def __setstate__(self, state):
            log.add(f"load {os.getpid()}")

        def __getstate__(self):
            return "its data"

        def __call__(self, x):
            log.add(f"call {os.getpid()}")
            return x.sum()

    result = hb.maximize(Model(), BITS, workers=workers, max_evals=150)
    loads = [line for line in log.lines() if line.startswith("load")]
    assert len(loads) == len(set(loads)) <= 2
    assert len(log.lines()) - len(loads) == result.nfev == 150
    assert f"call {os.getpid()}" not in log.lines()


def test_own_workers_are_light_share_the_cores_and_end(monkeypatch, log):
    monkeypatch.delenv("OPENBLAS_NUM_THREADS", raising=False)

    def fitness(x):
        log.add(os.getpid())
        return int(os.environ["OPENBLAS_NUM_THREADS"]) + 10**6 * ("numba" in sys.modules)

    assert hb.maximize(fitness, BITS, workers=2, max_evals=8).fun <= max(os.cpu_count() // 2, 1)
    assert not any(psutil.pid_exists(int(pid)) for pid in log.lines())


@EVERYWHERE
def test_an_error_comes_home_with_its_point_and_the_scores_so_far(workers, log):
    class Diverged(Exception):
        pass

    def fitness(x):
        if x.sum() > 17:
            raise Diverged("too many")
        return x.sum()

    with pytest.raises(hb.FitnessError, match="too many") as caught:
        hb.maximize(fitness, BITS, workers=workers, seed=1)
    assert isinstance(caught.value.__cause__, Diverged)
    assert caught.value.x.sum() > 17 >= caught.value.result.fun


@pytest.mark.parametrize(("returned", "shown"), [(None, "None"), ("12", "'12'"), ((1, 2), "shape")])
def test_what_is_no_score_is_named(threads, returned, shown):
    with pytest.raises(hb.FitnessError, match=f"returned .*{shown}.*expected one real number"):
        hb.minimize(lambda x: returned, BITS, workers=threads, on_error="skip")


def test_an_error_that_cannot_be_pickled_keeps_its_words():
    def fitness(x):
        raise OSError("no licence", threading.Lock())

    with pytest.raises(hb.FitnessError, match="no licence") as caught:
        hb.minimize(fitness, BITS, workers=1)
    assert "in fitness" in caught.value.__cause__.__notes__[0]


@pytest.mark.parametrize("asynchronous", [False, True])
@pytest.mark.parametrize("vectorized", [False, True])
@pytest.mark.parametrize("budget", [7, 61, 137])
def test_retries_stay_within_the_budget(threads, budget, vectorized, asynchronous):
    points, lock = [], threading.Lock()

    def fitness(x):
        with lock:
            points.extend(np.atleast_2d(x))
        if np.any(x[..., 0] & x[..., 1] & x[..., 2]):
            raise OSError("busy")
        return x.sum(axis=-1)

    options = {"vectorized": vectorized, "asynchronous": asynchronous, "on_error": "skip"}
    result = hb.maximize(
        fitness, BITS, algorithm=GA, workers=threads, retries=1, max_evals=budget, seed=3, **options
    )
    assert result.nfev == len(points) == budget
    assert all(failure.x[:3].all() for failure in result.failures)


def test_quick_points_travel_together_and_slow_ones_alone():
    class Counting(ThreadPoolExecutor):
        tasks = 0

        def submit(self, *call):
            self.tasks += 1
            return super().submit(*call)

    with Counting(2) as quick, Counting(2) as slow:
        hb.minimize(np.sum, BITS, workers=quick, batch_size=32, max_evals=3200)
        hb.minimize(lambda x: time.sleep(0.11) or 0, BITS, workers=slow, max_evals=8)
    assert quick.tasks < 800
    assert slow.tasks == 8


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"workers": 0}, "workers must be at least 1"),
        ({"workers": 10**5}, "workers must be at most"),
        ({"workers": True}, "workers must be a whole number"),
        ({"workers": "all"}, "workers must be a count, an Executor or a Dask Client"),
        ({"timeout": 0}, "timeout must be above 0"),
        ({"timeout": "1s"}, "timeout must be a number"),
        ({"workers": ThreadPoolExecutor(1), "timeout": 1}, "a thread cannot be ended"),
        ({"asynchronous": True}, "needs workers"),
    ],
)
def test_bad_settings_are_refused(options, complaint):
    with pytest.raises((TypeError, ValueError), match=complaint):
        hb.minimize(lambda x: pytest.fail("evaluated"), BITS, **options)


def test_a_fitness_that_cannot_be_sent_is_refused():
    lock = threading.Lock()
    with pytest.raises(TypeError, match="cannot be sent to workers"):
        hb.minimize(lambda x: lock.locked(), BITS, workers=2)


@pytest.mark.parametrize("vectorized", [False, True])
def test_scores_out_of_turn_are_kept_and_resumed_anywhere(threads, tmp_path, vectorized):
    release, first = threading.Event(), []
    options = {"algorithm": GA, "seed": 2, "max_evals": 120, "vectorized": vectorized}

    def rough(x):
        return x.sum(axis=-1) // 5

    def counted(x):
        first.extend(np.atleast_2d(x).copy())
        return rough(x)

    def stuck(x):
        if np.array_equal(np.atleast_2d(x)[0], first[0]):
            release.wait(20)
        return rough(x)

    whole = hb.maximize(counted, BITS, **options)
    path = tmp_path / "run"
    cut = hb.maximize(stuck, BITS, workers=threads, max_time=0.3, checkpoint=path, **options)
    release.set()
    assert 8 <= cut.nfev < 12
    first.clear()
    assert_same(hb.maximize(counted, BITS, checkpoint=path, **options), whole)
    assert len(first) == 1 + 120 - cut.nfev  # one call checks the stored answer


def test_a_resumed_run_checks_its_best_point_on_a_worker(tmp_path, log):
    options = {"algorithm": GA, "seed": 2, "checkpoint": tmp_path / "run"}
    hb.maximize(np.sum, BITS, max_evals=50, **options)
    result = hb.maximize(
        lambda x: log.add(os.getpid()) or -x.sum(), BITS, max_evals=80, workers=1, **options
    )
    assert result.fun == -result.x.sum()
    assert len(log.lines()) == 31
    assert str(os.getpid()) not in log.lines()


def test_asynchronous_runs_do_not_wait_for_a_straggler(threads, tmp_path):
    release, calls, generations = threading.Event(), [], []

    def fitness(x):
        calls.append(x)
        if x is calls[0]:
            release.wait(20)
        return (x**2).sum()

    options = {"workers": threads, "asynchronous": True, "checkpoint": tmp_path / "run", "seed": 1}
    space = hb.Reals(-5, 5, size=3)
    result = hb.minimize(fitness, space, target=1e-3, callback=generations.append, **options)
    assert not release.is_set()
    release.set()
    assert result.success
    assert result.fun == fitness(result.x)
    assert len(generations) > 1
    assert calls[0].tolist() not in result.evaluations["x"].tolist()
    more = hb.minimize(fitness, space, max_evals=result.nfev + 200, **options)
    assert more.nfev == result.nfev + 200
    assert calls[0].tolist() in more.evaluations["x"].tolist()


class Tensor:
    """Refuses NumPy as a tensor does that is on a GPU or requires gradients."""

    def __init__(self, values, refusal):
        self.values, self.refusal = values, refusal

    def __array__(self, *args, **kwargs):
        raise self.refusal("use .cpu() first")

    def tolist(self):
        return self.values.tolist()


@pytest.mark.parametrize("refusal", [TypeError, RuntimeError])
@pytest.mark.parametrize("workers", [None, "threads"], indirect=True)
@pytest.mark.parametrize("vectorized", [False, True])
def test_other_libraries_arrays_are_scores(workers, vectorized, refusal):
    options = {"algorithm": GA, "seed": 1, "max_evals": 60, "vectorized": vectorized}
    result = hb.maximize(lambda x: Tensor(x.sum(-1), refusal), BITS, workers=workers, **options)
    assert_same(result, hb.maximize(lambda x: x.sum(-1), BITS, **options))


@pytest.mark.parametrize("asynchronous", [False, True])
def test_max_time_keeps_finished_scores_and_does_not_wait_for_hung_workers(asynchronous):
    release, calls = threading.Event(), []

    def fitness(x):
        calls.append(x.sum())
        if len(calls) > 1:
            release.wait(20)
        return x.sum()

    with ThreadPoolExecutor(1) as one:
        result = hb.maximize(fitness, BITS, workers=one, max_time=0.1, asynchronous=asynchronous)
        assert len(calls) == 2
        release.set()
    assert (result.nfev, result.fun) == (1, calls[0])
