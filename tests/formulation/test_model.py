import numpy as np
import pytest
from scipy import sparse
from sklearn.svm import SVC

from svmbench import InputError, certify, formulate
from svmbench.formulation import Model

rng = np.random.default_rng(0)
X, X_new = rng.normal(size=(50, 3)), rng.normal(size=(20, 3))
y = np.where(X[:, 0] + rng.normal(size=50) > 0, "yes", "no")


def alpha_of(peer):
    alpha = np.zeros(peer.shape_fit_[0])
    alpha[peer.support_] = np.abs(peer.dual_coef_[0])
    return alpha


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_matrix])
@pytest.mark.parametrize("kernel", ["linear", "poly", "rbf"])
def test_scikit_learns_alpha_gives_scikit_learns_model(kernel, layout):
    settings = {"kernel": kernel, "coef0": 1, "class_weight": {"yes": 2}}
    peer = SVC(tol=1e-9, **settings).fit(X, y)
    model = Model(certify(formulate(layout(X), y, **settings), alpha_of(peer)))
    assert model.bias == pytest.approx(peer.intercept_[0], abs=1e-4)
    assert model.decision_function(X_new) == pytest.approx(peer.decision_function(X_new), abs=1e-4)
    assert (model.predict(layout(X_new)) == peer.predict(X_new)).all()
    assert model.w == (pytest.approx(peer.coef_[0]) if kernel == "linear" else None)


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_moving_the_data_far_away_moves_the_model_with_it(kernel):
    settings = {"kernel": kernel, "gamma": 0.5}
    peer = SVC(tol=1e-9, **settings).fit(X, y)
    proof = certify(formulate(X + 1e8, y, **settings), alpha_of(peer))
    model = Model(proof)
    expected = pytest.approx(peer.decision_function(X_new), abs=1e-5)
    assert proof.holds(1e-6)
    assert model.decision_function(X_new + 1e8) == expected
    assert model.decision_function(sparse.csr_array(X_new + 1e8)) == expected
    if kernel == "linear":
        assert (X_new + 1e8) @ model.w + model.bias == expected


def test_a_precomputed_model_takes_a_column_for_every_row_given():
    weights = np.arange(50) % 3
    kept = weights > 0
    peer = SVC(kernel="linear", tol=1e-9).fit(X[kept], y[kept], weights[kept])
    qp = formulate(X @ X.T, y, kernel="precomputed", sample_weight=weights)
    model = Model(certify(qp, alpha_of(peer)))
    expected = peer.decision_function(X_new)
    assert model.decision_function(X_new @ X.T) == pytest.approx(expected, abs=1e-4)
    assert model.margin_width == pytest.approx(2 / np.linalg.norm(peer.coef_))
    with pytest.raises(InputError, match="takes 50"):
        model.predict(X_new)


def test_the_margin_of_two_points_is_their_distance():
    qp = formulate([[0, 0], [3, 4]], [0, 1], kernel="linear", C=np.inf)
    assert Model(certify(qp, [0.08, 0.08])).margin_width == pytest.approx(5)
    assert Model(certify(qp, [0, 0])).margin_width == np.inf
