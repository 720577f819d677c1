"""Objectives by name, and choosing a row of a front."""

from collections import namedtuple
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

import heritable as hb
from heritable.formats.table.columns import write_columns
from heritable.results.compromise import most_balanced_first

SPACE = {"width": hb.Reals(1, 5), "height": hb.Reals(1, 10)}
GOALS = {"mass": "min", "stiffness": "max"}
QUICK = {"seed": 1, "max_evals": 400, "expensive": False}
Beam = namedtuple("Beam", "stiffness mass")


def beam(p):
    return p["width"] * p["height"], p["width"] * p["height"] ** 3 / 12


def by_name(p):
    mass, stiffness = beam(p)
    return {"stiffness": stiffness, "mass": mass}


@pytest.fixture(scope="module")
def front():
    return hb.pareto(by_name, SPACE, GOALS, **QUICK)


@pytest.mark.parametrize(
    ("fitness", "options"),
    [
        (beam, {}),
        (lambda p: Beam(**by_name(p)), {}),
        (lambda p: pd.Series(by_name(p)), {}),
        (lambda p: hb.Outcome(by_name(p), note=1), {}),
        (by_name, {"vectorized": True}),
        (by_name, {"workers": ThreadPoolExecutor(2)}),
    ],
)
def test_every_way_to_return_the_objectives_gives_one_front(front, fitness, options):
    assert np.allclose(hb.pareto(fitness, SPACE, GOALS, **QUICK, **options).fun, front.fun)


def test_names_change_nothing_but_the_headings(front, tmp_path):
    plain = hb.pareto(beam, SPACE, ("min", "max"), **QUICK)
    assert np.array_equal(plain.fun, front.fun)
    assert list(plain.to_pandas())[2:4] == ["fun[0]", "fun[1]"]
    assert list(front.to_pandas())[2:4] == list(GOALS)
    assert np.array_equal(front.evaluations["stiffness"], plain.evaluations["fun"][:, 1])
    front.report(tmp_path / "front.html")
    for text in (str(front), str(front.top(3)), (tmp_path / "front.html").read_text()):
        assert "stiffness" in text
        assert "objective 2" not in text
    assert front.plot().axes[0].get_ylabel() == "stiffness (max)"


def test_known_scores_go_by_name_in_any_order(front, tmp_path):
    write_columns(tmp_path / "beams.csv", front.evaluations.flat_columns())
    pairs = list(front.x), [by_name(p) for p in front.x]
    for known in (front, front.to_pandas(), tmp_path / "beams.csv", pairs):
        found = hb.Optimizer(SPACE, {"stiffness": "max", "mass": "min"}, known=known).result
        assert np.allclose(found.fun[::-1, ::-1], front.fun)
    for known in (front, front.to_pandas()):
        with pytest.raises(ValueError, match=r"known has no .* 'cost'"):
            hb.Optimizer(SPACE, {"mass": "min", "cost": "min"}, known=known)


def test_tell_takes_dicts_and_one_objective_may_have_a_name():
    optimizer = hb.Optimizer(SPACE, {"mass": "min"}, seed=1)
    points = optimizer.ask()
    optimizer.tell([{"mass": beam(p)[0]} for p in points])
    assert optimizer.result.evaluations.to_pandas().mass.tolist() == [beam(p)[0] for p in points]
    assert "lowest mass" in str(optimizer.result)


def test_a_checkpoint_keeps_the_names(tmp_path):
    options = QUICK | {"checkpoint": tmp_path / "run.ckpt"}
    hb.pareto(by_name, SPACE, {"mass": "min", "stiffness": "min"}, **options)
    assert hb.pareto(by_name, SPACE, **options).objective_names == tuple(GOALS)
    with pytest.raises(hb.CheckpointError, match="another list of objectives"):
        hb.pareto(by_name, SPACE, {"stiffness": "min", "mass": "min"}, **options)


@pytest.mark.parametrize(
    ("fitness", "directions", "options", "text"),
    [
        (beam, {"width": "min", "b": "max"}, {}, "both an objective and a variable"),
        (beam, {"seconds": "min", "b": "max"}, {}, "cannot be named 'seconds'"),
        (beam, {0: "min", 1: "max"}, {}, "must be text"),
        (beam, GOALS, {"constraints": {"mass": lambda p: 0}}, "an objective and a constraint"),
        (lambda p: hb.Outcome(beam(p), {"mass": 0}), GOALS, {}, "an objective and a constraint"),
        (lambda p: hb.Outcome(beam(p), mass=1), GOALS, {}, "an objective and an output"),
        (lambda p: {"mass": 1, "stifness": 2}, GOALS, {}, "lack the objective 'stiffness'"),
        (lambda p: {"mass": 1, "stifness": 2}, GOALS, {"on_error": "skip"}, "lack the objective"),
        (lambda p: by_name(p) | {"cost": 1}, GOALS, {}, "'cost', which is none"),
        (by_name, ("min", "max"), {}, "name the objectives"),
    ],
)
def test_a_clash_or_a_wrong_name_is_refused(fitness, directions, options, text):
    with pytest.raises((ValueError, hb.FitnessError), match=text):
        hb.pareto(fitness, SPACE, directions, **QUICK, **options)


def front_of(scores, directions):
    points = np.linspace(0, 1, len(scores))[:, None]
    return hb.Optimizer(hb.Reals(0, 1, size=1), directions, known=(points, scores)).result


@pytest.mark.parametrize("power", [0.5, 1, 2])
def test_the_compromise_is_the_middle_of_a_symmetric_front_in_any_units(power):
    share = np.linspace(0, 1, 61)
    found = front_of(np.c_[1e6 * share**power + 7, -1e-3 * (1 - share) ** power], GOALS)
    chosen = found.compromise()
    assert chosen.x == pytest.approx([0.5])
    assert np.array_equal(chosen.fun, found.fun[chosen.index])
    assert np.array_equal(found.top(1)["fun"], [chosen.fun])
    assert len(found.top(100)) == 61


def test_a_weight_holds_its_objective_closer_to_its_best():
    share = np.linspace(0, 1, 61)
    found = front_of(np.c_[share, share], GOALS)
    assert found.compromise({"mass": 2}).x == pytest.approx([1 / 3])
    assert found.compromise([0, 1]).x == pytest.approx([1])
    for weights in ({"cost": 1}, [1], [-1, 1], [0, 0], [np.nan, 1]):
        with pytest.raises(ValueError, match="weights"):
            found.compromise(weights)


def test_an_outlier_moves_neither_the_compromise_nor_the_axes():
    share = np.linspace(0, 1, 61)
    costs = np.c_[share, 1 - share, abs(share - 0.5)]
    spoilt = np.vstack([costs, [-1e-9, 1e6, 1e6]])
    assert most_balanced_first(spoilt, np.ones(3))[0] == 30
    assert front_of(spoilt, ["min"] * 3).plot().axes[0].get_ylim()[1] < 1.2
