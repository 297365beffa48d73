import os
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from tests.repositories import CONFIG, Repo, solver

ROOT = Path(__file__).parents[2]
WORKFLOWS = ROOT / ".github" / "workflows"


def test_the_page_shows_the_workflow_that_is_in_use():
    page = (ROOT / "docs" / "ci.md").read_text(encoding="utf-8")
    assert (WORKFLOWS / "performance.yml").read_text(encoding="utf-8") in page


@pytest.mark.parametrize("name", ["performance.yml", "tests.yml"])
def test_no_expression_is_pasted_into_a_shell_command(name):
    jobs = yaml.safe_load((WORKFLOWS / name).read_text(encoding="utf-8"))["jobs"]
    commands = [step["run"] for job in jobs.values() for step in job["steps"] if "run" in step]
    assert commands
    assert not any("${{" in command for command in commands)


@pytest.mark.parametrize(
    ("base_code", "new_code", "status", "summary"),
    [
        (solver(scale=0.5), solver(), 0, "Passed"),
        (solver(), solver(scale=0.5), 1, "Failed: 1 regression"),
        (None, solver(), 0, "certified"),
        (None, "import absent_module\n" + solver(), 2, "certified"),
    ],
    ids=["fix", "regression", "no base", "no base and a broken solver"],
)
def test_the_workflow_judges_a_merged_pull_request(tmp_path, base_code, new_code, status, summary):
    origin, clone, program = Repo(tmp_path / "origin"), tmp_path / "clone", tmp_path / "svmbench"
    origin.commit("Start", {"ci.yaml": CONFIG})
    origin.git("checkout", "-b", "change")
    origin.commit("Propose", {"mine.py": new_code})
    origin.git("checkout", "main")
    origin.commit("Advance the base branch", {"mine.py": base_code} if base_code else {})
    origin.git("merge", "--no-edit", "--strategy-option=theirs", "change")
    program.write_text(f'#!/bin/sh\nexec "{sys.executable}" -m svmbench "$@"\n')
    program.chmod(0o755)
    workflow = yaml.safe_load((WORKFLOWS / "performance.yml").read_text(encoding="utf-8"))
    checkout, *_, comparison, _ = workflow["jobs"]["compare"]["steps"]
    origin.git("clone", f"--depth={checkout['with']['fetch-depth']}", origin.root.as_uri(), clone)
    variables = os.environ | {
        "PATH": f"{tmp_path}{os.pathsep}{os.environ['PATH']}",
        "RUNNER_TEMP": str(tmp_path),
        "GITHUB_STEP_SUMMARY": str(tmp_path / "summary"),
        "CONFIG": "ci.yaml",
        "SETUP": "true",
    }
    command = ["bash", "-eo", "pipefail", "-c", comparison["run"]]
    assert subprocess.run(command, cwd=clone, env=variables).returncode == status
    assert summary in (tmp_path / "summary").read_text(encoding="utf-8")
