"""PIQP, Clarabel, ProxQP, DAQP, HiGHS and SCS, through qpsolvers' one call.

Each `licence` is the back end's. qpsolvers itself, which only passes the arrays on, is LGPL-3.0.
"""

import inspect
import re
from collections.abc import Collection, Mapping
from typing import Any, ClassVar

from scipy import sparse

from svmbench.errors import InputError
from svmbench.formulation import DualQP
from svmbench.solvers.adapters.base import INTEL_LICENCE, Settings, attribute_names, obey_interrupt
from svmbench.solvers.adapters.scaled import DENSE, QpAdapter, ScaledQP, scale
from svmbench.solvers.interface import Request, Solution

_THROUGH = "through the LGPL qpsolvers"


class Qpsolvers(QpAdapter):
    """A back end that qpsolvers knows by the class's name in lower case."""

    def arguments(self, problem: ScaledQP) -> tuple[Settings, Settings]:
        """The matrices and bounds of ``qpsolvers.Problem``, and any that go past it as keywords."""
        return {"P": problem.P, "A": problem.A, "lb": problem.lb, "ub": problem.ub}, {}

    def outcome(self, result: Any) -> tuple[str, int | None]:
        """The status and the iteration count, as far as qpsolvers passes them on."""
        return "solved" if result.found else "not solved", None

    def run(self, qp: DualQP, request: Request) -> Solution:
        from qpsolvers import Problem, solve_problem

        problem = scale(qp, self.form(qp))
        parts, extra = self.arguments(problem)
        given = Problem(q=problem.q, b=problem.b, **parts)
        request.setup_done()
        name = type(self).__name__.lower()
        result = solve_problem(given, name, **extra, **self.settings_for(problem, request))
        status, iterations = self.outcome(result)
        obey_interrupt(status)
        # After such a verdict x is a direction, or nothing at all.
        x = None if re.search("infeasible|unbounded", status, re.IGNORECASE) else result.x
        return Solution(problem.alpha(x), status, bool(result.found), iterations, problem.form)


def _sparse_with_inequalities(problem: ScaledQP) -> Settings:
    G, h = problem.inequalities()
    A = sparse.csc_matrix(problem.A)
    return {"P": problem.upper_triangle(), "A": A, "G": G.tocsc(), "h": h}


class Piqp(Qpsolvers):
    summary = f"Proximal interior point, {_THROUGH}"
    licence = "BSD-2-Clause"
    packages = ("piqp", "qpsolvers")
    dense_speed = 8

    def setting_names(self) -> Collection[str]:
        from piqp import DenseSolver

        solver = DenseSolver()  # it owns the settings, so it has to outlive the look at them
        return attribute_names(solver.settings)

    def accuracy(self, tolerance: float) -> Settings:
        names = "eps_abs", "eps_rel", "eps_duality_gap_abs", "eps_duality_gap_rel"
        # A narrow margin looks unbounded at the default.
        return dict.fromkeys(names, tolerance) | {"eps_dual_inf": 1e-12}

    def resources(self, request: Request) -> Settings:
        return {"num_threads": request.threads}

    def tuning(self, problem: ScaledQP, request: Request) -> Settings:
        return {"backend": "dense" if problem.form == DENSE else "sparse"}

    def outcome(self, result: Any) -> tuple[str, int | None]:
        info = result.extras["info"]
        return info.status.name, info.iter


class Clarabel(Qpsolvers):
    summary = f"Conic interior point, {_THROUGH}"
    licence = "Apache-2.0"
    packages = ("clarabel", "qpsolvers")
    dense_copies = 3

    def setting_names(self) -> Collection[str]:
        from clarabel import DefaultSettings

        return attribute_names(DefaultSettings())

    def accuracy(self, tolerance: float) -> Settings:
        settings = dict.fromkeys(("tol_gap_abs", "tol_gap_rel", "tol_feas"), tolerance)
        # The problem is known to have a solution, and a wide box looks unbounded.
        return settings | {"tol_infeas_abs": 1e-16, "tol_infeas_rel": 1e-16}

    def resources(self, request: Request) -> Settings:
        return {"max_threads": request.threads}

    def arguments(self, problem: ScaledQP) -> tuple[Settings, Settings]:
        return _sparse_with_inequalities(problem), {}

    def outcome(self, result: Any) -> tuple[str, int | None]:
        return str(result.extras["status"]), None


