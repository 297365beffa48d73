"""The native solvers on problems that are large or awkward enough to take every path."""

import signal
import subprocess
import sys
import time

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from svmbench import Request, certify, formulate, solve
from svmbench.datasets import Source, load
from svmbench.solvers.native.projected_gradient import project
from svmbench.solvers.native.solvers import Coordinate, Newton, Smo, choose_native
from svmbench.solvers.registry import create_solver

SHAPES = {
    "plain": lambda X, random: X,
    "unscaled": lambda X, random: X * 10 ** random.uniform(-2, 1.5, X.shape[1]),
    "far": lambda X, random: X + 1e6,
    "sparse": lambda X, random: sparse.csr_matrix(X * (random.random(X.shape) < 0.1)),
    "repeated": lambda X, random: X[random.integers(0, len(X) // 5, len(X))],
    "heavy tails": lambda X, random: X**3,
}


def problem(rows, columns, shape="plain", seed=0, noise=0.5, **settings):
    random = np.random.default_rng(seed)
    X = random.normal(size=(rows, columns))
    y = X @ random.normal(size=columns) / columns**0.5 + noise * random.normal(size=rows) > 0
    return formulate(SHAPES[shape](X, random), y, **settings)


def run(name, qp, tolerance, **request):
    return create_solver(name).solve(qp, Request(tolerance, **request))


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(("rows", "columns"), [(3000, 6), (1800, 200)])
@pytest.mark.parametrize(("C", "tolerance"), [(1, 1e-3), (10, 1e-9)])
def test_smo_reaches_the_gap_that_it_reports(shape, rows, columns, C, tolerance):
    qp = problem(rows, columns, shape, C=C)
    solution = run("smo", qp, tolerance, threads=2)
    assert solution.converged
    assert certify(qp, solution.alpha).holds(tolerance)


@pytest.mark.parametrize("name", ["smo", "newton", "coordinate", "lowrank"])
@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(("rows", "columns"), [(5000, 12), (150, 400)])
def test_linear_solvers_reach_a_tight_gap(name, shape, rows, columns):
    weights = np.random.default_rng(1).random(rows) + 0.1
    qp = problem(rows, columns, shape, kernel="linear", sample_weight=weights)
    assert certify(qp, run(name, qp, 1e-9, threads=2).alpha).holds(1e-9)


@pytest.mark.parametrize("name", ["smo", "newton", "coordinate", "lowrank"])
@pytest.mark.parametrize("tolerance", [0.5, 1e-8])
def test_a_narrow_hard_margin(name, tolerance):
    qp = problem(3000, 8, noise=0, kernel="linear", C=np.inf)
    assert solve(qp, name, tolerance).converged


@pytest.mark.parametrize(
    "settings",
    [
        {"C": 1e6},
        {"C": 1e6, "kernel": "linear"},
        {"C": 1e-6},
        {"C": 100, "kernel": "poly", "coef0": 1},
        {"C": 10, "gamma": 1e6},
    ],
    ids=str,
)
def test_extreme_settings(settings):
    qp = problem(1700, 4, **settings)
    assert certify(qp, run("smo", qp, 1e-6).alpha).holds(1e-6)


def test_tight_clusters_far_apart_keep_their_kernel_values():
    random = np.random.default_rng(0)
    near, y = random.normal(size=(300, 3)), random.random(300) < 0.5
    qp = formulate(np.r_[near, near + 2.0**24], np.r_[y, y], gamma=1, C=10)
    alone = solve(formulate(near, y, gamma=1, C=10), "cvxopt", 1e-9).certificate.objective
    assert run("smo", qp, 1e-9).certificate.objective == pytest.approx(2 * alone, rel=1e-7)


@pytest.mark.parametrize("name", ["smo", "auto", "coordinate", "lowrank"])
def test_a_gap_below_the_rounding_floor_is_reported_not_chased(name):
    X, y = np.random.default_rng(0).normal(size=(600, 5)) * 1e3, np.arange(600) % 2
    solution = run(name, formulate(X, y, kernel="linear", C=1e6), 1e-12)
    assert (solution.converged, solution.status) == (False, "stalled")


@pytest.mark.parametrize("name", ["smo", "newton", "coordinate", "lowrank", "gradient"])
def test_the_iteration_limit_leaves_a_feasible_answer(name):
    qp = problem(2000, 10, kernel="linear")
    solution = run(name, qp, 1e-9, max_iter=3)
    assert (solution.status, solution.iterations) == ("iteration limit", 3)
    assert certify(qp, solution.alpha).dual_infeasibility < 1e-12


def test_a_warm_start_saves_steps():
    qp = problem(3000, 6, C=10)
    cold = run("smo", qp, 1e-5)
    warm = run("smo", qp, 1e-5, start=cold.alpha)
    assert warm.converged
    assert warm.iterations < cold.iterations / 5


def test_threads_and_a_small_cache_give_the_same_optimum():
    qp = problem(2500, 300, C=10)
    one, two = run("smo", qp, 1e-8), run("smo", qp, 1e-8, threads=2, cache_bytes=2**20)
    assert one.certificate.objective == pytest.approx(two.certificate.objective, rel=2e-8)


def test_auto_chooses_by_shape():
    text = sparse.random(2000, 20_000, 0.002, random_state=np.random.default_rng(0))
    assert isinstance(choose_native(problem(5000, 10)), Smo)
    assert isinstance(choose_native(problem(5000, 10, kernel="linear")), Newton)
    assert isinstance(
        choose_native(formulate(text, np.arange(2000) % 2, kernel="linear")), Coordinate
    )


@given(st.integers(0, 10**6), st.sampled_from([1e-3, 1.0, np.inf]))
def test_the_projection_is_feasible_and_nearest(seed, C):
    random = np.random.default_rng(seed)
    qp = formulate(random.normal(size=(12, 2)), np.arange(12) % 3 == 0, C=C)
    point, other = random.normal(size=(2, 12))
    nearest, feasible = project(qp, point), project(qp, other)
    assert abs(qp.y @ nearest) < 1e-10
    assert ((nearest >= 0) & (nearest <= C)).all()
    assert (point - nearest) @ (feasible - nearest) < 1e-9


def test_unscaled_spambase(public_data):
    data = load(
        Source(name="spam", path=public_data("spambase.svm.gz"), test_fraction=0), 0
    ).split()
    solution = solve(formulate(data.X, data.y, kernel="linear"), "auto", 1e-7)
    assert solution.converged
    assert solution.certificate.objective == pytest.approx(-882.6483, abs=2e-4)


_AFTER_WARM_UP = """
import numpy as np, svmbench
from numba.core import event
from scipy import sparse
from svmbench.solvers.registry import create_solver

random, request = np.random.default_rng(0), svmbench.Request(1e-9)
solvers = {"rbf": ["gradient", "smo"], "linear": ["lowrank", "gradient", "smo", "auto"]}
for kernel, names in solvers.items():
    for name in names:
        solver, most = create_solver(name), 50 if name == "gradient" else None
        solver.warm_up(svmbench.formulate([[0], [1]], [0, 1], kernel=kernel), request)
        with event.install_recorder("numba:compiler_lock") as compilations:
            for shape in (20, 3), (1700, 3), (1700, 200):
                X = random.normal(size=shape)
                for X in X, X * (X > 1.5), sparse.csr_matrix(X * (X > 1.5)):
                    qp = svmbench.formulate(X, np.arange(shape[0]) % 2, kernel=kernel, C=0.1)
                    for tolerance in 1e-3, 1e-9:
                        solver.solve(qp, svmbench.Request(tolerance, max_iter=most))
        assert not compilations.buffer, solver
solver = create_solver("auto")
for formulation in svmbench.formulation.FORMULATIONS:
    for X in random.normal(size=(60, 3)), sparse.random(900, 200, 0.05, random_state=0):
        qp = svmbench.formulate(X, np.arange(X.shape[0]) % 3, formulation=formulation)
        solver.warm_up_all(qp, request)
        with event.install_recorder("numba:compiler_lock") as compilations:
            solver.solve_all(qp, request)
        assert not compilations.buffer, formulation
"""


def test_nothing_compiles_after_the_warm_up():
    subprocess.run([sys.executable, "-c", _AFTER_WARM_UP], check=True, timeout=300)


_LONG_FIT = """
import numpy as np, svmbench
X, y = np.random.default_rng(0).normal(size=(400_000, 20)), np.arange(400_000) % 2
svmbench.SVC().fit(X[:3000], y[:3000])
print("fitting", flush=True)
svmbench.SVC(C=100).fit(X, y)
"""


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGINT")
def test_ctrl_c_stops_a_fit_that_would_take_minutes():
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", _LONG_FIT], **pipes) as child:
        try:
            assert child.stdout.readline() == "fitting\n"
            time.sleep(0.5)
            child.send_signal(signal.SIGINT)
            assert "KeyboardInterrupt" in child.communicate(timeout=10)[1]
        finally:
            child.kill()


def test_a_constant_column_in_sparse_data_keeps_newton_steps_exact():
    qp = problem(4000, 60, "sparse", kernel="linear")
    padded = formulate(sparse.hstack([np.full((4000, 2), 7.0), qp.X]), qp.y, kernel="linear")
    assert run("newton", padded, 1e-6).iterations <= 2 * run("newton", qp, 1e-6).iterations


@pytest.mark.parametrize("seed", range(5))
def test_certifying_a_certified_answer_changes_nothing(seed):
    qp = problem(500, 30, "unscaled", seed, kernel="linear", C=1e6)
    first = solve(qp, "auto", 1e-9).certificate
    assert certify(qp, first.alpha).gap == first.gap


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize(
    "settings", [{"kernel": "poly", "degree": 2, "coef0": 1, "C": 100}, {"C": 1000}], ids=str
)
def test_a_few_large_rows_cannot_hide_their_float32_error(seed, settings):
    random = np.random.default_rng(seed)
    X, y = random.standard_t(2, size=(900, 3)), random.random(900) < 0.5
    X[random.random(900) < 0.03] += 20
    qp = formulate(X, y ^ (X[:, 0] > 0.3), **settings)
    solution = run("smo", qp, 1e-5)
    assert solution.converged
    assert certify(qp, solution.alpha).holds(1e-5)


def test_a_diverged_answer_is_not_taken_as_a_start():
    qp = problem(400, 5, noise=0, kernel="linear", C=np.inf)
    diverged = certify(qp, np.full(qp.n, 1e39))
    assert Smo().finish(qp, 1e-6, Request(1e-6), diverged, 0)[0].holds(1e-6)


@pytest.mark.parametrize("seed", range(3))
def test_an_objective_below_float32s_rounding_is_still_right(seed):
    """Classes that overlap wholly leave ν-SVC almost no margin, and most α at their bound."""
    X, y = np.random.default_rng(seed).normal(size=(600, 5)), np.arange(600) % 2
    qp = formulate(X, y, formulation="nu_svc", nu=0.9, gamma=0.002)
    answer = create_solver("smo").solve(qp, Request(1e-3, 1, max_iter=20_000))
    beta = (qp.y * answer.alpha).astype(np.longdouble)
    K = np.expm1(-0.002 * ((X[:, None] - X) ** 2).sum(axis=2))  # Σβ = 0, so the 1 adds nothing
    assert answer.certificate.objective == pytest.approx(float(beta @ K @ beta / 2), 1e-3, abs=0)
