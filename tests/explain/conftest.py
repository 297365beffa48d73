import json

import pytest
from typer.testing import CliRunner

from svmbench.cli import app


@pytest.fixture
def solve(tmp_path, monkeypatch):
    """Runs the command in an empty folder. Bad input raises `InputError`."""
    monkeypatch.chdir(tmp_path)
    return lambda line: CliRunner().invoke(app, f"solve {line}", catch_exceptions=False)


@pytest.fixture
def solve_json(solve):
    """The exit status, and the one strict JSON object that is printed."""

    def run(line):
        result = solve(f"{line} --json")
        return result.exit_code, json.loads(result.stdout, parse_constant=pytest.fail)

    return run
