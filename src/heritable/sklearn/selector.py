"""Feature selection by cross-validated search over subsets."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn import get_config
from sklearn.base import BaseEstimator, MetaEstimatorMixin, TransformerMixin
from sklearn.feature_selection import SelectorMixin
from sklearn.metrics import check_scoring
from sklearn.pipeline import Pipeline
from sklearn.utils import Tags, get_tags
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping, process_routing
from sklearn.utils.validation import check_is_fitted, validate_data

from heritable.checks import whole
from heritable.sklearn.search import GeneticSearchCV
from heritable.spaces import Subset

_MASK = "columns__mask"
_EVALS_PER_FEATURE, _FEWEST_EVALS, _MOST_EVALS = 10, 100, 1000


class GeneticSelector(SelectorMixin, MetaEstimatorMixin, BaseEstimator):
    """Keeps the features with which `estimator` has the best cross-validated score.

    size: how many to keep: a number, or a pair (least, most). Left out, any number but none.
    max_evals: how many different sets to cross-validate. Left out, ten per feature, but from 100
        to 1,000. If `size` allows all the features, they are the first set.
    scoring: one metric, as for `cross_val_score`.
    cv, n_jobs, batch_size, random_state: as for `GeneticSearchCV`.

    After `fit`, `support_` is the mask of the best set, the smallest if several tie, and
    `best_score_` its score. `cv_results_` has every set tried, under "support".
    """

    def __init__(
        self,
        estimator: Any,
        *,
        size: int | tuple[int, int] | None = None,
        max_evals: int | None = None,
        batch_size: int = 4,
        scoring: Any = None,
        cv: Any = None,
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.estimator = estimator
        self.size = size
        self.max_evals = max_evals
        self.batch_size = batch_size
        self.scoring = scoring
        self.cv = cv
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None, groups: Any = None, **params: Any) -> Self:
        """`groups` goes to the splitter `cv`, and `params` to the estimator's `fit`.

        `sample_weight` weighs the scores too. With metadata routing, each goes where it is asked.
        """
        if isinstance(self.scoring, list | tuple | dict):
            raise TypeError(f"scoring must be one metric, not {self.scoring!r}")
        finite = not get_tags(self).input_tags.allow_nan
        X = validate_data(self, X, accept_sparse="csc", dtype=None, ensure_all_finite=finite)
        n = X.shape[1]
        space = Subset(n, (1, n) if self.size is None else self.size)
        whole("size", space.least, 1)
        usual = min(max(_EVALS_PER_FEATURE * n, _FEWEST_EVALS), _MOST_EVALS)
        search = GeneticSearchCV(
            _Masked([("columns", _Columns()), ("model", self.estimator)]),
            {_MASK: space},
            max_evals=usual if self.max_evals is None else self.max_evals,
            initial={_MASK: np.ones(n, bool)} if space.most == n else None,
            batch_size=self.batch_size,
            scoring=self.scoring,
            n_jobs=self.n_jobs,
            refit=False,
            cv=self.cv,
            random_state=self.random_state,
            error_score="raise",
        )
        params |= {} if groups is None else {"groups": groups}
        results = search.fit(X, y, **params).cv_results_
        masks = np.array([candidate[_MASK] for candidate in results["params"]])
        best = np.lexsort((masks.sum(axis=1), results["rank_test_score"]))[0]
        self.support_ = masks[best]
        self.best_score_ = results["mean_test_score"][best]
        self.cv_results_ = {"support": list(masks)} | {
            name: column for name, column in results.items() if not name.startswith("param")
        }
        return self

    def get_metadata_routing(self) -> MetadataRouter:
        """Where `fit` sends its metadata: to the estimator, the scorer and the splitter."""
        router = MetadataRouter(owner=type(self).__name__)
        scorer = check_scoring(self.estimator, self.scoring)
        for callee, consumer in ("fit", self.estimator), ("score", scorer), ("split", self.cv):
            mapping = MethodMapping()
            for caller in "fit", "fit_transform":
                mapping.add(caller=caller, callee=callee)
            router.add(method_mapping=mapping, **{callee: consumer})
        return router

    def _get_support_mask(self) -> NDArray[np.bool_]:
        check_is_fitted(self)
        return self.support_

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        inner = get_tags(self.estimator)
        tags.input_tags.allow_nan = inner.input_tags.allow_nan
        tags.input_tags.sparse = inner.input_tags.sparse
        tags.target_tags.required = inner.target_tags.required
        return tags


class _Masked(Pipeline):
    """Takes its model's metadata by their own names, under which a search gives the scorer its."""

    def fit(self, X: Any, y: Any = None, **params: Any) -> Self:
        prefix = "" if get_config()["enable_metadata_routing"] else "model__"
        return super().fit(X, y, **{prefix + name: value for name, value in params.items()})

    def score(self, X: Any, y: Any = None, sample_weight: Any = None, **params: Any) -> float:
        """`Pipeline.score` routes weights of None too, which fails if the model declines them."""
        if sample_weight is not None:
            params["sample_weight"] = sample_weight
        if params and get_config()["enable_metadata_routing"]:
            params = process_routing(self, "score", **params)["model"]["score"]
        return self["model"].score(self["columns"].transform(X), y, **params)


class _Columns(TransformerMixin, BaseEstimator):
    """Makes the choice of features a parameter, which a search can set."""

    def __init__(self, mask: Any = None) -> None:
        self.mask = mask

    def fit(self, X: Any, y: Any = None) -> Self:
        return self

    def transform(self, X: Any) -> Any:
        return X[:, self.mask]
