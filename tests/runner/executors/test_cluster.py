"""A real scheduler and two workers on loopback."""

import json
import os
import shutil
import signal
import traceback
from pathlib import Path

import psutil
import pytest
from typer.testing import CliRunner

from svmbench import InputError
from svmbench.cli import app
from svmbench.config import load_config
from svmbench.runner import Progress, run_sweep

distributed = pytest.importorskip("distributed")


@pytest.fixture
def cluster(tmp_path):
    # The scheduler always serves a few HTTP routes, so they too are kept to loopback.
    quiet = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs=quiet,
        local_directory=str(tmp_path / "dask"),
    ) as running:
        yield running


class Saboteur(Progress):
    """Once both workers are busy, takes the plug-in's file away and kills one of them."""

    def __init__(self, plug_in, victim):
        self.plug_in, self.victim, self.problems, self.orphans = plug_in, victim, set(), []

    def begin(self, planned, reused):
        self.plug_in.rename(self.plug_in.with_suffix(".away"))

    def finish_trial(self, row):
        self.problems.add(row.problem)
        if len(self.problems) == 3 and not self.orphans:
            self.orphans = [child.pid for child in psutil.Process(self.victim).children()]
            os.kill(self.victim, signal.SIGKILL)


def test_a_cluster_that_loses_a_worker_matches_a_local_run(
    cluster, tiny, tmp_path, eventually, gone
):
    plug_in = Path(shutil.copy(Path(__file__).parents[1] / "plugins.py", tmp_path))
    solvers = [
        {"name": f"{plug_in}:slow", "label": "slow", "options": {"seconds": 0.04}},
        {"name": f"{plug_in}:faulty", "label": "nan", "options": {"fault": "nan"}},
    ]
    config = load_config(tiny(*solvers, C=list(range(1, 11))))
    local = run_sweep(config, tmp_path / "local").frame
    saboteur, address = Saboteur(plug_in, cluster.workers[0].pid), cluster.scheduler_address
    remote = run_sweep(config, tmp_path / "remote", scheduler=address, progress=saboteur).frame

    assert saboteur.orphans
    eventually(lambda: gone(saboteur.orphans))
    assert remote.trial.tolist() == local.trial.tolist()
    assert remote.status.tolist() == local.status.tolist() == ["certified", "error"] * 10
    assert remote.objective.tolist() == pytest.approx(local.objective.tolist(), nan_ok=True)
    assert set(remote.machine) == set(local.machine)
    assert remote.jobs.max() == 2
    workers = [psutil.Process(nanny.pid) for nanny in cluster.workers.values() if nanny.pid]
    eventually(lambda: not any(worker.children() for worker in workers))

    plug_in.with_suffix(".away").rename(plug_in)
    again = run_sweep(config, tmp_path / "remote", scheduler=address).frame
    assert again.equals(remote)


def test_a_bad_address_is_bad_input(tiny, tmp_path):
    with pytest.raises(InputError, match="Cannot reach") as raised:
        run_sweep(load_config(tiny("osqp")), tmp_path, scheduler="nonsense://me:hunter2@127.0.0.1")
    assert "hunter2" not in "".join(traceback.format_exception(raised.value, limit=0))


def test_a_plugin_travels_with_the_code_beside_it_that_it_imports(tmp_path):
    from svmbench.runner.executors.cluster import _pack

    used = {
        "mine.py": "def solve(qp, tolerance):\n    import package.inner\n",
        "package/__init__.py": "from . import inner\nfrom helper import x\n",
        "package/inner.py": "",
        "helper.py": "import numpy\n",
    }
    (tmp_path / "package").mkdir()
    for name, text in (used | {"unused.py": "", "helper.csv": ""}).items():
        (tmp_path / name).write_text(text)
    assert _pack(tmp_path / "mine.py") == {name: text.encode() for name, text in used.items()}


def test_a_cluster_runs_several_classes_regression_and_traces(cluster, plugin, tmp_path):
    datasets = [
        {"builtin": "blobs", "samples": 24, "formulation": "nu_svc"},
        {"builtin": "wave", "samples": 24, "formulation": "epsilon_svr"},
    ]
    settings = {"solvers": [plugin("approaching")], "repeats": 1, "tolerance": "default"}
    config = load_config(settings | {"datasets": datasets, "trace": True})
    run = run_sweep(config, tmp_path / "run", scheduler=cluster.scheduler_address)
    assert run.frame.status.tolist() == ["certified"] * 2
    assert (run.frame.n_classes[0], run.frame.test_rmse.isna().tolist()) == (4, [True, False])
    assert set(run.traces.trial) == set(run.frame.trial)


@pytest.mark.parametrize("command", ["run", "tune"])
def test_a_worker_with_other_code_is_refused(command, cluster, tiny, tmp_path):
    address, worker = cluster.scheduler_address, cluster.workers[1].worker_address
    elsewhere = f"import svmbench.runner.fingerprint as f; f._PACKAGE = f.Path({str(tmp_path)!r})"
    with distributed.Client(address, set_as_default=False) as client:
        client.run(exec, elsewhere, {}, workers=[worker])
    (config := tmp_path / "sweep.yaml").write_text(json.dumps(tiny("osqp")))
    given = ["moons"] if command == "tune" else [str(config), "--out", str(tmp_path / "run")]
    with pytest.raises(InputError, match=f"{worker} has another version of svmbench"):
        CliRunner().invoke(app, [command, *given, "--scheduler", address], catch_exceptions=False)
