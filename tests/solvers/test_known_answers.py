"""Answers from R's LowRankQP, from LIBSVM's output and from the practical guide."""

import numpy as np
import pytest
from sklearn.datasets import load_svmlight_file
from sklearn.preprocessing import MinMaxScaler

import svmbench
from svmbench.datasets import Source, load
from svmbench.formulation import Model
from svmbench.solvers.registry import solver_class, solver_names

MAIN = ["smo", "cvxopt", "quadprog", "osqp", "cvxpy"]
DUAL = [name for name in solver_names() if not solver_class(name).primal]
# LIBSVM's float32 cache holds its gap above 1e-8.
EXACT = [name for name in DUAL if name not in ("sklearn", "libsvm")]


@pytest.mark.parametrize("C", [0.1, 1, 10])
@pytest.mark.parametrize("kernel", ["linear", "rbf"])
@pytest.mark.parametrize("solver", MAIN)
def test_ordinary_problems_certify(overlapping, solver, kernel, C):
    qp = svmbench.formulate(*overlapping(200, 8), kernel=kernel, C=C)
    assert svmbench.certify(qp, svmbench.solve(qp, solver, 1e-6, threads=1).alpha).holds(1e-6)


@pytest.mark.parametrize("solver", EXACT)
def test_the_worked_example(solver):
    data = load(Source(name="worked_example", builtin="worked_example"), 0).split()
    qp = svmbench.formulate(data.X, data.y, kernel="linear", C=np.inf)
    proof = svmbench.solve(qp, solver, 1e-8, threads=1).certificate
    model = Model(proof)
    assert proof.holds(1e-8)
    assert (proof.support.nonzero()[0] + 1).tolist() == [5, 16]
    allowed = np.sqrt(2 * 1e-8 * proof.primal_objective)
    assert proof.alpha[proof.support] == pytest.approx(0.4487130, abs=allowed)
    assert model.w == pytest.approx([0.7635887702, 0.5606764940], abs=allowed)
    assert model.bias == pytest.approx(-0.1983831047, abs=allowed)
    assert (model.predict(data.X_test) == data.y_test).sum() == 33


@pytest.mark.parametrize("solver", [*MAIN, "auto", "piqp", "sklearnex"])
def test_heart_scale(public_data, solver):
    X, y = load_svmlight_file(str(public_data("heart_scale.svm.gz")))
    proof = svmbench.solve(svmbench.formulate(X, y, gamma=1 / 13), solver, 1e-8).certificate
    assert proof.holds(1e-8)
    assert proof.objective == pytest.approx(-100.87729, abs=1e-5)
    assert Model(proof).bias == pytest.approx(-0.4245, abs=1e-4)
    assert (proof.support.sum(), (proof.alpha > 1 - 1e-3).sum()) == (132, 107)
    assert (Model(proof).predict(X) == y).sum() == 234


@pytest.mark.parametrize("solver", ["cvxopt", "cvxpy", "piqp"])
def test_the_factored_form_is_stable_on_unscaled_features(public_data, solver):
    X, y = load_svmlight_file(str(public_data("spambase.svm.gz")))
    rows = np.random.default_rng(0).permutation(y.size)[:1000]
    solution = svmbench.solve(svmbench.formulate(X[rows], y[rows], kernel="linear"), solver, 1e-8)
    assert (solution.form, solution.converged) == ("factored", True)


@pytest.mark.parametrize(
    ("name", "gamma", "C", "right"), [("svmguide1", 2, 2, 3875), ("svmguide3", 0.125, 128, 36)]
)
def test_smo_reproduces_the_practical_guide(public_data, name, gamma, C, right):
    X, y = load_svmlight_file(str(public_data(f"{name}.svm.gz")))
    X_test, y_test = load_svmlight_file(str(public_data(f"{name}.t.svm.gz")), n_features=X.shape[1])
    scaler = MinMaxScaler((-1, 1)).fit(X.toarray())
    qp = svmbench.formulate(scaler.transform(X.toarray()), y, gamma=gamma, C=C)
    proof = svmbench.solve(qp, "smo", 1e-6).certificate
    assert proof.holds(1e-6)
    assert (Model(proof).predict(scaler.transform(X_test.toarray())) == y_test).sum() == right


@pytest.mark.parametrize("solver", [name for name in DUAL if name != "libsvm"])
def test_weights_sparsity_and_offset_together(overlapping, solver):
    """The peer is scikit-learn, called directly on rows that are repeated instead of weighted."""
    from scipy import sparse
    from sklearn.svm import SVC

    X, y = overlapping(40)
    X[np.abs(X) < 0.5] = 0
    counts = np.arange(40) % 3
    kernel = "rbf" if "rbf" in solver_class(solver).kernels else "linear"
    settings = {"kernel": kernel, "gamma": 0.3, "class_weight": {1: 2.0, -1: 1.0}}
    peer = SVC(tol=1e-9, **settings).fit(X.repeat(counts, axis=0), y.repeat(counts))
    moved = sparse.csr_array(X + np.array([1e4, 0, 0, 0]))
    qp = svmbench.formulate(moved, y, sample_weight=counts, **settings)
    proof = svmbench.solve(qp, solver, 1e-6).certificate
    assert proof.holds(1e-6)
    assert Model(proof).decision_function(moved) == pytest.approx(
        peer.decision_function(X), abs=0.02
    )
