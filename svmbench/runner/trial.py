"""One trial: warm up, find the loosest setting that certifies, time it, and give the verdict."""

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from statistics import median
from typing import Any

from svmbench._util.wording import MEGABYTE
from svmbench.errors import NotSeparableError
from svmbench.runner.faults import Fault, OutOfTime
from svmbench.runner.processes.pool import WorkerPool
from svmbench.runner.processes.solver import Solve
from svmbench.runner.search import Search, Tried
from svmbench.runner.task import Task
from svmbench.solvers.reference import SolverRef
from svmbench.solvers.registry import AUTOMATIC_SOLVER
from svmbench.solvers.tolerance_search import DEFAULT_SETTINGS_GAP
from svmbench.status import Status
from svmbench.store.columns import Row, StepRow, TimingRow

# A slower solve than this gets only the repeats that a comparison needs.
_QUICK_S, _SLOW_REPEAT_COUNT = 1.0, 3


@dataclass(frozen=True, eq=False)
class Measurement:
    """How a trial ended. ``error`` is `Certificate.error` of ``alpha``, if there is an answer.

    ``cut_short`` says that the caller's deadline ended it before anything certified.
    """

    row: Row
    steps: list[StepRow]
    timings: list[TimingRow] = field(default_factory=list)
    alpha: Any = field(default=None, repr=False)
    error: float = math.nan
    cut_short: bool = False

    @property
    def times(self) -> tuple[float, ...]:
        return tuple(timing.time_s for timing in self.timings)


class Trial:
    """A trial under way: `prepare` it, `search`, `repeat` until it is `finished`, then `end` it.

    Each is a call of its own so that a sweep can interleave the repeats of different solvers.
    ``fault`` is what has ended the trial early, and ``best`` is the setting being timed.
    """

    def __init__(self, task: Task, pool: WorkerPool) -> None:
        limits = replace(task.limits, memory=task.limits.memory or pool.memory)
        self.task = replace(task, limits=limits)
        self.process = pool.solver_process(task.solver, task.threads)
        self.fault: Fault | None = None
        self.best = Tried(None)
        self._pool, self._search = pool, Search(self.task, self.process, pool.certifier)
        self._timed: list[tuple[Solve, float]] = []
        if task.threads > pool.cores:
            message = f"It asks for {task.threads} threads, and the cores number {pool.cores}."
            self.fault = Fault(Status.UNSUPPORTED, message)

    def load(self) -> None:
        if fault := self.process.profile(self.task).fault:
            raise fault.with_traceback(None)

    def check_margin(self) -> None:
        if not self.fault and self._pool.certifier.has_no_margin(self.task.problem):
            raise Fault(
                Status.NOT_SEPARABLE,
                self.task.problem.qp.formulation.no_margin or str(NotSeparableError()),
            )

    def warm_up(self) -> None:
        task = self.task
        try:
            self.process.warm_up(task, task.opening_setting)
        except Fault as fault:
            # A function warms up by solving, so its timeout is that of the first setting.
            timed_out = fault.status is Status.TIMEOUT and not isinstance(fault, OutOfTime)
            if not (timed_out and self.process.profile(task).is_function):
                raise
            self._search.tried.append(Tried(task.opening_setting, fault=fault))

    def search(self) -> None:
        """Choose the setting to time. A slow solve from the search counts as its first repeat."""
        if self.fault:
            return
        self.guarded(lambda _: self._search.run())
        if self.task.problem.qp.formulation.no_margin and not self._search.certified:
            self.guarded(Trial._blame_nu)
        if self._search.tried and self._search.best is not self.best:
            self.best, self._timed = self._search.best, []
            # After a failure, only another solve shows that the solver still works.
            solve, failed = self.best.solve, self.fault or self._search.tried[-1].fault
            if solve and not failed and (solve.costs.time_s > _QUICK_S or self.task.repeats == 1):
                self._time(solve)

    @property
    def finished(self) -> bool:
        if self.fault or not self.best.solve:
            return True
        max_count = math.inf if self.best.solve.costs.time_s <= _QUICK_S else _SLOW_REPEAT_COUNT
        return len(self._timed) >= min(self.task.repeats, max_count)

    def repeat(self) -> None:
        """Time the chosen setting once more. That answer too has to certify."""
        best = self.best
        assert best.solve
        try:
            solve = self.process.solve(self.task, best.setting, gauged=False)
            verdict = self._search.assess(solve)
        except Fault as fault:
            failure = Fault(fault.status, f"A repeat failed. {fault.message}")
            self.fault = fault if isinstance(fault, OutOfTime) else failure
            return
        self._time(solve)
        certified_by_luck = best.verdict.error <= self.task.gap < verdict.error
        if verdict.error > best.verdict.error:  # a setting is known by its worst answer
            best.solve, best.verdict = replace(solve, costs=best.solve.costs), verdict
        if certified_by_luck:
            self.search()

    def end(self, row: Row = Row()) -> Measurement:  # noqa: B008  (it is frozen)
        """The verdict so far, written into ``row``. A trial may still be repeated afterwards."""
        self.process.end_trial()
        best, fault, certified = self.best, self.fault, self._search.certified
        steps = [_step_row(one, self.task.gap) for one in self._search.tried]
        # Only the caller's deadline is forgiven: a solver that hangs or crashes once has failed.
        out_of_time = isinstance(fault, OutOfTime)
        if fault and not (out_of_time and certified):
            row = replace(row, status=fault.status, message=fault.message)
            return Measurement(row, steps, cut_short=out_of_time)
        assert best.solve
        timed = self._timed or [(best.solve, math.nan)]
        time_s = median(solve.costs.time_s for solve, _ in timed)
        setup_s = median(solve.costs.setup_s for solve, _ in timed)
        row = replace(
            row,
            status=Status.CERTIFIED if certified else Status.INACCURATE,
            message=self._message(),
            setting=best.setting,
            repeats=len(timed),
            time_s=time_s,
            setup_s=setup_s,
            solve_s=time_s - setup_s,
            cpu_time_s=median(solve.costs.cpu_time_s for solve, _ in timed),
            peak_memory_mb=best.solve.costs.memory / MEGABYTE,
            **best.solve.claims._asdict(),
        )
        timings = [
            TimingRow(
                solve.costs.time_s, calibration, solve.costs.cpu_time_s, solve.costs.wall_time_s
            )
            for solve, calibration in timed
        ]
        return Measurement(row, steps, timings, best.solve.alpha, best.verdict.error)

    def guarded(self, step: Callable[["Trial"], None]) -> None:
        """Take a step whose fault ends the trial."""
        try:
            step(self)
        except Fault as fault:
            self.fault = fault

    def _blame_nu(self) -> None:
        """Raise if ν leaves no margin. A solver may give up too far from w = 0 to show that."""
        task, tried, certifier = self.task, self._search.tried, self._pool.certifier
        if not tried or any(one.broke for one in tried):
            return
        if self._search.best.verdict.error < 1 and not tried[-1].verdict.no_margin:
            return
        if task.solver.name != AUTOMATIC_SOLVER and not certifier.has_no_margin(task.problem):
            solver = SolverRef(AUTOMATIC_SOLVER)
            witness = Task(task.problem, solver, DEFAULT_SETTINGS_GAP, 1, task.limits, loosen=False)
            with suppress(Fault):
                Search(witness, self._pool.solver_process(solver, 1), certifier).run()
        self.fault = None if certifier.has_no_margin(task.problem) else self.fault
        self.check_margin()

    def _time(self, solve: Solve) -> None:
        calibration = math.nan
        if self.task.calibrated:
            calibration = self._pool.calibration(self.process, solve.costs.time_s)
        self._timed.append((solve, calibration))

    def _message(self) -> str:
        verdict, gap = self.best.verdict, self.task.gap
        stopped = next((one.fault for one in self._search.tried if one.broke), None)
        # Rounding is not to blame when a tighter setting was stopped before it could do better.
        missed = f"The error is {verdict.error:.1e}, above the tolerance of {gap:g}."
        notes = (
            missed if stopped and verdict.error > gap else verdict.shortfall,
            stopped and f"Another setting failed. {stopped.message}",
            self.fault and f"Repeats ended early. {self.fault.message}",
        )
        return " ".join(note for note in notes if note)


