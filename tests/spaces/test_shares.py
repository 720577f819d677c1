import numpy as np
import pytest

import heritable as hb
from heritable import Shares
from heritable import operators as op

SPACES = [
    Shares(1),
    Shares(5),
    Shares(6, total=100, low=5, high=[10, 20, 30, 40, 50, 60]),
    Shares(4, total=0, low=-1, high=1),
    Shares(4, high=0.25),
    Shares(12, most=3),
    Shares(12, high=0.3, most=5),
    Shares(12, low=0.15, high=0.4, most=12),
    Shares(6, low=[0.1, 0.2, 0.3, 0, 0, 0.1], high=[0.4, 0.5, 0.9, 1, 0.4, 0.4], most=4),
]


def assert_inside(points, space):
    points = np.asarray(points)
    assert points.sum(axis=1) == pytest.approx(space.total, abs=1e-11)
    is_within = (space.lowest <= points) & (points <= space.highest)
    assert (is_within | ((points == 0) & space.is_sparse)).all()
    assert np.count_nonzero(points, axis=1).max() <= space.most


@pytest.mark.parametrize("space", SPACES, ids=repr)
def test_any_genes_stand_for_a_point_which_stands_for_itself(space):
    rng = np.random.default_rng(0)
    fractions = rng.choice([0, 1e-320, 1e-9, 1, np.nan], (2000, space.length))
    fractions = np.where(rng.random(fractions.shape) < 0.3, rng.random(fractions.shape), fractions)
    points = space.decode((space.low + fractions * (space.high - space.low)).view(np.uint64))
    assert_inside(points, space)
    assert (space.decode(space.encode(points, "x")) == points).all()


@pytest.mark.parametrize(
    "algorithm",
    [None, hb.GA(20), hb.GA(20, crossover=op.OnePoint(), mutation=op.Gaussian())],
    ids=repr,
)
@pytest.mark.parametrize("space", SPACES, ids=repr)
def test_a_search_stays_inside(space, algorithm):
    seen = []
    hb.minimize(
        lambda x: seen.append(x) or np.sin(9 * x).sum(),
        space,
        algorithm=algorithm,
        max_evals=400,
        seed=1,
    )
    assert_inside(seen, space)


def test_line_recombination_reaches_beyond_the_parents_by_alpha():
    ga = hb.GA(400, crossover=op.Line(0.5, rate=1), mutation=op.Transfer(rate=0))
    parents = [[0.2, 0.5, 0.3], [0.4, 0.3, 0.3]] * 200
    optimizer = hb.Optimizer(Shares(3), algorithm=ga, initial=parents, seed=1)
    optimizer.tell([0] * len(optimizer.ask()))
    children = optimizer.ask()
    assert children[:, 2] == pytest.approx(0.3)
    assert (children[:, 0].min(), children[:, 0].max()) == pytest.approx((0.1, 0.5), abs=0.01)


def test_random_weights_are_uniform_on_the_simplex():
    """The first of four has the distribution Beta(1, 3); the tolerance is 4 standard errors."""
    first = Shares(4).random_points(40_000, np.random.default_rng(0))[:, 0]
    for limit in 0.1, 0.3, 0.6:
        assert (first < limit).mean() == pytest.approx(1 - (1 - limit) ** 3, abs=0.01)


@pytest.mark.parametrize(("algorithm", "error"), [(None, 1e-5), (hb.GA(), 1e-2)], ids=repr)
@pytest.mark.parametrize("most", [None, 4])
def test_the_least_variance_of_independent_assets_is_found(most, algorithm, error):
    """It holds the steadiest assets, in inverse proportion to their variances."""
    variances = np.random.default_rng(0).permutation(np.arange(1.0, 13))
    wanted = (variances <= (most or 12)) / variances
    result = hb.minimize(
        lambda x: x**2 @ variances,
        Shares(12, most=most),
        algorithm=algorithm,
        max_evals=6000,
        seed=1,
    )
    assert result.x == pytest.approx(wanted / wanted.sum(), abs=error)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Shares(3, high=0.3), "be the total, 1"),
        (lambda: Shares(3, low=0.4), "be the total, 1"),
        (lambda: Shares(9, high=0.3, most=3), "any 3 weights"),
        (lambda: Shares(9, low=0.4, high=0.45, most=5), "any 5 weights"),
        (lambda: Shares(3, low=0.5, high=0.4), "low is above high"),
        (lambda: Shares(3, low=-1, most=2), "low must be at least 0"),
        (lambda: Shares(3, most=0), "most must be at least 1"),
        (lambda: Shares(3, high=[1, 1]), "high gives 2"),
        (lambda: Shares(3).encode([[0.5, 0.5, 0.5]], "initial"), "initial has a point outside"),
        (lambda: Shares(3, most=2).encode([[0.2, 0.3, 0.5]], "x"), "x has a point outside"),
    ],
)
def test_bad_settings_are_named(make, message):
    with pytest.raises(ValueError, match=message):
        make()
