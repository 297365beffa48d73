"""Solve one problem in this process, tightening the back end until its answer certifies."""

from collections.abc import Mapping
from dataclasses import replace
from numbers import Integral, Real
from typing import Any

import numpy as np

from svmbench._util.threads import available_threads, blas_threads, usable_cores
from svmbench.errors import InputError, NotSeparableError, SolverError, UnsupportedError
from svmbench.formulation import Certificate, Family, certify, has_no_margin, is_separable
from svmbench.formulation.certificate.primal import (
    Hyperplane,
    PrimalCertificate,
    certify_hyperplane,
    checked_answer,
    lower_bounds,
)
from svmbench.formulation.gram import PrecomputedGram
from svmbench.solvers.interface import Request, Solution, Solver
from svmbench.solvers.registry import AUTOMATIC_SOLVER, create_solver
from svmbench.solvers.tolerance_search import DEFAULT_SETTINGS_GAP, Step, best_step, next_setting

_TIGHTEST_BOUND = 1e-12


def solve(
    qp: Family,
    solver: str = AUTOMATIC_SOLVER,
    tolerance: float = 1e-6,
    *,
    threads: int | None = None,
    options: Mapping[str, Any] | None = None,
) -> Solution:
    """Solve a dual problem, and prove the answer.

    Parameters
    ----------
    qp : DualQP or Family
    solver : str
        A registered name, ``file.py:name`` or ``package.module:name``.
    tolerance : float
        The relative duality gap to certify.
    threads : int, optional
        All available cores by default.
    options : mapping, optional
        The solver's own options.

    Returns
    -------
    Solution
        ``alpha`` is feasible and ``certificate`` is its proof. ``converged`` says whether it
        certifies; if no setting does, this is the most accurate answer found. From a primal
        solver they are a `Hyperplane` and a `PrimalCertificate`.

    Raises
    ------
    InputError
        If the solver is unknown, missing or unsuited, or the problem has no margin.
    SolverError
        If the back end gave no usable α at any setting.
    """
    if not isinstance(qp, Family):
        raise InputError("solve takes a problem that svmbench.formulate has built.")
    if not (threads is None or (isinstance(threads, Integral) and threads > 0)):
        raise InputError(f"threads must be a whole number from 1 up, not {threads!r}.")
    request = Request(
        checked_tolerance(tolerance), min(int(threads or available_threads()), usable_cores())
    )
    return solve_to_gap(qp, create_solver(solver, options), request)


class Prover:
    """Certifies answers of either kind to one problem.

    A hyperplane is held against the best lower bound that any α has proved here, which an untimed
    solve brings well within the tolerance.
    """

    def __init__(self, qp: Family, threads: int = 1) -> None:
        self._qp, self._threads = qp, threads
        self._lower, self._sought = np.zeros(len(qp)), 1.0
        self._best: Certificate | None = None

    def certify(self, answer: Any, tolerance: float | None = None) -> Any:
        """A `Certificate` for α, or a `PrimalCertificate` for a `Hyperplane`."""
        if not isinstance(answer, Hyperplane):
            return self._keep(certify(self._qp, answer, tolerance))
        plane = checked_answer(self._qp, answer)
        wanted = max((tolerance or DEFAULT_SETTINGS_GAP) / 1000, _TIGHTEST_BOUND)
        if wanted < self._sought and not (self._best and self._best.holds(wanted)):
            solver, self._sought = create_solver(AUTOMATIC_SOLVER), wanted
            self._keep(solve_to_gap(self._qp, solver, Request(wanted, self._threads)).certificate)
        if self._best:
            self._lower = np.maximum(self._lower, lower_bounds(self._best))
        return certify_hyperplane(self._qp, plane, self._lower)

    def _keep(self, proof: Any) -> Any:
        if not self._best or proof.error < self._best.error:
            self._best = proof
        return proof


def checked_tolerance(tolerance: float) -> float:
    if not (isinstance(tolerance, Real) and 0 < float(tolerance) < 1):
        raise InputError(f"The tolerance is a relative gap between 0 and 1, not {tolerance!r}.")
    return float(tolerance)


