"""Short searches under noise, and predictions from the scores so far."""

import copy
import math

import numpy as np
import pytest

import heritable as hb
from heritable.strategies.surrogate.coordinates import Coordinates
from heritable.strategies.surrogate.regression import Regression

SPACE = {
    "kind": hb.Choice(["a", "b", "c"]),
    "heat": hb.Reals(0, 1),
    "time": hb.Reals(1, 100, log=True),
}
BOX = hb.Reals(-1, 1, size=2)
NOISE = 4


def peak(p):
    """It reaches 100."""
    height = {"a": 70, "b": 100, "c": 85}[p["kind"]]
    return height * math.exp(-4 * (p["heat"] - 0.7) ** 2 - (math.log10(p["time"]) - 0.6) ** 2)


def measured(seed):
    rng = np.random.default_rng(seed)
    return lambda p: peak(p) + rng.normal(0, NOISE)


def carry_on(optimizer, measure, plates, **options):
    for _ in range(plates):
        optimizer.tell([measure(p) for p in optimizer.ask(8, **options)])
    return optimizer


def campaign(seed, plates=6, **options):
    optimizer = hb.Optimizer(SPACE, "max", budget=48, noisy=True, seed=seed, **options)
    return carry_on(optimizer, measured(seed), plates)


@pytest.mark.parametrize("batch_size", [None, 8])
def test_the_answer_is_finer_than_the_noise_and_its_error_is_honest(batch_size):
    results = [campaign(seed, batch_size=batch_size).result for seed in range(6)]
    assert np.mean([100 - peak(result.x) for result in results]) < NOISE / 3
    for result in results:
        assert abs(result.fun - peak(result.x)) < 3 * result.fun_error < 3 * NOISE
        assert "a model's estimate" in result.message
        assert result.nfev == 48


def test_single_evaluations_end_with_fresh_ones_of_the_answer():
    result = hb.maximize(measured(1), SPACE, noisy=True, max_evals=40, seed=1)
    assert list(result.evaluations["x"][-4:]) == [result.x] * 4
    assert result.fun == pytest.approx(result.evaluations["fun"][-4:].mean())
    assert peak(result.x) > 100 - NOISE


def test_a_resumed_campaign_is_the_same(tmp_path):
    path, measure = tmp_path / "lab.ckpt", measured(1)
    options = {"budget": 48, "noisy": True, "seed": 1, "checkpoint": path}
    first = carry_on(hb.Optimizer(SPACE, "max", **options), measure, 3)
    first.save()
    message = first.result.message
    assert "a model's estimate" in hb.load(path).message
    del first
    resumed = hb.Optimizer(SPACE, "max", **options)
    assert resumed.result.message == message
    result, whole = carry_on(resumed, measure, 3).result, campaign(1).result
    assert (result.x, result.fun, result.fun_error) == (whole.x, whole.fun, whole.fun_error)


def test_an_estimated_answer_is_printed_reported_and_built_on(tmp_path):
    result = campaign(1, plates=4).result
    assert "fun_error" in repr(result) or "standard error" in repr(result)
    assert len(result.top(3)) == 3
    result.report(tmp_path / "report.html")
    assert peak(campaign(2, plates=2, known=result).result.x) > 100 - NOISE


def test_a_campaign_may_outlast_its_budget():
    result = campaign(1, plates=30).result
    assert peak(result.x) > 100 - 2 * NOISE
    assert result.changes == 0


def test_rules_and_fixed_values_hold_for_proposals_and_the_answer():
    optimizer = campaign(1, plates=3, constraints=lambda p: p["heat"] - 0.5)
    result = carry_on(optimizer, measured(2), 2, fixed={"kind": "c"}).result
    points = list(result.evaluations["x"])
    assert max(p["heat"] for p in [*points, result.x]) <= 0.5
    assert {p["kind"] for p in points[-16:]} == {"c"}


@pytest.mark.parametrize("failure", [math.nan, -1e9])
def test_the_answer_keeps_out_of_where_experiments_fail(failure):
    measure = measured(1)
    optimizer = hb.Optimizer(SPACE, "max", budget=48, noisy=True, seed=1)
    result = carry_on(optimizer, lambda p: failure if p["heat"] > 0.6 else measure(p), 6).result
    assert result.x["heat"] <= 0.6
    assert peak(result.x) > 75


def test_a_score_that_is_far_too_bad_is_left_out():
    rng = np.random.default_rng(0)
    points = rng.uniform(-1, 1, (40, 2))
    truths = (points**2).sum(axis=1)
    scores = truths + rng.normal(0, 0.05, 40)
    scores[7] += 10
    means, _ = hb.Optimizer(BOX, known=(points, scores)).predict(points)
    assert abs(means - truths).max() < 0.15


