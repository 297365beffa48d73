"""Every solver obeys Ctrl-C, or returns."""

import signal
import subprocess
import sys

import pytest

from svmbench import formulate, solve

# The signal comes from a timer in the child, once the back end has been iterating for a while.
_ENDLESS = """
import os, signal, subprocess, sys, numpy as np, svmbench
signal.signal(signal.SIGINT, signal.default_int_handler)
name, inner = sys.argv[1:]
limit = {"max_iters" if "scs" in (name, inner) else "max_iter": 2**31 - 1}
options = limit | ({"solver": inner} if inner else {})
svmbench.solve(svmbench.formulate([[0], [1]], [0, 1]), name, options=options)
random = np.random.default_rng(0)
qp = svmbench.formulate(random.normal(size=(100, 2)), random.random(100) < 0.5, C=1e12)
subprocess.Popen(["sh", "-c", f"sleep 1; kill -INT {os.getpid()}"])
svmbench.solve(qp, name, 1e-15, options=options)
"""


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGINT")
@pytest.mark.parametrize(
    ("solver", "inner"), [("osqp", ""), ("scs", ""), ("cvxpy", "osqp"), ("cvxpy", "scs")]
)
def test_a_back_end_that_catches_ctrl_c_passes_it_on(solver, inner):
    command = [sys.executable, "-c", _ENDLESS, solver, inner]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert done.returncode == -signal.SIGINT, done.stderr


def test_libsvm_gives_up_where_it_cannot_converge():
    years = [[2019.5], [2020.1], [2019.2], [2020.3], [2019.3], [2019.1]]
    qp = formulate(years, [1, 0, 0, 1, 0, 0], kernel="poly", degree=2, gamma="auto")
    assert not solve(qp, "sklearn").converged
