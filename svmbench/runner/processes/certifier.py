"""Certifies answers in a process that never loads a plug-in, so that none can tamper with it."""

from contextlib import suppress
from dataclasses import dataclass, replace
from hashlib import sha256
from typing import Any

from svmbench._util.threads import usable_cores
from svmbench.formulation import has_no_margin, is_separable
from svmbench.formulation.certificate.primal import flattened
from svmbench.runner.faults import Fault, OutOfTime
from svmbench.runner.grid_fits import grid_columns
from svmbench.runner.processes.calibration import calibrate
from svmbench.runner.processes.worker import Allowance, Supervisor, Worker
from svmbench.runner.task import PosedProblem, as_numbers
from svmbench.solvers.certified import Prover, shortfall
from svmbench.status import Status
from svmbench.store import answer_columns
from svmbench.store.agreement import outline
from svmbench.store.columns import model_of
from svmbench.store.records import Record, encode_alpha
from svmbench.store.scores import (
    main_score,
    predict_rows,
    score_answer,
    scores,
)

_ALLOWANCE = Allowance("It", 1800.0)


@dataclass(frozen=True)
class Verdict:
    """How good an α is. ``shortfall`` says why it does not certify, if it does not."""

    gap: float
    error: float
    shortfall: str = ""
    no_margin: bool = False


class Certifier(Worker):
    """The parent's side. It sends a problem only when the process lacks it."""

    def __init__(self, supervisor: Supervisor, threads: int) -> None:
        super().__init__(supervisor, CertifierService, threads)

    def wake(self) -> None:
        """Have the process running, with its imports done."""
        with suppress(Fault):  # the first trial that needs it reports this
            self._ask(None, "__repr__")

    def has_no_margin(self, problem: PosedProblem) -> bool:
        """Whether a hard margin is proved not to exist, or an answer has shown ν too small."""
        possible = problem.qp.formulation.no_margin or any(qp.hard_margin for qp in problem.fits)
        return bool(possible and self._ask(problem, "has_no_margin"))

    def assess(self, problem: PosedProblem, alpha: Any, tolerance: float) -> Verdict:
        return self._ask(problem, "assess", alpha, tolerance)

    def explain(self, problem: PosedProblem, alpha: Any, record: Record) -> Record:
        """The record with all that is saved of an answer: its columns, outline and repaired α."""
        return self._ask(problem, "explain", alpha, record)

    def progress(self, problem: PosedProblem, alpha: Any, tolerance: float) -> tuple[float, Any]:
        """The gap of an unfinished answer, once it is repaired, and its test score or None."""
        return self._ask(problem, "progress", alpha, tolerance)

    def calibrate(self, core: int | None) -> float:
        return self._ask(None, "calibrate", core)

    def _ask(self, problem: PosedProblem | None, method: str, *arguments: Any) -> Any:
        try:
            if problem and problem not in self.holds:
                self.call(_ALLOWANCE, "pose", problem.fresh())
                self.holds = {problem}
            return self.call(_ALLOWANCE, method, *arguments)
        except OutOfTime:
            raise
        except Fault as fault:
            message = f"The certificate, not the solver, failed. {fault.message}"
            raise Fault(Status.ERROR, message) from None


class CertifierService:
    """The process's own side. It holds one problem at a time."""

    calibrate = staticmethod(calibrate)

    def pose(self, problem: PosedProblem) -> None:
        self._problem = problem
        self._certificates: dict[bytes, Any] = {}
        self._provers = [Prover(qp, usable_cores()) for qp in problem.fits]
        self._no_margin: bool | None = None

    def has_no_margin(self) -> bool:
        if self._no_margin is None:
            hard = (qp for qp in self._problem.fits if qp.hard_margin)
            self._no_margin = any(is_separable(qp) is False for qp in hard)
        return self._no_margin

    def assess(self, alpha: Any, tolerance: float) -> Verdict:
        """A grid is as good as its worst fit."""
        proofs = self._certify(alpha, tolerance)
        proof = max(proofs, key=lambda one: one.error)
        missed = "" if proof.holds(tolerance) else shortfall(proof, tolerance)
        if no_margin := bool(missed) and has_no_margin(proof):
            self._no_margin = True
        return Verdict(max(one.gap for one in proofs), proof.error, missed, no_margin)

    def explain(self, alpha: Any, record: Record) -> Record:
        problem, proofs = self._problem, self._certify(alpha)
        if problem.paths:
            row = record.row and replace(record.row, **grid_columns(problem.paths, proofs))
            return replace(record, row=row)
        [proof] = proofs
        model = model_of(proof)
        columns, found = score_answer(model, proof, problem.y, problem.X_test, problem.y_test)
        row = record.row and replace(record.row, **answer_columns(proof, model) | columns)
        saved = encode_alpha(flattened(proof.alpha))
        return replace(record, row=row, outline=outline(proof, found), alpha=saved)

    def progress(self, alpha: Any, tolerance: float) -> tuple[float, float | None]:
        problem, proof = self._problem, self._provers[0].certify(alpha, tolerance)
        if problem.X_test is None:
            return proof.gap, None
        model = model_of(proof)
        found = scores(model, problem.y_test, *predict_rows(model, problem.X_test))
        return proof.gap, main_score(found)

    def _certify(self, alpha: Any, tolerance: float | None = None) -> list[Any]:
        """A certificate for each fit."""
        digest = sha256(as_numbers(alpha).tobytes()).digest()
        known = self._certificates.get(digest)
        # A tighter tolerance may call for more digits.
        if not known or (tolerance and not all(one.holds(tolerance) for one in known)):
            answers = zip(self._provers, alpha if self._problem.paths else [alpha], strict=True)
            self._certificates[digest] = [prover.certify(one, tolerance) for prover, one in answers]
        return self._certificates[digest]
