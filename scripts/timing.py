"""The time and the peak memory of a call or of a command. Memory is read as Linux reports it."""

import ctypes
import os
import subprocess
import sys
import warnings
from collections.abc import Callable
from pathlib import Path
from statistics import median
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np
import pyarrow

# A process starts with its parent's peak as its own, so a small parent has to start it.
_LAUNCHER = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)
"""


class Cost(NamedTuple):
    time_s: float
    memory_mb: float


def seconds(call: Callable[[], Any], least: float = 1.0) -> float:
    """The median of the calls that fit in ``least`` seconds, less the first if there are more."""
    times: list[float] = []
    with warnings.catch_warnings(action="ignore"):
        while sum(times) < least and len(times) <= 200:
            start = perf_counter()
            call()
            times.append(perf_counter() - start)
    return median(times[1:] or times)


def call_cost(call: Callable[[], Any], least: float) -> Cost:
    """How far one call raises this process's resident memory, and then `seconds`."""
    # Freed pages are given back first, or their reuse would not show.
    pyarrow.default_memory_pool().release_unused()
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")
    before = _peak_mb()
    seconds(call, 1e-9)
    added = max(_peak_mb() - before, 0)
    return Cost(seconds(call, least), round(added, 1))


def python_cost(*arguments: object, **environment: str) -> Cost:
    """The wall time of a new Python process, and its peak resident memory."""
    line = [sys.executable, "-S", "-c", _LAUNCHER, sys.executable, *map(str, arguments)]
    done = subprocess.run(line, capture_output=True, text=True, env=os.environ | environment)
    if done.returncode:
        raise RuntimeError(done.stderr)
    time, memory = map(float, done.stdout.split())
    return Cost(time, round(memory))


def geometric_mean(values: Any) -> float:
    return float(np.exp(np.log(np.asarray(values, float)).mean()))


def _peak_mb() -> float:
    return int(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0]) / 1024
