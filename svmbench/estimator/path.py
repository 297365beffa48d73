"""Fits estimators that differ only in C, ν or ε, on one kernel matrix."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain, groupby
from typing import Any

from svmbench._util.threads import blas_threads
from svmbench.errors import InputError
from svmbench.estimator.base import BaseSvm
from svmbench.formulation import Family
from svmbench.solvers.interface import Request, Solution, Solver
from svmbench.solvers.registry import create_solver


def fit_along_path(
    estimators: Sequence[BaseSvm], X: Any, y: Any, sample_weight: Any = None
) -> Iterator[tuple[int, Solution | Exception]]:
    """Fit each in place, and yield its position with its solution or with what `fit` would raise.

    They are taken with C ascending. Equal models have the same ``alpha`` object. The models borrow
    their support vectors from X, since a search seldom needs a copy.
    """
    svms = {}
    for at, estimator in enumerate(estimators):
        try:
            svms[at] = estimator._svm()
        except InputError as error:
            yield at, error
    order = sorted(svms, key=lambda at: (-svms[at].epsilon, svms[at].nu, svms[at].C))
    if not order:
        return
    strictest = estimators[max(order, key=lambda at: svms[at].C)]  # about a kernel's rounding
    try:
        request = strictest._request()
        solver = create_solver(strictest.solver, strictest.solver_options)
        before = set(vars(strictest))
        with blas_threads(1):
            data = strictest._training_set(X, y, sample_weight, request.threads)
    except Exception as error:
        yield from ((at, error) for at in order)
        return
    about_data = {name: value for name, value in vars(strictest).items() if name not in before}

    families = {}
    for at in order:
        with suppress(InputError):  # a fit of its own then raises it, or has another way
            if _can_share(family := estimators[at]._pose(data), solver, request):
                families[at] = family
    # A path's problems differ only in their bounds and totals, whereas ε moves the targets.
    shared = chain.from_iterable(
        solver.solve_path(list(path), request)
        for _, path in groupby(families.values(), lambda family: family.formulation.epsilon)
    )
    for at in order:
        estimators[at].__dict__.update(about_data)
        outcome: Solution | Exception
        try:
            with blas_threads(1):
                solution = next(shared, None) if at in families else None
                if not (solution and solution.converged and solution.certificate):
                    solution = estimators[at]._solve(data, solver, request, None)
                estimators[at]._keep(data, outcome := solution, borrowing=True)
        except Exception as error:
            outcome, families = error, {}  # a path that raised has lost its place
        yield at, outcome


def _can_share(family: Family, solver: Solver, request: Request) -> bool:
    """Other solvers need tightening, and a warm start would change what a limit cuts short."""
    solver.check_supports(family)
    return solver.stops_on_gap and request.max_iter is None and not family.hard_margin
