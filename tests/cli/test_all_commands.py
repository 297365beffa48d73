"""What the commands have in common."""

import errno
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import typer
from typer.testing import CliRunner

from svmbench import InputError, __version__
from svmbench.cli import app, main


def test_the_version_needs_no_command():
    result = CliRunner().invoke(app, ["--version"])
    assert (result.exit_code, result.stdout) == (0, f"svmbench {__version__}\n")


@pytest.mark.parametrize("command", [[], ["run"]])
def test_help_has_a_short_flag(command):
    short, long = (CliRunner().invoke(app, [*command, flag]) for flag in ("-h", "--help"))
    assert (short.exit_code, short.stdout) == (0, long.stdout)


@pytest.mark.parametrize("command", ["solve", "recommend"])
def test_a_config_given_as_data_points_to_run(command):
    with pytest.raises(InputError, match="svmbench run CONFIG"):
        CliRunner().invoke(app, [command, "sweep.yaml"], catch_exceptions=False)


SINGLE_OPTIONS = [
    (name, option.opts)
    for name, command in typer.main.get_command(app).commands.items()
    for option in command.params
    if option.opts[0].startswith("-") and not (option.multiple or option.is_flag)
]


@pytest.mark.parametrize(("command", "flags"), SINGLE_OPTIONS, ids=str)
def test_two_values_for_an_option_that_takes_one_are_refused(command, flags):
    result = CliRunner().invoke(app, [command, flags[0], "1", "x", f"{flags[-1]}=10"])
    assert result.exit_code == 2
    assert f"{flags[0]} takes one value, but was given 2" in result.stderr


@pytest.fixture
def shell(tmp_path, monkeypatch, capsys):
    """Runs the program in an empty folder, and returns its exit status and all that it printed."""
    (tmp_path / "here").mkdir()
    monkeypatch.chdir(tmp_path / "here")

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["svmbench", *map(str, arguments)])
        with pytest.raises(SystemExit) as stopped:
            main()
        return stopped.value.code, "".join(capsys.readouterr())

    return run


TABLE = "a,b,y\n1.5,2.5,no\n0.5,1.5,no\n4.5,5.5,yes\n6.5,4.5,yes\n"


def test_flags_and_lists_may_be_repeated(shell):
    weights = "--class-weight", "yes=2", "--class-weight", "no=3"
    Path("t.csv").write_text(TABLE)
    assert shell("solve", "t.csv", "--solver=quadprog", "--json", "--json", *weights)[0] == 0


@pytest.mark.parametrize(
    ("arguments", "status"),
    [
        (["solve", "{}.csv", "--solver", "quadprog", "--plot", "{}.svg"], 0),
        (["solve", "{}.csv", "--label", "absent"], 2),
        (["solve", "moons", "--{}"], 2),
        (["recommend", "{}.csv", "--solver", "lowrank"], 1),
        (["run", "{}.yaml"], 2),
        (["report", "{}"], 2),
        (["compare", "{}", "{}"], 2),
    ],
)
def test_a_files_name_cannot_drive_the_terminal(shell, arguments, status):
    name = "a\x1b]0;b\x07\x9b\rc"
    Path(f"{name}.csv").write_text(TABLE)
    found, shown = shell(*(argument.format(name) for argument in arguments))
    assert found == status
    assert shown.replace("\n", "").isprintable()


@pytest.mark.parametrize(
    "arguments",
    [["solve", "{}.csv"], ["run", "{}.yaml"], ["report", "{}"], ["bisect", "{}", "--good=x"]],
)
def test_a_newline_in_a_name_does_not_break_an_error(shell, arguments):
    status, shown = shell(*(argument.format("first\nsecond") for argument in arguments))
    assert (status, shown.count("\n")) == (2, 1)
    assert "first second" in shown


def test_a_configs_faults_keep_a_line_each(shell):
    Path("a\nb.yaml").write_text("datasets: [moons]\nrepeats: 0\nsolvrs: []")
    assert shell("run", "a\nb.yaml")[1].count("\n") == 3


@pytest.mark.parametrize(
    "arguments",
    [
        ["solve", "{}/absent.csv"],
        ["solve", "moons", "https://me:private@127.0.0.1/d.csv?token=private"],
        ["solve", "moons", "--solver", "{}/mine.py:solve"],
        ["solve", "moons", "--solver", "{}/mine.py:solve", "--json"],
        ["recommend", "moons", "--solver", "{}/mine.py:solve", "--json"],
        ["report", "{}/absent"],
    ],
)
def test_no_secret_or_folder_is_printed(shell, tmp_path, arguments):
    folder = tmp_path / "private" / "project"
    folder.mkdir(parents=True)
    (folder / "mine.py").write_text("def solve(qp, tolerance): raise OSError(__file__)")
    status, shown = shell(*(argument.format(folder) for argument in arguments))
    assert status in (1, 2)
    assert "private" not in shown


def caused_by(cause):
    error = RuntimeError("The solver failed.")
    error.__cause__ = cause
    return error


@pytest.mark.parametrize(
    "error",
    [
        MemoryError(),
        OSError(errno.ENOMEM, "Cannot allocate memory"),
        ImportError("libarrow.so: failed to map segment from shared object"),
        caused_by(MemoryError("Unable to allocate 8 GiB")),
    ],
    ids=repr,
)
@pytest.mark.parametrize("command", ["solve", "tune", "recommend"])
def test_running_out_of_memory_is_a_message(shell, monkeypatch, command, error):
    def load(*_):
        raise error

    monkeypatch.setattr("svmbench.config.problem.load", load)
    status, said = shell(command, "moons")
    assert (status, said.startswith("Error: Ran out of memory")) == (2, True)


@pytest.mark.parametrize("command", [["solve"], ["recommend", "--budget", "1"]])
@pytest.mark.parametrize("scale", ["none", "standard"])
def test_features_of_very_different_sizes_get_one_hint(shell, command, scale):
    rows = (f"{n % 7 / 7},{n * 7919 % 90_000}.5,{n % 2}\n" for n in range(40))
    Path("t.csv").write_text("share,income,y\n" + "".join(rows))
    _, printed = shell(*command, "t.csv", "--label", "y", "--solver", "osqp", "--scale", scale)
    assert printed.count("--scale standard") == (scale == "none")


def test_missing_solvers_are_listed_only_after_the_data_loads(shell, monkeypatch):
    monkeypatch.setattr("svmbench.solvers.adapters.osqp.Osqp.packages", ("absent-package",))
    Path("empty.csv").touch()
    assert shell("recommend", "empty.csv") == (2, "Error: empty.csv is empty. Export it again.\n")
    Path("xor.csv").write_text("a,y\n1.5,no\n2.5,yes\n3.5,no\n4.5,yes\n")
    _, output = shell("recommend", "xor.csv", "--kernel", "linear", "-C", "inf")
    assert re.search("Not installed, so not raced: .*osqp", output)


def test_redirected_output_is_utf8_in_any_locale():
    result = subprocess.run(
        [sys.executable, "-m", "svmbench", "certify", "--help"],
        env=os.environ | {"PYTHONIOENCODING": "cp1252"},
        capture_output=True,
        check=True,
    )
    assert "α, as text" in result.stdout.decode("utf-8")


@pytest.mark.parametrize("command", ["solve", "tune", "run", "predict"])
def test_missing_argument_is_a_usage_error(shell, command):
    status, output = shell(command)
    assert status == 2
    assert "Missing argument" in output
