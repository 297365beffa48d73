"""`history` and `bisect` on real repositories. No verdict here hangs on the machine's speed."""

import json
import os
import signal
import subprocess
import sys
import time
from importlib.util import find_spec
from pathlib import Path
from zipfile import ZipFile

import psutil
import pytest
from typer.testing import CliRunner

from svmbench.cli import app
from svmbench.errors import InputError
from svmbench.history.checkout import BrokenCommit, Project
from svmbench.store import open_run
from tests.repositories import CONFIG, solver

QUICK = CONFIG.replace("repeats: 5", "repeats: 1")


def svmbench(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


def snapshot(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_bisect_finds_a_wrong_answer_and_touches_nothing(repo, monkeypatch):
    good = repo.commit("Start", {"mine.py": solver()})
    broken = repo.commit("Import too much", {"mine.py": "import absent_module\n" + solver()})
    culprit = repo.commit("Halve α", {"mine.py": solver(scale=0.5)})
    (repo.root / "ci.yaml").write_text(QUICK)  # no commit has the config
    (repo.root / "mine.py").write_text("uncommitted work")
    before = snapshot(repo.root)
    # As in a git hook.
    monkeypatch.setenv("GIT_DIR", str(repo.root / ".git"))
    monkeypatch.setenv("GIT_WORK_TREE", str(repo.root))
    result = svmbench("bisect", repo.root / "ci.yaml", "--good", good, "--json")
    answer = json.loads(result.stdout)
    assert (result.exit_code, answer["first_bad"], answer["skipped"]) == (0, culprit, [broken])
    assert answer["candidates"] == [broken, culprit]
    assert "absent_module" in answer["skip_reasons"][broken]
    assert snapshot(repo.root) == before


def test_history_skips_resumes_and_adds_only_what_is_new(repo, tmp_path):
    start = repo.commit("Start", {"ci.yaml": QUICK, "mine.py": solver(), "build": "true"})
    broken = repo.commit("Break the build", {"build": "echo no compiler; exit 3"})
    out, log = tmp_path / "history", tmp_path / "built"
    command = "history", repo.root / "ci.yaml", "--commits", f"{start}..HEAD", "--out", out
    setup = "--setup", f"git rev-parse HEAD >> '{log}' && sh build"
    assert svmbench(*command, *setup).exit_code == 0
    culprit = repo.commit("Halve α", {"build": "true", "mine.py": solver(scale=0.5)})
    result = svmbench(*command, *setup)
    # The reference commit is set up again, to be timed in pairs with the new one.
    assert log.read_text().split() == [start, broken, start, culprit]
    assert f"mine.py:solve got worse at {culprit[:8]} (Halve α): status" in result.stdout
    assert f"may also lie in {broken[:8]}" in result.stdout
    assert "exited with 3. no compiler" in (out / "trend.html").read_text(encoding="utf-8")
    os.chdir(repo.root)
    for paths in ([out], sorted(out.glob("[!.]*"))[::-1]):
        assert f"got worse at {culprit[:8]}" in svmbench("report", *paths).stdout

    svmbench(*command, *setup, "--retry")
    assert log.read_text().split()[4:] == [start, broken]
    (repo.root / "ci.yaml").write_text(QUICK.replace("24", "30"))
    assert not list(out.glob(".previous-*"))
    result = svmbench("history", repo.root / "ci.yaml", "--commits", "HEAD..", "--out", out, *setup)
    sizes = [open_run(run).frame["n_samples"][0] for run in sorted(out.rglob(culprit[:12]))]
    assert sizes == [18, 22]  # the run of the earlier config is set aside, and kept
    (archive,) = out.glob(".previous-*")
    assert f"archived in {archive}" in result.stderr
    assert f"got worse at {culprit[:8]}" in svmbench("report", archive).stdout
    assert "exited with 3. no compiler" in (archive / "trend.html").read_text(encoding="utf-8")


@pytest.fixture(autouse=True)
def _own_working_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_a_copy_imports_its_own_code_and_borrows_untracked_data(repo, tmp_path, monkeypatch):
    config = "datasets: [../../table.csv]\nsolvers: ['mine_in_src:solve']\nrepeats: 1"
    (tmp_path / "table.csv").write_text("a,y\n1.5,no\n0.5,no\n4.5,yes\n6.5,yes\n")
    empty = repo.commit("Start", {"configs/ci.yaml": config})
    wrong = repo.commit("Halve α", {"src/mine_in_src.py": solver(scale=0.5)})
    repo.commit("Mend it", {"src/mine_in_src.py": solver()})
    monkeypatch.syspath_prepend(repo.root / "src")  # as an editable install does
    project = Project(repo.root / "configs" / "ci.yaml")
    with project.at(project.repository.commit(wrong)) as checkout:
        run = checkout.run()
    assert (run.frame["status"].tolist(), run.info.commit) == (["inaccurate"], wrong)
    absent = project.at(project.repository.commit(empty))
    with absent as checkout, pytest.raises(BrokenCommit, match="mine_in_src"):
        checkout.run()


@pytest.mark.skipif(not find_spec("pip"), reason="needs pip")
def test_what_set_up_installs_goes_with_the_copy(repo, tmp_path):
    wheel = tmp_path / "built_solver-1-py3-none-any.whl"
    with ZipFile(wheel, "w") as archive:
        archive.writestr("built_solver.py", solver())
        for name, text in {
            "METADATA": "Metadata-Version: 2.1\nName: built_solver\nVersion: 1\n",
            "WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
            "RECORD": "",
        }.items():
            archive.writestr(f"built_solver-1.dist-info/{name}", text)
    files = {
        "ci.yaml": QUICK.replace("mine.py:solve", "'built_solver:solve'"),
        "pyproject.toml": '[build-system]\nrequires=[]\nbuild-backend="back"\nbackend-path=["."]',
        "back.py": "import os, shutil\ndef build_wheel(folder, *more, **named):\n"
        f" return os.path.basename(shutil.copy({str(wheel)!r}, folder))",
    }
    repo.commit("Start", files)
    project = Project(repo.root / "ci.yaml", "pip install --no-index .")
    with project.at(project.repository.commit("HEAD")) as checkout:
        assert checkout.run().frame["status"].tolist() == ["certified"]
    assert not find_spec("built_solver")
    broken = project.repository.commit(repo.commit("Break", {"back.py": "raise OSError('no cc')"}))
    with pytest.raises(BrokenCommit, match="OSError: no cc"), project.at(broken):
        pass


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_nothing_is_left_after_an_interrupt(repo, tmp_path, stop):
    started, temporary = tmp_path / "started", tmp_path / "temporary"
    temporary.mkdir()
    code = f"import time\ndef solve(qp, tolerance):\n open({str(started)!r}, 'w'); time.sleep(99)"
    repo.commit("Start", {"ci.yaml": QUICK, "mine.py": code})
    repo.commit("Go on")
    process = subprocess.Popen(
        [sys.executable, "-m", "svmbench", "bisect", repo.root / "ci.yaml", "--good", "HEAD~"],
        env=os.environ | {"TMPDIR": str(temporary)},
        preexec_fn=lambda: signal.signal(stop, signal.SIG_DFL),
    )
    while not started.exists():
        assert process.poll() is None
        time.sleep(0.05)
    children = psutil.Process(process.pid).children(recursive=True)
    process.send_signal(stop)
    assert process.wait(60) == 130
    _, left = psutil.wait_procs(children, timeout=1)
    assert all(child.status() == psutil.STATUS_ZOMBIE for child in left)
    assert list(temporary.iterdir()) == []


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["history", "--commits", "HEAD"], "takes START..END"),
        (["history", "--commits", "HEAD~...HEAD"], "takes START..END"),
        (["history", "--commits", "v9..HEAD"], "has no commit 'v9'"),
        (["history", "--commits", "HEAD..HEAD~"], "not an ancestor"),
        (["history", "--commits", "HEAD..", "--setup", "false"], "No commit could be run"),
        (["bisect", "--good", "HEAD~", "--setup", "false"], "--good .* cannot be run"),
        (["bisect", "--good=--all"], "has no commit '--all'"),
        (["bisect", "--good", "HEAD"], "the same commit"),
    ],
)
def test_a_bad_request_names_its_cause(repo, arguments, message):
    repo.commit("Start", {"ci.yaml": QUICK})
    repo.commit("Go on")
    with pytest.raises(InputError, match=message):
        svmbench(*arguments, repo.root / "ci.yaml")


