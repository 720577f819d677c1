"""The arithmetic of the search for numbers, against NumPy."""

from itertools import product

import numpy as np
import pytest

import heritable as hb
from heritable.pool import Pool
from heritable.spaces import as_space
from heritable.strategies.numeric.covariance import Covariance
from heritable.strategies.numeric.genes import Genes
from heritable.strategies.numeric.integer_newton import lowest_points
from heritable.strategies.numeric.searcher import rise


def factor_of(shape):
    columns = np.eye(len(shape.deviations))
    for column in columns:
        shape.stretch(column)
    return columns.T


def covariance_of(shape):
    return factor_of(shape) @ factor_of(shape).T


def correlated(rank):
    shape = Covariance(5, most_entries=5 * rank)
    for white in np.random.default_rng(0).normal(size=(4, 5)):
        shape.learn(white, 0.1)
    shape.update(np.zeros(5))
    return shape


@pytest.mark.parametrize("rank", [0, 1, 3, 5])
def test_shape_follows_the_covariance_update(rank):
    """The fit of lower rank matches the variances, and all covariances with the first genes."""
    rng, shape = np.random.default_rng(1), Covariance(5, most_entries=5 * rank)
    rows, columns = np.indices((5, 5))
    is_fitted = (rows == columns) | (np.minimum(rows, columns) < rank)
    for _ in range(10):
        factor = factor_of(shape)
        wanted = 0.87 * factor @ factor.T
        for weight in (0.1, 0.05, -0.02):
            step = rng.normal(size=5) @ factor.T
            wanted += weight * np.outer(step, step)
            shape.whiten(step)
            shape.learn(step, weight)
        shape.update(np.zeros(5))
        assert covariance_of(shape)[is_fitted] == pytest.approx(wanted[is_fitted])
        assert shape.deviations**2 == pytest.approx(np.diag(wanted))


@pytest.mark.parametrize("rank", [0, 2, 5])
def test_scales_climb_the_likelihood_and_leave_the_correlations(rank):
    shape, step = correlated(rank), np.array([2.0, -0.1, 0.7, 1.5, -1.0])
    before, white = covariance_of(shape), step.copy()
    shape.whiten(white)
    shape.learn_scales(step, white, 0.1)
    shape.update(np.zeros(5))
    growth = shape.deviations / np.sqrt(np.diag(before))
    assert covariance_of(shape) == pytest.approx(before * np.outer(growth, growth))
    rates = np.log(growth) / (step * np.linalg.solve(before, step) - 1)
    assert rates == pytest.approx(rates[0])
    assert 0 < rates[0] < 0.05 if rank else rates[0] == pytest.approx(0.05)


@pytest.mark.parametrize("rank", [0, 1, 3])
def test_shape_survives_a_huge_negative_update_and_keeps_least_widths(rank):
    shape = Covariance(3, most_entries=3 * rank)
    shape.learn(np.full(3, 2.0), -50.0)
    shape.update(np.array([0, 0, 2.0]))
    assert np.linalg.eigvalsh(covariance_of(shape)).min() > 0.1
    assert covariance_of(shape)[2, 2] == pytest.approx(4)


def genes_for(space):
    pool = Pool(as_space(space))
    genes = Genes(pool)
    pool.claim_rows(1)
    pool.allocate()
    return genes


def test_positions_give_each_whole_value_equal_room_and_never_leave_the_box():
    genes = genes_for({"k": hb.Integers([3, 7], [6, 7]), "x": hb.Reals(-0.3, 0.1)})

    def genomes(offsets):
        for offset in offsets:
            genes.positions()[0] = genes.floor + offset
            genes.express(0)
            yield genes.pool.words[0, :3].view(float).copy()

    inside = np.array(list(genomes(np.arange(0.005, 1, 0.01))))
    assert inside[:, 0].tolist() == np.repeat([3, 4, 5, 6], 25).tolist()
    anywhere = np.array(list(genomes([*np.linspace(-9, 9, 999), np.inf, np.nan])))
    assert anywhere.min(axis=0).tolist() == [3, 7, -0.3]
    assert anywhere.max(axis=0).tolist() == [6, 7, 0.1]


def test_rise_agrees_with_the_ordering_of_scores():
    pool = genes_for(hb.Reals(0, 1)).pool
    scores = [(0, -np.inf), (0, -1), (0, 2), (0.5, -9), (0.5, 3), (2, 0), (np.inf, np.inf)]
    for one in scores:
        for other in scores:
            pool.scores[:, :2] = one, other
            assert np.sign(rise(pool, 0, 1)) == (one > other) - (one < other)


@pytest.mark.parametrize("seed", range(5))
def test_the_beam_finds_the_lowest_whole_points_that_enumeration_does(seed):
    rng = np.random.default_rng(seed)
    mixing = rng.normal(size=(4, 4))
    hessian, ends = mixing.T @ mixing + 0.1 * np.eye(4), np.full(4, 4.0)
    slopes = hessian @ rng.uniform(-2, 2, 4)
    every = np.array(list(product(range(-4, 5), repeat=4)))
    heights = every @ slopes + np.sum(every @ hessian * every, axis=1) / 2
    found = lowest_points(slopes, hessian, -ends, ends, np.ones(4, bool))
    assert found[:2] == pytest.approx(every[np.argsort(heights)[:2]], abs=1e-9)
