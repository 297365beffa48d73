"""No input makes a compiled loop leave its arrays."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from scipy import sparse

from svmbench import SVC, Request, formulate
from svmbench.errors import SolverError
from svmbench.solvers.registry import create_solver

CHECKED = {**os.environ, "NUMBA_BOUNDSCHECK": "1"}
_PAST_THE_END = """
import numpy as np
from svmbench.formulation import Kernel
from svmbench.solvers.native.products.points import Points
points, rows = Points(np.ones((3, 2)), Kernel("rbf"), np.float64), np.arange(3)
points.fill(rows, points, rows, np.empty((3, 3)), 1)
"""


def python(*arguments):
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, env=CHECKED, capture_output=True, text=True, timeout=1500)


def test_extreme_values_weights_and_C_stay_in_bounds():
    done = python(Path(__file__).with_name("extreme_inputs.py"), 300)
    assert done.returncode == 0, f"seed {done.stdout.split()[-1]}: {done.stderr}"
    assert int(done.stdout.split()[-1]) > 100  # the rest are refused


def test_the_checks_see_a_simd_store_past_the_end():
    assert "IndexError" in python("-c", _PAST_THE_END).stderr


@pytest.mark.parametrize("index", [-1, 40, 10**6])
def test_a_sparse_index_outside_the_matrix_is_refused(index):
    X, y = sparse.random(400, 40, 0.05, "csr", random_state=0), np.arange(400) % 2
    model = SVC().fit(X, y)
    X.indices[-1] = index
    for call in (lambda: formulate(X, y), lambda: model.predict(X), lambda: SVC().fit(X, y)):
        with pytest.raises(ValueError, match="not a valid sparse matrix"):
            call()


@pytest.mark.parametrize("name", ["smo", "coordinate", "newton", "gradient"])
def test_a_start_of_the_wrong_length_is_refused(name):
    qp = formulate(np.arange(8.0)[:, None], np.arange(8) % 2, kernel="linear")
    with pytest.raises(SolverError, match="shape"):
        create_solver(name).solve(qp, Request(1e-3, start=np.zeros(1)))
