"""Wide rows as 16-bit integers: their kernel values, and the fits and predictions made of them."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics.pairwise import rbf_kernel

import svmbench
from svmbench.formulation import Kernel
from svmbench.solvers.native.jit.compiling import PAIR_BYTES
from svmbench.solvers.native.jit.simd import aligned, padded
from svmbench.solvers.native.products.points import Points
from svmbench.solvers.registry import create_solver

pytestmark = pytest.mark.skipif(not PAIR_BYTES, reason="this processor multiplies no 16-bit pairs")

SHAPES = {
    "normal": lambda random, shape: random.normal(size=shape),
    "signs, whose sums are largest": lambda random, shape: np.sign(random.normal(size=shape) + 2),
    "spikes": lambda random, shape: random.normal(size=shape) * (random.random(shape) < 0.01),
    "rows of any size": lambda random, shape: (
        random.normal(size=shape) * 10.0 ** random.integers(-30, 1, (shape[0], 1))
    ),
}


@given(st.integers(0, 10**6), st.integers(1, 70), st.integers(1, 300), st.sampled_from([*SHAPES]))
def test_values_are_within_what_the_moves_allow(seed, rows, columns, shape):
    X = SHAPES[shape](np.random.default_rng(seed), (rows, columns))
    gamma, every = 1 / columns, np.arange(rows)
    points = Points(X, Kernel("rbf", gamma), np.float32, packed=True)
    block = aligned((rows, padded(rows, np.float32)), np.float32)
    points.fill(every, points, every, block, 1)
    allowed = 0.51 * (points.moves + points.moves[:, None]) + 1e-6 * (1 + points.sizes.max())
    assert (np.abs(block[:, :rows] - rbf_kernel(X, gamma=gamma)) <= allowed).all()
    assert (points.moves <= 2e-4 * np.sqrt(points.sizes) + 1e-16).all()


def wide(classes, rows=1500):
    random = np.random.default_rng(classes)
    y = np.arange(rows) % classes
    return 5 + random.normal(size=(classes, 131))[y] / 6 + random.normal(size=(rows, 131)), y


@pytest.mark.parametrize("classes", [2, 5])
@pytest.mark.parametrize("tolerance", [1e-2, 1e-3, 1e-4, 1e-8])
def test_a_fit_of_wide_rows_has_the_gap_that_it_claims(classes, tolerance):
    qp = svmbench.formulate(*wide(classes), C=0.7)
    solution = create_solver("smo").solve_all(qp, svmbench.Request(tolerance))
    assert solution.converged
    assert svmbench.certify(qp, solution.alpha, tolerance).holds(tolerance)


@pytest.mark.parametrize("classes", [2, 3])
def test_rows_a_hair_from_the_boundary_get_their_own_side(classes):
    X, y = wide(classes, 600)
    model = svmbench.SVC().fit(X, y)
    near, far = X[y == 0][:100], X[y == 1][:100]
    for _ in range(30):
        middle = (near + far) / 2
        inside = (model.model_.predict(middle) == 0)[:, None]
        near, far = np.where(inside, middle, near), np.where(inside, far, middle)
    rows = np.vstack([near, far, X, np.full((1, 131), 1e200)])
    assert np.array_equal(model.predict(rows), model.model_.predict(rows))
