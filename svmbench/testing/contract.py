"""One solver on one case: what happened, and whether the contract allows it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from svmbench.errors import InputError, NotSeparableError, UnsupportedError
from svmbench.formulation import Certificate, DualQP, Family, Model
from svmbench.formulation.certificate.primal import PrimalCertificate
from svmbench.formulation.matrices import to_dense
from svmbench.solvers.certified import shortfall, solve_to_gap
from svmbench.solvers.interface import Request, Solution, Solver
from svmbench.solvers.registry import create_solver
from svmbench.status import Status
from svmbench.testing.cases import Case

TOLERANCE = 1e-6
INVALID_INPUT = "invalid_input"


@dataclass(frozen=True)
class Outcome:
    """How a case ended.

    Attributes
    ----------
    case : Case
    status : str
        A trial's status, or "invalid_input" if the case defines no problem.
    message : str
    faults : tuple of str
        What no solver may do: change its input, or be certified with a wrong answer.
    """

    case: Case
    status: str
    message: str = ""
    faults: tuple[str, ...] = ()

    def breaches(self, *, strict: bool = False) -> list[str]:
        """Why this breaks the contract, if it does.

        A solver may decline a case as unsupported, and fail a badly scaled one, unless ``strict``.
        """
        expected = self.case.expect["status"]
        declined = self.status == Status.UNSUPPORTED
        excused = not strict and (declined or self.case.badly_scaled)
        found = list(self.faults)
        if self.status != expected and not excused:
            found.append(f"expected {expected}, got {self.status}. {self.message}".strip())
        return [f"{self.case.name}: {breach}" for breach in found]


def run_case(solver: str, case: Case, options: Mapping[str, Any] | None = None) -> Outcome:
    """Solve a case in this process, where a debugger can follow and nothing stops a hang."""
    instance = create_solver(solver, options)
    try:
        qp = case.formulate()
    except InputError as error:
        return Outcome(case, INVALID_INPUT, str(error))
    watched = _Watched(instance)
    outcome = _attempt(watched, case, qp)
    changes = (f"the solver changed qp.{name}" for name in sorted(watched.changed))
    return replace(outcome, faults=(*changes, *outcome.faults))


class _Watched(Solver):
    """Stands between the framework and a solver, to see which arrays the solver writes to."""

    def __init__(self, solver: Solver) -> None:
        super().__init__()
        self.solver = solver
        vars(self)["stops_on_gap"] = solver.stops_on_gap
        self.changed: set[str] = set()

    def check_supports(self, qp: Family) -> None:
        self.solver.check_supports(qp)

    def solve(self, qp: DualQP, request: Request) -> Solution:
        before = qp.copy()
        try:
            return self.solver.solve(qp, request)
        finally:
            for name in ("X", "y", "ub"):
                now, then = (to_dense(getattr(problem, name)) for problem in (qp, before))
                if not np.array_equal(now, then):
                    self.changed.add(name)


def _attempt(solver: Solver, case: Case, qp: Family) -> Outcome:
    try:
        proof = solve_to_gap(qp, solver, Request(TOLERANCE)).certificate
    except NotSeparableError as error:
        return Outcome(case, Status.NOT_SEPARABLE, str(error))
    except UnsupportedError as error:
        return Outcome(case, Status.UNSUPPORTED, str(error))
    except Exception as error:
        return Outcome(case, Status.ERROR, f"{type(error).__name__}: {error}")
    assert proof is not None
    if not proof.holds(TOLERANCE):
        return Outcome(case, Status.INACCURATE, shortfall(proof, TOLERANCE))
    return Outcome(case, Status.CERTIFIED, faults=tuple(wrong_figures(case, proof)))


def wrong_figures(case: Case, proof: Certificate | PrimalCertificate) -> Iterator[str]:
    """Each figure that is further from the exact answer than a gap of `TOLERANCE` allows."""
    if not case.solvable:
        return
    expect, qp = case.expect, proof.qp
    if isinstance(proof, PrimalCertificate):
        model, objective, scale = proof.model, -proof.primal_objective, 1.0
    else:
        model, objective = Model(proof), proof.objective
        scale = qp.formulation.scale(proof.offsets).min()
    excess = TOLERANCE * max(abs(proof.primal_objective), abs(objective))
    # The gap bounds ‖w − w*‖, and so the error in w·x. The bias moves by no more than that.
    w_error = np.sqrt(2 * excess) / scale
    score_error = w_error * qp.gram.feature_norms().max()
    bias_error = w_error * np.sqrt(qp.gram.diagonal().max())
    figures = {
        "objective": (objective, excess),
        "w": (model.w, w_error),
        "bias": (model.bias, bias_error),
        "decision_values": (model.decision_function(case.X), 2 * score_error),
    }
    for name, (found, allowed) in figures.items():
        if name in expect and not np.abs(found - np.array(expect[name])).max() <= allowed:
            yield f"certified, but {name} is {found}, not {expect[name]}"
    if "bias_interval" in expect:
        low, high = expect["bias_interval"]
        if not low - bias_error <= model.bias <= high + bias_error:
            yield f"certified, but bias is {model.bias}, outside [{low}, {high}]"
