"""All five SVMs, and several classes, on every back end, against LIBSVM."""

import numpy as np
import pytest
from scipy import sparse
from sklearn import datasets, svm
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.preprocessing import scale

from svmbench import InputError, Solution, Solver, certify, formulate, solve
from svmbench.errors import UnsupportedError
from svmbench.formulation import Model
from svmbench.solvers.registry import solver_class, solver_names

NAMED = ["cvxopt", "quadprog", "osqp", "cvxpy", "smo"]
PEERS = {
    "c_svc": (svm.SVC, {"C": 2}),
    "nu_svc": (svm.NuSVC, {"nu": 0.3}),
    "epsilon_svr": (svm.SVR, {"C": 2, "epsilon": 0.2}),
    "nu_svr": (svm.NuSVR, {"C": 2, "nu": 0.4}),
    "one_class": (svm.OneClassSVM, {"nu": 0.23}),
}


def real_data(formulation, rows=60):
    if formulation.endswith("svr"):
        X, y = datasets.load_diabetes(return_X_y=True)
        return scale(X)[:rows], y[:rows] / 50 + 2000
    X, y = datasets.load_wine(return_X_y=True)
    chosen = np.random.default_rng(0).permutation(len(y))[:rows]
    return scale(X)[chosen] + (formulation == "one_class"), y[chosen]


def values_of(model, X):
    return model.decision_function(X) if hasattr(model, "decision_function") else model.predict(X)


def assert_like_libsvm(solver, formulation, X, y, weights=None, **kernel):
    kind, settings = PEERS[formulation]
    qp = formulate(X, y, formulation=formulation, sample_weight=weights, **settings, **kernel)
    solution = solve(qp, solver, 1e-6)
    assert solution.converged
    dense = X.toarray() if sparse.issparse(X) else X
    peer, model = (
        kind(tol=1e-9, **settings, **kernel).fit(dense, y, weights),
        Model(solution.certificate),
    )
    expected = values_of(peer, dense)
    np.testing.assert_allclose(model.decision_function(X), expected, atol=0.01 * expected.std())
    if len(qp) == 1:
        coefficients = np.zeros(qp.gram.n)
        coefficients[peer.support_] = peer.dual_coef_[0]
        theirs = certify(qp, qp.formulation.alpha_from(qp, coefficients))
        assert solution.certificate.objective == pytest.approx(theirs.objective, rel=2e-6)
        fitted = solution.certificate.decision_values[: qp.gram.n]
        np.testing.assert_allclose(fitted, model.decision_function(X), atol=1e-6)
    if qp.classes.size:
        np.testing.assert_array_equal(model.predict(X), peer.predict(dense))


@pytest.mark.parametrize("kernel", ["rbf", "linear"])
@pytest.mark.parametrize("formulation", PEERS)
@pytest.mark.parametrize("solver", [n for n in solver_names() if not solver_class(n).primal])
def test_every_solver_agrees_with_libsvm_or_declines(solver, formulation, kernel):
    kind = solver_class(solver)
    if formulation in kind.formulations and kernel in kind.kernels:
        assert_like_libsvm(solver, formulation, *real_data(formulation), kernel=kernel, gamma=0.1)
    else:
        assert solver in ("newton", "coordinate", "lowrank", "sklearnex")
        with pytest.raises(UnsupportedError, match="takes only"):
            assert_like_libsvm(solver, formulation, *real_data(formulation), kernel=kernel)


@pytest.mark.parametrize("given", ["weights", "sparse", "precomputed"])
@pytest.mark.parametrize("formulation", PEERS)
@pytest.mark.parametrize("solver", [*NAMED, "sklearn"])
def test_weights_and_other_kinds_of_input(solver, formulation, given):
    X, y = real_data(formulation)
    if formulation.endswith("svc"):
        y = y == 1
    if given == "weights":
        weights = np.random.default_rng(0).uniform(0.3, 2, len(y))
        assert_like_libsvm(solver, formulation, X, y, weights, gamma=0.1)
    elif given == "sparse":
        assert_like_libsvm(solver, formulation, sparse.csr_matrix(X * (X > 0.5)), y, gamma=0.1)
    else:
        assert_like_libsvm(solver, formulation, rbf_kernel(X), y, kernel="precomputed")


@pytest.mark.parametrize("kernel", ["rbf", "linear"])
@pytest.mark.parametrize(
    ("formulation", "name"),
    [
        ("c_svc", "optdigits"),
        ("nu_svc", "spambase"),
        ("epsilon_svr", "abalone"),
        ("nu_svr", "kin8nm"),
        ("one_class", "mammography"),
    ],
)
def test_auto_on_thousands_of_real_rows(public_data, formulation, name, kernel):
    X, y = datasets.load_svmlight_file(public_data(f"{name}.svm.gz"))
    chosen = np.random.default_rng(0).permutation(len(y))[:2500]
    X = scale(X[chosen].toarray()) + (formulation == "one_class")
    assert_like_libsvm("auto", formulation, X, y[chosen], kernel=kernel, gamma=1 / X.shape[1])


