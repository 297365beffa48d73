import json
import os
import subprocess
import sys

import pytest

USERS_TESTS = """
import numpy as np

X, y = np.array([[0.0], [2.0]]), ["no", "yes"]
PROBLEM = {"kernel": "linear", "C": 10}


def test_right(svm_benchmark):
    # The nearest points are 2 apart, so w = 1 and both multipliers are 1/2.
    proof = svm_benchmark(lambda qp, tolerance: [0.5, 0.5], X, y, test=([[3], [4]], y), **PROBLEM)
    assert proof.objective == -0.5


def test_named(svm_benchmark):
    svm_benchmark("quadprog", X, y, **PROBLEM)


def test_wrong(svm_benchmark):
    svm_benchmark(lambda qp, tolerance: [0.1, 0.1], X, y, **PROBLEM)


def test_right_only_once_repaired(svm_benchmark):
    svm_benchmark(lambda qp, tolerance: [0.5, 0.7], X, y, **PROBLEM)


def test_nan(svm_benchmark):
    svm_benchmark(lambda qp, tolerance: [np.nan, 0.5], X, y, **PROBLEM)
"""


def run_pytest(folder, *arguments):
    plugins = ["-p", "pytest_benchmark.plugin", "-p", "svmbench.pytest_plugin"]
    return subprocess.run(
        [sys.executable, "-m", "pytest", *plugins, "--benchmark-max-time=0.001", *arguments],
        cwd=folder,
        env={**os.environ, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"},
        capture_output=True,
        text=True,
        timeout=300,
    )


def test_the_fixture_fails_wrong_answers_records_right_ones_and_compares(tmp_path):
    (tmp_path / "test_mine.py").write_text(USERS_TESTS)
    first = run_pytest(tmp_path, "--benchmark-save=base")
    assert "3 failed, 2 passed" in first.stdout
    assert "The answer is not certified. The gap is" in first.stdout

    (saved,) = tmp_path.glob(".benchmarks/*/*.json")
    record = json.loads(saved.read_text())
    right, named = record["benchmarks"]
    assert 0 <= right["extra_info"]["gap"] < 1e-12  # the certificate's allowance for rounding
    assert right["extra_info"]["test_accuracy"] == 0.5
    assert named["extra_info"]["objective"] == pytest.approx(-0.5)
    assert named["extra_info"]["train_accuracy"] == 1

    right["stats"]["median"] = 1e-12
    saved.write_text(json.dumps(record))
    comparing = ["--benchmark-compare", "--benchmark-compare-fail=median:20%"]
    second = run_pytest(tmp_path, "-k", "test_right", *comparing)
    assert second.returncode != 0
    assert "Performance has regressed" in second.stdout + second.stderr


def test_loading_the_plug_in_imports_nothing_else():
    code = (
        "import sys, pytest; before = set(sys.modules); import svmbench.pytest_plugin; "
        "print(*sorted(set(sys.modules) - before))"
    )
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert loaded.split() == ["svmbench", "svmbench.pytest_plugin"]
