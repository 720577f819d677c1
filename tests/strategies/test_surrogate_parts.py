"""The parts of the model-based search, against finite differences, quadrature and moocore."""

import copy
import subprocess
import sys

import moocore
import numpy as np
import pytest
from scipy import integrate, linalg, special, stats

import heritable as hb
from heritable.spaces import OneOf, as_space
from heritable.strategies.surrogate import normal
from heritable.strategies.surrogate.acquisition import HypervolumeGain, Improvement
from heritable.strategies.surrogate.coordinates import Coordinates, feature_count
from heritable.strategies.surrogate.gaussian_process import (
    Hyperparameters,
    Means,
    Posterior,
    Warps,
)
from heritable.strategies.surrogate.observations import Observations, penalties


def wavy(x):
    return np.sin(3 * x[..., 0] + x[..., 1]) + x[..., 2] ** 2


@pytest.fixture
def fitted():
    features = np.random.default_rng(1).uniform(-0.5, 0.5, (30, 3))
    kernel = Hyperparameters(np.arange(3), 3)
    warps = Warps.none(2 + wavy(features))
    return kernel, features, warps, kernel.fit(features, warps, 3)


def log_likelihood(kernel, features, targets):
    """Written out from the definition of the kernel, with its scale profiled out."""
    factor = kernel.factor / np.sqrt(((features @ kernel.factor) ** 2).sum(axis=1).mean())
    rate, constant, linear, quadratic, separable, noise, far = np.exp(kernel.scalars)
    u, squares = features @ factor, features**2 * (factor**2).sum(axis=1) * 3**0.5
    r = np.sqrt(5 * rate) * np.linalg.norm(u[:, None] - u, axis=2)
    matrix = (1 + r + r**2 / 3) * np.exp(-r) + constant + linear * u @ u.T
    matrix += quadratic * (u @ u.T) ** 2 + separable * squares @ squares.T
    matrix += np.diag(noise + far * (u**2).sum(axis=1) ** 2)
    scale = targets @ np.linalg.solve(matrix, targets) / len(targets)
    return stats.multivariate_normal(cov=scale * matrix).logpdf(targets)


def test_the_likelihood_gradient_matches_finite_differences(fitted):
    kernel, features, warps, posterior = fitted
    rows, columns = np.triu_indices(3)
    order = np.argsort(rows != columns, kind="stable")
    rows, columns = rows[order], columns[order]
    directions = kernel.factor / np.sqrt(kernel.relevance)[:, None]
    jacobian = directions[:, rows] * directions[:, columns]
    by_scalar, by_entry = posterior.sensitivities(rows, columns, jacobian)

    def slope(scalars, change):
        ends = []
        for step in 1e-4, -1e-4:
            moved = copy.deepcopy(kernel)
            moved.scalars += step * scalars
            moved.factor = kernel.factor @ linalg.expm(step * change / 2)
            ends.append(log_likelihood(moved, features, warps.targets[0]))
        return (ends[0] - ends[1]) / 2e-4

    unit = np.eye(3)
    changes = [np.outer(unit[a], unit[b]) for a, b in zip(rows, columns, strict=True)]
    assert by_scalar[-1] / 2 == pytest.approx([slope(e, 0 * unit) for e in np.eye(7)], abs=1e-3)
    assert by_entry[-1] / 2 == pytest.approx([slope(0, (e + e.T) / 2) for e in changes], abs=1e-3)


def test_the_derivatives_of_the_mean_match_finite_differences(fitted):
    posterior, point, steps = fitted[-1], np.array([0.1, -0.2, 0.3]), 1e-5 * np.eye(3)
    gradient, hessian = posterior.derivatives(point)
    ahead, behind = (posterior.predict(point + sign * steps)[0] for sign in (1, -1))
    assert gradient == pytest.approx((ahead - behind) / 2e-5, abs=1e-6)
    turns = [
        posterior.derivatives(point + s)[0] - posterior.derivatives(point - s)[0] for s in steps
    ]
    assert hessian == pytest.approx(np.array(turns) / 2e-5, abs=1e-5)


def test_stacked_means_match_each_posterior_and_its_differences(fitted):
    _, features, _, posterior = fitted
    fewer = features[:20]
    other = Hyperparameters(np.arange(3), 3).fit(fewer, Warps.of(np.exp(fewer[:, 1])), 3)
    point = np.array([0.1, -0.2, 0.3])
    means, gradients = Means([posterior, other]).at(point)
    for one, mean, gradient in zip([posterior, other], means, gradients, strict=True):
        above, below = (one.predict(point + step * np.eye(3))[0] for step in (1e-3, -1e-3))
        assert mean == pytest.approx(one.predict(point[None])[0][0], abs=1e-6)
        assert gradient == pytest.approx((above - below) / 2e-3, abs=1e-3)


def test_the_metric_finds_a_valley_that_follows_no_axis():
    features = np.random.default_rng(2).uniform(-0.5, 0.5, (60, 5))
    across = np.array([1, -2, 0, 2, 0]) / 3
    kernel = Hyperparameters(np.arange(5), 5)
    kernel.fit(features, Warps.of(np.abs(features @ across) ** 1.5), 30)
    axes, strengths, _ = np.linalg.svd(kernel.factor)
    assert abs(axes[:, 0] @ across) > 0.999
    assert strengths[0] > 20 * strengths[1]


