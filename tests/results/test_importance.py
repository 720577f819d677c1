"""Shares of importance against those that are known in closed form."""

import numpy as np
import pytest

import heritable as hb
from heritable.results.importance import importance
from heritable.spaces import as_space


def shares_of(fitness, space, count=200):
    space = as_space(space)
    points = [space.present(f) for f in space.random_points(count, np.random.default_rng(1))]
    return importance(space, space.encode(points, "points"), np.array([*map(fitness, points)]))


def test_a_sum_shares_out_its_variance():
    shares = shares_of(lambda x: 2 * x[1] + x[4], hb.Reals(0, 1, size=6))
    assert list(shares) == [f"x[{i}]" for i in range(6)]
    assert list(shares.values()) == pytest.approx([0, 0.8, 0, 0, 0.2, 0], abs=0.02)


def test_the_ishigami_function_has_its_total_effects():
    def ishigami(x):
        return np.sin(x[0]) + 7 * np.sin(x[1]) ** 2 + 0.1 * x[2] ** 4 * np.sin(x[0])

    first, second, joint = (1 + np.pi**4 / 50) ** 2 / 2, 49 / 8, 0.08 * np.pi**8 / 225
    effects = np.array([first + joint, second, joint, 0])
    shares = shares_of(ishigami, hb.Reals(-np.pi, np.pi, size=4), 250)
    assert list(shares.values()) == pytest.approx(effects / effects.sum(), abs=0.06)


@pytest.mark.parametrize("evaluations", [100, 4000])
def test_idle_variables_of_a_search_get_next_to_nothing(evaluations):
    def fitness(x):
        return -5 * (x[2] - 1) ** 2 - (x[5] + 1) ** 2 - x[2] * x[5]

    shares = hb.maximize(
        fitness, hb.Reals(-5, 5, size=8), max_evals=evaluations, seed=1
    ).importance()
    assert shares["x[2]"] > shares["x[5]"] > 0.01
    assert shares["x[2]"] + shares["x[5]"] > 0.99


def test_every_kind_of_variable_is_named_and_judged():
    space = {
        "rate": hb.Reals(1e-6, 1, log=True),
        "kind": hb.OneOf({"a": {}, "b": {"depth": hb.Integers(1, 9)}, "c": {"z": hb.Reals(0, 1)}}),
        "colour": hb.Choice("rgb"),
        "flags": hb.Bits(2),
        "order": hb.Permutation(4),
        "set": hb.Subset(5, 2),
        "fixed": hb.Reals(2, 2),
    }

    def fitness(p):
        first = list(p["order"]).index(0)
        return np.log10(p["rate"]) + p.get("depth", 0) + 3 * p["flags"][1] + first

    shares = shares_of(fitness, space)
    assert sum(shares.values()) == pytest.approx(1)
    assert {name for name, share in shares.items() if share > 0.02} == {
        *("rate", "kind", "depth", "flags[1]", "order")
    }
    assert set(shares) > {"z", "colour", "flags[0]", "set", "fixed"}


def test_noise_failures_and_penalties_do_not_hide_the_cause():
    rng = np.random.default_rng(2)

    def fitness(x):
        return rng.choice([x[0] + 0.1 * rng.normal(), np.inf, 1e9], p=[0.8, 0.1, 0.1])

    assert shares_of(fitness, hb.Reals(0, 1, size=5))["x[0]"] > 0.9


def test_objectives_count_alike_and_a_constant_has_no_cause():
    shares = shares_of(lambda x: (1e6 * x[0], x[1]), hb.Reals(0, 1, size=3), 40)
    assert list(shares.values()) == pytest.approx([0.5, 0.5, 0], abs=0.01)
    assert shares_of(lambda x: 1.0, hb.Reals(0, 1), 9) == {"x": 0}


def test_limits_are_stated():
    with pytest.raises(ValueError, match="needs 5 points with a score, not 3"):
        shares_of(sum, hb.Reals(0, 1, size=2), 3)
    with pytest.raises(ValueError, match="at most 400 variables and labels, not 1,000"):
        shares_of(sum, hb.Bits(1000), 10)
