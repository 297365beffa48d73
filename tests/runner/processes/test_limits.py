"""Memory, and what a solver's process may do off the clock."""

import re
import sys
from contextlib import closing

import numpy as np
import psutil
import pytest

from svmbench import formulate
from svmbench.config import Limits
from svmbench.runner.faults import Fault
from svmbench.runner.processes.worker import Allowance, Supervisor, Worker
from svmbench.runner.task import PosedProblem, Task
from svmbench.runner.trial import Trial, run_trial
from svmbench.solvers.reference import SolverRef
from tests.runner.processes.allocator import Allocator

START = Allowance("The call", 60)


def test_a_burst_of_memory_shows_however_short_and_only_in_its_own_trial(measure):
    for _ in range(2):  # the second time, the allocator has the pages already
        assert measure(burst_mb=8).row.peak_memory_mb == pytest.approx(8, abs=1.5)
    assert measure().row.peak_memory_mb < 1.5


@pytest.mark.parametrize("how", ["program", "fork"])
def test_memory_counts_child_processes(measure, how):
    asked = {"how": how, "megabytes": 300, "repeats": 1}
    assert 270 < measure("with_child", None, fresh=True, **asked).row.peak_memory_mb < 340
    assert measure("with_child", None, memory=2**27, **asked).row.status == "out_of_memory"


def test_child_memory_counts_where_unique_memory_is_unreadable(monkeypatch):
    def deny_access(process):
        raise psutil.AccessDenied(process.pid)

    monkeypatch.setattr(psutil.Process, "memory_full_info", deny_access)
    with closing(Supervisor()) as supervisor:
        worker = Worker(supervisor, Allocator, 1)
        allowance = Allowance("The solve", 60, 2**26, worker.call(START, "get_resident_bytes"))
        with pytest.raises(Fault, match="memory limit"):
            worker.call(allowance, "allocate_in_child", 2**27)


@pytest.mark.skipif(sys.platform == "win32", reason="The launcher is a shell script")
def test_the_interpreter_behind_a_launcher_is_measured_and_killed(
    tmp_path, monkeypatch, eventually, gone
):
    launcher = tmp_path / "python"
    launcher.write_text(f'#!/bin/sh\n"{sys.executable}" "$@"\nexit $?\n')
    launcher.chmod(0o755)
    monkeypatch.setattr(sys, "executable", str(launcher))
    with closing(Supervisor()) as supervisor:
        worker = Worker(supervisor, Allocator, 1)
        baseline = worker.call(START, "get_resident_bytes")
        assert worker.call(START, "allocate", 30_000_000) == worker.pid
        eventually(lambda: worker.call(START, "allocate", 0) and worker.peak)
        assert worker.peak - baseline == pytest.approx(30_000_000, abs=3_000_000)
    eventually(lambda: gone([worker.pid]))


def test_a_dense_q_that_cannot_fit_is_refused_with_its_size(measure, pool, points):
    qp = formulate(np.tile(points[0], (2048, 1)), np.tile(points[1], 2048))
    declared = Task(PosedProblem(qp), SolverRef("quadprog"), 1e-6, 1, Limits(60, 2**28))
    for result in (measure("dense", qp=qp, memory=2**28), run_trial(Trial(declared, pool), pool)):
        assert result.row.status == "out_of_memory"
        assert float(re.search(r"at least ([\d.]+) GB for 32,768 rows", result.row.message)[1]) >= 8


def test_an_idle_worker_is_suspended(measure, eventually):
    measure()
    process = psutil.Process(measure.trial.process.pid)
    assert eventually(lambda: process.status() == psutil.STATUS_STOPPED)


def test_a_solve_that_ends_just_past_its_limit_has_timed_out(measure, monkeypatch):
    monkeypatch.setattr("svmbench.runner.processes.worker._GRACE_S", 600)
    assert measure("overruns", None, seconds=0.1, by=0.2).row.status == "timeout"


def test_a_solver_that_hoards_memory_is_stopped_before_it_returns(measure):
    row = measure(tolerance=None, burst_mb=128, hang_at=1e-4, memory=2**26, seconds=20).row
    assert row.status == "out_of_memory"
