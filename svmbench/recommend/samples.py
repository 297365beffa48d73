"""Runs solvers on samples of one problem, in isolated workers, against one wall-clock budget."""

import math
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, partial
from statistics import median
from time import monotonic
from typing import Any, NamedTuple

import numpy as np

from svmbench._util.threads import available_threads
from svmbench._util.wording import MEGABYTE, notice
from svmbench.config import Limits
from svmbench.errors import UnsupportedError
from svmbench.formulation import Family
from svmbench.formulation.certificate.primal import Hyperplane
from svmbench.recommend.requirements import Requirements
from svmbench.runner.faults import Fault
from svmbench.runner.processes.pool import WorkerPool
from svmbench.runner.task import PosedProblem, Task
from svmbench.runner.trial import Measurement, Trial, run_trial
from svmbench.solvers.interface import Solver
from svmbench.solvers.plugins import FunctionSolver
from svmbench.solvers.reference import SolverRef
from svmbench.status import Status
from svmbench.store.machine import free_memory

_LONGEST_IMPORT_S = 4.0
"""Getting ready for longer than this is compiling, which happens once and is off the budget."""
_USUAL_IMPORT_S = 1.0
_ROUGH_GAP = 0.5
_WINDING_UP_SHARE = 0.03
"""Starting Python, stopping the workers and printing come out of the budget too."""


@dataclass(frozen=True)
class Budget:
    """A race's wall time, counted from ``started`` (monotonic), and its threads: None is all."""

    seconds: float
    started: float
    threads: int | None = None


@dataclass(frozen=True)
class Effort:
    """The seconds that a solver gets on one sample: for each solve, and for all with their proofs.

    The search starts at ``setting``, and tries looser ones only if ``loosen``.
    """

    time_limit: float
    allowance: float
    setting: float | None = None
    loosen: bool = True
    repeats: int = 1


@dataclass(frozen=True)
class SampleResult:
    """One solver on one sample.

    Attributes
    ----------
    times : tuple of float
        The seconds of each timed solve, or the limit that stopped it.
    memory : float
        The bytes that a solve added, or the limit that stopped it.
    elapsed, step_cost : float
        The wall time of the whole sample, and of one solve with its certificate.
    form : str
        How Q reached the back end, as in `Solution`.
    cut_short : bool
        Whether its allowance ran out before anything certified.
    """

    rows: int
    status: Status
    message: str = ""
    error: float = math.inf
    times: tuple[float, ...] = ()
    memory: float = 0.0
    setting: float | None = None
    elapsed: float = 0.0
    step_cost: float = 0.0
    form: str = ""
    cut_short: bool = False


class Answer(NamedTuple):
    """α or a `Hyperplane`, with the size of its sample and the setting that gave it."""

    rows: int
    setting: float | None
    alpha: Any


