"""One solve in this process, with no repeats and no limits, whose failure is a status."""

import sys
from contextlib import redirect_stdout, suppress
from dataclasses import dataclass, field

from svmbench._util.threads import blas_threads
from svmbench._util.wording import MEGABYTE, format_bytes
from svmbench.errors import NotSeparableError
from svmbench.formulation import DualQP, Family
from svmbench.runner.faults import fault_of
from svmbench.runner.processes.meter import Meter
from svmbench.solvers.certified import shortfall, solve_to_gap
from svmbench.solvers.interface import Request, Solution, Solver
from svmbench.solvers.plugins import FunctionSolver
from svmbench.status import Status
from svmbench.store.machine import free_memory


@dataclass(frozen=True)
class Attempt:
    """How a solve ended. ``costs`` holds the result columns for time and memory."""

    status: Status
    message: str = ""
    solution: Solution | None = None
    costs: dict[str, float] = field(default_factory=dict)


def solve_once(qp: Family, solver: Solver, tolerance: float, threads: int) -> Attempt:
    """Tighten ``solver`` until it certifies. The costs are those of the last setting tried.

    Raises `UnsupportedError` if the solver does not take the problem.
    """
    solver.check_supports(qp)
    timed = _Timed(solver)
    try:
        if (needed := solver.memory_needed(qp.largest)) > free_memory():
            message = (
                f"It needs at least {format_bytes(needed)}, more than is free. Try another solver."
            )
            return Attempt(Status.OUT_OF_MEMORY, message)
        # Whatever a back end prints must stay out of the result.
        with blas_threads(threads), redirect_stdout(sys.stderr):
            solution = solve_to_gap(qp, timed, Request(tolerance, threads))
    except NotSeparableError as error:
        return Attempt(Status.NOT_SEPARABLE, str(error))
    except SystemExit as error:
        return Attempt(Status.ERROR, f"The solver raised SystemExit({error.code}).")
    except Exception as error:
        fault = fault_of(error, solver.options)
        return Attempt(fault.status, fault.message)
    assert solution.certificate
    if solution.converged:
        return Attempt(Status.CERTIFIED, "", solution, timed.costs)
    message = shortfall(solution.certificate, tolerance)
    return Attempt(Status.INACCURATE, message, solution, timed.costs)


class _Timed(Solver):
    """Another solver, on the clock from arrays to α."""

    def __init__(self, solver: Solver) -> None:
        super().__init__()
        self.solver, self.meter = solver, Meter()
        self.costs: dict[str, float] = {}
        # A function warms up by solving the whole problem, which would double the wait.
        self.warm = isinstance(solver, FunctionSolver)

    def check_supports(self, qp: Family) -> None:
        self.solver.check_supports(qp)

    def solve(self, qp: DualQP, request: Request) -> Solution:
        return self.solve_all(qp, request)

    def solve_all(self, family: Family, request: Request) -> Solution:
        if not self.warm:
            self.warm = True
            with suppress(Exception):  # a failure that matters happens again in the solve
                self.solver.warm_up_all(family, request)
        self.meter.start(gauged=True)
        solution, costs = self.meter.solve(self.solver, family.fresh(), request)
        self.costs = {
            "time_s": costs.time_s,
            "setup_s": costs.setup_s,
            "solve_s": costs.time_s - costs.setup_s,
            "cpu_time_s": costs.cpu_time_s,
            "peak_memory_mb": costs.memory / MEGABYTE,
        }
        return solution
