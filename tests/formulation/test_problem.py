import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.utils.class_weight import compute_sample_weight

from svmbench import InputError, formulate
from svmbench.errors import UnsupportedError

X = np.random.default_rng(0).normal(size=(12, 3)) * (np.arange(36).reshape(12, 3) % 4 > 0)
y = np.where(np.arange(12) % 3, -1, 1)
LAYOUTS = [np.asarray, sparse.csr_matrix]


@pytest.mark.parametrize(
    "layout", [np.asarray, np.asfortranarray, np.ndarray.tolist, pd.DataFrame, sparse.coo_array]
)
def test_the_canonical_form(layout):
    qp = formulate(layout(X), y, gamma=0.2, C=3)
    np.testing.assert_allclose(qp.P, np.outer(y, y) * rbf_kernel(X, gamma=0.2))
    assert (qp.q == -1).all() and (qp.lb == 0).all() and (qp.ub == 3).all()
    assert qp.A.tolist() == [y.tolist()] and qp.b.tolist() == [0]


@pytest.mark.parametrize("kernel", ["linear", "poly", "rbf", "precomputed"])
def test_the_operator_agrees_with_the_dense_matrix(kernel):
    rng = np.random.default_rng(1)
    many = rng.normal(size=(530, 3))  # more than one band
    qp = formulate(
        many @ many.T if kernel == "precomputed" else many, many[:, 0] > 0, kernel=kernel
    )
    vector, chosen = rng.normal(size=530), np.array([520, 3, 7])
    assert (qp.P == qp.P.T).all()
    np.testing.assert_allclose(qp.Q @ vector, qp.P @ vector, atol=1e-10)
    np.testing.assert_allclose(qp.Q.diagonal(), qp.P.diagonal())
    np.testing.assert_allclose(qp.Q.rows(chosen), qp.P[chosen], atol=1e-12)
    np.testing.assert_allclose(qp.Q.rows(chosen, chosen[1:]), qp.P[np.ix_(chosen, chosen[1:])])


@pytest.mark.parametrize("layout", LAYOUTS)
def test_gamma_means_what_it_does_in_scikit_learn(layout):
    assert formulate(layout(X), y).kernel.gamma == pytest.approx(1 / (3 * X.var()))
    assert formulate(layout(X), y, gamma="auto").kernel.gamma == 1 / 3
    assert formulate(layout(X + 1e8), y).kernel.gamma == pytest.approx(1 / (3 * X.var()))
    assert formulate(layout(np.full((12, 3), 0.1)), y).kernel.gamma == 1
    counts = np.arange(12) % 4
    weighted = formulate(layout(X), y, sample_weight=counts)
    assert weighted.kernel.gamma == pytest.approx(1 / (3 * X.repeat(counts, axis=0).var()))


@pytest.mark.parametrize("class_weight", ["balanced", {1: 5}, {1: 0.5, -1: 2}])
def test_class_weights_mean_what_they_do_in_scikit_learn(class_weight):
    qp = formulate(X, y, C=2, class_weight=class_weight)
    np.testing.assert_allclose(qp.ub, 2 * compute_sample_weight(class_weight, y))


def test_rows_of_weight_zero_are_left_out():
    weights = np.arange(12) % 4 / 2
    kept = weights > 0
    qp = formulate(X, y, C=2, class_weight={1: 3}, sample_weight=weights)
    assert (qp.kept == kept).all() and (X[kept] == qp.X).all()
    np.testing.assert_allclose(qp.ub, (2 * weights * np.where(y > 0, 3, 1))[kept])
    precomputed = formulate(X @ X.T, y, kernel="precomputed", sample_weight=weights, C=np.inf)
    np.testing.assert_allclose(precomputed.P, formulate(X[kept], y[kept], kernel="linear").P)
    assert precomputed.hard_margin and np.isposinf(precomputed.ub).all()


@pytest.mark.parametrize("labels", [("no", "yes"), (False, True), (-0.5, 0.5), (2, 10)])
def test_the_larger_label_is_positive(labels):
    qp = formulate(X, np.array(labels)[(y > 0) * 1])
    assert (qp.y == y).all() and tuple(qp.classes) == labels


def test_repeated_sparse_entries_add_up_and_the_input_is_left_alone():
    given = sparse.csr_matrix(([1.0, 2.0, 4.0, 5.0], [1, 0, 1, 0], [0, 3, 4]), shape=(2, 2))
    assert formulate(given, [0, 1]).X.toarray().tolist() == [[2, 5], [5, 0]]
    assert given.indices.tolist() == [1, 0, 1, 0]