class SampleRunner:
    """One problem at several ``sizes``, and a warm worker of ``pool`` for each solver."""

    def __init__(
        self,
        pool: WorkerPool,
        pose: Callable[[int], Family],
        sizes: Sequence[int],
        solvers: Mapping[str, Solver],
        needs: Requirements,
        budget: Budget,
    ) -> None:
        self.sizes, self.budget, self.machine_memory = sizes, budget.seconds, free_memory()
        self.threads = budget.threads or available_threads()
        self.cores = pool.cores
        self.licences = {name: solver.licence for name, solver in solvers.items()}
        self._pool, self._pose, self._solvers, self._needs = pool, pose, solvers, needs
        # However long the data took to read, there has to be a race.
        planned = budget.started + self.budget * (1 - _WINDING_UP_SHARE)
        self._deadline = max(planned, monotonic() + self.budget / 2)
        self._certified: dict[str, Trial] = {}
        self._largest, self._proves_planes = 0, False
        self._problem = cache(lambda rows: PosedProblem(pose(rows)))

    @property
    def remaining(self) -> float:
        return self._deadline - monotonic()

    def memory_needed(self, name: str, rows: int) -> int:
        return self._solvers[name].memory_needed(self._pose(rows).largest)

    def refusal(self, name: str) -> SampleResult | None:
        """Why a solver does not take the problem, which is known without starting it."""
        try:
            self._solvers[name].check_supports(self._pose(self.sizes[-1]))
        except UnsupportedError as error:
            return SampleResult(self.sizes[-1], Status.UNSUPPORTED, str(error))
        return None

    def prepare(self, names: Sequence[str], rows: int) -> None:
        """Import and compile, side by side. Any failure shows again when the solver runs."""
        # A plug-in function warms up by solving, so it does that within its `Effort`.
        classes = [name for name in names if not isinstance(self._solvers[name], FunctionSolver)]
        trials = [self._trial(name, rows, Effort(self.budget, self.budget)) for name in classes]
        cold = (one for one in trials if not one.process.is_warm(one.task))
        steps: list[Callable[[], None]] = [partial(_warm_up, one) for one in cold]
        # A turn that was cut short may have ended the certifier, which is not the next one's fault.
        self._proves_planes &= self._pool.certifier.alive
        if any(self._solvers[name].primal for name in names) and not self._proves_planes:
            steps.insert(0, self._prove_a_plane)
        elif not self._pool.certifier.alive:
            steps.insert(0, self._pool.certifier.wake)
        compiled = [0.0]

        def take(step: Callable[[], None]) -> None:
            began = monotonic()
            if self.remaining + sum(compiled) > 0:
                step()
            if (taken := monotonic() - began) > _LONGEST_IMPORT_S:
                compiled.append(taken - _USUAL_IMPORT_S)

        # Nothing here is timed, so each core takes the next step as soon as it is free.
        self._pool.side_by_side([partial(take, step) for step in steps], self._pool.cores)
        self._deadline += (forgiven := max(*compiled, sum(compiled) / self._pool.cores))
        if forgiven:
            notice(f"  {forgiven:.0f} s of loading and compiling is not counted")

    def run(self, name: str, rows: int, effort: Effort) -> SampleResult:
        """Find the solver's loosest setting that certifies on a sample, and time it."""
        if rows > self._largest:
            self._largest = rows
            notice(f"  {rows:,} rows, {self.remaining:.0f} s left")
        self.prepare([name], rows)
        trial, began = self._trial(name, rows, effort), monotonic()
        found = run_trial(trial, self._pool, min(self._deadline, began + effort.allowance))
        result = self._result(trial.task, rows, found, monotonic() - began)
        if result.status is Status.CERTIFIED:
            self._certified[name] = trial
        return result

    def repeat(self, name: str, result: SampleResult) -> SampleResult:
        """A solver's latest certified result with one more timing, if the budget allows it."""
        trial = self._certified[name]
        with self._pool.until(self._deadline):
            trial.repeat()
        repeated = self._result(trial.task, result.rows, trial.end(), result.elapsed)
        return replace(repeated, step_cost=result.step_cost)

    def latest(self, name: str) -> Answer:
        """A solver's latest answer that certified."""
        trial = self._certified[name]
        assert trial.best.solve
        return Answer(trial.task.problem.qp.gram.n, trial.best.setting, trial.best.solve.alpha)

    def release(self, name: str) -> None:
        self._pool.solver_process(SolverRef(name), self.threads).stop()

    def _prove_a_plane(self) -> None:
        """A hyperplane's lower bound takes a dual solver, which the certifier has to load."""
        problem, self._proves_planes = self._problem(self.sizes[0]), True
        flat = Hyperplane(
            np.zeros((len(problem.qp), problem.qp.X.shape[1])), np.zeros(len(problem.qp))
        )
        with suppress(Fault):  # the first trial that needs it reports this
            self._pool.certifier.assess(problem, flat, _ROUGH_GAP)

    def _trial(self, name: str, rows: int, effort: Effort) -> Trial:
        task = Task(
            self._problem(rows),
            SolverRef(name),
            self._needs.tolerance,
            self.threads,
            Limits(min(effort.time_limit, self.budget), self._needs.memory),
            repeats=effort.repeats,
            first_setting=effort.setting,
            loosen=effort.loosen,
        )
        return Trial(task, self._pool)

    def _result(self, task: Task, rows: int, found: Measurement, elapsed: float) -> SampleResult:
        row = found.row
        result = SampleResult(rows, row.status, row.message, elapsed=elapsed)
        if found.times:
            return replace(
                result,
                error=found.error,
                times=found.times,
                memory=(row.peak_memory_mb or 0) * MEGABYTE,
                setting=row.setting,
                step_cost=_step_cost(found, elapsed, repeated=task.repeats > 1),
                form=row.form,
            )
        if row.status is Status.TIMEOUT:
            stopped = min(task.limits.time, elapsed)
            return replace(result, times=(stopped,), cut_short=found.cut_short)
        if row.status is Status.OUT_OF_MEMORY:
            return replace(result, memory=self._needs.memory or 0)
        return result


def _warm_up(trial: Trial) -> None:
    for step in (Trial.load, Trial.warm_up):
        if not trial.fault:
            trial.guarded(step)


def _step_cost(found: Measurement, elapsed: float, repeated: bool) -> float:
    solves = [step.time_s for step in found.steps if step.time_s]
    overhead = elapsed - sum(solves) - (sum(found.times) if repeated else 0)
    # An answer that a looser setting leaves as it was needs no second certificate.
    certificates = len({step.error for step in found.steps})
    return median(found.times) + max(overhead, 0) / certificates
