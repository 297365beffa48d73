"""Platt's sigmoids from decision values to probabilities, kept as plain arrays."""

from typing import Any

import numpy as np
from scipy.special import log_expit, softmax
from sklearn import config_context
from sklearn.utils import check_random_state

from svmbench._util.forking import importing
from svmbench.formulation import Array
from svmbench.formulation.svms import TrainingSet

_FOLDS = 5


def without_class_weights(data: TrainingSet) -> TrainingSet:
    return data._replace(weights=data.weights / data.class_factors[data.labels])


def calibration_folds(labels: Array, random_state: Any) -> list[tuple[Array, Array]]:
    """Stratified folds. A class's only row is never left out of training, or it would vanish."""
    order = check_random_state(random_state or 0).permutation(labels.size)
    folds = np.empty(labels.size, np.intp)
    folds[order[labels[order].argsort(kind="stable")]] = np.arange(labels.size) % _FOLDS
    alone = np.bincount(labels)[labels] == 1
    return [
        (np.flatnonzero((folds != fold) | alone), np.flatnonzero(folds == fold))
        for fold in np.unique(folds)
    ]


def fit_sigmoids(classifier: Any, data: TrainingSet, folds: list[tuple[Array, Array]]) -> Array:
    """The slopes and the offsets: one sigmoid for two classes, or else one for each class."""
    with importing:
        from sklearn.calibration import CalibratedClassifierCV

    # The classifier applies the classes' weights itself, and they must not bend the probabilities.
    weights = without_class_weights(data).weights
    with config_context(enable_metadata_routing=False):
        calibrated = CalibratedClassifierCV(classifier, cv=folds, ensemble=False)
        calibrated.fit(data.gram.X, data.labels, sample_weight=weights)
    return np.array(
        [[each.a_, each.b_] for each in calibrated.calibrated_classifiers_[0].calibrators]
    ).T


def probabilities(sigmoids: Array, decisions: Array) -> Array:
    """A column for each class, from a one-against-the-rest decision function."""
    logits = -(sigmoids[0] * decisions + sigmoids[1])
    if logits.ndim == 1:
        logits = np.column_stack([-logits, logits])
    return softmax(log_expit(logits), axis=1)
