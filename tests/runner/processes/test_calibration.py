"""The calibration has to meet the load that the solver met."""

import os
import sys

import pytest

from svmbench.runner.processes import calibration

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="Only Linux tells a process's core")


@pytest.fixture
def cores_used(monkeypatch):
    calibration.calibrate()
    used = set()
    monkeypatch.setattr(calibration, "_work", lambda *_: used.update(os.sched_getaffinity(0)))
    return used


@pytest.mark.parametrize("pick", [min, max])
def test_it_runs_on_the_core_that_the_solver_left(pick, pool, measure, cores_used, monkeypatch):
    allowed = os.sched_getaffinity(0)
    measure("exact")
    os.sched_setaffinity(measure.trial.process.pid, {pick(allowed)})
    measure("exact")
    monkeypatch.setattr(pool.certifier, "calibrate", calibration.calibrate)
    assert pool.calibration(measure.trial.process, seconds_solved=1) > 0
    assert cores_used == {pick(allowed)}
    assert os.sched_getaffinity(0) == allowed


@pytest.mark.parametrize("core", [None, 10**6])
def test_without_a_usable_core_it_runs_on_any(core, cores_used):
    calibration.calibrate(core)
    assert cores_used == os.sched_getaffinity(0)
