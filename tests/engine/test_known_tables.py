"""Known points from a DataFrame or a CSV file, for every kind of space."""

import re

import numpy as np
import pandas as pd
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


def read(given, space):
    space = as_space(space)
    known = read_known(given, space, 1)
    points = [space.present(flat) for flat in space.decode(known.genomes)]
    return [x.tolist() if isinstance(x, np.ndarray) else x for x in points], known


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
    points, known = read(str(path), space)
    assert points == [{"mass": 2.5, "grade": "1"}] * 3
    assert known.reading.objectives[:, 0].tolist() == [0.25, -7, 8]
    assert [outputs["note"] for outputs in known.reading.outputs] == ["best", "lucky", "unlucky"]
    heavy, grade, stale = known.notes
    assert re.search("1 of the 6 known rows.* row 4 with 9.5.* mass .*bounds", heavy)
    assert re.search("1 of the 6 known rows.* row 5 with 3.* grade ", grade)
    assert re.search("1 of the 6 known rows.*fitness has changed", stale)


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


@pytest.mark.parametrize(
    ("space", "cell", "point", "is_moved"),
    [
        (hb.Choice([(10,), (20, 10)]), "(20, 10)", (20, 10), False),
        (hb.Choice([(10,), (20, 10)]), "[20,10]", (20, 10), False),
        (hb.Choice(["steel", "red oak"]), " Red Oak", "red oak", False),
        (hb.Choice(["Oak", "oak"]), "oak", "oak", False),
        (hb.Choice(["auto", 0.1, 1]), "1.0", 1, False),
        (hb.Choice(["true", "false"]), False, "false", False),
        (hb.Choice(["None", "l2"]), np.nan, "None", False),
        (hb.Choice([None, "l2"]), pd.NA, None, False),
        (hb.Choice([1 / 3, 1]), 0.333333333333333, 1 / 3, False),
        (hb.Choice([1 / 3, 1]), 0.333, 1 / 3, True),
        (hb.Choice([1 / 3, 1], size=2), [0.333333333333333, 1], [1 / 3, 1], False),
        (hb.Reals(0, 2 / 3), 0.666666666666667, 2 / 3, False),
        (hb.Reals(0, 1), 1.04, 1, True),
        (hb.Reals(1e-4, 1, log=True), 9e-5, 1e-4, True),
        (hb.Reals(-1, 1, step=0.1), 0.1 + 0.2 - 0.3, 0, False),
        (hb.Reals(0, 1, step=0.25), 0.2, 0.25, True),
        (hb.Integers(0, 100, step=5), 12, 10, True),
        (hb.Integers(0, 9), 2.6, 3, True),
        (hb.BinaryCoded(0, 3, bits=2), 1.2, 1, True),
        (Shares(3, total=100), [33.3] * 3, pytest.approx([100 / 3] * 3), False),
        (Shares(2, total=100), [49, 49], [50, 50], True),
        (List(hb.Choice([abs, "id"]), 2), "[<built-in function abs>, 'ID']", [abs, "id"], False),
    ],
)
def test_a_cell_is_matched_or_moved_to_the_nearest_point(space, cell, point, is_moved):
    for given in {"x": [cell], "fun": [1]}, ([cell], [1]):
        points, known = read(given, space)
        assert points == [point]
        assert known.are_moved.tolist() == [is_moved]
        assert ["moved 1 of the 1 known row" in note for note in known.notes] == [True] * is_moved


@pytest.mark.parametrize(
    ("space", "good", "bad", "reason"),
    [
        (hb.Reals(0, 1), 1, 1.1, "outside the bounds"),
        (hb.Reals(0, 1), 1, np.inf, "outside the bounds"),
        (hb.Reals(0, 1), 1, pd.NA, "no value"),
        (hb.Reals(0, 1), 1, "high", "other than a number"),
        (hb.Reals(1e-4, 1, log=True), 1, 0, "outside the bounds"),
        (hb.Choice([1000, 2000]), 1000, 1001, "does not offer"),
        (hb.Choice(["Oak", "oak"]), "Oak", "OAK", "may be any of"),
        (Shares(2), [0.5, 0.5], [0.2, 0.2], "far from any allowed"),
        (hb.Permutation(2), [0, 1], [1, 1], "does not hold"),
        (List(hb.Integers(0, 9), (0, 1)), [3], [3, 4], "another length"),
    ],
)
def test_a_row_that_is_left_out_is_counted_and_explained(space, good, bad, reason):
    points, known = read({"x": [bad, good, bad], "fun": [1, 2, 3]}, space)
    assert (points, known.reading.objectives.tolist()) == ([good], [[2]])
    (note,) = known.notes
    assert re.search(f"left out 2 of the 3 known rows, such as row 1 .*{reason}", note)


