import re
from operator import add

import numpy as np
import pytest

import heritable as hb
from heritable import operators as op
from heritable.plots.variables import plot_variables


def test_a_notebook_can_show_a_plot_without_pyplot():
    result = hb.maximize(sum, hb.Bits(9), algorithm=hb.GA(), max_evals=99)
    assert result.plot()._repr_png_().startswith(b"\x89PNG")


def test_the_report_shows_the_score_by_variable_with_the_weightiest_first(tmp_path):
    space = {"idle": hb.Reals(0, 1), "$a<b>": hb.Reals(1, 100, log=True), "c": hb.Choice("xyz")}
    result = hb.minimize(lambda p: p["$a<b>"], space, algorithm=hb.GA(), max_evals=50, seed=1)
    (figure,) = plot_variables(result).values()
    first = figure.axes[0]
    assert (len(figure.axes), first.get_xscale()) == (3, "log")
    assert first.get_title().startswith(r"\$a<b>: ")
    dots = first.collections[0].get_offsets()
    assert dots[:, 0].tolist() == dots[:, 1].tolist() == result.evaluations["fun"].tolist()
    result.report(tmp_path / "run.html")
    assert "<h2>Score by variable</h2>" in (tmp_path / "run.html").read_text("utf-8")


def first_point(space, x):
    return hb.minimize(lambda x: 1 / 3, space, initial=[x], algorithm=hb.GA(), max_evals=1)


def cells(result):
    return [re.split(r"\s\s+", line) for line in repr(result).splitlines()]


def test_a_result_prints_as_a_table_of_variable_value_and_range():
    space = {
        "kernel": hb.OneOf({"flat": {"idle": hb.Reals(0, 1)}, "rbf": {"n": hb.Integers(1, 9)}}),
        "near": hb.Reals(1000, 1001, size=2),
        "on": hb.Subset(5, size=2),
    }
    x = {"kernel": "rbf", "n": 9, "near": [1000, 1000 + 1 / 7], "on": np.arange(5) % 2 == 1}
    assert cells(first_point(space, x))[:8] == [
        ["lowest score: 0.333333"],
        [""],
        ["variable", "value", "range"],
        ["kernel", "rbf", "one of flat, rbf"],
        ["n", "9", "1 to 9 (at the upper bound)"],
        ["near[0]", "1000", "1000 to 1001 (at the lower bound)"],
        ["near[1]", "1000.14286", "1000 to 1001"],
        ["on", "1 3", "2 of the items 0 to 4"],
    ]


def test_a_tree_is_printed_and_reported_as_its_expression(tmp_path):
    space = hb.Tree([np.add, np.sin], ["t", hb.Reals(-1, 1)], max_size=9)
    result = first_point(space, "add(t, sin(0.5))")
    assert cells(result)[3] == ["x", "add(t, sin(0.5))", "a tree of up to 9 nodes"]
    result.report(tmp_path / "run.html")
    assert "add(t, sin(0.5))" in (tmp_path / "run.html").read_text("utf-8")


def test_a_grid_keeps_its_rows_and_text_cannot_drive_the_terminal():
    rows = [["off", "\x1b[2J"], ["off", "off"]]
    text = repr(first_point(hb.Choice(rows[0], size=(2, 2)), rows))
    assert "\n  off \\x1b[2J\n  off off\n" in text
    assert "\x1b" not in text


@pytest.mark.parametrize(
    "space",
    [hb.Bits(10**5), hb.Reals(0, 1, size=(300, 300)), {f"v{i}": hb.Bits(1) for i in range(200)}],
    ids=["bits", "grid", "dict"],
)
def test_a_large_answer_prints_on_one_screen(space):
    text = repr(hb.minimize(lambda x: 0, space, algorithm=hb.GA(2), max_evals=2))
    assert len(text) < 1200
    assert re.search("in all|and 170 more", text)


def test_an_answer_shows_its_outputs_and_a_missed_constraint():
    def fitness(x):
        return hb.Outcome(x, constraints=[3 - x], sag=10 * x)

    text = repr(hb.minimize(fitness, hb.Reals(0, 1), initial=[1], algorithm=hb.GA(), max_evals=9))
    assert "output sag: 10\nnot feasible: the constraints are missed by 2\n" in text


def test_the_nearest_point_is_shown_when_a_guard_let_none_through(tmp_path):
    guard = hb.Guard(lambda x: 2 - x)
    result = hb.minimize(float, hb.Reals(0, 1), constraints=guard, algorithm=hb.GA(), seed=1)
    assert cells(result)[0] == ["lowest score: none"]
    assert cells(result)[2] == ["broken: constraint by 1"]
    assert cells(result)[5][:2] == ["x", "1"]
    result.report(tmp_path / "run.html")


def test_only_what_varies_is_drawn():
    def titles(mutation):
        ga = hb.GA(crossover=op.Uniform(0.5), mutation=mutation)
        figure = hb.solve(hb.problems.OneMax(60), algorithm=ga, max_generations=9, seed=1).plot()
        return [(a.get_title(), [line.get_label() for line in a.lines]) for a in figure.axes][1:]

    assert titles(op.BitFlip(0.01)) == []
    assert titles(op.BitFlip()) == [("Rates", ["mutation rate"])]


