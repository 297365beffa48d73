"""Solvers that give a hyperplane, against LIBSVM's."""

import numpy as np
import pytest
from scipy import sparse
from sklearn import datasets, preprocessing, svm

import svmbench
from svmbench import formulate, solve

WINE, KINDS = datasets.load_wine(return_X_y=True)
WINE = preprocessing.scale(WINE)[:, :4]
WEIGHTS = np.arange(178) % 3 + 1.0


@pytest.mark.parametrize(("solver", "tolerance"), [("liblinear", 1e-6), ("sgd", 1e-3)])
@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_matrix])
@pytest.mark.parametrize("y", [KINDS == 2, KINDS, KINDS + 2000.5], ids=["two", "three", "target"])
def test_the_plane_is_libsvms(solver, tolerance, layout, y):
    regression, moved = y.dtype == float, WINE + np.array([1e3, 0, 0, 0])
    name, peer = ("epsilon_svr", svm.SVR) if regression else ("c_svc", svm.SVC)
    peer = peer(kernel="linear", C=0.1, tol=1e-9).fit(WINE, y, WEIGHTS)
    problem = {"formulation": name, "kernel": "linear", "C": 0.1, "sample_weight": WEIGHTS}
    found = solve(formulate(layout(moved), y, **problem), solver, tolerance)
    assert found.converged
    # scikit-learn's pairs are positive for their first class.
    expected = -peer.coef_ if len(peer.coef_) > 1 else peer.coef_[0]
    assert found.alpha.w == pytest.approx(expected, abs=10 * tolerance**0.5)
    agree = np.isclose(found.certificate.model.predict(moved), peer.predict(WINE), 0, 0.1)
    assert agree.mean() > 0.98


def test_a_penalised_bias_does_not_certify():
    qp = formulate(WINE, KINDS == 2, kernel="linear", C=0.1)
    assert not solve(qp, "liblinear", options={"intercept_scaling": 0.01}).converged


def test_an_estimator_refuses_a_solver_with_no_alpha():
    with pytest.raises(svmbench.InputError, match="needs α"):
        svmbench.SVC(kernel="linear", solver="liblinear").fit(WINE, KINDS)


@pytest.mark.parametrize(("solver", "tolerance"), [("liblinear", 1e-6), ("sgd", 1e-2)])
def test_wide_sparse_rows_with_a_bias_certify(solver, tolerance):
    X = sparse.random(200, 100, 0.05, "csr", random_state=0)
    qp = formulate(X, X @ np.cos(np.arange(100)) > 0.5, kernel="linear")
    assert solve(qp, solver, tolerance).converged
