import math

import moocore
import numpy as np
import pytest

from heritable.results.hypervolume import hypervolume


def sphere(count, objectives, seed=0):
    points = abs(np.random.default_rng(seed).normal(size=(count, objectives)))
    return points / np.linalg.norm(points, axis=1, keepdims=True)


def test_small_fronts_are_exact_and_rows_beyond_the_reference_add_nothing():
    costs = np.array([[1, 3], [2, 2], [3, 1], [0, 4], [np.nan, 0]])
    assert hypervolume(costs, np.full(2, 4.0)) == 6
    assert hypervolume(costs, np.zeros(2)) == hypervolume(costs[:0], np.ones(2)) == 0
    assert hypervolume(np.array([[-np.inf, 0]]), np.ones(2)) == math.inf


@pytest.mark.parametrize(("objectives", "factors"), [(10, 2), (15, 3), (40, 2)])
def test_estimates_are_within_one_percent_in_any_units(objectives, factors):
    """Every combination of rows of some small fronts dominates the product of their volumes."""
    width, count = objectives // factors, round(150 ** (1 / factors))
    fronts = [sphere(count, width, seed) for seed in range(factors)]
    rows = np.indices([count] * factors).reshape(factors, -1)
    costs = np.hstack([front[own] for front, own in zip(fronts, rows, strict=True)])
    units = np.geomspace(1e-3, 1e4, objectives)
    exact = units.prod() * math.prod(moocore.hypervolume(front, ref=1.1) for front in fronts)
    assert hypervolume(costs * units, 1.1 * units) == pytest.approx(exact, rel=0.01)
