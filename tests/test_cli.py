import csv
import json
import signal
import subprocess
import sys
import tempfile

import numpy as np
import pytest
from click.testing import CliRunner

import heritable as hb
from heritable.cli import main

HEXAGON = """NAME: hexagon $x^
TYPE: TSP
DIMENSION: 6
EDGE_WEIGHT_TYPE: EUC_2D
NODE_COORD_SECTION
1 0 0
2 70 40
3 30 -40
4 100 0
5 30 40
6 70 -40
"""


@pytest.fixture
def hexagon(tmp_path):
    path = tmp_path / "hexagon.tsp"
    path.write_text(HEXAGON)
    return path


def heritable(*arguments):
    return CliRunner().invoke(main, [str(argument) for argument in arguments])


def test_solve_prints_the_shortest_tour_and_writes_its_files(hexagon, tmp_path):
    tour, plot = tmp_path / "best.tour", tmp_path / "run.png"
    run = heritable("solve", hexagon, "--time", 0.1, "--json", "--tour", tour, "--plot", plot)
    report = json.loads(run.stdout)
    assert run.exit_code == 0
    assert report["length"] == 280
    assert report["tour"] in ([1, 5, 2, 4, 6, 3], [1, 3, 6, 4, 2, 5])
    assert (hb.problems.TSP.read(hexagon).read_tour(tour) + 1).tolist() == report["tour"]
    assert plot.read_bytes().startswith(b"\x89PNG")


def test_a_seed_and_a_count_repeat_a_run():
    runs = [heritable("solve", "--random", 40, "--evals", 30, "--seed", 3) for _ in range(2)]
    assert "length: " in runs[0].stdout
    assert runs[0].stdout == runs[1].stdout


