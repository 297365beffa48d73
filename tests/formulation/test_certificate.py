"""The certificate against optima found by trying every active set."""

from itertools import product

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import sparse
from sklearn.metrics import pairwise_kernels

from svmbench import certify, formulate
from svmbench._util.threads import blas_threads
from svmbench.errors import SolverError

ROUNDING = 1e-9


def optimum(K, y, ub):
    """The best feasible point among those that are stationary on a face of the box."""
    Q, n = np.outer(y, y) * K, y.size
    kkt = np.block([[Q, y[:, None]], [y, 0]])
    best, value = np.zeros(n), 0.0
    for face in product("0f" if np.isinf(ub[0]) else "0fC", repeat=n):
        face = np.array(face)
        alpha, free = np.where(face == "C", ub, 0), np.append(face == "f", True)
        right = np.append(1 - Q @ alpha, -y @ alpha)[free]
        alpha[free[:n]] = np.linalg.lstsq(kkt[np.ix_(free, free)], right)[0][:-1]
        feasible = abs(y @ alpha) < 1e-11 and (alpha > -1e-11).all() and (alpha < ub + 1e-11).all()
        if feasible and (dual := alpha.sum() - alpha @ Q @ alpha / 2) > value:
            best, value = alpha, dual
    return best, value


@st.composite
def problems(draw):
    """A problem, its exact α, its optimum and its kernel matrix."""
    n = draw(st.integers(2, 5))
    X = draw(arrays(float, (n, 2), elements=st.integers(-3, 3), fill=st.nothing()))
    y = np.array([-1.0, 1.0, *draw(arrays(float, n - 2, elements=st.sampled_from([-1, 1])))])
    kernel = draw(st.sampled_from(["linear", "rbf", "poly"]))
    C = draw(st.sampled_from([1e-3, 0.3, 1, 50, np.inf]))
    if np.inf == C:
        X[:, 0] = y * (1 + np.abs(X[:, 0]))
    weights = draw(arrays(float, n, elements=st.sampled_from([0.5, 1, 3])))
    settings = {"gamma": 0.25, "degree": 2, "coef0": 1}
    K = pairwise_kernels(X, metric=kernel, filter_params=True, **settings)
    offset = 0 if kernel == "poly" else draw(st.sampled_from([0, 1e3, 1e9]))
    layout = draw(st.sampled_from([np.asarray, sparse.csr_matrix]))
    qp = formulate(layout(X + offset), y, kernel=kernel, C=C, sample_weight=weights, **settings)
    return qp, *optimum(K, y, C * weights), K


@given(problems(), st.data())
def test_the_bounds_enclose_the_optimum_for_any_alpha(problem, data):
    qp, exact, value, _ = problem
    noise = data.draw(arrays(float, qp.n, elements=st.floats(-1, 2), fill=st.nothing()))
    for centre, size in product((exact, 0), (1e-300, 1e-9, 1e-4, 0.1, 10, 1e8, 1e200)):
        proof = certify(qp, centre + size * noise)
        if np.isfinite(proof.objective):
            assert -proof.objective <= value * (1 + ROUNDING)
            assert value <= proof.primal_objective * (1 + ROUNDING)
            assert (value + proof.objective) / value <= proof.gap + ROUNDING or proof.gap >= 1
        else:
            assert proof.gap == 1
        assert (proof.alpha >= 0).all() and (proof.alpha <= qp.ub).all()
        assert abs(qp.y @ proof.alpha) <= 1e-12 * proof.alpha.sum() + 1e-300


@given(problems())
def test_the_exact_alpha_certifies(problem):
    qp, exact, value, _ = problem
    proof = certify(qp, exact)
    assert proof.holds(ROUNDING)
    assert -proof.objective == pytest.approx(value, rel=ROUNDING)
    assert max(proof.primal_infeasibility, proof.complementarity) < 1e-7


@given(problems(), st.data())
def test_the_gap_bounds_the_error_in_w(problem, data):
    qp, exact, _, K = problem
    noise = data.draw(arrays(float, qp.n, elements=st.floats(-0.2, 0.2)))
    proof = certify(qp, exact + noise * exact.max())
    change = (proof.alpha - exact) * qp.y
    assert change @ K @ change <= 2 * (proof.primal_objective + proof.objective) + ROUNDING


