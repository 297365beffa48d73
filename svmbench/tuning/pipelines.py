"""From an estimator or pipeline, its candidates and its splits, to tasks."""

from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.utils import _safe_indexing, get_tags, indexable

from svmbench.errors import InputError
from svmbench.estimator import SVC, SVR, BaseSvm, NuSVC, NuSVR, OneClassSVM
from svmbench.estimator.plain_input import row_count
from svmbench.formulation import Array
from svmbench.tuning.folds import Fold, LazyFold, Rows
from svmbench.tuning.scoring import Scorer
from svmbench.tuning.tasks import PATH_PARAMETERS, FoldTask

ESTIMATORS = {kind._formulation.name: kind for kind in (SVC, NuSVC, SVR, NuSVR, OneClassSVM)}


@dataclass(frozen=True, eq=False)
class Group:
    """Candidates that differ only in `PATH_PARAMETERS`. ``whole`` is the estimator for them."""

    whole: Any
    preprocessing: int
    settings: dict[int, dict[str, Any]]


@dataclass(frozen=True, eq=False)
class SearchData:
    """What `fit` was given."""

    X: Any
    y: Any
    fit_params: Mapping[str, Any]
    train_scores: bool

    def cut(self, rows: Array, columns: Array | None) -> tuple[Any, Any]:
        """Copy these rows of X and y. ``columns`` are a precomputed kernel's training rows."""
        X = _safe_indexing(self.X, rows)
        if columns is not None:
            if np.shape(self.X) != (row_count(self.X),) * 2:
                raise InputError(f"A precomputed kernel must be square, not {np.shape(self.X)}.")
            X = _safe_indexing(X if hasattr(X, "shape") else np.array(X), columns, axis=1)
        return X, None if self.y is None else _safe_indexing(self.y, rows)

    def params_for(self, rows: Array) -> dict[str, Any]:
        """``fit_params``, where one with a value for each row is cut to these rows."""

        def cut(value: Any) -> Any:
            listed = isinstance(value, list | tuple) or getattr(value, "ndim", 0) > 0
            by_row = listed and row_count(value) == row_count(self.X)
            return _safe_indexing(indexable(value)[0], rows) if by_row else value

        return {name: cut(value) for name, value in self.fit_params.items()}


def final_step(estimator: Any) -> Any:
    return estimator.steps[-1][1] if type(estimator) is Pipeline and estimator.steps else estimator


def _prefix(estimator: Any) -> str:
    """What the final step's parameters begin with."""
    return "" if final_step(estimator) is estimator else f"{estimator.steps[-1][0]}__"


def group_candidates(
    estimator: Any, candidates: Sequence[dict[str, Any]], fit_params: Mapping[str, Any]
) -> list[Group] | None:
    """None if any candidate is not one of our estimators, fitted in the usual way."""
    prefix, groups = _prefix(estimator), {}
    if any(name.startswith(prefix) and name != f"{prefix}sample_weight" for name in fit_params):
        return None
    if prefix and not all("__" in name for name in fit_params):
        return None
    on_path = {prefix + name: name for name in PATH_PARAMETERS}
    preprocessings: dict[Any, int] = {}
    for number, candidate in enumerate(candidates):
        shared = {name: value for name, value in candidate.items() if name not in on_path}
        if (key := _identity(shared)) not in groups:
            whole = clone(estimator).set_params(**clone(shared, safe=False))
            # A subclass may fit in its own way.
            if type(final_step(whole)) not in ESTIMATORS.values() or _prefix(whole) != prefix:
                return None
            before = {name: value for name, value in shared.items() if not name.startswith(prefix)}
            cut = _identity(before), final_step(whole).kernel == "precomputed"
            groups[key] = Group(whole, preprocessings.setdefault(cut, len(preprocessings)), {})
        own = {on_path[name]: value for name, value in candidate.items() if name in on_path}
        if not own.keys() <= vars(final_step(groups[key].whole)).keys():
            return None  # and scikit-learn says which parameter is unknown
        groups[key].settings[number] = own
    return list(groups.values())


def _identity(parameters: Mapping[str, Any]) -> tuple[Any, ...]:
    """Equal for equal parameters. A grid hands out the same objects, but an array new numbers."""
    return tuple(
        (name, type(value), value if np.isscalar(value) else id(value))
        for name, value in sorted(parameters.items())
    )


def make_tasks(
    groups: Sequence[Group],
    splits: Sequence[tuple[Array, Array]],
    data: SearchData,
    scoring: Mapping[str, Any],
) -> list[FoldTask]:
    folds: dict[tuple[int, int], LazyFold] = {}
    tasks = []
    for group in groups:
        svm = final_step(group.whole)
        scorers = {key: Scorer.of(each, svm) for key, each in scoring.items()}
        for split, (train, test) in enumerate(splits):
            fold = LazyFold(partial(_prepare, group.whole, data, train, test))
            fold = folds.setdefault((group.preprocessing, split), fold)
            tasks.append(FoldTask(split, fold, svm, group.settings, scorers, group.preprocessing))
    return tasks


def _prepare(whole: Any, data: SearchData, train: Array, test: Array) -> Fold:
    """Fit the steps before the SVM, on the training rows alone."""
    columns = train if get_tags(whole).input_tags.pairwise else None
    (raw, y), params = data.cut(train, columns), data.params_for(train)
    sample_weight = params.pop(f"{_prefix(whole)}sample_weight", None)
    X, steps = raw, None
    if _prefix(whole) and len(whole) > 1:
        steps = copy(whole)
        steps.steps = [*whole.steps[:-1], (whole.steps[-1][0], "passthrough")]
        X = (steps := clone(steps)).fit_transform(raw, y, **params)

    def to_score(rows: Array) -> Rows:
        X, y = data.cut(rows, columns)
        # As in scikit-learn, weights that name a pipeline's step do not reach the scorers.
        if (weights := data.params_for(rows).get("sample_weight")) is not None:
            weights = np.broadcast_to(np.asarray(weights, np.float64), row_count(X))
        for _, step in steps.steps if steps else ():
            X = X if step in (None, "passthrough") else step.transform(X)
        return Rows(X, y, weights, lambda: data.cut(rows, columns)[0])

    def around(svm: BaseSvm) -> Any:
        pipeline = copy(steps or whole)
        pipeline.steps = [*pipeline.steps[:-1], (whole.steps[-1][0], svm)]
        return pipeline

    scored = {"test": to_score(test)} | ({"train": to_score(train)} if data.train_scores else {})
    return Fold(X, y, sample_weight, scored, around if _prefix(whole) else None)