def prepare(trials: Sequence[Trial], pool: WorkerPool) -> None:
    """Do all imports and warm-ups side by side, and return only when all are over."""
    if cold := [trial for trial in trials if not trial.process.is_warm(trial.task)]:
        pool.side_by_side([pool.certifier.wake, *_by_process(Trial.load, cold)], 2 * pool.cores)
    for trial in trials:
        trial.guarded(Trial.check_margin)
    if cold := [trial for trial in cold if not trial.fault]:
        # A plug-in function warms up under the time limit, so each gets its own cores.
        width = pool.cores // max(trial.task.threads for trial in cold)
        pool.side_by_side(_by_process(Trial.warm_up, cold), width)


def run_trial(trial: Trial, pool: WorkerPool, deadline: float = math.inf) -> Measurement:
    """Take a trial from its warm-up to its last repeat, or as far as ``deadline`` allows."""
    with pool.until(deadline):
        prepare([trial], pool)
        trial.search()
        while not trial.finished:
            trial.repeat()
    return trial.end()


def _by_process(step: Callable[[Trial], None], trials: list[Trial]) -> list[Callable[[], object]]:
    """A call for each process, since one takes a single request at a time."""

    def take_turns(process: object) -> None:
        for trial in (trial for trial in trials if trial.process is process):
            trial.guarded(step)

    return [partial(take_turns, process) for process in dict.fromkeys(t.process for t in trials)]


def _step_row(tried: Tried, tolerance: float) -> StepRow:
    seconds, verdict = tried.solve.costs.time_s if tried.solve else None, tried.verdict
    return StepRow(tried.setting, seconds, verdict.gap, verdict.error, verdict.error <= tolerance)
