import json
import subprocess
import sys

import numpy as np
import pytest
from click.testing import CliRunner

from heritable.cli import main
from heritable.formats.table.measurements import read_measurements

LENGTHS = np.linspace(0.2, 3, 40).round(4)
PERIODS = 2.006 * LENGTHS**0.5 + np.random.default_rng(0).choice([-0.01, 0.01], 40)
PENDULUM = "trial,length (m),period\n" + "".join(
    f"run {i},{length},{PERIODS[i]:.4f}\n" for i, length in enumerate(LENGTHS)
)
QUICK = ["--target", "period", "--evals", "600", "--seed", "1"]


@pytest.fixture
def file(tmp_path):
    (tmp_path / "data.csv").write_text(PENDULUM)
    return tmp_path / "data.csv"


def fit(file, *options):
    return CliRunner().invoke(main, ["fit", str(file), *QUICK, *map(str, options)])


def test_it_prints_the_front_and_draws_it(file):
    lines = fit(file, "--ignore", "trial", "--plot", file.with_suffix(".svg")).stdout.splitlines()
    assert lines[0].split() == ["size", "rmse", "held-out", "rmse", "held-out", "r2", "formula"]
    assert lines[-1].startswith("period = 2.0")
    assert lines[-1].endswith("*sqrt(`length (m)`)")
    assert "Residuals" in file.with_suffix(".svg").read_text("utf-8")


def test_held_out_rows_play_no_part_in_the_fit(file):
    answer = json.loads(fit(file, "--ignore", "trial", "--json").stdout)
    assert (answer["fitted_rows"], answer["held_out_rows"]) == (30, 10)
    assert answer["held_out_rmse"] == pytest.approx(0.01, rel=0.3)
    lines = PENDULUM.splitlines()
    for row in np.flatnonzero(np.random.default_rng(1).permutation(40) < 10):
        lines[row + 1] = "spoilt,-1,50"
    file.write_text("\n".join(lines))
    spoilt = json.loads(fit(file, "--ignore", "trial", "--json").stdout)
    assert (spoilt["formula"], spoilt["held_out_rmse"]) == (answer["formula"], None)


@pytest.mark.parametrize(
    ("text", "options", "cause"),
    [
        ("x,period\nAda,2\nBo,3\n", [], "one more column. Left out column 'x': it holds names"),
        ("x,period\n1,long\n2,short\n", [], "column 'period' needs numbers, but holds names"),
        ("x,period\n1,\n,3\n", ["--keep", "x"], "no row is complete"),
        ("x,periods\n1,2\n", [], "no column is headed 'period'; did you mean 'periods'?"),
        ("x,period\n1,2\n", ["--ignore", "z"], "the headings are 'x', 'period'"),
        ("x,period\n1,2\n", ["--ignore", "x"], "at least one more column"),
        ("x,w,period\n1,1,2\n2,-1,3\n", ["--weights", "w"], "line 3: column 'w' holds a negative"),
        ("x,w,period\n1,0,2\n", ["--weights", "w"], "a weight of zero"),
        ("x,period\n1,2\n", ["--weights", "period"], "only one of target, weights, kept and"),
        ("x,period\n1,2\n", ["--functions", "sin,tan"], "not 'tan'"),
    ],
)
def test_bad_input_is_named(file, text, options, cause):
    file.write_text(text)
    outcome = fit(file, *options)
    assert outcome.exit_code == 1
    assert cause in outcome.stderr


def test_a_spreadsheets_table_is_read(file):
    file.write_text("Period;of a pendulum\n\nPeriod ;length\n1,5;1.200,25\n-2e-3;4\n")
    table = read_measurements(file, "period")
    assert list(table.variables["length"]) == [1200.25, 4]
    assert (table.target, list(table.y)) == ("Period", [1.5, -0.002])


def test_what_was_left_out_is_listed(file):
    file.write_text(PENDULUM + "run 40,NA,3\n")
    outcome = fit(file, "--json")
    assert outcome.stderr.splitlines() == json.loads(outcome.stdout)["table_notes"]
    assert outcome.stderr.splitlines() == [
        "Left out column 'trial': it holds names or other text, such as 'run 0'.",
        "Left out 1 row with no value for 'length (m)' (found 'NA'): line 42.",
    ]


def test_true_and_false_are_one_and_zero(file):
    file.write_text("wet,period\nTRUE,1\nfalse,2\nTrue,3\n")
    assert list(read_measurements(file, "period").variables["wet"]) == [1, 0, 1]


def test_weights_decide_which_rows_count(file):
    rows = (f"{x},{x % 2},{3 * x if x % 2 else 100}\n" for x in range(40))
    file.write_text("x,Sound,period\n" + "".join(rows))
    answer = json.loads(fit(file, "--weights", "sound", "--json").stdout)
    assert (answer["formula"], answer["held_out_rmse"], answer["held_out_rows"]) == ("3*x", 0, 10)


def test_it_needs_no_extra(file):
    blocked = "import sys; sys.modules.update(sklearn=None, pandas=None, sympy=None)"
    code = f"{blocked}; from heritable.cli import main; main()"
    command = [sys.executable, "-c", code, "fit", file, *QUICK, "--ignore", "trial"]
    assert "period = " in subprocess.check_output(command, text=True)


def test_outliers_are_named_by_their_lines(file):
    rng = np.random.default_rng(0)
    x = rng.uniform(1, 30, 80)
    y = 3 * x**2 * rng.normal(1, 0.02, 80)
    is_held = np.random.default_rng(1).permutation(80) < 20
    fitted, held = np.flatnonzero(~is_held)[30], np.flatnonzero(is_held)[5]
    y[[fitted, held]] *= 10
    rows = "".join(f"{one},{other}\n" for one, other in zip(x, y, strict=True))
    file.write_text(f"A title\n\nx,period\nNA,1\n{rows}")  # Row 0 is on line 5.
    assert (
        f"The errors are proportional. Outliers, left out of the fit: line {fitted + 5}. "
        f"Held out, and far from the formula: line {held + 5}."
    ) in fit(file).stdout
    answer = json.loads(fit(file, "--json", "--loss", "squared").stdout)
    assert (answer["noise"], answer["outlier_lines"]) == ("even", [])
