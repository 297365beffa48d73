"""`GridSearchCV` with transformers, scorers and metrics that modify their arguments."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import metrics, model_selection, svm
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MaxAbsScaler, StandardScaler

from svmbench import SVC, SVR, GridSearchCV

X = 50 + 10 * np.random.default_rng(0).normal(size=(150, 4))
LABELS = X[:, 0] + X[:, 1] > 100
GRID = {"svc__C": [1, 10, 100], "svc__gamma": [0.05, 0.2]}


def compute_accuracy(estimator, X, y):
    return (estimator.predict(X) == y).mean()


def assert_equal_scores(actual, expected):
    assert hasattr(actual, "gaps_"), "The search fell back to scikit-learn's."
    for key in (key for key in expected.cv_results_ if key.startswith("split")):
        np.testing.assert_allclose(
            actual.cv_results_[key], expected.cv_results_[key], atol=1e-4, err_msg=key
        )


@pytest.mark.parametrize("n_jobs", [1, 2])
@pytest.mark.parametrize(
    ("container", "scaler_class"),
    [(np.array, StandardScaler), (pd.DataFrame, StandardScaler), (sparse.csr_matrix, MaxAbsScaler)],
)
def test_in_place_transformer_scores_as_a_copying_one(container, scaler_class, n_jobs):
    scoring = {"first": compute_accuracy, "auc": "roc_auc", "second": compute_accuracy}
    options = {"cv": 3, "scoring": scoring, "refit": False, "return_train_score": True}
    rows = container(X.copy())
    pipeline = make_pipeline(scaler_class(copy=False), SVC(tol=1e-9))
    actual = GridSearchCV(pipeline, GRID, n_jobs=n_jobs, **options).fit(rows, LABELS)
    reference = make_pipeline(scaler_class(), svm.SVC(tol=1e-8))
    expected = model_selection.GridSearchCV(reference, GRID, **options).fit(X, LABELS)
    assert_equal_scores(actual, expected)
    np.testing.assert_array_equal(sparse.csr_matrix(rows).toarray(), X)


def test_refit_with_in_place_transformer_matches_scikit_learn():
    actual, expected = (
        search_class(
            make_pipeline(StandardScaler(copy=False), estimator), GRID, scoring=compute_accuracy
        ).fit(X.copy(), LABELS)
        for search_class, estimator in [
            (GridSearchCV, SVC(tol=1e-9)),
            (model_selection.GridSearchCV, svm.SVC(tol=1e-8)),
        ]
    )
    assert_equal_scores(actual, expected)
    np.testing.assert_allclose(
        actual.decision_function(X.copy()), expected.decision_function(X.copy()), atol=1e-3
    )


def score_shifted_rows(estimator, X, y):
    X += 0.5
    y *= 2
    return -np.abs(estimator.predict(X) - y).mean()


def compute_error_in_place(y, predicted, sample_weight):
    y -= predicted
    sample_weight *= np.abs(y)
    return -sample_weight.mean()


@pytest.mark.filterwarnings("ignore:The scoring .* does not support sample_weight")
@pytest.mark.parametrize("n_jobs", [1, 2])
@pytest.mark.parametrize("container", [np.array, pd.Series])
@pytest.mark.parametrize(
    "scoring", [score_shifted_rows, metrics.make_scorer(compute_error_in_place)], ids=["X", "y"]
)
def test_scorer_that_modifies_its_arguments_matches_scikit_learn(scoring, container, n_jobs):
    rows, weights = (X - 50) / 10, 1.0 + np.arange(150) % 3
    actual, expected = (
        search_class(
            estimator, {"C": [0.1, 1, 10], "gamma": [0.1, 1]}, cv=3, scoring=scoring, **options
        ).fit(rows, container(np.sin(rows[:, 0])), sample_weight=weights)
        for search_class, estimator, options in [
            (GridSearchCV, SVR(tol=1e-10), {"n_jobs": n_jobs}),
            (model_selection.GridSearchCV, svm.SVR(tol=1e-8), {}),
        ]
    )
    assert_equal_scores(actual, expected)
