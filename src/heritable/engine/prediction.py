"""What a model of the evaluations so far expects of other points, whatever search is running."""

from typing import Any

import numpy as np

from heritable.engine.search import Search
from heritable.engine.setup import genomes_given
from heritable.native import FloatRows, Floats, Ints
from heritable.plan import MOST_FEATURES_IF_TOLD
from heritable.spaces.normal_form import normal_form
from heritable.strategies.surrogate.coordinates import Coordinates, feature_count
from heritable.strategies.surrogate.gaussian_process import one_blas_thread
from heritable.strategies.surrogate.observations import penalties
from heritable.strategies.surrogate.regression import Regression

_FEWEST_SCORES, _MOST_SCORES = 3, 500
_MOST_CONSIDERED = 10_000  # scores, when there are more than the model takes


def predict(search: Search, points: Any) -> tuple[Floats, Floats]:
    """The means and their errors: a row for each point, and a column for each of several scores."""
    form = normal_form(search.space)
    if not 0 < feature_count(form.space) <= MOST_FEATURES_IF_TOLD:
        raise ValueError(
            f"predict takes 1 to {MOST_FEATURES_IF_TOLD} free numbers, bits and labels, no trees, "
            f"and only small orders and subsets; not {search.space!r}"
        )
    coordinates = Coordinates(form.space)
    wanted = coordinates.points_of(form.from_given(genomes_given(search.space, points, "points")))
    records = search.ledger.log.records
    records = records.take(records["changes"] == search.ledger.changes)
    records = records.take(np.isfinite(records.costs).all(axis=1))
    records = records.take(~penalties(records.costs))
    if len(records) < _FEWEST_SCORES:
        cause = "" if search.ledger.log.is_on else "; pass keep_evaluations=True"
        raise ValueError(f"predict needs {_FEWEST_SCORES} scores, and has {len(records)}{cause}")
    known = coordinates.points_of(form.from_given(np.ascontiguousarray(records["genome"])))
    means, errors = np.zeros((2, len(wanted), len(search.signs)))
    with one_blas_thread():
        for column, costs in enumerate(records.costs.T):
            rows = _representatives(coordinates.features(known, coordinates.middle), costs)
            model = Regression.fit(coordinates, known[rows], costs[rows])
            means[:, column], errors[:, column] = model.predict(wanted)
    means *= search.signs
    return (means, errors) if len(search.signs) > 1 else (means[:, 0], errors[:, 0])


def _representatives(features: FloatRows, costs: Floats) -> Ints:
    """All rows; or of too many, the best and then always the furthest from those chosen."""
    if len(costs) <= _MOST_SCORES:
        return np.arange(len(costs))
    rows = np.argsort(costs, kind="stable")[:: -(-len(costs) // _MOST_CONSIDERED)]
    features = features[rows]
    clearances = np.full(len(rows), np.inf)
    chosen = []
    for _ in range(_MOST_SCORES):
        place = np.argmax(clearances)
        chosen.append(place)
        clearances = np.minimum(clearances, ((features - features[place]) ** 2).sum(axis=1))
        clearances[place] = -1  # so that replicates follow, once every point is in
    return rows[chosen]
