import subprocess
import sys
from itertools import product

import numpy as np
import pytest
from scipy import sparse

import svmbench
from svmbench import InputError, Request, certify, formulate
from svmbench.errors import SolverError, UnsupportedError
from svmbench.solvers.adapters.scaled import scale
from svmbench.solvers.registry import create_solver, is_installed, solver_class

BOTH_FORMS = ["cvxopt", "osqp", "cvxpy", "piqp", "clarabel", "proxqp", "highs", "scs"]
ADAPTERS = [*BOTH_FORMS, "quadprog", "daqp", "sklearn", "sklearnex"]


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_matrix])
@pytest.mark.parametrize("form", ["dense", "factored"])
@pytest.mark.parametrize("solver", BOTH_FORMS)
def test_either_form_can_be_forced(overlapping, solver, form, layout):
    X, y = overlapping(30)
    qp = formulate(layout(X), y, kernel="linear")
    solution = svmbench.solve(qp, solver, options={"form": form})
    assert (solution.form, solution.converged) == (form, True)


@pytest.mark.parametrize("solver", BOTH_FORMS)
def test_the_form_follows_the_cost(overlapping, solver):
    adapter = create_solver(solver)
    tall, wide = (formulate(*overlapping(*s), kernel="linear") for s in ((2000, 5), (50, 200)))
    assert (adapter.form(tall), adapter.form(wide)) == ("factored", "dense")
    curved = formulate(tall.X, tall.y)
    assert adapter.form(curved) == "dense"
    assert adapter.memory_needed(tall) < 8 * tall.n**2 <= adapter.memory_needed(curved)
    with pytest.raises(UnsupportedError, match="linear kernel"):
        svmbench.solve(curved, solver, options={"form": "factored"})


def test_cvxopt_keeps_a_very_sparse_factor_sparse():
    X = sparse.random(400, 100, density=0.02, random_state=0)
    solution = svmbench.solve(formulate(X, np.arange(400) % 2, kernel="linear"), "cvxopt")
    assert (solution.form, solution.converged) == ("factored", True)


@pytest.mark.parametrize("solver", ADAPTERS)
def test_defaults_run_quietly_and_mark_the_end_of_setup(overlapping, capfd, recwarn, solver):
    qp, marks = formulate(*overlapping()), []
    state = np.random.get_state()[1].copy()  # noqa: NPY002
    solution = create_solver(solver).solve(qp, Request(None, setup_done=lambda: marks.append(1)))
    assert certify(qp, solution.alpha).holds(0.01)
    assert solution.converged and solution.status
    assert marks == [1]
    assert capfd.readouterr() == ("", "")
    assert not recwarn
    assert (np.random.get_state()[1] == state).all()  # noqa: NPY002


@pytest.mark.parametrize("setting", [1.0, 1e-15])
@pytest.mark.parametrize("solver", ADAPTERS)
def test_both_ends_of_the_search_give_an_answer(overlapping, solver, setting):
    qp = formulate(*overlapping(10))
    assert create_solver(solver).solve(qp, Request(setting, max_iter=300)).alpha.shape == (10,)


@pytest.mark.parametrize("solver", ADAPTERS)
def test_an_iteration_limit_is_no_success(overlapping, solver):
    qp = formulate(*overlapping(), kernel="linear", C=100)
    try:
        converged = create_solver(solver).solve(qp, Request(1e-11, max_iter=1)).converged
    except SolverError as error:
        assert "no finite α" in str(error)
    else:
        assert not converged


@pytest.mark.parametrize("solver", ADAPTERS)
def test_read_only_and_degenerate_problems(solver):
    X = np.zeros((4, 2))
    X.flags.writeable = False
    for settings in ({"kernel": "linear"}, {"kernel": "rbf"}, {"kernel": "poly", "degree": 0}):
        proof = svmbench.solve(formulate(X, [0, 0, 1, 1], **settings), solver).certificate
        assert proof.objective == pytest.approx(-4, rel=1e-6)


