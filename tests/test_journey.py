"""Random spaces, through all that a user does: run, look, save, start again, kill and resume.

JOURNEYS=300 tries more of them.
"""

import enum
import os
import random
import shutil
from operator import add, mul

import numpy as np
import pandas as pd
import pytest

import heritable as hb
from heritable.engine.known import read_known
from heritable.formats.table.columns import write_columns

Colour = enum.Enum("Colour", "RED GREEN")
LABELS = [
    *["steel", "Oak", "=1+1", "007", "a,b", 'say "so"', "two\nlines", " padded", "naïve", "$x^$"],
    *["<b>", "[1]x", "-", 3, -2, 0.1, 1 / 3, 1e-9, None, True, len, np.sin, Colour.RED],
    *[(10,), (20, 10), ("a", None), [8, 9], {"depth": 2}],
]
NAMES = [
    "x",
    "fun",
    "Changes",
    "Violation",
    "seconds",
    "a b",
    "=c",
    "d,e",
    "é",
    "$f$",
    "g.h",
    "<i>",
]


def random_space(rng, names, depth=0):
    def size():
        return rng.choice([None, None, 1, 3, (2, 2)])

    def labels():
        return rng.sample(LABELS, rng.randint(1, 4))

    def variables(least):
        count = min(rng.randint(least, 3), len(names))
        taken = [names.pop() for _ in range(count)]
        return {name: random_space(rng, names, depth + 1) for name in taken}

    def item():
        return (rng.random() < 0.5 and variables(1)) or random_space(rng, [], 2)

    simple = [
        lambda: hb.Reals(-1, rng.choice([-1, 2, 1e6]), size()),
        lambda: hb.Reals(rng.choice([-np.inf, 2]), np.inf, size(), scale=rng.choice([None, 0.5])),
        lambda: hb.Reals(0, 0.8, size(), step=rng.choice([0.1, 0.25, 1 / 7])),
        lambda: hb.Reals(1e-3, 10, size(), log=True, step=rng.choice([None, 1e-3])),
        lambda: hb.Integers(1, 1000, size(), log=rng.random() < 0.5, step=rng.choice([1, 5])),
        lambda: hb.Choice(labels(), size()),
        lambda: hb.Choice(np.logspace(-3, 1, 7), size()),
        lambda: hb.Permutation(rng.choice([4, labels(), ["a", "a", "b"]])),
        lambda: hb.Bits(rng.choice([1, 70])),
        lambda: hb.Subset(6, (1, 3)),
        lambda: hb.Shares(3, total=100, most=rng.choice([None, 2])),
        lambda: hb.BinaryCoded(0, 1, size=2, bits=6),
        lambda: hb.Tree([add, mul], ["u"], max_size=7),
    ]
    nested = [
        lambda: hb.List(item(), (0, 2)),
        lambda: hb.OneOf({label: variables(0) for label in rng.sample(LABELS[:26], 2)}),
    ]
    if depth == 0 and rng.random() < 0.6:
        return variables(1)
    return rng.choice(simple + 2 * nested if depth < 2 else simple)()


def weight(point):
    """A number that every part of a point bears on."""
    if isinstance(point, dict):
        return weight(list(point.values()))
    if isinstance(point, np.ndarray | np.generic):
        return weight(point.tolist())
    if isinstance(point, list | tuple):
        return sum(weight(item) / (place + 1) for place, item in enumerate(point))
    if isinstance(point, int | float):
        return float(np.arcsinh(point))
    return sum(str(point).encode()) / 100


def assert_same_points(space, genomes, table):
    found = [weight(point) for point in space.points_of(genomes)]
    assert found == pytest.approx([weight(point) for point in table["x"]], rel=1e-9, abs=1e-9)


@pytest.mark.parametrize("seed", range(int(os.environ.get("JOURNEYS", "12"))))
def test_the_whole_journey(seed, tmp_path):
    rng = random.Random(seed)
    space = random_space(rng, rng.sample(NAMES, len(NAMES)))
    print(space)
    is_front = seed % 4 == 3
    is_constrained = seed % 3 != 2
    is_fit = seed % 4 == 1
    search = hb.pareto if is_front else hb.least_squares if is_fit else hb.minimize
    options = {"seed": seed, "expensive": False, "max_evals": 40}

    def fitness(point):
        cost = weight(point)
        scores = (cost, np.cos(cost)) if is_front else cost
        constraints = limits(point) if is_constrained else None
        if is_fit:
            return hb.Residuals(cost - np.arange(5), constraints, Note="fine")
        return hb.Outcome(scores, constraints, Note="fine")

    def limits(point):
        return {"<room>": -1 - abs(weight(point)), "a,b": np.sin([weight(point), 1]) - 2}

    def assert_constraints(found):
        expected = limits(found.x[0] if is_front else found.x) if is_constrained else {}
        assert list(found.constraints) == list(expected)
        for name, value in found.constraints.items():
            assert (value[0] if is_front else value) == pytest.approx(expected[name])

    result = search(fitness, space, **options)
    table = result.evaluations
    assert len(table) == result.nfev
    assert f"evaluations: {result.nfev}" in str(result)
    assert_constraints(result)
    if is_fit:
        assert result.residuals == pytest.approx(weight(result.x) - np.arange(5))
        assert result.summary()["errors"] is result.errors
        assert not isinstance(result.x, dict) or list(result.errors) == list(result.x)
    assert "fun" in repr(table)
    assert "<table" in result._repr_html_()
    assert len(result.top(1)) == 1
    assert result.plot().axes
    result.report(tmp_path / "run.html")
    assert "How the search went" in (tmp_path / "run.html").read_text("utf-8")

    frame = table.to_pandas()
    frame.to_csv(tmp_path / "pandas.csv", index=False)
    write_columns(tmp_path / "own.csv", table.flat_columns())
    files = [tmp_path / "own.csv", tmp_path / "pandas.csv"]
    for source in result, frame, *files, *map(pd.read_csv, files):
        known = read_known(source, result.space, len(result.directions))
        assert known.notes == ()
        assert_same_points(result.space, known.genomes, table)
        assert known.reading.objectives.ravel() == pytest.approx(table["fun"].ravel())
    later = search(fitness, space, known=files[0], **options)
    assert np.min(later.fun) <= np.min(result.fun) + 1e-9
    assert_constraints(later)
    assert not any(name.startswith("output.") for name in later.evaluations.flat_columns())

    # A kill leaves the files as they were at that moment.
    (tmp_path / "live").mkdir()
    path = tmp_path / "live" / "run"
    optimizer = hb.Optimizer(space, result.directions, seed=seed, checkpoint=path)
    optimizer.tell([fitness(point) for point in optimizer.ask()])
    optimizer.ask()
    optimizer.save()
    shutil.copytree(tmp_path / "live", tmp_path / "killed")
    resumed = hb.Optimizer(space, result.directions, checkpoint=tmp_path / "killed" / "run")
    assert repr(resumed.pending) == repr(optimizer.pending)
    assert_same_points(
        resumed.space, resumed.result.evaluations.genomes, optimizer.result.evaluations
    )
    resumed.tell([fitness(point) for point in resumed.pending.values()], list(resumed.pending))
    ended = resumed.run(fitness, max_evals=10)
    assert np.min(ended.fun) <= np.min(optimizer.result.fun)
    assert_constraints(ended)
