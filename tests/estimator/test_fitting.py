"""Solvers, weights, limits and warm starts."""

from itertools import combinations

import numpy as np
import pytest
from scipy import sparse
from sklearn import datasets, svm
from sklearn.calibration import CalibratedClassifierCV
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from svmbench import SVC, SVR, NuSVC, NuSVR, OneClassSVM, certify, formulate
from svmbench.formulation.matrices import to_dense
from tests.estimator.data import blobs


def test_a_precomputed_kernel_cross_validates_like_the_kernel_itself():
    X, y = blobs(classes=3)
    direct = cross_val_score(SVC(gamma=0.01, tol=1e-9), X, y)
    matrix = cross_val_score(SVC(kernel="precomputed", tol=1e-9), rbf_kernel(X, gamma=0.01), y)
    np.testing.assert_array_equal(matrix, direct)


@pytest.mark.parametrize("solver", ["cvxopt", "osqp", "sklearn", "lowrank", "gradient"])
def test_any_solver_gives_the_same_sparse_model(solver):
    X, y = blobs()
    native, other = (
        SVC(kernel="linear", tol=1e-7, solver=s).fit(X / 8, y) for s in ("smo", solver)
    )
    assert other.gap_ <= 1e-7
    np.testing.assert_allclose(other.coef_, native.coef_, atol=5e-3)
    assert other.support_.size <= native.support_.size + 2


def test_a_class_of_weight_zero_is_left_out():
    X, y = blobs(classes=3)
    weighted, removed = SVC(tol=1e-9).fit(X, y, y != 1), SVC(tol=1e-9).fit(X[y != 1], y[y != 1])
    assert weighted.classes_.tolist() == [0, 2]
    np.testing.assert_allclose(weighted.decision_function(X), removed.decision_function(X), 0, 1e-6)


def test_the_iteration_limit_warns():
    with pytest.warns(ConvergenceWarning, match="max_iter=2"):
        model = SVC(max_iter=2).fit(*blobs())
    assert (model.fit_status_, model.n_iter_.tolist()) == (1, [2])


@pytest.mark.parametrize("classes", [2, 3])
def test_a_warm_start_is_quicker_and_survives_new_settings(classes):
    X, y = blobs(900, classes)
    model = SVC(warm_start=True, C=10, tol=1e-7).fit(X, y)
    cold_steps = model.n_iter_.sum()
    assert model.fit(X, y).n_iter_.sum() < cold_steps / 5
    warm, cold = model.set_params(C=0.5).fit(X, y[::-1]), SVC(C=0.5, tol=1e-7).fit(X, y[::-1])
    np.testing.assert_allclose(warm.decision_function(X), cold.decision_function(X), atol=0.01)
    assert (warm.gap_ <= 1e-7).all()


def test_in_a_pipeline_a_parallel_search_and_a_calibration():
    X, y = datasets.load_breast_cancer(return_X_y=True, as_frame=True)
    pipeline = make_pipeline(StandardScaler().set_output(transform="pandas"), SVC())
    search = GridSearchCV(pipeline, {"svc__C": [1e-3, 10]}, cv=3, n_jobs=2).fit(X, y)
    assert search.best_params_ == {"svc__C": 10}
    assert list(search.best_estimator_[-1].feature_names_in_) == list(X.columns)
    chances = CalibratedClassifierCV(pipeline).fit(X, y).predict_proba(X)[:, 1]
    assert ((chances > 0.5) == y).mean() > 0.97


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_matrix])
@pytest.mark.parametrize("kernel", ["linear", "rbf", "poly"])
@pytest.mark.parametrize(("C", "tol"), [(1, 1e-3), (1e4, 1e-6)])
def test_each_pair_of_digits_has_the_gap_that_it_reports(layout, kernel, C, tol):
    X, y = datasets.load_digits(n_class=4, return_X_y=True)
    X = X * (X > 13) / 16
    settings = {"kernel": kernel, "C": C, "gamma": 0.1}
    model = SVC(**settings, tol=tol).fit(layout(X), y)
    alpha = np.zeros((3, len(y)))
    alpha[:, model.support_] = np.abs(to_dense(model.dual_coef_))
    for i, j in combinations(range(4), 2):
        rows = np.flatnonzero((y == i) | (y == j))
        qp = formulate(X[rows], y[rows], **settings)
        assert certify(qp, alpha[np.where(y[rows] == i, j - 1, i), rows]).holds(tol)


def test_newton_steps_that_only_stir_rounding_keep_to_the_limit():
    X = np.random.default_rng(3).normal(size=(6, 3)).round() + 1e6
    with pytest.warns(ConvergenceWarning):
        assert SVC(kernel="poly", max_iter=2000, tol=1e-9).fit(X, np.arange(6) % 2).n_iter_ <= 2000


def test_class_weights_multiply_the_weights_of_nu_svc():
    X, y = blobs()
    by_class = NuSVC(class_weight={0: 2}, tol=1e-9).fit(X, y)
    by_row = NuSVC(gamma=by_class.gamma_, tol=1e-9).fit(X, y, 2 - y)
    np.testing.assert_allclose(by_class.decision_function(X), by_row.decision_function(X), 0, 1e-6)


def test_class_weights_that_make_nu_infeasible_weigh_the_equivalent_c():
    X, y = blobs()
    C = np.abs(svm.NuSVC(tol=1e-9).fit(X, y).dual_coef_).max()
    expected = svm.SVC(C=C, class_weight={0: 20}, tol=1e-9).fit(X, y).decision_function(X)
    with pytest.warns(UserWarning, match="at most 0.0952"):
        model = NuSVC(class_weight={0: 20}, tol=1e-9).fit(X, y)
    np.testing.assert_allclose(model.decision_function(X), expected, atol=1e-3)


def test_an_infinite_c_keeps_every_row_in_the_tube():
    X, y = datasets.make_regression(60, 30, random_state=0)
    model = SVR(C=np.inf, epsilon=2).fit(X, y)
    assert np.abs(model.predict(X) - y).max() == pytest.approx(2)
    expected = svm.SVR(C=np.inf, epsilon=2, tol=1e-7).fit(X, y).predict(X / 2)
    np.testing.assert_allclose(model.predict(X / 2), expected, atol=1e-3)


@pytest.mark.parametrize("kind", [NuSVC, SVR, NuSVR, OneClassSVM])
def test_every_estimator_warm_starts(kind):
    X, y = blobs(900)
    model = kind(warm_start=True, tol=1e-6).fit(X, y)
    cold_steps = np.sum(model.n_iter_)
    assert np.sum(model.fit(X, y).n_iter_) < cold_steps / 3


def test_verbose_prints_the_gap(capsys):
    SVC().fit(*blobs())
    assert not capsys.readouterr().out
    model = SVC(verbose=True).fit(*blobs())
    assert f"gap {model.gap_[0]:.1e}" in capsys.readouterr().out