def test_solve_stops_by_itself_and_prints_for_a_person(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.setattr(sys.modules["heritable.cli.solve"], "_USUAL_SECONDS", 300)
    run = heritable("solve", "--random", 150, "--seed", 1)
    (saved,) = tmp_path.iterdir()
    whole = json.loads(saved.read_text())
    assert str(saved) in run.stderr
    assert whole["length"] == pytest.approx(hb.problems.TSP.random(150)(whole["tour"]))
    assert run.stdout.startswith(f"length: {whole['length']:.6g}\ntour: 0 ")
    assert "(150 in all)" in run.stdout
    assert "no gain in" in run.stdout


def test_run_prints_a_table_and_saves_what_it_leaves_out(tmp_path, monkeypatch):
    (model := tmp_path / "model.py").write_text(
        "import heritable as hb\n"
        "space, fitness, options = hb.Bits(N), sum, dict(algorithm=hb.GA(), max_evals=60)"
    )
    text = model.read_text()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    for size, files in (20, 0), (900, 1):
        model.write_text(text.replace("(N)", f"({size})"))
        assert f"{size} bits" in heritable("run", model).stdout
        assert len(saved := list(tmp_path.glob("*.json"))) == files
    assert len(json.loads(saved[0].read_text())["x"]) == 900


def test_places_keep_their_names(tmp_path):
    path = tmp_path / "places.csv"
    path.write_text("name;lat;lon\nA;0,0;0,0\nB;0,0;90,0\nC;90,0;0,0\n")
    report = json.loads(heritable("solve", path, "--evals", 5, "--json").stdout)
    assert sorted(report["tour"]) == ["A", "B", "C"]
    assert report["length"] == pytest.approx(3 * np.pi / 2 * 6371.0088)
    assert (report["metric"], report["unit"]) == ("GREAT_CIRCLE", "km")


def test_options_settle_what_a_file_leaves_open(tmp_path):
    (path := tmp_path / "stops.tsp").write_text("X,Y\n10.75,59.91\n5.32,60.39\n")
    options = [path, "--evals", 5, "--format", "table"]
    assert "--metric GREAT_CIRCLE" in heritable("solve", *options).stderr
    assert " km\n" in heritable("solve", *options, "--metric", "great_circle").stdout


@pytest.mark.parametrize(
    ("options", "tour", "length"),
    [
        (["--start", "quay", "--one-way"], ["Quay", "Mill", "Depot", "Köln"], 8),
        (["--start", "Depot", "--end", "Quay"], ["Depot", "Köln", "Mill", "Quay"], 14),
    ],
)
def test_a_trip_has_named_ends_and_keeps_to_the_roads(tmp_path, options, tour, length):
    (path := tmp_path / "roads.csv").write_text(
        ",Depot,Mill,Quay,Köln\nDepot,0,1,inf,2\nMill,,0,5,7\nQuay,,,0,∞\nKöln,,,,0\n", "utf-8"
    )
    report = json.loads(heritable("solve", path, "--evals", 200, "--json", *options).stdout)
    assert (report["tour"], report["length"], report["closed"]) == (tour, length, False)
    assert "Quay has too few roads" in heritable("solve", path).stderr
    assert "did you mean 'Mill'" in heritable("solve", path, "--start", "Mil").stderr
    assert "found no trip" in heritable("solve", path, "--evals", 99, "--end", "Mill").stderr


def test_a_depot_and_a_files_fixed_edges(hexagon):
    hexagon.write_text(HEXAGON + "FIXED_EDGES_SECTION\n1 4\n-1\nEOF\n")
    report = json.loads(heritable("solve", hexagon, "--evals", 200, "--json", "--start", 4).stdout)
    assert report["length"] == 100 + 50 + 40 + 89 + 40 + 50
    assert report["tour"][0] == 4
    assert 1 in (report["tour"][1], report["tour"][-1])


def test_a_knapsack_lists_its_items(tmp_path):
    path = tmp_path / "items.txt"
    path.write_text("4 10\n10 5\n40 4\n30 6\n50 3\n")
    report = json.loads(heritable("solve", path, "--evals", 500, "--json").stdout)
    assert (report["profit"], report["weight"], report["items"]) == (90, 7, [2, 4])


def test_an_assignment_counts_from_one(data):
    path = data / "qaplib" / "nug12.dat"
    report = json.loads(heritable("solve", path, "--evals", 2000, "--json").stdout)
    problem, places = hb.problems.QAP.read(path), np.array(report["assignment"]) - 1
    assert report["cost"] == (problem.flows * problem.distances[np.ix_(places, places)]).sum()


def test_a_malformed_file_gets_one_line(hexagon):
    hexagon.write_text(HEXAGON.replace("100 0", "100 zero"))
    run = heritable("solve", hexagon)
    assert run.exit_code == 1
    assert run.stdout == ""
    assert len(run.stderr.splitlines()) == 1
    assert all(clue in run.stderr for clue in ("hexagon.tsp", "line 9", "zero"))


@pytest.mark.parametrize(
    ("options", "clue"),
    [
        (["--tour", "nowhere/x.tour"], "nowhere"),
        (["--plot", "x.doc"], ".png"),
        (["--time", -1], "-1"),
    ],
)
def test_bad_options_are_refused_before_the_search(hexagon, options, clue):
    run = heritable("solve", hexagon, *options)
    assert (run.exit_code, run.stdout) == (2, "")
    assert clue in run.stderr


def test_the_input_is_never_overwritten(hexagon):
    assert heritable("solve", hexagon, "--tour", hexagon).exit_code == 2
    assert hexagon.read_text() == HEXAGON


MODEL = """
import heritable as hb

space = {"width": hb.Reals(0, 9), "kind": hb.Choice([len, "steel"])}
direction = "max"
constraints = [lambda p: p["width"] - 4]
options = {"max_evals": 50}
print("loading")

def fitness(p):
    return p["width"] + (p["kind"] is len)
"""


def test_run_optimises_a_model_and_resumes_it(tmp_path):
    (model := tmp_path / "model.py").write_text(MODEL)
    options = [model, "--json", "--seed", 1, "--checkpoint", tmp_path / "run.ckpt"]
    assert json.loads(heritable("run", *options).stdout)["nfev"] == 50
    run = heritable("run", *options, "--evals", 3000, "--report", tmp_path / "run.html")
    result = json.loads(run.stdout)
    assert (result["nfev"], result["x"]["kind"], run.exit_code) == (3000, repr(len), 0)
    assert 4.99 < result["fun"] <= 5
    assert "<h1>model.py</h1>" in (tmp_path / "run.html").read_text()


def test_evaluations_are_written_and_learnt_from(tmp_path):
    model, first, second = (tmp_path / name for name in ("model.py", "1.csv", "2.csv"))
    model.write_text(MODEL.replace('"steel"', '"=steel"'))
    best = json.loads(heritable("run", model, "--json", "--cheap", "--evaluations", first).stdout)
    rows = list(csv.DictReader(first.read_text("utf-8-sig").splitlines()))
    assert len(rows) == 50
    assert {row["kind"] for row in rows} <= {"'=steel", str(len)}
    assert max(float(row["fun"]) for row in rows if not float(row["violation"])) == best["fun"]

    options = ["--json", "--cheap", "--evals", 1, "--known", first]
    later = json.loads(heritable("run", model, *options, "--evaluations", second).stdout)
    assert (later["nfev"], later["fun"] >= best["fun"]) == (1, True)
    assert heritable("run", model, *options, "--evaluations", first).exit_code == 2


def test_the_evaluations_of_a_run_that_fails_are_written(tmp_path):
    (model := tmp_path / "model.py").write_text(MODEL.replace('p["kind"] is', 'p["sort"] is'))
    assert heritable("run", model, "--evaluations", tmp_path / "run.csv").exit_code == 1
    assert "KeyError" in (tmp_path / "run.csv").read_text("utf-8-sig")


def test_run_finds_a_front_for_a_model_with_directions(tmp_path):
    text = MODEL.replace('direction = "max"', 'directions = "max", "min"')
    (model := tmp_path / "model.py").write_text(text.rstrip() + ', p["width"]')
    scores = json.loads(heritable("run", model, "--json", "--seed", 1).stdout)["fun"]
    assert len(scores) > 5
    assert scores == sorted(scores, reverse=True)


def test_a_model_names_its_objectives(tmp_path):
    (model := tmp_path / "model.py").write_text(
        "space = [(0, 1)]\ndirections = {'mass': 'min', 'life': 'max'}\n"
        "def fitness(x): return {'life': x[0] ** 0.5, 'mass': x[0]}\n"
        "options = {'workers': 2}\n"
    )
    table = tmp_path / "points.csv"
    done = heritable("run", model, "--evals", "2000", "--evaluations", table)
    assert "mass (min)" in done.stdout
    assert table.read_text("utf-8-sig").startswith("x[0],mass,life,")


def test_a_models_front_is_the_same_on_workers(tmp_path):
    text = MODEL.replace('direction = "max"', 'directions = "max", "min"').rstrip()
    fronts = []
    for workers in "None", "ThreadPoolExecutor(2)":
        (model := tmp_path / "model.py").write_text(
            f"{text}, p['width']\nfrom concurrent.futures import ThreadPoolExecutor\n"
            f"options = dict(max_evals=2000, seed=1, workers={workers})"
        )
        fronts.append(json.loads(heritable("run", model, "--json").stdout)["fun"])
    assert fronts[0] == fronts[1]


@pytest.mark.parametrize(
    ("old", "new", "clue"),
    [
        ("def fitness", "def cost", "must define fitness"),
        ("Reals(0, 9)", "Reals(9, 0)", "line 4: ValueError: low (9) is above high (0)"),
        ('p["kind"] is', 'p["sort"] is', "line 11: the fitness raised KeyError('sort')"),
        ("max_evals", "max_eval", "unknown keyword 'max_eval'"),
    ],
)
def test_a_faulty_model_is_named_with_its_place(tmp_path, old, new, clue):
    (model := tmp_path / "model.py").write_text(MODEL.replace(old, new))
    run = heritable("run", model)
    assert (run.exit_code, run.stdout) == (1, "")
    assert clue in run.stderr


def test_what_a_models_programs_print_stays_out_of_the_json(tmp_path):
    (model := tmp_path / "model.py").write_text(MODEL + "import os\nos.system('echo noise')\n")
    command = [sys.executable, "-m", "heritable", "run", model, "--json"]
    assert json.loads(subprocess.run(command, capture_output=True).stdout)["nfev"] == 50


def test_a_misnamed_constraint_is_not_ignored(tmp_path):
    (model := tmp_path / "model.py").write_text(MODEL.replace("constraints", "constraint"))
    assert "name it constraints" in heritable("run", model).stderr


def test_a_model_may_cache_its_compiled_fitness_and_send_it_to_workers(tmp_path):
    (tmp_path / "shop.py").write_text(
        "import numba, heritable as hb\n"
        "space, options = hb.Bits(9), dict(algorithm=hb.GA(), max_evals=99)\n"
        "@numba.njit(cache=True)\n"
        "def fitness(x):\n"
        "    return x.sum()\n"
    )
    (tmp_path / "time.py").write_text("from shop import *\noptions['workers'] = 1")
    for name in "shop.py", "shop.py", "time.py":
        command = [sys.executable, "-m", "heritable", "run", tmp_path / name]
        done = subprocess.run(command, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr


@pytest.mark.parametrize(
    ("number", "on_ctrl_c"),
    [(signal.SIGTERM, signal.SIG_IGN), (signal.SIGINT, signal.default_int_handler)],
)
def test_a_signal_ends_a_run_with_its_answer_and_its_checkpoint(tmp_path, number, on_ctrl_c):
    (model := tmp_path / "model.py").write_text(
        "import itertools, signal, heritable as hb\n"
        "space, calls, options = hb.Bits(99), itertools.count(1), dict(algorithm=hb.GA())\n"
        "def fitness(x):\n"
        "    if next(calls) == 60:\n"
        f"        signal.raise_signal({number})\n"
        "    return x.sum()\n"
    )
    before = signal.signal(signal.SIGINT, on_ctrl_c)
    try:
        run = heritable("run", model, "--json", "--checkpoint", tmp_path / "run")
    finally:
        assert signal.signal(signal.SIGINT, before) is on_ctrl_c
    result = json.loads(run.stdout)
    assert (run.exit_code, result["message"]) == (128 + number, "interrupted")
    saved = hb.Optimizer(hb.Bits(99), algorithm=hb.GA(), checkpoint=tmp_path / "run").result
    assert saved.fun == result["fun"] == sum(result["x"])
