"""One point cannot vouch for a stored front."""

import functools
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numba
import numpy as np
import pandas
import pytest

import heritable as hb
from heritable.engine.checkpoints.signature import signature

SQUARE = hb.Reals(0, 1, size=2)


def trade_off(x):
    return x[0], 1 - x[0] + x[1]


@pytest.fixture
def options(tmp_path):
    settings = {"space": SQUARE, "max_evals": 1000, "expensive": False, "seed": 1}
    return settings | {"checkpoint": tmp_path / "run"}


@pytest.mark.parametrize("budget", [1001, 2000])
@pytest.mark.parametrize("workers", [None, ThreadPoolExecutor(2)])
def test_a_constraint_that_spares_the_first_row_is_noticed(options, budget, workers):
    def below(limit):
        return lambda x: x[0] - limit

    before = hb.pareto(trade_off, constraints=below(0.9), **options)
    options |= {"max_evals": budget, "workers": workers}
    front = hb.pareto(trade_off, constraints=below(0.5), **options)
    assert (front.nfev, front.x[:, 0].max() <= 0.5) == (budget, True)
    assert len(front.x) >= (before.x[:, 0] <= 0.5).sum() > 10
    assert "changed once" in front.message


def test_an_objective_edited_at_the_far_end_is_noticed(options):
    def edited(x):
        return x[0], trade_off(x)[1] + (x[0] > 0.7)

    hb.pareto(trade_off, **options)
    front = hb.pareto(edited, **options | {"max_evals": 1001})
    assert front.fun.tolist() == [list(edited(x)) for x in front.x]


def test_a_fault_in_one_branch_costs_nothing(options):
    def faulty(x):
        return trade_off(x) if x[0] < 0.9 else 1 / 0

    first = hb.pareto(trade_off, **options)
    with pytest.raises(hb.FitnessError, match="ZeroDivisionError"):
        hb.pareto(faulty, **options | {"max_evals": 1500})
    assert np.array_equal(hb.pareto(trade_off, **options).fun, first.fun)

    rest = hb.pareto(faulty, on_error="skip", **options | {"max_evals": 1500})
    assert rest.x[:, 0].max() < 0.9 <= rest.failures[0].x[0]
    kept = options | {"checkpoint": f"{options['checkpoint']}.1000.old"}
    assert np.array_equal(hb.pareto(trade_off, **kept).fun, first.fun)


def test_an_edit_that_no_signature_shows_is_noticed_in_the_middle(options, monkeypatch):
    def scaled(x):
        return x[0], trade_off(x)[1] + float(os.environ["BEND"]) * x[0] * (1 - x[0])

    for bend, budget in ("0", 1000), ("0.5", 1001):
        monkeypatch.setenv("BEND", bend)
        front = hb.pareto(scaled, **options | {"max_evals": budget})
    assert front.fun.tolist() == [list(scaled(x)) for x in front.x]


def test_the_report_has_a_row_for_each_point(options, tmp_path):
    front = hb.pareto(trade_off, **options)
    front.report(page := tmp_path / "front.html")
    assert page.read_text().count("<tr><td") == len(front.x) + len(front.stages)


def test_the_same_code_is_checked_by_one_call(options, capsys):
    def reporting(x):
        print("call")
        return trade_off(x)

    first = hb.pareto(reporting, **options)
    assert np.array_equal(hb.pareto(reporting, **options).fun, first.fun)
    assert capsys.readouterr().out.count("call") == 1001


class Model:
    def __init__(self, limit):
        self.limits = {"upper": np.array([limit])}

    def __call__(self, x):
        return x - self.limits["upper"]


def from_source(limit):
    names = {}
    exec(f"def limit(): return {limit}\ndef f(x): return [v - limit() for v in x]", names)
    return names["f"]


@pytest.mark.parametrize(
    "make",
    [
        Model,
        from_source,
        lambda limit: Model(limit).__call__,
        lambda limit: functools.partial(np.subtract, limit),
        lambda limit: lambda x, limit=limit: x - limit,
        lambda limit: numba.njit(lambda x: x - limit),
        lambda limit: pandas.DataFrame({"k": [limit]}),
        lambda limit: [hb.Equal(np.sum, limit)],
    ],
)
def test_a_signature_follows_code_and_data(make):
    assert signature(make(1.0)) == signature(make(1.0)) != signature(make(2.0))


def test_a_signature_is_the_same_in_every_process():
    program = (
        "import numpy as np, scipy.optimize as o\n"
        "from heritable.engine.checkpoints.signature import signature\n"
        "print(signature(lambda x: np.sum(x) in {1, 'a'}, o.LinearConstraint([[1]], 0, 1)))"
    )
    first, second = (subprocess.check_output([sys.executable, "-c", program]) for _ in range(2))
    assert first == second
