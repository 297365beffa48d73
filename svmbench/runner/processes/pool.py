"""The worker processes of one machine, or of one share of it."""

import math
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from time import monotonic
from typing import Self

from svmbench._util.threads import blas_threads, usable_cores
from svmbench.runner.faults import Fault
from svmbench.runner.processes.certifier import Certifier
from svmbench.runner.processes.solver import SolverProcess
from svmbench.runner.processes.worker import Supervisor
from svmbench.solvers.reference import SolverRef
from svmbench.solvers.registry import is_built_in
from svmbench.store.machine import free_memory

_SHARE_OF_FREE_MEMORY = 0.8
# The calibration is repeated after this much timed solving, or this much time of any kind.
_CALIBRATE_AFTER_SOLVING_S, _CALIBRATE_AFTER_S = 0.04, 0.3


class WorkerPool(Supervisor):
    """A process for each solver and one for the certifier. Use it in a ``with``.

    ``shared_by`` is the number of pools that divide the machine's cores and memory.
    """

    def __init__(self, shared_by: int = 1) -> None:
        super().__init__()
        self.cores = max(usable_cores() // shared_by, 1)
        self.memory = int(_SHARE_OF_FREE_MEMORY * free_memory() / shared_by)
        self.certifier = Certifier(self, self.cores)
        self._solvers: dict[tuple[str, int], SolverProcess] = {}
        self._calibration, self._calibrated, self._solved_since = math.nan, -math.inf, 0.0
        # BLAS threads spin for a while after a call, and this process cannot be suspended.
        self._one_thread = blas_threads(1)

    def __enter__(self) -> Self:
        self._one_thread.__enter__()
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
        self._one_thread.__exit__(None, None, None)

    def solver_process(self, solver: SolverRef, threads: int) -> SolverProcess:
        if (solver.name, threads) not in self._solvers:
            self._solvers[solver.name, threads] = SolverProcess(
                self, threads, traced=not is_built_in(solver.name)
            )
        return self._solvers[solver.name, threads]

    @contextmanager
    def until(self, deadline: float) -> Iterator[None]:
        """Cut short whatever is running at this `time.monotonic` value."""
        self.deadline = deadline
        try:
            yield
        finally:
            self.deadline = math.inf

    def side_by_side(self, calls: Sequence[Callable[[], object]], width: int) -> None:
        with ThreadPoolExecutor(width) as threads:
            try:
                for future in [threads.submit(call) for call in calls]:
                    future.result()
            except BaseException:
                self.close()  # or the threads would wait for a compilation
                raise

    def calibration(self, solver: SolverProcess, seconds_solved: float) -> float:
        """The calibration workload's latest time, which is taken again when that is due.

        It runs on the core that the solver has just left, since load is seldom even over cores.
        """
        self._solved_since += seconds_solved
        if (
            self._solved_since > _CALIBRATE_AFTER_SOLVING_S
            or monotonic() - self._calibrated > _CALIBRATE_AFTER_S
        ):
            with suppress(Fault):
                self._calibration = self.certifier.calibrate(solver.last_core())
            self._calibrated, self._solved_since = monotonic(), 0.0
        return self._calibration
