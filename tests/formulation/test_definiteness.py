"""Which precomputed matrices are kernels, and what their rounding costs."""

import numpy as np
import pytest
from sklearn.metrics.pairwise import euclidean_distances, rbf_kernel

from svmbench import SVC, InputError, certify, formulate, solve

random = np.random.default_rng(0)
X = random.normal(size=(120, 3))
y = X[:, 0] + random.normal(size=120) > 0
SMOOTH = rbf_kernel(X, gamma=0.05)
SIGMOID = np.tanh(0.2 * X @ X.T)
STORED = {
    "float32": lambda K: K.astype(np.float32),
    "4 decimals": lambda K: K.round(4),
    "6 digits": lambda K: np.char.mod("%g", 37 * K).astype(float),
}


def with_entry(K, value):
    K = K.copy()
    K[0, 0] = value
    return K


@pytest.mark.parametrize("stored", [np.asarray, *STORED.values()])
@pytest.mark.parametrize(
    "K",
    [
        SIGMOID,
        with_entry(SIGMOID, 1e7),
        with_entry(SIGMOID, 1e30),
        SIGMOID * np.outer(*[np.r_[1e7, np.ones(119)]] * 2),
        SIGMOID + np.diag(np.arange(120) % 2 * 1e9),
    ],
)
def test_an_indefinite_matrix_is_refused_whatever_its_diagonal(K, stored):
    with pytest.raises(InputError, match="not positive semidefinite"):
        formulate(stored(K), y, kernel="precomputed")
    with pytest.raises(InputError, match="not positive semidefinite"):
        SVC(kernel="precomputed", C=1e-9).fit(stored(K), y)


def test_a_large_constant_excuses_nothing():
    with pytest.raises(InputError, match="not positive semidefinite"):
        formulate(SIGMOID + 1e7, y, kernel="precomputed")


@pytest.mark.parametrize("stored", STORED.values(), ids=STORED)
def test_a_rounded_kernel_is_solved_with_its_rounding_in_the_gap(stored):
    K = stored(SMOOTH).astype(float)
    assert np.linalg.eigvalsh(K)[0] < -1e-8
    qp = formulate(K, y, kernel="precomputed")
    solution = solve(qp)
    assert solution.converged
    unrounded = solve(formulate(SMOOTH * K[0, 0], y, kernel="precomputed")).certificate
    assert solution.certificate.objective == pytest.approx(unrounded.objective, rel=1e-4)
    alpha = solve(qp, tolerance=1e-10).alpha
    assert certify(qp, alpha, 0.1).gap > 1e-9 > certify(qp, alpha, 1e-9).gap


def test_a_local_optimum_of_a_rounded_kernel_is_not_certified():
    # Curvature of −2e-4 is within the rounding, and makes α = C far better than this α.
    K = np.array([[1.0001, 1.0002], [1.0002, 1.0001]])
    qp = formulate(K, [0, 1], kernel="precomputed", C=1e6)
    assert certify(qp, [1e3, 1e3]).gap > 0.99


def test_only_one_class_needs_definiteness_in_every_direction():
    K = -euclidean_distances(X, squared=True) / 2
    linear = solve(formulate(X, y, kernel="linear")).certificate.objective
    assert solve(formulate(K, y, kernel="precomputed")).certificate.objective == pytest.approx(
        linear
    )
    with pytest.raises(InputError, match="not positive semidefinite"):
        formulate(K, formulation="one_class", kernel="precomputed")


def test_one_huge_entry_does_not_hide_asymmetry():
    K = with_entry(SMOOTH, 1e12)
    K[3, 4] += 0.01
    with pytest.raises(InputError, match="symmetric"):
        formulate(K, y, kernel="precomputed")
