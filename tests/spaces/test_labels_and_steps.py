import enum
from decimal import Decimal

import numba
import numpy as np
import pytest

import heritable as hb

RNG = np.random.default_rng(0)


class Shift(enum.IntEnum):
    DAY = 1
    NIGHT = 2


@pytest.mark.parametrize(
    ("values", "kind"),
    [
        ([3, -1, 7], "i"),
        ([0.5, 2], "f"),
        ([True, False], "b"),
        (["day", "off"], "U"),
        ([None, (1, 2), "x"], "O"),
        ([(1, 2), (3, 4)], "O"),
        ([True, 2], "O"),
        ([2**70 + 1, 1], "O"),
        (list(Shift), "O"),
    ],
)
def test_labels_and_items_arrive_as_an_array_of_the_values(values, kind):
    for space, shape in (hb.Choice(values, (2, 3)), (2, 3)), (hb.Permutation(values * 2), None):
        seen = []
        result = hb.minimize(lambda x, seen=seen: seen.append(x) or 0, space, max_evals=5, seed=1)
        for x in seen:
            assert (x.dtype.kind, x.shape) == (kind, shape or (2 * len(values),))
            assert all(value in values for value in x.ravel().tolist())
        again = hb.minimize(lambda x: 0, space, initial=result.x, max_evals=1)
        assert again.x.tolist() == result.x.tolist()


@pytest.mark.parametrize("algorithm", [None, hb.GA(30)], ids=["default", "GA"])
@pytest.mark.parametrize("values", [[5, -3, 11], ["a", "bc", "d"]], ids=["numbers", "text"])
def test_labels_are_found_by_plain_batch_and_compiled_fitness(values, algorithm):
    space, wanted = hb.Choice(values, size=12), values[1]

    def misses(x):
        count = 0
        for value in x:
            count += value != wanted
        return count

    options = {"algorithm": algorithm, "max_evals": 3000, "target": 0, "seed": 1}
    results = [
        hb.minimize(misses, space, **options),
        hb.minimize(lambda rows: (rows != wanted).sum(axis=1), space, vectorized=True, **options),
        hb.minimize(numba.njit(misses), space, **options),
    ]
    assert [result.x.tolist() for result in results] == [[wanted] * 12] * 3


@pytest.mark.parametrize("algorithm", [None, hb.GA(30)], ids=["default", "GA"])
def test_repeated_items_are_sorted(algorithm):
    items, seen = [3, 1, 3, 2, 1, 3, 2], []
    result = hb.maximize(
        lambda x: seen.append(sorted(x)) or x @ np.arange(7),
        hb.Permutation(items),
        algorithm=algorithm,
        max_evals=600,
        seed=1,
    )
    assert result.x.tolist() == sorted(items)
    assert all(point == sorted(items) for point in seen)


@pytest.mark.parametrize(("low", "high", "step"), [("0", "1", "0.1"), ("-0.35", "0.8", "0.15")])
def test_steps_are_the_decimals_that_a_user_would_write(low, high, step):
    low, high, step = map(Decimal, (low, high, step))
    wanted = {float(low + k * step) for k in range(int((high - low) / step) + 1)}
    space = hb.Reals(float(low), float(high), step=float(step))
    assert set(space.random_points(500, RNG)) == wanted


def test_a_step_that_is_no_decimal_reaches_both_ends():
    values = np.unique(hb.Reals(0, np.pi, step=np.pi / 7).random_points(200, RNG))
    assert values == pytest.approx(np.linspace(0, np.pi, 8))
    assert values[-1] <= np.pi


def test_log_integers_give_each_factor_of_ten_its_share():
    """The shares of log(10.5 / 0.5), and so on, within 4 standard errors."""
    values = hb.Integers(1, 1000, log=True).random_points(40_000, RNG)
    edges = np.array([0.5, 10.5, 100.5, 1000.5])
    shares = np.diff(np.log(edges)) / np.log(2001)
    assert np.histogram(values, edges)[0] / 40_000 == pytest.approx(shares, abs=0.01)
    assert (values.min(), values.max()) == (1, 1000)


