"""Weights and groups on their way through `GeneticSelector`."""

import numpy as np
import pytest
import sklearn
from sklearn.exceptions import UnsetMetadataPassedError
from sklearn.linear_model import LinearRegression
from sklearn.metrics import get_scorer, r2_score
from sklearn.model_selection import GroupKFold, cross_val_score
from sklearn.pipeline import make_pipeline

from heritable.sklearn import GeneticSelector

X = np.random.default_rng(0).normal(size=(90, 3))
GROUPS, FEW = np.arange(90) % 3, np.arange(90) < 24
WEIGHTS = np.where(FEW, 100.0, 1.0)
y = np.where(FEW, X[:, 0], X[:, 2])  # the few heavy rows follow another feature than the rest


def weighted_score(column):
    scores = []
    for train, test in GroupKFold(3).split(X, y, GROUPS):
        model = LinearRegression().fit(X[train][:, [column]], y[train], WEIGHTS[train])
        predicted = model.predict(X[test][:, [column]])
        scores.append(r2_score(y[test], predicted, sample_weight=WEIGHTS[test]))
    return np.mean(scores)


def selector_of(model):
    return GeneticSelector(model, size=1, cv=GroupKFold(3), random_state=0)


def test_weights_reach_the_fits_and_the_scores():
    selector = selector_of(LinearRegression())
    assert selector.fit(X, y, GROUPS).support_.argmax() == 2
    assert selector.fit(X, y, GROUPS, sample_weight=WEIGHTS).support_.argmax() == 0
    assert selector.best_score_ == pytest.approx(weighted_score(0))


def test_metadata_is_routed_through_a_pipeline():
    with sklearn.config_context(enable_metadata_routing=True):
        model = LinearRegression().set_fit_request(sample_weight=True)
        selector = selector_of(model.set_score_request(sample_weight=True))
        make_pipeline(selector, model).fit(X, y, groups=GROUPS, sample_weight=WEIGHTS)
        assert selector.best_score_ == pytest.approx(weighted_score(0))
        assert selector_of(LinearRegression()).fit(X, y, groups=GROUPS).support_.argmax() == 2
        undecided = LinearRegression().set_fit_request(sample_weight=None)
        with pytest.raises(UnsetMetadataPassedError):
            selector_of(undecided).fit(X, y, groups=GROUPS, sample_weight=WEIGHTS)


@pytest.mark.parametrize("scoring", [None, "r2"])
def test_weights_may_be_routed_to_the_fits_alone(scoring):
    with sklearn.config_context(enable_metadata_routing=True):
        model = LinearRegression().set_fit_request(sample_weight=True)
        model.set_score_request(sample_weight=False)
        if scoring:
            scoring = get_scorer(scoring).set_score_request(sample_weight=False)
        params = {"groups": GROUPS, "sample_weight": WEIGHTS}
        selector = selector_of(model).set_params(scoring=scoring).fit(X, y, **params)
        chosen = selector.transform(X)
        scores = cross_val_score(model, chosen, y, cv=GroupKFold(3), params=params)
    assert selector.best_score_ == pytest.approx(scores.mean())
