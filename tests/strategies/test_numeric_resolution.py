"""The default for numbers on functions that are rounded, and within bounds that are huge."""

import numpy as np
import pytest

import heritable as hb
from heritable.strategies import NumericSearch

SEARCH = {"algorithm": NumericSearch(), "changing": False}
DEMANDS = np.linspace(0.5, 6, 12)


def stock(x):  # least at the square roots of the demands
    return float(np.sum(x + DEMANDS / x))


LEAST_STOCK = 2 * np.sqrt(DEMANDS).sum()
ROUNDED = {
    "float32": (lambda x: np.float32(stock(x)), 1e-4),
    "six digits": (lambda x: float(f"{stock(x):.6g}"), 3e-3),
    "inputs to four places": (lambda x: stock(x.round(4)), 1e-5),
    "two inputs to two places": (lambda x: stock(np.r_[x[:2].round(2), x[2:]]), 1e-3),
    "one term to four places": (lambda x: x.sum() + round(np.sum(DEMANDS / x), 4), 3e-3),
}


@pytest.mark.parametrize("batch_size", [1, 4])
@pytest.mark.parametrize("kind", ROUNDED)
def test_descent_works_above_the_resolution(kind, batch_size):
    (fitness, tolerance), space = ROUNDED[kind], hb.Reals(0.3, 4, size=12)
    options = {"max_evals": 450, "batch_size": batch_size, **SEARCH}
    found = [stock(hb.minimize(fitness, space, seed=seed, **options).x) for seed in range(5)]
    assert np.median(found) < LEAST_STOCK + tolerance


def test_rounded_scores_in_a_dict_with_integers():
    def fitness(point):
        return np.float32(stock(point["x"]) + np.sum((point["k"] - [3, 8]) ** 2))

    space = {"x": hb.Reals(0.3, 4, size=12), "k": hb.Integers(0, 10, size=2)}
    assert hb.minimize(fitness, space, max_evals=1_500, seed=1, **SEARCH).fun < LEAST_STOCK + 1e-3


def valley(x):
    return np.sum((x - 1.5) ** 2) + 50 * np.sum((x[1:] - x[:-1] ** 2 + 0.75) ** 2)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("width", [1e5, 1e9, 1e20, 1e300])
@pytest.mark.parametrize("fitness", [valley, lambda x: np.abs(x - 1.5).max()])
def test_a_good_start_is_refined_within_huge_bounds(fitness, width):
    space = [(-width, width), (0, width), (-3, 3), (-width, width)]
    result = hb.minimize(fitness, space, initial=[2, 2, 2, 2], max_evals=1_500, seed=1, **SEARCH)
    assert result.x == pytest.approx(1.5, abs=1e-4)


def test_huge_bounds_on_integers_and_reals_together():
    def fitness(point):
        return valley(point["x"]) + np.abs(point["k"] - [7, -40]).sum()

    space = {"x": hb.Reals(-1e12, 1e12, size=3), "k": hb.Integers(-(10**12), 10**12, size=2)}
    initial = {"x": [2, 2, 2], "k": [0, -30]}
    assert hb.minimize(fitness, space, initial=initial, max_evals=3_000, seed=1).fun < 1e-6


def test_wide_bounds_that_are_meant_are_still_searched():
    best = np.array([7e5, 2e5, 9e5])
    options = {"initial": [0, 0, 0], "max_evals": 600, "seed": 1, **SEARCH}
    result = hb.minimize(lambda x: np.sum((x - best) ** 2), hb.Reals(0, 1e6, size=3), **options)
    assert result.x == pytest.approx(best)
