"""A solver's own process: warm when it is needed, and replaced when it is lost."""

import gc
import math
import pickle
from collections.abc import Mapping
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass, field, fields, replace
from functools import cached_property, lru_cache
from itertools import chain
from time import perf_counter
from typing import Any, NamedTuple

from svmbench._util.watchdog import Interpreter
from svmbench._util.wording import format_bytes
from svmbench.errors import SolverError, UnavailableError
from svmbench.formulation import Array, DualQP, Family
from svmbench.formulation.certificate.primal import Hyperplane, checked_answer
from svmbench.formulation.matrices import is_faster_sparse
from svmbench.runner.faults import Fault, OutOfTime, fault_of, over_memory, plain_text, timeout
from svmbench.runner.processes.meter import Costs, Meter
from svmbench.runner.processes.tracing import UNSEEN
from svmbench.runner.processes.worker import Allowance, Supervisor, Worker
from svmbench.runner.processes.worker_main import PICKLE_PROTOCOL
from svmbench.runner.task import Task
from svmbench.solvers import registry
from svmbench.solvers.interface import Request, Solver
from svmbench.solvers.other_version import OtherVersionSolver, select_version
from svmbench.solvers.plugins import FunctionSolver, plugin_folder
from svmbench.solvers.programs.program import Program, ProgramSolution
from svmbench.solvers.reference import Origin, SolverRef
from svmbench.status import Status

# Imports and compilation have limits of their own. A plug-in is likelier to be stuck.
_PREPARATION_S, _PLUG_IN_PREPARATION_S = 300.0, 30.0
_PREPARATION_BYTES = 2**30
_OBSERVED_GROWTH = 1.3
_HELD_BYTES = 2**20
"""A problem up to this size stays in the process, packed, and is not sent for each solve."""


class Claims(NamedTuple):
    """What a solver says of its answer, as fields of the row."""

    solver_status: str
    claimed_success: bool
    iterations: int | None
    form: str
    primal: bool = False
    reported_time_s: float | None = None


class Profile(NamedTuple):
    """What loading a solver showed. ``fault`` is what keeps it from running."""

    fault: Fault | None = None
    is_function: bool = False
    version: str = ""
    licence: str = ""
    install: str = ""
    is_program: bool = False

    @property
    def takes_limit(self) -> bool:
        """Whether it can be told `Request.max_iter`."""
        return not (self.is_function or self.is_program)


class Moment(NamedTuple):
    """What a solver had for an answer, some way into a solve."""

    time_s: float
    iterations: int | None
    alpha: Any


@dataclass(frozen=True, eq=False)
class Solve:
    """``alpha`` may be a `Hyperplane`. ``moments`` come from the callback, if it was observed."""

    alpha: Any
    costs: Costs
    claims: Claims
    moments: tuple[Moment, ...] = ()


