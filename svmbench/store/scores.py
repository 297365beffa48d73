"""How well a model predicts, by the metrics that suit its task.

They equal scikit-learn's, whose checks of their input would take longer than a small trial.
"""

from typing import Any, NamedTuple

import numpy as np

from svmbench.formulation import Array, Certificate, Matrix, Model, Task
from svmbench.formulation.certificate.primal import PrimalCertificate

_CLASS_METRICS = ("accuracy", "balanced_accuracy", "f1", "roc_auc")
METRICS = {
    Task.CLASSIFICATION: _CLASS_METRICS,
    Task.REGRESSION: ("rmse", "r2"),
    Task.NOVELTY: _CLASS_METRICS,
}


class Predictions(NamedTuple):
    """What `Model.predict` and `Model.decision_function` give for some rows."""

    predicted: Array
    values: Array


def predict_rows(model: Model, X: Matrix) -> Predictions:
    """Both, from one pass over the kernel."""
    predicted = []

    def decide(values: Array) -> Array:
        predicted.append(model.predictions(values))
        return model.decisions(values)

    values = model.summarised(X, decide)
    return Predictions(np.concatenate(predicted), values)


def predict_training_rows(
    model: Model, certificate: Certificate | PrimalCertificate
) -> Predictions:
    """For the rows of non-zero weight. One problem's certificate has their values already."""
    qp = certificate.qp
    if len(qp) == 1 and isinstance(certificate, Certificate):
        values = certificate.decision_values[: qp.gram.n]
        return Predictions(model.predictions(values[:, None]), values)
    X = qp.X
    if qp.kernel.name == "precomputed" and not qp.kept.all():
        X = np.zeros((qp.gram.n, qp.kept.size))
        X[:, qp.kept] = qp.X
    return predict_rows(model, X)


def scores(model: Model, y: Any, predicted: Array, values: Array) -> dict[str, float]:
    """The `METRICS` of the model's task, without any that these rows leave undefined.

    ``y`` has the labels that the model predicts, and may be None. F1 and ROC AUC are those of the
    second class, or of normal rows. With more classes they are means of each against the rest.
    """
    if y is None:
        return {}
    y = np.asarray(y).ravel()
    if model.task is Task.REGRESSION:
        squared = float(np.mean((y - predicted) ** 2))
        return {"rmse": squared**0.5} | ({"r2": 1 - squared / float(y.var())} if np.ptp(y) else {})
    right = predicted == y
    members = np.unique(y).searchsorted(y)
    if model.task is Task.NOVELTY or values.ndim == 1:
        positives = targets = model.classes[1:] if model.classes.size else np.ones(1)
    else:
        positives, targets = model.classes, np.union1d(y, predicted)
    columns = zip(positives, values.reshape(y.size, -1).T, strict=True)
    each: dict[str, Any] = {
        "accuracy": [np.count_nonzero(right) / y.size],
        "balanced_accuracy": np.bincount(members, right) / np.bincount(members),
        "f1": [_f1(y == label, predicted == label) for label in targets],
        "roc_auc": [_roc_auc(column[y == label], column[y != label]) for label, column in columns],
    }
    known = {name: [one for one in found if one is not None] for name, found in each.items()}
    return {name: float(sum(found) / len(found)) for name, found in known.items() if found}


def score_columns(part: str, model: Model, y: Any, found: Predictions) -> dict[str, float]:
    """`scores` as the result columns of "train" or "test"."""
    return {f"{part}_{name}": value for name, value in scores(model, y, *found).items()}


def score_answer(
    model: Model, proof: Certificate | PrimalCertificate, y: Any, X_test: Matrix, y_test: Any
) -> tuple[dict[str, Any], Predictions]:
    """The score columns, and the predictions for the test rows, or else for the training rows."""
    found = predict_training_rows(model, proof)
    columns = score_columns("train", model, None if y is None else y[proof.qp.kept], found)
    if X_test is None:
        return columns, found
    found = predict_rows(model, X_test)
    return columns | score_columns("test", model, y_test, found), found


def main_score(found: dict[str, float]) -> float | None:
    """The one of `scores` that stands for them all: accuracy, or R² for a regression."""
    return found.get("accuracy", found.get("r2"))


def _f1(actual: Array, claimed: Array) -> float | None:
    both = np.count_nonzero(actual) + np.count_nonzero(claimed)
    return 2 * np.count_nonzero(actual & claimed) / both if both else None


def _roc_auc(positive: Array, negative: Array) -> float | None:
    """The chance that a positive row has the higher value. A tie counts half."""
    if not (positive.size and negative.size):
        return None
    ordered = np.sort(negative)
    beaten = ordered.searchsorted(positive, "left") + ordered.searchsorted(positive, "right")
    return float(beaten.sum()) / 2 / positive.size / negative.size
