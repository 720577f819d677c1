"""The runs whose checkpoints lie in version-1.zip (commit ba4c495), version-2.zip (ade37a5) and
version-3.zip. No test asks that one goes on step for step, so a strategy's state is free to change.

Beside each checkpoint is what that commit's result said. Never regenerate an archive: a later
format gets one of its own, from running this file at the commit that released it.
"""

import hashlib
import inspect
import json
import sys
import tempfile
import zipfile
from collections.abc import Callable
from operator import add, mul
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import heritable as hb
from heritable import strategies

BITS, REALS, ORDER = hb.Bits(30), hb.Reals(-2, 2, size=3), hb.Permutation(9)
MIXED = {"x": hb.Reals(0.1, 2, log=True), "k": hb.Choice([3, 1, 2]), "s": hb.Subset(6, 2)}
TOUR = hb.problems.TSP(np.random.default_rng(0).random((12, 2)))
LABELS = hb.Integers(0, 4, size=20)
TREE = hb.Tree([add, mul], ["x", 1, hb.Reals(-2, 2)], max_size=15)
TWO = ("min", "max")


def numbers(x):
    if callable(x):
        return np.array([x(value) for value in (-1.0, 0.3, 0.7)], float)
    if isinstance(x, np.ndarray):
        return x.astype(float).ravel()
    return np.hstack(list(x.values()) if isinstance(x, dict) else x).astype(float)


def waves(x):
    values = numbers(x)
    score = float(np.sin(values * np.arange(1, len(values) + 1)).sum())
    if int(abs(score) * 1e6) % 23 == 0:
        raise ArithmeticError("unstable")
    return score


def two_objectives(x):
    return waves(x), numbers(x)[0]


def with_outputs(x):
    return hb.Outcome(waves(x), constraints=[x[0] - x[1], x[2] - 1], mass=x.sum(), ends=x[::2])


class Climber(hb.Strategy):
    def setup(self):
        self.point = self.context.random_points(1)[0]
        self.cost = np.inf

    def ask(self, count):
        return np.clip(self.point + self.context.rng.normal(0, 0.2, (7, 3)), -2, 2)

    def tell(self, points, costs, violations):
        if costs.min() < self.cost:
            self.point = points[costs.argmin()]
            self.cost = costs.min()


class Case(NamedTuple):
    space: Any
    directions: Any = "min"
    options: dict = {}  # noqa: RUF012
    fitness: Callable = waves
    evaluations: int = 400  # after which it was saved
    constraints: Any = None
    is_pending: bool = False  # whether points were asked for and never told


def running(algorithm, space, **fields):
    return Case(space, options={"algorithm": algorithm}, **fields)


def budgeted(space, budget, evaluations, **fields):
    return Case(space, options={"budget": budget}, evaluations=evaluations, **fields)


VERSION_1 = {
    "bits": Case(BITS, is_pending=True),
    "reals": Case(REALS, "max"),
    "integers": Case(hb.Integers(0, 30, size=4)),
    "order": Case(ORDER),
    "mixed": Case(MIXED),
    "tour": Case(TOUR, fitness=TOUR),
    "front": Case(REALS, TWO, fitness=two_objectives),
    "noisy reals": Case(REALS, options={"noisy": True}),
    "noisy bits": Case(BITS, options={"noisy": True}),
    "changing reals": Case(REALS, options={"changing": True}),
    "changing bits": Case(BITS, options={"changing": True}),
    "GA": running(hb.GA(20), BITS, is_pending=True),
    "GA front": running(hb.GA(20), REALS, directions=TWO, fitness=two_objectives),
    "Islands": running(hb.Islands(2, hb.GA(10)), BITS),
    "BitSearch": running(strategies.BitSearch(), BITS),
    "OrderSearch": running(strategies.OrderSearch(), ORDER),
    "NumericSearch": running(strategies.NumericSearch(), REALS),
    "CMAES": running(strategies.CMAES(), REALS),
    "DifferentialEvolution": running(strategies.DifferentialEvolution(), REALS),
    "MixedSearch": running(strategies.MixedSearch(), MIXED),
    "Tours": running(strategies.Tours(), TOUR, fitness=TOUR),
}


def as_released(kind, **arguments):
    """The algorithm without any argument that it has since lost."""
    known = inspect.signature(kind).parameters
    return kind(**{name: value for name, value in arguments.items() if name in known})