@pytest.mark.parametrize("offset", [0, 100])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_factored_form_has_the_same_objective(layout, offset):
    data = np.c_[X + offset, np.zeros(12)]
    qp = formulate(layout(data), y, kernel="linear")
    factored = qp.factored()
    alpha = np.where(y > 0, 0.8, 0.4)
    x = np.r_[alpha, X.T @ (alpha * y)]  # the empty column gets no variable
    np.testing.assert_allclose(factored.A @ x, factored.b, atol=1e-10)
    assert x @ factored.P @ x / 2 + factored.q @ x == pytest.approx(alpha @ qp.P @ alpha / 2 - 6.4)
    assert (factored.lb <= x).all() and (x <= factored.ub).all()
    np.testing.assert_allclose(qp.V @ (qp.V.T @ alpha), qp.P @ alpha)
    assert sparse.issparse(qp.V) == (layout is not np.asarray)


def test_only_a_linear_kernel_is_factored():
    with pytest.raises(UnsupportedError):
        formulate(X, y).factored()


def test_centring_keeps_sparse_data_sparse():
    wide = sparse.hstack([sparse.eye(12), (X[:, :1] + 1e6)], "csr")
    centred = formulate(wide, y, kernel="linear").centred.X
    assert centred.nnz <= wide.nnz and abs(centred).max() < 10


def test_reading_rows_leaves_a_precomputed_kernel_alone():
    K = X @ X.T
    formulate(K, y, kernel="precomputed").Q.rows(slice(0, 2))
    np.testing.assert_array_equal(K, X @ X.T)


def test_a_fresh_problem_has_cached_nothing():
    qp = formulate(X, y)
    assert qp.P is qp.P
    assert qp.fresh().P is not qp.P


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"X": X[0]}, "rows and columns"),
        ({"X": X[:, :0]}, "rows and columns"),
        ({"X": [["a"]] * 12}, "table of numbers"),
        ({"X": np.where(X[2, 1] == X, np.inf, X)}, "row 3, column 2"),
        ({"X": sparse.csr_array(np.where(X[2, 1] == X, np.nan, X))}, "row 3, column 2"),
        ({"X": X + 1j}, "complex"),
        ({"X": sparse.csr_array(X + 1j)}, "complex"),
        ({"X": X * 1e160}, "overflow"),
        ({"X": X * 100, "kernel": "poly", "gamma": 1, "degree": 200}, "overflow"),
        ({"y": ["a", np.nan] * 6}, "missing"),
        ({"y": [[0], [1, 1]] * 6}, "flat list"),
        ({"sample_weight": ["a"] * 12}, "must hold numbers"),
        ({"class_weight": {1: "a"}}, "must hold numbers"),
        ({"y": y[1:]}, "each of 12 rows"),
        ({"y": np.where(y > 0, np.nan, 1)}, "missing"),
        ({"y": [None, "a"] * 6}, "missing"),
        ({"C": -1}, "C must be"),
        ({"C": np.nan}, "C must be"),
        ({"kernel": "rfb"}, "Did you mean 'rbf'"),
        ({"gamma": -1}, "gamma must be"),
        ({"degree": 2.5}, "degree must be"),
        ({"kernel": "poly", "coef0": -1}, "not positive semidefinite"),
        ({"kernel": "precomputed"}, "square"),
        ({"kernel": "precomputed", "X": np.tri(12)}, "symmetric"),
        ({"kernel": "precomputed", "X": -X @ X.T}, "not positive semidefinite"),
        ({"class_weight": {7: 2}}, "names 7"),
        ({"class_weight": "even"}, "'balanced' or a mapping"),
        ({"class_weight": {1: 0}}, "Only one class"),
        ({"sample_weight": -np.ones(12)}, "not negative"),
        ({"sample_weight": np.zeros(12)}, "zero"),
        ({"sample_weight": [1, 2]}, "shape"),
    ],
)
def test_bad_input_is_refused(changes, words):
    with pytest.raises(InputError, match=words):
        formulate(**{"X": X, "y": y} | changes)


@pytest.mark.parametrize("units", [1e-60, 1, 1e60])
@pytest.mark.parametrize(("least", "accepted"), [(0, True), (-1.5e-5, True), (-4e-5, False)])
def test_a_precomputed_kernel_may_be_indefinite_by_rounding_alone(units, least, accepted):
    # With 400 rows and a diagonal of 1, rounding explains an eigenvalue down to −2e-5.
    angles = np.linspace(0, 2 * np.pi, 400, endpoint=False)
    zigzag = np.where(np.arange(400) % 2, 0.05, -0.05)
    K = units * (np.cos(angles - angles[:, None]) + least * np.outer(zigzag, zigzag))
    if accepted:
        assert formulate(K, zigzag, kernel="precomputed").n == 400
    else:
        with pytest.raises(InputError, match="not positive semidefinite"):
            formulate(K, zigzag, kernel="precomputed")


@pytest.mark.parametrize("entry", [2.0, 1e300])
def test_one_impossible_pair_makes_a_precomputed_kernel_indefinite(entry):
    K = np.eye(400)
    K[7, 390] = K[390, 7] = entry
    with pytest.raises(InputError, match="not positive semidefinite"):
        formulate(K, np.arange(400) % 2, kernel="precomputed")
