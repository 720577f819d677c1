"""The engine's speed beside other libraries, and how it scales."""

import os
import random
import subprocess
import sys
import tempfile
import time
from functools import cache
from statistics import median

from benchmarks import workloads
from benchmarks.workloads import Workload, heritable_search
from heritable import operators as op

USUAL = [
    Workload("onemax", 1000, 1000),
    Workload("onemax", 100, 50),
    Workload("rastrigin", 100, 1000),
    Workload("tour", 200, 500),
]
OTHER = [Workload("onemax", 5000, 300), Workload("rastrigin", 12, 80), Workload("tour", 40, 3000)]
SLOW_PEERS = {
    "DEAP": workloads.deap_search,
    "pymoo": workloads.pymoo_search,
    "PyGAD": workloads.pygad_search,
}


def timed(call, *arguments, clock=time.process_time):
    began = clock()
    answer = call(*arguments)
    return clock() - began, answer


def per_child(runs, work, generations, seconds=0.5, clock=time.process_time):
    """Nanoseconds per child and median best score of each run, taking turns on fresh seeds."""
    for run in runs:
        run(1, 0)
    samples, began = [], time.perf_counter()
    while len(samples) < 3 or time.perf_counter() - began < seconds * len(runs):
        seed = random.getrandbits(31)
        samples.append(
            [[timed(run, g, seed, clock=clock) for g in (1, generations)] for run in runs]
        )
    results = []
    for pairs in zip(*samples, strict=True):
        breeding = median(long[0] for _, long in pairs) - median(short[0] for short, _ in pairs)
        children = work.population * (generations - 1)
        results.append((1e9 * breeding / children, median(long[1] for _, long in pairs)))
    return results


def fitness_share(search, work, fitness, batched, generations):
    """Nanoseconds per child that a run spends inside `fitness`, by replaying some of its calls."""
    calls = []
    search(work, lambda x: (calls.append(x.copy()), fitness(x))[1], batched)(generations, 1)
    calls = calls[1 if batched else work.population :]
    sample = calls[:: max(1, len(calls) // (20 if batched else 1000))]

    def replay():
        for x in sample:
            fitness(x)

    seconds = median(timed(replay)[0] for _ in range(9)) * len(calls) / len(sample)
    return 1e9 * seconds / (work.population * generations)


@cache
def side_by_side():
    """A row per workload and interface, holding what both tables need."""
    rows = []
    for work in USUAL + OTHER:
        single, many = work.numba_fitness()
        interfaces = {
            "Python": (work.numpy_fitness(False), False),
            "batch": (work.numpy_fitness(True), True),
            "Numba": (many, True),  # the peers' fastest way to call it
        } | ({} if work.kind == "tour" else {"built in": (None, False)})
        generations = 100 if work in USUAL else 40
        for interface, call in interfaces.items():
            ours = (single, False) if interface == "Numba" else call
            runs = [heritable_search(work, *ours), workloads.genoxide_search(work, *call)]
            totals, bests = zip(*per_child(runs, work, generations), strict=True)
            row = {"work": work, "interface": interface, "totals": totals, "bests": bests}
            if call[0]:
                searches = heritable_search, workloads.genoxide_search
                shares = [fitness_share(s, work, *call, generations) for s in searches]
                row["engines"] = [
                    total - share for total, share in zip(totals, shares, strict=True)
                ]
                for name, search in SLOW_PEERS.items():
                    if work in USUAL and (name, work.kind) != ("PyGAD", "tour"):
                        short = max(3, 2000 // work.population)
                        row[name] = per_child([search(work, *call)], work, short, 0)[0][0]
            rows.append(row)
    return rows


def end_to_end():
    yield ["Genes x population", "Fitness", "heritable", "genoxide", "Ratio", *SLOW_PEERS]
    for row in side_by_side():
        ours, theirs = row["totals"]
        slow = [f"{1e6 / row[name]:,.0f}" if name in row else "" for name in SLOW_PEERS]
        speeds = [f"{1e6 / ours:,.0f}", f"{1e6 / theirs:,.0f}", f"{theirs / ours:.2f}"]
        yield [row["work"], row["interface"], *speeds, *slow]


def engine_alone():
    yield ["Genes x population", "Fitness", "heritable, ns", "genoxide, ns", "Share", "Best found"]
    for row in side_by_side():
        if "engines" in row:
            ours, theirs = row["engines"]
            bests = " / ".join(f"{best:,.4g}" for best in row["bests"])
            yield [
                row["work"],
                row["interface"],
                f"{ours:.0f}",
                f"{theirs:.0f}",
                f"{ours / theirs:.2f}",
                bests,
            ]


def scaling():
    yield ["Genes x population", "Generational", "Steady state", "Ratio", "All cores", "Speed-up"]
    for genes, population in [
        (100, 100),
        (1000, 100),
        (1000, 10_000),
        (10_000, 10_000),
        (100, 100_000),
        (1000, 100_000),
    ]:
        work = Workload("onemax", genes, population)
        fitness = work.numba_fitness()[0]
        variants = [{}, {"survival": op.SteadyState()}, {"threads": os.cpu_count()}]
        runs = [heritable_search(work, fitness, False, **variant) for variant in variants]
        generations = max(10, 20_000 // population)
        one, steady, every = (
            ns for ns, _ in per_child(runs, work, generations, clock=time.perf_counter)
        )
        yield [
            work,
            f"{one:.0f}",
            f"{steady:.0f}",
            f"{steady / one:.1f}",
            f"{every:.0f}",
            f"{one / every:.2f}",
        ]


def process(script, cache_folder):
    """Wall seconds and peak MiB of a fresh interpreter."""
    env = os.environ | {"NUMBA_CACHE_DIR": cache_folder, "PYTHONDONTWRITEBYTECODE": ""}
    script += "\nprint(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
    began = time.perf_counter()
    done = subprocess.run([sys.executable, "-c", script], env=env, capture_output=True, check=True)
    return time.perf_counter() - began, int(done.stdout) / 1024


def start_up():
    tiny = "import heritable as hb; hb.minimize(lambda x: x[0] + x[1], {}, max_evals=200)"
    jobs = {
        "GA on bits": tiny.format("hb.Bits(20), algorithm=hb.GA()"),
        "Default on bits": tiny.format("hb.Bits(20)"),
        "Default on reals": tiny.format("hb.Reals(0, 1, size=5)"),
        "Default on orders": tiny.format("hb.Permutation(9)"),
    }
    bare = median(process("import numba", "")[0] for _ in range(7))
    yield ["Whole process", "First time", "Cached"]
    yield ["`import numba`", "", f"{bare:.2f} s"]
    for name, script in jobs.items():
        with tempfile.TemporaryDirectory() as folder:
            first, *later = (process(script, folder)[0] for _ in range(6))
        yield [name, *(f"{s:.2f} s ({s / bare:.1f}x)" for s in (first, median(later)))]


def memory():
    script = (
        "from benchmarks.workloads import *; work = Workload('onemax', 1000, {});"
        "heritable_search(work, work.numba_fitness()[0], False, threads=None)(5, 1)"
    )
    _, idle, large = (process(script.format(size), "")[1] for size in (10, 10, 100_000))
    yield ["Population of 1,000-bit genomes", "Peak MiB"]
    yield from [["10", f"{idle:.0f}"], ["100,000", f"{large:.0f} (+{large - idle:.0f})"]]


TABLES = {
    "speed-peers": end_to_end,
    "speed-engine": engine_alone,
    "speed-scaling": scaling,
    "speed-start": start_up,
    "speed-memory": memory,
}
