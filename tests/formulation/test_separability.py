import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.optimize import linprog

from svmbench import formulate, solve
from svmbench.formulation import is_separable


def separable(X, y, **settings):
    return is_separable(formulate(X, y, C=np.inf, **{"kernel": "linear"} | settings))


@given(
    seed=st.integers(0, 10**6),
    rows=st.integers(3, 150),
    features=st.integers(1, 12),
    distance=st.sampled_from([0, 1, 3]),
    scale=st.sampled_from([1e-6, 1, 1e6]),
    offset=st.sampled_from([0, 1e6]),
    layout=st.sampled_from([np.asarray, sparse.csr_matrix]),
)
def test_it_agrees_with_a_linear_programme(seed, rows, features, distance, scale, offset, layout):
    y = np.arange(rows) % 2 * 2 - 1
    X = np.round(
        np.random.default_rng(seed).normal(size=(rows, features)) + distance * y[:, None] / 2
    )
    plane = linprog(
        np.zeros(features + 1),
        A_ub=-y[:, None] * np.c_[X, np.ones(rows)],
        b_ub=-np.ones(rows),
        bounds=(None, None),
    )
    assert separable(layout((X + offset) * scale), y) is (plane.status == 0)


def test_the_kernel_decides():
    X, y = np.array([[1, 1], [-1, -1], [1, -1], [-1, 1]]), [1, 1, -1, -1]
    assert separable(X, y) is False
    assert separable(X @ X.T, y, kernel="precomputed") is False
    assert separable(X, y, kernel="poly", degree=2) is True
    assert separable(X, y, kernel="rbf") is True


@pytest.mark.parametrize("kernel", ["linear", "poly", "rbf"])
def test_one_point_with_both_labels_among_many(kernel):
    X = np.random.default_rng(0).normal(size=(300, 2))
    y = X[:, 0] > 0
    X[:, 0] += np.where(y, 1, -1)
    assert separable(X, y, kernel=kernel) is True
    assert separable(np.r_[X, X[[101]]], np.r_[y, ~y[[101]]], kernel=kernel) is False


@pytest.mark.parametrize(("gap", "expected"), [(1e-5, True), (1e-8, False), (0, False)])
def test_hulls_touch_below_a_millionth_of_the_datas_size(gap, expected):
    assert separable([[0, 0], [0, 1], [gap, 0], [gap, 1]], [0, 0, 1, 1]) is expected


def test_with_no_time_it_stays_undecided():
    assert is_separable(formulate([[0], [1]], [0, 1], C=np.inf), seconds=0) is None


def test_a_tiny_margin_is_accepted_whatever_the_order_of_the_rows():
    """Duplicate rows of both classes leave ‖w‖² near 1e-14 × (Σα)², where rounding varies."""
    generator = np.random.RandomState(0)
    X = generator.uniform(size=(40, 3))
    X[X < 0.6] = 0
    y = generator.randint(0, 3, size=40)
    for seed in range(12):
        order = np.random.default_rng(seed).permutation(40)
        family = formulate(X[order], y[order], formulation="nu_svc", nu=0.3)
        assert solve(family, tolerance=1e-4).certificate.gap < 1