@pytest.mark.parametrize(
    ("solver", "options"),
    [
        ("cvxopt", {"abstol": 0.1, "reltol": 0.1, "feastol": 0.1}),
        ("osqp", {"eps_abs": 0.1, "eps_rel": 0.1, "polishing": False}),
        ("cvxpy", {"tol_gap_rel": 0.1, "tol_gap_abs": 0.1, "tol_feas": 0.1}),
        ("quadprog", {"ridge": 1.0, "rounds": 1}),
        ("sklearn", {"tol": 0.5}),
        ("sklearnex", {"precision": "float32", "max_iter": 3}),
        ("piqp", {"max_iter": 2}),
    ],
)
def test_options_win_over_the_tolerance(overlapping, solver, options):
    qp = formulate(*overlapping())
    given = dict(options)
    mapped, loose = (create_solver(solver, o).solve(qp, Request(1e-10)) for o in ({}, options))
    assert certify(qp, loose.alpha).error > 100 * certify(qp, mapped.alpha).error
    assert options == given


@pytest.mark.parametrize("solver", ADAPTERS)
def test_a_misspelt_option_is_refused(solver):
    name = max(create_solver(solver).setting_names(), key=len)
    with pytest.raises(InputError, match=f"Did you mean '{name}'"):
        create_solver(solver, {name + "x": 1})


@pytest.mark.parametrize(
    ("solver", "options", "words"),
    [
        ("osqp", {"form": "factorised"}, "Did you mean 'factored'"),
        ("quadprog", {"form": "factored"}, "Choose from: auto, dense"),
        ("quadprog", {"ridge": -1}, "ridge must be"),
        ("quadprog", {"rounds": 0}, "rounds must be"),
        ("sklearn", {"input": ["csr"]}, "Unknown input"),
        ("cvxpy", {"solver": "OSPQ"}, "Did you mean 'OSQP'"),
        ("cvxpy", {"solver": "osqp", "tol_feas": 1e-3}, "Unknown option 'tol_feas'"),
        ("highs", {"time_limit": "soon"}, "does not take 'soon'"),
    ],
)
def test_a_bad_value_is_refused(solver, options, words):
    with pytest.raises(InputError, match=words):
        create_solver(solver, options)


@pytest.mark.parametrize(
    ("solver", "options", "words"),
    [
        ("cvxopt", {"maxiters": -1}, "cvxopt failed: ValueError"),
        ("osqp", {"rho": -1.0}, "OSQP_SETTINGS_VALIDATION_ERROR"),
        ("cvxpy", {"solver": "SCIPY"}, "cvxpy failed"),
        ("sklearn", {"tol": -1}, "scikit-learn failed"),
        ("scs", {"alpha": 5.0}, "scs failed"),
    ],
)
def test_a_back_ends_failure_is_a_solver_error(overlapping, solver, options, words):
    with pytest.raises(SolverError, match=words):
        create_solver(solver, options).solve(formulate(*overlapping()), Request(1e-6))


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
@pytest.mark.parametrize("solver", [name for name in BOTH_FORMS if name != "cvxpy"] + ["daqp"])
def test_cvxpy_drives_each_of_its_solvers(overlapping, solver, kernel):
    qp = formulate(*overlapping(30), kernel=kernel)
    solution = svmbench.solve(qp, "cvxpy", 1e-5, options={"solver": solver})
    assert solution.converged
    assert solver.upper() in solution.status


@pytest.mark.parametrize(
    ("solver", "options", "licence"),
    [
        ("cvxpy", {}, "Apache-2.0"),
        ("cvxpy", {"solver": "CVXOPT"}, "Apache-2.0 AND GPL-3.0-or-later"),
        ("cvxpy", {"solver": "GLPK"}, "Apache-2.0 AND LicenseRef-GLPK"),
        ("scs", {}, "MIT"),
        ("scs", {"linear_solver": "mkl"}, "MIT AND LicenseRef-Intel-Simplified-Software-License"),
    ],
)
def test_the_licence_follows_the_options(solver, options, licence):
    assert create_solver(solver, options).licence == licence


