"""numba's disk cache and environment variables."""

import os
import subprocess
import sys

import pytest

CALL_COMPILED_FUNCTION = """
from svmbench.solvers.native.smo.policies import tighter_goal
assert tighter_goal(1.0, 1.0, 1.0) == 0.6
print(sum(tighter_goal.stats.cache_hits.values()))
"""


def run_python(source, **environment):
    command = [sys.executable, "-c", source]
    return subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)


@pytest.mark.parametrize(("pattern", "byte_count"), [("*.nbi", 0), ("*.nbc", 100)])
def test_a_truncated_cache_file_is_replaced(pattern, byte_count, tmp_path):
    def count_cache_hits():
        return run_python(CALL_COMPILED_FUNCTION, NUMBA_CACHE_DIR=str(tmp_path)).stdout.strip()

    assert count_cache_hits() == "0"
    [path] = tmp_path.rglob(pattern)
    os.truncate(path, byte_count)
    assert [count_cache_hits(), count_cache_hits()] == ["0", "1"]


def test_a_disabled_jit_is_named():
    source = "import svmbench; svmbench.SVC().fit([[0], [1]], [0, 1])"
    result = run_python(source, NUMBA_DISABLE_JIT="1")
    assert "InputError: NUMBA_DISABLE_JIT is set" in result.stderr
