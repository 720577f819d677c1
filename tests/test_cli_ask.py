"""`heritable ask`, on tables as people and spreadsheets keep them."""

import csv
import io
import os
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

import heritable as hb
from heritable.cli import main

RECIPES = 'space = {"solvent": hb.Choice(["DMF", "THF", "Öl"]), "celsius": hb.Reals(20, 120)}\n'
TYPED = "solvent,celsius,fun\nDMF,30.5,12.5\nTHF,90,3.25\nÖl,60,7\n"


@pytest.fixture(autouse=True)
def in_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def ask(model, table=None, *options, count=2, status=0):
    Path("model.py").write_text(f"import heritable as hb\n{model}", "utf-8")
    if table is not None:
        Path("lab.csv").write_bytes(table.encode() if isinstance(table, str) else table)
    arguments = ["ask", "model.py", "lab.csv", "--count", str(count), "--seed", "1", *options]
    done = CliRunner().invoke(main, arguments, catch_exceptions=False)
    assert done.exit_code == status, done.output
    return done


def records():
    with open("lab.csv", encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def fill_in(measure):
    rows = [row if all(row.values()) else row | measure(row) for row in records()]
    with open("lab.csv", "w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)


def best_lines(done):
    below = done.stdout.partition("\nline ")[2].partition("\n\n")[0]
    return [int(line.split()[0]) for line in below.splitlines()[1:]]


@pytest.mark.parametrize("table", [None, "", "\ufeff\r\n", "solvent,celsius,fun"])
def test_a_table_is_started(table):
    ask(RECIPES, table, count=8)
    rows = records()
    assert len(rows) == 8
    assert all(list(row) == ["solvent", "celsius", "fun"] and not row["fun"] for row in rows)
    assert all(20 <= float(row["celsius"]) <= 120 for row in rows)


def test_a_campaign_reaches_the_top():
    def measure(row):
        bonus = {"DMF": 0, "THF": 10, "Öl": 5}[row["solvent"]]
        return {"fun": bonus - (float(row["celsius"]) - 77) ** 2 / 100}

    for _ in range(5):
        ask(RECIPES + 'direction = "max"', count=4)
        fill_in(measure)
    scores = [float(row["fun"]) for row in records()]
    assert len(scores) == 20
    assert max(scores) > 9.9
    assert best_lines(ask(RECIPES + 'direction = "max"', count=0))[0] == np.argmax(scores) + 2


@pytest.mark.parametrize("noisy", [None, True])
@pytest.mark.parametrize("scored", [0, 1, 3])
def test_pending_rows_are_not_proposed_again(scored, noisy):
    model = 'space = {"a": hb.Integers(0, 5), "b": hb.Choice(["u", "v", "w", "z"])}\n'
    for day in range(scored + 3):
        ask(f"{model}options = dict({noisy=})", count=4)
        if day < scored:
            fill_in(lambda row: {"fun": int(row["a"])})
    pending = [(row["a"], row["b"]) for row in records() if not row["fun"]]
    assert len(pending) == 12
    assert not set(pending[:4]) & set(pending[4:])
    assert not set(pending[:8]) & set(pending[8:])


def test_one_seed_repeats_a_day_but_not_from_day_to_day():
    model = "space = hb.Permutation(12)\noptions = {'noisy': True}"
    ask(model)
    monday = Path("lab.csv").read_bytes()
    ask(model)
    tuesday = records()
    assert len({tuple(row.values()) for row in tuesday}) == 4
    ask(model, monday)
    assert records() == tuesday


@pytest.mark.parametrize(
    ("encoding", "separator", "mark", "end"),
    [
        ("utf-8", ",", ".", "\n"),
        ("utf-8-sig", ";", ",", "\r\n"),
        ("cp1252", ";", ".", "\r\n"),
        ("utf-16", "\t", ",", "\r\n"),
        ("utf-8", ",", ",", "\r"),
        ("utf-8", " ", ".", "\n"),
    ],
)
def test_the_users_table_stays_as_it_is(encoding, separator, mark, end):
    rows = [
        ["Week 1"],
        ["note", "FUN", "Celsius", "solvent", "changes"],
        ['cloudy; "odd",\r\nat 30 °C', f"12{mark}50", f"30{mark}5", "dmf", "1.5"],
        ["=B3*2", "Failed: dropped", "90", "THF", "2,5"],
        ["a remark"],
        ["", "", "60", "Öl"],
    ]
    text = io.StringIO()
    csv.writer(text, delimiter=separator, lineterminator=end, quoting=csv.QUOTE_ALL).writerows(rows)
    before = text.getvalue().removesuffix(end).encode(encoding)
    done = ask(RECIPES, before, "--fixed", "solvent=öl")
    assert "1 scored, 1 failed, 1 pending\ncolumns not read: note, changes" in done.stdout
    after = Path("lab.csv").read_bytes()
    assert after.startswith(before)
    _, *added, _ = after[len(before) :].decode(encoding).split(end)
    assert len(added) == 2
    for note, score, celsius, solvent, changes in csv.reader(added, delimiter=separator):
        assert (note, score, solvent, changes) == ("", "", "Öl", "")
        assert 20 <= float(celsius.replace(mark, ".")) <= 120
        assert set(celsius) - set("0123456789") == {mark}
    assert "1 scored, 1 failed, 3 pending" in ask(RECIPES, count=0).stdout
    assert Path("lab.csv").read_bytes() == after


def test_new_rows_go_above_empty_ones():
    ask(RECIPES, TYPED + ",,\n" * 3)
    assert [bool(row["solvent"]) for row in records()] == [True] * 5 + [False] * 3


def test_three_decimals_are_not_left_to_be_read_as_thousands():
    model = 'space = {"grams": hb.Choice([1.125, 2.375]), "n": hb.Integers(1, 9)}'
    ask(model, "grams;n;fun\r\n", count=3)
    assert b",1250;" in Path("lab.csv").read_bytes() or b",3750;" in Path("lab.csv").read_bytes()
    assert "3 pending" in ask(model, count=0).stdout


def test_text_stays_text():
    labels = ["=1+1", "@SUM(A1)", "+x", "-y", "\t=z", "007", "1/2", "SEPT2", "(5)", "TRUE", "'a"]
    model = f"space = {{'=label': hb.Choice({labels})}}"
    ask(model, count=len(labels))
    assert sorted(row["'=label"] for row in records()) == sorted("'" + label for label in labels)
    assert f"{len(labels)} pending" in ask(model, count=0).stdout


def test_a_letter_that_the_encoding_lacks_is_refused():
    table = "kind,n,fun,°C\n".encode("cp1252")
    model = 'space = {"kind": hb.Choice(["α", "β"]), "n": hb.Reals(0, 1)}'  # noqa: RUF001
    assert "save the table as UTF-8" in ask(model, table, status=1).stderr
    assert Path("lab.csv").read_bytes() == table


@pytest.mark.parametrize(
    ("row", "words"),
    [
        ("DMF,40,1O.5", "'1O.5' under fun is not a number"),
        ("DMF,40,NA", "'NA' under fun is not a number"),
        ("DMF,4o,", "other than a number under celsius ('4o')"),
        ("DMF,,5", "no value under celsius"),
        ("DMFF,40,5", "under solvent that the space does not offer ('DMFF')"),
        ("DMF,40,5,5", "'5' has no heading"),
    ],
)
def test_a_cell_that_cannot_be_read_is_named(row, words):
    done = ask(RECIPES, TYPED + row, status=1)
    assert "lab.csv, line 5: " in done.stderr
    assert words in done.stderr
    assert Path("lab.csv").read_text("utf-8") == TYPED + row


def test_a_missing_column_is_named():
    done = ask(RECIPES, TYPED.replace("celsius", "heat"), status=1)
    assert "line 1: no column is headed 'celsius'" in done.stderr


def test_rows_beyond_the_space_are_left_out_with_a_warning():
    done = ask(RECIPES, TYPED + "DMF,400,-9\nwater,40,-8\nDMF,122,1\n", "--leave-out")
    assert "line 5: the row has a value under celsius" in done.stderr
    assert "line 6: the row has a value under solvent" in done.stderr
    assert best_lines(done) == [7]
    assert "122" in done.stdout


@pytest.mark.parametrize(
    ("directions", "headings"),
    [('["max", "min"]', "fun[0],fun[1]"), ('{"yield": "max", "cost": "min"}', "yield,cost")],
)
def test_objectives_and_limits_are_more_columns(directions, headings):
    model = f"{RECIPES}directions = {directions}\nlimits = {{'impurity': (None, 2)}}"
    ask(model)
    assert ",".join(records()[0]) == f"solvent,celsius,{headings},impurity"
    rows = ["90,9,1", "99,1,3", "50,2,2", "40,3,0", "failed,,", "100,0,"]
    lines = [f"DMF,{30 + 10 * i},{row}\n" for i, row in enumerate(rows)]
    done = ask(model, f"solvent,celsius,{headings},impurity\n" + "".join(lines))
    assert "4 scored, 1 failed, 1 pending" in done.stdout
    assert "line 7: the row is pending until impurity is filled in too" in done.stderr
    assert sorted(best_lines(done)) == [2, 4]


def test_a_measured_limit_steers_the_search():
    model = 'space = hb.Reals(0, 1, size=2)\ndirection = "max"\nlimits = {"heat": (None, 0.5)}'

    def measure(row):
        a, b = float(row["x[0]"]), float(row["x[1]"])
        return {"fun": a + b, "heat": a**2 + b**2}

    for _ in range(5):
        ask(model, count=4)
        fill_in(measure)
    assert max(float(row["fun"]) for row in records() if float(row["heat"]) <= 0.5) > 0.97


def test_a_column_of_violations_counts():
    table = "solvent,celsius,fun,violation\nDMF,30,1,0.5\nDMF,40,2,0\nTHF,50,3,-1\n"
    assert best_lines(ask(RECIPES, table)) == [3]


def test_new_rows_meet_the_rules():
    rule = 'constraints = {"boils": lambda p: p["celsius"] - (40 if p["solvent"] != "DMF" else 99)}'
    assert best_lines(ask(RECIPES + rule, TYPED, count=8)) == [2]
    for row in records()[3:]:
        assert float(row["celsius"]) <= (99 if row["solvent"] == "DMF" else 40)


@pytest.mark.parametrize(
    "space",
    [
        "hb.Reals(0, 1)",
        "hb.Reals(0, 1, size=(2, 2))",
        "hb.Bits(6)",
        "hb.Permutation(['a', 'b', 'c', 'd'])",
        "{'x': hb.Integers(0, 9), 'fun': hb.Choice([None, True, (1, 2), 0.5], size=2)}",
        "{'mix': hb.Shares(3), 'some': hb.Subset(6, 2), 'more': hb.List(hb.Reals(0, 1), (1, 3))}",
        "{'kind': hb.OneOf({'hot': {'t': hb.Reals(0, 1)}, 'cold': {'n': hb.Integers(1, 9)}})}",
    ],
)
def test_what_is_written_is_read_back(space):
    ask(f"space = {space}", count=3)
    fill_in(lambda _: {"fun": 1})
    done = ask(f"space = {space}")
    assert "3 scored, 0 failed, 0 pending" in done.stdout
    assert not done.stderr
    assert len(records()) == 5


@pytest.mark.parametrize("score", ["fun", "cost"])
def test_known_reads_the_same_table(score):
    direction = "min" if score == "fun" else {score: "min"}
    ask(f"{RECIPES}direction = {direction!r}", TYPED.replace("fun", score) + "THF,25,failed\n")
    space = {"solvent": hb.Choice(["DMF", "THF", "Öl"]), "celsius": hb.Reals(20, 120)}
    optimizer = hb.Optimizer(space, direction, known="lab.csv")
    assert optimizer.result.x == {"solvent": "THF", "celsius": 90}


def test_a_full_disk_leaves_the_table_whole(monkeypatch):
    ask(RECIPES, TYPED, count=0)

    def fail(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", fail)
    assert "No space left" in ask(RECIPES, status=1).stderr
    assert Path("lab.csv").read_text("utf-8") == TYPED
    assert sorted(os.listdir()) == ["lab.csv", "model.py"]


def test_a_save_in_the_meantime_is_not_overwritten():
    saves = "import pathlib\nconstraints = lambda p: -pathlib.Path('lab.csv').write_text('saved')"
    assert "has changed since it was read" in ask(RECIPES + saves, TYPED, status=1).stderr
    assert Path("lab.csv").read_text() == "saved"


@pytest.mark.parametrize(
    ("model", "words"),
    [
        ("", "must define space"),
        (RECIPES + "limits = {'pH': 7}", "limits['pH'] must be (low, high)"),
        (RECIPES + "limits = {'celsius': (0, 7)}", "two columns named 'celsius'"),
        (RECIPES + "options = {'noisey': True}", "did you mean 'noisy'"),
        (RECIPES + "constraints = lambda p: p['kelvin']", "model.py, line 3: KeyError: 'kelvin'"),
    ],
)
def test_a_fault_in_the_model_is_named(model, words):
    assert words in ask(model, status=1).stderr
    assert not Path("lab.csv").exists()