def test_columns_of_the_user_are_not_taken_for_ours():
    table = {"Violation": [1, 2], "Changes": [0, 5], "fun": [3, 4]}
    points, known = read(table, {"Violation": hb.Integers(0, 9)})
    assert points == [{"Violation": 1}, {"Violation": 2}]
    assert known.violations.tolist() == [0, 0]
    assert known.reading.outputs == [{"Changes": 0}, {"Changes": 5}]


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_frames_with_gaps_are_read(library):
    columns = {"n": [1, 2], "kind": ["a", None], "fun": [None, 0.5], "sag": [7, None]}
    frame = pytest.importorskip(library).DataFrame(columns)
    frame = frame.convert_dtypes() if library == "pandas" else frame
    space = {"n": hb.Integers(0, 9), "kind": hb.Choice(["a", None])}
    for given in frame, (frame[["n", "kind"]], frame["fun"]):
        points, known = read(given, space)
        assert points == [{"n": 1, "kind": "a"}, {"n": 2, "kind": None}]
        np.testing.assert_equal(known.reading.objectives[:, 0], [np.nan, 0.5])
    assert read(frame, space)[1].reading.outputs == [{"sag": 7}, {}]


@pytest.mark.parametrize(
    ("before", "after", "old_values", "extended"),
    [
        (
            {"a": hb.Reals(0, 1)},
            {"a": hb.Reals(0, 1), "coat": hb.Choice([None, "oil"]), "n": hb.Integers(0, 9)},
            {"coat": None, "n": 4},
            lambda x: x | {"coat": None, "n": 4},
        ),
        (hb.Reals(0, 1, size=2), hb.Reals(0, 1, size=3), {"x[2]": 0.5}, lambda x: [*x, 0.5]),
        (
            List({"a": hb.Integers(0, 9)}, 2),
            List({"a": hb.Integers(0, 9), "b": hb.Integers(0, 9)}, 2),
            {"b": 1},
            lambda x: [item | {"b": 1} for item in x],
        ),
    ],
    ids=["names", "array", "items of a list"],
)
def test_a_new_variable_takes_its_old_value(before, after, old_values, extended, tmp_path):
    earlier = hb.minimize(lambda x: 1, before, max_evals=5, algorithm=hb.GA(5), seed=1)
    table = earlier.evaluations
    write_columns(tmp_path / "run.csv", table.flat_columns())
    advice = re.escape(f"known=(earlier, {{{next(iter(old_values))!r}: value}})")
    for source in earlier, table.to_pandas(), tmp_path / "run.csv", (table["x"], table["fun"]):
        with pytest.raises(ValueError, match=advice):
            read(source, after)
        points, known = read((source, old_values), after)
        assert (points, known.notes) == ([extended(x) for x in table["x"]], ())
        with pytest.raises(ValueError, match="'typo', which is no variable"):
            read((source, {"typo": 1}), after)


def test_an_old_value_fills_only_the_gaps():
    points, _ = read(({"N": [None, 7], "fun": [1, 2]}, {"n": 4}), {"n": hb.Integers(0, 9)})
    assert points == [{"n": 4}, {"n": 7}]


def test_many_reasons_make_few_notes_that_count_every_row():
    names = "abcdefgh"
    frame = pd.DataFrame(9 * np.eye(8), columns=list(names)).assign(fun=0)
    points, known = read(frame, dict.fromkeys(names, hb.Reals(0, 1)))
    assert points == []
    assert [int(note.split()[2]) for note in known.notes] == [1, 1, 1, 5]
