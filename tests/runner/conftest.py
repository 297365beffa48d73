import math
import time
from pathlib import Path

import numpy as np
import psutil
import pytest

from svmbench import formulate
from svmbench.config import Limits
from svmbench.runner.processes.pool import WorkerPool
from svmbench.runner.task import PosedProblem, Task
from svmbench.runner.trial import Trial, run_trial
from svmbench.solvers.reference import SolverRef

PLUGINS = Path(__file__).with_name("plugins.py")


@pytest.fixture(scope="module", autouse=True)
def _own_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def plugin():
    """A config's entry for a member of plugins.py."""

    def entry(member, label=None, **options):
        return {"name": f"{PLUGINS}:{member}", "label": label or member, "options": options}

    return entry


@pytest.fixture(scope="module")
def pool():
    with WorkerPool() as pool:
        yield pool


@pytest.fixture(scope="session")
def points():
    return np.random.default_rng(0).normal(size=(16, 2)), np.arange(16) % 2


@pytest.fixture
def measure(pool, points):
    """Runs one trial of a member of plugins.py, whose options are the other keywords."""

    def run(
        member="Scripted",
        tolerance=1e-6,
        *,
        seconds=60,
        memory=None,
        repeats=3,
        qp=None,
        threads=1,
        deadline=math.inf,
        fresh=False,
        **options,
    ):
        solver = SolverRef(f"{PLUGINS}:{member}", member, options)
        problem = PosedProblem(qp or formulate(*points, gamma=5))
        task = Task(problem, solver, tolerance, threads, Limits(seconds, memory), repeats)
        run.trial = Trial(task, pool)
        if fresh:
            run.trial.process.stop()
        return run_trial(run.trial, pool, deadline)

    return run


@pytest.fixture(scope="session")
def tiny():
    """The settings of a sweep of one 20-row RBF problem."""

    def settings(*solvers, **changes):
        dataset = {"builtin": "moons", "samples": changes.pop("samples", 20)}
        kernel = {"name": "rbf", "gamma": 5}
        usual = {"datasets": [dataset], "kernels": [kernel], "repeats": 2}
        return {**usual, "solvers": list(solvers), **changes}

    return settings


@pytest.fixture(scope="session")
def eventually():
    def wait(condition):
        deadline = time.monotonic() + 60
        while not (result := condition()):
            assert time.monotonic() < deadline
            time.sleep(0.02)
        return result

    return wait


@pytest.fixture(scope="session")
def gone():
    def have_ended(pids):
        for pid in pids:
            try:
                if psutil.Process(int(pid)).status() != psutil.STATUS_ZOMBIE:
                    return False
            except psutil.NoSuchProcess:
                continue
        return True

    return have_ended