@given(problems(), st.data())
def test_spoiled_answers_are_rejected(problem, data):
    qp, exact, _, _ = problem
    row = data.draw(st.integers(0, qp.n - 1))
    nudge = 0.01 * exact.max() * (np.arange(qp.n) == row)
    for spoiled in (0 * exact, -exact, 0.99 * exact, 1.01 * exact, exact + nudge, exact - nudge):
        assert not certify(qp, spoiled).holds(1e-6)


@given(problems())
def test_the_answer_to_another_C_is_rejected(problem):
    qp, _, value, K = problem
    assume(not qp.hard_margin)
    other, other_value = optimum(K, qp.y, qp.ub / 2)
    assume(other_value < 0.999 * value)
    assert not certify(qp, other).holds(1e-4)


def test_each_figure_worked_by_hand():
    # Clipping and balancing leave α = (⅛, ⅛, 0), so w = ¼.
    qp = formulate([[0], [2], [3]], [-1, 1, 1], kernel="linear", C=0.25)
    proof = certify(qp, [0.125, 0.5, -0.05])
    assert proof.alpha.tolist() == [0.125, 0.125, 0]
    assert proof.dual_infeasibility == 0.5
    assert proof.objective == 0.25**2 / 2 - 0.25
    # Any bias from 0.25 to 0.5 leaves a loss of 1.5, and the middle one is taken.
    assert proof.margins.tolist() == [-0.375, 0.875, 1.125]
    assert proof.primal_objective == 0.25**2 / 2 + 0.25 * 1.5
    assert proof.gap == pytest.approx(0.1875 / 0.40625)
    assert proof.primal_infeasibility == 0.5 * 1.375
    assert proof.complementarity == 0


def test_a_hard_margin_model_that_does_not_separate_has_no_upper_bound():
    qp = formulate([[0, 0], [1, 5], [1, -5]], [-1, 1, 1], kernel="linear", C=np.inf)
    proof = certify(qp, [1, 1, 0])
    assert (proof.primal_objective, proof.gap) == (np.inf, 1)


def test_nothing_is_proved_along_negative_curvature():
    # So little negative curvature, beside entries so large, passes for rounding in the input.
    qp = formulate(np.full((4, 4), 1e7) - 5 * np.eye(4), [0, 1, 0, 1], kernel="precomputed")
    proof = certify(qp, np.ones(4))
    assert (proof.objective, proof.gap) == (-14, 1)


def test_support_vectors_need_no_threshold():
    qp = formulate([[1e4], [3e4], [5e4]], [-1, 1, 1], kernel="linear")
    assert certify(qp, [5e-9, 5e-9, 1e-15]).support.tolist() == [True, True, False]


@pytest.mark.parametrize(
    "alpha", [None, "solved", {}, [1], [[1, 1]], [1, np.nan], [np.inf, 1], [1j, 1]]
)
def test_what_is_not_alpha_is_an_error(alpha):
    with pytest.raises(SolverError):
        certify(formulate([[0], [1]], [0, 1]), alpha)


def test_the_given_alpha_is_left_alone():
    alpha = np.array([5.0, -1.0])
    certify(formulate([[0], [1]], [0, 1]), alpha)
    assert alpha.tolist() == [5, -1]


@pytest.mark.parametrize("kernel", ["rbf", "poly"])
def test_a_certificate_is_the_same_on_any_number_of_threads(kernel):
    random = np.random.default_rng(0)
    qp = formulate(random.normal(size=(1500, 5)), np.arange(1500) % 2, kernel=kernel)
    alpha = random.random(1500)
    with blas_threads(1):
        alone = certify(qp, alpha)
    with blas_threads(3):
        shared = certify(qp, alpha)
    np.testing.assert_array_equal(shared.margins, alone.margins)
    expected = shared.alpha @ qp.P @ shared.alpha / 2 - shared.alpha.sum()
    assert shared.objective == pytest.approx(expected, rel=1e-12)