class Proxqp(Qpsolvers):
    summary = f"Proximal augmented Lagrangian, {_THROUGH}"
    licence = "BSD-2-Clause"
    packages = ("proxsuite", "qpsolvers")
    dense_speed = 8

    def setting_names(self) -> Collection[str]:
        # qpsolvers calls a function that takes only these of ProxQP's settings.
        return (
            *("eps_abs", "eps_rel", "rho", "mu_eq", "mu_in", "max_iter", "verbose"),
            *("check_duality_gap", "eps_duality_gap_abs", "eps_duality_gap_rel"),
            "compute_preconditioner",
        )

    def accuracy(self, tolerance: float) -> Settings:
        names = "eps_abs", "eps_rel", "eps_duality_gap_abs", "eps_duality_gap_rel"
        return dict.fromkeys(names, tolerance) | {"check_duality_gap": True}

    def arguments(self, problem: ScaledQP) -> tuple[Settings, Settings]:
        if problem.form != DENSE:
            return super().arguments(problem)
        # qpsolvers would turn lb and ub into n dense rows of constraints.
        return {"P": problem.P, "A": problem.A}, {"l_box": problem.lb, "u_box": problem.ub}

    def outcome(self, result: Any) -> tuple[str, int | None]:
        info = result.extras["info"]
        return info.status.name, info.iter


class Daqp(Qpsolvers):
    summary = f"Dual active set, {_THROUGH}"
    licence = "MIT"
    packages = ("daqp", "qpsolvers")
    choices: ClassVar[Mapping[str, tuple[str, ...]]] = {"form": (DENSE,)}
    iteration_limit = "iter_limit"
    dense_copies = 1.5

    def setting_names(self) -> Collection[str]:
        from daqp import solve

        names = list(inspect.signature(solve).parameters)
        return [n for n in names[names.index("primal_tol") :] if not n.endswith("_start")]

    def accuracy(self, tolerance: float) -> Settings:
        # It takes a step for each row that reaches a bound, and the default stops at 10,000.
        return {"primal_tol": tolerance, "iter_limit": 200_000}


class Highs(Qpsolvers):
    """Its QP solver is serial, and its ``threads`` is fixed for a process, so that is not set."""

    summary = f"Primal active set, {_THROUGH}"
    licence = "MIT"
    packages = ("highspy", "qpsolvers")
    iteration_limit = "qp_iteration_limit"

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        # qpsolvers drops the status with which HiGHS refuses a value.
        for name in options.keys() - self.choices.keys():
            if not self._accepts(name, options[name]):
                raise InputError(f"HiGHS does not take {options[name]!r} for {name}.")

    def setting_names(self) -> Collection[str]:
        from highspy import HighsOptions

        return attribute_names(HighsOptions())

    def accuracy(self, tolerance: float) -> Settings:
        names = "primal_feasibility_tolerance", "dual_feasibility_tolerance"
        # It refuses tolerances below 1e-10, and its regularisation moves the optimum.
        return dict.fromkeys(names, max(tolerance, 1e-10)) | {"qp_regularization_value": 0.0}

    def arguments(self, problem: ScaledQP) -> tuple[Settings, Settings]:
        parts, _ = super().arguments(problem)
        parts |= {"P": problem.upper_triangle().T.tocsc(), "A": sparse.csc_matrix(problem.A)}
        return parts, {}

    def tuning(self, problem: ScaledQP, request: Request) -> Settings:
        # It can cycle, and by default it would do so for 2³¹ steps.
        return {self.iteration_limit: 1000 + 100 * problem.q.size}

    @staticmethod
    def _accepts(name: str, value: Any) -> bool:
        import highspy

        highs = highspy.Highs()
        highs.silent()
        try:
            return bool(highs.setOptionValue(name, value) == highspy.HighsStatus.kOk)
        except TypeError:
            return False


class Scs(Qpsolvers):
    """Left alone it picks MKL, which is proprietary and ignores the limit on threads."""

    summary = f"Conic operator splitting (ADMM), {_THROUGH}"
    licence = "MIT"
    packages = ("scs", "qpsolvers")
    iteration_limit = "max_iters"

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        if options.get("linear_solver") in ("auto", "mkl"):
            self.licence = f"MIT AND {INTEL_LICENCE}"

    def setting_names(self) -> Collection[str]:
        from scs import SETUP_SETTINGS, SOLVE_SETTINGS

        return sorted(SETUP_SETTINGS | SOLVE_SETTINGS)

    def accuracy(self, tolerance: float) -> Settings:
        return {
            "eps_abs": tolerance,
            "eps_rel": tolerance,
            "eps_infeas": 1e-12,
            "max_iters": 100_000,
        }

    def resources(self, request: Request) -> Settings:
        return {"linear_solver": "qdldl"}

    def arguments(self, problem: ScaledQP) -> tuple[Settings, Settings]:
        return _sparse_with_inequalities(problem), {}

    def outcome(self, result: Any) -> tuple[str, int | None]:
        return result.extras["status"], result.extras["iter"]
