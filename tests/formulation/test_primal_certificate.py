"""The primal certificate's bounds, against exact arithmetic."""

from fractions import Fraction

import numpy as np
import pytest
from scipy import sparse

from svmbench import Hyperplane, formulate, solve
from svmbench.errors import SolverError, UnsupportedError
from svmbench.formulation import Model
from svmbench.formulation.certificate.primal import certify_hyperplane, lower_bounds
from svmbench.formulation.matrices import to_dense

exact = np.vectorize(Fraction, otypes=[object])


def exact_target(qp):
    if not qp.formulation.is_regression:
        return exact(qp.y)
    return exact(qp.labels[qp.rows]) - Fraction(qp.formulation.epsilon) * exact(qp.y)


def exact_primal(qp, plane):
    w = exact(plane.w)
    values = (exact(to_dense(qp.X)) @ w + Fraction(plane.bias))[qp.rows]
    return w @ w / 2 + exact(qp.ub) @ np.maximum(exact(qp.y) * (exact_target(qp) - values), 0)


def exact_dual(qp, alpha):
    """Of the exactly feasible α that shrinking the heavier sign gives."""
    alpha, positive = exact(alpha), qp.y > 0
    totals = alpha[positive].sum(), alpha[~positive].sum()
    beta = alpha * np.where(positive, min(totals) / totals[0], -min(totals) / totals[1])
    w = beta @ exact(to_dense(qp.X))[qp.rows]
    return beta @ exact_target(qp) - w @ w / 2


@pytest.mark.parametrize("seed", range(24))
def test_the_gap_is_never_below_the_exact_one_nor_far_above(seed):
    random = np.random.default_rng(seed)
    X = random.normal(size=(14, 3))
    z, far = X[:, 0] + random.normal(size=14), 1e5 * (seed % 3 == 0)
    X = sparse.csr_matrix(X + far) if seed % 4 < 2 else X + far
    given = {"y": z + far, "formulation": "epsilon_svr"} if seed % 2 else {"y": z > np.median(z)}
    weights = random.uniform(0.5, 2, 14)
    qp = formulate(X, **given, kernel="linear", C=10.0 ** (seed % 5 - 2), sample_weight=weights)
    proof = solve(qp, "quadprog", 1e-13).certificate
    model, lower, dual = Model(proof), lower_bounds(proof), exact_dual(qp, proof.alpha)
    assert dual * Fraction(1 - 1e-10) < lower[0] <= dual
    for noise in (0, 1e-12, 1e-3):
        plane = Hyperplane(model.w + noise * random.normal(size=3), model.bias)
        gap = 1 - Fraction(lower[0]) / exact_primal(qp, plane)
        assert gap <= certify_hyperplane(qp, plane, lower).gap <= gap + 1e-10


@pytest.fixture(scope="module")
def line():
    """Rows at −1 and 1, whose widest margin has w = 1, no bias and an objective of ½."""
    qp = formulate([[-1.0], [1.0]], [0, 1], kernel="linear", C=np.inf)
    return qp, lower_bounds(solve(qp, "quadprog", 1e-12).certificate)


@pytest.mark.parametrize(
    ("w", "bias", "gap"), [(1, 0, 0), (0.1, 0, 0), (1, 0.5, 0.75), (-1, 0, 1), (1e200, 0, 1)]
)
def test_a_hard_margin_is_scaled_to_separate_the_classes(line, w, bias, gap):
    proof = certify_hyperplane(line[0], Hyperplane([w], bias), line[1])
    assert proof.gap == pytest.approx(gap, abs=1e-10)


@pytest.mark.parametrize("plane", [([1, 2], 0), ([np.nan], 0), (["a"], 0), ([1], [0, 0])])
def test_a_malformed_hyperplane_is_the_solvers_error(line, plane):
    with pytest.raises(SolverError, match="hyperplane"):
        certify_hyperplane(line[0], Hyperplane(*plane), line[1])


def test_a_kernel_has_no_hyperplane():
    with pytest.raises(UnsupportedError, match="linear kernel"):
        certify_hyperplane(formulate([[0.0], [1.0]], [0, 1]), Hyperplane([1], 0), np.zeros(1))
