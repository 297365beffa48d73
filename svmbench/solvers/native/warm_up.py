"""Runs every compiled loop that a solver might reach, so that none compiles on the clock.

Which loops a solve reaches depends on the data's density and on how the solve goes, so each
is called here directly, on a small problem in both layouts and both precisions.
"""

from functools import cache

import numpy as np

from svmbench.formulation import Family, Kernel, formulate
from svmbench.solvers.interface import Request, Solver
from svmbench.solvers.native.jit.rows import cheaper_layout
from svmbench.solvers.native.products.kernel_matrix import KernelMatrix
from svmbench.solvers.native.products.operators import Cached
from svmbench.solvers.native.products.points import Points
from svmbench.solvers.native.smo.decomposition import Decomposition
from svmbench.solvers.native.smo.policies import tighter_goal

_ROWS, _COLUMNS = 2000, 24


@cache
def compile_loops(kind: type[Solver], linear: bool, with_smo: bool) -> None:
    """Compile what this solver needs for any such problem."""
    dense, rows = np.random.default_rng(0).normal(size=(_ROWS, _COLUMNS)), np.arange(_ROWS)
    for X in (dense, dense * (dense > 1.5)):
        qp = formulate(X, rows % 2, kernel="linear" if linear else "rbf")
        kind().solve(qp, Request(1e-12, max_iter=3))
        for dtype in (np.float32, np.float64) if with_smo else (np.float64,):
            cached = Cached(Points(cheaper_layout(X), qp.kernel, dtype), 1, 2**20)
            cached.product(rows, rows[:1], np.ones(1))
            cached.entry_ns = 100  # as for wide data, whose blocks come from the cache
            cached.fill(rows[:1], np.empty((1, 64), dtype))
        if with_smo:
            _compile_smo_loops(qp)


def _compile_smo_loops(qp: Family) -> None:
    tighter_goal(1.0, 1.0, 1.0)
    Points(np.ones((1, 2)), Kernel("rbf"), np.float32, packed=True)
    for each in (qp, formulate(qp.X[:8], qp.y[:8], kernel=qp.kernel.name)):
        work = Decomposition(each[0], KernelMatrix(each, 1, None, 1e-6), None, 100)
        work.descend(work.everything, 1e-3)


@cache
def compile_family_loops(kind: type[Solver], sparse: bool) -> None:
    """Compile what several classes need. That is slow, so it is done for one layout."""
    X = np.random.default_rng(0).normal(size=(_ROWS, _COLUMNS))
    family = formulate(X * (X > 1.5) if sparse else X, np.arange(_ROWS) % 20, C=1e-3)
    kind().solve_all(family, Request(0.5))
