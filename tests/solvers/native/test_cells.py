"""Products that pass over rows which are far apart."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from sklearn.metrics.pairwise import rbf_kernel

import svmbench
from svmbench.solvers.native.products import cells, operators
from svmbench.solvers.native.products.points import Points


def one_hot_table(seed, rows):
    random = np.random.default_rng(seed)
    X = np.c_[random.random((rows, 3)), np.eye(12)[random.integers(0, 12, rows)]]
    return X, np.sin(9 * X[:, 0]) + random.normal(size=rows) > 0


@settings(max_examples=15)
@given(st.integers(0, 10**6), st.sampled_from([1, 4, 9, 300]), st.sampled_from([True, False]))
def test_only_negligible_values_are_left_out(seed, gamma, dense):
    X, y = one_hot_table(seed, 1000)
    qp = svmbench.formulate(X if dense else sparse.csr_matrix(X), y, gamma=gamma)
    points = Points(qp.X, qp.kernel, np.float32)
    random = np.random.default_rng(seed)
    targets, sources = random.permutation(1000)[:700], random.permutation(1000)[:300]
    found = cells.Cells(qp.gram, points).product(targets, sources, np.ones(300), 2)
    whole = points.product(targets, points, sources, np.ones(300), 1)
    K = rbf_kernel(X[targets], X[sources], gamma=gamma)
    assert (abs(found - whole) <= (K * (K < 1e-6)).sum(axis=1) * 1.01 + 1e-6 * whole + 1e-15).all()


@pytest.mark.parametrize(("gamma", "by_cells"), [(10, True), (1, False)])
@pytest.mark.parametrize("formulation", ["c_svc", "epsilon_svr"])
def test_a_narrow_kernel_goes_by_cells_and_certifies(formulation, gamma, by_cells, monkeypatch):
    calls, product = [], cells.Cells.product
    monkeypatch.setattr(cells.Cells, "product", lambda *each: calls.append(1) or product(*each))
    monkeypatch.setattr(cells, "CELL_NS", 0)
    monkeypatch.setattr(operators, "BUILDING_NS", 0)
    X, y = one_hot_table(0, 8000)
    qp = svmbench.formulate(X, y * 1.0, formulation=formulation, gamma=gamma)
    assert svmbench.solve(qp, "smo", 1e-5).certificate.holds(1e-5)
    assert bool(calls) == by_cells
