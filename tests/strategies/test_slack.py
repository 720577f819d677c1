"""The search for numbers under constraints."""

import numpy as np
import pytest

import heritable as hb
from heritable.strategies import CMAES


@pytest.mark.parametrize("algorithm", [None, CMAES()], ids=repr)
@pytest.mark.parametrize("seed", range(3))
def test_a_population_follows_a_curved_equality(algorithm, seed):
    """The lowest point of the unit sphere along a direction is minus that direction's length."""
    direction = np.array([1.0, -2.0, 3.0, 1.0, -1.0])
    result = hb.minimize(
        lambda x: x @ direction,
        hb.Reals(-3, 2, size=5),
        constraints=hb.Equal(lambda x: x @ x - 1),
        algorithm=algorithm,
        target=-4 * 0.999,
        max_evals=15_000,
        seed=seed,
    )
    assert result.success
    assert abs(result.x @ result.x - 1) <= 1e-4


def test_an_optimum_on_a_boundary_is_still_polished():
    options = {"constraints": lambda x: 3 - x.sum(), "max_evals": 8000, "target": 3 + 1e-8}
    assert hb.minimize(lambda x: x @ x, hb.Reals(-4, 4, size=3), seed=1, **options).success
