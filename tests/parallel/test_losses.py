"""Workers that die or hang, and a coordinator that is interrupted or killed."""

import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
import psutil
import pytest

import heritable as hb

BITS = hb.Bits(40)
OPTIONS = {"algorithm": hb.GA(population=10), "seed": 1}


def label(x):
    return np.packbits(x).tobytes().hex()


def points_of_a_run(**options):
    points = []
    result = hb.maximize(lambda x: points.append(label(x)) or x.sum(), BITS, **OPTIONS, **options)
    return points, result


def is_alive(pid):
    try:
        return psutil.Process(int(pid)).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.mark.parametrize(("workers", "deaths"), [(2, 10), ("client", 1)], indirect=["workers"])
def test_only_the_work_of_a_dead_worker_is_redone(workers, deaths, log):
    points, smooth = points_of_a_run(max_evals=200)
    fatal = {next(p for p in points[20 * k :] if points.count(p) == 1) for k in range(deaths)}

    def fitness(x):
        log.add(label(x))
        if label(x) in fatal and log.lines().count(label(x)) == 1:
            os._exit(1)
        return x.sum()

    result = hb.maximize(fitness, BITS, workers=workers, max_evals=200, **OPTIONS)
    np.testing.assert_equal(result.population, smooth.population)
    assert (result.nfev, result.failures) == (200, [])
    assert 200 + len(fatal) <= len(log.lines()) <= 200 + 5 * deaths  # a chunk is half a batch


def test_a_point_that_kills_twice_is_a_failure(log):
    fatal = points_of_a_run(max_evals=10)[0][6]

    def fitness(x):
        log.add(label(x))
        return os._exit(1) if label(x) == fatal else x.sum()

    with pytest.raises(hb.FitnessError, match="worker process died") as caught:
        hb.maximize(fitness, BITS, workers=2, **OPTIONS)
    assert label(caught.value.x) == fatal
    assert log.lines().count(fatal) == 2


@pytest.mark.parametrize("workers", [None, "spawned", "client"], indirect=True)
def test_a_timeout_ends_the_evaluation_and_the_program_that_it_started(workers, log):
    hanging = points_of_a_run(max_evals=10)[0][6]

    def fitness(x):
        if label(x) == hanging:
            program = subprocess.Popen([sys.executable, "-S", "-c", "import time; time.sleep(99)"])
            log.add(f"{os.getpid()}\n{program.pid}")
            program.wait()
        return x.sum()

    result = hb.maximize(
        fitness, BITS, workers=workers, timeout=0.7, on_error="skip", max_evals=10, **OPTIONS
    )
    [failure] = result.failures
    assert label(failure.x) == hanging
    assert failure.error == "TimeoutError: no answer within the timeout of 0.7 s"
    assert len(log.lines()) == 4
    eventually(lambda: not any(map(is_alive, log.lines())))


def test_a_broken_executor_ends_the_run_with_its_result():
    def fitness(x):
        return os._exit(1) if x.sum() > 28 else x.sum()

    with (
        ProcessPoolExecutor(1, get_context("spawn")) as executor,
        pytest.raises(hb.FitnessError, match="its pool cannot go on") as caught,
    ):
        hb.maximize(fitness, BITS, workers=executor, **OPTIONS)
    assert 20 < caught.value.result.fun <= 28


SCRIPT = """
import os, sys, time
import heritable as hb

def fitness(x):  # with no guard for __main__, as in a notebook
    if x.sum() > 25:
        with open("stuck", "a") as file:
            print(os.getpid(), file=file)
        time.sleep(99)
    return x.sum()

try:
    hb.maximize(fitness, hb.Bits(40), algorithm=hb.GA(10), seed=1, workers=2, checkpoint="run")
except hb.Interrupted as stop:
    print(stop.result.nfev)
"""


@pytest.mark.skipif(os.name != "posix", reason="needs process groups")
@pytest.mark.parametrize("is_killed", [False, True])
def test_no_worker_outlives_a_run_and_its_checkpoint_resumes(tmp_path, is_killed):
    stuck, path = tmp_path / "stuck", tmp_path / "run"
    stuck.touch()
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))}
    with subprocess.Popen(
        [sys.executable, "-c", SCRIPT],
        cwd=tmp_path,
        env=environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    ) as run:
        try:
            eventually(stuck.read_text)
            eventually(lambda: hb.Optimizer(BITS, "max", checkpoint=path, **OPTIONS).result.nfev)
        finally:
            run.kill() if is_killed else os.killpg(run.pid, signal.SIGINT)  # as a terminal does
        printed = run.communicate(timeout=60)[0]
    eventually(lambda: not any(map(is_alive, stuck.read_text().split())))
    redone, resumed = points_of_a_run(max_evals=200, checkpoint=path)
    np.testing.assert_equal(resumed.population, points_of_a_run(max_evals=200)[1].population)
    assert is_killed or len(redone) == 1 + 200 - int(printed)
