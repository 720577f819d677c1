import numpy as np
import pytest

import heritable as hb
from heritable.spaces import as_space

EVERYTHING = {
    "kind": hb.Choice([None, (1, 2), "tree"]),
    "rate": hb.Reals(1e-4, 1, log=True),
    "mask": hb.Bits(70),
    "fixed": hb.Reals(2, 2),
    "order": hb.Permutation(7),
    "depth": hb.Integers(1, 9, size=2),
    "team": hb.Subset(12, size=(2, 4)),
}


def misses(p):
    """0 at one point, in a space of over 1e30."""
    discrete = (p["kind"] != "tree") + p["mask"].sum() + abs(p["order"] - np.arange(7)).sum()
    team = (p["team"] != np.isin(np.arange(12), [1, 5, 9])).sum()
    return discrete + team + abs(p["depth"] - 4).sum() + (np.log10(p["rate"]) + 2) ** 2


@pytest.mark.parametrize("batch_size", [1, 32])
def test_every_kind_of_part_is_solved_together_and_stays_in_its_space(batch_size):
    points = []
    options = {"max_evals": 5000, "target": 1e-9, "seed": 1, "batch_size": batch_size}
    result = hb.minimize(lambda p: points.append(p) or misses(p), EVERYTHING, **options)
    assert result.success
    as_space(EVERYTHING).encode(points, "a point")
    assert result.scores.tolist() == [misses(p) for p in result.population]


def test_fixed_shares_are_not_reported_as_rates():
    assert list(hb.minimize(misses, EVERYTHING, max_evals=2000, seed=1).rates) == ["step_size"]


@pytest.mark.parametrize("seed", range(4))
def test_a_choice_that_needs_other_numbers_is_found(seed):
    best = np.array([[0, 0, 0], [3, 3, -3], [-3, 3, 3], [3, -3, 3]])

    def cost(p):
        return np.sum((p["x"] - best[p["family"]]) ** 2) + (p["family"] != 2)

    space = {"family": hb.Choice(range(4)), "x": hb.Reals(-5, 5, size=3)}
    start = {"family": 0, "x": best[0]}  # no change of one part alone improves it
    assert hb.minimize(cost, space, initial=start, max_evals=1500, seed=seed).fun < 1e-6


@pytest.mark.parametrize("batch_size", [1, 10])
def test_a_lone_choice_tries_each_value_once_before_any_twice(batch_size):
    met = []
    options = {"max_evals": 300, "seed": 1, "batch_size": batch_size, "changing": False}
    hb.minimize(lambda v: met.append(v) or v * 37 % 300, hb.Choice(range(300)), **options)
    assert len(set(met)) >= 300 - (batch_size - 1)  # the first batch is drawn at random


@pytest.mark.parametrize("size", [10, (0, 200), (5, 15)])
def test_the_best_subset_of_a_sum_is_found(size):
    values, space = np.random.default_rng(0).normal(-1, 1, 200), hb.Subset(200, size)
    totals = np.cumsum([0, *np.sort(values)[::-1]])[space.least : space.most + 1]
    result = hb.maximize(lambda x: values @ x, space, max_evals=4000, seed=1)
    assert result.fun == pytest.approx(totals.max())


@pytest.mark.parametrize(
    "space",
    [
        {"a": hb.Choice([1]), "b": hb.Reals(2, 2)},
        {"a": hb.Choice([0, 1]), "b": hb.Integers(1, 2)},
        {"a": hb.Subset(1, 1), "b": hb.Permutation(1), "c": hb.Integers(2, 2)},
        {"a": hb.Bits(1), "b": hb.BinaryCoded(0, 2, bits=2)},
    ],
    ids=repr,
)
def test_tiny_dicts_work_and_end(space):
    result = hb.maximize(lambda p: sum(map(np.sum, p.values())), space, max_evals=600, seed=1)
    assert result.fun == 3
    assert "the answer is exact" in result.message


def test_failures_constraints_and_a_change_together():
    def simulate(p):
        if p["kind"] is None:
            raise RuntimeError("diverged")
        return misses(p)

    optimizer = hb.Optimizer(EVERYTHING, seed=1)
    options = {"on_error": "skip", "constraints": lambda p: 6 - p["depth"][0], "max_evals": 4000}
    assert optimizer.run(simulate, **options).fun == pytest.approx(2, abs=1e-6)
    champion = optimizer.result.x
    optimizer.changed()
    assert repr(optimizer.ask()[0]) == repr(champion)
    optimizer.tell([misses(champion)])
    assert optimizer.run(misses, max_evals=2000).fun == pytest.approx(0, abs=1e-6)


def test_scores_may_come_late_and_in_any_order():
    optimizer, rng, out = hb.Optimizer(EVERYTHING, seed=1), np.random.default_rng(1), []
    for _ in range(2500):
        while len(out) < 30:
            out += zip(optimizer.ask(), optimizer.ids, strict=True)
        point, key = out.pop(rng.integers(len(out)))
        optimizer.tell([misses(point)], [key])
    assert optimizer.result.fun == misses(optimizer.result.x) < 10


def test_a_resumed_run_ends_as_an_unbroken_one(tmp_path):
    options = {"max_evals": 1500, "seed": 1}
    whole = hb.minimize(misses, EVERYTHING, **options)
    options["checkpoint"] = tmp_path / "run.ckpt"
    hb.minimize(misses, EVERYTHING, callback=lambda result: result.nfev > 600, **options)
    resumed = hb.minimize(misses, EVERYTHING, **options)
    assert np.array_equal(resumed.history["mean"], whole.history["mean"])


def test_a_dict_in_which_nothing_scores_says_so():
    with pytest.raises(hb.FitnessError, match="evaluations gave a score"):
        hb.minimize(lambda p: np.nan, EVERYTHING, max_evals=800)


@pytest.mark.parametrize(("budget", "has_lineage"), [(500, True), (510, False)])
def test_a_short_run_on_integers_and_reals_has_a_lineage(budget, has_lineage):
    space = {"k": hb.Integers(0, 30), "x": hb.Reals(-1, 1)}
    result = hb.minimize(lambda p: abs(p["k"] - 7) + p["x"] ** 2, space, max_evals=budget, seed=1)
    assert (result.stages[-1].method == "mixed search") == has_lineage
    assert result.fun < 0.1