@pytest.mark.parametrize("offset", [0, 1e-9, -300])
def test_a_quick_descent_is_not_drawn_against_the_axes(offset):
    def cost(x):
        return offset + (2.0 ** x.sum() - 1)

    result = hb.minimize(cost, hb.Bits(30), algorithm=hb.GA(10), max_evals=20_000, seed=1)
    axes = result.plot().axes[0]
    curve = (axes.transScale + axes.transLimits).transform(axes.lines[0].get_xydata())
    assert (np.abs(curve - 0.5) < 0.42).all(axis=1).any()


def beam(p):
    if p["depth"] > 9:
        raise RuntimeError("mesh\nerror")
    return hb.Outcome(p["width"] * p["depth"], constraints=[2 - p["depth"]], sag=1 / p["depth"])


BEAMS = {"width": hb.Reals(1, 10), "depth": hb.Reals(1, 10)}


def test_a_short_run_is_drawn_as_its_evaluations_and_not_as_a_population(tmp_path):
    starts = [{"width": 1, "depth": depth} for depth in (5, 1, 10)]
    result = hb.minimize(beam, BEAMS, initial=starts, on_error="skip", max_evals=60, seed=1)
    axes, table = result.plot().axes[0], result.evaluations
    assert [line.get_label() for line in axes.lines] == ["best so far"]
    drawn = {int(x): y for dots in axes.collections for x, y in dots.get_offsets()}
    heights = enumerate(table["fun"].clip(*axes.get_ylim()), 1)
    assert drawn == {nfev: y for nfev, y in heights if not np.isnan(y)}
    (grey,) = (dots for dots in axes.collections if dots.get_label() == "not feasible")
    assert (table["violation"][grey.get_offsets()[:, 0].astype(int) - 1] > 0).all()
    result.report(tmp_path / "run.html")
    page = (tmp_path / "run.html").read_text("utf-8")
    assert "<h2>Failures</h2>" in page
    assert "Diversity" not in page


def test_evaluations_print_as_a_short_table():
    starts = [{"width": 3, "depth": depth} for depth in (4, 1, 10)]
    options = {"initial": starts, "algorithm": hb.GA(), "on_error": "skip", "seed": 1}
    result = hb.minimize(beam, BEAMS, max_evals=9, **options)
    assert cells(result.evaluations)[:5] == [
        ["9 evaluations"],
        ["", "fun", "violation", "width", "depth", "constraints", "sag", "error"],
        ["0", "12", "0", "3", "4", "-2", "0.25"],
        ["1", "3", "1", "3", "1", "1", "1"],
        ["2", "nan", "nan", "3", "10", "nan", "nan", r"RuntimeError: mesh\nerror"],
    ]
    assert cells(result.evaluations.take([0]))[1:] == [
        ["", "fun", "width", "depth", "constraints", "sag"],
        ["0", "12", "3", "4", "-2", "0.25"],
    ]
    longer = cells(hb.minimize(beam, BEAMS, max_evals=99, **options).evaluations)
    assert [int(row[0]) for row in longer[2:]] == [0, 1, 2, 3, 4, 94, 95, 96, 97, 98]


@pytest.mark.parametrize("terms", [30, 200])
def test_a_front_prints_a_tree_whole_or_not_at_all(terms):
    space = {"rule": hb.Tree([add], ["t"], max_size=400), "gain": hb.Reals(0, 1)}
    x = {"rule": " + ".join("t" * terms), "gain": 0.5}
    front = hb.pareto(lambda p: (1, 2), space, initial=[x], max_evals=1)
    row = dict(zip(*cells(front)[2:4], strict=True))
    assert (row["gain"], row["rule"]) == (
        "0.5",
        x["rule"] if terms == 30 else "(a tree of 399 nodes)",
    )


@pytest.mark.parametrize(
    ("space", "span"),
    [
        (hb.Reals(0, 0.8, step=0.1), "0 to 0.8"),
        (hb.Integers(1, 1000, log=True), "1 to 1000, log scale"),
        (hb.Integers(0, 100, step=5), "0 to 100"),
    ],
    ids=repr,
)
def test_a_result_on_a_grid_can_be_shown(space, span, tmp_path):
    result = hb.minimize(lambda x: (x - 0.32) ** 2, space, max_evals=30, seed=1)
    result.report(tmp_path / "run.html")
    assert re.search(rf"x +{result.x:g} +{span}", str(result))
    assert span in (tmp_path / "run.html").read_text("utf-8")


def test_each_objective_shows_its_own_importances():
    front = hb.pareto(lambda x: (x[0], x[1]), hb.Reals(0, 1, size=2), max_evals=1100, seed=1)
    leading = [figure.axes[0].get_title() for figure in plot_variables(front).values()]
    assert leading == ["x[0]: 100%", "x[1]: 100%"]
