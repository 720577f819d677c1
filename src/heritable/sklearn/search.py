"""Cross-validated search over an estimator's parameters."""

import math
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from sklearn.base import is_classifier
from sklearn.exceptions import FitFailedWarning
from sklearn.model_selection import check_cv
from sklearn.model_selection._search import BaseSearchCV
from sklearn.utils import Tags, check_random_state, get_tags

from heritable.checks import whole
from heritable.engine.optimizer import SingleTryOptimizer
from heritable.sklearn.grids import Grids


class GeneticSearchCV(BaseSearchCV):
    """Like `GridSearchCV`, with the same attributes, but it learns which candidates to try.

    space: a dict from parameter names to spaces, such as `Reals(1e-3, 1e3, log=True)`. A list,
        range or array stands for a `Choice` of its values, and a `scipy.stats` distribution for its
        range. Given a list of such dicts, each candidate comes from one of them.
    max_evals: how many different candidates to cross-validate, all on the same folds.
    initial: a dict of parameters, or a list of them, to be tried first.
    batch_size: candidates chosen at a time. `n_jobs` shares out their folds, and never changes
        the result.
    scoring: as in `GridSearchCV`. Of several metrics, the search follows the one `refit` names.
    n_jobs, refit, cv, verbose, pre_dispatch, error_score, return_train_score: likewise.
    """

    def __init__(
        self,
        estimator: Any,
        space: Mapping[str, Any] | Sequence[Mapping[str, Any]],
        *,
        max_evals: int = 100,
        initial: Any = None,
        batch_size: int = 4,
        scoring: Any = None,
        n_jobs: int | None = None,
        refit: Any = True,
        cv: Any = None,
        verbose: int = 0,
        pre_dispatch: int | str = "2*n_jobs",
        random_state: Any = None,
        error_score: float | str = math.nan,
        return_train_score: bool = False,
    ) -> None:
        super().__init__(
            estimator,
            scoring=scoring,
            n_jobs=n_jobs,
            refit=refit,
            cv=cv,
            verbose=verbose,
            pre_dispatch=pre_dispatch,
            error_score=error_score,
            return_train_score=return_train_score,
        )
        self.space = space
        self.max_evals = max_evals
        self.initial = initial
        self.batch_size = batch_size
        self.random_state = random_state

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        inner = get_tags(self.estimator)
        tags.target_tags.multi_output = inner.target_tags.multi_output
        tags.input_tags.allow_nan = inner.input_tags.allow_nan
        tags.array_api_support = False
        return tags

    def _run_search(self, evaluate_candidates: Callable[..., Any]) -> None:
        budget = whole("max_evals", self.max_evals, 1)
        grids = Grids(self.space)
        # A candidate that failed would fail again on the same folds, in place of an untried one.
        optimizer = SingleTryOptimizer(
            grids.space,
            "max",
            seed=int(check_random_state(self.random_state).randint(2**31 - 1)),
            initial=grids.points(self.initial),
            batch_size=self.batch_size,
            budget=budget,
        )
        # Listed folds are fixed already, and `fit` has used up an iterator of them.
        listed = isinstance(self.cv, Iterable) and not hasattr(self.cv, "split")
        folds = None if listed else _FixedFolds(self.cv, is_classifier(self.estimator))
        failures = []
        results = {}

        def score(candidates: list[Any]) -> Sequence[float]:
            try:
                results.update(evaluate_candidates(map(grids.parameters, candidates), folds))
            except ValueError as error:
                # scikit-learn gives up when a whole batch fails, but other batches may not.
                if not str(error).lstrip().startswith("All the "):
                    raise
                failures.extend([error] * len(candidates))
                return [math.nan] * len(candidates)
            return self._followed_scores(results)[-len(candidates) :]

        left = int(min(budget, grids.space.point_count))
        while left > 0:
            candidates = optimizer.ask()[:left]
            optimizer.tell(score(candidates), optimizer.ids[:left])
            left -= len(candidates)
        if not results:
            raise failures[0]
        if failures:
            warnings.warn(
                f"{len(failures)} candidates are left out of cv_results_, as every fit of their "
                f"batches failed. The first such batch reported:{failures[0]}",
                FitFailedWarning,
                stacklevel=4,
            )

    def _followed_scores(self, results: Mapping[str, Any]) -> Sequence[float]:
        for metric in (self.refit, "score"):
            if f"mean_test_{metric}" in results:
                return results[f"mean_test_{metric}"]
        raise ValueError(
            f"with several metrics, refit must name the one to search by, not be {self.refit!r}"
        )


class _FixedFolds:
    """Repeats a splitter's first answer, so that a shuffling one is fair to every batch."""

    def __init__(self, cv: Any, classifier: bool) -> None:
        self._cv = cv
        self._classifier = classifier
        self._folds: list[Any] = []

    def split(self, X: Any, y: Any, **params: Any) -> list[Any]:
        if not self._folds:
            splitter = check_cv(self._cv, y, classifier=self._classifier)
            self._folds = list(splitter.split(X, y, **params))
        return self._folds