def test_a_config_outside_any_repository_is_refused():
    Path("ci.yaml").write_text(QUICK)
    with pytest.raises(InputError, match="inside a git repository"):
        svmbench("bisect", "ci.yaml", "--good", "HEAD~")


def test_a_solver_that_would_be_the_working_trees_is_refused(repo):
    repo.commit("Start", {"ci.yaml": QUICK.replace("mine.py", str(repo.root / "mine.py"))})
    with pytest.raises(InputError, match="relative to the config"):
        Project(repo.root / "ci.yaml")


def test_the_config_is_not_written_through_a_commits_link(repo, tmp_path):
    (tmp_path / "shared").mkdir()
    (repo.root / "configs").symlink_to(tmp_path / "shared")
    linked = repo.commit("Link the configs")
    (repo.root / "configs").unlink()
    repo.commit("Own them", {"configs/ci.yaml": QUICK})
    project = Project(repo.root / "configs" / "ci.yaml")
    with pytest.raises(BrokenCommit, match="link"), project.at(project.repository.commit(linked)):
        pass
    assert list((tmp_path / "shared").iterdir()) == []


def test_history_pairs_each_commit_and_reports_a_recovery(repo):
    def format_solver(delay_s):
        return solver().replace("    sum(", f"    __import__('time').sleep({delay_s}); sum(")

    start = repo.commit("Start", {"ci.yaml": QUICK, "mine.py": format_solver(0.05)})
    slow = repo.commit("Wait", {"mine.py": format_solver(0.2)})
    options = "--commits", f"{start}..", "--threshold", "time=1.5", "--budget", "0"
    svmbench("history", repo.root / "ci.yaml", *options)
    fixed = repo.commit("Stop waiting", {"mine.py": format_solver(0.05)})
    output = " ".join(svmbench("history", repo.root / "ci.yaml", *options).stdout.split())
    assert f"slower at {slow[:8]} (Wait). It recovered at {fixed[:8]}." in output
    assert open_run(Path("results/history", fixed[:12])).paired.reference == start


def test_bisect_finds_a_slowdown(repo):
    slow_solver = solver().replace("    sum(", "    __import__('time').sleep(0.2); sum(")
    good = repo.commit("Start", {"ci.yaml": QUICK, "mine.py": solver()})
    culprit = repo.commit("Wait", {"mine.py": slow_solver})
    repo.commit("Go on")
    result = svmbench("bisect", repo.root / "ci.yaml", "--good", good, "--json")
    assert json.loads(result.stdout)["first_bad"] == culprit


def test_bisect_refuses_a_threshold_for_an_unknown_solver(repo):
    repo.commit("Start", {"ci.yaml": QUICK, "mine.py": solver()})
    repo.commit("Go on")
    with pytest.raises(InputError, match="no run has the solver 'z'"):
        svmbench("bisect", repo.root / "ci.yaml", "--good", "HEAD~", "--threshold", "z:time=2")
