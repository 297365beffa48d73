"""The stated gap against exact rational arithmetic, where float64 alone would be wrong."""

import sys
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.metrics.pairwise import rbf_kernel

from svmbench import certify, formulate, solve
from svmbench.formulation import FORMULATIONS, Kernel
from svmbench.formulation.certificate.double_double import DoubleDouble
from svmbench.formulation.certificate.precise import precise_product
from tests.formulation.exact import exact_gap, stated_and_exact_gaps

YEARS = np.array([[1999.55], [2000.12], [1999.18], [2000.24], [1999.3], [1999.07]])


@pytest.mark.parametrize("formulation", FORMULATIONS)
def test_no_stated_gap_is_below_the_exact_one(formulation):
    gaps = np.array([stated_and_exact_gaps(seed, formulation) for seed in range(150)])
    stated, exact = gaps[..., 0], gaps[..., 1]
    assert np.argwhere(stated < exact).tolist() == []
    assert (stated <= 1e-6).sum() >= 0.9 * (exact <= 5e-7).sum() > 80


@pytest.mark.parametrize("formulation", ["c_svc", "epsilon_svr", "nu_svr"])
def test_no_stated_gap_is_below_the_exact_one_beside_outliers(formulation):
    gaps = np.array([stated_and_exact_gaps(seed, formulation, 1e-6, True) for seed in range(100)])
    stated, exact = gaps[..., 0], gaps[..., 1]
    assert np.argwhere(stated < exact).tolist() == []
    assert (stated <= 1e-6).sum() >= 0.8 * (exact <= 5e-7).sum() > 40


@pytest.mark.parametrize("degree", [2, 3])
def test_years_under_a_polynomial_kernel_earn_no_false_certificate(degree):
    qp = formulate(YEARS + 24, [0, 1, 1, 0, 1, 1], kernel="poly", degree=degree, gamma="auto")
    proof = solve(qp).certificate
    assert proof.gap >= exact_gap(qp, proof.alpha) > 1e-6


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_matrix])
def test_a_good_answer_certifies_where_float64_cannot_show_it(layout):
    # The two points are (1e6)² and (1e6 + 1)² in feature space, and K is near 1e24.
    qp = formulate(layout([[1e6], [1e6 + 1]]), [0, 1], kernel="poly", degree=2, gamma=1, C=np.inf)
    alpha = np.full(2, 2 / (2e6 + 1) ** 2)
    assert certify(qp, alpha).holds(1e-9)
    assert certify(qp, alpha * 1.01).gap == pytest.approx(1e-4, rel=1e-3)


def test_the_tolerance_decides_when_more_digits_are_used():
    X = np.random.default_rng(0).normal(size=(200, 3))
    qp = formulate(X, X[:, 0] + X[::-1, 1] > 0, C=100)
    alpha = solve(qp, "smo", 1e-12).alpha
    assert certify(qp, alpha, 1e-12).gap <= 1e-12 < certify(qp, alpha, 1e-3).gap


@given(
    st.integers(0, 10**6),
    st.sampled_from(["linear", "poly", "precomputed"]),
    st.sampled_from([np.asarray, sparse.csr_matrix]),
)
def test_each_product_is_within_its_own_error_bound(seed, kernel, layout):
    random = np.random.default_rng(seed)
    X = random.normal(size=(9, 3)) * 10.0 ** random.integers(-3, 4, 3) + random.choice([0, 1e7], 3)
    given = X @ X.T if kernel == "precomputed" else X
    gram = formulate(layout(given), np.arange(9) % 2, kernel=kernel, gamma=0.3, coef0=1).gram
    beta = random.normal(size=9) * 10.0 ** random.integers(-9, 9, 9)
    exactly = np.vectorize(Fraction)
    moved = exactly(given) - (0 if gram.origin is None else exactly(gram.origin))
    K = {"precomputed": moved, "linear": moved @ moved.T}.get(kernel)
    K = (Fraction(0.3) * (moved @ moved.T) + 1) ** 3 if K is None else K
    expected = K @ exactly(beta)
    (high, low), errors = precise_product(gram, np.arange(9), DoubleDouble(beta, 0 * beta))
    plain_errors = gram.product_error(beta)
    assert (abs(exactly(high) + exactly(low) - expected) <= errors).all()
    assert (abs(exactly(gram.centred.product(beta)) - expected) <= plain_errors).all()
    assert (errors < 1e-6 * plain_errors).all()


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_matrix])
def test_precise_rbf_values_between_far_clusters(layout):
    X = np.array([[0.0], [0.5], [2.0**30], [2.0**30 + 0.25]])
    gram = formulate(layout(X), [0, 1, 0, 1], gamma=2).gram
    beta = DoubleDouble(np.array([0.0, 1, 0, 1]), np.zeros(4))
    (high, _), errors = precise_product(gram, np.arange(4), beta)
    np.testing.assert_allclose(high, [np.exp(-0.5), 1, np.exp(-0.125), 1], rtol=1e-12)
    assert errors.max() < 1e-6


def test_rounding_residue_makes_no_support_vector():
    qp = formulate([[0], [2], [3]], [0, 1, 1], kernel="linear", C=10)
    assert certify(qp, [0.5, 0.5, 9e-17]).alpha.tolist() == [0.5, 0.5, 0]


def test_a_huge_row_keeps_its_tiny_alpha():
    qp = formulate([[0, 0], [2, 0], [0, 1e9]], [0, 1, 1], kernel="linear", C=10)
    assert certify(qp, [0.5, 0.5, 2e-18]).alpha[2] == 2e-18


@pytest.mark.parametrize("balancing_steps", [0, 5])
def test_an_error_in_the_total_is_mended_or_else_counted(balancing_steps, monkeypatch):
    # 0.1 + 0.2 is not 0.3, no α is free to make up the difference, and 1e15 magnifies it.
    repair = sys.modules["svmbench.formulation.certificate.repair"]
    monkeypatch.setattr(repair, "_BALANCING_STEPS", balancing_steps)
    X = np.array([[1.0], [2], [0]]) + 1e15
    qp = formulate(X, [1, 1, 0], kernel="linear", sample_weight=[0.1, 0.2, 0.3])
    proof = certify(qp, qp.ub)
    assert proof.gap >= exact_gap(qp, proof.alpha)
    assert proof.holds(1e-9) == bool(balancing_steps)


def test_one_infeasible_pair_spoils_a_family():
    family = formulate([[0], [1], [2]], [0, 1, 2], kernel="linear", C=10)
    assert certify(family, [2, 2, 0.5, 0.5, 2, 2]).holds(1e-9)
    assert certify(family, [2, 2, 0.5, 0.5, 2, 3]).dual_infeasibility == pytest.approx(0.2)


@pytest.mark.parametrize("rows", [5, 700, 9000])
def test_a_symmetric_product_equals_the_plain_one(rows):
    random = np.random.default_rng(0)
    X, beta = random.normal(size=(rows, 3)), random.normal(size=rows) * (random.random(rows) < 0.7)
    beta[1500:8500] = 0
    expected = rbf_kernel(X, X[beta != 0], gamma=0.5) @ beta[beta != 0]
    np.testing.assert_allclose(Kernel("rbf", 0.5).product(X, X, beta), expected, atol=1e-11)
