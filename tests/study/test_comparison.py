import io

import numpy as np
import pytest

import heritable as hb
from heritable import operators as op

PROBLEM = hb.problems.OneMax(40)


def ga(size, selection=None):
    return hb.GA(size, selection, op.OnePoint(0.8), op.BitFlip(0.02), op.Generational())


ALGORITHMS = {"blind": ga(10, op.Tournament(1)), "selective": ga(30)}


@pytest.mark.parametrize(("direction", "pick"), [("max", max), ("min", min)])
def test_curves_are_the_best_of_the_calls_made_in_whole_generations(direction, pick):
    calls = []

    def fitness(x):
        calls.append(int(x.sum()))
        return calls[-1]

    found = hb.compare(
        fitness, hb.Bits(40), direction=direction, algorithms=ALGORITHMS, max_evals=307, seeds=2
    )
    made = np.reshape(calls, (2, 2, 307))
    nothing = -np.inf if direction == "max" else np.inf
    for index, (name, algorithm) in enumerate(ALGORITHMS.items()):
        ends = [n if n == 307 else n - n % algorithm.population for n in found.evaluations]
        for seed in range(2):
            expected = [pick(made[seed, index, :end], default=nothing) for end in ends]
            assert found.best[name][seed].tolist() == expected


def test_the_table_ranks_algorithms_and_counts_targets():
    found = hb.compare(
        PROBLEM, algorithms=ALGORITHMS, max_evals=3000, target=38, seeds=range(5, 12)
    )
    first, second = found.table()
    assert (first["algorithm"], first["reached target"]) == ("selective", 7)
    assert (second["reached target"], second["evaluations to target"].value) == (0, np.inf)
    assert second["best"] >= second["median"].value >= second["worst"]
    alone = hb.solve(PROBLEM, algorithm=ALGORITHMS["selective"], target=38, seed=5)
    assert found.to_target["selective"][0] == alone.nfev
    assert [row["reached target"] for row in found.table(60)] == [0, 0]
    assert str(found).splitlines()[2].startswith("selective")


def test_names_stay_text_in_the_plot():
    names = ["$\\broken{$", "_hidden"]
    figure = hb.compare(PROBLEM, algorithms=dict.fromkeys(names, ga(10)), max_evals=50).plot()
    figure.savefig(io.BytesIO())
    assert len(figure.axes[0].get_legend().get_texts()) == 2


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"algorithms": {}}, "number of algorithms"),
        ({"algorithms": [None]}, "algorithms must be a dict"),
        ({"algorithms": {"a": "GA"}}, r"algorithms\['a'\]"),
        ({"seeds": [1, 1]}, "different"),
        ({"seeds": 0}, "seeds"),
        ({"seed": 1}, "no 'seed'"),
        ({"direction": "min"}, "direction"),
        ({"taget": 1}, "did you mean 'target'"),
    ],
)
def test_bad_settings_are_named(options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        hb.compare(PROBLEM, **{"algorithms": ALGORITHMS, "max_evals": 10} | options)
