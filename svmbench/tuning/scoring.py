"""Scores all the models of one fold and kernel."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from copy import copy, deepcopy
from dataclasses import dataclass
from inspect import signature
from typing import Any

import numpy as np
from sklearn.base import is_classifier
from sklearn.metrics import get_scorer

from svmbench.estimator import BaseSvm
from svmbench.estimator.plain_input import row_count
from svmbench.formulation import Array, Family
from svmbench.tuning.folds import Rows
from svmbench.tuning.metrics import OF_LABELS, quick_score
from svmbench.tuning.stack import ModelStack

Scores = dict[str, Any]
"""For each scorer, a number, a function's dictionary of numbers, or the exception it raised."""
_MOST_VALUES = 2**24


@dataclass(frozen=True)
class Scorer:
    """A scikit-learn scorer. ``name`` is what `get_scorer` knows it by, if that is known."""

    call: Callable[..., Any]
    name: str = ""

    @classmethod
    def of(cls, scoring: Any, estimator: BaseSvm) -> "Scorer":
        if scoring is None:
            scoring = "accuracy" if is_classifier(estimator) else "r2"
        return cls(get_scorer(scoring), scoring if isinstance(scoring, str) else "")

    @property
    def reads_only_predictions(self) -> bool:
        """True of `make_scorer`'s. A function of the user's may look at anything."""
        return type(self.call) is type(_ACCURACY)

    @property
    def accepts_sample_weight(self) -> bool:
        """Whether scikit-learn's search would pass ``sample_weight`` to this scorer."""
        if self.reads_only_predictions:
            return self.call._accept_sample_weight()  # type: ignore[attr-defined]
        return "sample_weight" in signature(self.call).parameters

    def __call__(self, estimator: BaseSvm, rows: Rows, around: Callable[[Any], Any] | None) -> Any:
        if self.name and rows.y is not None:
            score = quick_score(self.name, estimator, rows.X, np.asarray(rows.y), rows.weights)
            if score is not None:
                return score
        # Metrics, scorers and transformers may modify their arguments, so they receive copies.
        X, labels = rows.X, () if rows.y is None else (deepcopy(rows.y),)
        if not self.reads_only_predictions:
            assert rows.copy_input
            estimator, X = around(estimator) if around else estimator, rows.copy_input()
        if rows.weights is not None:
            if self.accepts_sample_weight:
                return self.call(estimator, X, *labels, sample_weight=rows.weights.copy())
            message = (
                f"The scoring {self.call} does not support sample_weight, so it is unweighted."
            )
            warnings.warn(message, stacklevel=2)
        return self.call(estimator, X, *labels)


_ACCURACY = get_scorer("accuracy")


def score_models(
    estimators: Sequence[BaseSvm],
    family: Family,
    rows: Rows,
    scorers: Mapping[str, Scorer],
    around: Callable[[Any], Any] | None,
) -> list[Scores]:
    """Each estimator's scores. They were fitted on the rows of ``family``, with its kernel."""
    # With many classes, all the models' values for all the rows might not fit in memory.
    at_once = max(_MOST_VALUES // (estimators[0].model_.biases.size * max(row_count(rows.X), 1)), 1)
    found: list[Scores] = []
    for start in range(0, len(estimators), at_once):
        some = estimators[start : start + at_once]
        for estimator, values in zip(some, _values(some, family, rows.X, scorers), strict=True):
            estimator._known_values = None if values is None else (rows.X, values)
            found.append({})
            for key, scorer in scorers.items():
                try:
                    found[-1][key] = scorer(estimator, rows, around)
                except Exception as error:
                    found[-1][key] = error
            del estimator._known_values
    return found


def _values(
    estimators: Sequence[BaseSvm], family: Family, X: Any, scorers: Mapping[str, Scorer]
) -> Sequence[Array | None]:
    """Each model's decision values, or None where it is to find them itself."""
    first = estimators[0]
    names = [scorer.name for scorer in scorers.values() if scorer.reads_only_predictions]
    if first.model_.planes is not None or len(estimators) == 1 or not names:
        return [None] * len(estimators)
    stacked = copy(first)
    stacked._model = ModelStack([each.model_ for each in estimators], family)
    signs_only = set(names) <= set(OF_LABELS) and not getattr(first, "break_ties", False)
    try:
        values = stacked._summarised(X, np.asarray, signs_only=signs_only)
    except Exception:  # each scorer then meets the fault, and reports it
        return [None] * len(estimators)
    return np.hsplit(values, len(estimators))
