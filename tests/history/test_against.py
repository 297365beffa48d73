"""`run --against` on real repositories. The slowdowns are sleeps, far larger than any noise."""

import json
import sys

import pytest
from typer.testing import CliRunner

from svmbench.cli import app
from svmbench.errors import InputError
from svmbench.store import open_run
from tests.repositories import CONFIG, solver

QUICK_CONFIG = CONFIG.replace("repeats: 5", "repeats: 1")
PROGRAM = """
import sys, time, numpy as np, quadprog
time.sleep({delay_s})
qp = np.load(sys.argv[1])
n = len(qp["q"])
rows = np.vstack([qp["A"], np.eye(n), -np.eye(n)])
bounds = np.concatenate([np.zeros(n + 1), -qp["ub"]])
alpha = quadprog.solve_qp(qp["P"] + 1e-9 * np.eye(n), -qp["q"], rows.T, bounds, 1)[0]
np.savetxt(sys.argv[2], alpha)
"""


@pytest.fixture(autouse=True)
def _change_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def format_sleeping_solver(delay_s):
    return solver().replace("    sum(", f"    __import__('time').sleep({delay_s}); sum(")


def run_against(repo, *options):
    arguments = ["run", str(repo.root / "ci.yaml"), "--against", "HEAD", "--format=json", *options]
    result = CliRunner().invoke(app, arguments, catch_exceptions=False)
    return result.exit_code, json.loads(result.stdout)


def test_slower_uncommitted_code_fails_with_an_interval(repo):
    config = QUICK_CONFIG + "threads: 2\n"
    base = repo.commit("Start", {"ci.yaml": config, "mine.py": format_sleeping_solver(0.05)})
    (repo.root / "untracked.py").write_text(format_sleeping_solver(0.15))
    (repo.root / "mine.py").write_text("from untracked import solve")
    status, document = run_against(repo, "--out", "new")
    (regression,) = document["regressions"]
    assert (status, regression["check"]) == (1, "time")
    assert 1.05 < regression["ratio_low"] <= regression["ratio"] <= regression["ratio_high"]
    assert regression["ratio"] == pytest.approx(3, rel=0.25)
    assert open_run("new").paired.reference == base


def test_unchanged_code_passes_and_its_ratio_is_reported(repo):
    repo.commit("Start", {"ci.yaml": QUICK_CONFIG, "mine.py": format_sleeping_solver(0.1)})
    status, document = run_against(repo, "--threshold", "time=1.5")
    assert (status, document["outcome"]) == (0, "passed")
    assert document["unchanged"][0]["ratio"] == pytest.approx(1, rel=0.2)


def test_a_trial_that_the_budget_leaves_undecided_does_not_pass(repo):
    # Successive processes disagree, as if the machine were very noisy.
    delay = "0.3 if __import__('os').path.getsize(LOG) % 2 else 0.02"
    log = repo.root.parent / "imports"
    header = f"LOG = {str(log)!r}\nopen(LOG, 'a').write('.')\nDELAY_S = {delay}\n"
    repo.commit("Start", {"ci.yaml": QUICK_CONFIG, "mine.py": format_sleeping_solver(0.08)})
    (repo.root / "mine.py").write_text(header + format_sleeping_solver("DELAY_S").lstrip())
    status, document = run_against(repo, "--budget", "0")
    assert (status, document["outcome"], len(document["undecided"])) == (2, "undecided", 1)


def test_each_side_runs_the_program_that_its_setup_built(repo):
    entry = {"label": "mine", "command": [sys.executable, "built.py", "{qp}", "{answer}"]}
    config = QUICK_CONFIG.replace("mine.py:solve", json.dumps(entry | {"answer": "alpha"}))
    repo.commit("Start", {"ci.yaml": config, "source.py": PROGRAM.format(delay_s=0)})
    (repo.root / "source.py").write_text(PROGRAM.format(delay_s=0.8))
    status, document = run_against(repo, "--setup", "cp source.py built.py")
    assert (status, [one["check"] for one in document["regressions"]]) == (1, ["time"])
    assert not (repo.root / "built.py").exists()


def test_a_wrong_answer_fails(repo):
    repo.commit("Start", {"ci.yaml": QUICK_CONFIG, "mine.py": solver()})
    (repo.root / "mine.py").write_text(solver(scale=0.5))
    status, document = run_against(repo)
    assert (status, [one["new"] for one in document["regressions"]]) == (1, ["inaccurate"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--setup", "false"], "working tree cannot be run"),
        (["--baseline", "elsewhere"], "omit --baseline"),
        (["--threshold", "other:time=2"], "no run has the solver 'other'"),
    ],
)
def test_a_bad_request_names_its_cause(repo, options, message):
    repo.commit("Start", {"ci.yaml": QUICK_CONFIG, "mine.py": solver()})
    with pytest.raises(InputError, match=message):
        run_against(repo, *options)