def test_under_measured_constraints_the_answer_was_tried_and_met_them():
    measure = measured(1)
    optimizer = hb.Optimizer(SPACE, "max", budget=48, noisy=True, seed=1)
    carry_on(optimizer, lambda p: hb.Outcome(measure(p), constraints={"hot": p["heat"] - 0.5}), 6)
    result = optimizer.result
    assert result.x in list(result.evaluations["x"])
    assert result.constraints["hot"] == result.x["heat"] - 0.5 <= 0
    assert peak(result.x) > 75  # of 85


def test_a_few_levels_are_replicated():
    rng = np.random.default_rng(0)
    optimizer = hb.Optimizer(hb.Integers(0, 4), expensive=True, budget=48, noisy=True, seed=1)
    assert carry_on(optimizer, lambda k: (k - 3) ** 2 + rng.normal(), 6).result.x == 3


def test_the_gradient_of_the_likelihood_matches_differences():
    coordinates, rng = Coordinates(hb.Optimizer(SPACE).space), np.random.default_rng(0)
    points = coordinates.latin_hypercube(20, coordinates.middle, 1, rng)
    model = Regression.fit(coordinates, points, rng.normal(size=20))
    logs = model.tuning.logs + 0.3
    steps = 1e-5 * np.eye(len(logs))
    slopes = [(model._loss(logs + step)[0] - model._loss(logs - step)[0]) / 2e-5 for step in steps]
    assert model._loss(logs)[1] == pytest.approx(slopes, abs=1e-5)


def test_predictions_cover_the_truth_without_being_vague():
    misses, errors = [], []
    for seed in range(4):
        optimizer = campaign(seed)
        space = optimizer.space
        points = list(space.points_of(space.random_genomes(100, np.random.default_rng(seed))))
        means, own = optimizer.predict(points)
        misses.append(abs(means - [peak(p) for p in points]))
        errors.append(own)
    assert np.mean(np.less(misses, 2 * np.array(errors))) > 0.9
    assert np.median(errors) < 4 * np.median(misses)


def test_known_replicates_are_averaged_under_any_search():
    scores = np.random.default_rng(0).normal(7, 1, 100)
    optimizer = hb.Optimizer(BOX, algorithm=hb.GA(), known=(np.zeros((100, 2)), scores))
    (mean,), (error,) = optimizer.predict([0, 0])
    assert mean == pytest.approx(scores.mean(), abs=0.03)
    assert error == pytest.approx(0.1, rel=0.3)
    assert optimizer.predict([1, 1])[1] > 3 * error


def test_several_objectives_have_a_column_each_in_their_own_direction():
    points = np.random.default_rng(0).uniform(-1, 1, (700, 2))
    optimizer = hb.Optimizer(BOX, ["min", "max"], known=(points, points * [1, 50]))
    means, errors = optimizer.predict([[0.5, 0.2], [-0.1, 0.4], [0, -0.6]])
    assert means == pytest.approx(np.array([[0.5, 10], [-0.1, 20], [0, -30]]), rel=0.01, abs=0.01)
    assert errors.shape == (3, 2)


def test_predicting_changes_nothing():
    optimizer = campaign(1, plates=2)
    twin = copy.deepcopy(optimizer)
    optimizer.predict(optimizer.result.x)
    assert optimizer.ask(8) == twin.ask(8)


def test_equal_scores_and_no_points_can_be_predicted():
    optimizer = hb.Optimizer(BOX, known=([[0, 0], [1, 0], [0, 1]], [2, 2, 2]))
    assert optimizer.predict([0.5, 0.5])[0] == pytest.approx([2])
    assert optimizer.predict([])[0].shape == (0,)


def test_predict_says_why_it_cannot():
    with pytest.raises(ValueError, match="needs 3 scores, and has 0"):
        hb.Optimizer(BOX).predict([0, 0])
    with pytest.raises(ValueError, match="points has a point outside"):
        hb.Optimizer(BOX).predict([0, 5])
    with pytest.raises(ValueError, match="only small orders"):
        hb.Optimizer(hb.Permutation(9)).predict(list(range(9)))


def test_a_run_in_batches_ends_with_fresh_evaluations():
    result = hb.maximize(measured(1), SPACE, noisy=True, max_evals=64, batch_size=8, seed=1)
    at_answer = [x == result.x for x in result.evaluations["x"]]
    assert sum(at_answer) >= 4
    assert result.fun == pytest.approx(result.evaluations["fun"][at_answer].mean())
