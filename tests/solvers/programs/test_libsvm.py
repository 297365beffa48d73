"""The real svm-train, and reading its models back as α."""

import shutil

import numpy as np
import pytest
from scipy import sparse
from scipy.linalg import block_diag
from sklearn.metrics.pairwise import rbf_kernel

from svmbench import formulate, solve
from svmbench.errors import UnsupportedError
from svmbench.formulation import FORMULATIONS

pytestmark = pytest.mark.skipif(not shutil.which("svm-train"), reason="needs LIBSVM's programs")

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(60, 3))
SCORE = X[:, 0] + 0.3 * RANDOM.normal(size=60)
THIRDS = np.digitize(SCORE, [-0.4, 0.4])
ROWS = {
    "dense": (X, {}),
    "sparse": (sparse.csr_matrix(np.where(X > 0, X, 0)), {}),
    "repeated": (X.round(), {}),
    "far": (X + 1e7, {}),
    "poly": (X, {"kernel": "poly", "degree": 2, "coef0": 1}),
    "precomputed": (rbf_kernel(X), {"kernel": "precomputed"}),
    "subnormal": (np.where(np.abs(X) < 0.2, 1e-310, X), {}),
    "subnormal kernel": (
        block_diag(*map(rbf_kernel, (X[:30], X[30:]))) + 1e-310,
        {"kernel": "precomputed"},
    ),
}


@pytest.mark.parametrize("rows", ROWS)
@pytest.mark.parametrize("formulation", FORMULATIONS)
def test_its_model_certifies(formulation, rows):
    y, (data, kernel) = SCORE if "svr" in formulation else THIRDS, ROWS[rows]
    qp = formulate(data, y, formulation=formulation, gamma=0.5, nu=0.75, **kernel)
    found = solve(qp, "libsvm", 1e-5)
    assert found.converged and found.iterations > 0


@pytest.mark.parametrize("y", [THIRDS, THIRDS > 0])
def test_it_takes_weights_by_class_and_no_others(y):
    assert solve(formulate(X, y, class_weight={0: 3, 1: 0.5}), "libsvm").converged
    with pytest.raises(UnsupportedError, match="by class"):
        solve(formulate(X, y, sample_weight=np.arange(60) + 1), "libsvm")
