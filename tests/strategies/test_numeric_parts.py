"""The arithmetic of the search for numbers, against NumPy."""

from itertools import product

import numpy as np
import pytest

import heritable as hb
from heritable.pool import Pool
from heritable.spaces import as_space
from heritable.strategies.numeric.covariance import Diagonal, Triangular
from heritable.strategies.numeric.genes import Genes
from heritable.strategies.numeric.integer_newton import lowest_points
from heritable.strategies.numeric.searcher import rise


def factor_of(shape):
    columns = np.eye(len(shape.deviations))
    for column in columns:
        shape.stretch(column)
    return columns.T


@pytest.mark.parametrize("kind", [Triangular, Diagonal])
def test_shape_follows_the_covariance_update(kind):
    rng, shape = np.random.default_rng(1), kind(5)
    shape.reset()
    for _ in range(10):
        factor = factor_of(shape)
        wanted = 0.9 * factor @ factor.T
        for weight in (0.1, 0.05, -0.02):
            step = rng.normal(size=5) @ factor.T
            wanted += weight * np.outer(step, step)
            shape.whiten(step)
            shape.learn(step, weight)
        shape.forgotten = 0.1
        shape.update(np.zeros(5))
        wanted = wanted if kind is Triangular else np.diag(np.diag(wanted))
        assert factor_of(shape) @ factor_of(shape).T == pytest.approx(wanted)
        assert shape.deviations**2 == pytest.approx(np.diag(wanted))


@pytest.mark.parametrize("kind", [Triangular, Diagonal])
def test_shape_survives_a_huge_negative_update_and_keeps_least_widths(kind):
    shape = kind(3)
    shape.reset()
    shape.learn(np.ones(3), -50.0)
    shape.update(np.array([0, 0, 2.0]))
    covariance = factor_of(shape) @ factor_of(shape).T
    assert np.linalg.eigvalsh(covariance).min() > 0.1
    assert covariance[2, 2] == pytest.approx(4)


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
