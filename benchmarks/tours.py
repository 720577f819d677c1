"""The default for tours, beside LKH. Times are CPU seconds on one core."""

import json
import resource
import time
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from multiprocessing import get_context
from pathlib import Path

import numpy as np

import heritable as hb
from heritable.problems import TSP
from heritable.strategies import Tours

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
SEEDS = range(100, 110)
PUBLISHED = ["a280", "pcb442", "att532", "gr666", "rat783", "dsj1000", "pr1002", "pr2392"]
GENERATED = [
    "uniform-1000-11",
    "uniform-2000-11",
    "clustered-1000-11",
    "one_way-500-11",
    "arbitrary-500-11",
]
TRIPS = [
    ("free ends", "uniform-1200-21"),
    ("free ends", "clustered-600-21"),
    ("free ends", "one_way-300-21"),
    ("start", "uniform-600-21"),
    ("both ends", "clustered-600-21"),
    ("missing roads", "uniform-600-21"),
    ("fixed edges", "uniform-600-21"),
]


def uniform(rng, n):
    return TSP(rng.uniform(0, 1e6, (n, 2)), metric="EUC_2D")


def clustered(rng, n):
    """Normal clouds of about 100 cities."""
    centres = rng.uniform(0, 1e6, (n // 100, 2))
    return TSP(rng.choice(centres, n) + rng.normal(0, 1e6 / n**0.5, (n, 2)), metric="EUC_2D")


def one_way(rng, n):
    """A plane in which each direction of each road is up to 30% longer than the straight line."""
    return TSP(distances=np.rint(uniform(rng, n).distances * rng.uniform(1, 1.3, (n, n)) / 10))


def arbitrary(rng, n):
    """Independent distances in each direction, with no geometry at all."""
    return TSP(distances=rng.integers(0, 100_000, (n, n)))


@cache
def instance(name):
    """A problem and its optimum, if known. The name is TSPLIB's, or kind-cities-seed."""
    if "-" in name:
        kind, n, seed = name.split("-")
        make = {f.__name__: f for f in (uniform, clustered, one_way, arbitrary)}[kind]
        return make(np.random.default_rng(int(seed)), int(n)), None
    facts = json.loads((DATA / "optima.json").read_text())["tsplib"][name]
    problem = TSP.read(DATA / facts["file"])
    order = np.random.default_rng(0).permutation(problem.space.length)
    if problem.coordinates is None:
        return TSP(distances=problem.distances[np.ix_(order, order)]), facts["optimum"]
    return TSP(problem.coordinates[order], metric=problem.metric), facts["optimum"]


def lkh_tour(table):
    """The tour and time of one run."""
    import elkai

    matrix = elkai.DistanceMatrix(table.astype(int).tolist())
    began = time.process_time()
    tour = matrix.solve_tsp(runs=1)
    return np.array(tour[:-1]), time.process_time() - began


@cache
def lkh(name):
    problem, _ = instance(name)
    tour, seconds = lkh_tour(problem.distances)
    return problem(tour), seconds


@cache
def warm_up():
    for n in (20, 2000):
        hb.solve(TSP.random(n), max_evals=5)
        hb.solve(TSP.random(n, closed=False), max_evals=5)


def race(problem, seed, deadlines, target=None, algorithm=None):
    """The best length at each deadline, and the time taken, which includes setting up."""
    warm_up()
    began, lengths, length = time.process_time(), [], np.inf
    optimizer = hb.Optimizer(problem, seed=seed, algorithm=algorithm)
    for deadline in deadlines:
        # A busy machine makes `max_time`, which is wall time, run out before the CPU time does.
        while (left := began + deadline - time.process_time()) > 0 and length > (target or 0):
            length = optimizer.run(problem, max_time=left, target=target).fun
        lengths.append(length)
    return *lengths, time.process_time() - began


def gap(lengths, best):
    return f"{100 * (np.mean(lengths) / best - 1):.3f}%"


def published():
    header = ["Instance", "LKH's time", "LKH's gap", "Gap in half that time"]
    rows = [[*header, "Optimal in LKH's time", "Median time to the optimum"]]
    for name in PUBLISHED:
        (problem, optimum), (length, seconds) = instance(name), lkh(name)
        runs = [race(problem, seed, (seconds / 2, seconds), optimum) for seed in SEEDS]
        half, full, times = np.transpose(runs)
        solved = f"{sum(full == optimum)} of {len(SEEDS)}"
        peer = [f"{seconds:.1f} s", gap(length, optimum)]
        rows.append([name, *peer, gap(half, optimum), solved, f"{np.median(times):.2f} s"])
    return rows


def generated():
    """A run ends when it equals LKH's tour, so the gaps are upper bounds."""
    rows = [["Instance", "LKH's time", "Gap to LKH in half that time", "Runs that match LKH"]]
    for name in GENERATED:
        (problem, _), (length, seconds) = instance(name), lkh(name)
        half = np.array([race(problem, seed, [seconds / 2], length)[0] for seed in SEEDS])
        matched = f"{sum(half <= length)} of {len(SEEDS)}"
        rows.append([name[:-3], f"{seconds:.1f} s", gap(half.clip(length), length), matched])
    return rows


def _trip(kind, name):
    """A problem, and a matrix whose shortest closed tour, less a constant, is its answer."""
    base, rng = instance(name)[0], np.random.default_rng(12)
    table, n, trip = base.distances, base.space.length, {}
    dear = 3 * table.max()
    if kind == "missing roads":  # all but about two thirds of the 30 shortest from each city
        kept = np.triu(rng.random((n, n)) < 0.5) & (table.argsort().argsort() <= 30)
        kept |= np.triu((table.argsort().argsort() <= 30).T & (rng.random((n, n)) < 0.5))
        return TSP(distances=np.where(kept | kept.T, table, np.inf)), np.where(
            kept | kept.T, table, dear
        )
    if kind == "fixed edges":  # a tenth of the cities, each to a near one
        pairs, free = [], np.ones(n, bool)
        for city in rng.permutation(n)[: n // 10]:
            other = table[city].argsort()[rng.integers(1, 20)]
            if free[city] and free[other]:
                pairs.append((city, other))
                free[[city, other]] = False
        trip, table = {"fixed": pairs}, table + dear
        table[tuple(np.transpose(pairs))] = table[tuple(np.transpose(pairs)[::-1])] = 0
    else:
        trip = {"free ends": {}, "start": {"start": 0}, "both ends": {"start": 0, "end": 1}}[kind]
        table = np.pad(table, (0, 1), constant_values=dear if trip else 0)
        table[n, list(trip.values())] = table[list(trip.values()), n] = 0
        trip["closed"] = False
    if base.coordinates is None:
        return TSP(distances=base.distances, **trip), table
    return TSP(base.coordinates, metric=base.metric, **trip), table


def trips():
    """As `generated`. LKH gets the usual transformation of each problem to a closed tour."""
    rows = [["Trip", "Instance", "LKH's time", "Gap to LKH in half that time", "Runs that match"]]
    for kind, name in TRIPS:
        problem, table = _trip(kind, name)
        tour, seconds = lkh_tour(table)
        if not problem.closed:
            tour = np.roll(tour, -tour.argmax())[1:]
            tour = tour[::-1] if kind != "free ends" and tour[0] else tour
        length = problem(tour)
        half = np.array([race(problem, seed, [seconds / 2], length)[0] for seed in SEEDS[:5]])
        matched = f"{sum(half <= length)} of 5"
        rows.append([kind, name[:-3], f"{seconds:.1f} s", gap(half.clip(length), length), matched])
    return rows


def _large(n, deadlines):
    *lengths, _ = race(uniform(np.random.default_rng(11), n), SEEDS[0], deadlines)
    estimate = 0.7124 * 1e6 * n**0.5
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    return [f"{n:,}", *(f"{100 * (x / estimate - 1):.1f}%" for x in lengths), f"{peak:.0f} MiB"]


def large():
    deadlines = (1, 2, 5, 10)
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as fresh:
        rows = list(fresh.map(_large, (10_000, 100_000), [deadlines] * 2))
    return [["Cities", *(f"{seconds} s" for seconds in deadlines), "Peak memory"], *rows]


def changes():
    rows = [["Change", "Time counted", "Fresh start", "After `changed`", "Ratio"]]
    for change, cities in (
        ("10 cities added", np.r_[:1010]),
        ("10 moved", np.r_[1000:1010, 10:1000]),
    ):
        times = []
        for seed in SEEDS:
            points = np.random.default_rng(seed).uniform(0, 1000, (1010, 2))
            old, new = TSP(points[:1000]), TSP(points[cities])
            target = 1.005 * hb.solve(new, max_evals=5000, seed=0).fun
            carried = hb.Optimizer(old, seed=seed)
            carried.run(old, max_evals=5000)
            clock = [time.process_time()]
            fresh = hb.Optimizer(new, seed=seed)
            clock.append(time.process_time())
            fresh.run(new, target=target)
            clock.append(time.process_time())
            carried.changed(space=new)
            clock.append(time.process_time())
            carried.run(new, target=target)
            times.append(1000 * np.diff([*clock, time.process_time()]).reshape(2, 2))
        for counted, parts in (("search", [0, 1]), ("set-up and search", [1, 1])):
            fresh, carried = np.median(np.array(times) @ parts, axis=0)
            rows.append(
                [change, counted, f"{fresh:.1f} ms", f"{carried:.1f} ms", f"{fresh / carried:.1f}"]
            )
    return rows


def ablation():
    variants = {
        "The default": Tours(),
        "No population": Tours(population=0),
        "No kicks": Tours(kicking=0),
        "Single 3-opt moves": Tours(links=1),
        "One child per mating": Tours(children=1),
        "No regard for diversity": Tours(keeps_diversity=False),
    }
    cases = [("pr1002", 0.05), ("pr1002", 0.5), ("one_way-500-11", 0.5)]
    rows = [["Variant", *(f"{name.removesuffix('-11')}, {seconds} s" for name, seconds in cases)]]
    for label, algorithm in variants.items():
        rows.append([label])
        for name, seconds in cases:
            problem, optimum = instance(name)
            runs = [race(problem, seed, [seconds], optimum, algorithm)[0] for seed in SEEDS[:5]]
            rows[-1].append(gap(runs, optimum or lkh(name)[0]))
    return rows


TABLES = {f"tours-{f.__name__}": f for f in (published, generated, trips, large, changes, ablation)}