def solve_to_gap(
    qp: Family, solver: Solver, request: Request, *, trust_own_gap: bool = False
) -> Solution:
    """Tighten ``solver`` until it certifies at ``request.tolerance``.

    With ``trust_own_gap``, a solver that assesses its own answer is taken at its word, which
    saves a pass over the kernel that can cost more than the solve.
    """
    return search_settings(qp, solver, request, trust_own_gap=trust_own_gap)[1]


def search_settings(
    qp: Family,
    solver: Solver,
    request: Request,
    *,
    loosen: bool = False,
    trust_own_gap: bool = False,
) -> tuple[float, Solution]:
    """The best setting that `next_setting` finds, and its answer with a certificate."""
    tolerance = request.tolerance
    assert tolerance is not None
    solver.check_supports(qp)
    if qp.hard_margin and is_separable(qp) is False:
        raise NotSeparableError
    prover = Prover(qp, request.threads)
    # Raising BLAS's limit for a solver that lowers it again is a tenth of a tiny fit.
    threads = request.threads if solver.uses_blas_threads or not trust_own_gap else 1
    steps: list[Step] = []
    answers: list[Solution | SolverError] = []
    while (setting := next_setting(tolerance, steps, loosen=loosen)) is not None:
        try:
            with blas_threads(threads):
                given = qp if solver.stops_on_gap else qp.copy()
                answer = solver.solve_all(given, replace(request, tolerance=setting))
                own = answer.certificate if solver.stops_on_gap else None
                if trust_own_gap and isinstance(answer.alpha, Hyperplane):
                    raise UnsupportedError("The solver gives a hyperplane, and this needs α.")
                proof: Any = (
                    own if own and trust_own_gap else prover.certify(answer.alpha, tolerance)
                )
        except SolverError as error:
            steps.append(Step(setting, float("inf")))
            answers.append(error)
            continue
        if not proof.holds(tolerance) and has_no_margin(proof):
            raise NotSeparableError(qp.formulation.no_margin)
        steps.append(Step(setting, proof.error, iterations=answer.iterations))
        answers.append(
            replace(answer, alpha=proof.alpha, converged=proof.holds(tolerance), certificate=proof)
        )
        if not answer.converged and (own or request.max_iter is not None):
            break  # it hit a limit that a tighter setting does not lift
    best = best_step(tolerance, steps)
    if isinstance(outcome := answers[best], SolverError):
        raise outcome
    if qp.formulation.no_margin and steps[best].error >= 1 and not solver.stops_on_gap:
        # It may have stalled too far from w = 0 to show that there is no margin. This raises then.
        solve_to_gap(
            qp, create_solver(AUTOMATIC_SOLVER), Request(DEFAULT_SETTINGS_GAP, request.threads)
        )
    return steps[best].setting, outcome


def shortfall(certificate: Certificate | PrimalCertificate, tolerance: float) -> str:
    """Why an answer is not certified, in a sentence or two."""
    if isinstance(certificate, PrimalCertificate):
        return f"The gap is {certificate.gap:.1e}, above the tolerance of {tolerance:g}."
    # Repairing an α that is far from feasible ruins it, so that is the cause of its gap.
    if certificate.gap <= tolerance or certificate.dual_infeasibility > max(0.1, tolerance):
        found = f"α is infeasible by {certificate.dual_infeasibility:.1e}"
    else:
        found = f"The gap is {certificate.gap:.1e}"
    message = f"{found}, above the tolerance of {tolerance:g}."
    qp = certificate.qp
    if qp.formulation.no_margin and certificate.gap == 1:
        return f"{message} There may be no margin at this nu: try a larger one."
    # Rounding α to float64 moves a margin by about this much.
    rounding = 1e-16 * certificate.alpha.sum() / len(qp) * qp.gram.feature_norms().max() ** 2
    if rounding > tolerance / 100 * qp.formulation.margin_unit(qp, certificate.offsets).min():
        message += " C × K is so large that rounding limits the gap: scale the features or lower C."
    elif isinstance(qp.gram, PrecomputedGram) and qp.gram.ridge.max() * qp.ub.max() > tolerance:
        message += " The kernel's rounding limits the gap: save it with more digits, or lower C."
    return message
