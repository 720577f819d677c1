import numpy as np
import pytest

import heritable as hb
from heritable import operators as op


@pytest.fixture
def breed():
    """Children of two parents under the given operators: an array of [pair, child, gene]."""

    def breed(space, parents, crossover, mutation, pairs=4000):
        ga = hb.GA(
            population=2,
            selection=lambda costs, count, rng: np.arange(count) % 2,
            crossover=crossover,
            mutation=mutation,
            survival=op.Comma(2 * pairs),
        )
        optimizer = hb.Optimizer(space, algorithm=ga, initial=parents, seed=1)
        optimizer.ask()
        optimizer.tell([0, 0])
        return optimizer.ask().reshape(pairs, 2, -1)

    return breed


@pytest.fixture
def assert_shares():
    """Observed shares of `count` trials lie within 4.5 standard errors of the expected ones."""

    def assert_shares(observed, expected, count):
        expected = np.broadcast_to(expected, np.shape(observed))
        tolerance = 4.5 * np.sqrt(expected * (1 - expected) / count) + 1e-12
        assert (np.abs(observed - expected) <= tolerance).all(), (observed, expected)

    return assert_shares
