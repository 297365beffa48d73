"""OSQP's operator splitting (ADMM), on l ≤ [A; I]x ≤ u."""

from collections.abc import Collection

import numpy as np
from scipy import sparse

from svmbench.formulation import DualQP
from svmbench.solvers.adapters.base import Settings, attribute_names, obey_interrupt
from svmbench.solvers.adapters.scaled import QpAdapter, ScaledQP, scale
from svmbench.solvers.interface import Request, Solution

_WIDE_BOX = 20.0


class Osqp(QpAdapter):
    summary = "Operator splitting (ADMM), with polishing"
    licence = "Apache-2.0"
    packages = ("osqp",)
    dense_copies = 3

    def setting_names(self) -> Collection[str]:
        from osqp import OSQP

        return attribute_names(OSQP().ext.OSQPSettings())

    def accuracy(self, tolerance: float) -> Settings:
        return {
            "eps_abs": tolerance,
            "eps_rel": tolerance,
            # The problem is known to have a solution, and a narrow margin looks unbounded.
            "eps_prim_inf": 1e-12,
            "eps_dual_inf": 1e-12,
            "max_iter": 100_000,
            # When it guesses the active set, a loose setting gives an exact answer.
            "polishing": True,
        }

    def resources(self, request: Request) -> Settings:
        return {"verbose": False}

    def tuning(self, problem: ScaledQP, request: Request) -> Settings:
        if request.tolerance is None or problem.ub[: problem.n].max() < _WIDE_BOX:
            return {}
        # Left to adapt freely in a wide box, ρ swings to and fro and the iterates never settle.
        return {"adaptive_rho_interval": 200, "adaptive_rho_tolerance": 20.0}

    def run(self, qp: DualQP, request: Request) -> Solution:
        from osqp import OSQP, OSQPException, SolverError, SolverStatus

        problem = scale(qp, self.form(qp))
        P = problem.upper_triangle()
        box = sparse.eye(problem.n, problem.q.size, format="csc")
        A = sparse.vstack([sparse.csc_matrix(problem.A), box], "csc")
        lower, upper = (np.r_[problem.b, ends[: problem.n]] for ends in (problem.lb, problem.ub))
        request.setup_done()
        solver = OSQP()
        try:
            solver.setup(P, problem.q, A, lower, upper, **self.settings_for(problem, request))
        except OSQPException as error:
            raise self.failure(SolverError(error.args[0]).name) from error
        result = solver.solve(raise_error=False)
        info = result.info
        obey_interrupt(info.status)
        if "infeasible" in info.status or info.status_val == SolverStatus.OSQP_NON_CVX:
            raise self.failure(info.status)  # x then holds 2.1e9, which is no answer
        solved = info.status_val == SolverStatus.OSQP_SOLVED
        return Solution(problem.alpha(result.x), info.status, solved, info.iter, problem.form)
