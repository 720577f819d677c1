"""Whole processes of the command."""

import subprocess
import sys
from functools import partial

from benchmarks.features import files, results
from benchmarks.features.measuring import Case

_MODEL = """
import heritable as hb

space = hb.Bits({})


def fitness(x):
    return x.sum()
"""


def _python(*arguments):
    command = [sys.executable, *map(str, arguments)]
    return partial(subprocess.run, command, check=True, capture_output=True)


def beside_numba(*arguments):
    return _python("-m", "heritable", *arguments), _python("-c", "import numba")


def _solve(kind, size, folder):
    return beside_numba("solve", files.write(kind, size, folder)[0], "--evals", 100, "--seed", 1)


def _run(size, folder):
    (model := folder / "model.py").write_text(_MODEL.format(size))
    return beside_numba("run", model, "--evals", 5000, "--seed", 1)


def _fit(rows, folder):
    data = results.write_measurements(rows, folder)
    return beside_numba("fit", data, "--target", "y", "--evals", 1000, "--seed", 1)


def _reproduce(runs, folder):
    options = ["--figure", 8, "--runs", runs, "--workers", 1, "--quiet"]
    return beside_numba("reproduce", "--out", folder, *options)


def commands():
    for kind, sizes in {
        "TSPLIB places": (500, 5000),
        "QAPLIB": (30, 95),
        "Knapsack": (1000, 10_000),
    }.items():
        yield Case(
            f"solve, {kind}", "command", sizes, "rows", "import numba", partial(_solve, kind)
        )
    yield Case("run", "command", (100, 1000), "bits", "import numba", _run)
    yield Case("fit", "command", (10_000, 100_000), "rows", "import numba", _fit)
    yield Case("reproduce, Figure 8", "command", (5, 50), "runs", "import numba", _reproduce)
