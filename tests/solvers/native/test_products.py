"""The fused loops against scikit-learn's kernels."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.metrics.pairwise import pairwise_kernels

from svmbench._util.pool import spread
from svmbench.formulation import Kernel
from svmbench.solvers.native.jit.rows import cheaper_layout
from svmbench.solvers.native.jit.simd import aligned, padded
from svmbench.solvers.native.products.features import Features
from svmbench.solvers.native.products.operators import Cached
from svmbench.solvers.native.products.points import Points

KERNELS = [Kernel("linear"), Kernel("rbf", 0.05), Kernel("poly", 0.1, 3, 1), Kernel("poly", 1, 0)]


def expected_matrix(X, kernel):
    if kernel.name == "poly":
        return (kernel.gamma * X @ X.T + kernel.coef0) ** kernel.degree
    return pairwise_kernels(X, metric=kernel.name, filter_params=True, gamma=kernel.gamma)


def block_of(size, columns, dtype):
    return aligned((size, padded(columns, dtype)), dtype)


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_matrix])
@pytest.mark.parametrize(("dtype", "accuracy"), [(np.float32, 3e-6), (np.float64, 1e-14)])
@given(st.integers(0, 10**6), st.integers(1, 150), st.integers(1, 70), st.sampled_from(KERNELS))
def test_blocks_and_products_of_any_shape(layout, dtype, accuracy, seed, rows, columns, kernel):
    random = np.random.default_rng(seed)
    X = random.normal(size=(rows, columns)) * (random.random((rows, columns)) < 0.3)
    K, points = expected_matrix(X, kernel), Points(layout(X), kernel, dtype)
    targets, sources = (random.choice(rows, random.integers(1, 2 * rows + 1)) for _ in range(2))
    weights, error = random.normal(size=sources.size), accuracy * (1 + np.abs(K).max())

    block = block_of(sources.size, targets.size, dtype)
    points.fill(targets, points, sources, block, 2)
    np.testing.assert_allclose(block[:, : targets.size], K[np.ix_(sources, targets)], 0, error)
    sums = points.product(targets, points, sources, weights, 2)
    np.testing.assert_allclose(sums, K[np.ix_(targets, sources)] @ weights, 0, error * sources.size)


def test_exp_is_accurate_over_its_whole_range():
    X = np.linspace(0, 12, 2001)[:, None]
    points, rows = Points(X, Kernel("rbf", 1.0), np.float64), np.arange(len(X))
    values = points.product(rows, points, rows[:1], np.ones(1), 1)
    np.testing.assert_allclose(values, np.exp(-(X[:, 0] ** 2)), rtol=2e-13)


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_matrix])
@pytest.mark.parametrize("budget", [0, 40_000, 10**7])
def test_the_cache_changes_nothing_whatever_its_budget(budget, layout):
    random = np.random.default_rng(0)
    X, kernel = random.normal(size=(200, 30)), Kernel("rbf", 0.02)
    K, cached = expected_matrix(X, kernel), Cached(Points(layout(X), kernel, np.float64), 2, budget)
    cached.entry_ns = cached.points.entry_ns = 100  # as for wide data, where blocks use the cache
    for count in (200, 10, 120, 200, 30):
        targets, sources = random.permutation(200)[:count], random.permutation(200)[:40]
        weights, block = random.normal(size=40), block_of(count, count, np.float64)
        expected = K[np.ix_(targets, sources)] @ weights
        np.testing.assert_allclose(cached.product(targets, sources, weights), expected, 0, 1e-12)
        for rows in (targets, targets[cached.fill_order(targets)], sources[:count]):
            cached.fill(rows, block)
            np.testing.assert_allclose(
                block[: rows.size, : rows.size], K[np.ix_(rows, rows)], 0, 1e-13
            )


@pytest.mark.parametrize("share", [0.05, 1])
def test_linear_algebra_on_chosen_rows(share):
    random = np.random.default_rng(1)
    X = random.normal(size=(9000, 40)) * (random.random((9000, 40)) < share)
    features, rows = Features(X, 2), random.permutation(9000)[:8000]
    w, weights = random.normal(size=40), random.random(8000)
    bordered = np.c_[X[rows], np.ones(8000)]
    assert features.dense == (share == 1)
    np.testing.assert_allclose(features.times(rows, w), X[rows] @ w, 0, 1e-12)
    np.testing.assert_allclose(features.combination(rows, weights), weights @ X[rows], 0, 1e-10)
    expected = np.tril(bordered.T * weights @ bordered)
    np.testing.assert_allclose(np.tril(features.moments(rows, weights)), expected, 0, 1e-9)


def test_a_layout_change_keeps_every_value():
    X = sparse.random(500, 300, 0.02, random_state=0).toarray()
    assert np.array_equal(cheaper_layout(X).toarray(), X)


@given(st.integers(0, 500), st.sampled_from([0, 1e6, 1e9]), st.integers(1, 4), st.integers(1, 64))
def test_pieces_cover_the_work_once_and_in_order(size, cost, threads, unit):
    pieces = spread(lambda start, stop: list(range(start, stop)), size, cost, threads, unit)
    assert [i for piece in pieces for i in piece] == list(range(size))
    assert all(piece[0] % unit == 0 for piece in pieces if piece)
