"""The gate on real runs. Its verdicts here never hang on how fast the machine is."""

import json
import shutil

import pytest
from typer.testing import CliRunner

from svmbench.cli import app
from svmbench.errors import InputError

CONFIG = """
datasets: [{builtin: separable, rows: 24}]
solvers: [mine.py:solve]
repeats: 3
"""
PLUGIN = """
import svmbench

def solve(qp, tolerance):
    ballast = b"x" * {megabytes} * 2**20
    return {factor} * svmbench.solve(qp, "quadprog", 1e-7, threads=1).alpha
"""


def svmbench(*arguments):
    return CliRunner().invoke(app, [str(argument) for argument in arguments])


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("project")
    (folder / "ci.yaml").write_text(CONFIG)
    assert run(folder, "base").exit_code == 0
    return folder


def run(folder, out, *options, megabytes=0, factor=1):
    (folder / "mine.py").write_text(PLUGIN.format(megabytes=megabytes, factor=factor))
    return svmbench("run", folder / "ci.yaml", "--out", folder / out, *options)


def test_a_run_passes_against_itself(project):
    result = svmbench("compare", project / "base", project / "base")
    assert (result.exit_code, result.stdout[:7]) == (0, "Passed:")


def test_a_wrong_answer_fails_and_shows_in_the_history(project):
    assert run(project, "wrong", factor=0.5).exit_code == 0
    folders = project / "base", project / "wrong"
    result = svmbench("compare", *folders, "--format", "json", "--correctness-only")
    assert result.exit_code == 1
    (regression,) = json.loads(result.stdout)["regressions"]
    assert (regression["base"], regression["new"]) == ("certified", "inaccurate")
    assert "status certified → inaccurate" in svmbench("report", *folders).stdout


def test_a_baseline_is_never_overwritten(project):
    result = run(project, "base", "--baseline", project / "base")
    assert isinstance(result.exception, InputError)
    assert "overwrite its baseline" in str(result.exception)


def test_a_bad_threshold_is_refused_before_the_run(project):
    result = run(project, "unused", "--baseline", project / "base", "--threshold", "tim=2")
    assert isinstance(result.exception, InputError)
    assert "Did you mean 'time'" in str(result.exception)
    assert not (project / "unused").exists()


def test_a_regression_is_confirmed_before_it_fails(project):
    # Memory, unlike time, is judged whatever else the machine is doing.
    result = run(project, "hungry", "--baseline", project / "base", "--format=json", megabytes=64)
    assert result.exit_code == 1
    assert "Timing 1 suspect again" in result.stderr
    assert "memory" in [found["check"] for found in json.loads(result.stdout)["regressions"]]


def test_an_unfinished_baseline_is_refused_by_both_commands(project):
    cut = shutil.copytree(project / "base", project / "cut")
    (cut / "trials.jsonl").write_text("")
    result = run(project, "never", "--baseline", cut)
    assert isinstance(result.exception, InputError)
    assert "unfinished, at 0 of 1 trial" in str(result.exception)
    result = svmbench("compare", cut, project / "base")
    assert (result.exit_code, "base run is unfinished" in result.stdout) == (2, True)


def test_a_solver_that_was_always_broken_exits_2_in_both_commands(project):
    run(project, "broken", factor=0.5)
    baseline = "--correctness-only", "--baseline", project / "broken"
    for result in (
        run(project, "still", *baseline, factor=0.5),
        svmbench("compare", project / "broken", project / "still"),
    ):
        assert result.exit_code == 2
        assert "certified no trial in either run" in result.stdout
