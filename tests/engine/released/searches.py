"""The runs whose checkpoints lie in version-1.zip, as commit ba4c495 wrote them.

Beside each checkpoint is what that commit's result said. Never regenerate the archive: a later
format gets one of its own, from running this file at the commit that released it.
"""

import json
import sys
import tempfile
import zipfile
from pathlib import Path

import numpy as np

import heritable as hb
from heritable import strategies

EVALUATIONS = 400
BITS, REALS, ORDER = hb.Bits(30), hb.Reals(-2, 2, size=3), hb.Permutation(9)
MIXED = {"x": hb.Reals(0.1, 2, log=True), "k": hb.Choice([3, 1, 2]), "s": hb.Subset(6, 2)}
TOUR = hb.problems.TSP(np.random.default_rng(0).random((12, 2)))

# The space, the directions and the options of each.
SEARCHES = {
    "bits": (BITS, "min", {}),
    "reals": (REALS, "max", {}),
    "integers": (hb.Integers(0, 30, size=4), "min", {}),
    "order": (ORDER, "min", {}),
    "mixed": (MIXED, "min", {}),
    "tour": (TOUR, "min", {}),
    "front": (REALS, ("min", "max"), {}),
    "noisy reals": (REALS, "min", {"noisy": True}),
    "noisy bits": (BITS, "min", {"noisy": True}),
    "changing reals": (REALS, "min", {"changing": True}),
    "changing bits": (BITS, "min", {"changing": True}),
    "GA": (BITS, "min", {"algorithm": hb.GA(20)}),
    "GA front": (REALS, ("min", "max"), {"algorithm": hb.GA(20)}),
    "Islands": (BITS, "min", {"algorithm": hb.Islands(2, hb.GA(10))}),
    "BitSearch": (BITS, "min", {"algorithm": strategies.BitSearch()}),
    "OrderSearch": (ORDER, "min", {"algorithm": strategies.OrderSearch()}),
    "NumericSearch": (REALS, "min", {"algorithm": strategies.NumericSearch()}),
    "CMAES": (REALS, "min", {"algorithm": strategies.CMAES()}),
    "DifferentialEvolution": (REALS, "min", {"algorithm": strategies.DifferentialEvolution()}),
    "MixedSearch": (MIXED, "min", {"algorithm": strategies.MixedSearch()}),
    "Tours": (TOUR, "min", {"algorithm": strategies.Tours()}),
}


def numbers(x):
    return np.hstack(list(x.values()) if isinstance(x, dict) else x).astype(float)


def fitness_of(name):
    space, directions, _ = SEARCHES[name]

    def fitness(x):
        values = numbers(x)
        score = float(np.sin(values * np.arange(1, len(values) + 1)).sum())
        if int(abs(score) * 1e6) % 23 == 0:
            raise ArithmeticError("unstable")
        return score if isinstance(directions, str) else (score, values[0])

    return TOUR if space is TOUR else fitness


def open_search(name, path):
    space, directions, options = SEARCHES[name]
    return hb.Optimizer(space, directions, seed=1, checkpoint=path, **options)


def facts(optimizer):
    result = optimizer.result
    answer = result.x if isinstance(result, hb.Front) else [result.x]
    return {
        "x": [numbers(x).tolist() for x in answer],
        "fun": np.asarray(result.fun).tolist(),
        "counts": [result.nfev, result.nit, result.invalid, result.seed, result.changes],
        "population": sorted(numbers(x).tolist() for x in result.population),
        "history": {k: v[:-1].tolist() for k, v in result.history.items()},
        "failures": [[numbers(x).tolist(), error, nfev] for x, error, nfev in result.failures],
        "pending": {str(key): numbers(x).tolist() for key, x in optimizer.pending.items()},
    }


if __name__ == "__main__":
    with zipfile.ZipFile(sys.argv[1], "x", zipfile.ZIP_LZMA) as archive:
        for name in SEARCHES:
            optimizer = open_search(name, path := Path(tempfile.mkdtemp()) / "run")
            optimizer.run(fitness_of(name), max_evals=EVALUATIONS, on_error="skip")
            if name in ("bits", "GA"):
                optimizer.ask()
            optimizer.save()
            archive.write(path, f"{name}.ckpt")
            archive.writestr(f"{name}.json", json.dumps(facts(optimizer)))
