"""What the author of a program is told about the usual mistakes."""

import numpy as np
import pytest

from svmbench import formulate
from svmbench.cli import main
from svmbench.errors import InputError, SolverError, UnavailableError
from svmbench.solvers.interface import Request
from svmbench.solvers.programs.answer_files import read_alpha
from svmbench.solvers.programs.command import Command
from svmbench.solvers.registry import solver_class

X, LABELS = np.arange(4.0)[:, None], [-1, -1, 1, 1]


@pytest.fixture
def read(tmp_path):
    def read(text, **settings):
        (tmp_path / "answer").write_text(text)
        return read_alpha(tmp_path / "answer", formulate(X, LABELS, **settings)).tolist()

    return read


@pytest.mark.parametrize("text", ["0 -1 1 0", "0 1 -1 0", "-0 -1 -1 -0"])
def test_alpha_with_a_sign_is_named(read, text):
    with pytest.raises(SolverError, match="never negative"):
        read(text)


def test_rounding_below_zero_is_left_to_the_certificate(read):
    assert read("-1e-9 1 1 -0") == [-1e-9, 1, 1, 0]
    assert read("-1e-9 " * 8, formulation="epsilon_svr") == [-1e-9] * 8


def test_a_regression_is_told_of_its_second_half(read):
    with pytest.raises(SolverError, match=r"has 4 numbers, but needs 8: .* and then α\*"):
        read("0 -1 1 0", formulation="epsilon_svr")


@pytest.mark.parametrize(
    ("script", "mode", "error", "message"),
    [
        (b"#!/bin/sh\n", 0o644, UnavailableError, r"chmod \+x ./mine"),
        (b"print(1)\n", 0o755, SolverError, "starts with #!"),
        (b"#!/bin/sh\r\n", 0o755, SolverError, "Windows line end"),
    ],
)
def test_a_file_that_cannot_start_gets_its_remedy(tmp_path, script, mode, error, message):
    (tmp_path / "mine").write_bytes(script)
    (tmp_path / "mine").chmod(mode)
    program = Command(command=["./mine", "{train}", "{answer}"], folder=tmp_path)
    with pytest.raises(error, match=message):
        program.solve(formulate(X, LABELS), Request(1e-3, 1))


def test_a_shell_can_redirect():
    program = Command(command=["sh", "-c", "sed 's/.*/{C}/' < {train} > {answer}"])
    assert program.solve(formulate(X, LABELS, C=2), Request(1e-3, 1)).alpha.tolist() == [2] * 4


def test_a_programs_path_is_not_taken_for_a_misspelt_name():
    with pytest.raises(InputError, match=r"command: \[./smo, "):
        solver_class("./smo")


def test_a_dry_run_says_that_a_program_is_missing(tmp_path, monkeypatch, capsys):
    config = tmp_path / "sweep.yaml"
    config.write_text('datasets: [iris]\nsolvers: [{command: [./mine, "{train}", "{answer}"]}]')
    monkeypatch.setattr("sys.argv", ["svmbench", "run", str(config), "--dry-run"])
    with pytest.raises(SystemExit):
        main()
    assert "mine is unavailable. Cannot find the program ./mine" in capsys.readouterr().err
