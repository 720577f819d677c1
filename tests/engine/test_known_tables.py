"""Known points from a DataFrame or a CSV file, for every kind of space."""

import numpy as np
import pytest

import heritable as hb
from heritable.engine.known import read_known
from heritable.formats.table.columns import write_columns
from heritable.spaces import List, OneOf, Shares, as_space

BRANCHES = {
    "linear": {},
    "rbf": {"gamma": hb.Reals(1e-3, 1, log=True), "x": hb.Bits(2)},
    3: {"inner": OneOf({"a": {"gamma": hb.Integers(0, 9)}, None: {}})},
}
SPACES = {
    "grid": hb.Reals(-1, 1, size=(2, 3)),
    "steps": hb.Reals(0, 9, step=0.1),
    "bits": hb.Bits(12),
    "labels": hb.Choice(["day", "=night", "007", ""], size=(2, 2)),
    "flags": hb.Choice([True, False], size=6),
    "items": hb.Permutation(["a", "a", "b", "c"]),
    "objects": {
        "f": hb.Choice([len, lambda: 0, None, "None", 1.5, "1.5", (1, 2), {"k": 1}]),
        "v": hb.Choice([np.zeros(2), np.ones(2)]),
        "fun": Shares(3),
        "order": hb.Permutation(3),
    },
    "branches": {"kernel": OneOf(BRANCHES)},
    "lone branches": OneOf(BRANCHES),
    "layers": {"layers": List({"width": hb.Integers(1, 99), "f": hb.Choice([abs, "id"])}, (0, 3))},
    "spline": List(hb.Reals(0, 1, size=2), (1, 3)),
}


@pytest.mark.parametrize("given", SPACES.values(), ids=SPACES)
def test_a_table_gives_back_its_points_and_scores(given, tmp_path):
    space, rng = as_space(given), np.random.default_rng(0)
    optimizer = hb.Optimizer(space, algorithm=hb.GA(30), seed=1, changing=False)
    optimizer.ask()
    optimizer.tell(rng.normal(size=30), violations=rng.integers(2, size=30))
    table = optimizer.result.evaluations.distinct()
    write_columns(tmp_path / "run.csv", table.flat_columns())
    for source in table.to_pandas(), tmp_path / "run.csv", dict(table):
        known = read_known(source, space, 1)
        assert known.reading.values.T.tolist() == [
            table["fun"].tolist(),
            table["violation"].tolist(),
        ]
        points = [space.present(flat) for flat in space.decode(known.genomes)]
        assert repr(points) == repr([space.present(flat) for flat in space.decode(table.genomes)])


def test_a_typed_file_is_learnt_from(tmp_path):
    (path := tmp_path / "trials.csv").write_text(
        "Mass;Grade;FUN;note;changes\n"
        "2,5;1;0,25;best;1\n"
        "2,5;1;-7;lucky;1\n"
        "2,5;1;8;unlucky;1\n"
        "9,5;1;-1;too heavy;1\n"
        "1;3;-2;no such grade;1\n"
        "1;2;-3;stale;0\n"
    )
    space = {"mass": hb.Reals(0, 5), "grade": hb.Choice(["1", "2"])}
    result = hb.Optimizer(space, known=str(path)).result
    assert (result.x, result.fun, result.nfev) == ({"mass": 2.5, "grade": "1"}, 0.25, 0)
    assert result.evaluations["note"].tolist() == ["best"]


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("x0,fun\n1,1\n", r"no column 'x\[1\]'"),
        ("x0,x1,x2,fun\n1,1,1,1\n", r"has x\[2\], but x has shape \(2,\)"),
        ("x0,x1,fun\n1,,1\n", "no value under x"),
        ("x0,x1,fun\n1,1,#DIV/0!\n", "'#DIV/0!' under fun"),
    ],
)
def test_a_table_of_something_else_is_refused(tmp_path, text, complaint):
    (path := tmp_path / "trials.csv").write_text(text)
    with pytest.raises(ValueError, match=complaint):
        hb.Optimizer(hb.Reals(0, 5, size=2), known=path)


def test_of_a_long_table_just_the_points_inside_are_kept():
    x = np.linspace(0, 1, 301)
    x[[3, 64, 300]] = 2  # outside: within a group of rows, at its start and at the very end
    table = {"x": x, "fun": -x, "place": np.arange(301)}
    known = hb.Optimizer(hb.Reals(0, 1), known=table).result.evaluations
    inside = np.flatnonzero(x <= 1)
    assert known["place"].tolist() == inside.tolist()
    assert np.array_equal(known["x"], x[inside])
    assert np.array_equal(known["fun"], -x[inside])
