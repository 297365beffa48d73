"""Holds numba to the peers' instruction set. Import it before anything that loads numba.

oneDAL uses AVX-512 on Intel's processors only, so on any other the native solvers get AVX2 too.
"""

import os
import platform
from pathlib import Path

_CPU_INFO = Path("/proc/cpuinfo")
_HOLD = {"NUMBA_CPU_NAME": "x86-64-v3", "NUMBA_CPU_FEATURES": "+avx2,+fma"}
_UNHELD = "SVMBENCH_ALL_INSTRUCTIONS"

_processor = _CPU_INFO.read_text() if _CPU_INFO.exists() else platform.processor()
HELD = "avx512f" in _processor and "GenuineIntel" not in _processor and _UNHELD not in os.environ
UNHELD_ENVIRONMENT = {k: v for k, v in os.environ.items() if k not in _HOLD} | {_UNHELD: "1"}
if HELD:
    os.environ.update(_HOLD)
