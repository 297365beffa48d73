"""A saved trial is reused only while all that its solver loaded stays the same."""

import shutil
import subprocess
from importlib import metadata
from types import SimpleNamespace

import pytest

from svmbench.config import load_config
from svmbench.runner import Progress, fingerprint, retime, run_sweep
from svmbench.solvers.reference import SolverRef

HEAD = """
import ctypes, importlib, os, subprocess, sys, time
from pathlib import Path
HERE = Path(__file__).parent
def solve(qp, tolerance):
    {}
    return qp.lb
"""
LOADS = {
    "nothing": "pass",
    "module": "sys.path.append(str(HERE / 'lib')); importlib.import_module('found' + '_late')",
    "missing": "import not_there_yet",
    "data": "(HERE / 'weights.txt').read_text()",
    "folder": "os.listdir(HERE / 'shards')",
    "package": "sys.path.append(str(HERE / 'site-packages')); import installed",
    "hangs": "import before_hanging; time.sleep(600)",
    "program": "subprocess.run(['true'])",
    "crashes": "os.abort()",
}
FILES = {
    "module": "lib/found_late.py",
    "data": "weights.txt",
    "folder": "shards/1",
    "package": "site-packages/installed/__init__.py",
    "hangs": "before_hanging.py",
}


class Ran(Progress):
    def __init__(self):
        self.solvers = set()

    def finish_trial(self, row):
        self.solvers.add(row.solver)


def write(path, text=""):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


@pytest.fixture
def sweep(tmp_path, tiny, monkeypatch):
    """Writes plug-ins, and gives a function that says which of them a sweep runs."""
    monkeypatch.setattr("svmbench.runner.batch.TIGHT", 10)  # no reference is needed

    def prepare(loads):
        for name, line in loads.items():
            write(tmp_path / f"{name}_solver.py", HEAD.format(line))
        solvers = [{"name": f"{tmp_path}/{name}_solver.py:solve", "label": name} for name in loads]
        config = load_config(tiny(*solvers, tolerance="default", limits={"time": 1}))

        def run():
            run_sweep(config, tmp_path / "run", progress=(ran := Ran()))
            return ran.solvers

        run.config = config
        return run

    return prepare


def test_each_change_runs_only_the_plugin_that_loaded_it(sweep, tmp_path):
    for name in FILES.values():
        write(tmp_path / name)
    run = sweep(LOADS)
    assert run() == set(LOADS)
    write(tmp_path / "unrelated.py")
    write(tmp_path / "weights.txt")
    assert run() == {"program", "crashes"}
    for name in (*FILES.values(), "not_there_yet.py", "shards/2"):
        write(tmp_path / name, "# changed")
    assert run() == set(LOADS) - {"nothing"}


@pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler")
def test_a_rebuilt_library_runs_again_and_one_that_opens_files_always_does(sweep, tmp_path):
    def build(name, source, *more):
        command = ["cc", "-shared", "-fPIC", "-o", tmp_path / f"lib{name}.so", "-xc", "-", *more]
        subprocess.run(command, input=source, text=True, check=True)

    build("inner", "int inner(void) { return 1; }")
    linked = f"-L{tmp_path}", "-linner", f"-Wl,-rpath,{tmp_path}"
    build("outer", "int inner(void); int f(void) { return inner(); }", *linked)
    build("reader", '#include <stdio.h>\nint f(void) { return !fopen("weights", "r"); }')
    run = sweep({n: f"ctypes.CDLL(str(HERE / 'lib{n}.so')).f()" for n in ("outer", "reader")})
    run()
    assert run() == {"reader"}
    build("inner", "int inner(void) { return 2; }")
    assert run() == {"outer", "reader"}


def test_a_file_edited_during_the_run_is_not_taken_for_what_was_loaded(sweep, tmp_path):
    write(tmp_path / "helper.py")
    run = sweep({"edits": "import helper; (HERE / 'helper.py').write_text('# newer')"})
    assert run() == run() == {"edits"}


def test_retiming_keeps_the_other_rows_of_a_plugin_that_cannot_be_followed(sweep, tmp_path):
    run = sweep({"program": LOADS["program"], "nothing": "pass"})
    before = run_sweep(run.config, tmp_path / "run").frame
    after = retime(run.config, tmp_path / "run", [before.trial[1]]).frame
    assert (after.time_s == before.time_s).tolist() == [True, False]


def test_a_built_in_solver_follows_its_packages_and_svmbench(tmp_path, monkeypatch):
    solvers = [SolverRef("smo", "smo"), SolverRef("osqp", "osqp")]

    def changed_by(target, value):
        before = fingerprint.Environment(solvers)
        monkeypatch.setattr(target, value)
        after = fingerprint.Environment(solvers)
        return [label for label in before.solvers if before.digest(label) != after.digest(label)]

    same = {"requires": metadata.requires("osqp"), "version": metadata.version("osqp")}
    installed = SimpleNamespace(read_text=lambda name: "the hashes of a rebuild", **same)
    assert changed_by("importlib.metadata.distribution", lambda name: installed) == ["osqp"]
    module = fingerprint.__name__
    assert changed_by(f"{module}.package_versions", lambda: {"blas": "other"}) == ["smo", "osqp"]
    assert changed_by(f"{module}._PACKAGE", tmp_path) == ["smo", "osqp"]