VERSION_2 = VERSION_1 | {
    "in the models": budgeted(REALS, 80, 40, is_pending=True),
    "mixed in the models": budgeted({"x": REALS, "k": MIXED["k"]}, 80, 40),
    "after the models": budgeted(REALS, 1800, 65, is_pending=True),  # of which they had 60
    "front in the models": budgeted(REALS, 60, 30, directions=TWO, fitness=two_objectives),
    "integers of two values": Case(hb.Integers(0, 1, size=30), is_pending=True),
    "choices of two values": Case(hb.Choice([False, True], size=30), is_pending=True),
    "during the probes": Case(LABELS, evaluations=30, is_pending=True),
    "after the probes": Case(LABELS),
    "fine step": Case(hb.Reals(-2, 2, size=3, step=0.001), is_pending=True),
    "dict of one part": Case({"on": BITS}, is_pending=True),
    "constraints and outputs": Case(REALS, fitness=with_outputs, constraints=np.sum),
    "Python strategy": running(Climber(), REALS, is_pending=True),
    "trees": Case(TREE, is_pending=True),
    "TreeSearch": running(strategies.TreeSearch(), TREE),
    "TreeSearch evolving": running(as_released(strategies.TreeSearch, evolving=True), TREE),
    "MixedSearch frozen": running(as_released(strategies.MixedSearch, evolving=False), MIXED),
    "with a folder": running(hb.GA(4), hb.Bits(8000), evaluations=1100),
}


def misfits(x):
    times = np.linspace(0, 1, 12)
    return hb.Residuals(x[0] + x[1] * times + x[2] * times**2 - np.sin(times))


def with_named_constraints(x):
    return hb.Outcome(waves(x), constraints={"gap": x[0] - x[1], "caps": x - 1}, ends=x[::2])


VERSION_3 = {
    "mixed": Case(MIXED, evaluations=100, is_pending=True),
    "trees": Case(TREE, evaluations=100),
    "front": Case(REALS, {"waves": "min", "first": "max"}, fitness=two_objectives, evaluations=200),
    "fit": Case(REALS, fitness=misfits, evaluations=100),
    "named constraints": Case(REALS, fitness=with_named_constraints, evaluations=100),
}


def open_search(case, path):
    return hb.Optimizer(case.space, case.directions, seed=1, checkpoint=path, **case.options)


def run(case, optimizer, evaluations):
    options = {"max_evals": evaluations, "constraints": case.constraints, "on_error": "skip"}
    return optimizer.run(case.fitness, **options)


def digest(column):
    cells = [np.asarray(cell).tolist() for cell in column]
    return hashlib.sha256(json.dumps(cells).encode()).hexdigest()


def facts(result, pending):
    answer = result.x if isinstance(result, hb.Front) else [result.x]
    columns = {name: result.evaluations[name] for name in result.evaluations}
    columns["x"] = map(numbers, columns["x"])
    return {
        "x": [numbers(x).tolist() for x in answer],
        "fun": np.asarray(result.fun).tolist(),
        "counts": [result.nfev, result.nit, result.invalid, result.seed, result.changes],
        "population": sorted(numbers(x).tolist() for x in result.population),
        "history": {k: v[:-1].tolist() for k, v in result.history.items()},
        "failures": [[numbers(x).tolist(), error, nfev] for x, error, nfev in result.failures],
        "pending": {str(key): numbers(x).tolist() for key, x in pending.items()},
        "evaluations": {name: digest(column) for name, column in columns.items()},
        "objective names": list(result.objective_names),
        "constraints": {name: digest([value]) for name, value in result.constraints.items()},
    }


if __name__ == "__main__":
    with zipfile.ZipFile(sys.argv[1], "x", zipfile.ZIP_LZMA) as archive:
        for name, case in VERSION_3.items():
            folder = Path(tempfile.mkdtemp())
            optimizer = open_search(case, folder / f"{name}.ckpt")
            run(case, optimizer, case.evaluations)
            if case.is_pending:
                optimizer.ask()
            optimizer.save()
            for file in [folder / f"{name}.ckpt", *folder.glob("*.evaluations/*")]:
                archive.write(file, file.relative_to(folder))
            archive.writestr(f"{name}.json", json.dumps(facts(optimizer.result, optimizer.pending)))
