"""Shares of the budget by effective fitness, and the parts that they go to."""

from collections import Counter

import numpy as np
import pytest

import heritable as hb
from heritable.strategies import NumericSearch
from heritable.strategies.allocator import Allocator


def test_turns_follow_the_weights_whatever_the_lengths_of_runs():
    allocator, spent = Allocator.of({"long": 3, "short": 1}), Counter()
    allocator.adapts = False
    while spent.total() < 100_000:
        part = allocator.next_of(["long", "short"])
        length = 500 if part == "long" else 7
        spent[part] += length
        allocator.settle(part, length, 0, spent.total())
    assert spent["long"] / spent.total() == pytest.approx(0.75, abs=0.01)


def test_a_part_that_gains_earns_most_and_the_other_keeps_some():
    allocator, spent = Allocator.of({"gains": 1, "idles": 1}), Counter()
    for _ in range(1000):
        part = allocator.next_of(["gains", "idles"])
        spent[part] += 100
        allocator.settle(part, 100, part == "gains", spent.total())
    assert 0.05 < spent["idles"] / spent.total() < 0.25


def test_the_part_that_found_the_basin_shares_in_later_gains():
    allocator = Allocator.of({"origin": 1, "other": 1})
    allocator.origin = "origin"
    allocator.reward_origin(0.8)
    assert allocator.weight(["origin"]) > 1.5 * allocator.weight(["other"])


@pytest.mark.parametrize(("scale", "shift"), [(1, 0), (1e6, -5e6), (1e-3, 100)])
def test_success_is_measured_against_the_gap_between_basins(scale, shift):
    allocator = Allocator.of({})
    for end in (10, 21, 40):
        allocator.note_end(scale * end + shift)
    assert allocator.success_of(scale * 2 + shift, scale + shift) == pytest.approx(0.5)
    assert allocator.success_of(scale * 1.001 + shift, scale + shift) < 0.002


def test_a_sum_that_a_penalty_holds_is_shared_out():
    prices = np.geomspace(1, 30, 60)

    def dispatch(x):
        return prices @ x + 1e4 * abs(x.sum() - 200)

    result = hb.minimize(dispatch, hb.Reals(0, 10, size=60), max_evals=30_000, seed=1)
    assert result.fun == pytest.approx(10 * prices[:20].sum(), rel=1e-3)  # the cheapest are full
    without = NumericSearch(sweep=False)
    other = hb.minimize(dispatch, result.space, algorithm=without, max_evals=30_000, seed=1)
    assert other.fun > 1.01 * result.fun


def test_the_stage_says_who_had_the_evaluations(tmp_path):
    result = hb.solve(hb.problems.Rastrigin(6), max_evals=20_000, seed=1)
    stage = result.stages[-1]
    assert {"CMA-ES", "differential evolution", "descents from elsewhere"} <= stage.parts.keys()
    assert sum(stage.parts.values()) == pytest.approx(result.nfev, rel=0.1)
    assert stage.finder in stage.parts
    result.report(tmp_path / "report.html")
    assert "differential evolution" in (tmp_path / "report.html").read_text("utf-8")
