"""A few extreme targets or weights neither loosen the relative gap nor change the model."""

import warnings

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import svm

import svmbench
from svmbench import Hyperplane, certify, formulate, solve
from svmbench.formulation.outliers import compute_robust_std, compute_weight_caps
from svmbench.solvers.certified import Prover

SEEDS = st.integers(0, 10**6)
KERNELS = st.sampled_from(["rbf", "linear"])
SENTINELS = st.sampled_from([-9999, 9_999_999, 2**31 - 1, -1e12, 1e20, 9.96921e36])


def make_regression(seed, row_count=400):
    generator = np.random.default_rng(seed)
    X = generator.normal(size=(row_count, 4))
    return X, np.sin(X[:, 0]) + X[:, 1] + 0.2 * generator.normal(size=row_count)


def make_conflicting_rows(X, y, weight, is_regression):
    """Give rows 0 and 1 the same features, different labels and a large weight."""
    X[1], y[1] = X[0], y[0] + 1 if is_regression else 1 - y[0]
    return np.where(np.arange(y.size) < 2, weight, 1.0)


def assert_matches_libsvm(name, X, y, weights=None, solver="auto", max_error=0.03, **parameters):
    """Compare decision values on new rows, relative to their standard deviation."""
    parameters = {"gamma": 0.25} | parameters
    reference = getattr(svm, name)(tol=1e-5, **parameters).fit(X, y, sample_weight=weights)
    with warnings.catch_warnings(action="error"):
        model = getattr(svmbench, name)(solver=solver, **parameters)
        model.fit(X, y, sample_weight=weights)
    method, X_test = "predict" if "SVR" in name else "decision_function", make_regression(0)[0]
    actual, expected = (getattr(estimator, method)(X_test) for estimator in (model, reference))
    assert np.sqrt(np.mean((actual - expected) ** 2)) <= max_error * expected.std()


@pytest.mark.parametrize("name", ["SVR", "NuSVR"])
@settings(max_examples=15)
@given(SEEDS, KERNELS, SENTINELS, st.sampled_from([1, 3, 40]))
def test_sentinel_targets_give_libsvms_predictions(name, seed, kernel, sentinel, sentinel_count):
    X, y = make_regression(seed)
    y[:sentinel_count] = sentinel
    assert_matches_libsvm(name, X, y, kernel=kernel)


@pytest.mark.parametrize("name", ["SVR", "NuSVR"])
@settings(max_examples=10)
@given(SEEDS, KERNELS, st.sampled_from([1, 3]))
def test_heavy_tailed_targets_give_libsvms_predictions(name, seed, kernel, power):
    X, y = make_regression(seed)
    y += 0.1 * np.random.default_rng(seed).standard_cauchy(y.size) ** power
    assert_matches_libsvm(name, X, y, kernel=kernel)


@pytest.mark.parametrize("name", ["SVC", "SVR", "NuSVR"])
@settings(max_examples=10)
@given(SEEDS, KERNELS, st.sampled_from([1e3, 1e6]))
def test_conflicting_heavy_rows_give_libsvms_predictions(name, seed, kernel, weight):
    X, y = make_regression(seed)
    y = y if "SVR" in name else (y > 0).astype(int)
    weights = make_conflicting_rows(X, y, weight, "SVR" in name)
    assert_matches_libsvm(name, X, y, weights, kernel=kernel)


@pytest.mark.parametrize("name", ["SVC", "NuSVC", "SVR", "NuSVR", "OneClassSVM"])
@settings(max_examples=10)
@given(SEEDS, st.sampled_from([1e3, 1e5, None]))
def test_extreme_weights_give_libsvms_predictions(name, seed, weight):
    X, y = make_regression(seed)
    y = y if "SVR" in name else (y > 0).astype(int)
    weights = np.exp(2 * np.random.default_rng(seed).normal(size=y.size))
    if weight:
        weights = np.ones(y.size)
        weights[[y.argmin(), y.argmax()]] = weight
    assert_matches_libsvm(name, X, y, weights, **({"nu": 0.2} if name == "NuSVC" else {}))


