"""`svmbench run` and `svmbench.run`, and the ways in which their process can end."""

import json
import resource
import signal
import subprocess
import sys

import psutil
import pytest
from typer.testing import CliRunner

import svmbench
from svmbench.cli import app


@pytest.fixture
def write(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def write_config(settings):
        (tmp_path / "sweep.yaml").write_text(json.dumps({"name": "demo", **settings}))

    return write_config


def start(**options):
    command = [sys.executable, "-m", "svmbench", "run", "sweep.yaml"]
    return subprocess.Popen(command, stderr=subprocess.PIPE, text=True, **options)


def invoke(*arguments):
    return CliRunner().invoke(app, ["run", "sweep.yaml", *arguments], catch_exceptions=False)


def test_a_dry_run_prints_the_plan_and_writes_nothing(write, tiny, tmp_path):
    write(tiny("osqp", "smo", C=[1, 10]))
    output = invoke("--dry-run").stdout
    assert "moons, n=20, rbf gamma=5, C=10 / smo, tolerance=1e-06, threads=1" in output
    assert "4 trials on 2 problems" in output
    assert not (tmp_path / "results").exists()


def test_failures_exit_0_and_their_text_stays_text(write, tiny, plugin, tmp_path):
    write(tiny(plugin("faulty", "=1+1 [2J<script>", fault="raise")))
    result = invoke()
    assert result.exit_code == 0
    assert "\x1b" not in result.output
    folder = tmp_path / "results" / "demo"
    assert ",'=1+1" in (folder / "results.csv").read_text()
    assert "[2J<script>" not in (folder / "report.html").read_text()
    assert "\x1b[31m<b>" in svmbench.load_results(folder).message[0]
    assert "1 reused, 0 to run" in invoke().stderr


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_an_ended_run_keeps_its_rows_and_leaves_no_process(
    ending, write, tiny, plugin, tmp_path, eventually, gone
):
    pids, folder = tmp_path / "pids", tmp_path / "results" / "demo"
    stuck = plugin("slow", seconds=600, from_rows=20, pids=str(pids))
    write(tiny(stuck, samples=[10, 20]))
    with start() as process:
        try:
            eventually(lambda: pids.exists() and pids.read_text())
            family = [child.pid for child in psutil.Process(process.pid).children(recursive=True)]
            with pytest.raises(svmbench.InputError, match="Another run"):
                svmbench.run("sweep.yaml", fresh=True)
        finally:
            process.send_signal(ending)
        errors = process.communicate(timeout=60)[1]
    eventually(lambda: gone(family))
    assert len(family) >= 5
    assert svmbench.load_results(folder).status.tolist() == ["certified"]
    if ending == signal.SIGINT:
        assert process.returncode == 130
        assert "Traceback" not in errors
        assert (folder / "report.html").exists()


def test_a_write_that_fails_half_way_loses_nothing(write, tiny, plugin, tmp_path):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (9000, 9000))

    write(tiny(plugin("exact"), C=list(range(1, 9))))
    with start(preexec_fn=limit_file_size) as process:
        errors = process.communicate(timeout=60)[1]
    assert process.returncode == 2
    assert "finished trials are kept" in errors
    assert "Traceback" not in errors
    kept = svmbench.load_results("results/demo")
    assert 0 < len(kept) == errors.count(": certified") < 8
    frame = svmbench.run("sweep.yaml", progress=False)
    assert frame.C.tolist() == list(range(1, 9))
    assert frame.time_s[: len(kept)].tolist() == kept.time_s.tolist()


def test_a_script_needs_no_main_guard_and_may_run_in_a_daemon(write, tiny, plugin, tmp_path):
    write(tiny(plugin("exact")))
    script = tmp_path / "script.py"
    script.write_text(
        "import multiprocessing, svmbench\n"
        "multiprocessing.current_process().daemon = True\n"
        "print(*svmbench.run('sweep.yaml').status)\n"
    )
    assert subprocess.check_output([sys.executable, script], text=True) == "certified\n"


def test_the_last_line_counts_failures_and_strict_exits_1_for_them(write, tiny, plugin):
    write(tiny("osqp", "liblinear", plugin("faulty", fault="raise")))
    plain, strict = invoke(), invoke("--strict")
    assert (plain.exit_code, strict.exit_code) == (0, 1)
    assert plain.stdout.splitlines()[-1] == "1 of 3 trials failed: 1 error."
    gated = invoke("--strict", "--baseline", "results/demo", "--out", "new", "--format", "json")
    assert (gated.exit_code, json.loads(gated.stdout)["regressions"]) == (1, [])
    assert gated.stderr.splitlines()[-1] == "1 of 3 trials failed: 1 error."

    write(tiny("osqp", "liblinear"))  # which declines the RBF kernel
    passed = invoke("--strict")
    assert (passed.exit_code, "failed" in passed.stdout) == (0, False)
