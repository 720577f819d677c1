"""Workers, clusters and islands. These are wall-clock times, so they need an idle machine."""

import contextlib
import logging
import os
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numba
import numpy as np

import heritable as hb

SPACE = hb.Reals(-5, 5, size=10)
THREADS, MEAN_SLEEP, SIGMA, SECONDS = 64, 0.1, 1.0, 15


def spin(seconds, x):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        pass
    return float(x[0] * x[0])


def rastrigin(x):
    return 10 * len(x) + np.sum(x * x - 10 * np.cos(2 * np.pi * x))


def send_by_value():
    """As for functions of a script or notebook; otherwise each worker would import this module."""
    import cloudpickle

    cloudpickle.register_pickle_by_value(sys.modules[__name__])


def timed(run, **options):
    began = time.perf_counter()
    result = run(**options)
    return time.perf_counter() - began, result


def speedups():
    send_by_value()
    rows = [["Run", "Evaluations", "Alone (s)", "Two workers (s)", "Of which start-up", "Speed-up"]]

    def compare(name, fitness, evaluations, crews, **options):
        run = partial(hb.minimize, fitness, SPACE, seed=1, threads=1, **options)
        run(max_evals=200)
        alone, expected = timed(run, max_evals=evaluations)
        for place, workers in crews.items():
            start_up = timed(run, max_evals=4, workers=workers)[0]
            shared, result = timed(run, max_evals=evaluations, workers=workers)
            if not np.array_equal(result.population, expected.population):
                raise RuntimeError(f"{name} gave another result on {place}")
            times = (f"{seconds:.2f}" for seconds in (alone, shared, start_up, alone / shared))
            rows.append([f"{name}, {place}", f"{evaluations:,}", *times])

    processes = {"processes": 2}
    compare("5 ms", partial(spin, 5e-3), 2560, processes, batch_size=32)
    for size in (32, 128):
        name = f"50 µs in batches of {size}"
        compare(name, partial(spin, 5e-5), 64_000, processes, batch_size=size)
    with ThreadPoolExecutor(2) as threads:
        crews, islands = {"threads": threads} | processes, hb.Islands(4, hb.GA())
        compare("4 islands, compiled", numba.njit(rastrigin), 40_000_000, crews, algorithm=islands)
    return rows


@contextlib.contextmanager
def cluster(processes, threads):
    from distributed import Client, LocalCluster

    with (
        LocalCluster(
            n_workers=processes,
            threads_per_worker=threads,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
            silence_logs=logging.CRITICAL,
        ) as up,
        Client(up) as client,
    ):
        hb.minimize(np.sum, SPACE, workers=client, max_evals=256)  # so that all is imported
        yield client


def note(path, *numbers):
    with open(path, "a") as file:
        file.write(" ".join(map(str, numbers)) + "\n")


def nap(path, x):
    seconds = MEAN_SLEEP * np.random.default_rng().lognormal(-(SIGMA**2) / 2, SIGMA)
    note(path, time.time(), seconds)
    time.sleep(seconds)
    return float(x @ x)


def with_pymoo(fitness, client, population):
    from pymoo.algorithms.soo.nonconvex.ga import GA
    from pymoo.optimize import minimize
    from pymoo.parallelization import DaskParallelization
    from pymoo.problems.functional import FunctionalProblem
    from pymoo.termination.max_time import TimeBasedTermination

    runner = DaskParallelization(client)
    problem = FunctionalProblem(10, fitness, xl=-5, xu=5, elementwise_runner=runner)
    return minimize(problem, GA(pop_size=population), TimeBasedTermination(SECONDS), seed=1).F[0]


def busy():
    send_by_value()
    rows = [["Run", "Evaluations a second", "Threads busy", "Best of x·x"]]
    with cluster(2, THREADS // 2) as client, tempfile.TemporaryDirectory() as folder:

        def ours(fitness, **options):
            options |= {"workers": client, "max_time": SECONDS, "seed": 1}
            return hb.minimize(fitness, SPACE, **options).fun

        runs = {
            "heritable, asynchronous": partial(ours, asynchronous=True),
            "heritable, batches of 64": ours,
            "pymoo's GA, population 64": partial(with_pymoo, client=client, population=64),
            "pymoo's GA, population 256": partial(with_pymoo, client=client, population=256),
        }
        for number, (name, run) in enumerate(runs.items()):
            path = Path(folder, str(number))
            best = run(partial(nap, path))
            ended = time.time()
            starts, lengths = np.loadtxt(path).T
            span = ended - starts.min()
            share = np.clip(ended - starts, 0, lengths).sum() / (THREADS * span)
            rows.append([name, f"{len(starts) / span:.0f}", f"{share:.0%}", f"{best:.1e}"])
    return rows


def logged(path, x):
    note(path, os.getpid())
    time.sleep(0.005)
    return float(x @ x)


def kills():
    import psutil

    send_by_value()
    with tempfile.TemporaryDirectory() as folder:
        path, killed = Path(folder, "calls"), []
        path.touch()

        def kill_ten():
            while len(killed) < 10 and not finished.wait(0.003):
                calls = path.read_text().split()
                if len(calls) > 150 * (len(killed) + 1) and calls[-1] not in killed:
                    killed.append(calls[-1])
                    psutil.Process(int(calls[-1])).kill()

        finished, killer = threading.Event(), threading.Thread(target=kill_ten)
        killer.start()
        run = partial(hb.minimize, space=SPACE, max_evals=2000, batch_size=32, seed=1)
        try:
            result = run(partial(logged, path), workers=2)
        finally:
            finished.set()
            killer.join()
        redone = len(path.read_text().split()) - result.nfev
    same = np.array_equal(result.population, run(lambda x: float(x @ x)).population)
    return [
        ["Workers killed", "Evaluations", "Calls redone", "Same result as undisturbed"],
        [len(killed), f"{result.nfev:,}", redone, "yes" if same else "no"],
    ]


def cost():
    def per_task(workers, tasks):
        run = partial(hb.minimize, np.sum, SPACE, workers=workers, batch_size=1, progress=False)
        run(max_evals=200)
        began = time.process_time()
        run(max_evals=tasks)
        return (time.process_time() - began) / tasks

    def by_hand(rounds):
        optimizer, began = hb.Optimizer(SPACE, seed=1), time.process_time()
        for _ in range(rounds):
            optimizer.tell(optimizer.ask()[:, 0])
        return (time.process_time() - began) / rounds

    by_hand(200)
    costs = {"Your own, by `ask` and `tell`": by_hand(50_000), "Processes": per_task(1, 5000)}
    with ThreadPoolExecutor(1) as threads:
        costs["Threads"] = per_task(threads, 5000)
    with cluster(1, 1) as client:
        costs["Dask, with its scheduler"] = per_task(client, 500)
    rows = [["Workers", "CPU per task (µs)", "Most workers at 0.1 s a task", "At 10 s"]]
    for name, seconds in costs.items():
        limits = (f"{float(f'{task / seconds:.2g}'):,.0f}" for task in (0.1, 10))
        rows.append([name, f"{seconds * 1e6:,.0f}", *limits])
    return rows


TABLES = {
    "workers-speedup": speedups,
    "workers-busy": busy,
    "workers-kills": kills,
    "workers-cost": cost,
}