class SolverProcess(Worker):
    """The parent's side of one solver at one thread count, under any number of option sets."""

    def __init__(
        self,
        supervisor: Supervisor,
        threads: int,
        interpreter: Interpreter | None = None,
        *,
        traced: bool = False,
    ) -> None:
        super().__init__(supervisor, SolverService, threads, traced, interpreter)
        self._profiles: dict[str, Profile] = {}
        self._stuck: dict[object, Fault] = {}
        self._held: tuple[int, Task] | None = None

    def profile(self, task: Task) -> Profile:
        """Load the solver. One that fails to load is not tried again."""
        key = task.solver.options_text
        if key not in self._profiles:
            try:
                self._profiles[key] = self.call(_preparation(task), "profile", task.solver)
            except OutOfTime:
                raise
            except Fault as fault:
                failure = Fault(fault.status, f"The solver did not load. {fault.message}")
                self._profiles[key] = Profile(failure)
        return self._profiles[key]

    def is_warm(self, task: Task) -> bool:
        return _code_path(task) in self.holds

    def warm_up(self, task: Task, setting: float | None) -> None:
        """Do the imports and compilation for this kind of problem, unless they are done."""
        if (path := _code_path(task)) in self.holds:
            return
        profile = self.profile(task)
        if fault := profile.fault or self._stuck.get(path):
            raise fault.with_traceback(None)
        solving, preparing = self._load(task, gauged=False), _preparation(task)
        allowance = solving if profile.is_function else preparing
        allowance = replace(allowance, memory=preparing.memory, baseline=solving.baseline)
        try:
            finished = self.call(allowance, "warm_up", setting, task.threads)
        except OutOfTime:
            raise
        except Fault as fault:
            if fault.status is Status.OUT_OF_MEMORY:
                raise over_memory(task.limits.memory or 0) from None
            if fault.status is Status.TIMEOUT and not profile.is_function:
                self._stuck[path] = fault
            raise
        # A function that raised at this setting may have imports left to do at another.
        if finished or not profile.is_function:
            self.holds.add(path)

    def solve(
        self, task: Task, setting: float | None, *, gauged: bool, observed: bool = False
    ) -> Solve:
        """One timed solve. ``gauged`` measures its memory too, which costs it page faults."""
        self.warm_up(task, setting)
        allowance = self._load(task, gauged)
        solve: Solve = self.call(
            allowance, "solve", setting, task.threads, task.start, task.max_iter, observed
        )
        memory = max(solve.costs.memory, self.peak - allowance.baseline)
        if solve.costs.time_s > allowance.seconds:
            raise timeout(allowance.activity, allowance.seconds)
        if allowance.memory and memory > allowance.memory:
            raise over_memory(allowance.memory)
        return Solve(solve.alpha, solve.costs._replace(memory=memory), solve.claims, solve.moments)

    def end_trial(self) -> None:
        """Keep the processes that a solver has left running out of its next trial."""
        self.note_libraries()
        if self.children:
            self.loaded.add(UNSEEN)
            self.stop()

    def _load(self, task: Task, gauged: bool) -> Allowance:
        """Send the problem. Returns what the solve that follows may take."""
        problem, limits, sending = task.problem, task.limits, _preparation(task)
        held, packed = self.alive and self._held == (self.pid, task), None
        if not held:
            paths = [path.fresh().families for path in problem.paths]
            packed = pickle.dumps((task.solver, problem.qp.fresh(), paths), PICKLE_PROTOCOL)
            self._held = None
        allowance = Allowance(sending.activity, sending.seconds)
        baseline = self.call(allowance, "load", packed, limits.memory, gauged)
        if packed and len(packed) <= _HELD_BYTES:
            self._held = self.pid, task
        return Allowance("The solve", limits.time, limits.memory, baseline)


def _preparation(task: Task) -> Allowance:
    seconds = _PREPARATION_S if task.solver.origin is Origin.REGISTERED else _PLUG_IN_PREPARATION_S
    memory = (task.limits.memory or 0) + _PREPARATION_BYTES
    return Allowance("Loading and warming up", max(seconds, task.limits.time), memory)


def _code_path(task: Task) -> tuple[object, ...]:
    """What may send a solver down a path that it has yet to import or compile."""
    qp = task.problem.qp
    sizes = (size.bit_length() for size in qp.X.shape)
    kind = qp.formulation.name, type(qp), qp.kernel.name, type(qp.X), qp.hard_margin
    return task.solver.options_text, *kind, is_faster_sparse(qp.X), *sizes


