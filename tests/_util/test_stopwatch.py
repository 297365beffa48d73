import os
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import pytest

from svmbench._util.stopwatch import Stopwatch

needs_scheduler_times = pytest.mark.skipif(
    not Path("/proc/self/schedstat").exists(), reason="needs Linux's scheduler statistics"
)
COMPUTE = "import time\nend = time.thread_time() + 0.2\nwhile time.thread_time() < end: pass"


@pytest.fixture
def contended_core():
    """Pins this thread to a core on which three other processes are always runnable."""
    allowed_cores = os.sched_getaffinity(0)
    with ExitStack() as stack:
        stack.callback(os.sched_setaffinity, 0, allowed_cores)
        os.sched_setaffinity(0, {min(allowed_cores)})
        for _ in range(3):
            process = stack.enter_context(subprocess.Popen([sys.executable, "-c", "while 1: pass"]))
            stack.callback(process.kill)
        yield


def test_sleep_counts_as_time():
    stopwatch = Stopwatch()
    time.sleep(0.1)
    elapsed = stopwatch.stop()
    assert elapsed.wall_time_s >= elapsed.time_s >= 0.095


@needs_scheduler_times
def test_preemption_is_discounted(contended_core):
    stopwatch = Stopwatch()
    exec(COMPUTE)
    elapsed = stopwatch.stop()
    assert 0.2 <= elapsed.time_s < 0.6 * elapsed.wall_time_s


@needs_scheduler_times
def test_preemption_of_a_program_is_discounted(contended_core):
    stopwatch = Stopwatch()
    elapsed = stopwatch.wait_for_child(subprocess.Popen([sys.executable, "-S", "-c", COMPUTE]))
    assert 0.2 <= elapsed.time_s < 0.6 * elapsed.wall_time_s
    assert elapsed.cpu_time_s >= 0.2


def test_sleep_of_a_program_counts_as_time():
    stopwatch = Stopwatch()
    process = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(0.3)"])
    assert stopwatch.wait_for_child(process).time_s >= 0.3