@pytest.mark.parametrize("algorithm", [None, hb.GA(30)], ids=["default", "GA"])
def test_the_best_step_is_found(algorithm):
    space = {
        "gap": hb.Reals(0, 5, step=0.25),
        "width": hb.Integers(8, 512, step=8),
        "trees": hb.Integers(1, 10_000, log=True),
    }

    def cost(p):
        return abs(p["gap"] - 1.3) + abs(p["width"] - 99) / 50 + abs(np.log(p["trees"] / 30))

    result = hb.minimize(cost, space, algorithm=algorithm, max_evals=2500, seed=1)
    assert result.x == {"gap": 1.25, "width": 96, "trees": 30}


def test_a_compiled_fitness_gets_the_whole_shape():
    total = numba.njit(lambda x: x[1].sum() - x[0].sum())
    result = hb.maximize(total, hb.Choice([3, 5, 9], size=(2, 3)), max_evals=300, seed=1)
    assert result.x.tolist() == [[3, 3, 3], [9, 9, 9]]


def test_bounds_are_broadcast_over_a_shape():
    points = hb.Integers([0, 10, 20], [[20], [29]], size=(2, 3)).random_points(500, RNG)
    assert points.min(axis=0).tolist() == [[0, 10, 20]] * 2
    assert points.max(axis=0).tolist() == [[20] * 3, [29] * 3]
    assert hb.Reals(np.zeros((2, 3)), 1).random_points(1, RNG).shape == (1, 2, 3)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: hb.Reals(0, 1, step=0), "step must be above 0"),
        (lambda: hb.Reals(0, 1, step=1e-20), "steps of zero"),
        (lambda: hb.Reals(0, 1, size=3, step=[1, 2]), "step gives 2"),
        (lambda: hb.Integers(0, 9, step=0.5), "step must be a whole number"),
        (lambda: hb.Integers(0, 9, log=True), "low must be above 0"),
        (lambda: hb.Reals([0, 0], 1, size=(2, 3)), "low gives 2"),
        (lambda: hb.Bits((10**4, 10**4)), "at most 10,000,000"),
        (lambda: hb.Choice("ab", size=(2, 0)), "size must be at least 1"),
        (lambda: hb.Permutation([]), "items must hold at least one"),
        (lambda: hb.Permutation({1, 2}), "a set's order"),
        (lambda: hb.Reals(0, 1, step=0.25).encode([0.3], "initial"), "initial has a point outside"),
        (lambda: hb.Choice([1, 3], 2).encode([[1, 2]], "initial"), "initial has a point outside"),
        (lambda: hb.Choice("ab", 2).encode(["ac"], "initial"), "'c' is not one of the values"),
        (lambda: hb.Permutation("aab").encode(["abb"], "initial"), "initial has a point outside"),
    ],
)
def test_bad_settings_are_named(make, message):
    with pytest.raises((TypeError, ValueError), match=message):
        make()


@pytest.mark.parametrize(
    ("old", "point", "new", "kept"),
    [
        (hb.Choice("abc", (2, 2)), ["ab", "ca"], hb.Choice("cba", (3, 2)), lambda x: x[:2]),
        (hb.Choice([4, 5], 3), [4, 5, 5], hb.Choice([5, 9, 4], 5), lambda x: x[:3]),
        (hb.Permutation("aabc"), "abac", hb.Permutation("aaxxcb"), lambda x: x[x != "x"]),
    ],
)
def test_a_changed_space_keeps_what_it_can(old, point, new, kept):
    flats = old.flatten([point])
    adopted = new.present(new.adopt(flats, old, RNG)[0])
    assert kept(adopted).tolist() == old.present(flats[0]).tolist()
    new.encode([adopted], "x")
