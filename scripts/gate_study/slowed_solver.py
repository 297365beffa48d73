"""A plug-in that runs quadprog. The study sets `IS_SLOWED` in the new side's copy of this file."""

from time import thread_time

from svmbench import Request, Solution, Solver
from svmbench.formulation import DualQP
from svmbench.solvers.registry import create_solver

IS_SLOWED = False


class SlowedSolver(Solver):
    def option_names(self) -> tuple[str, ...]:
        return ("slowdown",)

    def solve(self, qp: DualQP, request: Request) -> Solution:
        start_time = thread_time()
        solution = create_solver("quadprog").solve(qp, request)
        # Counted in processor time, so that load stretches it as it would real work.
        slowdown = self.options["slowdown"] if IS_SLOWED else 1
        end_time = start_time + slowdown * (thread_time() - start_time)
        while thread_time() < end_time:
            pass
        return solution
