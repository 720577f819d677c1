"""Reading problems, and saving and loading checkpoints."""

import os
from functools import partial

import numpy as np

import heritable as hb
from benchmarks.features.measuring import Case
from heritable import formats


def _numbers(rows, columns):
    return np.random.default_rng(0).integers(1, 10_000, (rows, columns))


def _matrix(n):
    return _numbers(n, n) * (1 - np.eye(n, dtype=int))


def _numbered(table):
    return np.column_stack([np.arange(1, len(table) + 1), table])


def _tsplib(n, kind, section):
    return f"TYPE: {kind}\nDIMENSION: {n}\n{section}_SECTION"


_PLACES = "EDGE_WEIGHT_TYPE: EUC_2D\nNODE_COORD"
_WEIGHTS = "EDGE_WEIGHT_TYPE: EXPLICIT\nEDGE_WEIGHT_FORMAT: FULL_MATRIX\nEDGE_WEIGHT"
_ROWS, _SIDES = (2000, 20_000), (100, 316)  # a matrix then has ten times the entries

# A file's name and sizes, and for a size its header and numbers.
FILES = {
    "TSPLIB places": (
        "a.tsp",
        _ROWS,
        lambda n: (_tsplib(n, "TSP", _PLACES), _numbered(_numbers(n, 2))),
    ),
    "TSPLIB matrix": ("a.atsp", _SIDES, lambda n: (_tsplib(n, "ATSP", _WEIGHTS), _matrix(n))),
    "CSV places": ("a.csv", _ROWS, lambda n: ("id,x,y", _numbered(_numbers(n, 2) / 8))),
    "CSV matrix": ("a.csv", _SIDES, lambda n: (",".join(f"c{i}" for i in range(n)), _matrix(n))),
    "QAPLIB": ("a.dat", _SIDES, lambda n: (str(n), _numbers(2 * n, n))),
    "Knapsack": ("a.txt", _ROWS, lambda n: (f"{n} {1000 * n}", _numbers(n, 2))),
}


def write(kind, size, folder):
    """The file's path, and a call of `numpy.loadtxt` that reads its numbers."""
    name, _, contents = FILES[kind]
    path, (header, table) = folder / name, contents(size)
    delimiter = "," if path.suffix == ".csv" else " "
    np.savetxt(path, table, "%.10g", delimiter, header=header, comments="")
    return path, partial(np.loadtxt, path, delimiter=delimiter, skiprows=header.count("\n") + 1)


def _reading(kind, read, size, folder):
    path, plainly = write(kind, size, folder)
    return partial(read, path), plainly


def _tour_files(interface, size, folder):
    problem, path = hb.problems.TSP.random(size), folder / "a.tour"
    tour = np.random.default_rng(0).permutation(size)
    problem.write_tour(path, tour)
    np.savetxt(plain := folder / "plain.txt", tour, "%d")
    if interface == "read_tour":
        return partial(problem.read_tour, path), partial(np.loadtxt, plain, int)
    return partial(problem.write_tour, path, tour), partial(np.savetxt, plain, tour, "%d")


def readers():
    for kind, (_, sizes, _) in FILES.items():
        for name, read in {"formats.read": formats.read, "problems.read": hb.problems.read}.items():
            yield Case(kind, name, sizes, "rows", "loadtxt", partial(_reading, kind, read))
    for name, reference in {"read_tour": "loadtxt", "write_tour": "savetxt"}.items():
        yield Case("TSPLIB tour", name, _ROWS, "rows", reference, partial(_tour_files, name))


# For a size, a problem and the algorithm that solves it; then the usual size and what it counts.
_SAVED = {
    "GA": (lambda n: (hb.problems.OneMax(1000), hb.GA(n)), 1000, "members"),
    "BitSearch": (lambda n: (hb.problems.NK(n), None), 100, "bits"),
    "NumericSearch": (lambda n: (hb.problems.Rastrigin(n), None), 20, "reals"),
    "OrderSearch": (lambda n: (hb.problems.QAP(_matrix(n), _matrix(n)), None), 20, "items"),
    "Tours": (lambda n: (hb.problems.TSP.random(n), None), 200, "cities"),
}


def _write_durably(path, data):
    with path.open("wb") as file:
        file.write(data)
        file.flush()
        os.fsync(file.fileno())


def _load_arrays(path):
    with np.load(path) as archive:
        return dict(archive)


def _checkpointing(make, interface, size, folder):
    (problem, algorithm), path = make(size), folder / "a.ckpt"
    resume = partial(hb.Optimizer, problem, algorithm=algorithm, checkpoint=path, seed=1)
    optimizer = resume()
    optimizer.run(problem, max_generations=20, progress=False)
    if interface == "resume":
        return resume, partial(_load_arrays, path)
    return optimizer.save, partial(_write_durably, folder / "plain", path.read_bytes())


def checkpoints():
    for name, (make, size, unit) in _SAVED.items():
        for interface, reference in {"save": "writing its bytes", "resume": "numpy.load"}.items():
            calls = partial(_checkpointing, make, interface)
            yield Case(name, interface, (size, 10 * size), unit, reference, calls)