def test_a_family_has_the_sum_of_objectives_and_the_worst_gap():
    family = formulate(*real_data("c_svc"))
    alphas = [solve(qp).alpha for qp in family]
    alphas[1] = alphas[1] * 0.9
    each = [certify(qp, alpha) for qp, alpha in zip(family, alphas, strict=True)]
    proof = certify(family, np.concatenate(alphas))
    assert [qp.classes.tolist() for qp in family] == [[0, 1], [0, 2], [1, 2]]
    assert proof.objective == sum(one.objective for one in each)
    assert proof.gap == each[1].gap > 1e-3


@pytest.mark.parametrize("solver", ["smo", "cvxopt"])
def test_pairs_far_from_the_other_classes_keep_their_bias(solver):
    X = np.array([[0.0], [1], [1e6], [1e6 + 1], [1e6 + 3], [1e6 + 4]])
    model = Model(solve(formulate(X, [0, 0, 1, 1, 2, 2], kernel="linear"), solver).certificate)
    assert -model.bias[2] / model.w[2, 0] == pytest.approx(1e6 + 2, abs=0.01)
    assert model.predict(X).tolist() == [0, 0, 1, 1, 2, 2]


@pytest.mark.parametrize("solver", NAMED)
@pytest.mark.parametrize("formulation", ["nu_svc", "nu_svr", "one_class"])
def test_the_largest_nu(solver, formulation):
    X = np.random.default_rng(0).normal(size=(20, 2))
    assert solve(formulate(X, np.arange(20) % 2, formulation=formulation, nu=1), solver).converged


@pytest.mark.parametrize("solver", [*NAMED, "sklearn"])
@pytest.mark.parametrize(("formulation", "remedy"), [("nu_svc", "Raise nu"), ("one_class", "rbf")])
def test_an_optimum_of_zero_has_no_margin(solver, formulation, remedy):
    X = np.random.default_rng(0).normal(size=(60, 2))
    qp = formulate(X, np.arange(60) % 2, formulation=formulation, nu=0.1, kernel="linear")
    with pytest.raises(InputError, match=remedy):
        solve(qp, solver)


def test_inside_the_tube_only_a_small_alpha_is_right():
    qp = formulate([[0], [1]], [0, 1], formulation="epsilon_svr", epsilon=0.5)
    assert certify(qp, [1e-9, 0, 0, -1e-9]).holds(1e-6)
    assert not certify(qp, [0.1, 0, 0, 0.1]).holds(1e-3)


@pytest.mark.parametrize("factor", [0, 0.5, 1.5])
@pytest.mark.parametrize("formulation", ["nu_svc", "nu_svr", "one_class"])
def test_repair_restores_each_total(formulation, factor):
    X, y = real_data(formulation)
    qp = formulate(X, y > np.median(y), formulation=formulation, nu=0.3)
    best = solve(qp).certificate
    proof = certify(qp, factor * best.alpha)
    np.testing.assert_allclose(qp.A @ proof.alpha, qp.b, rtol=1e-14)
    assert (proof.alpha >= 0).all() and (proof.alpha <= qp.ub).all()
    assert proof.dual_infeasibility > 0.1
    assert proof.objective >= -best.primal_objective


@pytest.mark.parametrize(
    ("y", "settings", "words"),
    [
        ([0, 1, 1, 1, 1, 1], {"formulation": "nu_svc"}, "at most 0.333"),
        ([0.1, 1.2, 2.3, 3, 4, 5], {}, "epsilon_svr"),
        (list("abcabc"), {"formulation": "epsilon_svr"}, "c_svc"),
        ([3] * 6, {"formulation": "nu_svr"}, "constant"),
        ([0, 1, 2, 3, 4, np.nan], {"formulation": "nu_svr"}, "missing"),
        (None, {"formulation": "one_class", "nu": 0}, "above 0"),
        (range(6), {"formulation": "epsilon_svr", "epsilon": -1}, "from 0 up"),
        (range(6), {"formulation": "epsilon_svr", "C": np.inf}, "finite C"),
        (range(6), {"formulation": "svr"}, "epsilon_svr, nu_svr"),
        ([0, 1] * 3, {"nu": 0.2}, "Name the formulation"),
    ],
)
def test_bad_input_names_its_remedy(y, settings, words):
    with pytest.raises(InputError, match=words):
        formulate(np.arange(6.0)[:, None], y, **settings)


def test_a_class_that_declares_no_formulations_takes_c_svc_alone():
    class Undeclared(Solver):
        def solve(self, qp, request):
            return Solution(qp.lb)

    Undeclared().check_supports(formulate(*real_data("c_svc")))
    with pytest.raises(UnsupportedError, match="not one_class"):
        Undeclared().check_supports(formulate([[0], [1]], formulation="one_class"))
