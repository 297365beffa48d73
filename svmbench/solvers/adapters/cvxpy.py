"""CVXPY, the modelling layer, over any of its solvers. Its compilation is on the clock."""

from collections.abc import Collection
from dataclasses import replace
from typing import Any

from svmbench.errors import InputError, suggestion
from svmbench.formulation import DualQP
from svmbench.solvers.adapters.base import Settings, obey_interrupt
from svmbench.solvers.adapters.cvxopt import Cvxopt
from svmbench.solvers.adapters.osqp import Osqp
from svmbench.solvers.adapters.qpsolvers import Clarabel, Daqp, Highs, Piqp, Proxqp, Scs
from svmbench.solvers.adapters.scaled import QpAdapter, ScaledQP, scale
from svmbench.solvers.interface import Request, Solution

# CVXPY passes settings on under each solver's own names, which that solver's adapter knows.
_ADAPTERS: dict[str, type[QpAdapter]] = {
    kind.__name__.upper(): kind for kind in (Clarabel, Cvxopt, Daqp, Highs, Osqp, Piqp, Proxqp, Scs)
}
# It comes with CVXPY, and reaches tight gaps where CVXPY's own pick, OSQP, runs out of steps.
_DEFAULT_SOLVER = "CLARABEL"


class Cvxpy(QpAdapter):
    """The option ``solver`` names CVXPY's solver, and the other options are that solver's.

    A solver with no adapter here, such as MOSEK, gets those options unchecked and no tolerance.
    """

    summary = "Modelling layer over Clarabel, or another solver and its licence"
    licence = "Apache-2.0"
    packages = ("cvxpy",)
    dense_copies = 4

    def __init__(self, **options: Any) -> None:
        self.solver = str(options.get("solver", _DEFAULT_SOLVER)).upper()
        if "solver" in options:
            _check_installed(self.solver)
        kind = _ADAPTERS.get(self.solver)
        self.inner = kind() if kind else None
        super().__init__(**options)
        if kind:
            self.inner = kind(**{k: v for k, v in options.items() if k != "solver"})
        inner_licence = self.inner.licence if self.inner else f"LicenseRef-{self.solver}"
        if inner_licence != self.licence:
            self.licence = f"{self.licence} AND {inner_licence}"

    def setting_names(self) -> Collection[str]:
        return ["solver", *(self.inner.setting_names() if self.inner else self.options)]

    def accuracy(self, tolerance: float) -> Settings:
        return {}

    def form(self, qp: DualQP) -> str:
        return self.inner.form(qp) if self.inner else super().form(qp)

    def settings_for(self, problem: ScaledQP, request: Request) -> Settings:
        if self.inner:
            return self.inner.settings_for(problem, request) | {"solver": self.solver}
        return self.settings(replace(request, max_iter=None)) | {"solver": self.solver}

    def run(self, qp: DualQP, request: Request) -> Solution:
        import cvxpy as cp

        problem = scale(qp, self.form(qp))
        x = cp.Variable(problem.q.size, bounds=[problem.lb, problem.ub])
        # Unwrapped, CVXPY tests Q for definiteness, slowly, and refuses valid kernels.
        quadratic = cp.quad_form(x, cp.psd_wrap(problem.P))
        model = cp.Problem(cp.Minimize(quadratic / 2 + problem.q @ x), [problem.A @ x == problem.b])
        request.setup_done()
        # These are the steps of `Problem.solve`, which hides the back end's own status.
        settings = self.settings_for(problem, request)
        solver, verbose = settings.pop("solver"), settings.pop("verbose", False)
        data, chain, inverse = model.get_problem_data(solver, solver_opts=settings)
        raw = chain.solve_via_data(model, data, verbose=verbose, solver_opts=settings)
        if solver in ("OSQP", "SCS"):
            obey_interrupt(raw.info.status if solver == "OSQP" else raw["info"]["status"])
        model.unpack_results(raw, chain, inverse)
        return Solution(
            problem.alpha(x.value),
            f"{model.status} ({self.solver})",
            model.status == cp.OPTIMAL,
            model.solver_stats.num_iters,
            problem.form,
        )


def _check_installed(solver: str) -> None:
    from cvxpy import installed_solvers

    if solver not in (installed := installed_solvers()):
        raise InputError(f"CVXPY has no solver {solver!r} here. {suggestion(solver, installed)}")
