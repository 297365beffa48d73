"""`kill -9` of a command that is waiting for a user's code leaves no process and no file."""

import os
import subprocess
import sys
import time

import psutil
import pytest

from tests.repositories import Repo

HANG = "import time; open({marker!r}, 'w').close(); time.sleep(600)"
HISTORY = ["-m", "svmbench", "history", "ci.yaml", "--commits", "HEAD.."]
COMMANDS = {
    "history's set-up": [*HISTORY, "--setup", "mkdir -p a/b; chmod 500 a; python hang.py & wait"],
    "history's solver": HISTORY,
    "history's checkout": HISTORY,
    "a plug-in's import": ["-m", "svmbench", "run", "import.yaml"],
    "the contract": ["-c", "import svmbench.testing as t; t.check_solver('mine.py:solve')"],
}


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def has_ended(process):
    try:
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.parametrize("stage", COMMANDS)
def test_nothing_outlives_a_killed_command(tmp_path, stage):
    marker, temporary_directory = tmp_path / "started", tmp_path / "temporary"
    temporary_directory.mkdir()
    hang = HANG.format(marker=str(marker))
    repo = Repo(tmp_path / "repository")
    files = {
        "hang.py": hang,
        "mine.py": f"def solve(qp, tolerance):\n    {hang}",
        "ci.yaml": "datasets: [worked_example]\nsolvers: [mine.py:solve]",
        "import.yaml": "datasets: [worked_example]\nsolvers: [hang:solve]",
        ".gitattributes": "mine.py filter=slow",
    }
    repo.commit("Start", files)
    if stage == "history's checkout":
        repo.git("config", "filter.slow.smudge", f"'{sys.executable}' hang.py")
    parent = subprocess.Popen(
        [sys.executable, *COMMANDS[stage]],
        cwd=repo.root,
        env=os.environ | {"TMPDIR": str(temporary_directory)},
    )
    try:
        wait_until(lambda: marker.exists() or parent.poll() is not None)
        children = psutil.Process(parent.pid).children(recursive=True)
    finally:
        parent.kill()
        parent.wait()
    assert children
    wait_until(lambda: all(map(has_ended, children)))
    assert list(temporary_directory.iterdir()) == []
