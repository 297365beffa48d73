"""How the native solvers' loops are compiled."""

import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import FunctionCache
from numba.core.codegen import get_host_cpu_features
from numba.core.compiler_lock import global_compiler_lock

from svmbench._util.forking import fork_waits_for
from svmbench.errors import InputError

if numba.config.DISABLE_JIT:
    raise InputError(
        "NUMBA_DISABLE_JIT is set, but svmbench's solvers and predictions use SIMD intrinsics "
        "that run only as compiled code. Unset NUMBA_DISABLE_JIT."
    )

# Compiled loops allocate nothing, which frees them from reference counting. They release the GIL
# for an ordinary thread pool, because numba's own threading fails after a fork or when two
# threads call it. numba compiles a callee again for each literal that it might be given, so some
# calls cast their arguments. It does so for read-only arrays too, so inputs are all `read_only`.
OPTIONS: dict[str, Any] = {
    "nogil": True,
    "_nrt": False,
    "error_model": "numpy",
    "fastmath": {"contract", "reassoc", "nsz"},
}

fork_waits_for(global_compiler_lock)

_FEATURES = numba.config.CPU_FEATURES
_FEATURES = get_host_cpu_features() if _FEATURES is None else _FEATURES
VECTOR_BYTES = 256 if "+avx512f" in _FEATURES else 64
"""The size of a SIMD value. Four accumulate at once, and fill half the register file."""
PAIR_BYTES = 64 if "+avx512bw" in _FEATURES else 32 if "+avx2" in _FEATURES else 0
"""The size of a register that multiplies pairs of 16-bit integers, if there is one."""

# numba's cache notices edits to a function's own file only, and callees are in others.
_SOURCES = (path.read_bytes() for path in sorted(Path(__file__).parents[1].rglob("*.py")))
_STAMP = zlib.crc32(b"".join(text for text in _SOURCES if b"@compiled" in text or b"@in" in text))


class _RecoveringCache(FunctionCache):
    """numba's disk cache, except that a corrupt file or a full disk only costs a compilation."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            return super().load_overload(sig, target_context)
        except Exception:  # unpickling a corrupt file can raise any type
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(Exception):  # it reads the index too, which may be corrupt and read-only
            super().save_overload(sig, data)


def compiled(function: Callable[..., Any], **options: Any) -> Any:
    """Compile on first call, and keep the machine code on disk where there is a place for it."""
    function.__qualname__ += f"_{_STAMP:08x}_{VECTOR_BYTES}_{numba.config.BOUNDSCHECK}"
    dispatcher = numba.njit(no_cfunc_wrapper=True, **OPTIONS | options)(function)
    with suppress(RuntimeError):  # no cache directory is writable
        dispatcher._cache = _RecoveringCache(function)  # which is all that cache=True does
    return dispatcher


def internal(function: Callable[..., Any]) -> Any:
    """`compiled` for compiled callers only, which spares it a wrapper that is slow to build."""
    return numba.njit(no_cpython_wrapper=True, no_cfunc_wrapper=True, **OPTIONS)(function)


def compiled_in_order(function: Callable[..., Any]) -> Any:
    """`compiled`, with its arithmetic in the order written, as a compensated sum needs."""
    return compiled(function, fastmath=False)


def inlined(function: Callable[..., Any]) -> Any:
    """A helper of compiled functions, which Python cannot call."""
    wrappers = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return numba.njit(forceinline=True, **wrappers, **OPTIONS)(function)
