"""Seeded extreme problems through every compiled loop, with guard cells round the SIMD buffers.

It runs in a process of its own, because numba reads NUMBA_BOUNDSCHECK as it compiles.
"""

import math
import sys
import warnings
from contextlib import suppress

import numpy as np
from scipy import sparse

from svmbench.solvers.native.jit import simd

GUARD, PATTERN = 512, 0xA5
guarded = []


def aligned_between_guards(shape, dtype, allocate=np.empty):
    size = math.prod(shape) * np.dtype(dtype).itemsize
    raw = aligned((size + 2 * GUARD,), np.uint8, allocate)
    raw[:GUARD] = raw[-GUARD:] = PATTERN
    guarded.append(raw)
    return np.ndarray(shape, dtype, raw, GUARD)


aligned, simd.aligned = simd.aligned, aligned_between_guards


def extreme_fit(seed):
    from svmbench import SVC, Request, formulate
    from svmbench.formulation import FORMULATIONS
    from svmbench.solvers.registry import create_solver

    random = np.random.default_rng(seed)
    rows, columns = random.choice([2, 7, 65, 300, 1500]), random.choice([1, 5, 40])
    X = random.normal(size=(rows, columns))
    y = (X[:, 0] + random.normal(size=rows)).argsort().argsort() * random.choice([2, 3]) // rows
    X[:: random.integers(2, 30), 0] = random.choice([0, -999999, -1e9, 1e18, 1e40, 1e-300])
    X *= random.choice([1, 1, 1e-160, 1e20])
    if random.random() < 0.3:
        X = sparse.csr_matrix(X * (random.random(X.shape) < 0.1))
    weights = np.where(random.random(rows) < 0.1, random.choice([1, 0, 1e-300, 1e30, 1e300]), 1)
    kernel = random.choice(["linear", "poly", "rbf"]).item()
    settings = {
        "kernel": kernel,
        "gamma": [1e-300, "scale", "auto", "auto", 1e30][random.integers(5)],
        "C": random.choice([1e-300, 1, 1, 1e13, 1e38, 1e300, np.inf]),
    }
    formulation = random.choice([*FORMULATIONS, "c_svc", "c_svc"]).item()
    qp = formulate(X, y, formulation=formulation, sample_weight=weights, **settings)
    names = ["smo", "gradient"] + ["newton", "coordinate", "lowrank"] * (kernel == "linear")
    solver = create_solver(random.choice(names).item())
    solver.check_supports(qp)
    small_family = len(qp) > 1 and rows < 100 and solver.summary.startswith("Sequential")
    most = None if small_family else 30_000 if solver.summary.startswith("Sequential") else 20
    solver.solve_all(qp, Request(1e-6, threads=2, max_iter=most))
    model = SVC(**settings | {"C": 1}, solver="smo", max_iter=100).fit(X, y)
    model.predict(X), model.decision_function(X * 1e30)


if __name__ == "__main__":
    from svmbench import InputError

    warnings.simplefilter("ignore")
    finished = 0
    for seed in range(int(sys.argv[1])):
        print(seed, flush=True)
        with suppress(InputError):
            extreme_fit(seed)
            finished += 1
        assert all(
            (raw[:GUARD] == PATTERN).all() & (raw[-GUARD:] == PATTERN).all() for raw in guarded
        )
        guarded.clear()
    print(finished)
