"""Every way to a prediction gives the same one."""

import pickle
import tracemalloc
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from sklearn import svm

from svmbench import SVC, OneClassSVM, formulate, solve
from svmbench.formulation import Model
from tests.estimator.data import blobs


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("share", [1, 0.05])
def test_every_prediction_path_agrees(classes, share):
    X, y = blobs(3000, classes, 60)
    X *= np.random.default_rng(0).random(X.shape) < share
    model = SVC(C=3, decision_function_shape="ovo").fit(X[:1000], y[:1000])
    values = model.decision_function(X)
    np.testing.assert_allclose(model.decision_function(sparse.csr_matrix(X)), values, 0, 1e-10)
    np.testing.assert_allclose(model.decision_function(X[:3]), values[:3], 0, 1e-10)
    one_by_one = np.concatenate([model.predict(row[None]) for row in X[1000:1100]])
    np.testing.assert_array_equal(model.predict(X)[1000:1100], one_by_one)


def test_labels_are_exact_a_hair_from_the_boundary():
    X, y = blobs(600)
    model = SVC(C=10).fit(X, y)
    labels = model.predict(X)
    below, above = X[labels == 0][:100], X[labels == 1][:100]
    for _ in range(30):
        middle = (below + above) / 2
        positive = model.decision_function(middle)[:, None] > 0
        below, above = np.where(positive, below, middle), np.where(positive, middle, above)
    assert not model.predict(below).any()
    assert model.predict(above).all()


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_moving_the_data_far_away_changes_nothing(kernel):
    X, y = blobs(500)
    near, far = (SVC(kernel=kernel, gamma=0.02, tol=1e-9).fit(X + shift, y) for shift in (0, 1e6))
    np.testing.assert_allclose(far.decision_function(X + 1e6), near.decision_function(X), 0, 1e-3)


def megabytes_taken(call):
    call()  # compiling takes memory of its own
    tracemalloc.start()
    try:
        call()
        return tracemalloc.get_traced_memory()[1] / 2**20
    finally:
        tracemalloc.stop()


def test_many_classes_predict_in_bands():
    X = np.random.default_rng(0).normal(size=(10_000, 5))
    y = np.arange(300) % 60
    ours, theirs = (kind(tol=1e-9).fit(X[:300], y) for kind in (SVC, svm.SVC))
    assert (ours.predict(X) == theirs.predict(X)).mean() > 0.999
    assert megabytes_taken(lambda: ours.predict(X)) < 1.2 * megabytes_taken(
        lambda: ours.predict(X[:2500])
    )


def test_linear_models_of_wide_sparse_data_stay_sparse():
    X = sparse.random(60, 2**18, 1e-4, "csr", random_state=np.random.default_rng(0))
    model = SVC(kernel="linear", C=10).fit(X, np.arange(60) % 10)
    assert model.score(X, np.arange(60) % 10) == 1
    assert len(pickle.dumps(model)) < 8 * X.shape[1]


def test_a_point_on_the_boundary_goes_where_scikit_learn_puts_it():
    ours, theirs = (kind(kernel="linear").fit([[-1], [1]], [0, 1]) for kind in (SVC, svm.SVC))
    assert ours.predict([[0]]) == theirs.predict([[0]])


def test_wide_sparse_rows_far_apart_predict_like_scikit_learn():
    random = np.random.default_rng(0)
    words = sparse.random(300, 2**20, 2e-5, random_state=random)
    X, y = (
        sparse.hstack([words, random.integers(0, 3, (300, 1)) * 300.0], "csr"),
        np.arange(300) % 2,
    )
    ours, theirs = (kind(gamma=1, tol=1e-8).fit(X, y) for kind in (SVC, svm.SVC))
    np.testing.assert_allclose(ours.decision_function(X), theirs.decision_function(X), atol=1e-3)


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_matrix])
@pytest.mark.parametrize("size", [1e3, 1e20, 1e39, 1e160, 1e308])
@pytest.mark.parametrize("classes", [2, 3])
def test_a_huge_row_decides_alone_as_in_a_batch_and_spoils_no_other(size, classes, layout):
    X, y = blobs(400, classes)
    model = SVC(decision_function_shape="ovo").fit(X, y)
    batch = np.vstack([size * np.array([1, -1, 0.5, 0]), X[:40]])
    for method in (model.decision_function, model.predict):
        alone = np.concatenate([method(layout(row[None])) for row in batch])
        np.testing.assert_allclose(method(layout(batch)), alone, 0, 1e-10)
    np.testing.assert_allclose(np.ravel(model.decision_function(batch)[0]), model.intercept_)


def test_rows_on_a_regions_boundary_are_inside_for_the_estimator_and_for_solve():
    X = blobs(40)[0]
    fitted = OneClassSVM(nu=0.2, tol=1e-10).fit(X)
    solved = Model(
        solve(formulate(X, formulation="one_class", nu=0.2), tolerance=1e-10).certificate
    )
    on_boundary = X[fitted.support_[fitted.dual_coef_[0] < 1]]
    assert len(on_boundary) > 3
    assert (fitted.predict(on_boundary) == 1).all()
    assert (solved.predict(on_boundary) == 1).all()


def count_votes(pair_values, class_count):
    votes = np.zeros((len(pair_values), class_count))
    for values, (first, second) in zip(
        pair_values.T, combinations(range(class_count), 2), strict=True
    ):
        votes[:, first] += values > 0
        votes[:, second] += values <= 0
    return votes


@settings(max_examples=25)
@given(
    st.integers(0, 10**6),
    st.sampled_from([2, 3]),
    st.sampled_from([2, 60, 300]),
    st.sampled_from([1e-5, 1e-3, 1]),
    st.sampled_from([1e-40, 0.01, 100]),
    st.sampled_from([0.05, 0.5]),
)
def test_labels_follow_float64_where_rounding_errors_are_correlated(
    seed, class_count, column_count, gamma, C, density
):
    """Few distinct binary rows make every support vector's rounding error fall the same way."""
    generator = np.random.default_rng(seed)
    distinct_rows = 1.0 * (generator.random((6, column_count)) < density)
    distinct_rows[:, 0] = np.arange(6) % 2
    indices = generator.integers(0, 6, 600)
    y = (indices + 2 * generator.normal(size=600)).argsort().argsort() * class_count // 600
    model = SVC(C=C, gamma=gamma / column_count, decision_function_shape="ovo")
    model.fit(distinct_rows[indices], y)
    X = generator.dirichlet(np.full(6, 0.5), 3000) @ distinct_rows
    values = model.decision_function(X).reshape(3000, -1) * (-1 if class_count == 2 else 1)
    is_tie = np.abs(values).min(axis=1) < 1e-11 * C
    expected = count_votes(values, class_count).argmax(axis=1)
    np.testing.assert_array_equal(model.predict(X)[~is_tie], expected[~is_tie])


@pytest.mark.parametrize("weight", [1e-60, 1e-42, 1e45])
def test_weights_beyond_float32s_range_change_no_label(weight):
    X = blobs(300)[0]
    model = OneClassSVM().fit(X[:150], sample_weight=np.full(150, weight))
    expected = np.where(model.decision_function(X[150:]) > 0, 1, -1)
    assert set(expected) == {-1, 1}
    np.testing.assert_array_equal(model.predict(X[150:]), expected)
