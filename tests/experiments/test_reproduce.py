import csv
import re

import numpy as np
import pytest
from click.testing import CliRunner

from heritable.cli import main
from heritable.experiments import EXTRAS, FIGURES, reproduce
from heritable.experiments.claims import Claim
from heritable.study import Estimate

YES, NO, UNCLEAR = Estimate(2, 1, 3), Estimate(-2, -3, -1), Estimate(1, -1, 3)


@pytest.mark.parametrize(
    ("cases", "verdict"),
    [
        ([YES, YES], "holds"),
        ([NO, UNCLEAR], "fails"),
        ([YES, NO, UNCLEAR], "conditional"),
        ([YES, UNCLEAR], "partly shown"),
        ([UNCLEAR], "not shown"),
        ([Estimate(5, -np.inf, np.inf)], "not shown"),
        ([Estimate(np.nan, np.nan, np.nan)], "not shown"),
        ([Estimate(5, 4, np.inf)], "holds"),
    ],
)
def test_verdicts_follow_the_intervals(cases, verdict):
    assert Claim("", "", dict(enumerate(cases)), above=0).verdict == verdict
    mirrored = {k: Estimate(-e.value, -e.high, -e.low) for k, e in enumerate(cases)}
    assert Claim("", "", mirrored, below=0).verdict == verdict


def invoke(*arguments):
    return CliRunner().invoke(main, ["reproduce", *map(str, arguments)])


def table(path):
    with path.open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


@pytest.fixture(scope="module")
def everything(tmp_path_factory):
    folder = tmp_path_factory.mktemp("reproduce")
    cities = folder / "a&b's.csv"
    places = np.random.default_rng(1).uniform(0, 100, (8, 2))
    np.savetxt(cities, places, delimiter=",", header="x,y", comments="")
    ran = invoke("--out", folder / "out", "--runs", 1, "--instance", cities, "--workers", 2)
    assert ran.exit_code == 0, ran.output
    return folder / "out"


def test_every_experiment_has_a_picture_and_data_that_the_page_links(everything):
    names = [*(f"figure-{number:02}" for number in FIGURES), *EXTRAS]
    files = {f"{name}.{kind}" for name in names for kind in ("png", "csv")} | {"claims.csv"}
    page = (everything / "index.html").read_text("utf-8")
    assert set(re.findall(r'(?:src|href)="([^#"]+)"', page)) == files
    assert {path.name for path in everything.iterdir()} == files | {"index.html"}
    assert "8 cities, from a&amp;b&#39;s.csv" in page
    assert "the first 6;" in page
    share_of_a = next(row for row in table(everything / "figure-01.csv") if row["x"] == "10")
    assert float(share_of_a["y"]) == pytest.approx(0.231993, abs=1e-6)


def test_one_run_decides_nothing(everything):
    verdicts = {(row["section"], row["verdict"]) for row in table(everything / "claims.csv")}
    assert {pair for pair in verdicts if pair[1] != "not shown"} == {("figure-01", "holds")}


def test_a_figure_is_the_same_alone_and_with_one_worker(everything, tmp_path):
    sections = reproduce(tmp_path, figures=[5], runs=1, workers=1, progress=False)
    assert list(sections) == ["figure-05"]
    assert table(tmp_path / "figure-05.csv") == table(everything / "figure-05.csv")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--figure", 15], "figure must be at most 14"),
        (["--extra", "lags"], "'lag'"),
        (["--runs", 0], "runs must be at least 1"),
        (["--runs", 10**6], "runs must be at most 2,000"),
        (["--instance", "absent.tsp"], "absent.tsp"),
        (["--instance", "three.csv"], "cities in three.csv must be at least 6"),
    ],
)
def test_bad_options_are_refused_before_any_work(arguments, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "three.csv").write_text("x,y\n0,0\n1,5\n2,3\n")
    ran = invoke("--out", "out", *arguments)
    assert (ran.exit_code, message in ran.output) == (1, True), ran.output
    assert not (tmp_path / "out").exists()
