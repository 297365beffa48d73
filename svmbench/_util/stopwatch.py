"""A clock that discounts preemption, but still counts sleep, I/O and lost parallelism.

Linux reports how long each thread was runnable but waiting for a processor, as the second field of
its ``schedstat``. That delay is subtracted for the thread that was runnable longest, which is the
one that the result waited for. Other systems, and threads that have exited, have no such figure.
"""

import os
import subprocess
import sys
from collections.abc import Iterable
from contextlib import suppress
from io import FileIO
from time import perf_counter, process_time, thread_time
from typing import NamedTuple, TypeAlias

_SchedulerTimes: TypeAlias = dict[str, tuple[float, float]]
"""By thread id, the seconds spent running and the seconds spent waiting for a processor."""


class Elapsed(NamedTuple):
    """``time_s`` is ``wall_time_s`` less preemption. ``cpu_time_s`` includes exited children."""

    time_s: float
    wall_time_s: float
    cpu_time_s: float


def sum_elapsed(parts: Iterable[Elapsed]) -> Elapsed:
    return Elapsed(*map(sum, zip(*parts, strict=True)))


class Stopwatch:
    """Starts when it is created."""

    def __init__(self) -> None:
        self._threads = _read_scheduler_times("self")
        self._cpu_time_s, self._thread_time_s = _read_cpu_time(), thread_time()
        self.start_time = perf_counter()

    def stop(self) -> Elapsed:
        """Return the time that this process took."""
        wall_time_s = perf_counter() - self.start_time
        min_time_s = thread_time() - self._thread_time_s
        cpu_time_s = _read_cpu_time() - self._cpu_time_s
        delay_s = self._find_critical_thread(_read_scheduler_times("self"))[1]
        return _discount_preemption(wall_time_s, cpu_time_s, delay_s, min_time_s)

    def wait_for_child(self, process: "subprocess.Popen[bytes]") -> Elapsed:
        """Wait for a process that was started after this stopwatch, and return its time."""
        if sys.platform != "linux":
            process.wait()
        else:  # its figures can be read until it is reaped
            os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)
        wall_time_s = perf_counter() - self.start_time
        own_delay_s = self._find_critical_thread(_read_scheduler_times("self"))[1]
        running_s, delay_s = self._find_critical_thread(_read_scheduler_times(str(process.pid)))
        process.wait()
        cpu_time_s = _read_cpu_time() - self._cpu_time_s
        return _discount_preemption(wall_time_s, cpu_time_s, own_delay_s + delay_s, running_s)

    def _find_critical_thread(self, threads: _SchedulerTimes) -> tuple[float, float]:
        """Return the running time and the delay of the thread that has been runnable longest."""
        changes = (
            (running_s - initial[0], delay_s - initial[1])
            for thread_id, (running_s, delay_s) in threads.items()
            for initial in [self._threads.get(thread_id, (0.0, 0.0))]
        )
        return max(changes, key=sum, default=(0.0, 0.0))


def _discount_preemption(
    wall_time_s: float, cpu_time_s: float, delay_s: float, min_time_s: float
) -> Elapsed:
    # A solver's own threads can delay each other, and a delay can fall just outside the clock.
    time_s = max(wall_time_s - delay_s, min_time_s, cpu_time_s / _count_cores())
    return Elapsed(min(time_s, wall_time_s), wall_time_s, cpu_time_s)


def _read_scheduler_times(process_name: str) -> _SchedulerTimes:
    threads: _SchedulerTimes = {}
    with suppress(OSError):
        for entry in list(os.scandir(f"/proc/{process_name}/task")):
            with suppress(OSError, ValueError), FileIO(f"{entry.path}/schedstat") as file:
                running_ns, delay_ns, _ = file.read(80).split()
                threads[entry.name] = int(running_ns) / 1e9, int(delay_ns) / 1e9
    return threads


def _count_cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else 1


def _read_cpu_time() -> float:
    if sys.platform == "win32":
        return process_time()
    import resource

    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return process_time() + children.ru_utime + children.ru_stime