def test_a_pending_point_removes_doubt_and_moves_no_mean(fitted):
    posterior, points = fitted[-1], np.array([[0.9, 0.9, -0.9], [0.0, 0.1, 0.2]])
    means, deviations = posterior.predict(points)
    assert posterior.observe(points[0]) == pytest.approx(means[0])
    after = posterior.predict(points)
    assert after[0] == pytest.approx(means)
    assert after[1][0] < deviations[0] / 5


@pytest.mark.parametrize(
    "values", [np.full(9, 3.0), np.geomspace(1e-100, 1e100, 9), np.arange(9) // 8]
)
def test_awkward_values_at_one_spot_give_finite_predictions(values):
    posterior = Hyperparameters(np.arange(2), 2).fit(np.zeros((9, 2)), Warps.of(values * 1.0), 3)
    assert isinstance(posterior, Posterior)
    assert np.isfinite(posterior.predict(np.eye(2))).all()


class Exact:
    """A model whose mean and deviation are the features themselves."""

    def __init__(self, column):
        self.column = column

    def predict(self, features):
        return features[:, self.column], features[:, -1]

    def unwarp(self, values):
        return values


@pytest.mark.parametrize("mean", [-3.0, 0.0, 2.0, 60.0])
def test_expected_improvement_matches_its_integral(mean):
    peak = stats.norm.logpdf(min(mean, 0), mean, 1.5)
    density = lambda y: -y * np.exp(stats.norm.logpdf(y, mean, 1.5) - peak)  # noqa: E731
    expected = peak + np.log(integrate.quad(density, -20, 0, points=[-0.1])[0] / 3)
    assert Improvement(Exact(0), 0.0, 3.0).worth(np.array([[mean, 0.5]])) == pytest.approx(
        [expected]
    )


def test_the_normal_tails_match_scipy():
    z = np.concatenate([-np.geomspace(1e-3, 1e3, 200), [0], np.geomspace(1e-3, 30, 50)])
    ratios = np.sqrt(np.pi / 2) * special.erfcx(-z / 2**0.5)
    assert [normal.mills_ratio(-one) for one in z] == pytest.approx(ratios, rel=1e-11)
    assert normal.log_cdf(z) == pytest.approx(special.log_ndtr(z), rel=1e-11)
    excess = stats.norm.logpdf(z) + np.log1p(z * ratios)
    assert normal.log_expected_excess(z) == pytest.approx(excess, rel=1e-9)
    extremes = np.array([-np.inf, -1e200, 1e200, np.inf])
    assert normal.log_cdf(extremes).tolist() == [-np.inf, -np.inf, 0, 0]
    assert (np.diff(normal.log_expected_excess(extremes)) >= 0).all()


def test_the_models_do_not_wait_for_scipy():
    script = """
import sys, heritable.strategies.surrogate.search
assert not {"scipy.linalg", "scipy.special", "moocore"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_gains_in_hypervolume_are_in_proportion_to_the_exact_ones():
    front, rng = np.array([[0, 1], [0.5, 0.6], [1, 0]]), np.random.default_rng(3)
    candidates = np.array([[0.2, 0.7, 0], [0.4, 0.3, 0], [0.8, 0.2, 0], [0.6, 0.7, 0]])
    sampled, exact = np.zeros((2, 4))
    for _ in range(50):
        goal = HypervolumeGain([Exact(0), Exact(1)], front, np.ones(2), 1.0, rng)
        sampled += np.exp(goal.worth(candidates)) * np.pi / 4  # the area of a quarter circle
        volumes = [moocore.hypervolume([*front, c[:2]], ref=goal.reference) for c in candidates]
        exact += np.array(volumes) - moocore.hypervolume(front, ref=goal.reference)
    assert sampled == pytest.approx(exact, rel=0.1, abs=1e-6)


def test_features_ignore_fixed_and_idle_variables():
    branches = OneOf({"a": {}, "b": {"depth": hb.Integers(0, 8)}})
    space = as_space({"rate": hb.Reals(1, 100, log=True), "one": hb.Reals(1, 1), "kind": branches})
    points = [{"rate": 10, "one": 1, "kind": "a"}, {"rate": 100, "one": 1, "kind": "b", "depth": 6}]
    genes = space.encode(points, "points").view(np.float64)[[0, 0, 1]]
    genes[1, -1] = 7
    assert feature_count(space) == 4
    features = Coordinates(space).features(genes, genes[0])
    assert features == pytest.approx(np.array([[0, 0, 0, 0], [0, 0, 0, 0], [0.5, 0.25, -1, 1]]))


def test_only_a_wide_gap_marks_penalties():
    usual = np.geomspace(1, 1e9, 20)
    assert not penalties(usual[:, None]).any()
    costs = np.append(usual, [1e12, 1.1e12, np.inf])
    assert np.flatnonzero(penalties(costs[:, None])).tolist() == [20, 21]


def test_memory_is_bounded_and_keeps_the_best():
    known = Observations(Coordinates(hb.Reals(0, 1)), 1)
    points = np.random.default_rng(4).random((10, 700, 1))
    for batch in points:
        known.expect(batch / 2, 0)
        known.add(batch, batch[:, 0], np.zeros(700))
    assert len(known.points) <= 2000
    assert len(known.pending) <= 256
    assert np.sort(known.points[:, 0])[:500].tolist() == np.sort(points, axis=None)[:500].tolist()
