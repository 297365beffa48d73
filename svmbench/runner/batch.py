"""All the waiting trials of one problem, run together and turned into records."""

import platform
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from time import monotonic
from typing import Any

from svmbench.config import Limits
from svmbench.runner.faults import Fault
from svmbench.runner.fingerprint import REFERENCE, Environment
from svmbench.runner.plan import PlannedTrial, make_task
from svmbench.runner.processes.pool import WorkerPool
from svmbench.runner.task import PosedProblem, Task
from svmbench.runner.trace import trace
from svmbench.runner.trial import Trial, prepare, run_trial
from svmbench.solvers.reference import SolverRef
from svmbench.solvers.registry import AUTOMATIC_SOLVER
from svmbench.status import Status
from svmbench.store.records import Record, decode_alpha

TIGHT = 1e-9
"""An answer this accurate serves as the reference, and no other is sought."""
_LEAST_REFERENCE_S = 1.0


@dataclass(frozen=True, eq=False)
class Batch:
    """``hopeless`` gives, for a trial's key, the size of a smaller sample on which it timed out."""

    key: str
    problem: PosedProblem
    trials: tuple[PlannedTrial, ...]
    hopeless: dict[str, int]
    limits: Limits
    repeats: int
    needs_reference: bool
    traced: bool = False


@dataclass(frozen=True, eq=False)
class BatchRunner:
    """Runs batches one at a time, as one of the ``jobs`` that share this machine."""

    pool: WorkerPool
    environment: Environment
    jobs: int

    def run(self, batch: Batch) -> Iterator[Record]:
        """Yield each trial as it ends. Repeats go round the trials, so drift hits all alike."""
        ended = self._time(batch)
        if not batch.traced:
            yield from (record for record, _ in ended)
            return
        for record, trial in list(ended):  # all timing comes first
            traced = trial and record.alpha
            yield replace(record, trace=trace(trial, self.pool.certifier)) if traced else record

    def _time(self, batch: Batch) -> Iterator[tuple[Record, Any]]:
        trials = {planned: self._trial(batch, planned) for planned in batch.trials}
        prepare(list(trials.values()), self.pool)
        began, running = monotonic(), {}
        for planned, trial in trials.items():
            trial.search()
            # Before the last row is saved, or a kill could leave a problem with no reference.
            if batch.needs_reference and not batch.problem.paths and planned is batch.trials[-1]:
                references = self._reference(batch, list(trials.values()), monotonic() - began)
                yield from ((record, None) for record in references)
            if trial.finished:
                yield self._record(batch, planned, trial), trial
            else:
                running[planned] = trial
        while running:
            for planned, trial in list(running.items()):
                trial.repeat()
                if trial.finished:
                    yield self._record(batch, planned, running.pop(planned)), trial

    def _trial(self, batch: Batch, planned: PlannedTrial) -> Trial:
        solver = self.environment.solvers[planned.row.solver]
        task = make_task(planned.row, batch.problem, solver, batch.limits)
        trial = Trial(replace(task, repeats=batch.repeats, calibrated=True), self.pool)
        if rows := batch.hopeless.get(planned.key):
            message = f"Not run, because it timed out on a smaller sample ({rows:,} rows)."
            trial.fault = Fault(Status.TIMEOUT, message)
        return trial

    def _record(self, batch: Batch, planned: PlannedTrial, trial: Trial) -> Record:
        about = trial.process.profile(trial.task)
        row = replace(planned.row, machine=platform.node(), jobs=self.jobs, install=about.install)
        row = replace(row, solver_version=about.version, licence=about.licence)
        found = trial.end(replace(row, clock="process") if about.is_program else row)
        # A crash leaves no chance to see which libraries were loaded.
        loaded = None if found.row.status is Status.CRASHED else trial.process.loaded
        environment = self.environment.digest(row.solver, loaded)
        record = Record(batch.key, planned.key, environment, found.row, found.steps, found.timings)
        if found.alpha is None:
            return record
        try:
            return self.pool.certifier.explain(batch.problem, found.alpha, record)
        except Fault as fault:
            row = replace(row, status=fault.status, message=fault.message)
            return replace(record, row=row, timings=[])

    def _reference(self, batch: Batch, trials: list[Trial], spent: float) -> Iterator[Record]:
        """One untimed tight solve, from the best answer, in half the time that the trials took."""
        answers = [
            (t.best.verdict.error, t.best.solve) for t in trials if t.best.solve and not t.fault
        ]
        duals = [(error, solve.alpha) for error, solve in answers if not solve.claims.primal]
        error, start = min(duals, key=lambda answer: answer[0], default=(1.0, None))
        if not answers or error <= TIGHT:
            return
        problem, explain = batch.problem, self.pool.certifier.explain
        record = Record(batch.key, batch.key, self.environment.digest(REFERENCE))
        seconds = max(min(spent / 2, batch.limits.time), _LEAST_REFERENCE_S)
        solver, limits = SolverRef(AUTOMATIC_SOLVER), replace(batch.limits, time=seconds)
        with suppress(Fault):
            if start is not None:
                start = decode_alpha(explain(problem, start, record).alpha)
            task = Task(problem, solver, TIGHT, 1, limits, loosen=False, start=start)
            if (alpha := run_trial(Trial(task, self.pool), self.pool).alpha) is not None:
                record = replace(explain(problem, alpha, record), alpha="")
        yield record