@pytest.mark.parametrize("solver", ["smo", "gradient", "newton", "coordinate", "lowrank", "cvxopt"])
@pytest.mark.parametrize("name", ["SVC", "SVR"])
def test_every_solver_stops_on_the_capped_gap(name, solver):
    X, y = make_regression(1, 150)
    if name == "SVR":
        y[0], weights = 9_999_999, None
    else:
        weights = make_conflicting_rows(X, y := (y > 0).astype(int), 1e6, False)
    assert_matches_libsvm(name, X, y, weights, solver, kernel="linear")


@pytest.mark.parametrize("formulation", ["epsilon_svr", "nu_svr"])
def test_moving_an_outlier_further_leaves_the_gap_unchanged(formulation):
    X, y = make_regression(2, 200)
    y[0] = 1e3
    qp = formulate(X, y, formulation=formulation)
    alpha = solve(qp, "smo", 0.05).alpha
    expected = certify(qp, alpha).gap
    assert expected > 1e-3
    for y[0] in (1e7, 1e12, 1e30):
        actual = certify(formulate(X, y, formulation=formulation), alpha).gap
        assert actual == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize("class_count", [2, 3])
def test_a_poor_model_does_not_certify_beside_heavy_rows(class_count):
    X, y = make_regression(3, 90)
    y = np.arange(90) % class_count
    family = formulate(X, y, sample_weight=make_conflicting_rows(X, y, 1e6, False))
    alpha = solve(family).alpha
    alpha[family.variables(0)] *= family.ub[family.variables(0)] > 1
    assert certify(family, alpha).gaps[0] > 0.5


def test_a_constant_hyperplane_does_not_certify_beside_a_sentinel():
    X, y = make_regression(4, 200)
    y[0] = 9_999_999
    qp = formulate(X, y, formulation="epsilon_svr", kernel="linear")
    reference = svm.SVR(kernel="linear", tol=1e-6).fit(X, y)
    assert Prover(qp).certify(Hyperplane(np.zeros(4), 0.0), 1e-4).gap > 0.1
    assert Prover(qp).certify(Hyperplane(reference.coef_, reference.intercept_), 1e-4).holds(1e-4)


def test_the_capped_gap_worked_by_hand():
    # K = 0, so f is the bias. The median target is 2, the median deviation 1, and the cap 10.
    qp = formulate(
        np.zeros((5, 1)), [0, 1, 2, 3, 1e6], formulation="epsilon_svr", kernel="linear", epsilon=0
    )
    certificate = certify(qp, [0, 0, 0, 0, 1, 1, 0, 0, 0, 0])
    # The rows with targets 1 and 3 each leave a loss of 1 unpaid. S is 2 + min(999998, 10).
    assert certificate.gap == pytest.approx(2 / (12 + 2))


@given(SEEDS, st.sampled_from(["c_svc", "epsilon_svr", "nu_svr"]))
@settings(max_examples=15)
def test_ordinary_problems_keep_the_plain_relative_gap(seed, formulation):
    X, y = make_regression(seed, 100)
    weights = np.random.default_rng(seed).uniform(0.5, 4, 100)
    y = y > 0 if formulation == "c_svc" else y
    certificate = solve(
        formulate(X, y, formulation=formulation, sample_weight=weights), "smo", 0.05
    ).certificate
    expected = 1 + certificate.objective / certificate.primal_objective
    assert certificate.gap == pytest.approx(expected, rel=1e-6, abs=1e-10)


def test_weight_caps_are_those_of_each_segment():
    weights = np.concatenate([np.ones(50), [1e6], np.full(50, 300.0)])
    assert compute_weight_caps(weights, np.array([0, 51, 101])).tolist() == [10, np.inf]


def test_the_robust_std_ignores_only_outliers():
    values = np.random.default_rng(0).normal(size=1000)
    assert compute_robust_std(values) == pytest.approx(values.std())
    assert compute_robust_std(np.append(values, 1e9)) == pytest.approx(values.std(), rel=0.05)


def test_heavy_rows_do_not_decide_the_default_gamma():
    X, y = make_regression(5)
    weights = make_conflicting_rows(X, y, 1e6, True)
    gamma = svmbench.SVR().fit(X, y, sample_weight=weights).gamma_
    assert gamma == pytest.approx(1 / (4 * X.var()), rel=0.1)
