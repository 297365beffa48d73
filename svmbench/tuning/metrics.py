"""The common scorers without their checks on input, which can take longer than a fit.

Each does scikit-learn's arithmetic in its order, and so gives exactly its value. None leaves an
unusual case, such as a fold that lacks a class, to scikit-learn.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from svmbench.formulation import Array

Weights = Array | None


def quick_score(name: str, estimator: Any, X: Any, y: Array, weights: Weights) -> float | None:
    """What the scorer of this name would give, where that is plain to see."""
    classes = getattr(estimator, "classes_", None)
    if y.ndim != 1 or y.size < 2 or (weights is not None and not weights.min() > 0):
        return None
    if classes is None:
        if name in _OF_ERRORS and y.dtype.kind in "fiu" and np.isfinite(y).all():
            target = y.astype(np.float64)[:, None]
            return _OF_ERRORS[name](target, target - estimator.predict(X)[:, None], weights)
        return None
    if name not in (*OF_LABELS, "roc_auc") or y.dtype.kind != classes.dtype.kind:
        return None
    actual = classes.searchsorted(y).clip(max=classes.size - 1)
    if (classes[actual] != y).any():
        return None
    if name == "accuracy":
        return float(np.average(estimator.predict(X) == y, weights=weights))
    if weights is not None or not (totals := np.bincount(actual, minlength=classes.size)).all():
        return None
    if name == "roc_auc":
        return _area(actual, estimator.decision_function(X)) if classes.size == 2 else None
    predicted = classes.searchsorted(estimator.predict(X))
    hits = np.bincount(actual[actual == predicted], minlength=classes.size)
    if name == "balanced_accuracy":
        return float(np.mean(hits / totals))
    f1 = 2 * hits / (totals + np.bincount(predicted, minlength=classes.size))
    if name == "f1_macro":
        return float(f1.mean())
    return float(f1[classes == 1][0]) if classes.size == 2 and 1 in classes.tolist() else None


def _area(positive: Array, values: Array) -> float:
    """Under the ROC curve, by trapezoids between its corners."""
    order = values.argsort(kind="stable")[::-1]
    ends = np.append(np.flatnonzero(np.diff(values[order])), values.size - 1)
    true = positive[order].cumsum(dtype=np.float64)[ends]
    false = 1 + ends - true
    if ends.size > 2:
        corners = np.r_[True, (np.diff(false, 2) != 0) | (np.diff(true, 2) != 0), True]
        true, false = true[corners], false[corners]
    return float(np.trapezoid(np.append(0, true) / true[-1], np.append(0, false) / false[-1]))


def _mean(column: Array, weights: Weights) -> float:
    return float(np.average(column, axis=0, weights=weights)[0])


def _r2(target: Array, errors: Array, weights: Weights) -> float | None:
    factor = 1.0 if weights is None else weights[:, None]
    spread = (factor * (target - _mean(target, weights)) ** 2).sum(axis=0)[0]
    return float(1 - (factor * errors**2).sum(axis=0)[0] / spread) if spread else None


OF_LABELS = ("accuracy", "balanced_accuracy", "f1", "f1_macro")
"""The scorers here that read only predicted classes."""
_OF_ERRORS: dict[str, Callable[[Array, Array, Weights], float | None]] = {
    "r2": _r2,
    "neg_mean_absolute_error": lambda _, errors, weights: -_mean(np.abs(errors), weights),
    "neg_mean_squared_error": lambda _, errors, weights: -_mean(errors**2, weights),
    "neg_root_mean_squared_error": lambda _, errors, weights: -np.sqrt(_mean(errors**2, weights)),
}
