"""Where a run happened: the machine, the packages and the commit."""

import math
import os
import platform
import re
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import psutil
from threadpoolctl import threadpool_info

from svmbench import __version__
from svmbench._util.threads import usable_cores
from svmbench.solvers.registry import package_version

_PACKAGES = (
    *("numpy", "scipy", "numba", "scikit-learn", "cvxopt", "quadprog", "osqp", "cvxpy"),
    *("qpsolvers", "piqp", "clarabel", "proxsuite", "daqp", "highspy", "scs"),
    "scikit-learn-intelex",
)
_VECTOR_INSTRUCTIONS = re.compile(r"sse4_2|avx2?|fma|avx512(f|dq|bw|vl)|amx_tile|asimd|sve2?")
# Each holds a library to fewer instructions than the processor has.
_INSTRUCTION_VARIABLES = (
    *("NUMBA_CPU_NAME", "NUMBA_CPU_FEATURES", "NUMBA_ENABLE_AVX", "NPY_DISABLE_CPU_FEATURES"),
    *("NPY_ENABLE_CPU_FEATURES", "OPENBLAS_CORETYPE", "MKL_ENABLE_INSTRUCTIONS"),
)
_CGROUPS, _OWN_CGROUPS = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")
_NO_LIMIT_FROM = 2**62  # cgroups v1 writes "no limit" as a huge number


def describe_machine() -> dict[str, Any]:
    """What a timing depends on. It has no host name, so that it can be published."""
    return {
        "cpu": _get_processor_name(),
        "cores": usable_cores(),
        "memory_gb": round(psutil.virtual_memory().total / 2**30),
        "system": f"{platform.system()} {platform.machine()}",
        "instruction_sets": " ".join(_instruction_sets()) or "unknown",
        "blas_architecture": _blas_architecture(),
        "instruction_limits": _instruction_limits(),
        "cpu_limit": _rounded(cpu_limit()),
        "memory_limit_gb": _rounded(memory_limit() / 2**30),
    }


def package_versions() -> dict[str, str]:
    """Python, svmbench, the BLAS under NumPy, and the numerical packages that are installed."""
    blas = np.show_config(mode="dicts")["Build Dependencies"]["blas"]
    return {
        "python": platform.python_version(),
        "svmbench": __version__,
        "blas": f"{blas.get('name')} {blas.get('version')}",
        **{name: version for name in _PACKAGES if (version := package_version(name))},
    }


@cache
def free_memory() -> int:
    """The bytes that this process could still use, within its container's limit."""
    return int(min(psutil.virtual_memory().available, memory_limit()))


def memory_limit() -> float:
    """The bytes that cgroups of either version allow, or infinity."""
    limits = _cgroup_numbers("memory", "memory.max", "memory.limit_in_bytes")
    return min((limit for limit, *_ in limits if limit < _NO_LIMIT_FROM), default=math.inf)


def cpu_limit() -> float:
    """The cores' worth of time that cgroups of either version allow, or infinity."""
    quotas = _cgroup_numbers("cpu", "cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us")
    return min((quota / period for quota, period in quotas if quota > 0), default=math.inf)


def _cgroup_numbers(controller: str, version_2: str, *version_1: str) -> Iterator[list[int]]:
    """The numbers in these files, for this process's group and each group above it."""
    for line in _lines(_OWN_CGROUPS):
        _, controllers, group = line.split(":", 2)
        if controllers and controller not in controllers.split(","):
            continue
        root, names = (_CGROUPS / controller, version_1) if controllers else (_CGROUPS, [version_2])
        for folder in (own := Path(group.lstrip("/")), *own.parents):
            with suppress(OSError, ValueError):  # no such file, or "max"
                text = " ".join((root / folder / name).read_text() for name in names)
                yield [int(word) for word in text.split()]


def _get_processor_name() -> str:
    """Return the name from Linux or Windows, or else LLVM's, such as neoverse-n1 or apple-m2.

    On ARM Linux and on macOS, `platform.processor` names only the architecture.
    """
    if name := _processor_field("model name") or os.environ.get("PROCESSOR_IDENTIFIER"):
        return name
    from llvmlite.binding import get_host_cpu_name

    return get_host_cpu_name()


def _rounded(limit: float) -> float | str:
    return round(limit, 2) if limit < math.inf else "none"


def _instruction_sets() -> list[str]:
    flags = _processor_field("flags") or _processor_field("Features")
    found = [flag for flag in flags.split() if _VECTOR_INSTRUCTIONS.fullmatch(flag)]
    return found or np.show_config(mode="dicts")["SIMD Extensions"].get("found", [])


def _instruction_limits() -> str:
    limits = (f"{name}={os.environ[name]}" for name in _INSTRUCTION_VARIABLES if name in os.environ)
    return " ".join(limits) or "none"


@cache
def _blas_architecture() -> str:
    """The kernels that NumPy's BLAS chose. Back ends may have loaded others beside it."""
    libraries = [library for library in threadpool_info() if library["user_api"] == "blas"]
    libraries.sort(key=lambda library: "numpy" not in library["filepath"])
    return next((library.get("architecture") for library in libraries), None) or "unknown"


def current_commit() -> str:
    """The commit checked out in the working directory, or "" outside a repository."""
    if not (git := shutil.which("git")):
        return ""
    command = [git, "rev-parse", "--verify", "--quiet", "HEAD"]
    return subprocess.run(command, capture_output=True, text=True).stdout.strip()


@cache
def _processor_field(name: str) -> str:
    fields = (line.partition(":") for line in _lines(Path("/proc/cpuinfo")))
    return next((value.strip() for key, _, value in fields if key.strip() == name), "")


def _lines(path: Path) -> list[str]:
    return path.read_text().splitlines() if path.exists() else []
