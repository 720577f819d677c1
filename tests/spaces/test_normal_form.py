"""Spaces that mean the same are searched the same."""

import numpy as np
import pytest

import heritable as hb
from heritable.spaces import as_space
from heritable.spaces.base import keys_of
from heritable.spaces.normal_form import normal_form

N = 70
FIXED = hb.Integers(3, 3)
# Each plain space, and other statements of it with the way from their points to its own.
RESTATEMENTS = {
    "booleans": (hb.Bits(N), hb.Choice([False, True], size=N), np.asarray),
    "signs": (hb.Bits(N), hb.Integers(-1, 0, size=(7, 10)), lambda x: x.ravel() + 1),
    "switches": (
        hb.Bits(N),
        {f"s{i}": hb.Choice(["off", "on"]) for i in range(N)},
        lambda p: np.array(list(p.values())) == "on",
    ),
    "two strings": (
        hb.Bits(N),
        {"a": hb.Bits(3), "k": FIXED, "b": hb.Bits(N - 3)},
        lambda p: np.append(p["a"], p["b"]),
    ),
    "named order": (hb.Permutation(9), {"x": hb.Permutation(9)}, lambda p: p["x"]),
    "order and constant": (
        hb.Permutation(9),
        {"k": FIXED, "x": hb.Permutation(9)},
        lambda p: p["x"],
    ),
    "list of reals": (hb.Reals(0, 1, size=5), hb.List(hb.Reals(0, 1), 5), np.array),
    "one branch": (
        hb.Reals(0, 1, size=5),
        {"k": hb.OneOf({"only": {"x": hb.Reals(0, 1, size=5)}})},
        lambda p: p["x"],
    ),
}


def rugged(x):
    x = np.asarray(x, float)
    return float(np.sin(np.arange(1, len(x)) * (x[1:] + 2 * x[:-1])).sum())


@pytest.mark.parametrize("name", RESTATEMENTS)
def test_a_restatement_gets_the_same_run(name):
    plain, restated, translate = RESTATEMENTS[name]
    expected = hb.minimize(rugged, plain, max_evals=2000, seed=1)
    found = hb.minimize(lambda x: rugged(translate(x)), restated, max_evals=2000, seed=1)
    assert found.stages == expected.stages
    assert np.array_equal(found.evaluations["fun"], expected.evaluations["fun"])
    assert np.array_equal([translate(x) for x in found.population], expected.population)
    assert np.array_equal(translate(found.x), expected.x)
    np.testing.assert_equal(found.rates, expected.rates)


@pytest.mark.parametrize("name", RESTATEMENTS)
def test_every_point_survives_the_round_trip(name):
    space = as_space(RESTATEMENTS[name][1])
    form, genomes = normal_form(space), space.random_genomes(50, np.random.default_rng(1))
    again = form.to_given(form.from_given(genomes))
    assert np.array_equal(keys_of(space, again), keys_of(space, genomes))
    assert form.space.point_count == space.point_count


@pytest.mark.parametrize("name", RESTATEMENTS)
def test_given_points_pass_through_it(name, tmp_path):
    _, space, translate = RESTATEMENTS[name]

    def fitness(x):
        return rugged(translate(x))

    first = hb.minimize(fitness, space, max_evals=300, seed=1, checkpoint=tmp_path / "run")
    assert hb.minimize(fitness, space, initial=[first.x], max_evals=1).fun == first.fun
    assert hb.Optimizer(space, known=first).result.fun == first.fun
    assert fitness(hb.Optimizer(space, checkpoint=tmp_path / "run").result.x) == first.fun


def test_an_explicit_algorithm_gets_the_space_as_given():
    algorithm = hb.GA(mutation=hb.operators.Reset())
    assert hb.maximize(sum, hb.Integers(0, 1, size=9), algorithm=algorithm, seed=1).fun == 9