@pytest.mark.parametrize("solver", ["sklearn", "sklearnex"])
def test_svc_input_cache_and_threads(overlapping, solver):
    X, y = overlapping(features=40)
    thin = formulate(np.where(np.abs(X) > np.quantile(np.abs(X), 0.98), X, 0), y)
    full = formulate(sparse.csr_array(X), y)
    adapter, request = create_solver(solver), Request(1e-6, threads=3)
    assert sparse.issparse(adapter.rows(thin, request))
    assert not sparse.issparse(adapter.rows(full, request))
    assert adapter.settings(request)["cache_size"] == 2000
    assert adapter.settings(Request(None, cache_bytes=50 * 2**20))["cache_size"] == 50
    assert adapter.settings(request).get("n_jobs") == (3 if solver == "sklearnex" else None)
    for layout in ("dense", "sparse"):
        assert svmbench.solve(thin, solver, options={"input": layout}).converged


def test_svc_takes_wide_indices(overlapping):
    X, y = overlapping()
    qp = formulate(sparse.csr_matrix(X), y)
    qp.X.indices, qp.X.indptr = qp.X.indices.astype(np.int64), qp.X.indptr.astype(np.int64)
    assert svmbench.solve(qp, "sklearn", options={"input": "sparse"}).converged


@pytest.mark.skipif(not is_installed(solver_class("sklearnex")), reason="needs sklearnex")
def test_sklearnex_uses_float32_only_where_it_is_enough(overlapping):
    def precision(C, tolerance):
        qp = formulate(*overlapping(), C=C)
        return create_solver("sklearnex").rows(qp, Request(tolerance)).dtype

    assert precision(1, None) == precision(10, 1e-4) == np.float32
    assert precision(1, 1e-7) == precision(1e4, 1e-3) == precision(np.inf, 1) == np.float64


@pytest.mark.parametrize("gamma", [0.1, 100])
def test_the_upper_triangle_is_the_hessians(overlapping, gamma):
    problem = scale(formulate(*overlapping(), gamma=gamma), "dense")
    assert problem.upper_triangle().toarray() == pytest.approx(np.triu(problem.P), abs=1e-17)


def test_naming_the_solvers_imports_no_back_end():
    script = """
import sys
from svmbench.solvers.registry import solver_class, solver_names
for name in sys.argv[1:]:
    solver_class(name)()
back_ends = {"cvxopt", "quadprog", "osqp", "cvxpy", "sklearn", "sklearnex", "qpsolvers", "highspy"}
print(sorted(back_ends & set(sys.modules)))
"""
    assert subprocess.check_output([sys.executable, "-c", script, *ADAPTERS], text=True) == "[]\n"


@pytest.mark.parametrize("slack", [0, 1e-15, 1e-10])
@pytest.mark.parametrize("formulation", ["one_class", "nu_svc"])
@pytest.mark.parametrize("solver", [*BOTH_FORMS, "quadprog", "daqp"])
def test_a_single_feasible_point_is_the_solution(overlapping, solver, formulation, slack):
    X, weights = overlapping(40)[0], np.linspace(0.3, 2.9, 20).repeat(2)
    options = {"formulation": formulation, "nu": 1 - slack, "sample_weight": weights}
    solution = svmbench.solve(formulate(X, np.arange(40) % 2, **options), solver)
    assert solution.converged
    np.testing.assert_allclose(solution.alpha, weights, 1e-5)


@pytest.mark.parametrize("minority", [0, 1])
@pytest.mark.parametrize(
    ("solver", "form"),
    [*product(BOTH_FORMS, ["dense", "factored"]), ("quadprog", "dense"), ("daqp", "dense")],
)
def test_the_largest_feasible_nu_fixes_the_minority_class(overlapping, solver, form, minority):
    X, y = overlapping(40)
    labels = np.where(y > 0, minority, 1 - minority)
    qp = formulate(X, labels, formulation="nu_svc", nu=0.8, kernel="linear")
    solution = svmbench.solve(qp, solver, options={"form": form})
    assert solution.converged and scale(qp, form).n == 24
    np.testing.assert_allclose(solution.alpha[y > 0], 1, 1e-12)
    expected = svmbench.solve(qp, "smo", 1e-10).certificate.objective
    assert solution.certificate.objective == pytest.approx(expected, rel=1e-5)