class SolverService:
    """The process's own side. Each solve gets its own copy of the data."""

    def __init__(self) -> None:
        self.options: list[Mapping[str, Any]] = []
        self._solvers: dict[str, Solver] = {}
        self._meter = Meter()
        self._held = b""
        # Redacting a status takes as long as a small solve, and most solves have the same one.
        self._shareable = lru_cache(64)(lambda text: plain_text(text, self.options))
        self._loaded: list[tuple[Solver, Family, list[list[Family]]]] = []

    def profile(self, reference: SolverRef) -> Profile:
        fault, solver = None, None
        try:
            kind = type(solver := self._solver(reference))
        except UnavailableError as error:
            fault, kind = fault_of(error), registry.solver_class(reference.name)
        version, licence = registry.solver_version(kind) or "", plain_text((solver or kind).licence)
        is_function = issubclass(kind, FunctionSolver)
        install = registry.install_command(kind)
        return Profile(fault, is_function, version, licence, install, issubclass(kind, Program))

    def _solver(self, reference: SolverRef) -> Solver:
        if (key := reference.options_text) not in self._solvers:
            if reference.file:  # entered for good, and so off the clock
                plugin_folder(reference.file.resolve()).__enter__()
            self.options.append(reference.options)
            self._shareable.cache_clear()
            self._solvers[key] = select_version(reference)
        return self._solvers[key]

    def load(self, packed: bytes | None, memory_limit: int, gauged: bool) -> int:
        """Get ready for one solve, off the clock. Returns the resident memory before it."""
        reference, qp, paths = pickle.loads(packed or self._held)
        solver = self._solver(reference)
        if packed:
            self._held = packed if len(packed) <= _HELD_BYTES else b""
            for family in chain([qp], *paths):
                solver.check_supports(family)
            _check_fits(solver.memory_needed(largest := qp.largest), largest, memory_limit)
        if isinstance(solver, Program):
            solver.stage(qp)
        paths = [[_bounded(family, memory_limit) for family in path] for path in paths]
        if isinstance(solver, OtherVersionSolver):
            solver.stage([[qp], *paths])
        self._loaded = [(solver, _bounded(qp, memory_limit), paths)]
        gc.collect()
        return self._meter.start(gauged=gauged)

    def warm_up(self, setting: float | None, threads: int) -> bool:
        """Returns whether it ran to its end."""
        (solver, qp, _), finished = self._loaded.pop(), False
        # An error here may be peculiar to the warm-up's problem. If not, the solve meets it too.
        with suppress(Exception):
            solver.warm_up_all(qp, Request(setting, threads))
            finished = True
        self._meter.count_children(solver, qp)
        # What imports left behind is set aside, so that no collection spends a solve's time on it.
        gc.collect()
        gc.freeze()
        return finished

    def solve(
        self,
        setting: float | None,
        threads: int,
        start: Array | None,
        max_iter: int | None,
        observed: bool,
    ) -> Solve:
        solver, qp, paths = self._loaded.pop()
        # The pairs of several classes are solved in turn, so none of their α is an answer yet.
        observer = _Observer(qp) if observed and len(qp) == 1 else None
        request = Request(setting, threads, max_iter=max_iter, start=start, callback=observer)
        solution, costs = self._meter.solve(solver, qp, request, paths)
        answers = solution.alpha if paths else [solution.alpha]
        claims = Claims(
            solver_status=self._shareable(str(solution.status)),
            claimed_success=bool(solution.converged),
            iterations=None if solution.iterations is None else int(solution.iterations),
            form=self._shareable(str(solution.form)),
            primal=isinstance(answers[0], Hyperplane),
            reported_time_s=solution.reported_s if isinstance(solution, ProgramSolution) else None,
        )
        if paths:
            return Solve(list(map(checked_answer, chain(*paths), answers)), costs, claims)
        answer = checked_answer(qp, solution.alpha)
        if not observer:
            return Solve(answer, costs, claims)
        costs = costs._replace(time_s=costs.time_s - observer.stopped_s)
        return Solve(answer, costs, claims, tuple(observer.moments))


class _Observer:
    """A solver's callback. It stops the clock, and keeps answers at ever longer intervals."""

    def __init__(self, qp: Family) -> None:
        self.moments: list[Moment] = []
        self.stopped_s, self._qp, self._calls, self._due = 0.0, qp, 0, 1
        self._began = perf_counter()

    def __call__(self, answer: Any) -> None:
        now = perf_counter()
        self._calls += 1
        if self._calls >= self._due:
            self._due = math.ceil(self._calls * _OBSERVED_GROWTH)
            with suppress(SolverError):  # a method may start with no finite answer
                kept = deepcopy(checked_answer(self._qp, answer))
                self.moments.append(Moment(now - self._began - self.stopped_s, self._calls, kept))
        self.stopped_s += perf_counter() - now


@dataclass(frozen=True, eq=False)
class _BoundedQP(DualQP):
    """Refuses a dense Q that cannot fit, since a plug-in function declares no needs."""

    memory_limit: int = field(kw_only=True)

    @cached_property
    def P(self) -> Array:
        _check_fits(8 * self.n**2, self, self.memory_limit)
        return self.Q.dense()


@dataclass(frozen=True, eq=False)
class _BoundedFamily(Family):
    memory_limit: int = field(kw_only=True)

    def __getitem__(self, number: int) -> DualQP:
        return _bounded(super().__getitem__(number), self.memory_limit)


def _bounded(qp: Family, limit: int) -> Any:
    kind = _BoundedQP if isinstance(qp, DualQP) else _BoundedFamily
    return kind(*(getattr(qp, entry.name) for entry in fields(Family)), memory_limit=limit)


def _check_fits(needed: int, qp: DualQP, limit: int) -> None:
    if needed > limit:
        raise Fault(
            Status.OUT_OF_MEMORY,
            f"It would need at least {format_bytes(needed)} for {qp.gram.n:,} rows, "
            f"and the limit is {format_bytes(limit)}.",
        )
