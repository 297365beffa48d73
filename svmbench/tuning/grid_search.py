"""`GridSearchCV`: scikit-learn's, with our estimators' fits shared."""

import warnings
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from contextlib import closing
from numbers import Integral, Real
from time import perf_counter
from typing import Any, Self

import numpy as np
from sklearn import get_config, model_selection
from sklearn.base import clone, is_classifier
from sklearn.exceptions import FitFailedWarning
from sklearn.metrics import check_scoring
from sklearn.utils import indexable

from svmbench._util.threads import thread_count
from svmbench._util.wording import count_of
from svmbench.errors import InputError
from svmbench.tuning.cv_results import ONLY_METRIC, cv_results, scores_by_metric
from svmbench.tuning.pipelines import SearchData, group_candidates, make_tasks
from svmbench.tuning.tasks import Outcome, run_on_threads


class GridSearchCV(model_selection.GridSearchCV):
    """scikit-learn's grid search, with its arguments and attributes.

    For one of svmbench's estimators, alone or last in a `Pipeline`, the fits of one fold and
    kernel share their work, and ``n_jobs`` counts threads, with None for all cores. Any other
    estimator goes to scikit-learn's own search.

    Attributes
    ----------
    gaps_ : ndarray of shape (candidates, splits)
        The relative gap that each fit reached, or NaN if it failed. Only where fits were shared.
    """

    __module__ = "svmbench"  # which a pickle names

    _has_callbacks = False

    def set_callbacks(self, *callbacks: Any) -> Self:
        """As in scikit-learn, whose own search then runs, since they expect separate fits."""
        self._has_callbacks = bool(callbacks)
        return super().set_callbacks(*callbacks)

    def fit(self, X: Any, y: Any = None, **params: Any) -> Self:
        """Score every candidate on every split, and refit the best."""
        self.__dict__.pop("gaps_", None)
        candidates = list(model_selection.ParameterGrid(self.param_grid))
        fit_params = {name: value for name, value in params.items() if name != "groups"}
        plain = not (get_config()["enable_metadata_routing"] or self._has_callbacks)
        if not (groups := plain and group_candidates(self.estimator, candidates, fit_params)):
            return super().fit(X, y, **params)

        if not (self.error_score == "raise" or isinstance(self.error_score, Real)):
            raise InputError(f"error_score must be 'raise' or a number, not {self.error_score!r}.")
        scorer = check_scoring(self.estimator, self.scoring)
        scoring = {ONLY_METRIC: self.scoring}
        if several := isinstance(self.scoring, list | tuple | set | dict):
            named = self.scoring if isinstance(self.scoring, dict) else {}
            scoring = {key: named.get(key, key) for key in self.scoring}
            scorer = {key: check_scoring(self.estimator, each) for key, each in scoring.items()}
            self._check_refit(scoring)
        X, y, row_groups = indexable(X, y, params.get("groups"))
        cv = model_selection.check_cv(self.cv, y, classifier=is_classifier(self.estimator))
        if not (splits := list(cv.split(X, y, groups=row_groups))):
            raise InputError("No fits were performed, because cv gave no splits.")
        if self.verbose:
            print(f"Fitting {len(splits)} folds for each of {len(candidates)} candidates")
        data = SearchData(X, y, fit_params, self.return_train_score)
        outcomes = self._run(make_tasks(groups, splits, data, scoring), candidates)

        scores = {}
        for part in ("test", "train") if self.return_train_score else ("test",):
            scores[part], self.multimetric_ = scores_by_metric(
                outcomes, part, several, self.error_score
            )
        if self.multimetric_:
            self._check_refit(scores["test"])
        self.scorer_, self.n_splits_ = scorer, len(splits)
        self.gaps_ = np.reshape([each.gap for each in outcomes], (len(candidates), len(splits)))
        self.cv_results_ = cv_results(candidates, outcomes, scores)
        if self.refit or not self.multimetric_:
            self._choose(self.refit if self.multimetric_ else ONLY_METRIC)
        if self.refit:
            self._refit(X, y, fit_params)
        return self

    def _check_refit(self, metrics: Collection[str]) -> None:
        if not (self.refit is False or callable(self.refit) or self.refit in metrics):
            raise InputError(
                "For multi-metric scoring, refit must be False, a function or one of "
                f"{', '.join(metrics)}, not {self.refit!r}."
            )

    def _choose(self, metric: Any) -> None:
        results = self.cv_results_
        if not callable(self.refit):
            self.best_index_ = results[f"rank_test_{metric}"].argmin()
            self.best_score_ = results[f"mean_test_{metric}"][self.best_index_]
        elif not isinstance(best := self.refit(results), Integral):
            raise TypeError(f"refit must return a candidate's index, not {best!r}.")
        elif not 0 <= int(best) < len(results["params"]):
            raise IndexError(f"refit returned {best}, an index out of range.")
        else:
            self.best_index_ = best
        self.best_params_ = results["params"][self.best_index_]

    def _run(self, tasks: list[Any], candidates: Sequence[dict[str, Any]]) -> list[Outcome]:
        """The outcomes, by candidate and then by split."""
        outcomes = []
        with closing(run_on_threads(tasks, thread_count(self.n_jobs))) as finished:
            for outcome in (each for some in finished for each in some):
                if outcome.error and self.error_score == "raise":
                    raise outcome.error
                if self.verbose > 1:
                    result = outcome.error or outcome.scores["test"]
                    print(f"[CV {outcome.split + 1}] {candidates[outcome.candidate]}: {result}")
                outcomes.append(outcome)
        errors = Counter(f"{type(o.error).__name__}: {o.error}" for o in outcomes if o.error)
        causes = "".join(f"\n{count_of(count, 'fit')}: {text}" for text, count in errors.items())
        if errors.total() == len(outcomes):
            raise InputError(f"All the {len(outcomes)} fits failed.{causes}")
        if errors:
            failed = f"{errors.total()} fits failed out of a total of {len(outcomes)}"
            message = f"{failed}, and score {self.error_score}.{causes}"
            warnings.warn(message, FitFailedWarning, stacklevel=3)
        return sorted(outcomes, key=lambda each: (each.candidate, each.split))

    def _refit(self, X: Any, y: Any, params: Mapping[str, Any]) -> None:
        best = clone(self.estimator).set_params(**clone(self.best_params_, safe=False))
        started = perf_counter()
        self.best_estimator_ = best.fit(X, y, **params)
        self.refit_time_ = perf_counter() - started
        if hasattr(best, "feature_names_in_"):
            self.feature_names_in_ = best.feature_names_in_
