"""How many threads a solve may use, and holding BLAS to that."""

import os
import threading
from collections.abc import Mapping
from functools import cache
from numbers import Integral
from typing import Any, ClassVar

from threadpoolctl import ThreadpoolController

from svmbench._util.forking import importing
from svmbench.errors import InputError

_THREAD_VARIABLES = (
    *("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "BLIS_NUM_THREADS"),
    *("NUMBA_NUM_THREADS", "RAYON_NUM_THREADS", "VECLIB_MAXIMUM_THREADS", "JULIA_NUM_THREADS"),
)


class _Limits:
    """BLAS's limit is process-wide, so solves that overlap in time have to share it."""

    lock = threading.Lock()
    innermost: ClassVar[dict[int, int]] = {}
    """The limit that each thread now asks for. The lowest is in force."""
    outside: ClassVar[list[int]] = []
    """Each library's own limit, to be restored when no thread asks for one."""
    in_force: int | None = None


def available_threads() -> int:
    """The cores that this process may use, within threadpoolctl's and joblib's limits."""
    with _Limits.lock:
        return max(
            1, min([usable_cores(), *(_Limits.outside if _Limits.innermost else _current())])
        )


def threads_in_force() -> int:
    """The threads that BLAS may use at this moment."""
    return _Limits.in_force or available_threads()


def environment_for(threads: int, variables: Mapping[str, str] = os.environ) -> dict[str, str]:
    """Return ``variables`` for a child whose libraries are to use so many threads."""
    return dict(variables) | dict.fromkeys(_THREAD_VARIABLES, str(threads))


class blas_threads:
    """Holds BLAS to ``threads``, or lower if a solve on another thread asks for that."""

    def __init__(self, threads: int) -> None:
        self._threads = min(threads, usable_cores())  # BLAS's threads spin, so spare ones stall

    def __enter__(self) -> None:
        self._enclosing = _Limits.innermost.get(threading.get_ident())
        if self._threads != self._enclosing:
            _ask(self._threads)

    def __exit__(self, *_: object) -> None:
        if self._threads != self._enclosing:
            _ask(self._enclosing)


def _ask(threads: int | None) -> None:
    with _Limits.lock:
        if not _Limits.innermost:
            _Limits.outside[:] = _current()
        _Limits.innermost.pop(threading.get_ident(), None)
        if threads is not None:
            _Limits.innermost[threading.get_ident()] = threads
        lowest = min(_Limits.innermost.values(), default=None)
        if lowest != _Limits.in_force:
            for library, outside in zip(_libraries(), _Limits.outside, strict=True):
                # From threadpoolctl 3.8, OpenBLAS obeys only the thread that first set its limit.
                release = getattr(library, "clear_controlling_thread", lambda force: None)
                release(force=True)
                library.set_num_threads(lowest or outside)
                release(force=True)
            _Limits.in_force = lowest


def _forget_other_threads() -> None:
    _Limits.lock = threading.Lock()
    usable_cores.cache_clear()
    if _Limits.innermost:
        own = _Limits.innermost.get(threading.get_ident())
        _Limits.innermost.clear()
        _Limits.innermost[threading.get_ident()] = 1
        _ask(own)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_other_threads)


@cache
def usable_cores() -> int:
    """The cores that this process may use, within its affinity and its container's quota."""
    with importing:
        from joblib import cpu_count

    return cpu_count()


def thread_count(n_jobs: int | None) -> int:
    """None and -1 are all that are available, -2 all but one. Never more than the cores."""
    jobs = -1 if n_jobs is None else n_jobs
    if not (isinstance(jobs, Integral) and jobs):
        raise InputError(f"n_jobs must be a whole number other than 0, not {jobs!r}.")
    if jobs > 0:
        return min(int(jobs), usable_cores())
    return max(available_threads() + 1 + int(jobs), 1)


def _current() -> list[int]:
    return [library.num_threads for library in _libraries()]


@cache
def _libraries() -> list[Any]:
    with importing:
        import scipy.linalg  # noqa: F401  (loads SciPy's own BLAS, so that it is found)

    # cvxopt's own BLAS is built without threads, which says nothing about the user's wishes.
    libraries = ThreadpoolController().select(user_api="blas").lib_controllers
    return [each for each in libraries if getattr(each, "threading_layer", None) != "disabled"]
