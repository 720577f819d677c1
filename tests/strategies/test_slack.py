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


@pytest.mark.parametrize("batch_size", [None, 8])
@pytest.mark.parametrize("seed", range(3))
def test_a_corner_of_constraints_of_any_scale_is_met_quickly(seed, batch_size):
    """A linear programme, whose optimum is where the three planes meet."""
    planes, corner = np.array([[2.0, 1, 0], [0, 3, 1], [1, 0, 2]]), np.array([1.0, -2.0, 0.5])
    result = hb.maximize(
        lambda x: planes.sum(axis=0) @ x,
        hb.Reals(-5, 5, size=3),
        constraints=lambda x: [1e6, 1, 1e-3] * (planes @ (x - corner)),
        max_evals=1_500,
        batch_size=batch_size,
        seed=seed,
    )
    assert result.feasible
    assert result.x == pytest.approx(corner, abs=1e-3)


@pytest.mark.parametrize("seed", range(3))
def test_a_whole_gene_moves_though_the_reals_must_follow_it(seed):
    """Each k has its own small square of feasible reals, and the squares do not touch."""

    def outside(p):
        return np.abs(p["x"] - 0.8 * np.cos(p["k"] / 9 + np.arange(2))) - 0.004

    space = {"k": hb.Integers(0, 40), "x": hb.Reals(-1, 1, size=2)}
    options = {"constraints": outside, "target": 0, "max_evals": 6_000, "seed": seed}
    assert hb.minimize(lambda p: abs(p["k"] - 31), space, **options).success
