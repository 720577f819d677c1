"""`heritable status`, and what `heritable run` writes while it goes."""

import csv
import json
import re
import sys
from types import SimpleNamespace

import pytest
from click.testing import CliRunner

import heritable as hb
from heritable.cli import main, updates

MODEL = """
import pathlib, time
import heritable as hb

space = {"x": hb.Reals(-1, 1), "shape": hb.Choice([abs, round])}
options = {"algorithm": hb.GA(4)}
folder = pathlib.Path(__file__).parent

def fitness(p):
    time.sleep(0.06)  # longer than a step, so that each is a step of its own
    table = folder / "all.csv"
    rows = len(table.read_text().splitlines()) - 1 if table.exists() else 0
    return hb.Outcome(p["x"] ** 2, rows=rows, has_page=(folder / "run.html").exists())
"""


def heritable(*arguments):
    return CliRunner().invoke(main, [str(argument) for argument in arguments])


@pytest.fixture
def model(tmp_path, monkeypatch):
    monkeypatch.setattr(updates, "_FIRST_LINE", 0)
    monkeypatch.setattr(updates, "_WORK_PER_WRITE", 0)
    monkeypatch.setattr(sys.modules["heritable.cli.run"], "_TABLE_WAIT", 0)
    monkeypatch.setattr(sys.modules["heritable.cli.run"], "_PAGE_WAIT", 0)
    monkeypatch.delitem(sys.modules, "ipykernel", raising=False)
    (tmp_path / "model.py").write_text(MODEL)
    return tmp_path / "model.py"


def rows_of(path):
    with path.open(encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def test_status_shows_what_the_run_showed(model, tmp_path):
    path, page = tmp_path / "run.ckpt", tmp_path / "status.html"
    tables = tmp_path / "all.csv", tmp_path / "again.csv"
    run = heritable("run", model, "--evals", 6, "--checkpoint", path, "--evaluations", tables[0])
    model.unlink()
    before = path.read_bytes()
    status = heritable("status", path, "--report", page, "--evaluations", tables[1])
    assert (run.exit_code, status.exit_code) == (0, 0)
    assert status.stdout.splitlines()[:2] == run.stdout.splitlines()[:2]
    assert re.search(r"run.ckpt was saved .+ ago", status.stderr)
    assert rows_of(tables[1]) == rows_of(tables[0])
    assert "Evaluations: 6." in page.read_text()
    assert json.loads(heritable("status", path, "--json").stdout)["nfev"] == 6
    assert path.read_bytes() == before


def test_status_of_a_run_that_has_scored_nothing(tmp_path):
    for name, directions in ("one", "min"), ("two", ("min", "max")):
        path = tmp_path / name
        hb.Optimizer(hb.Bits(9), directions, algorithm=hb.GA(4), checkpoint=path)
        status = heritable("status", path, "--report", tmp_path / "run.html")
        assert status.exit_code == 0
        assert "running" in status.stdout


def test_status_refuses_another_file_in_one_line(model):
    status = heritable("status", model)
    assert status.exit_code == 1
    assert re.fullmatch(r"Error: cannot open .* not a heritable checkpoint.*\n", status.stderr)


def test_a_run_writes_its_progress_and_its_files_as_it_goes(model, tmp_path):
    files = ["--evaluations", tmp_path / "all.csv", "--report", tmp_path / "run.html"]
    run = heritable("run", model, "--evals", 5, "--seed", 1, "--json", *files)
    assert json.loads(run.stdout)["nfev"] == 5
    assert re.search(r"^heritable: \d+ s, \d+% done: best \S+ after \d", run.stderr, re.MULTILINE)
    assert "could not" not in run.stderr
    rows = rows_of(tmp_path / "all.csv")
    assert [int(row["rows"]) for row in rows[:3]] == [0, 1, 2]
    assert rows[2]["has_page"] == "True"


def test_a_model_can_ask_for_silence(model):
    model.write_text(MODEL + 'options["progress"] = False')
    assert heritable("run", model, "--evals", 4).stderr == ""


def test_lines_become_rare(capsys):
    lines, run = updates.ProgressLines(), SimpleNamespace(status=lambda: (None, "best 1"))
    for second in range(3600):
        lines.update(run, second)
    written = capsys.readouterr().err.splitlines()
    assert written[0] == "heritable: 5 s: best 1"
    assert 15 < len(written) < 25


def test_a_file_takes_a_small_share_of_the_time_and_may_fail(tmp_path, monkeypatch, capsys):
    clock = SimpleNamespace(now=0, writing=0)

    def write(result):
        clock.now += 3
        clock.writing += 3
        raise OSError("the disk is full")

    monkeypatch.setattr(updates, "time", SimpleNamespace(perf_counter=lambda: clock.now))
    run = SimpleNamespace(result_so_far=lambda: SimpleNamespace(nfev=clock.now))
    file = updates.LiveFile(tmp_path / "all.csv", write, least_wait=2)
    while clock.now < 2000:
        clock.now += 1
        file.update(run, clock.now)
    assert 0.03 < clock.writing / clock.now < 0.05
    assert capsys.readouterr().err.count("the disk is full") == 1
