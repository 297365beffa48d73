"""The metrics, against scikit-learn's."""

import numpy as np
import pytest
from sklearn import metrics
from sklearn.preprocessing import label_binarize

from svmbench import formulate, solve
from svmbench.formulation import Model
from svmbench.store.scores import predict_rows, predict_training_rows, scores

RANDOM = np.random.default_rng(0)
X, NEW = RANDOM.normal(size=(60, 2)), RANDOM.integers(-2, 3, size=(90, 2)).astype(float)


def fitted(X, y, **problem):
    proof = solve(formulate(X, y, **problem), "sklearn", 1e-4).certificate
    return Model(proof), proof


@pytest.mark.parametrize("names", [["no", "yes"], [3, 5, 7, 9]])
def test_a_classifiers_scores_are_scikit_learns_even_with_ties(names):
    y, truth = RANDOM.choice(names, 60), RANDOM.choice(names, 90)
    model, _ = fitted(X, y, C=10)
    predicted, values = model.predict(NEW), model.decision_function(NEW)
    average = {"pos_label": "yes"} if len(names) == 2 else {"average": "macro"}
    assert scores(model, truth, *predict_rows(model, NEW)) == pytest.approx(
        {
            "accuracy": metrics.accuracy_score(truth, predicted),
            "balanced_accuracy": metrics.balanced_accuracy_score(truth, predicted),
            "f1": metrics.f1_score(truth, predicted, **average),
            "roc_auc": metrics.roc_auc_score(label_binarize(truth, classes=names), values),
        }
    )


def test_a_regressions_scores_are_scikit_learns():
    model, _ = fitted(X, X[:, 0] + 1e6, formulation="epsilon_svr")
    truth, found = NEW[:, 0] + 1e6, predict_rows(model, NEW)
    assert scores(model, truth, *found) == pytest.approx(
        {
            "rmse": metrics.root_mean_squared_error(truth, found.predicted),
            "r2": metrics.r2_score(truth, found.predicted),
        }
    )
    assert list(scores(model, np.full(90, 0.1), *found)) == ["rmse"]


def test_rows_of_one_kind_have_no_roc_auc_and_rows_with_no_label_no_scores():
    model, _ = fitted(X, None, formulation="one_class")
    found = predict_rows(model, NEW)
    assert list(scores(model, np.ones(90), *found)) == ["accuracy", "balanced_accuracy", "f1"]
    assert scores(model, None, *found) == {}


@pytest.mark.parametrize("formulation", ["c_svc", "nu_svc", "epsilon_svr", "nu_svr", "one_class"])
@pytest.mark.parametrize("classes", [2, 3])
def test_the_training_rows_values_are_the_models(formulation, classes):
    K, weights = metrics.pairwise.rbf_kernel(X, gamma=3), np.arange(60) % 7
    problem = {"formulation": formulation, "kernel": "precomputed", "sample_weight": weights}
    model, proof = fitted(K, np.arange(60) % classes, **problem)
    expected = model.decision_function(K[weights > 0])
    assert predict_training_rows(model, proof).values == pytest.approx(expected, abs=1e-7)
