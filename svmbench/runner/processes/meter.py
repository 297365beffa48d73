"""The one clock around a solve, from arrays in memory to α, and the memory that the solve adds."""

import ctypes
import os
import sys
import weakref
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from io import FileIO
from time import perf_counter
from typing import NamedTuple

import psutil

from svmbench._util.stopwatch import Stopwatch
from svmbench.formulation import Family
from svmbench.runner.grid_fits import solve_grid
from svmbench.solvers.interface import Request, Solution, Solver
from svmbench.solvers.programs.program import ProgramSolution

_RESET_HIGH_WATER_MARK = b"5"


class Costs(NamedTuple):
    """A solve's seconds, how many of them went on the set-up, and the bytes that it added.

    The times are those of `Elapsed`.
    """

    time_s: float
    wall_time_s: float
    cpu_time_s: float
    setup_s: float
    memory: int


class Meter:
    """Reads the kernel's high-water mark on Linux. Elsewhere the parent's samples supply peaks."""

    def __init__(self) -> None:
        self._process = psutil.Process()
        self._trim = None
        self._proc: list[FileIO] = []
        self._gauged = self._forked = False
        self._baseline = self._largest_child = 0
        self._children: dict[object, int] = {}
        if sys.platform == "linux":
            self._trim = getattr(ctypes.CDLL(None), "malloc_trim", None)
            os.register_at_fork(before=lambda: setattr(self, "_forked", True))
            weakref.finalize(self, (files := ExitStack()).close)
            with suppress(OSError):  # held open, since opening them costs more than using them
                marks = files.enter_context(FileIO("/proc/self/clear_refs", "w"))
                marks.write(_RESET_HIGH_WATER_MARK)
                self._proc = [marks, files.enter_context(FileIO("/proc/self/status"))]

    def start(self, *, gauged: bool) -> int:
        """Returns the resident memory. ``gauged`` starts a new peak, which costs page faults."""
        self._gauged, self._largest_child = gauged, _largest_child()
        if gauged:
            if self._trim:  # freed pages are given back, or their reuse would not show
                self._trim(0)
            if self._proc:
                self._proc[0].write(_RESET_HIGH_WATER_MARK)
        self._baseline = self._status(b"VmRSS:")
        return self._baseline

    def solve(
        self, solver: Solver, qp: Family, request: Request, paths: Sequence[Sequence[Family]] = ()
    ) -> tuple[Solution, Costs]:
        marks: list[float] = []
        request = replace(request, setup_done=lambda: marks.append(perf_counter()))
        stopwatch = Stopwatch()
        solution = solve_grid(solver, paths, request) if paths else solver.solve_all(qp, request)
        elapsed = stopwatch.stop()
        if isinstance(solution, ProgramSolution):
            elapsed = solution.elapsed
        setup_fraction = (marks[0] - stopwatch.start_time) / elapsed.wall_time_s if marks else 0.0
        children = self.count_children(solver, qp)
        memory = max(self._peak() - self._baseline, 0) + children if self._gauged else 0
        return solution, Costs(*elapsed, setup_fraction * elapsed.time_s, memory)

    def count_children(self, solver: Solver, qp: Family) -> int:
        """Linux shows an ended child only if it sets a record, which is kept for like solves."""
        largest = _largest_child()
        # Every child starts out with this process's figure, and a fork goes on adding to it.
        if largest > self._largest_child and (self._forked or largest > self._peak()):
            inherited = self._process.memory_info().rss if self._forked else 0
            self._children[solver, qp.X.shape] = max(largest - inherited, 0)
        return self._children.get((solver, qp.X.shape), 0)

    def _peak(self) -> int:
        return self._status(b"VmHWM:")

    def _status(self, name: bytes) -> int:
        if not self._proc:
            return self._process.memory_info().rss
        return 1024 * int(
            os.pread(self._proc[1].fileno(), 2**16, 0).partition(name)[2].split(maxsplit=1)[0]
        )


def _largest_child() -> int:
    if sys.platform != "linux":
        return 0
    import resource

    return 1024 * resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
