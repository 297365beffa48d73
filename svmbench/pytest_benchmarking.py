"""What the ``svm_benchmark`` fixture does, apart from the plug-in so that it loads on first use."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pytest

from svmbench._util.threads import blas_threads
from svmbench.errors import InputError, SolverError
from svmbench.formulation import Certificate, formulate
from svmbench.formulation.matrices import as_matrix
from svmbench.solvers.certified import Prover, checked_tolerance, search_settings, shortfall
from svmbench.solvers.interface import Request
from svmbench.solvers.plugins import as_solver_class
from svmbench.solvers.registry import create_solver
from svmbench.store.columns import model_of
from svmbench.store.scores import predict_rows, score_columns


def benchmark_solver(
    benchmark: Any,
    solver: str | Callable[..., Any],
    X: Any,
    y: Any = None,
    *,
    tolerance: float = 1e-6,
    threads: int = 1,
    options: Mapping[str, Any] | None = None,
    test: tuple[Any, Any] | None = None,
    **problem: Any,
) -> Certificate:
    """Time a solver at the loosest setting that certifies, or fail the test if none does.

    Parameters
    ----------
    benchmark : pytest-benchmark's fixture
    solver : str, function or Solver class
        A name as in a config, or the plug-in itself.
    X, y, **problem
        As for `svmbench.formulate`.
    tolerance : float
        The relative duality gap to certify.
    threads : int
    options : mapping, optional
        The solver's own options.
    test : (X, y), optional
        Held-out rows, whose scores are recorded too.

    Returns
    -------
    Certificate
        The proof of the last answer.
    """
    __tracebackhide__ = True
    request = Request(checked_tolerance(tolerance), threads)
    qp = formulate(X, y, **problem)
    if test is not None and np.shape(test[1]) != np.shape(test[0])[:1]:
        raise InputError("test must be a pair (X, y) with one label for each row.")
    if isinstance(solver, str):
        instance = create_solver(solver, options)
    else:
        instance = as_solver_class(solver, getattr(solver, "__name__", "solver"))(**options or {})
    # The proof has its own copy of the data, which no solver can write to.
    original = qp.copy()
    try:
        # The search also does the imports and compilation, off the clock.
        setting, found = search_settings(qp, instance, request, loosen=True)
    except SolverError as error:
        pytest.fail(f"The answer is not certified. {error}")
    # Failing before any timing keeps a wrong answer from becoming a saved baseline.
    assert found.certificate
    _require(found.certificate, tolerance)
    request = replace(request, tolerance=setting)
    with blas_threads(threads):
        solution = benchmark(lambda: instance.solve_all(qp.fresh(), request))
    proof = Prover(original, threads).certify(solution.alpha, tolerance)
    benchmark.extra_info.update(
        formulation=qp.formulation.name,
        gap=proof.gap,
        tolerance=tolerance,
        setting=setting,
    )
    if isinstance(proof, Certificate):
        benchmark.extra_info.update(objective=proof.objective, n_support=int(proof.support.sum()))
    model = model_of(proof)
    for part, rows in {"train": (X, y), "test": test}.items():
        if rows and rows[1] is not None:
            predictions = predict_rows(model, as_matrix(rows[0]))
            benchmark.extra_info.update(score_columns(part, model, rows[1], predictions))
    _require(proof, tolerance)
    return proof


def _require(proof: Certificate, tolerance: float) -> None:
    __tracebackhide__ = True
    if not proof.holds(tolerance):
        pytest.fail(f"The answer is not certified. {shortfall(proof, tolerance)}")
