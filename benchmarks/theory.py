"""Time one generation of the exact model."""

import time
import tracemalloc
from functools import partial
from statistics import median

import numpy as np

from heritable import Coded, theory

REPEATS = 5
# (trait bits, bits in each rate gene, tournament size)
CASES = [
    (6, 0, None),
    (16, 0, None),
    (20, 0, None),
    (22, 0, None),
    (22, 0, 5),
    (24, 0, None),
    (6, 3, None),
    (6, 8, None),
    (6, 8, 5),
]


def one_generation(rng, bits, gene_bits, tournament):
    """A call of `theory.step` on a fresh random population and landscape."""
    rates = [Coded(gene_bits)] * 2 if gene_bits else (0.01, 0.8)
    frequencies = rng.dirichlet(np.ones(2 ** (bits + 2 * gene_bits)))
    fitness = rng.uniform(1, 10, 2**bits)
    return partial(theory.step, frequencies, fitness, *rates, tournament=tournament)


def cpu_seconds(call):
    start = time.process_time()
    call()
    return time.process_time() - start


def peak_mebibytes(call):
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 2**20


def generation_costs():
    rng = np.random.default_rng()
    rows = [["Bits", "Selection", "CPU ms", "Peak MiB"]]
    for bits, gene_bits, tournament in CASES:
        call = one_generation(rng, bits, gene_bits, tournament)
        milliseconds = 1000 * median(cpu_seconds(call) for _ in range(REPEATS))
        layout = f"{bits} + {gene_bits} + {gene_bits}" if gene_bits else bits
        selection = f"tournament of {tournament}" if tournament else "proportional"
        rows.append([layout, selection, f"{milliseconds:.1f}", f"{peak_mebibytes(call):.0f}"])
    return rows


TABLES = {"theory": generation_costs}
